"""A million series of 120 months through a two-worker Dask cluster, from Parquet to Parquet."""

import resource
import tempfile
import time
from pathlib import Path

import tslm
from benchmarks.jobs import many_series
from benchmarks.timing import header, row, seconds

_SERIES_A_FILE = 10_000


def _peak_megabytes() -> float:
    """This process's own peak. `ru_maxrss` would include that of the process which started it."""
    status = Path("/proc/self/status")
    if not status.exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return float(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3


def cluster() -> None:
    import dask.dataframe as dd
    from dask.distributed import Client, LocalCluster

    header("Series", "Input", "One partition", "Time", "Largest worker's peak memory")
    part = many_series(_SERIES_A_FILE / 100_000).data
    size = part.memory_usage(deep=True).sum() / 1e6
    for files in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "in").mkdir()
            for number in range(files):
                part.assign(id=f"{number:03}" + part["id"].str[3:]).to_parquet(f"{folder}/in/{number:03}.parquet")
            settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB", "dashboard_address": None}
            with LocalCluster(host="127.0.0.1", **settings) as workers, Client(workers) as client:
                start = time.perf_counter()
                fit = tslm.model(dd.read_parquet(f"{folder}/in"), tslm.TSLM("y ~ trend() + season()"), key="id")
                fit.forecast(h=12).hilo(95).to_parquet(f"{folder}/out")
                elapsed, peak = time.perf_counter() - start, max(client.run(_peak_megabytes).values())
                assert len(dd.read_parquet(f"{folder}/out")) == 12 * files * _SERIES_A_FILE
        row(
            f"{files * _SERIES_A_FILE:,}",
            f"{files * size:,.0f} MB",
            f"{size:.0f} MB",
            seconds(elapsed),
            f"{peak:.0f} MB",
        )
