"""Clocks and memory meters."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from typing import Any


def best_time(call: Callable[[], Any], budget: float = 2.0) -> tuple[float, Any]:
    """The shortest of as many runs as fit in `budget` seconds and two at least: the first is often slow."""
    times: list[float] = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 300):
        result = None  # freeing the last result is no part of the next run
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes(call: Callable[[], Any]) -> float:
    """The most that numpy and Python hold during a call, plus the peak of what Arrow allocates for it."""
    import pyarrow

    gc.collect()
    default = pyarrow.default_memory_pool()
    _POOLS.append(pool := pyarrow.proxy_memory_pool(default))
    pyarrow.set_memory_pool(pool)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    pyarrow.set_memory_pool(default)
    return (peak + pool.max_memory()) / 1e6


_POOLS: list[Any] = []  # a pool must outlive its buffers


def seconds(value: float) -> str:
    return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:.3g} s" if value < 999.5 else f"{value:,.0f} s"


def against(own: float, other: float | None, note: str = "") -> str:
    """A peer's time, and how many times faster tslm is."""
    return "" if other is None else f"{seconds(other)}{note} ({float(f'{other / own:.2g}'):,.0f}×)"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
