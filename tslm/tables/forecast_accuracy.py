"""The accuracy of forecasts."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tslm.arguments import as_list, one_of
from tslm.arrays import Array, offsets_of, run_sums
from tslm.calls import note
from tslm.data.frames import MODEL
from tslm.data.keys import Keys, number_groups
from tslm.data.verbs import ID
from tslm.distributions import Distribution
from tslm.errors import DataError, TSLMError, counted
from tslm.forecasting.forecasts import Forecasts
from tslm.forecasting.predictions import Predictions
from tslm.tables.accuracy import (
    FORECAST_MEASURES,
    POINT_MEASURES,
    coverage_level,
    error_scales,
    point_measures,
    seasonal_differences,
)
from tslm.tables.assembly import joined, texts
from tslm.tables.observations import Observations
from tslm.tables.scores import Scores

AHEAD = "h"

_QS_PROBABILITIES = (0.05, 0.25, 0.5, 0.75, 0.95)
_WINKLER_TAILS = (0.025, 0.975)


class _Points:
    """The rows of all models and scenarios, end to end, beside what happened."""

    def __init__(self, predictions: Sequence[Predictions], seen: Observations, series_of_key_row: Array) -> None:
        self.predictions = predictions
        self.model_names = tuple(dict.fromkeys(each.subject.name for each in predictions))
        self.models = self.gather(lambda each: self.model_names.index(each.subject.name))
        self.key_rows = self.gather(lambda each: each.subject.key_rows.repeat(each.counts))
        self.series, self.steps = series_of_key_row[self.key_rows], self.gather(lambda each: each.steps)
        self.actuals = [seen.actual(each) for each in predictions]
        self.actual = np.concatenate(self.actuals)
        self.errors = self.actual - self.gather(lambda each: each.distribution.mean())

    def gather(self, values_of: Callable[[Predictions], Any]) -> Array:
        return np.concatenate([np.broadcast_to(values_of(each), len(each.steps)) for each in self.predictions])

    def keep_those_forecast_by_all(self) -> None:
        """Score only the points that every model forecast, among the models that forecast any of their series."""
        scored = ~np.isnan(self.errors)
        takes_part = np.zeros((self.series.max() + 1, len(self.model_names)), bool)
        takes_part[self.series[scored], self.models[scored]] = True
        points = number_groups([self.key_rows, pd.factorize(self.steps)[0]], len(scored))[0]
        common = np.bincount(points, scored)[points] == takes_part.sum(axis=1)[self.series]
        if dropped := len(np.unique(points[scored & ~common])):
            note(
                f"The scores leave out {counted(dropped, 'point')} that not every model forecast, "
                "so that they can be compared."
            )
        self.errors[~common] = np.nan

    def scores(self, score: Callable[[Distribution, Array], Array]) -> Array:
        """A score of each point's distribution, given what happened."""
        scores = [score(each.distribution, actual) for each, actual in zip(self.predictions, self.actuals)]
        return np.where(np.isnan(self.errors), np.nan, np.concatenate(scores))


@dataclass(frozen=True)
class _Groups:
    """The rows of the table: in `order`, the points come in runs of `counts`, which start with `firsts`."""

    order: Array
    counts: Array
    firsts: Array

    @classmethod
    def of(cls, points: _Points, splits: Sequence[Array]) -> "_Groups":
        codes = [points.series, points.models, *(pd.factorize(each, sort=True)[0] for each in splits)]
        numbers, firsts = number_groups(codes, len(points.steps))
        return cls(numbers.argsort(kind="stable"), np.bincount(numbers), firsts)

    def sums(self, values: Array) -> Array:
        return run_sums(values[self.order], offsets_of(self.counts), self.counts)

    def mean(self, values: Array) -> tuple[Array, Array]:
        """Of the values that are not NaN, and their count."""
        counts = self.sums(~np.isnan(values))
        return self.sums(np.where(np.isnan(values), 0, values)) / counts, counts


def series_scores(forecasts: Forecasts, seen: Observations, measures: Any, by: Any, pool: bool) -> Scores:
    """A row for each series, model and value of `by`."""
    keys, like, calendar = forecasts.keys, forecasts.predictions[0].subject, seen.windows.panel.calendar
    wanted = [
        name if coverage_level(name) else one_of(name, "measures", FORECAST_MEASURES) for name in as_list(measures)
    ]
    time = like.panel.time
    by = [one_of(name, "by", [AHEAD, time, MODEL, *keys.columns]) for name in as_list(by)]
    if not pool:
        _refuse_pooling(by, keys.without([ID]))
    shown = keys if ID in by else keys.without([ID])
    points = _Points(forecasts.predictions, seen, shown.groups()[0])
    if np.isnan(points.actual).all() and not like.schema.partial:
        span = " to ".join(calendar.labels(np.array([points.steps.min(), points.steps.max()])))
        raise DataError(f"The data have no value at any forecast time ({span}). {seen.cure}")
    if len(points.model_names) > 1:
        points.keep_those_forecast_by_all()
    splits = {
        name: points.steps if name == time else points.gather(lambda each: each.ahead)
        for name in by
        if name in (AHEAD, time)
    }
    groups = _Groups.of(points, list(splits.values()))
    firsts = groups.firsts
    labels = joined(
        shown.take(points.key_rows[firsts]).columns,
        {MODEL: texts(points.model_names).take(points.models[firsts])},
        {name: calendar.times(each[firsts]) if name == time else each[firsts] for name, each in splits.items()},
    )
    kept = [name for name in labels if name in (forecasts.scenario, MODEL, *by)]
    return Scores(labels, _measures(points, groups, seen, wanted or POINT_MEASURES), kept, forecasts.scenario)


def _measures(
    points: _Points, groups: _Groups, seen: Observations, wanted: Sequence[str]
) -> dict[str, tuple[Array, Array]]:
    """Each one's values, and their weights in a pool."""
    order, scored, scales = (
        groups.order,
        ~np.isnan(points.errors),
        _scales_before_the_forecasts(points, groups.firsts, seen),
    )
    values = point_measures(points.errors[order], points.actual[order], points.steps[order], groups.counts, scales)
    counts, measures = groups.sums(scored), {}
    for name in wanted:
        if name in values:
            measures[name] = values[name], counts
        elif name == "WAPE":
            sizes = groups.sums(np.where(scored, np.abs(points.actual), 0))
            measures[name] = 100 * values["MAE"] * counts, sizes
        else:
            mean, known = groups.mean(points.scores(functools.partial(_interval_scores, name=name)))
            measures[name] = mean / scales[0] if name == "MSIS" else mean, known
    return measures


def _scales_before_the_forecasts(points: _Points, firsts: Array, seen: Observations) -> tuple[Array, Array]:
    if points.predictions[0].totalled is not None:  # the scale is one step's, and says nothing about a total
        return np.full(len(firsts), np.nan), np.full(len(firsts), np.nan)
    panel, rows, series = seen.windows.panel, int(seen.windows.counts.sum()), seen.series[points.key_rows[firsts]]
    first_forecast = points.gather(lambda each: each.steps[offsets_of(each.counts).repeat(each.counts)])[firsts]
    responses = points.gather(lambda each: list(seen.values).index(each.subject.response.name))[firsts]
    differences = np.concatenate([seasonal_differences(seen.windows, each) for each in seen.values.values()])
    counts = (panel.row_from(series, first_forecast) - panel.starts[series]) * (series >= 0)
    return error_scales(differences, seen.windows.offsets[series] + responses * rows, counts)


def _refuse_pooling(splits: Sequence[str], keys: Keys) -> None:
    """In R, `by` pools over the keys that it leaves out. Beside `h` or the like, all the keys mean the same there."""
    named = [name for name in splits if name in keys.columns]
    if named and (len(named) < len(keys.columns) or len(named) == len(splits)):
        raise TSLMError(f"Each series has its own rows already. To pool them by the key `{named[0]}`, add pool=True.")


def _interval_scores(distribution: Distribution, actual: Array, name: str) -> Array:
    if name == "CRPS":
        return distribution.crps(actual)
    if name == "qs":
        return distribution.quantile_score(actual, _QS_PROBABILITIES)
    if level := coverage_level(name):
        lower, upper = distribution.quantiles([0.5 - level / 200, 0.5 + level / 200])
        return np.where(np.isnan(lower) | np.isnan(upper), np.nan, 100.0 * ((lower <= actual) & (actual <= upper)))
    # The Winkler score is the two bounds' quantile scores, over the probability outside the interval.
    return distribution.quantile_score(actual, _WINKLER_TAILS) / _WINKLER_TAILS[0]
