"""Time series cross-validation: many windows on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.calendars.spans import Span
from tslm.calls import public
from tslm.data.frames import Frame, is_dask, open_frame
from tslm.data.horizon import growing_origins, horizon, last_origins, read_span
from tslm.data.panel import Panel
from tslm.data.verbs import ID
from tslm.data.windows import Windows
from tslm.design.measure import schema_of
from tslm.errors import TSLMError
from tslm.forecast import Forecast, make_forecast
from tslm.models.fitted import fit_spec
from tslm.models.spec import Spec, named_specs
from tslm.projection.future import Future
from tslm.projection.method import Method, read_method
from tslm.projection.plan import Plan, Target
from tslm.results.fitting import read_panel, report_failures
from tslm.terms.cells import Schema


@dataclass(frozen=True)
class Backtest:
    """The settings of `cross_validate`."""

    init: Any
    origins: Any
    step: Any
    h: Any
    window: Any
    method: Method

    def run(self, frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> Forecast:
        """A `schema` is given when the frame is only part of the data."""
        panel, partial = read_panel(frame, specs, schema), schema is not None
        schema = schema or schema_of(panel)
        h = horizon(self.h, panel.calendar, 1)
        numbers, windows = self._windows(panel, schema, h, partial)
        limits.check_rows(len(windows) * h.count * len(specs), "Raise `step`, or lower `h`.")
        keys = panel.keys.take(windows.series).prefixed(ID, numbers)
        models = [fit_spec(name, spec, windows, schema, frame.names) for name, spec in specs.items()]
        future = Future.ahead(windows, h, observed=True)
        if self.origins is None and not windows.counts.all():
            too_short = windows.last < panel.first[windows.series]
            future = replace(future, asked=future.asked.take(np.where(too_short, -1, np.arange(len(windows)))))
        for fitted in models:
            fitted.estimate.reasons[windows.counts == 0] = "The series is too short, or has no rows before this origin."
        report_failures(keys, models, partial)
        return make_forecast(
            Plan(keys, [Target(fitted, future) for fitted in models]), self.method, partial, backtest=True
        )

    def _windows(self, panel: Panel, schema: Schema, h: Span, partial: bool) -> tuple[Any, Windows]:
        if self.origins is not None:
            numbers, series, last = last_origins(panel, self.origins, self.step, h, schema.first, schema.last)
        else:
            init = self.window if self.init is None else self.init
            numbers, series, last = growing_origins(panel, init, self.step, partial)
        first = panel.first[series]
        if self.window is not None:
            first = np.maximum(
                first, read_span(self.window, panel.calendar, "window").after(panel.calendar, last, -1) + 1
            )
        return numbers, Windows.between(panel, series, first, last)


@public
def cross_validate(
    data: Any,
    *specs: Spec,
    init: int | str | None = None,
    origins: int | None = None,
    step: int | str = 1,
    h: int | str = 1,
    window: int | str | None = None,
    approx_normal: bool | None = None,
    bootstrap: bool = False,
    times: int = 5000,
    seed: int | None = None,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    **named: Spec,
) -> Forecast:
    """Forecast from many origins, each time from a fit to the data before it. Predictors take their observed values.

    The result has the columns `.id`, which numbers the origins, and `h`. Judge it with `.accuracy(data)`.

    Args:
        data: A tsibble, or a flat frame with `index` and `key`.
        *specs: Models, which get their own text as their name.
        init: The first training length, counted from each series' start. The origins run to each series' end.
        origins: Instead of `init`: this many last origins that leave `h` steps, the same dates for all series.
        step: The steps between origins.
        h: The steps to forecast from each.
        window: Train on only this many latest steps. Alone, it is also `init`.
        approx_normal: As in `Fit.forecast()`.
        bootstrap: As in `Fit.forecast()`.
        times: As in `Fit.forecast()`.
        seed: As in `Fit.forecast()`.
        index: The time column of a flat frame.
        key: The key columns of a flat frame.
        freq: The times that can occur, as in `model()`.
        **named: Models by name.
    """
    if (init is not None and origins is not None) or init is origins is window is None:
        raise TSLMError("Give either `init`, the first training length, or `origins`, the number of last origins.")
    backtest = Backtest(init, origins, step, h, window, read_method(approx_normal, bootstrap, times, seed))
    models = named_specs(specs, named)
    if is_dask(data):
        from tslm.distributed import distribute

        return distribute(data, index, key, freq, models, backtest.run)
    return backtest.run(open_frame(data, index, key, freq), models)
