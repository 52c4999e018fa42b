"""Times as integers, together with the type that they came in."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.errors import DataError

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SECONDS_A_DAY = 86_400
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")


def weekday(wall: Any) -> Any:
    """0 for Monday."""
    return (wall.astype("M8[D]").astype(np.int64) + 3) % 7


def month_end(wall: Array) -> Array:
    """The last day of each time's month."""
    return (wall.astype("M8[M]") + MONTH).astype("M8[D]") - DAY


@dataclass(frozen=True)
class TimeType:
    """How a time is held. Its stamp is the number itself, a Period's ordinal, or numpy's integer for a date or time."""

    form: Literal["number", "period", "date", "datetime"]
    dtype: Any = None
    unit: str = "D"
    zone: Any = None
    has_clock: bool = field(default=True, compare=False)  # false for text with several offsets, which name no zone

    @property
    def per_day(self) -> int:
        return 1 if self.unit == "D" else SECONDS_A_DAY * PER_SECOND[self.unit]

    def array(self, stamps: Array) -> Any:
        """Stamps as a column of this type."""
        if self.form == "number":
            return stamps
        if self.form == "period":
            return pd.arrays.PeriodArray(stamps, dtype=self.dtype)
        times = stamps.view(f"M8[{self.unit}]")
        if self.form == "date":
            return times.astype(object)
        return times if self.zone is None else pd.DatetimeIndex(times, tz="UTC").tz_convert(self.zone).array

    def wall(self, stamps: Array) -> Array:
        """Dates or datetimes as a local clock shows them."""
        return stamps.view(f"M8[{self.unit}]") if self.zone is None else self.array(stamps).tz_localize(None).to_numpy()

    def from_wall(self, wall: Array) -> Array:
        if self.unit == "ns" and len(wall) and wall.max().astype("M8[D]") > np.datetime64("2262-04-10"):
            raise past_nanoseconds()
        wall = wall.astype(f"M8[{self.unit}]")
        if self.zone is None:
            return wall.view(np.int64)
        summer = np.ones(len(wall), bool)
        return pd.DatetimeIndex(wall).tz_localize(self.zone, ambiguous=summer, nonexistent="shift_forward").asi8


NUMBERS = TimeType("number")
DATES = TimeType("date")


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
        kind = TimeType("period", times.dtype)
    else:
        kind = TimeType("datetime", unit=times.unit, zone=times.tz)
    raw = times.asi8
    not_a_time = np.iinfo(np.int64).min
    return Stamps(kind, raw, missing=raw == not_a_time if raw.min(initial=0) == not_a_time else None)
