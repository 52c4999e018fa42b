"""Cleveland, Cleveland, McRae and Terpenning's (1990) STL, without robustness, for many series of one length."""

import math

import numpy as np

from tslm.arrays import Array

_SEASON_WINDOW = 11
_PASSES = 2


def seasonal_strength(values: Array, period: int) -> Array:
    """1 − var(remainder)/var(season + remainder), for each row."""
    season, trend = decompose(values, period)
    return 1 - (values - trend - season).var(axis=1) / (values - trend).var(axis=1)


def decompose(values: Array, period: int) -> tuple[Array, Array]:
    """The season and the trend, with R's default windows."""
    trend_window = math.ceil(1.5 * period / (1 - 1.5 / _SEASON_WINDOW)) | 1
    season = trend = np.zeros_like(values)
    for _ in range(_PASSES):
        cycles = _smoothed_seasons(values - trend, period)
        slow = _loess(_mean(_mean(_mean(cycles, period), period), 3), period | 1, sloped=True)
        season = cycles[:, period:-period] - slow
        trend = _loess(values - season, trend_window, sloped=True)
    return season, trend


def _smoothed_seasons(values: Array, period: int) -> Array:
    """Each season's values smoothed over the years, and carried one year past each end."""
    count, length = values.shape
    years, longer = divmod(length, period)
    table = np.pad(values, [(0, 0), (0, period - longer)]).reshape(count, years + 1, period).swapaxes(1, 2)
    smoothed = np.zeros((count, period, years + 3))
    for seasons, size in [(slice(longer), years + 1), (slice(longer, period), years)]:
        own = table[:, seasons, :size]
        ends = _fitted_at(np.array([-1, size]), own, _SEASON_WINDOW, sloped=False)
        inner = _loess(own, _SEASON_WINDOW, sloped=False)
        smoothed[:, seasons, : size + 2] = np.concatenate([ends[..., :1], inner, ends[..., 1:]], axis=2)
    return smoothed.swapaxes(1, 2).reshape(count, -1)[:, : length + 2 * period]


def _mean(values: Array, window: int) -> Array:
    sums = np.concatenate([np.zeros((len(values), 1)), values.cumsum(axis=1)], axis=1)
    return (sums[:, window:] - sums[:, :-window]) / window


def _loess(values: Array, window: int, sloped: bool) -> Array:
    """Fitted at every tenth of the window, and joined by straight lines."""
    length = values.shape[-1]
    jump = max(min(math.ceil(window / 10), length - 1), 1)
    points = np.append(np.arange(0, length - 1, jump), length - 1)
    fitted = _fitted_at(points, values, window, sloped)
    position = np.interp(np.arange(length), points, np.arange(len(points)))
    before, share = position.astype(int), position % 1
    return fitted[..., before] * (1 - share) + fitted[..., np.minimum(before + 1, len(points) - 1)] * share


def _fitted_at(points: Array, values: Array, window: int, sloped: bool) -> Array:
    """A local constant or line at each point. Away from the ends, all have the same weights."""
    length = values.shape[-1]
    size = min(window, length)
    starts = np.clip(points - window // 2, 0, length - size)
    places, back = np.unique(points - starts, return_inverse=True)
    nearest = values[..., starts[:, None] + np.arange(size)]
    return np.einsum("...pw,pw->...p", nearest, _weights(places[:, None], length, window, sloped)[back])


def _weights(at: Array, length: int, window: int, sloped: bool) -> Array:
    """Of a window's values, for points `at` these places in it."""
    neighbours = np.arange(min(window, length))
    distances = np.abs(neighbours - at)
    reach = distances.max(axis=1, keepdims=True) + max(window - length, 0) // 2
    weights = np.where(distances <= 0.999 * reach, (1 - (distances / reach) ** 3) ** 3, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    if sloped:
        centre = (weights * neighbours).sum(axis=1, keepdims=True)
        spread = (weights * (neighbours - centre) ** 2).sum(axis=1, keepdims=True)
        slope = np.where(np.sqrt(spread) > 0.001 * (length - 1), (at - centre) / spread, 0)
        weights = weights * (1 + slope * (neighbours - centre))
    return weights
