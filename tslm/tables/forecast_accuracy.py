"""The accuracy of forecasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tslm.arguments import as_list, one_of
from tslm.arrays import Array, offsets_of
from tslm.calls import note
from tslm.data.keys import Keys, number_groups
from tslm.data.verbs import ID
from tslm.errors import DataError, TSLMError, counted
from tslm.forecasting.predictions import Predictions
from tslm.tables.accuracy import (
    INTERVAL_MEASURES,
    POINT_MEASURES,
    error_scales,
    point_measures,
    run_means,
    seasonal_differences,
)
from tslm.tables.assembly import MODEL, frame_of, texts
from tslm.tables.observations import Observations

AHEAD = "h"

_QS_PROBABILITIES = (0.05, 0.25, 0.5, 0.75, 0.95)
_WINKLER_TAILS = (0.025, 0.975)


class _Points:
    """The rows of all models and scenarios, end to end, beside what happened."""

    def __init__(self, predictions: Sequence[Predictions], seen: Observations, series_of_key_row: Array) -> None:
        self.predictions = predictions
        self.model_names = tuple(dict.fromkeys(each.envelope.name for each in predictions))
        self.models = self.gather(lambda each: self.model_names.index(each.envelope.name))
        self.key_rows = self.gather(lambda each: each.envelope.key_rows.repeat(each.counts))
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

    def interval_scores(self, name: str) -> Array:
        scores = [_interval_scores(each, name, actual) for each, actual in zip(self.predictions, self.actuals)]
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


def forecast_accuracy(
    keys: Keys, predictions: Sequence[Predictions], data: Any, measures: Any, by: Any
) -> pd.DataFrame:
    wanted = [one_of(name, "measures", POINT_MEASURES + INTERVAL_MEASURES) for name in as_list(measures)]
    training, seen = predictions[0].envelope.data, Observations(data, keys, predictions)
    time, calendar = training.windows.panel.time, seen.windows.panel.calendar
    by = [one_of(name, "by", [AHEAD, time, MODEL, *keys.columns]) for name in as_list(by)]
    _refuse_pooling(by, keys.without([ID]))
    shown = keys if ID in by else keys.without([ID])
    points = _Points(predictions, seen, shown.groups()[0])
    if np.isnan(points.actual).all() and not training.schema.partial:
        span = " to ".join(calendar.labels(np.array([points.steps.min(), points.steps.max()])))
        raise DataError(
            f"The data have no value at any forecast time ({span}). Pass the whole data, with the test period."
        )
    if len(points.model_names) > 1:
        points.keep_those_forecast_by_all()
    splits = {
        name: points.steps if name == time else points.gather(lambda each: each.ahead)
        for name in by
        if name in (AHEAD, time)
    }
    groups = _Groups.of(points, list(splits.values()))
    firsts = groups.firsts
    return frame_of(
        shown.take(points.key_rows[firsts]).columns,
        {MODEL: texts(points.model_names).take(points.models[firsts])},
        {name: calendar.times(each[firsts]) if name == time else each[firsts] for name, each in splits.items()},
        {".type": texts(("Test",)).take(np.zeros(len(firsts), np.intp))},
        _scores(points, groups, seen, wanted or POINT_MEASURES),
    )


def _scores(points: _Points, groups: _Groups, seen: Observations, wanted: Sequence[str]) -> dict[str, Array]:
    order, counts = groups.order, groups.counts
    scales = _scales_before_the_forecasts(points, groups.firsts, seen)
    scores = point_measures(points.errors[order], points.actual[order], points.steps[order], counts, scales)
    for name in set(wanted) & set(INTERVAL_MEASURES):
        scores[name] = run_means(points.interval_scores(name)[order], offsets_of(counts), counts)
    return {name: scores[name] for name in wanted}


def _scales_before_the_forecasts(points: _Points, firsts: Array, seen: Observations) -> tuple[Array, Array]:
    if points.predictions[0].sums is not None:  # the scale is one step's, and says nothing about a total
        return np.full(len(firsts), np.nan), np.full(len(firsts), np.nan)
    panel, rows, series = seen.windows.panel, int(seen.windows.counts.sum()), seen.series[points.key_rows[firsts]]
    first_forecast = points.gather(lambda each: each.future.asked.first.repeat(each.counts))[firsts]
    responses = points.gather(lambda each: list(seen.values).index(each.envelope.data.response.name))[firsts]
    differences = np.concatenate([seasonal_differences(seen.windows, each) for each in seen.values.values()])
    counts = (panel.row_from(series, first_forecast) - panel.starts[series]) * (series >= 0)
    return error_scales(differences, seen.windows.offsets[series] + responses * rows, counts)


def _refuse_pooling(splits: Sequence[str], keys: Keys) -> None:
    """In R, `by` pools over the keys that it leaves out. Beside `h` or the like, all the keys mean the same there."""
    named = [name for name in splits if name in keys.columns]
    if named and (len(named) < len(keys.columns) or len(named) == len(splits)):
        raise TSLMError(
            f"Each series has its own rows already, so `by` cannot pool them by the key `{named[0]}`. Leave it out, "
            f"and average the scores with .groupby({[named[0], MODEL]}).mean(numeric_only=True)."
        )


def _interval_scores(predictions: Predictions, name: str, actual: Array) -> Array:
    if name == "CRPS":
        return predictions.distribution.crps(actual)
    if name == "qs":
        return predictions.distribution.quantile_score(actual, _QS_PROBABILITIES)
    # The Winkler score is the two bounds' quantile scores, over the probability outside the interval.
    return predictions.distribution.quantile_score(actual, _WINKLER_TAILS) / _WINKLER_TAILS[0]
