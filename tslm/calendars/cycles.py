"""Seasonal cycles: where in its day, week, month or year each step lies."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tslm.arrays import Array, tabulate
from tslm.calendars.calendar import Calendar
from tslm.calendars.durations import DAYS, MONTHS_IN, YEAR, parse_duration
from tslm.calendars.schedules import Weekly
from tslm.calendars.stamps import MONTH, iso_week, per_day

_SAMPLED_WEEKS = 12


@dataclass(frozen=True)
class Cycle:
    """A cycle of `length` steps on average. `position` gives each step a number, which goes round at `turn`.

    If it divides into `seasons`, `season` gives each step's from 0.
    """

    length: Fraction
    turn: Fraction
    position: Callable[[Array], Array]
    seasons: int | None = None
    season: Callable[[Array], Array] | None = None

    def season_of(self, steps: Array) -> Array:
        assert self.seasons is not None
        return (self.season or self.position)(steps) % self.seasons


def default_period(calendar: Calendar) -> str:
    """The year, the week for daily data, or the day."""
    if calendar.tick in ("count", "year", "month") or (calendar.step_days or 0) >= 7:
        return "year"
    return "day" if calendar.within_day and calendar.steps_in("day") > 1 else "week"


def season_steps(calendar: Calendar) -> int:
    """The steps in the default period, to the nearest whole; 1 if there is none."""
    if calendar.irregular or calendar.step_days is None:
        return 1
    return max(round(calendar.steps_in(default_period(calendar))), 1)


def counted_cycle(length: Fraction) -> Cycle:
    """A cycle of so many steps, counted from step 0."""
    return Cycle(length, length, lambda steps: steps, length.numerator if length.denominator == 1 else None)


def cycle_of(calendar: Calendar, period: str) -> Cycle:
    """The cycle of a period such as `"week"`, by the calendar's own months and the local clock."""
    length = calendar.steps_in(period)
    if calendar.tick in ("month", "year") or length < 2:
        return counted_cycle(length)
    days, by_months, names_days = _read_period(period)
    if days >= 1:
        calendar.require_clock()
    if by_months and days % YEAR and (calendar.is_even or length.denominator > 1):
        months = int(days / DAYS["month"])
        return Cycle(
            length, Fraction(months), functools.partial(tabulate, functools.partial(_in_months, calendar, months))
        )
    if calendar.is_even and calendar.tick == "day" and days == YEAR and 364 % calendar.schedule.stride == 0:
        weeks, rest = divmod(calendar.schedule.stride, 7)
        if not rest:
            return Cycle(
                length, length, lambda steps: steps, 52 // weeks, functools.partial(_in_iso_year, calendar, weeks)
            )
    if calendar.is_even:
        return _on_the_clock(calendar, length, days) if calendar.crosses_clock_changes else counted_cycle(length)
    if (calendar.step_days or 0) >= 7 or (days > 1 and names_days):
        return counted_cycle(length)
    if days <= 7 * _SAMPLED_WEEKS and (days % 7 == 0 or (1 / days).denominator == 1):
        return _among_open_times(calendar, days)
    return counted_cycle(length) if isinstance(calendar.schedule, Weekly) else _on_the_clock(calendar, length, days)


@functools.lru_cache(maxsize=64)
def _read_period(period: str) -> tuple[Fraction, bool, bool]:
    """Its days, whether it is a whole number of months, and whether it is written with days."""
    parts = parse_duration(period)
    days, units = sum((count * DAYS[unit] for count, unit in parts), Fraction()), {unit for _, unit in parts}
    return days, units <= {*MONTHS_IN} and days % DAYS["month"] == 0, "day" in units


def _in_months(calendar: Calendar, months: int, steps: Array) -> Array:
    wall = calendar.usual_wall(steps).astype("M8[s]")
    month = wall.astype("M8[M]")
    start, end = month.astype("M8[s]"), (month + MONTH).astype("M8[s]")
    return month.view(np.int64) % months + (wall - start) / (end - start)


def _in_iso_year(calendar: Calendar, weeks: int, steps: Array) -> Array:
    """The rare week 53 counts as 52."""
    middle = np.timedelta64(3 * calendar.type.is_weeks, "D")
    return tabulate(lambda each: (np.minimum(iso_week(calendar.usual_wall(each) + middle), 52) - 1) // weeks, steps)


def _local_ticks(calendar: Calendar, steps: Array) -> Array:
    unit = calendar.tick if calendar.within_day else "D"
    return tabulate(lambda each: calendar.usual_wall(each).astype(f"M8[{unit}]").view(np.int64), steps)


def _on_the_clock(calendar: Calendar, length: Fraction, days: Fraction) -> Cycle:
    stride, day = calendar.schedule.stride, per_day(calendar.tick)
    grain = math.gcd(stride, max(day // 48, 1))  # clocks change by whole half-hours

    def position(steps: Array) -> Array:
        return _local_ticks(calendar, steps) // grain

    seasons = length.numerator if length.denominator == 1 and calendar.is_even else None
    return Cycle(length, days * day / grain, position, seasons, lambda steps: _local_ticks(calendar, steps) // stride)


def _among_open_times(calendar: Calendar, days: Fraction) -> Cycle:
    """A season for each time of the day or week that occurs. Those that do not take no room in the cycle."""
    size = max(int(days * per_day(calendar.tick)), 1)
    sample = np.arange(math.ceil(calendar.steps_in("week") * (_SAMPLED_WEEKS + days)))
    times = np.unique(_local_ticks(calendar, sample) % size)

    def position(steps: Array) -> Array:
        return times.searchsorted(_local_ticks(calendar, steps) % size, "right") - 1

    return Cycle(Fraction(len(times)), Fraction(len(times)), position, len(times))
