"""Fitted models run through their series."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array
from tslm.contract.training import Training
from tslm.models.ets.estimates import EtsEstimates
from tslm.models.ets.recursion import Gains, Smoother, slot_indices
from tslm.models.ets.series import Series, read_series

WORKING_COLUMNS = 16


@dataclass(frozen=True)
class Run:
    """Arrays of (step or state, window, column). Column 0 is the model; any others have their first states nudged."""

    series: Series
    estimates: EtsEstimates  # of these windows
    gains: Gains
    means: Array
    before: Array  # (step, [level, slope, season], window): the model's states as each step is forecast
    last: Array  # the states after each window's last value

    @classmethod
    def of(cls, series: Series, estimates: EtsEstimates, nudges: Array | float = 0.0) -> "Run":
        observed, smoothing = series.observed, estimates.smoothing.T[..., None]
        gains, states = Gains.across_gaps(smoothing, observed.known), estimates.states.T[..., None] + nudges
        smoother = Smoother(states, smoothing[3], int(estimates.forms.multiplied.sum()))
        means, before = np.empty((len(observed.y), *states.shape[1:])), np.empty((len(observed.y), 3, states.shape[1]))
        last, ends = np.empty(states.shape), set(observed.lengths.tolist())
        for step, slot in enumerate(slot_indices(observed.slots)):
            smoother.predict(slot, means[step])
            before[step] = smoother.level[:, 0], smoother.slope[:, 0], smoother.season[:, 0]
            smoother.correct(gains.values[step], observed.y[step, :, None] - means[step])
            if step + 1 in ends:
                ending = observed.lengths == step + 1
                last[:, ending] = smoother.states[:, ending]
        return cls(series, estimates, gains, means, before, last)

    @property
    def variances(self) -> Array:
        assert self.gains.variances is not None
        return self.gains.variances[..., 0]

    @property
    def scales(self) -> Array:
        """What each error is divided by to give its innovation."""
        return np.where(self.estimates.forms.relative, self.means[..., 0], 1)

    @property
    def parts(self) -> Array:
        """([level, slope, season], window, step), which add up to the means."""
        both, slope, _ = self.before.transpose(1, 2, 0)
        return np.array([both - slope, slope, self.means[..., 0].T - both])

    @property
    def errors(self) -> Array:
        observed = self.series.observed
        return np.where(observed.known, observed.y - self.means[..., 0], np.nan)


def fitted_series(
    estimates: EtsEstimates, data: Training, width: int = WORKING_COLUMNS, wanted: Array | bool = True
) -> Iterator[tuple[Series, EtsEstimates]]:
    """Batches whose seasons are all added or all multiplied, with their estimates."""
    for multiplied in (False, True):
        for series in read_series(data, estimates.season, width, wanted & (estimates.forms.multiplied == multiplied)):
            yield series, estimates.take(series.ids)
