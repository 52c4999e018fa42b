"""Unit root tests of data."""

from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, extents, shifted
from tslm.calendars.cycles import season_steps
from tslm.calls import public
from tslm.data.frames import open_table
from tslm.design.measure import measure_finite
from tslm.tables.assembly import frame_of
from tslm.unit_roots import bridged, differences_needed, kpss, kpss_p_value, rounding_noise, varies

_MOST_STEPS_A_VALUE = 10  # a sparser series has no season to measure


@public
def unitroot(data: Any, y: str, *, index: Any = None, key: Any = None, freq: Any = None) -> pd.DataFrame:
    """Each series' `kpss_stat`, `kpss_pvalue`, `ndiffs` and `nsdiffs`. The arguments are those of `ACF()`.

    A small p-value says that the series is not stationary. It is read from a table, which runs from 0.01 to 0.1.
    `ndiffs` and `nsdiffs` count the plain and the seasonal differences that the series needs, each on its own.
    """
    windows, (values,) = measure_finite(open_table(data, index, key, freq), y)
    calendar = windows.panel.calendar
    calendar.require_regular("unitroot()")
    period, known = season_steps(calendar), np.add.reduceat(~np.isnan(values), windows.offsets, dtype=np.intp)
    statistic, plain, seasonal = np.full((3, len(windows)), np.nan)
    for batch in windows.batches(wanted=known > 1):
        series, lengths = _known_values(windows.load(values, batch)), known[batch.ids]
        noise = rounding_noise(series)
        statistic[batch.ids] = np.where(varies(series, lengths, noise), kpss(series, lengths), np.nan)
        plain[batch.ids] = differences_needed(series, lengths, period, range(3), [0], noise)[0]
    dense = windows.last - windows.first < _MOST_STEPS_A_VALUE * known
    seasonal[(known > 1) & (period == 1)] = 0
    for batch in windows.batches(_MOST_STEPS_A_VALUE, (known > 1) & (period > 1) & dense):
        series, lengths = _on_every_step(windows.load(values, windows.on_every_step(batch.ids)))
        seasonal[batch.ids] = differences_needed(series, lengths, period, [0], range(3), rounding_noise(series))[1]
    counts = {"ndiffs": plain, "nsdiffs": seasonal}
    return frame_of(
        windows.panel.keys.columns,
        {"kpss_stat": statistic, "kpss_pvalue": kpss_p_value(statistic)},
        {name: each if np.isnan(each).any() else each.astype(int) for name, each in counts.items()},
    )


def _known_values(grid: Array) -> Array:
    """Each series' known values, and then zeros."""
    return np.nan_to_num(np.take_along_axis(grid, np.isnan(grid).argsort(axis=1, kind="stable"), axis=1))


def _on_every_step(grid: Array) -> tuple[Array, Array]:
    """Each series from its first known value to its last, with lines across its gaps, and how long that is."""
    known = ~np.isnan(grid)
    starts, lengths = extents(known)
    inside = np.arange(lengths.max()) < lengths[:, None]
    return shifted(bridged(grid, ~known), starts, int(lengths.max())) * inside, lengths
