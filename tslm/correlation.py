"""Correlations across time, by R's estimates. Lags are taken in time, and use every pair of values that is known."""

from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.calls import progress
from tslm.data.windows import Batch


def correlation(products: Array, pairs: Array, lag: int, mean_square: Array) -> Array:
    """From the sum of the products of centred values."""
    return np.where(pairs > 0, np.clip(products / (pairs + lag) / mean_square, -1, 1), np.nan)


@dataclass(frozen=True)
class Centred:
    """Values on a batch's grid less their means, with 0 for those that are not known."""

    batch: Batch
    values: Array
    known: Array
    counts: Array
    spreads: Array

    @classmethod
    def of(cls, batch: Batch, values: Array) -> "Centred":
        known = ~np.isnan(values)
        counts, values = known.sum(axis=1), np.where(known, values, 0)
        means = values.sum(axis=1) / counts
        values = (values - means[:, None]) * known
        spreads = np.sqrt(row_dots(values, values) / counts)
        # What rounding leaves of a constant would seem perfectly correlated.
        return cls(
            batch, values, known.astype(float), counts, np.where(spreads > 1e-14 * np.abs(means), spreads, np.nan)
        )

    def with_earlier(self, other: "Centred", lags: range) -> Array:
        """(window, lag): the correlations with the other's values that many steps before."""
        batch, width = self.batch, self.batch.shape[1]
        complete = batch.consecutive and min(self.counts.min(), other.counts.min()) == width
        result, scale = np.empty((len(self.values), len(lags))), self.spreads * other.spreads
        for column, lag in enumerate(progress(lags)):
            pairs = self.counts - lag if complete else batch.lagged_dots(self.known, lag, other.known)
            result[:, column] = correlation(batch.lagged_dots(self.values, lag, other.values), pairs, lag, scale)
        return result


def usual_lags(counts: Array) -> Array:
    """R's default for the highest lag: 10 log10(n)."""
    return np.floor(10 * np.log10(np.maximum(counts, 1))).astype(int)


def partial(autocorrelations: Array) -> Array:
    """Partial autocorrelations, by Durbin and Levinson's recursion."""
    result, coefficients = np.empty_like(autocorrelations), np.zeros_like(autocorrelations)
    variance = np.ones(len(autocorrelations))
    for lag in range(autocorrelations.shape[1]):
        backwards = coefficients[:, :lag][:, ::-1]
        last = (autocorrelations[:, lag] - row_dots(backwards, autocorrelations[:, :lag])) / variance
        coefficients[:, :lag] -= last[:, None] * backwards
        coefficients[:, lag] = result[:, lag] = last
        variance *= 1 - last**2
    return result
