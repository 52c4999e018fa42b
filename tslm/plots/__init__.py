"""Plots. matplotlib is imported with the first one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tslm.arguments import as_list
from tslm.calls import public
from tslm.data.frames import open_table
from tslm.errors import TSLMError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tslm.plots.series import Shown


@public
def autoplot(
    data: Any,
    y: Any = None,
    *,
    facet: Any = False,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    max_series: int = 12,
    title: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """A time plot with a line for each series.

    Args:
        data: A tsibble, a table such as `augment()`, or a flat frame with `index` and `key`.
        y: A column or an expression such as `"log(Sales)"`, or a list of them for a panel each. By default, the first
            numeric column.
        facet: True for a panel for each series, or keys for a panel for each of their values.
        index: The time column of a flat frame.
        key: The key columns of a flat frame.
        freq: The times that can occur, as in `model()`.
        max_series: The most series to draw.
        title: The plot's title.
        ax: The axes to draw on, for one panel.
    """
    from tslm.plots.series import plot_series

    return plot_series(open_table(data, index, key, freq), y, facet, max_series, title, ax)


@public
def plot_acf(
    data: Any,
    y: Any = None,
    lag_max: int | None = None,
    *,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    max_series: int = 12,
    title: str | None = None,
) -> "Figure":
    """Each series with its ACF and PACF, as R's `gg_tsdisplay`. The other arguments are those of `autoplot()`."""
    from tslm.plots import correlations

    return correlations.plot_acf(_one_column(data, y, index, key, freq, max_series), lag_max, title)


@public
def plot_season(
    data: Any,
    y: Any = None,
    period: int | str | None = None,
    *,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    max_series: int = 12,
    title: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """A line for each `period`: a span such as `"week"`, or a number of steps.

    By default it is the year, the week for daily data, and the day for finer data.
    """
    from tslm.plots import seasonal

    return seasonal.plot_season(_one_column(data, y, index, key, freq, max_series), period, title, ax)


@public
def plot_subseries(
    data: Any,
    y: Any = None,
    period: int | str | None = None,
    *,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    max_series: int = 12,
    title: str | None = None,
) -> "Figure":
    """A panel for each season of the `period`, with its mean, and a row of them for each series."""
    from tslm.plots import seasonal

    return seasonal.plot_subseries(_one_column(data, y, index, key, freq, max_series), period, title)


@public
def plot_lags(
    data: Any,
    y: Any = None,
    lags: int | Sequence[int] = 9,
    *,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    max_series: int = 12,
    title: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Values against earlier ones: at each lag up to `lags`, or at a list of lags.

    The colours are the seasons of one series, or tell several apart.
    """
    from tslm.plots import correlations

    return correlations.plot_lags(_one_column(data, y, index, key, freq, max_series), lags, title, ax)


@public
def plot_pairs(
    data: Any,
    columns: Any = None,
    *,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    max_series: int = 12,
    title: str | None = None,
) -> "Figure":
    """A scatter plot and a correlation for each pair of columns or expressions, and a histogram of each.

    By default they are the first eight numeric columns. Each series has its own colour and correlations.
    """
    from tslm.plots import correlations

    return correlations.plot_pairs(open_table(data, index, key, freq), columns, max_series, title)


def _one_column(data: Any, y: Any, index: Any, key: Any, freq: Any, max_series: Any) -> "Shown":
    from tslm.plots.series import Shown

    if len(as_list(y)) > 1:
        raise TSLMError(f"This plot takes one column or expression, not {y!r}.")
    return Shown.read(open_table(data, index, key, freq), as_list(y), max_series)
