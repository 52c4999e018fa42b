"""Intervals from a backtest's errors. Coverage is simulated with a series for each trial."""

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, dated, means, one_warning, related
from tslm import MEAN, NAIVE, TSLM, TSLMError, cross_validate

KEYS = {"index": "t", "key": ["group", "id"]}


def walks(series=3000, rows=40, shared=0.0, seed=0):
    """Steps with heavy tails, of which some are shared within each group of five series."""
    rng = np.random.default_rng(seed)
    steps = rng.standard_t(5, (series, rows)) + shared * rng.normal(size=(series // 5, rows)).repeat(5, axis=0)
    return related(series, rows).assign(y=100 + steps.cumsum(axis=1).ravel())


def calibrated(data, spec, h=4, origins=4, by=None, **options):
    train = data[data["t"] < data["t"].max() + 1 - h]
    forecast = tslm.model(train, spec, **KEYS).forecast(h=h, **options)
    return forecast, forecast.calibrate(cross_validate(train, spec, origins=origins, h=h, **KEYS, **options), by)


def coverage(forecast, data, by="h", levels=(50, 80, 95, 99)):
    names = [f"coverage_{level}" for level in levels]
    return forecast.accuracy(data, names, by, pool=True)[names].to_numpy() - levels


def widths(forecast):
    table = forecast.hilo(95)
    return (table["95%_upper"] - table["95%_lower"]).to_numpy()


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (TSLM("y ~ trend()"), {}),
        (MEAN("log(y)"), {}),
        (tslm.combination_model(MEAN("log(y)"), TSLM("y ~ trend()")), {}),
    ],
    ids=str,
)
def test_a_wrong_models_intervals_come_to_cover_at_every_horizon_and_level(spec, options):
    data = walks(10_000)
    before, after = calibrated(data, spec, **options)
    assert coverage(before, data)[-1, 2] < -8
    assert (np.abs(coverage(after, data)) < [4, 3.5, 2, 1]).all(), coverage(after, data)
    assert (means(after) == means(before)).all()
    scores = (each.accuracy(data, ["MSIS", "CRPS"], pool=True).iloc[0, -2:] for each in (before, after))
    assert (next(scores) > next(scores)).all()


def test_a_bootstrap_is_calibrated_too_and_no_outlier_makes_a_bound_infinite():
    data = walks(1500).assign(y=lambda rows: rows["y"].mask((rows["t"] == 36) & (rows["id"] < 9), -500))
    after = calibrated(data, MEAN("log(y + 1000)"), h=1, origins=3, bootstrap=True, times=400, seed=0)[1]
    assert abs(coverage(after, data, levels=[95]).item()) < 3
    assert np.isfinite(after.hilo(99.9).iloc[:, -2:]).all(axis=None)


def test_errors_that_overlap_count_as_fewer():
    """Each group is one series, whose twenty errors at twelve steps ahead are worth two or three."""
    data = walks(400, 70).assign(group=lambda rows: rows["id"])
    after = calibrated(data, NAIVE("y"), h=12, origins=20, by="group")[1]
    assert abs(coverage(after, data, None, [95]).item()) < 3.5


def test_one_series_interval_is_about_as_wide_as_the_conformal_one():
    data, spec = related(1, 120), TSLM("y ~ trend()")
    backtest = cross_validate(data, spec, origins=59, h=2, **KEYS)
    table = backtest.hilo(95).merge(data)
    sizes = ((table["y"] - table[".mean"]).abs() / (table["95%_upper"] - table[".mean"])).to_numpy().reshape(59, 2)
    forecast = tslm.model(data, spec, **KEYS).forecast(h=2)
    close(widths(forecast.calibrate(backtest)) / widths(forecast), np.sort(sizes, axis=0)[56], 0.02)


def test_intervals_lean_to_the_side_of_skewed_errors():
    data = related(4000, 60).assign(y=np.random.default_rng(0).exponential(size=240_000))
    before, after = calibrated(data, MEAN("y"), h=1)
    actual = data.query("t == 59")["y"].to_numpy()
    assert (actual > before.quantile(0.975)["97.5%"]).mean() > 0.05
    assert (actual > after.quantile(0.975)["97.5%"]).mean() < 0.045
    assert abs(coverage(after, data, levels=[95]).item()) < 2


def test_a_series_own_errors_count_as_they_grow_in_number():
    data = related(40, 260, 0)
    data["y"] = 100 + (data["y"] - 100) * np.where((data["id"] == 0) & (data["t"] >= 130), 4, 1)
    forecast = tslm.model(data, MEAN("y"), **KEYS).forecast(h=1)
    ratios = [
        widths(forecast.calibrate(cross_validate(data, MEAN("y"), origins=each, **KEYS))) / widths(forecast)
        for each in (2, 120)
    ]
    assert ratios[0][0] / np.median(ratios[0]) < 1.15
    assert ratios[1][0] / np.median(ratios[1]) > 1.5


def test_totals_and_sums_are_calibrated_on_the_backtests_own():
    data = walks(10_000, shared=1)
    before, after = calibrated(data, TSLM("y ~ trend()"))
    for shape in (
        lambda each: each.total(2),
        lambda each: each.aggregate("group"),
        lambda each: each.aggregate("group").total(),
    ):
        assert np.abs(coverage(shape(after), data, levels=[95])).max() < 2
        assert (means(shape(after)) == means(shape(before))).all()


def test_the_order_of_calls_does_not_matter():
    data, spec = walks(50), MEAN("y")
    forecast, backtest = (
        tslm.model(data, spec, **KEYS).forecast(h=4),
        cross_validate(data, spec, origins=9, h=4, **KEYS),
    )
    expected = forecast.calibrate(backtest).total(2).aggregate("group").hilo()
    close(forecast.aggregate("group").calibrate(backtest).total(2).hilo(), expected)
    close(forecast.aggregate("group").total(2).calibrate(backtest.aggregate("group").total(2)).hilo(), expected)
    close(forecast.calibrate(backtest).filter(id=7).hilo(), forecast.calibrate(backtest).hilo().query("id == 7"))


def test_a_sum_of_some_series_is_calibrated_on_the_same_ones():
    data, spec = walks(20, 60), MEAN("y")
    results = [
        tslm.model(each, spec, **KEYS).forecast(h=2).calibrate(cross_validate(each, spec, origins=20, h=2, **KEYS))
        for each in (data, data.query("group == 1"))
    ]
    close(results[0].filter(group=1).aggregate().hilo(), results[1].aggregate().hilo())


def test_the_sum_of_the_best_models_is_calibrated_on_each_series_own():
    data = walks(20, 60)
    specs = {"level": MEAN("y"), "last": NAIVE("y")}
    fit, backtest = tslm.model(data, **specs, **KEYS), cross_validate(data, **specs, origins=20, h=2, **KEYS)
    twins = {"a": NAIVE("y"), "b": NAIVE("y")}
    scores = data[["group", "id"]].drop_duplicates().assign(RMSE=1.0, **{".model": ["a", "b"] * 10})
    mixed = tslm.model(data, **twins, **KEYS).best("RMSE", scores).forecast(h=2)
    close(
        mixed.calibrate(backtest).aggregate().hilo(), fit["last"].forecast(h=2).calibrate(backtest).aggregate().hilo()
    )


def test_a_backtest_calibrates_itself_with_what_was_known():
    data, spec = walks(30), TSLM("y ~ trend()")
    spoiled = data.assign(y=data["y"].mask(data["t"] > 34, 1e4))
    with pytest.warns(tslm.TSLMWarning, match="NaN in 90 rows, at whose origins too few errors were known"):
        tables = [
            (each := cross_validate(rows, spec, origins=8, h=2, **KEYS)).calibrate(each).hilo()
            for rows in (data, spoiled)
        ]
    early = tables[0][".id"] <= 5
    pd.testing.assert_frame_equal(tables[0][early], tables[1][early])
    assert tables[0].groupby([".id", "h"])["95%_upper"].count().tolist()[:5] == [0, 0, 30, 0, 30]
    forecast = tslm.model(data[data["t"] <= 34], spec, **KEYS).forecast(h=2)
    fresh = forecast.calibrate(cross_validate(spoiled, spec, origins=8, h=2, **KEYS))
    close(fresh.hilo().filter(regex="%"), tables[0][tables[0][".id"] == 5].filter(regex="%"))


def test_pools_can_be_split_by_a_key():
    data = walks().assign(group=lambda rows: rows["id"] % 2)
    data["y"] = data["y"].mask(data["group"] == 1, related(3000, 40, 0)["y"])
    together, apart = (calibrated(data, MEAN("y"), by=by)[1] for by in (None, "group"))
    assert np.abs(coverage(together, data, "group", [80])).min() > 8
    assert np.abs(coverage(apart, data, "group", [80])).max() < 2.5


@pytest.mark.parametrize("by", ["hour()", "hour() >= 12", "late", "factor(hour())"])
def test_pools_can_be_split_by_an_expression(by):
    rows = dated(pd.date_range("2021-01-01", periods=24 * 61, freq="h")).assign(
        late=lambda rows: rows["t"].dt.hour >= 12
    )
    noise = np.random.default_rng(0).normal(size=(6, len(rows))) * np.where(rows["late"], 5, 1)
    data, spec = pd.concat(rows.assign(id=number, y=each) for number, each in enumerate(noise)), TSLM("y ~ late")
    train, ahead = data[data["t"] < "2021-03-02"], data[data["t"].between("2021-03-02", "2021-03-02 13:00")]
    forecast = (
        spec.fit(train, key="id")
        .forecast(ahead)
        .calibrate(cross_validate(train, spec, init=240, step=8, h=14, key="id"), by)
    )
    ratios = widths(forecast).reshape(6, 14).mean(axis=0) / 3.92 / np.where(np.arange(14) >= 12, 5, 1)
    assert ratios.min() > 0.8 and ratios.max() < 1.6
    assert np.isfinite(widths(forecast.aggregate())).all() and np.isfinite(widths(forecast.total())).all()


def test_a_backtest_of_a_sample_serves_all_series():
    data, spec = walks(), MEAN("y")
    train = data[data["t"] < 38]
    backtest = cross_validate(train[train["id"] < 1000], m=spec, origins=4, h=2, **KEYS)
    forecast = tslm.model(train, spec, **KEYS).forecast(h=2).calibrate(backtest).filter(id=list(range(1000, 3000)))
    assert np.abs(coverage(forecast, data, levels=[95])).max() < 3


@pytest.mark.parametrize(("series", "wanted"), [(1, 19), (5, 4)])
def test_too_few_errors_says_how_many_origins_would_do(series, wanted):
    data = walks(5).query("id < @series")
    with pytest.raises(TSLMError, match=f"Too few errors .* has 3 origins; origins={wanted} would do"):
        calibrated(data, MEAN("y"), origins=3)
    assert np.isfinite(widths(calibrated(data, MEAN("y"), origins=wanted)[1])).all()


def test_a_series_that_ended_before_the_backtest_has_no_interval():
    data = walks(30).query("id > 0 or t < 20")
    with one_warning("NaN in 4 rows"):
        assert np.isnan(widths(calibrated(data, MEAN("y"))[1])).sum() == 4


def test_a_sums_rows_from_before_its_origin_have_no_interval():
    data = walks(100).query("id > 0 or t < 20")
    with pytest.warns(tslm.TSLMWarning):
        table = calibrated(data, MEAN("y"))[1].aggregate("group").hilo(95)
    assert table[table["95%_upper"].isna()][["t", ".series"]].to_numpy().tolist() == [[t, 1] for t in range(20, 24)]


def test_a_series_that_lacks_the_last_row_is_calibrated_a_step_further():
    data, spec = walks(30), MEAN("y")
    train = data.query("t < 38 and (id > 0 or t < 37)")
    forecast = tslm.model(train, spec, **KEYS).forecast(data.query("t >= 38"))
    assert np.isfinite(widths(forecast.calibrate(cross_validate(train, spec, origins=4, h=2, **KEYS)))).all()


def test_mistakes():
    data = walks(30).assign(x=1.0)
    forecast = tslm.model(data, m=MEAN("y"), **KEYS).forecast(h=4)

    def backtest(h=4, **specs):
        return cross_validate(data, **(specs or {"m": MEAN("y")}), origins=2, h=h, **KEYS)

    for arguments, message in [
        ([forecast], "takes what cross_validate"),
        ([data], "takes what cross_validate"),
        ([backtest(h=2)], r"reaches 4 steps ahead, and the backtest only 2. Use cross_validate\(h=4\)"),
        ([backtest(other=NAIVE("y"))], "The backtest has no model m. It has other"),
        ([backtest(m=MEAN("x"))], "forecasts y here, but x in the backtest"),
        ([backtest(), "grop"], "Did you mean `group`"),
        ([backtest(), "y > 1"], "cannot use the response"),
        ([backtest(), "id"], "origins=19 would do, or split by less than id"),
    ]:
        with pytest.raises(TSLMError, match=message):
            forecast.calibrate(*arguments)
