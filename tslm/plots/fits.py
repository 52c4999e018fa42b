"""Plots of fitted values and residuals."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tslm.arguments import one_of
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import cycle_of, default_period, season_steps
from tslm.calendars.stamps import weekday
from tslm.calendars.time_text import MONTHS, WEEKDAYS
from tslm.calls import note
from tslm.contract.envelope import Envelope
from tslm.data.keys import Keys
from tslm.errors import TSLMError
from tslm.plots.canvas import INK, MOST_SERIES, PLAIN, Canvas, draw_line, draw_points, series_label, style, times_of
from tslm.tables.diagnostics import acf
from tslm.tables.summaries import fitted_values, response_values

_INNOVATIONS = "Innovation residuals"
_MOST_PREDICTORS = 12


class _One:
    """One model on one series."""

    def __init__(self, keys: Keys, envelopes: Sequence[Envelope], number: int, window: int) -> None:
        source = envelopes[number]
        self.series, self.number = int(source.key_rows[window]), number
        self.envelope = source.take(np.array([window]), np.array([self.series]))
        self.series_name = series_label(keys, self.series)
        self.name = ", ".join(filter(None, [self.series_name, source.name if len(envelopes) > 1 else ""]))
        self.calendar, self.time = source.data.calendar, source.windows.panel.time
        self.steps = self.envelope.windows.steps()
        self.values = fitted_values(self.envelope, [".fitted", ".innov"])

    @functools.cached_property
    def x(self) -> Array:
        return times_of(self.calendar, self.steps)


def _first_series(keys: Keys, envelopes: Sequence[Envelope]) -> list[_One]:
    fits = [
        _One(keys, envelopes, at, window)
        for at, each in enumerate(envelopes)
        for window in range(int((each.key_rows < MOST_SERIES).sum()))
    ]
    return sorted(fits, key=lambda one: one.series)


def plot_fitted(keys: Keys, envelopes: Sequence[Envelope], against: str, title: str | None, ax: Axes | None) -> Figure:
    over_time = one_of(against, "against", ("time", "actual")) == "time"
    canvas, legend, drawn = Canvas(min(keys.size, MOST_SERIES), ax), {}, set()
    for one in _first_series(keys, envelopes):
        axes, name, actual = canvas.panels[one.series], one.envelope.data.response.name, response_values(one.envelope)
        label = one.envelope.name if len(envelopes) > 1 else "Fitted"
        look = style(one.number if len(envelopes) > 1 or not over_time else 1)
        if over_time:
            if (one.series, name) not in drawn:
                legend["Data"] = draw_line(axes, one.x, actual, color=INK)
            legend[label] = draw_line(axes, one.x, one.values[".fitted"], **look)
            canvas.label(axes, one.time, name, one.series_name, one.calendar)
        else:
            legend[label] = draw_points(axes, actual, one.values[".fitted"], look["color"])
            if np.isfinite(actual).any():
                axes.axline((np.nanmedian(actual),) * 2, slope=1, color=INK, linewidth=1)
            canvas.label(axes, f"Actual {name}", f"Fitted {name}", one.series_name)
        drawn.add((one.series, name))
    return canvas.finish(title, legend if len(legend) > 1 else None, keys.size)


def plot_residuals(
    keys: Keys, envelopes: Sequence[Envelope], against: str, lag: Any, title: str | None, ax: Axes | None
) -> Figure:
    against = one_of(against, "against", ("time", "fitted", "predictors", "season"))
    fits = _first_series(keys, envelopes)
    legend: dict[str, Any] = {}
    if against == "time":
        canvas = _over_time(fits, lag, ax)
    elif against == "season":
        canvas = _by_season(fits, ax)
    elif against == "predictors":
        canvas = _by_predictor(fits, legend, ax)
    else:
        canvas = Canvas(min(keys.size, MOST_SERIES), ax)
        for one in fits:
            axes = canvas.panels[one.series]
            legend[one.envelope.name] = draw_points(
                axes, one.values[".fitted"], one.values[".innov"], style(one.number)["color"]
            )
            _zero_line(axes)
            canvas.label(axes, f"Fitted {one.envelope.data.response.name}", _INNOVATIONS, one.series_name)
    return canvas.finish(title, legend if len(legend) > 1 else None, keys.size)


def _zero_line(axes: Axes) -> None:
    axes.axhline(0, color="#888888", linewidth=0.8, zorder=1)


def _over_time(fits: Sequence[_One], lag: Any, ax: Axes | None) -> Canvas:
    correlations = [None if one.calendar.irregular else acf(one.envelope, lag).columns for one in fits]
    layout = (
        [[0, 0], [1, 2]]
        if len(fits) == 1
        else [[3 * row, 3 * row, 3 * row + 1, 3 * row + 2] for row in range(len(fits))]
    )
    canvas = Canvas(3 * len(fits), ax, layout)
    for number, (one, correlation) in enumerate(zip(fits, correlations)):
        line, bars, histogram = canvas.panels[3 * number : 3 * number + 3]
        residuals = one.values[".innov"]
        known = residuals[np.isfinite(residuals)]
        draw_line(
            line, one.x, residuals, color=INK, **({"marker": "o", "markersize": 2.5} if len(residuals) < 400 else {})
        )
        _zero_line(line)
        canvas.label(line, one.time, _INNOVATIONS, one.name, one.calendar)
        if correlation is not None and len(known):
            bars.vlines(correlation["lag"], 0, correlation["acf"], color=INK)
            for sign in (-1, 1):
                bars.axhline(sign * 1.96 / math.sqrt(len(known)), linestyle="--", linewidth=1, color=style(0)["color"])
        _zero_line(bars)
        bars.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        canvas.label(bars, "Lag", "ACF")
        histogram.hist(
            known,
            bins=int(np.clip(1.5 * math.sqrt(len(known)), 5, 60)),
            color="#666666",
            edgecolor="white",
            linewidth=0.4,
        )
        histogram.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
        canvas.label(histogram, _INNOVATIONS, "Count")
    return canvas


def _by_season(fits: Sequence[_One], ax: Axes | None) -> Canvas:
    calendar = fits[0].calendar
    calendar.require_regular('against="season"')
    if season_steps(calendar) < 2:
        raise TSLMError(f'Data with a step of {calendar.describe()} have no seasons. Use against="time".')
    canvas = Canvas(len(fits), ax)
    for axes, one in zip(canvas.panels, fits):
        seasons, names, label = _seasons(calendar, one.steps)
        _boxes(axes, seasons, one.values[".innov"], names)
        canvas.label(axes, label, _INNOVATIONS, one.name)
    return canvas


def _seasons(calendar: Calendar, steps: Array) -> tuple[Array, Sequence[str], str]:
    """Each step's season, the seasons' names, and what they are."""
    period, length = default_period(calendar), season_steps(calendar)
    if period == "day":
        wall = calendar.wall(steps)
        hours, codes = np.unique((wall.astype("M8[h]") - wall.astype("M8[D]")).astype(int), return_inverse=True)
        return codes, [str(hour) for hour in hours], "Hour of the day"
    if period == "week":
        days, codes = np.unique(weekday(calendar.wall(steps)), return_inverse=True)
        return codes, [WEEKDAYS[day][:3] for day in days], "Day of the week"
    cycle = cycle_of(calendar, period)
    codes = steps % length if cycle.seasons is None else cycle.season_of(steps)
    if calendar.tick == "month" and length == 12:
        return codes, [name[:3] for name in MONTHS], "Month"
    quarterly = calendar.tick == "month" and length == 4
    return (
        codes,
        [f"{'Q' * quarterly}{number}" for number in range(1, length + 1)],
        "Quarter" if quarterly else "Season",
    )


def _boxes(axes: Axes, codes: Array, residuals: Array, names: Sequence[str]) -> None:
    known = np.isfinite(residuals)
    axes.boxplot(
        [residuals[known & (codes == code)] for code in range(len(names))],
        positions=range(len(names)),
        manage_ticks=False,
        widths=0.6,
        medianprops={"color": style(1)["color"], "linewidth": 1.6},
        flierprops={"markersize": 3},
    )
    every = math.ceil(len(names) / 14)
    axes.set_xticks(range(0, len(names), every), names[::every], **PLAIN)
    _zero_line(axes)


def _by_predictor(fits: Sequence[_One], legend: dict[str, Any], ax: Axes | None) -> Canvas:
    of_each = [one.envelope.linear('against="predictors"').predictors(one.envelope.data) for one in fits]
    labels = list(dict.fromkeys(label for each in of_each for label in each))
    if not labels:
        raise TSLMError('The model has no predictors to plot against. Use against="time" or "fitted".')
    if len(labels) > _MOST_PREDICTORS:
        note(f"The plot shows the first {_MOST_PREDICTORS} of {len(labels)} predictors.")
    canvas = Canvas(min(len(labels), _MOST_PREDICTORS), ax)
    for axes, label in zip(canvas.panels, labels):
        for number, (one, predictors) in enumerate(zip(fits, of_each)):
            if label not in predictors:
                continue
            values, levels = predictors[label].values, predictors[label].levels
            if levels and len(fits) == 1:
                _boxes(axes, values, one.values[".innov"], levels)
                continue
            legend[one.name] = draw_points(axes, values, one.values[".innov"], style(number)["color"])
            if levels:
                axes.set_xticks(range(len(levels)), levels, **PLAIN)
        _zero_line(axes)
        canvas.label(axes, label, _INNOVATIONS)
    return canvas
