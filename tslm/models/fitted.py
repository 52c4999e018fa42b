"""One model fitted to many windows, and its values on their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.calls import progress
from tslm.data.panel import Panel
from tslm.data.windows import Batch, Windows
from tslm.design.build import build_design
from tslm.design.design import Design
from tslm.lstsq.matrix import squared_lengths
from tslm.models.criteria import Scores
from tslm.models.estimate import Estimate, estimate
from tslm.models.sample import Sample, sample_of
from tslm.models.spec import Spec
from tslm.terms.cells import Schema


@dataclass(frozen=True)
class InSample:
    """A batch's values on its rows, NaN where they are not defined."""

    batch: Batch
    actual: Array
    fitted: Array  # on the transformed scale
    innovations: Array
    precision: Array  # lm's weights on the rows that were used and are not forgotten, and 0 on the others
    decay: Array
    leverage: Array


@dataclass(frozen=True)
class Fitted:
    name: str
    spec: Spec
    design: Design
    windows: Windows
    estimate: Estimate
    slots: Array  # each window's position among the series of the Fit or Forecast, rising
    searched: bool = False  # whether the rows are those that all the candidate terms have
    estimated_on: "Fitted | None" = None  # after a refit that kept the coefficients

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def estimation(self) -> "Fitted":
        """This model on the rows that its coefficients came from."""
        return self if self.estimated_on is None else replace(self.estimated_on, slots=self.slots, name=self.name)

    def take(self, chosen: Array, slots: Array, reason: str = "") -> "Fitted":
        """The chosen windows. -1 gives one that has failed for `reason`."""
        taken = self.estimate.take(chosen)
        taken.fail((chosen < 0).nonzero()[0], reason)
        return replace(
            self,
            design=self.design.take(chosen),
            windows=self.windows.take(chosen),
            estimate=taken,
            slots=slots,
            estimated_on=self.estimated_on and self.estimated_on.take(chosen, slots, reason),
        )

    def scores(self, cv: Array | None = None) -> Scores:
        found = self.estimate
        return Scores(
            found["size"], found["rank"], found["rss"], found["rss"] + found["mss"], self.design.intercept, cv
        )

    def sample(self, batch: Batch) -> Sample:
        selected = None if self.searched else self.estimate.selected
        sample = sample_of(self.design, self.design.history(self.windows), batch, selected)
        if not self.spec.discount:
            return sample
        idle = np.nan_to_num(self.estimate["idle"][batch.ids]).astype(np.int64)
        return sample.discounted(self.spec.discount, self.windows.last[batch.ids] - idle)

    def batches(self, width: int | None = None) -> Iterator[Batch]:
        return self.windows.batches(self.design.width if width is None else width, self.estimate.ok)

    def in_sample(self, leverage: bool = False) -> Iterator[InSample]:
        for batch in self.batches():
            parts = [
                self.values_on(self.sample(block), leverage) for block in progress(batch.blocks(self.design.width + 1))
            ]
            joined = (_side_by_side(arrays) for arrays in list(zip(*(vars(part).values() for part in parts)))[1:])
            yield InSample(batch, *joined)

    def values_on(self, sample: Sample, leverage: bool = False) -> InSample:
        batch, evaluation, found = sample.batch, sample.evaluation, self.estimate
        fitted = evaluation.predict(found.coefficients[batch.ids])
        if sample.observed is not None:
            np.copyto(fitted, np.nan, where=~sample.observed)
        if self.estimated_on is not None or self.spec.discount:
            selected = found.selected_in(batch.ids)
            for _, unseen in found.support.unseen_cells(self.design, evaluation, batch.ids, selected):
                fitted[unseen] = np.nan
        ones = np.ones((1, batch.shape[1]))
        precision, decay = sample.weights(decay_power=0), ones if sample.decay is None else sample.decay
        precision = ones if precision is None else precision.astype(float)
        hat = ones
        if leverage:
            hat = squared_lengths(evaluation.matrix.dense(), found.roots, found.which[batch.ids]) * (precision * decay)
        return InSample(batch, sample.actual, fitted, sample.transformed - fitted, precision, decay, hat)


def compacted(models: Sequence[Fitted]) -> list[Fitted]:
    """The models with copies of their own series' data, and nothing of any others that their panels hold."""
    # After a refit, a new series has no rows in the data of the estimation.
    models = [
        replace(each, estimated_on=each.estimated_on if each.estimation.windows.counts.any() else None)
        for each in models
    ]
    series: dict[int, list[Array]] = {}
    for windows in (part.windows for each in models for part in (each, each.estimation)):
        series.setdefault(id(windows.panel), []).append(windows.series[windows.counts > 0])
    kept = {number: np.unique(np.concatenate(each)) for number, each in series.items()}
    panels: dict[int, Panel] = {}

    def compact(fitted: Fitted) -> Fitted:
        old, number = fitted.windows, id(fitted.windows.panel)
        if number not in panels:
            panels[number] = old.panel.only(kept[number])
        windows = Windows.whole(panels[number]).take(
            np.where(old.counts > 0, kept[number].searchsorted(old.series), -1)
        )
        earlier = fitted.estimated_on and compact(fitted.estimated_on)
        return replace(fitted, windows=windows, estimate=fitted.estimate.compacted(), estimated_on=earlier)

    return [compact(each) for each in models]


def _side_by_side(arrays: Sequence[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    count = max(map(len, arrays))
    return np.hstack([spread_to(each, (count, each.shape[1])) for each in arrays])


def bind_spec(spec: Spec, windows: Windows, schema: Schema, names: Sequence[str]) -> Design:
    return build_design(spec.regression(schema.calendar), spec.weights, spec.env, windows, schema, names)


def fit_spec(name: str, spec: Spec, windows: Windows, schema: Schema, names: Sequence[str]) -> Fitted:
    design = bind_spec(spec, windows, schema, names)
    return Fitted(name, spec, design, windows, estimate(spec, design, windows), np.arange(len(windows)), spec.selects)
