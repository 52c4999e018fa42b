"""The negative binomial's dispersion α, by which the variance is μ + αμ², and its likelihood."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tslm.arrays import Array, offsets_of, row_dots, run_sums
from tslm.data.keys import number_groups
from tslm.distributions import special

_NEARLY_POISSON = 1e-4  # of αμ, under which rounding hides the likelihood's slope
_LARGEST, _LONGEST_STEP = 1e4, 1.5


@dataclass(frozen=True)
class Tallies:
    """Each series' distinct counts with their weights, since the gamma functions depend on nothing else."""

    sizes: Array  # how many each series has
    values: Array
    weights: Array

    @classmethod
    def of(cls, y: Array, weights: Array) -> "Tallies":
        counted = (y > 0) & (weights > 0)
        series = np.arange(len(y)).repeat(counted.sum(axis=1))
        codes, distinct = pd.factorize(y[counted])
        numbers, firsts = number_groups([series, codes], len(codes))
        sizes = np.bincount(series[firsts], minlength=len(y))
        return cls(sizes, distinct[codes[firsts]], np.bincount(numbers, weights[counted]))

    def take(self, chosen: Array) -> "Tallies":
        """`chosen` is a mask of the series."""
        own = chosen.repeat(self.sizes)
        return Tallies(self.sizes[chosen], self.values[own], self.weights[own])

    def total(self, values: Array) -> Array:
        return run_sums(self.weights * values, offsets_of(self.sizes), self.sizes)

    def gains(self, function: Callable[[Array], Array], theta: Array) -> Array:
        """The sum of f(y + θ) − f(θ)."""
        return self.total(function(self.values + theta.repeat(self.sizes))) - function(theta) * self._counts

    @functools.cached_property
    def _counts(self) -> Array:
        return self.total(np.ones(1))


def _trigamma(x: Array) -> Array:
    """Near enough for a step's length, and many times faster than scipy's."""
    inverse = 1 / (x + 1)
    return 1 / x**2 + inverse * (1 + inverse * (1 / 2 + inverse / 6))


def improved(alpha: Array, y: Array, mean: Array, weights: Array, tallies: Tallies) -> Array:
    """One of Newton's steps in log α. It is 0 where the counts vary no more than Poisson's, or are all 0."""
    errors, weighted = y - mean, weights * mean
    moments = (row_dots(weights * errors, errors) - row_dots(weights, y)) / row_dots(weighted, mean)
    theta = 1 / np.where(alpha > 0, alpha, 1)
    shrink = 1 / (mean + theta[:, None])
    slope = tallies.gains(special().digamma, theta) + row_dots(
        weights, np.log(theta[:, None] * shrink) - errors * shrink
    )
    bend = tallies.gains(_trigamma, theta)
    bend += row_dots(weighted, shrink) / theta + row_dots(weights * errors, shrink**2)
    bend = slope + theta * bend
    step = np.clip(np.where(bend < 0, slope / bend, -np.sign(slope)), -_LONGEST_STEP, _LONGEST_STEP)
    faint = moments * row_dots(weighted, mean) < _NEARLY_POISSON * weighted.sum(axis=1)
    new = np.where((alpha > 0) & ~faint, alpha * np.exp(step), moments)
    return np.where((moments > 0) & (row_dots(weights, y) > 0), np.minimum(new, _LARGEST), 0)


def deviances(y: Array, mean: Array, alpha: Array) -> Array:
    alpha = alpha[:, None]
    rest = np.where(alpha > 0, (y + 1 / alpha) * (np.log1p(alpha * y) - np.log1p(alpha * mean)), y - mean)
    return np.maximum(2 * (y * np.log(np.maximum(y, 1) / mean) - rest), 0)


def log_likelihood(y: Array, mean: Array, alpha: Array, weights: Array) -> Array:
    tallies, theta = Tallies.of(y, weights), 1 / alpha
    counts, own = tallies.values, theta.repeat(tallies.sizes)
    ways = np.where(
        np.isinf(own),
        -special().gammaln(counts + 1),
        -special().betaln(counts, own) - np.log(counts) - counts * np.log(own),
    )
    rest = np.where(alpha[:, None] > 0, (y + theta[:, None]) * np.log1p(alpha[:, None] * mean), mean)
    return tallies.total(ways) + row_dots(weights, y * np.log(mean) - rest)
