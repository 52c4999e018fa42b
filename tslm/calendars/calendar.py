"""The calendar: times to whole steps and back.

A time is first a count of ticks since 1970: months, days, weekdays, or the elapsed seconds (or finer) of a datetime.
A step is `stride` ticks, numbered so that step 0 is fable's: the period that holds 1970-01-01.
"""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, tabulate
from tslm.calendars.durations import DAYS, YEAR, parse_duration
from tslm.calendars.moments import Moment, moment
from tslm.calendars.stamps import DAY, PER_SECOND, SECONDS_A_DAY, TimeType, month_end, past_nanoseconds
from tslm.calendars.time_text import MONTHS
from tslm.errors import DataError, TSLMError

EPOCH = np.datetime64("1970-01-01")
FIRST_WEEKDAY, LAST_WEEKDAY = -1, -2
_BUSINESS_DAY = Fraction(7, 5)  # in days, on average


@functools.lru_cache(maxsize=64)
def _step_days(tick: str, stride: int) -> Fraction | None:
    if tick in PER_SECOND:
        return Fraction(stride, SECONDS_A_DAY * PER_SECOND[tick])
    return None if tick == "count" else stride * DAYS.get(tick, _BUSINESS_DAY)


@functools.lru_cache(maxsize=64)
def _default_season(tick: str, stride: int) -> tuple[Fraction, str]:
    days = _step_days(tick, stride)
    if days is None or days >= YEAR:
        return Fraction(1), "year"
    if days >= 7:
        return (YEAR if tick == "month" else 364) / days, "year"
    return (7 / days, "week") if days >= 1 else (1 / days, "day")


@dataclass(frozen=True)
class Calendar:
    type: TimeType
    tick: str  # "count", "year" (a count of years), "month", "day", "weekday", or a key of PER_SECOND
    stride: int = 1
    phase: int = 0  # the tick of step 0
    lead: int = 0  # the ticks from the start of a step's period to its time
    day: int = 1  # of the month: 31 is always the last; or FIRST_WEEKDAY or LAST_WEEKDAY
    clock: int = 0  # the time of day, in the type's unit
    scale: tuple[int, int] = (1, 0)  # a number's or Period's tick is stamp * scale[0] + scale[1]
    irregular: str = ""  # why the times fit no calendar, if they do not

    def steps(self, stamps: Array) -> Array:
        """The step in whose period each stamp falls."""
        if self.type.form in ("number", "period") or self.tick in PER_SECOND:
            return self._holding(stamps if self.scale == (1, 0) else stamps * self.scale[0] + self.scale[1])
        return self.steps_of_days(self.type.wall(stamps))

    def steps_of_days(self, wall: Array) -> Array:
        return self._holding(self._ticks(wall))

    def stamps(self, steps: Array) -> Array:
        if self.tick == "ns" and len(steps) and int(steps.max()) * self.stride + self.phase >= 2**63:
            raise past_nanoseconds()
        ticks = steps * self.stride + self.phase
        if self.type.form in ("number", "period") or self.tick in PER_SECOND:
            return ticks if self.scale == (1, 0) else (ticks - self.scale[1]) // self.scale[0]
        days = self._days(ticks)
        if self.tick == "month" and self.day != 1:
            last = month_end(days)
            if self.day == FIRST_WEEKDAY:
                days = np.busday_offset(days, 0, roll="forward")
            elif self.day == LAST_WEEKDAY:
                days = np.busday_offset(last, 0, roll="backward")
            else:
                days = np.minimum(days + (self.day - 1) * DAY, last)
        if self.type.form == "date" and len(days) and days.max() > np.datetime64("9999-12-31"):
            raise DataError("Dates end in the year 9999, and these would go past it. Check the last time of the data.")
        if self.clock:
            self.type.from_wall(days)  # refuses days past the type's range before the sum can overflow
            days = days + np.array(self.clock, f"m8[{self.type.unit}]")
        return self.type.from_wall(days)

    def times(self, steps: Array) -> Any:
        """Steps as a column in the type that the data had."""
        return tabulate(lambda each: self.type.array(self.stamps(each)), steps)

    def wall(self, steps: Array) -> Array:
        """The local date and time of each step; for a Period, of its start."""
        if self.type.form in ("date", "datetime"):
            return self.type.wall(self.stamps(steps.ravel())).reshape(steps.shape)
        ticks = steps * self.stride + self.phase
        return ticks.view(f"M8[{self.tick}]") if self.tick in PER_SECOND else self._days(ticks)

    def day_range(self, steps: Array) -> tuple[Array, Array]:
        """The first day of each step's period and the day after its last. Within a day, that day."""
        self.require_clock()
        if self.tick in PER_SECOND or self.tick == "weekday":
            days = self.wall(steps).astype("M8[D]")
            return days, days + DAY
        start = steps * self.stride + (self.phase - self.lead)
        return self._days(start), self._days(start + (1 if self.tick == "year" else self.stride))

    def locate(self, time: Any) -> tuple[float, float]:
        """The first and last step of a time that a user names. Only a number can fall between steps."""
        if self.type.form == "number":
            position = (self._number(time) - self.phase) / self.stride
            return position, position
        named = moment(time)
        if named.utc is None:
            self.require_clock()
        if self.tick in PER_SECOND:
            first, last = (self._elapsed(wall, named) for wall in (named.first, named.last))
        else:
            first, last = map(int, self._ticks(np.array([named.first, named.last])))
            if self.tick == "weekday" and not np.is_busday(named.last.astype("M8[D]")):
                return first, last - 1
        if last - first < self.stride:
            step = self._holding((first + last) // 2)
            return step, step
        anchor = self.phase + self.middle
        return -((anchor - first) // self.stride), (last - anchor) // self.stride

    @property
    def middle(self) -> int:
        """A weekly Period belongs to the month and year of its middle day, as an ISO week does."""
        return self.stride // 2 if self.type.form == "period" and self.tick == "day" else 0

    @property
    def step_days(self) -> Fraction | None:
        """The length of a step in days; None for a plain count."""
        return _step_days(self.tick, self.stride)

    def steps_in(self, duration: str) -> Fraction:
        """The number of steps in a length of time such as `"2 years"`."""
        parts = parse_duration(duration)
        if self.step_days is None:
            raise TSLMError(f"The time is a plain count, so {duration!r} has no length in it. Give a number of steps.")
        day = _BUSINESS_DAY if self.tick == "weekday" else DAYS["day"]
        return sum(count * (day if unit == "day" else DAYS[unit]) for count, unit in parts) / self.step_days

    @property
    def season(self) -> tuple[Fraction, str]:
        """The default seasonal period in steps, and its name."""
        return _default_season(self.tick, self.stride)

    @property
    def season_steps(self) -> int:
        return 1 if self.irregular else max(round(self.season[0]), 1)

    def require_regular(self, what: str) -> None:
        if self.irregular:
            raise DataError(f"{what} needs regular times, but these fit no calendar: {self.irregular}")

    def require_clock(self) -> None:
        if not self.type.has_clock:
            raise DataError(
                "This needs the local clock, but the times are text with several UTC offsets, which name no zone. "
                'Convert them: pandas.to_datetime(column, utc=True).dt.tz_convert("Europe/Paris").'
            )

    def describe(self) -> str:
        """The step in words: `1 quarter`, `30 minutes`."""
        if self.irregular or self.step_days is None:
            return "irregular" if self.irregular else str(self.stride)
        if self.tick == "weekday":
            return "1 business day"
        units = list(DAYS)[0 if self.tick in ("year", "month") else 3 :]
        unit = next((unit for unit in units if (self.step_days / DAYS[unit]).denominator == 1), "second")
        count = self.step_days / DAYS[unit]
        return f"{float(count):g} {unit}{'' if count == 1 else 's'}"

    def labels(self, steps: Array) -> list[str]:
        """Times as the book prints them, for messages."""
        distinct, positions = np.unique(steps, return_inverse=True)
        texts = [self._label(time) for time in pd.Index(self.times(distinct))]
        return [texts[position] for position in positions]

    def label(self, step: float) -> str:
        return self.labels(np.array([math.floor(step)]))[0]

    def _label(self, time: Any) -> str:
        if isinstance(time, pd.Period) and time.freqstr == "M":
            return f"{time.year} {MONTHS[time.month - 1][:3]}"
        if isinstance(time, pd.Period) and time.freqstr == "W-SUN":
            thursday = time.asfreq("D", "end") - 3
            return f"{thursday.year} W{(thursday.day_of_year + 6) // 7:02}"
        return str(time).replace("Q", " Q").removesuffix(" 00:00:00")

    def _holding(self, ticks: Any) -> Any:
        return (ticks - (self.phase - self.lead)) // self.stride

    def _ticks(self, wall: Array) -> Array:
        if self.tick == "weekday":
            return np.busday_count(EPOCH, np.busday_offset(wall.astype("M8[D]"), 0, roll="forward"))
        return wall.astype("M8[M]" if self.tick == "month" else "M8[D]").view(np.int64)

    def _days(self, ticks: Array) -> Array:
        if self.tick == "count":
            raise TSLMError("The time is a plain count, with no dates. Give the data years, Periods or dates.")
        if self.tick == "weekday":
            return np.busday_offset(EPOCH, ticks)
        if self.tick == "year":
            return (ticks - 1970).view("M8[Y]").astype("M8[D]")
        return ticks.view("M8[M]").astype("M8[D]") if self.tick == "month" else ticks.view("M8[D]")

    def _number(self, time: Any) -> float:
        try:
            return float(time)
        except (TypeError, ValueError):
            named = moment(time)
        if named.unit != "year":
            raise DataError(f"The time is a whole number, and {named} is not. Write a number.")
        return float(named.first.astype("M8[Y]").astype(np.int64) + 1970)

    def _elapsed(self, wall: np.datetime64, named: Moment) -> int:
        zoned = TimeType("datetime", unit="us", zone=self.type.zone)
        micro = (
            named.utc.astype(np.int64) if named.utc is not None and zoned.zone else zoned.from_wall(np.array([wall]))[0]
        )
        return int(micro) * PER_SECOND[self.tick] // PER_SECOND["us"]
