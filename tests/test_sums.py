"""Sums across series, and choosing from a forecast."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, future, load, means, one_warning, panel, related
from tslm import ETS, MEAN, NAIVE, TSLM, DataError, TSLMError, cross_validate, model


def bounds(forecast):
    return forecast.hilo().filter(regex=r"mean|%")


def fitted(data, spec):
    return spec.fit(data, "t", [name for name in ("group", "id") if name in data] or None)


@pytest.mark.parametrize("rows", [12, 60])
@pytest.mark.parametrize("by", [None, "group"])
def test_with_one_design_the_sum_is_the_regression_on_the_summed_data(by, rows):
    data, spec = related(12, rows), TSLM("y ~ trend()")
    sums = data.groupby([*filter(None, [by]), "t"], as_index=False)["y"].sum()
    ours, direct = fitted(data, spec).forecast(h=6), fitted(sums, spec).forecast(h=6)
    close(bounds(ours.aggregate(by)), bounds(direct))
    close(bounds(ours.aggregate(by).total(4)), bounds(direct.total(4)))
    close(bounds(ours.total(4).aggregate(by)), bounds(direct.total(4)))
    assert list(ours.aggregate(by).total().to_frame()) == [*filter(None, [by]), ".model", "t", ".mean", ".n", ".series"]


@pytest.mark.parametrize("response", ["y", "log(y)", "-y / 3"])
def test_the_sum_of_one_series_is_that_series(response):
    forecast = fitted(related(3, 20), TSLM(f"{response} ~ trend()")).forecast(h=3)
    close(bounds(forecast.aggregate(["group", "id"])), bounds(forecast))


def test_sums_of_sums_are_sums():
    forecast = fitted(related(12, 40), NAIVE("log(y)")).forecast(h=3)
    close(bounds(forecast.aggregate("group").aggregate()), bounds(forecast.aggregate()))
    close(bounds(forecast.aggregate("group").filter(group=1)), bounds(forecast.filter(group=1).aggregate()))


@pytest.mark.parametrize("shared", [0, 0.3, 0.9])
@pytest.mark.parametrize(
    "spec", [MEAN("log(y)"), MEAN("sqrt(y)"), tslm.combination_model(MEAN("log(y)"), TSLM("log(y) ~ trend()"))], ids=str
)
def test_a_sum_of_skewed_series_has_the_quantiles_of_their_summed_paths(spec, shared):
    data = related(30, 150, shared).assign(y=lambda rows: np.exp((rows["y"] - 100) / 6))
    fit = fitted(data, spec)
    paths = fit.generate(h=1, times=20_000, seed=0).groupby(".rep")[".sim"].sum()
    found = fit.forecast(h=1).aggregate().quantile([0.025, 0.5, 0.975]).iloc[0, -3:].to_numpy(float)
    assert np.abs(found - paths.quantile([0.025, 0.5, 0.975])).max() < 0.05 * np.ptp(found)


def test_a_decreasing_transformation_does_not_turn_the_correlation_round():
    data, scores = related(2, 80, 0.95), pd.DataFrame({"group": 0, "id": [0, 1], ".model": ["a", "b"], "RMSE": 1.0})
    fit = model(data, a=MEAN("1 / y"), b=MEAN("y"), index="t", key=["group", "id"])
    table = fit.best("RMSE", scores).forecast(h=1).aggregate().hilo()
    assert table[[".model", ".series"]].to_numpy().tolist() == [["best", 2]]
    close(table.filter(regex="mean|%"), bounds(fit["b"].forecast(h=1).aggregate()), 1e-3)


@pytest.mark.parametrize(
    ("spec", "rows"), [(NAIVE("y"), 60), (ETS("y ~ error('A') + trend('N')"), 60), (NAIVE("y"), 300)]
)
def test_sums_of_correlated_walks_cover(spec, rows):
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(1500, 1, rows + 4)) + rng.normal(size=(1500, 5, rows + 4))
    data = related(7500, rows + 4).assign(y=steps.cumsum(axis=2).ravel())
    forecast = fitted(data[data["t"] < rows], spec).forecast(h=4).aggregate("group")
    for each in (forecast, forecast.total()):
        assert 92.5 < each.accuracy(data, "coverage_95", pool=True)["coverage_95"].item() < 97.5


def test_scenarios_and_models_stay_apart():
    data = panel(3, ragged=False)
    plans = tslm.scenarios(high=future(data).assign(x=9), base=future(data), names_to="Plan")
    forecast = model(data, b=TSLM("y ~ x"), a=MEAN("y"), key="id").forecast(plans)
    table = forecast.aggregate().to_frame().set_index(["Plan", ".model", "t"])[".mean"]
    pd.testing.assert_series_equal(
        table, forecast.to_frame().groupby(["Plan", ".model", "t"], sort=False)[".mean"].sum()
    )
    close(forecast.aggregate()["a"].filter(Plan="base").to_frame()[".mean"], table.sort_index()["base", "a"])


def test_a_sum_that_lacks_a_series_says_so():
    data = related(3, 30).query("id > 0 or t < 29")
    with one_warning(r"no forecast in 2 rows \(the first is 29\)"):
        assert fitted(data, MEAN("y")).forecast(h=3).aggregate().to_frame()[".series"].tolist() == [1, 3, 3, 2]
    with one_warning("failed"):
        forecast = fitted(
            related(7, 30).assign(y=lambda rows: rows["y"].mask(rows.index == 0, 0)), MEAN("log(y)")
        ).forecast(h=1)
    with one_warning("forecast is NaN in 1 row .* group=0"):
        sums = forecast.aggregate("group")
    assert np.isnan(means(sums)).tolist() == [True, False]
    assert sums.failures["id"].tolist() == [0]


def test_sums_are_scored_and_drawn_against_the_series_or_their_sums():
    data, spec = load("tourism").reset_index(), TSLM("Trips ~ trend() + season()")
    states = data.groupby(["State", "Quarter"], as_index=False)["Trips"].sum()
    ours = cross_validate(data, spec, origins=2, h=4, key=["Region", "State", "Purpose"]).aggregate("State")
    direct, measures = (
        cross_validate(states, spec, origins=2, h=4, key="State"),
        ["RMSE", "MASE", "MSIS", "coverage_80"],
    )
    for given in (data, states):
        close(ours.accuracy(given, measures, by="h"), direct.accuracy(states, measures, by="h"))
        close(ours.total(2).accuracy(given, "RMSE"), direct.total(2).accuracy(states, "RMSE"))
    drawn, expected = (
        each.filter(State="Victoria").plot(given).axes[0] for each, given in [(ours, data), (direct, states)]
    )
    for line, other in zip(drawn.lines, expected.lines, strict=True):
        close(line.get_ydata(), other.get_ydata())


def test_a_sum_is_scored_only_against_the_same_series():
    data = related(4, 30)
    forecast = fitted(data[data["t"] < 27], MEAN("y")).forecast(h=3).filter(id=[0, 1, 2]).aggregate()
    errors = data.query("id < 3 and t >= 27").groupby("t")["y"].sum().to_numpy() - means(forecast)
    close(forecast.accuracy(data, "ME")["ME"], errors.mean())
    with one_warning("leave out 1 sum"):
        close(forecast.accuracy(data.query("id != 1 or t != 28"), "ME")["ME"], errors[[0, 2]].mean())


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
def test_a_backtests_sums_are_of_the_series_that_exist_at_each_origin():
    data = related(4, 40).query("(id != 0 or t < 20) and (id != 1 or t > 33)")
    table = cross_validate(data, MEAN("y"), origins=2, step=6, index="t", key="id").aggregate().to_frame()
    assert table[[".id", "h", ".series"]].to_numpy().tolist() == [[1, 1, 2], [2, 1, 3]]
    with pytest.raises(TSLMError, match=r"Use cross_validate\(origins"):
        cross_validate(data, MEAN("y"), init=3, index="t", key="id").aggregate()


@pytest.mark.parametrize("options", [{}, {"bootstrap": True, "times": 50, "seed": 1}])
def test_a_forecast_is_filtered_as_its_table_would_be(options):
    data = panel(4)
    fit = model(data, a=TSLM("log(y) ~ x + lag(y)"), b=ETS("y ~ season('N')"), key="id")
    forecast = fit.forecast(tslm.scenarios(one=future(data), two=future(data).assign(x=1.0)), **options)
    for each in (forecast, forecast.total(3, times=50)):
        chosen = each.filter({".scenario": "two"}, id=["s01", "s03"])["a"]
        table = each.hilo()
        table = table[(table[".scenario"] == "two") & table["id"].isin(["s01", "s03"]) & (table[".model"] == "a")]
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(chosen)).hilo(), table.reset_index(drop=True))
    assert forecast.models == ["a", "b"]


def test_mistakes():
    forecast = fitted(related(7, 20), MEAN("y")).forecast(h=2)
    with pytest.raises(DataError, match=r"`grup` is not a key\. Did you mean `group`"):
        forecast.aggregate("grup")
    with pytest.raises(DataError, match="`id` is not a key"):
        forecast.aggregate("group").filter(id=1)
    with pytest.raises(DataError, match="No series has id=9"):
        forecast.filter(id=9)
    with pytest.raises(TSLMError, match="There is no model `other`"):
        forecast["other"]
    with pytest.raises(TSLMError, match="totals already"):
        forecast.total().aggregate().total()
    with pytest.raises(DataError, match="Pass every series, or their sums"):
        forecast.aggregate().accuracy(related(7, 22).groupby(["group", "t"], as_index=False)["y"].sum())
