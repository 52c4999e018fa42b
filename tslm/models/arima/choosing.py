"""The search from start to end, shared among the cores when it is long. Workers need not import pandas."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.cores import shared_out
from tslm.models.arima.likelihood import Likelihood
from tslm.models.arima.search import Search, nearest

_STEPWISE_CANDIDATES = 30  # about how many a stepwise search tries
_WORK_A_SECOND = 100_000  # rows times candidates


@dataclass(frozen=True)
class Choice:
    orders: Array
    angles: Array
    tried: Array  # the orders of each candidate
    excesses: Array  # of their criteria over the chosen model's


@dataclass(frozen=True)
class Candidates:
    """`allowed` is (series, p, q, P, Q, constant), and `predictors` counts each series' other coefficients."""

    likelihood: Likelihood
    allowed: Array
    predictors: Array
    differenced: Array
    ic: str
    start: tuple[int, ...] | None  # of a stepwise search; without one, all are tried

    @property
    def counts(self) -> Array:
        return self.allowed.sum(axis=(1, 2, 3, 4, 5))

    @property
    def work(self) -> int:
        tries = self.counts if self.start is None else np.minimum(self.counts, _STEPWISE_CANDIDATES)
        return int(tries @ self.likelihood.lengths)

    def split(self, parts: int) -> list["Candidates"]:
        count = len(self.allowed)
        return [self.take(series) for series in np.array_split(np.arange(count), min(parts, count))]

    def take(self, series: Array) -> "Candidates":
        arrays = {name: getattr(self, name)[series] for name in ("allowed", "predictors", "differenced")}
        return replace(self, likelihood=self.likelihood.take(series), **arrays)

    def run(self) -> list[Choice]:
        search = _searched(self)
        tried = search.problems
        excesses = search.scores - search.scores[search.current[tried.series]]
        ends = np.bincount(tried.series).cumsum()[:-1]
        numbers = (own[1:] for own in np.split(np.argsort(tried.series, kind="stable"), ends))  # the first is the start
        return [
            Choice(orders, angles, tried.orders[own], excesses[own])
            for orders, angles, own in zip(*search.polished(), numbers)
        ]


def choose(batches: Sequence[Candidates]) -> Iterator[Choice]:
    """For each series of each batch, in order."""
    return itertools.chain.from_iterable(shared_out(batches, _WORK_A_SECOND))


def _searched(candidates: Candidates) -> Search:
    likelihood, allowed, predictors = candidates.likelihood, candidates.allowed, candidates.predictors
    simplest, everyone = nearest(allowed, (0, 0, 0, 0, 1)), np.arange(len(allowed))
    # A series too short to score a mean is better off with one than without, and one too short for a drift, without.
    short = likelihood.counts <= simplest.sum(axis=1) + predictors + 2
    simplest[short & candidates.differenced & allowed[(everyone, *simplest[:, :4].T, 0)], 4] = 0
    search = Search(likelihood, allowed, predictors, candidates.ic, simplest)
    fixed = short | (candidates.counts == 1)
    if fixed.any():
        search.fixed(everyone[fixed])
    if candidates.start is None:
        search.exhaustive(everyone[~fixed])
    else:
        search.stepwise(everyone[~fixed], candidates.start)
    return search
