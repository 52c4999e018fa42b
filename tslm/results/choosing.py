"""Choose among models: each series' best, and the table of all subsets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.arguments import one_of
from tslm.arrays import Array
from tslm.calls import note, public
from tslm.data.frames import open_frame, to_pandas
from tslm.data.keys import Keys, number_groups
from tslm.errors import DataError, TSLMError, counted, did_you_mean, listing
from tslm.formula.deparse import deparse
from tslm.models.criteria import CRITERIA, loss
from tslm.models.fitted import Fitted
from tslm.models.selection import Search, best_subset, check_subset_size
from tslm.models.spec import TSLM
from tslm.results.accuracy import INTERVAL_MEASURES, POINT_MEASURES
from tslm.results.fitting import fit_models, report_failures
from tslm.results.summaries import cross_validation
from tslm.results.tables import MODEL, Piece, assemble, joined

_SHOWN = ("adj_r_squared", "CV", "AIC", "AICc", "BIC")
_USE_BACKTEST = 'Compare them on forecasts instead: best(by="RMSE", scores=cross_validate(...).accuracy(data)).'


def best(keys: Keys, models: Sequence[Fitted], by: str, scores: Any, partial: bool) -> list[Fitted]:
    """The models, each with only the series for which it is best. On a tie the first wins."""
    has, ok = np.zeros((2, len(models), keys.size), bool)
    for number, fitted in enumerate(models):
        has[number, fitted.slots], ok[number, fitted.slots] = True, fitted.estimate.ok
    losses = (
        _by_criterion(keys, models, by) if scores is None else _by_scores(keys, models, by, to_pandas(scores), partial)
    )
    scored = ok & ~np.isnan(losses)
    if len(unscored := np.flatnonzero(ok.any(axis=0) & ~scored.any(axis=0))):
        example = f", such as {keys.describe(unscored[0])}" if keys.columns else ""
        note(f"No model has a {by} for {counted(len(unscored), 'series')}{example}. The first that was fitted is kept.")
    winners = np.lexsort((np.where(scored, losses, 0), ~scored, ~ok, ~has), axis=0)[0]
    chosen = [(fitted, (winners[fitted.slots] == number).nonzero()[0]) for number, fitted in enumerate(models)]
    return [fitted.take(windows, fitted.slots[windows]) for fitted, windows in chosen if len(windows)]


def _by_criterion(keys: Keys, models: Sequence[Fitted], by: str) -> Array:
    if by in POINT_MEASURES + INTERVAL_MEASURES:
        raise TSLMError(f'Choosing by {by} needs scores: best(by="{by}", scores=cross_validate(...).accuracy(data)).')
    one_of(by, "by", CRITERIA)
    losses, rows, weighting = np.full((3, len(models), keys.size), np.nan)
    for number, fitted in enumerate(models):
        _check_comparable(models[0], fitted, by)
        losses[number, fitted.slots] = loss(fitted.scores(cross_validation(fitted) if by == "CV" else None).get(by), by)
        rows[number, fitted.slots] = fitted.estimate["fingerprint"]
        weighting[number, fitted.slots] = fitted.estimate["weighting"] / fitted.estimate["fingerprint"]
    cure = ", because of lags or missing values. Make the response missing in the rows that either lacks"
    for marks, tolerance, problem, advice in [
        (rows, 0, "were fitted to different rows", cure),
        (weighting, 1e-12, "weight the rows differently", ""),
    ]:
        if (differ := np.fmax.reduce(marks) - np.fmin.reduce(marks) > tolerance).any():
            series = int(differ.argmax())
            one, other = (models[int(pick(marks[:, series]))].name for pick in (np.nanargmin, np.nanargmax))
            raise TSLMError(
                f"{by} cannot compare {one} with {other}: they {problem}{keys.naming(series)}{advice}. {_USE_BACKTEST}"
            )
    return losses


def _check_comparable(first: Fitted, other: Fitted, by: str) -> None:
    one, two = first.design.response, other.design.response
    if other.spec.is_benchmark:
        raise TSLMError(f"{other.name} is a benchmark, which has no {by}. {_USE_BACKTEST}")
    if one.name != two.name or one.transform != two.transform:
        reason = f"they model different responses, {one.written} and {two.written}" + " with other settings" * (
            one.written == two.written
        )
    elif first.spec.discount != other.spec.discount:
        reason = "they weight the rows differently"
    elif by == "adj_r_squared" and (
        first.design.intercept != other.design.intercept or _offsets(first) != _offsets(other)
    ):
        reason = "without the same intercept and offsets, R² is measured from another baseline"
    else:
        return
    raise TSLMError(f"{by} cannot compare {first.name} with {other.name}: {reason}. {_USE_BACKTEST}")


def _offsets(fitted: Fitted) -> set[str]:
    return {fitted.design.variables[number].label for number in fitted.design.offsets}


def _by_scores(keys: Keys, models: Sequence[Fitted], by: str, scores: pd.DataFrame, partial: bool) -> Array:
    columns = [str(name) for name in scores.columns]
    if by not in columns:
        raise TSLMError(
            f'`scores` has no column {by}.{did_you_mean(str(by), columns)} Name one of its measures, as in by="RMSE".'
        )
    if lacking := [name for name in (*keys.columns, MODEL) if name not in columns]:
        raise DataError(f"`scores` lacks {listing(lacking)}. Pass the table that accuracy() returns.")
    if len({fitted.design.response.name for fitted in models}) > 1:
        raise TSLMError("The models forecast different responses, so their scores cannot be compared.")
    series = keys.find(Keys({name: scores[name].array for name in keys.columns}, len(scores)))
    numbers = pd.Index([fitted.name for fitted in models]).get_indexer(scores[MODEL])
    known = (series >= 0) & (numbers >= 0)
    if not (known.any() or partial):
        raise DataError(
            f"`scores` has none of the fit's series and models ({listing(each.name for each in models)}). "
            "Use the same names."
        )
    if unscored := [fitted.name for number, fitted in enumerate(models) if number not in numbers and not partial]:
        note(f"`scores` has nothing on {listing(unscored)}, which therefore cannot be chosen.")
    if len(number_groups([series[known], numbers[known]], int(known.sum()))[1]) < known.sum():
        raise DataError(
            "`scores` has several rows for one series and model. Call accuracy() without `by`, on one scenario."
        )
    losses = np.full((len(models), keys.size), np.nan)
    losses[numbers[known], series[known]] = loss(scores[by].to_numpy(float, na_value=np.nan)[known], by)
    return losses


@public
def all_subsets(
    data: Any,
    formula: str,
    *,
    env: Mapping[str, Any] | None = None,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
) -> pd.DataFrame:
    """A row for each subset of a formula's terms, with the best AICc first in each series.

    The columns are `formula`, a true/false column for each term, and `adj_r_squared CV AIC AICc BIC`. All subsets use
    the rows that every term has, and those with an interaction but not its main effects are left out.
    """
    best_subset(formula)  # refuses too many terms before the data are read
    keys, (fitted,) = fit_models(open_frame(data, index, key, freq), {formula: TSLM(formula, env=env)})
    design, terms = fitted.design, len(fitted.design.terms)
    check_subset_size(terms)
    limits.check(
        len(fitted) * 2**terms, limits.SUBSET_ROWS, "The table would have {} rows", "Use best_subset() or stepwise()."
    )
    report_failures(keys, [fitted], listed=False)
    table, valid = np.full((len(_SHOWN), len(fitted), 2**terms), np.nan), np.zeros(2**terms, bool)
    for batch in fitted.batches():
        search = Search.of_rows(design, map(fitted.sample, batch.blocks(design.width + 1)))
        for found in search.every_subset():
            scores = search.scores(found)
            table[:, batch.ids[found.problem], found.subset], valid[found.subset] = (
                [scores.get(name) for name in _SHOWN],
                True,
            )
    subsets, table = valid.nonzero()[0], table[:, :, valid]
    order = table[_SHOWN.index("AICc")].argsort(axis=1, kind="stable")
    subsets = subsets[order].ravel()
    columns = joined(
        {"formula": _formulas(fitted)[subsets]},
        {term.label: (subsets >> at & 1).astype(bool) for at, term in enumerate(design.terms)},
        dict(zip(_SHOWN, np.take_along_axis(table, order[None], axis=2).reshape(len(_SHOWN), -1))),
    )
    return assemble(keys, [Piece(fitted, columns, np.full(len(fitted), order.shape[1]))], model_column=False)


def _formulas(fitted: Fitted) -> Array:
    """The formula of each subset, by its number."""
    design = fitted.design
    sides = np.array(["".join(f" + {design.variables[number].label}" for number in design.offsets)], object)
    for term in design.terms:
        sides = np.concatenate([sides, sides + f" + {term.written}"])
    left = deparse(fitted.spec.formula.response)
    return np.array(
        [f"{left} ~ {side[3:] or 1}" if design.intercept else f"{left} ~ 0{side}" for side in sides], object
    )
