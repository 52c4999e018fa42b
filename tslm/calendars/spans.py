"""Lengths of time in steps. A count is always the same; a month, a local day or a week with a holiday is not."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from tslm.arrays import Array, tabulate
from tslm.calendars.calendar import Calendar
from tslm.calendars.durations import DAYS, MONTHS_IN, parse_duration
from tslm.calendars.stamps import DAY, MONTH, SECONDS_A_DAY, month_end, month_start

_TRIES = 7  # how many spans a lag goes back in search of the same time, where that did not occur


@dataclass(frozen=True)
class Span:
    """Usually `count` steps. If that varies, it is so many of the calendar's months, weeks and days, and `steps`."""

    count: int
    months: int = 0
    weeks: int = 0
    days: int = 0  # on which times occur
    steps: int = 0

    @property
    def varies(self) -> bool:
        return bool(self.months or self.weeks or self.days)

    def repeated(self, times: int) -> "Span":
        return Span(*(times * part for part in astuple(self)))

    def after(self, calendar: Calendar, last: Any, times: Any = 1) -> Any:
        """The last step within `times` spans of the step `last`. `times` may be negative."""
        if not self.varies:
            return last + times * self.count
        last, times = np.broadcast_arrays(np.atleast_1d(last), times)
        before, start = (calendar.usual_wall(last + ahead).astype("M8[us]") for ahead in (0, 1))
        # The span starts with the new day or month if one lies between the steps.
        next_day = before.astype("M8[D]") + DAY
        start = np.where(
            start >= next_day, np.maximum(next_day, month_start(start)) if self.months else next_day, start
        )
        end = self._shifted(calendar, start, times, spill=True)
        ends = calendar.schedule.holding(calendar.ticks_of_wall(end) - 1) + times * self.steps
        return np.where(times == 0, last, ends)

    def lags(self, calendar: Calendar, steps: Array) -> Array:
        """How many steps before each one the same time was, this span earlier."""
        return tabulate(lambda each: self._lags(calendar, each.ravel()).reshape(each.shape), steps)

    def _lags(self, calendar: Calendar, steps: Array) -> Array:
        wall = calendar.usual_wall(steps).astype("M8[us]")
        ticks = calendar.ticks_of_wall(self._shifted(calendar, wall, -1))
        earlier = calendar.schedule.holding(ticks)
        shut = (calendar.schedule.ticks(earlier) != ticks).nonzero()[0]
        for times in range(2, 0 if self.months or calendar.is_even else _TRIES + 1):
            ticks = calendar.ticks_of_wall(self._shifted(calendar, wall[shut], -times))
            further = calendar.schedule.holding(ticks)
            occurs = calendar.schedule.ticks(further) == ticks
            earlier[shut[occurs]], shut = further[occurs], shut[~occurs]
        return np.maximum(steps - earlier, 1) + self.steps

    def _shifted(self, calendar: Calendar, wall: Array, times: Any, spill: bool = False) -> Array:
        """A day that its month lacks becomes the month's last, or with `spill` the first of the next."""
        days = wall.astype("M8[D]")
        clock = wall - days
        if self.months:
            months = days.astype("M8[M]") + times * self.months * MONTH
            days = np.minimum(month_start(months) + (days - month_start(days)), month_end(months) + spill * DAY)
        days = days + 7 * times * self.weeks * DAY
        if self.days:
            holidays = getattr(calendar.schedule, "holidays", ())
            days = np.busday_offset(days, times * self.days, "forward", calendar.weekmask, holidays)
        return days + clock


def span_of(calendar: Calendar, duration: str) -> Span:
    """Text such as `"1 month"`. Weeks and longer steps take the nearest whole number, as in fable."""
    count, parts = round(calendar.steps_in(duration)), parse_duration(duration)
    totals = {unit: sum((each for each, named in parts if named == unit), Fraction()) for unit in DAYS}
    months = sum(totals[unit] * size for unit, size in MONTHS_IN.items())
    whole = all(each.denominator == 1 for each in (Fraction(months), totals["week"], totals["day"]))
    uneven_days = not calendar.is_even or (calendar.crosses_clock_changes and calendar.steps_in("hour") >= 1)
    if not whole or count > 2**31 or (calendar.step_days or 7) >= 7 or not (months or uneven_days):
        return Span(count)
    steps = sum(total * calendar.steps_in(unit) for unit, total in totals.items() if DAYS[unit] < 1)
    return Span(count, int(months), int(totals["week"]), int(totals["day"]), round(steps))


Route = tuple[Span, ...]  # the lags that lead from a cell to one that it reads


def lags_along(routes: Iterable[Route], calendar: Calendar, first: int, last: int) -> list[int]:
    """The numbers of steps that the routes go back from the steps `first` to `last`, rising."""
    return sorted({lag for route in routes for lag in _lags_along(route, calendar, first, last)})


def _lags_along(route: Route, calendar: Calendar, first: int, last: int) -> list[int]:
    if not any(span.varies for span in route):
        return [sum(span.count for span in route)]
    earlier = steps = np.arange(first, last + 1)
    for span in route:
        earlier = earlier - (span.lags(calendar, earlier) if span.varies else span.count)
    return np.unique(steps - earlier).tolist()


def period_numbers(calendar: Calendar, steps: Array, count: int, unit: str) -> Array:
    """The number of the period of `count` units that each step is in: the calendar's own years, weeks from Monday."""
    wall = calendar.middles(steps)
    if unit in MONTHS_IN:
        return (wall.astype("M8[M]").view(np.int64) + calendar.type.fiscal) // (count * MONTHS_IN[unit])
    monday = 3 * SECONDS_A_DAY if unit == "week" else 0  # weeks start three days before 1970-01-01
    return (wall.astype("M8[s]").view(np.int64) + monday) // int(count * DAYS[unit] * SECONDS_A_DAY)
