"""Fit one design to many windows, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tslm.arrays import Array, hashed, row_dots
from tslm.calls import progress
from tslm.contract.status import Failure
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.design.design import Design
from tslm.lstsq.matrix import squared_norms
from tslm.lstsq.reduce import extend
from tslm.lstsq.solve import Solution, Triangles, solve
from tslm.models.regression.discounting import Precision, solve_discounted
from tslm.models.regression.estimates import Estimates, Statistics
from tslm.models.regression.sample import Sample, fail_impossible, no_rows_reasons, sample_of
from tslm.models.regression.support import Support

# From a batch's triangles, samples and counts of rows: each window's mask of terms, and its (term, score) steps.
Chooser = Callable[[Design, Triangles, Iterable[Sample], Array], tuple[Array, Array]]


def least_squares(
    design: Design, data: Training, discount: float | None, selected: Array | None = None, choose: Chooser | None = None
) -> Estimates:
    """Each window has the `selected` terms, or those that it is to `choose`, or else all of them."""
    collector = _Collector(design, data, selected if choose is None else np.ones((len(data), len(design.terms)), bool))
    statistics = collector.statistics
    for batch in data.batches(design.width):
        ids, samples = batch.ids, _Samples(design, data, batch, selected)
        if discount:
            statistics.idle[ids] = data.windows.last[ids] - samples.apply_discount(discount)
        triangles, level = _reduce(design, samples, data, statistics)
        _fail_unsolvable(design, samples, data, triangles, statistics.rows[ids])
        if choose is not None:
            collector.keep_choice(ids, *choose(design, triangles, samples, statistics.rows[ids]))
        if discount:
            solution, precision = solve_discounted(samples, triangles, level)
        else:
            solution = solve(triangles, collector.allowed_columns(ids))
            freedom = statistics.rows[ids] - solution.kept.sum(axis=1)
            precision = Precision(solution.root, statistics.rows[ids], freedom, freedom, np.ones(1))
        collector.keep(samples, solution, precision, level)
    return collector.estimates(own_spreads=bool(discount))


class _Samples:
    """A batch's samples, a block of rows at a time. A lone block is evaluated once."""

    def __init__(self, design: Design, data: Training, batch: Batch, selected: Array | None) -> None:
        self._arguments, self._parts = (design, data, selected), batch.blocks(design.width + 1)
        self.ids = batch.ids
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


class _Collector:
    """Gathers the batches' solutions."""

    def __init__(self, design: Design, data: Training, selected: Array | None) -> None:
        count, width = len(data), design.width
        self.design, self.data, self.selected = design, data, selected
        self.coefficients, self.which = np.zeros((count, width)), np.zeros(count, np.intp)
        self.statistics, self.support = Statistics.zeros(count), Support()
        blank = np.full((1, width, width), np.nan)
        self.kept, self.roots, self.spreads = [np.zeros((1, width), bool)], [blank], [blank]
        self.root_count = 1
        self.traces: list[tuple[Array, Array]] = []

    def allowed_columns(self, ids: Array) -> Array | None:
        return None if self.selected is None else self.design.columns_of(self.selected[ids])

    def keep_choice(self, ids: Array, selected: Array, trace: Array) -> None:
        assert self.selected is not None
        self.selected[ids] = selected
        self.traces.append((ids, trace))

    def keep(self, samples: _Samples, solution: Solution, precision: Precision, level: Array) -> None:
        ids = samples.ids
        self.coefficients[ids] = solution.coefficients
        if self.design.intercept:
            self.coefficients[ids, 0] += level
        self.which[ids] = self.root_count + np.arange(len(solution.root))
        self.root_count += len(solution.root)
        self.kept.append(solution.kept)
        self.roots.append(solution.root)
        self.spreads.append(precision.spread)
        self._keep_statistics(ids, solution, precision)
        if not solution.kept.all():
            self.support.record(self.design, samples, ids, len(self.data))

    def _keep_statistics(self, ids: Array, solution: Solution, precision: Precision) -> None:
        statistics, rank = self.statistics, solution.kept.sum(axis=1)
        has_spare_rows = statistics.rows[ids] > rank
        has_freedom = has_spare_rows & (precision.freedom > 1e-9)
        explained, rss = solution.effects[:, int(self.design.intercept) :], np.where(has_spare_rows, solution.rss, 0)
        statistics.size[ids], statistics.rank[ids] = precision.size, rank
        statistics.rss[ids] = rss * precision.scale
        statistics.mss[ids] = row_dots(explained, explained) * precision.scale
        statistics.df[ids] = np.where(has_freedom, precision.df, 0)
        statistics.sigma2[ids] = np.where(has_freedom, rss / precision.freedom, np.nan)

    def estimates(self, own_spreads: bool) -> Estimates:
        kept, roots = np.concatenate(self.kept), np.concatenate(self.roots)
        spreads = np.concatenate(self.spreads) if own_spreads else roots
        estimates = Estimates(
            self.coefficients,
            self.statistics,
            self.which,
            kept,
            roots,
            spreads,
            self.support,
            self.selected,
            self._trace(),
        )
        estimates.blank(~self.data.status.ok)
        return estimates

    def _trace(self) -> Array | None:
        if not self.traces:
            return None
        whole = np.full((len(self.data), max(trace.shape[1] for _, trace in self.traces), 2), np.nan)
        for ids, trace in self.traces:
            whole[ids, : trace.shape[1]] = trace
        return whole


def _reduce(design: Design, samples: _Samples, data: Training, statistics: Statistics) -> tuple[Triangles, Array]:
    """The batch's triangles, and the level taken off each response. Also counts rows and finds impossible values."""
    triangles, level, ids = None, np.zeros(1), samples.ids
    for sample in samples:
        fail_impossible(design, sample, data)
        target = sample.target()
        if design.intercept:
            # Taking off one of its own values makes a constant series fit exactly, and costs a large one no digits.
            if triangles is None:
                level = target[:, 0] if sample.used is None else target[np.arange(len(ids)), sample.used.argmax(axis=1)]
            target = target - level[:, None]
        triangles = extend(triangles, sample.evaluation.matrix, target, sample.weights())
        hashes = hashed(sample.batch.steps)
        statistics.rows[ids] += sample.sum_used()
        statistics.rows_hash[ids] += sample.sum_used(hashes)
        if sample.evaluation.weights is not None:
            logs = np.log(sample.evaluation.weights)
            statistics.log_weights[ids] += sample.sum_used(logs)
            statistics.weights_hash[ids] += sample.sum_used(logs * hashes)
    assert triangles is not None
    return triangles, level


def _fail_unsolvable(design: Design, samples: _Samples, data: Training, triangles: Triangles, rows: Array) -> None:
    ids = samples.ids
    if not rows.all():
        spans = data.windows.last[ids] - data.windows.first[ids] + 1
        reasons = no_rows_reasons(design, data.response.name, samples, spans)
        empty = (rows == 0) & reasons.astype(bool)
        data.status.fail(ids[empty], Failure.TOO_FEW_ROWS, reasons[empty])
    huge = ~np.isfinite(squared_norms(triangles.r) + triangles.rss)
    data.status.fail(ids[huge], Failure.IMPOSSIBLE_VALUE, "The values are too large to square. Rescale them.")
