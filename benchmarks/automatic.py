"""Beside statsforecast's automatic models. Each side may use every core."""

import importlib.util
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.holdouts import sample, singles
from benchmarks.jobs import Job
from benchmarks.timing import against, best_time, seconds


def statsforecast_time(job: Job, names: list[str], every: int = 1) -> float | None:
    """On a sample of the series, scaled to them all."""
    if importlib.util.find_spec("statsforecast") is None:
        return None
    from statsforecast import StatsForecast, models

    some = sample(job, every)
    chosen = [getattr(models, name)(season_length=job.season) for name in names]
    peer = StatsForecast(chosen, job.freq, n_jobs=-1 if some.series > 1 else 1)
    start = time.perf_counter()
    peer.forecast(df=some.data, h=job.h, level=[95], id_col="id", time_col="time")
    return (time.perf_counter() - start) * job.series / some.series


def against_statsforecast(m3: Job, name: str, every: int) -> Iterator[tuple[str, str, str]]:
    """Rows for all of M3's monthly series, and for one."""
    own = best_time(m3.run)[0]
    yield (
        "M3's 1,428 monthly series",
        seconds(own),
        against(own, statsforecast_time(m3, [name], every), "†" * (every > 1)),
    )
    alone = singles(m3, 50)
    own = np.mean([best_time(each.run, 0)[0] for each in alone])
    other = [statsforecast_time(each, [name]) for each in alone]
    yield "One of them, on average", seconds(own), against(own, other[0] and np.mean(other))
