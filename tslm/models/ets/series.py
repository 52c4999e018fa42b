"""A batch's response on every step, as the recursion takes it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, extents, shifted, spread_to
from tslm.contract.training import Training
from tslm.models.ets.menu import Season
from tslm.models.ets.recursion import Observed
from tslm.terms.cells import Cells


@dataclass(frozen=True)
class Series:
    ids: Array
    first: Array  # the step of each one's first value
    observed: Observed

    def take(self, chosen: Array) -> "Series":
        return Series(self.ids[chosen], self.first[chosen], self.observed.take(chosen))


def read_series(data: Training, season: Season, width: int, wanted: Array | bool = True) -> Iterator[Series]:
    history = data.history()
    for batch in data.spans(width, wanted):
        y = spread_to(history.response(Cells(history, batch), True), batch.shape)
        known = np.isfinite(y) & batch.mask
        starts, lengths = extents(known)
        steps = np.arange(lengths.max())
        known = shifted(known, starts, len(steps)) & (steps < lengths[:, None])
        y, first = np.where(known, shifted(y, starts, len(steps)), 1), batch.steps[:, 0] + starts
        slots = season.slots(data.calendar, first[:, None] + np.minimum(steps, lengths[:, None] - 1), first)
        # Past a series' end the season does not matter, and the recursion is fastest where all have the same.
        slots = np.where(steps < lengths[:, None], slots, slots[lengths.argmax()])
        yield Series(batch.ids, first, Observed(y.T, known.T, slots.T, lengths, known.sum(axis=1)))
