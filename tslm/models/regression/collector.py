"""Gather the solutions of many batches into one set of estimates."""

import numpy as np

from tslm.arrays import Array
from tslm.contract.status import Failure
from tslm.contract.training import Training
from tslm.design.design import Design
from tslm.lstsq.alike import Solved
from tslm.lstsq.roots import Roots
from tslm.models.regression.discounting import Precision
from tslm.models.regression.estimates import Estimates, RootSource, Statistics
from tslm.models.regression.recomputed import Recomputed, RootFinder
from tslm.models.regression.support import Support
from tslm.models.regression.tally import Tally


class Collector:
    """It lets go of the roots once they come to more than `room` numbers."""

    def __init__(self, design: Design, data: Training, selected: Array | None, room: float) -> None:
        count, width = len(data), design.width
        self.design, self.data, self.selected, self.room = design, data, selected, room
        self.coefficients, self.kept = np.zeros((count, width)), np.zeros((count, width), bool)
        self.statistics, self.support, self.levels = Statistics.zeros(count), Support(), np.zeros(count)
        self.done = np.zeros(count, bool)
        self.roots: list[tuple[Array, Roots]] = []
        self.spreads: list[tuple[Array, Roots]] = []
        self.traces: list[tuple[Array, Array]] = []

    def allowed_columns(self, ids: Array) -> Array | None:
        return None if self.selected is None else self.design.columns_of(self.selected[ids])

    def keep_tally(self, ids: Array, tally: Tally) -> None:
        for name, values in tally.sums.items():
            getattr(self.statistics, name)[ids] = values
        if tally.level is not None:
            self.levels[ids] = tally.level

    def keep_choice(self, ids: Array, selected: Array, trace: Array) -> None:
        assert self.selected is not None
        self.selected[ids] = selected
        self.traces.append((ids, trace))

    def keep(self, ids: Array, solved: Solved, precision: Precision | None = None) -> None:
        """A `precision` is that under a discount."""
        reason = "The values are too large to square. Rescale them."
        self.data.status.fail(ids[solved.overflowed], Failure.IMPOSSIBLE_VALUE, reason)
        self.coefficients[ids], self.kept[ids], self.done[ids] = solved.coefficients, solved.kept, True
        self._keep_roots(self.roots, ids, solved.roots)
        statistics, rank = self.statistics, solved.kept.sum(axis=1)
        size, scale = statistics.rows[ids], np.ones(1)
        has_spare_rows = size > rank
        freedom = df = size - rank
        if precision is not None:
            size, scale, freedom, df = precision.size, precision.scale, precision.freedom, precision.df
            self._keep_roots(self.spreads, ids, Roots.plain(precision.spread, len(ids)))
        has_freedom, rss = has_spare_rows & (freedom > 1e-9), np.where(has_spare_rows, solved.rss, 0)
        statistics.size[ids], statistics.rank[ids] = size, rank
        statistics.rss[ids], statistics.mss[ids] = rss * scale, solved.explained * scale
        statistics.df[ids] = np.where(has_freedom, df, 0)
        statistics.sigma2[ids] = np.where(has_freedom, rss / freedom, np.nan)

    def _keep_roots(self, parts: list[tuple[Array, Roots]], ids: Array, roots: Roots) -> None:
        repeated = parts and parts[-1][1].common is roots.common
        self.room -= roots.size - (roots.common.size if repeated else 0)
        parts.append((ids, roots))
        if self.room < 0:
            self.roots.clear()
            self.spreads.clear()

    def estimates(self, finder: RootFinder, discount: float | None) -> Estimates:
        """The `finder` stands in for the roots if there was no room for them."""
        shape = self.coefficients.shape
        if self.design.intercept:
            self.coefficients[:, 0] += self.levels

        def source(parts: list[tuple[Array, Roots]], spreads: bool) -> RootSource:
            return Recomputed.by(finder, self.data, spreads) if self.room < 0 else Roots.joined(parts, *shape)

        roots, spreads = source(self.roots, False), source(self.spreads, True) if discount else None
        estimates = Estimates(
            self.coefficients, self.statistics, self.kept, roots, spreads, self.support, self.selected, self._trace()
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
