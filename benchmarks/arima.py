"""ARIMA's automatic search beside statsforecast's and fable's. Each side may use every core."""

from dataclasses import replace

import numpy as np
import pandas as pd

import tslm
from benchmarks.automatic import against_statsforecast
from benchmarks.holdouts import competition, sample
from benchmarks.jobs import Job, grid, retail
from benchmarks.peers import run_r
from benchmarks.timing import against, best_time, header, peak_megabytes, row, seconds

_SAMPLE = 10  # the peers get every tenth series, and their times are scaled


def _electricity() -> Job:
    rows = tslm.datasets.load("vic_elec").tz_convert("UTC").reset_index()
    rows = rows.rename(columns={"Time": "time", "Demand": "y"})[["time", "y", "Temperature"]]
    waves = "fourier(48, K = 10) + fourier(336, K = 5) + fourier(17532, K = 3)"
    formula = f"y ~ {waves} + Temperature + pdq(d = 0) + PDQ(0, 0, 0)"
    future = rows.tail(96).assign(time=lambda last: last["time"] + pd.Timedelta(days=2)).drop(columns="y")
    return Job(rows, future, [], formula, 96, "30min", model=tslm.ARIMA)


def _fable(job: Job) -> float | None:
    found = run_r("arima", {"data": job.data, "future": job.future}, job.freq, job.formula, job.h, *job.keys)
    return found and found[0]


def _scaled(elapsed: float | None, job: Job) -> float | None:
    return elapsed and elapsed * job.series / sample(job, _SAMPLE).series


def arima() -> None:
    header("Job", "tslm", "statsforecast", "fable")
    m3 = replace(competition("M3", "monthly").job, model=tslm.ARIMA)
    for cells in against_statsforecast(m3, "AutoARIMA", _SAMPLE):
        row(*cells, "")
    shops = replace(retail(), formula="log(y)", model=tslm.ARIMA)
    own = best_time(shops.run)[0]
    row(
        "aus_retail's 152 series, log",
        seconds(own),
        "",
        against(own, _scaled(_fable(sample(shops, _SAMPLE)), shops), "†"),
    )
    power = _electricity()
    own = best_time(power.run)[0]
    row("52,608 half-hours, 18 Fourier pairs and temperature", seconds(own), "", against(own, _fable(power)))


def _simulated(series: int, rows: int, formula: str) -> Job:
    from scipy.signal import lfilter

    data = grid(series, pd.date_range("1900", periods=rows, freq="D"))
    data["y"] = lfilter([1, 0.4], [1, -0.7], np.random.default_rng(6).normal(size=(series, rows))).ravel()
    return Job(data, None, ["id"], formula, 14, "D", model=tslm.ARIMA)


def arima_growth() -> None:
    """On one core, so that the meter sees all the memory."""
    tslm.options.cores = 1
    header("Job", "Time", "Time at 10× the size", "Peak memory")
    long = "y ~ fourier(365.25, K = 18) + PDQ(0, 0, 0)"
    for title, small, large in [
        ("1,000 series of 120 days", _simulated(100, 120, "y"), _simulated(1000, 120, "y")),
        ("1 series of 50,000 days, 18 Fourier pairs", _simulated(1, 5000, long), _simulated(1, 50_000, long)),
    ]:
        before, after = best_time(small.run)[0], best_time(large.run)[0]
        row(title, seconds(after), f"{after / before:.1f}×", f"{peak_megabytes(large.run):.0f} MB")
    tslm.options.cores = None
