"""Intervals, paths and totals. Coverage is simulated with a series for each trial."""

import numpy as np
import pandas as pd
import pytest
import scipy.signal

import tslm
from tests.helpers import close, dated, fit, future, least_squares, means, monthly, panel
from tslm import TSLM

TRIALS = 6000


def trials(rows, ahead, autoregression=0.0, skewed=False, count=TRIALS, seed=0):
    """Training data with a trend, and the values that follow as trial × step."""
    rng, shape = np.random.default_rng(seed), (count, rows + ahead + 50)
    y = rng.exponential(size=shape) - 1 if skewed else rng.normal(size=shape)
    for step in range(1, shape[1]):
        y[:, step] += autoregression * y[:, step - 1]
    y = y[:, 50:] + 0.05 * np.arange(rows + ahead)
    data = pd.DataFrame(
        {"id": np.arange(count).repeat(rows), "t": np.tile(np.arange(rows), count), "y": y[:, :rows].ravel()}
    )
    return data, y[:, rows:]


def coverage(forecast, actual):
    """At 80% and 95%, for each step."""
    table = forecast.hilo()
    inside = [
        (table[f"{level}%_lower"] <= actual.ravel()) & (actual.ravel() <= table[f"{level}%_upper"])
        for level in (80, 95)
    ]
    return np.array([each.to_numpy().reshape(len(actual), -1).mean(axis=0) for each in inside])


def assert_covers(found, within=None):
    levels = np.array([[0.8], [0.95]])
    assert (np.abs(found - levels) < (within or 3.3 * np.sqrt(levels * (1 - levels) / TRIALS))).all(), found


def test_t_intervals_and_their_totals_cover():
    data, actual = trials(12, 6)
    forecast = fit("y ~ trend()", data).forecast(h=6)
    assert_covers(coverage(forecast, actual))
    assert_covers(coverage(forecast.total(), actual.sum(axis=1)))


def test_the_bootstrap_covers_skewed_errors():
    data, actual = trials(400, 3, skewed=True)
    assert_covers(coverage(fit("y ~ trend()", data).forecast(h=3, bootstrap=True, times=2000, seed=1), actual), 0.02)


def test_lagged_responses_and_their_totals_cover():
    data, actual = trials(400, 6, autoregression=0.5)
    forecast = fit("y ~ trend() + lag(y)", data).forecast(h=6)
    assert_covers(coverage(forecast, actual), 0.02)
    assert_covers(coverage(forecast.total(), actual.sum(axis=1)), 0.02)


@pytest.mark.parametrize("discount", [0.8, 0.95])
def test_discounted_intervals_cover(discount):
    data, actual = trials(100, 4)
    model = fit("y ~ trend()", data, discount=discount)
    assert_covers(coverage(model.forecast(h=4), actual), 0.02)
    close(model.glance()["sigma2"].mean(), 1, 0.01)
    slopes = model.tidy().query("term == 'trend()'")
    close(slopes["estimate"].var() / (slopes["std.error"] ** 2).mean(), 1, 0.03)


@pytest.mark.parametrize(
    ("rows", "formula", "autoregression", "options", "stated"),
    [
        (12, "y ~ trend()", 0, {"approx_normal": True}, [77, 92]),
        (12, "y ~ trend()", 0, {"bootstrap": True, "times": 1000, "seed": 1}, [80, 95]),
        (24, "y ~ trend() + lag(y)", 0.5, {}, [76, 93]),
    ],
)
def test_the_coverage_that_the_manual_states_for_short_series(rows, formula, autoregression, options, stated):
    data, actual = trials(rows, 6, autoregression)
    found = 100 * coverage(fit(formula, data).forecast(h=6, **options), actual).mean(axis=1)
    assert np.abs(found - stated).max() < 1


def test_a_total_allows_for_the_error_that_its_steps_share():
    data = dated(pd.date_range("2021-01-01", periods=120))
    _, sigma2, inverse = least_squares([np.arange(120)], data["y"])
    forecast, summed = fit("y ~ trend()", data).forecast(h=28), np.array([28, np.arange(120, 148).sum()])
    table = forecast.total().hilo(95)
    close(table[[".mean", ".n"]], [[means(forecast).sum(), 28]])
    close((table["95%_upper"] - table[".mean"]) / 1.959963984540054, np.sqrt(sigma2 * (28 + summed @ inverse @ summed)))


@pytest.mark.parametrize("weights", [None, "x"])
def test_recursive_intervals_totals_and_paths_have_the_dense_covariance(weights):
    data, steps = monthly(80), 7
    ahead, y = future(data, steps), data["y"].tolist()
    w, future_w = (np.ones(len(each)) if weights is None else each["x"].to_numpy() for each in (data[3:], ahead))
    design = np.column_stack([np.ones(77), data["z"][3:], y[2:-1], y[:-3]]) * np.sqrt(w)[:, None]
    beta, rss = np.linalg.lstsq(design, y[3:] * np.sqrt(w), rcond=None)[:2]
    rows = []
    for z in ahead["z"]:
        rows.append([1, z, y[-1], y[-3]])
        y.append(rows[-1] @ beta)
    psi = np.linalg.inv(np.eye(steps) - beta[2] * np.eye(steps, k=-1) - beta[3] * np.eye(steps, k=-3))
    own = np.array(rows) @ np.linalg.inv(design.T @ design) @ np.array(rows).T + np.diag(1 / future_w)
    covariance = rss[0] / 73 * psi @ own @ psi.T

    model = fit("y ~ z + lag(y, c(1, 3))", data, weights=weights)
    forecast = model.forecast(ahead)
    close(forecast.hilo(95)["95%_upper"], y[-steps:] + 1.959963984540054 * np.sqrt(covariance.diagonal()))
    close(forecast.total().hilo(95)["95%_upper"], sum(y[-steps:]) + 1.959963984540054 * np.sqrt(covariance.sum()))
    paths = model.generate(ahead, times=100_000, seed=0)[".sim"].to_numpy().reshape(steps, -1)
    close(np.cov(paths) / covariance.max(), covariance / covariance.max(), 0.012)


def test_bootstrap_paths_have_the_forecasts_variance_and_only_its_residuals():
    model = fit("y ~ trend() + season()", monthly(30))
    table = model.forecast(h=2, approx_normal=True).hilo(95)
    paths = model.generate(h=2, times=50_000, bootstrap=True, seed=0, approx_normal=True)
    close(paths.groupby("t")[".sim"].std() / (table["95%_upper"] - table[".mean"]).to_numpy() * 1.96, 1, 0.01)
    assert tslm.NAIVE("y").fit(monthly(32)).generate(h=1, times=2000, bootstrap=True, seed=0)[".sim"].nunique() == 31


def test_a_seed_repeats():
    model = fit("y ~ trend()", panel(2, ragged=False))
    first, again, other = (model.generate(h=1, times=3000, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    unseeded = model.forecast(h=2, bootstrap=True, times=50)
    assert unseeded.hilo().equals(unseeded.hilo())


def test_totals_by_period():
    data = dated(pd.date_range("2021-01-01", "2021-04-20"))
    forecast = fit("y ~ trend()", data.head(80)).forecast(h=45)
    months = forecast.total("month").to_frame()
    assert months[".n"].tolist() == [10, 30, 5]
    assert months["t"].dt.strftime("%m-%d").tolist() == ["03-22", "04-01", "05-01"]
    assert forecast.total("week").to_frame()[".n"].tolist() == [7] * 6 + [3]
    close(forecast.total("month").accuracy(data)["ME"], data["y"][80:90].sum() - months[".mean"][0])
    with pytest.raises(tslm.TSLMError, match="shorter than"):
        forecast.total("hour")


def test_simulated_t_totals_match_exact_ones():
    data, identity = monthly(8), {"same": tslm.new_transformation(np.positive, np.positive)}
    exact, simulated = (
        fit(f"{side} ~ trend()", data, env=identity).forecast(h=4, approx_normal=False) for side in ("y", "same(y)")
    )
    close(simulated.total(times=200_000).hilo(), exact.total().hilo(), 2e-3)


def test_weights_scale_the_noise():
    data = monthly()
    model = fit("y ~ 1", data, weights="1/x")
    table, sigma2 = model.forecast(future(data)).hilo(95), model.glance()["sigma2"].item()
    close(
        ((table["95%_upper"] - table[".mean"]) / 1.959963984540054) ** 2,
        sigma2 * (future(data)["x"] + 1 / (1 / data["x"]).sum()),
    )
    close(fit("y ~ x", data, weights="ifelse(flag, 0, 1)").glance(), fit("y ~ x", data[~data["flag"]]).glance())
    with pytest.raises(tslm.DataError, match="cannot be negative"):
        fit("y ~ x", weights="z")


def test_a_discount_counts_steps_in_time():
    data = monthly().drop([30, 40]).assign(w=lambda frame: 0.9 ** (47 - frame.index))
    close(fit("y ~ x", data, discount=0.9).tidy()["estimate"], fit("y ~ x", data, weights="w").tidy()["estimate"])
    close(fit("y ~ x", data, discount=1 - 1e-12).glance(), fit("y ~ x", data).glance())


def test_each_series_gets_t_or_normal_by_its_own_freedom():
    data = pd.concat([monthly(rows).assign(id=rows) for rows in (31, 32)])
    model, ahead = fit("y ~ trend()", data), pd.concat([monthly(40).assign(id=rows) for rows in (31, 32)])

    def tables(**options):
        forecast = model.forecast(h=2, **options)
        return [
            each.to_numpy() for each in (forecast.hilo(), forecast.total().hilo(), forecast.accuracy(ahead, "CRPS"))
        ]

    for default, student, normal in zip(tables(), tables(approx_normal=False), tables(approx_normal=True)):
        half = len(default) // 2
        assert (default[:half] == student[:half]).all() and (default[half:] == normal[half:]).all()
        assert (student[:, -1] != normal[:, -1]).all()


def test_paths_of_a_short_series_are_students():
    model = fit("y ~ 1", pd.concat([monthly(5).assign(id=name) for name in "ab"]))
    paths = model.generate(h=1, times=100_000, seed=0)[".sim"].to_numpy().reshape(2, -1)
    table = model.forecast(h=1).hilo(95)
    close((paths > table[["95%_upper"]].to_numpy()).mean(axis=1), 0.025, 0.002)


def test_student_tails_leave_the_bootstraps_mean_alone():
    model = fit("log(y) ~ 1", monthly(3))
    close(*(means(model.forecast(h=2, bootstrap=True, seed=1, approx_normal=each)) for each in (None, True)))


@pytest.mark.parametrize("options", [{}, {"approx_normal": True}, {"bootstrap": True, "times": 99, "seed": 2}])
def test_a_backtest_takes_the_forecasts_options(options):
    data, spec = monthly(20), TSLM("y ~ trend()")
    backtest = tslm.cross_validate(data, spec, origins=1, h=3, **options).hilo()
    close(backtest.iloc[:, -5:], spec.fit(data.head(17)).forecast(h=3, **options).hilo())


def test_a_very_long_lag_beside_short_ones():
    data, lags = dated(range(4000)), [2, 3, 1100]
    model = fit("y ~ 0 + offset(0.5 * lag(y, 2)) + offset(0.2 * lag(y, 3)) + offset(0.3 * lag(y, 1100))", data)
    table, denominator = model.forecast(h=3000).hilo(95), np.zeros(1101)
    denominator[[0, *lags]] = 1, -0.5, -0.2, -0.3
    impulse = scipy.signal.lfilter([1], denominator, np.eye(1, 3000)[0])
    variance = ((table["95%_upper"] - table[".mean"]) / 1.959963984540054) ** 2
    close(variance / model.glance()["sigma2"].item(), np.cumsum(impulse**2), 1e-6)
