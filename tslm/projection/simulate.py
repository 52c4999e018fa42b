"""Simulated futures, with the coefficients' uncertainty, a chunk of series at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, collapse, offsets_of, run_starts, slices
from tslm.calls import progress
from tslm.distributions import special
from tslm.models.fitted import Fitted
from tslm.projection.future import Future
from tslm.projection.outlook import Outlook, project
from tslm.projection.recursion import propagate

_NUMBERS = 2**19


@dataclass(frozen=True)
class Simulation:
    """Calling it gives chunks of (row numbers, row × path), the same every time.

    Summaries of one series at a time need no independence between series, so unless the paths are `independent`, all
    series use the same random numbers. That is faster, and makes scenarios and models differ by less than chance.
    """

    fitted: Fitted
    future: Future
    times: int
    seed: tuple[int, ...]
    bootstrap: bool = False
    df: Array | None = None  # Student's, for each window
    independent: bool = False
    groups: Array | None = None  # for totals: the sum that each asked row belongs to

    def __call__(self) -> Iterator[tuple[Array, Array]]:
        pool = _Residuals(self.fitted.estimation) if self.bootstrap else None
        stream = np.random.default_rng(self.seed)
        for outlook in project(self.fitted, self.future):
            count, length = outlook.batch.shape
            numbers = length + outlook.rows.shape[2]
            replicates = slices(self.times, 16 * _NUMBERS // numbers)
            common = None
            for windows in progress(slices(count, _NUMBERS // (numbers * self.times))):
                part = outlook.part(windows)
                rows, chunks = self.future.asked.positions(part.batch), []
                starts = None if self.groups is None else run_starts(self.groups[rows])
                for number, replicate in enumerate(replicates):
                    times = replicate.stop - replicate.start
                    if self.independent:
                        draws = self._draws(stream, part, part.batch.shape[0], times)
                    elif common is None or len(replicates) > 1:
                        draws = common = self._draws(np.random.default_rng((*self.seed, number)), part, 1, times)
                    paths = part.batch.listed(self._paths(part, draws, pool, stream))
                    chunks.append(paths if starts is None else _sums(paths, starts))
                samples = chunks[0] if len(chunks) == 1 else np.hstack(chunks)
                yield rows if self.groups is None else self.groups[rows[starts]], samples

    def _draws(self, stream: np.random.Generator, outlook: Outlook, series: int, times: int) -> tuple[Array, ...]:
        _, length, width = outlook.rows.shape
        of_variance, of_coefficients = stream.random((1, times)), stream.standard_normal((series, width, times))
        noise = (stream.random if self.bootstrap else stream.standard_normal)((series, length, times))
        return of_variance, of_coefficients, noise

    def _scales(self, ids: Array, uniform: Array, stream: np.random.Generator) -> Array:
        """What each path's true standard deviation is, as a multiple of the estimated one."""
        assert self.df is not None
        df, scales = self.df[ids], np.ones((len(ids), uniform.shape[1]))
        short = np.isfinite(df) & (df > 0)
        if self.independent:
            squares = stream.chisquare(df[short, None], (short.sum(), uniform.shape[1]))
        else:
            distinct, positions = np.unique(df[short], return_inverse=True)
            squares = special().chdtri(distinct[:, None], uniform)[positions]
        scales[short] = np.sqrt(df[short, None] / squares)
        return scales

    def _paths(
        self, outlook: Outlook, draws: tuple[Array, ...], pool: "_Residuals | None", stream: np.random.Generator
    ) -> Array:
        of_variance, of_coefficients, noise = draws
        ids = outlook.batch.ids
        if pool is not None:
            noise = pool.pick(ids, noise)
        if outlook.evaluation.weights is not None:
            noise = noise * np.sqrt(outlook.noise)[..., None]
        spreads = outlook.spreads[collapse(outlook.which)]
        errors = (outlook.rows @ spreads) @ of_coefficients + propagate(noise, outlook.feedback)
        scale = outlook.sigma if self.df is None else outlook.sigma * self._scales(ids, of_variance, stream)
        paths, centre = errors * scale[:, None], outlook.centre[..., None]
        paths += centre
        return self.fitted.design.transform(ids).inverse(paths, centre)


def _sums(paths: Array, starts: Array) -> Array:
    length = len(paths) // len(starts)
    if len(paths) == length * len(starts) and (np.diff(starts) == length).all():
        return paths.reshape(len(starts), length, -1).sum(axis=1)  # several times faster than reduceat
    return np.add.reduceat(paths, starts)


class _Residuals:
    """Each window's residuals, centred and scaled to variance 1. For a plain regression that is the √(n/df) rule."""

    def __init__(self, fitted: Fitted) -> None:
        long = fitted.windows.blank()
        self.counts = np.zeros(len(fitted), np.intp)
        for values in fitted.in_sample():
            residuals = np.where(values.precision > 0, values.innovations * np.sqrt(values.precision), np.nan)
            count = (~np.isnan(residuals)).sum(axis=1, keepdims=True)
            residuals -= np.nansum(residuals, axis=1, keepdims=True) / count
            spread = np.sqrt(np.nansum(residuals**2, axis=1, keepdims=True) / count)
            fitted.windows.store(long, values.batch, residuals / np.where(spread > 0, spread, 1))
            self.counts[values.batch.ids] = count[:, 0]
        self.values, self.offsets = np.append(long[~np.isnan(long)], np.nan), offsets_of(self.counts)

    def pick(self, ids: Array, uniform: Array) -> Array:
        positions = (uniform * collapse(self.counts[ids, None, None])).astype(np.intp)
        return self.values.take(positions + self.offsets[ids, None, None])
