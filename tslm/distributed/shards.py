"""A Dask frame with each series in one partition."""

import datetime
import decimal
import numbers
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from tslm.data.frames import Frame, open_frame
from tslm.data.keys import Keys
from tslm.data.labels import squashed
from tslm.errors import DataError

_HASH = ".series_hash"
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
        rows = (self.sample if partition is None else partition).drop(columns=_HASH, errors="ignore")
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


def by_series(frame: Any, keys: Sequence[str], partitions: int) -> Any:
    """Frames shuffled to the same number of partitions have a series in the same one."""
    if partitions == 1:
        return frame.repartition(npartitions=1)
    meta = frame._meta.assign(**{_HASH: np.zeros(0, np.uint64)})
    return frame.map_partitions(_hashed, keys, meta=meta).shuffle(_HASH, npartitions=partitions, ignore_index=True)


def _hashed(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The hash ignores a key's type, case and spaces, so that keys which are equal, or look alike, meet."""
    hashes = np.zeros(len(rows), np.uint64)
    for name in keys:
        codes, distinct = pd.factorize(rows[name], use_na_sentinel=False)
        texts = [_canonical(each) for each in distinct.tolist()]
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(np.array(squashed(texts), object))[codes]
    return rows.assign(**{_HASH: hashes})


def _canonical(key: Any) -> str:
    """The same text for equal values of different types or zones."""
    if isinstance(key, numbers.Real | decimal.Decimal):
        return repr(float(key) + 0.0).removesuffix(".0")
    if isinstance(key, datetime.date) and key is not pd.NaT:
        return str(pd.Timestamp(key).to_datetime64().astype("M8[us]"))
    return str(key).replace("\0", "")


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
