"""Match a forecast with a backtest, learn how wide its intervals must be, and make them so."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.calls import note
from tslm.data.keys import Keys, concat_keys
from tslm.errors import TSLMError, counted, listing
from tslm.forecasting.conformal import FEWEST_ERRORS, Calibrated, Errors, Widths, learn_widths
from tslm.forecasting.forecasts import Forecasts
from tslm.forecasting.pieces import Pieces
from tslm.forecasting.pools import Pooling
from tslm.forecasting.predictions import Predictions
from tslm.forecasting.sums import ACTUAL


@dataclass(frozen=True)
class Need:
    """What one model's forecasts ask of a backtest."""

    origins: Array
    pools: Keys

    @classmethod
    def together(cls, parts: Sequence["Need"]) -> "Need":
        pools = concat_keys([each.pools for each in parts]).distinct()[0]
        return cls(np.unique(np.concatenate([each.origins for each in parts])), pools)


@dataclass(frozen=True)
class Calibration:
    pooling: Pooling
    widths: Mapping[str, Widths]

    def applied_to(self, forecasts: Forecasts) -> Forecasts:
        return replace(forecasts, predictions=[self._calibrated(each, forecasts) for each in forecasts.predictions])

    def _calibrated(self, predictions: Predictions, forecasts: Forecasts) -> Predictions:
        subject, counts = predictions.subject, predictions.counts
        if (widths := self.widths.get(subject.name)) is None:  # it has no forecast at all
            return predictions
        cutoffs = widths.cutoffs.searchsorted(subject.origins, "right") - 1
        pools, pool = self.pooling.of(predictions, forecasts.keys)
        places, series = (
            widths.pools.find(pools)[pool],
            _positions(widths.series, forecasts.series_keys.take(subject.key_rows)),
        )
        factors = np.where(series < 0, 1, widths.factors[cutoffs, series])
        entries = np.where(
            (places < 0) | (cutoffs < 0).repeat(counts), -1, (cutoffs * widths.pools.size).repeat(counts) + places
        )
        table = np.vstack([*widths.quantiles, np.full(widths.quantiles.shape[2], np.nan)])
        base = predictions.distribution.scored()
        if blank := int((np.isnan(table[entries, 0]) & base.defined).sum()):
            text = f"The intervals are NaN in {counted(blank, 'row')}, at whose origins too few errors were known yet."
            note(text, subject.name, "uncalibrated")
        return replace(
            predictions, distribution=Calibrated(predictions.distribution, base, table, entries, factors.repeat(counts))
        )


def _positions(known: Keys, wanted: Keys) -> Array:
    """A backtest of other series, or of a sample, says nothing about one series in particular."""
    return known.find(wanted) if known.columns.keys() == wanted.columns.keys() else np.full(wanted.size, -1)


def needs_of(forecasts: Forecasts, pooling: Pooling) -> list[tuple[str, Need]]:
    needs = []
    for each in forecasts.predictions:
        pools, pool = pooling.of(each, forecasts.keys)
        if (forecast := ~np.isnan(each.distribution.mean()) & (each.ahead > 0)).any():
            used = np.flatnonzero(np.bincount(pool, forecast))
            needs.append((each.subject.name, Need(np.unique(each.subject.origins[each.counts > 0]), pools.take(used))))
    return needs


def errors_of(backtest: Forecasts, pooling: Pooling) -> dict[str, Errors]:
    by_model = {}
    for each in backtest.predictions:
        actual = each.columns[ACTUAL] if each.request is None else each.own_actual()
        scores = each.distribution.scored().scores(actual)
        pools, pool = pooling.of(each, backtest.keys)
        series, owners = backtest.series_keys.take(each.subject.key_rows).distinct()
        ends = each.steps if each.totalled is None else np.maximum.reduceat(each.totalled.steps, each.totalled.starts)
        if (known := ~np.isnan(scores)).any():
            arrays = (pool, owners.repeat(each.counts), ends, scores.astype(np.float32))
            by_model[each.subject.name] = Errors(pools, series, *(own if known.all() else own[known] for own in arrays))
    return by_model


def learn(
    needs: Mapping[str, Need],
    errors: Pieces[dict[str, Errors]],
    names: Mapping[str, str],
    pooling: Pooling,
    origins: int,
) -> Calibration:
    """`names` has each model's in the backtest, which has so many `origins`."""
    learnt = {}
    for name, need in needs.items():
        widths = learn_widths(errors.map(functools.partial(_of_model, name=names.get(name, name))), need.origins)
        if widths is None:
            raise TSLMError(f"The backtest has no errors of {name}: it failed at every origin, or the data end there.")
        _require_enough(name, need, widths, origins)
        learnt[name] = widths
    return Calibration(pooling, learnt)


def _of_model(errors: Mapping[str, Errors], name: str) -> Errors | None:
    return errors.get(name)


def _require_enough(name: str, need: Need, widths: Widths, origins: int) -> None:
    """At the latest origin, at least, every pool must have enough errors."""
    places = widths.pools.find(need.pools)
    known, ever = (np.where(places < 0, 0, each[places]) for each in (widths.counts[-1], widths.totals))
    if known.min() >= FEWEST_ERRORS:
        return
    wanted = origins + np.where(ever > 0, (FEWEST_ERRORS - known) * origins / ever, np.inf)
    worst = int(wanted.argmax())
    pool = need.pools.describe(worst).replace(".h=", "h=")
    fewer = f"split by less than {listing(list(need.pools.columns)[:-1])}" * (len(need.pools.columns) > 1)
    if not ever[worst]:
        raise TSLMError(
            f"The backtest has no error of {name} at {pool}. Give cross_validate() more origins or a smaller `step`"
            f"{f', or {fewer}' * bool(fewer)}."
        )
    raise TSLMError(
        f"Too few errors to calibrate {name}: {known[worst]:.0f} were known at {pool}, and a 95% interval takes "
        f"{FEWEST_ERRORS}. The backtest has {counted(origins, 'origin')}; origins={math.ceil(wanted[worst] - 1e-9)} "
        f"would do{f', or {fewer}' * bool(fewer)}."
    )
