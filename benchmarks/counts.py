"""TSGLM beside a loop of statsmodels' negative binomial."""

import importlib.util
import time
import warnings
from dataclasses import replace

import numpy as np

import tslm
from benchmarks.jobs import Job, own_predictors
from benchmarks.timing import against, best_time, header, peak_megabytes, row, seconds

_SAMPLE = 200


def _sales(usual: float) -> Job:
    job, rng = own_predictors(), np.random.default_rng(8)
    data = job.data
    mean = usual * (data["price"] / 7.5) ** -1.5 * 1.6 ** data["promo"] * (1 + 0.3 * (data["time"].dt.day_of_week > 4))
    data = data.assign(y=rng.poisson(mean * rng.gamma(3, 1 / 3, len(data))))
    return replace(job, data=data, formula="y ~ season() + log(price) + promo", model=tslm.TSGLM)


def _columns(rows) -> np.ndarray:
    weekdays = rows["time"].dt.day_of_week.to_numpy()[:, None] == np.arange(1, 7)
    return np.column_stack([np.ones(len(rows)), weekdays, np.log(rows["price"]), rows["promo"]]).astype(float)


def _statsmodels(job: Job) -> float | None:
    """Point forecasts from arrays built by hand, on a sample, and checked against tslm's."""
    if importlib.util.find_spec("statsmodels") is None:
        return None
    from statsmodels.discrete.discrete_model import NegativeBinomial

    some, start = job.first(_SAMPLE), time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        means = [
            NegativeBinomial(rows["y"].to_numpy(), _columns(rows)).fit(disp=0, maxiter=200).predict(_columns(ahead))
            for (_, rows), (_, ahead) in zip(some.data.groupby("id"), some.future.groupby("id"))
        ]
    elapsed = time.perf_counter() - start
    assert np.median(np.abs(np.concatenate(means) / some.run()[".mean"] - 1)) < 1e-3
    return elapsed * job.series / _SAMPLE


def counts() -> None:
    header("10,000 series of 365 days, own price and promotion", "tslm", "statsmodels", "Peak memory")
    for title, usual in [("half a unit a day", 0.5), ("8 a day", 8), ("500 a day", 500)]:
        job = _sales(usual)
        own = best_time(job.run)[0]
        row(title, seconds(own), against(own, _statsmodels(job), "†"), f"{peak_megabytes(job.run):.0f} MB")
