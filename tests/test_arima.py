"""What ARIMA chooses, refuses and reports."""

import re

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import beer, close, dated, future, load, means, monthly, panel
from tslm import ARIMA, TSLM, TSLMError, model
from tslm.models.arima import choosing
from tslm.stl import seasonal_strength
from tslm.unit_roots import kpss


def chosen(fit):
    return fit.glance()[".spec"].tolist()


def tasmania():
    return load("tourism").query("State == 'Tasmania' and Purpose == 'Holiday'")


def test_the_report_is_the_books():
    lines = model(load("us_change"), ARIMA("Consumption ~ Income")).report().splitlines()
    assert lines[1] == "Model: LM w/ ARIMA(1,0,2) errors"
    assert lines[5].split() == ["ar1", "ma1", "ma2", "Income", "intercept"]
    close([float(each) for each in lines[6].split()], [0.7070, -0.6172, 0.2066, 0.1976, 0.5949], 1e-3)
    assert lines[-2:] == [
        "sigma^2 estimated as 0.3113:  log likelihood=-163.04",
        "AIC=338.07   AICc=338.51   BIC=357.8",
    ]


def test_a_printed_fit_shows_each_series_model():
    fit = ARIMA("Trips").fit(tasmania())
    assert re.findall("<(.+)>", repr(fit)) == chosen(fit)


def test_the_tests_for_differences_agree_with_feasts():
    values = beer()["Beer"].to_numpy(float)[None]
    close(kpss(values, np.array([74])), 1.261446865, 1e-6)
    close(seasonal_strength(values, 4), 0.958872228, 1e-6)


def test_no_more_than_two_differences_are_chosen():
    steps = np.arange(120)
    data = monthly(120).assign(y=lambda rows: rows["z"] + (steps / 10) ** 4 + 9000 * np.sin(steps * np.pi / 6))
    assert re.match(r"ARIMA\(\d,1,\d\)\(\d,1,\d\)", chosen(ARIMA("y").fit(data))[0])


def test_the_rows_lost_to_differencing_have_no_residuals():
    residuals = ARIMA("Beer ~ pdq(0,1,1) + PDQ(0,1,1)").fit(beer()).residuals()[".resid"]
    assert residuals.isna().tolist() == [True] * 5 + [False] * 69


@pytest.mark.parametrize(
    ("redundant", "plain"),
    [("1 + trend() + pdq(1,1,0) + PDQ(0,0,0)", "1 + pdq(1,1,0) + PDQ(0,0,0)"),
     ("0 + season() + pdq(1,0,0) + PDQ(0,1,0)", "0 + pdq(1,0,0) + PDQ(0,1,0)")],
)  # fmt: skip
def test_columns_that_differencing_removes_are_redundant(redundant, plain):
    first, second = (ARIMA(f"Beer ~ {each}").fit(beer()) for each in (redundant, plain))
    assert first.tidy()["estimate"].isna().any()
    close(first.forecast(h=8).hilo(), second.forecast(h=8).hilo(), 1e-6)
    close(first.glance()["AICc"], second.glance()["AICc"])


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
@pytest.mark.parametrize(
    ("values", "ahead"),
    [([7] * 40, 7), ([0] * 40, 0), ([3, 5], 4), ([3, 5, 4], 4), (range(40), 40), ([*range(12)] * 4, 0)],
)
def test_flat_exact_and_tiny_series_get_the_simplest_model(values, ahead):
    data = monthly(len(values)).assign(y=np.array(values, float))
    fit = ARIMA("y").fit(data)
    close(means(fit.forecast(h=1)), ahead, 1e-7)
    assert not fit.tidy()["term"].str.match("s?(ar|ma)").any()


def test_gaps_in_a_model_with_no_regression():
    data = beer().assign(Beer=lambda rows: rows["Beer"].mask(np.arange(74) == 71))
    forecast = ARIMA("Beer ~ 0 + pdq(0,0,0) + PDQ(0,1,0)").fit(data).forecast(h=4)
    close(means(forecast), data["Beer"].iloc[[70, 67, 72, 73]])


def test_roots_near_the_circle_do_not_strand_a_smooth_series():
    data = load("vic_elec")[:2000]
    found, simple = (
        ARIMA(f"Demand ~ Temperature + {orders}").fit(data).glance()["AICc"].item()
        for orders in ("PDQ(0:1, 1, 0:1)", "pdq(2, 0, 0) + PDQ(0, 1, 0)")
    )
    assert found <= simple


def test_a_series_that_fails_costs_the_others_nothing():
    good, spec = panel(2), ARIMA("y ~ pdq(0:1, 1, 0:1) + PDQ(0, 1, 0)")
    data = pd.concat([good, monthly(9).assign(id="short"), monthly().assign(id="void", y=np.nan)])
    with pytest.warns(tslm.TSLMWarning):
        fit = spec.fit(data, key="id")
    assert fit.failures["id"].tolist() == ["short", "void"]
    assert "too short for its differences" in fit.failures["reason"][0]
    close(fit.glance()["AICc"][:2], spec.fit(good, key="id").glance()["AICc"])


@pytest.mark.parametrize("unit", [1e-8, 1e9])
def test_units_change_no_model(unit):
    data = tasmania()
    fits = [ARIMA("Trips").fit(each) for each in (data, data * unit)]
    assert chosen(fits[0]) == chosen(fits[1])
    close(means(fits[0].forecast(h=4)), means(fits[1].forecast(h=4)) / unit, 1e-5)


def test_neighbours_and_cores_change_no_model(monkeypatch):
    data = panel(4)
    alone = pd.concat(ARIMA("y").fit(rows, key="id").glance() for _, rows in data.groupby("id"))
    monkeypatch.setattr(choosing, "_WORK_A_SECOND", 1)
    for cores in (1, 2):
        monkeypatch.setattr(tslm.options, "cores", cores)
        together = ARIMA("y").fit(data, key="id").glance()
        assert together[".spec"].tolist() == alone[".spec"].tolist()
        close(together["AICc"], alone["AICc"], 1e-6)


@pytest.mark.parametrize(("ic", "column"), [("aicc", "AICc"), ("bic", "BIC")])
def test_an_exhaustive_search_is_the_best_of_the_fixed_fits_that_it_allows(ic, column):
    data, template = load("us_change"), "Consumption ~ 1 + pdq({}, 0, {}) + PDQ(0,0,0)"
    fixed = model(data, *(ARIMA(template.format(p, q)) for p in range(4) for q in range(3) if p + q <= 2)).glance()
    found = ARIMA(template.format("0:3", "0:2"), ic=ic, stepwise=False, order_constraint="p + q <= 2").fit(data)
    close(found.glance()[column], fixed[column].min(), 1e-6)


def test_trace_shows_the_search(capsys):
    fit = ARIMA("Beer", trace=True).fit(beer())
    lines = capsys.readouterr().out.splitlines()
    scores = dict(line.split() for line in lines[1:-1])
    assert len(scores) > 8
    close(float(scores[lines[-1].removeprefix("Chosen: ")]), fit.glance()["AICc"], 1e-4)
    assert min(scores.values(), key=float) == scores[lines[-1].removeprefix("Chosen: ")]


def test_refit_keeps_the_coefficients_or_the_orders():
    data = beer()
    fit = ARIMA("Beer").fit(data[:50])
    close(fit.refit(data).tidy()["estimate"], fit.tidy()["estimate"])
    close(fit.refit(data[:51]).fitted()[".fitted"].iloc[-1], means(fit.forecast(h=1)), 1e-2)
    again = fit.refit(data, reestimate=True)
    assert chosen(again) == chosen(fit)
    assert (again.tidy()["estimate"] != fit.tidy()["estimate"]).all()


def test_ljung_box_counts_the_arma_coefficients():
    fit = ARIMA("Beer ~ 1 + pdq(1,0,1) + PDQ(0,1,1)").fit(beer())
    close(fit.ljung_box(lag=8), fit.ljung_box(lag=8, dof=3))


def test_a_backtest_of_a_search_is_a_search_at_each_origin():
    data = beer()
    table = tslm.cross_validate(data, ARIMA("Beer"), init=60, step=7, h=1).to_frame()
    close(table[".mean"][:2], [means(ARIMA("Beer").fit(data[:end]).forecast(h=1))[0] for end in (60, 67)], 1e-6)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (lambda: ARIMA("y ~ lag(y)"), r"pdq\(p = 1\)"),
        (lambda: TSLM("y ~ pdq(1, 0, 0)"), "ARIMA"),
        (lambda: ARIMA("y ~ x:pdq(1)"), "only be added"),
        (lambda: ARIMA("y ~ pdq(x)"), "does not depend on a column"),
        (lambda: ARIMA("y ~ pdq(-1)"), "`p`"),
        (lambda: ARIMA("y ~ pdq(0:31)"), "`p` goes up to 31"),
        (lambda: ARIMA("y ~ PDQ(5)"), "`P` goes up to 5"),
        (lambda: ARIMA("y ~ PDQ(1, period = 1000)"), "fourier"),
        (lambda: ARIMA("y ~ pdq(0:30, 0, 0:30) + PDQ(0:4, 0, 0:4)"), "20,000"),
        (lambda: ARIMA("y", ic="cv"), "aicc"),
        (lambda: ARIMA("y", order_constraint="p > 9"), "order_constraint"),
        (lambda: ARIMA("y", order_constraint="r < 2"), "which may use p, d, q"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(TSLMError, match=message):
        spec().fit(monthly())


@pytest.mark.parametrize(
    ("other", "message"),
    [(TSLM("y ~ x"), "different families"), (ARIMA("y ~ pdq(0,1,0) + PDQ(0,0,0)"), "differenced differently")],
)
def test_criteria_that_cannot_be_compared_are_refused(other, message):
    with pytest.raises(TSLMError, match=message):
        model(monthly(), ARIMA("y ~ pdq(1,0,0) + PDQ(0,0,0)"), other).best("AICc")


@pytest.mark.parametrize(
    ("formula", "suggested"),
    [
        ("log(Turnover) ~ trend() + season()", '"log(Turnover) ~ trend() + season()"'),
        ("Turnover ~ lag(Turnover) + fourier('year', K=1) - 1", "'Turnover ~ fourier(\"year\", K = 1) - 1'"),
        ("Turnover ~ lag(Turnover)", '"Turnover"'),
    ],
)
def test_tslms_report_names_the_arima_that_mends_autocorrelation(formula, suggested):
    data = load("aus_cafe")
    call = re.search(r"autocorrelated.*(ARIMA\(.*\)) allows", TSLM(formula).fit(data).report())[1]
    assert call == f"ARIMA({suggested})"
    assert "autocorrelated" not in eval(call).fit(data).report()


def test_best_names_the_criteria_that_arima_has():
    with pytest.raises(TSLMError, match="only AIC, AICc and BIC"):
        ARIMA("y ~ pdq(1,0,0) + PDQ(0,0,0)").fit(monthly()).best("CV")


def test_tslms_report_is_silent_on_white_noise():
    assert "ARIMA" not in TSLM("y ~ trend()").fit(dated(pd.period_range("2000", periods=200, freq="M"))).report()


def test_scenarios_differ_by_the_coefficient():
    data = monthly()
    fit, ahead = ARIMA("y ~ x + pdq(1,1,1) + PDQ(0,0,0)").fit(data), future(data)
    low, high = means(fit.forecast(tslm.scenarios(a=ahead, b=ahead.assign(x=ahead["x"] + 1)))).reshape(2, -1)
    close(high - low, fit.tidy().set_index("term")["estimate"]["x"])
