"""The series that a plot of data shows, and their plot over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tslm.arguments import as_list
from tslm.arrays import Array
from tslm.data.frames import Frame
from tslm.data.windows import Windows
from tslm.design.measure import measure
from tslm.errors import DataError, TSLMError, did_you_mean, listing
from tslm.plots.canvas import INK, Canvas, draw_line, series_label, series_shown, style, times_of


@dataclass(frozen=True)
class Shown:
    """The first of `total` series, and long arrays of their values by name."""

    windows: Windows
    columns: dict[str, Array]
    total: int

    @classmethod
    def read(cls, frame: Frame, texts: Sequence[Any], max_series: Any) -> "Shown":
        """With no `texts`, the first numeric column."""
        texts = texts or numeric_columns(frame)[:1]
        windows, columns = measure(frame, *texts)
        return cls(windows, dict(zip(map(str, texts), columns)), len(windows)).first(max_series)

    def first(self, max_series: Any) -> "Shown":
        windows = self.windows.take(np.arange(series_shown(len(self), max_series)))
        return Shown(windows, {name: each[: windows.counts.sum()] for name, each in self.columns.items()}, self.total)

    def __len__(self) -> int:
        return len(self.windows)

    def rows(self, series: int) -> slice:
        start = self.windows.offsets[series]
        return slice(start, start + self.windows.counts[series])

    def label(self, series: int) -> str:
        return series_label(self.windows.panel.keys, series)


def numeric_columns(frame: Frame) -> list[str]:
    if not frame.measured:
        raise DataError(f"There is no column to plot. The data have only {listing(frame.names)}.")
    # If none is numeric, reading the first will say what is wrong with it.
    return [name for name in frame.measured if frame.array(name).dtype.kind in "iuf"] or frame.measured[:1]


def plot_series(frame: Frame, y: Any, facet: Any, max_series: Any, title: str | None, ax: Axes | None) -> Figure:
    faceted = _faceted_keys(frame, facet)
    shown = Shown.read(frame, as_list(y), max_series)
    panel, width = shown.windows.panel, len(shown.columns)
    keys = panel.keys.take(np.arange(len(shown)))
    facet_keys, line_keys = keys.select_columns(faceted), keys.without(faceted)
    (facets, firsts), (lines, distinct) = facet_keys.groups(), line_keys.groups()
    count, legend = len(firsts) * width, {}
    if len(firsts) == 1:
        canvas = Canvas(count, ax, [[at] for at in range(count)], 4.8 if count == 1 else 1 + 1.7 * count)
    else:
        canvas = Canvas(count, ax, np.arange(count).reshape(-1, width).tolist() if width > 1 else None)
    times = times_of(panel.calendar, shown.windows.steps())
    for number, axes in enumerate(canvas.panels):
        (text, values), first = list(shown.columns.items())[number % width], firsts[number // width]
        for series in np.flatnonzero(facets == facets[first]).tolist():
            rows, look = shown.rows(series), style(lines[series]) if len(distinct) > 1 else {"color": INK}
            legend[series_label(line_keys, series)] = draw_line(axes, times[rows], values[rows], **look)
        above = len(firsts) == 1 and number < count - 1
        name = series_label(facet_keys if len(distinct) > 1 else keys, first) * (len(firsts) > 1 or number == 0)
        canvas.label(axes, "" if above else panel.time, text, name, panel.calendar)
    legend = legend if len(distinct) > 1 else {}
    return canvas.finish(title, legend, shown.total, len(shown), " / ".join(line_keys.columns))


def _faceted_keys(frame: Frame, facet: Any) -> list[str]:
    if isinstance(facet, bool | np.bool_):
        return list(frame.keys) if facet else []
    names = [str(name) for name in as_list(facet)]
    for name in names:
        if name not in frame.keys:
            raise TSLMError(
                f"`facet` names `{name}`, which is not a key.{did_you_mean(name, frame.keys)} "
                f"The keys are: {listing(frame.keys) or 'none; name them with key='}."
            )
    return names
