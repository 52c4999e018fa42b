"""A Dask frame with each series in one partition, and the schema that all its partitions share."""

import functools
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np
import pandas as pd

from tslm.calendars.calendar import Calendar
from tslm.calendars.inference import with_series_checked
from tslm.calls import collecting
from tslm.data.arrange import arrange
from tslm.data.frames import Frame, open_frame
from tslm.data.frequency import settle_calendar
from tslm.data.labels import check_lookalikes, squashed
from tslm.data.panel import build_panel
from tslm.data.time_column import read_times
from tslm.data.windows import Windows
from tslm.design.binder import merge_levels
from tslm.errors import DataError
from tslm.models.fitted import bind_spec
from tslm.models.spec import Spec
from tslm.results.fitting import read_panel
from tslm.terms.cells import Schema
from tslm.terms.registry import register_all, users_terms

_HASH = ".series_hash"
_SAMPLE_ROWS = 200
_GAPS_JUDGED = 1_000_000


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


def on_each(function: Callable[..., Any], *frames: Any) -> tuple[Any, ...]:
    """Compute a function of each partition now."""
    task = dask.delayed(Task(function), name=f"tslm-{uuid.uuid4().hex}")
    return dask.compute(*(task(*parts) for parts in zip(*(frame.to_delayed() for frame in frames))))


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
    """The hash ignores a key's type, case and spaces, so that labels which look alike meet and are refused."""
    hashes = np.zeros(len(rows), np.uint64)
    for name in keys:
        codes, distinct = pd.factorize(rows[name], use_na_sentinel=False)
        texts = [str(each).removesuffix(".0").replace("\0", "") for each in distinct.tolist()]
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(np.array(squashed(texts), object))[codes]
    return rows.assign(**{_HASH: hashes})


def survey_times(frame: Any, reader: Reader) -> tuple[Reader, Any, np.ndarray]:
    """The reader with the spellings of text times, the times' type, and their sorted distinct stamps."""
    found = frame[reader.time].map_partitions(
        lambda times: times.dropna().drop_duplicates(), meta=frame._meta[reader.time]
    )
    distinct = found.compute().drop_duplicates()
    stamps = read_times(distinct.array, reader.time)
    known = np.ones(len(distinct), bool) if stamps.missing is None else ~stamps.missing
    values = stamps.resolve(stamps.raw[known])
    if stamps.table is not None:
        spellings = pd.Series(stamps.type.array(values), index=pd.Index(distinct[known].tolist(), dtype=object))
        reader = replace(reader, spellings=spellings)
    return reader, stamps.type, np.unique(values)


def shard(data: Any, index: Any, key: Any, freq: Any, specs: Mapping[str, Spec]) -> tuple[Any, Reader, Schema]:
    """The columns that the models use, shuffled by series; how to open a partition; and the schema."""
    data = data.rename(columns=str) if not all(isinstance(name, str) for name in data.columns) else data
    frame = flat(data)
    sample = first_rows(frame)
    named_index = frame.columns[0] if index is None and len(frame.columns) > len(data.columns) else index
    layout = open_frame(sample.reset_index(drop=True), named_index, key, freq)
    used = {layout.time, *layout.keys, *(name for spec in specs.values() for name in spec.columns(layout))}
    frame = frame[[name for name in frame.columns if name in used]]
    reader, kind, stamps = survey_times(frame, Reader(layout.time, layout.keys, sample))
    calendar, steps = settle_calendar(layout, kind, stamps)
    unshuffled, frame = frame, by_series(frame, layout.keys, frame.npartitions if layout.keys else 1)
    if layout.keys and layout.freq is None:
        calendar = _with_series_checked(calendar, reader, unshuffled, frame)
    schema = Schema(calendar, int(steps[0]), int(steps[-1]))
    terms = users_terms()
    if _levels(None, reader, specs, schema, terms):
        found = on_each(functools.partial(_levels, reader=reader, specs=specs, schema=schema, terms=terms), frame)
        for label in {label for part in found for label in part}:
            merged = merge_levels((each, each.levels) for part in found for each in part.get(label, []))
            if all(isinstance(level, str) for level in merged.levels):  # each spelling may have a partition to itself
                check_lookalikes(merged.levels, label, bool(merged.order))
            schema.levels[label] = merged.levels
    return frame, reader, schema


def _with_series_checked(calendar: Calendar, reader: Reader, unshuffled: Any, shuffled: Any) -> Calendar:
    """The first rows or the first partition nearly always show single steps, which saves a shuffle."""
    count = functools.partial(_count_gaps, reader=reader, calendar=calendar)
    for frame in (None, unshuffled.partitions[0], shuffled):
        counts = sum([count(None)] if frame is None else on_each(count, frame), Counter[int]())
        shrink = max(counts.total() // _GAPS_JUDGED, 1)
        gaps = np.repeat(np.array(list(counts), int), [-(-each // shrink) for each in counts.values()])
        checked = with_series_checked(calendar, reader.time, gaps)
        if checked is calendar and len(gaps) >= _SAMPLE_ROWS // 4:
            break
    return checked


def _count_gaps(partition: Any, reader: Reader, calendar: Calendar) -> Counter[int]:
    if (frame := reader.frame(partition)) is None:
        return Counter()
    with collecting():
        gaps, counts = np.unique(build_panel(arrange(frame), (), calendar).gaps(), return_counts=True)
    return Counter(dict(zip(gaps.tolist(), counts.tolist())))


def _levels(
    partition: Any, reader: Reader, specs: Mapping[str, Spec], schema: Schema, terms: Any
) -> dict[str, list[Any]]:
    """The levels that a partition has, for each categorical expression."""
    register_all(terms)
    found: dict[str, list[Any]] = {}
    if (frame := reader.frame(partition)) is not None:
        with collecting():
            windows = Windows.whole(read_panel(frame, specs, schema))
            for spec in specs.values():
                for label, factor in bind_spec(spec, windows, schema, frame.names).levels.items():
                    found.setdefault(label, []).append(factor)
    return found
