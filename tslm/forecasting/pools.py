"""The pools in which errors are calibrated: one for each horizon, and each value of `by`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, ranges
from tslm.contract.future import FutureSource
from tslm.data.columns import Factor, values_of
from tslm.data.keys import Keys, number_groups
from tslm.data.panel import spanning_panel
from tslm.data.windows import Windows
from tslm.design.binder import Binder
from tslm.design.history import History
from tslm.errors import FormulaError, TSLMError, did_you_mean
from tslm.forecasting.predictions import Predictions
from tslm.formula.nodes import Name
from tslm.terms.cells import Cells, Memory
from tslm.terms.values import one_column, varies

HORIZON = "h"


@dataclass(frozen=True)
class Pooling:
    """A series that ends before the others can be forecast past the backtest's `reach`, and gets its last horizon."""

    by: Sequence[str]
    reach: int

    def of(self, predictions: Predictions, keys: Keys) -> tuple[Keys, Array]:
        """The distinct pools, and each row's. Totals are counted from the first, in place of steps ahead."""
        counts = predictions.counts
        ahead = (
            np.minimum(predictions.ahead, self.reach)
            if predictions.totalled is None
            else ranges(np.ones_like(counts), counts)
        )
        low = int(ahead.min(initial=0))
        splits: dict[str, tuple[Array, Any]] = {}
        for text in self.by:
            if text in keys.columns:
                codes, labels = keys.columns[text].take(predictions.subject.key_rows).factorize()
                splits[text] = codes.repeat(counts), labels
            elif (split := _evaluated(text, predictions)) is not None:
                splits[text] = split
        numbers, firsts = number_groups([*(codes for codes, _ in splits.values()), ahead - low], len(ahead))
        columns = {text: labels.take(codes[firsts]) for text, (codes, labels) in splits.items()}
        return Keys(columns | {f".{HORIZON}": pd.array(ahead[firsts])}, len(firsts)), numbers


def _evaluated(text: str, predictions: Predictions) -> tuple[Array, Any] | None:
    """An expression's codes and labels. None if it has no one value for these sums."""
    from tslm.formula.parser import parse_expression  # lark loads with the first formula

    subject, request, panel = predictions.subject, predictions.request, predictions.subject.panel
    names = panel.names
    node = Name(text) if text in names else parse_expression(text)
    if isinstance(node, Name) and node.name not in names:
        raise TSLMError(
            f"`{text}` is not a key, nor a predictor of the models.{did_you_mean(text, names)} `by` also takes an "
            'expression such as "hour()". Every horizon has its own pool already.'
        )
    if node.names & {*subject.response.columns}:
        raise TSLMError("`by` cannot use the response, which is not known when the forecast is made.")
    if predictions.totalled is not None or (request is None and node.names & ({*names} - {panel.time})):
        return None
    source: History
    if request is None:
        steps = predictions.steps
        asked = Windows.whole(spanning_panel(panel, steps.min(keepdims=True), steps.max(keepdims=True)))
        source, rows = History(subject.schema, Memory(asked.first, {}), asked, None), steps - steps.min()
    else:
        asked, rows = request.future.asked, np.arange(len(predictions.steps))
        source = FutureSource(request.envelope.data, Memory(request.envelope.windows.first, {}), request.future)
    binder, long, value = Binder(text, {}, source, names), asked.blank(), None
    expression = binder.bind(node)
    for batch in asked.batches():
        with binder.errors_at(node):
            if not varies(value := one_column(expression.evaluate(Cells(source, batch)))):
                raise FormulaError("`by` must differ from row to row.")
        asked.store(long, batch, values_of(value))
    codes, distinct = pd.factorize(long[rows], use_na_sentinel=False)
    if isinstance(value, Factor):
        return codes, pd.array(np.array([*value.labels, "NA"], object)[distinct.astype(int)])
    return codes, pd.array([f"{each:.10g}" for each in distinct])
