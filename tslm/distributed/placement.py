"""Which partition holds each series, so that any frame's rows can be sent to their series."""

import datetime
import decimal
import functools
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.data.keys import run_heads
from tslm.data.labels import squashed
from tslm.distributed.on_workers import on_each
from tslm.distributed.shards import Task

_PLACE = ".partition"


@dataclass(frozen=True)
class Placement:
    """A series is where it was `found`, or else where its hash sends it."""

    keys: tuple[str, ...]
    partitions: int
    found: tuple[Array, Array] | None = None  # rising hashes, and their partitions

    @classmethod
    def as_found(cls, keys: tuple[str, ...], hashes: Sequence[Array]) -> "Placement | None":
        """From the distinct hashes in each partition. None if a series is in several."""
        distinct, firsts = np.unique(np.concatenate(hashes), return_index=True)
        places = np.arange(len(hashes), dtype=np.int32).repeat(list(map(len, hashes)))
        return cls(keys, len(hashes), (distinct, places[firsts])) if len(distinct) == len(places) else None

    def shuffled(self, frame: Any) -> Any:
        if self.partitions == 1:
            return frame.repartition(npartitions=1)
        meta = frame._meta.assign(**{_PLACE: np.zeros(0, np.int64)})
        placed = frame.map_partitions(Task(self._placed), meta=meta)
        return placed.set_index(_PLACE, divisions=[*range(self.partitions), self.partitions - 1]).clear_divisions()

    def _placed(self, rows: pd.DataFrame) -> pd.DataFrame:
        hashes = _hashes(rows, self.keys)
        places = (hashes % np.uint64(self.partitions)).astype(np.int64)
        if self.found is not None:
            nearest = np.minimum(self.found[0].searchsorted(hashes), len(self.found[0]) - 1)
            places = np.where(self.found[0][nearest] == hashes, self.found[1][nearest], places)
        return rows.assign(**{_PLACE: places})


def may_hold_whole_series(frame: Any, keys: tuple[str, ...]) -> bool:
    """By its first two partitions, so that the keys of a frame in time order are not gathered many times over."""
    if not keys or frame.npartitions == 1:
        return False
    return (
        Placement.as_found(keys, on_each(functools.partial(distinct_hashes, keys=keys), frame.partitions[:2]))
        is not None
    )


def distinct_hashes(rows: pd.DataFrame, keys: Sequence[str]) -> Array:
    heads = run_heads([rows[name].array for name in keys], len(rows)) if len(rows) else None
    return pd.unique(_hashes(rows if heads is None else rows[list(keys)].iloc[heads], keys))


def _hashes(rows: pd.DataFrame, keys: Sequence[str]) -> Array:
    """The hash ignores a key's type, case and spaces, so that keys which are equal, or look alike, meet."""
    hashes = np.zeros(len(rows), np.uint64)
    for name in keys:
        codes, distinct = pd.factorize(rows[name], use_na_sentinel=False)
        texts = np.array(squashed([_canonical(each) for each in np.asarray(distinct, object)]), object)
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(texts, categorize=False)[codes]
    return hashes


def _canonical(key: Any) -> str:
    """The same text for equal values of different types or zones."""
    if isinstance(key, str):
        return key.replace("\0", "")
    if isinstance(key, numbers.Real | decimal.Decimal):
        return repr(float(key) + 0.0).removesuffix(".0")
    if isinstance(key, datetime.date) and key is not pd.NaT:
        return str(pd.Timestamp(key).to_datetime64().astype("M8[us]"))
    return _canonical(str(key))
