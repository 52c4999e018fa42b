"""AUTO's recipe, on each kind of calendar."""

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import beer, close, dated, future, load, means, monthly
from tslm import ARIMA, AUTO, ETS, SNAIVE, FormulaError, combination_model


def members(fit):
    return fit.tidy()["term"].tolist()


def test_it_is_the_combination_that_the_manual_names():
    named = combination_model(
        ARIMA("log(Beer)"),
        ETS('log(Beer) ~ trend("Ad")'),
        ETS('log(Beer) ~ error("A") + trend("A", beta = 0)'),
        SNAIVE("log(Beer) ~ drift()"),
    )
    close(AUTO("log(Beer)").fit(beer()).forecast(h=8).hilo(), named.fit(beer()).forecast(h=8).hilo())


def test_with_predictors_every_member_uses_them():
    data = monthly(72)
    fit, ahead = AUTO("y ~ I(x * unit)", env={"unit": 10}).fit(data), future(data)
    assert len(members(fit)) == 3 and all("I(x * unit)" in name for name in members(fit))
    close(means(fit.forecast(ahead.assign(x=6))) - means(fit.forecast(ahead.assign(x=5))), 2, 0.1)


@pytest.mark.parametrize("formula", ["y", "y ~ x"])
@pytest.mark.parametrize(
    ("freq", "period", "cycles"),
    [("D", 7, 9), ("B", 5, 12), ("W", 52.18, 4), ("30min", 48, 5), ("5min", 288, 3), ("2D", 3.5, 20)],
)
def test_it_follows_the_season_of_any_calendar(formula, freq, period, cycles):
    rows, steps = int(period * cycles), int(period)
    data = dated(pd.date_range("2021-01-04", periods=rows + steps, freq=freq))
    data = data.assign(y=data["y"] + 20 * np.sin(2 * np.pi * data.index / period), x=np.cos(data.index**2))
    assert AUTO(formula).fit(data[:rows]).forecast(data[rows:]).accuracy(data)["RMSE"].item() < 2


@pytest.mark.parametrize(("freq", "rows", "weights"), [("W", 26, [1, 0, 0]), ("5min", 100, [0, 1, 0, 0])])
def test_a_season_that_was_not_seen_twice_is_left_out(freq, rows, weights):
    data = dated(pd.date_range("2021-01-04", periods=rows, freq=freq)).assign(x=np.cos(np.arange(rows) ** 2))
    fit = AUTO("y ~ x").fit(data)
    assert fit.tidy()["estimate"].tolist() == weights
    close(means(fit.forecast(tslm.new_data(data, 8).assign(x=0))), data["y"].tail(5).mean(), 0.1)


def test_annual_data_get_a_random_walk_for_the_seasonal_one():
    assert members(AUTO("Passengers").fit(load("aus_airpassengers")))[-1] == "RW(Passengers ~ drift())"


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
def test_short_flat_sparse_and_gapped_series_all_get_a_forecast():
    rng = np.random.default_rng(0)
    gapped = monthly(40)["y"].mask(np.isin(np.arange(40), [3, 15, 27, 30, 39]))
    series = [[4.0, 6, 5], rng.normal(size=13), np.zeros(30), rng.poisson(0.2, 50), gapped]
    data = pd.concat(monthly(len(y)).assign(y=y, id=number) for number, y in enumerate(series))
    table = AUTO("y").fit(data, key="id").forecast(h=14).hilo(95)
    assert np.isfinite(table[["95%_lower", ".mean", "95%_upper"]]).all(axis=None)


def test_its_members_cannot_be_set():
    with pytest.raises(FormulaError, match="use combination_model"):
        AUTO("y ~ pdq(1, 0, 0)")
