"""Long numerical work on several cores. It takes processes, because scipy's LAPACK holds the interpreter's lock."""

import multiprocessing
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from tslm.arguments import whole
from tslm.calls import collecting, options, progress

Task = TypeVar("Task")
Result = TypeVar("Result")


def available_cores() -> int:
    """One within a thread or a worker, such as Dask's, whose owner has shared out the cores already."""
    if threading.current_thread() is not threading.main_thread() or multiprocessing.parent_process() is not None:
        return 1
    if options.cores is not None:
        return whole(options.cores, "tslm.options.cores")
    import joblib

    return int(joblib.cpu_count())


def on_cores(function: Callable[[Task], Result], tasks: Sequence[Task], cores: int) -> list[Result]:
    """The function's result for each task. It must make no notes."""
    if cores == 1:
        return [function(task) for task in progress(tasks)]
    import joblib

    with joblib.parallel_config("loky", inner_max_num_threads=1):
        workers = joblib.Parallel(cores, return_as="generator", max_nbytes=None)
    results = workers(joblib.delayed(_quietly)(function, task) for task in tasks)
    return [result for result, _task in zip(results, progress(tasks), strict=True)]


def _quietly(function: Callable[[Task], Result], task: Task) -> Result:
    with collecting():
        return function(task)
