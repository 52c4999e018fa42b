"""Estimate one model on many windows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.calls import progress
from tslm.data.windows import Batch, Windows
from tslm.design.design import Design
from tslm.design.history import History
from tslm.lstsq.matrix import squared_norms
from tslm.lstsq.reduce import extend
from tslm.lstsq.solve import Solution, Triangles, solve
from tslm.models.discounting import Precision, solve_discounted
from tslm.models.sample import Sample, find_faults, no_rows_reasons, sample_of
from tslm.models.spec import Spec
from tslm.models.support import Support

STATISTICS = ("n", "size", "rank", "rss", "mss", "sigma2", "df", "log_weights", "fingerprint", "weighting", "idle")
_MIXER = 0x2545F4914F6CDD1D  # any large odd number with well-spread bits


@dataclass
class Estimate:
    """A row for each window. Windows that share a design share its root; root 0 is NaN, for the failed.

    The statistics are `n` rows used; `size`, the same or a discount's effective number; `rank`; the residual and model
    sums of squares `rss` and `mss`; `sigma2` and its `df`; the sum of `log_weights`; a `fingerprint` of the rows,
    and the like of their `weighting`; and under a discount the `idle` steps after the last row that was used.
    """

    coefficients: Array  # 0 for a column left out
    statistics: dict[str, Array]
    reasons: Array  # why a window failed, or ""
    which: Array
    kept: Array  # for each root
    roots: Array  # root @ root.T is the inverse of XᵀWX
    spreads: Array  # spread @ spread.T * sigma2 is the coefficients' covariance: the root, unless discounted
    support: Support = field(default_factory=Support)
    selected: Array | None = None  # a mask of terms
    trace: Array | None = None  # (window, step, [term, score]) of a stepwise search, padded with NaN

    def __getitem__(self, statistic: str) -> Array:
        return self.statistics[statistic]

    @property
    def ok(self) -> Array:
        return self.which > 0

    def selected_in(self, windows: Array) -> Array | None:
        return None if self.selected is None else self.selected[windows]

    def take(self, windows: Array) -> "Estimate":
        return replace(
            self,
            coefficients=self.coefficients[windows],
            statistics={name: values[windows] for name, values in self.statistics.items()},
            reasons=self.reasons[windows],
            which=self.which[windows],
            support=self.support.take(windows),
            selected=self.selected_in(windows),
            trace=None if self.trace is None else self.trace[windows],
        )

    def compacted(self) -> "Estimate":
        """Without the roots that no window uses."""
        used, which = np.unique(np.append(0, self.which), return_inverse=True)
        roots = self.roots[used]
        spreads = roots if self.spreads is self.roots else self.spreads[used]
        return replace(self, which=which[1:], kept=self.kept[used], roots=roots, spreads=spreads)

    def fail(self, windows: Array, reasons: Array | str) -> None:
        self.reasons[windows], self.which[windows], self.coefficients[windows] = reasons, 0, np.nan
        for values in self.statistics.values():
            values[windows] = np.nan
        if self.selected is not None:
            self.selected[windows] = False


class _Blocks:
    """A batch's samples, a block of rows at a time. A lone block is evaluated once."""

    def __init__(self, design: Design, history: History, batch: Batch, selected: Array | None) -> None:
        self._arguments, self._parts = (design, history, selected), batch.blocks(design.width + 1)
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
        design, history, selected = self._arguments
        return (sample_of(design, history, part, selected) for part in progress(self._parts))


def estimate(spec: Spec, design: Design, windows: Windows, selected: Array | None = None) -> Estimate:
    """With `selected`, each window has those terms, whatever the spec would choose."""
    count, width = len(windows), design.width
    none = np.full((1, width, width), np.nan)
    statistics = dict(zip(STATISTICS, np.zeros((len(STATISTICS), count))))
    result = Estimate(
        np.zeros((count, width)), statistics, np.full(count, "", object), np.zeros(count, np.intp), none, none, none
    )
    searching = spec.selects and selected is None
    result.selected = np.ones((count, len(design.terms)), bool) if searching else selected
    kept, roots, spreads, traces = [np.zeros((1, width), bool)], [none], [none], []
    history, factors = design.history(windows), 1
    for batch in windows.batches(width):
        ids, blocks = batch.ids, _Blocks(design, history, batch, selected)
        if spec.discount:
            statistics["idle"][ids] = windows.last[ids] - blocks.apply_discount(spec.discount)
        triangles, level = _reduce(design, blocks, result)
        if searching:
            assert result.selected is not None
            result.selected[ids], trace = spec.choose(design, triangles, blocks, statistics["n"][ids])
            traces.append((ids, trace))
        if spec.discount:
            solution, precision = solve_discounted(blocks, triangles, level)
        else:
            solution = solve(triangles, None if result.selected is None else design.columns_of(result.selected[ids]))
            freedom = statistics["n"][ids] - solution.kept.sum(axis=1)
            precision = Precision(solution.root, statistics["n"][ids], freedom, freedom, np.ones(1))
        _record(design, solution, precision, result, ids)
        spreads.append(precision.spread)
        result.coefficients[ids] = solution.coefficients
        if design.intercept:
            result.coefficients[ids, 0] += level
        result.which[ids] = factors + np.arange(len(solution.root))
        factors += len(solution.root)
        kept.append(solution.kept)
        roots.append(solution.root)
        if not solution.kept.all():
            result.support.record(design, blocks, ids, count)
        if (empty := (statistics["n"][ids] == 0) & (result.reasons[ids] == "")).any():
            result.reasons[ids[empty]] = no_rows_reasons(design, blocks, (windows.last - windows.first)[ids] + 1)[empty]
        if (huge := ~np.isfinite(squared_norms(triangles.r) + triangles.rss)).any():
            result.reasons[ids[huge]] = "The values are too large to square. Rescale them."
    result.kept, result.roots = np.concatenate(kept), np.concatenate(roots)
    result.spreads = np.concatenate(spreads) if spec.discount else result.roots
    if traces:
        result.trace = np.full((count, max(trace.shape[1] for _, trace in traces), 2), np.nan)
        for ids, trace in traces:
            result.trace[ids, : trace.shape[1]] = trace
    result.reasons[windows.counts == 0] = "The series has no rows to fit."
    if len(failed := result.reasons.astype(bool).nonzero()[0]):
        result.fail(failed, result.reasons[failed])
    return result


def _reduce(design: Design, blocks: _Blocks, result: Estimate) -> tuple[Triangles, Array]:
    """The batch's triangles, and the level taken off each response. Also counts rows and finds faults."""
    triangles, level = None, np.zeros(1)
    for sample in blocks:
        ids, target = sample.batch.ids, sample.target()
        find_faults(design, sample, result.reasons)
        if design.intercept:
            # Taking off one of its own values makes a constant series fit exactly, and costs a large one no digits.
            if triangles is None:
                level = target[:, 0] if sample.used is None else target[np.arange(len(ids)), sample.used.argmax(axis=1)]
            target = target - level[:, None]
        triangles = extend(triangles, sample.evaluation.matrix, target, sample.weights())
        result["n"][ids] += sample.sum_used()
        hashes = _hashed(sample.batch.steps)
        result["fingerprint"][ids] += sample.sum_used(hashes)
        if sample.evaluation.weights is not None:
            logs = np.log(sample.evaluation.weights)
            result["log_weights"][ids] += sample.sum_used(logs)
            result["weighting"][ids] += sample.sum_used(logs * hashes)
    assert triangles is not None
    return triangles, level


def _hashed(steps: Array) -> Array:
    """Numbers whose sum tells sets of rows apart: positive, so that each row counts, and small, so that it is exact."""
    mixed = steps * _MIXER
    mixed ^= mixed >> 32
    mixed *= _MIXER
    mixed >>= 40
    return mixed + 2.0**24


def _record(design: Design, solution: Solution, precision: Precision, result: Estimate, ids: Array) -> None:
    """Fill in the batch's statistics."""
    n, rank = result["n"][ids], solution.kept.sum(axis=1)
    explained = solution.effects[:, int(design.intercept) :]
    rss, mss = np.where(n > rank, solution.rss, 0), row_dots(explained, explained)
    has_freedom = (n > rank) & (precision.freedom > 1e-9)
    result["size"][ids], result["rank"][ids] = precision.size, rank
    result["rss"][ids], result["mss"][ids] = rss * precision.scale, mss * precision.scale
    result["df"][ids] = np.where(has_freedom, precision.df, 0)
    result["sigma2"][ids] = np.where(has_freedom, rss / precision.freedom, np.nan)
