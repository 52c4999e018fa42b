"""Forecasts whose predictors are forecast too."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, future, means, monthly, one_warning, panel, related, same
from tslm import ARIMA, MEAN, NAIVE, TSGLM, TSLM, DataError, TSLMError, cross_validate, model
from tslm.design.design import Design

Z = 1.959963984540054


def sds(forecast):
    table = forecast.hilo(95)
    return ((table["95%_upper"] - table["95%_lower"]) / (2 * Z)).to_numpy()


def driven(series, rows, correlation, seed=0):
    """y is 2a + 3b and noise, where a and b are random walks with correlated steps."""
    rng = np.random.default_rng(seed)
    first, other, noise = rng.normal(size=(3, series, rows))
    a, b = first.cumsum(axis=1), (correlation * first + np.sqrt(1 - correlation**2) * other).cumsum(axis=1)
    return related(series, rows).assign(a=a.ravel(), b=b.ravel(), y=(100 + 2 * a + 3 * b + noise).ravel())


@pytest.mark.parametrize("correlation", [-0.9, 0.9])
def test_intervals_and_totals_cover_with_correlated_predictors(correlation):
    data = driven(1500, 84, correlation)
    fit = TSLM("y ~ a + b").fit(data[data["t"] < 80], "t", "id")
    forecast = fit.forecast(h=4, predictors=[NAIVE("a"), NAIVE("b")], times=600)
    for each in (forecast, forecast.total()):
        assert each.accuracy(data, "coverage_95", "h", pool=True)["coverage_95"].between(93, 97).all()


@pytest.mark.parametrize(
    "spec", [TSLM("y ~ a + b"), ARIMA("y ~ 1 + a + b + pdq(1, 0, 0)"), tslm.AUTO("y ~ a + b")], ids=str
)
@pytest.mark.parametrize("bootstrap", [False, True])
def test_the_variance_is_the_models_and_the_predictors_together(spec, bootstrap):
    data = driven(1, 300, -0.6)
    fit, predictors = spec.fit(data, "t"), [NAIVE("a"), NAIVE("b")]
    forecast = fit.forecast(h=3, predictors=predictors, bootstrap=bootstrap, seed=0)
    known = fit.forecast(tslm.new_data(data, 3, index="t").assign(a=data["a"].iloc[-1], b=data["b"].iloc[-1]))
    expected = np.sqrt(sds(known) ** 2 + np.arange(1, 4) * (2 * data["a"] + 3 * data["b"]).diff().var())
    close(sds(forecast) / expected, 1, 0.035)
    close(means(forecast), means(known), 2e-3 if bootstrap else 1e-9)
    close(forecast.to_frame()[["a", "b"]], known.to_frame()[["a", "b"]])
    paths = fit.generate(h=3, predictors=predictors, bootstrap=bootstrap, times=3000, seed=0)
    close(paths.groupby("t")[".sim"].std() / expected, 1, 0.035)


def test_a_curved_effect_moves_the_mean():
    data = driven(1, 400, 0).assign(a=lambda rows: rows["a"].diff().fillna(0), y=lambda rows: rows["a"] ** 2)
    fit = TSLM("y ~ I(a^2)").fit(data, "t")
    table = fit.forecast(h=1, predictors=MEAN("a"), times=50_000).quantile([0.001, 0.5])
    close(table[[".mean", "0.1%", "50%"]], [[data["y"].mean(), 0, 0.455 * data["y"].mean()]], 0.03)


def test_lags_are_known_at_first_and_gaps_are_bridged():
    data = driven(1, 200, 0).assign(y=lambda rows: 5 * rows["a"].shift(2) + np.sin(rows["t"] ** 2))
    fit, ahead = TSLM("y ~ lag(a, 2)").fit(data, "t"), pd.DataFrame({"t": [200, 201, 205]})
    steps = data["a"].diff().pow(2).mean() * np.array([0, 0, 4])
    close(sds(fit.forecast(ahead, predictors=[NAIVE("a")])) / np.sqrt(0.5 + 25 * steps), 1, 0.05)


def test_scenarios_give_the_other_predictors():
    data = panel(2)
    fit, ahead = model(data, m=TSLM("y ~ x + kind + z"), n=NAIVE("y"), key="id"), future(data).drop(columns="x")
    forecast = fit.forecast(tslm.scenarios(low=ahead, high=ahead.assign(z=9.0)), predictors=[MEAN("x")])
    usual = ahead.assign(x=ahead["id"].map(data.groupby("id")["x"].mean()))
    close(means(forecast), means(fit.forecast(tslm.scenarios(low=usual, high=usual.assign(z=9.0)))))
    close(forecast["n"].filter({".scenario": "low"}).hilo().iloc[:, -4:], fit["n"].forecast(ahead).hilo().iloc[:, -4:])
    close(forecast["m"].filter(id="s01").hilo(), forecast["m"].hilo().query("id == 's01'"))
    with one_warning("from `predictors` is used, and not the column"):
        fit.forecast(future(data), predictors=[MEAN("x")])


def test_counts_get_wider_whole_intervals():
    data = driven(1, 300, 0).assign(a=lambda rows: rows["a"].diff().fillna(0))
    data["y"] = np.random.default_rng(1).poisson(np.exp(3 + 0.5 * data["a"]))
    table = TSGLM("y ~ a").fit(data, "t").forecast(h=1, predictors=[MEAN("a")]).hilo(80)
    assert (table.iloc[:, -2:] % 1 == 0).all(axis=None)
    close(table[[".mean", "80%_lower", "80%_upper"]], [[data["y"].mean(), *data["y"].quantile([0.1, 0.9])]], 0.1)


@pytest.mark.parametrize("reestimate", [True, False])
def test_an_ex_ante_backtest_sees_no_future_predictor(reestimate):
    data, spec = monthly(60), TSLM("y ~ x + z")
    spoiled = data.assign(x=data["x"].mask(data.index >= 54, 99))
    first, second = (
        cross_validate(each, spec, origins=2, step=3, h=3, predictors=[MEAN("x")], reestimate=reestimate).hilo()
        for each in (data, spoiled)
    )
    close(first[:3], second[:3])
    forecast = spec.fit(data[:54]).forecast(data[54:57].drop(columns="x"), predictors=[MEAN("x")])
    close(first[:3].filter(regex="mean|%"), forecast.hilo().filter(regex="mean|%"))


def test_a_predictor_that_series_share_does_not_average_out_in_their_sum():
    data = driven(20, 120, 0)
    data["a"] = np.tile(data["a"][:120], 20)
    data["y"] = 3 * data["a"] * np.where(data["id"] < 15, 1, -1) + related(20, 120, 0, seed=5)["y"]
    fit, options = TSLM("y ~ a").fit(data, "t", "id"), {"h": 2, "predictors": [NAIVE("a")]}
    paths = fit.generate(**options, times=3000, seed=0).groupby(["t", ".rep"])[".sim"].sum()
    expected = sds(TSLM("y ~ a").fit(data.groupby("t").agg({"y": "sum", "a": "first"}), "t").forecast(**options))
    close(paths.groupby("t").std() / expected, 1, 0.04)
    close(sds(fit.forecast(**options).aggregate()) / expected, 1, 0.04)


def test_dask_gives_the_same():
    data = driven(6, 40, 0.5)

    def tables(frame):
        options = {"predictors": [NAIVE("a"), MEAN("b")], "times": 100, "h": 2}
        yield TSLM("y ~ a + b").fit(frame, "t", "id").forecast(**options).to_frame()
        yield cross_validate(frame, TSLM("y ~ a + b"), origins=2, index="t", key="id", **options).to_frame()

    with dask.config.set(scheduler="synchronous"):
        for lazy, local in zip(tables(dd.from_pandas(data, 2)), tables(data)):
            same(lazy, local)


@pytest.mark.parametrize(
    ("predictors", "error", "message"),
    [
        ([], DataError, r"Or forecast them too: predictors=\[ARIMA\('x'\)\]"),
        ([MEAN("x")], DataError, "future values of `z`"),
        ([MEAN("w")], TSLMError, "forecasts no predictor of the models. They have: x, z"),
        ({"x": MEAN("x")}, TSLMError, "is a list of models"),
        (["x"], TSLMError, "not a model"),
        ([MEAN("x"), NAIVE("x")], TSLMError, "its own column"),
        ([MEAN("x / z")], TSLMError, "its own column"),
        ([TSLM("x ~ z"), MEAN("z")], TSLMError, "needs `z`, which is itself forecast"),
    ],
)
def test_mistakes(predictors, error, message):
    with pytest.raises(error, match=message):
        TSLM("y ~ x + z").fit(monthly()).forecast(h=2, predictors=predictors)


@pytest.mark.parametrize(
    ("spec", "linear"),
    [
        (TSLM("y ~ x * kind + lag(z, 0:2) + difference(lag(x), 2) + lag(y)"), True),
        (TSLM("log(y) ~ x + z + lag(log(y), 2)"), True),
        (ARIMA("y ~ x + lag(z) + pdq(1, 1, 0) + PDQ(0, 0, 0)"), True),
        (TSLM("log(y) ~ x + z + lag(y)"), False),
        (TSLM("y ~ x * z"), False),
        (TSLM("y ~ x:lag(y) + z"), False),
        (TSLM("y ~ lag(pmax(x, 5)) + z"), False),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
def test_slopes_give_the_paths_that_forecasting_each_would(spec, linear, monkeypatch):
    data = panel(3)
    fit, ahead = spec.fit(data, "t", "id"), future(data, 5).drop(columns=["x", "z"]).iloc[[0, 1, 4, 5, 6, 12]]

    def paths():
        return fit.generate(ahead, predictors=[MEAN("log(x)"), NAIVE("z")], times=50, seed=1)

    found = paths()
    assert fit._envelopes[0].model.is_linear_in({"x", "z"}) == linear
    monkeypatch.setattr(Design, "is_linear_in", lambda *_: False)
    same(found, paths())
