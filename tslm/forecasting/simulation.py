"""Simulated futures, with the coefficients' uncertainty, a chunk of series at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, collapse, offsets_of, run_starts, slices
from tslm.calls import progress
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.outlook import Draws, Outlook
from tslm.distributions import special
from tslm.forecasting.method import Method

_NUMBERS = 2**19


@dataclass(frozen=True)
class Simulation:
    """Calling it gives chunks of (row numbers, row × path), the same every time.

    Summaries of one series at a time need no independence between series, so unless the paths are `independent`, all
    series use the same random numbers. That is faster, and makes scenarios and models differ by less than chance.
    """

    envelope: Envelope
    future: Future
    method: Method
    independent: bool = False
    stream: tuple[int, ...] = ()  # with the seed, tells these paths from other models' and partitions'
    groups: Array | None = None  # for totals: the sum that each asked row belongs to

    def __call__(self) -> Iterator[tuple[Array, Array]]:
        times, source = self.method.times, _Source(self)
        for whole in self.envelope.project(self.future):
            count, length = whole.batch.shape
            numbers = length + whole.parameters
            replicates = slices(times, 16 * _NUMBERS // numbers)
            for windows in progress(slices(count, _NUMBERS // (numbers * times))):
                outlook = whole.take(windows)
                rows, chunks = self.future.asked.positions(outlook.batch), []
                starts = None if self.groups is None else run_starts(self.groups[rows])
                transform = self.envelope.data.response.transform_of(outlook.batch.ids)
                for number, replicate in enumerate(replicates):
                    paths = outlook.paths(source.draws(outlook, number, replicate.stop - replicate.start))
                    paths = outlook.batch.listed(transform.inverse(paths, outlook.centre[..., None]))
                    chunks.append(paths if starts is None else _sums(paths, starts))
                samples = chunks[0] if len(chunks) == 1 else np.hstack(chunks)
                yield rows if self.groups is None else self.groups[rows[starts]], samples


class _Source:
    """The random numbers of one run of a simulation."""

    def __init__(self, simulation: Simulation) -> None:
        method, envelope = simulation.method, simulation.envelope
        self.seed, self.independent = (method.seed, *simulation.stream), simulation.independent
        self.df = method.student_df(envelope.model.df)
        self.residuals = _Residuals(envelope.as_estimated) if method.bootstrap else None
        self.generator = np.random.default_rng(self.seed)
        self._shared: dict[tuple[int, ...], tuple[Array, Array, Array]] = {}  # only the latest

    def draws(self, outlook: Outlook, replicate: int, times: int) -> Draws:
        ids, shape = outlook.batch.ids, (outlook.parameters, outlook.batch.shape[1], times)
        if self.independent:
            uniform, parameters, noise = self._raw(self.generator, len(ids), *shape)
        else:
            if (key := (replicate, *shape)) not in self._shared:
                self._shared = {key: self._raw(np.random.default_rng((*self.seed, replicate)), 1, *shape)}
            uniform, parameters, noise = self._shared[key]
        return Draws(
            parameters, noise if self.residuals is None else self.residuals.pick(ids, noise), self._scale(ids, uniform)
        )

    def _raw(
        self, generator: np.random.Generator, series: int, parameters: int, steps: int, times: int
    ) -> tuple[Array, Array, Array]:
        draw_noise = generator.standard_normal if self.residuals is None else generator.random
        return (
            generator.random((1, times)),
            generator.standard_normal((series, parameters, times)),
            draw_noise((series, steps, times)),
        )

    def _scale(self, ids: Array, uniform: Array) -> Array:
        if self.df is None:
            return np.ones((1, 1))
        df, scale = self.df[ids], np.ones((len(ids), uniform.shape[1]))
        short = np.isfinite(df) & (df > 0)
        if self.independent:
            squares = self.generator.chisquare(df[short, None], (short.sum(), uniform.shape[1]))
        else:
            distinct, positions = np.unique(df[short], return_inverse=True)
            squares = special().chdtri(distinct[:, None], uniform)[positions]
        scale[short] = np.sqrt(df[short, None] / squares)
        return scale


def _sums(paths: Array, starts: Array) -> Array:
    length = len(paths) // len(starts)
    if len(paths) == length * len(starts) and (np.diff(starts) == length).all():
        return paths.reshape(len(starts), length, -1).sum(axis=1)  # several times faster than reduceat
    return np.add.reduceat(paths, starts)


class _Residuals:
    """Each window's residuals, centred and scaled to variance 1. For a plain regression that is the √(n/df) rule."""

    def __init__(self, envelope: Envelope) -> None:
        long = envelope.windows.blank()
        self.counts = np.zeros(len(envelope), np.intp)
        for values in envelope.in_sample():
            residuals = np.where(values.precision > 0, values.innovations * np.sqrt(values.precision), np.nan)
            count = (~np.isnan(residuals)).sum(axis=1, keepdims=True)
            residuals -= np.nansum(residuals, axis=1, keepdims=True) / count
            spread = np.sqrt(np.nansum(residuals**2, axis=1, keepdims=True) / count)
            envelope.windows.store(long, values.batch, residuals / np.where(spread > 0, spread, 1))
            self.counts[values.batch.ids] = count[:, 0]
        self.values, self.offsets = np.append(long[~np.isnan(long)], np.nan), offsets_of(self.counts)

    def pick(self, ids: Array, uniform: Array) -> Array:
        positions = (uniform * collapse(self.counts[ids, None, None])).astype(np.intp)
        return self.values.take(positions + self.offsets[ids, None, None])
