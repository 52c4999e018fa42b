"""What `forecast()` and `cross_validate()` return."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from tslm import arguments
from tslm.arrays import Array
from tslm.calls import note, public
from tslm.data.keys import Keys
from tslm.errors import TSLMError, counted
from tslm.forecasting.method import Method
from tslm.forecasting.predictions import Predictions, predict
from tslm.forecasting.request import Request
from tslm.forecasting.totals import totals
from tslm.tables.assembly import ModelRows, assemble, joined
from tslm.tables.forecast_accuracy import AHEAD, forecast_accuracy
from tslm.tables.summaries import failures

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Forecast:
    """Forecast distributions for each scenario, series, model and time."""

    _keys: Keys
    _predictions: Sequence[Predictions]
    _scenario: str | None = None
    _backtest: bool = False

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
    def accuracy(
        self, data: Any, measures: str | Sequence[str] | None = None, by: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Scores against what happened: a row for each series and model, pooled over origins.

        Where there are several models, only the points that all of them forecast are scored.

        Args:
            data: The whole data. The part before the forecasts scales MASE and RMSSE.
            measures: By default `ME RMSE MAE MPE MAPE MASE RMSSE ACF1`. Also `winkler`, `CRPS` and `qs`.
            by: Split the rows further by `"h"`, `".id"` or the time.
        """
        return forecast_accuracy(self._keys, self._predictions, data, measures, by)

    @public
    def total(
        self, period: str | int | None = None, *, times: int | None = None, seed: int | None = None
    ) -> "Forecast":
        """Forecasts of sums over the horizon, or over each `"month"`, `"week"`… or count of steps.

        Each row has the time of its first step, and its number of steps in `.n`. The intervals allow for the errors
        that the steps share. They are exact for an untransformed response, and otherwise come from `times` paths.
        """
        if self._predictions[0].sums is not None:
            raise TSLMError("These are totals already. Call total() on the forecast of single steps.")
        count = None if times is None else arguments.paths(times)
        seed = None if seed is None else arguments.fixed_seed(seed)
        return replace(self, _predictions=[totals(each, period, count, seed) for each in self._predictions])

    @property
    def failures(self) -> pd.DataFrame:
        """The series and origins that have no forecast, with the `reason`."""
        return failures(self._keys, [each.envelope for each in self._predictions])

    @public
    def plot(
        self,
        data: Any = None,
        level: float | Sequence[float] | None = (80, 95),
        fitted: bool = False,
        *,
        title: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """The means and intervals, with a colour for each model or scenario and a panel for each series.

        Args:
            data: The history to draw, and what happened since if it has that too.
            level: The intervals to shade; None for none.
            fitted: Whether to draw the fitted values too.
            title: The plot's title.
            ax: The axes to draw on, for one series.
        """
        from tslm.plots.forecasts import plot_forecast

        return plot_forecast(
            self._keys, self._predictions, self._scenario, data, arguments.levels(level), fitted, title, ax
        )

    def __len__(self) -> int:
        return sum(len(each.steps) for each in self._predictions)

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self.to_frame()!r}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading())}</p>{self.to_frame()._repr_html_() or ''}"

    def _heading(self) -> str:
        responses = ", ".join(dict.fromkeys(each.envelope.data.response.name for each in self._predictions))
        what = responses if self._predictions[0].sums is None else f"totals of {responses}"
        return f"Forecast of {what}: {counted(len(self), 'row')}"

    def _quantiles(self, columns: Mapping[str, float]) -> pd.DataFrame:
        return self._table(lambda each: dict(zip(columns, each.distribution.quantiles(list(columns.values())))))

    def _table(self, more: Callable[[Predictions], Mapping[str, Array]]) -> pd.DataFrame:
        blocks = []
        for each in self._predictions:
            extra = more(each)  # first, because a simulation finds the mean on the way
            given = {name: values.copy() for name, values in each.columns.items()}
            columns = joined(
                {AHEAD: each.ahead} if self._backtest else {}, {".mean": each.distribution.mean()}, given, extra
            )
            blocks.append(ModelRows(each.envelope, columns, each.counts, each.steps, each.future.asked.panel.calendar))
        return assemble(self._keys, blocks)


def make_forecast(request: Request, method: Method, backtest: bool = False) -> Forecast:
    for envelope in (each.envelope for each in request.models):
        if len(exact := ((envelope.model.df == 0) & envelope.ok).nonzero()[0]):
            where = request.keys.without([request.scenario or ""]).naming(envelope.key_rows[exact[0]])
            where += f" and {len(exact) - 1:,} more" * (len(exact) > 1)
            note(f"{envelope.name} has as many coefficients as rows to fit{where}, so its intervals are NaN.")
    predictions = [predict(each, request.keys, method) for each in request.models]
    return Forecast(request.keys, predictions, request.scenario, backtest)
