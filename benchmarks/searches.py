"""Cross-validation and the searches for predictors, beside fable."""

import numpy as np
import pandas as pd

import tslm
from benchmarks.jobs import grid, retail
from benchmarks.peers import run_r
from benchmarks.timing import against, best_time, header, row, seconds


def _random(series: int, predictors: int) -> tuple[pd.DataFrame, str]:
    rng, names = np.random.default_rng(5), [f"x{number}" for number in range(predictors)]
    data = grid(series, pd.date_range("2020-01-01", periods=500))
    data[names] = rng.normal(size=(len(data), predictors))
    data["y"] = data[names[::3]].sum(axis=1) + rng.normal(size=len(data))
    return data, "y ~ " + " + ".join(names)


def _show(title: str, own: float, other: float | None, note: str = "") -> None:
    row(title, seconds(own), against(own, other, note))


def searches() -> None:
    header("Job", "tslm", "fable")
    job, formula = retail(), "y ~ trend() + season()"

    def backtest(data: pd.DataFrame) -> pd.DataFrame:
        return tslm.cross_validate(data, tslm.TSLM(formula), init=60, h=12, key=job.keys).accuracy(data)

    one = job.first(1).data
    own, table = best_time(lambda: backtest(one))
    found = run_r("backtest", {"data": one[["time", "y"]]}, "MS", formula, 12)
    if found:
        np.testing.assert_allclose(found[1], table["RMSE"], rtol=1e-6)
    _show("Backtest of 441 months (init=60, h=12), with accuracy", own, found and found[0])
    _show(
        "The same for all 152 series of aus_retail",
        best_time(lambda: backtest(job.data))[0],
        found and 152 * found[0],
        "†",
    )

    (fifteen, most), (twenty, full) = _random(1, 15), _random(1, 20)
    found = run_r("fits", {"data": fifteen.drop(columns="id")}, "D", "y ~ " + " + ".join(f"x{n}" for n in range(8)), 50)
    each = found and found[0] / 50
    _show(
        "`all_subsets`, 15 predictors, 500 rows",
        best_time(lambda: tslm.all_subsets(fifteen, most))[0],
        each and each * 2**15,
        "†",
    )
    _show(
        "`best_subset`, 20 predictors (fable: 200 fits)",
        best_time(lambda: tslm.best_subset(full).fit(twenty))[0],
        each and each * 200,
        "†",
    )
    many, formula = _random(10_000, 10)
    _show(
        "`stepwise`, 10 predictors, 10,000 series",
        best_time(lambda: tslm.stepwise(formula).fit(many, key="id"))[0],
        None,
    )
