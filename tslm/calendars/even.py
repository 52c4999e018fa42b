"""The evenly spaced calendar with the longest step that has all the given times."""

from dataclasses import replace
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.month_days import MONDAY_TO_FRIDAY, likely_month_days
from tslm.calendars.schedules import Even, Weekly
from tslm.calendars.stamps import PER_SECOND, TimeType, per_day

BUSINESS_DAYS = Weekly(1, 7, np.array([0, 1, 4, 5, 6]), MONDAY_TO_FRIDAY)
SHORTEST_MONTH = 25  # days, from one month's last weekday to the next's


def even_calendar(kind: TimeType, stamps: Array) -> Calendar:
    """From sorted distinct stamps."""
    if kind.form == "number":
        return strided(kind, "year" if stamps[0] >= 1500 and stamps[-1] <= 2500 else "count", stamps)
    if kind.form == "period" and (kind.unit == "M" or kind.is_weeks or len(stamps) == 1):
        multiple = kind.dtype.freq.n if len(stamps) == 1 else common_stride(stamps)
        return of_periods(kind, int(stamps[0]), multiple)
    if len(stamps) == 1:
        return Calendar(kind, "day" if kind.form == "date" else kind.unit, irregular="there is only one time.")
    instants = kind.instants(stamps).view(np.int64)
    closest = (instants[1:] - instants[:-1]).min() / per_day(kind.unit)
    if closest >= 0.9:
        wall = kind.wall(stamps)
        days = wall.astype("M8[D]")
        clocks = (wall - days).view(np.int64)
        # A midnight that summer time skips is shown as 01:00.
        if clocks.min() == clocks.max() or (
            kind.zone is not None and (kind.from_wall(days + (wall - days).min()) == stamps).all()
        ):
            return of_days(kind, days, int(clocks.min()), monthly=closest >= SHORTEST_MONTH)
    elapsed = strided(kind, kind.unit, instants)
    return _local_if_truer(elapsed, stamps) if elapsed.crosses_clock_changes else elapsed


def of_periods(kind: TimeType, ordinal: int = 0, multiple: int = 1) -> Calendar:
    """Every `multiple`th Period, counted from one of them."""
    if kind.unit == "B":
        return Calendar(kind, "day", BUSINESS_DAYS)
    tick = {"M": "month", "D": "day"}.get(kind.unit, kind.unit)
    calendar = spaced(kind, tick, ordinal * kind.size + kind.start, multiple * kind.size)
    if kind.is_weeks or kind.dtype.freq.n > 1:  # these say where their periods start
        return replace(calendar, schedule=Even(calendar.schedule.stride, calendar.schedule.ticks(0)))
    return calendar


def of_days(kind: TimeType, days: Array, clock: int, monthly: bool) -> Calendar:
    if monthly:
        months = days.astype("M8[M]")
        for day in likely_month_days(days):
            if (days == day.within(months)).all():
                return strided(kind, "month", months.view(np.int64), day=day, clock=clock)
    return strided(kind, "day", days.view(np.int64), clock=clock)


def calendar_of_type(kind: TimeType, stamps: Array) -> Calendar:
    """A calendar for times that are only a predictor, which needs to keep no pattern."""
    if kind.form == "period":
        return of_periods(kind)
    if kind.form == "date" or not (kind.wall(stamps).view(np.int64) % per_day(kind.unit)).any():
        return Calendar(kind, "day")
    return Calendar(kind, kind.unit, Even(PER_SECOND[kind.unit]))


def common_stride(ticks: Array) -> int:
    gaps = ticks[1:] - ticks[:-1]
    if not len(gaps):
        return 1
    return int(gaps[0]) if (gaps == gaps[0]).all() else int(np.gcd.reduce(gaps))


def strided(kind: TimeType, tick: str, ticks: Array, **pattern: Any) -> Calendar:
    return spaced(kind, tick, int(ticks[0]), common_stride(ticks), **pattern)


def spaced(kind: TimeType, tick: str, through: int, stride: int, **pattern: Any) -> Calendar:
    """Steps `stride` ticks apart, one of which is at the tick `through`."""
    # Weeks start on the Monday before 1970-01-01, and a fiscal 1970 starts before it too.
    shift = 3 if tick == "day" and stride % 7 == 0 else kind.fiscal
    phase = (through + shift) % stride - shift
    aligned = (tick == "month" and 12 % stride == 0) or (tick == "day" and stride == 7)
    return Calendar(kind, tick, Even(stride, phase, phase + shift if aligned else 0), **pattern)


def _local_if_truer(elapsed: Calendar, stamps: Array) -> Calendar:
    """Steps of over an hour cannot keep to both elapsed time and the local clock when that changes."""
    kind, hour = elapsed.type, per_day(elapsed.tick) // 24
    if (stamps[1:] - stamps[:-1]).min() <= hour:
        return elapsed
    wall = kind.wall(stamps)
    shown = kind.from_wall(wall - np.timedelta64(1, "h")) != stamps  # not pushed on from an hour that was skipped
    ticks = wall.view(np.int64)[shown]
    if len(ticks) < 2 or (ticks[1:] <= ticks[:-1]).any():
        return elapsed
    local = strided(kind, kind.unit, ticks, local=True)
    stride = local.schedule.stride
    if stride <= hour or 24 * hour % stride or (local.stamps(local.steps(stamps)) != stamps).any():
        return elapsed
    if stride != elapsed.schedule.stride:
        return local if stride > elapsed.schedule.stride else elapsed
    keeps_to_utc = stamps[0] % stride == 0 and ticks[0] % stride != 0
    return elapsed if keeps_to_utc else local
