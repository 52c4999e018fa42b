"""Searches for predictors and checks of the model, against brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, fit, future, least_squares, load, monthly, panel
from tslm import TSLM, FormulaError, all_subsets, best_subset, stepwise

TERMS = ["trend()", "x", "z", "kind", "fourier(K = 1)", "x:kind"]
FULL = "y ~ " + " + ".join(TERMS)
CRITERIA = ["AICc", "AIC", "BIC", "CV", "adj_r_squared"]


def noisy(seed):
    data = monthly(30, seed)
    return data.assign(y=data["y"] + np.random.default_rng(seed + 50).normal(0, 4, 30))


def loss_by_hand(data, terms, by):
    angle, dummies = 2 * np.pi * np.arange(len(data)) / 12, [1.0 * (data["kind"] == level) for level in "bc"]
    columns = {"trend()": [np.arange(len(data))], "x": [data["x"]], "z": [data["z"]], "kind": dummies}
    columns |= {"fourier(K = 1)": [np.cos(angle), np.sin(angle)], "x:kind": [data["x"] * each for each in dummies]}
    design = np.column_stack([np.ones(len(data)), *(each for term in terms for each in columns[term])])
    hat, y, (n, k) = design @ np.linalg.pinv(design), data["y"].to_numpy(), design.shape
    errors = y - hat @ y
    aic = n * np.log(errors @ errors / n) + 2 * (k + 1)
    return {
        "AIC": aic,
        "AICc": aic + 2 * (k + 1) * (k + 2) / (n - k - 2),
        "BIC": aic + (k + 1) * (np.log(n) - 2),
        "CV": np.mean((errors / (1 - hat.diagonal())) ** 2),
        "adj_r_squared": errors @ errors / (n - k) / y.var(ddof=1) - 1,
    }[by]


def brute_force(data, by):
    """The loss of each subset that keeps an interaction's main effects."""
    subsets = [each for size in range(7) for each in itertools.combinations(TERMS, size)]
    subsets = [each for each in subsets if "x:kind" not in each or {"x", "kind"} <= set(each)]
    return {frozenset(each): loss_by_hand(data, each, by) for each in subsets}


@pytest.mark.parametrize("by", CRITERIA)
@pytest.mark.parametrize("seed", range(3))
def test_searches_equal_brute_force(seed, by):
    data, sign = noisy(seed), -1 if by == "adj_r_squared" else 1
    losses = brute_force(data, by)
    close(sign * best_subset(FULL, by).fit(data).glance()[by], min(losses.values()))
    close(np.sort(sign * all_subsets(data, FULL)[by]), sorted(losses.values()))
    for direction in ("backward", "forward", "both"):
        now = frozenset() if direction == "forward" else frozenset(TERMS)
        while True:
            allowed = {"backward": now.__gt__, "forward": now.__lt__, "both": now.__ne__}[direction]
            step = min([now, *(each for each in losses if len(each ^ now) == 1 and allowed(each))], key=losses.get)
            if step == now:
                break
            now = step
        close(sign * stepwise(FULL, direction, by).fit(data).glance()[by], losses[now])


@pytest.mark.parametrize("by", ["AICc", "CV"])
@pytest.mark.parametrize("seed", range(6))
def test_stepwise_among_redundant_terms_stops_where_no_step_helps(seed, by):
    rng, names = np.random.default_rng(seed), [f"x{number}" for number in range(14)]
    data = pd.DataFrame(rng.normal(size=(40, 14)), columns=names).assign(t=np.arange(40))
    data = data.assign(x3=data["x0"] + data["x1"], x9=2 * data["x12"], kind=rng.choice(list("abc"), 40))
    data = data.assign(x5=1.0 * (data["kind"] == "b"), y=data["x3"] + data["x9"] + rng.normal(size=40))
    data["y"] += 2 * data["x5"]
    found = stepwise("y ~ . - t", "both", by).fit(data, "t")
    assert found.tidy()["estimate"].notna().all()
    chosen = set(found.vif()["term"])
    neighbours = {term: TSLM("y ~ " + " + ".join(chosen ^ {term})) for term in [*names, "kind"]}
    assert tslm.model(data, index="t", **neighbours).glance()[by].min() >= found.glance()[by].item() - 1e-9


@pytest.mark.parametrize("spec", [stepwise(FULL, "both"), best_subset(FULL), best_subset(FULL, "CV")], ids=str)
def test_each_series_chooses_for_itself(spec):
    data = pd.concat([noisy(seed).iloc[seed % 3 :].assign(id=seed) for seed in range(12)])
    together = spec.fit(data, key="id").tidy()
    assert together.groupby("id")["term"].agg(tuple).nunique() > 2
    for seed in (0, 4, 11):
        close(together[together["id"] == seed], spec.fit(data[data["id"] == seed], key="id").tidy())


def test_a_row_of_all_subsets_is_its_formulas_fit():
    data = monthly()
    table = all_subsets(data, "log(y) ~ (z > 0) + offset(z / 100) + season() + x")
    assert table.columns.tolist() == ["formula", "z > 0", "season()", "x", "adj_r_squared", "CV", "AIC", "AICc", "BIC"]
    assert table["AICc"].is_monotonic_increasing
    close(table.iloc[:, 4:], tslm.model(data, *map(TSLM, table["formula"])).glance()[table.columns[4:]])


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
def test_a_wide_term_enters_as_its_columns_would():
    data = monthly(200)
    data = data.assign(y=data["y"] + 9 * (data.index % 40 == 3), first=1.0 * (data.index % 40 == 0))
    formula = "y ~ first + trend() + season(40) + fourier(40, 2) + x"
    table = all_subsets(data, formula)
    close(table.iloc[:, -5:], tslm.model(data, *map(TSLM, table["formula"])).glance()[table.columns[-5:]])
    for by in ("AICc", "CV"):
        close(best_subset(formula, by).fit(data).glance()[by], table[by].min())
        assert stepwise(formula, "both", by).fit(data).glance()[by].item() in map(pytest.approx, table[by])


def test_searches_use_the_rows_that_all_candidates_have():
    data = monthly()
    data.loc[:9, "z"] = np.nan
    close(all_subsets(data, "y ~ x + z"), all_subsets(data[10:], "y ~ x + z"))
    close(stepwise("y ~ x + z", by="BIC").fit(data).glance(), fit("y ~ x", data[10:]).glance())


def test_only_the_kept_predictors_are_needed_later():
    data = monthly()
    chosen, plain = (
        stepwise("y ~ trend() + x + z + lag(y, 2):flag", by="BIC").fit(data),
        fit("y ~ trend() + x", data[2:]),
    )
    close(chosen.forecast(future(data)[["t", "x"]]).hilo(), plain.forecast(future(data)).hilo())
    close(chosen.refit(data[["t", "y", "x"]], reestimate=True).tidy(), fit("y ~ trend() + x", data).tidy())
    assert all(text in chosen.report() for text in ("- z", "Kept: trend(), x", "p-values below are too small"))


@pytest.mark.parametrize("search", [stepwise, best_subset])
def test_a_term_that_adds_nothing_is_not_kept(search):
    data = monthly().assign(copy=lambda frame: frame["x"])
    assert search("y ~ trend() + x + copy").fit(data).tidy()["term"].tolist() == ["(Intercept)", "trend()", "x"]
    assert search("y ~ z + x + kind").fit(data.assign(y=3 * data["x"])).tidy()["term"].tolist() == ["(Intercept)", "x"]
    assert np.isfinite(search("y ~ season() + x + z").fit(data.head(9)).glance()["AICc"].item())


def test_a_search_past_the_limit_points_to_stepwise():
    data = monthly().assign(**{f"x{number}": number for number in range(21)})
    for call in (
        lambda: best_subset("y ~ .").fit(data),
        lambda: all_subsets(data, "y ~ ."),
        lambda: best_subset("y ~ a*b*c*d*e"),
    ):
        with pytest.raises(FormulaError, match=r"stepwise\(\)"):
            call()


@pytest.mark.parametrize("seed", range(5))
def test_cv_is_leave_one_out_refitting(seed):
    data = monthly(20, seed)
    errors = [
        data["y"][at] - fit("y ~ x + kind", data.drop(at)).forecast(data.loc[[at]]).to_frame()[".mean"][0]
        for at in data.index
    ]
    close(fit("y ~ x + kind", data).glance()["CV"], np.mean(np.square(errors)))
    assert fit('y ~ spike("2010 May")', data).glance()["CV"].item() == np.inf


def test_newey_west_pairs_rows_by_time():
    data = monthly(100).drop([5, 50, 51])
    coefficients, _, inverse = least_squares([data["x"]], data["y"])
    design = np.column_stack([np.ones(97), data["x"]])
    scores = design * (data["y"].to_numpy() - design @ coefficients)[:, None]
    kernel = np.maximum(1 - np.abs(np.subtract.outer(data.index.to_numpy(), data.index.to_numpy())) / 4, 0)
    model = fit("y ~ x", data)
    close(model.tidy(vcov="newey-west")["std.error"], np.sqrt(np.diag(inverse @ scores.T @ kernel @ scores @ inverse)))
    assert "Newey-West, lag 3" in model.report(vcov="newey-west")


def test_default_lags_are_the_books():
    assert fit("y ~ 1", monthly(200)).ljung_box()["lag"].item() == 24
    assert fit("y ~ 1", monthly(40)).ljung_box()["lag"].item() == 8
    assert TSLM("Minutes").fit(load("boston_marathon")).ljung_box()["lag"].tolist() == [10, 8, 9, 1, 8]
    assert len(TSLM("Passengers").fit(load("aus_airpassengers")).acf()) == 16


def test_vif_is_infinite_for_a_redundant_term():
    data = panel(2).assign(twice=lambda frame: 2 * frame["x"])
    table = fit("y ~ x + z + twice", data).vif().query("id == 's00'")
    close(table["vif"], [1 / (1 - data.query("id == 's00'")[["x", "z"]].corr().iloc[0, 1] ** 2)] * 2 + [np.inf])
