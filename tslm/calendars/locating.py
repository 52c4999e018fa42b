"""Find a time that a user names among a calendar's steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from tslm.calendars.calendar import Calendar
from tslm.calendars.moments import Moment, moment
from tslm.calendars.schedules import Even
from tslm.calendars.stamps import PER_SECOND, TimeType
from tslm.errors import DataError

_MICROSECOND = np.timedelta64(1, "us")


def locate(calendar: Calendar, time: Any) -> tuple[float, float]:
    """The first and last step of a named time. If no step is in it, the first is after the last.

    A time shorter than a step is the step that holds it. Only a number can fall between steps.
    """
    schedule = calendar.schedule
    if calendar.type.form == "number":
        position = (_number(time) - schedule.ticks(0)) / schedule.stride
        return position, position
    named = in_own_terms(calendar.type, moment(time))
    if named.utc is None:
        calendar.require_clock()
    if (step := _moved_step(calendar, named)) is not None:
        return step, step
    first, last = _ticks(calendar, named)
    if not isinstance(schedule, Even):
        start, end = (int(step) for step in schedule.holding(np.array([first - 1, last])))
        lasts = (calendar.step_days or 0) >= 7 or first - schedule.ticks(end) < schedule.stride
        return (end if start == end and lasts else start + 1), end
    kind = calendar.type
    long_periods = kind.unit == "M" or kind.is_weeks  # which say themselves how long they are, however far apart
    if last - first < (kind.size if long_periods else schedule.stride):
        if not long_periods:
            return (int(schedule.holding((first + last) // 2)),) * 2
        first = last = ((first + last) // 2 - kind.start) // kind.size * kind.size + kind.start
    elif kind.is_weeks:
        first, last = first - 3, last - 3  # a week goes by its middle day
    return -((schedule.phase - first) // schedule.stride), (last - schedule.phase) // schedule.stride


def in_own_terms(kind: TimeType, named: Moment) -> Moment:
    """A named time as these times read it: a year or quarter as their fiscal one, and an instant on their clock."""
    if named.utc is not None and kind.zone is not None:
        wall = TimeType("datetime", unit="us", zone=kind.zone).wall(np.array([named.utc]).view(np.int64))[0]
        return replace(named, first=wall, last=wall)
    return named.months_earlier(kind.fiscal) if kind.fiscal and named.is_label else named


def instants(kind: TimeType, named: Moment) -> tuple[int, int]:
    """The first and last microsecond of a named time, in UTC if the times have a zone."""
    if named.utc is not None and kind.zone is not None:
        return (int(named.utc.astype(np.int64)),) * 2
    zoned = TimeType("datetime", unit="us", zone=kind.zone)
    first, end = map(int, zoned.from_wall(np.array([named.first, named.last + _MICROSECOND])))
    return first, max(first, end - 1)


def _ticks(calendar: Calendar, named: Moment) -> tuple[int, int]:
    if calendar.within_day and not calendar.local:
        first, last = (each * PER_SECOND[calendar.tick] // PER_SECOND["us"] for each in instants(calendar.type, named))
    else:
        first, last = map(int, calendar.ticks_of_wall(np.array([named.first, named.last])))
    return first, last


def _moved_step(calendar: Calendar, named: Moment) -> int | None:
    if calendar.moved is None or named.unit not in ("instant", "day") or (calendar.within_day and named.unit == "day"):
        return None
    wall = calendar.type.wall(calendar.moved.stamps).astype("M8[us]")
    steps = calendar.moved.steps[(wall >= named.first) & (wall <= named.last)]
    return int(steps[0]) if len(steps) else None


def _number(time: Any) -> float:
    try:
        return float(time)
    except (TypeError, ValueError):
        named = moment(time)
    if named.unit != "year":
        raise DataError(f"The time is a whole number, and {named} is not. Write a number.")
    return float(named.first.astype("M8[Y]").astype(np.int64) + 1970)
