"""Time tslm beside its peers. Peers that are not installed are left blank; fable needs `Rscript` on the path."""

import argparse
import os
import platform
import warnings
from importlib.metadata import version

import tslm
from benchmarks import accuracy, arima, cliffs, cluster, counts, ets, juice, main_jobs, searches, wide
from benchmarks.jobs import JOBS
from benchmarks.peers import PEERS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help="speed (the default), searches, arima, arima-growth, ets, counts, accuracy, calibration, sums, "
        "sums-at-scale, juice, import, memory, cliffs, untidy, wide-memory, wide, cluster or all",
    )
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    chosen = parser.parse_args()
    parts = {
        "speed": lambda: main_jobs.speed(chosen.jobs, chosen.peers),
        "searches": searches.searches,
        "arima": arima.arima,
        "arima-growth": arima.arima_growth,
        "ets": ets.ets,
        "counts": counts.counts,
        "accuracy": accuracy.accuracy,
        "calibration": accuracy.calibration,
        "sums": accuracy.sums,
        "sums-at-scale": accuracy.sums_at_scale,
        "juice": juice.juice,
        "import": main_jobs.importing,
        "memory": lambda: main_jobs.memory(chosen.jobs),
        "cliffs": cliffs.cliffs,
        "untidy": cliffs.untidy,
        "wide-memory": cliffs.wide_memory,
        "wide": wide.wide,
        "cluster": cluster.cluster,
    }
    if unknown := set(chosen.parts) - {*parts, "all"}:
        parser.error(f"unknown parts: {', '.join(unknown)}")
    tslm.options.progress = False
    warnings.simplefilter("ignore", tslm.TSLMWarning)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}")
    for name in parts if "all" in chosen.parts else chosen.parts or ["speed"]:
        parts[name]()


if __name__ == "__main__":
    main()
