"""Plots of how data move with their own past and with each other."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tslm import limits
from tslm.arguments import as_list, whole
from tslm.arrays import Array
from tslm.calendars.cycles import season_steps
from tslm.calls import note
from tslm.correlation import partial
from tslm.data.frames import Frame
from tslm.design.measure import only_finite
from tslm.errors import TSLMError
from tslm.plots.canvas import (
    INK,
    Canvas,
    dots_for,
    draw_correlations,
    draw_diagonal,
    draw_histogram,
    draw_line,
    draw_points,
    lag_label,
    rows_of_three,
    style,
    times_of,
)
from tslm.plots.seasons import draw_by_season, seasons_of
from tslm.plots.series import Shown, numeric_columns
from tslm.tables.correlations import autocorrelations

_USUAL_COLUMNS = 8
_LISTED_CORRELATIONS = 4


def plot_acf(shown: Shown, lag_max: Any, title: str | None) -> Figure:
    ((text, values),), panel = shown.columns.items(), shown.windows.panel
    plain, highest = autocorrelations(shown.windows, only_finite(shown.windows, text, values), lag_max)
    both, times = {"ACF": plain, "PACF": partial(plain)}, times_of(panel.calendar, shown.windows.steps())
    canvas = Canvas(3 * len(shown), None, rows_of_three(len(shown)))
    for series in range(len(shown)):
        (line, *bars), rows = canvas.panels[3 * series : 3 * series + 3], shown.rows(series)
        draw_line(line, times[rows], values[rows], color=INK, **dots_for(values[rows]))
        canvas.label(line, panel.time, text, shown.label(series), panel.calendar)
        for axes, (name, correlations) in zip(bars, both.items()):
            draw_correlations(axes, correlations[series, : highest[series]], int(np.isfinite(values[rows]).sum()))
            canvas.label(axes, lag_label(panel.calendar), name)
    return canvas.finish(title, None, shown.total, len(shown))


def plot_lags(shown: Shown, lags: Any, title: str | None, ax: Axes | None) -> Figure:
    ((text, values),), windows, calendar = shown.columns.items(), shown.windows, shown.windows.panel.calendar
    calendar.require_regular("plot_lags()")
    wanted = [whole(lag, "lags") for lag in as_list(lags) or [lags]]
    count = len(wanted) if np.ndim(lags) else wanted[0]
    limits.check(count, limits.PANELS, "`lags` asks for {} panels", "Ask for fewer, or list them: lags=[1, 7, 365].")
    limits.check(max(wanted), limits.HORIZON, "`lags` goes back {} steps", "Use a shorter lag.")
    seasonal = len(shown) == 1 and season_steps(calendar) > 1
    seasons = seasons_of(calendar, windows.steps(), None, "plot_lags()") if seasonal else None
    canvas = Canvas(count, ax)
    legend: dict[str, Any] = {}
    for axes, lag in zip(canvas.panels, wanted if np.ndim(lags) else range(1, count + 1)):
        earlier = windows.blank()
        for batch in windows.batches():
            windows.store(earlier, batch, batch.earlier(windows.load(values, batch), lag))
        legend |= (
            draw_by_season(axes, earlier, values, seasons) if seasons else _draw_by_series(axes, shown, earlier, values)
        )
        draw_diagonal(axes, values)
        canvas.label(axes, f"lag({text}, {lag})", text)
    heading = seasons.label if seasons else " / ".join(windows.panel.keys.columns)
    return canvas.finish(title, legend if len(legend) > 1 else None, shown.total, len(shown), heading)


def plot_pairs(frame: Frame, columns: Any, max_series: Any, title: str | None) -> Figure:
    texts = as_list(columns) or numeric_columns(frame)
    if columns is None and len(texts) > _USUAL_COLUMNS:
        note(
            f"The plot shows the first {_USUAL_COLUMNS} of {len(texts)} numeric columns. Choose others with `columns`."
        )
        texts = texts[:_USUAL_COLUMNS]
    limits.check(len(texts) ** 2, limits.PANELS, "The plot would have {} panels", "Choose fewer `columns`.")
    shown = Shown.read(frame, texts, max_series)
    names, count = list(shown.columns), len(shown.columns)
    legend: dict[str, Any] = {}
    if count < 2:
        raise TSLMError(f"plot_pairs() needs two or more numeric columns, and has only `{names[0]}`.")
    canvas = Canvas(count**2, None, np.arange(count**2).reshape(count, count).tolist(), min(1 + 2.6 * count, 10.5))
    for axes, (row, column) in zip(canvas.panels, itertools.product(range(count), repeat=2)):
        x, y = shown.columns[names[column]], shown.columns[names[row]]
        if row > column:
            legend |= _draw_by_series(axes, shown, x, y)
        elif row == column:
            draw_histogram(axes, x)
            axes.set_yticks([])
        else:
            _write_correlations(axes, shown, x, y)
        if row >= column:
            axes.xaxis.set_major_locator(MaxNLocator(4 if count < 6 else 2))
            if row > column:
                axes.sharex(canvas.panels[column * (count + 1)])
            canvas.label(
                axes, names[column] * (row == count - 1), names[row] * (column == 0 < row), names[row] * (row == column)
            )
            axes.tick_params(labelbottom=row == count - 1, labelleft=column == 0)
    heading = " / ".join(shown.windows.panel.keys.columns)
    return canvas.finish(title, legend if len(legend) > 1 else None, shown.total, len(shown), heading)


def _draw_by_series(axes: Axes, shown: Shown, x: Array, y: Array) -> dict[str, Any]:
    return {
        shown.label(series): draw_points(
            axes, x[shown.rows(series)], y[shown.rows(series)], style(series)["color"], len(x)
        )
        for series in range(len(shown))
    }


def _write_correlations(axes: Axes, shown: Shown, x: Array, y: Array) -> None:
    """Each series' own, since differences of level between series would swamp a pooled one."""
    values = np.array(
        [pd.Series(x[rows]).corr(pd.Series(y[rows]), min_periods=2) for rows in map(shown.rows, range(len(shown)))]
    )
    lines = {
        style(series)["color"] if len(shown) > 1 else INK: f"r = {value:.3f}" for series, value in enumerate(values)
    }
    if len(shown) > _LISTED_CORRELATIONS:
        lines = {INK: f"r from {np.fmin.reduce(values):.2f}\nto {np.fmax.reduce(values):.2f}"}
    axes.set_axis_off()
    for number, (colour, text) in enumerate(lines.items()):
        height = 0.5 + 0.16 * ((len(lines) - 1) / 2 - number)
        axes.text(0.5, height, text.replace("-", "\N{MINUS SIGN}"), color=colour, ha="center", va="center", fontsize=11)
