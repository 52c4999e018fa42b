"""The times that are asked for, and the source of columns for them."""

from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.calendars.spans import Span
from tslm.contract.training import Training
from tslm.data.columns import Column, values_of, with_values
from tslm.data.horizon import ends_after
from tslm.data.panel import Panel, spanning_panel
from tslm.data.windows import Batch, Windows
from tslm.design.history import History, gather, rows_for
from tslm.terms.cells import Cells, Memory
from tslm.transforms import Chain


@dataclass(frozen=True)
class Future:
    """For each of a fitted model's windows: the times asked for, and its series in the panel of known predictors."""

    asked: Windows
    known: Panel | None = None
    known_series: Array | None = None
    observed: bool = False  # the predictors are the data's own, so that a missing or new value is no one's mistake
    plug_in: bool = False  # leave out the estimates' error wherever fable does
    centres_only: bool = False  # nothing else will be read, so a model may skip the structure of the errors

    @classmethod
    def ahead(cls, windows: Windows, h: Span, observed: bool = False) -> "Future":
        ends = ends_after(h, windows.panel.calendar, windows.last)
        asked = Windows.whole(spanning_panel(windows.panel, windows.last + 1, ends))
        return cls(asked, windows.panel, windows.series, True) if observed else cls(asked)

    def take(self, windows: Array) -> "Future":
        known_series = None if self.known_series is None else self.known_series[windows]
        return replace(self, asked=self.asked.take(windows), known_series=known_series)

    def transform_on(self, data: Training, batch: Batch) -> Chain:
        """The response's transformation on a batch of these times."""
        return data.response.transform_on(Cells(self._source(data), batch))

    def transform_of_rows(self, data: Training) -> Chain:
        return data.response.transform_of_rows(self.asked, self._source(data))

    def _source(self, data: Training) -> "FutureSource":
        return FutureSource(data, Memory(data.windows.first, {}), self)

    def leading_up(self, ids: Array, unknown: Array) -> Batch:
        """These windows' times, with all those before them from each window's first `unknown` step."""
        asked = self.asked
        start = np.minimum(asked.first[ids], unknown)
        steps = start[:, None] + np.arange(int((asked.last[ids] - start).max()) + 1)
        return Batch(ids, steps, asked.panel.rows_at(asked.series[ids], steps) >= 0, True)


class FutureSource(History):
    """Known values where there are any, and the training data elsewhere. The response is never read from the future."""

    def __init__(self, data: Training, memory: Memory, future: Future) -> None:
        super().__init__(data.schema, memory, data.windows, data.response)
        self.future, self.past = future, data.history(memory)

    def column(self, name: str, cells: Cells) -> Column:
        known, series = self.future.known, self.future.known_series
        if known is None or series is None or name not in known.columns:
            return super().column(name, cells)
        rows = rows_for(cells, known, series)
        column = gather(known.columns[name], rows)
        if rows.index is None or known is self.windows.panel or rows.index.min() >= 0:
            return column
        earlier = values_of(super().column(name, cells))
        return with_values(column, np.where(rows.index < 0, earlier, values_of(column)))

    def response(self, cells: Cells, transformed: bool) -> Array:
        values = self.past.response(cells, transformed)
        return np.where(cells.steps <= self.windows.last[cells.batch.ids, None], values, np.nan)
