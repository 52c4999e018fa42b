"""A batch's response and predictors on every step, each series moved to start at column 0."""

from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, extents, shifted, spread_to
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.design.design import Design
from tslm.models.arima.gaps import Gaps
from tslm.models.arima.polynomials import differencing
from tslm.terms.cells import Cells, Source


@dataclass(frozen=True)
class Series:
    """Each runs from its first row with a response and every predictor. The last such is at `lengths` − 1."""

    ids: Array
    first: Array  # the step of column 0
    lengths: Array
    y: Array  # the transformed response less any offset; where it is not known, the last that was
    offset: Array
    x: Array  # (column, series, step)
    missing: Array  # between the first and last row

    @classmethod
    def read(cls, design: Design, data: Training, source: Source, batch: Batch) -> "Series":
        cells, shape = Cells(source, batch), batch.shape
        evaluation = design.evaluate(cells)
        offset = spread_to(np.zeros((1, 1)) if evaluation.offset is None else evaluation.offset, shape)
        y = source.response(cells, True) - offset
        known = np.isfinite(y) & batch.mask
        if (unusable := evaluation.unusable()) is not None:
            known &= ~unusable
        starts, lengths = extents(known)
        lengths = np.where(known.any(axis=1), lengths, 0)
        latest = np.maximum.accumulate(np.where(known, np.arange(shape[1]), 0), axis=1)
        y = np.take_along_axis(np.where(known, y, 0), latest, axis=1)
        x = spread_to(evaluation.matrix.dense(), (*shape, design.width)).transpose(2, 0, 1)
        length = int((shape[1] - spread_to(batch.mask, shape)[:, ::-1].argmax(axis=1) - starts).max())
        y, offset, x, known = (shifted(each, starts, length) for each in (y, offset, x, known))
        missing = ~known & (np.arange(length) < lengths[:, None])
        return cls(batch.ids, batch.steps[:, 0] + starts, lengths, y, offset, x, missing)

    def take(self, chosen: Array) -> "Series":
        values = (self.ids, self.first, self.lengths, self.y, self.offset)
        return Series(*(each[chosen] for each in values), self.x[:, chosen], self.missing[chosen])  # type: ignore[call-arg]


@dataclass(frozen=True)
class Differenced:
    """`columns` are the predictors and then the response. An intercept is the constant of the differenced series."""

    columns: Array
    lengths: Array
    polynomial: Array
    lost: Array
    gaps: Gaps | None

    @classmethod
    def of(cls, series: Series, intercept: bool, d: Array, seasonal_d: Array, period: int) -> "Differenced":
        polynomial, lost = differencing(d, seasonal_d, period), d + period * seasonal_d
        columns = differenced(np.concatenate([series.x, series.y[None]]), polynomial, lost)
        if intercept:
            columns[0] = 1
        gaps = Gaps(series.missing, polynomial, lost) if series.missing.any() else None
        return cls(columns, series.lengths - lost, polynomial, lost, gaps)

    @property
    def counts(self) -> Array:
        """The observations that the likelihood is of."""
        return self.lengths if self.gaps is None else self.lengths - self.gaps.missing.sum(axis=1)


def differenced(values: Array, polynomial: Array, lost: Array) -> Array:
    result = values.copy()
    for lag in np.flatnonzero(polynomial[:, 1:].any(axis=0)) + 1:
        result[..., lag:] += polynomial[:, lag, None] * values[..., :-lag]
    return np.ascontiguousarray(shifted(result, lost, max(values.shape[2] - int(lost.min()), 1)))
