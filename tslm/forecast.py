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
from tslm.projection.method import Method
from tslm.projection.parts import Part, forecast_part, total_part
from tslm.projection.plan import Plan
from tslm.results.accuracy import AHEAD, forecast_accuracy
from tslm.results.fitting import failures
from tslm.results.tables import Piece, assemble, joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Forecast:
    """Forecast distributions for each scenario, series, model and time."""

    _keys: Keys
    _parts: Sequence[Part]
    _scenario: str | None = None
    _backtest: bool = False
    _partial: bool = False

    @public
    def to_frame(self) -> pd.DataFrame:
        """The scenario, keys, `.model`, time, `.mean`, and the predictors from `new_data`."""
        return self._table(lambda part: {})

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
        return forecast_accuracy(self._keys, self._parts, data, measures, by, self._partial)

    @public
    def total(
        self, period: str | int | None = None, *, times: int | None = None, seed: int | None = None
    ) -> "Forecast":
        """Forecasts of sums over the horizon, or over each `"month"`, `"week"`… or count of steps.

        Each row has the time of its first step, and its number of steps in `.n`. The intervals allow for the errors
        that the steps share. They are exact for an untransformed response, and otherwise come from `times` paths.
        """
        if self._parts[0].sums is not None:
            raise TSLMError("These are totals already. Call total() on the forecast of single steps.")
        count = None if times is None else arguments.paths(times)
        seed = None if seed is None else arguments.fixed_seed(seed)
        return replace(self, _parts=[total_part(part, period, count, seed) for part in self._parts])

    @property
    def failures(self) -> pd.DataFrame:
        """The series and origins that have no forecast, with the `reason`."""
        return failures(self._keys, [part.fitted for part in self._parts])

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

        return plot_forecast(self._keys, self._parts, self._scenario, data, arguments.levels(level), fitted, title, ax)

    def __len__(self) -> int:
        return sum(len(part.steps) for part in self._parts)

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self.to_frame()!r}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading())}</p>{self.to_frame()._repr_html_() or ''}"

    def _heading(self) -> str:
        responses = ", ".join(dict.fromkeys(part.fitted.design.response.name for part in self._parts))
        return f"Forecast of {'totals of ' * (self._parts[0].sums is not None)}{responses}: {counted(len(self), 'row')}"

    def _quantiles(self, columns: Mapping[str, float]) -> pd.DataFrame:
        return self._table(lambda part: dict(zip(columns, part.distribution.quantiles(list(columns.values())))))

    def _table(self, more: Callable[[Part], Mapping[str, Array]]) -> pd.DataFrame:
        pieces = []
        for part in self._parts:
            extra = more(part)  # first, because a simulation finds the mean on the way
            given = {name: values.copy() for name, values in part.columns.items()}
            columns = joined(
                {AHEAD: part.ahead} if self._backtest else {}, {".mean": part.distribution.mean()}, given, extra
            )
            pieces.append(Piece(part.fitted, columns, part.counts, part.steps, part.future.asked.panel.calendar))
        return assemble(self._keys, pieces)


def make_forecast(plan: Plan, method: Method, partial: bool, backtest: bool = False) -> Forecast:
    for fitted in (target.fitted for target in plan.targets):
        if len(exact := (fitted.estimate["df"] == 0).nonzero()[0]):
            where = plan.keys.without([plan.scenario or ""]).naming(fitted.slots[exact[0]])
            where += f" and {len(exact) - 1:,} more" * (len(exact) > 1)
            note(f"{fitted.name} has as many coefficients as rows to fit{where}, so its intervals are NaN.")
    return Forecast(
        plan.keys,
        [forecast_part(target, plan.keys, method) for target in plan.targets],
        plan.scenario,
        backtest,
        partial,
    )
