"""Every model through every verb, locally and on Dask. A new family joins with one line in SPECS."""

import pickle
import sys
import types

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import tslm
from tests import helpers
from tests.helpers import ROOT, close, future, python_blocks, same
from tslm import TSLM, TSLMError, cross_validate

# The manual's example, as a module so that it can be pickled.
example = sys.modules["example_family"] = types.ModuleType("example_family")
exec(python_blocks(ROOT / "docs/contributing.md")[-1], vars(example))

SPECS = [
    TSLM("y ~ trend() + season()"),
    TSLM("log(y) ~ poly(x, 2) + scale(z) + log(trend()) + kind"),
    TSLM("y / 10 ~ trend() + lag(y, c(1, 3))", weights="x^2"),
    TSLM("y ~ lag(y) + lag(x, 2) + I(z - max(z))", discount=0.9),
    tslm.stepwise("y ~ trend() + x + z + flag"),
    tslm.best_subset("sqrt(y) ~ trend() + x + z", by="CV"),
    TSLM("log(resp(y) / days_in_month()) - z / 99 ~ trend() + lag(y)"),
    tslm.MEAN("y"),
    tslm.NAIVE("y"),
    tslm.SNAIVE("log(y)"),
    tslm.RW("y ~ drift()"),
    tslm.ARIMA("log(y) ~ 1 + x + pdq(1, 1, 0) + PDQ(0, 0, 1)"),
    tslm.ARIMA("y ~ x + pdq(0:1, 0:1, 0) + PDQ(0, 0:1, 0)"),
    tslm.ETS("y ~ season('N')"),
    tslm.ETS("sqrt(y) ~ error('M') + trend('Ad') + season('M')"),
    tslm.combination_model(
        TSLM("log(y) ~ x + kind + season() + trend()"), TSLM("y ~ x + season() + trend()", discount=0.9), weights=[2, 1]
    ),
    tslm.TSGLM("y ~ trend() + log(x) + kind"),
    example.MEDIAN("log(y)"),
]

pytestmark = [pytest.mark.parametrize("spec", SPECS, ids=str), pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")]


def monthly(*arguments):
    """With whole numbers, which every model takes."""
    return helpers.monthly(*arguments).round({"y": 0})


def panel(*arguments, **named):
    return helpers.panel(*arguments, **named).round({"y": 0})


def with_dates(frame):
    return frame.assign(t=frame["t"].dt.to_timestamp()).reset_index(drop=True)


WHOLE = pd.concat(
    [panel(4), monthly(30, 9, "2013-07").assign(id="bad", y=lambda rows: rows["y"].mask(rows.index == 7, np.inf))]
)
TRAIN = WHOLE[WHOLE["t"] < "2015-04"]
DATA, AHEAD, LATER = with_dates(TRAIN), with_dates(future(TRAIN)), with_dates(WHOLE)

# Each takes a fit and a function that gives it any frame.
VERBS = {
    "tidy": lambda fit, given: fit.tidy(conf_int=True),
    "glance": lambda fit, given: fit.glance(),
    "augment": lambda fit, given: fit.augment(given(DATA)),
    "fitted": lambda fit, given: fit.fitted(),
    "residuals": lambda fit, given: fit.residuals("response"),
    "accuracy": lambda fit, given: fit.accuracy(),
    "acf": lambda fit, given: fit.acf(5),
    "ljung_box": lambda fit, given: fit.ljung_box(),
    "failures": lambda fit, given: fit.failures,
    "forecast": lambda fit, given: fit.forecast(given(AHEAD)).hilo(),
    "scenarios": lambda fit, given: fit.forecast(tslm.scenarios(a=given(AHEAD), b=given(AHEAD.assign(x=6)))).quantile(
        0.1
    ),
    "total": lambda fit, given: fit.forecast(given(AHEAD)).total("quarter").to_frame(),
    "scores": lambda fit, given: fit.forecast(given(AHEAD)).accuracy(given(LATER), ["MASE", "winkler"]),
    "refit": lambda fit, given: fit.refit(given(LATER)).augment(),
    "reestimate": lambda fit, given: fit.refit(given(LATER), reestimate=True).tidy(),
    "update": lambda fit, given: fit.update(given(LATER[LATER["t"] >= "2015-03"])).augment(),
    "interpolate": lambda fit, given: flat(fit.interpolate(given(DATA)))[["id", "t", "y"]],
    "best": lambda fit, given: fit.best("RMSE", fit.accuracy()).glance(),
}
OPTIONAL = {
    "model_matrix": lambda fit, given: fit.model_matrix(),
    "newey_west": lambda fit, given: fit.tidy(vcov="newey-west"),
    "breusch_godfrey": lambda fit, given: fit.breusch_godfrey(2),
    "vif": lambda fit, given: fit.vif(),
    "anova": lambda fit, given: fit.anova(),
    "components": lambda fit, given: fit.components(),
    "future_components": lambda fit, given: fit.forecast(given(AHEAD)).components(),
    "influence": lambda fit, given: fit.influence(),
}


def flat(table):
    return table if "t" in table else table.reset_index()


def tables(spec, given=lambda frame: frame, reload=lambda fit: fit):
    """The table of each verb that the model has."""
    fit = reload(spec.fit(given(DATA), "t", "id"))
    results = {name: verb(fit, given) for name, verb in VERBS.items()}
    for name, verb in OPTIONAL.items():
        try:
            results[name] = verb(fit, given)
        except TSLMError as error:
            assert f"has no meaning for {spec.name.split('(')[0]}" in str(error)
    results["backtest"] = cross_validate(given(LATER), spec, init=60, step=4, h=2, index="t", key="id").hilo()
    return results


def assert_same(spec, results, expected, series=None):
    assert results.keys() == expected.keys()
    for name, table in expected.items():
        table = table if series is None else table[table["id"] == series]
        # A search's tables have the terms and predictors that any series there chose.
        differ = {*table} ^ {*results[name]}
        assert differ <= {"x", "z", "flag", "flagTRUE", "trend()"} and (spec.selects or not differ)
        same(*(each.drop(columns=differ, errors="ignore") for each in (results[name], table)))


def test_a_series_is_the_same_alone_as_among_others(spec):
    assert_same(spec, tables(spec, lambda frame: frame[frame["id"] == "s01"]), tables(spec), "s01")


def test_the_order_of_rows_changes_nothing(spec):
    assert_same(spec, tables(spec, lambda frame: frame.sample(frac=1, random_state=0)), tables(spec))


def test_a_pickle_gives_the_same_tables(spec):
    assert_same(spec, tables(spec, reload=lambda fit: pickle.loads(pickle.dumps(fit))), tables(spec))


@pytest.mark.parametrize("change", ["none", "filter", "refit"])
def test_a_saved_fit_gives_the_same_tables(spec, change, tmp_path):
    def changed(fit):
        fit = fit.refit(LATER[LATER["t"] < "2015-03"]) if change == "refit" else fit
        return fit if change == "none" else fit.filter(id=["s01", "s03", "bad"])

    def reloaded(fit):
        for _ in range(2):
            fit.save(tmp_path / "fit")
            fit = tslm.load(tmp_path / "fit")
        return fit

    if spec.kind == "MEDIAN":
        with pytest.raises(TSLMError, match="not one of tslm's own models"):
            reloaded(spec.fit(DATA, "t", "id"))
        return
    found, expected = tables(spec, reload=lambda fit: reloaded(changed(fit))), tables(spec, reload=changed)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table, rtol=1e-12)
    one = spec.fit(DATA, "t", "id").filter(id="s02")
    assert reloaded(one).report() == one.report()


@pytest.mark.parametrize("reestimate", [False, True])
def test_an_update_is_a_refit_to_all_the_rows(spec, reestimate):
    fit, mended = spec.fit(DATA, "t", "id"), LATER.assign(y=LATER["y"].mask(LATER["t"] == "2014-02", 70))
    rows = mended[(mended["t"] >= "2015-04") | (mended["t"] == "2014-02")].sample(frac=1, random_state=0)
    updated, refitted = fit.update(rows[:9]).update(rows[9:], reestimate), fit.refit(mended, reestimate)
    ahead = with_dates(future(WHOLE))
    for table in (tslm.Fit.augment, tslm.Fit.tidy, lambda each: each.forecast(ahead).hilo()):
        same(table(updated), table(refitted))


def test_dask_gives_the_same_tables(spec):
    with dask.config.set(scheduler="synchronous"):
        lazy = tables(spec, lambda frame: dd.from_pandas(frame, npartitions=2))
        assert all(isinstance(table, dd.DataFrame) for table in lazy.values())
        assert_same(spec, {name: table.compute() for name, table in lazy.items()}, tables(spec))
        reports = (spec.fit(each, "t", "id").filter(id="s02").report() for each in (dd.from_pandas(DATA, 2), DATA))
        assert len(set(reports)) == 1


def test_a_series_that_fails_has_a_reason_and_no_numbers(spec):
    results = tables(spec)
    assert results["failures"]["id"].tolist() == ["bad"]
    assert "infinite at 2014-02" in results["failures"]["reason"].item()
    for name, column in {"tidy": "estimate", "fitted": ".fitted", "forecast": "95%_upper"}.items():
        assert results[name].query("id == 'bad'")[column].isna().all()
    assert results["glance"].query("id == 'bad'").iloc[:, 2:].isna().all(axis=None)
    assert results["forecast"].query("id != 'bad'")["95%_upper"].notna().all()


def test_refitting_to_the_same_data_or_estimating_again_is_fitting(spec):
    fit = spec.fit(DATA, "t", "id")
    same(fit.refit(DATA).forecast(AHEAD).hilo(), fit.forecast(AHEAD).hilo())
    same(fit.refit(DATA, reestimate=True).forecast(AHEAD).hilo(), fit.forecast(AHEAD).hilo())


def test_interpolation_fills_only_what_is_missing(spec):
    data = monthly().assign(y=lambda rows: rows["y"].mask(rows.index == 47))
    fit = spec.fit(data)
    filled = fit.interpolate(data)["y"]
    close(filled[:47], data["y"][:47])
    close(filled[47:], fit.forecast(data.tail(1)).quantile(0.5)[".mean" if spec.kind == "TSGLM" else "50%"])


@pytest.mark.parametrize("window", [None, 30])
def test_a_backtest_is_fitting_at_each_origin(spec, window):
    data = pd.concat([panel(2, ragged=False), monthly(62, 9, "2010-11").assign(id="late")])
    table = cross_validate(data, spec, origins=4, step=2, h=3, window=window, key="id").hilo()
    for number in range(1, 5):
        end = pd.Period("2015-09", "M") - 2 * (4 - number)
        train, test = data[data["t"].between(end - (window or 999) + 1, end)], data[data["t"].between(end + 1, end + 3)]
        own = table[table[".id"] == number]
        close(own.iloc[:, -5:], spec.fit(train, key="id").forecast(test).hilo()[own.columns[-5:]], 1e-7)
        assert own["h"].tolist() == [1, 2, 3] * 3


def test_a_backtest_sees_no_future(spec):
    data = monthly(60)
    spoiled = data.assign(y=data["y"].mask(data.index >= 40, 1e6), z=data["z"].mask(data.index >= 43, 99))
    first, second = (cross_validate(each, spec, init=40, step=5, h=3).hilo() for each in (data, spoiled))
    close(first.head(3), second.head(3))
    assert (first[".mean"][3:6] != second[".mean"][3:6]).any() or spec.kind == "SNAIVE"


def test_paths_agree_with_intervals_and_totals(spec):
    data = panel(2)
    fit, ahead = spec.fit(data, key="id"), future(data, 8)
    paths, forecast = fit.generate(ahead, times=40_000, seed=0), fit.forecast(ahead)
    quarters = paths.groupby(["id", paths["t"].dt.asfreq("Q"), ".rep"])[".sim"].sum().reset_index()
    for simulated, expected in [(paths, forecast), (quarters, forecast.total("quarter", times=40_000))]:
        bounds = expected.quantile([0.1, 0.9])[["10%", "90%"]].to_numpy()
        found = simulated.groupby(["id", "t"])[".sim"].quantile([0.1, 0.9]).unstack().to_numpy()
        assert (np.abs(found - bounds) < 0.02 * np.diff(bounds) + (spec.kind == "TSGLM")).all()


def test_the_bootstrap_is_about_as_wide_as_the_intervals(spec):
    data = monthly(400)
    fit = spec.fit(data)
    widths = (
        np.diff(fit.forecast(future(data), **options).hilo(80).iloc[:, -2:])
        for options in ({}, {"bootstrap": True, "seed": 0})
    )
    close(np.log(np.divide(*widths)), 0, 0.3)


def test_the_report_and_plots_show_the_models_numbers(spec):
    data = monthly()
    fit = spec.fit(data)
    assert "Time step: 1 month, from 2010 Jan to 2013 Dec" in fit.report()
    close(fit.plot_fitted().axes[0].lines[1].get_ydata(), fit.fitted()[".fitted"])
    close(fit.plot_residuals().axes[0].lines[0].get_ydata(), fit.residuals()[".resid"])
    forecast = fit.forecast(future(data))
    close(forecast.plot(data).axes[0].lines[0].get_ydata(), forecast.to_frame()[".mean"])


@pytest.mark.parametrize("window", [None, 50])
def test_a_backtest_that_estimates_once_is_refitting_at_each_origin(spec, window):
    data = panel(2, ragged=False)
    table = cross_validate(data, spec, origins=3, step=2, h=3, window=window, reestimate=False, key="id").hilo()
    ends = pd.period_range(end="2015-09", periods=5, freq="M")[::2]
    trains = [data[data["t"].between(end - (window or 999) + 1, end)] for end in ends]
    fit = spec.fit(trains[0], key="id")
    for number, (end, train) in enumerate(zip(ends, trains), 1):
        own, test = table[table[".id"] == number], data[data["t"].between(end + 1, end + 3)]
        close(own.iloc[:, -5:], fit.refit(train).forecast(test).hilo()[own.columns[-5:]], 1e-7)


def test_sums_and_calibration_are_the_same_on_dask(spec):
    data = with_dates(panel(6, ragged=False))
    ahead = with_dates(future(panel(6, ragged=False), 2))

    def results(frame):
        forecast = spec.fit(frame, "t", "id").forecast(ahead)
        backtest = cross_validate(frame, spec, origins=4, h=2, index="t", key="id")
        return forecast.aggregate().hilo(), forecast.calibrate(backtest).hilo(95)[["id", "95%_lower"]]

    with dask.config.set(scheduler="synchronous"):
        for lazy, local in zip(results(dd.from_pandas(data, npartitions=2)), results(data)):
            same(lazy, local)
