"""ARIMA's banded algebra against the same model written out as one dense Gaussian."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter

import tslm
from tests.helpers import close, future, monthly, one_warning
from tslm import ARIMA, TSLM

ROWS, AHEAD, PERIOD, Z = 60, 8, 4, 1.959963984540054


def lag_polynomial(coefficients, name, sign, spacing):
    polynomial = np.zeros(3 * spacing + 1)
    polynomial[::spacing] = [1, *(sign * coefficients.get(f"{name}{lag}", 0) for lag in (1, 2, 3))]
    return polynomial


class Dense:
    """y = x beta + u. The first values of u are unknown constants, and its differences are stationary."""

    def __init__(self, fit, data, d, seasonal_d):
        coefficients, size = fit.tidy().set_index("term")["estimate"], len(data)
        ar, ma = (
            np.convolve(lag_polynomial(coefficients, name, sign, 1), lag_polynomial(coefficients, "s" + name, sign, 4))
            for name, sign in [("ar", -1), ("ma", 1)]
        )
        psi = lfilter(ma, ar, np.eye(1, 400_000)[0])
        differences = np.ones(1)
        for lag in [1] * d + [PERIOD] * seasonal_d:
            differences = np.convolve(differences, np.eye(lag + 1)[0] - np.eye(lag + 1)[-1])
        lost = len(differences) - 1
        summing = lfilter([1], differences, np.eye(size), axis=0)
        stationary = toeplitz([psi[lag:] @ psi[: len(psi) - lag] for lag in range(size - lost)])
        self.covariance = summing[:, lost:] @ stationary @ summing[:, lost:].T + summing[:, :lost] @ summing[:, :lost].T
        self.starts, self.x, self.y = summing[:, :lost], data[["x"]].to_numpy(), data["y"].to_numpy()
        self.seen = ~np.isnan(self.y)
        self.precision = np.linalg.inv(self.covariance[np.ix_(self.seen, self.seen)])
        self.design = np.hstack([self.starts, self.x])
        self.gram = self.design[self.seen].T @ self.precision @ self.design[self.seen]
        self.beta = np.linalg.solve(self.gram, self.design[self.seen].T @ self.precision @ self.y[self.seen])
        self.residuals = (self.y - self.design @ self.beta)[self.seen]

    def log_likelihood(self):
        lost = self.starts.shape[1]
        count = self.seen.sum() - lost
        determinant = np.linalg.slogdet(self.gram[:lost, :lost])[1] - np.linalg.slogdet(self.precision)[1]
        variance = self.residuals @ self.precision @ self.residuals / count
        return -(count * (np.log(2 * np.pi * variance) + 1) + determinant) / 2

    def unseen(self):
        """The best guesses at all times, and their errors' covariance over σ²."""
        weights = self.covariance[:, self.seen] @ self.precision
        left = self.design - weights @ self.design[self.seen]
        covariance = self.covariance - weights @ self.covariance[self.seen] + left @ np.linalg.solve(self.gram, left.T)
        return self.design @ self.beta + weights @ self.residuals, covariance


@pytest.mark.parametrize("seed", range(40))
def test_random_orders_with_gaps(seed):
    rng, size = np.random.default_rng(seed), ROWS + AHEAD
    p, d, q, big_p, big_d, big_q = rng.integers(0, [3, 2, 3, 2, 2, 2]).tolist()
    errors, x = lfilter([1, 0.4], [1, -0.5], rng.normal(size=size)), rng.normal(size=size)
    errors = lfilter([1], [1, 0, 0, 0, -big_d], lfilter([1], [1, -d], errors))
    data = pd.DataFrame({"t": pd.period_range("2000Q1", periods=size, freq="Q"), "x": x, "y": 2 * x + errors})
    gaps = 1 + rng.choice(ROWS - 2, seed % 5 * 2, replace=False)
    data.loc[[*gaps, *range(ROWS, size)], "y"] = np.nan
    absent, missing = gaps[::2], gaps[1::2]
    train = data[:ROWS].drop(absent)
    fit = ARIMA(f"y ~ 0 + x + pdq({p}, {d}, {q}) + PDQ({big_p}, {big_d}, {big_q})").fit(train)

    dense, glance = Dense(fit, data, d, big_d), fit.glance()
    close(glance["log_lik"], dense.log_likelihood(), 1e-6)
    close(fit.tidy()["estimate"].iloc[-1], dense.beta[-1], 1e-6)
    centre, covariance = dense.unseen()
    covariance = covariance[ROWS:, ROWS:] * glance["sigma2"].item()
    forecast = fit.forecast(data[ROWS:])
    close(forecast.hilo(95)["95%_upper"], centre[ROWS:] + Z * np.sqrt(covariance.diagonal()), 1e-6)
    years = np.kron(np.eye(2), np.ones(4))
    upper = years @ centre[ROWS:] + Z * np.sqrt((years @ covariance @ years.T).diagonal())
    close(forecast.total("year").hilo(95)["95%_upper"], upper, 1e-6)
    close(fit.interpolate(train)["y"].to_numpy(), np.where(dense.seen, dense.y, centre)[train.index], 1e-6)
    assert fit.residuals()[".resid"][train.index.isin(missing)].isna().all()


@pytest.mark.parametrize("rows", [20, 60])
def test_white_errors_forecast_as_tslm(rows):
    data = monthly(rows).drop([3, 11])
    formulas = ARIMA("log(y) ~ 1 + x + kind + pdq(0,0,0) + PDQ(0,0,0)"), TSLM("log(y) ~ x + kind")
    forecasts = [spec.fit(data).forecast(future(data)) for spec in formulas]
    close(*(each.hilo() for each in forecasts))


def test_a_missing_predictor_ahead_costs_only_its_own_step():
    data = monthly()
    fit, ahead = ARIMA("y ~ x + pdq(1,1,1) + PDQ(0,0,0)").fit(data), future(data)
    with one_warning("x"):
        table = fit.forecast(ahead.assign(x=ahead["x"].mask(ahead.index == 2))).hilo()
    assert np.isnan(table[".mean"][2])
    close(table.drop(2), fit.forecast(ahead).hilo().drop(2))
    close(fit.forecast(ahead[3:]).hilo(), table[3:])


def test_intervals_of_steps_and_totals_cover_with_ar_errors():
    rng, count, size = np.random.default_rng(0), 600, 162
    x = rng.normal(size=(count, size))
    errors = lfilter([1], [1, -0.7], rng.normal(size=(count, size + 50)))[:, 50:]
    y, times = 0.1 * np.arange(size) + x + errors, pd.period_range("2000-07", periods=size, freq="M")
    data = pd.DataFrame({"id": np.repeat(np.arange(count), size), "t": np.tile(times, count)})
    data = data.assign(x=x.ravel(), y=y.ravel())
    train = data["t"] < times[150]
    forecast = tslm.model(data[train], ARIMA("y ~ trend() + x + PDQ(0,0,0)"), key="id").forecast(data[~train])
    for table, actual in [(forecast, y[:, 150:].ravel()), (forecast.total("year"), y[:, 150:].sum(axis=1))]:
        bounds = table.hilo(95)
        assert 0.92 <= ((bounds["95%_lower"] < actual) & (actual < bounds["95%_upper"])).mean() <= 0.97
