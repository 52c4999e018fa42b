"""The candidate models of a search, and their scores."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tslm.arrays import Array, offsets_of, slices, spread_to
from tslm.calls import progress
from tslm.contract.model import loss
from tslm.design.design import Design, Kind
from tslm.lstsq.solve import Triangles
from tslm.lstsq.subsets import Candidates, branches, candidates_at_once
from tslm.lstsq.sweeps import Sweep
from tslm.models.regression.criteria import Scores
from tslm.models.regression.sample import Sample

_EXACT_FIT = 1e-24  # of the total sum of squares: what is left below this is rounding, and must not decide
HOPELESS = 1e290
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

    def scores(self, candidates: Candidates) -> Scores:
        size, tss = self.size[candidates.problem], self.tss[candidates.problem]
        floor = _EXACT_FIT * tss + 1e-300
        cv = np.maximum(candidates.press, floor) / size if self.with_cv else None
        rss = np.maximum(candidates.rss + self.left_over[candidates.problem], floor)
        return Scores(size, candidates.rank, rss, tss, self.intercept, cv)

    def losses(self, candidates: Candidates, by: str) -> Array:
        """Lower is better. Of models that cannot be scored, the smaller counts as better."""
        values = loss(self.scores(candidates).get(by), by)
        values = np.log(values) if by == "CV" else values
        return np.where(values < np.inf, values, HOPELESS * (1 + candidates.rank))

    def losses_of_moves(self, sweep: Sweep, chosen: Array, allowed: Array, by: str) -> Array:
        """(problem, term): the loss if a term that is `chosen` left, or another entered; infinite if not `allowed`."""
        losses, sizes = np.full(chosen.shape, np.inf), np.array(self.sizes)
        firsts, length = offsets_of(sizes), sweep.columns.shape[2]
        for size in set(self.sizes):
            for movable, move in [(chosen, sweep.with_fewer), (~chosen, sweep.with_more)]:
                rows, terms = (allowed & movable & (sizes == size)).nonzero()
                for part in slices(len(rows), candidates_at_once(length, size + 1 + sweep.idle.sum(axis=1).max())):
                    candidates = move(rows[part], firsts[terms[part]] + np.arange(size)[:, None])
                    losses[rows[part], terms[part]] = self.losses(candidates, by)
        return losses

    def every_subset(self) -> Iterator[Candidates]:
        """Each subset in which interactions have their main effects."""
        terms, count = len(self.sizes), len(self.size)
        early = max(terms - _TERMS_A_TICK, 0)
        parts = slices(count, candidates_at_once(*self.start.columns.shape[:2]))
        needed = self.needs @ (1 << np.arange(terms))
        for part, choice in progress([(part, choice) for part in parts for choice in range(2**early)]):
            candidates = self.start.take(np.arange(count)[part])
            for term, size in enumerate(self.sizes[:early]):
                candidates = candidates.enter(size) if choice >> term & 1 else candidates.skip(size)
            for leaves in branches(replace(candidates, subset=candidates.subset | choice), self.sizes, early, terms):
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
        at
        for at, term in enumerate(design.terms)
        if any(design.variables[v].kind is not Kind.NUMBERS for v in term.variables)
    ]
    if not design.intercept and factors:
        needs[factors[1:], factors[0]] = (
            True  # the first factor stands in for the intercept, on which their coding relies
        )
    return needs
