"""The tables of a fit: coefficients, measures of fit, fitted values, the design and failures."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arguments import one_of, whole
from tslm.arrays import Array
from tslm.contract.envelope import Envelope
from tslm.contract.model import Coefficients
from tslm.data.keys import Keys
from tslm.data.later import read_later
from tslm.design.measure import evaluate_rows
from tslm.errors import TSLMError
from tslm.tables.assembly import ModelRows, assemble, joined, on_rows, term_column, where


def wants_newey_west(vcov: str, lag: Any) -> bool:
    if one_of(vcov, "vcov", ("ols", "newey-west")) == "ols" and lag is not None:
        raise TSLMError('`lag` belongs to Newey-West standard errors. Add vcov="newey-west".')
    return vcov == "newey-west"


def coefficients(envelope: Envelope, vcov: str, lag: Any) -> Coefficients:
    """With NaN for the windows that failed."""
    estimated = envelope.as_estimated
    if wants_newey_west(vcov, lag):
        estimated.data.calendar.require_regular("Newey-West")
        table = estimated.linear("Newey-West").newey_west(estimated.data, None if lag is None else whole(lag, "lag", 0))
    else:
        table = estimated.model.coefficients(estimated.data)
    ok = envelope.ok[:, None]
    return replace(table, estimates=np.where(ok, table.estimates, np.nan), errors=np.where(ok, table.errors, np.nan))


def tidy(envelope: Envelope, level: float | None, vcov: str, lag: Any) -> ModelRows:
    table = coefficients(envelope, vcov, lag)
    shown = np.ones(table.estimates.shape, bool) if table.shown is None else table.shown
    return where(envelope, shown, table.columns(envelope.model.tests_df, level))


def glance(envelope: Envelope) -> ModelRows:
    estimated, ok = envelope.as_estimated, envelope.ok
    measures = estimated.model.measures(estimated.data)
    columns = {name: values.copy() if ok.all() else np.where(ok, values, np.nan) for name, values in measures.items()}
    return ModelRows(envelope, columns)


def failures(keys: Keys, envelopes: Sequence[Envelope]) -> pd.DataFrame:
    return assemble(
        keys, [where(each, ~each.ok[:, None], {"reason": each.data.status.reasons[:, None]}) for each in envelopes]
    )


def model_matrix(envelope: Envelope) -> ModelRows:
    panel, columns = envelope.windows.panel, envelope.linear("model_matrix()").design_columns(envelope.data)
    return on_rows(envelope, joined((term_column(name, panel), values) for name, values in columns))


def response_values(envelope: Envelope) -> Array:
    """The response on every row, of failed series too."""
    return evaluate_rows(envelope.data.response.expression, envelope.data.history())


def fitted_values(envelope: Envelope, wanted: Sequence[str]) -> dict[str, Array]:
    """Those wanted of `.fitted`, `.resid` and `.innov`, as long arrays."""
    windows = envelope.windows
    columns = {name: windows.blank() for name in wanted}
    for values in envelope.in_sample():
        grids = {".innov": values.innovations}
        if list(wanted) != [".innov"]:
            grids[".fitted"] = envelope.data.transform_on(values.batch).inverse(values.fitted)
        if ".resid" in wanted:
            grids[".resid"] = values.actual - grids[".fitted"]
        for name, long in columns.items():
            windows.store(long, values.batch, grids[name])
    return columns


def augmented(keys: Keys, envelopes: Sequence[Envelope], data: Any) -> list[ModelRows]:
    responses = dict.fromkeys(each.data.response.name for each in envelopes)
    others = [{} for _ in envelopes] if data is None else _other_columns(keys, envelopes, data, responses)
    blocks = []
    for envelope, extra in zip(envelopes, others):
        own = envelope.data.response.name
        actual = {name: response_values(envelope) if name == own else envelope.windows.blank() for name in responses}
        blocks.append(
            on_rows(envelope, joined(actual, fitted_values(envelope, [".fitted", ".resid", ".innov"]), extra))
        )
    return blocks


def _other_columns(
    keys: Keys, envelopes: Sequence[Envelope], data: Any, skipped: Iterable[str]
) -> list[dict[str, Any]]:
    """For each model, the frame's columns on its rows."""
    arranged, panel = read_later(data, envelopes[0].windows.panel)
    series, names = panel.keys.find(keys), [name for name in arranged.frame.measured if name not in skipped]

    def on_rows_of(envelope: Envelope) -> dict[str, Any]:
        windows = envelope.windows
        rows = arranged.rows_in_frame(panel.rows_at(series[envelope.key_rows].repeat(windows.counts), windows.steps()))
        return {name: arranged.frame.array(name).take(rows, allow_fill=True) for name in names}

    return [on_rows_of(each) for each in envelopes]
