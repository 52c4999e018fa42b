"""Every public call, on one short series and on 10,000 with shuffled rows, text keys and ragged starts."""

import io
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import tslm
from benchmarks.jobs import grid
from benchmarks.timing import best_time, header, row, seconds

_SPECS = {
    "lagged": tslm.TSLM("y ~ trend() + season() + x + lag(y)"),
    "logged": tslm.TSLM("log(y) ~ trend() + fourier(K=2) + lag(x) + kind"),
    "naive": tslm.SNAIVE("y"),
}
_FORMULAS = [
    "y ~ trend() + season()",
    "y ~ trend() * season()",
    'y ~ trend(knots = "2016 Jan") + spike("2017 Mar") + step("2018 Jun")',
    'y ~ holiday("US") + easter() + trading_days() + factor(quarter())',
    'y ~ holiday("US", each = TRUE) + trading_days("NYSE")',
    'y ~ holiday("US", name = "Thanksgiving Day", window = -5:5)',
    "y ~ ns(x, 4) + bs(trend(), df = 5)",
    "log(resp(y) / days_in_month()) ~ trend() + lag(y)",
    "y ~ poly(x, 3) + scale(x):kind",
    "y ~ lag(x, 0:3) + difference(x, 12)",
    "y ~ lag(y, c(1, 12)) + x",
    "box_cox(y, 0.3) ~ I(pmax(x, 0)) + ifelse(x > 1, 1, 0)",
]


def _data(series: int) -> pd.DataFrame:
    rng, data = np.random.default_rng(6), grid(series, pd.period_range("2010-01", periods=120, freq="M"))
    data["x"], data["kind"] = rng.normal(size=len(data)), rng.choice(["low", "mid", "high"], len(data))
    data["y"] = np.where(rng.random(len(data)) < 0.01, np.nan, 50 + data["x"] + rng.normal(size=len(data)))
    late = np.tile(np.arange(120), series) >= rng.integers(0, 48, series).repeat(120)
    return data[late].sample(frac=1, random_state=0)


def _calls(data: pd.DataFrame) -> dict[str, Callable[[], Any]]:
    at: dict[str, Any] = {"index": "time", "key": "id"}
    train = tslm.filter_index(data, end="2018", **at)
    future = tslm.new_data(train, 12).assign(x=0.5, kind="mid")
    fit = tslm.model(train, **_SPECS, **at)
    forecast, lagged = fit.forecast(future), fit["lagged"]
    scores, plans = forecast.accuracy(data), tslm.scenarios(a=future, b=future.assign(x=1))
    choice = "y ~ trend() + season() + x + lag(x) + kind"

    def drawn(figure: Any) -> None:
        figure.savefig(io.BytesIO())

    calls: dict[str, Callable[[], Any]] = {
        "tsibble": lambda: tslm.tsibble(data, **at),
        "filter_index": lambda: tslm.filter_index(data, end="2018", **at),
        "fill_gaps": lambda: tslm.fill_gaps(data, **at),
        "new_data": lambda: tslm.new_data(data, 12, **at),
        "stretch_tsibble": lambda: tslm.stretch_tsibble(data, 60, 24, **at),
        "guerrero": lambda: tslm.guerrero(data, "y", **at),
        "model": lambda: tslm.model(data, **_SPECS, **at),
        **{name: getattr(fit, name) for name in ("tidy", "glance", "augment", "fitted", "residuals", "model_matrix")},
        **{
            name: getattr(fit, name) for name in ("accuracy", "acf", "ljung_box", "breusch_godfrey", "vif", "influence")
        },
        "components": fit.components,
        "effect": lambda: fit["logged"].effect("kind"),
        "anova": fit.anova,
        "tidy, Newey-West": lambda: fit.tidy(vcov="newey-west"),
        "filter and report": lambda: lagged.filter(id="item0000000").report(),
        "forecast and hilo": lambda: fit.forecast(future).hilo(),
        "two scenarios": lambda: fit.forecast(plans).hilo(),
        "bootstrap, 1,000 paths": lambda: fit.forecast(future, bootstrap=True, times=1000).hilo(),
        "generate, 10 paths": lambda: fit.generate(future, times=10),
        "total, exact": lambda: lagged.forecast(future).total("quarter").hilo(),
        "total, 5,000 paths": lambda: fit["logged"].forecast(future).total("quarter").hilo(),
        "forecast components": forecast.components,
        "an unknown predictor, 1,000 paths": lambda: lagged.forecast(
            h=12, predictors=[tslm.MEAN("x")], times=1000
        ).hilo(),
        "aggregate": lambda: forecast.aggregate().hilo(),
        "forecast accuracy": lambda: forecast.accuracy(data),
        "winkler, CRPS and qs": lambda: forecast.accuracy(data, ["winkler", "CRPS", "qs"]),
        "cross_validate, 4 origins": lambda: tslm.cross_validate(data, **_SPECS, origins=4, h=6, **at).accuracy(data),
        "best": lambda: fit.best("RMSE", scores),
        "refit": lambda: fit.refit(data),
        "interpolate": lambda: lagged.interpolate(data),
        "stepwise": lambda: tslm.stepwise(choice).fit(data, **at),
        "best_subset": lambda: tslm.best_subset(choice).fit(data, **at),
        "all_subsets": lambda: tslm.all_subsets(data, choice, **at),
        "pickle and load": lambda: pickle.loads(pickle.dumps((fit, forecast))),
        "autoplot": lambda: drawn(tslm.autoplot(data, "y", **at)),
        "plot": lambda: drawn(forecast.plot(data)),
        "plot_components": lambda: drawn(lagged.plot_components()),
        "plot_residuals": lambda: drawn(lagged.plot_residuals()),
    }
    for formula in _FORMULAS:
        calls[f"`{formula}`"] = lambda formula=formula: tslm.TSLM(formula).fit(train).forecast(future).hilo()
    return calls


def wide() -> None:
    one, many = _calls(_data(1)), _calls(_data(10_000))
    header("Call", "1 series", "10,000 series")
    for name in one:
        row(name, *(seconds(best_time(calls[name], 0.2)[0]) for calls in (one, many)))
