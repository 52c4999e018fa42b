"""Forecasts of sums across series."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calls import note
from tslm.count_distribution import Counts
from tslm.data.keys import Keys, concat_keys
from tslm.data.verbs import ID
from tslm.distributions import Curve, Distribution
from tslm.errors import DataError, TSLMError, counted
from tslm.forecasting.forecasts import Forecasts
from tslm.forecasting.partial_sums import PartialSums
from tslm.forecasting.pieces import Pieces
from tslm.forecasting.predictions import Predictions, Totalled
from tslm.forecasting.totals import COUNT

SERIES, ACTUAL = ".series", ".actual"


@dataclass(frozen=True)
class Member:
    """Some series, which a model forecasts for a team's sums."""

    model: str
    team: str
    series: Keys


@dataclass(frozen=True)
class _Piece:
    empty: Forecasts
    series: Keys
    parts: Sequence[tuple[tuple[Any, str], PartialSums]]  # each with its scenario and team


def summed(pieces: Pieces[Forecasts], by: Sequence[str]) -> Forecasts:
    found = pieces.map(functools.partial(_piece, by=by)).gather()
    if (result := _together(found)) is None:
        raise DataError("There are no forecasts to add up.")
    return result


def summed_errors(pieces: Pieces[Forecasts], by: Sequence[str], members: Sequence[Member]) -> Forecasts | None:
    """A backtest's sums of the `members`, at each origin over those whose value is known, with it."""
    return _together(pieces.map(functools.partial(_piece, by=by, members=members)).gather())


def _piece(forecasts: Forecasts, by: Sequence[str], members: Sequence[Member] | None = None) -> _Piece:
    parts, keys = [], forecasts.keys
    for each in forecasts.predictions:
        subject, own = each.subject, keys.take(each.subject.key_rows)
        scenario = forecasts.scenario and own.columns[forecasts.scenario][0]
        if members is None:
            groups = own.select_columns([ID] * forecasts.backtest + list(by))
            parts.append(((scenario, subject.team), PartialSums.of(each, groups, _existing(each, forecasts.backtest))))
        for member in (one for one in members or () if one.model == subject.name):
            groups, used = own.select_columns(by).prefixed(ID, subject.origins), member.series.find(own) >= 0
            parts.append(((scenario, member.team), PartialSums.of(each, groups, used, each.own_actual())))
    series = forecasts.series_keys
    distinct = series.distinct()[0] if forecasts.backtest or forecasts.scenario else series
    return _Piece(
        replace(forecasts, keys=Keys({}, 0), predictions=()),
        distinct,
        [(label, part) for label, part in parts if part is not None],
    )


def _existing(predictions: Predictions, backtest: bool) -> Array:
    """At a backtest's origin, a series that has not begun or has ended is no part of a sum."""
    assert predictions.request is not None
    windows = predictions.request.envelope.windows
    if not backtest:
        return np.ones(len(windows), bool)
    return (windows.counts > 0) & (windows.panel.last[windows.series] >= windows.last)


def _together(pieces: Sequence[_Piece]) -> Forecasts | None:
    by_scenario: dict[Any, dict[str, list[PartialSums]]] = {}
    for (scenario, team), part in (each for piece in pieces for each in piece.parts):
        by_scenario.setdefault(scenario, {}).setdefault(team, []).append(part)
    if not by_scenario:
        return None
    empty, all_keys, predictions = pieces[0].empty, list[Keys](), []
    for scenario, teams in by_scenario.items():
        wholes = {team: PartialSums.together(parts) for team, parts in teams.items()}
        keys = concat_keys([each.groups for each in wholes.values()]).distinct()[0]
        for team, whole in wholes.items():
            key_rows = keys.find(whole.groups) + sum(each.size for each in all_keys)
            predictions.append(_predictions(whole, team, key_rows))
            if "actual" not in whole.terms:
                _inspect(whole, team, empty.backtest)
        all_keys.append(keys.prefixed(empty.scenario, [scenario] * keys.size) if empty.scenario else keys)
    series = concat_keys([each.series for each in pieces])
    return replace(empty, keys=concat_keys(all_keys), predictions=predictions, summed=series)


def _predictions(whole: PartialSums, team: str, key_rows: Array) -> Predictions:
    cells, terms, totalled = whole.cells, whole.terms, None
    subject = replace(whole.like, name=team, team=team, key_rows=key_rows, origins=whole.origins[:, 1])
    columns = {SERIES: terms["series"].astype(np.int64)}
    if (single := whole.single_steps) is not None:
        low, span = single.steps.min(), np.ptp(single.steps) + 1
        starts = (single.groups * span + single.steps - low).searchsorted(cells.groups * span + cells.steps - low)
        totalled = Totalled(whole.period, np.bincount(single.groups), single.steps, starts)
        columns = {COUNT: np.ceil(terms["steps"] / terms["series"]).astype(np.int64), **columns}
    if "actual" in terms:
        columns[ACTUAL] = terms["actual"]
    distribution = _distribution(terms, whole.loadings.lengths())
    return Predictions(
        subject, None, whole.calendar, np.bincount(cells.groups), cells.steps, distribution, columns, totalled
    )


def _distribution(terms: Mapping[str, Array], spread: Array) -> Distribution:
    """The series' curves added up, as if they moved as one, and then narrowed by how far they do not.

    The less they move as one, the less skewed their sum is, and the nearer its median is to its mean.
    """
    scale, mean, median = terms["scale"], terms["mean"], terms["median"]
    if np.array_equal(terms.get("counts", ()), terms["series"]):
        return Counts(mean, spread)
    df = np.where(terms["shortness"] > 0, scale / terms["shortness"], np.inf).round(6) if "shortness" in terms else None
    if "bend" not in terms:
        return Curve(mean, spread, None, df).distribution(mean)
    shared, bend, excess = (
        np.where(scale == 0, 0, each)
        for each in (spread**2 / scale**2, terms["bend"] / scale, terms["excess"] / scale**2)
    )
    shared = np.minimum(shared + (1 - shared) * excess, 1)
    shift = (1 - shared) * (mean - median)
    return Curve(
        median + shift, np.sqrt(shared) * (scale + np.maximum(bend * shift, 0)), np.sqrt(shared) * bend, df
    ).distribution(mean)


def _inspect(whole: PartialSums, team: str, backtest: bool) -> None:
    def first(cells: Array) -> str:
        group = whole.groups.describe(whole.cells.groups[cells[0]])
        where = ", ".join(filter(None, [whole.calendar.label(whole.cells.steps[cells[0]]), group]))
        return f"{counted(len(cells), 'row')} (the first is {where})"

    if backtest and (whole.origins[:, 0] != whole.origins[:, 1]).any():
        raise TSLMError(
            "These series start at different times, so with `init` their origins differ and they cannot be added up. "
            "Use cross_validate(origins=...), which has the same dates for all."
        )
    if len(short := np.flatnonzero(whole.terms["series"] < whole.sizes[whole.cells.groups])):
        note(
            f"Some series have no forecast in {first(short)}, so those sums are of the others; `{SERIES}` counts them. "
            "Leave out the series that ended early, or give all the same times in `new_data`.",
            team,
            "short sums",
        )
    if len(blank := np.flatnonzero(np.isnan(whole.terms["mean"]))):
        note(
            f"A series' forecast is NaN in {first(blank)}, and so is the sum. See `.failures`, and filter() it out.",
            team,
            "NaN sums",
        )
