"""Times that keep to a calendar but for a few, such as weekly dates that a holiday moves by a day."""

from collections.abc import Iterator

import numpy as np

from tslm.arrays import Array, commonest
from tslm.calendars.calendar import Calendar
from tslm.calendars.even import SHORTEST_MONTH, even_calendar
from tslm.calendars.month_days import likely_month_days
from tslm.calendars.stamps import TimeType, per_day

MOST_MOVED = 0.3  # of the times
FURTHEST_MOVE = 4.1  # days: a long weekend, and a change of the clocks
_RECENT = 13  # times, which decide the future where the rule has changed
_NEW_RULE = 3  # so many last times in a row off the rule may be the start of another


def nearest_steps(calendar: Calendar, stamps: Array) -> tuple[Array, Array]:
    """The step whose usual time is nearest to each stamp, and the days between them."""
    around = calendar.steps(stamps) + np.array([[0], [-1], [1]])
    kind = calendar.type
    usual = kind.instants(calendar.usual_stamps(around.ravel())).reshape(around.shape)
    distances = np.abs(usual - kind.instants(stamps)).view(np.int64) / per_day(kind.unit)
    nearest = distances.argmin(axis=0)[None]
    return np.take_along_axis(around, nearest, 0)[0], np.take_along_axis(distances, nearest, 0)[0]


def calendar_with_moves(even: Calendar, stamps: Array) -> tuple[Calendar, Array] | None:
    """A coarser calendar on which each time has a step to itself and most are where they belong, and their steps."""
    kind = even.type
    if kind.form == "number" or kind.unit == "M" or kind.is_weeks or len(stamps) < 4:
        return None
    for judged in dict.fromkeys((min(_RECENT, len(stamps)), len(stamps))):
        rules = [typical for typical in _rules(kind, stamps, judged) if typical[-_NEW_RULE:].any()]
        for typical in sorted(rules, key=lambda typical: (-typical[-judged:].sum(), -typical.sum())):
            if typical[-judged:].mean() < 1 - MOST_MOVED or typical.all():
                break
            calendar = even_calendar(kind, stamps[typical])
            if typical.mean() < 1 - MOST_MOVED and (calendar.step_days or 0) < 7:  # only a publisher's day may change
                continue
            steps, days = nearest_steps(calendar, stamps)
            if days.max() <= FURTHEST_MOVE and (gaps := np.diff(steps)).min() > 0 and np.median(gaps) == 1:
                return calendar.with_moved(steps, stamps), steps
    return None


def _rules(kind: TimeType, stamps: Array, judged: int) -> Iterator[Array]:
    """For each rule that the last `judged` times suggest, which times keep to it."""
    wall = kind.wall(stamps)
    for ticks in (wall.view(np.int64), kind.instants(stamps).view(np.int64)):
        gaps = np.sort(np.diff(ticks))
        for gap in {commonest(gaps), int(gaps[len(gaps) // 2]), int(ticks[-1] - ticks[0]) // len(gaps)} - {0}:
            yield ticks % gap == commonest(ticks[-judged:] % gap)
    days = wall.astype("M8[D]")
    if np.diff(days[-judged:].view(np.int64)).min() >= SHORTEST_MONTH / 2:
        clocks = (wall - days).view(np.int64)
        for day in likely_month_days(days[-judged:]):
            yield (days == day.within(days.astype("M8[M]"))) & (clocks == commonest(clocks))
