"""What fitting finds for each window."""

from dataclasses import dataclass, fields, replace

import numpy as np

from tslm import limits
from tslm.arrays import Array
from tslm.lstsq.roots import Roots
from tslm.models.arima.likelihood import less_regression
from tslm.models.arima.polynomials import Arma
from tslm.models.arima.series import Differenced, Series
from tslm.models.arima.whitening import Whitener
from tslm.models.criteria import penalty
from tslm.models.regression.estimates import RootSource
from tslm.models.regression.stored import store_roots
from tslm.storage.archive import Record, checked, positions


@dataclass(frozen=True)
class ArimaEstimates:
    sizes: tuple[int, ...]  # how many angles each factor has room for
    period: int
    orders: Array  # (window, [p, q, P, Q, constant])
    d: Array
    seasonal_d: Array
    angles: Array
    beta: Array  # for the design's columns, whose intercept is the differenced series' constant; 0 if left out
    kept: Array
    counts: Array  # of observations, after differencing
    rss: Array
    log_lik: Array
    roots: RootSource  # of the covariance of beta over sigma2, if the ARMA coefficients were known

    @classmethod
    def blank(cls, sizes: tuple[int, ...], period: int, count: int, width: int) -> "ArimaEstimates":
        orders, (d, seasonal_d) = np.zeros((count, 5), int), np.zeros((2, count), int)
        angles, beta, kept = np.zeros((count, sum(sizes))), np.zeros((count, width)), np.zeros((count, width), bool)
        counts, rss, log_lik = np.full((3, count), np.nan)
        roots = Roots.joined([], count, width)
        return cls(sizes, period, orders, d, seasonal_d, angles, beta, kept, counts, rss, log_lik, roots)

    @classmethod
    def read(cls, stored: Record, count: int, width: int) -> "ArimaEstimates":
        """Without its roots."""
        sizes = tuple(map(int, stored["largest_orders"]))
        return cls(
            sizes,
            int(stored["period"]),
            checked(stored["orders"], "i", count, 5),
            positions(stored["d"], count, limits.DIFFERENCES + 1),
            positions(stored["D"], count, limits.DIFFERENCES + 1),
            checked(stored["atanh_partials"], "f", count, sum(sizes)),
            checked(stored["coefficients"], "f", count, width),
            checked(stored["estimable"], "b", count, width),
            checked(stored["observations"], "f", count),
            checked(stored["residual_squares"], "f", count),
            checked(stored["log_lik"], "f", count),
            Roots.joined([], count, width),
        )

    def stored(self) -> Record:
        return {
            "largest_orders": list(map(int, self.sizes)),
            "period": int(self.period),
            "orders": self.orders,
            "d": self.d,
            "D": self.seasonal_d,
            "atanh_partials": self.angles,
            "coefficients": self.beta,
            "estimable": self.kept,
            "coefficient_roots": store_roots(self.roots),
            "observations": self.counts,
            "residual_squares": self.rss,
            "log_lik": self.log_lik,
        }

    def take(self, windows: Array) -> "ArimaEstimates":
        arrays = {each.name: getattr(self, each.name)[windows] for each in fields(self)[2:-1]}
        for values in arrays.values():
            values[windows < 0] = 0
        (roots := self.roots.take(windows)).blank(windows < 0)
        return replace(self, roots=roots, **arrays)

    @property
    def coefficients(self) -> Array:
        """How many each window's model has."""
        return self.orders[:, :4].sum(axis=1) + self.kept.sum(axis=1)

    @property
    def sigma2(self) -> Array:
        spare = self.counts - self.coefficients
        return np.where(spare > 0, self.rss / spare, np.nan)

    def criterion(self, name: str) -> Array:
        return -2 * self.log_lik + penalty(name.lower(), self.coefficients, self.counts)

    def arma(self, windows: Array | slice) -> Arma:
        return Arma.from_angles(self.angles[windows], self.sizes, self.period)

    def differenced(self, series: Series, intercept: bool) -> Differenced:
        return Differenced.of(series, intercept, self.d[series.ids], self.seasonal_d[series.ids], self.period)

    def whitener(self, windows: Array, data: Differenced) -> Whitener:
        return Whitener(self.arma(windows), data.columns.shape[2], data.lengths, data.gaps)

    def residuals(self, windows: Array, data: Differenced) -> Array:
        """The differenced errors of the regression, as one column."""
        return less_regression(data.columns[-1], self.beta[windows], data.columns[:-1])[None]

    def describe(self, window: int) -> str:
        return describe(self.orders[window], self.d[window], self.seasonal_d[window], self.period)


def describe(orders: Array, d: int, seasonal_d: int, period: int) -> str:
    p, q, big_p, big_q, _ = orders
    seasonal = f"({big_p},{seasonal_d},{big_q})[{period}]" if big_p or seasonal_d or big_q else ""
    return f"ARIMA({p},{d},{q}){seasonal}"
