"""A panel for each term's part."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from tslm.arrays import offsets_of
from tslm.calls import note
from tslm.data.keys import Keys
from tslm.plots.canvas import PLAIN, Canvas, draw_line, series_label, style, times_of
from tslm.tables.assembly import ModelRows

_MOST_PANELS = 12


def plot_components(keys: Keys, blocks: Sequence[ModelRows], scale: str, shown: int, title: str | None) -> Figure:
    """A line for each series, scenario and model."""
    lines = []
    for block in blocks:
        assert block.counts is not None and block.steps is not None
        for window in np.flatnonzero(block.owner.key_rows < shown):
            rows = offsets_of(block.counts)[window] + np.arange(block.counts[window])
            name = ", ".join(
                filter(
                    None,
                    [
                        series_label(keys, block.owner.key_rows[window]),
                        block.owner.name * (len({each.owner.name for each in blocks}) > 1),
                    ],
                )
            )
            lines.append((name, block.steps[rows], {part: values[rows] for part, values in block.columns.items()}))
    names = list(dict.fromkeys(name for _, _, parts in lines for name in parts))
    if len(names) > _MOST_PANELS:
        note(f"The plot shows the first {_MOST_PANELS} of {len(names)} components.")
    names, panel, legend = names[:_MOST_PANELS], blocks[0].owner.panel, {}
    canvas = Canvas(len(names), None, [[at] for at in range(len(names))], 1 + 1.6 * len(names))
    for name, axes in zip(names, canvas.panels):
        for number, (label, steps, parts) in enumerate(lines):
            if name in parts:
                legend[label] = draw_line(axes, times_of(panel.calendar, steps), parts[name], **style(number))
        if axes is not canvas.panels[0]:
            axes.sharex(canvas.panels[0])
        canvas.label(axes, panel.time * (axes is canvas.panels[-1]), "", name, panel.calendar)
    canvas.figure.supylabel(f"Part of {scale}", fontsize=11, **PLAIN)
    return canvas.finish(title, legend if len(legend) > 1 else None, keys.size, shown)
