"""Fit all of each series' candidates at once, and keep the best. Workers need not import pandas."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, run_lengths, run_starts
from tslm.models.criteria import penalty
from tslm.models.ets.likelihood import UNSEASONAL, Candidates, Likelihood, states_at
from tslm.models.ets.starts import starts
from tslm.optimiser import Landscape, minimise

_RANKING, _POLISHING = (0.01, 30), (1e-5, 60)  # the gain in −2 log L at which to stop, and the most steps
_CURVATURES = 2**20  # numbers in those of one search's candidates
_LONGEST_STEP = 0.3  # of a smoothing parameter


@dataclass(frozen=True)
class Found:
    """Each series' best candidate. Its value is infinite if none could be fitted."""

    candidates: Candidates
    smoothing: Array  # (series, parameter)
    states: Array  # (series, state)
    values: Array


@dataclass(frozen=True)
class Search:
    """`candidates` run by series, and then from the simplest."""

    likelihood: Likelihood
    candidates: Candidates
    ic: str

    @property
    def work(self) -> int:
        columns = UNSEASONAL + (self.likelihood.period - 1) * self.candidates.forms.seasonal
        return int(self.likelihood.observed.lengths[self.candidates.series] @ columns)

    def split(self, parts: int) -> list["Search"]:
        observed, searches = self.likelihood.observed, []
        parts = max(parts, len(self.candidates) * (UNSEASONAL + self.likelihood.period) ** 2 // _CURVATURES + 1)
        for series in np.array_split(np.arange(len(observed.counts)), min(parts, len(observed.counts))):
            own = self.candidates.take(np.arange(*self.candidates.series.searchsorted([series[0], series[-1] + 1])))
            likelihood = replace(self.likelihood, observed=observed.take(series))
            searches.append(Search(likelihood, replace(own, series=own.series - series[0]), self.ic))
        return searches

    def run(self) -> Found:
        likelihood, period = self.likelihood, self.likelihood.period
        candidates, points = starts(likelihood.observed, self.candidates, period)
        counts, firsts = likelihood.observed.counts[candidates.series], run_starts(candidates.series)
        penalties = np.minimum(penalty(self.ic, candidates.sizes(period), counts), 1e9)

        def targets(values: Array) -> Array:
            return np.minimum.reduceat(values + penalties, firsts).repeat(run_lengths(firsts, len(values))) - penalties

        prune = None if likelihood.plain_errors else targets
        points, values = self._optimum(candidates, points, _RANKING, prune)
        best = np.lexsort(((values + penalties).round(6), candidates.series))[firsts]
        chosen = candidates.take(best)
        points, values = self._optimum(chosen, points[best], _POLISHING)
        points = points.T[..., None]
        return Found(chosen, chosen.smoothing(points)[..., 0].T, states_at(points[4:], chosen.forms)[..., 0].T, values)

    def _optimum(
        self,
        candidates: Candidates,
        points: Array,
        effort: tuple[float, int],
        targets: Callable[[Array], Array] | None = None,
    ) -> tuple[Array, Array]:
        """The best points, and −2 log L there, whatever was minimised."""
        likelihood = self.likelihood
        landscape = Landscape(
            lambda chosen, points, _: likelihood.surface(candidates.take(chosen), points),
            *candidates.bounds(likelihood.period),
            np.array([_LONGEST_STEP] * 4 + [np.inf] * (likelihood.period + 1)),
            likelihood.observed.counts[candidates.series],
        )
        points, values = minimise(landscape, points, *effort, targets)
        if likelihood.plain_errors:
            values = replace(likelihood, plain_errors=False).surface(candidates, points).values
        return points, values
