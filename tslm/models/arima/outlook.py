"""Forecasts with ARIMA errors. As for a regression, error = G(β̂ − β) + Ψε.

Whitening a column and colouring only its future part leaves what its past does not predict. That gives the forecast,
and G too.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm import limits
from tslm.arrays import Array, row_dots, shifted, spread_to
from tslm.contract.future import Future, FutureSource
from tslm.contract.outlook import Draws, Outlook, Trouble
from tslm.contract.step_sums import StepSums
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.lstsq.solve import invert_triangles
from tslm.models.arima.components import components
from tslm.models.arima.estimates import ArimaEstimates
from tslm.models.arima.fitting import WORKING_COLUMNS
from tslm.models.arima.polynomials import band_of, solve_band
from tslm.models.arima.series import Differenced, Series, differenced
from tslm.models.arima.whitening import Whitener
from tslm.models.regression.equation import Equation
from tslm.models.regression.outlook import RegressionOutlook
from tslm.models.regression.projection import plain_outlook
from tslm.terms.cells import Cells

_EXACT_IMPULSES = 64  # steps ahead, past which the finite history no longer changes the weights of the noise
_RECENT_GAPS = 30  # whose values' own error is passed on to the forecasts


@dataclass(frozen=True)
class Colouring:
    """Ψ as banded lower triangles: the Cholesky factor, and then the AR filter and the differences to be undone."""

    factor: Array
    filters: tuple[Array, ...]

    def take(self, windows: slice) -> "Colouring":
        return Colouring(self.factor[windows], tuple(each[windows] for each in self.filters))

    def __call__(self, noise: Array) -> Array:
        """On (column, window, step)."""
        errors = self.factor[..., 0] * noise
        for lag in self._lags():
            errors[..., lag:] += self.factor[:, :-lag, lag] * noise[..., :-lag]
        for band in self.filters:
            errors = solve_band(band, errors)
        return errors

    def transposed(self, weights: Array) -> Array:
        """From weights on the errors to weights on the noise."""
        for band in reversed(self.filters):
            weights = solve_band(band, weights, transposed=True)
        result = self.factor[..., 0] * weights
        for lag in self._lags():
            result[..., :-lag] += self.factor[:, :-lag, lag] * weights[..., lag:]
        return result

    def _lags(self) -> Array:
        return np.flatnonzero(self.factor[..., 1 : self.factor.shape[1]].any(axis=(0, 1))) + 1


@dataclass(frozen=True)
class ArimaOutlook(Outlook):
    batch: Batch
    centre: Array
    sigma: Array
    loadings: Array  # (window, step, parameter): the error that each of some independent estimates brings
    colouring: Colouring
    past: Array  # how many of each window's steps lie within its history
    plain: RegressionOutlook  # with independent errors, which has the same troubles
    estimates: ArimaEstimates  # of all windows

    @property
    def parameters(self) -> int:
        return self.loadings.shape[2]

    def take(self, windows: slice) -> "ArimaOutlook":
        arrays = {name: getattr(self, name)[windows] for name in ("centre", "sigma", "loadings", "past")}
        return replace(self, batch=self.batch.part(windows), colouring=self.colouring.take(windows), **arrays)

    def sd(self) -> Array:
        _count, length = self.batch.shape
        exact, steps = min(length, _EXACT_IMPULSES), np.arange(length)
        impulses = 1.0 * (steps == self.past[:, None] + np.arange(exact)[:, None, None])
        squares = self.colouring(impulses) ** 2
        variance = squares[:-1].sum(axis=0) + squares[-1].cumsum(axis=1) + (steps < self.past[:, None])
        return np.sqrt(variance + row_dots(self.loadings, self.loadings)) * self.sigma

    def paths(self, draws: Draws) -> Array:
        noise = spread_to(draws.noise, (*self.batch.shape, draws.noise.shape[2]))
        errors = self.colouring(np.ascontiguousarray(noise.transpose(2, 0, 1))).transpose(1, 2, 0)
        return (
            self.centre[..., None] + (errors + self.loadings @ draws.parameters) * (self.sigma * draws.scale)[:, None]
        )

    def total_sd(self, groups: Array) -> Array:
        def passed_on(members: Array) -> Array:
            weights = self.colouring.transposed(members)
            return row_dots(weights, weights)

        sums = StepSums(self.batch, groups)
        summed = sums.of(self.loadings)
        return np.sqrt(sums.from_members(passed_on) + row_dots(summed, summed)) * self.sigma[sums.owner, 0]

    def components(self) -> Sequence[Array]:
        return components(self.plain.equation, self.estimates, self.plain.evaluation, self.batch, self.centre)

    def troubles(self, matter: Callable[[Array], Array]) -> Iterable[Trouble]:
        early = np.isnan(self.centre) & ~np.isnan(self.plain.centre)
        text = "The forecast is NaN in {rows}, before the series has enough values."
        return [*self.plain.troubles(matter), Trouble(text, [("", early)])]


def project(plain: Equation, estimates: ArimaEstimates, data: Training, future: Future) -> Iterator[ArimaOutlook]:
    design, asked = plain.design, future.asked
    wanted, ends = data.status.ok & (asked.counts > 0), np.maximum(asked.last, data.windows.last)
    if not wanted.any():
        return
    ahead = int((ends - data.windows.last)[wanted].max())
    lags = max(estimates.arma(wanted).expanded(side).shape[1] for side in (False, True))
    width = design.width + WORKING_COLUMNS + lags
    limits.check(ahead, limits.HORIZON, "The errors need a recursion of {} steps", "Forecast nearer the data.")
    limits.check(
        ahead * width, limits.FORECAST_CELLS, "One series' steps times columns come to {}", "Forecast fewer steps."
    )
    source = FutureSource(data, design.memory, future)
    for whole in data.spans_to(ends, width, wanted):
        series = Series.read(design, data, source, whole)
        batch = future.leading_up(series.ids, series.first + series.lengths)
        independent = plain_outlook(plain, future, Cells(source, batch), batch, {})
        yield _outlook(estimates, series, estimates.differenced(series, design.intercept), independent, future.plug_in)


def _outlook(
    estimates: ArimaEstimates, series: Series, data: Differenced, plain: RegressionOutlook, plug_in: bool
) -> ArimaOutlook:
    ids, batch = series.ids, plain.batch
    length, starts = batch.shape[1], batch.steps[:, 0] - series.first
    whitener, rows = estimates.whitener(ids, data), starts - data.lost  # `rows` is the start among the differences
    past = np.minimum(series.lengths - starts, length)
    ahead = np.arange(length) >= past[:, None]
    colouring = _colouring(whitener, data, rows, ahead)

    def unpredicted(whitened: Array) -> Array:
        return colouring(shifted(whitened, rows, length) * ahead)

    residuals = estimates.residuals(ids, data)
    innovations = whitener.whiten(residuals)
    within = shifted(values_within(series, data, whitener, residuals, innovations[0]), starts, length)
    centre = np.where(ahead, shifted(series.y, starts, length) - unpredicted(innovations)[0], within)
    centre += shifted(series.offset, starts, length)
    centre[np.isnan(plain.centre) | (starts[:, None] + np.arange(length) < 0)] = np.nan
    loadings = [np.zeros((*batch.shape, 0))]
    if not plug_in:
        root = estimates.roots.of(ids).square()
        loadings.append(unpredicted(whitener.whiten(data.columns[:-1])).transpose(1, 2, 0) @ root)
    if data.gaps is not None:
        whitened, root = _recent_gaps(whitener, data)
        loadings.append(unpredicted(whitened).transpose(1, 2, 0) @ root)
    sigma = np.sqrt(estimates.sigma2[ids, None])
    return ArimaOutlook(batch, centre, sigma, np.concatenate(loadings, axis=2), colouring, past, plain, estimates)


def values_within(series: Series, data: Differenced, whitener: Whitener, residuals: Array, innovations: Array) -> Array:
    """The fitted values, less the offset. In a gap they are the best guess from the values on both sides."""
    length = series.y.shape[1]
    values = series.y - shifted(innovations, -data.lost, length)
    values[np.arange(length) < data.lost[:, None]] = np.nan
    if (filler := whitener.filler) is not None:
        cells = filler.problems, filler.steps
        values[cells] = series.y[cells] - filler.corrections(whitener.filtered(residuals))[:, 0]
    return values


def _colouring(whitener: Whitener, data: Differenced, rows: Array, ahead: Array) -> Colouring:
    """A step within the history has only its own noise, and passes none on."""
    length = ahead.shape[1]

    def from_the_future(band: Array) -> Array:
        return np.where(ahead[..., None], band, np.eye(1, band.shape[2]))

    factor = shifted(whitener.factor.transpose(2, 0, 1), rows, length).transpose(1, 2, 0)
    ar = band_of(whitener.ar, length)
    later = rows[:, None, None] + np.add.outer(np.arange(length), np.arange(1, ar.shape[2]))
    ar[..., 1:] *= later >= whitener.head  # the first values are not filtered
    filters = (from_the_future(band) for band in (ar, band_of(data.polynomial, length)) if band.shape[2] > 1)
    return Colouring(from_the_future(factor), tuple(filters))


def _recent_gaps(whitener: Whitener, data: Differenced) -> tuple[Array, Array]:
    """A whitened column for each of the latest missing values, and the root of their estimates' covariance."""
    assert data.gaps is not None
    missing = data.gaps.missing
    number = missing[:, ::-1].cumsum(axis=1)[:, ::-1] * missing  # from 1 for the latest
    columns = 1.0 * (number == np.arange(1, min(number.max(), _RECENT_GAPS) + 1)[:, None, None])
    others = replace(data.gaps, missing=number > _RECENT_GAPS).take(np.arange(len(missing)))
    whitened = Whitener(whitener.arma, data.columns.shape[2], data.lengths, others).whiten(
        differenced(columns, data.polynomial, data.lost)
    )
    seen = (whitened * whitener.observed).swapaxes(0, 1)
    gram = seen @ seen.swapaxes(1, 2) + 1e-10 * np.eye(len(columns))
    return whitened, invert_triangles(np.linalg.cholesky(gram).swapaxes(1, 2))
