"""Long numerical work on several cores. It takes processes, because scipy's LAPACK holds the interpreter's lock."""

import math
import multiprocessing
import threading
from collections.abc import Sequence
from typing import Protocol, TypeVar

from tslm.arguments import whole
from tslm.calls import collecting, options, progress

Result = TypeVar("Result", covariant=True)

_SECONDS_A_TASK = 6
_TASKS_A_CORE = 2  # so that the cores finish at about the same time


class Job(Protocol[Result]):
    """Work on some series, which makes no notes."""

    @property
    def work(self) -> int: ...

    def split(self, parts: int) -> Sequence["Job[Result]"]: ...

    def run(self) -> Result: ...


def available_cores() -> int:
    """One within a thread or a worker, such as Dask's, whose owner has shared out the cores already."""
    if threading.current_thread() is not threading.main_thread() or multiprocessing.parent_process() is not None:
        return 1
    if options.cores is not None:
        return whole(options.cores, "tslm.options.cores")
    import joblib

    return int(joblib.cpu_count())


def shared_out(jobs: Sequence[Job[Result]], work_a_second: int) -> list[Result]:
    """The results of the jobs' parts, in order. A second of work repays starting a process."""
    work = sum(job.work for job in jobs)
    cores = min(available_cores(), work // work_a_second) if work >= 2 * work_a_second else 1
    size = min(work / (_TASKS_A_CORE * cores) if cores > 1 else math.inf, _SECONDS_A_TASK * work_a_second)
    tasks = [part for job in jobs for part in job.split(math.ceil(job.work / size))]
    if min(cores, len(tasks)) <= 1:
        return [task.run() for task in progress(tasks)]
    import joblib

    with joblib.parallel_config("loky", inner_max_num_threads=1):
        workers = joblib.Parallel(min(cores, len(tasks)), return_as="generator", max_nbytes=None)
    results = workers(joblib.delayed(_quietly)(task) for task in tasks)
    return [result for result, _task in zip(results, progress(tasks), strict=True)]


def _quietly(task: Job[Result]) -> Result:
    with collecting():
        return task.run()
