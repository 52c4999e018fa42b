"""Where steps lie in their day, week or year, in the words and colours that plots use."""

from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from tslm.arguments import is_whole
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import cycle_of, default_period
from tslm.calendars.layouts import MONTHS, WEEKDAYS
from tslm.calendars.stamps import weekday
from tslm.errors import TSLMError
from tslm.plots.canvas import draw_points, style

# For each period: numpy's units for it and for its seasons, what those are called, and their names.
_BY_THE_CLOCK = {
    "year": ("Y", "M", "Month", [name[:3] for name in MONTHS]),
    "month": ("M", "D", "Day of the month", [str(day) for day in range(1, 32)]),
    "week": ("D", "D", "Day of the week", [name[:3] for name in WEEKDAYS]),
    "day": ("D", "h", "Hour of the day", [str(hour) for hour in range(24)]),
    "hour": ("h", "m", "Minute of the hour", [str(minute) for minute in range(60)]),
}
_FEW_SEASONS = 7


@dataclass(frozen=True)
class Seasons:
    """For each step: its `places` in the period, whose whole part is its season, and which of the `cycles` it is in."""

    places: Array
    cycles: Array  # a number or a date, which is also the cycle's name
    all_names: list[str]
    label: str
    cycle_label: str

    @property
    def codes(self) -> Array:
        return self.places.astype(int)

    @property
    def names(self) -> dict[int, str]:
        """Of the seasons that occur."""
        return {code: self.all_names[code] for code in np.unique(self.codes).tolist()}


def seasons_of(calendar: Calendar, steps: Array, period: Any, what: str) -> Seasons:
    """`period` is a span such as `"week"`, a number of steps, or None for the usual one."""
    calendar.require_regular(what)
    if period is not None and not isinstance(period, str):
        if not is_whole(period, 2) or period > 1000:
            raise TSLMError(f'`period` must be a span such as "week", or from 2 to 1,000 steps, not {period!r}.')
        return _counted(steps, int(period))
    name = default_period(calendar) if period is None else period.strip().lower().removeprefix("1 ")
    if (period is None and calendar.step_days is None) or calendar.steps_in(name) < 2:
        within = "" if period is None else f" within {period!r}"
        raise TSLMError(f"Data with a step of {calendar.describe()} have no seasons{within}, which {what} needs.")
    if name not in _BY_THE_CLOCK:
        return seasons_of(calendar, steps, float(calendar.steps_in(name)), what)
    if name == "year" and (calendar.step_days or 0) >= 7 and (cycle := cycle_of(calendar, name)).seasons:
        return _of_the_year(calendar, steps, cycle.season_of(steps), cycle.seasons)
    calendar.require_clock()
    return _by_the_clock(calendar.middles(steps).astype("M8[s]"), name)


def _counted(steps: Array, length: int) -> Seasons:
    cycles = steps // length
    return Seasons(steps % length, cycles - cycles.min() + 1, _numbered(length), "Season", "Cycle")


def _of_the_year(calendar: Calendar, steps: Array, codes: Array, count: int) -> Seasons:
    midyear = calendar.wall(steps).astype("M8[D]") + (183 - 365 * codes // count).astype("m8[D]")
    known = {4: (_numbered(4, "Q"), "Quarter"), 12: (_BY_THE_CLOCK["year"][3], "Month"), 52: (_numbered(52), "Week")}
    return Seasons(codes, midyear.astype("M8[Y]"), *known.get(count, (_numbered(count), "Season")), "Year")


def _by_the_clock(wall: Array, period: str) -> Seasons:
    outer, inner, label, names = _BY_THE_CLOCK[period]
    cycles, seasons = wall.astype(f"M8[{outer}]"), wall.astype(f"M8[{inner}]")
    if period == "week":
        cycles = cycles - weekday(wall).astype("m8[D]")
    start, end = (each.astype(wall.dtype) for each in (seasons, seasons + np.array(1, f"m8[{inner}]")))
    places = (seasons - cycles.astype(seasons.dtype)).astype(int) + (wall - start) / (end - start)
    return Seasons(places, cycles, names, label, "Week from" if period == "week" else period.capitalize())


def _numbered(count: int, prefix: str = "") -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def draw_by_season(axes: Axes, x: Array, y: Array, seasons: Seasons) -> dict[str, Any]:
    """Points in their seasons' colours. Returns the legend's entries."""
    codes, count, entries = seasons.codes, len(seasons.all_names), {}
    for code, name in seasons.names.items():
        colour = style(code)["color"] if count <= _FEW_SEASONS else mpl.colormaps["turbo"](0.04 + 0.92 * code / count)
        points = draw_points(axes, x[codes == code], y[codes == code], colour, len(x))
        if code % -(-count // 12) == 0:
            entries[name] = points
    return entries
