"""The search from start to end, shared among the cores when it is long. Workers need not import pandas."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.cores import available_cores, on_cores
from tslm.models.arima.likelihood import Likelihood
from tslm.models.arima.search import Search, nearest

_STEPWISE_CANDIDATES = 30  # about how many a stepwise search tries
_WORK_A_CORE = 100_000  # rows times candidates: about a second, which repays starting a process
_WORK_A_TASK = 600_000
_TASKS_A_CORE = 2  # so that the cores finish at about the same time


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


def choose(batches: Sequence[Candidates]) -> Iterator[Choice]:
    """For each series of each batch, in order."""
    work = sum(batch.work for batch in batches)
    useful = min(work // _WORK_A_CORE, sum(len(batch.allowed) for batch in batches))
    cores = min(available_cores(), useful) if useful > 1 else 1
    size = _WORK_A_TASK if cores == 1 else min(work / (_TASKS_A_CORE * cores), _WORK_A_TASK)
    tasks = [part for batch in batches for part in batch.split(math.ceil(batch.work / size))]
    return itertools.chain.from_iterable(on_cores(_choices, tasks, cores))


def _choices(candidates: Candidates) -> list[Choice]:
    search = _searched(candidates)
    tried = search.problems
    excesses = search.scores - search.scores[search.current[tried.series]]
    ends = np.bincount(tried.series).cumsum()[:-1]
    numbers = (own[1:] for own in np.split(np.argsort(tried.series, kind="stable"), ends))  # the first is the start
    return [
        Choice(orders, angles, tried.orders[own], excesses[own])
        for orders, angles, own in zip(*search.polished(), numbers)
    ]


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
