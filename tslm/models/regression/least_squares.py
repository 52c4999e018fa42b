"""Fit one design to many windows, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calls import progress
from tslm.contract.status import Failure
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.design.design import Design
from tslm.lstsq.alike import WIDE, AlikeSolver, Solved
from tslm.lstsq.reduce import extend
from tslm.lstsq.roots import Roots
from tslm.lstsq.solve import Triangles, solve
from tslm.models.regression.collector import Collector
from tslm.models.regression.discounting import solve_discounted
from tslm.models.regression.estimates import Estimates
from tslm.models.regression.growing import fit_growing
from tslm.models.regression.recomputed import RootFinder, room_for_roots
from tslm.models.regression.sample import Sample, batches_of, fail_impossible, no_rows_reasons, sample_of
from tslm.models.regression.support import Sightings
from tslm.models.regression.tally import Tally

# From a batch's triangles, samples and counts of rows: each window's mask of terms, and its (term, score) steps.
Chooser = Callable[[Design, Triangles, Iterable[Sample], Array], tuple[Array, Array]]


def least_squares(
    design: Design,
    data: Training,
    discount: float | None,
    selected: Array | None = None,
    choose: Chooser | None = None,
    room: float | None = None,
) -> Estimates:
    """Each window has the `selected` terms, or those that it is to `choose`, or else all of them."""
    room = room or room_for_roots(data)
    collector = Collector(
        design, data, selected if choose is None else np.ones((len(data), len(design.terms)), bool), room
    )
    plain, alike = not discount and collector.selected is None, AlikeSolver(design.intercept)
    if plain:
        fit_growing(design, data, collector)
    for batch, blocks in batches_of(design, data, ~collector.done, shared_solver=plain):
        samples = _Samples(design, data, batch.ids, blocks, selected)
        if plain and design.width >= WIDE and len(blocks) == 1 and len(batch.ids) > 1:
            ((sample, target),) = _tallied(samples, collector)
            for positions, solved in alike.solve(sample.evaluation.matrix, target, sample.weights()):
                collector.keep(batch.ids[positions], solved)
        else:
            _fit_triangles(samples, collector, discount, choose)
        if not collector.kept[batch.ids].all():
            collector.support.record(Sightings().after(design, samples), batch.ids, len(data))
    return collector.estimates(LeastSquaresFinder(design, discount, collector.selected, choose is not None), discount)


@dataclass(frozen=True)
class LeastSquaresFinder(RootFinder):
    design: Design
    discount: float | None
    selected: Array | None
    searched: bool

    def take(self, windows: Array) -> "LeastSquaresFinder":
        selected = None if self.selected is None else self.selected[windows]
        return replace(self, design=self.design.take(windows), selected=selected)

    def roots(self, data: Training, spreads: bool) -> Roots:
        def as_before(design: Design, triangles: Triangles, samples: Any, size: Array) -> tuple[Array, Array]:
            assert self.selected is not None
            return self.selected[samples.ids], np.zeros((len(samples.ids), 0, 2))

        selected, choose = (None, as_before) if self.searched else (self.selected, None)
        found = least_squares(self.design, data, self.discount, selected, choose, np.inf)
        return (found.spreads if spreads else found.roots).of(np.arange(len(data)))


class _Samples:
    """A batch's samples, a block of rows at a time. A lone block is evaluated once."""

    def __init__(self, design: Design, data: Training, ids: Array, blocks: list[Batch], selected: Array | None) -> None:
        self._arguments, self._parts, self.ids = (design, data, selected), blocks, ids
        self._only = list(self._evaluate()) if len(self._parts) == 1 else None
        self._discount: tuple[float, Array] | None = None

    def __iter__(self) -> Iterator[Sample]:
        samples = iter(self._only or self._evaluate())
        return samples if self._discount is None else (each.discounted(*self._discount) for each in samples)

    def apply_discount(self, discount: float) -> Array:
        """Discount from each window's last used step, and return those."""
        self._discount = discount, np.max([sample.latest_used() for sample in self], axis=0)
        return self._discount[1]

    def _evaluate(self) -> Iterator[Sample]:
        design, data, selected = self._arguments
        return (sample_of(design, data, part, selected) for part in progress(self._parts))


def _fit_triangles(samples: _Samples, collector: Collector, discount: float | None, choose: Chooser | None) -> None:
    design, statistics, ids, triangles = collector.design, collector.statistics, samples.ids, None
    if discount:
        statistics.idle[ids] = collector.data.windows.last[ids] - samples.apply_discount(discount)
    for sample, target in _tallied(samples, collector):
        triangles = extend(triangles, sample.evaluation.matrix, target, sample.weights())
    assert triangles is not None
    if choose is not None:
        collector.keep_choice(ids, *choose(design, triangles, samples, statistics.rows[ids]))
    if discount:
        solution, precision = solve_discounted(samples, triangles, collector.levels[ids])
    else:
        solution, precision = solve(triangles, collector.allowed_columns(ids)), None
    collector.keep(ids, Solved.of(triangles, solution, design.intercept), precision)


def _tallied(samples: _Samples, collector: Collector) -> Iterator[tuple[Sample, Array]]:
    """Each sample with its target. On the way it counts the rows, and fails the windows that cannot be fitted."""
    design, data, ids, tally = collector.design, collector.data, samples.ids, Tally()
    for sample in samples:
        fail_impossible(design, sample, data)
        tally, target = tally.after(sample, design.intercept)
        yield sample, target
    collector.keep_tally(ids, tally)
    if not (rows := tally.sums["rows"]).all():
        spans = data.windows.last[ids] - data.windows.first[ids] + 1
        reasons = no_rows_reasons(design, data.response.name, samples, spans)
        empty = (rows == 0) & reasons.astype(bool)
        data.status.fail(ids[empty], Failure.TOO_FEW_ROWS, reasons[empty])
