"""Times as integers, together with the type that they came in."""

import functools
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from tslm.arrays import Array, tabulate
from tslm.errors import DataError

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SECONDS_A_DAY = 86_400
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
EPOCH = np.datetime64("1970-01-01")  # a Thursday
_PERIOD_LENGTHS = {"Y": ("M", 12), "A": ("M", 12), "Q": ("M", 3), "W": ("D", 7), "h": ("s", 3600), "min": ("s", 60)}


def weekday(wall: Any) -> Any:
    """0 for Monday."""
    return (wall.astype("M8[D]").astype(np.int64) + 3) % 7


def month_end(wall: Array) -> Array:
    """The last day of each time's month."""
    return (wall.astype("M8[M]") + MONTH).astype("M8[D]") - DAY


def month_start(wall: Array) -> Array:
    return wall.astype("M8[M]", copy=False).astype("M8[D]")


def iso_week(wall: Array) -> Array:
    thursday = wall.astype("M8[D]") + (3 - weekday(wall)) * DAY
    return (thursday - thursday.astype("M8[Y]")).view(np.int64) // 7 + 1


def per_day(unit: str) -> int:
    return SECONDS_A_DAY * PER_SECOND[unit] if unit in PER_SECOND else 1


@dataclass(frozen=True)
class TimeType:
    """How a time is held. Its stamp is the number itself, a Period's ordinal, or numpy's integer for a date or time.

    A Period is `size` units long, and the one with ordinal 0 starts `start` units after 1970 does.
    """

    form: Literal["number", "period", "date", "datetime"]
    dtype: Any = None
    unit: str = "D"  # numpy's, or "B" for Periods of business days
    zone: Any = None
    size: int = 1
    start: int = 0
    has_clock: bool = field(default=True, compare=False)  # false for text with several offsets, which name no zone

    @property
    def fiscal(self) -> int:
        """The months by which a year of these Periods starts before the calendar year of the same name."""
        return -self.start if self.unit == "M" else 0

    @property
    def is_weeks(self) -> bool:
        return self.unit == "D" and self.size == 7

    def array(self, stamps: Array) -> Any:
        """Stamps as a column of this type."""
        if self.form == "number":
            return stamps
        if self.form == "period":
            return pd.arrays.PeriodArray(stamps, dtype=self.dtype)
        times = stamps.view(f"M8[{self.unit}]")
        if self.form == "date":
            return tabulate(lambda days: days.view("M8[D]").astype(object), stamps)
        return times if self.zone is None else pd.DatetimeIndex(times, tz="UTC").tz_convert(self.zone).array

    def instants(self, stamps: Array) -> Array:
        """Stamps as `datetime64`: in UTC if they have a zone, and for a Period its start."""
        if self.unit == "B":
            return np.busday_offset(EPOCH, stamps)
        return (stamps if self.size == 1 else stamps * self.size + self.start).view(f"M8[{self.unit}]")

    def from_instants(self, instants: Array) -> Array:
        if self.unit == "B":
            return np.busday_count(EPOCH, instants.astype("M8[D]"))
        if self.unit == "ns" and len(instants) and instants.max().astype("M8[D]") > np.datetime64("2262-04-10"):
            raise past_nanoseconds()
        units = instants.astype(f"M8[{self.unit}]", copy=False).view(np.int64)
        return units if self.size == 1 else (units - self.start) // self.size

    def wall(self, stamps: Array) -> Array:
        """Times as a local clock shows them."""
        if self.zone is not None:
            return self.array(stamps).tz_localize(None).to_numpy()
        return self.instants(stamps).astype("M8[D]") if self.unit == "M" else self.instants(stamps)

    def from_wall(self, wall: Array) -> Array:
        """A time that the clock shows twice is its first showing, and one that it skips is the next that it shows."""
        stamps = self.from_instants(wall)
        if self.zone is None:
            return stamps
        local, summer = pd.DatetimeIndex(stamps.view(f"M8[{self.unit}]")), np.ones(len(wall), bool)
        return local.tz_localize(self.zone, ambiguous=summer, nonexistent="shift_forward").asi8


NUMBERS = TimeType("number")
DATES = TimeType("date")


@functools.lru_cache(maxsize=64)
def period_type(dtype: Any) -> TimeType:
    code = str(dtype).removeprefix("period[").rstrip("]").lstrip("0123456789").partition("-")[0]
    unit, size = _PERIOD_LENGTHS.get(code, (code, 1))
    start = 0 if size == 1 else pd.Period(ordinal=0, freq=dtype.freq).asfreq(unit, "start").ordinal
    return TimeType("period", dtype, unit, size=size, start=start)


def past_nanoseconds() -> DataError:
    return DataError('Times in nanoseconds end in 2262. Convert the time with `.dt.as_unit("s")` to go further.')


@dataclass(frozen=True)
class Stamps:
    """A column of times. With a `table` of sorted distinct stamps, `raw` holds positions in it."""

    type: TimeType
    raw: Array
    table: Array | None = None
    missing: Array | None = None

    def resolve(self, raw: Array) -> Array:
        return raw.astype(np.int64, copy=False) if self.table is None else self.table[raw]

    @property
    def values(self) -> Array:
        return self.resolve(self.raw)


def typed_stamps(times: Any) -> Stamps:
    """The stamps of a pandas array or index of Periods or datetimes."""
    if isinstance(times.dtype, pd.PeriodDtype):
        kind = period_type(times.dtype)
    else:
        kind = TimeType("datetime", unit=times.unit, zone=times.tz)
    raw = times.asi8
    not_a_time = np.iinfo(np.int64).min
    return Stamps(kind, raw, missing=raw == not_a_time if raw.min(initial=0) == not_a_time else None)
