"""Pieces that lie on Dask's workers."""

import functools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask

from tslm.calls import collecting
from tslm.distributed.shards import Task
from tslm.forecasting.pieces import Pieces


@dataclass(frozen=True)
class OnWorkers(Pieces[Any]):
    delayed: Sequence[Any]
    given_sample: Any = None

    @classmethod
    def of(cls, function: Callable[..., Any], *frames: Any) -> "OnWorkers":
        """A function of the frames' matching partitions."""
        task = _delayed(function)
        return cls([task(*parts) for parts in zip(*(frame.to_delayed() for frame in frames))])

    def map(self, function: Callable[[Any], Any]) -> "OnWorkers":
        return OnWorkers(list(map(_delayed(functools.partial(_unless_none, function)), self.delayed)))

    def kept(self) -> "OnWorkers":
        return OnWorkers(dask.persist(*self.delayed))

    def sample(self) -> Any:
        return super().sample() if self.given_sample is None else self.given_sample

    def gather(self) -> list[Any]:
        return [each for each in dask.compute(*self.delayed) if each is not None]


def on_each(function: Callable[..., Any], *frames: Any) -> list[Any]:
    """Compute a function of each partition now. Results of None are left out."""
    return OnWorkers.of(function, *frames).gather()


def _delayed(function: Callable[..., Any]) -> Any:
    return dask.delayed(Task(function), name=f"tslm-{uuid.uuid4().hex}")


def _unless_none(function: Callable[[Any], Any], piece: Any) -> Any:
    with collecting():
        return None if piece is None else function(piece)
