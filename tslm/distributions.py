"""Forecast distributions for whole arrays: means, quantiles and the scores made of them."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, slices, weighted_mean
from tslm.calls import progress
from tslm.transforms import Bend, Chain

_CRPS_PROBABILITIES = [i / 1001 for i in range(1, 1001)]
_SAMPLES_KEPT = 5_000_000
_NORMAL_95 = NormalDist().inv_cdf(0.975)
_FURTHEST_BENT = 3  # times the score that a value would have with no transformation
_MOST_GROWTH = 4.0  # the log of an interval's upper arm over its lower one, which may be 0 long


def special() -> Any:
    """`scipy.special`, imported on first use because it takes a third as long as pandas."""
    import scipy.special

    return scipy.special


def t_quantile(df: Array, p: float) -> Array:
    distinct, positions = np.unique(df, return_inverse=True)
    return special().stdtrit(distinct, p)[positions]


def pinball(errors: Array, p: Any) -> Array:
    """Twice the quantile loss, as fable scores it."""
    return 2 * errors * (p - (errors < 0))


class Distribution(ABC):
    """One for each row of a forecast."""

    @abstractmethod
    def mean(self) -> Array: ...

    @abstractmethod
    def quantiles(self, probabilities: Sequence[float]) -> Sequence[Array]: ...

    def quantile_score(self, actual: Array, probabilities: Sequence[float]) -> Array:
        total = np.zeros(len(actual))
        for part in progress(slices(len(probabilities), _SAMPLES_KEPT // max(len(actual), 1))):
            for p, quantile in zip(probabilities[part], self.quantiles(probabilities[part])):
                total += pinball(actual - quantile, p)
        return total / len(probabilities)

    def crps(self, actual: Array) -> Array:
        return self.quantile_score(actual, _CRPS_PROBABILITIES)

    def curve(self) -> "Curve":
        lower, median, upper = self.quantiles([0.025, 0.5, 0.975])
        return Curve.through(lower, median, upper, None)

    def scored(self) -> "Scored":
        """This distribution, or one with its mean, median and 95% interval."""
        return self.curve().distribution(self.mean()).scored()


class Scored(Distribution):
    """One that has a value for each Normal score."""

    @property
    @abstractmethod
    def defined(self) -> Array: ...

    @abstractmethod
    def at(self, scores: Any) -> Array: ...

    @abstractmethod
    def scores(self, actual: Array) -> Array: ...


@dataclass(frozen=True)
class Curve:
    """The value at a Normal or t score z is median + scale (exp(bend z) − 1)/bend. That is exact for logs too."""

    median: Array
    scale: Array
    bend: Array | None
    df: Array | None
    counts: bool = False  # if so, `median` and `scale` are the mean and the standard deviation

    @classmethod
    def through(cls, lower: Array, median: Array, upper: Array, df: Array | None) -> "Curve":
        """From the 95% interval."""
        score = _score_of_95(df)
        growth = np.log((upper - median) / (median - lower))
        growth = np.clip(np.where(np.isnan(growth), 0, growth), -_MOST_GROWTH, _MOST_GROWTH)
        return cls(
            median,
            (upper - lower) / (2 * score) * np.where(growth == 0, 1, growth / np.sinh(growth)),
            growth / score,
            df,
        )

    def distribution(self, mean: Array) -> "Analytic":
        if self.bend is None:
            return Analytic(self.median, self.scale, self.df, Chain())
        bending = Bend(self.median, np.where(self.scale > 0, self.bend / self.scale, 0))
        return Analytic(0 * self.median, self.scale, self.df, Chain((bending,)), mean)


def _score_of_95(df: Array | None) -> Any:
    if df is None:
        return _NORMAL_95
    positions, distinct = pd.factorize(df, use_na_sentinel=False)
    return np.where(np.isinf(distinct), _NORMAL_95, special().stdtrit(distinct, 0.975))[positions]


@dataclass(frozen=True)
class Analytic(Scored):
    """Normal, or Student's t where `df` is given and finite, on the transformed scale."""

    centre: Array
    sd: Array
    df: Array | None
    transform: Chain
    given_mean: Array | None = None

    @functools.cached_property
    def _expansion(self) -> tuple[Array, Any, Any]:
        return self.transform.expansion(self.centre)

    def mean(self) -> Array:
        if self.given_mean is not None:
            return self.given_mean.copy()
        median, _, bend = self._expansion
        if self.transform.linear:
            return median.copy()
        adjustment = self.sd**2 * bend / 2
        return median + np.where(np.isfinite(adjustment), adjustment, 0)

    def quantiles(self, probabilities: Sequence[float]) -> Sequence[Array]:
        return list(self._each_quantile(probabilities))

    def crps(self, actual: Array) -> Array:
        if not self.transform.linear:
            return super().crps(actual)
        mean, slope, _ = self._expansion
        sd = self.sd * abs(slope)
        z = (actual - mean) / sd
        density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        score = sd * (z * (2 * special().ndtr(z) - 1) + 2 * density - 1 / math.sqrt(math.pi))
        score = np.where(sd == 0, np.abs(actual - mean), score)
        if self.df is not None:
            rows = np.isfinite(self.df)
            student = Analytic(self.centre[rows], self.sd[rows], self.df[rows], self.transform)
            score[rows] = student.quantile_score(actual[rows], _CRPS_PROBABILITIES)
        return score

    def curve(self) -> Curve:
        if self.transform.linear:
            return Curve(self._expansion[0], self.sd * abs(self._expansion[1]), None, self.df)
        lower, upper = self.quantiles([0.025, 0.975])
        return Curve.through(lower, self._expansion[0], upper, self.df)

    @property
    def defined(self) -> Array:
        return ~np.isnan(self.centre + self.sd)

    def scored(self) -> "Analytic":
        """Normal, with the same 95% interval."""
        return self if self.df is None else replace(self, sd=self.sd * _score_of_95(self.df) / _NORMAL_95, df=None)

    def scores(self, actual: Array) -> Array:
        """The reverse of `at`, but finite near and past the edge of what the transformation allows."""
        scores = (self.transform.forward(actual) - self.centre) / self._rising_sd
        if self.transform.linear:
            return scores
        median, slope, _ = self._expansion
        furthest = _FURTHEST_BENT * (actual - median) / (self.sd * np.abs(slope))
        return np.where(np.isfinite(scores) & ~(np.abs(scores) > np.abs(furthest)), scores, furthest)

    def at(self, scores: Any) -> Array:
        """The values so many standard deviations above the centre."""
        return self.transform.inverse(self._rising_sd * scores + self.centre, self.centre)

    @functools.cached_property
    def _rising_sd(self) -> Array:
        """A decreasing transformation turns the distribution round."""
        return np.copysign(self.sd, self._expansion[1]) if self.transform.steps else self.sd

    def _each_quantile(self, probabilities: Sequence[float]) -> Iterator[Array]:
        rows = np.zeros(0, int) if self.df is None else np.isfinite(self.df).nonzero()[0]
        if self.df is not None:
            positions, distinct = pd.factorize(self.df[rows])
        for p in progress(probabilities):
            scores: Any = NormalDist().inv_cdf(p)
            if len(rows):
                scores = np.full(len(self.sd), scores)
                scores[rows] = special().stdtrit(distinct, p)[positions]
            yield self.at(scores)


@dataclass(frozen=True)
class Blend(Distribution):
    """The weighted mean of other distributions' means, and of their quantiles."""

    parts: Sequence[Distribution]
    weights: Sequence[Array]

    def mean(self) -> Array:
        return weighted_mean((each.mean() for each in self.parts), self.weights)

    def quantiles(self, probabilities: Sequence[float]) -> Sequence[Array]:
        by_part = [each.quantiles(probabilities) for each in self.parts]
        return [weighted_mean(each, self.weights) for each in zip(*by_part)]


class Simulated(Distribution):
    """Samples that `draw` replays in chunks of (row numbers, row × sample). Few are kept; many are drawn again."""

    def __init__(
        self,
        draw: Callable[[], Iterable[tuple[Array, Array]]],
        rows: int,
        times: int,
        mean: Callable[[], Array] | None = None,
        fallback: Any = np.nan,
        whole: bool = False,
    ) -> None:
        """The mean is the samples' unless a function gives it; `fallback` is that of rows that cannot be simulated."""
        self._draw, self._rows, self._times, self._given_mean, self._fallback = draw, rows, times, mean, fallback
        self._whole = whole
        self._mean: Array | None = None
        self._kept: list[tuple[Array, Array]] | None = None

    def mean(self) -> Array:
        if self._given_mean is not None:
            return self._given_mean()
        if self._mean is None:
            self.quantiles([])
        assert self._mean is not None
        return self._mean.copy()

    def quantiles(self, probabilities: Sequence[float]) -> Sequence[Array]:
        mean, result = np.full(self._rows, np.nan), np.full((len(probabilities), self._rows), np.nan)
        for rows, samples in self._sorted():
            mean[rows], result[:, rows] = samples.mean(axis=1), self._between(samples, probabilities).T
        if self._mean is None:
            self._mean = np.where(np.isnan(mean), self._fallback, mean)
        return list(result)

    def quantile_score(self, actual: Array, probabilities: Sequence[float]) -> Array:
        score = np.full(self._rows, np.nan)
        for rows, samples in self._sorted():
            errors = actual[rows, None] - self._between(samples, probabilities)
            score[rows] = pinball(errors, np.array(probabilities)).mean(axis=1)
        return score

    def _sorted(self) -> Iterable[tuple[Array, Array]]:
        if self._kept is not None:
            return self._kept
        chunks = ((rows, np.sort(samples, axis=1)) for rows, samples in self._draw())
        if self._rows * self._times > _SAMPLES_KEPT:
            return chunks
        self._kept = list(chunks)
        return self._kept

    def _between(self, ordered: Array, probabilities: Sequence[float]) -> Array:
        """R's default quantiles, which unlike numpy's bear infinite samples."""
        positions = np.array(probabilities) * (self._times - 1)
        below, above = ordered[:, np.floor(positions).astype(int)], ordered[:, np.ceil(positions).astype(int)]
        return np.where((below == above) | self._whole, above, below * (1 - positions % 1) + above * (positions % 1))
