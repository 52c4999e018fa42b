"""Regression for counts."""

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.stats

import tslm
from tests.helpers import close, future, load, means, monthly, one_warning
from tslm import TSGLM, TSLM, DataError, FormulaError, TSLMError, model
from tslm.count_distribution import Counts


def sales(series, days, usual, theta=2.0, seed=0):
    """An elasticity of −1.5, and a promotion that multiplies by 1.6."""
    rng, size = np.random.default_rng(seed), series * days
    price, promo = rng.choice([8.0, 9, 10, 12], size), rng.random(size) < 0.15
    mean = usual * (price / 10) ** -1.5 * np.where(promo, 1.6, 1)
    y = rng.poisson(mean * (rng.gamma(theta, 1 / theta, size) if theta else 1))
    return pd.DataFrame(
        {
            "id": np.arange(series).repeat(days),
            "t": np.tile(np.arange(days), series),
            "y": y,
            "price": price,
            "promo": promo,
        }
    )


SPEC = TSGLM("y ~ log(price) + promo")


def test_the_measures_and_diagnostics_are_glm_nbs():
    fit = TSGLM("DriversKilled ~ Law + log(PetrolPrice)").fit(load("seatbelts"))
    in_r = [39.7429237722, -866.72682871058, 1741.45365742115, 1754.48363890926, 191.93015553515]
    close(fit.glance()[["theta", "log_lik", "AIC", "BIC", "deviance"]], [in_r], 1e-7)
    close(fit.residuals()[".resid"].abs().sum(), 160.0487884543, 1e-7)
    close(
        [(fit.influence()[".hat"] ** 2).sum(), fit.influence()[".cooksd"].sum()], [0.07319666061, 1.14573620588], 1e-7
    )
    close(fit.tidy(vcov="newey-west", lag=4)["std.error"], [0.35389201865, 0.07344563761, 0.15401064598], 1e-7)
    close(fit.vif()["vif"], 1.166936684, 1e-7)
    assert "Theta: 39.74" in fit.report() and "z value Pr(>|z|)" in fit.report()


def test_poissons_are_glms():
    fit = TSGLM("VanKilled ~ Law + log(PetrolPrice)", "poisson").fit(load("seatbelts"))
    close(
        fit.glance()[["log_lik", "AIC", "BIC", "deviance"]], [[-498.6294856, 1003.2589713, 1013.0314574, 235.0395694]]
    )
    close(fit.tidy()["p.value"], [2.245712118e-02, 5.160609683e-08, 1.757004929e-02], 1e-7)
    close(fit.anova()["p.value"], fit.tidy()["p.value"][1:], 1e-6)
    law, fitted = fit.tidy()["estimate"][1], fit.fitted()[".fitted"]
    close(fit.effect("Law")[".effect"][-23:], fitted[-23:] * -np.expm1(-law))
    close(fit.components().iloc[:, 2:].sum(axis=1), np.log(fitted))


@pytest.mark.parametrize(
    ("usual", "theta", "discount"), [(0.3, 0.3, None), (5, 50, None), (1e6, 3, None), (4, 1, 0.97)]
)
def test_no_other_estimates_are_more_likely(usual, theta, discount):
    data = sales(6, 80, usual, theta)
    fit = TSGLM("y ~ log(price) + promo", discount=discount).fit(data, "t", "id")
    for (_, rows), (_, terms), found in zip(data.groupby("id"), fit.tidy().groupby("id"), fit.glance()["theta"]):
        x, weights = (
            np.column_stack([np.ones(80), np.log(rows["price"]), rows["promo"]]),
            (discount or 1) ** np.arange(80)[::-1],
        )

        def loss(point, x=x, y=rows["y"], weights=weights):
            size = np.exp(min(point[3], 14))
            return -weights @ scipy.stats.nbinom.logpmf(y, size, size / (size + np.exp(x @ point[:3])))

        ours = [*terms["estimate"], min(np.log(found), 14)]
        assert loss(ours) < scipy.optimize.minimize(loss, [*ours[:3], 1.0], method="Nelder-Mead").fun + 1e-4


def test_half_a_unit_a_day_gets_its_elasticity_and_its_service_level():
    data = sales(2000, 379, 0.5)
    fit = SPEC.fit(data[data["t"] < 365], "t", "id")
    assert abs(fit.tidy().query("term == 'log(price)'")["estimate"].mean() + 1.5) < 0.04
    test = data[data["t"] >= 365]
    forecast = fit.forecast(test)
    for each, actual in [(forecast, test["y"]), (forecast.total(), test.groupby("id")["y"].sum())]:
        stock = each.quantile(0.9)["90%"].to_numpy()
        assert (stock % 1 == 0).all()
        assert (actual <= stock).mean() >= 0.9 > (actual <= stock - 1).mean()


def test_intervals_allow_for_the_coefficients_error():
    data = sales(4000, 13, 200, None)
    data = data.assign(
        x=np.where(data["t"] == 12, 3, np.sin(data["t"])), y=np.random.default_rng(0).poisson(200, len(data))
    )
    fit = TSGLM("y ~ x", "poisson").fit(data[data["t"] < 12], "t", "id")
    assert (
        abs(fit.forecast(data[data["t"] == 12]).accuracy(data, "coverage_95", pool=True)["coverage_95"].item() - 95)
        < 1.2
    )


def test_counts_that_vary_no_more_than_poissons_get_poissons():
    data = monthly().round({"y": 0})
    fit = model(data, nb=TSGLM("y ~ x"), poisson=TSGLM("y ~ x", "poisson"))
    assert fit.glance()[[".spec", "theta"]].to_numpy().tolist() == [["Poisson", np.inf]] * 2
    close(fit["nb"].tidy(), fit["poisson"].tidy())
    assert fit.best().models == ["poisson"]


@pytest.mark.parametrize("family", ["negbin", "poisson"])
def test_a_level_or_a_series_that_is_all_zeros_is_forecast_near_zero(family):
    data = sales(3, 100, 6)
    data.loc[((data["id"] == 0) & data["promo"]) | (data["id"] == 1), "y"] = 0
    fit, ahead = (
        TSGLM("y ~ promo", family).fit(data, "t", "id"),
        pd.DataFrame({"t": [100, 101], "promo": [True, False]}),
    )
    table = fit.forecast(ahead).hilo(99).set_index(["id", "promo"])
    for cell in [(0, True), (1, True), (1, False)]:
        assert 0 < table[".mean"][cell] < 0.05 and table["99%_upper"][cell] <= 2
    close(table[".mean"][0, False], data.query("id == 0 and not promo")["y"].mean(), 1e-6)
    assert fit.generate(ahead, times=500, seed=0).query("id == 1")[".sim"].mean() < 0.05
    assert np.isfinite(fit.tidy()["std.error"]).all()


def test_paths_and_bootstraps_are_whole_numbers_with_the_forecasts_mean():
    data = sales(2, 300, 1.5)
    fit, ahead = SPEC.fit(data, "t", "id"), pd.DataFrame({"t": [300], "price": 9.0, "promo": True})
    for bootstrap in (False, True):
        paths = fit.generate(ahead, times=20_000, seed=0, bootstrap=bootstrap)
        assert (paths[".sim"] % 1 == 0).all() and paths[".sim"].min() == 0
        close(paths.groupby("id")[".sim"].mean() / means(fit.forecast(ahead)), 1, 0.03)
    assert (fit.forecast(ahead, bootstrap=True, times=7, seed=0).hilo().iloc[:, -4:] % 1 == 0).all(axis=None)


def test_sums_and_calibrated_intervals_are_whole_numbers_that_cover():
    data = sales(3000, 104, 0.4, 0.3).assign(group=lambda rows: rows["id"] // 10)
    layout, train = {"index": "t", "key": ["group", "id"]}, data[data["t"] < 100]
    forecast = model(train, TSGLM("y"), **layout).forecast(h=4).aggregate("group")
    wrong = model(train, TSGLM("y", "poisson"), **layout).forecast(h=4)
    calibrated = wrong.calibrate(tslm.cross_validate(train, TSGLM("y", "poisson"), origins=4, h=4, **layout))
    for each in (forecast, calibrated, calibrated.aggregate("group")):
        assert (each.hilo().iloc[:, -4:] % 1 == 0).all(axis=None) and each.hilo()["95%_lower"].min() >= 0
        assert 94 < each.accuracy(data, "coverage_95", pool=True)["coverage_95"].item() < 99


def test_the_distribution_is_scipys():
    rng = np.random.default_rng(0)
    mean, size = np.exp(rng.uniform(-6, 13, 400)), np.exp(rng.uniform(-3, 8, 400))
    ours, theirs = Counts(mean, np.sqrt(mean + mean**2 / size)), scipy.stats.nbinom(size, size / (size + mean))
    for p in (0.001, 0.3, 0.9, 0.9999):
        close(ours.quantiles([p])[0], theirs.ppf(p), 1e-7)
        close(Counts(mean, np.sqrt(mean)).quantiles([p])[0], scipy.stats.poisson(mean).ppf(p))
    small, counts = (mean < 50) & (size > 0.3), np.arange(5000)[:, None]
    actual = theirs.rvs(random_state=0).astype(float)
    close(ours.crps(actual)[small], ((theirs.cdf(counts) - (counts >= actual)) ** 2).sum(axis=0)[small], 1e-5)


@pytest.mark.parametrize("value", [-1, 2.5])
def test_what_is_no_count_fails_that_series_and_names_the_time(value):
    data = sales(2, 30, 5).astype({"y": float})
    fit = SPEC.fit(data, "t", "id")
    data.loc[37, "y"] = value
    for call in (lambda: SPEC.fit(data, "t", "id"), lambda: fit.refit(data)):
        with one_warning(f"id=1: `y` is {value} at 7, and a count is a whole number"):
            assert call().failures["id"].tolist() == [1]


def test_mistakes():
    data = monthly().round({"y": 0})
    with pytest.raises(FormulaError, match="has a log link already"):
        TSGLM("log(y + 1) ~ x").fit(data)
    with pytest.raises(FormulaError, match="own past"):
        TSGLM("y ~ lag(y)").fit(data)
    with pytest.raises(TSLMError, match="`family` must be one of"):
        TSGLM("y", "binomial")
    with pytest.raises(TSLMError, match="different families"):
        model(data, TSGLM("y ~ x"), TSLM("y ~ x")).best()
    with pytest.raises(DataError, match="future values of `x`"):
        TSGLM("y ~ offset(log(x))").fit(data).forecast(future(data).drop(columns="x"))
