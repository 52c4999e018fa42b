"""Weights and discounts, where they meet faded levels, lags and comparisons."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, fit, future, means, monthly, one_warning, panel


def seasons(first_label, seed=0):
    """Daily data whose winter level, last seen 334 days before the end, is first or last in order."""
    days = pd.date_range("2021-01-01", "2023-12-31")
    y = 100 + 50 * (days.month == 1) + 9 * (days.year - 2021) + np.random.default_rng(seed).normal(0, 5, len(days))
    return pd.DataFrame({"t": days, "y": y, "g": np.where(days.month == 1, first_label, days.strftime("m%m"))})


def ahead(*labels):
    return pd.DataFrame({"t": pd.date_range("2024-01-01", periods=len(labels)), "g": labels})


@pytest.mark.parametrize("label", ["a", "z"])
@pytest.mark.parametrize("discount", [0.99, 0.95, 0.9])
def test_a_level_seen_long_ago_keeps_its_effect(label, discount):
    data, labels = seasons(label), [label, "m02", "m12"]
    weights = pd.Series([Fraction(discount) ** back for back in range(len(data))][::-1])
    exact = [
        (weights * data["y"].map(Fraction))[data["g"] == each].sum() / weights[data["g"] == each].sum()
        for each in labels
    ]
    close(means(fit("y ~ g", data, discount=discount).forecast(ahead(*labels))), exact, 1e-6)


@pytest.mark.parametrize("formula", ["y ~ g + trend()", "y ~ g + season() + fourier(K = 1)", "y ~ g * sin(trend())"])
def test_a_labels_spelling_changes_no_discounted_forecast(formula):
    tables = []
    for label in "az":
        data = pd.concat(seasons(label, seed).iloc[seed:].assign(id=seed) for seed in range(3))
        tables.append(fit(formula, data, discount=0.9).forecast(ahead(label, "m12")).hilo())
    close(*tables, 1e-5)


@pytest.mark.parametrize("label", ["a", "z"])
def test_a_level_of_which_nothing_is_left_is_unknown(label):
    model = fit("y ~ g", seasons(label), discount=0.7)
    with one_warning("discount leaves nothing"):
        assert np.isnan(means(model.forecast(ahead(label, "m12")))).tolist() == [True, False]
    assert np.isnan(model.fitted()[".fitted"][0]) and np.isfinite(model.glance()["CV"].item())


def test_a_discount_counts_from_the_last_value():
    data = monthly(400)
    idle = data.assign(y=data["y"].mask(data.index >= 100))
    close(fit("y ~ x", idle, discount=0.8).tidy(), fit("y ~ x", data.head(100), discount=0.8).tidy())


@pytest.mark.parametrize("weight", [1.0, 7.0])
def test_equal_weights_change_no_recursive_forecast(weight):
    data = panel(4).assign(w=weight)
    data = data.drop(data.groupby("id").nth(-3).index)
    later = future(data, 8).assign(w=weight)
    later = later.drop(later.groupby("id").nth(2).index).iloc[:-2]
    plain, weighted = (fit("y ~ lag(y, c(1, 3))", data, weights=each).forecast(later) for each in (None, "w"))
    close(weighted.hilo().drop(columns="w"), plain.hilo())
    close(weighted.total().hilo(), plain.total().hilo())
    assert weighted.total().hilo().notna().all().all()


def test_best_compares_the_weights_and_not_their_text():
    def best(*specs):
        return tslm.model(monthly(), **dict(zip("ab", specs))).best()

    with pytest.raises(tslm.TSLMError, match="weight the rows differently"):
        best(*(tslm.TSLM("y ~ x", weights="x^p", env={"p": power}) for power in (1, -3)))
    assert best(tslm.TSLM("y ~ z", weights="x^2"), tslm.TSLM("y ~ x", weights="x * x")).models == ["b"]
