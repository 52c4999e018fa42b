"""Forecasts that feed on themselves, when the response's lags are among the predictors."""

from collections.abc import Callable, Sequence

import numpy as np

from tslm.arrays import Array, collapse, row_dots, slices, spread_to
from tslm.calls import progress
from tslm.contract.future import Future, FutureSource
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.terms.cells import Cells, Memory
from tslm.transforms import Chain

Feedback = dict[int, Array]  # by lag: how much of the error that many steps back reaches each cell
LONGEST_TRACKED_LAG = 1000  # past this, the covariances of all the errors within reach take too much memory
_NUMBERS = 2**23


class Path(FutureSource):
    """A batch's response from `reach` steps before its first cell: observed where it can be, and forecast elsewhere."""

    def __init__(self, data: Training, memory: Memory, future: Future, batch: Batch, lags: Sequence[int]) -> None:
        super().__init__(data, memory, future)
        self.batch, self.lags, self.reach, self.data = batch, lags, max(lags), data
        count, length = batch.shape
        self.whole = Batch(batch.ids, batch.steps[:, :1] + np.arange(-self.reach, length), None, True)
        self.actual = spread_to(super().response(Cells(self, self.whole), False), (count, self.reach + length)).copy()
        self.transformed = self._transform(slice(None)).forward(self.actual).copy()
        self.unknown = np.isnan(self.actual)
        self._nudge: tuple[int, Array] | None = None

    def response(self, cells: Cells, transformed: bool) -> Array:
        start = int(cells.steps[0, 0] - self.batch.steps[0, 0]) + self.reach
        columns = slice(start, start + cells.batch.shape[1])
        if start < 0:  # only a term that no series kept reaches further back
            return np.full(cells.batch.shape, np.nan)
        values = (self.transformed if transformed else self.actual)[:, columns]
        if self._nudge is None or self._nudge[0] != cells.lag:
            return values
        nudged = self.transformed[:, columns] + self._nudge[1][:, columns]
        return np.where(
            self.unknown[:, columns], nudged if transformed else self._transform(columns).inverse(nudged), values
        )

    def _transform(self, columns: slice) -> Chain:
        return self.data.response.transform_on(Cells(self, self.whole.part(steps=columns)))

    def unroll(self, predict: Callable[[Cells], Array]) -> None:
        """Fill in the unknown values, as many steps at a time as do not depend on each other."""
        for part in progress(_independent_runs(self.unknown, self.lags)):
            columns = slice(part.start + self.reach, part.stop + self.reach)
            centre, unknown = predict(Cells(self, self.batch.part(steps=part))), self.unknown[:, columns]
            np.copyto(self.transformed[:, columns], centre, where=unknown)
            np.copyto(self.actual[:, columns], self._transform(columns).inverse(centre), where=unknown)

    def feedback(self, predict: Callable[[Cells], Array], sigma: Array) -> Feedback:
        """The forecast's slope in each earlier unknown value, by central differences. A linear model's is exact."""
        size = np.nan_to_num(1e-3 * sigma) + 1e-5 * np.abs(self.transformed) + 1e-100
        slopes = {}
        for lag in (lag for lag in self.lags if lag < self.batch.shape[1]):
            sides = []
            for direction in (1, -1):
                self._nudge = (lag, direction * size)
                sides.append(predict(Cells(self, self.batch)))
            slope = (sides[0] - sides[1]) / (2 * size[:, self.reach - lag : size.shape[1] - lag])
            if (slope := np.where(np.isfinite(slope), slope, 0)).any():
                slopes[lag] = slope
        self._nudge = None
        return slopes


def _independent_runs(unknown: Array, lags: Sequence[int]) -> list[slice]:
    """Runs that cover the unknown steps, in which none is a lag of another. `unknown` is as a `Path` has it."""
    reach, unknown = max(lags), np.asarray(unknown.any(axis=0))
    steps = np.flatnonzero(unknown[reach:])
    latest_needed = np.full(len(steps), -1)
    for lag in sorted(lags, reverse=True):
        np.copyto(latest_needed, steps - lag, where=unknown[steps + reach - lag])
    runs: list[list[int]] = []
    for step, needed in zip(steps.tolist(), latest_needed.tolist()):
        if not runs or needed >= runs[-1][0]:
            runs.append([step, step])
        runs[-1][1] = step + 1
    return [slice(*run) for run in runs]


def recursion_start(source: FutureSource, ok: Array, lags: Sequence[int]) -> Array:
    """Each window's earliest missing value that its forecasts depend on; otherwise the first step to forecast."""
    windows, future = source.windows, source.future
    start = np.minimum(windows.last + 1, future.asked.first)
    ids = ok.nonzero()[0]
    steps = collapse(start[ids, None]) - np.arange(max(lags), 0, -1)
    while len(ids):
        values = source.response(Cells(source, Batch(ids, steps, None, False)), False)
        rows, columns = (np.isnan(values) & (steps >= windows.first[ids, None])).nonzero()
        ids, steps = ids[rows], spread_to(steps, values.shape)[rows, columns]
        new = steps < start[ids]
        np.minimum.at(start, ids, steps)
        ids, steps = ids[new], steps[new, None] - np.array(lags)
    return start


def propagate(values: Array, feedback: Feedback) -> Array:
    """Pass each step's errors on to later steps. `values` is (series, step, anything)."""
    if not feedback:
        return values
    values = np.broadcast_to(values, (max(map(len, feedback.values())), *values.shape[1:])).copy()
    for part in slices(values.shape[1], min(feedback))[1:]:
        for lag, weights in feedback.items():
            if (start := max(part.start, lag)) < part.stop:
                values[:, start : part.stop] += (
                    weights[:, start : part.stop, None] * values[:, start - lag : part.stop - lag]
                )
    return values


def propagate_back(values: Array, feedback: Feedback) -> Array:
    """The transpose of `propagate`: from weights on the errors to weights on the noise."""
    reversed_feedback = {lag: np.roll(weights, -lag, axis=1)[:, ::-1] for lag, weights in feedback.items()}
    return propagate(values[:, ::-1], reversed_feedback)[:, ::-1]


def propagated_variance(variance: Array, feedback: Feedback) -> Array:
    """The variance of each step's error, when independent noise of the given variances is passed on."""
    if len(feedback) < 2:  # one lag brings in one earlier error, which is independent of the new noise
        return propagate(variance[..., None], {lag: weights**2 for lag, weights in feedback.items()})[..., 0]
    if max(feedback) > LONGEST_TRACKED_LAG:
        return _summed_impulses(variance, feedback)
    lags, weights = np.array(list(feedback)), np.stack(list(feedback.values()), axis=2)
    count, reach = len(weights), int(lags.max())
    recent, result = np.zeros((count, reach, reach)), np.empty(weights.shape[:2])  # covariances, by step modulo reach
    for step in range(weights.shape[1]):
        earlier, here = (step - lags) % reach, step % reach
        with_recent = np.einsum("bl,blk->bk", weights[:, step], recent[:, earlier])
        with_recent[:, here] = np.einsum("bl,bl->b", weights[:, step], with_recent[:, earlier]) + variance[:, step]
        recent[:, here], recent[:, :, here], result[:, step] = with_recent, with_recent, with_recent[:, here]
    return result


def _summed_impulses(variance: Array, feedback: Feedback) -> Array:
    """Follows each step's noise forward. Its time goes with the square of the steps, but its memory is bounded."""
    count, length = next(iter(feedback.values())).shape
    result = np.zeros((count, length))
    for part in progress(slices(length, _NUMBERS // (count * length))):
        impulses = np.eye(length - part.start, part.stop - part.start)[None] * np.sqrt(variance[:, None, part])
        errors = propagate(impulses, {lag: weights[:, part.start :] for lag, weights in feedback.items()})
        result[:, part.start :] += row_dots(errors, errors)
    return result
