"""Simulated futures, with the coefficients' uncertainty, a chunk of series at a time."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, run_starts, slices
from tslm.calls import progress
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.outlook import Outlook
from tslm.forecasting.draws import PATHS_A_BLOCK, Source
from tslm.forecasting.method import Method

_NUMBERS = 2**19


@dataclass(frozen=True)
class Simulation:
    """Calling it gives chunks of (row numbers, row × path), the same every time."""

    envelope: Envelope
    future: Future
    method: Method
    profiles: Array | None = None  # for paths that keep the correlation between series
    groups: Array | None = None  # for totals: the sum that each asked row belongs to

    def __call__(self) -> Iterator[tuple[Array, Array]]:
        for outlook, rows, chunks in self.transformed():
            starts = None if self.groups is None else run_starts(self.groups[rows])
            transform, parts = self.future.transform_on(self.envelope.data, outlook.batch), []
            for chunk in chunks:
                paths = outlook.batch.listed(transform.inverse(chunk, outlook.centre[..., None]))
                parts.append(paths if starts is None else _sums(paths, starts))
            samples = parts[0] if len(parts) == 1 else np.hstack(parts)
            yield rows if self.groups is None else self.groups[rows[starts]], samples

    def transformed(self) -> Iterator[tuple[Outlook, Array, Iterator[Array]]]:
        """For some windows at a time: their outlook, their rows, and chunks of their paths on the modelled scale."""
        times, source = self.method.times, Source(self.envelope, self.method, self.profiles)
        width = 1 if self.profiles is None else self.profiles.shape[1]
        for whole in self.envelope.project(self.future):
            count, length = whole.batch.shape
            numbers = length + whole.parameters
            replicates = slices(times, max(16 * _NUMBERS // (numbers * width * PATHS_A_BLOCK), 1) * PATHS_A_BLOCK)
            for windows in progress(slices(count, max(_NUMBERS // (numbers * times), width))):
                outlook = whole.take(windows)
                chunks = map(outlook.paths, map(functools.partial(source.draws, outlook), replicates))
                yield outlook, self.future.asked.positions(outlook.batch), chunks


def _sums(paths: Array, starts: Array) -> Array:
    length = len(paths) // len(starts)
    if len(paths) == length * len(starts) and (np.diff(starts) == length).all():
        return paths.reshape(len(starts), length, -1).sum(axis=1)  # several times faster than reduceat
    return np.add.reduceat(paths, starts)
