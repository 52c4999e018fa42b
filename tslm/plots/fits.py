"""Plots of fitted values and residuals."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tslm.arguments import one_of
from tslm.arrays import Array
from tslm.calls import note
from tslm.contract.envelope import Envelope
from tslm.data.keys import Keys
from tslm.errors import TSLMError
from tslm.plots.canvas import (
    INK,
    PLAIN,
    Canvas,
    dots_for,
    draw_correlations,
    draw_diagonal,
    draw_histogram,
    draw_line,
    draw_points,
    draw_zero,
    lag_label,
    rows_of_three,
    series_label,
    series_shown,
    style,
    times_of,
)
from tslm.plots.seasons import draw_by_season, seasons_of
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
    def actual(self) -> Array:
        return response_values(self.envelope)

    @functools.cached_property
    def x(self) -> Array:
        return times_of(self.calendar, self.steps)


def _first_series(keys: Keys, envelopes: Sequence[Envelope], shown: int) -> list[_One]:
    fits = [
        _One(keys, envelopes, at, window)
        for at, each in enumerate(envelopes)
        for window in range(int((each.key_rows < shown).sum()))
    ]
    return sorted(fits, key=lambda one: one.series)


def plot_fitted(
    keys: Keys,
    envelopes: Sequence[Envelope],
    against: str,
    by: str,
    max_series: Any,
    title: str | None,
    ax: Axes | None,
) -> Figure:
    shown, over_time = series_shown(keys.size, max_series), one_of(against, "against", ("time", "actual")) == "time"
    fits, several = _first_series(keys, envelopes, shown), len(envelopes) > 1
    legend: dict[str, Any] = {}
    if one_of(by, "by", ("model", "season")) == "season":
        if over_time:
            raise TSLMError('by="season" colours the points of plot_fitted("actual"). Over time, leave it out.')
        canvas = Canvas(len(fits), ax)
        for axes, one in zip(canvas.panels, fits):
            seasons = seasons_of(one.calendar, one.steps, None, 'by="season"')
            legend |= draw_by_season(axes, one.actual, one.values[".fitted"], seasons)
            _label_against_actual(canvas, axes, one, one.name)
        return canvas.finish(title, legend, keys.size, shown, seasons.label)
    canvas, drawn = Canvas(shown, ax), set()
    for one in fits:
        axes, name = canvas.panels[one.series], one.envelope.data.response.name
        label, look = one.envelope.name if several else "Fitted", style(one.number if several or not over_time else 1)
        if over_time:
            if (one.series, name) not in drawn:
                legend["Data"] = draw_line(axes, one.x, one.actual, color=INK)
            legend[label] = draw_line(axes, one.x, one.values[".fitted"], **look)
            canvas.label(axes, one.time, name, one.series_name, one.calendar)
        else:
            legend[label] = draw_points(axes, one.actual, one.values[".fitted"], look["color"])
            _label_against_actual(canvas, axes, one, one.series_name)
        drawn.add((one.series, name))
    return canvas.finish(title, legend if len(legend) > 1 else None, keys.size, shown)


def _label_against_actual(canvas: Canvas, axes: Axes, one: _One, title: str) -> None:
    draw_diagonal(axes, one.actual)
    name = one.envelope.data.response.name
    canvas.label(axes, f"Actual {name}", f"Fitted {name}", title)


def plot_residuals(
    keys: Keys,
    envelopes: Sequence[Envelope],
    against: str,
    lag: Any,
    max_series: Any,
    title: str | None,
    ax: Axes | None,
) -> Figure:
    against = one_of(against, "against", ("time", "fitted", "predictors", "season"))
    shown = series_shown(keys.size, max_series)
    fits = _first_series(keys, envelopes, shown)
    legend: dict[str, Any] = {}
    if against == "time":
        canvas = _over_time(fits, lag, ax)
    elif against == "season":
        canvas = _by_season(fits, ax)
    elif against == "predictors":
        canvas = _by_predictor(fits, legend, ax)
    else:
        canvas = Canvas(shown, ax)
        for one in fits:
            axes = canvas.panels[one.series]
            legend[one.envelope.name] = draw_points(
                axes, one.values[".fitted"], one.values[".innov"], style(one.number)["color"]
            )
            draw_zero(axes)
            canvas.label(axes, f"Fitted {one.envelope.data.response.name}", _INNOVATIONS, one.series_name)
    return canvas.finish(title, legend if len(legend) > 1 else None, keys.size, shown)


def _over_time(fits: Sequence[_One], lag: Any, ax: Axes | None) -> Canvas:
    canvas = Canvas(3 * len(fits), ax, rows_of_three(len(fits)))
    for number, one in enumerate(fits):
        line, bars, histogram = canvas.panels[3 * number : 3 * number + 3]
        residuals = one.values[".innov"]
        draw_line(line, one.x, residuals, color=INK, **dots_for(residuals))
        draw_zero(line)
        canvas.label(line, one.time, _INNOVATIONS, one.name, one.calendar)
        correlations = np.zeros(0) if one.calendar.irregular else acf(one.envelope, lag).columns["acf"]
        draw_correlations(bars, correlations, int(np.isfinite(residuals).sum()))
        canvas.label(bars, lag_label(one.calendar), "ACF")
        draw_histogram(histogram, residuals)
        canvas.label(histogram, _INNOVATIONS, "Count")
    return canvas


def _by_season(fits: Sequence[_One], ax: Axes | None) -> Canvas:
    all_seasons = [seasons_of(one.calendar, one.steps, None, 'against="season"') for one in fits]
    canvas = Canvas(len(fits), ax)
    for axes, one, seasons in zip(canvas.panels, fits, all_seasons):
        codes = np.unique(seasons.codes, return_inverse=True)[1]
        _boxes(axes, codes, one.values[".innov"], list(seasons.names.values()))
        canvas.label(axes, seasons.label, _INNOVATIONS, one.name)
    return canvas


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
    draw_zero(axes)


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
        draw_zero(axes)
        canvas.label(axes, label, _INNOVATIONS)
    return canvas
