import datetime
import pickle

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, dated, fit, future, least_squares, load, means, monthly, one_warning, panel
from tslm import TSLM, DataError, FormulaError


def columns(term, data=None, **options):
    return fit(f"y ~ 0 + {term}", data, **options).model_matrix().iloc[:, 2:]


def test_dot_is_every_other_measured_column():
    assert fit("log(y) ~ .", panel(1)).tidy()["term"].tolist() == [
        "(Intercept)",
        "x",
        "z",
        "kindb",
        "kindc",
        "flagTRUE",
    ]


def test_without_an_intercept_every_season_has_a_coefficient():
    data = monthly()
    close(fit("y ~ 0 + season()", data).tidy()["estimate"], data.groupby(data["t"].dt.month)["y"].mean())


def test_trend_by_season_has_a_slope_for_every_season():
    assert fit("y ~ trend():season()").tidy()["term"].tolist()[1:] == [f"trend():season()year{n}" for n in range(1, 13)]


def test_half_hourly_season_is_the_day():
    assert columns("season()", dated(pd.date_range("2020-01-01", periods=200, freq="30min"))).shape[1] == 48


def test_an_offset_has_coefficient_one():
    data = monthly()
    plain = fit("y ~ trend()", data.assign(y=data["y"] - data["x"]))
    close(
        means(fit("y ~ trend() + offset(x)", data).forecast(future(data))),
        means(plain.forecast(h=6)) + future(data)["x"],
    )


@pytest.mark.parametrize("freq", ["D", "B"])
def test_a_season_that_is_not_whole_points_to_fourier(freq):
    with pytest.raises(FormulaError, match=r'not whole. Use fourier\("year"'):
        fit('y ~ season("year")', dated(pd.date_range("2020-01-01", periods=800, freq=freq)))


@pytest.mark.parametrize(
    "term",
    [
        'trend(knots = "2030 Jan")',
        "trend(knots = 2012)",
        'spike("2009 Dec")',
        'step("2014 Jan")',
        'trend(yearweek("2011 W03"))',
        "step(TRUE)",
        'spike("soon")',
    ],
)
def test_a_time_outside_the_data_or_of_the_wrong_type_gives_the_span(term):
    with pytest.raises(FormulaError, match="2010 Jan to 2013 Dec"):
        fit(f"y ~ {term}")


def test_a_knot_need_only_be_inside_one_series():
    data = pd.concat([monthly(48).assign(id="long"), monthly(12).assign(id="short")])
    assert fit('y ~ trend(knots = "2012 Jan")', data).tidy()["estimate"].isna().tolist() == [False] * 5 + [True]


@pytest.mark.parametrize(
    "knots",
    [
        'c("2011 Feb", "2012-07")',
        'knot = yearmonth(c("2011 Feb", "July 2012"))',
        'as.Date(c("2011-02-01", "2012-07-01"))',
        'c(ymd(20110201), dmy("15/07/2012"))',
        'k = yearmonth("2011 Feb") + c(0, 17)',
        "periods",
        "stamps",
        'tsibble::yearmonth(c("2011M02", "2012 jul"))',
    ],
)
def test_knots_in_every_spelling(knots):
    env = {
        "periods": pd.PeriodIndex(["2011-02", "2012-07"], freq="M"),
        "stamps": [datetime.date(2011, 2, 1), pd.Timestamp("2012-07-01")],
    }
    steps = np.arange(1, 49)
    for data in (monthly(), monthly().assign(t=lambda frame: frame["t"].dt.to_timestamp(how="end").dt.normalize())):
        found = columns(f"trend({knots})", data, env=env)
        close(found, np.column_stack([steps, np.maximum(steps - 14, 0), np.maximum(steps - 31, 0)]))
        assert found.columns[-1].endswith(")trend_31")


def test_knots_as_r_names_them():
    weekly = TSLM('Barrels ~ trend(c(yearweek("2007 W33"), yearweek("2013")))').fit(load("us_gasoline"))
    close(weekly.glance(), TSLM('Barrels ~ trend(c("2007 W33", "2013 W01"))').fit(load("us_gasoline")).glance())
    olympics = load("olympic_running").query("Length == 100 and Sex == 'men'")
    assert TSLM("Time ~ trend(knots = 1950)").fit(olympics).tidy()["term"].iloc[-1] == "trend(knots = 1950)trend_14.5"
    assert columns("trend(knots = c())").columns.tolist() == ["trend(knots = c())"]
    assert columns('trend(origin = "2009 Nov")').iloc[0, 0] == 3


def test_fourier_leaves_out_repeats_and_the_vanishing_sine():
    names = [name.rpartition(")")[2] for name in columns("fourier(c(4, 8), c(1, 2))")]
    assert names == ["C1_4", "S1_4", "C1_8", "S1_8"]
    assert columns("fourier(K = 6)").shape[1] == 11


def test_a_power_outside_i_warns():
    with one_warning(r"I\(x\^2\)"):
        assert fit("y ~ x^2").tidy()["term"].tolist() == ["(Intercept)", "x"]


def test_a_column_may_be_called_like_a_function():
    data = monthly().rename(columns={"t": "date", "x": "trend", "kind": "month"})
    model = tslm.model(data, TSLM('y ~ trend + trend() + month + month(date) + I(date >= date("2012-01-01"))'))
    close(model.tidy(), fit('y ~ x + trend() + kind + month(t) + step("2012 Jan")').tidy())


def test_interventions():
    found = columns(
        'spike(c("2010 Feb", "2010 Apr", "2020 Jan")) + step("2010 Mar", "2010 Apr") + step("2010 Q2") + spike("2010")'
    )
    close(found.head(5).T, [[0, 1, 0, 1, 0], [0, 0, 1, 1, 0], [0, 0, 0, 1, 1], [1] * 5])
    model = fit('y ~ step("2013 Oct", "2014 Feb")')
    close(np.diff(means(model.forecast(h=4))), [0, -model.tidy()["estimate"][1], 0])


def test_calendar_effects():
    found = columns('holiday("US") + easter() + trading_days() + days_in_month()', monthly(24, start="2015-01"))
    close(found.iloc[[0, 3, 13, 14]], [[2, 0, 22, 31], [0, 1, 22, 30], [1, 0, 21, 29], [0, 1, 23, 31]])
    daily = columns('holiday("AU", "VIC")', dated(pd.date_range("2014-11-01", periods=30)))
    assert daily.iloc[:, 0].to_numpy().nonzero()[0].tolist() == [3]  # the Melbourne Cup


def test_a_holiday_covers_every_hour_of_its_day():
    hours = pd.date_range("2021-07-13", periods=72, freq="h", tz="Europe/Paris")
    close(columns('holiday("FR")', dated(hours)).iloc[:, 0], hours.day == 14)


def test_parts_of_a_time_follow_the_local_clock():
    times = pd.date_range("2020-12-20", periods=3000, freq="h", tz="Europe/Paris")
    found = columns("year() + quarter(t) + month(t) + day(t) + wday(t) + hour(t) + yday(t) + isoweek(t)", dated(times))
    parts = [
        times.year,
        times.quarter,
        times.month,
        times.day,
        (times.day_of_week + 1) % 7 + 1,
        times.hour,
        times.day_of_year,
    ]
    close(found.T, [*parts, times.isocalendar().week])
    close(columns('as.numeric(t >= ymd_hms("2020-12-20 01:00:00"))', dated(times)).iloc[:3, 0], [0, 0, 1])


def test_levels_sort_as_in_r_or_keep_a_declared_order():
    with one_warning("differ only in case"):
        assert columns("kind", monthly().assign(kind=np.resize(["B", "a", "b", "A"], 48))).columns.str[
            4:
        ].tolist() == list("aAbB")
    declared = monthly().astype({"kind": pd.CategoricalDtype(["c", "unused", "a", "b"])})
    assert fit("y ~ kind", declared).tidy()["term"].tolist()[1:] == ["kinda", "kindb"]
    assert fit("y ~ factor(kind, levels = 'c')").tidy()["term"].str[-1].tolist()[1:] == ["a", "b"]


def test_a_lag_across_an_absent_month_is_missing():
    data = monthly()
    blank = data.assign(x=data["x"].mask(data.index == 20), y=data["y"].mask(data.index == 20))
    close(
        fit("y ~ lag(x) + difference(x, 2)", data.drop(20)).tidy(), fit("y ~ lag(x) + difference(x, 2)", blank).tidy()
    )
    assert fit("y ~ lag(x)", data.drop(20)).glance()["df.residual"].item() == 48 - 3 - 2


def test_distributed_lags_and_a_default():
    data = monthly()
    found = columns('lag(x, 0:1) + lag(x, "1 year") + lag(z, default = 0)', data)
    assert found.columns[:2].tolist() == ["lag(x, 0:1)0", "lag(x, 0:1)1"]
    close(found.iloc[12:, :3].T, [data["x"].shift(lag)[12:] for lag in (0, 1, 12)])
    close(found.iloc[:, 3], data["z"].shift(fill_value=0))


def test_an_undefined_predictor_fails_the_series_instead_of_losing_rows():
    with pytest.raises(DataError, match=r"`log\(z\)` is infinite or undefined at 20"):
        fit("y ~ log(z)")
    assert fit("y ~ ifelse(z > 0, log(z), 0)").glance()["df.residual"].item() == 46


def test_env_gives_values_and_functions_and_a_column_wins():
    env = {"K": np.int64(2), "x": 99, "hinge": lambda values, at: np.maximum(values - at, 0), "unused": object()}
    close(
        fit("y ~ fourier(K = K) + hinge(x, at = 5)", env=env).tidy(), fit("y ~ fourier(K = 2) + pmax(x - 5, 0)").tidy()
    )
    with pytest.raises(FormulaError, match="row by row"):
        fit("y ~ centred(x)", env={"centred": lambda values: values - values.mean()})


@tslm.register_term("december")
def december(cells, times=1):
    return times * (cells.dates.astype("M8[M]").astype(int) % 12 == 11)


@tslm.register_term("share_of_peak", learn=lambda x: np.nanmax(x, axis=1))
def share_of_peak(learned, x):
    return {"plain": x / learned, "squared": (x / learned) ** 2}


def test_users_terms_work_as_built_in_ones():
    data = panel(3)
    own = pickle.loads(pickle.dumps(fit("y ~ december(times = 2) + share_of_peak(x)", data)))
    built_in = fit("y ~ I(2 * (month() == 12)) + I(x / max(x)) + I((x / max(x))^2)", data)
    close(own.tidy(), built_in.tidy())
    close(own.forecast(future(data, 12)).hilo(), built_in.forecast(future(data, 12)).hilo())
    with pytest.raises(tslm.TSLMError, match="built-in"):
        tslm.register_term("trend")(december)


def test_time_as_a_predictor_is_rs_number():
    data = monthly()
    days = (data["t"].dt.start_time - pd.Timestamp("1970-01-01")).dt.days
    close(fit("y ~ t", data).tidy()["estimate"], least_squares([days], data["y"])[0])
    close(columns('I(t - yearmonth("2010 Mar"))', data).iloc[:3, 0], [-2, -1, 0])


def test_keys_and_other_dates_inside_terms():
    data = panel(2, ragged=False).assign(
        due=lambda frame: frame["t"].dt.to_timestamp() + pd.to_timedelta(frame.index % 40, "D")
    )
    data.loc[3, "due"] = pd.NaT
    found = fit('y ~ 0 + I(x * (id == "s01")) + day(due) + as.numeric(yearmonth(due) > t)', data).model_matrix()
    close(found.iloc[:, 3], data["x"] * (data["id"] == "s01"))
    close(found.iloc[:, 4], data["due"].dt.day)
    close(found.iloc[:, 5].dropna(), (data["due"].dt.to_period("M") > data["t"]).drop(3))


def test_a_failing_outside_function_is_placed_in_the_formula():
    for formula in ("y ~ broken(x)", "y ~ december(kind)"):
        with pytest.raises(FormulaError, match=r"(?s)failed with .*\^\^\^"):
            fit(formula, env={"broken": lambda values: values.no_such_method()})


def test_holidays_are_refused_for_years_that_have_no_list():
    with pytest.raises(DataError, match=r"not known for 1985.*1991 to"):
        fit('y ~ holiday("DE")', monthly(120, start="1985-01"))
    with pytest.raises(DataError, match="not known for 1990"):
        fit('y ~ holiday("IN")', monthly(12, start="1990-01"))
    model = fit('y ~ lag(holiday("DE"), 0:1)', monthly(24, start="1991-01"))
    assert len(model.forecast(h="108 years").to_frame().dropna()) == 108 * 12
    with pytest.raises(DataError, match="not known for 2101"):
        model.forecast(h="109 years")


def test_swedens_sundays_are_no_holidays():
    assert columns('holiday("SE")', monthly(12, start="2020-01")).iloc[1, 0] == 0


@pytest.mark.parametrize(
    ("term", "x", "expected"),
    [
        ("round(x, 1)", [0.15, 0.25, 0.35, 0.45, 0.55, 0.65, -0.15, 1.15], [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, -0.1, 1.1]),
        ("round(x, 2)", [0.285, 1.005, 2.675, 0.125, 0.135], [0.28, 1, 2.67, 0.12, 0.14]),
        ("round(x, -1)", [15, 25, -26, 1e300], [20, 20, -30, 1e300]),
        ("box_cox(x, 0.5)", [-4, 0, 4], [-6, -2, 2]),
        ("box_cox(x, 2)", [-4, 4], [-8.5, 7.5]),
        ("lag(x, 2, 0)", [1, 2, 3, 4], [0, 0, 1, 2]),
        ("as.numeric(x %in% c(NA, 1))", [np.nan, 1, 2], [1, 1, 0]),
        ('as.numeric(x %in% c(NA, "a"))', [None, "a", "b"], [1, 1, 0]),
        ("I(x * (NA %in% c(NA, 1)) + (NA %in% 1))", [1, 2], [1, 2]),
    ],
)
def test_functions_give_what_r_gives(term, x, expected):
    data = dated(range(len(x))).assign(x=x)
    close(columns(f"pmin({term}, 1e9)", data).iloc[:, 0], np.minimum(expected, 1e9))


@pytest.mark.parametrize(
    "day",
    [
        'as.Date("2021-01-03", "%F")',
        'as.Date("2021-01-03 10:00:00", "%F %T")',
        'as.Date("2021-01-03 10:00", "%Y-%m-%d")',
        'as.Date(" 3 Jan 2021", "%e %h %Y")',
        'dmy("03012021")',
        "dmy(3012021)",
        'dmy("03/01/21")',
        'dmy("3 Jan 2021")',
        'mdy("01032021")',
        'ymd("210103")',
        'ymd_hms("20210103101500")',
    ],
)
def test_a_day_in_the_spellings_that_r_reads(day):
    assert columns(f"spike({day})", dated(pd.date_range("2021-01-01", periods=90))).iloc[:, 0].argmax() == 2
