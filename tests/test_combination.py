"""Weighted means of models."""

import numpy as np
import pytest

from tests.helpers import close, future, means, monthly, one_warning, panel
from tslm import ETS, MEAN, NAIVE, TSLM, DataError, TSLMError, combination_model, model

MEMBERS = {"a": TSLM("log(y) ~ trend() + x"), "b": NAIVE("y"), "c": ETS("sqrt(y) ~ season('N')")}


def numbers_of(table):
    return table.filter(regex=r"mean|%|fitted").to_numpy()


@pytest.mark.parametrize(
    "table",
    [
        lambda fit, ahead: fit.forecast(ahead).hilo(),
        lambda fit, ahead: fit.forecast(ahead, bootstrap=True, times=200, seed=1).quantile([0.1, 0.5]),
        lambda fit, ahead: fit.forecast(ahead).total("quarter").hilo(),
        lambda fit, ahead: fit.fitted().query("t > '2014-06'"),
    ],
)
def test_means_quantiles_and_fitted_values_are_the_members_weighted(table):
    data = panel(3)
    fit = model(data, mix=combination_model(*MEMBERS.values(), weights=[5, 3, 2]), **MEMBERS, key="id")
    mix, a, b, c = (numbers_of(table(fit[name], future(data))) for name in fit.models)
    close(mix, 0.5 * a + 0.3 * b + 0.2 * c)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_paths_have_the_intervals_though_the_members_errors_grow_differently(bootstrap):
    data = monthly(300)
    fit, ahead = combination_model(*MEMBERS.values()).fit(data), future(data, 12)
    paths = fit.generate(ahead, times=30_000, seed=0, bootstrap=bootstrap)
    bounds = fit.forecast(ahead).quantile([0.1, 0.9])[["10%", "90%"]].to_numpy()
    found = paths.groupby("t")[".sim"].quantile([0.1, 0.9]).unstack().to_numpy()
    assert (np.abs(found - bounds) < 0.03 * np.diff(bounds)).all()


def test_a_series_for_which_a_member_fails_uses_the_rest():
    data = panel(2, ragged=False).assign(y=lambda rows: rows["y"].mask(rows.index == 3, 0))
    fit = combination_model(MEAN("log(y)"), NAIVE("y")).fit(data, key="id")
    assert fit.failures.empty
    assert fit.tidy()["estimate"].tolist() == [0, 1, 0.5, 0.5]
    assert fit.glance()[".spec"].tolist() == ["NAIVE", "MEAN + NAIVE"]
    close(fit.forecast(h=3).hilo()[:3], NAIVE("y").fit(data, key="id").forecast(h=3).hilo()[:3])
    assert fit.generate(h=2, times=20)[".sim"].notna().all()
    assert "Not fitted: log(y) cannot be taken at 2010 Apr" in fit.filter(id="s00").report()
    with pytest.raises(DataError, match="cannot be taken at 2010 Apr"):
        combination_model(MEAN("log(y)"), NAIVE("log(y)")).fit(data[:72])


def test_the_other_members_stand_in_where_one_has_no_forecast():
    data = monthly()
    ahead = future(data, 3).assign(x=[5, np.nan, 5])
    fit = model(data, mix=combination_model(TSLM("y ~ x"), MEAN("y")), mean=MEAN("y"))
    with one_warning("A member of mix: `x` is missing .* The other members stand in"):
        forecast = fit["mix"].forecast(ahead)
    close(forecast.hilo().filter(regex="mean|%")[1:2], fit["mean"].forecast(ahead).hilo()[1:2])
    close(means(forecast.total()), means(forecast).sum())
    with one_warning("stand in"):
        assert fit["mix"].generate(ahead, times=20)[".sim"].notna().all()


def test_a_member_that_fails_on_later_data_is_left_out():
    data = monthly()
    later = data.assign(y=data["y"].mask(data.index == 40, 0))
    fit = combination_model(MEAN("log(y)"), NAIVE("y")).fit(data[:30])
    for reestimate in (False, True):
        close(means(fit.refit(later, reestimate).forecast(h=1)), data["y"].iloc[-1])


def test_a_member_that_fits_exactly_whatever_the_data_is_left_out():
    data = monthly(3)
    close(
        combination_model(TSLM("y ~ poly(trend(), 2)"), MEAN("y")).fit(data).forecast(h=2).hilo(),
        MEAN("y").fit(data).forecast(h=2).hilo(),
    )


def test_combinations_nest():
    data, (a, b, c) = monthly(), MEMBERS.values()
    fits = (
        each.fit(data)
        for each in (combination_model(combination_model(a, b), c), combination_model(a, b, c, weights=[1, 1, 2]))
    )
    close(*(each.refit(data).forecast(future(data)).total().hilo() for each in fits))


def test_a_member_in_the_same_call_is_fitted_once(monkeypatch):
    trained, train = [], TSLM.train
    monkeypatch.setattr(TSLM, "train", lambda spec, data: trained.append(spec.env["K"]) or train(spec, data))

    def waves(pairs):
        return TSLM("y ~ fourier(K = K)", env={"K": pairs})

    model(
        monthly(), mix=combination_model(waves(1), waves(2)), one=waves(1), more=combination_model(waves(2), waves(3))
    )
    assert trained == [1, 2, 3]


def test_a_combination_needs_every_members_predictors():
    with pytest.raises(DataError, match="future values of `x`"):
        combination_model(NAIVE("y"), TSLM("y ~ x")).fit(monthly()).forecast(h=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: combination_model(MEAN("y")), "at least two"),
        (lambda: combination_model(MEAN("y"), "y ~ x"), "A member is not a model"),
        (lambda: combination_model(MEAN("y"), NAIVE("y"), weights=[1]), "must be 2 numbers"),
        (lambda: combination_model(MEAN("y"), NAIVE("y"), weights=[2, -1]), "none negative"),
        (lambda: combination_model(MEAN("y"), MEAN("log(x)")).fit(monthly()), "forecasts y and MEAN.* forecasts x"),
        (lambda: combination_model(MEAN("y"), NAIVE("y")).fit(monthly()).best(), "combinations have no criteria"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(TSLMError, match=message):
        call()
