"""What a user should hear about a forecast: new levels are errors, and rows that came out NaN get their reason."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.calls import note
from tslm.data.keys import Keys
from tslm.data.windows import Batch
from tslm.design.design import Evaluation, any_of
from tslm.design.expressions import NEW_LEVEL
from tslm.errors import DataError, counted, did_you_mean, listing
from tslm.models.fitted import Fitted
from tslm.projection.future import Future
from tslm.projection.outlook import Outlook

_FAR_LEVERAGE = 100
_FAR = (
    f"{{labels}} is far outside the training rows (leverage over {_FAR_LEVERAGE}) in {{rows}}, so the forecast there "
    "is a guess. Check the value, and whether other terms nearly repeat that one."
)


def refuse_new_levels(evaluation: Evaluation, batch: Batch) -> None:
    for label, factor, levels in evaluation.log.new_levels:
        new = spread_to((factor.recoded(list(levels), NEW_LEVEL) == NEW_LEVEL) & batch.mask, batch.shape)
        if new.any():
            level = factor.labels[spread_to(factor.values, batch.shape)[new][0]]
            raise DataError(
                f"`{label}` has the level {level!r}, which no training row has, so its effect is not known."
                f"{did_you_mean(level, levels)} The levels are: {listing(levels)}."
            )


@dataclass
class _Trouble:
    """One kind of trouble: the terms that have it, in how many rows, and the first of those."""

    labels: dict[str, None]
    rows: int
    first: str


class Findings:
    """Collects, over a model's batches, one sentence for each kind of trouble."""

    def __init__(self, fitted: Fitted, future: Future, keys: Keys) -> None:
        self.fitted, self.future, self.keys = fitted, future, keys
        self._troubles: dict[str, _Trouble] = {}

    def inspect(self, outlook: Outlook) -> None:
        design, estimate = self.fitted.design, self.fitted.estimate
        batch, evaluation = outlook.batch, outlook.evaluation
        selected = estimate.selected_in(batch.ids)
        if not self.future.observed:
            refuse_new_levels(evaluation, batch)
        absent = [
            (design.variables[number].label, mask)
            for number, mask in (*evaluation.missing.items(), *evaluation.broken.items())
            if number != design.weights
        ]
        self._add("{labels} is missing or not finite in {rows}, so the forecast is NaN.", absent, batch)
        if design.weights is not None:
            text = "The weight is missing or not positive in {rows}, so the interval is NaN."
            self._add(text, [("", np.isnan(outlook.noise))], batch)
        training = "in training"
        if self.fitted.spec.discount:
            training += " (or only so long ago that the discount leaves nothing)"
        self._add(
            f"{{labels}} has a level that the series never had {training} in {{rows}}, so the forecast is NaN.",
            estimate.support.unseen_cells(design, evaluation, batch.ids, selected),
            batch,
        )
        changed = estimate.support.changed_cells(design, evaluation, batch.ids, selected)
        self._add(
            f"{{labels}} never varied {training} but has another value in {{rows}}. Its effect counts as 0.",
            [(label, mask & ~np.isnan(outlook.centre)) for label, mask in changed],
            batch,
        )
        self._add(_FAR, self._far_cells(outlook), batch)

    def report(self) -> None:
        for text, trouble in self._troubles.items():
            labels = listing([f"`{label}`" for label in trouble.labels], 4).replace("`, `", "` or `")
            rows = f"{counted(trouble.rows, 'row')} (the first is {trouble.first})"
            note(text.format(labels=labels, rows=rows), about=self.fitted.name, kind=text)

    def _far_cells(self, outlook: Outlook) -> list[tuple[str, Array]]:
        """The cells with a great leverage, and the term that does most for the first one's."""
        far = outlook.leverage > _FAR_LEVERAGE * outlook.noise
        if not far.any() or not (far := self._asked(far & ~np.isnan(outlook.centre), outlook.batch)).any():
            return []
        window, step = np.unravel_index(far.argmax(), far.shape)
        spread, rows = outlook.spreads[outlook.which[window]], outlook.evaluation.matrix.dense()
        # Its square is how far the leverage would fall without each column.
        pull = np.abs(spread @ (rows[window % len(rows), step] @ spread)) / np.linalg.norm(spread, axis=1)
        terms = [term for term in self.fitted.design.terms if term.width]
        return [(max(terms, key=lambda term: np.nan_to_num(pull[term.columns]).max()).label, far)] if terms else []

    def _asked(self, mask: Array, batch: Batch) -> Array:
        mask = spread_to(mask & batch.mask, batch.shape)
        if self.future.observed:  # a backtest's last origins run past the data, where nothing is known or scored
            windows = self.fitted.windows
            return mask & (batch.steps <= windows.panel.last[windows.series[batch.ids], None])
        return mask

    def _add(self, text: str, masks: Iterable[tuple[str, Array]], batch: Batch) -> None:
        masks = [(label, asked) for label, mask in masks if (asked := self._asked(mask, batch)).any()]
        if (troubled := any_of(mask for _, mask in masks)) is None:
            return
        if text not in self._troubles:
            row, column = np.unravel_index(troubled.argmax(), troubled.shape)
            time = self.fitted.design.schema.calendar.label(spread_to(batch.steps, batch.shape)[row, column])
            self._troubles[text] = _Trouble({}, 0, time + self.keys.naming(self.fitted.slots[batch.ids[row]]))
        self._troubles[text].labels.update(dict.fromkeys(label for label, _ in masks))
        self._troubles[text].rows += int(troubled.sum())
