"""The training data as a source of columns."""

from collections.abc import Iterator

from tslm.arrays import Array, collapse
from tslm.data.columns import Column, missing_mark, read_column, values_of, with_values
from tslm.data.panel import Panel, Rows
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.design.response import Response
from tslm.terms.cells import Cells, Memory


class History:
    def __init__(self, schema: Schema, memory: Memory, windows: Windows, response: Response | None) -> None:
        self.schema, self.memory, self.windows, self.modelled = schema, memory, windows, response
        self._keys: dict[str, Column] = {}

    def all_cells(self) -> Iterator[Cells]:
        return (Cells(self, batch) for batch in self.windows.batches())

    def column(self, name: str, cells: Cells) -> Column:
        panel = self.windows.panel
        if name in panel.columns:
            return gather(panel.columns[name], rows_for(cells, panel, self.windows.series))
        if name == panel.time:
            return cells.time
        if name not in self._keys:
            self._keys[name] = read_column(panel.keys.columns[name], name)
        key = self._keys[name]
        return with_values(key, collapse(values_of(key)[self.windows.series[cells.batch.ids], None]))

    def response(self, cells: Cells, transformed: bool) -> Array:
        assert self.modelled is not None
        own = Cells(self, cells.batch, cells.lag)
        actual = self.modelled.actual(own)
        return self.modelled.transform_on(own).forward(actual) if transformed else actual


def rows_for(cells: Cells, panel: Panel, series: Array) -> Rows:
    """Where the cells lie in a panel, found once for all its columns."""
    if id(panel) not in cells.lookups:
        cells.lookups[id(panel)] = panel.locate(
            collapse(series[cells.batch.ids]) if len(cells.steps) == 1 else series[cells.batch.ids],
            cells.steps,
            cells.batch.consecutive,
        )
    return cells.lookups[id(panel)]


def gather(column: Column, rows: Rows) -> Column:
    return with_values(column, collapse(rows.take(values_of(column), missing_mark(column))))
