"""What happened: the responses of a forecast's models, read from a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.data.arrange import arrange
from tslm.data.frames import open_later_frame
from tslm.data.keys import Keys
from tslm.data.panel import build_panel
from tslm.data.verbs import ID
from tslm.design.measure import evaluate_rows, plain_history
from tslm.errors import DataError, did_you_mean
from tslm.projection.parts import Part
from tslm.projection.plan import conformed


class Observations:
    """`values` holds each response as a long array on `windows`; `series` is the window of each of `keys`, or -1."""

    def __init__(self, data: Any, keys: Keys, parts: Sequence[Part], partial: bool = False) -> None:
        training = parts[0].fitted.windows.panel
        frame = open_later_frame(data, training.time, list(training.keys.columns))
        responses = {part.fitted.design.response.name: part.fitted.design.response for part in parts}
        names = list(dict.fromkeys(name for response in responses.values() for name in response.columns))
        # A key that has one value in the forecast may be left out.
        absent = [key for key in training.keys.columns if key != ID and key not in frame.keys]
        for name in [*names, *(key for key in absent if len(keys.columns[key].unique()) > 1)]:
            if name not in frame.names:
                raise DataError(f"The data lack `{name}`, which the forecast has.{did_you_mean(name, frame.names)}")
        panel = conformed(build_panel(arrange(frame), names, training.calendar), training)
        self.series = panel.keys.find(keys)
        if self.series.max(initial=-1) < 0 and not partial:
            raise DataError(f"The data have none of the forecast's series, such as {keys.describe(0)}. Check the keys.")
        history = plain_history(panel)
        self.windows = history.windows
        self.values = {name: evaluate_rows(response.expression, history) for name, response in responses.items()}

    def actual(self, part: Part) -> Array:
        """The value for each of a part's rows."""
        asked, panel = part.future.asked, self.windows.panel
        series = self.series[part.fitted.slots].repeat(asked.counts)
        rows = panel.rows_at(series, asked.steps())
        positions = rows + (self.windows.offsets - panel.starts)[series]
        found = np.where(rows < 0, np.nan, self.values[part.fitted.design.response.name].take(positions, mode="clip"))
        return found if part.sums is None else np.add.reduceat(found, part.sums)
