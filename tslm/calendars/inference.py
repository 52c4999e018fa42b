"""Work out the calendar from the data's distinct times. Where they do not settle it, it is marked irregular."""

from dataclasses import replace

import numpy as np

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.disguises import refuse_disguised_dates
from tslm.calendars.even import even_calendar
from tslm.calendars.moved import calendar_with_moves
from tslm.calendars.patterns import with_weekly_pattern
from tslm.calendars.stamps import TimeType
from tslm.calls import note

_REGULAR_SHARE = 0.01
_DOUBTFUL_SHARE = 0.1
_FULL_SHARE = 0.6  # of the gaps: where so many are one step, that is the step
_CLUSTERED_SHARE = 0.8


def infer_calendar(kind: TimeType, stamps: Array, name: str) -> tuple[Calendar, Array]:
    """The calendar of sorted distinct stamps, and their steps."""
    if kind.form == "number":
        refuse_disguised_dates(stamps, name)
    even = even_calendar(kind, stamps)
    even_steps = even.steps(stamps)
    if int(even_steps[-1]) - int(even_steps[0]) + 1 == len(stamps):
        return even, even_steps
    calendar = with_weekly_pattern(even, stamps) if even.is_even else even
    steps = even_steps if calendar is even else calendar.steps(stamps)
    if calendar.irregular or not is_full(np.diff(steps)):
        if coarser := calendar_with_moves(even, stamps):
            return _patterned_with_moves(*coarser, stamps, name)
        if doubt := spacing_doubt(even, even_steps) or calendar.irregular or spacing_doubt(calendar, steps):
            return irregular(even, name, doubt), even_steps
    share = len(steps) / (int(steps[-1]) - int(steps[0]) + 1)
    if share < _DOUBTFUL_SHARE:
        gaps = np.diff(steps)
        widest, closest = (" to ".join(calendar.labels(steps[at : at + 2])) for at in (gaps.argmax(), gaps.argmin()))
        facts = (
            f"only {100 * share:.2g}% of the steps of {calendar.describe()} are occupied (the widest gap is {widest}, "
            f"the narrowest {closest})."
        )
        if share < _REGULAR_SHARE:
            return irregular(even, name, facts), even_steps
        if kind.form in ("date", "datetime"):
            note(f"The time step may not be the one you meant: {_explained(calendar, name, facts)}")
    return calendar, steps


def irregular(calendar: Calendar, name: str, facts: str) -> Calendar:
    return replace(calendar, irregular=_explained(calendar, name, facts))


def _explained(calendar: Calendar, name: str, facts: str) -> str:
    if calendar.type.form == "number":
        return f"in `{name}`, {facts} Mend any stray time, or give the step: freq={calendar.schedule.stride}."
    if not calendar.type.has_clock:
        return f"in `{name}`, {facts}"
    offsets, tidying = (
        ('"h" or "bh"', "round the times with `.dt.round()` or `.dt.to_period()`")
        if calendar.within_day
        else ('"D", "B" or "SMS"', "give each its week or month with `.dt.to_period()`")
    )
    return (
        f"in `{name}`, {facts} Say which times can occur with `freq=`, such as {offsets}. Or mend any stray time, "
        f"or {tidying}."
    )


def is_full(gaps: Array) -> bool:
    return bool(np.count_nonzero(gaps == 1) >= _FULL_SHARE * len(gaps))


def usual_gap(gaps: Array) -> int | None:
    """The gap of several steps that these keep to, as times that are absent by chance would not."""
    if not len(gaps) or is_full(gaps):
        return None
    usual = int(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2])
    shorter, near = (gaps < 0.75 * usual).sum(), (np.abs(gaps - usual) <= 0.25 * usual).sum()
    clustered = near >= max(_CLUSTERED_SHARE * (near + shorter), 5 if usual == 2 else 3)
    lacks_single_steps = gaps.min() > 1 and len(gaps) / gaps.mean() > 7  # by chance there would be seven
    return usual if usual > 1 and (clustered or lacks_single_steps) else None


def spacing_doubt(calendar: Calendar, steps: Array) -> str:
    gaps = np.diff(steps)
    if (usual := usual_gap(gaps)) is None:
        return ""
    at = int((gaps % usual != 0).argmax())
    first, second = calendar.labels(steps[at : at + 2])
    return (
        f"the times are mostly {usual:,} steps of {calendar.describe()} apart, but not evenly: "
        f"from {first} to {second} is {gaps[at]:,}."
    )


def _patterned_with_moves(calendar: Calendar, steps: Array, stamps: Array, name: str) -> tuple[Calendar, Array]:
    usual = calendar.usual_stamps(steps)
    patterned = with_weekly_pattern(replace(calendar, moved=None), usual)
    if patterned.irregular:
        return irregular(calendar, name, patterned.irregular), steps
    steps = patterned.steps(usual)
    return patterned.with_moved(steps, stamps), steps


def with_series_checked(calendar: Calendar, name: str, gaps: Array) -> Calendar:
    """Series that each keep to other days or hours look, taken together, like one with a shorter step.

    `gaps` are the steps between each series' own rows.
    """
    if calendar.irregular or calendar.freq is not None or (usual := usual_gap(gaps)) is None:
        return calendar
    facts = (
        f"each series has its rows about {usual:,} steps of {calendar.describe()} apart, but the series keep to "
        "different times, and all share one calendar. Fit those that differ separately."
    )
    return irregular(calendar, name, facts)
