"""ETS beside statsforecast's, and how it grows."""

from dataclasses import replace

import numpy as np
import pandas as pd

import tslm
from benchmarks.automatic import against_statsforecast, statsforecast_time
from benchmarks.holdouts import competition
from benchmarks.jobs import Job, grid
from benchmarks.timing import against, best_time, header, peak_megabytes, row, seconds


def _simulated(series: int, rows: int, freq: str, season: int) -> Job:
    rng, data = np.random.default_rng(7), grid(series, pd.date_range("2000", periods=rows, freq=freq))
    level = 200 + 0.3 * rng.normal(size=(series, rows)).cumsum(axis=1)
    data["y"] = (level + 9 * np.sin(2 * np.pi * np.arange(rows) / season) + rng.normal(size=level.shape)).ravel()
    return Job(data, None, ["id"], "y", 2 * season, freq, season, model=tslm.ETS)


def ets() -> None:
    header("Job", "tslm", "statsforecast")
    for cells in against_statsforecast(replace(competition("M3", "monthly").job, model=tslm.ETS), "AutoETS", 1):
        row(*cells)
    for title, job, every in [
        ("10,000 series of 120 days", _simulated(10_000, 120, "D", 7), 20),
        ("1 series of 8,760 hours", _simulated(1, 8760, "h", 24), 1),
    ]:
        own = best_time(job.run)[0]
        row(title, seconds(own), against(own, statsforecast_time(job, ["AutoETS"], every), "†" * (every > 1)))
    tslm.options.cores = 1  # so that the meter sees all the memory
    print(f"\nPeak memory for the 10,000 series: {peak_megabytes(_simulated(10_000, 120, 'D', 7).run):.0f} MB")
    tslm.options.cores = None
