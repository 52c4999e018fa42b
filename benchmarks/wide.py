"""Every public call, on one short series, on 10,000, with wide models and on a long history."""

import functools
import io
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tslm
from benchmarks.jobs import grid
from benchmarks.timing import best_time, header, row, seconds


@dataclass(frozen=True)
class _Shape:
    series: int
    times: pd.Index
    season: str = "season()"
    waves: str = "fourier(K=2)"
    total: str = "quarter"


_MONTHS = pd.period_range("2010-01", periods=120, freq="M")
_SHAPES = {
    "1 series": _Shape(1, _MONTHS),
    "10,000 series": _Shape(10_000, _MONTHS),
    "Wide": _Shape(
        100, pd.date_range("2019-01-07", periods=2016, freq="h"), 'season("week")', 'fourier("week", 40)', "day"
    ),
    "Long": _Shape(
        1, pd.date_range("2010-01-04", periods=500_000, freq="30min"), 'season("day")', 'fourier("day", 2)', "day"
    ),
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


def _data(shape: _Shape) -> pd.DataFrame:
    """Shuffled rows, text keys, ragged starts, a factor and 1% missing values."""
    rng, data, length = np.random.default_rng(6), grid(shape.series, shape.times), len(shape.times)
    data["x"], data["kind"] = rng.normal(size=len(data)), rng.choice(["low", "mid", "high"], len(data))
    data["y"] = np.where(rng.random(len(data)) < 0.01, np.nan, 50 + data["x"] + rng.normal(size=len(data)))
    late = np.tile(np.arange(length), shape.series) >= rng.integers(0, 48, shape.series).repeat(length)
    return data[late].sample(frac=1, random_state=0)


def _calls(shape: _Shape, path: Path) -> dict[str, Callable[[], Any]]:
    at: dict[str, Any] = {"index": "time", "key": "id"}
    specs = {
        "lagged": tslm.TSLM(f"y ~ trend() + {shape.season} + x + lag(y)"),
        "logged": tslm.TSLM(f"log(y) ~ trend() + {shape.waves} + lag(x) + kind"),
        "naive": tslm.SNAIVE("y"),
    }
    data, end, length = _data(shape), shape.times[-13], len(shape.times)
    train, latest = tslm.filter_index(data, end=end, **at), data[data["time"] > end]
    future = tslm.new_data(train, 12).assign(x=0.5, kind="mid")
    fit = tslm.model(train, **specs, **at)
    forecast, lagged = fit.forecast(future), fit["lagged"]
    scores, plans = forecast.accuracy(data), tslm.scenarios(a=future, b=future.assign(x=1))
    choice = f"y ~ trend() + {shape.season} + x + lag(x) + kind"

    def drawn(figure: Any) -> None:
        figure.savefig(io.BytesIO())

    calls: dict[str, Callable[[], Any]] = {
        "tsibble": lambda: tslm.tsibble(data, **at),
        "filter_index": lambda: tslm.filter_index(data, end=end, **at),
        "fill_gaps": lambda: tslm.fill_gaps(data, **at),
        "new_data": lambda: tslm.new_data(data, 12, **at),
        "stretch_tsibble": lambda: tslm.stretch_tsibble(data, length // 2, length // 5, **at),
        "guerrero": lambda: tslm.guerrero(data, "y", **at),
        **{name: functools.partial(getattr(tslm, name), data, "y", **at) for name in ("ACF", "PACF", "unitroot")},
        "CCF": lambda: tslm.CCF(data, "y", "x", **at),
        "model": lambda: tslm.model(data, **specs, **at),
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
        "total, exact": lambda: lagged.forecast(future).total(shape.total).hilo(),
        "total, 5,000 paths": lambda: fit["logged"].forecast(future).total(shape.total).hilo(),
        "forecast components": forecast.components,
        "an unknown predictor, 1,000 paths": lambda: lagged.forecast(
            h=12, predictors=[tslm.MEAN("x")], times=1000
        ).hilo(),
        "aggregate": lambda: forecast.aggregate().hilo(),
        "forecast accuracy": lambda: forecast.accuracy(data),
        "winkler, CRPS and qs": lambda: forecast.accuracy(data, ["winkler", "CRPS", "qs"]),
        "cross_validate, 4 origins": lambda: tslm.cross_validate(data, **specs, origins=4, h=6, **at).accuracy(data),
        "best": lambda: fit.best("RMSE", scores),
        "refit": lambda: fit.refit(data),
        "update": lambda: fit.update(latest),
        "save": lambda: fit.save(path),
        "load": lambda: tslm.load(path),
        "interpolate": lambda: lagged.interpolate(data),
        "stepwise": lambda: tslm.stepwise(choice).fit(data, **at),
        "best_subset": lambda: tslm.best_subset(choice).fit(data, **at),
        "all_subsets": lambda: tslm.all_subsets(data, choice, **at),
        "pickle and load": lambda: pickle.loads(pickle.dumps((fit, forecast))),
        "autoplot": lambda: drawn(tslm.autoplot(data, "y", **at)),
        **{
            name: lambda name=name: drawn(getattr(tslm, name)(data, "y", **at))
            for name in ("plot_acf", "plot_season", "plot_subseries", "plot_lags")
        },
        "plot_pairs": lambda: drawn(tslm.plot_pairs(data, ["y", "x"], **at)),
        "plot_fitted": lambda: drawn(lagged.plot_fitted()),
        "plot": lambda: drawn(forecast.plot(data)),
        "plot_components": lambda: drawn(lagged.plot_components()),
        "plot_residuals": lambda: drawn(lagged.plot_residuals()),
    }
    for formula in _FORMULAS if shape.times is _MONTHS else []:
        calls[f"`{formula}`"] = lambda formula=formula: tslm.TSLM(formula).fit(train).forecast(future).hilo()
    return calls


def wide() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = [_calls(shape, Path(folder, title)) for title, shape in _SHAPES.items()]
        header("Call", *_SHAPES)
        for name in columns[0]:
            row(name, *(seconds(best_time(calls[name], 0.2)[0]) if name in calls else "" for calls in columns))
