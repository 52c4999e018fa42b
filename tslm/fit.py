"""`model()` and the `Fit` that it returns. The methods are thin: the work is in `tslm.results`."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tslm import arguments
from tslm.arrays import Array
from tslm.calls import public
from tslm.data.frames import Frame, is_dask, open_frame
from tslm.data.keys import Keys
from tslm.errors import TSLMError, counted, did_you_mean, listing
from tslm.forecast import Forecast, make_forecast
from tslm.models.fitted import Fitted, compacted
from tslm.models.spec import Spec, named_specs
from tslm.projection.method import read_method
from tslm.projection.plan import align, make_plan
from tslm.results import choosing, diagnostics, fitting, summaries
from tslm.results.accuracy import training_accuracy
from tslm.results.paths import paths
from tslm.results.report import Report, report
from tslm.results.tables import Piece, assemble, on_rows
from tslm.terms.cells import Schema

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@public
def model(data: Any, *specs: Spec, index: Any = None, key: Any = None, freq: Any = None, **named: Spec) -> "Fit":
    """Fit every model to every series.

    Args:
        data: A tsibble, or a flat pandas, polars, Arrow or Dask frame.
        *specs: Models, which get their own text as their name.
        index: The time column of a flat frame. It can be left out if only one column holds dates or Periods.
        key: The column, or list of columns, that tells a flat frame's series apart.
        freq: The times that can occur, in place of those that the data show: a pandas frequency or offset, such as
            `"D"`, `"SMS"` or a `CustomBusinessDay`, or the step of whole numbers.
        **named: Models by name.
    """
    if isinstance(data, Spec):
        raise TSLMError('The data come first: model(data, TSLM("y ~ trend()")).')
    models = named_specs(specs, named)
    if is_dask(data):
        from tslm.distributed import distribute

        return distribute(data, index, key, freq, models, fit_frame)
    return fit_frame(open_frame(data, index, key, freq), models)


def fit_frame(frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> "Fit":
    keys, models = fitting.fit_models(frame, specs, schema)
    fitting.report_failures(keys, models, schema is not None)
    return Fit(keys, models, schema is not None)


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """Fitted models. Its tables start with the keys and `.model`, and run by series, then model, then time or term.

    `fit["name"]` and `fit[["a", "b"]]` select models.
    """

    _keys: Keys
    _models: Sequence[Fitted]
    _partial: bool = False  # one partition of a larger fit, which need not know the series that it is given

    @public
    def report(self, vcov: str = "ols", lag: int | None = None) -> Report | pd.DataFrame:
        """R's summary, as text that shows itself. For several series or models, the table of `glance()`."""
        lags = summaries.newey_west_lags(self._models[0], vcov, lag)
        return report(self._models[0], self._keys, lags) if sum(map(len, self._models)) == 1 else self.glance()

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
        return self._table(
            lambda each: summaries.coefficients(
                each, level if conf_int else None, summaries.newey_west_lags(each, vcov, lag)
            )
        )

    coef = tidy

    @public
    def glance(self) -> pd.DataFrame:
        """A row for each series and model, with R², sigma2, the F test, the likelihood, AIC, AICc, BIC and CV."""
        return self._table(lambda each: Piece(each, summaries.measures_of_fit(each)))

    @public
    def augment(self, data: Any = None) -> pd.DataFrame:
        """The response, `.fitted`, `.resid`, and `.innov` on the transformed scale; with `data`, its columns too."""
        return assemble(self._keys, summaries.augmented(self._keys, self._models, data))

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
        return self._table(lambda each: summaries.design_rows(each, self._partial))

    @public
    def accuracy(self) -> pd.DataFrame:
        """`ME RMSE MAE MPE MAPE MASE RMSSE ACF1` of the fitted values."""
        return self._table(training_accuracy)

    @public
    def acf(self, lag_max: int | None = None) -> pd.DataFrame:
        """The innovations' autocorrelations, by default up to lag 10 log10(n)."""
        return self._table(lambda each: diagnostics.acf(each, lag_max))

    @public
    def ljung_box(self, lag: int | None = None, dof: int = 0) -> pd.DataFrame:
        """The Ljung-Box test of the innovations. The default lag is 10, or two seasons, and at most n/5."""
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
        approx_normal: bool | None = None,
        bootstrap: bool = False,
        times: int = 5000,
        seed: int | None = None,
    ) -> Forecast:
        """Forecast each series from its end.

        Args:
            new_data: The future times and predictors, or `scenarios()` of them. Without keys it serves every series.
            h: Instead, a count of steps or a span such as `"2 years"`. The default is two seasonal periods.
            approx_normal: True for Normal intervals, as in fable, and False for Student's t. By default they are t
                under 30 residual degrees of freedom. Totals and paths follow.
            bootstrap: Whether to take the intervals from paths with resampled residuals.
            times: The number of those paths.
            seed: Makes the paths repeatable.
        """
        method = read_method(approx_normal, bootstrap, times, seed)
        return make_forecast(make_plan(self._keys, self._models, new_data, h, self._partial), method, self._partial)

    @public
    def generate(
        self,
        new_data: Any = None,
        h: int | str | None = None,
        times: int = 1,
        bootstrap: bool = False,
        seed: int | None = None,
        *,
        approx_normal: bool | None = None,
    ) -> pd.DataFrame:
        """Simulate `times` future paths, numbered by `.rep`, in `.sim`. They include the coefficients' uncertainty."""
        method = read_method(approx_normal, bootstrap, times, seed, random=True)
        return paths(make_plan(self._keys, self._models, new_data, h, self._partial), method, self._partial)

    @public
    def interpolate(self, data: Any) -> pd.DataFrame:
        """`data` as a tsibble, with its missing responses filled by the model. `fill_gaps()` adds absent rows first."""
        return fitting.interpolate(self._keys, self._models, data, self._partial)

    @public
    def refit(self, data: Any, reestimate: bool = False) -> "Fit":
        """The models on other data, to forecast from its end.

        Each series keeps its chosen model and terms, and its coefficients unless `reestimate`. New series fail.
        """
        _, keys, models = fitting.refit(self._keys, self._models, data, reestimate, self._partial)
        fitting.report_failures(keys, models, self._partial)
        return replace(self, _keys=keys, _models=models)

    @public
    def best(self, by: str = "AICc", scores: Any = None) -> "Fit":
        """Each series' best model: by `AICc`, `AIC`, `BIC`, `CV` or `adj_r_squared`, or by a column of `scores`.

        For a backtest, `best(by="RMSE", scores=cross_validate(...).accuracy(data))`.
        """
        return replace(self, _models=choosing.best(self._keys, self._models, by, scores, self._partial))

    def filter(self, keys: Mapping[str, Any] | None = None, /, **values: Any) -> "Fit":
        """The series with these keys, each one value or a list: `filter(State="Victoria")`. A dict gives any names."""
        slots = self._keys.select({str(name): value for name, value in {**(keys or {}), **values}.items()}).nonzero()[0]
        return self._only(self._models, slots)

    def __getitem__(self, names: str | Sequence[str]) -> "Fit":
        known = {each.name: each for each in self._models}
        wanted = list(dict.fromkeys(map(str, arguments.as_list(names))))
        for name in wanted or ["(none)"]:
            if name not in known:
                raise TSLMError(
                    f"There is no model `{name}`.{did_you_mean(name, known)} The models are: {listing(known)}."
                )
        models = [known[name] for name in wanted]
        slots = np.unique(np.concatenate([each.slots for each in models]))
        return self._only(models, slots)

    __iter__ = None  # or Python would iterate by asking for models 0, 1, …

    @property
    def models(self) -> list[str]:
        """The models' names."""
        return [each.name for each in self._models]

    @property
    def failures(self) -> pd.DataFrame:
        """The series and models that could not be fitted, with the `reason`."""
        return fitting.failures(self._keys, self._models)

    @public
    def plot_residuals(
        self, against: str = "time", lag: int | None = None, *, title: str | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """The innovations over `"time"` with their ACF up to `lag` and a histogram, as R's `gg_tsresiduals`.

        `against` may also be `"fitted"`, `"predictors"` or `"season"`.
        """
        from tslm.plots.fits import plot_residuals

        return plot_residuals(self._keys, self._models, against, lag, title, ax)

    @public
    def plot_fitted(self, against: str = "time", *, title: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """The data and fitted values over `"time"`, or the fitted values against the `"actual"` ones."""
        from tslm.plots.fits import plot_fitted

        return plot_fitted(self._keys, self._models, against, title, ax)

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self._overview().to_string(index=False, max_rows=10)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading())}</p>{self._overview().to_html(index=False, max_rows=10)}"

    def _only(self, models: Sequence[Fitted], slots: Array) -> "Fit":
        if len(slots) == self._keys.size:
            return replace(self, _models=models)
        return replace(self, _keys=self._keys.only(slots), _models=compacted(align(self._keys, models, slots, "")))

    def _heading(self) -> str:
        failed = sum(int((~each.estimate.ok).sum()) for each in self._models)
        step = self._models[0].design.schema.calendar.describe()
        heading = (
            f"Fit of {counted(len(self._models), 'model')} to {counted(self._keys.size, 'series')} (time step: {step})"
        )
        return heading + (f"; {failed:,} failed, see .failures" if failed else "")

    def _overview(self) -> pd.DataFrame:
        columns = [pd.Series(values, name=name) for name, values in self._keys.columns.items()]
        for each in self._models:
            cells = np.full(self._keys.size, "", object)
            cells[each.slots] = np.array(["failed", f"<{each.spec.kind}>"], object)[each.estimate.ok.astype(int)]
            columns.append(pd.Series(cells, name=each.name))
        return pd.concat(columns, axis=1)

    def _table(self, piece: Callable[[Fitted], Piece]) -> pd.DataFrame:
        return assemble(self._keys, [piece(each) for each in self._models])
