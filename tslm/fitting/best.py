"""Each series' best model, by a criterion or by scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arguments import one_of
from tslm.arrays import Array
from tslm.calls import note
from tslm.contract.envelope import Envelope
from tslm.contract.model import CRITERIA, Criterion, loss
from tslm.data.frames import MODEL, to_pandas
from tslm.data.keys import Keys, number_groups
from tslm.errors import DataError, TSLMError, counted, did_you_mean, listing
from tslm.tables.accuracy import FORECAST_MEASURES, coverage_level

_USE_BACKTEST = 'Compare them on forecasts instead: best(by="RMSE", scores=cross_validate(...).accuracy(data)).'


def best(keys: Keys, envelopes: Sequence[Envelope], by: str, scores: Any) -> list[Envelope]:
    """The models, each with only the series for which it is best. On a tie the first wins."""
    has, ok = np.zeros((2, len(envelopes), keys.size), bool)
    for number, envelope in enumerate(envelopes):
        has[number, envelope.key_rows], ok[number, envelope.key_rows] = True, envelope.ok
    losses = (
        _by_criterion(keys, envelopes, by) if scores is None else _by_scores(keys, envelopes, by, to_pandas(scores))
    )
    scored = ok & ~np.isnan(losses)
    if len(unscored := np.flatnonzero(ok.any(axis=0) & ~scored.any(axis=0))):
        example = f", such as {keys.describe(unscored[0])}" if keys.columns else ""
        note(f"No model has a {by} for {counted(len(unscored), 'series')}{example}. The first that was fitted is kept.")
    winners = np.lexsort((np.where(scored, losses, 0), ~scored, ~ok, ~has), axis=0)[0]
    chosen = [
        (envelope, (winners[envelope.key_rows] == number).nonzero()[0]) for number, envelope in enumerate(envelopes)
    ]
    return [
        replace(envelope.take(windows, envelope.key_rows[windows]), is_best=True)
        for envelope, windows in chosen
        if len(windows)
    ]


def _by_criterion(keys: Keys, envelopes: Sequence[Envelope], by: str) -> Array:
    if by in FORECAST_MEASURES or coverage_level(by):
        raise TSLMError(f'Choosing by {by} needs scores: best(by="{by}", scores=cross_validate(...).accuracy(data)).')
    one_of(by, "by", CRITERIA)
    criteria = [_criterion(each, by) for each in envelopes]
    for other, criterion in zip(envelopes[1:], criteria[1:]):
        if reason := _difference(envelopes[0], other, criteria[0], criterion):
            raise _incomparable(by, envelopes[0], other, reason)
    for reason, value in criteria[0].basis.items():
        if isinstance(value, np.ndarray):
            marks = _by_series(keys, envelopes, [each.basis[reason] for each in criteria])
            if (differ := np.fmax.reduce(marks) - np.fmin.reduce(marks) > 1e-12).any():
                series = int(differ.argmax())
                one, other = (envelopes[int(pick(marks[:, series]))] for pick in (np.nanargmin, np.nanargmax))
                raise _incomparable(by, one, other, reason.replace("{series}", keys.naming(series)))
    return loss(_by_series(keys, envelopes, [each.values for each in criteria]), by)


def _criterion(envelope: Envelope, by: str) -> Criterion:
    estimated = envelope.as_estimated
    if (criterion := estimated.model.criterion(estimated.data, by)) is None:
        reason = "benchmarks and combinations have no criteria, and ARIMA, ETS and TSGLM have only AIC, AICc and BIC"
        raise TSLMError(f"{envelope.name} has no {by}: {reason}. {_USE_BACKTEST}")
    return criterion


def _by_series(keys: Keys, envelopes: Sequence[Envelope], values: Sequence[Array]) -> Array:
    """(model, series), NaN where the model lacks the series or failed."""
    table = np.full((len(envelopes), keys.size), np.nan)
    for row, envelope, own in zip(table, envelopes, values):
        row[envelope.key_rows] = np.where(envelope.ok, own, np.nan)
    return table


def _difference(first: Envelope, other: Envelope, own: Criterion, theirs: Criterion) -> str:
    """Why two models' criteria cannot be compared for any series, or ""."""
    one, two = first.data.response, other.data.response
    if one.name != two.name or one.steps != two.steps:
        settings = " with other settings" * (one.written == two.written)
        return f"they model different responses, {one.written} and {two.written}{settings}"
    if own.basis.keys() != theirs.basis.keys():
        return "they are of different families"
    shared = (reason for reason, value in own.basis.items() if not isinstance(value, np.ndarray))
    return next((reason for reason in shared if own.basis[reason] != theirs.basis[reason]), "")


def _incomparable(by: str, one: Envelope, other: Envelope, reason: str) -> TSLMError:
    return TSLMError(f"{by} cannot compare {one.name} with {other.name}: {reason}. {_USE_BACKTEST}")


def _by_scores(keys: Keys, envelopes: Sequence[Envelope], by: str, scores: pd.DataFrame) -> Array:
    columns, partial = [str(name) for name in scores.columns], envelopes[0].data.schema.partial
    if by not in columns:
        raise TSLMError(
            f'`scores` has no column {by}.{did_you_mean(str(by), columns)} Name one of its measures, as in by="RMSE".'
        )
    if lacking := [name for name in (*keys.columns, MODEL) if name not in columns]:
        raise DataError(f"`scores` lacks {listing(lacking)}. Pass the table that accuracy() returns.")
    if len({envelope.data.response.name for envelope in envelopes}) > 1:
        raise TSLMError("The models forecast different responses, so their scores cannot be compared.")
    series = keys.find(Keys({name: scores[name].array for name in keys.columns}, len(scores)))
    numbers = pd.Index([envelope.name for envelope in envelopes]).get_indexer(scores[MODEL])
    known = (series >= 0) & (numbers >= 0)
    if not (known.any() or partial):
        raise DataError(
            f"`scores` has none of the fit's series and models ({listing(each.name for each in envelopes)}). "
            "Use the same names."
        )
    if unscored := [
        envelope.name for number, envelope in enumerate(envelopes) if number not in numbers and not partial
    ]:
        note(f"`scores` has nothing on {listing(unscored)}, which therefore cannot be chosen.")
    if len(number_groups([series[known], numbers[known]], int(known.sum()))[1]) < known.sum():
        raise DataError(
            "`scores` has several rows for one series and model. Call accuracy() without `by`, on one scenario."
        )
    losses = np.full((len(envelopes), keys.size), np.nan)
    values, level = scores[by].to_numpy(float, na_value=np.nan)[known], coverage_level(by)
    losses[numbers[known], series[known]] = loss(values, by) if level is None else np.abs(values - level)
    return losses
