"""Autocorrelations and cross-correlations of data."""

from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.arguments import whole
from tslm.arrays import Array
from tslm.calls import public
from tslm.correlation import Centred, partial, usual_lags
from tslm.data.frames import open_table
from tslm.data.windows import Windows
from tslm.design.measure import measure_finite
from tslm.tables.assembly import frame_of


@public
def ACF(
    data: Any, y: str, lag_max: int | None = None, *, index: Any = None, key: Any = None, freq: Any = None
) -> pd.DataFrame:
    """Each series' autocorrelations: the keys, `lag` and `acf`.

    Args:
        data: A tsibble, a table such as `augment()`, or a flat frame with `index` and `key`.
        y: A column, or an expression such as `"difference(log(Sales), 12)"`.
        lag_max: The highest lag, in steps. By default, 10 log10(n).
        index: The time column of a flat frame.
        key: The key columns of a flat frame.
        freq: The times that can occur, as in `model()`.
    """
    windows, (values,) = measure_finite(open_table(data, index, key, freq), y)
    correlations, highest = autocorrelations(windows, values, lag_max)
    return _table(windows, "acf", correlations, 1, highest)


@public
def PACF(
    data: Any, y: str, lag_max: int | None = None, *, index: Any = None, key: Any = None, freq: Any = None
) -> pd.DataFrame:
    """Each series' partial autocorrelations: the keys, `lag` and `pacf`. The arguments are those of `ACF()`."""
    windows, (values,) = measure_finite(open_table(data, index, key, freq), y)
    correlations, highest = autocorrelations(windows, values, lag_max)
    return _table(windows, "pacf", partial(correlations), 1, highest)


@public
def CCF(
    data: Any, y: str, x: str, lag_max: int | None = None, *, index: Any = None, key: Any = None, freq: Any = None
) -> pd.DataFrame:
    """Each series' cross-correlations: the keys, `lag` and `ccf`. Lag -1 pairs `y` with the `x` one step before it."""
    windows, both = measure_finite(open_table(data, index, key, freq), y, x)
    unpaired = np.isnan(both[0]) | np.isnan(both[1])
    highest = _highest_lags(windows, ~unpaired, lag_max, variables=2)
    most, paired = int(highest.max()), [np.where(unpaired, np.nan, each) for each in both]
    correlations = np.empty((len(windows), 2 * most + 1))
    for batch in windows.batches():
        of_y, of_x = (Centred.of(batch, windows.load(each, batch)) for each in paired)
        correlations[batch.ids, most::-1] = of_y.with_earlier(of_x, range(most + 1))
        correlations[batch.ids, most + 1 :] = of_x.with_earlier(of_y, range(1, most + 1))
    return _table(windows, "ccf", correlations, -most, highest)


def autocorrelations(windows: Windows, values: Array, lag_max: Any) -> tuple[Array, Array]:
    """(window, lag) from lag 1, and the highest lag that each window is to show."""
    highest = _highest_lags(windows, ~np.isnan(values), lag_max)
    correlations = np.empty((len(windows), highest.max()))
    for batch in windows.batches():
        centred = Centred.of(batch, windows.load(values, batch))
        correlations[batch.ids] = centred.with_earlier(centred, range(1, highest.max() + 1))
    return correlations, highest


def _highest_lags(windows: Windows, known: Array, lag_max: Any, variables: int = 1) -> Array:
    windows.panel.calendar.require_regular("Correlation across time")
    counts = np.add.reduceat(known, windows.offsets, dtype=np.intp)
    wanted = usual_lags(counts / variables) if lag_max is None else min(whole(lag_max, "lag_max"), len(known))
    highest = np.maximum(np.minimum(wanted, counts - 1), 1)
    limits.check_rows(int(highest.max()) * variables * len(windows), "Use fewer lags.")
    return highest


def _table(windows: Windows, name: str, values: Array, first_lag: int, highest: Array) -> pd.DataFrame:
    lags = first_lag + np.arange(values.shape[1])
    series, columns = (np.abs(lags) <= highest[:, None]).nonzero()
    return frame_of(windows.panel.keys.take(series).columns, {"lag": lags[columns], name: values[series, columns]})
