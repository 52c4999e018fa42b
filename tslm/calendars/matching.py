"""Put times on a calendar that is already settled: a later frame's on the fit's, or any on a declared one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.coverage import day_range
from tslm.calendars.moved import FURTHEST_MOVE, MOST_MOVED, nearest_steps
from tslm.calendars.stamps import DAY, TimeType
from tslm.errors import DataError


def steps_on(
    calendar: Calendar, kind: TimeType, stamps: Array, name: str, declared: bool = False
) -> tuple[Calendar, Array]:
    """The steps of sorted distinct stamps, which may be of another type, and the calendar that gives them back."""
    own, fits = (
        (stamps, np.ones(len(stamps), bool)) if kind == calendar.type else _converted(calendar, kind, stamps, name)
    )
    steps = calendar.steps(own)
    off = calendar.usual_stamps(steps) != own
    moved = _as_moved(calendar, own, off) if off.any() else None
    if moved is not None:
        steps, off = moved, np.zeros_like(off)
    if (off := off | ~fits).any():
        time = pd.Index(kind.array(stamps[off][:1]))[0]
        example = " and ".join(calendar.labels(steps[off][0] + np.arange(2)))
        whose, cure = ("the calendar of `freq`", "Mend the time, or give another `freq`.")
        if not declared:
            whose, cure = "the model's calendar", "Build the future with new_data(), or fit with a `freq=` that has it."
        raise DataError(
            f"`{name}` has {time}, which is not on {whose} (step: {calendar.describe()}; its times are like "
            f"{example}). {cure}"
        )
    return calendar if moved is None and calendar.moved is None else calendar.with_moved(steps, own), steps


def _as_moved(calendar: Calendar, stamps: Array, off: Array) -> Array | None:
    """The steps, if the times that are `off` the calendar are known to have moved or are few and near their own."""
    kind, known = calendar.type, calendar.moved
    if kind.form == "number" or kind.unit == "M" or kind.is_weeks or calendar.irregular:
        return None
    if known is None and (calendar.step_days or 0) < 7:
        return None
    steps, days = nearest_steps(calendar, stamps)
    new = off if known is None else off & ~np.isin(stamps, known.stamps)
    few = new.sum() <= max(MOST_MOVED * len(stamps), 0 if known is None else 2)
    return steps if few and (days[new] <= FURTHEST_MOVE).all() and (steps[1:] > steps[:-1]).all() else None


def _converted(calendar: Calendar, kind: TimeType, stamps: Array, name: str) -> tuple[Array, Array]:
    """Stamps of the calendar's own type, and which of them mean the same time."""
    own = calendar.type
    if "number" in (kind.form, own.form):
        raise DataError(f"`{name}` holds {kind.form}s, but the model's time holds {own.form}s. Give it the same type.")
    if kind.form == own.form == "period" and kind.fiscal != own.fiscal:
        raise DataError(
            f"`{name}` holds {kind.dtype}, but the model's time holds {own.dtype}, whose years start in another month. "
            f'Give it the same type: pandas.PeriodIndex(labels, freq="{str(own.dtype)[7:-1]}").'
        )
    if kind.zone is not None and own.zone is not None:
        converted = own.from_instants(kind.instants(stamps))
        return converted, own.instants(converted) == kind.instants(stamps)
    wall = kind.wall(stamps)
    converted = own.from_wall(wall)
    if kind.form == "period" and not calendar.within_day:  # a Period stands for the step that has the same days
        steps = calendar.steps_of_wall(wall)
        first, end = day_range(replace(calendar, irregular=""), steps, by_iso_weeks=True)
        following = kind.wall(stamps + kind.dtype.freq.n)
        return calendar.stamps(steps), (first == wall) & ((end == following) | (kind.unit == "B"))
    same = own.wall(converted) == wall
    if own.form == "period" and not calendar.within_day:  # a date stands for the Period that it starts or ends
        same |= own.wall(converted + own.dtype.freq.n) - DAY == wall
    return converted, same
