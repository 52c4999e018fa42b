"""The days that each step covers, which holidays and trading days are counted in."""

import numpy as np

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.durations import DAYS
from tslm.calendars.layouts import WEEKDAYS
from tslm.calendars.schedules import Even
from tslm.calendars.stamps import DAY, MONTH, month_start, weekday
from tslm.errors import DataError


def day_range(calendar: Calendar, steps: Array, by_iso_weeks: bool = False) -> tuple[Array, Array]:
    """The first day of each step's period and the day after its last. Within a day, that day.

    A weekly date may start or end its week, which is an error unless it is a Monday or `by_iso_weeks`.
    """
    calendar.require_clock()
    if not calendar.within_day:
        calendar.require_regular("Counting a period's days")
    schedule = calendar.schedule
    if calendar.within_day or not isinstance(schedule, Even):
        return _uneven_range(calendar, steps)
    if calendar.tick == "day" and schedule.stride % 7 == 0 and not (calendar.type.is_weeks or by_iso_weeks):
        _require_mondays(calendar, schedule)
    ends_there = calendar.tick == "month" and calendar.day.number < 0
    start = schedule.ticks(steps) - (schedule.stride - 1 if ends_there else schedule.lead)
    return calendar.first_days(start), calendar.first_days(start + (1 if calendar.tick == "year" else schedule.stride))


def _uneven_range(calendar: Calendar, steps: Array) -> tuple[Array, Array]:
    def days(ahead: int) -> Array:
        return calendar.wall(steps + ahead).astype("M8[D]")

    if calendar.within_day or (calendar.step_days or 0) < 7:
        return days(0), days(0) + DAY
    if calendar.step_days == DAYS["month"]:
        return month_start(days(0)), month_start(days(0).astype("M8[M]") + MONTH)
    return (days(-1) + DAY, days(0) + DAY) if calendar.day.number < 0 else (days(0), days(1))


def _require_mondays(calendar: Calendar, schedule: Even) -> None:
    day = int(weekday(np.datetime64(schedule.phase, "D")))
    if day == 0:
        return
    ending, starting = (f'.dt.to_period("W-{WEEKDAYS[each][:3].upper()}")' for each in (day, day - 1))
    if schedule.stride > 7:
        ending = f".sub(pandas.Timedelta(weeks={schedule.stride // 7 - 1})){ending}"
    raise DataError(
        f"The dates are {WEEKDAYS[day]}s, {calendar.describe()} apart. Each may start or end its period, which decides "
        f"the days that are in it. Convert the time column with {starting} if it starts there, or with {ending} if it "
        "ends there."
    )
