"""The plot of forecasts, with their history."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tslm.arrays import Array, offsets_of, ranges, run_starts
from tslm.forecasting.forecasts import Forecasts
from tslm.forecasting.predictions import Predictions
from tslm.forecasting.totals import total_numbers
from tslm.plots.canvas import INK, Canvas, draw_line, series_label, series_shown, style, times_of
from tslm.tables.observations import Observations
from tslm.tables.summaries import fitted_values


def plot_forecast(
    forecasts: Forecasts,
    seen: Observations | None,
    levels: list[float],
    fitted: bool,
    max_series: Any,
    title: str | None,
    ax: Axes | None,
) -> Figure:
    keys, series_keys, predictions, scenario = (
        forecasts.keys,
        forecasts.series_keys,
        forecasts.predictions,
        forecasts.scenario,
    )
    series, firsts = series_keys.groups()
    shown = series_shown(len(firsts), max_series)
    canvas, levels = Canvas(shown, ax), sorted(levels, reverse=True)
    panel, several_models = predictions[0].subject.panel, len({each.subject.name for each in predictions}) > 1
    looks: dict[str, dict[str, Any]] = {}
    shade = 0.3 if len(predictions) == 1 else 0.18
    for each in predictions:
        own = series[each.subject.key_rows]
        if not (own < shown).any():
            continue
        named = [str(keys.columns[scenario][each.subject.key_rows[0]])] if scenario else []
        look = looks.setdefault(
            ", ".join(named + [each.subject.name] * (several_models or not named)), style(len(looks))
        )
        bounds = each.distribution.quantiles([0.5 + sign * level / 200 for level in levels for sign in (-1, 1)])
        curves = np.stack([each.distribution.mean(), *bounds])
        for number, axes in enumerate(canvas.panels):
            if len(windows := (own == number).nonzero()[0]):
                _draw_forecast(axes, each, windows, curves, look, shade)
                if fitted:
                    _draw_fitted(axes, each, windows[-1:], look)
    responses = ", ".join(dict.fromkeys(each.subject.response.name for each in predictions))
    for axes, first in zip(canvas.panels, firsts):
        if seen is not None and seen.series[first] >= 0:
            _draw_history(axes, seen, int(seen.series[first]), predictions[0])
        name = responses if predictions[0].totalled is None else f"Total {responses}"
        canvas.label(axes, panel.time, name, series_label(series_keys, first), panel.calendar)
    lines = looks if len(looks) > 1 or scenario else {"Fitted and forecast" if fitted else "Forecast": style(0)}
    lines = ({} if seen is None else {"Data": {"color": INK}}) | lines
    legend: dict[str, Any] = {name: Line2D([], [], **look) for name, look in lines.items()}
    colour = style(0)["color"] if len(looks) == 1 else "#555555"
    for depth, level in reversed(list(enumerate(levels, 1))):
        legend[f"{level:g}% interval"] = Patch(color=colour, alpha=1 - (1 - shade) ** depth, linewidth=0)
    return canvas.finish(title, legend, len(firsts), shown)


def _draw_forecast(
    axes: Axes, predictions: Predictions, windows: Array, curves: Array, look: dict[str, Any], shade: float
) -> None:
    """`curves` are the mean and then each interval's bounds, the widest first. A backtest has several windows."""
    counts = predictions.counts[windows]
    rows = ranges(offsets_of(predictions.counts)[windows], counts)
    steps, curves = predictions.steps[rows], curves[:, rows]
    if counts.max() > 1:  # a break between origins
        breaks = offsets_of(counts)[1:]
        steps, curves = (
            np.insert(steps, breaks, steps[np.maximum(breaks - 1, 0)]),
            np.insert(curves, breaks, np.nan, axis=1),
        )
    if not len(steps):
        return
    x, overlap = times_of(predictions.subject.schema.calendar, steps), max(len(rows) / len(np.unique(steps)), 1)
    finite = np.append(curves[np.isfinite(curves)], [] if np.isfinite(curves).any() else [0])
    bounds = np.clip(curves[1:], finite.min(), finite.max())  # an unbounded interval runs to the edge
    for depth, (lower, upper) in enumerate(zip(bounds[::2], bounds[1::2])):
        if len(x) == 1:
            axes.vlines(x, lower, upper, color=look["color"], alpha=0.45, linewidth=3 + 4 * depth)
        else:
            axes.fill_between(x, lower, upper, color=look["color"], alpha=shade / overlap, linewidth=0)
    draw_line(axes, x, curves[0], zorder=3, **look, **({"markersize": 8} if len(x) == 1 else {}))


def _draw_fitted(axes: Axes, predictions: Predictions, window: Array, look: dict[str, Any]) -> None:
    if predictions.totalled is None and predictions.request is not None:
        one = predictions.request.envelope.take(window, window)
        x = times_of(one.data.calendar, one.windows.steps())
        draw_line(axes, x, fitted_values(one, [".fitted"])[".fitted"], alpha=0.8, zorder=2.5, **look)


def _draw_history(axes: Axes, seen: Observations, series: int, like: Predictions) -> None:
    steps, calendar = seen.windows.take(np.array([series])).steps(), seen.windows.panel.calendar
    for long in seen.values.values():
        at, values = steps, long[seen.windows.offsets[series] :][: len(steps)]
        if like.totalled is not None:
            at, values = _whole_totals(at, values, like)
        draw_line(axes, times_of(calendar, at), values, color=INK)


def _whole_totals(steps: Array, values: Array, like: Predictions) -> tuple[Array, Array]:
    """The history summed as the forecast is, leaving out the periods that it covers only in part."""
    assert like.totalled is not None
    period = int(like.totalled.counts.max()) if like.totalled.period is None else like.totalled.period

    def periods(each: Array) -> Array:
        return total_numbers(each, each - like.subject.origins[0], period, like.subject.schema.calendar)

    numbers = periods(steps)
    starts = run_starts(numbers)
    ends = np.append(starts[1:], len(steps)) - 1
    whole = (periods(steps[starts] - 1) != numbers[starts]) & (periods(steps[ends] + 1) != numbers[ends])
    whole &= steps[ends] - steps[starts] == ends - starts
    return steps[starts][whole], np.add.reduceat(values, starts)[whole]
