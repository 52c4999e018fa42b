"""What a user should hear about a forecast: new levels are errors, and rows that came out NaN get their reason."""

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.calls import note
from tslm.data.keys import Keys
from tslm.data.windows import Batch
from tslm.design.design import Evaluation
from tslm.design.expressions import NEW_LEVEL
from tslm.errors import DataError, counted, did_you_mean, listing
from tslm.models.fitted import Fitted
from tslm.projection.future import Future
from tslm.projection.outlook import Outlook


def refuse_new_levels(evaluation: Evaluation, batch: Batch) -> None:
    for label, factor, levels in evaluation.log.new_levels:
        new = spread_to((factor.recoded(list(levels), NEW_LEVEL) == NEW_LEVEL) & batch.mask, batch.shape)
        if new.any():
            level = factor.labels[spread_to(factor.values, batch.shape)[new][0]]
            raise DataError(
                f"`{label}` has the level {level!r}, which no training row has, so its effect is not known."
                f"{did_you_mean(level, levels)} The levels are: {listing(levels)}."
            )


class Findings:
    """Collects, over a model's batches, one sentence for each kind of trouble."""

    def __init__(self, fitted: Fitted, future: Future, keys: Keys) -> None:
        self.fitted, self.future, self.keys = fitted, future, keys
        self._found: dict[str, tuple[int, str]] = {}

    def inspect(self, outlook: Outlook) -> None:
        design, found, batch, evaluation = self.fitted.design, self.fitted.estimate, outlook.batch, outlook.evaluation
        selected = found.selected_in(batch.ids)
        if not self.future.observed:
            refuse_new_levels(evaluation, batch)
        for number, mask in (*evaluation.missing.items(), *evaluation.broken.items()):
            if number != design.weights:
                self._add(
                    f"`{design.variables[number].label}` is missing or not finite in {{}}, so the forecast is NaN.",
                    mask,
                    batch,
                )
        if design.weights is not None:
            self._add(
                "The weight is missing or not positive in {}, so the interval is NaN.", np.isnan(outlook.noise), batch
            )
        training = "in training" + " (or only so long ago that the discount leaves nothing)" * bool(
            self.fitted.spec.discount
        )
        for label, mask in found.support.unseen_cells(design, evaluation, batch.ids, selected):
            self._add(
                f"`{label}` has a level that the series never had {training} in {{}}, so the forecast is NaN.",
                mask,
                batch,
            )
        for label, mask in found.support.changed_cells(design, evaluation, batch.ids, selected):
            text = f"`{label}` never varied {training} but has another value in {{}}. Its effect counts as 0."
            self._add(text, mask & ~np.isnan(outlook.centre), batch)

    def report(self) -> None:
        for text, (rows, first) in self._found.items():
            note(f"{self.fitted.name}: " + f"{counted(rows, 'row')} (the first is {first})".join(text.rsplit("{}", 1)))

    def _add(self, text: str, mask: Array, batch: Batch) -> None:
        mask = spread_to(mask & batch.mask, batch.shape)
        if self.future.observed:  # a backtest's last origins run past the data, where nothing is known or scored
            mask = mask & (batch.steps <= self.fitted.windows.panel.last[self.fitted.windows.series[batch.ids], None])
        if not mask.any():
            return
        if text not in self._found:
            row, column = np.unravel_index(mask.argmax(), mask.shape)
            time = self.fitted.design.schema.calendar.label(spread_to(batch.steps, batch.shape)[row, column])
            self._found[text] = (0, time + self.keys.naming(self.fitted.slots[batch.ids[row]]))
        self._found[text] = (self._found[text][0] + int(mask.sum()), self._found[text][1])
