"""What R answers on real data. `reference/record.R` recorded it; long tables keep 40 evenly spread rows."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import tslm
from tests import formulas
from tests.helpers import close, load

ABOUT = json.loads((formulas.REFERENCE / "datasets.json").read_text("utf-8"))


def lines_of(name):
    return [json.loads(line) for line in (formulas.REFERENCE / name).read_text("utf-8").splitlines()]


def rows_for(case):
    if case["data"] == "air_and_rice":
        return load("aus_airpassengers").join(load("guinea_rice"), how="inner")
    data = tslm.filter_index(load(case["data"]), case.get("since"), case.get("until"))
    for key, wanted in case.get("where", {}).items():
        data = data[data.index.get_level_values(key).isin(np.atleast_1d(wanted))]
    for time in case.get("drop", []):
        data = data.drop(tslm.filter_index(data, time, time).index)
    return data.tz_convert(case["zone"]) if "zone" in case else data


class Answers:
    """A method for each table that R recorded."""

    def __init__(self, case):
        self.case, self.data = case, rows_for(case)
        self.train = self.data.iloc[: len(self.data) - case.get("holdout", 0)]
        options = {name: case[name] for name in ("env", "weights") if name in case} | case.get("options", {})
        self.spec = getattr(tslm, case.get("model", "TSLM"))(case["formula"], **options)
        self.fit = self.spec.fit(self.train)

    def __getattr__(self, name):
        return getattr(self.fit, name)

    def ahead(self, **options):
        case = self.case
        if "scenarios" in case:
            plans = {
                name: tslm.new_data(self.train, case["h"]).assign(**plan)
                for name, plan in sorted(case["scenarios"].items())
            }
            return self.fit.forecast(tslm.scenarios(plans), **options)
        if "holdout" in case:
            return self.fit.forecast(self.data.iloc[len(self.train) :], **options)
        return self.fit.forecast(h=case.get("h"), **options)

    def forecast(self):
        return self.ahead(approx_normal=True).hilo()

    def t_intervals(self):
        return self.ahead(approx_normal=False).hilo()

    def test_accuracy(self):
        return self.ahead().accuracy(self.data)

    def interval_accuracy(self):
        return self.ahead().accuracy(self.data, ["winkler", "CRPS", "qs"])

    def refit(self):
        return self.fit.refit(self.data).augment()

    def interpolate(self):
        return self.fit.interpolate(self.train).reset_index()

    @property
    def response(self):
        return self.case["formula"].split()[0]

    def guerrero(self):
        return tslm.guerrero(self.train, self.response)

    def ACF(self):
        return tslm.ACF(self.train, self.response, 12)

    def PACF(self):
        return tslm.PACF(self.train, self.response, 12)

    def CCF(self):
        return tslm.CCF(self.train, self.response, self.case["formula"].split()[-1], 6)

    def kpss(self):
        return tslm.unitroot(self.train, self.response)

    def cross_validation(self):
        settings = {name: self.case[name] for name in ("init", "step", "h")}
        return tslm.cross_validate(self.data, self.spec, **settings).accuracy(self.data, by="h")

    def conf_int(self):
        return self.fit.tidy(conf_int=True)

    weighted = conf_int

    def newey_west(self):
        return self.fit.tidy(vcov="newey-west", lag=4)

    def ljung_box(self):
        return self.fit.ljung_box(lag=10)

    def breusch_godfrey(self):
        return self.fit.breusch_godfrey(order=4)

    def all_subsets(self):
        return tslm.all_subsets(self.train, self.case["formula"])


def as_r_prints(times):
    if pd.api.types.is_integer_dtype(times):
        return times.astype(str)
    starts = times.dt.start_time if isinstance(times.dtype, pd.PeriodDtype) else times
    return pd.to_datetime(starts, utc=True).dt.strftime("%Y-%m-%d %H:%M")


def cases(searched):
    """Those of a model that is fitted by an optimiser, or with None all the others."""
    chosen = [
        case for case in lines_of("cases.jsonl") if {"ARIMA": "ARIMA", "ETS": "ETS"}.get(case.get("model")) == searched
    ]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def recorded(case):
    return json.loads((formulas.REFERENCE / "expected" / f"{case['name']}.json").read_text("utf-8"))


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
@cases(None)
def test_agrees_with_r(case):
    answers = Answers(case)
    for name, expected in recorded(case).items():
        table = getattr(answers, name)()
        assert len(table) == expected["length"], name
        table = table.iloc[expected["rows"]]
        for column, values in expected["columns"].items():
            if column == "term":
                assert table[column].tolist() == values
            elif column == "time":
                assert as_r_prints(table[ABOUT[case["data"]]["index"]]).tolist() == values
            else:
                values = np.array(values, float)
                # R's optimiser stops at about four digits of lambda.
                floor = 5e-4 if name == "guerrero" else 1e-9 * np.abs(values[np.isfinite(values)]).max(initial=1)
                np.testing.assert_allclose(
                    table[column].to_numpy(float), values, rtol=1e-6, atol=floor, err_msg=f"{name} {column}"
                )


def differencing(spec):
    return re.findall(r"\(\d+,(\d+),\d+\)", spec + "(0,0,0)")[:2]


def reach_rs_optimum(case, answers, near, share):
    """Where the model is R's and the AICc `near` it, the forecasts must agree to a `share` of the interval."""
    tables = recorded(case)
    optimum, terms, ahead = (
        pd.DataFrame(tables[name]["columns"], tables[name]["rows"]) for name in ("optimum", "tidy", "forecast")
    )
    glance = answers.glance().iloc[optimum.index]
    gaps, same_model = glance["AICc"] - optimum["AICc"], glance[".spec"] == optimum["spec"]
    as_good = (gaps < 0.15) & (glance[".spec"].map(differencing) == optimum["spec"].map(differencing))
    assert as_good.mean() >= 0.9
    assert same_model.all() or case["name"].startswith("auto")
    same_optimum = (same_model & (gaps.abs() < near)).to_numpy()

    steps = tables["forecast"]["length"] // len(optimum)
    ahead = ahead.drop(columns="time")[same_optimum[ahead.index // steps]]
    errors = (answers.forecast().loc[ahead.index, ahead.columns] - ahead).abs().max(axis=1, skipna=False)
    assert (errors < share * (ahead["95%_upper"] - ahead["95%_lower"])).all()
    if same_model.tolist() == [True]:
        assert answers.tidy()["term"].tolist() == terms["term"].tolist()
    return same_optimum, terms


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
@cases("ARIMA")
def test_arima_reaches_rs_optimum_or_a_better_one(case):
    answers = Answers(case)
    same_optimum, terms = reach_rs_optimum(case, answers, 0.15, 0.025)
    assert same_optimum.all() or case["name"].startswith("auto")
    if same_optimum.tolist() == [True]:
        for column in ("estimate", "std.error"):
            assert ((answers.tidy()[column] - terms[column]).abs() < 0.1 * terms["std.error"]).all()


@cases("ETS")
def test_ets_reaches_rs_optimum_or_a_better_one(case):
    reach_rs_optimum(case, Answers(case), 0.5, 0.05)


def test_columns_agree_with_model_matrix():
    answers = lines_of("model_matrices.jsonl")
    assert len(answers) == 200
    assert [each["formula"] for each in answers if not formulas.agrees(each)] == []


def test_textbook_trend_and_summer():
    demand = [
        3025,
        3047,
        3079,
        3136,
        3454,
        3661,
        3554,
        3692,
        3407,
        3410,
        3499,
        3598,
        3596,
        3721,
        3745,
        3650,
        4157,
        4221,
        4238,
        4008,
    ]
    months = pd.period_range("2020-01", periods=20, freq="M", name="Month")
    data = pd.DataFrame({"y": demand, "Summer": months.month.isin([5, 6, 7, 8]).astype(int)}, months)
    fit = tslm.TSLM("y ~ trend() + Summer").fit(data)
    close(fit.tidy()["estimate"].round(2), [2969.18, 48.03, 303.62])
    close(fit.glance()["r_squared"].round(3), 0.958)
    close(np.sqrt(fit.glance()["sigma2"]).round(2), 79.15)
    close(fit.forecast(tslm.new_data(data).assign(Summer=0)).to_frame()[".mean"].round(2), 3977.72)


def test_report_prints_what_r_prints():
    report = (
        tslm.TSLM("log(Beer) ~ trend() + fourier(K=1) + season()")
        .fit(tslm.filter_index(load("aus_production"), "1992"))
        .report()
    )
    for line in [
        "Transformation: log(Beer)",
        "Time step: 1 quarter, from 1992 Q1 to 2010 Q2",
        "-0.088517 -0.015094 -0.001317  0.018699  0.049868",
        "(Intercept)         6.0681220  0.0070834 856.666  < 2e-16 ***",
        "trend()            -0.0007474  0.0001483  -5.040 3.58e-06 ***",
        "season()year3              NA         NA      NA       NA",
        "2 coefficients not defined (NA): earlier columns make them redundant.",
        "Residual standard error: 0.02724 on 69 degrees of freedom",
        "Multiple R-squared: 0.9239,\tAdjusted R-squared: 0.9195",
        "F-statistic: 209.4 on 4 and 69 DF, p-value: < 2.22e-16",
    ]:
        assert line in report.splitlines()
    assert repr(report) == report


@pytest.mark.parametrize("name", tslm.datasets.names())
def test_bundled_sets_are_credited_tsibbles(name):
    assert load(name).index.names == [*ABOUT[name]["key"], ABOUT[name]["index"]]
    assert "Source: " in tslm.datasets.describe(name)
