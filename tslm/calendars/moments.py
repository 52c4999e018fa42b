"""A time that a user names, such as a knot or the end of a filter: the stretch of the wall clock that it covers."""

import datetime
import functools
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.calendars.durations import MONTHS_IN
from tslm.calendars.stamps import DAY, MONTH, weekday
from tslm.calendars.time_text import parse_times, week_ordinal
from tslm.errors import DataError

_PERIOD_UNITS = {"Y": "year", "A": "year", "Q": "quarter", "M": "month", "W": "week", "D": "day", "B": "day"}
_MICROSECOND = np.timedelta64(1, "us")


@dataclass(frozen=True)
class Moment:
    """From `first` to `last`, both included. A zoned instant also knows its time in UTC."""

    first: np.datetime64
    last: np.datetime64
    unit: str
    text: str
    utc: np.datetime64 | None = None
    is_label: bool = False  # a year or quarter by its name, which fiscal times read as their own

    def __str__(self) -> str:
        return self.text

    def moved(self, count: int) -> "Moment":
        """`count` of its own units later; seconds, for an instant."""
        text = f"{self.text} {count:+}"
        if self.unit in MONTHS_IN:
            return replace(self.months_earlier(-count * MONTHS_IN[self.unit]), text=text)
        shift = np.timedelta64(count * {"week": 7 * 86_400, "day": 86_400}.get(self.unit, 1), "s")
        return Moment(
            self.first + shift, self.last + shift, self.unit, text, None if self.utc is None else self.utc + shift
        )

    def months_earlier(self, months: int) -> "Moment":
        start = self.first.astype("M8[M]") - months * MONTH
        earlier = _between(start, start + MONTHS_IN[self.unit] * MONTH, self.unit, self.text)
        return replace(earlier, is_label=self.is_label)

    def widen(self, unit: str) -> "Moment":
        """The year, quarter, month, week or day in which this starts. A year starts with its ISO week 1."""
        day = self.first.astype("M8[D]")
        if unit == self.unit != "week":
            return self
        if unit in MONTHS_IN:
            month = day.astype("M8[M]")
            start = month - month.astype(np.int64) % MONTHS_IN[unit] * MONTH
            widened = _between(start, start + MONTHS_IN[unit] * MONTH, unit, self.text)
            return replace(widened, is_label=self.is_label and unit != "month")
        if unit == "week" and self.unit == "year":
            return moment(pd.Period(ordinal=week_ordinal(day.item().year, 1), freq="W"))
        start = day - weekday(day) * DAY if unit == "week" else day
        return _between(start, start + (7 if unit == "week" else 1) * DAY, unit, self.text)


def is_time(value: object) -> bool:
    return isinstance(value, Moment | pd.Period | datetime.date | np.datetime64)


def moment(value: Any) -> Moment:
    """Text, a Period, a date, a datetime or a year as a Moment."""
    if isinstance(value, Moment):
        return value
    if isinstance(value, str):
        return parse_moment(value)
    if isinstance(value, pd.Period):
        unit = _PERIOD_UNITS.get(value.freqstr.lstrip("0123456789")[0], "instant")
        start, end = (np.datetime64(each.asfreq("us", "start").ordinal, "us") for each in (value, value + 1))
        return _between(start, end, unit, str(value))
    if isinstance(value, datetime.datetime | np.datetime64) and not pd.isna(value):
        stamp = pd.Timestamp(value)
        wall = stamp.tz_localize(None).to_datetime64().astype("M8[us]")
        utc = None if stamp.tz is None else stamp.to_datetime64().astype("M8[us]")
        return Moment(wall, wall, "instant", str(stamp).removesuffix(" 00:00:00"), utc)
    if type(value) is datetime.date:
        return _between(np.datetime64(value), np.datetime64(value) + DAY, "day", str(value))
    if isinstance(value, numbers.Real) and 1000 <= (year := float(value)) <= 9999 and year.is_integer():
        start = np.datetime64(int(year) - 1970, "Y")
        return replace(_between(start, start + 12 * MONTH, "year", f"{year:.0f}"), is_label=True)
    raise DataError(f'{value!r} is not a time. Write one as text, such as "2004 Q1", "2004 Jan" or "2004-01-31".')


@functools.lru_cache(maxsize=1024)
def parse_moment(text: str, day_first: bool | None = None) -> Moment:
    digits = text.strip()
    spelled = (
        f"{digits[:4]}-{digits[4:6]}-{digits[6:]}".rstrip("-") if digits.isdigit() and len(digits) in (6, 8) else text
    )
    if digits.isdigit() and len(digits) in (12, 14):
        spelled = f"{digits[:8]}T{digits[8:]}"
    stamps = parse_times([spelled], day_first)
    named = moment(pd.Index(stamps.type.array(stamps.values)).tolist()[0])
    if named.unit == "instant" and ":" not in text and spelled[8:9] != "T":
        named = named.widen("day")
    return replace(named, text=digits, is_label=named.unit in ("year", "quarter"))


def _between(start: np.datetime64, end: np.datetime64, unit: str, text: str) -> Moment:
    return Moment(start.astype("M8[us]"), end.astype("M8[us]") - _MICROSECOND, unit, text)
