"""What ETS computes, chooses, refuses and reports."""

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import beer, close, dated, load, means, monthly, one_warning, panel
from tslm import ETS, TSLM, DataError, FormulaError, TSLMError, model
from tslm.models.ets import fitting
from tslm.models.ets.forms import admissible

FORMS = [(error, trend, season) for error in "AM" for trend in ("N", "A", "Ad") for season in "NAM"]


def fixed(error, trend, season, response="y"):
    return ETS(f"{response} ~ error('{error}') + trend('{trend}') + season('{season}')")


def chosen(fit):
    return fit.glance()[".spec"].tolist()


def estimates(fit):
    return fit.tidy().set_index("term")["estimate"]


def widths(forecast):
    table = forecast.hilo(95)
    return (table["95%_upper"] - table["95%_lower"]).to_numpy()


def evolving(rows=60, seed=0):
    """Quarters whose level, slope and season all move."""
    rng = np.random.default_rng(seed)
    level = 200 + (1 + 0.4 * rng.normal(size=rows).cumsum() + 2 * rng.normal(size=rows)).cumsum()
    season = np.array([0.1, -0.05, -0.1, 0.05]) + 0.015 * rng.normal(size=(rows // 4, 4)).cumsum(axis=0)
    return pd.DataFrame({"t": pd.period_range("2000Q1", periods=rows, freq="Q"), "y": level * (1 + season.ravel())})


def by_the_book(y, terms, multiplied):
    """One-step forecasts in the book's component form. Where y is NaN, it is taken to be its forecast."""
    alpha, beta, gamma, phi = (terms.get(*each) for each in [("alpha",), ("beta", 0), ("gamma", 0), ("phi", 1)])
    level, slope, fitted = terms["l[0]"], terms.get("b[0]", 0), []
    seasons = [terms.get(f"s[{-back}]", 0) for back in (3, 2, 1, 0)]
    for value in y:
        base, season = level + phi * slope, seasons.pop(0)
        fitted.append(base * season if multiplied else base + season)
        value = fitted[-1] if np.isnan(value) else value
        new = alpha * (value / season if multiplied else value - season) + (1 - alpha) * base
        level, slope = new, beta / alpha * (new - level) + (1 - beta / alpha) * phi * slope
        seasons.append(gamma * (value / base if multiplied else value - base) + (1 - gamma) * season)
    return np.array(fitted)


@pytest.mark.parametrize("form", FORMS, ids="".join)
def test_fitted_values_forecasts_and_criteria_follow_the_books_equations(form):
    data = evolving()
    fit, y = fixed(*form).fit(data), data["y"].to_numpy()
    expected = by_the_book([*y, *[np.nan] * 9], estimates(fit), form[2] == "M")
    close(fit.fitted()[".fitted"], expected[:60])
    close(means(fit.forecast(h=9)), expected[60:])
    scales = expected[:60] if form[0] == "M" else 1
    innovations, size = (y - expected[:60]) / scales, len(estimates(fit)) - (form[2] != "N")
    close(fit.residuals()[".resid"], innovations)
    glance, log_lik = fit.glance().iloc[0], -30 * np.log(innovations @ innovations) - np.log(scales).sum()
    close(glance[["sigma2", "log_lik"]], [innovations @ innovations / (60 - size), log_lik])
    close(glance["AICc"], -2 * log_lik + 2 * (size + 1) * 60 / (60 - size - 2))
    close(glance[["MSE", "MAE"]], [np.mean((y - expected[:60]) ** 2), np.abs(innovations).mean()])


@pytest.mark.parametrize("form", [form for form in FORMS if form[2] != "M"], ids="".join)
def test_variances_are_the_published_ones(form):
    """Hyndman, Koehler, Ord and Snyder (2008), section 6.3."""
    fit = fixed(*form).fit(evolving())
    terms, sigma2, forecast = estimates(fit), fit.glance()["sigma2"][0], fit.forecast(h=11, approx_normal=True)
    steps, mean = np.arange(1, 11), means(forecast)
    c = terms["alpha"] + terms.get("beta", 0) * (terms.get("phi", 1.0) ** steps).cumsum()
    c += terms.get("gamma", 0) * (steps % 4 == 0)
    theta = []
    for each in mean:
        theta.append(each**2 + sigma2 * c[: len(theta)] ** 2 @ theta[::-1])
    variance = (1 + sigma2) * np.array(theta) - mean**2 if form[0] == "M" else sigma2 * np.r_[1, 1 + (c**2).cumsum()]
    close(widths(forecast), 2 * 1.959963984540054 * np.sqrt(variance))


@pytest.mark.parametrize("form", [("A", "A", "A"), ("M", "Ad", "M"), ("A", "N", "M")], ids="".join)
def test_steps_and_totals_have_the_spread_of_the_models_own_paths(form):
    data = evolving()
    fit, ahead = fixed(*form).fit(data), tslm.new_data(data, 11).iloc[[1, 2, 4, 5, 6, 7, 10]]
    paths, forecast = fit.generate(ahead, times=40_000, seed=1), fit.forecast(ahead)
    close(paths.groupby("t")[".sim"].std() * 3.92 / widths(forecast), 1, 0.01)
    years = paths.groupby([paths["t"].dt.year, ".rep"])[".sim"].sum().groupby(level=0).std()
    close(years * 3.92 / widths(forecast.total("year")), 1, 0.01)


def test_with_no_smoothing_it_is_a_regression_intervals_and_all():
    data = monthly(50)
    fit = model(
        data,
        ets=ETS("y ~ error('A') + trend('A', alpha = 0, beta = 0) + season('A', gamma = 0)"),
        lm=TSLM("y ~ trend() + season()"),
    )
    own, regression = (fit[name].forecast(h=14) for name in ("ets", "lm"))
    close(means(own), means(regression), 1e-4)
    fewer_df = np.sqrt((50 - 13) / (50 - 16))
    close(widths(own) / widths(regression), fewer_df, 1e-5)
    close(widths(own.total("year")) / widths(regression.total("year")), fewer_df, 1e-5)


def test_gaps_are_exact_for_a_level_and_slope():
    data = evolving().assign(y=lambda rows: rows["y"].mask(rows.index.isin([5, 20, 21, 22, 40, 55, 56, 57, 59])))
    fit = ETS("y ~ error('A') + trend('Ad', alpha = 0.4, beta = 0.2, phi = 0.9) + season('N')").fit(data)
    terms, steps, y = estimates(fit), np.arange(64), np.append(data["y"], [np.nan] * 4)
    reach = (0.9 ** (steps + 1)).cumsum()
    weights = np.tril(np.r_[1, 0.4 + 0.2 * reach][np.subtract.outer(steps, steps)])
    covariance, seen, ahead = weights @ weights.T, np.flatnonzero(~np.isnan(y)), steps[60:]
    mean, within = terms["l[0]"] + terms["b[0]"] * reach, covariance[np.ix_(seen, seen)]
    solved, across = np.linalg.solve(within, (y - mean)[seen]), covariance[np.ix_(ahead, seen)]
    squares = solved @ (y - mean)[seen]
    close(fit.glance()["log_lik"], -(len(seen) * np.log(squares) + np.linalg.slogdet(within)[1]) / 2)
    forecast = fit.forecast(h=4, approx_normal=True)
    close(means(forecast), mean[ahead] + across @ solved)
    variance = (covariance[np.ix_(ahead, ahead)] - across @ np.linalg.solve(within, across.T)).diagonal()
    close(widths(forecast), 2 * 1.959963984540054 * np.sqrt(variance * squares / (len(seen) - 5)))


def test_an_absent_row_is_a_missing_value_and_the_season_keeps_its_place():
    whole = beer()
    gone = whole.index[[0, 30, 31, 60]]
    absent, missing = ETS("Beer").fit(whole.drop(gone)), ETS("Beer").fit(whole.assign(Beer=whole["Beer"].drop(gone)))
    close(absent.forecast(h=8).hilo(), missing.forecast(h=8).hilo())
    close(means(absent.forecast(h=8)) / means(ETS("Beer").fit(whole).forecast(h=8)), 1, 0.005)


def test_a_season_that_was_never_seen_has_no_forecast():
    data = evolving().assign(y=lambda rows: rows["y"].mask(rows.index % 4 == 1))
    with one_warning("no value in the season of 1 row"):
        table = fixed("A", "A", "A").fit(data).forecast(h=4).hilo(95)
    assert table["95%_upper"].isna().tolist() == [False, True, False, False]
    assert (table["95%_upper"] / table[".mean"]).max() < 1.3


def test_the_season_follows_the_local_clock():
    times = pd.date_range("2021-03-10", "2021-03-27 12:00", freq="h", tz="Europe/London")
    later = pd.date_range("2021-03-12", periods=450, freq="h", tz="Europe/London")
    frames = [dated(each).assign(id=number) for number, each in enumerate([times, later])]
    data = pd.concat(frames).assign(y=lambda rows: rows["y"] + 50 * (rows["t"].dt.hour == 8))
    table = ETS("y").fit(data, key="id").forecast(h=48).to_frame()
    assert table.sort_values(".mean").groupby("id").tail(2)["t"].dt.hour.tolist() == [8] * 4


def test_admissible_models_are_those_whose_errors_forget_the_first_states():
    rng = np.random.default_rng(0)
    alpha = rng.random(300)
    smoothing = np.column_stack(
        [alpha, alpha * rng.random(300), (1 - alpha) * rng.random(300), rng.uniform(0.8, 1, 300)]
    )
    forgets = []
    for alpha, beta, gamma, phi in smoothing:
        moves, reading, gains = np.zeros((14, 14)), np.r_[1, phi, np.eye(12)[-1]], np.r_[alpha, beta, gamma, [0] * 11]
        moves[:2, :2], moves[2:, 2:] = [[1, phi], [0, phi]], np.roll(np.eye(12), 1, axis=0)
        forgets.append(np.abs(np.linalg.eigvals(moves - np.outer(gains, reading))).max() < 1 + 1e-9)
    assert 20 < sum(forgets) < 280
    assert admissible(smoothing, 12).tolist() == forgets


def test_the_report_and_glance_are_fables():
    spec = ETS('Passengers ~ error("A") + trend("Ad", phi = 0.9, alpha = 0.5) + season("N")')
    fit = spec.fit(load("aus_airpassengers"))
    in_r = [5.360232, -127.2919, 262.5838, 263.5362, 269.9844, 4.789995, 1.501535]
    close(fit.glance().drop(columns="AMSE").iloc[0, 2:], in_r, 1e-3)
    assert list(fit.glance())[1:] == [".spec", "sigma2", "log_lik", "AIC", "AICc", "BIC", "MSE", "AMSE", "MAE"]
    lines = fit.report().splitlines()
    assert [lines[1], *lines[4:6], lines[7]] == [
        "Model: ETS(A,Ad,N)",
        "Smoothing parameters:",
        "  alpha = 0.5",
        "  phi   = 0.9",
    ]
    assert lines[10].split() == ["l[0]", "b[0]"]
    assert "<ETS(A,Ad,N)>" in repr(fit)


def test_the_squared_error_can_be_minimised_instead():
    formula, data = 'Passengers ~ error("M") + trend("A") + season("N")', load("aus_airpassengers")
    glance = ETS(formula, opt_crit="mse").fit(data).glance().iloc[0]
    close(glance[["MSE", "AMSE", "AICc"]], [3.940923, 7.903152, 244.4185], 1e-3)  # R's
    assert glance["MSE"] < ETS(formula).fit(data).glance()["MSE"][0]


@pytest.mark.parametrize("ic", ["AICc", "AIC", "BIC"])
def test_the_choice_is_the_best_of_the_fixed_forms(ic):
    data = load("tourism").query("State == 'Tasmania'")
    forms = {"".join(form): fixed(*form, "Trips") for form in FORMS if form[::2] != ("A", "M")}
    with one_warning("need positive values"):
        every = model(data, **forms)
    close(ETS("Trips", ic=ic).fit(data).glance()[ic], every.best(ic).glance()[ic], 1e-4)


def test_ranges_and_restrict_are_kept():
    terms = estimates(ETS("y ~ trend('Ad', alpha_range = c(0.2, 0.3), phi_range = c(0.5, 0.6))").fit(evolving()))
    assert 0.2 <= terms["alpha"] <= 0.3 and 0.5 <= terms["phi"] <= 0.6
    assert terms["beta"] <= terms["alpha"] <= 1 - terms["gamma"] + 1e-12
    data = evolving().assign(y=lambda rows: (rows.index + 20) * np.resize([1, 2, 3, 2], 60) + np.sin(rows.index**2))
    assert [chosen(ETS("y ~ error('A')", restrict=each).fit(data))[0][-2] for each in (True, False)] == ["A", "M"]


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_units_change_no_model(unit):
    data = evolving()
    fits = [ETS("y").fit(each) for each in (data, data.assign(y=data["y"] * unit))]
    assert chosen(fits[0]) == chosen(fits[1])
    close(fits[0].forecast(h=4).hilo().iloc[:, 2:], fits[1].forecast(h=4).hilo().iloc[:, 2:] / unit, 1e-5)


def test_neighbours_and_cores_change_no_model(monkeypatch):
    data = panel(4)
    alone = pd.concat(ETS("y").fit(rows, key="id").glance() for _, rows in data.groupby("id"))
    monkeypatch.setattr(fitting, "_WORK_A_SECOND", 1)
    for cores in (1, 2):
        monkeypatch.setattr(tslm.options, "cores", cores)
        close(ETS("y").fit(data, key="id").glance(), alone, 1e-6)


@pytest.mark.parametrize("y", [[5.0] * 30, [0.0] * 30, [3.0, 4, 2, 5], [3.0, -4, 2]])
def test_a_constant_or_short_series_gets_the_simplest_model(y):
    fit = ETS("y").fit(monthly(len(y)).assign(y=y))
    assert chosen(fit) == ["ETS(A,N,N)"]
    table = fit.forecast(h=2).hilo(95)
    assert table[".mean"].between(min(y) - 1e-9, max(y) + 1e-9).all() and table["95%_upper"].notna().all()


def test_zeros_leave_only_additive_models():
    data = evolving().assign(y=lambda rows: rows["y"].mask(rows.index == 3, 0))
    assert "M" not in chosen(ETS("y").fit(data))[0]
    with pytest.raises(DataError, match="need positive values, but y is 0 at 2000 Q4"):
        ETS("y ~ error('M')").fit(data)


def test_a_long_season_is_used_only_if_asked_for():
    data = load("us_gasoline").tail(220)
    with one_warning("ETS has no season here: the period is 52.18"):
        assert chosen(ETS("Barrels").fit(data))[0].endswith("N)")
    assert len(estimates(fixed("A", "N", "A", "Barrels").fit(data))) == 55


def test_a_refit_keeps_the_smoothing_and_finds_first_states_only_for_another_start():
    data = evolving()
    fit = fixed("M", "A", "M").fit(data[:48])
    close(fit.refit(data).fitted()[".fitted"], by_the_book(data["y"], estimates(fit), True))
    later = fit.refit(data[17:])
    close(means(later.forecast(h=4)) / means(fit.refit(data).forecast(h=4)), 1, 0.005)
    assert later.residuals()[".resid"][:4].abs().max() < 0.05
    assert chosen(ETS("y").fit(data[:8]).refit(data, reestimate=True)) == chosen(ETS("y").fit(data[:8]))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x", "no predictors. For those, give the formula to ARIMA"),
        ("y ~ trend('M')", "no multiplicative trend"),
        ("y ~ season(12)", "The first argument is the method"),
        ("y ~ trend('A', alpha = 2)", "`alpha` must be one number from 0 to 1"),
        ("y ~ trend(phi_range = c(0.9, 0.8))", "two rising numbers"),
        ("y ~ trend('A', alpha = 0.1, beta = 0.5)", "`beta` cannot be above `alpha`"),
        ("y ~ trend(alpha = 0.7) + season('A', gamma = 0.5)", "`gamma` cannot be above"),
        ("y ~ trend() + trend('A')", "only once"),
        ("y ~ season('A', period = 2.5)", "not whole"),
        ("y ~ season('A', period = 400)", "the limit is 168"),
        ("y ~ trend(alpha = x)", "must be a constant"),
    ],
)
def test_mistakes_in_the_formula(formula, message):
    with pytest.raises(FormulaError, match=message):
        ETS(formula).fit(monthly())


def test_other_mistakes():
    with pytest.raises(DataError, match="No model with these smoothing parameters is stable"):
        ETS("y ~ trend('A', alpha = 0.6, beta = 0.6) + season('A', gamma = 0.4)").fit(monthly())
    with pytest.raises(DataError, match="fewer values than the model has states"):
        fixed("A", "A", "A").fit(monthly(9))
    with pytest.raises(TSLMError, match="different families"):
        model(monthly(), ETS("y"), TSLM("y ~ x")).best()
    with pytest.raises(FormulaError, match="give the formula to ETS"):
        TSLM("y ~ error('A')").fit(monthly())
