"""What `forecast()` and `cross_validate()` return."""

import functools
import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from tslm import arguments
from tslm.arrays import Array
from tslm.calls import collecting, note, public
from tslm.errors import TSLMError, counted
from tslm.forecasting.calibration import Calibration
from tslm.forecasting.forecasts import Forecasts, Total
from tslm.forecasting.method import Method
from tslm.forecasting.pieces import Here, Pieces
from tslm.forecasting.predictions import Predictions, predict
from tslm.forecasting.request import Request
from tslm.forecasting.shapes import Shape
from tslm.tables import drivers
from tslm.tables.assembly import ModelRows, assemble, joined
from tslm.tables.forecast_accuracy import AHEAD, series_scores
from tslm.tables.observations import Observations, observe
from tslm.tables.scores import Scores
from tslm.tables.summaries import failures

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Forecast:
    """Forecast distributions for each scenario, series, model and time."""

    _steps: Pieces[Forecasts]  # of single series and steps, from which all else is made
    _shape: Shape
    _calibration: Calibration | None
    _shown: Forecasts

    @public
    def to_frame(self) -> pd.DataFrame:
        """The scenario, keys, `.model`, time, `.mean`, and the predictors from `new_data`."""
        return self._table(lambda each: {})

    @public
    def hilo(self, level: float | Sequence[float] = (80, 95)) -> pd.DataFrame:
        """`to_frame()` with prediction intervals: `80%_lower`, `80%_upper` and so on."""
        sides = [(each, side, sign) for each in arguments.levels(level) for side, sign in (("lower", -1), ("upper", 1))]
        return self._quantiles({f"{each:.10g}%_{side}": 0.5 + sign * each / 200 for each, side, sign in sides})

    @public
    def quantile(self, p: float | Sequence[float]) -> pd.DataFrame:
        """`to_frame()` with a column for each probability: `10%`, `50%`."""
        return self._quantiles({f"{100 * each:.10g}%": each for each in arguments.probabilities(p)})

    @public
    def components(self) -> pd.DataFrame:
        """As for a `Fit`. They add up to the median, on the modelled scale."""
        return assemble(self._shown.keys, self._rows(drivers.forecast_components, self._shown.backtest))

    @public
    def accuracy(
        self,
        data: Any,
        measures: str | Sequence[str] | None = None,
        by: str | Sequence[str] | None = None,
        pool: bool = False,
    ) -> pd.DataFrame:
        """Scores against what happened: a row for each series and model, pooled over origins.

        Where there are several models, only the points that all of them forecast are scored.

        Args:
            data: The whole data. The part before the forecasts scales MASE, RMSSE and MSIS.
            measures: By default `ME RMSE MAE MPE MAPE MASE RMSSE ACF1`. Also `winkler`, `MSIS`, `CRPS` and `qs`, and
                in percent `WAPE` and the coverage at any level, such as `coverage_95`.
            by: Split the rows further by `"h"`, `".id"` or the time, and with `pool`, by keys.
            pool: Whether to give each model one row, over all the series' points.
        """
        return self._scores(data, measures, by, pool).table()

    @public
    def total(
        self, period: str | int | None = None, *, times: int | None = None, seed: int | None = None
    ) -> "Forecast":
        """Forecasts of sums over the horizon, or over each `"month"`, `"week"`… or count of steps.

        Each row has the time of its first step, and its number of steps in `.n`. The intervals allow for the errors
        that the steps share. They are exact for an untransformed response, and otherwise come from `times` paths.
        """
        return self._reshaped(self._shape.with_total(read_total(period, times, seed)))

    @public
    def aggregate(self, by: str | Sequence[str] | None = None) -> "Forecast":
        """Forecasts of sums across series, keeping the keys in `by`. `.series` counts each sum's series.

        The intervals allow for the correlation between the series' errors. After `best()`, the chosen models add up
        to one, called `best`.
        """
        return self._reshaped(self._shape.with_sums(by, self._shown))

    @public
    def calibrate(self, backtest: "Forecast", by: str | Sequence[str] | None = None) -> "Forecast":
        """The same means, with intervals as wide as a backtest's errors show that they must be at each horizon.

        Only errors that were known at a forecast's origin are used, so a backtest can calibrate itself. Totals and
        sums of the result are calibrated on the backtest's same totals and sums.

        Args:
            backtest: What `cross_validate()` gave for the same models, at least as far ahead.
            by: Series are pooled. This splits the pools by keys, or by an expression such as `"hour()"`.
        """
        return self._reshaped(self._shape.with_backtest(steps_of_backtest(backtest), by))

    @public
    def filter(self, keys: Mapping[str, Any] | None = None, /, **values: Any) -> "Forecast":
        """The series with these keys, as for a `Fit`. The scenario and a backtest's `.id` are keys too."""
        conditions = {**(keys or {}), **values}
        self._shown.keys.select(conditions)
        return self._selected(conditions, None)

    @public
    def __getitem__(self, names: str | Sequence[str]) -> "Forecast":
        return self._selected({}, arguments.chosen_models(names, self.models))

    __iter__ = None  # or Python would iterate by asking for models 0, 1, …

    @property
    def models(self) -> list[str]:
        """The models' names."""
        return list(dict.fromkeys(each.subject.name for each in self._shown.predictions))

    @property
    def failures(self) -> pd.DataFrame:
        """The series and origins that have no forecast, with the `reason`."""
        return pd.concat(self._steps.map(_failures).gather(), ignore_index=True)

    @public
    def plot(
        self,
        data: Any = None,
        level: float | Sequence[float] | None = (80, 95),
        fitted: bool = False,
        *,
        max_series: int = 12,
        title: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """The means and intervals, with a colour for each model or scenario and a panel for each series.

        Args:
            data: The history to draw, and what happened since if it has that too.
            level: The intervals to shade; None for none.
            fitted: Whether to draw the fitted values too.
            max_series: The most series to draw.
            title: The plot's title.
            ax: The axes to draw on, for one series.
        """
        from tslm.plots.forecasts import plot_forecast

        seen = None if data is None else self._observe(data)
        return plot_forecast(self._shown, seen, arguments.levels(level), fitted, max_series, title, ax)

    @public
    def plot_components(self, *, max_series: int = 12, title: str | None = None) -> "Figure":
        """A panel for each column of `components()`."""
        from tslm.plots.canvas import series_shown
        from tslm.plots.components import plot_components

        blocks = self._rows(drivers.forecast_components, False)
        scale = drivers.component_scale(each.request.envelope for each in self._shown.predictions if each.request)
        return plot_components(self._shown.keys, blocks, scale, series_shown(self._shown.keys.size, max_series), title)

    def __len__(self) -> int:
        return sum(len(each.steps) for each in self._shown.predictions)

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self.to_frame()!r}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading())}</p>{self.to_frame()._repr_html_() or ''}"

    def _heading(self) -> str:
        predictions = self._shown.predictions
        what = ", ".join(dict.fromkeys(each.subject.response.name for each in predictions))
        what = (
            "totals of " * (self._shape.total is not None)
            + what
            + ", summed across series" * (self._shape.by is not None)
        )
        kind = "Forecast" if self._calibration is None else "Calibrated forecast"
        return f"{kind} of {what}: {counted(len(self), 'row')}"

    def _reshaped(self, shape: Shape) -> "Forecast":
        return shaped_forecast(self._steps, shape)

    def _selected(self, conditions: Mapping[Any, Any], names: Sequence[str] | None) -> "Forecast":
        steps = self._steps.map(functools.partial(Forecasts.selected, conditions=conditions, names=names))
        with collecting():  # the warnings have been given
            return shaped_forecast(steps, self._shape, self._calibration)

    def _observe(self, data: Any) -> Observations:
        return data if isinstance(data, Observations) else observe(data, self._shown)

    def _scores(self, data: Any, measures: Any = None, by: Any = None, pool: bool = False) -> Scores:
        scores = series_scores(self._shown, self._observe(data), measures, by, pool)
        return scores.pooled() if pool else scores

    def _quantiles(self, columns: Mapping[str, float]) -> pd.DataFrame:
        return self._table(lambda each: dict(zip(columns, each.distribution.quantiles(list(columns.values())))))

    def _table(self, more: Callable[[Predictions], Mapping[str, Array]]) -> pd.DataFrame:
        def columns(each: Predictions) -> Mapping[str, Array]:
            extra = more(each)  # first, because a simulation finds the mean on the way
            given = {name: values.copy() for name, values in each.columns.items()}
            return joined({".mean": each.distribution.mean()}, given, extra)

        return assemble(self._shown.keys, self._rows(columns, self._shown.backtest))

    def _rows(self, columns: Callable[[Predictions], Mapping[str, Array]], with_horizon: bool) -> list[ModelRows]:
        return [
            ModelRows(
                each.subject,
                joined({AHEAD: each.ahead} if with_horizon else {}, columns(each)),
                each.counts,
                each.steps,
                each.calendar,
            )
            for each in self._shown.predictions
        ]


def make_forecast(request: Request, method: Method, backtest: bool = False) -> Forecast:
    for envelope in (each.envelope for each in request.models):
        if len(exact := ((envelope.model.df == 0) & envelope.ok).nonzero()[0]):
            where = request.keys.without([request.scenario or ""]).naming(envelope.key_rows[exact[0]])
            where += f" and {len(exact) - 1:,} more" * (len(exact) > 1)
            note(f"{envelope.name} has as many coefficients as rows to fit{where}, so its intervals are NaN.")
    method = replace(method, paired=any(each.unknown for each in request.models))
    predictions = [predict(each, request.keys, method) for each in request.models]
    forecasts = Forecasts(request.keys, predictions, method, request.scenario, backtest)
    return Forecast(Here(forecasts), Shape(), None, forecasts)


def shaped_forecast(steps: Pieces[Forecasts], shape: Shape, calibration: Calibration | None = None) -> Forecast:
    """For a result that is in one piece. The `calibration` is learnt unless it is given."""
    shaped = shape.uncalibrated(steps)
    calibration, (shown,) = calibration or shape.calibration(steps, shaped), shaped.gather()
    return Forecast(steps, shape, calibration, calibration.applied_to(shown) if calibration else shown)


def read_total(period: Any = None, times: Any = None, seed: Any = None) -> Total:
    return Total(
        period, None if times is None else arguments.paths(times), None if seed is None else arguments.fixed_seed(seed)
    )


def steps_of_backtest(backtest: Any) -> Pieces[Forecasts]:
    """Of a local or a lazy one."""
    if not (hasattr(type(backtest), "calibrate") and backtest._shown.backtest):
        raise TSLMError(
            "calibrate() takes what cross_validate() returns, as in "
            "forecast.calibrate(cross_validate(data, spec, origins=8, h=12))."
        )
    return backtest._steps


def _failures(forecasts: Forecasts) -> pd.DataFrame:
    return failures(forecasts.keys, [each.request.envelope for each in forecasts.predictions if each.request])
