"""The six jobs beside their peers, and their memory and growth."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence

import numpy as np

from benchmarks.jobs import JOBS, Job
from benchmarks.peers import PEERS
from benchmarks.timing import best_time, header, peak_megabytes, row, seconds


def _medians(job: Job) -> np.ndarray:
    table = job.run()
    return np.sqrt(table["95%_lower"] * table["95%_upper"]).to_numpy() if job.log else table[".mean"].to_numpy()


def speed(jobs: Sequence[str], peers: Sequence[str]) -> None:
    header("Job", "tslm", *peers)
    for name in jobs:
        title, make = JOBS[name]
        job = make(1)
        own, series, cells = best_time(job.run)[0], job.series, []
        for peer, most in (PEERS[each] for each in peers):
            sample = job.first(most) if most < series else job
            try:
                found = peer(sample)
            except ImportError:
                found = None
            if found is None:
                cells.append("")
                continue
            np.testing.assert_allclose(found[1], _medians(sample), rtol=1e-6)
            elapsed = found[0] * max(series / most, 1)
            ratio = f"{elapsed / own:.1f}" if elapsed < 20 * own else f"{float(f'{elapsed / own:.2g}'):,.0f}"
            cells.append(f"{seconds(elapsed)}{'†' * (most < series)} ({ratio}×)")
        row(title, seconds(own), *cells)
    print("\n† Run on a sample of the series, and scaled.")


def memory(jobs: Sequence[str]) -> None:
    """The allowance is three times the input and the result together, or 200 MB."""
    header("Job", "Peak memory", "Allowance", "Time at 10× the size", "Memory at 10× the size")
    for name in (name for name in jobs if name not in ("one", "retail")):
        title, make = JOBS[name]
        found = []
        for scale in (1, 10):
            job = make(scale)
            elapsed, table = best_time(job.run, scale)  # as many runs at each size
            frames = [each for each in (job.data, job.future, table) if each is not None]
            found.append(
                (elapsed, peak_megabytes(job.run), sum(each.memory_usage(deep=True).sum() for each in frames) / 1e6)
            )
            del job, table, frames
        (elapsed, peak, size), (later, larger, _) = found
        row(title, f"{peak:.0f} MB", f"{max(3 * size, 200):.0f} MB", f"{later / elapsed:.1f}×", f"{larger / peak:.1f}×")


def importing() -> None:
    header("Statement, in turn", "Time")
    statements = ["import pandas", "import tslm", "from tslm import *"]
    timed = "; ".join(f"start = clock(); {each}; print(clock() - start)" for each in statements)
    with tempfile.TemporaryDirectory() as cache:  # an installed package has its bytecode
        env = {**os.environ, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-c", f"from time import perf_counter as clock; {timed}"]
        runs = [subprocess.check_output(command, text=True, env=env).split() for _ in range(9)]
    for statement, elapsed in zip(statements, np.array(runs, float).min(axis=0)):
        row(f"`{statement}`", seconds(elapsed))
