"""The tsibble verbs. A tsibble is a plain pandas DataFrame indexed by its keys and then its time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.arrays import Array
from tslm.calendars.locating import locate
from tslm.calls import note, public
from tslm.data.arrange import Arrangement, arrange
from tslm.data.frames import open_frame
from tslm.data.frequency import remembering
from tslm.data.horizon import ends_after, growing_origins, horizon, require_an_origin
from tslm.data.keys import Keys
from tslm.data.panel import Panel, build_panel, spanning_panel
from tslm.data.windows import Windows
from tslm.errors import DataError, TSLMError, counted, did_you_mean, listing

ID = ".id"


@dataclass(frozen=True)
class Scenarios:
    """Named futures, made by `scenarios()`."""

    names_to: str
    frames: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"<Scenarios {self.names_to}: {listing(self.frames)}>"


@public
def tsibble(frame: Any, index: Any = None, key: Any = None, freq: Any = None) -> pd.DataFrame:
    """Index a frame by its keys and time, checked and sorted.

    Args:
        frame: A pandas, polars or Arrow frame. It is not changed.
        index: The name of the time column. Text such as `1992 Q1` becomes Periods or datetimes.
        key: The name, or a list of the names, of the columns that tell series apart.
        freq: The times that can occur, as in `model()`. The result remembers it.
    """
    arranged, panel = open_panel(frame, index, key, freq)
    return as_tsibble(arranged, Windows.whole(panel))


def scenarios(frames: Mapping[str, Any] | str | None = None, /, names_to: str = ".scenario", **named: Any) -> Scenarios:
    """Named futures for `forecast(new_data=...)`.

    Args:
        frames: A dict of frames, for names with spaces. Text here is taken as `names_to`.
        names_to: The name of the column that holds the scenarios' names.
        **named: A frame for each scenario.
    """
    if isinstance(frames, str):
        return scenarios(names_to=frames, **named)
    if not (frames is None or isinstance(frames, Mapping)) or not (frames or named):
        raise TSLMError("Each scenario needs a name and a frame: scenarios(High=frame, Low=other).")
    if not isinstance(names_to, str):
        raise TSLMError(f"`names_to` is the name of a column, not {type(names_to).__name__}.")
    return Scenarios(names_to, {str(name): frame for name, frame in {**(frames or {}), **named}.items()})


@public
def filter_index(
    data: Any, start: Any = None, end: Any = None, *, index: Any = None, key: Any = None, freq: Any = None
) -> pd.DataFrame:
    """The rows from `start` to `end`, whole periods included: `end="2010"` keeps 2010 Q4."""
    arranged, panel = open_panel(data, index, key, freq)
    low, high = int(panel.grid[0]), int(panel.grid[-1])
    first = low if start is None else min(max(-(-locate(panel.calendar, start)[0] // 1), low), high + 1)
    last = high if end is None else min(max(locate(panel.calendar, end)[1] // 1, low - 1), high)
    series = np.arange(len(panel.starts))
    windows = Windows.between(panel, series, np.full_like(series, first), np.full_like(series, last))
    return as_tsibble(arranged, windows)


@public
def fill_gaps(
    data: Any, end: Any = None, *, index: Any = None, key: Any = None, freq: Any = None, **values: Any
) -> pd.DataFrame:
    """Add the absent times within each series, and up to `end` if given.

    The new rows hold NaN, or the values given: `fill_gaps(data, Sales=0)`. Missing values in existing rows stay.
    """
    arranged, panel = open_panel(data, index, key, freq)
    panel.calendar.require_regular("fill_gaps()")
    measured = arranged.frame.measured
    for name in values:
        if name not in measured:
            raise DataError(f"There is no column `{name}` to fill.{did_you_mean(name, measured)}")
    stop = int(panel.last.min() if end is None else locate(panel.calendar, end)[1] // 1)
    limits.check_rows(
        (np.maximum(panel.last, float(stop)) - panel.first + 1).sum(), "Check `end` and the data's times."
    )
    whole = Windows.whole(spanning_panel(panel, panel.first, np.maximum(panel.last, stop)))
    steps, series = whole.steps(), np.repeat(whole.series, whole.counts)
    rows = arranged.rows_in_frame(panel.rows_at(series, steps))
    filled = pd.DataFrame(index=time_index(panel, panel.keys, whole.counts, steps))
    for name in measured:
        filled[arranged.frame.label(name)] = _with_gaps(arranged.frame.array(name), rows, values.get(name))
    return remembering(filled, panel.calendar, steps)


@public
def stretch_tsibble(
    data: Any, init: int | str = 1, step: int | str = 1, *, index: Any = None, key: Any = None, freq: Any = None
) -> pd.DataFrame:
    """Growing training sets of `init`, `init + step`, … time steps, under a new first key, `.id`.

    This copies the data for each set. `cross_validate()` gives the same forecasts without the copies.
    """
    arranged, panel = open_panel(data, index, key, freq)
    numbers, series, last = growing_origins(panel, init, step)
    require_an_origin(panel, init, series, last)
    windows = Windows.between(panel, series, panel.first[series], last)
    if len(short := series[windows.counts == 0]):
        note(
            f"Left out for being shorter than `init`: {counted(len(short), 'series')}, "
            f"such as {panel.keys.describe(short[0])}."
        )
    limits.check_rows(windows.counts.sum(), "Use cross_validate(), which makes no copies, or raise `step`.")
    return as_tsibble(arranged, windows, panel.keys.take(series).prefixed(ID, numbers))


def open_panel(data: Any, index: Any, key: Any, freq: Any) -> tuple[Arrangement, Panel]:
    arranged = arrange(open_frame(data, index, key, freq))
    return arranged, build_panel(arranged)


def next_times(panel: Panel, n: Any) -> pd.DataFrame:
    span = horizon(n, panel.calendar, len(panel.starts), "n")
    ahead = Windows.whole(spanning_panel(panel, panel.last + 1, ends_after(span, panel.calendar, panel.last)))
    steps = ahead.steps()
    return remembering(pd.DataFrame(index=time_index(panel, panel.keys, ahead.counts, steps)), panel.calendar, steps)


def as_tsibble(arranged: Arrangement, windows: Windows, keys: Keys | None = None) -> pd.DataFrame:
    """The windows' rows of the frame that their panel was built from."""
    frame, panel = arranged.frame, windows.panel
    rows = arranged.rows_in_frame(windows.rows())
    steps = windows.steps()
    index = time_index(panel, keys or panel.keys, windows.counts, steps)
    named = {frame.columns[name] for name in frame.columns if name in frame.levels or name not in frame.measured}
    table = frame.pandas.reset_index(drop=True).drop(columns=list(named)).take(rows).set_axis(index)
    for position, name in enumerate(name for name in frame.levels if name in frame.measured):
        table.insert(position, name, frame.array(name).take(rows))
    return remembering(table, panel.calendar, steps)


def time_index(panel: Panel, keys: Keys, counts: Array, steps: Array) -> pd.Index:
    if not keys.columns:
        return pd.Index(panel.calendar.times(steps), name=panel.time)
    positions, distinct = pd.factorize(steps, sort=True)
    coded = [pd.factorize(pd.Index(values), sort=True) for values in keys.columns.values()]
    return pd.MultiIndex(
        levels=[*(levels for _, levels in coded), panel.calendar.times(distinct)],
        codes=[*(np.repeat(codes, counts) for codes, _ in coded), positions],
        names=[*keys.columns, panel.time],
        verify_integrity=False,
    )


def _with_gaps(column: Any, rows: Array, fill: Any) -> Any:
    if fill is None:
        return (column.astype("boolean") if column.dtype.kind == "b" and rows.min() < 0 else column).take(
            rows, allow_fill=True
        )
    if isinstance(column, pd.Categorical):
        known = column if fill in column.categories else column.add_categories([fill])
        return known.take(rows, allow_fill=True, fill_value=fill)
    try:
        extra = pd.Series([fill]).astype(column.dtype)
        extra = extra if extra.iloc[0] == fill else pd.Series([fill])
    except (TypeError, ValueError):
        extra = pd.Series([fill])
    return pd.concat([pd.Series(column), extra]).array.take(rows)
