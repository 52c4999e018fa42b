"""The distribution of counts with a given mean and variance: negative binomial, or Poisson where they are equal."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.distributions import Curve, Scored, special

_LEAST_EXCESS = 1e-8  # of the variance over the mean
_FURTHEST_SCORE = 8.0
_NODES = 80


@dataclass(frozen=True)
class Counts(Scored):
    centre: Array
    sd: Array

    def mean(self) -> Array:
        return self.centre.copy()

    def quantiles(self, probabilities: Sequence[float]) -> Sequence[Array]:
        return [self.at(NormalDist().inv_cdf(p)) for p in probabilities]

    def curve(self) -> Curve:
        return Curve(self.centre, self.sd, None, None, counts=True)

    def scored(self) -> "Counts":
        return self

    @property
    def defined(self) -> Array:
        return ~np.isnan(self.centre + self.sd)

    def scores(self, actual: Array) -> Array:
        """The Normal scores of the middle of each value's probability."""
        mean, excess, actual = np.broadcast_arrays(self.centre, self._excess, np.round(actual))
        middle = (_cdf(actual, mean, excess) + _cdf(actual - 1, mean, excess)) / 2
        return np.clip(special().ndtri(middle), -_FURTHEST_SCORE, _FURTHEST_SCORE)

    def at(self, scores: Any) -> Array:
        """The least counts that have the probability of these Normal scores."""
        mean, excess, scores = np.broadcast_arrays(
            self.centre, self._excess, np.clip(scores, -_FURTHEST_SCORE, _FURTHEST_SCORE)
        )
        result, known = np.full(mean.shape, np.nan), np.isfinite(mean + excess + scores)
        result[known] = _quantiles(mean[known], excess[known], scores[known])
        return result

    def crps(self, actual: Array) -> Array:
        """E|X − y| − E|X − X′|/2. The second is an integral of the characteristic function."""
        mean, excess, below = self.centre, self._excess, np.floor(actual)
        away = actual * (2 * _cdf(below, mean, excess) - 1) - mean * (2 * _cdf(below - 1, mean + excess, excess) - 1)
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)
        lowest = np.log(1e-7 / np.maximum(self.sd, 1))
        half, apart = (np.log(np.pi) - lowest) / 2, np.zeros(len(mean))
        for node, weight in zip(nodes, weights):
            angle = np.exp(lowest + half * (node + 1))
            gap = 2 * np.sin(angle / 2) ** 2
            apart -= weight * half * angle * np.expm1(-mean / excess * np.log1p(2 * excess * (1 + excess) * gap)) / gap
        return away - apart / (2 * np.pi)

    @functools.cached_property
    def _excess(self) -> Array:
        return np.maximum(self.sd**2 / np.maximum(self.centre, 1e-300) - 1, _LEAST_EXCESS)


def _cdf(counts: Array, mean: Array, excess: Array) -> Array:
    result, poisson = np.zeros(counts.shape), excess <= _LEAST_EXCESS
    own = poisson & ~(counts < 0)
    result[own] = special().pdtr(counts[own], mean[own])
    own = ~poisson & ~(counts < 0)
    result[own] = special().betainc(mean[own] / excess[own], counts[own] + 1, 1 / (1 + excess[own]))
    return result


def _quantiles(mean: Array, excess: Array, scores: Array) -> Array:
    """From Wilson and Hilferty's guess, in doubling steps until each is passed, and then by halves."""
    p, spread = special().ndtr(scores), (1 + excess) / (9 * (mean + 0.5))
    trial = np.floor(np.minimum((mean + 0.5) * np.maximum(1 - spread + scores * np.sqrt(spread), 0) ** 3, 2.0**52))
    below, enough, active, step = np.full(len(p), -1.0), np.full(len(p), np.inf), np.arange(len(p)), 1.0
    while len(active) and step < 2.0**120:
        reached = ~(_cdf(trial, mean[active], excess[active]) < p[active])
        enough[active[reached]], below[active[~reached]] = trial[reached], trial[~reached]
        going = enough[active] - below[active] > 1
        active, reached, trial = active[going], reached[going], trial[going]
        halves = np.floor((below[active] + enough[active]) / 2)
        trial, step = np.where(reached, np.maximum(trial - step, halves), np.minimum(trial + step, halves)), 2 * step
    return enough
