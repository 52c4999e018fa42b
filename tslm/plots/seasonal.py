"""Plots of data by season: a line for each cycle, or a panel for each season."""

import math
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from tslm import limits
from tslm.arrays import run_starts
from tslm.plots.canvas import INK, PLAIN, Canvas, draw_line, draw_points, style, times_of
from tslm.plots.seasons import seasons_of
from tslm.plots.series import Shown


def plot_season(shown: Shown, period: Any, title: str | None, ax: Axes | None) -> Figure:
    ((text, values),) = shown.columns.items()
    seasons = seasons_of(shown.windows.panel.calendar, shown.windows.steps(), period, "plot_season()")
    cycles, numbers = np.unique(seasons.cycles, return_inverse=True)
    colours, scale = (
        ListedColormap(mpl.colormaps["viridis"](np.linspace(0, 0.92, len(cycles)))),
        Normalize(-0.5, len(cycles) - 0.5),
    )
    canvas = Canvas(len(shown), ax)
    ticks = list(seasons.names.items())[:: math.ceil(len(seasons.names) / (13 if len(shown) <= 2 else 7))]
    for series, axes in enumerate(canvas.panels):
        rows = shown.rows(series)
        starts = run_starts(numbers[rows])
        lines = np.split(np.column_stack([seasons.places[rows], values[rows]]), starts[1:])
        drawn = LineCollection(lines, cmap=colours, norm=scale, linewidths=1.4 if len(lines) < 100 else 0.5)
        drawn.set_array(numbers[rows][starts])
        axes.add_collection(drawn)
        for line, number in zip(lines, numbers[rows][starts]):
            if len(line) == 1:
                draw_points(axes, line[:, 0], line[:, 1], colours(scale(number)))
        axes.autoscale_view()
        axes.set_xticks(*zip(*ticks))
        canvas.label(axes, seasons.label, text, shown.label(series))
    marked = np.arange(0, len(cycles), math.ceil(len(cycles) / 10))
    bar = canvas.figure.colorbar(drawn, ax=canvas.panels, label=seasons.cycle_label, aspect=30, pad=0.02)
    bar.set_ticks(marked, labels=cycles[marked].astype(str))
    return canvas.finish(title, None, shown.total, len(shown))


def plot_subseries(shown: Shown, period: Any, title: str | None) -> Figure:
    calendar = shown.windows.panel.calendar
    count = len(seasons_of(calendar, shown.windows.steps(), period, "plot_subseries()").names)
    shown = shown.first(max(limits.PANELS // count, 1))
    steps, ((text, values),) = shown.windows.steps(), shown.columns.items()
    seasons, times = seasons_of(calendar, steps, period, "plot_subseries()"), times_of(calendar, steps)
    count, codes, legend = len(seasons.names), seasons.codes, {}
    canvas = Canvas(len(shown) * count, None, np.arange(len(shown) * count).reshape(-1, count).tolist(), tight=True)
    for series in range(len(shown)):
        panels, rows = canvas.panels[series * count :][:count], shown.rows(series)
        for axes, (code, name) in zip(panels, seasons.names.items()):
            x, y = times[rows][codes[rows] == code], values[rows][codes[rows] == code]
            legend["Data"] = draw_line(axes, x, y, color=INK)
            if np.isfinite(y).any():
                legend["Mean"] = axes.axhline(y[np.isfinite(y)].mean(), color=style(1)["color"], linewidth=1.6)
            axes.set_title(name, fontsize=10 if count <= 24 else 7, **PLAIN)
            axes.set_xticks([])
            if axes is not panels[0]:
                axes.sharey(panels[0])
                axes.tick_params(left=False, labelleft=False)
                axes.spines["left"].set_visible(False)
            axes.autoscale_view()
        canvas.label(panels[0], "", ": ".join(filter(None, [shown.label(series), text])))
    first, last = calendar.labels(np.array([steps.min(), steps.max()]))
    canvas.figure.supxlabel(f"{seasons.label}. Each panel runs from {first} to {last}.", fontsize=11, **PLAIN)
    return canvas.finish(title, legend, shown.total, len(shown))
