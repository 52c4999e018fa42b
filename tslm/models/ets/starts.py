"""Where the optimiser starts."""

import numpy as np

from tslm.arrays import Array
from tslm.models.ets.likelihood import UNSEASONAL, Candidates
from tslm.models.ets.recursion import Observed

# The likelihood often has several peaks: where nothing moves, where the level does, and where slope and seasons do.
_SMOOTHING = ((0.03, 0.0, 0.0, 0.98), (0.4, 0.05, 0.1, 0.95), (0.4, 0.9, 0.7, 0.9))
_SEASONS_USED = 4
_STEPS_OF_TREND = 10


def starts(observed: Observed, candidates: Candidates, period: int) -> tuple[Candidates, Array]:
    """Each candidate once for each of its starts, and those points."""
    forms = candidates.forms
    numbers, kinds = np.column_stack([np.ones((len(forms), 2), bool), forms.trended | forms.seasonal]).nonzero()
    points, candidates = _first_states(observed, candidates, period)[numbers], candidates.take(numbers)
    points[:, :4] = np.array(_SMOOTHING)[kinds]
    points[candidates.forms.seasonal, 1] *= min(1, (5 / period) ** 2)  # a long season needs a small beta to be stable
    return candidates, np.clip(points, *candidates.bounds(period))


def _first_states(observed: Observed, candidates: Candidates, period: int) -> Array:
    """Seasons from the first years' classical decomposition, and a line through the start of what they leave."""
    forms, series = candidates.forms, candidates.series
    points = np.zeros((len(candidates), UNSEASONAL + period - 1))
    early = slice(max(_SEASONS_USED * period, _STEPS_OF_TREND))
    y, known, slots = observed.y[early], observed.known[early], observed.slots[early]
    trend = _moving_average(y, known, period, np.minimum(observed.lengths, len(y)))
    added, factors = (_by_season(each, known, slots, period) for each in (y - trend, y / trend - 1))
    columns = np.arange(y.shape[1])
    adjusted = (y, y - added[columns, slots], y / (1 + factors[columns, slots]))
    for kind, (values, seasons) in enumerate(zip(adjusted, (0 * added, added, factors))):
        own = forms.codes[:, 2] == kind
        mean, level, slope = (each[series[own]] for each in _line(values[:_STEPS_OF_TREND], known[:_STEPS_OF_TREND]))
        # A line that starts below zero would have to cross it, which relative errors and factors cannot.
        sloped = forms.trended[own] & ((level + slope > 0) | ~observed.positive[series[own]])
        points[own, 4], points[own, 5] = np.where(sloped, level, mean), slope * sloped
        points[own, UNSEASONAL:] = seasons[series[own], :-1]
    return points


def _moving_average(y: Array, known: Array, period: int, lengths: Array) -> Array:
    """Of a whole season about each step, or of the nearest that the series has."""
    first = np.clip(np.arange(len(y))[:, None] - period // 2, 0, np.maximum(lengths - period, 0))
    last, columns = np.minimum(first + period, lengths), np.arange(y.shape[1])
    sums, counts = (np.pad(each.cumsum(axis=0), ((1, 0), (0, 0))) for each in (y * known, known))
    return (sums[last, columns] - sums[first, columns]) / (counts[last, columns] - counts[first, columns])


def _by_season(values: Array, known: Array, slots: Array, period: int) -> Array:
    """Each series' mean in each season, about 0."""
    cells, size = (slots + period * np.arange(slots.shape[1]))[known], period * slots.shape[1]
    means = np.bincount(cells, values[known], size) / np.maximum(np.bincount(cells, minlength=size), 1)
    means = means.reshape(-1, period)
    return means - means.mean(axis=1, keepdims=True)


def _line(y: Array, known: Array) -> tuple[Array, Array, Array]:
    """The mean, and the level before the first step and the slope of the least-squares line."""
    steps, counts = np.arange(1, len(y) + 1)[:, None], known.sum(axis=0)
    mean, middle = (y * known).sum(axis=0) / counts, (steps * known).sum(axis=0) / counts
    centred = (steps - middle) * known
    slope = (centred * y).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 0.5)
    return mean, mean - slope * middle, slope
