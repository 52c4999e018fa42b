"""Accuracy of fitted values and of forecasts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tslm.arguments import as_list, one_of
from tslm.arrays import Array, offsets_of, run_lengths, run_starts, run_sums
from tslm.calendars.cycles import season_steps
from tslm.calls import note
from tslm.data.keys import Keys, number_groups
from tslm.data.verbs import ID
from tslm.data.windows import Windows
from tslm.errors import DataError, TSLMError, counted
from tslm.models.fitted import Fitted
from tslm.projection.parts import Part
from tslm.results.diagnostics import autocorrelation
from tslm.results.observations import Observations
from tslm.results.summaries import fitted_values, response_values
from tslm.results.tables import MODEL, Piece, frame_of, texts

POINT_MEASURES = ("ME", "RMSE", "MAE", "MPE", "MAPE", "MASE", "RMSSE", "ACF1")
INTERVAL_MEASURES = ("winkler", "CRPS", "qs")
AHEAD = "h"

_QS_PROBABILITIES = (0.05, 0.25, 0.5, 0.75, 0.95)
_WINKLER_TAILS = (0.025, 0.975)


def _means(values: Array, starts: Array, counts: Array) -> Array:
    """The mean of each run, leaving out NaN."""
    absent = np.isnan(values)
    if not absent.any():
        return run_sums(values, starts, counts) / counts
    return run_sums(np.where(absent, 0, values), starts, counts) / (counts - run_sums(absent, starts, counts))


def _seasonal_differences(windows: Windows, values: Array) -> Array:
    """From and to long arrays of the windows' rows."""
    differences = windows.blank()
    for batch in windows.batches():
        grid = windows.load(values, batch)
        windows.store(differences, batch, grid - batch.earlier(grid, season_steps(windows.panel.calendar)))
    return differences


def _scales(differences: Array, starts: Array, counts: Array) -> tuple[Array, Array]:
    return _means(np.abs(differences), starts, counts), _means(differences**2, starts, counts)


def _point_measures(
    errors: Array, actual: Array, steps: Array, counts: Array, scales: tuple[Array, Array]
) -> dict[str, Array]:
    """For consecutive runs of `counts` rows."""
    starts, percentages = offsets_of(counts), 100 * errors / actual
    mean, square, absolute = (_means(each, starts, counts) for each in (errors, errors**2, np.abs(errors)))
    centred = errors - mean.repeat(counts)
    products = np.zeros(len(errors))
    products[1:] = np.where(steps[1:] - steps[:-1] == 1, centred[1:] * centred[:-1], np.nan)
    products[starts[counts > 0]] = np.nan
    paired = ~np.isnan(products)
    sums, pairs = run_sums(np.where(paired, products, 0), starts, counts), run_sums(paired, starts, counts)
    return {
        "ME": mean,
        "RMSE": np.sqrt(square),
        "MAE": absolute,
        "MPE": _means(percentages, starts, counts),
        "MAPE": _means(np.abs(percentages), starts, counts),
        "MASE": absolute / scales[0],
        "RMSSE": np.sqrt(square / scales[1]),
        "ACF1": autocorrelation(sums, pairs, 1, _means(centred**2, starts, counts)),
    }


def training_accuracy(fitted: Fitted) -> Piece:
    windows, actual = fitted.windows, response_values(fitted)
    scales = _scales(_seasonal_differences(windows, actual), windows.offsets, windows.counts)
    measures = _point_measures(
        fitted_values(fitted, [".resid"])[".resid"], actual, windows.steps(), windows.counts, scales
    )
    return Piece(fitted, {".type": texts(("Training",)).take(np.zeros(len(fitted), np.intp)), **measures})


def forecast_accuracy(
    keys: Keys, parts: Sequence[Part], data: Any, measures: Any, by: Any, partial: bool
) -> pd.DataFrame:
    wanted = [
        one_of(name, "measures", POINT_MEASURES + INTERVAL_MEASURES) for name in as_list(measures)
    ] or POINT_MEASURES
    training, seen = parts[0].fitted.windows.panel, Observations(data, keys, parts, partial)
    splits = [one_of(name, "by", [AHEAD, training.time, MODEL, *keys.columns]) for name in as_list(by)]
    _refuse_pooling(splits, keys.without([ID]))
    shown = keys if ID in splits else keys.without([ID])
    names = tuple(dict.fromkeys(part.fitted.name for part in parts))

    def each_row(of_part: Any) -> Array:
        return np.concatenate([np.broadcast_to(of_part(part), len(part.steps)) for part in parts])

    slots, steps = each_row(lambda part: part.fitted.slots.repeat(part.counts)), each_row(lambda part: part.steps)
    models, series = each_row(lambda part: names.index(part.fitted.name)), shown.groups()[0][slots]
    actuals = {id(part): seen.actual(part) for part in parts}
    actual = each_row(lambda part: actuals[id(part)])
    errors = actual - each_row(lambda part: part.distribution.mean())
    if np.isnan(actual).all() and not partial:
        span = " to ".join(training.calendar.labels(np.array([steps.min(), steps.max()])))
        raise DataError(
            f"The data have no value at any forecast time ({span}). Pass the whole data, with the test period."
        )
    if len(names) > 1:
        errors[~_forecast_by_all(~np.isnan(errors), series, models, slots, steps)] = np.nan

    available = {AHEAD: each_row(lambda part: part.ahead), training.time: steps}
    extra = {name: available[name] for name in splits if name in available}
    groups, firsts = number_groups(
        [series, models, *(pd.factorize(each, sort=True)[0] for each in extra.values())], len(slots)
    )
    order = groups.argsort(kind="stable")
    counts = run_lengths(run_starts(groups[order]), len(order))
    if parts[0].sums is None:
        first_forecast = each_row(lambda part: part.future.asked.first.repeat(part.counts))[firsts]
        responses = each_row(lambda part: list(seen.values).index(part.fitted.design.response.name))[firsts]
        scales = _scales_before(seen, responses, seen.series[slots[firsts]], first_forecast)
    else:  # the scale is one step's, and says nothing about a total
        scales = (np.full(len(firsts), np.nan),) * 2
    found = _point_measures(errors[order], actual[order], steps[order], counts, scales)
    for name in (name for name in wanted if name in INTERVAL_MEASURES):
        scores = np.concatenate([_interval_scores(part, name, actuals[id(part)]) for part in parts])
        found[name] = _means(np.where(np.isnan(errors), np.nan, scores)[order], offsets_of(counts), counts)
    return frame_of(
        shown.take(slots[firsts]).columns,
        {MODEL: texts(names).take(models[firsts])},
        {
            name: training.calendar.times(each[firsts]) if name == training.time else each[firsts]
            for name, each in extra.items()
        },
        {".type": texts(("Test",)).take(np.zeros(len(firsts), np.intp))},
        {name: found[name] for name in wanted},
    )


def _refuse_pooling(splits: Sequence[str], keys: Keys) -> None:
    """In R, `by` pools over the keys that it leaves out. Beside `h` or the like, all the keys mean the same there."""
    named = [name for name in splits if name in keys.columns]
    if named and (len(named) < len(keys.columns) or len(named) == len(splits)):
        raise TSLMError(
            f"Each series has its own rows already, so `by` cannot pool them by the key `{named[0]}`. Leave it out, "
            f"and average the scores with .groupby({[named[0], MODEL]}).mean(numeric_only=True)."
        )


def _scales_before(seen: Observations, responses: Array, series: Array, first_forecast: Array) -> tuple[Array, Array]:
    panel, rows = seen.windows.panel, int(seen.windows.counts.sum())
    differences = np.concatenate([_seasonal_differences(seen.windows, each) for each in seen.values.values()])
    counts = (panel.row_from(series, first_forecast) - panel.starts[series]) * (series >= 0)
    return _scales(differences, seen.windows.offsets[series] + responses * rows, counts)


def _forecast_by_all(scored: Array, series: Array, models: Array, slots: Array, steps: Array) -> Array:
    """The points that every model forecast, among the models that forecast any of their series."""
    takes_part = np.zeros((series.max() + 1, models.max() + 1), bool)
    takes_part[series[scored], models[scored]] = True
    points = number_groups([slots, pd.factorize(steps)[0]], len(slots))[0]
    common = np.bincount(points, scored)[points] == takes_part.sum(axis=1)[series]
    if dropped := len(np.unique(points[scored & ~common])):
        note(
            f"The scores leave out {counted(dropped, 'point')} that not every model forecast, "
            "so that they can be compared."
        )
    return common


def _interval_scores(part: Part, name: str, actual: Array) -> Array:
    if name == "CRPS":
        return part.distribution.crps(actual)
    if name == "qs":
        return part.distribution.quantile_score(actual, _QS_PROBABILITIES)
    # The Winkler score is the two bounds' quantile scores, over the probability outside the interval.
    return part.distribution.quantile_score(actual, _WINKLER_TAILS) / _WINKLER_TAILS[0]
