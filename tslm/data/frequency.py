"""Settle a frame's calendar: by the call's `freq`, its index's, the one that a tsibble remembers, or its times."""

import contextlib
import json
from dataclasses import replace

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.declared import Freq, declared_calendar, freq_from, freq_settings, is_plain
from tslm.calendars.even import even_calendar
from tslm.calendars.inference import infer_calendar
from tslm.calendars.stamps import TimeType
from tslm.data.frames import Frame
from tslm.errors import DataError

_REMEMBERED = "tslm.freq"  # in `attrs`, as plain text, which any file can hold
_ENOUGH_TIMES = 20


def settle_calendar(frame: Frame, kind: TimeType, stamps: Array) -> tuple[Calendar, Array]:
    """The calendar of a frame with these sorted distinct stamps, and their steps."""
    if frame.freq is not None:
        return declared_calendar(kind, stamps, frame.time, frame.freq)
    if (own := _index_freq(frame)) is not None:
        if not (is_plain(own) and len(stamps) >= _ENOUGH_TIMES):
            return declared_calendar(kind, stamps, frame.time, own)
        calendar, steps = infer_calendar(kind, stamps, frame.time)  # the same, and quicker
        return replace(calendar, freq=own), steps
    if (remembered := _remembered(frame, kind, stamps)) is not None:
        with contextlib.suppress(DataError):
            return declared_calendar(kind, stamps, frame.time, remembered)
    return infer_calendar(kind, stamps, frame.time)


def remembering(table: pd.DataFrame, calendar: Calendar, steps: Array) -> pd.DataFrame:
    """A new tsibble with these steps, marked with its declared frequency: on its index if pandas can hold it there."""
    freq = calendar.freq
    table.attrs.pop(_REMEMBERED, None)
    if freq is None or not len(steps):
        return table
    if isinstance(table.index, pd.DatetimeIndex):
        with contextlib.suppress(ValueError):
            table.index = pd.DatetimeIndex(table.index, freq=freq)
            return table
    spacing = _spacing(calendar.type, calendar.stamps(np.unique(steps)))
    table.attrs[_REMEMBERED] = json.dumps([spacing, freq_settings(freq)], default=str)
    return table


def _index_freq(frame: Frame) -> Freq:
    index = frame.pandas.index
    if frame.time not in frame.levels or not isinstance(index, pd.DatetimeIndex) or index.freq is None:
        return None
    return index.freq if index.freq.n > 0 else -index.freq


def _remembered(frame: Frame, kind: TimeType, stamps: Array) -> Freq:
    """pandas hands `attrs` on to a frame that was resampled, whose times are no longer spaced as they were."""
    if _REMEMBERED not in frame.pandas.attrs:
        return None
    spacing, settings = json.loads(frame.pandas.attrs[_REMEMBERED])
    if spacing is not None and (_spacing(kind, stamps) or 0) > spacing:
        return None
    return freq_from(settings)


def _spacing(kind: TimeType, stamps: Array) -> float | None:
    even = even_calendar(kind, stamps)
    return float(even.step_days or even.schedule.stride) if len(stamps) > 2 else None
