"""The time plot of data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tslm.arguments import as_list
from tslm.data.frames import Frame, open_table
from tslm.design.measure import measure
from tslm.errors import DataError, listing
from tslm.plots.canvas import INK, MOST_SERIES, Canvas, draw_line, series_label, style, times_of


def plot_series(data: Any, y: Any, index: Any, key: Any, freq: Any, title: str | None, ax: Axes | None) -> Figure:
    frame = open_table(data, index, key, freq)
    texts = as_list(y) or [_first_numeric(frame)]
    windows, columns = measure(frame, *texts)
    measured = dict(zip(map(str, texts), columns))
    count = len(measured)
    canvas, legend = Canvas(count, ax, [[at] for at in range(count)], 4.8 if count == 1 else 1 + 1.7 * count), {}
    for axes, (text, values) in zip(canvas.panels, measured.items()):
        panel = windows.panel
        for series in range(min(len(windows), MOST_SERIES)):
            steps = windows.take(np.array([series])).steps()
            own = values[windows.offsets[series] :][: len(steps)]
            look = style(series) if len(windows) > 1 else {"color": INK}
            legend[series_label(panel.keys, series)] = draw_line(axes, times_of(panel.calendar, steps), own, **look)
        lone = series_label(panel.keys, 0) if len(windows) == 1 and count == 1 else ""
        canvas.label(axes, panel.time if axes is canvas.panels[-1] else "", text, lone, panel.calendar)
    return canvas.finish(title, legend if len(windows) > 1 else None, len(windows))


def _first_numeric(frame: Frame) -> str:
    for name in frame.measured:
        if frame.array(name).dtype.kind in "iuf":
            return name
    if frame.measured:
        return frame.measured[0]  # reading it will say what is wrong with it
    raise DataError(f"There is no column to plot. The data have only {listing(frame.names)}.")
