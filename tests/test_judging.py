"""Accuracy, benchmarks, cross-validation, choosing a model, and applying a fit to other data."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import beer, close, fit, future, load, means, monthly, one_warning, panel
from tslm import NAIVE, RW, SNAIVE, TSLM, TSLMError, cross_validate, model

SPECS = [
    TSLM("y ~ trend() + season()"),
    TSLM("log(y) ~ poly(x, 2) + scale(z) + log(trend()) + kind"),
    TSLM("y ~ lag(y) + lag(x, 2) + I(z - max(z))", discount=0.97),
    tslm.stepwise("y ~ trend() + x + z + flag"),
    RW("y ~ drift()"),
]


def test_stretching_gives_the_same_forecasts_and_scores():
    data, spec = tslm.tsibble(panel(3, ragged=False).iloc[5:], "t", "id"), SPECS[0]
    direct, stretched = (
        cross_validate(data, spec, init=40, step=4, h=5),
        spec.fit(tslm.stretch_tsibble(data, 40, 4)).forecast(h=5),
    )
    pd.testing.assert_frame_equal(direct.hilo().drop(columns="h"), stretched.hilo())
    for by in (None, "h", ".id"):
        pd.testing.assert_frame_equal(direct.accuracy(data, by=by), stretched.accuracy(data, by=by))


def test_series_too_short_for_a_backtest_are_listed():
    data = pd.concat([monthly().assign(id="long"), monthly(3, start="2013-10").assign(id="new")])
    for settings in ({"init": 24}, {"origins": 1, "h": 6}):
        with one_warning("too short"):
            backtest = cross_validate(data, TSLM("y ~ x"), key="id", **settings)
        assert backtest.failures["id"].tolist() == ["new"]
        assert backtest.accuracy(data)["RMSE"].notna().tolist()[0]
    with pytest.raises(TSLMError, match="either `init`"):
        cross_validate(monthly(), TSLM("y ~ x"))


def test_gaps_count_as_missing_values_in_scores_and_tests():
    data = monthly().drop([7, 20, 21])
    absent, blank = fit("y ~ trend()", data), fit("y ~ trend()", tslm.fill_gaps(data))
    for method in ("accuracy", "acf", "ljung_box", "breusch_godfrey"):
        close(getattr(absent, method)(), getattr(blank, method)())
    y = tslm.fill_gaps(data)["y"]
    close(absent.accuracy()["MASE"], absent.accuracy()["MAE"] / y.diff(12).abs().mean())
    errors = blank.residuals()[".resid"]
    products = errors * errors.shift()
    close(absent.accuracy()["ACF1"], products.sum() / (products.count() + 1) / (errors**2).mean())


def test_interval_scores_of_a_transformed_forecast():
    data = monthly()
    forecast, actual = fit("log(y) ~ trend()", data.head(40)).forecast(h=8), data["y"].to_numpy()[40:, None]
    p = np.arange(1, 1001) / 1001
    errors = actual - forecast.quantile(p).iloc[:, 3:].to_numpy()
    lower, upper = forecast.hilo(95).iloc[:, 3:].to_numpy().T[..., None]
    winkler = upper - lower + 40 * (np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0))
    close(
        forecast.accuracy(data, ["CRPS", "winkler"]),
        [[2 * np.maximum(p * errors, (p - 1) * errors).mean(), winkler.mean()]],
    )
    simulated = fit("log(y) ~ trend()", data.head(40)).forecast(h=8, bootstrap=True, seed=0)
    close(simulated.accuracy(data, ["CRPS", "qs"]), forecast.accuracy(data, ["CRPS", "qs"]), 0.05)


def test_benchmarks_tables_match_fable():
    fitted = model(beer(), tslm.MEAN("Beer"), NAIVE("Beer"), SNAIVE('Beer ~ lag("year") + drift()'))
    assert fitted.tidy()["term"].tolist() == ["mean", "b"]
    close(fitted.tidy()[["estimate", "std.error"]], [[433.5135, 5.023943], [-1.571429, 1.933209]], 1e-6)
    close(fitted.glance()["sigma2"], [1867.7601, 4122.0247, 261.6108], 1e-6)
    table = fitted.forecast(h=6).hilo(95).tail(6)
    close(((table["95%_upper"] - table[".mean"]) / 1.959964) ** 2, [265.3481] * 4 + [538.1707] * 2, 1e-6)
    assert "Drift: -0.9452 (se: 7.5144)" in RW("Beer ~ drift()").fit(beer()).report()
    with pytest.raises(tslm.FormulaError, match="use TSLM"):
        NAIVE("y ~ x")


def test_one_season_is_enough_for_point_forecasts():
    with one_warning("intervals are NaN"):
        close(means(SNAIVE("y").fit(monthly(12)).forecast(h=12, bootstrap=True, times=10)), monthly(12)["y"])
    with pytest.raises(tslm.DataError, match="too short to go back 12 steps"):
        SNAIVE("y").fit(monthly(11))


def test_five_fourier_pairs_are_best_for_cafes():
    fitted = model(
        load("aus_cafe"),
        **{f"K{k}": TSLM("log(Turnover) ~ trend() + fourier(K = K)", env={"K": k}) for k in range(1, 7)},
    )
    assert fitted.best().models == fitted.best("CV").models == ["K5"]
    assert fitted["K6"].tidy()["term"].str.startswith("fourier").sum() == 11
    assert fitted[["K2", "K1"]].report()[".model"].tolist() == ["K2", "K1"]


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (TSLM("log(y) ~ x"), "different responses"),
        (TSLM("y ~ lag(x)"), "different rows"),
        (NAIVE("y"), "benchmark"),
        (TSLM("y ~ x", discount=0.9), "weight the rows"),
    ],
)
def test_best_refuses_what_aicc_cannot_compare(other, reason):
    with pytest.raises(TSLMError, match=reason):
        model(monthly(), a=TSLM("y ~ z"), b=other).best()


def test_best_sees_different_rows_of_the_same_count():
    data = monthly()
    data.loc[3, "x"] = data.loc[4, "z"] = np.nan
    with pytest.raises(TSLMError, match="different rows"):
        model(data, TSLM("y ~ x"), TSLM("y ~ z")).best()


@pytest.mark.parametrize(("no_x", "no_z"), [([-5], [5]), ([0], [1024]), ([1, 5, 6], [2, 3, 7])])
def test_best_sees_different_rows_whose_times_have_the_same_squares(no_x, no_z):
    times = pd.period_range("1969-01", periods=1100, freq="M", name="Month")  # steps count from 1970
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(len(times), 3)), times, ["y", "x", "z"])
    data.loc[np.isin(times.asi8, no_x), "x"] = data.loc[np.isin(times.asi8, no_z), "z"] = np.nan
    with pytest.raises(TSLMError, match="different rows"):
        model(data, TSLM("y ~ x"), TSLM("y ~ z")).best()


def test_best_by_backtest_gives_each_series_its_own_model():
    data = panel(4, ragged=False)
    walks = data["id"].isin(["s01", "s02"])
    data.loc[walks, "y"] = np.random.default_rng(0).normal(size=walks.sum()).cumsum()
    specs = {"regression": TSLM("y ~ trend() + x + season()"), "naive": NAIVE("y")}
    everything = model(data, **specs, key="id")
    best = everything.best("RMSE", cross_validate(data, **specs, origins=20, key="id").accuracy(data))
    assert (
        best.glance()[".model"].tolist()
        == best.refit(data, True).glance()[".model"].tolist()
        == ["regression", "naive", "naive", "regression"]
    )
    table = best.forecast(future(data)).hilo()
    pd.testing.assert_frame_equal(table, everything.forecast(future(data)).hilo().merge(table[["id", ".model", "t"]]))
    assert best["naive"].forecast(h=1).to_frame()["id"].tolist() == ["s01", "s02"]


def test_models_are_scored_on_the_points_that_all_forecast():
    data = monthly()
    data.loc[44, ["x", "y"]] = np.nan, 1e6
    with pytest.warns(tslm.TSLMWarning, match="missing"):
        backtest = cross_validate(data, a=TSLM("y ~ 1"), b=TSLM("y ~ x"), origins=1, h=6)
    with one_warning("leave out 1 point"):
        assert (backtest.accuracy(data)["RMSE"] < 100).all()


def test_refit_keeps_the_estimation_and_forecasts_from_the_new_end():
    data = panel(3, ragged=False)
    old = fit("y ~ trend() + poly(x, 2)", data[data["t"] < "2014-01"].query("id != 's01'"))
    with one_warning("not in the fit"):
        kept = old.refit(data[data["t"] > "2012-06"])
    assert kept.failures["id"].tolist() == ["s01"]
    close(kept.glance().dropna(), old.glance())
    ahead = future(data).query("id != 's01'")
    close(kept.forecast(ahead).hilo(), old.forecast(ahead).hilo())
    both = data.query("id != 's01'")
    close(old.refit(both, reestimate=True).tidy(), fit("y ~ trend() + poly(x, 2)", both).tidy())


def test_interpolate_fills_only_the_response_and_keeps_the_rest():
    data = panel(4)
    fitted = fit("log(y) ~ trend() + x", data)
    filled, before = fitted.interpolate(data), tslm.tsibble(data, "t", "id")
    pd.testing.assert_frame_equal(filled.drop(columns="y"), before.drop(columns="y"))
    close(
        filled["y"], before["y"].fillna(pd.Series(fitted.forecast(data).quantile(0.5)["50%"].to_numpy(), before.index))
    )
    holed = monthly().assign(y=lambda frame: frame["y"].mask(frame.index.isin([10, 11])))
    close(NAIVE("y").fit(holed).interpolate(holed)["y"], holed["y"].ffill())


@pytest.mark.parametrize("seed", range(4))
def test_scattered_gaps_are_filled_each_from_those_before_it(seed):
    data, rng = monthly(200, seed), np.random.default_rng(seed)
    data["y"] = data["y"].mask((rng.random(200) < 0.2) & (data.index > 5))
    fitted, expected = fit("y ~ lag(y, c(1, 4))", data), data["y"].to_numpy(copy=True)
    for at in np.flatnonzero(np.isnan(expected)):
        expected[at] = fitted.tidy()["estimate"] @ np.array([1, expected[at - 1], expected[at - 4]])
    close(fitted.interpolate(data)["y"], expected)


def test_augment_brings_the_other_columns():
    data = panel(2)
    table = fit("y ~ trend()", data).augment(data.sample(frac=1, random_state=0))
    assert table.columns.tolist() == ["id", ".model", "t", "y", ".fitted", ".resid", ".innov", "x", "z", "kind", "flag"]
    assert table["kind"].tolist() == data["kind"].tolist()


def test_specs_fits_and_forecasts_pickle():
    data = panel(3)
    fitted = model(data, *pickle.loads(pickle.dumps(SPECS)), key="id")
    with pytest.warns(tslm.TSLMWarning):
        forecast = fitted.forecast(future(data).replace("s01", "other"), bootstrap=True, times=50)
    for original, table in [(fitted, "augment"), (forecast, "hilo"), (forecast.total(), "hilo")]:
        pd.testing.assert_frame_equal(
            getattr(pickle.loads(pickle.dumps(original)), table)(), getattr(original, table)()
        )


def test_reprs_escape_names():
    data = panel(2).replace("s00", "<b>&")
    fitted = model(data, **{"<i>": TSLM("y ~ I(x < 5)")}, key="id")
    for shown in (fitted, fitted.forecast(future(data)), fitted.filter(id="<b>&").report()):
        assert "<b>&" in repr(shown)
        assert "&lt;b&gt;&amp;" in shown._repr_html_()
        assert "<i>" not in shown._repr_html_()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scores: scores.drop(columns="RMSE"), "no column RMSE"),
        (lambda scores: scores.drop(columns="id"), "lacks id"),
        (lambda scores: pd.concat([scores, scores]), "several rows"),
        (lambda scores: scores.assign(id="other"), "none of the fit's series"),
    ],
)
def test_best_checks_its_scores(spoil, message):
    fitted = model(panel(2), a=TSLM("y ~ x"), b=NAIVE("y"), key="id")
    with pytest.raises(TSLMError, match=message):
        fitted.best("RMSE", spoil(fitted.accuracy()))


@pytest.mark.parametrize("term", ['step("2012 Jan")', 'spike("2012 Jan")', 'trend(knots = "2012 Jan")'])
def test_an_event_that_has_left_the_window_is_redundant(term):
    data = monthly(120)
    later = TSLM(f"y ~ trend() + {term}").fit(data[:60]).refit(data[60:], reestimate=True)
    close(later.forecast(h=3).hilo(), TSLM("y ~ trend()").fit(data[60:]).forecast(h=3).hilo())


def test_a_search_estimated_again_shows_no_old_scores():
    search = tslm.stepwise("y ~ x + z + trend()").fit(monthly())
    assert "start" in search.report()
    again = search.refit(monthly(60, seed=1), reestimate=True).report()
    assert "start" not in again and "Kept: x, trend()" in again


def test_a_drift_that_is_taken_away():
    close(*(tslm.RW(each).fit(monthly()).forecast(h=3).hilo() for each in ("y ~ drift() - drift()", "y")))


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
@pytest.mark.parametrize("kind", [str, "category"])
def test_a_filtered_fit_holds_nothing_of_other_series(kind):
    data = panel(5).astype({"id": kind})
    data["note"] = "note of " + data["id"].astype(str)
    whole = TSLM('y ~ x + lag(y) + I(note == "none")').fit(data[data["id"] != "s04"], key="id")
    for fitted in (whole, whole.refit(data)):
        saved = pickle.dumps(fitted.filter(id=["s01", "s02"]))
        assert b"s00" not in saved and b"s03" not in saved
        assert not any(value.tobytes() in saved for value in data.query("id == 's03'")["x"].to_numpy())
        close(pickle.loads(saved).augment(), fitted.augment().query("id in ['s01', 's02']"))
        close(pickle.loads(saved).tidy(), fitted.tidy().query("id in ['s01', 's02']"))
    assert b"s03" not in pickle.dumps(fitted.filter(id="s04"))


def test_coverage_wape_and_msis_by_hand():
    data = panel(3, ragged=False)
    backtest = cross_validate(data, TSLM("y ~ trend()"), origins=3, step=4, h=4, key="id")
    rows = backtest.hilo([60, 95]).merge(data)
    scales = data[data["t"] < "2015-01"].groupby("id")["y"].agg(lambda y: y.diff(12).abs().mean())
    outside = (rows["95%_lower"] - rows["y"]).clip(0) + (rows["y"] - rows["95%_upper"]).clip(0)
    rows = rows.assign(
        coverage_60=100.0 * rows["y"].between(rows["60%_lower"], rows["60%_upper"]),
        MSIS=(rows["95%_upper"] - rows["95%_lower"] + 40 * outside) / rows["id"].map(scales),
        MAE=(rows["y"] - rows[".mean"]).abs(),
        RMSE=(rows["y"] - rows[".mean"]) ** 2,
        MASE=lambda each: each["MAE"] / each["id"].map(scales),
    )
    names = ["coverage_60", "MSIS", "MAE", "RMSE", "MASE"]
    for groups, options in [
        ("id", {}),
        (".model", {"pool": True}),
        ("h", {"pool": True, "by": "h"}),
        ("id", {"pool": True, "by": "id"}),
    ]:
        expected = rows.groupby(groups)[[*names, "y"]].mean()
        expected = expected.assign(RMSE=expected["RMSE"] ** 0.5, y=100 * expected["MAE"] / expected["y"])
        close(backtest.accuracy(data, [*names, "WAPE"], **options)[[*names, "WAPE"]], expected)


def test_a_pool_counts_a_series_that_sold_nothing_and_leaves_out_one_with_no_scale():
    data = panel(2, ragged=False)
    data.loc[data["id"] == "s00", "y"] = np.where(np.arange(72) < 70, 5.0, 0.0)
    backtest = cross_validate(data, tslm.NAIVE("y"), origins=1, h=2, key="id")
    own = backtest.accuracy(data, ["MAE", "MASE", "WAPE"])
    assert np.isinf(own.iloc[0, -2:].to_numpy(float)).all()
    with one_warning("pooled MASE leave out series whose history never changes"):
        pooled = backtest.accuracy(data, ["MASE", "WAPE"], pool=True)
    close(pooled, [[own["MASE"][1], 100 * own["MAE"].sum() / data["y"].tail(2).mean()]])


def test_the_best_coverage_is_the_nearest_to_its_level():
    scores = pd.DataFrame({".model": ["a", "b", "c"], "coverage_90": [70, 91, 100]})
    assert model(monthly(), **dict.fromkeys("abc", TSLM("y"))).best("coverage_90", scores).models == ["b"]
