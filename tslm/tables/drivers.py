"""What moves the values: components, a term's effect, and tests of whole terms."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tslm.arguments import as_list
from tslm.arrays import Array
from tslm.contract.envelope import Envelope
from tslm.data.windows import Batch, Windows
from tslm.distributions import special, t_quantile
from tslm.errors import TSLMError
from tslm.forecasting.predictions import Predictions
from tslm.tables.assembly import ModelRows, on_rows, term_column, where


def fitted_components(envelope: Envelope) -> ModelRows:
    return on_rows(envelope, _components(envelope, envelope.windows, envelope.model.components(envelope.data)))


def forecast_components(predictions: Predictions) -> dict[str, Array]:
    if predictions.request is None or predictions.totalled is not None:
        raise TSLMError("Totals and sums have no components. Call components() on the forecast of single steps.")
    envelope, future = predictions.request.envelope, predictions.request.future
    batches = ((each.batch, each.components()) for member, _ in envelope.members for each in member.project(future))
    return _components(envelope, future.asked, batches)


def _components(
    envelope: Envelope, windows: Windows, batches: Iterable[tuple[Batch, Sequence[Array]]]
) -> dict[str, Array]:
    if not (names := envelope.model.component_names()):
        raise TSLMError(
            f"components() has no meaning for {envelope.name}, which has no terms of its own. Select the models that "
            'have, as in fit["name"]. A combination\'s members can be fitted beside it at no cost.'
        )
    columns = {term_column(name, envelope.panel): windows.blank() for name in names}
    for batch, parts in batches:
        for long, part in zip(columns.values(), parts, strict=True):
            windows.store(long, batch, part)
    return columns


def effect(envelope: Envelope, term: Any, level: float) -> ModelRows:
    terms, model, windows = as_list(term), envelope.linear("effect()"), envelope.windows
    if not terms or not all(isinstance(each, str) for each in terms):
        raise TSLMError('`term` is a term of the formula as text, or a list of them: effect("log(Price)").')
    columns = {name: windows.blank() for name in (".effect", "conf.low", "conf.high")}
    margins = t_quantile(model.tests_df, 0.5 + level / 200)
    for share in model.shares(envelope.data, terms):
        whole, margin = (
            0 * share.part if share.link.linear else share.whole,
            share.error * margins[share.batch.ids, None],
        )
        middle, *ends = (
            share.link.inverse(whole) - share.link.inverse(whole - share.part + away, whole)
            for away in (0, margin, -margin)
        )
        for long, values in zip(columns.values(), (middle, np.minimum(*ends), np.maximum(*ends))):
            windows.store(long, share.batch, values)
    return on_rows(envelope, columns)


def anova(envelope: Envelope) -> ModelRows:
    estimated = envelope.as_estimated
    model = estimated.linear("anova()")
    labels, df, statistics, shown = model.anova(estimated.data)
    df, statistics = (np.where(envelope.ok[:, None], each, np.nan) for each in (df, statistics))
    p_values = special().fdtrc(df, model.tests_df[:, None], statistics)
    columns = {"term": np.array(labels, object), "df": df, "statistic": statistics, "p.value": p_values}
    return where(envelope, shown, columns)


def component_scale(envelopes: Iterable[Envelope]) -> str:
    return ", ".join(dict.fromkeys(each.model.component_scale(each.data.response.written) for each in envelopes))
