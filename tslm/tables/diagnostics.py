"""Checks of a fit: serial correlation, multicollinearity and influence. Lags are taken in time, not by row."""

from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import whole
from tslm.arrays import Array
from tslm.calendars.cycles import season_steps
from tslm.contract.envelope import Envelope
from tslm.correlation import Centred, usual_lags
from tslm.distributions import special
from tslm.errors import TSLMError
from tslm.tables.assembly import ModelRows, on_rows, where


def _autocorrelations(envelope: Envelope, most: int) -> tuple[Array, Array]:
    """The innovations' autocorrelations at lags 1 to `most`, and their number, for each window."""
    envelope.data.calendar.require_regular("Autocorrelation")
    most = min(most, int(envelope.windows.counts.max()))
    limits.check_rows(most * len(envelope), "Use fewer lags.")
    result, sizes = np.full((len(envelope), most), np.nan), np.zeros(len(envelope))
    for values in envelope.in_sample():
        ids, centred = values.batch.ids, Centred.of(values.batch, values.innovations)
        result[ids], sizes[ids] = centred.with_earlier(centred, range(1, most + 1)), centred.counts
    return result, sizes


def acf(envelope: Envelope, lag_max: Any) -> ModelRows:
    most = int(usual_lags(envelope.windows.counts).max(initial=1)) if lag_max is None else whole(lag_max, "lag_max")
    values, sizes = _autocorrelations(envelope, most)
    sizes = np.where(envelope.ok, sizes, envelope.windows.counts)
    lags = np.arange(1, values.shape[1] + 1)
    last = np.minimum(usual_lags(sizes) if lag_max is None else most, sizes - 1)
    return where(envelope, lags <= last[:, None], {"lag": lags, "acf": values})


def ljung_box(envelope: Envelope, lag: Any, dof: Any) -> ModelRows:
    season = season_steps(envelope.data.calendar)
    most = (2 * season if season > 1 else 10) if lag is None else min(whole(lag, "lag"), 2**31)
    if dof is None:
        dof = envelope.model.error_parameters()
    elif (dof := whole(dof, "dof", 0)) >= most:
        raise TSLMError(f"`dof` ({dof}) must be less than `lag` ({most}), or the test has no degrees of freedom.")
    values, sizes = _autocorrelations(envelope, most)
    used = np.clip(sizes // 5, 1, most).astype(int) if lag is None else np.full(len(envelope), most)
    lags = np.arange(1, values.shape[1] + 1)
    statistic = (
        sizes * (sizes + 2) * np.where(lags <= used[:, None], values**2 / (sizes[:, None] - lags), 0).sum(axis=1)
    )
    statistic = np.where(used < sizes, statistic, np.nan)
    p_value = np.where(used > dof, special().chdtrc(used - dof, statistic), np.nan)
    return ModelRows(envelope, {"lag": used, "lb_stat": statistic, "lb_pvalue": p_value})


def breusch_godfrey(envelope: Envelope, order: Any) -> ModelRows:
    estimated, order = envelope.as_estimated, whole(order, "order")
    limits.check(order, limits.COLUMNS, "`order` asks for {} lags", "Use fewer.")
    estimated.data.calendar.require_regular("The Breusch-Godfrey test")
    statistic = estimated.linear("breusch_godfrey()").breusch_godfrey(estimated.data, order)
    orders = np.full(len(envelope), order)
    return ModelRows(envelope, {"statistic": statistic, "order": orders, "p.value": special().chdtrc(order, statistic)})


def vif(envelope: Envelope) -> ModelRows:
    labels, factors, shown = envelope.linear("vif()").vif()
    return where(envelope, shown, {"term": np.array(labels, object), "vif": factors})


def influence(envelope: Envelope) -> ModelRows:
    estimated = envelope.as_estimated
    return on_rows(estimated, estimated.linear("influence()").influence(estimated.data))
