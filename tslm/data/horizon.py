"""How far ahead, and from where: the horizon `h` and the origins of a backtest."""

from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import is_whole, whole
from tslm.arrays import Array, ranges, tabulate
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import season_steps
from tslm.calendars.spans import Span, span_of
from tslm.data.panel import Panel
from tslm.errors import TSLMError


def read_span(value: Any, calendar: Calendar, name: str = "h") -> Span:
    """A count of steps, or text such as `"2 years"`."""
    calendar.require_regular(f"`{name}`")
    advice = f'Write a count of steps, {name}=8, or a span, {name}="2 years".'
    if isinstance(value, str):
        try:
            span = span_of(calendar, value)
        except TSLMError as error:
            raise TSLMError(f"`{name}`: {error}") from None
        if span.count < 1:
            raise TSLMError(f"{name}={value!r} is shorter than the data's step of {calendar.describe()}. {advice}")
        return span
    if not is_whole(value):
        raise TSLMError(f"`{name}` must be a whole number from 1, not {value!r}. {advice}")
    return Span(min(int(value), 2**62))


def horizon(value: Any, calendar: Calendar, series: int, name: str = "h") -> Span:
    """How far to forecast: two seasonal periods by default."""
    span = read_span(2 * season_steps(calendar) if value is None else value, calendar, name)
    limits.check(span.count, limits.HORIZON, f"`{name}` asks for {{}} steps", "Forecast fewer steps.")
    limits.check_rows(span.count * series, "Forecast fewer steps or fewer series at a time.")
    return span


def ends_after(span: Span, calendar: Calendar, last: Array) -> Array:
    """The last step within the span after each of `last`, and one step on at least."""
    if not span.varies:
        return last + span.count
    return np.maximum(tabulate(lambda each: span.after(calendar, each), last), last + 1)


def growing_origins(panel: Panel, init: Any, step: Any) -> tuple[Array, Array, Array]:
    """Training sets of `init`, `init + step`, … steps: the number from 1, series and last step of each, in that order.

    A series shorter than `init` gets one set, which ends before the series starts.
    """
    calendar = panel.calendar
    length, stride = read_span(init, calendar, "init"), read_span(step, calendar, "step")
    first_ends = ends_after(length, calendar, panel.first - 1)
    short = first_ends > panel.last
    counts = np.where(short, 1, _spans_within(stride, calendar, first_ends, panel.last) + 1)
    limits.check_rows(counts.sum(), "Raise `step` or `init`.")
    numbers = ranges(np.ones_like(counts), counts)
    order = numbers.argsort(kind="stable")
    numbers, series = numbers[order], np.repeat(np.arange(len(counts)), counts)[order]
    ends = stride.after(calendar, first_ends[series], numbers - 1)
    return numbers, series, np.where(short[series], panel.first[series] - 1, ends)


def require_an_origin(panel: Panel, init: Any, series: Array, ends: Array) -> None:
    """Refuse growing origins at which every series was too short."""
    if (ends < panel.first[series]).all():
        longest = (panel.last - panel.first).max() + 1
        raise TSLMError(f"init={init!r} is longer than every series: the longest has {longest} steps.")


def _spans_within(span: Span, calendar: Calendar, start: Array, end: Array) -> Array:
    """How many whole spans after each `start` end by `end`."""
    counts = np.maximum(end - start, 0) // span.count
    while span.varies and (over := (span.after(calendar, start, counts) > end) & (counts > 0)).any():
        counts = counts - over
    while span.varies and (room := span.after(calendar, start, counts + 1) <= end).any():
        counts = counts + room
    return counts


def last_origins(panel: Panel, origins: Any, step: Any, h: Span, first: int, last: int) -> tuple[Array, Array, Array]:
    """The last origins that leave `h`, the same dates for all series, as `growing_origins` gives them."""
    calendar, count, size = panel.calendar, whole(origins, "origins"), len(panel.starts)
    stride, length = read_span(step, calendar, "step"), last - first + 1
    limits.check_rows(count * size, "Use fewer origins.")
    fits = (count - 1) * stride.count + h.count < 2 * length  # or the exact dates could be past any calendar
    ends = stride.after(calendar, h.after(calendar, last, -1), np.arange(1 - count, 1)) if fits else None
    if ends is None or ends[0] < first:
        raise TSLMError(
            f"The data's {length} steps are too few for origins={count}, step={stride.count} and h={h.count}. "
            "Lower one of them."
        )
    return np.repeat(np.arange(1, count + 1), size), np.tile(np.arange(size), count), ends.repeat(size)
