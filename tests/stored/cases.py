"""Fits of every kind, each with a future. `python -m tests.stored.cases` saves those that have no file yet.

A file is never written again: it stands for what users have kept.
"""

import datetime
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import tslm
from tests.helpers import dated, future, monthly, panel
from tslm import ARIMA, ETS, TSGLM, TSLM, model
from tslm.models.regression import recomputed
from tslm.storage.archive import FORMAT

ENV = {"halved": lambda x: x / 2, "root": tslm.new_transformation(np.sqrt, np.square)}


def _months(**specs):
    broken = monthly(30, 9, "2013-07").assign(id="bad", y=np.inf)
    data = pd.concat([panel(3), broken]).round({"y": 0})
    return model(data, index="t", key="id", **specs), future(data, 3)


def regressions():
    constants = {"K": 2, "knots": [pd.Period("2012-06"), pd.Period("2014-01")]}
    return _months(
        terms=TSLM("log(y) ~ trend(knots = knots) + fourier(K = K) + kind + flag + halved(z)", env=ENV | constants),
        learned=TSLM("root(y) ~ poly(x, 2) + scale(z) + ns(trend(), 3) + I(z > median(z))", env=ENV, weights="1/x"),
        lagged=TSLM("box_cox(y, 0.5) ~ lag(y, c(1, 12)) + easter() + I(0 * x)", discount=0.95),
        wide=TSLM("y ~ x + trend() * season()"),
        adjusted=TSLM("resp(y) / days_in_month() ~ season()"),
        stepwise=tslm.stepwise("y ~ trend() + x + z + flag", "both", "BIC"),
        subset=tslm.best_subset("y ~ trend() + x + z"),
        mean=tslm.MEAN("y"),
        naive=tslm.NAIVE("y"),
        drift=tslm.RW("y ~ drift()"),
        seasonal=tslm.SNAIVE("y"),
    )


def families():
    return _months(
        arima=ARIMA("log(y) ~ x + pdq(0:1, 0:1, 0:1) + PDQ(0:1, 0, 0)", ic="bic"),
        ets=ETS("y"),
        counts=TSGLM("y ~ trend() + log(x) + kind", discount=0.98),
        both=tslm.combination_model(TSLM("y ~ x + trend()"), ETS("log(y) ~ season('N')"), weights=[2, 1]),
        auto=tslm.AUTO("y"),
    )


def chosen_and_updated():
    data = panel(4).astype({"id": "category"})
    specs = {"x": TSLM("y ~ x + trend() + season()"), "z": TSLM("y ~ x + z + trend() + season()")}
    fit = model(data[data["t"] < "2015-01"], index="t", key="id", **specs).best("adj_r_squared")
    kept = data[data["id"] != "s01"]
    return fit.filter(id=["s00", "s02", "s03"]).update(kept[kept["t"] >= "2015-01"]), future(kept, 3)


def roots_found_again():
    specs = {
        "discounted": TSLM("y ~ x + trend()", discount=0.9),
        "counts": TSGLM("y ~ x + trend()"),
        "arima": ARIMA("y ~ x + pdq(1, 1, 0) + PDQ(0, 0, 0)"),
    }
    with mock.patch.multiple(recomputed, _ROOM=1, _ROOM_A_ROW=0):
        return _months(**specs)


def _on(times, formula="y ~ trend()", **options):
    return lambda: (TSLM(formula).fit(dated(times), "t", **options), None)


_HOURS = pd.date_range("2021-03-01", periods=24 * 42, freq="h", tz="Europe/Paris")
_FRIDAYS = pd.date_range("2020-01-03", periods=40, freq="W-FRI")
_SHUT = pd.offsets.CustomBusinessDay(weekmask="Mon Tue Wed Thu Sat", holidays=["2021-01-06", "2021-03-02"])
CALENDARS = {
    "years": _on(np.arange(1990, 2010, 2)),
    "fiscal_quarters": _on(pd.period_range("2001Q1", periods=20, freq="Q-MAR"), "y ~ trend() + season()"),
    "week_periods": _on(pd.period_range("2020-01-01", periods=30, freq="W-WED")),
    "dates": _on([datetime.date(2020, 1, 1) + datetime.timedelta(days) for days in range(30)], "y ~ season()"),
    "month_ends": _on(pd.date_range("2020-01-31", periods=30, freq="BME") + pd.Timedelta("17h")),
    "weekdays": _on(pd.bdate_range("2021-01-04", periods=60), 'y ~ season() + holiday("US")'),
    "moved_weeks": _on(_FRIDAYS - pd.to_timedelta(_FRIDAYS.isin(_FRIDAYS[[14, 26]]).astype(int), "D")),
    "summer_time": _on(_HOURS[-400:], 'y ~ season("day")'),
    "office_hours": _on(_HOURS[_HOURS.hour.isin(range(9, 17))], 'y ~ season("day")'),
    "night_hours": _on(_HOURS[_HOURS.hour < 6]),
    "text_with_offsets": _on(_HOURS[-400:].strftime("%Y-%m-%d %H:%M%z")),
    "fixed_offset": _on(_HOURS[:30].strftime("%Y-%m-%d %H:%M+0530")),
    "own_holidays": _on(pd.date_range("2021-01-04", periods=38, freq=_SHUT), "y ~ trend() + season()", freq=_SHUT),
    "half_months": _on(pd.date_range("2020-01-01", periods=30, freq="SMS"), freq="SMS"),
    "business_hours": _on(pd.date_range("2021-01-04 09:00", periods=50, freq="bh"), freq="bh"),
}
CASES = {each.__name__: each for each in (regressions, families, chosen_and_updated, roots_found_again)} | CALENDARS


def forecasts(fit, ahead):
    """With times and keys as text, as a CSV file has them."""
    table = (fit.forecast(h=9) if ahead is None else fit.forecast(ahead)).hilo(80)
    labels = [name for name in ("id", ".model", "t") if name in table]
    return table[labels].map(str).join(table[[".mean", "80%_lower", "80%_upper"]])


if __name__ == "__main__":
    warnings.simplefilter("ignore", tslm.TSLMWarning)
    (folder := Path(__file__).parent / f"format-{FORMAT}").mkdir(exist_ok=True)
    for name, case in CASES.items():
        if not (path := folder / f"{name}.tslm").exists():
            fit, ahead = case()
            fit.save(path)
            forecasts(fit, ahead).to_csv(path.with_suffix(".csv"), index=False)
            if ahead is not None:
                ahead.to_csv(path.with_suffix(".future.csv"), index=False)
