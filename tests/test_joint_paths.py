"""Paths with the same number keep the correlation between series."""

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, related
from tslm import ARIMA, ETS, TSLM, model


def by_series(paths):
    return paths.pivot(index=["t", ".rep"], columns="id", values=".sim")


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("series", [3, 50])
def test_paths_add_up_to_the_forecast_of_the_sum(series, bootstrap):
    data, spec = related(series, 40), TSLM("y ~ trend()")
    summed = by_series(spec.fit(data, "t", "id").generate(h=3, times=20_000, seed=0, bootstrap=bootstrap)).sum(axis=1)
    table = spec.fit(data.groupby("t")[["y"]].sum(), "t").forecast(h=3).hilo(95)
    close(summed.groupby("t").std() * 1.96 / (table["95%_upper"] - table[".mean"]).to_numpy(), 1, 0.01)


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize(("rows", "within"), [(100, 0.02), (1500, 0.15)])
def test_the_correlations_are_the_residuals_whatever_the_batches(rows, within, bootstrap):
    data = related(4, rows).query("id != 1 or t > 2").query("id != 2 or t != 50")
    fit = ARIMA("y ~ 0 + pdq(1, 0, 0)").fit(
        data.assign(y=(data["y"] - 100) * np.where(data["id"] == 3, -1, 1)), "t", "id"
    )
    expected = fit.residuals().pivot(index="t", columns="id", values=".resid").corr()
    close(by_series(fit.generate(h=1, times=20_000, seed=0, bootstrap=bootstrap)).corr(), expected, within)


def test_series_with_different_models_move_together():
    data = related(2, 80, shared=0.9)
    scores = pd.DataFrame({"id": [0, 1], ".model": ["a", "b"], "RMSE": 1.0})
    fit = model(data, a=TSLM("log(y) ~ trend()"), b=ETS("y"), index="t", key="id").best("RMSE", scores)
    assert by_series(fit.generate(h=1, times=2000, seed=0)).corr().iloc[0, 1] > 0.8


def test_noise_belongs_to_a_time_and_not_to_a_step_ahead():
    data = related(2, 200, shared=0.99).query("id == 0 or t < 199")
    paths = by_series(TSLM("y").fit(data, "t", "id").generate(h=2, times=2000, seed=0))
    assert paths.loc[200].corr().iloc[0, 1] > 0.95


def test_scenarios_share_their_noise():
    data = related(1, 40).assign(x=np.sin(np.arange(40)))
    ahead = tslm.new_data(data, 1, index="t")
    plans = tslm.scenarios(low=ahead.assign(x=0.0), high=ahead.assign(x=0.1))
    paths = TSLM("y ~ x").fit(data, "t").generate(plans, times=100, seed=0)
    assert np.corrcoef(paths[".sim"].to_numpy().reshape(2, -1))[0, 1] > 0.99
