"""Find the weekdays and hours at which the data never occur, and tell them from times that are absent by chance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.calendars.calendar import NO_CLOCK, Calendar
from tslm.calendars.layouts import WEEKDAYS
from tslm.calendars.schedules import Even, Listed, Weekly
from tslm.calendars.stamps import TimeType, per_day

_MOST_CELLS = 30_000_000
_DENSE = 0.8  # the share of open times with data, from which an absence stands out
_CHANCE_WHEN_DENSE, _CHANCE_WHEN_SPARSE, _CHANCE_IN_DOUBT = 0.01, 1e-4, 0.05
_HOURS_HANDICAP = 20  # a single hour is less often shut than a whole day
_RARE = 0.25  # of the usual share of times with data
_SETTLING_PASSES = 6  # so many weeks or days in a row show that a time has come into use, or gone out of it
_WEEKDAYS = (*WEEKDAYS[3:], *WEEKDAYS[:3])  # from Thursday, 1970-01-01
_WEEKEND = np.array([name.startswith("S") for name in _WEEKDAYS])


class _Doubt(Exception):
    """The data do not settle whether a kind of time can occur."""


def with_weekly_pattern(even: Calendar, stamps: Array) -> Calendar:
    """The calendar less the times of the week that the data show cannot occur; irregular if they leave it open."""
    day, stride = per_day(even.tick), even.schedule.stride
    if even.tick == "day" and 1 < stride < 7:  # every second business day looks like every second day, with gaps
        daily = with_weekly_pattern(replace(even, schedule=Even()), stamps)
        return even if daily.is_even else daily
    if not (even.within_day or even.tick == "day") or day % stride:
        return even
    local = replace(even, local=even.within_day)
    ticks = local.ticks(stamps)
    phase, slots = int(ticks[0] % stride), ticks // stride
    a_day = day // stride
    slots = slots - slots.min() // (7 * a_day) * (7 * a_day)
    if slots.max() > min(_MOST_CELLS, 10_000 * len(slots)) or ((ticks - phase) % stride).any():
        return even
    present, inside = np.zeros((2, int(slots.max()) // (7 * a_day) + 1, 7, a_day), bool)
    present.reshape(-1)[slots] = True
    inside.reshape(-1)[slots.min() : slots.max() + 1] = True

    def clock(slot: int) -> str:
        return str(np.array(slot * stride + phase, f"M8[{even.tick}]").astype("M8[s]"))[11:].removesuffix(":00")

    try:
        is_open = _open_slots(present, inside, clock)
    except _Doubt as doubt:
        return replace(even, irregular=str(doubt) if even.type.has_clock else NO_CLOCK)
    if is_open.all():
        return even
    if not even.type.has_clock:
        return replace(even, irregular=NO_CLOCK)
    weekmask = "".join(str(int(each)) for each in np.roll(is_open.any(axis=1), 3))
    pattern = Weekly(stride, 7 * day, np.flatnonzero(is_open) * stride + phase, weekmask)
    hours = pattern.slots % day * 24 // day
    if even.crosses_clock_changes and ((hours < 4) | (hours == 23)).any():  # open when clocks change
        following = OpenTimes(even.type, pattern)
        return replace(even, schedule=Listed(stride, pattern.length, weekmask, (), following, (0, stamps[:1])))
    return replace(local, schedule=pattern)


@dataclass(frozen=True)
class OpenTimes:
    """The elapsed times at which the local clock shows one of a pattern's times."""

    kind: TimeType
    pattern: Weekly

    def __call__(self, tick: int, count: int) -> Array:
        pattern = self.pattern
        reach = (abs(count) // len(pattern.slots) + 2) * pattern.week // pattern.stride
        ticks = tick + pattern.stride * (np.arange(1, reach) if count > 0 else np.arange(-reach, 0))
        return ticks[np.isin(self.kind.wall(ticks).view(np.int64) % pattern.week, pattern.slots)]


def _open_slots(present: Array, inside: Array, clock: Callable[[int], str]) -> Array:
    """From (week, weekday, time of day) to (weekday, time of day). Weekdays and hours are judged alone first."""
    weeks, _, a_day = present.shape
    days, spanned = present.max(axis=2), inside.max(axis=2)
    is_open = _open_kinds(days, spanned, lambda day: f"on {_WEEKDAYS[day]}s", _WEEKEND)[:, None]
    if a_day == 1:
        return is_open
    inside = inside & days[..., None]  # a day with no data says nothing about its hours
    hours = _open_kinds(present.reshape(-1, a_day), inside.reshape(-1, a_day), lambda slot: f"at {clock(slot)}")
    is_open = is_open & hours
    both = _open_kinds(
        present.reshape(weeks, -1),
        (inside & is_open).reshape(weeks, -1),
        lambda slot: f"on {_WEEKDAYS[slot // a_day]}s at {clock(slot % a_day)}",
        doubt_once=not hours.all(),
    )
    return is_open & both.reshape(7, a_day)


def _open_kinds(
    present: Array, inside: Array, name: Callable[[int], str], usual: Array | None = None, doubt_once: bool = True
) -> Array:
    """Which kinds of time can occur, from (pass, kind): a pass is a week or a day, and `inside` has the data's span.

    Weekdays have `usual` closings, which take less evidence. With `doubt_once`, one pass is enough to raise a doubt.
    """
    inside = inside & present.any(axis=1, keepdims=True)
    passes, rows = inside.sum(axis=0), present.sum(axis=0)
    _doubt_fading(present, inside, name)
    never = (rows == 0) & (passes > 0)
    if not never.any():
        return ~never
    share, fewest = rows.sum() / passes[rows > 0].sum(), passes[never].min()
    # The chance that rows put at random would miss these kinds, or as many others.
    chance = _log_choose(passes[~never].sum(), rows.sum()) - _log_choose(passes.sum(), rows.sum())
    if usual is None or (never & ~usual).any():
        chance += _log_choose((passes > 0).sum(), never.sum())
    if usual is None:
        chance += math.log(_HOURS_HANDICAP)
    if fewest >= 2 and chance < math.log(_CHANCE_WHEN_DENSE if share >= _DENSE else _CHANCE_WHEN_SPARSE):
        if (rows > 0).sum() * (1 - share) ** fewest < _CHANCE_WHEN_DENSE:  # none of them is absent by accident
            return ~never
    elif share < _DENSE or chance >= math.log(_CHANCE_IN_DOUBT) or not (doubt_once or fewest >= 2):
        return np.ones_like(never)
    raise _Doubt(f"there is no row {name(int(never.argmax()))}, and too few to show whether there could be.")


def _doubt_fading(present: Array, inside: Array, name: Callable[[int], str]) -> None:
    """A kind of time that occurs only by exception, or that has stopped, is neither open nor shut."""
    seen = np.flatnonzero(present.any(axis=0))
    present, inside = present[:, seen], inside[:, seen]
    passes, rows = inside.sum(axis=0), present.sum(axis=0)
    if (passes - rows).max() < 3:
        return
    limit = math.log(_CHANCE_WHEN_SPARSE / len(seen))
    # An absence is as telling as the other times of its week or day are full.
    fullness = np.minimum(present.sum(axis=1) / np.maximum(inside.sum(axis=1), 1), 0.9)
    since_last = inside & ~np.logical_or.accumulate(present[::-1])[::-1]
    stopped = (since_last.sum(axis=0) >= _SETTLING_PASSES) & (np.log1p(-fullness) @ since_last < limit)
    usual, own = min((rows**2 / passes).sum() / rows.sum(), 0.9), np.minimum(rows / passes, 0.9)
    chance = -passes * (own * np.log(own / usual) + (1 - own) * np.log((1 - own) / (1 - usual)))  # Chernoff's bound
    unbroken = (present & ~np.logical_or.accumulate((inside & ~present)[::-1])[::-1]).sum(axis=0)
    rare = (own <= _RARE * usual) & (chance < limit) & (unbroken < _SETTLING_PASSES)
    if rare.any():
        at = int(rare.argmax())
        raise _Doubt(f"rows {name(seen[at])} are the exception: there are {rows[at]:,} of a possible {passes[at]:,}.")
    if stopped.any():
        at = int(stopped.argmax())
        raise _Doubt(f"rows {name(seen[at])} have stopped: the last {since_last[:, at].sum():,} are absent.")


def _log_choose(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
