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
from matplotlib.ticker import MaxNLocator

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calls import note
from tslm.data.keys import Keys
from tslm.errors import TSLMError

MOST_SERIES = 12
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
    return " / ".join(str(values[series]) for values in keys.columns.values())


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


def draw_points(axes: Axes, x: Array, y: Array, colour: str) -> Any:
    many = len(x) > 2000
    return axes.plot(
        x, y, "o", color=colour, markersize=1.5 if many else 4, alpha=0.25 if many else 0.7, markeredgewidth=0
    )[0]


class Canvas:
    """A figure with a grid of panels, or the user's own axes."""

    def __init__(
        self, panels: int, ax: Axes | None, layout: Sequence[Sequence[int]] | None = None, height: float = 0
    ) -> None:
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
            columns = 1 if panels <= 2 else 2 if panels <= 6 else 3
            layout = [
                [at if at < panels else -1 for at in range(row, row + columns)] for row in range(0, panels, columns)
            ]
        width = {1: 9.0, 2: 10.0}.get(len(layout[0]), 12.0)
        size = (width, height or (4.8 if len(layout) == 1 else 0.9 + 2.3 * len(layout)))
        self.figure = plt.figure(
            figsize=size, layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.07), FigureClass=NotebookFigure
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
        axes.set_xlabel(x, fontsize=10 if several else 12, **PLAIN)
        axes.set_ylabel(textwrap.fill(y, 28 if several else 50), fontsize=10 if several else 12, **PLAIN)
        if title:
            axes.set_title(
                textwrap.fill(title, 44 if len(self.panels) > 2 else 90), fontsize=10 if several else 12, **PLAIN
            )
        if calendar is not None and calendar.type.form == "number":
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
            axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        elif calendar is not None:
            _date_axis(axes, calendar, 6 if len(self.panels) > 2 else 11)

    def finish(self, title: str | None, legend: Mapping[str, Any] | None = None, series: int = 0) -> Figure:
        """`series` is how many there were to draw."""
        lines = [] if title is None else [str(title)]
        if series > MOST_SERIES:
            lines.append(f"The first {MOST_SERIES} of {series:,} series")
            note(
                f"The plot shows the first {MOST_SERIES} of {series:,} series. "
                "Select others with .filter() or .query()."
            )
        if lines and len(self.panels) == 1:
            self.panels[0].set_title(
                "\n".join(filter(None, [*lines, self.panels[0].get_title()])), fontsize=13, **PLAIN
            )
        elif lines:
            self.figure.suptitle("\n".join(lines), fontsize=14, **PLAIN)
        if legend:
            self._legend(legend)
        return self.figure

    def _legend(self, entries: Mapping[str, Any]) -> None:
        handles, blanks, longest = list(entries.values()), ["x"] * len(entries), max(map(len, entries))
        if not self.own:
            legend = self.panels[0].legend(handles, blanks)
        elif longest <= 20 and len(self.panels) == 1:
            legend = self.figure.legend(handles, blanks, loc="outside center right", frameon=False)
        else:
            columns = max(min(len(entries), int(self.figure.get_figwidth() * 12) // (min(longest, 100) + 8)), 1)
            self.figure.set_figheight(self.figure.get_figheight() + 0.22 * math.ceil(len(entries) / columns))
            legend = self.figure.legend(handles, blanks, loc="outside lower center", ncols=columns, frameon=False)
        for text, name in zip(legend.get_texts(), entries):
            text.set(text=textwrap.fill(name, 100), **PLAIN)
        for handle in legend.get_lines():
            handle.set(linewidth=2, alpha=1, markersize=5)


def _date_axis(axes: Axes, calendar: Calendar, most_ticks: int) -> None:
    low, high = axes.get_xlim()
    step, (first, last) = float(calendar.step_days or 1), axes.dataLim.intervalx
    if np.isfinite(first) and first == last:
        low, high = first - 2 * step, last + 2 * step
    earliest, latest = matplotlib.dates.date2num(np.array(["0001-01-02", "9999-12-30"], "M8[D]"))
    axes.set_xlim(max(low, earliest), min(high, latest), auto=None)
    locator = matplotlib.dates.AutoDateLocator(tz="UTC", minticks=2 if most_ticks < 8 else 3, maxticks=most_ticks)
    # Left alone, the locator finds no interval for some spans, and warns.
    locator.intervald[matplotlib.dates.MONTHLY] = [1, 2, 3, 6, 12]
    locator.intervald[matplotlib.dates.DAILY] = [1, 2, 4, 7, 14, 31]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator, tz="UTC"))
