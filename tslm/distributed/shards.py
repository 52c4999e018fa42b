"""Dask frames, and how their partitions are read."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd

from tslm.data.frames import Frame, open_frame
from tslm.data.keys import Keys
from tslm.errors import DataError

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Reader:
    """How to open a partition."""

    time: str
    keys: tuple[str, ...]
    sample: pd.DataFrame  # a few real rows, on which results show their columns and mistakes show early
    spellings: Any = None  # for times in text, each one's reading: one partition may not show whether 01/02 is January

    def rows(self, partition: pd.DataFrame | None) -> pd.DataFrame | None:
        """A partition's rows, or None if it has none. None stands for the sample."""
        rows = self.sample if partition is None else partition.reset_index(drop=True)
        if rows.iloc[:, 0].hasnans:
            rows = rows.dropna(how="all")
        if self.spellings is not None:
            rows = rows.assign(**{self.time: self.spellings.reindex(rows[self.time].astype(object)).array})
        return rows if len(rows) else None

    def sample_frame(self) -> Frame:
        return open_frame(self.rows(None), self.time, list(self.keys))

    def frame(self, partition: pd.DataFrame | None) -> Frame | None:
        rows = self.rows(partition)
        return None if rows is None else open_frame(rows, self.time, list(self.keys))


class Task:
    """A function that Dask takes as it is, without looking inside it for collections or a repeatable name."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.token = function, uuid.uuid4().hex

    def __call__(self, *partitions: Any) -> Any:
        return self.function(*partitions)

    def __dask_tokenize__(self) -> str:
        return self.token


def flat(frame: Any) -> Any:
    """With a named or dated index as a column."""
    dated = isinstance(frame._meta.index, pd.DatetimeIndex | pd.PeriodIndex)
    return frame.reset_index(drop=frame.index.name in frame.columns) if frame.index.name is not None or dated else frame


def first_rows(frame: Any) -> pd.DataFrame:
    heads = frame.map_partitions(lambda rows: rows.dropna(how="all").head(_SAMPLE_ROWS), meta=frame._meta)
    for number in range(frame.npartitions):
        if len(rows := heads.partitions[number].compute()):
            return rows
    raise DataError("The data have no rows. If they were filtered, check the filter.")


def with_fixed_partitions(frame: Any) -> Any:
    """Left alone, Dask joins the partitions of Parquet files, and in another way for each use."""
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(frame.to_delayed(), meta=frame._meta, verify_meta=False)


def from_local(table: pd.DataFrame, partitions: int) -> Any:
    """A flat Dask frame with the same values. Left alone, Dask would turn columns of objects into text."""
    table = table.reset_index([name for name in table.index.names if name and name not in table.columns])
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(table.reset_index(drop=True).infer_objects(), npartitions=partitions, sort=False)


def distinct_keys(frame: Any, names: Sequence[str]) -> Keys:
    if not names:
        return Keys({}, 1)
    rows = frame[list(names)].dropna().drop_duplicates().compute().sort_values(list(names))
    return Keys({name: rows[name].array for name in names}, len(rows))
