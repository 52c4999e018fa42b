"""How good the forecasts and their intervals are on real series."""

import time

import numpy as np
import pandas as pd

import tslm
from benchmarks.automatic import statsforecast_time
from benchmarks.holdouts import Holdout, competition, holdouts
from benchmarks.jobs import many_series
from benchmarks.timing import against, best_time, header, row, seconds

_PLAIN = tslm.TSLM("y ~ trend() + season()")
_MODELS = {each.kind: each for each in (_PLAIN, tslm.SNAIVE("y"), tslm.ETS("y"), tslm.ARIMA("y"), tslm.AUTO("y"))}
_PEERS_FOUR = ["AutoETS", "AutoARIMA", "AutoCES", "DynamicOptimizedTheta"]


def accuracy() -> None:
    """MASE, and in brackets the coverage of the 95% intervals."""
    header("Set", *_MODELS)
    own, other, table = 0.0, 0.0, []
    for holdout in holdouts():
        scores = []
        for name, spec in _MODELS.items():
            start = time.perf_counter()
            (forecast := holdout.forecast(spec)).hilo(95)
            own += (time.perf_counter() - start) * (name == "AUTO")
            scores.append(holdout.scores(forecast))
        other += statsforecast_time(holdout.job, _PEERS_FOUR, 20) or 0
        row(holdout.name, *(f"{each['MASE']:.3f} ({each['coverage_95']:.0f}%)" for each in scores))
        table.append([each["MASE"] for each in scores])
    row("Mean", *(f"{each:.3f}" for each in np.mean(table, axis=0)))
    print(f"\nAUTO took {seconds(own)}. statsforecast's four models: {against(own, other or None, '†')}")


def calibration() -> None:
    """Coverage, and in brackets MSIS. The backtest has four origins, a quarter apart, within the training data."""
    header("Set", "TSLM", "calibrated", "AUTO", "calibrated")
    table = [_calibrated(holdout) for holdout in holdouts()]
    row("Mean MSIS", *(f"{each:.2f}" for each in np.mean(table, axis=0)))
    for frequency in ("monthly", "quarterly"):  # which had no part in choosing calibration's constants
        _calibrated(competition("M1", frequency))


def _calibrated(holdout: Holdout) -> list[float]:
    """Prints the set's row, and returns its MSIS."""
    job, scores = holdout.job, []
    for spec in (_PLAIN, _MODELS["AUTO"]):
        forecast = holdout.forecast(spec)
        backtest = tslm.cross_validate(job.data, spec, origins=4, step="1 quarter", h=job.h, key="id")
        scores += [holdout.scores(forecast), holdout.scores(forecast.calibrate(backtest))]
    row(holdout.name, *(f"{each['coverage_95']:.1f}% ({each['MSIS']:.1f})" for each in scores))
    return [each["MSIS"] for each in scores]


def sums() -> None:
    """The coverage of 95% intervals at a backtest's last origins, each calibrated on the errors known by then."""
    header("Set", "Model", "Series", "States", "Nation", "Series, calibrated", "States", "Nation")
    retail = tslm.datasets.load("aus_retail")
    retail = tslm.filter_index(
        retail[retail.groupby(["State", "Industry"])["Turnover"].transform("size") > 200], "1995"
    )
    for name, data, y, settings in [
        ("tourism", tslm.datasets.load("tourism"), "Trips", {"origins": 56, "h": 8}),
        ("aus_retail", retail, "Turnover", {"origins": 60, "step": 2, "h": 12}),
    ]:
        last = {".id": list(range(28, settings["origins"] + 1))}
        for spec in (tslm.TSLM(f"{y} ~ trend() + season()"), tslm.SNAIVE(y), tslm.ETS(y)):
            backtest = tslm.cross_validate(data, spec, **settings)
            forecasts = (backtest.filter(last), backtest.filter(last).calibrate(backtest))
            levels = (each for one in forecasts for each in (one, one.aggregate("State"), one.aggregate()))
            row(name, spec.kind, *(f"{_coverage(each, data):.0f}%" for each in levels))


def _coverage(forecast: tslm.Forecast, data: pd.DataFrame) -> float:
    return forecast.accuracy(data, "coverage_95", pool=True)["coverage_95"].item()


def sums_at_scale() -> None:
    header("100,000 series of 120 months, h=12", "y", "log(y)")
    data = many_series().data
    data = data.assign(region=np.arange(len(data)) // 120_000)
    columns = [_times(data, tslm.TSLM(f"{response} ~ trend() + season()")) for response in ("y", "log(y)")]
    for title in columns[0]:
        row(title, *(seconds(each[title]) for each in columns))


def _times(data: pd.DataFrame, spec: tslm.TSLM) -> dict[str, float]:
    keys = ["region", "id"]
    fitting, fit = best_time(lambda: tslm.model(data, spec, key=keys))
    testing, backtest = best_time(lambda: tslm.cross_validate(data, spec, origins=4, h=12, key=keys))
    forecast = fit.forecast(h=12)
    calibrated = forecast.calibrate(backtest)
    return {
        "`model()`": fitting,
        "`aggregate()` to 100 regions, and intervals": best_time(lambda: forecast.aggregate("region").hilo(95))[0],
        "`cross_validate()`, 4 origins": testing,
        "`calibrate()`, and intervals": best_time(lambda: forecast.calibrate(backtest).hilo(95))[0],
        "`aggregate()` of that, and intervals": best_time(lambda: calibrated.aggregate("region").hilo(95))[0],
    }
