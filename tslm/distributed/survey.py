"""Settle the schema that all partitions share, in as few passes over the data as can be."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.inference import with_series_checked
from tslm.calendars.stamps import TimeType
from tslm.calls import collecting
from tslm.contract.spec import Spec
from tslm.contract.training import Training
from tslm.data.arrange import arrange
from tslm.data.columns import Factor
from tslm.data.labels import check_lookalikes
from tslm.data.panel import build_panel
from tslm.data.time_column import read_times
from tslm.design.binder import merge_levels
from tslm.distributed.on_workers import on_each
from tslm.distributed.placement import Placement, distinct_hashes, may_hold_whole_series
from tslm.distributed.shards import Reader, with_fixed_partitions

Levels = list[tuple[str, Factor]]  # those that one partition has, by the text of each categorical expression

_GAPS_JUDGED = 1_000_000
_ENOUGH_GAPS = 50


def survey_times(frame: Any, reader: Reader) -> tuple[Reader, TimeType, Array]:
    """The reader with the spellings of text times, the times' type, and their sorted distinct stamps."""
    return _settled(on_each(functools.partial(_distinct_times, time=reader.time), frame[[reader.time]]), reader)


def survey_with_series(frame: Any, reader: Reader) -> tuple[Any, Placement, tuple[Reader, TimeType, Array]]:
    """The frame with each series in one partition, where those are, and what `survey_times` gives, in one pass."""
    keys, fixed = reader.keys, with_fixed_partitions(frame)
    by_hash = Placement(keys, frame.npartitions if keys else 1)
    if not may_hold_whole_series(fixed, keys):
        return by_hash.shuffled(frame), by_hash, survey_times(frame, reader)
    times, hashes = zip(*on_each(functools.partial(_times_and_series, time=reader.time, keys=keys), fixed))
    found, survey = Placement.as_found(keys, hashes), _settled(times, reader)
    return (by_hash.shuffled(frame), by_hash, survey) if found is None else (fixed, found, survey)


def _distinct_times(rows: pd.DataFrame, time: str) -> pd.Series:
    return pd.Series(rows[time].unique(), dtype=rows[time].dtype).dropna()


def _times_and_series(rows: pd.DataFrame, time: str, keys: Sequence[str]) -> tuple[pd.Series, Array]:
    return _distinct_times(rows, time), distinct_hashes(rows, keys)


def _settled(times: Sequence[pd.Series], reader: Reader) -> tuple[Reader, TimeType, Array]:
    distinct = pd.concat([each for each in times if len(each)] or times, ignore_index=True).drop_duplicates()
    stamps = read_times(distinct.array, reader.time)
    known = np.ones(len(distinct), bool) if stamps.missing is None else ~stamps.missing
    values = stamps.resolve(stamps.raw[known])
    if stamps.table is not None:
        spellings = pd.Series(stamps.type.array(values), index=pd.Index(distinct[known].tolist(), dtype=object))
        reader = replace(reader, spellings=spellings)
    return reader, stamps.type, np.unique(values)


def checked_across_series(calendar: Calendar, reader: Reader, unshuffled: Any, shuffled: Any) -> Calendar:
    """The first rows or the first partition nearly always show single steps, which saves a shuffle."""
    count = functools.partial(_count_gaps, reader=reader, calendar=calendar)
    for frame in (None, unshuffled.partitions[0], shuffled):
        counts = sum([count(None)] if frame is None else on_each(count, frame), Counter[int]())
        shrink = max(counts.total() // _GAPS_JUDGED, 1)
        gaps = np.repeat(np.array(list(counts), int), [-(-each // shrink) for each in counts.values()])
        checked = with_series_checked(calendar, reader.time, gaps)
        if checked is calendar and len(gaps) >= _ENOUGH_GAPS:
            break
    return checked


def _count_gaps(partition: Any, reader: Reader, calendar: Calendar) -> Counter[int]:
    if (frame := reader.frame(partition)) is None:
        return Counter()
    with collecting():
        gaps, counts = np.unique(build_panel(arrange(frame), (), calendar).gaps(), return_counts=True)
    return Counter(dict(zip(gaps.tolist(), counts.tolist())))


def levels_in(trainings: Iterable[tuple[Spec, Training]]) -> Levels:
    return [pair for spec, data in trainings for pair in (*data.response.levels.items(), *spec.levels(data).items())]


def merged_levels(partitions: Sequence[Levels]) -> dict[str, tuple[Any, ...]]:
    by_label: dict[str, list[Factor]] = {}
    for label, factor in (pair for levels in partitions for pair in levels):
        by_label.setdefault(label, []).append(factor)
    merged = {label: merge_levels((each, each.levels) for each in factors) for label, factors in by_label.items()}
    for label, factor in merged.items():
        if all(isinstance(level, str) for level in factor.levels):  # each spelling may have a partition to itself
            check_lookalikes(factor.levels, label, bool(factor.order))
    return {label: factor.levels for label, factor in merged.items()}
