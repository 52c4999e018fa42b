"""A calendar: the type of the times, and the rule that makes steps of them."""

import contextlib
import json
from fractions import Fraction
from typing import Any

import pandas as pd

from tslm.calendars.calendar import Calendar, Moved
from tslm.calendars.declared import Freq, OffsetTimes, freq_from, freq_settings
from tslm.calendars.month_days import MonthDay
from tslm.calendars.patterns import OpenTimes
from tslm.calendars.schedules import Even, Listed, Schedule, Weekly
from tslm.calendars.stamps import TimeType, period_type
from tslm.storage.archive import Record, checked
from tslm.storage.values import Unstorable, read_zone, store_zone


def store_calendar(calendar: Calendar) -> Record:
    kind, moved = calendar.type, calendar.moved
    return {
        "times": kind.form,
        "period": kind.dtype and str(kind.dtype),
        "unit": kind.unit,
        "zone": store_zone(kind.zone),
        "has_local_clock": kind.has_clock,
        "tick": calendar.tick,
        "ticks_are_local": bool(calendar.local),
        "schedule": _store_schedule(calendar.schedule),
        "day_of_month": [int(calendar.day.number), calendar.day.among],
        "time_of_day": int(calendar.clock),
        "moved": moved and {"steps": moved.steps, "times": moved.stamps},
        "freq": _store_freq(calendar.freq),
        "irregular": calendar.irregular,
    }


def read_calendar(stored: Record) -> Calendar:
    kind = TimeType(
        stored["times"], None, stored["unit"], read_zone(stored["zone"]), has_clock=stored["has_local_clock"]
    )
    if stored["period"]:
        kind = period_type(pd.PeriodDtype(stored["period"]))
    moved, freq = stored["moved"], stored["freq"] and freq_from(stored["freq"])
    return Calendar(
        kind,
        stored["tick"],
        _read_schedule(stored["schedule"], kind, freq),
        stored["ticks_are_local"],
        MonthDay(*stored["day_of_month"]),
        stored["time_of_day"],
        moved and Moved(checked(moved["steps"], "i", None), checked(moved["times"], "i", len(moved["steps"]))),
        freq,
        stored["irregular"],
    )


def _store_freq(freq: Freq) -> Any:
    if freq is None or isinstance(freq, int):
        return freq
    with contextlib.suppress(TypeError, ValueError):
        stored, start = json.loads(json.dumps(freq_settings(freq), default=int)), pd.Timestamp("2001-02-03 04:05")
        if start + freq_from(stored) == start + freq:
            return stored
    raise Unstorable(f"The frequency {freq!r} cannot be saved. Fit with one of pandas' plain offsets, or with none.")


def _store_schedule(schedule: Schedule) -> Record:
    stride = {"stride": int(schedule.stride)}
    if isinstance(schedule, Even):
        return {"rule": "even", **stride, "phase": int(schedule.phase), "lead": int(schedule.lead)}
    if isinstance(schedule, Weekly):
        return {
            "rule": "weekly",
            **stride,
            "week": int(schedule.week),
            "slots": schedule.slots,
            "weekmask": schedule.weekmask,
        }
    following = schedule.following
    assert isinstance(following, OpenTimes | OffsetTimes)
    return {
        "rule": "listed",
        **stride,
        "mean_step": [int(each) for each in schedule.length.as_integer_ratio()],
        "weekmask": schedule.weekmask,
        "first_step": int(schedule.known[0]),
        "ticks": schedule.known[1],
        "local_pattern": _store_schedule(following.pattern) if isinstance(following, OpenTimes) else None,
        "offset_unit": following.unit if isinstance(following, OffsetTimes) else None,
    }


def _read_schedule(stored: Record, kind: TimeType, freq: Freq) -> Any:
    if stored["rule"] == "even":
        return Even(stored["stride"], stored["phase"], stored["lead"])
    if stored["rule"] == "weekly":
        return Weekly(stored["stride"], stored["week"], checked(stored["slots"], "i", None), stored["weekmask"])
    pattern, known = stored["local_pattern"], (stored["first_step"], checked(stored["ticks"], "i", None))
    following = (
        OpenTimes(kind, _read_schedule(pattern, kind, freq)) if pattern else OffsetTimes(freq, stored["offset_unit"])
    )
    holidays = () if pattern else tuple(getattr(freq, "holidays", None) or ())
    return Listed(stored["stride"], Fraction(*stored["mean_step"]), stored["weekmask"], holidays, following, known)
