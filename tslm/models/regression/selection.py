"""Models that choose their terms for each series: stepwise and best-subset regression."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import one_of
from tslm.arrays import Array
from tslm.contract.model import CRITERIA, Model, loss
from tslm.contract.training import Training
from tslm.design.design import Design
from tslm.errors import FormulaError
from tslm.formula.algebra import expand
from tslm.lstsq.solve import Triangles
from tslm.lstsq.sweeps import Sweep
from tslm.models.regression.equation import Equation
from tslm.models.regression.least_squares import least_squares
from tslm.models.regression.model import Regression
from tslm.models.regression.sample import Sample
from tslm.models.regression.search import HOPELESS, Search
from tslm.models.regression.spec import RegressionSpec
from tslm.models.regression.summary import SearchSettings

_TIE = 1e-10


def check_subset_size(terms: int, series: int = 1) -> None:
    cure = "Use stepwise(), which has no such limit."
    limits.check(terms, limits.SUBSET_TERMS, "There are {} terms to choose from", cure, FormulaError)
    limits.check(series * 2**terms, limits.SUBSET_MODELS, "The search would fit {} models", cure, FormulaError)


class Selection(RegressionSpec):
    keeps_choices = selects = True
    direction: str | None = None

    def __init__(self, formula: str, by: str, env: Mapping[str, Any] | None) -> None:
        super().__init__(formula, env=env)
        self.by = one_of(by, "by", CRITERIA)
        self.term_count = len(expand(self.formula).terms)

    def train(self, data: Training) -> Model:
        design = self.design(data)
        return self.model_of(Equation(design, least_squares(design, data, None, choose=self._choose), searched=True))

    def model_of(self, equation: Equation) -> Regression:
        return Regression(equation, SearchSettings(self.by, self.direction))

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"by": self.by} | ({"direction": self.direction} if self.direction else {})

    def retrain(self, data: Training, previous: Model) -> Model:
        assert isinstance(previous, Regression) and previous.equation.estimates.selected is not None
        design, selected = self.design(data), previous.equation.estimates.selected.copy()
        return self.model_of(Equation(design, least_squares(design, data, None, selected)))

    def _choose(
        self, design: Design, triangles: Triangles, samples: Iterable[Sample], size: Array
    ) -> tuple[Array, Array]:
        return self._search(
            design, Search.of_rows(design, samples) if self.by == "CV" else Search.of_triangles(design, triangles, size)
        )

    @abstractmethod
    def _search(self, design: Design, search: Search) -> tuple[Array, Array]:
        """Each window's mask of terms, and the steps that led to it as (term, score) pairs."""

    def settings(self) -> dict[str, str]:
        return {} if self.by == "AICc" else {"by": f'"{self.by}"'}


class Stepwise(Selection):
    kind = "stepwise"

    def __init__(self, formula: str, direction: str, by: str, env: Mapping[str, Any] | None) -> None:
        super().__init__(formula, by, env)
        self.direction = one_of(direction, "direction", ("backward", "forward", "both"))

    def _search(self, design: Design, search: Search) -> tuple[Array, Array]:
        count, terms = len(search.size), len(search.sizes)
        chosen, active = np.full((count, terms), self.direction != "forward"), np.arange(count)
        sweep = Sweep.of(search.start)
        sweep.choose(chosen.repeat(search.sizes, axis=1))
        current = search.losses(sweep.present(), self.by)
        trace = [np.stack([np.full(count, -1.0), self._shown(current)], axis=1)]
        for _ in range(terms * (terms + 1)):
            now = chosen[active]
            can_leave = now & ~(now @ search.needs) & (self.direction != "forward")
            can_enter = ~now & ~(~now @ search.needs.T) & (self.direction != "backward")
            losses = search.losses_of_moves(sweep, now, can_leave | can_enter, self.by)
            # On a tie the smaller model wins, and of terms that explain each other the later leaves, as in lm.
            tie = _TIE * np.maximum(np.abs(current[active, None]), 1)
            handicapped = losses + tie * np.where(now, -1 - np.arange(terms), 1 + terms + np.arange(terms))
            best = handicapped.argmin(axis=1)
            improved = (handicapped[np.arange(len(active)), best] < current[active]).nonzero()[0]
            if not len(improved):
                break
            active, best = active[improved], best[improved]
            chosen[active, best] ^= True
            sweep = sweep if len(improved) == len(now) else sweep.take(improved)
            sweep.choose(chosen[active].repeat(search.sizes, axis=1))
            current[active] = search.losses(sweep.present(), self.by)
            trace.append(np.full((count, 2), np.nan))
            trace[-1][active] = np.stack([best, self._shown(current[active])], axis=1)
        return chosen, np.stack(trace, axis=1)

    def _shown(self, losses: Array) -> Array:
        return loss(np.where(losses >= HOPELESS, np.inf, np.exp(losses) if self.by == "CV" else losses), self.by)

    def settings(self) -> dict[str, str]:
        return ({} if self.direction == "backward" else {"direction": f'"{self.direction}"'}) | super().settings()


class BestSubset(Selection):
    kind = "best_subset"

    def __init__(self, formula: str, by: str, env: Mapping[str, Any] | None) -> None:
        super().__init__(formula, by, env)
        check_subset_size(self.term_count)

    def _search(self, design: Design, search: Search) -> tuple[Array, Array]:
        count, terms = len(search.size), len(search.sizes)
        check_subset_size(terms, len(design.memory.origin))
        lowest, best = np.full(count, np.inf), np.zeros(count, int)
        for candidates in search.every_subset():
            # Of equally good models the one with the lowest number wins, so no term that adds nothing is kept.
            losses = search.losses(candidates, self.by)
            losses += _TIE * np.maximum(np.abs(losses), 1) * np.log2(candidates.subset + 1)
            np.minimum.at(lowest, candidates.problem, losses)
            winners = losses == lowest[candidates.problem]
            best[candidates.problem[winners]] = candidates.subset[winners]
        return (best[:, None] >> np.arange(terms) & 1).astype(bool), np.zeros((count, 0, 2))


def stepwise(
    formula: str, direction: str = "backward", by: str = "AICc", *, env: Mapping[str, Any] | None = None
) -> RegressionSpec:
    """A TSLM that adds or drops one term at a time, for each series, while that improves a criterion.

    A term such as `season()` enters or leaves whole, and an interaction keeps its main effects.

    Args:
        formula: The largest model.
        direction: `"backward"` from the largest model, `"forward"` from the intercept, or `"both"` from the largest.
        by: `"AICc"`, `"AIC"`, `"BIC"`, `"CV"` or `"adj_r_squared"`.
        env: As in `TSLM`.
    """
    return Stepwise(formula, direction, by, env)


def best_subset(formula: str, by: str = "AICc", *, env: Mapping[str, Any] | None = None) -> RegressionSpec:
    """A TSLM with each series' exact best subset of up to 20 terms. The arguments are those of `stepwise`."""
    return BestSubset(formula, by, env)
