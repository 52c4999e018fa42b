"""The `Fit` that `model()` returns. Its methods are thin: the work is in the layers below."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tslm import arguments
from tslm.arrays import Array
from tslm.calls import public
from tslm.contract.envelope import Envelope, aligned, compacted
from tslm.contract.spec import Spec
from tslm.data.frames import Frame, to_pandas
from tslm.data.keys import Keys
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.errors import counted
from tslm.fitting.best import best
from tslm.fitting.interpolation import interpolate
from tslm.fitting.predictors import fit_predictors
from tslm.fitting.refitting import Moved, later_panel
from tslm.fitting.saving import save_fit
from tslm.fitting.training import report_failures, train_models, train_windows
from tslm.fitting.updating import with_rows
from tslm.forecast import Forecast, make_forecast
from tslm.forecasting.method import Method, read_method
from tslm.forecasting.request import Request, read_request
from tslm.forecasting.unknown import with_unknown
from tslm.tables import diagnostics, drivers, summaries
from tslm.tables.accuracy import training_accuracy
from tslm.tables.assembly import ModelRows, assemble, on_rows
from tslm.tables.paths import paths
from tslm.tables.report import Report, report

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def fit_frame(frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> "Fit":
    keys, envelopes = train_models(frame, specs, schema)
    report_failures(keys, envelopes)
    return Fit(keys, envelopes)


_PRINTED_ROWS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """Fitted models. Its tables start with the keys and `.model`, and run by series, then model, then time or term.

    `fit["name"]` and `fit[["a", "b"]]` select models.
    """

    _keys: Keys
    _envelopes: Sequence[Envelope]

    @public
    def report(self, vcov: str = "ols", lag: int | None = None) -> Report | pd.DataFrame:
        """R's summary, as text that shows itself. For several series or models, the table of `glance()`."""
        if sum(map(len, self._envelopes)) == 1:
            return report(self._envelopes[0], self._keys, vcov, lag)
        summaries.wants_newey_west(vcov, lag)
        return self.glance()

    @public
    def tidy(
        self, conf_int: bool = False, level: float = 95, vcov: str = "ols", lag: int | None = None
    ) -> pd.DataFrame:
        """The coefficients: `term estimate std.error statistic p.value`. A redundant column has NaN.

        Args:
            conf_int: Whether to add `conf.low` and `conf.high`.
            level: Their coverage, in percent.
            vcov: `"ols"`, or `"newey-west"` for standard errors that allow for serial correlation.
            lag: The Newey-West lag; by default floor(4 (n/100)^(2/9)).
        """
        level = arguments.one_level(level)
        return self._table(lambda each: summaries.tidy(each, level if conf_int else None, vcov, lag))

    coef = tidy

    @public
    def glance(self) -> pd.DataFrame:
        """A row for each series and model, with R², sigma2, the F test, the likelihood, AIC, AICc, BIC and CV."""
        return self._table(summaries.glance)

    @public
    def augment(self, data: Any = None) -> pd.DataFrame:
        """The response, `.fitted`, `.resid`, and `.innov` on the transformed scale; with `data`, its columns too."""
        return assemble(self._keys, summaries.augmented(self._keys, self._envelopes, data))

    @public
    def fitted(self) -> pd.DataFrame:
        """The time and `.fitted`."""
        return self._table(lambda each: on_rows(each, summaries.fitted_values(each, [".fitted"])))

    @public
    def residuals(self, type: str = "innovation") -> pd.DataFrame:
        """The time and `.resid`: on the transformed scale, or on the data's with `type="response"`."""
        name = ".innov" if arguments.one_of(type, "type", ("innovation", "response")) == "innovation" else ".resid"
        return self._table(lambda each: on_rows(each, {".resid": summaries.fitted_values(each, [name])[name]}))

    @public
    def model_matrix(self) -> pd.DataFrame:
        """The time and a column for each coefficient."""
        return self._table(summaries.model_matrix)

    @public
    def components(self) -> pd.DataFrame:
        """The time, and each term's part of the fitted value on the modelled scale.

        ARIMA adds `.errors`, and ETS has `level`, `slope` and `season`.
        """
        return self._table(drivers.fitted_components)

    @public
    def effect(self, term: str | Sequence[str], level: float = 95) -> pd.DataFrame:
        """The fitted value less what it would be with a term at 0, in the response's units, with an interval.

        The term's interactions are at 0 with it. A list gives the effect of several terms together.
        """
        level = arguments.one_level(level)
        return self._table(lambda each: drivers.effect(each, term, level))

    @public
    def anova(self) -> pd.DataFrame:
        """The F test of leaving out each term whole: `term df statistic p.value`."""
        return self._table(drivers.anova)

    @public
    def accuracy(self) -> pd.DataFrame:
        """`ME RMSE MAE MPE MAPE MASE RMSSE ACF1` of the fitted values."""
        return self._table(training_accuracy)

    @public
    def acf(self, lag_max: int | None = None) -> pd.DataFrame:
        """The innovations' autocorrelations, by default up to lag 10 log10(n)."""
        return self._table(lambda each: diagnostics.acf(each, lag_max))

    @public
    def ljung_box(self, lag: int | None = None, dof: int | None = None) -> pd.DataFrame:
        """The Ljung-Box test of the innovations. The default lag is 10, or two seasons, and at most n/5.

        `dof` is by default the number of ARMA coefficients.
        """
        return self._table(lambda each: diagnostics.ljung_box(each, lag, dof))

    @public
    def breusch_godfrey(self, order: int = 1) -> pd.DataFrame:
        """The Breusch-Godfrey test for serial correlation up to lag `order`."""
        return self._table(lambda each: diagnostics.breusch_godfrey(each, order))

    @public
    def vif(self) -> pd.DataFrame:
        """Each term's variance inflation factor: generalised for several columns, infinite for a redundant term."""
        return self._table(diagnostics.vif)

    @public
    def influence(self) -> pd.DataFrame:
        """Each row's leverage `.hat`, standardised residual `.std.resid` and Cook's distance `.cooksd`."""
        return self._table(diagnostics.influence)

    @public
    def forecast(
        self,
        new_data: Any = None,
        h: int | str | None = None,
        *,
        predictors: Sequence[Spec] = (),
        approx_normal: bool | None = None,
        bootstrap: bool = False,
        times: int = 5000,
        seed: int | None = None,
    ) -> Forecast:
        """Forecast each series from its end.

        Args:
            new_data: The future times and predictors, or `scenarios()` of them. Without keys it serves every series.
            h: Instead, a count of steps or a span such as `"2 years"`. The default is two seasonal periods.
            predictors: Models that forecast predictors from the training data, such as `[ARIMA("Income")]`. The
                intervals then come from paths, and include those forecasts' errors and the correlation between them.
            approx_normal: True for Normal intervals, as in fable, and False for Student's t. By default they are t
                under 30 residual degrees of freedom. Totals and paths follow.
            bootstrap: Whether to take the intervals from paths with resampled residuals.
            times: The number of those paths.
            seed: Makes the paths repeatable.
        """
        method = read_method(approx_normal, bootstrap, times, seed)
        return make_forecast(self._request(new_data, h, predictors, method), method)

    @public
    def generate(
        self,
        new_data: Any = None,
        h: int | str | None = None,
        times: int = 1,
        bootstrap: bool = False,
        seed: int | None = None,
        *,
        predictors: Sequence[Spec] = (),
        approx_normal: bool | None = None,
    ) -> pd.DataFrame:
        """Simulate `times` future paths, numbered by `.rep`, in `.sim`. They include the coefficients' uncertainty."""
        method = read_method(approx_normal, bootstrap, times, seed, random=True)
        return paths(self._request(new_data, h, predictors, method), method)

    @public
    def interpolate(self, data: Any) -> pd.DataFrame:
        """`data` as a tsibble, with its missing responses filled by the model. `fill_gaps()` adds absent rows first."""
        return interpolate(self._keys, self._envelopes, data)

    @public
    def refit(self, data: Any, reestimate: bool = False) -> "Fit":
        """The models on other data, to forecast from its end.

        Each series keeps its chosen model and terms, and its coefficients unless `reestimate`. New series fail.
        """
        return refit(self, data, reestimate)

    @public
    def update(self, rows: Any, reestimate: bool = False) -> "Fit":
        """`refit()` on the fit's own data with these rows added. A row for a time that it has replaces that one."""
        return refit(self, to_pandas(rows), reestimate, adding=True)

    def persist(self) -> "Fit":
        """On Dask, fit now and keep the result on the workers, so that tables do not fit again. Here, the same fit."""
        return self

    @public
    def save(self, path: Any) -> None:
        """Write the models and the data that they use to one file, which `tslm.load()` opens in every later release."""
        save_fit(self._keys, self._envelopes, path)

    @public
    def best(self, by: str = "AICc", scores: Any = None) -> "Fit":
        """Each series' best model: by `AICc`, `AIC`, `BIC`, `CV` or `adj_r_squared`, or by a column of `scores`.

        For a backtest, `best(by="RMSE", scores=cross_validate(...).accuracy(data))`.
        """
        return Fit(self._keys, best(self._keys, self._envelopes, by, scores))

    def filter(self, keys: Mapping[str, Any] | None = None, /, **values: Any) -> "Fit":
        """The series with these keys, each one value or a list: `filter(State="Victoria")`. A dict gives any names."""
        return self._only(self._envelopes, self._keys.select({**(keys or {}), **values}).nonzero()[0])

    def __getitem__(self, names: str | Sequence[str]) -> "Fit":
        by_name = {each.name: each for each in self._envelopes}
        envelopes = [by_name[name] for name in arguments.chosen_models(names, list(by_name))]
        return self._only(envelopes, np.unique(np.concatenate([each.key_rows for each in envelopes])))

    __iter__ = None  # or Python would iterate by asking for models 0, 1, …

    @property
    def models(self) -> list[str]:
        """The models' names."""
        return [each.name for each in self._envelopes]

    @property
    def failures(self) -> pd.DataFrame:
        """The series and models that could not be fitted, with the `reason`."""
        return summaries.failures(self._keys, self._envelopes)

    @public
    def plot_residuals(
        self,
        against: str = "time",
        lag: int | None = None,
        *,
        max_series: int = 12,
        title: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """The innovations over `"time"` with their ACF up to `lag` and a histogram, as R's `gg_tsresiduals`.

        `against` may also be `"fitted"`, `"predictors"` or `"season"`.
        """
        from tslm.plots.fits import plot_residuals

        return plot_residuals(self._keys, self._envelopes, against, lag, max_series, title, ax)

    @public
    def plot_fitted(
        self,
        against: str = "time",
        *,
        by: str = "model",
        max_series: int = 12,
        title: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """The data and fitted values over `"time"`, or the fitted values against the `"actual"` ones.

        There, `by="season"` colours the points by their quarter, month or the like.
        """
        from tslm.plots.fits import plot_fitted

        return plot_fitted(self._keys, self._envelopes, against, by, max_series, title, ax)

    @public
    def plot_components(self, *, max_series: int = 12, title: str | None = None) -> "Figure":
        """A panel for each column of `components()`."""
        from tslm.plots.canvas import series_shown
        from tslm.plots.components import plot_components

        shown = series_shown(self._keys.size, max_series)
        first = self._only(self._envelopes, np.arange(shown))
        blocks = [drivers.fitted_components(each) for each in first._envelopes]
        return plot_components(self._keys, blocks, drivers.component_scale(self._envelopes), shown, title)

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self._overview().to_string(index=False, max_rows=_PRINTED_ROWS)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading())}</p>{self._overview().to_html(index=False, max_rows=_PRINTED_ROWS)}"

    def _request(self, new_data: Any, h: Any, predictors: Any, method: Method) -> Request:
        like = self._envelopes[0].data

        def train(specs: Mapping[str, Spec]) -> list[Envelope]:
            panel = like.windows.panel
            return train_windows(specs, Windows.whole(panel), like.schema, panel.names)

        unknown = fit_predictors(predictors, like.windows.panel.keys, self._envelopes, train)
        request = read_request(self._keys, self._envelopes, new_data, h, [each.data.response.name for each in unknown])
        if not unknown:
            return request
        windows = (each.envelope.windows for each in request.models)
        return with_unknown(request, unknown, method, [np.where(each.counts > 0, each.series, -1) for each in windows])

    def _only(self, envelopes: Sequence[Envelope], key_rows: Array) -> "Fit":
        if len(key_rows) == self._keys.size:
            return Fit(self._keys, envelopes)
        return Fit(self._keys.only(key_rows), compacted(aligned(self._keys, envelopes, key_rows)))

    def _heading(self) -> str:
        failed = sum(int((~each.ok).sum()) for each in self._envelopes)
        step = self._envelopes[0].data.calendar.describe()
        models, series = counted(len(self._envelopes), "model"), counted(self._keys.size, "series")
        heading = f"Fit of {models} to {series} (time step: {step})"
        return heading + (f"; {failed:,} failed, see .failures" if failed else "")

    def _overview(self) -> pd.DataFrame:
        columns = [pd.Series(values, name=name) for name, values in self._keys.columns.items()]
        for each in self._envelopes:
            cells = np.full(self._keys.size, "", object)
            cells[each.key_rows] = np.where(each.ok, "", "failed")
            printed = np.minimum(each.key_rows, self._keys.size - 1 - each.key_rows) < _PRINTED_ROWS
            for window in np.flatnonzero(printed & each.ok).tolist():
                cells[each.key_rows[window]] = f"<{each.model.chosen(window) or each.spec.kind}>"
            columns.append(pd.Series(cells, name=each.name))
        return pd.concat(columns, axis=1)

    def _table(self, rows_of: Callable[[Envelope], ModelRows]) -> pd.DataFrame:
        return assemble(self._keys, [rows_of(each) for each in self._envelopes])


def moved(fit: Fit, data: Any, reestimate: bool, adding: bool) -> Moved:
    """The models and the data that they go on to. When `adding` to their own, `data` may be None."""
    panel = fit._envelopes[0].panel
    if data is not None or not adding:
        given = later_panel(fit._keys, fit._envelopes, data, own_kinds=reestimate and not adding)[1]
        panel = with_rows(panel, given) if adding else given
    return Moved.onto(panel, fit._keys, fit._envelopes)


def refit(fit: Fit, data: Any, reestimate: bool, adding: bool = False, schema: Schema | None = None) -> Fit:
    """A `schema` is that of all the later data, where these are only part of them."""
    later = moved(fit, data, reestimate, adding)
    envelopes = later.estimated_again(schema) if reestimate else later.applied()
    report_failures(later.panel.keys, envelopes)
    return Fit(later.panel.keys, envelopes)
