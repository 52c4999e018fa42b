"""Work out the calendar from the data's distinct times, and put later frames' times on it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.calendar import FIRST_WEEKDAY, LAST_WEEKDAY, Calendar
from tslm.calendars.disguises import refuse_disguised_dates
from tslm.calendars.stamps import DAY, PER_SECOND, TimeType, month_end, typed_stamps, weekday
from tslm.calls import note
from tslm.errors import DataError

_REGULAR_SHARE = 0.01
_DOUBTFUL_SHARE = 0.1
_PERIOD_TICKS = {
    **{letter: ("month", "M", size) for letter, size in [("Y", 12), ("A", 12), ("Q", 3), ("M", 1)]},
    **{"W": ("day", "D", 7), "D": ("day", "D", 1), "B": ("weekday", "B", 1)},
    **{"h": ("s", "s", 3600), "min": ("s", "s", 60)},
    **{unit: (unit, unit, 1) for unit in PER_SECOND},
}


def infer_calendar(kind: TimeType, stamps: Array, name: str, freq: Any = None) -> tuple[Calendar, Array]:
    """The calendar of sorted distinct stamps, and their steps. `freq` is the index's own, if it has one."""
    if kind.form == "number":
        refuse_disguised_dates(stamps, name)
        calendar = _strided(kind, "year" if stamps[0] >= 1500 and stamps[-1] <= 2500 else "count", stamps)
    elif kind.form == "period":
        calendar = _of_periods(kind, stamps)
    elif isinstance(freq, pd.offsets.Tick) and not isinstance(freq, pd.offsets.Day) and (kind.zone or len(stamps) < 2):
        calendar = _strided(kind, kind.unit, _continued(kind, stamps, freq))
    else:
        calendar = _of_dates(kind, stamps if freq is None else _continued(kind, stamps, freq))
    steps = calendar.steps(stamps)
    share = len(steps) / (int(steps[-1]) - int(steps[0]) + 1)
    if share < _DOUBTFUL_SHARE:
        gaps = np.diff(steps)
        widest, closest = (" to ".join(calendar.labels(steps[at : at + 2])) for at in (gaps.argmax(), gaps.argmin()))
        facts = (
            f"only {100 * share:.2g}% of the steps of {calendar.describe()} in `{name}` are occupied (the widest "
            f"gap is {widest}, the narrowest {closest}). Mend any stray time, or round the times with "
            "`.dt.round()` or `.dt.to_period()`."
        )
        if share < _REGULAR_SHARE:
            calendar = replace(calendar, irregular=facts)
        elif kind.form in ("date", "datetime"):
            note(f"The time step may not be the one you meant: {facts}")
    return calendar, steps


def calendar_of_type(kind: TimeType, stamps: Array) -> Calendar:
    """A calendar for times that are only a predictor, which needs to keep no pattern."""
    if kind.form == "period":
        return _of_periods(kind, stamps if len(stamps) else np.zeros(1, np.int64))
    if kind.form == "date" or not (kind.wall(stamps).view(np.int64) % kind.per_day).any():
        return Calendar(kind, "day")
    return Calendar(kind, kind.unit, PER_SECOND[kind.unit])


def steps_on(calendar: Calendar, kind: TimeType, stamps: Array, name: str) -> Array:
    """The steps of a later frame's distinct stamps, which may be of another type than the training data's."""
    own = calendar.type
    if kind == own:
        steps = calendar.steps(stamps)
        fits = calendar.stamps(steps) == stamps
    elif "number" in (kind.form, own.form):
        raise DataError(f"`{name}` holds {kind.form}s, but the model's time holds {own.form}s. Give it the same type.")
    else:
        steps, fits = _converted(calendar, kind, stamps)
    if not fits.all():
        time = pd.Index(kind.array(stamps[~fits][:1]))[0]
        example = " and ".join(calendar.labels(steps[~fits][0] + np.arange(2)))
        raise DataError(
            f"`{name}` has {time}, which is not on the model's calendar (step: {calendar.describe()}; its times are "
            f"like {example}). Build the future with new_data()."
        )
    return steps


def _converted(calendar: Calendar, kind: TimeType, stamps: Array) -> tuple[Array, Array]:
    own = calendar.type
    if kind.form == "period":
        given = _of_periods(kind, stamps)
        wall, same_length = given.wall(given.steps(stamps)), given.step_days == calendar.step_days
    else:
        wall, same_length = kind.wall(stamps), True
    if own.form == "period":
        steps = calendar.steps(pd.DatetimeIndex(wall.astype("M8[us]")).to_period(own.dtype.freq).asi8)
        at_edge = (calendar.wall(steps) == wall) | (calendar.day_range(steps)[1] - DAY == wall) & (
            calendar.tick not in PER_SECOND
        )
        return steps, at_edge & same_length
    if kind.zone is not None and own.zone is not None:
        wall = replace(kind, zone=own.zone).wall(stamps)
        instants = stamps.view(f"M8[{kind.unit}]")
        steps = calendar.steps(instants.astype(f"M8[{own.unit}]").view(np.int64))
    else:
        steps = calendar.steps(own.from_wall(wall))
    if kind.form == "period" and calendar.tick not in PER_SECOND:
        return steps, (calendar.day_range(steps)[0] == wall) & same_length
    return steps, (calendar.wall(steps) == wall) & same_length


def _continued(kind: TimeType, stamps: Array, freq: Any) -> Array:
    """Enough times at the index's frequency for the pattern to show."""
    if len(stamps) >= 20:
        return stamps
    return typed_stamps(pd.date_range(kind.array(stamps)[0], periods=20, freq=freq, unit=kind.unit)).raw


def _stride(ticks: Array) -> int:
    gaps = ticks[1:] - ticks[:-1]
    if not len(gaps):
        return 1
    return int(gaps[0]) if (gaps == gaps[0]).all() else int(np.gcd.reduce(gaps))


def _strided(kind: TimeType, tick: str, ticks: Array, **pattern: Any) -> Calendar:
    stride = _stride(ticks)
    # Weeks start on the Monday before 1970-01-01, a Thursday.
    shift = 3 if tick == "day" and stride % 7 == 0 else 0
    phase = (int(ticks[0]) + shift) % stride - shift
    aligned = (tick == "month" and 12 % stride == 0) or (tick == "day" and stride == 7)
    return Calendar(kind, tick, stride, phase, phase + shift if aligned else 0, **pattern)


def _of_periods(kind: TimeType, ordinals: Array) -> Calendar:
    freq = kind.dtype.freq
    code = str(kind.dtype).removeprefix("period[").rstrip("]").lstrip("0123456789").partition("-")[0]
    tick, base, size = _PERIOD_TICKS[code]
    offset = 0 if size == 1 else pd.Period(ordinal=0, freq=freq).asfreq(base, "start").ordinal
    stride = size * (1 if freq.n == 1 else math.gcd(freq.n, _stride(ordinals) if len(ordinals) > 1 else 0))
    shift = 3 if code == "W" else 0
    phase = (int(ordinals[0]) * size + offset + shift) % stride - shift
    return Calendar(kind, tick, stride, phase, scale=(size, offset))


def _of_dates(kind: TimeType, stamps: Array) -> Calendar:
    if len(stamps) == 1:
        return Calendar(kind, "day" if kind.form == "date" else kind.unit, irregular="there is only one time.")
    closest = (stamps[1:] - stamps[:-1]).min() / kind.per_day
    if closest >= 0.9:
        wall = kind.wall(stamps)
        days = wall.astype("M8[D]")
        clocks = (wall - days).view(np.int64)
        # A midnight that summer time skips is shown as 01:00.
        if clocks.min() == clocks.max() or (
            kind.zone is not None and (kind.from_wall(days + (wall - days).min()) == stamps).all()
        ):
            return _of_days(kind, days, int(clocks.min()), monthly=closest >= 25)
    return _strided(kind, kind.unit, stamps)


def _of_days(kind: TimeType, days: Array, clock: int, monthly: bool) -> Calendar:
    ticks = days.view(np.int64)
    if monthly:
        months = days.astype("M8[M]")
        starts, ends = months.astype("M8[D]"), month_end(months)
        latest = int((days - starts).view(np.int64).max())
        for day, expected in [(31, ends), (latest + 1, np.minimum(starts + latest * DAY, ends))]:
            if (days == expected).all():
                return _strided(kind, "month", months.view(np.int64), day=day, clock=clock)
        for day, edge, roll in [(FIRST_WEEKDAY, starts, "forward"), (LAST_WEEKDAY, ends, "backward")]:
            if _stride(ticks) % 7 and (days == np.busday_offset(edge, 0, roll=roll)).all():  # type: ignore[call-overload]
                return _strided(kind, "month", months.view(np.int64), day=day, clock=clock)
    weekdays = np.bincount(weekday(days), minlength=7)
    if weekdays[:5].all() and not weekdays[5:].any() and ticks[-1] - ticks[0] >= 18:
        return Calendar(kind, "weekday", clock=clock)
    return _strided(kind, "day", ticks, clock=clock)
