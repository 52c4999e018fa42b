"""The calendar: the times that can occur, numbered as whole steps.

A time is first a count of ticks since 1970: months, days, or seconds (or finer), either elapsed or by the local clock.
A schedule then says which ticks occur. Where it can be, step 0 is fable's: the period that holds 1970-01-01.
"""

import functools
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, tabulate
from tslm.calendars.durations import DAYS, parse_duration
from tslm.calendars.layouts import MONTHS, WEEKDAYS
from tslm.calendars.month_days import EVERY_DAY, MONDAY_TO_FRIDAY, MonthDay
from tslm.calendars.schedules import Even, Listed, Schedule
from tslm.calendars.stamps import DAY, PER_SECOND, TimeType, past_nanoseconds, per_day
from tslm.errors import DataError, TSLMError

_EVERY_TICK, _FIRST_DAY = Even(), MonthDay()
_NUMPY_UNITS = {"month": "M", "day": "D"}
NO_CLOCK = (
    "the times are text with several UTC offsets, which name no zone. "
    'Convert them: pandas.to_datetime(column, utc=True).dt.tz_convert("Europe/Paris").'
)


@dataclass(frozen=True, eq=False)
class Moved:
    """Steps whose time in the data is not the calendar's, as for a holiday. Both arrays rise."""

    steps: Array
    stamps: Array


@dataclass(frozen=True)
class Calendar:
    type: TimeType
    tick: str  # "count", "year" (a count of years), "month", "day", or a key of PER_SECOND
    schedule: Schedule = _EVERY_TICK
    local: bool = False  # ticks within a day follow the local clock, and not elapsed time
    day: MonthDay = _FIRST_DAY
    clock: int = 0  # the time of day of months and days, in the type's unit
    moved: Moved | None = None
    freq: Any = None  # the pandas offset or whole step that was declared, if the calendar was not inferred
    irregular: str = ""  # why the times fit no calendar, if they do not

    @property
    def within_day(self) -> bool:
        return self.tick in PER_SECOND

    @property
    def is_even(self) -> bool:
        return isinstance(self.schedule, Even)

    @property
    def crosses_clock_changes(self) -> bool:
        """Whether the steps count elapsed time in a zone, so that a local day need not have the usual number."""
        return self.within_day and not self.local and self.type.zone is not None and str(self.type.zone) != "UTC"

    def ticks(self, stamps: Array) -> Array:
        if self.type.form == "number":
            return stamps
        if self.within_day and not self.local:
            return self.type.instants(stamps).view(np.int64)
        return self.ticks_of_wall(self.type.wall(stamps))

    def ticks_of_wall(self, wall: Array) -> Array:
        if self.within_day and not self.local and self.type.zone is not None:
            return self.type.from_wall(wall)
        return wall.astype(f"M8[{_NUMPY_UNITS.get(self.tick, self.tick)}]", copy=False).view(np.int64)

    def steps(self, stamps: Array) -> Array:
        """The step in whose period each stamp falls."""
        return self.schedule.holding(self.ticks(stamps))

    def steps_of_wall(self, wall: Array) -> Array:
        return self.schedule.holding(self.ticks_of_wall(wall))

    def stamps(self, steps: Array) -> Array:
        stamps = self.usual_stamps(steps)
        if self.moved is None:
            return stamps
        at = np.minimum(self.moved.steps.searchsorted(steps), len(self.moved.steps) - 1)
        return np.where(self.moved.steps[at] == steps, self.moved.stamps[at], stamps)

    def usual_stamps(self, steps: Array) -> Array:
        """The stamps that the steps have unless they were moved."""
        if self.tick == "ns" and len(steps) and self.is_even and self.schedule.ticks(int(steps.max())) >= 2**63:
            raise past_nanoseconds()
        ticks = self.schedule.ticks(steps)
        if self.type.form == "number":
            return ticks
        if self.within_day:
            return (self.type.from_wall if self.local else self.type.from_instants)(ticks.view(f"M8[{self.tick}]"))
        days = self.day.within(ticks.view("M8[M]")) if self.tick == "month" else ticks.view("M8[D]")
        if self.type.form == "date" and len(days) and days.max() > np.datetime64("9999-12-31"):
            raise DataError("Dates end in the year 9999, and these would go past it. Check the last time of the data.")
        if self.clock:
            self.type.from_wall(days)  # refuses days past the type's range before the sum can overflow
            days = days + np.array(self.clock, f"m8[{self.type.unit}]")
        return self.type.from_wall(days)

    def times(self, steps: Array) -> Any:
        """Steps as a column in the type that the data had."""
        return self.type.array(tabulate(self.stamps, steps))

    def wall(self, steps: Array) -> Array:
        """The local date and time of each step; for a Period, of its start."""
        if self.type.form == "number":
            return self.first_days(self.schedule.ticks(steps))
        return self.type.wall(self.stamps(steps.ravel())).reshape(steps.shape)

    def usual_wall(self, steps: Array) -> Array:
        if self.local:
            return self.schedule.ticks(steps).view(f"M8[{self.tick}]")
        return (self if self.moved is None else replace(self, moved=None)).wall(steps)

    def middles(self, steps: Array) -> Array:
        """The times that place steps in a month or year. A weekly Period goes by its middle day, as in ISO's rule."""
        return self.wall(steps) + 3 * DAY if self.type.is_weeks else self.wall(steps)

    def first_days(self, ticks: Array) -> Array:
        if self.tick == "count":
            raise TSLMError("The time is a plain count, with no dates. Give the data years, Periods or dates.")
        if self.tick == "year":
            return (ticks - 1970).view("M8[Y]").astype("M8[D]")
        return ticks.view(f"M8[{_NUMPY_UNITS[self.tick]}]").astype("M8[D]")

    def with_moved(self, steps: Array, stamps: Array) -> "Calendar":
        """The calendar on which these steps have these stamps."""
        if self.moved is not None:
            others = ~np.isin(self.moved.steps, steps)
            steps = np.sort(np.concatenate([steps, self.moved.steps[others]]))
            stamps = np.sort(np.concatenate([stamps, self.moved.stamps[others]]))
        differ = self.usual_stamps(steps) != stamps
        return replace(self, moved=Moved(steps[differ], stamps[differ]) if differ.any() else None)

    @functools.cached_property
    def step_days(self) -> Fraction | None:
        """The mean length of a step in days; None for a plain count."""
        return None if self.tick == "count" else _in_days(self.tick, self.schedule.length)

    @property
    def weekmask(self) -> str:
        """The weekdays that count as days in a length of time such as `"3 days"`."""
        if isinstance(self.schedule, Even) or _in_days(self.tick, self.schedule.length) >= 7:
            return EVERY_DAY
        return self.schedule.weekmask

    def steps_in(self, duration: str) -> Fraction:
        """The mean number of steps in a length of time. Its days and hours are those in which times occur."""
        if self.tick == "count":
            parse_duration(duration)
            raise TSLMError(f"The time is a plain count, so {duration!r} has no length in it. Give a number of steps.")
        return _steps_in(duration, self.tick, self.schedule.stride, self.schedule.length, self.weekmask.count("1"))

    def require_regular(self, what: str) -> None:
        if self.irregular:
            raise DataError(f"{what} needs regular times, but these fit no calendar: {self.irregular}")

    def require_clock(self) -> None:
        if not self.type.has_clock:
            raise DataError(f"This needs the local clock, but {NO_CLOCK}")

    def describe(self) -> str:
        """The step in words: `1 quarter`, `30 minutes`."""
        if self.irregular:
            return "irregular"
        if isinstance(self.schedule, Listed) and self.freq is not None:
            return f"freq {self.freq.freqstr}"
        if self.tick == "count":
            return str(self.schedule.stride)
        days = _in_days(self.tick, self.schedule.stride)
        units = list(DAYS)[0 if self.tick in ("year", "month") else 3 :]
        unit = next((unit for unit in units if (days / DAYS[unit]).denominator == 1), "second")
        step = f"{float(days / DAYS[unit]):g} {unit}{'' if days == DAYS[unit] else 's'}"
        if self.is_even:
            return step
        if self.within_day:
            return f"{step}, {round(self.steps_in('week')):,} times a week"
        if self.weekmask == MONDAY_TO_FRIDAY:
            return "1 business day"
        return f"{step} ({', '.join(name[:3] for name, has in zip(WEEKDAYS, self.weekmask) if has == '1')})"

    def labels(self, steps: Array) -> list[str]:
        """Times as the book prints them, for messages."""
        distinct, positions = np.unique(steps, return_inverse=True)
        texts = [_label(time) for time in pd.Index(self.times(distinct))]
        return [texts[position] for position in positions]

    def label(self, step: float) -> str:
        return self.labels(np.array([math.floor(step)]))[0]


@functools.lru_cache(maxsize=64)
def _in_days(tick: str, ticks: int | Fraction) -> Fraction:
    return Fraction(ticks, per_day(tick)) if tick in PER_SECOND else ticks * DAYS[tick]


@functools.lru_cache(maxsize=256)
def _steps_in(duration: str, tick: str, stride: int, length: int | Fraction, open_days: int) -> Fraction:
    def in_one(unit: str) -> Fraction:
        if DAYS[unit] < 1:
            return DAYS[unit] / _in_days(tick, stride)
        return (Fraction(7, open_days) if unit == "day" else DAYS[unit]) / _in_days(tick, length)

    return sum((count * in_one(unit) for count, unit in parse_duration(duration)), Fraction())


def _label(time: Any) -> str:
    if isinstance(time, pd.Period) and time.freqstr == "M":
        return f"{time.year} {MONTHS[time.month - 1][:3]}"
    if isinstance(time, pd.Period) and time.freqstr == "W-SUN":
        thursday = time.asfreq("D", "end") - 3
        return f"{thursday.year} W{(thursday.day_of_year + 6) // 7:02}"
    return str(time).replace("Q", " Q").removesuffix(" 00:00:00")
