"""How far ahead, and from where: the horizon `h` and the origins of a backtest."""

from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import is_number, whole
from tslm.arrays import Array, ranges
from tslm.calendars.calendar import Calendar
from tslm.data.panel import Panel
from tslm.errors import TSLMError


def step_count(value: Any, calendar: Calendar, name: str = "h") -> int:
    """A count of steps, given as a count or as a span such as `"2 years"`."""
    calendar.require_regular(f"`{name}`")
    advice = f'Write a count of steps, {name}=8, or a span, {name}="2 years".'
    if isinstance(value, str):
        try:
            count = round(calendar.steps_in(value))
        except TSLMError as error:
            raise TSLMError(f"`{name}`: {error}") from None
        if count < 1:
            raise TSLMError(f"{name}={value!r} is shorter than the data's step of {calendar.describe()}. {advice}")
        return count
    if not (is_number(value) and value >= 1 and value % 1 == 0):
        raise TSLMError(f"`{name}` must be a whole number from 1, not {value!r}. {advice}")
    return min(int(value), 2**62)


def horizon(value: Any, calendar: Calendar, series: int, name: str = "h") -> int:
    """The steps to forecast: two seasonal periods by default."""
    count = step_count(2 * calendar.season_steps if value is None else value, calendar, name)
    limits.check(count, limits.HORIZON, f"`{name}` asks for {{}} steps", "Forecast fewer steps.")
    limits.check_rows(count * series, "Forecast fewer steps or fewer series at a time.")
    return count


def growing_origins(panel: Panel, init: Any, step: Any, partial: bool = False) -> tuple[Array, Array, Array]:
    """Training sets of `init`, `init + step`, … steps: the number from 1, series and last step of each, in that order.

    A series shorter than `init` gets one set, which ends before the series starts.
    """
    init, step = step_count(init, panel.calendar, "init"), step_count(step, panel.calendar, "step")
    lengths = panel.last - panel.first + 1
    counts = np.maximum((lengths - init) // step + 1, 0)
    if not (counts.any() or partial):
        raise TSLMError(f"init={init} is longer than every series: the longest has {lengths.max()} steps.")
    limits.check_rows(counts.sum(), "Raise `step` or `init`.")
    short, counts = counts == 0, np.maximum(counts, 1)
    numbers = ranges(np.ones_like(counts), counts)
    order = numbers.argsort(kind="stable")
    numbers, series = numbers[order], np.repeat(np.arange(len(counts)), counts)[order]
    return numbers, series, panel.first[series] - 1 + np.where(short[series], 0, init + (numbers - 1) * step)


def last_origins(panel: Panel, origins: Any, step: Any, h: int, first: int, last: int) -> tuple[Array, Array, Array]:
    """The last origins that leave `h` steps, the same dates for all series, as `growing_origins` gives them."""
    count, step = whole(origins, "origins"), step_count(step, panel.calendar, "step")
    latest, size = last - h, len(panel.starts)
    if latest - (count - 1) * step < first:
        length = last - first + 1
        raise TSLMError(
            f"The data's {length} steps are too few for origins={count}, step={step} and h={h}. Lower one of them."
        )
    limits.check_rows(count * size, "Use fewer origins.")
    numbers = np.repeat(np.arange(1, count + 1), size)
    return numbers, np.tile(np.arange(size), count), latest - (count - numbers) * step
