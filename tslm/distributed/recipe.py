"""What runs on each partition: the local fit, then the steps that were recorded."""

import enum
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.calls import collecting
from tslm.data.frames import Frame
from tslm.data.verbs import Scenarios
from tslm.distributed.shards import Reader
from tslm.errors import TSLMWarning
from tslm.fit import Fit
from tslm.terms.registry import register_all

_NOTHING = object()


class Role(enum.Enum):
    """What a step has to do with the series of a partition."""

    CONSULTS = enum.auto()  # its result is about the partition's series, which any frame given is only looked up for
    SERVES = enum.auto()  # its result is about the series of the frame that it is given
    EXTENDS = enum.auto()  # it is about both, and gets None for a frame of which the partition has no rows
    SELECTS = enum.auto()  # it keeps some series or models, and gives None if the partition has none of them


_GIVEN_SERIES = Role.SERVES, Role.EXTENDS


@dataclass(frozen=True)
class Input:
    """Stands in a step for the matching partition of another frame."""

    number: int
    reader: Reader


@dataclass(frozen=True)
class Step:
    """A function of the result so far, with its other arguments by name."""

    function: Callable[..., Any]
    arguments: Mapping[str, Any]
    role: Role = Role.CONSULTS

    @property
    def sharded(self) -> bool:
        return any(isinstance(each, Input) for value in self.arguments.values() for each in _frames_in(value))

    def only_sharded(self) -> "Step":
        """For a partition with no series of its own."""
        if self.role is Role.EXTENDS:
            return Step(self.function, {**self.arguments, "adding": False}, Role.SERVES)

        def kept(plans: Scenarios) -> Scenarios:
            return replace(plans, frames={name: each for name, each in plans.frames.items() if isinstance(each, Input)})

        return self.mapped(lambda value: kept(value) if isinstance(value, Scenarios) else value)

    def mapped(self, function: Callable[[Any], Any]) -> "Step":
        return replace(self, arguments={name: function(value) for name, value in self.arguments.items()})

    def on(self, target: Any, partitions: Sequence[Any]) -> Any:
        """The result, or None if this partition has none of the rows that it is about."""
        given = self.mapped(lambda value: self._filled(value, partitions)).arguments
        return None if any(value is _NOTHING for value in given.values()) else self.function(target, **given)

    def _filled(self, value: Any, partitions: Sequence[Any]) -> Any:
        if isinstance(value, Scenarios):
            frames = {name: self._filled(each, partitions) for name, each in value.frames.items()}
            frames = {name: each for name, each in frames.items() if each is not _NOTHING}
            return replace(value, frames=frames) if frames else _NOTHING
        if not isinstance(value, Input):
            return value
        if (rows := value.reader.rows(partitions[value.number])) is not None:
            return rows
        if self.role is Role.EXTENDS:
            return None
        # Other series' rows, so that this partition's keep theirs, with NaN.
        return value.reader.rows(None) if self.role is Role.CONSULTS else _NOTHING


@dataclass(frozen=True)
class Recipe:
    reader: Reader
    start: Callable[[Frame], Any]
    terms: Mapping[str, Any]
    steps: tuple[Step, ...] = ()
    kept: int | None = None  # the steps that are done already, in a result that the first partition holds

    def then(self, step: Step) -> "Recipe":
        return replace(self, steps=(*self.steps, step))

    def sampled(self, inputs: int) -> Any:
        """The result on a few rows of each frame, which has the right columns or raises the user's mistake."""
        register_all(self.terms)
        with collecting():
            result = self.start(self.reader.sample_frame())
            for step in self.steps:
                if step.role in _GIVEN_SERIES and (step.sharded or _selects(result)):
                    result = _blank(result)  # what a few rows need of the future says nothing about the whole
                following = step.on(result, [None] * inputs)
                result = result if following is None else following  # what was selected is in other rows
            return result

    def __call__(self, *partitions: pd.DataFrame) -> Any:
        """The result on one partition, or None if it has no series."""
        with collecting() as notes:
            result = self._run(partitions)
        if message := str(notes):
            _warn(message)
        return result

    def quietly(self, *partitions: pd.DataFrame) -> Any:
        """Without warnings, for a survey: the tables will give them."""
        with collecting():
            return self._run(partitions)

    def _run(self, partitions: Sequence[pd.DataFrame]) -> Any:
        register_all(self.terms)
        if self.kept is None:
            result = None if (frame := self.reader.frame(partitions[0])) is None else self.start(frame)
        else:
            result = partitions[0].iloc[0, 0].result
        for done, step in list(enumerate(self.steps))[self.kept :]:
            if result is not None:
                result = step.on(result, partitions)
            elif step.role in _GIVEN_SERIES and step.sharded:
                # Series that no partition knows still get their rows of NaN, from a sample that knows none.
                sample = replace(self, steps=self.steps[:done]).sampled(len(partitions))
                result = step.only_sharded().on(_blank(sample), partitions)
        return result


def _selects(fit: Fit) -> bool:
    return any(each.spec.selects for each in fit._envelopes)


def _blank(fit: Fit) -> Fit:
    return Fit(fit._keys, [each.take(np.full(len(each), -1), each.key_rows) for each in fit._envelopes])


def _frames_in(value: Any) -> list[Any]:
    return list(value.frames.values()) if isinstance(value, Scenarios) else [value]


def _warn(message: str) -> None:
    """From a worker, the warning is sent to the client."""
    try:
        from dask.distributed import get_worker, warn

        get_worker()
    except (ImportError, ValueError):
        warnings.warn(message, TSLMWarning, stacklevel=2)
    else:
        warn(message, TSLMWarning)


@dataclass(frozen=True)
class _Kept:
    result: Any
    size: int

    def __sizeof__(self) -> int:
        """By which a worker knows when to move it to disk."""
        return self.size


def boxed(recipe: Recipe, *partitions: pd.DataFrame) -> pd.DataFrame:
    """The result as the one cell of a frame, which Dask can keep and line up with other frames."""
    size = int(partitions[0].memory_usage(index=False, deep=True).sum())
    return pd.DataFrame({"kept": [_Kept(recipe(*partitions), size)]})


def shaped(recipe: Recipe, meta: pd.DataFrame, *partitions: pd.DataFrame) -> pd.DataFrame:
    result = recipe(*partitions)
    return meta if result is None else unindexed(result).reindex(columns=meta.columns)


def unindexed(table: pd.DataFrame) -> pd.DataFrame:
    """Dask has no MultiIndex, so a tsibble comes back flat."""
    return table if table.index.names == [None] else table.reset_index()
