"""What all plots share: figures, panels, colours, time axes and labels. matplotlib's settings are left alone."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.dates
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from tslm import limits
from tslm.arguments import is_number, whole
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calls import note
from tslm.data.keys import Keys
from tslm.errors import TSLMError
from tslm.plots.axes import number_axis, time_axis, whole_ticks

INK = "#222222"
# Okabe and Ito's colours, which colour-blind readers can tell apart. Past them the line style changes.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_LINES = ("-", "--", ":", "-.")
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' names are text, not TeX


class NotebookFigure(Figure):
    """Shown once in a notebook, whether or not it is the value of its cell."""

    def _ipython_display_(self) -> None:
        from IPython.display import display

        image = io.BytesIO()
        self.savefig(image, format="png")
        display({"image/png": image.getvalue(), "text/plain": repr(self)}, raw=True)
        if "inline" in mpl.get_backend():
            plt.close(self)


def style(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "linestyle": _LINES[number // len(_COLOURS) % len(_LINES)]}


def series_label(keys: Keys, series: int) -> str:
    """The keys' values. A bare number would say nothing, so it has its key's name."""
    named = ((name, values[series]) for name, values in keys.columns.items())
    return " / ".join(f"{name} {value}" if is_number(value) else str(value) for name, value in named)


def lag_label(calendar: Calendar) -> str:
    return "Lag" if calendar.irregular or calendar.step_days is None else f"Lag (steps of {calendar.describe()})"


def times_of(calendar: Calendar, steps: Array) -> Array:
    """Steps as positions on a time axis."""
    if calendar.type.form == "number":
        return calendar.stamps(steps)
    return calendar.wall(steps).astype("M8[us]")


def draw_line(axes: Axes, x: Array, y: Array, **look: Any) -> Any:
    """A line, thinner for many points, with a dot for each value that has no neighbour to join."""
    known = np.pad(np.isfinite(y), 1)
    alone = (known[1:-1] & ~known[:-2] & ~known[2:]).nonzero()[0]
    dots: dict[str, Any] = {"marker": "o", "markersize": 3.5, "markevery": alone.tolist()} if len(alone) else {}
    width = 1.4 if len(x) < 400 else 0.9 if len(x) < 4000 else 0.4
    return axes.plot(x, y, linewidth=width, **dots | look)[0]


def draw_points(axes: Axes, x: Array, y: Array, colour: Any, among: int = 0) -> Any:
    """Smaller and fainter if they are many, or `among` many."""
    many = max(len(x), among) > 2000
    return axes.plot(
        x, y, "o", color=colour, markersize=1.5 if many else 4, alpha=0.25 if many else 0.7, markeredgewidth=0
    )[0]


def dots_for(values: Array) -> dict[str, Any]:
    """The look that marks each value of a line, unless there are too many to tell apart."""
    return {"marker": "o", "markersize": 2.5} if len(values) < 400 else {}


def draw_diagonal(axes: Axes, values: Array) -> None:
    if len(known := values[np.isfinite(values)]):
        axes.axline((np.median(known),) * 2, slope=1, color=INK, linewidth=1)


def draw_zero(axes: Axes) -> None:
    axes.axhline(0, color="#888888", linewidth=0.8, zorder=1)


def draw_histogram(axes: Axes, values: Array) -> None:
    known = values[np.isfinite(values)]
    bins = int(np.clip(1.5 * math.sqrt(len(known)), 5, 60))
    axes.hist(known, bins=bins, color="#666666", edgecolor="white", linewidth=0.4)
    whole_ticks(axes.yaxis)


def draw_correlations(axes: Axes, correlations: Array, count: int) -> None:
    """Bars from lag 1, and the bounds that `count` values of white noise would keep within, 19 times in 20."""
    if count and len(correlations):
        axes.vlines(np.arange(1, len(correlations) + 1), 0, correlations, color=INK)
        for bound in np.array([-1.96, 1.96]) / math.sqrt(count):
            axes.axhline(bound, linestyle="--", linewidth=1, color=_COLOURS[0])
            axes.update_datalim([(1, bound)])
        axes.autoscale_view()
    draw_zero(axes)
    whole_ticks(axes.xaxis)


def rows_of_three(count: int) -> list[list[int]]:
    """A layout in which each time plot has two small panels: below it if it is alone, and otherwise beside it."""
    return [[0, 0], [1, 2]] if count == 1 else [[at, at, at + 1, at + 2] for at in range(0, 3 * count, 3)]


def series_shown(series: int, max_series: Any) -> int:
    return min(series, whole(max_series, "max_series"))


class Canvas:
    """A figure with a grid of panels, or the user's own axes."""

    def __init__(
        self,
        panels: int,
        ax: Axes | None,
        layout: Sequence[Sequence[int]] | None = None,
        height: float = 0,
        tight: bool = False,
    ) -> None:
        limits.check(
            panels, limits.PANELS, "The plot would have {} panels", "Lower `max_series`, or select fewer series."
        )
        self.own = ax is None
        if ax is not None:
            if panels > 1:
                raise TSLMError(
                    f"This plot has {panels} panels, and `ax` is one. Leave it out, or select one series first."
                )
            self.figure: Any = ax.figure.figure
            self.panels = [ax]
            return
        if layout is None:
            columns = 1 if panels <= 2 else 2 if panels <= 6 else 3 if panels <= 12 else 4
            layout = [
                [at if at < panels else -1 for at in range(row, row + columns)] for row in range(0, panels, columns)
            ]
        width = {1: 9.0, 2: 10.0}.get(len(layout[0]), 12.0)
        size = (width, height or (4.8 if len(layout) == 1 else 0.9 + 2.3 * len(layout)))
        self.figure = plt.figure(
            figsize=size,
            layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.02 if tight else 0.07),
            FigureClass=NotebookFigure,
        )
        if mpl.get_backend().lower() in ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template"):
            plt.close(self.figure)  # nothing will show it, and pyplot would hold it for ever
        mosaic = self.figure.subplot_mosaic(layout, empty_sentinel=-1)
        self.panels = [mosaic[at] for at in range(panels)]
        for axes in self.panels:
            axes.grid(color="#E4E4E4", linewidth=0.7)
            axes.set_axisbelow(True)
            axes.spines[["top", "right"]].set_visible(False)

    def label(self, axes: Axes, x: str, y: str, title: str = "", calendar: Calendar | None = None) -> None:
        """With a `calendar`, the horizontal axis is time."""
        several = len(self.panels) > 1
        narrow = several and axes.get_position().width < 0.6
        axes.set_xlabel(x, fontsize=10 if several else 12, **PLAIN)
        axes.set_ylabel(textwrap.fill(y, 28 if several else 50), fontsize=10 if several else 12, **PLAIN)
        if title:
            axes.set_title(textwrap.fill(title, 44 if narrow else 90), fontsize=10 if several else 12, **PLAIN)
        number_axis(axes.yaxis)
        if calendar is None:
            number_axis(axes.xaxis)
        else:
            time_axis(axes, calendar, 6 if narrow else 11)

    def finish(
        self,
        title: str | None,
        legend: Mapping[str, Any] | None = None,
        series: int = 0,
        shown: int = 0,
        legend_title: str = "",
    ) -> Figure:
        """Of the `series` that there were to draw, the first were `shown`."""
        lines = [] if title is None else [str(title)]
        if series > shown:
            lines.append(f"The first {shown} of {series:,} series")
            note(
                f"The plot shows the first {shown} of {series:,} series. "
                "Raise `max_series`, or select others with .filter() or .query()."
            )
        if lines and len(self.panels) == 1:
            self.panels[0].set_title(
                "\n".join(filter(None, [*lines, self.panels[0].get_title()])), fontsize=13, **PLAIN
            )
        elif lines:
            self.figure.suptitle("\n".join(lines), fontsize=14, **PLAIN)
        if legend and len(legend) <= len(_COLOURS) * len(_LINES):  # past that, the looks repeat
            self._legend(legend, legend_title)
        return self.figure

    def _legend(self, entries: Mapping[str, Any], title: str) -> None:
        handles, blanks, longest = list(entries.values()), ["x"] * len(entries), max(map(len, entries))
        if not self.own:
            legend = self.panels[0].legend(handles, blanks)
        elif longest <= 20 and len(entries) <= 16:
            legend = self.figure.legend(handles, blanks, loc="outside center right", frameon=False)
        else:
            columns = max(min(len(entries), int(self.figure.get_figwidth() * 12) // (min(longest, 100) + 8)), 1)
            self.figure.set_figheight(self.figure.get_figheight() + 0.22 * math.ceil(len(entries) / columns))
            legend = self.figure.legend(handles, blanks, loc="outside lower center", ncols=columns, frameon=False)
        legend.set_title(title)
        legend.get_title().set(**PLAIN)
        for text, name in zip(legend.get_texts(), entries):
            text.set(text=textwrap.fill(name, 100), **PLAIN)
        for handle in legend.get_lines():
            handle.set(linewidth=2, alpha=1, markersize=5)
