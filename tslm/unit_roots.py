"""How many differences make a series stationary. Series are rows that start together and have their own `lengths`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.stl import seasonal_strength

_KPSS_TABLE = {0.1: 0.347, 0.05: 0.463, 0.025: 0.574, 0.01: 0.739}  # Kwiatkowski, Phillips, Schmidt and Shin (1992)
_KPSS_ROWS = 10  # with fewer it passes a straight line, and rejects only zigzags
_MOST_DIFFERENCES = 2  # of both kinds together, unless the choices start higher
_STRONG_SEASON = 0.64


def kpss(values: Array, lengths: Array) -> Array:
    """The statistic for a constant level, with floor(4 (n/100)^¼) lags."""
    inside = np.arange(values.shape[1]) < lengths[:, None]
    errors = (values - (values * inside).sum(axis=1, keepdims=True) / lengths[:, None]) * inside
    lags, variance = np.floor(4 * (lengths / 100) ** 0.25), row_dots(errors, errors)
    for lag in range(1, min(int(lags.max()) + 1, values.shape[1])):
        variance += 2 * np.maximum(1 - lag / (lags + 1), 0) * row_dots(errors[:, lag:], errors[:, :-lag])
    sums = errors.cumsum(axis=1) * inside
    return row_dots(sums, sums) / (lengths * variance)


def kpss_p_value(statistic: Array) -> Array:
    return np.interp(statistic, list(_KPSS_TABLE.values()), list(_KPSS_TABLE))


def bridged(values: Array, missing: Array) -> Array:
    """With straight lines across the gaps between each series' known values."""
    if missing.any():
        known, values = np.flatnonzero(~missing), values.copy()
        values[missing] = np.interp(np.flatnonzero(missing), known, values.flat[known])
    return values


def rounding_noise(values: Array) -> Array:
    return 1e-11 * np.abs(values).max(axis=1)


def varies(values: Array, lengths: Array, noise: Array) -> Array:
    inside = np.arange(values.shape[1]) < lengths[:, None]
    return (np.abs(values - values[:, :1]) * inside).max(axis=1) > noise


def differences_needed(
    values: Array, lengths: Array, period: int, d: Sequence[int], seasonal_d: Sequence[int], noise: Array
) -> tuple[Array, Array]:
    """The numbers of plain and of seasonal differences, from the given choices. Below `noise`, a series is flat.

    Each is the choice after the highest that is too few: a series whose differences wander cannot be stationary.
    """
    chosen, room = [], np.full(len(values), _MOST_DIFFERENCES)
    for lag, choices in [(period, sorted(seasonal_d)), (1, sorted(d))]:
        counts = np.full(len(values), choices[0])
        for tried, following in pairwise(choices):
            differences = _differenced(values, lengths, lag, np.full(len(values), tried))
            counts[_needs_another(*differences, lag, noise) & (following <= room)] = following
        values, lengths = _differenced(values, lengths, lag, counts)
        chosen.append(counts)
        room -= counts
    return chosen[1], chosen[0]


def _differenced(values: Array, lengths: Array, lag: int, counts: Array) -> tuple[Array, Array]:
    for count in range(counts.max()):
        values = np.where(counts[:, None] > count, np.roll(values, -lag, axis=1) - values, values)
    return values, np.maximum(lengths - lag * counts, 0)


def _needs_another(values: Array, lengths: Array, lag: int, noise: Array) -> Array:
    moving = varies(values, lengths, noise)
    if lag == 1:
        return moving & (lengths >= _KPSS_ROWS) & (kpss(values, lengths) > _KPSS_TABLE[0.05])
    strong = np.zeros(len(values), bool)
    for length in np.unique(lengths[moving & (lengths > 2 * lag)]):
        rows = moving & (lengths == length)
        strong[rows] = seasonal_strength(values[rows, :length], lag) >= _STRONG_SEASON
    return strong
