import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz

import tslm
from tests.helpers import close, fit, load, monthly, one_warning, panel
from tslm import ACF, CCF, PACF, TSLM, unitroot


def by_hand(y, x, lag):
    """R's estimate for series indexed by time: y with the x of `lag` steps later."""
    both = pd.DataFrame({"y": y, "x": x}).dropna()
    both -= both.mean()
    products = (both["y"] * both["x"].shift(-lag, freq="M")).dropna()
    return products.sum() / (len(products) + abs(lag)) / np.sqrt((both**2).mean().prod())


@pytest.mark.parametrize("seed", range(3))
def test_correlations_are_in_time_and_use_every_known_pair(seed):
    data = panel(5, seed).sample(frac=1, random_state=seed)
    own, partial = (call(data, "log(y)", 8, key="id").set_index("id") for call in (ACF, PACF))
    cross = CCF(data, "log(y)", "x", 3, key="id").set_index("id")
    for name, rows in data.set_index("t").groupby("id"):
        y = np.log(rows["y"])
        expected = np.array([by_hand(y, y, lag) for lag in range(9)])
        close(own.loc[name], np.column_stack([range(1, 9), expected[1:]]))
        close(cross.loc[name], [(lag, by_hand(y, rows["x"], lag)) for lag in range(-3, 4)])
        last = [np.linalg.solve(toeplitz(expected[:lag]), expected[1 : lag + 1])[-1] for lag in range(1, 9)]
        close(partial.loc[name, "pacf"], last)


def test_a_lead_shows_at_a_negative_lag():
    table = CCF(monthly(), "lag(x, 2)", "x")
    assert table["lag"][table["ccf"].idxmax()] == -2


def test_rs_default_lags_and_differences():
    beer = tslm.filter_index(load("aus_production"), "2000")
    assert [len(ACF(beer, "Beer")), len(PACF(beer, "Beer")), len(CCF(beer, "Beer", "Gas"))] == [16, 16, 27]
    close(ACF(beer, "difference(Beer, 4)")["acf"][[0, 2]], [-0.1075070, 0.05429454], 1e-7)
    close(CCF(beer, "difference(Beer, 4)", "Gas", 1)["ccf"], [0.01947851, -0.005337156, 0.04504688])
    assert len(ACF(beer, "Beer", 10**9)) == len(beer) - 1
    close(unitroot(beer, "difference(Beer, 4)"), [[0.04451254, 0.1, 0, 0]])
    beer["Beer"] = beer["Beer"].mask(np.isin(range(len(beer)), [4, 8, 19]))
    close(unitroot(beer, "Beer"), [[0.1825295, 0.1, 0, 1]], 1e-7)


def test_each_series_is_tested_as_it_would_be_alone():
    data = panel(6)
    alone = pd.concat(unitroot(rows, "y", key="id") for _, rows in data.groupby("id"))
    close(unitroot(data, "y", key="id"), alone)


def test_the_tables_of_a_fit_need_no_names():
    annual = load("global_economy").query("Country in ['Chile', 'Peru']")
    model = tslm.model(annual, line=TSLM("GDP ~ trend()"), log=TSLM("log(GDP) ~ trend()"))
    pd.testing.assert_frame_equal(ACF(model.augment(annual), ".innov"), model.acf())
    close(ACF(fit("y ~ x").augment(), ".resid"), fit("y ~ x").acf())


def test_series_with_nothing_to_measure_give_nan():
    data = panel(4, ragged=False)
    data.loc[data["id"] == "s00", "y"] = 0.1
    data.loc[data["id"] == "s01", "y"] = np.nan
    data.loc[data.index[-1], "y"] = 0
    for call, column in [(ACF, "acf"), (PACF, "pacf"), (unitroot, "kpss_stat")]:
        with one_warning("infinite at 2015 Dec.*s03"):
            table = call(data, "log(y)", key="id")
        assert set(table.dropna(subset=column)["id"]) == {"s02"}
        assert table["id"].nunique() == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: ACF(data, "y", 0), "at least 1"),
        (lambda data: ACF(data, "kind"), "kind"),
        (lambda data: PACF(data, "yy"), "Did you mean `y`"),
        (lambda data: unitroot(data, "log(y - y)"), "infinite at 2010 Jan"),
        (lambda data: CCF(data, "y", "lag(x, 100)"), "no values"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(tslm.TSLMError, match=message):
        call(monthly())
