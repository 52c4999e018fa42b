"""Exact innovations of ARMA series, with no loop over time.

After the AR filter, which leaves the first p values as they are, the series has a banded covariance (Ansley, 1979).
Its Cholesky factor gives the innovations and the determinant.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tslm.arrays import Array
from tslm.models.arima.gaps import Filler, Gaps
from tslm.models.arima.polynomials import Arma, band_of, divided, lapack, solve_band, widened


class Whitener:
    """For problems of `length` steps, of which each has observed its own first `lengths`."""

    def __init__(self, arma: Arma, length: int, lengths: Array, gaps: Gaps | None = None) -> None:
        self.arma, self.lengths, self.ar = arma, lengths, arma.expanded(False)
        self.head = self.ar.shape[1] - 1
        covariance = _covariance(self.ar, arma.expanded(True), length)
        self.filler = None if gaps is None else Filler(gaps, covariance, self.ar, lengths)
        self.factor, self.failed = _cholesky(covariance)

    @functools.cached_property
    def observed(self) -> Array:
        return np.arange(self.factor.shape[1]) < self.lengths[:, None]

    def whiten(self, values: Array) -> Array:
        """Differenced values of (column, problem, step) as independent errors of equal variance."""
        if not len(values):
            return values
        filtered = self.filtered(values)
        return solve_band(self.factor, filtered if self.filler is None else self.filler.filled(filtered))

    def filtered(self, values: Array) -> Array:
        filtered = self.arma.filtered(values)
        if self.head:
            filtered[..., : self.head] = values[..., : self.head]
        return filtered

    def log_determinant(self) -> Array:
        """Of the observed values' covariance, for innovations of variance 1."""
        logs = 2 * (np.log(self.factor[..., 0]) * self.observed).sum(axis=1)
        return np.where(self.failed, np.inf, logs if self.filler is None else self.filler.log_determinant)


def _covariance(ar: Array, ma: Array, length: int) -> Array:
    p, q = ar.shape[1] - 1, ma.shape[1] - 1
    width = min(max(p, q + 1), length)
    shifted_ma = _windows(widened(ma, 2 * q + 1), q + 1)
    band = band_of(widened(np.einsum("bkj,bj->bk", shifted_ma, ma), width), length)
    if not p:
        return band
    psi = divided(ma[None], ar)[0]
    with_ma = np.einsum("bkj,bj->bk", shifted_ma, psi)  # the covariance of a value with the MA part k steps later
    own = widened(_autocovariances(ar, widened(with_ma, p + 1)), width)
    later = np.add.outer(np.arange(min(p, length)), np.arange(width))
    band[:, :p] = np.where(later < p, own[:, None], widened(with_ma, width)[:, None])
    if length < p + width:
        band[:, :p] *= later < length
    return band


def _autocovariances(ar: Array, with_ma: Array) -> Array:
    """Solves Σ ar[j] γ(|k − j|) = with_ma[k], for k from 0 to p."""
    size = ar.shape[1]
    before = _windows(widened(ar[:, ::-1], 2 * size - 1), size)[:, ::-1]
    equations = before + _windows(widened(ar, 2 * size - 1), size)
    equations[:, :, 0] = ar
    try:
        return np.linalg.solve(equations, with_ma[..., None])[..., 0]
    except np.linalg.LinAlgError:  # a root on the unit circle, to the last digit; its Cholesky factor will fail
        return (np.linalg.pinv(equations) @ with_ma[..., None])[..., 0]


def _windows(values: Array, size: int) -> Array:
    """As `sliding_window_view`, whose checks cost more than the work here."""
    rows, columns = values.strides
    return as_strided(values, (len(values), values.shape[1] - size + 1, size), (rows, columns, columns))


def _cholesky(band: Array) -> tuple[Array, Array]:
    """The factors, in place, and which problems have none. Those get the identity, and cost the others nothing."""
    count, length, width = band.shape
    failed, start = np.zeros(count, bool), 0
    while start < count and (stop := lapack().dpbtrf(band[start:].reshape(-1, width).T, lower=1, overwrite_ab=1)[1]):
        culprit = start + (stop - 1) // length
        band[culprit], failed[culprit], start = np.eye(1, width), True, culprit + 1
    return band, failed
