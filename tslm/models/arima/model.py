"""A fitted regression with ARIMA errors, as the contract asks for it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.calendars.spans import Route
from tslm.contract.future import Future
from tslm.contract.linear import LinearModel, Predictor, Share
from tslm.contract.model import Coefficients, Criterion, InSample
from tslm.contract.outlook import Outlook
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.errors import TSLMError
from tslm.lstsq.roots import Roots
from tslm.models.arima.components import components, with_coefficients
from tslm.models.arima.estimates import ArimaEstimates
from tslm.models.arima.fitting import WORKING_COLUMNS, fail_too_short
from tslm.models.arima.likelihood import free_angles
from tslm.models.arima.outlook import project, values_within
from tslm.models.arima.series import Series
from tslm.models.arima.standard_errors import spreads
from tslm.models.criteria import INFORMATION_CRITERIA, OTHER_ROWS
from tslm.models.regression.columns import coefficient_names
from tslm.models.regression.drivers import wald_tests
from tslm.models.regression.equation import Equation
from tslm.models.regression.model import Regression
from tslm.printing import signif

_FACTORS = ("ar", "ma", "sar", "sma")


@dataclass(frozen=True)
class Arima(LinearModel):
    regression: Regression  # with independent errors: it has the design, and knows what the data never showed
    estimates: ArimaEstimates

    @property
    def df(self) -> Array:
        return np.maximum(self.estimates.counts - self.estimates.coefficients, 0)

    def take(self, windows: Array) -> "Arima":
        return Arima(self.regression.take(windows), self.estimates.take(windows))

    def compacted(self) -> "Arima":
        return Arima(self.regression.compacted(), replace(self.estimates, roots=self.estimates.roots.compacted()))

    def needs(self, unchosen_too: bool = False) -> Mapping[str, set[Route]]:
        return self.regression.needs()

    def is_linear_in(self, columns: Collection[str]) -> bool:
        return self.regression.is_linear_in(columns)

    def error_parameters(self) -> Array | int:
        return self.estimates.orders[:, :4].sum(axis=1)

    def applied_to(self, data: Training) -> "Arima":
        applied = replace(self, regression=self.regression.applied_to(data))
        for series in self._series(data):
            fail_too_short(data, series, self.estimates)
        return applied

    def project(self, data: Training, future: Future) -> Iterator[Outlook]:
        return project(self.regression.equation, self.estimates, data, future)

    def in_sample(self, data: Training) -> Iterator[InSample]:
        for series in self._series(data):
            ids, differenced = series.ids, self.estimates.differenced(series, self._intercept)
            whitener, residuals = self.estimates.whitener(ids, differenced), self.estimates.residuals(ids, differenced)
            fitted = values_within(series, differenced, whitener, residuals, whitener.whiten(residuals)[0])
            fitted[series.missing | (np.arange(fitted.shape[1]) >= series.lengths[:, None])] = np.nan
            batch = data.windows.on_every_step(ids)
            columns = batch.steps - series.first[:, None]
            inside = (columns >= 0) & (columns < fitted.shape[1])
            fitted = np.where(inside, np.take_along_axis(fitted + series.offset, columns * inside, axis=1), np.nan)
            actual = data.actual(batch)
            innovations = data.transform_on(batch).forward(actual) - fitted
            yield InSample(batch, actual, fitted, innovations, 1.0 * ~np.isnan(innovations))

    def coefficients(self, data: Training) -> Coefficients:
        estimates, design = self.estimates, self.regression.equation.design
        arma, terms = estimates.arma(slice(None)), sum(estimates.sizes)
        values = np.hstack([arma.padded(estimates.sizes), np.where(estimates.kept, estimates.beta, np.nan)])
        errors = np.full(values.shape, np.nan)
        for ids, spread in self._spreads(data):
            errors[ids] = np.linalg.norm(spread, axis=2)
        errors[np.isnan(values)] = np.nan
        lags = [f"{name}{lag + 1}" for name, size in zip(_FACTORS, estimates.sizes) for lag in range(size)]
        own = coefficient_names(design)
        names = np.hstack([spread_to(np.array([lags], object), (len(own), terms)), own])
        shown = np.hstack([free_angles(estimates.orders, estimates.sizes), np.ones(estimates.beta.shape, bool)])
        order = np.arange(values.shape[1])
        if design.intercept:  # it comes last, and without predictors is fable's: the mean times the AR polynomial at 1
            names[:, terms], shown[:, terms] = "intercept" if design.terms else "constant", estimates.orders[:, 4]
            order[terms:] = np.roll(order[terms:], -1)
            for each in () if design.terms else (values, errors):
                each[:, terms] *= arma.expanded(False).sum(axis=1)
        return Coefficients(names[:, order], values[:, order], errors[:, order], shown[:, order])

    def measures(self, data: Training) -> dict[str, Array]:
        estimates = self.estimates
        measures = {".spec": np.array([self.chosen(window) for window in range(len(data))], object)}
        measures |= {"sigma2": estimates.sigma2, "log_lik": estimates.log_lik}
        measures |= {name: estimates.criterion(name) for name in INFORMATION_CRITERIA}
        arma = estimates.arma(slice(None))
        return measures | {"ar_roots": _roots(arma.expanded(False)), "ma_roots": _roots(arma.expanded(True))}

    def criterion(self, data: Training, name: str) -> Criterion | None:
        if name not in INFORMATION_CRITERIA:
            return None
        estimates = self.estimates
        basis = {
            "they are differenced differently{series}": 1.0 * estimates.d
            + 10 * estimates.period * estimates.seasonal_d,
            OTHER_ROWS: self.regression.equation.estimates.statistics.rows_hash,
        }
        return Criterion(estimates.criterion(name), basis)

    def title(self) -> str | None:
        return self.chosen(0) if self.estimates.counts[0] > 0 else None

    def chosen(self, window: int) -> str:
        estimates = self.estimates
        if self.regression.equation.design.terms:
            return f"LM w/ {estimates.describe(window)} errors"
        constant = ("mean", "drift", "poly")[min(estimates.d[window] + estimates.seasonal_d[window], 2)]
        return estimates.describe(window) + f" w/ {constant}" * estimates.orders[window, 4]

    def summary(self, data: Training, coefficients: Coefficients) -> list[str]:
        assert coefficients.shown is not None
        shown, estimates, lines = coefficients.shown[0], self.estimates, []
        if shown.any():
            cells = zip(coefficients.names[0, shown], coefficients.estimates[0, shown], coefficients.errors[0, shown])
            lines = ["Coefficients:", *_wrapped([(name, *map(_decimals, numbers)) for name, *numbers in cells]), ""]
        aic, aicc, bic = (
            f"{estimates.criterion(name)[0]:.2f}".rstrip("0").rstrip(".") for name in INFORMATION_CRITERIA
        )
        lines.append(f"sigma^2 estimated as {signif(estimates.sigma2[0])}:  log likelihood={estimates.log_lik[0]:.2f}")
        return [*lines, f"AIC={aic}   AICc={aicc}   BIC={bic}"]

    def design_columns(self, data: Training) -> list[tuple[str, Array]]:
        return self.regression.design_columns(data)

    def predictors(self, data: Training) -> dict[str, Predictor]:
        return self.regression.predictors(data)

    def vif(self) -> tuple[list[str], Array, Array]:
        return self.regression.vif()

    @property
    def tests_df(self) -> Array:
        return self.estimates.counts

    def anova(self, data: Training) -> tuple[list[str], Array, Array, Array]:
        plain = self.regression
        return plain.term_labels, *wald_tests(self._with_errors(data), plain.equation, data), plain.shown_terms

    def component_names(self) -> list[str]:
        return [*self.regression.component_names(), ".errors"]

    def components(self, data: Training) -> Iterator[tuple[Batch, Sequence[Array]]]:
        plain = self.regression.equation
        for values in self.in_sample(data):
            evaluation = plain.sample(data, values.batch).evaluation
            yield values.batch, components(plain, self.estimates, evaluation, values.batch, values.fitted)

    def shares(self, data: Training, terms: Sequence[str]) -> Iterator[Share]:
        fitted = data.windows.blank()
        for values in self.in_sample(data):
            data.windows.store(fitted, values.batch, values.fitted)
        for share in Regression(self._with_errors(data)).shares(data, terms):
            yield replace(share, whole=data.windows.load(fitted, share.batch))

    def _with_errors(self, data: Training) -> Equation:
        """The regression with this model's coefficients and their covariance."""
        equation, first = with_coefficients(self.regression.equation, self.estimates), sum(self.estimates.sizes)
        width = equation.design.width
        roots = np.zeros((len(data), width, width + max(first, 1)))
        for ids, spread in self._spreads(data):
            roots[ids, :, : spread.shape[2]] = spread[:, first:]
        statistics = replace(equation.estimates.statistics, sigma2=np.where(self.df > 0, 1.0, np.nan))
        estimates = replace(equation.estimates, own_spreads=Roots.plain(roots, len(data)), statistics=statistics)
        return replace(equation, estimates=estimates)

    def _spreads(self, data: Training) -> Iterator[tuple[Array, Array]]:
        for series in self._series(data):
            yield series.ids, spreads(self.estimates, series.ids, self.estimates.differenced(series, self._intercept))

    def newey_west(self, data: Training, lag: int | None) -> NoReturn:
        raise TSLMError(
            "Newey-West has no meaning for ARIMA, whose standard errors allow for serial correlation already."
        )

    def breusch_godfrey(self, data: Training, order: int) -> NoReturn:
        raise TSLMError("breusch_godfrey() has no meaning for ARIMA. Use ljung_box().")

    def influence(self, data: Training) -> NoReturn:
        raise TSLMError("influence() has no meaning for ARIMA, whose rows are not independent. Use it on the TSLM.")

    @property
    def _intercept(self) -> bool:
        return self.regression.equation.design.intercept

    def _series(self, data: Training) -> Iterator[Series]:
        design = self.regression.equation.design
        width = design.width + WORKING_COLUMNS + self.estimates.period * max(self.estimates.sizes[2:])
        for batch in data.spans(width):
            yield Series.read(design, data, data.history(design.memory), batch)


def _roots(polynomials: Array) -> Array:
    """An array of complex roots for each row."""
    degrees = polynomials.shape[1] - 1 - (polynomials[:, ::-1] != 0).argmax(axis=1)
    result = np.empty(len(polynomials), object)
    for degree in np.unique(degrees):
        rows = np.flatnonzero(degrees == degree)
        companions = np.repeat(np.eye(degree, k=-1)[None], len(rows), axis=0)
        companions[:, :1] = -polynomials[rows, None, 1 : degree + 1]
        for row, roots in zip(rows, 1 / np.linalg.eigvals(companions).astype(complex)):
            result[row] = roots
    return result


def _decimals(value: float) -> str:
    return "NA" if np.isnan(value) else f"{value:.4f}" if abs(value) >= 5e-5 or not value else f"{value:.1e}"


def _wrapped(columns: list[tuple[str, ...]], width: int = 100) -> list[str]:
    """A name, an estimate and its standard error for each column, in as many blocks as the width needs."""
    blocks = [["    ", "    ", "s.e."]]
    for cells in columns:
        size = max(map(len, cells)) + 2
        if len(blocks[-1][0]) > max(width - size, 4):
            blocks.append(["    ", "    ", "s.e."])
        blocks[-1] = [line + cell.rjust(size) for line, cell in zip(blocks[-1], cells)]
    return [line for block in blocks for line in block]
