"""Time series cross-validation: many windows on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import Array
from tslm.calendars.spans import Span
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.spec import Spec
from tslm.data.frames import Frame
from tslm.data.horizon import growing_origins, horizon, last_origins, read_span, require_an_origin
from tslm.data.panel import Panel
from tslm.data.schema import Schema
from tslm.data.verbs import ID
from tslm.data.windows import Windows
from tslm.fitting.predictors import fit_predictors
from tslm.fitting.training import read_panel, report_failures, train_windows
from tslm.forecast import Forecast, make_forecast
from tslm.forecasting.method import Method
from tslm.forecasting.request import ModelRequest, Request
from tslm.forecasting.unknown import with_unknown


@dataclass(frozen=True)
class Backtest:
    """The settings of `cross_validate`."""

    init: Any
    origins: Any
    step: Any
    h: Any
    window: Any
    reestimate: bool
    predictors: Any
    method: Method

    def run(self, frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> Forecast:
        """A `schema` is given when the frame is only part of the data."""
        panel = read_panel(frame, specs, schema)
        schema, h = schema or Schema.of(panel), horizon(self.h, panel.calendar, 1)
        numbers, windows = self._windows(panel, schema, h)
        limits.check_rows(len(windows) * h.count * len(specs), "Raise `step`, or lower `h`.")
        keys = panel.keys.take(windows.series).prefixed(ID, numbers)

        def train(named: Mapping[str, Spec]) -> list[Envelope]:
            names = [
                name for name in frame.names if named is specs or name not in frame.measured or name in panel.columns
            ]
            if self.reestimate:
                return train_windows(named, windows, schema, names)
            first = train_windows(named, windows.take(np.flatnonzero(numbers == 1)), schema, names)
            return [each.take(windows.series, np.arange(len(windows))).applied_to(windows) for each in first]

        envelopes = train(specs)
        future = Future.ahead(windows, h, observed=True)
        if self.origins is None and not windows.counts.all():
            too_short = windows.last < panel.first[windows.series]
            future = replace(future, asked=future.asked.take(np.where(too_short, -1, np.arange(len(windows)))))
        report_failures(keys, envelopes)
        request = Request(keys, [ModelRequest(each, future) for each in envelopes])
        if unknown := fit_predictors(self.predictors, keys, envelopes, train):
            request = with_unknown(request, unknown, self.method, [np.arange(len(windows))] * len(envelopes))
        return make_forecast(request, self.method, backtest=True)

    def _windows(self, panel: Panel, schema: Schema, h: Span) -> tuple[Array, Windows]:
        """Each origin's number, and its training window."""
        if self.origins is not None:
            numbers, series, last = last_origins(panel, self.origins, self.step, h, schema.first, schema.last)
        else:
            init = self.window if self.init is None else self.init
            numbers, series, last = growing_origins(panel, init, self.step)
            if not schema.partial:
                require_an_origin(panel, init, series, last)
        first = panel.first[series]
        if self.window is not None:
            before = read_span(self.window, panel.calendar, "window").after(panel.calendar, last, -1)
            first = np.maximum(first, before + 1)
        return numbers, Windows.between(panel, series, first, last)
