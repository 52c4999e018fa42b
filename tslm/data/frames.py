"""The boundary where frames come in: which column is the time, which are keys, and which are measured."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tslm.arguments import as_list
from tslm.arrays import Array
from tslm.calendars.declared import Freq, read_freq
from tslm.data.other_frames import from_other_library
from tslm.errors import DataError, did_you_mean, listing

UNNAMED_TIME = "time"
MODEL = ".model"


@dataclass(frozen=True)
class Coded:
    """A level of a MultiIndex: positions in `levels`, with -1 for missing."""

    codes: Array
    levels: pd.Index

    def __getitem__(self, rows: Array | slice) -> Any:
        return self.levels.array.take(self.codes[rows], allow_fill=True)


@dataclass(frozen=True)
class Frame:
    """A pandas frame whose index levels and columns are all reached by a name in text."""

    pandas: pd.DataFrame
    levels: dict[str, int]
    columns: dict[str, Any]
    time: str = ""
    keys: tuple[str, ...] = ()
    freq: Freq = None

    @property
    def names(self) -> list[str]:
        return list(self.levels | self.columns)

    @property
    def measured(self) -> list[str]:
        return [name for name in self.names if name != self.time and name not in self.keys]

    def held(self, name: str) -> Any:
        """A column as the frame holds it: a pandas array, or Coded."""
        if name in self.levels:
            index, level = self.pandas.index, self.levels[name]
            return Coded(index.codes[level], index.levels[level]) if index.nlevels > 1 else index.array
        column = self.pandas[self.columns[name]]
        if column.ndim > 1:
            raise DataError(f"The data have several columns called `{name}`. Rename or drop all but one.")
        return column.array

    def array(self, name: str) -> Any:
        column = self.held(name)
        return column[:] if isinstance(column, Coded) else column

    def label(self, name: str) -> Any:
        """The column's label in pandas, which need not be text."""
        return self.columns.get(name, name)

    def take(self, rows: Array) -> "Frame":
        return replace(self, pandas=self.pandas.iloc[rows])


def is_dask(data: object) -> bool:
    return type(data).__module__.partition(".")[0] in ("dask", "dask_expr")


def open_frame(data: Any, index: Any = None, key: Any = None, freq: Any = None) -> Frame:
    """Any frame, with its time and keys found or checked."""
    frame = _named(to_pandas(data))
    time = _find_time(frame) if index is None else _known(frame, index, "index")
    if key is not None:
        keys = [_known(frame, name, "key") for name in as_list(key)]
    else:
        keys = [name for name in frame.levels if name != time] if time in frame.levels else []
    if time in keys or len(set(keys)) < len(keys):
        raise DataError(f"The time `{time}` and the keys ({listing(keys)}) must all be different columns.")
    return Frame(frame.pandas, frame.levels, frame.columns, time, tuple(keys), read_freq(freq))


def open_table(data: Any, index: Any = None, key: Any = None, freq: Any = None) -> Frame:
    """As `open_frame`, but one of our own tables needs no names: it has its keys, then `.model`, then the time."""
    data = to_pandas(data)
    labels = data.columns.tolist()
    if MODEL in labels[:-1] and not any(data.index.names):
        after = labels.index(MODEL) + 1
        index = labels[after] if index is None else index
        key = [label for label in labels[:after] if label != index] if key is None else key
    return open_frame(data, index, key, freq)


def open_later_frame(data: Any, time: str, keys: Sequence[str]) -> Frame:
    """A frame given to a fit or a forecast, which knows the names. It may lack keys."""
    frame = _named(to_pandas(data))
    if time not in frame.names:
        if UNNAMED_TIME not in frame.levels or frame.pandas.index.names[frame.levels[UNNAMED_TIME]] is not None:
            raise DataError(
                f"This frame has no `{time}`, the model's time.{did_you_mean(time, frame.names)} "
                f"It has: {listing(frame.names) or 'no columns'}. new_data() builds a frame of future times."
            )
        frame.levels[time] = frame.levels.pop(UNNAMED_TIME)
    return Frame(frame.pandas, frame.levels, frame.columns, time, tuple(key for key in keys if key in frame.names))


def to_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame("value" if data.name is None else data.name)
    if is_dask(data):
        raise DataError(
            "This call needs the rows in memory. Call `.compute()` on the Dask DataFrame, or on part of it."
        )
    return from_other_library(data)


def _named(data: pd.DataFrame) -> Frame:
    if data.columns.nlevels > 1:
        raise DataError("The columns have several header rows (a MultiIndex). Give each column one name.")
    labels = data.columns.tolist()
    columns = {str(label): label for label in labels}
    if len(columns) < len(set(labels)):
        raise DataError("Two columns have names that print alike, such as 1 and '1'. Rename one.")
    index, levels = data.index, {}
    for position, name in enumerate(index.names):
        if name is not None:
            levels[str(name)] = position
        elif _holds_times(index.levels[position] if index.nlevels > 1 else index):
            if UNNAMED_TIME in columns or UNNAMED_TIME in levels:
                continue
            levels[UNNAMED_TIME] = position
        elif index.nlevels > 1 and index.levels[position].dtype.kind not in "iu":
            levels[f"level_{position}"] = position
    return Frame(data, levels, columns)


def _holds_times(values: Any) -> bool:
    if isinstance(values.dtype, pd.PeriodDtype) or values.dtype.kind == "M":
        return True
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _holds_times(values.dtype.categories)
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.StringDtype):
        return False
    first = next((value for value in values if pd.isna(value) is not True), None)
    return isinstance(first, datetime.date | pd.Period)


def _find_time(frame: Frame) -> str:
    def dated(name: str) -> bool:
        column = frame.held(name)
        return _holds_times(column.levels if isinstance(column, Coded) else column)

    if frame.levels:
        *outer, last = frame.levels
        others = [] if dated(last) else [name for name in outer if dated(name)]
        return others[0] if len(others) == 1 else last
    candidates = [name for name in frame.columns if dated(name)]
    if len(candidates) == 1:
        return candidates[0]
    problem = (
        f"Several columns hold dates ({listing(candidates)})" if candidates else "No column holds dates or Periods"
    )
    raise DataError(f'{problem}. Name the time column with index="...". {_contents(frame)}')


def _known(frame: Frame, label: Any, role: str) -> str:
    name = str(label)
    if name not in frame.levels and name not in frame.columns:
        if role == "index" and isinstance(label, list | tuple):
            raise DataError(
                f"`index` names one column, not {name}. Join the parts of a date into one, with "
                "pandas.to_datetime(dict(year=frame.year, month=frame.month, day=1))."
            )
        raise DataError(
            f"`{role}` names `{name}`, which is not a column.{did_you_mean(name, frame.names)} {_contents(frame)}"
        )
    return name


def _contents(frame: Frame) -> str:
    names, hint = frame.names, ""
    if len(names) == 1 and any(mark in names[0] for mark in ";\t|"):
        hint = " The file seems to have another separator: pass `sep=` to read_csv."
    elif any(name.startswith("Unnamed: ") for name in names[1:]):
        hint = " If the file has a title above its header, pass `skiprows=` to read_csv."
    return f"The columns are: {listing(map(repr, names))}.{hint}"
