"""What happened: the responses of a forecast's models, read from a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.data.keys import Keys
from tslm.data.later import no_series_in_common, read_later
from tslm.data.verbs import ID
from tslm.design.measure import evaluate_rows, plain_history
from tslm.forecasting.predictions import Predictions


class Observations:
    """`values` holds each response as a long array on `windows`; `series` is the window of each of `keys`, or -1."""

    def __init__(self, data: Any, keys: Keys, predictions: Sequence[Predictions]) -> None:
        training = predictions[0].envelope.data
        responses = {each.envelope.data.response.name: each.envelope.data.response for each in predictions}
        names = list(dict.fromkeys(name for response in responses.values() for name in response.columns))
        # A key that has one value in the forecast may be left out.
        varying = [
            key for key in training.windows.panel.keys.columns if key != ID and len(keys.columns[key].unique()) > 1
        ]
        panel = read_later(data, training.windows.panel, names, [*names, *varying])[1]
        self.series = panel.keys.find(keys)
        if self.series.max(initial=-1) < 0 and not training.schema.partial:
            raise no_series_in_common("data", panel.keys, "forecast", keys)
        history = plain_history(panel)
        self.windows = history.windows
        self.values = {name: evaluate_rows(response.expression, history) for name, response in responses.items()}

    def actual(self, predictions: Predictions) -> Array:
        """The value for each of their rows."""
        envelope, asked, panel = predictions.envelope, predictions.future.asked, self.windows.panel
        series = self.series[envelope.key_rows].repeat(asked.counts)
        rows = panel.rows_at(series, asked.steps())
        positions = rows + (self.windows.offsets - panel.starts)[series]
        actual = np.where(rows < 0, np.nan, self.values[envelope.data.response.name].take(positions, mode="clip"))
        return actual if predictions.sums is None else np.add.reduceat(actual, predictions.sums)
