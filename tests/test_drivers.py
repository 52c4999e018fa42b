"""Components, effects, and tests of whole terms."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import tslm
from tests.helpers import beer, close, fit, future, load, monthly, panel
from tslm import ARIMA, ETS, TSLM, TSLMError


@pytest.mark.parametrize(
    "spec",
    [
        TSLM("log(y) ~ trend() + season() + x * kind + offset(z / 99) + lag(y)"),
        tslm.stepwise("log(y) ~ trend() + x + z"),
        tslm.SNAIVE("log(y) ~ drift()"),
        ARIMA("log(y) ~ 1 + x + pdq(1, 1, 0) + PDQ(0, 0, 0)"),
        ARIMA("log(y) ~ x + trend() + pdq(1, 0, 0) + PDQ(0, 0, 0)"),
        ETS("log(y) ~ trend('Ad') + season('A')"),
        ETS("log(y) ~ trend('A') + season('M')"),
    ],
    ids=str,
)
def test_components_add_up_to_the_fitted_values_and_the_median(spec):
    data = panel(3)
    model, ahead = spec.fit(data, key="id"), pd.concat([data.groupby("id").tail(2), future(data)])
    fitted = model.fitted()[".fitted"]
    close(model.components().iloc[:, 3:].sum(axis=1)[fitted.notna()], np.log(fitted.dropna()))
    forecast = model.forecast(ahead)
    close(forecast.components().iloc[:, 3:].sum(axis=1), np.log(forecast.quantile(0.5)["50%"]))


def test_a_component_is_its_columns_times_their_coefficients():
    data = monthly().assign(x=lambda rows: rows["x"].mask(rows.index == 3))
    model = fit("y ~ season() + poly(z, 2) + x + t", data)
    table, products = model.components(), model.model_matrix().iloc[:, 2:] * model.tidy()["estimate"].to_numpy()
    assert list(table)[2:] == ["(Intercept)", "season()", "poly(z, 2)", "x", "`t`"]
    close(table["season()"], products.filter(like="season").sum(axis=1))
    assert table.isna().sum().tolist() == [0, 0, 0, 0, 0, 1, 0]


def test_a_drift_is_the_constants_part():
    model = ARIMA("y ~ 1 + pdq(0, 1, 0) + PDQ(0, 0, 0)").fit(monthly())
    table = model.forecast(h=3).components()
    close(table["(Intercept)"].diff()[1:], model.tidy()["estimate"].item())
    close(table[".errors"].diff()[1:], 0)


@pytest.mark.parametrize("family", [TSLM, lambda formula: ARIMA(f"{formula} + pdq(1, 0, 0) + PDQ(0, 1, 1)")])
def test_an_effect_is_the_coefficient_in_the_responses_units(family):
    data = load("seatbelts")
    for left, effect in [
        ("Drivers", lambda fitted, beta: beta),
        ("log(Drivers)", lambda fitted, beta: fitted * -np.expm1(-beta)),
    ]:
        model = family(f"{left} ~ Law + log(PetrolPrice)").fit(data)
        law = model.tidy(conf_int=True, level=90).set_index("term").loc["Law", ["estimate", "conf.low", "conf.high"]]
        table, fitted = model.effect("Law", 90), model.fitted()[".fitted"].to_numpy()
        assert list(table)[1:] == ["Month", ".effect", "conf.low", "conf.high"]
        close(table[-23:], np.broadcast_to(effect(fitted[-23:, None], law.to_numpy(float)), (23, 3)), 1e-6)
        close(table[12:-23], 0)


def test_an_effect_includes_the_terms_interactions_and_keeps_its_bounds_in_order():
    data = monthly()
    model = fit("1 / y ~ x * trend() + z", data)
    without = model.forecast(data.assign(x=0.0, z=0.0)).quantile(0.5)["50%"]
    table = model.effect(["x", "z"])
    close(table[".effect"], model.fitted()[".fitted"] - without)
    assert table[".effect"].between(table["conf.low"], table["conf.high"]).all()


def test_an_effects_interval_covers():
    rng, rows = np.random.default_rng(0), monthly(24)
    data = pd.concat([rows.assign(id=number) for number in range(1500)], ignore_index=True)
    data["y"] = data["x"] + 2 * (data["kind"] == "b") + rng.normal(size=len(data))
    table = fit("y ~ x + kind", data).effect("kind")[data["kind"] == "b"]
    assert abs(((table["conf.low"] < 2) & (table["conf.high"] > 2)).mean() - 0.95) < 0.015


@pytest.mark.parametrize("weights", [None, "x"])
@pytest.mark.parametrize(
    "terms",
    [
        ["x", "season()", "kind"],
        ["fourier(K = 2)", "season()", "z"],
        ["x", "I(1000 * x + z)", "z", "kind"],
        ["poly(x, 2)", "x"],
    ],
)
def test_anova_is_the_f_test_of_fitting_without_each_term(terms, weights):
    data = panel(3)
    full = fit("y ~ " + " + ".join(terms), data, weights=weights)
    table, larger = full.anova(), full.glance()
    for term in terms:
        smaller = fit("y ~ " + " + ".join(each for each in terms if each != term), data, weights=weights).glance()
        df = larger["rank"] - smaller["rank"]
        statistic = ((smaller["deviance"] - larger["deviance"]) / df / larger["sigma2"]).where(df > 0)
        expected = np.column_stack([df, statistic, scipy.stats.f.sf(statistic, df, larger["df.residual"])])
        close(table[table["term"] == term], expected, 1e-5)


def test_anova_is_rs_drop1():
    table = TSLM("Beer ~ trend() + season()").fit(beer()).anova()
    assert list(table) == [".model", "term", "df", "statistic", "p.value"]
    close(table[["df", "statistic"]], [[1, 26.123007], [3, 272.893191]], 1e-7)


@pytest.mark.parametrize(
    "spec",
    [ARIMA("y ~ x + z + pdq(1, 0, 0)"), TSLM("y ~ x + z", discount=0.9), tslm.stepwise("y ~ x + z + trend()")],
    ids=str,
)
def test_anova_of_a_single_column_is_its_t_test(spec):
    model = spec.fit(monthly())
    table, terms = model.anova().set_index("term"), model.tidy().set_index("term")
    close(table["statistic"], terms["statistic"][table.index] ** 2)
    close(table["p.value"], terms["p.value"][table.index])


def test_the_plots_draw_the_tables():
    model, ahead = fit("log(y) ~ trend() + x"), future(monthly())
    forecast = model.forecast(tslm.scenarios(usual=ahead, high=ahead.assign(x=9)))
    for result, lines in [(model, 1), (forecast, 2)]:
        figure, table = result.plot_components(), result.components()
        assert [each.get_title() for each in figure.axes] == ["(Intercept)", "trend()", "x"]
        assert len(figure.axes[2].lines) == lines
        close(np.concatenate([each.get_ydata() for each in figure.axes[2].lines]), table["x"])


def test_mistakes():
    model = fit("y ~ log(x) + trend()")
    with pytest.raises(TSLMError, match="Did you mean `log\\(x\\)`"):
        model.effect("log(z)")
    with pytest.raises(TSLMError, match="as text"):
        model.effect(1)
    with pytest.raises(TSLMError, match="single steps"):
        model.forecast(future(monthly())).total().components()
    with pytest.raises(TSLMError, match="no meaning for ETS"):
        ETS("y").fit(monthly()).effect("x")
