"""Wide designs and growing windows, which share their work, against one problem at a time."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import close, numbers
from tests.test_solver import in_order
from tslm import TSLM, cross_validate, model
from tslm.lstsq.alike import AlikeSolver
from tslm.lstsq.matrix import Matrix
from tslm.models.regression import growing, recomputed

pytestmark = pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")


@pytest.mark.parametrize("seed", range(24))
def test_alike_problems_are_solved_as_each_alone(seed):
    rng, count, rows = np.random.default_rng(seed), 9, 90
    shared, own = rng.normal(size=(24, 1, rows)), rng.normal(size=(seed % 3, count, rows))
    shared[0], shared[5] = 1, np.arange(rows) == rows - 2  # which one row decides
    if seed % 2:
        shared[9], own[:1, 3] = shared[2] - shared[7], shared[20]
    weights = [
        np.ones((1, rows)),
        1.0 * (rng.random((count, rows)) > 0.04),
        1.0 * (np.arange(rows) < rows - np.arange(count)[:, None] // 2),
        rng.uniform(0.5, 2, rows) * (np.arange(rows) >= np.arange(count)[:, None]),
    ][seed // 6]
    y = rng.normal(size=(count, rows))
    matrix, solved_ones = Matrix.from_blocks([shared[:4], own, shared[4:]], y.shape), []
    for problems, solved in AlikeSolver(True).solve(matrix, y, weights):
        roots = np.broadcast_to(solved.roots.square(), (len(problems), matrix.width, matrix.width))
        leverages = np.broadcast_to(solved.roots.lengths_of(matrix.take(problems)), (len(problems), rows))
        for at, problem in enumerate(problems):
            design, weight = matrix.take([problem]).dense()[0], weights[problem % len(weights)]
            coefficients, rss = in_order(design, y[problem], weight)
            kept, covariance = coefficients != 0, np.zeros(roots.shape[1:])
            covariance[np.ix_(kept, kept)] = np.linalg.inv((design[:, kept].T * weight) @ design[:, kept])
            close(solved.coefficients[at], coefficients)
            close(solved.rss[at], rss)
            close(solved.explained[at], weight @ (y[problem] - np.average(y[problem], weights=weight)) ** 2 - rss)
            close(roots[at] @ roots[at].T, covariance)
            close(solved.roots.variances()[at], covariance.diagonal())
            close(leverages[at], (design @ covariance * design).sum(axis=1))
        solved_ones += list(problems)
    assert sorted(solved_ones) == list(range(count))


def hours(series, rows=200):
    rng = np.random.default_rng(series)
    times = np.tile(pd.date_range("2021-01-04", periods=rows, freq="h"), series)
    data = pd.DataFrame({"id": np.arange(series).repeat(rows), "t": times})
    data[["y", "x", "w"]] = rng.uniform(1, 2, (len(data), 3))
    data["late"] = data["t"] > times[rows - 30]
    data.loc[rng.random(len(data)) < 0.01, "y"] = np.nan
    return data[rng.random(len(data)) > 0.01]


SPECS = [
    TSLM('y ~ trend() + season("day")'),
    TSLM('log(y) ~ x + season("day") + late'),
    TSLM('y ~ lag(y) + season("day") + I(2 * lag(y))'),
    TSLM('y ~ x + season("day")', weights="w"),
    TSLM("y ~ 0 + x + offset(w) + trend()"),
]


def tables(fit, data):
    ahead = data[data["t"] > data["t"].max() - pd.Timedelta("9h")]
    forecast = fit.forecast(ahead.assign(t=ahead["t"] + pd.Timedelta("9h")).drop(columns="y"))
    return [
        fit.tidy(),
        fit.glance(),
        fit.influence(),
        fit.anova(),
        fit.vif(),
        fit.effect('season("day")'),
        forecast.hilo(90),
    ]


def same_tables(found, expected):
    for own, other in zip(found, expected, strict=True):
        close(own, other, 1e-7)


@pytest.mark.parametrize("spec", SPECS[:4], ids=str)
def test_a_wide_model_is_the_same_among_others_as_alone(spec):
    data = hours(5)
    together = tables(model(data, spec, index="t", key="id"), data)
    alone = [tables(model(own, spec, index="t", key="id"), own) for _, own in data.groupby("id")]
    same_tables(together, map(pd.concat, zip(*alone)))


@pytest.mark.parametrize("spec", [*SPECS[:3], TSLM('y ~ x + season("day")', discount=0.99)], ids=str)
def test_roots_without_room_are_found_again(spec, monkeypatch):
    data = hours(5)
    kept = model(data, spec, index="t", key="id")
    monkeypatch.setattr(recomputed, "_ROOM", 1)
    monkeypatch.setattr(recomputed, "_ROOM_A_ROW", 0)
    forgotten = model(data, spec, index="t", key="id")
    assert isinstance(forgotten._envelopes[0].model.equation.estimates.roots, recomputed.Recomputed)
    same_tables(tables(forgotten, data), tables(kept, data))
    same_tables(*(tables(each.filter(id=3), data[data["id"] == 3]) for each in (forgotten, kept)))


@pytest.mark.parametrize("spec", SPECS, ids=str)
@pytest.mark.parametrize("impossible", [False, True])
def test_one_pass_gives_what_a_fit_at_each_origin_does(spec, impossible, monkeypatch):
    data = hours(1)
    if impossible:
        data.loc[data.index[-9], "x"] = np.inf

    def backtest():
        forecast = cross_validate(data, spec, init=10, h=2, index="t", key="id")
        return forecast.hilo(80)

    each = backtest()
    monkeypatch.setattr(growing, "_WORTH_A_PASS", 1)
    monkeypatch.setattr(growing, "_NARROW_ROWS", 16)
    assert np.isfinite(numbers(each)).mean() > 0.7
    close(backtest(), each, 1e-6)
