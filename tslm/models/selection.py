"""Models that choose their terms for each series: stepwise and best-subset regression."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import one_of
from tslm.arrays import Array, slices, spread_to
from tslm.calls import progress
from tslm.design.design import Design
from tslm.errors import FormulaError
from tslm.formula.algebra import expand
from tslm.lstsq.solve import Triangles
from tslm.lstsq.subsets import Candidates, branches, candidates_at_once
from tslm.models.criteria import CRITERIA, Scores, loss
from tslm.models.sample import Sample
from tslm.models.spec import Spec

_EXACT_FIT = 1e-24  # of the total sum of squares: what is left below this is rounding, and must not decide
_TIE = 1e-10
_HOPELESS = 1e290
_TERMS_A_TICK = 14  # the progress bar moves once for every 2**14 subsets


class Search:
    """The candidate models of a batch. They all use the rows that every term has."""

    def __init__(self, design: Design, columns: Array, left_over: Array, size: Array, with_cv: bool) -> None:
        self.sizes, self.intercept = [term.width for term in design.terms], design.intercept
        self.size, self.left_over, self.with_cv = size, left_over, with_cv
        self.start = Candidates.start(columns, with_cv).enter(int(design.intercept))
        self.tss = self.start.rss + left_over
        self.needs = _needs(design)

    @classmethod
    def of_triangles(cls, design: Design, triangles: Triangles, size: Array) -> "Search":
        r = spread_to(triangles.r, (len(size), *triangles.r.shape[1:]))
        return cls(design, np.concatenate([r, triangles.z[..., None]], axis=2), triangles.rss, size, False)

    @classmethod
    def of_rows(cls, design: Design, samples: Iterable[Sample]) -> "Search":
        """Slower than from triangles, but leave-one-out errors need the rows."""
        blocks, size = [], np.zeros(1)
        for sample in samples:
            rows = spread_to(sample.evaluation.matrix.dense(), (*sample.batch.shape, design.width))
            both = np.concatenate([rows, sample.target()[..., None]], axis=2)
            blocks.append(both if sample.used is None else both * sample.used[..., None])
            size = size + sample.sum_used()
        return cls(design, np.concatenate(blocks, axis=1), np.zeros(len(size)), size, True)

    def scores(self, found: Candidates) -> Scores:
        size, tss = self.size[found.problem], self.tss[found.problem]
        floor = _EXACT_FIT * tss + 1e-300
        cv = np.maximum(found.press, floor) / size if self.with_cv else None
        rss = np.maximum(found.rss + self.left_over[found.problem], floor)
        return Scores(size, found.rank, rss, tss, self.intercept, cv)

    def losses(self, found: Candidates, by: str) -> Array:
        """Lower is better. Of models that cannot be scored, the smaller counts as better."""
        values = loss(self.scores(found).get(by), by)
        values = np.log(values) if by == "CV" else values
        return np.where(values < np.inf, values, _HOPELESS * (1 + found.rank))

    def fit(self, problems: Array, masks: Array) -> Candidates:
        found = self.start.take(problems)
        for size, wanted in zip(self.sizes, masks.T):
            found = found.enter(size, wanted) if wanted.any() else found.skip(size)
        return found

    def losses_of(self, problems: Array, masks: Array, by: str) -> Array:
        parts = slices(len(problems), candidates_at_once(*self.start.columns.shape[:2]))
        return np.concatenate([self.losses(self.fit(problems[part], masks[part]), by) for part in progress(parts)])

    def every_subset(self) -> Iterator[Candidates]:
        """Each subset in which interactions have their main effects."""
        terms, count = len(self.sizes), len(self.size)
        early = max(terms - _TERMS_A_TICK, 0)
        parts = slices(count, candidates_at_once(*self.start.columns.shape[:2]))
        needed = self.needs @ (1 << np.arange(terms))
        for part, choice in progress([(part, choice) for part in parts for choice in range(2**early)]):
            found = self.start.take(np.arange(count)[part])
            for term, size in enumerate(self.sizes[:early]):
                found = found.enter(size) if choice >> term & 1 else found.skip(size)
            for leaves in branches(replace(found, subset=found.subset | choice), self.sizes, early, terms):
                valid = np.ones(len(leaves.subset), bool)
                for term in needed.nonzero()[0]:
                    valid &= (leaves.subset >> term & 1 == 0) | (leaves.subset & needed[term] == needed[term])
                if valid.any():
                    yield leaves if valid.all() else leaves.take(valid.nonzero()[0])


def _needs(design: Design) -> Array:
    """needs[a, b]: term a may only be in a model that has term b."""
    members = [set(term.variables) for term in design.terms]
    needs = np.array([[other < own for other in members] for own in members], bool).reshape(len(members), len(members))
    factors = [
        at for at, term in enumerate(design.terms) if any(design.variables[v].kind != "numbers" for v in term.variables)
    ]
    if not design.intercept and factors:
        needs[factors[1:], factors[0]] = (
            True  # the first factor stands in for the intercept, on which their coding relies
        )
    return needs


def check_subset_size(terms: int, series: int = 1) -> None:
    cure = "Use stepwise(), which has no such limit."
    limits.check(terms, limits.SUBSET_TERMS, "There are {} terms to choose from", cure, FormulaError)
    limits.check(series * 2**terms, limits.SUBSET_MODELS, "The search would fit {} models", cure, FormulaError)


class Selection(Spec):
    selects = True

    def __init__(self, formula: str, by: str, env: Mapping[str, Any] | None) -> None:
        super().__init__(formula, env)
        self.by = one_of(by, "by", CRITERIA)
        self.term_count = len(expand(self.formula).terms)

    def choose(
        self, design: Design, triangles: Triangles, samples: Iterable[Sample], size: Array
    ) -> tuple[Array, Array]:
        return self._search(
            design, Search.of_rows(design, samples) if self.by == "CV" else Search.of_triangles(design, triangles, size)
        )

    def _search(self, design: Design, search: Search) -> tuple[Array, Array]:
        raise NotImplementedError

    def _settings(self) -> dict[str, str]:
        return {} if self.by == "AICc" else {"by": f'"{self.by}"'}


class Stepwise(Selection):
    kind = "stepwise"

    def __init__(self, formula: str, direction: str, by: str, env: Mapping[str, Any] | None) -> None:
        super().__init__(formula, by, env)
        self.direction = one_of(direction, "direction", ("backward", "forward", "both"))

    def _search(self, design: Design, search: Search) -> tuple[Array, Array]:
        count, terms = len(search.size), len(search.sizes)
        chosen, active = np.full((count, terms), self.direction != "forward"), np.arange(count)
        current = search.losses_of(active, chosen, self.by)
        trace = [np.stack([np.full(count, -1.0), self._shown(current)], axis=1)]
        for _ in range(terms * (terms + 1)):
            now = chosen[active]
            can_leave = now & ~(now @ search.needs) & (self.direction != "forward")
            can_enter = ~now & ~(~now @ search.needs.T) & (self.direction != "backward")
            rows, moves = (can_leave | can_enter).nonzero()
            if not len(rows):
                break
            masks = now[rows]
            masks[np.arange(len(rows)), moves] ^= True
            losses = np.full(now.shape, np.inf)
            losses[rows, moves] = search.losses_of(active[rows], masks, self.by)
            # On a tie the smaller model wins, and of terms that explain each other the later leaves, as in lm.
            tie = _TIE * np.maximum(np.abs(current[active, None]), 1)
            handicapped = losses + tie * np.where(now, -1 - np.arange(terms), 1 + terms + np.arange(terms))
            best = handicapped.argmin(axis=1)
            improved = (handicapped[np.arange(len(active)), best] < current[active]).nonzero()[0]
            if not len(improved):
                break
            active, best = active[improved], best[improved]
            chosen[active, best] ^= True
            current[active] = losses[improved, best]
            trace.append(np.full((count, 2), np.nan))
            trace[-1][active] = np.stack([best, self._shown(current[active])], axis=1)
        return chosen, np.stack(trace, axis=1)

    def _shown(self, losses: Array) -> Array:
        return loss(np.where(losses >= _HOPELESS, np.inf, np.exp(losses) if self.by == "CV" else losses), self.by)

    def _settings(self) -> dict[str, str]:
        return ({} if self.direction == "backward" else {"direction": f'"{self.direction}"'}) | super()._settings()


class BestSubset(Selection):
    kind = "best_subset"

    def __init__(self, formula: str, by: str, env: Mapping[str, Any] | None) -> None:
        super().__init__(formula, by, env)
        check_subset_size(self.term_count)

    def _search(self, design: Design, search: Search) -> tuple[Array, Array]:
        count, terms = len(search.size), len(search.sizes)
        check_subset_size(terms, len(design.memory.origin))
        lowest, best = np.full(count, np.inf), np.zeros(count, int)
        for found in search.every_subset():
            # Of equally good models the one with the lowest number wins, so no term that adds nothing is kept.
            losses = search.losses(found, self.by)
            losses += _TIE * np.maximum(np.abs(losses), 1) * np.log2(found.subset + 1)
            np.minimum.at(lowest, found.problem, losses)
            winners = losses == lowest[found.problem]
            best[found.problem[winners]] = found.subset[winners]
        return (best[:, None] >> np.arange(terms) & 1).astype(bool), np.zeros((count, 0, 2))


def stepwise(
    formula: str, direction: str = "backward", by: str = "AICc", *, env: Mapping[str, Any] | None = None
) -> Spec:
    """A TSLM that adds or drops one term at a time, for each series, while that improves a criterion.

    A term such as `season()` enters or leaves whole, and an interaction keeps its main effects.

    Args:
        formula: The largest model.
        direction: `"backward"` from the largest model, `"forward"` from the intercept, or `"both"` from the largest.
        by: `"AICc"`, `"AIC"`, `"BIC"`, `"CV"` or `"adj_r_squared"`.
        env: As in `TSLM`.
    """
    return Stepwise(formula, direction, by, env)


def best_subset(formula: str, by: str = "AICc", *, env: Mapping[str, Any] | None = None) -> Spec:
    """A TSLM with each series' exact best subset of up to 20 terms. The arguments are those of `stepwise`."""
    return BestSubset(formula, by, env)
