"""Fit the growing windows of a series in one pass over its rows.

The rows up to an origin are reduced to a triangle. With the rows of the next few origins below it, that is a small
problem with the same solutions, from which each of those windows leaves out a few rows.
"""

from dataclasses import replace

import numpy as np

from tslm.arrays import Array, run_lengths, run_starts, spread_to
from tslm.calls import progress
from tslm.contract.training import Training
from tslm.data.keys import number_groups
from tslm.data.windows import Batch
from tslm.design.design import Design
from tslm.lstsq.alike import WIDE, AlikeSolver
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.reduce import extend
from tslm.lstsq.solve import Triangles
from tslm.models.regression.collector import Collector
from tslm.models.regression.sample import Sample, fail_impossible, sample_of
from tslm.models.regression.support import Sightings
from tslm.models.regression.tally import Tally

_WORTH_A_PASS = 2**23  # rows times columns, over all of a series' windows
_FEWEST_WINDOWS = 4
_MOST_ROWS, _NARROW_ROWS = 32, 128  # that the windows of one small problem differ by


def fit_growing(design: Design, data: Training, collector: Collector) -> None:
    """Fit those windows for which it pays. What a term learns differs between windows, and so would their rows."""
    if not design.memory.learned and len(data) >= _FEWEST_WINDOWS:
        for family in progress(_families(data, design.width)):
            _Pass(design, data, collector, family).run()


def _families(data: Training, width: int) -> list[Array]:
    """Windows with one series and start, by length. Many series with the same spans share more in ordinary batches."""
    windows = data.windows
    if int(windows.counts.sum()) * width < _WORTH_A_PASS or len(data) <= windows.panel.keys.size:
        return []
    heavy = np.bincount(windows.series, windows.counts)[windows.series] * width >= _WORTH_A_PASS
    if not len(ids := np.flatnonzero(heavy & data.status.ok)):
        return []
    ids = ids[np.lexsort((windows.counts[ids], windows.starts[ids]))]
    starts, ends = run_starts(windows.starts[ids]), (windows.first[ids], windows.last[ids])
    spans, sizes = (
        number_groups([np.unique(each, return_inverse=True)[1] for each in ends], len(ids))[0],
        run_lengths(starts, len(ids)),
    )
    sharers = np.add.reduceat(np.bincount(spans)[spans], starts) / sizes
    pays = sizes >= np.maximum(sharers, _FEWEST_WINDOWS)
    return [ids[start : start + size] for start, size in zip(starts[pays], sizes[pays])]


class _Pass:
    def __init__(self, design: Design, data: Training, collector: Collector, family: Array) -> None:
        self.design, self.data, self.collector, self.family = design, data, collector, family
        self.steps = data.windows.take(family[-1:]).steps()
        self.consecutive = self.steps[-1] - self.steps[0] + 1 == len(self.steps)
        self.solver, self.tally, self.sightings, self.rows = AlikeSolver(design.intercept), Tally(), Sightings(), 0
        self.triangles: Triangles | None = None

    def run(self) -> None:
        counts, width, status = self.data.windows.counts, self.design.width, self.data.status
        reach = _NARROW_ROWS if width < WIDE else min(width // 2, _MOST_ROWS)
        groups = np.split(self.family, run_starts((counts[self.family] - counts[self.family[0]]) // reach)[1:])
        for ids in progress(groups):
            self._advance(ids[:1])
            if status.ok[ids[0]] and not self._solve(ids):
                return
            if len(failed := ids[~status.ok[ids]]):  # and so does every longer window
                longer = self.family[counts[self.family] >= counts[failed[0]]]
                status.fail(longer, status.codes[failed[0]], status.reasons[failed[0]])
                return

    def _batch(self, ids: Array) -> Batch:
        """The windows' rows that are not yet in the triangle. It has at least one column."""
        counts = self.data.windows.counts[ids]
        rows = np.arange(min(self.rows, counts.max() - 1), counts.max())
        present = (rows >= self.rows) & (rows < counts[:, None])
        return Batch(ids, self.steps[None, rows], None if present.all() else present, bool(self.consecutive))

    def _sample(self, batch: Batch) -> Sample:
        fail_impossible(self.design, sample := sample_of(self.design, self.data, batch, None), self.data)
        return sample

    def _advance(self, window: Array) -> None:
        for sample in map(self._sample, self._batch(window).blocks(self.design.width + 1)):
            self.tally, target = self.tally.after(sample, self.design.intercept)
            self.triangles = extend(self.triangles, sample.evaluation.matrix, target, sample.weights())
            self.sightings = self.sightings.after(self.design, [sample])
        self.rows = int(self.data.windows.counts[window[0]])

    def _solve(self, ids: Array) -> bool:
        """False if the windows have different columns after all, as a user's own term can give them."""
        sample, head, collector = self._sample(self._batch(ids)), self.triangles, self.collector
        (tally, target), matrix = self.tally.after(sample, self.design.intercept), sample.evaluation.matrix
        if len(matrix.own_at):
            return False
        if not tally.sums["rows"].all():  # an ordinary batch will say why
            return True
        assert head is not None
        count, width, weights = len(ids), matrix.width, sample.weights()
        y = np.hstack([spread_to(head.z, (count, width)), target])
        stacked = Matrix.from_blocks([np.hstack([head.r[0].T, matrix.shared])[:, None]], y.shape)
        if weights is not None:
            weights = np.hstack([np.ones((len(weights), width)), weights])
        collector.keep_tally(ids, tally)
        for positions, solved in self.solver.solve(stacked, y, weights):
            collector.keep(ids[positions], replace(solved, rss=solved.rss + head.rss))
        if not collector.kept[ids].all():
            collector.support.record(self.sightings.after(self.design, [sample]), ids, len(self.data))
        return True
