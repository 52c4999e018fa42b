import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, fit, future, load, means, monthly, one_warning, panel
from tslm import DataError, FormulaError


def logit(y, low, high):
    return np.log((y - low) / (high - y))


def unlogit(z, low, high):
    return low + (high - low) / (1 + np.exp(-z))


CHAINS = {
    "log2(y)": (np.log2, np.exp2),
    "log1p(y)": (np.log1p, np.expm1),
    "log(y / 10 + 1, base = 3)": (lambda y: np.log(y / 10 + 1) / np.log(3), lambda z: 10 * (3**z - 1)),
    "exp(y / 50)": (lambda y: np.exp(y / 50), lambda z: 50 * np.log(z)),
    "1/y": (np.reciprocal, np.reciprocal),
    "-y": (np.negative, np.negative),
    "-1 / sqrt(y)": (lambda y: -(y**-0.5), lambda z: z**-2),
    "(100 - y)^3": (lambda y: (100 - y) ** 3, lambda z: 100 - np.cbrt(z)),
    "1.05^y": (lambda y: 1.05**y, lambda z: np.log(z) / np.log(1.05)),
    "box_cox(y, -0.5)": (lambda y: 2 - 2 * y**-0.5, lambda z: (1 - z / 2) ** -2),
    "box_cox(y, lambda = 0)": (np.log, np.exp),
    "logit(y, 0, high = 100)": (lambda y: logit(y, 0, 100), lambda z: unlogit(z, 0, 100)),
}


@pytest.mark.parametrize("side", CHAINS)
def test_intervals_are_ordered_and_means_adjusted(side):
    (forward, inverse), data = CHAINS[side], monthly()
    table = (
        fit(f"{side} ~ trend()", data, env={"logit": tslm.new_transformation(logit, unlogit)}).forecast(h=3).hilo(95)
    )
    plain = fit("y ~ trend()", data.assign(y=forward(data["y"]))).forecast(h=3).hilo(95)
    bounds = np.sort(inverse(plain[["95%_lower", "95%_upper"]].to_numpy()), axis=1)
    centre, sd = plain[".mean"], (plain["95%_upper"] - plain[".mean"]) / 1.959963984540054
    bend = (inverse(centre + sd / 100) - 2 * inverse(centre) + inverse(centre - sd / 100)) / (sd / 100) ** 2
    close(table[["95%_lower", "95%_upper"]], bounds)
    close(table[".mean"], inverse(centre) + sd**2 * bend / 2, 1e-6)


@pytest.mark.parametrize(
    ("side", "value"), [("log(y)", 0), ("log(y)", -1), ("sqrt(y)", -1), ("box_cox(y, -1)", -1), ("y^2", -1)]
)
def test_an_impossible_value_fails_only_its_series(side, value):
    data = panel(3, ragged=False)
    data.loc[[80, 90], "y"] = value
    with one_warning("1 of 3 fits failed"):
        model = fit(f"{side} ~ trend()", data)
    assert model.failures["id"].tolist() == ["s01"]
    assert all(text in model.failures["reason"][0] for text in ("2010 Sep", "sqrt(y)", "log(y + 1)"))
    for table, column in [
        (model.tidy(), "estimate"),
        (model.glance(), "AIC"),
        (model.augment(), ".fitted"),
        (model.forecast().hilo(), ".mean"),
    ]:
        assert table[column].isna().equals(table["id"] == "s01")
    with pytest.raises(DataError, match="2010 Sep"):
        fit(f"{side} ~ trend()", data[data["id"] == "s01"])


@pytest.mark.parametrize(("formula", "column"), [("y ~ x", "y"), ("y ~ x", "x"), ("1/y ~ x", "y")])
def test_an_infinite_value_is_named(formula, column):
    data = monthly()
    data.loc[3, column] = np.inf
    with pytest.raises(DataError, match=f"`{column}` is infinite.* 2010 Apr"):
        fit(formula, data)


def test_a_bound_stops_at_the_edge_of_the_range():
    data = monthly().assign(y=np.resize([0.01, 0.02, 9.0], 48))
    for side in ("sqrt(y)", "box_cox(y, 0.5)"):
        assert fit(side, data).forecast(h=1).hilo(95)["95%_lower"].item() == 0
    for side in ("1/y", "box_cox(y, -1)"):
        table = fit(side, data).forecast(h=1).hilo(95)
        assert table["95%_upper"].item() == np.inf
        assert table["95%_lower"].item() > 0


def test_t_intervals_leave_the_mean_alone():
    normal, student = (fit("log(y) ~ trend()").forecast(h=2, approx_normal=each) for each in (True, False))
    close(means(normal), means(student))
    assert (student.hilo()["95%_upper"] > normal.hilo()["95%_upper"]).all()


def test_an_expression_of_columns_is_itself_the_response():
    data = monthly()
    ratio = fit("log(y / x + 1) ~ lag(y / x)", data)
    close(
        ratio.forecast(h=3).hilo(),
        fit("log(y + 1) ~ lag(y)", data.assign(y=data["y"] / data["x"])).forecast(h=3).hilo(),
    )
    assert "y/x" in ratio.augment()


def test_a_wrong_inverse_is_refused():
    with pytest.raises(FormulaError, match="does not undo"):
        fit("f(y) ~ x", env={"f": tslm.new_transformation(np.log, np.exp2)})


def test_guerrero_minimises_the_variation_in_each_series():
    data = load("aus_retail").query("State == 'Victoria'")
    found = tslm.guerrero(data, "Turnover").set_index("Industry")["lambda_guerrero"]
    grid = np.linspace(-0.9, 2, 2901)
    for industry in found.index[:3]:
        blocks = data.xs(industry, level="Industry")["Turnover"].to_numpy()[-432:].reshape(-1, 12)
        ratios = blocks.std(axis=1, ddof=1) / blocks.mean(axis=1) ** (1 - grid[:, None])
        close(found[industry], grid[np.argmin(ratios.std(axis=1) / ratios.mean(axis=1))], 1e-3)


def test_box_cox_goes_below_zero_only_for_a_series_that_has():
    values = np.resize([9.0, 0.01, 4, 0.02], 40)
    data = pd.DataFrame(
        {"id": np.repeat(["signed", "positive"], 40), "t": [*range(40)] * 2, "y": [*values - 4, *values]}
    )
    model = fit("box_cox(y, 0.5) ~ 1", data)
    roots = np.sign(values - 4) * np.sqrt(np.abs(values - 4))
    lower = roots.mean() - 1.959963984540054 * roots.std(ddof=1) * np.sqrt(41 / 40)
    close(model.forecast(h=1).hilo(95)["95%_lower"], [0, -(lower**2)])
    close(model.fitted()[".fitted"].iloc[-1], -(roots.mean() ** 2))
    assert (model.generate(h=1, times=200, seed=0).groupby("id")[".sim"].min() < 0).tolist() == [False, True]


@pytest.mark.parametrize(
    ("left", "forward", "inverse"),
    [
        ("resp(y) / x", lambda y, x: y / x, lambda z, x: z * x),
        ("log(x * resp(y) + 1)", lambda y, x: np.log(x * y + 1), lambda z, x: np.expm1(z) / x),
        ("x - sqrt(resp(y)) + 2", lambda y, x: x - np.sqrt(y) + 2, lambda z, x: (x + 2 - z) ** 2),
        ("x / resp(y)", lambda y, x: x / y, lambda z, x: x / z),
    ],
)
@pytest.mark.parametrize("family", [lambda left: tslm.TSLM(f"{left} ~ trend()"), tslm.NAIVE, tslm.ARIMA, tslm.ETS])
def test_a_marked_response_is_forecast_through_the_other_columns(family, left, forward, inverse):
    data = monthly(30).assign(x=lambda rows: (20 + rows["x"] / 9).mask(rows.index == 9))
    ahead = future(data).assign(x=lambda rows: 20 + rows["x"] / 9)
    marked, by_hand = family(left).fit(data), family("y").fit(data.assign(y=forward(data["y"], data["x"])))
    expected = inverse(by_hand.forecast(ahead).quantile([0.1, 0.9]).iloc[:, -2:].to_numpy(), ahead[["x"]].to_numpy())
    close(marked.forecast(ahead).quantile([0.1, 0.9]).iloc[:, -2:], np.sort(expected), 1e-5)
    close(marked.augment()[".fitted"], inverse(by_hand.fitted()[".fitted"], data["x"]), 1e-5)
    assert "y" in marked.augment()


def test_a_marked_response_needs_only_the_columns_that_adjust_it():
    data = monthly()
    close(
        means(fit("resp(y) / days_in_month() ~ 1").forecast(h=2)) / [31, 28],
        (data["y"] / data["t"].dt.days_in_month).mean(),
    )
    assert "log(y)" in fit("resp(log(y)) ~ 1").augment()
    with pytest.raises(tslm.DataError, match="future values of `x`"):
        fit("resp(y) / x ~ 1").forecast(h=2)
    with pytest.warns(tslm.TSLMWarning, match="lacks a value in 1 row"):
        fit("resp(y) / x ~ 1").forecast(future(data, 2).assign(x=[1, np.nan]))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("resp(y) / resp(x) ~ 1", "marks the one response"),
        ("resp(y)^x ~ 1", "cannot be undone"),
        ("resp(y) / lag(y) ~ 1", "its own values"),
        ("resp(y) / kind ~ 1", "kind"),
        ("y ~ resp(x)", "on the left"),
    ],
)
def test_mistakes_with_a_marked_response(formula, message):
    with pytest.raises(tslm.FormulaError, match=message):
        fit(formula)
