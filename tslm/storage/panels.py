"""The data of a fit: its series' keys, their steps, and the columns that the models use."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tslm.arrays import Array, ranges
from tslm.data.columns import Column, Factor, Logical, Times, values_of
from tslm.data.keys import Keys
from tslm.data.labels import label_of
from tslm.data.panel import Panel, panel_of
from tslm.data.windows import Windows
from tslm.storage.archive import Record, checked, positions
from tslm.storage.calendars import read_calendar, store_calendar
from tslm.storage.values import Unstorable, read_keys, read_value, store_keys, store_value


def store_series(keys: Keys) -> Record:
    return {"count": keys.size, "keys": [{"name": name, **store_keys(values)} for name, values in keys.columns.items()]}


def read_series(stored: Record) -> Keys:
    keys = Keys({each["name"]: read_keys(each) for each in stored["keys"]}, stored["count"])
    if {len(values) for values in keys.columns.values()} - {keys.size} or not (keys.columns or keys.size == 1):
        raise ValueError("the keys do not match the series")
    return keys


def store_panel(panel: Panel) -> Record:
    windows = Windows.whole(panel)
    rows = slice(None) if (panel.starts == windows.offsets).all() else windows.rows()
    has_gaps = (windows.last - windows.first + 1 != windows.counts).any()
    return {
        "time": panel.time,
        "calendar": store_calendar(panel.calendar),
        "rows": panel.counts,
        "first_steps": panel.first,
        "steps": windows.steps() if has_gaps else None,
        "columns": [{"name": name, **_store_column(column, rows)} for name, column in panel.columns.items()],
    }


def read_panel(stored: Record, keys: Keys) -> Panel:
    total = len(stored["columns"][0]["values"])
    counts, steps = positions(stored["rows"], keys.size, total + 1, 1), stored["steps"]
    columns = {each["name"]: _read_column(each, int(counts.sum())) for each in stored["columns"]}
    steps = (
        ranges(checked(stored["first_steps"], "i", keys.size), counts) if steps is None else checked(steps, "i", total)
    )
    return replace(panel_of(read_calendar(stored["calendar"]), stored["time"], keys, counts, steps), columns=columns)


def store_levels(levels: Mapping[str, Iterable[Any]]) -> list[Record]:
    """By the text of each categorical expression."""
    return [{"of": text, "levels": _store_labels(own)} for text, own in levels.items()]


def read_levels(stored: Iterable[Record]) -> dict[str, tuple[Any, ...]]:
    return {each["of"]: read_value(each["levels"]) for each in stored}


def _store_labels(levels: Iterable[Any]) -> list[Any]:
    """Levels are matched by how they print, so one of any type can be stored as that."""

    def stored(level: Any) -> Any:
        try:
            return store_value(level)
        except Unstorable:
            return label_of(level)

    return list(map(stored, levels))


def _store_column(column: Column, rows: Array | slice) -> Record:
    values = values_of(column)[rows]
    if isinstance(column, Factor):
        levels = {"levels": _store_labels(column.levels), "declared": _store_labels(column.order)}
        return {"kind": "category", "values": values, **levels}
    if isinstance(column, Times):
        return {"kind": "time", "values": values, "calendar": store_calendar(column.calendar)}
    return {"kind": "logical" if isinstance(column, Logical) else "number", "values": values}


def _read_column(stored: Record, rows: int) -> Column:
    if stored["kind"] == "category":
        levels = read_value(stored["levels"])
        codes = positions(stored["values"], rows, len(levels), -1).astype(np.int32)
        return Factor(codes, levels, read_value(stored["declared"]), column=stored["name"])
    values = checked(stored["values"], "f", rows)
    if stored["kind"] == "time":
        return Times(values, read_calendar(stored["calendar"]))
    return Logical(values) if stored["kind"] == "logical" else values
