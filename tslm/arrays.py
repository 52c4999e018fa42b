"""Small array operations that every layer uses."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_MIXER = 0x2545F4914F6CDD1D  # any large odd number with well-spread bits


def collapse(values: Array) -> Array:
    """One row if all rows are equal, so that what series share is computed once."""
    if len(values) > 1 and (values[-1] == values[0]).all() and (values == values[0]).all():
        return values[:1]
    return values


def offsets_of(counts: Array) -> Array:
    """Where each of consecutive runs of these lengths starts."""
    return counts.cumsum() - counts


def ranges(starts: Array, counts: Array) -> Array:
    """`start, start + 1, …` for each start and count, end to end."""
    if len(counts) and counts.min() == counts.max():
        return (starts[:, None] + np.arange(counts[0])).ravel()
    values = np.repeat(starts - offsets_of(counts), counts)
    values += np.arange(len(values))
    return values


def run_starts(*columns: Array) -> Array:
    """The positions at which any column differs from its previous value, and 0."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed.nonzero()[0]


def run_lengths(starts: Array, total: int) -> Array:
    lengths = total - starts
    lengths[:-1] -= lengths[1:].copy()
    return lengths


def run_sums(values: Array, starts: Array, counts: Array) -> Array:
    """The sum of `count` values from each start. Runs may overlap or be empty."""
    if not len(starts):
        return np.zeros(0)
    edges = np.stack([starts, starts + counts], axis=1).ravel()
    return np.where(counts > 0, np.add.reduceat(np.append(values, 0.0), edges)[::2], 0.0)


def row_dots(left: Array, right: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", left, right)


def slices(total: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def rows_of(values: Array, chosen: Array | slice) -> Array:
    """The chosen rows of an array that has either a row for each series or one row for all."""
    return values if len(values) == 1 else values[chosen]


def spread_to(values: Array, shape: tuple[int, ...]) -> Array:
    """`np.broadcast_to`, without its cost when there is nothing to do."""
    return values if values.shape == shape else np.broadcast_to(values, shape)


def tabulate(function: Callable[[Array], Any], values: Array) -> Any:
    """An element-wise function of integers, computed once for each when they repeat a lot."""
    if values.size > 256:
        low, high = int(values.min()), int(values.max())
        if high - low < values.size // 2:
            return function(np.arange(low, high + 1)).take(values - low)
    return function(values)


def commonest(values: Array) -> int:
    """The most frequent of some integers; of several, the smallest."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def any_of(masks: Iterable[Array]) -> Array | None:
    """Where any of the masks holds; None if there are none."""
    either = None
    for mask in masks:
        either = mask if either is None else either | mask
    return either


def extents(known: Array) -> tuple[Array, Array]:
    """For each row of a mask, where it first holds, and the length from there to where it last does."""
    starts = known.argmax(axis=1)
    return starts, known.shape[1] - known[:, ::-1].argmax(axis=1) - starts


def shifted(values: Array, starts: Array, length: int) -> Array:
    """`length` steps of (…, series, step) from each series' own start. Past either end, the nearest is repeated."""
    if starts.min() == starts.max() >= 0 and starts[0] + length <= values.shape[-1]:
        return values[..., starts[0] : starts[0] + length]
    steps = np.clip(starts[:, None] + np.arange(length), 0, values.shape[-1] - 1)
    return values[..., np.arange(len(starts))[:, None], steps]


def hashed(steps: Array) -> Array:
    """Random-looking whole numbers, whose sum tells sets of steps apart: positive, and small enough to add exactly."""
    mixed = steps * _MIXER
    mixed ^= mixed >> 32
    mixed *= _MIXER
    mixed >>= 40
    return mixed + 2.0**24


def weighted_mean(values: Iterable[Array], weights: Iterable[Array]) -> Array:
    """Of those that are not NaN, element by element."""
    total, used = np.zeros(()), np.zeros(())
    for each, weight in zip(values, weights):
        counts = (weight > 0) & ~np.isnan(each)
        total, used = total + np.where(counts, weight * each, 0), used + weight * counts
    return total / used
