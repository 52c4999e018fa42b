"""Small data sets, and least squares done by hand, for the tests to share."""

import contextlib
import functools
import re
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest

import tslm
from tslm import TSLM, model

ROOT = Path(__file__).parent.parent
_load = functools.cache(tslm.datasets.load)


def load(name):
    return _load(name).copy()


def beer():
    return tslm.filter_index(load("aus_production"), start="1992 Q1")


def monthly(rows=48, seed=0, start="2010-01"):
    """A flat frame with the time `t`, a positive response, and a predictor of each kind."""
    rng, steps = np.random.default_rng(seed), np.arange(rows)
    x, kind = rng.normal(5, 1, rows), rng.permutation(np.resize(["a", "b", "c"], rows))
    y = 50 + 0.2 * steps + 3 * np.sin(steps * np.pi / 6) + 2 * x + (kind == "b") + rng.normal(size=rows)
    times = pd.period_range(start, periods=rows, freq="M")
    return pd.DataFrame({"t": times, "y": y, "x": x, "z": rng.normal(size=rows), "kind": kind, "flag": steps % 5 == 0})


def panel(series=6, seed=0, ragged=True):
    """Series with the key `id`. Ragged ones differ in span, and have absent rows and missing values."""
    rng, frames = np.random.default_rng(seed), []
    for number in range(series):
        frame = monthly(72, 100 * seed + number).assign(id=f"s{number:02}")
        if ragged:
            frame = frame.iloc[rng.integers(0, 3) * 7 : 72 - rng.integers(0, 2) * 3]
            frame = frame.drop(frame.index[rng.integers(3, 40, number % 3)])
            frame.loc[frame.index[rng.integers(3, 40, number % 2)], "y"] = np.nan
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def related(series, rows, shared=0.5, seed=0):
    """Noise about 100, of which a part of the variance is `shared` by all series, in groups of five."""
    rng, ids = np.random.default_rng(seed), np.arange(series)
    noise = np.sqrt(shared) * rng.normal(size=rows) + np.sqrt(1 - shared) * rng.normal(size=(series, rows))
    y = 100 + noise * (1 + ids[:, None] % 3)
    ids, times = ids.repeat(rows), np.tile(np.arange(rows), series)
    return pd.DataFrame({"id": ids, "group": ids // 5, "t": times, "y": y.ravel()})


def dated(times, seed=0):
    return pd.DataFrame(
        {"t": times, "y": 20 + np.arange(len(times)) * 0.1 + np.random.default_rng(seed).normal(size=len(times))}
    )


def fit(formula, data=None, **options):
    data = monthly() if data is None else data
    return model(data, m=TSLM(formula, **options), index="t", key="id" if "id" in data else None)


def future(data, steps=6):
    ahead = tslm.new_data(data, steps, index="t", key="id" if "id" in data else None).reset_index()
    months = ahead["t"].array.asi8
    return ahead.assign(
        x=5 + np.sin(months), z=np.cos(months), kind=np.array(["a", "b", "c"])[months % 3], flag=months % 2 == 0
    )


def numbers(table):
    return table.select_dtypes("number").to_numpy(float)


def means(forecast):
    return forecast.to_frame()[".mean"].to_numpy()


def close(actual, expected, tolerance=1e-8):
    actual, expected = (
        numbers(each) if isinstance(each, pd.DataFrame) else np.asarray(each, float) for each in (actual, expected)
    )
    assert actual.size
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def least_squares(columns, y):
    """The coefficients, residual variance and inverse of XᵀX, with an intercept first."""
    design = np.column_stack([np.ones(len(y)), *columns])
    coefficients = np.linalg.lstsq(design, y, rcond=None)[0]
    residuals = y - design @ coefficients
    return coefficients, residuals @ residuals / (len(y) - design.shape[1]), np.linalg.inv(design.T @ design)


@contextlib.contextmanager
def one_warning(match):
    with pytest.warns(tslm.TSLMWarning, match=match) as caught:
        yield
    assert sum(issubclass(each.category, tslm.TSLMWarning) for each in caught) == 1


def python_blocks(path):
    return re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL)


def same(lazy, local):
    """A Dask table, or one that was computed, against the local one."""
    order = [name for name in (".scenario", ".id", "id", ".model") if name in local]
    tables = [each.sort_values(order, kind="stable", ignore_index=True) for each in (dask.compute(lazy)[0], local)]
    texts = (each.select_dtypes(exclude=["number", "datetime", "bool"]) for each in tables)
    tables = (each.astype(dict.fromkeys(text, object)) for each, text in zip(tables, texts))
    pd.testing.assert_frame_equal(*tables, check_dtype=False, rtol=1e-7)
