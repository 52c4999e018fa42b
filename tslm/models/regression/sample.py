"""The training rows of a batch, as a least-squares problem."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.arrays import Array, any_of, collapse, spread_to
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.design.design import Design, Evaluation
from tslm.errors import counted
from tslm.lstsq.alike import WIDE
from tslm.terms.cells import Cells

FORGOTTEN = 1e-20  # a row discounted below this could give an estimate fewer than six digits


@dataclass(frozen=True)
class Sample:
    batch: Batch
    evaluation: Evaluation
    actual: Array  # the response
    transformed: Array
    observed: Array | None  # the cells with a response and every predictor; None for all
    used: Array | None  # those with a weight above zero too
    decay: Array | None = None  # the discount

    def discounts(self, power: int) -> Array | None:
        """Rows of which nothing is left stay at 0 under any power."""
        return None if self.decay is None else self.decay**power if power else (self.decay > 0).astype(float)

    def discounted(self, discount: float, latest: Array) -> "Sample":
        """With the discount counted back from each window's `latest` step."""
        decay = discount ** np.maximum(collapse(latest[:, None]) - self.batch.steps, 0)
        return replace(self, decay=np.where(decay < FORGOTTEN, 0, decay))

    def latest_used(self) -> Array:
        """Each window's last step that is used; before the batch's steps if there is none."""
        steps = self.batch.steps if self.used is None else np.where(self.used, self.batch.steps, -(2**62))
        return spread_to(steps.max(axis=1), self.batch.shape[:1])

    def weights(self, decay_power: int = 1) -> Array | None:
        """Zero for the cells that are not used."""
        weights = self.used
        for factor in (self.evaluation.weights, self.discounts(decay_power)):
            if factor is not None:
                weights = factor if weights is None else weights * factor
        return weights

    def sum_used(self, values: Array | None = None) -> Array:
        """For each window, the sum of values (or the count) over the used cells."""
        count, length = self.batch.shape
        if values is None:
            sums = np.array([length]) if self.used is None else np.count_nonzero(self.used, axis=1)
        elif self.used is not None and len(values) == 1 and np.isfinite(values).all():
            sums = self.used @ values[0]
        else:
            sums = (values if self.used is None else np.where(self.used, values, 0)).sum(axis=1)
        return spread_to(sums, (count,))

    def target(self) -> Array:
        """The transformed response less the offset. It is finite, but has no meaning where a cell is not used."""
        target = self.transformed if self.evaluation.offset is None else self.transformed - self.evaluation.offset
        return spread_to(target if self.used is None else np.where(self.used, target, 0), self.batch.shape)


def batches_of(
    design: Design, data: Training, wanted: Array | bool = True, shared_solver: bool = True
) -> Iterator[tuple[Batch, list[Batch]]]:
    """Each batch, and its blocks of rows. Columns that are shared take no room, so a wide design's hold more windows.

    Without a `shared_solver`, each window is to have room for all the columns.
    """
    wide = design.width >= WIDE and shared_solver
    for whole in data.windows.batches(1 if wide else design.width, data.status.ok & wanted):
        if not wide or len(whole.ids) == 1:
            yield whole, whole.blocks(design.width + 1)
            continue
        probe = Cells(data.history(design.memory), whole.part(steps=slice(1)))
        own = design.width if len(whole.steps) > 1 else design.own_width(probe)
        for batch in whole.split(own + 1):
            yield batch, batch.blocks(own + 1 + (design.width - own) // len(batch.ids))


def sample_of(design: Design, data: Training, batch: Batch, selected: Array | None) -> Sample:
    cells = Cells(data.history(design.memory), batch)
    actual = data.response.actual(cells)
    transformed = data.response.transform_on(cells).forward(actual)
    evaluation = design.evaluate(cells, None if selected is None else selected[batch.ids])
    excluded = [evaluation.unusable(), None if batch.present is None else ~batch.present]
    if not np.isfinite(transformed.sum()):
        excluded.append(~np.isfinite(transformed))
    absent = any_of(mask for mask in excluded if mask is not None)
    used = observed = None if absent is None else collapse(~absent)
    if evaluation.weights is not None:
        used = collapse(evaluation.weights > 0 if observed is None else observed & (evaluation.weights > 0))
    return Sample(batch, evaluation, actual, transformed, observed, used)


def fail_impossible(design: Design, sample: Sample, data: Training) -> None:
    """Fail each window that has an impossible value, naming the first such time."""
    evaluation, batch = sample.evaluation, sample.batch
    if sample.observed is not None or (data.response.steps and np.isinf(sample.actual).any()):
        data.check_response(batch, sample.actual, sample.transformed)
    for number, mask in evaluation.broken.items():
        label, cure = design.variables[number].label, "Mend the data, or for zeros use sqrt(x) or log(x + 1)."
        data.fail_cells(batch, mask, f"`{label}` is infinite or undefined at {{time}}. {cure}")
    if (weights := evaluation.weights) is not None:
        data.fail_cells(batch, weights < 0, "The weight is {value} at {time}. Weights cannot be negative.", weights)


def no_rows_reasons(design: Design, response: str, samples: Iterable[Sample], spans: Array) -> Array:
    """For each of a batch's windows, given the steps that it spans: why it would have no row to fit, or ""."""
    shown: dict[int | None, Any] = {}  # by variable (None is the response): the windows in which it has a value
    for sample in samples:
        absent = {None: np.isnan(sample.actual)} | {
            each: sample.evaluation.missing.get(each, np.False_) for each in design.variables
        }
        for number, mask in absent.items():
            shown[number] = (sample.batch.mask & ~mask).any(axis=1) | shown.get(number, False)
    # With nothing to estimate, as in NAIVE, the series only has to reach back as far as the lags.
    enough = design.width == 0 and design.lags_response()
    reasons = np.full(len(spans), "" if enough else "No row has the response and every predictor.", object)
    for number, variable in design.variables.items():
        reach = max((sum(span.count for span in route) for _, route in variable.reads), default=0)
        if not enough:
            reasons[spread_to(~shown[number], spans.shape)] = f"`{variable.label}` is missing in every row."
        reasons[spans <= reach - enough] = f"The series is too short to go back {counted(reach, 'step')}."
    reasons[spread_to(~shown[None], spans.shape)] = f"`{response}` is missing in every row."
    return reasons
