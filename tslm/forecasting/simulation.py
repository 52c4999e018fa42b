"""Simulated futures, with the coefficients' uncertainty, a chunk of series at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, run_starts, slices, spread_to
from tslm.calls import progress
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.outlook import Outlook
from tslm.forecasting.draws import PATHS_A_BLOCK, Source
from tslm.forecasting.method import Method
from tslm.forecasting.request import Unknown

_NUMBERS = 2**19


@dataclass(frozen=True)
class Simulation:
    """Calling it gives chunks of (row numbers, row × path), the same every time."""

    envelope: Envelope
    future: Future
    method: Method
    profiles: Array | None = None  # for paths that keep the correlation between series
    groups: Array | None = None  # for totals: the sum that each asked row belongs to
    unknown: Unknown | None = None

    def __call__(self) -> Iterator[tuple[Array, Array]]:
        times, source = self.method.times, Source(self.envelope, self.method, self.profiles)
        width = 1 if self.profiles is None else self.profiles.shape[1]
        at_once = _NUMBERS if self.unknown is None else 4 * _NUMBERS  # their forecasts add a fixed cost to each chunk
        for whole in self.envelope.project(self.future):
            count, length = whole.batch.shape
            numbers = length + whole.parameters
            replicates = slices(times, max(16 * _NUMBERS // (numbers * width * PATHS_A_BLOCK), 1) * PATHS_A_BLOCK)
            for windows in progress(slices(count, max(at_once // (numbers * times), width))):
                outlook = whole.take(windows)
                rows = self.future.asked.positions(outlook.batch)
                starts = None if self.groups is None else run_starts(self.groups[rows])
                parts = [
                    each if starts is None else _sums(each, starts) for each in self._paths(outlook, source, replicates)
                ]
                samples = parts[0] if len(parts) == 1 else np.hstack(parts)
                yield rows if self.groups is None else self.groups[rows[starts]], samples

    def _paths(self, outlook: Outlook, source: Source, replicates: Sequence[slice]) -> Iterator[Array]:
        """(row, path) on the response's scale, some paths at a time."""
        batch, centres = outlook.batch, None
        if self.unknown is not None:
            centres = np.full((*batch.shape, self.method.times), np.nan)
            joint = self.profiles is not None
            centres[spread_to(batch.mask, batch.shape)] = self.unknown.centres(
                self.envelope, batch.ids, self.method, joint
            )
        transform = self.future.transform_on(self.envelope.data, batch)
        for paths in replicates:
            draws = source.draws(outlook, paths)
            values = outlook.paths(draws) if centres is None else outlook.paths_about(centres[..., paths], draws)
            yield batch.listed(transform.inverse(values, outlook.centre[..., None]))


def _sums(paths: Array, starts: Array) -> Array:
    length = len(paths) // len(starts)
    if len(paths) == length * len(starts) and (np.diff(starts) == length).all():
        return paths.reshape(len(starts), length, -1).sum(axis=1)  # several times faster than reduceat
    return np.add.reduceat(paths, starts)
