"""Measures of accuracy, and their table for fitted values."""

import re
from typing import Any

import numpy as np

from tslm.arrays import Array, offsets_of, run_sums
from tslm.calendars.cycles import season_steps
from tslm.contract.envelope import Envelope
from tslm.correlation import correlation
from tslm.data.windows import Windows
from tslm.tables.assembly import ModelRows, texts
from tslm.tables.summaries import fitted_values, response_values

POINT_MEASURES = ("ME", "RMSE", "MAE", "MPE", "MAPE", "MASE", "RMSSE", "ACF1")
FORECAST_MEASURES = (*POINT_MEASURES, "WAPE", "winkler", "MSIS", "CRPS", "qs", "coverage_80", "coverage_95")


def coverage_level(measure: Any) -> float | None:
    """The level of a measure such as `coverage_90`."""
    named = re.fullmatch(r"coverage_(\d\d?(\.\d+)?)", str(measure))
    return float(named[1]) if named and float(named[1]) > 1 else None


def run_means(values: Array, starts: Array, counts: Array) -> Array:
    """The mean of each run, leaving out NaN."""
    absent = np.isnan(values)
    if not absent.any():
        return run_sums(values, starts, counts) / counts
    return run_sums(np.where(absent, 0, values), starts, counts) / (counts - run_sums(absent, starts, counts))


def seasonal_differences(windows: Windows, values: Array) -> Array:
    """From and to long arrays of the windows' rows."""
    differences = windows.blank()
    for batch in windows.batches():
        grid = windows.load(values, batch)
        windows.store(differences, batch, grid - batch.earlier(grid, season_steps(windows.panel.calendar)))
    return differences


def error_scales(differences: Array, starts: Array, counts: Array) -> tuple[Array, Array]:
    return run_means(np.abs(differences), starts, counts), run_means(differences**2, starts, counts)


def point_measures(
    errors: Array, actual: Array, steps: Array, counts: Array, scales: tuple[Array, Array]
) -> dict[str, Array]:
    """For consecutive runs of `counts` rows."""
    starts, percentages = offsets_of(counts), 100 * errors / actual
    mean, square, absolute = (run_means(each, starts, counts) for each in (errors, errors**2, np.abs(errors)))
    centred = errors - mean.repeat(counts)
    products = np.zeros(len(errors))
    products[1:] = np.where(steps[1:] - steps[:-1] == 1, centred[1:] * centred[:-1], np.nan)
    products[starts[counts > 0]] = np.nan
    paired = ~np.isnan(products)
    sums, pairs = run_sums(np.where(paired, products, 0), starts, counts), run_sums(paired, starts, counts)
    return {
        "ME": mean,
        "RMSE": np.sqrt(square),
        "MAE": absolute,
        "MPE": run_means(percentages, starts, counts),
        "MAPE": run_means(np.abs(percentages), starts, counts),
        "MASE": absolute / scales[0],
        "RMSSE": np.sqrt(square / scales[1]),
        "ACF1": correlation(sums, pairs, 1, run_means(centred**2, starts, counts)),
    }


def training_accuracy(envelope: Envelope) -> ModelRows:
    windows, actual = envelope.windows, response_values(envelope)
    scales = error_scales(seasonal_differences(windows, actual), windows.offsets, windows.counts)
    measures = point_measures(
        fitted_values(envelope, [".resid"])[".resid"], actual, windows.steps(), windows.counts, scales
    )
    return ModelRows(envelope, {".type": texts(("Training",)).take(np.zeros(len(envelope), np.intp)), **measures})
