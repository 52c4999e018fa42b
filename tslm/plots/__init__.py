"""Plots. matplotlib is imported with the first one."""

from typing import TYPE_CHECKING, Any

from tslm.calls import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@public
def autoplot(
    data: Any,
    y: Any = None,
    *,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    title: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """A time plot with a line for each series.

    Args:
        data: A tsibble, or a flat frame with `index` and `key`.
        y: A column or an expression such as `"log(Sales)"`, or a list of them for a panel each. By default, the first
            numeric column.
        index: The time column of a flat frame.
        key: The key columns of a flat frame.
        freq: The times that can occur, as in `model()`.
        title: The plot's title.
        ax: The axes to draw on, for one panel.
    """
    from tslm.plots.series import plot_series

    return plot_series(data, y, index, key, freq, title, ax)
