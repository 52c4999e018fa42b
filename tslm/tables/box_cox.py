"""Guerrero's (1993) choice of the Box-Cox parameter."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.cycles import season_steps
from tslm.calls import note, public
from tslm.data.frames import open_table
from tslm.data.windows import Batch
from tslm.design.measure import measure
from tslm.errors import DataError, counted
from tslm.tables.assembly import frame_of

_RANGE = (-0.9, 2.0)
_GOLDEN = (math.sqrt(5) - 1) / 2
_ROUNDS = 35


@public
def guerrero(data: Any, y: str, *, index: Any = None, key: Any = None, freq: Any = None) -> pd.DataFrame:
    """Each series' `lambda_guerrero`: the Box-Cox parameter in [-0.9, 2] that best evens out its variation."""
    windows, (values,) = measure(open_table(data, index, key, freq), y)
    calendar, keys = windows.panel.calendar, windows.panel.keys
    calendar.require_regular("guerrero()")
    size, lambdas = max(season_steps(calendar), 2), np.full(len(windows), np.nan)
    for batch in windows.batches():
        grid = windows.load(values, batch)
        powers = _least_varying(*_block_moments(grid, batch, windows.first[batch.ids], windows.last[batch.ids], size))
        lambdas[batch.ids] = np.where(((grid < 0) | np.isinf(grid)).any(axis=1), np.nan, powers)
    if len(failed := np.isnan(lambdas).nonzero()[0]):
        need = f"Guerrero's method needs finite values that are not negative, in two or more blocks of {size} steps"
        if len(failed) == len(lambdas):
            raise DataError(f"{need}. `{y}` does not have them.")
        note(f"{need}. It gives NaN for {counted(len(failed), 'series')}, such as {keys.describe(failed[0])}.")
    return frame_of(keys.columns, {"lambda_guerrero": lambdas})


def _block_moments(grid: Array, batch: Batch, first: Array, last: Array, size: int) -> tuple[Array, Array]:
    """The mean and standard deviation of whole blocks, counted back from each series' end."""
    back = (last[:, None] - batch.steps) // size
    used = ~np.isnan(grid) & (back < ((last - first + 1) // size)[:, None])
    positions, distinct = pd.factorize(back[used])
    shape = (len(grid), max(len(distinct), 1))
    blocks, values = used.nonzero()[0] * shape[1] + positions, grid[used]
    counts = np.bincount(blocks, minlength=math.prod(shape))
    means = np.bincount(blocks, values, len(counts)) / counts
    spreads = np.sqrt(np.bincount(blocks, (values - means[blocks]) ** 2, len(counts)) / (counts - 1))
    return np.where((counts > 1) & (means > 0), means, np.nan).reshape(shape), spreads.reshape(shape)


def _least_varying(means: Array, spreads: Array) -> Array:
    """The lambda for which sd / mean^(1 − lambda) varies least between blocks, by golden-section search."""
    usable = ~np.isnan(means)
    count, logs, spreads = usable.sum(axis=1), np.where(usable, np.log(means), 0), np.where(usable, spreads, 0)

    def variation(power: Array) -> Array:
        ratios = spreads * np.exp(logs * (power[:, None] - 1))
        return (ratios**2).sum(axis=1) / ratios.sum(axis=1) ** 2  # rises with the coefficient of variation

    low, high = (np.full(len(means), edge) for edge in _RANGE)
    for _ in range(_ROUNDS):
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        lower = variation(left) < variation(right)
        low, high = np.where(lower, low, left), np.where(lower, right, high)
    return np.where(count < 2, np.nan, np.where(spreads.any(axis=1), (low + high) / 2, 1.0))
