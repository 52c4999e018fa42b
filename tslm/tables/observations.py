"""What happened: the responses of a forecast's models, read from a frame."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calls import note
from tslm.data.frames import open_later_frame
from tslm.data.keys import Keys, united_keys
from tslm.data.later import no_series_in_common, read_later
from tslm.data.panel import Panel
from tslm.data.verbs import ID
from tslm.data.windows import Windows
from tslm.design.measure import evaluate_rows, plain_history
from tslm.design.response import Response
from tslm.errors import DataError, counted
from tslm.forecasting.forecasts import Forecasts
from tslm.forecasting.partial_sums import Cells
from tslm.forecasting.pieces import Here, Pieces
from tslm.forecasting.predictions import Predictions
from tslm.forecasting.sums import SERIES


@dataclass(frozen=True)
class Observations:
    """`values` holds each response as a long array on `windows`; `series` is the window of each key row, or -1."""

    series: Array
    windows: Windows
    values: Mapping[str, Array]
    summed: Mapping[str, Array] | None = None  # for sums, how many series each value is of

    @property
    def cure(self) -> str:
        """For data that have no value at any forecast time."""
        complete = " A sum needs a value of each of its series." * (self.summed is not None)
        return f"Pass the whole data, with the test period.{complete}"

    def actual(self, predictions: Predictions) -> Array:
        """The value for each of their rows."""
        subject, panel, (counts, steps) = predictions.subject, self.windows.panel, predictions.single_steps
        series = self.series[subject.key_rows].repeat(counts)
        rows = panel.rows_at(series, steps)
        positions = rows + (self.windows.offsets - panel.starts)[series]

        def taken(long: Mapping[str, Array]) -> Array:
            return predictions.summed(
                np.where(rows < 0, np.nan, long[subject.response.name].take(positions, mode="clip"))
            )

        actual = taken(self.values)
        if self.summed is None:
            return actual
        counts = taken(self.summed)
        others = (counts > 0) & (counts != predictions.columns[SERIES] * predictions.summed(np.ones(len(steps))))
        if others.any():
            note(
                f"The scores leave out {counted(int(others.sum()), 'sum')} whose series do not all have both a "
                "forecast and a value."
            )
        return np.where(others, np.nan, actual)


def observe(data: Any, forecasts: Forecasts) -> Observations:
    """For sums across series, the data may be those series, or summed already."""
    like, keys = forecasts.predictions[0].subject, forecasts.keys
    if forecasts.summed is not None:
        given = open_later_frame(data, like.panel.time, list(like.panel.keys.columns)).names
        if set(_varying(forecasts.summed)) <= set(given):
            return observe_sums(Here(data), forecasts)
    windows, values = _read(data, like.panel, _responses(forecasts), [*_varying(forecasts.series_keys)])
    if extra := [name for name in windows.panel.keys.columns if name not in keys.columns]:
        raise DataError(
            f"The data have the key `{extra[0]}`, but not all the others. Pass every series, or their sums."
        )
    series = windows.panel.keys.find(keys)
    if series.max(initial=-1) < 0 and not like.schema.partial:
        raise no_series_in_common("data", windows.panel.keys, "forecast", keys)
    return Observations(series, windows, values)


def observe_sums(frames: Pieces[Any], forecasts: Forecasts) -> Observations:
    assert forecasts.summed is not None
    like, by, responses = (
        forecasts.predictions[0].subject.panel,
        list(forecasts.series_keys.columns),
        _responses(forecasts),
    )
    read = functools.partial(_partial_sums, like=like, responses=responses, members=forecasts.summed, by=by)
    if not (parts := frames.map(read).gather()):
        raise DataError("`data` has none of the series that were summed. Check the keys' spelling and type.")
    all_groups, all_cells, all_sums = zip(*parts)
    groups, new_groups = united_keys(all_groups)
    cells, rows = Cells.together(all_cells, new_groups)
    windows, values, counts = Windows.whole(like.like(groups, np.bincount(cells.groups), cells.steps)), {}, {}
    for name, sums in zip(responses, np.concatenate(all_sums, axis=2)):
        total, counts[name] = (np.bincount(rows, each) for each in sums)
        values[name] = np.where(_lack_a_series(counts[name], cells.groups), np.nan, total)
    return Observations(groups.find(forecasts.keys), windows, values, counts)


def _partial_sums(
    frame: Any, like: Panel, responses: Mapping[str, Response], members: Keys, by: Sequence[str]
) -> tuple[Keys, Cells, Array] | None:
    """The groups, their cells, and as (response, [sum, count], cell) the values that are known."""
    windows, values = _read(frame, like, responses, _varying(members))
    found = members.select_columns(windows.panel.keys.columns).find(windows.panel.keys)
    if not (rows := (found >= 0).repeat(windows.counts)).any():
        return None
    groups, numbers = members.select_columns(by).take(found[found >= 0]).distinct()
    cells, places = Cells.among(numbers.repeat(windows.counts[found >= 0]), windows.steps()[rows])
    known = [each[rows] for each in values.values()]
    return (
        groups,
        cells,
        np.array([[np.bincount(places, part) for part in (np.nan_to_num(each), ~np.isnan(each))] for each in known]),
    )


def _lack_a_series(counts: Array, groups: Array) -> Array:
    """Series may start late or end early, but a sum of fewer than there are on both sides of it has a hole."""
    lift = groups * (counts.max() + 1)
    before, after = (
        np.maximum.accumulate(counts + lift) - lift,
        np.maximum.accumulate((counts - lift)[::-1])[::-1] + lift,
    )
    return (counts == 0) | (counts < np.minimum(before, after))


def _responses(forecasts: Forecasts) -> dict[str, Response]:
    return {each.subject.response.name: each.subject.response for each in forecasts.predictions}


def _varying(keys: Keys) -> list[str]:
    """A key that has one value in the forecast may be left out of the data."""
    return [name for name, values in keys.columns.items() if name != ID and len(values.unique()) > 1]


def _read(
    data: Any, like: Panel, responses: Mapping[str, Response], keys: Sequence[str]
) -> tuple[Windows, dict[str, Array]]:
    names = list(dict.fromkeys(name for response in responses.values() for name in response.columns))
    history = plain_history(read_later(data, like, names, [*names, *keys])[1])
    return history.windows, {name: evaluate_rows(each.expression, history) for name, each in responses.items()}
