"""How wide one model's intervals must be, from a backtest's errors in its own standard deviations.

Each pool's quantiles come from a fine histogram, which partitions can add up. A series' own errors scale its width,
by more as they grow in number. Intervals lean only part of the way to the side where the errors fell, because a
backtest's bias is partly the luck of its few years.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from tslm.arrays import Array, offsets_of
from tslm.data.keys import Keys, concat_keys, number_groups, united_keys
from tslm.distributions import Distribution, Scored, special
from tslm.forecasting.pieces import Pieces
from tslm.forecasting.pool_sums import PoolSums, cut

FEWEST_ERRORS = 19  # with fewer, not even the largest is beyond the next one 95% of the time
_LEVELS = np.array([0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999])
_BOUNDS = np.array([NormalDist().inv_cdf(0.5 + level / 2) for level in _LEVELS])
_SCORES = np.concatenate([-_BOUNDS[::-1], _BOUNDS])
_ORIGINS_FOR_HALF = 60  # at which a series' own errors count as much as the pool's
_MOST_LEAN, _ERRORS_FOR_HALF_LEAN = 0.5, 200
_FURTHEST = 1e6  # standard deviations
_BIN_UNIT, _BIN_WIDTH, _BINS_A_SIDE = 0.1, 0.01, 2000
_MOST_WIDENING, _PLENTY = 3, 30  # for few independent errors, and how many are enough
_WORK = 200_000_000  # errors times cutoffs
_FEWEST_CUTOFFS = 16


@dataclass(frozen=True)
class Errors:
    """Each has a position in `pools` and in `series`, and is known from a step on."""

    pools: Keys
    series: Keys
    pool: Array
    owner: Array
    known_from: Array
    scores: Array

    def known_at(self, cutoff: int) -> tuple[Array, Array, Array]:
        if (known := self.known_from <= cutoff).all():
            return self.pool, self.owner, self.scores
        return self.pool[known], self.owner[known], self.scores[known]


@dataclass(frozen=True)
class Widths:
    """What was known at each of some rising `cutoffs`."""

    cutoffs: Array
    pools: Keys
    totals: Array  # each pool's errors, whenever they were known
    counts: Array  # (cutoff, pool)
    quantiles: Array  # (cutoff, pool, score)
    series: Keys
    factors: Array  # (cutoff, series)


def learn_widths(errors: Pieces[Errors], origins: Array) -> Widths | None:
    """For forecasts from these rising origins. Where there are very many, some use the errors of an earlier one."""
    if not (surveys := errors.map(_survey).gather()):
        return None
    own_pools, own_sums = zip(*surveys)
    pools, places = united_keys(own_pools)
    sums = PoolSums.together(own_sums, places)
    totals, cutoffs = sums.known_at(np.inf, pools.size)[0], np.unique(np.minimum(origins, sums.cells.steps.max()))
    most = min(max(int(_WORK / totals.sum()), _FEWEST_CUTOFFS), len(cutoffs))
    cutoffs = cutoffs[np.unique(np.linspace(len(cutoffs) - 1, 0, most).round().astype(int))]
    counts, means, independent = np.stack([sums.known_at(each, pools.size) for each in cutoffs], axis=1)
    horizons = len(pools.columns[".h"].unique())
    tally = functools.partial(_tally, pools=pools, cutoffs=cutoffs, means=means, horizons=horizons)
    series, factors, histograms = zip(*errors.map(tally).gather())
    quantiles = [_quantiles(np.hstack(parts), *own) for parts, *own in zip(zip(*histograms), counts, independent)]
    return Widths(cutoffs, pools, totals, counts, np.array(quantiles), concat_keys(series), np.hstack(factors))


def _survey(errors: Errors) -> tuple[Keys, PoolSums]:
    return errors.pools, PoolSums.of(errors.pool, errors.known_from, errors.scores)


def _tally(errors: Errors, pools: Keys, cutoffs: Array, means: Array, horizons: int) -> tuple[Keys, Array, list[Array]]:
    """The series, their factors, and for each cutoff a histogram: the pool, bin and count of each that is used."""
    places, size = pools.find(errors.pools), errors.series.size
    factors, histograms, prior = np.ones((len(cutoffs), size), np.float32), [], _ORIGINS_FOR_HALF * horizons
    for factor, cutoff, mean in zip(factors, cutoffs, means[:, places]):
        pool, owner, scores = errors.known_at(cutoff)
        relative = np.abs(cut(scores)) / np.where(mean > 0, mean, 1)[pool]
        factor[:] = (prior + np.bincount(owner, relative, size)) / (prior + np.bincount(owner, minlength=size))
        bins = _bins(scores / factor[owner])
        numbers, firsts = number_groups([pool, bins + _BINS_A_SIDE], len(bins))
        histograms.append(np.array([places[pool[firsts]], bins[firsts], np.bincount(numbers)]))
    return errors.series, factors, histograms


def _bins(scores: Array) -> Array:
    """Each is 1% wider than the one before. Those below 0 mirror the others."""
    bins = (np.log1p(np.minimum(np.abs(scores), _FURTHEST) / _BIN_UNIT) / _BIN_WIDTH).astype(np.intp)
    return np.where(scores < 0, -1 - bins, bins)


def _quantiles(histogram: Array, counts: Array, independent: Array) -> Array:
    """(pool, score). A new error is within the kth of n with chance k/(n + 1).

    Past them all, the tail is Normal. Where they are worth fewer, it widens as Student's t does.
    """
    if not histogram.size:
        return np.full((len(counts), len(_SCORES)), np.nan)
    (pools, bins, heights), n = histogram, counts[:, None]
    within, above = (np.ceil(each * (n + 1) - 1e-9) for each in (_LEVELS, 0.5 + _LEVELS / 2))
    sizes = _ranked(pools, np.maximum(bins, -1 - bins), heights, counts, within)
    signed = _ranked(pools, bins, heights, counts, np.hstack([n + 1 - above[:, ::-1], above]))
    lean = _MOST_LEAN * n / (n + _ERRORS_FOR_HALF_LEAN)
    quantiles = (1 - lean) * np.hstack([-sizes[:, ::-1], sizes]) + lean * signed
    beyond = np.where(within > n, _BOUNDS / special().ndtri(0.5 + n / (n + 1) / 2), 1)
    fewer, all_of_them = (
        special().stdtrit(np.minimum(each + 1, _PLENTY), 0.5 + _LEVELS / 2) for each in (independent[:, None], n)
    )
    margins = sizes * (beyond * np.minimum(fewer / all_of_them, _MOST_WIDENING) - 1)
    return np.where(n >= FEWEST_ERRORS, quantiles + np.hstack([-margins[:, ::-1], margins]), np.nan)


def _ranked(pools: Array, bins: Array, heights: Array, counts: Array, ranks: Array) -> Array:
    """Each pool's errors with these ranks from 1, or its most extreme."""
    numbers, firsts = number_groups([pools, bins + _BINS_A_SIDE], len(bins))
    bins, heights = bins[firsts], np.bincount(numbers, heights)
    reached, ranks = heights.cumsum(), np.clip(ranks, 1, counts[:, None]) + offsets_of(counts)[:, None] - 0.5
    at = np.minimum(reached.searchsorted(ranks), len(bins) - 1)
    places = bins[at] + 1 - (reached[at] - ranks) / heights[at]
    return np.sign(places) * _BIN_UNIT * np.expm1(np.abs(places) * _BIN_WIDTH)


@dataclass(frozen=True)
class Calibrated(Distribution):
    """Where a Normal has one of `_SCORES`, a row has the value that its entry in `table` gives."""

    original: Distribution
    base: Scored
    table: Array
    entries: Array
    factors: Array

    def mean(self) -> Array:
        return self.original.mean()

    def quantiles(self, probabilities: Sequence[float]) -> Sequence[Array]:
        results = []
        for score in map(NormalDist().inv_cdf, probabilities):
            shares = np.array([np.interp(score, _SCORES, each) for each in np.eye(len(_SCORES))])
            stretched = self.table @ shares * max(abs(score) / _SCORES[-1], 1)
            results.append(self.base.at(stretched[self.entries] * self.factors))
        return results
