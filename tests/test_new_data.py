"""The design on new data."""

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, dated, fit, future, least_squares, means, monthly, one_warning, panel
from tslm import TSLM, DataError, TSLMError, new_data, scenarios


def test_a_lag_reaches_into_the_training_data():
    data = monthly()
    model, ahead = fit("y ~ lag(x)", data), future(data, 2)
    intercept, slope = model.tidy()["estimate"]
    expected = intercept + slope * np.array([data["x"].iloc[-1], ahead["x"][0]])
    close(means(model.forecast(ahead)), expected)
    close(means(model.refit(data.tail(3)).forecast(ahead)), expected)
    close(model.generate(ahead, times=40_000, seed=1).groupby("t")[".sim"].mean(), expected, 2e-3)


def test_a_long_lag_needs_no_new_data():
    data = monthly()
    model = fit("y ~ lag(x, 4)", data)
    close(means(model.forecast(h=4)), means(model.forecast(future(data, 4))))
    with pytest.raises(DataError, match="future values of `x`"):
        model.forecast(h=5)


def test_lags_of_the_response_are_forecast_recursively():
    data = monthly(60)
    y = data["y"].to_numpy()
    (constant, first, second), sigma2, inverse = least_squares([y[1:-1], y[:-2]], y[2:])
    path, rows, psi = list(y), [np.zeros(3)] * 2, [0, 1]
    for _ in range(6):
        rows.append(np.array([1, path[-1], path[-2]]) + first * rows[-1] + second * rows[-2])
        path.append(constant + first * path[-1] + second * path[-2])
        psi.append(first * psi[-1] + second * psi[-2])
    variance = sigma2 * (np.cumsum(np.square(psi[1:7])) + [row @ inverse @ row for row in rows[2:]])
    model = fit("y ~ lag(y) + lag(y, 2)", data)
    table = model.forecast(h=6).hilo(95)
    close(table[".mean"], path[60:])
    close(table["95%_upper"] - table[".mean"], 1.959963984540054 * np.sqrt(variance))
    close(model.forecast(future(data).assign(y=-1e6).iloc[[2, 5]]).hilo(95), table.iloc[[2, 5]])


def test_a_transformed_lag_is_the_same_inside_or_outside():
    inside, outside = (
        fit(formula).forecast(h=30).hilo() for formula in ("log(y) ~ log(lag(y, 12))", "log(y) ~ lag(log(y), 12)")
    )
    close(inside, outside)
    assert np.diff(np.log(inside["95%_upper"] / inside["95%_lower"]))[11] > 0.01


def test_recursion_starts_from_the_last_known_value():
    data = monthly()
    tail = data.assign(y=data["y"].mask(data.index >= 45))
    for spec in (TSLM("y ~ lag(y, 1:2)"), tslm.NAIVE("y"), tslm.SNAIVE("y")):
        close(spec.fit(tail).forecast(h=12).hilo(), spec.fit(data.head(45)).forecast(h=15).hilo().tail(12))


@pytest.mark.parametrize("rows", [1, 6])
@pytest.mark.parametrize(
    "terms", ["poly(x, 2)", "scale(x) + I(scale(x)^2)", "I(x - mean(x)) + I((x - median(x))^2 / sd(x))"]
)
def test_what_a_term_learned_is_kept(terms, rows):
    data = panel(4)
    close(
        fit(f"y ~ {terms}", data).forecast(future(data, rows)).hilo(),
        fit("y ~ x + I(x^2)", data).forecast(future(data, rows)).hilo(),
    )


def test_levels_are_matched_by_label():
    data = monthly()
    ahead = future(data, 2).assign(kind=pd.Categorical(["c", "b"], ["c", "b"]))
    close(means(fit("y ~ kind", data).forecast(ahead)), data.groupby("kind")["y"].mean()[["c", "b"]])
    close(
        means(fit("y ~ as.numeric(factor(kind))", data).forecast(ahead.head(1))),
        means(fit("y ~ as.numeric(factor(kind))", data).forecast(ahead))[0],
    )


@pytest.mark.parametrize(
    ("term", "message"), [("kind", "`kind` has the level 'new'"), ("factor(year(t))", "level '2014'")]
)
def test_a_new_level_is_an_error(term, message):
    with pytest.raises(DataError, match=message):
        fit(f"y ~ {term}").forecast(future(monthly()).assign(kind="new"))


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_that_one_series_never_had_gives_nan(level):
    data = panel(3, ragged=False).query("id != 's01' or kind != @level")
    with one_warning("never had"):
        table = fit("y ~ kind", data).forecast(future(data)).to_frame()
    assert table[".mean"].isna().equals((table["id"] == "s01") & (table["kind"] == level))


def test_a_season_that_a_series_never_had_gives_nan():
    data = monthly().loc[lambda frame: frame["t"].dt.month != 1]
    with one_warning(r"`season\(\)` has a level"):
        assert np.isnan(means(fit("y ~ season()", data).forecast(h=3))).tolist() == [True, False, False]


@pytest.mark.parametrize(("before", "after"), [(0, 1), (2.5, 3), (False, True), (True, False)])
def test_a_predictor_that_never_varied_warns_only_if_it_does_now(before, after):
    data = monthly().assign(promo=before)
    model, expected = fit("y ~ trend() + promo", data), means(fit("y ~ trend()").forecast(h=6))
    close(means(model.forecast(future(data).assign(promo=before))), expected)
    with one_warning("`promo` never varied"):
        close(means(model.forecast(future(data).assign(promo=after))), expected)


@pytest.mark.parametrize("rows", [[0, 3, 6, 9], [7], [5, 2, 11, 0]])
def test_a_time_has_one_value_however_it_is_asked_for(rows):
    data = monthly()
    model, ahead = fit("y ~ trend() + season() + x", data), future(data, 12)
    close(model.forecast(ahead.iloc[rows]).hilo(), model.forecast(ahead).hilo().iloc[sorted(rows)])
    close(means(model.forecast(data.iloc[rows])), model.fitted()[".fitted"].iloc[sorted(rows)])


@pytest.mark.parametrize(
    "times", [pd.to_datetime(["2014-01-15"]), pd.period_range("2014-01-01", periods=1, freq="D"), ["2014 Q1"], [2014]]
)
def test_times_off_the_calendar_are_an_error(times):
    with pytest.raises(DataError, match=r"calendar|type"):
        fit("y ~ trend()").forecast(pd.DataFrame({"t": times}))


@pytest.mark.parametrize("times", [["2014 Feb"], pd.to_datetime(["2014-02-01"]), pd.PeriodIndex(["2014-02"], freq="M")])
def test_times_of_another_type_are_converted(times):
    for data in (monthly(), monthly().assign(t=lambda frame: frame["t"].dt.to_timestamp())):
        model = fit("y ~ trend()", data)
        pd.testing.assert_frame_equal(
            model.forecast(pd.DataFrame({"t": times})).hilo(), model.forecast(h=2).hilo().tail(1).reset_index(drop=True)
        )


def test_unknown_series():
    data = panel(3)
    model, ahead = fit("y ~ x", data), future(data).replace({"id": {"s01": "other"}})
    with one_warning("id=other"):
        table = model.forecast(ahead).hilo()
    assert table[".mean"].isna().equals(table["id"] == "other")
    with pytest.raises(DataError, match="none of the fit's series"):
        model.forecast(ahead[ahead["id"] == "other"])


def test_a_future_without_keys_serves_every_series():
    data = panel(3, ragged=False)
    model, ahead = fit("y ~ x + lag(x)", data), future(data)
    pd.testing.assert_frame_equal(model.forecast(ahead.head(6).drop(columns="id")).hilo(), model.forecast(ahead).hilo())


def test_an_absent_predictor_is_listed_with_an_example():
    model = fit("y ~ x + log(z + 9)")
    with pytest.raises(DataError, match=r"`x`, `z`.*new_data\(data, 3\).assign\(x=..., z=...\)"):
        model.forecast(h=3)
    with pytest.raises(DataError, match="`z`, which `new_data` lacks"):
        model.forecast(future(monthly()).drop(columns="z"))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_missing_future_predictor_gives_nan_for_its_row(value):
    data = panel(3)
    ahead = future(data)
    ahead.loc[[1, 8], "x"] = value
    with one_warning("`x` is missing or not finite in 2 rows"):
        assert np.isnan(means(fit("y ~ x", data).forecast(ahead))).nonzero()[0].tolist() == [1, 8]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *[(lambda model, h=h: model.forecast(h=h), "h=8") for h in (0, -1, 2.5, True, "1 day")],
        (lambda model: model.forecast(h="soon"), "2 years"),
        (lambda model: model.forecast(future(monthly()), h=3), "not both"),
        (lambda model: model.forecast(8), "h=8"),
        (lambda model: model.forecast().hilo(0.95), "level=95"),
        (lambda model: model.tidy(conf_int=True, level=0.9), "level=90"),
        (lambda model: model.forecast().quantile(90), "between 0 and 1"),
        (lambda model: model["typo"], "The models are: m"),
        (lambda model: model.filter(id=1), "not a key"),
    ],
)
def test_bad_arguments_say_what_to_write(call, message):
    with pytest.raises(TSLMError, match=message):
        call(fit("y ~ trend()"))


def test_tables_run_by_scenario_series_model_and_time():
    data = tslm.tsibble(panel(2), "t", "id")
    model = tslm.model(data, second=TSLM("y ~ x"), first=tslm.NAIVE("y"))
    plans = scenarios(
        {"Very high": new_data(data, 2).assign(x=9, y=0)}, Low=new_data(data, "2 months").assign(x=1), names_to="Plan"
    )
    table = model.forecast(plans).quantile([0.1, 0.5])
    assert table.columns.tolist() == ["Plan", "id", ".model", "t", ".mean", "x", "10%", "50%"]
    assert table["Plan"].tolist() == ["Very high"] * 8 + ["Low"] * 8
    assert table["id"].tolist() == (["s00"] * 4 + ["s01"] * 4) * 2
    assert table[".model"].tolist() == ["second", "second", "first", "first"] * 4
    close(table["50%"], table[".mean"])


def test_times_in_another_zone_or_unit_are_the_same_instants():
    data = dated(pd.date_range("2021-03-26", periods=100, freq="h", tz="Europe/Paris", unit="us"))
    model, ahead = fit("y ~ trend() + hour()", data), new_data(data, 3).reset_index()
    for times in (ahead["t"].dt.tz_convert("Asia/Tokyo"), ahead["t"].dt.as_unit("s"), ahead["t"].dt.tz_localize(None)):
        pd.testing.assert_frame_equal(model.forecast(ahead.assign(t=times)).hilo(), model.forecast(h=3).hilo())


@pytest.mark.parametrize(
    ("column", "value", "message"), [("flag", 2, "true or false"), ("x", pd.Timestamp("2020"), "times")]
)
def test_a_predictor_of_another_kind_is_an_error(column, value, message):
    with pytest.raises(DataError, match=message):
        fit("y ~ x + flag").forecast(scenarios("Plan", odd=future(monthly()).assign(**{column: value})))
