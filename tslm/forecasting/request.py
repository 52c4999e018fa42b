"""Turn `new_data` or `h` into the future of each model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from tslm import limits
from tslm.arguments import is_number
from tslm.arrays import Array, ranges
from tslm.calendars.spans import lags_along
from tslm.calls import note
from tslm.contract.envelope import Envelope, aligned, needed_columns
from tslm.contract.future import Future
from tslm.data.horizon import horizon
from tslm.data.keys import Keys, concat_keys
from tslm.data.later import no_series_in_common, read_later
from tslm.data.verbs import Scenarios
from tslm.data.windows import Windows
from tslm.errors import DataError, TSLMError, counted, did_you_mean, listing
from tslm.forecasting.method import Method


class Unknown(Protocol):
    """The predictors that are themselves forecast, with a window for each of the model's."""

    @property
    def envelopes(self) -> Sequence[Envelope]: ...

    def take(self, windows: Array) -> "Unknown": ...

    def centres(self, envelope: Envelope, ids: Array, method: Method, joint: bool) -> Array:
        """(row, path) for some windows: the model's forecasts, given each path of the predictors."""

    def profiles(self, envelope: Envelope, own: Array) -> Array:
        """The model's own profiles, with what the predictors' errors add to them."""


@dataclass(frozen=True)
class ModelRequest:
    """What is asked of one model in one scenario."""

    envelope: Envelope
    future: Future
    predictors: Mapping[str, Any] = field(default_factory=dict)  # the columns of `new_data`, a value an asked row
    unknown: Unknown | None = None

    def take(self, windows: Array, key_rows: Array) -> "ModelRequest":
        rows = ranges(self.future.asked.offsets[windows], self.future.asked.counts[windows])
        predictors = {name: values.take(rows) for name, values in self.predictors.items()}
        unknown = self.unknown and self.unknown.take(windows)
        return ModelRequest(self.envelope.take(windows, key_rows), self.future.take(windows), predictors, unknown)


@dataclass(frozen=True)
class Request:
    keys: Keys  # with the scenario first, if there is one
    models: Sequence[ModelRequest]
    scenario: str | None = None


def read_request(
    keys: Keys, envelopes: Sequence[Envelope], new_data: Any, h: Any, forecast: Sequence[str] = ()
) -> Request:
    """The predictors named in `forecast` need not be given."""
    if is_number(new_data) or isinstance(new_data, str):
        raise TSLMError(f"The first argument is `new_data`. For a horizon, write h={new_data!r}.")
    if new_data is None:
        span = horizon(h, envelopes[0].data.calendar, sum(map(len, envelopes)))
        models = [ModelRequest(each, Future.ahead(each.windows, span)) for each in envelopes]
        require_predictors(models, None, forecast)
        return Request(keys, models)
    if h is not None:
        raise TSLMError("Give `h` or `new_data`, not both: the times in `new_data` say how far to forecast.")
    if isinstance(new_data, Mapping):
        raise DataError("`new_data` is a pandas, polars or Arrow frame. Several named futures go in scenarios().")
    if isinstance(new_data, Scenarios):
        return _of_scenarios(keys, envelopes, new_data, forecast)
    return _of_frame(keys, envelopes, new_data, forecast)


def _of_scenarios(keys: Keys, envelopes: Sequence[Envelope], scenarios: Scenarios, forecast: Sequence[str]) -> Request:
    named_keys, models, offset = [], [], 0
    for name, frame in scenarios.frames.items():
        try:
            request = _of_frame(keys, envelopes, frame, forecast)
        except DataError as error:
            raise DataError(f"In the scenario {name}: {error}") from None
        named_keys.append(request.keys.prefixed(scenarios.names_to, [name] * request.keys.size))
        for each in request.models:
            models.append(replace(each, envelope=replace(each.envelope, key_rows=each.envelope.key_rows + offset)))
        offset += request.keys.size
    return Request(concat_keys(named_keys), models, scenarios.names_to)


def _of_frame(keys: Keys, envelopes: Sequence[Envelope], data: Any, forecast: Sequence[str]) -> Request:
    schema = envelopes[0].data.schema
    arranged, panel = read_later(data, envelopes[0].windows.panel, needed_columns(envelopes, schema.partial))
    if len(panel.keys.columns) == len(keys.columns):
        key_rows, series, shown = keys.find(panel.keys), np.arange(panel.keys.size), panel.keys
        unknown = (key_rows < 0).nonzero()[0]
    else:  # a future with fewer keys serves every series that matches it
        series = panel.keys.find(keys)
        key_rows = (series >= 0).nonzero()[0]
        series, shown = series[key_rows], keys.take(key_rows)
        unknown = np.setdiff1d(np.arange(panel.keys.size), series)
    if len(unknown) == panel.keys.size and not schema.partial:
        raise no_series_in_common("new_data", panel.keys, "fit", keys)
    if len(unknown):
        note(
            f"`new_data` has {counted(len(unknown), 'series')} not in the fit, with no forecast, "
            f"such as {panel.keys.describe(unknown[0])}."
        )
    limits.check_rows(panel.counts[series].sum() * len(envelopes), "Forecast fewer steps or fewer series at a time.")
    models = []
    for envelope in aligned(keys, envelopes, key_rows):
        asked = Windows.whole(panel).take(series[envelope.key_rows])
        rows = arranged.rows_in_frame(asked.rows()) if panel.columns else None
        predictors = {name: arranged.frame.array(name).take(rows) for name in panel.columns}
        models.append(ModelRequest(envelope, Future(asked, panel, asked.series), predictors))
    require_predictors(models, arranged.frame.names, forecast)
    return Request(shown, models)


def _lacking(request: ModelRequest, given: Sequence[str]) -> list[str]:
    """A predictor need not be given if its lag keeps every value that is needed within the training data."""
    envelope, lacking = request.envelope, []
    for name, routes in envelope.needs().items():
        if name in envelope.windows.panel.columns and name not in given and (ok := envelope.ok).any():
            ends = request.future.asked.last[ok]
            shortest = lags_along(routes, envelope.data.calendar, ends.min(), ends.max())[0]
            if shortest == 0 or (ends - envelope.windows.last[ok]).max() > shortest:
                lacking.append(name)
    return lacking


def require_predictors(
    models: Sequence[ModelRequest], given: Sequence[str] | None, forecast: Sequence[str] = ()
) -> None:
    lacking = list(dict.fromkeys(name for each in models for name in _lacking(each, [*(given or ()), *forecast])))
    if not lacking:
        return
    plain = all(name.isidentifier() for name in lacking)
    values = ", ".join(f"{name}=..." if plain else f"{name!r}: ..." for name in lacking)
    steps = int(models[0].future.asked.counts.max(initial=1))
    example = f"forecast(new_data=new_data(data, {steps}).assign({values if plain else f'**{{{values}}}'}))"
    where = "." if given is None else f", which `new_data` lacks.{did_you_mean(lacking[0], given)}"
    raise DataError(
        f"The forecast needs future values of {listing(f'`{name}`' for name in lacking)}{where} Give them: {example}."
        f" Or forecast them too: predictors=[ARIMA({lacking[0]!r})]."
    )
