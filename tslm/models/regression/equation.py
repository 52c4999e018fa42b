"""A design with its estimates, and its values on rows of data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, any_of, spread_to
from tslm.calls import progress
from tslm.contract.model import InSample
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.design.design import Design, Evaluation
from tslm.lstsq.roots import Roots
from tslm.models.regression.estimates import Estimates
from tslm.models.regression.sample import Sample, batches_of, sample_of


@dataclass(frozen=True, kw_only=True)
class RowValues(InSample):
    """The precision is lm's weight, on the rows that were used and are not forgotten."""

    decay: Array
    leverage: Array


@dataclass(frozen=True)
class Equation:
    design: Design
    estimates: Estimates
    discount: float | None = None
    searched: bool = False  # whether its rows are those that all the candidate terms have

    def take(self, windows: Array) -> "Equation":
        return replace(self, design=self.design.take(windows), estimates=self.estimates.take(windows))

    def shown_columns(self) -> Array:
        """(window, column): whether the window's model has the column's term."""
        selected, shape = self.estimates.selected, self.estimates.coefficients.shape
        return np.ones(shape, bool) if selected is None else self.design.columns_of(selected)

    def predict(self, evaluation: Evaluation, ids: Array, unusable: Array | None) -> Array:
        """The values on some cells: NaN in the `unusable` ones, and for a level that the window never had."""
        values = evaluation.predict(self.estimates.coefficients.take(ids, axis=0))
        unseen = self.estimates.support.unseen_cells(self.design, evaluation, ids, self.estimates.selected_in(ids))
        if (
            blank := any_of(mask for mask in (unusable, *(mask for _, mask in unseen)) if mask is not None)
        ) is not None:
            np.copyto(values, np.nan, where=blank)
        return values

    def sample(self, data: Training, batch: Batch) -> Sample:
        sample = sample_of(self.design, data, batch, None if self.searched else self.estimates.selected)
        if not self.discount:
            return sample
        idle = np.nan_to_num(self.estimates.statistics.idle[batch.ids]).astype(np.int64)
        return sample.discounted(self.discount, data.windows.last[batch.ids] - idle)

    def samples(self, data: Training, batch: Batch) -> Iterator[Sample]:
        """A block of rows at a time."""
        return (self.sample(data, block) for block in progress(batch.blocks(self.design.width + 1)))

    def row_values(self, data: Training, leverage: bool = False) -> Iterator[RowValues]:
        for batch, parts in batches_of(
            self.design, data, shared_solver=not leverage or isinstance(self.estimates.roots, Roots)
        ):
            roots = self.estimates.roots.of(batch.ids) if leverage else None
            blocks = [vars(self.values_on(self.sample(data, part), roots)) for part in progress(parts)]
            grids = {name: _side_by_side([each[name] for each in blocks]) for name in blocks[0] if name != "batch"}
            yield RowValues(batch, **grids)

    def values_on(self, sample: Sample, roots: Roots | None = None) -> RowValues:
        """With the batch's `roots`, the leverages too."""
        batch, evaluation = sample.batch, sample.evaluation
        fitted = self.predict(evaluation, batch.ids, None if sample.observed is None else ~sample.observed)
        ones = np.ones((1, batch.shape[1]))
        precision, decay = sample.weights(decay_power=0), ones if sample.decay is None else sample.decay
        precision = ones if precision is None else precision.astype(float)
        hat = ones if roots is None else roots.lengths_of(evaluation.matrix) * (precision * decay)
        return RowValues(
            batch, sample.actual, fitted, sample.transformed - fitted, precision, decay=decay, leverage=hat
        )


def _side_by_side(arrays: Sequence[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    count = max(map(len, arrays))
    return np.hstack([spread_to(each, (count, each.shape[1])) for each in arrays])
