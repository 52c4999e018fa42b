"""What runs on each partition: the local fit, then the method calls that were recorded."""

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
from tslm.errors import TSLMError, TSLMWarning
from tslm.fit import Fit
from tslm.projection.plan import UNKNOWN_SERIES
from tslm.terms.registry import register_all

_SELECTIONS = ("filter", "__getitem__")
_APPLY_TO_SERIES = ("forecast", "generate", "refit", "interpolate")
_NOTHING = object()


@dataclass(frozen=True)
class Input:
    """Stands in a call for the matching partition of another frame."""

    number: int
    reader: Reader


@dataclass(frozen=True)
class Call:
    """A method's name and its arguments, by name or by position."""

    name: str
    arguments: dict[int | str, Any]

    @property
    def sharded(self) -> bool:
        return any(isinstance(each, Input) for value in self.arguments.values() for each in _frames_in(value))

    def only_sharded(self) -> "Call":
        def kept(plans: Scenarios) -> Scenarios:
            return replace(plans, frames={name: each for name, each in plans.frames.items() if isinstance(each, Input)})

        return self.mapped(lambda value: kept(value) if isinstance(value, Scenarios) else value)

    def mapped(self, function: Callable[[Any], Any]) -> "Call":
        return Call(self.name, {place: function(value) for place, value in self.arguments.items()})

    def on(self, target: Any, partitions: Sequence[Any] = ()) -> Any:
        """The call's result, or None if this partition has none of the rows that it is about."""
        given = self.mapped(lambda value: _filled(value, partitions, self.name)).arguments
        if any(value is _NOTHING for value in given.values()):
            return None
        member, named = getattr(target, self.name), {k: v for k, v in given.items() if isinstance(k, str)}
        return member(*(v for k, v in given.items() if k not in named), **named) if callable(member) else member


def recorded(name: str, unnamed: Sequence[Any], named: Mapping[str, Any]) -> Call:
    return Call(name, dict([*enumerate(unnamed), *named.items()]))


@dataclass(frozen=True)
class Recipe:
    reader: Reader
    start: Callable[[Frame], Any]
    terms: Mapping[str, Any]
    calls: tuple[Call, ...] = ()

    def sampled(self, inputs: int) -> Any:
        """The result on a few rows of each frame, which has the right columns or raises the user's mistake."""
        with collecting():
            return self._run([None] * inputs, self.calls, sampling=True)

    def __call__(self, *partitions: pd.DataFrame) -> Any:
        """The result on one partition, or None if it has no series."""
        with collecting() as notes:
            result = self._run(partitions, self.calls)
        if message := str(notes):
            _warn(message)
        return result

    def _run(self, partitions: Sequence[Any], calls: Sequence[Call], sampling: bool = False) -> Any:
        register_all(self.terms)
        frame = self.reader.frame(partitions[0])
        result: Any = None if frame is None else self.start(frame)
        for done, call in enumerate(calls):
            if call.name in _APPLY_TO_SERIES and frame is None and result is None and call.sharded:
                # Series that no partition knows still get their rows of NaN, from a sample that knows none.
                with collecting():
                    result, call = _blank(self._run([None] * len(partitions), calls[:done], True)), call.only_sharded()
            elif call.name in _APPLY_TO_SERIES and sampling and (call.sharded or _selects(result)):
                result = _blank(result)  # what a few rows need of the future says nothing about the whole
            if result is None or (sampling and call.name == "filter"):
                continue
            try:
                result = call.on(result, partitions)
            except TSLMError:
                if call.name not in _SELECTIONS:
                    raise
                result = result if sampling else None  # what was selected is in other partitions
        return result


def _selects(fit: Fit) -> bool:
    return any(each.spec.selects for each in fit._models)


def _blank(fit: Fit) -> Fit:
    return replace(fit, _models=[each.take(np.full(len(each), -1), each.slots, UNKNOWN_SERIES) for each in fit._models])


def _frames_in(value: Any) -> list[Any]:
    return list(value.frames.values()) if isinstance(value, Scenarios) else [value]


def _filled(value: Any, partitions: Sequence[Any], method: str) -> Any:
    if isinstance(value, Scenarios):
        frames = {name: _filled(each, partitions, method) for name, each in value.frames.items()}
        frames = {name: each for name, each in frames.items() if each is not _NOTHING}
        return replace(value, frames=frames) if frames else _NOTHING
    if not isinstance(value, Input):
        return value
    rows = value.reader.rows(partitions[value.number])
    if rows is None and method in ("best", "augment", "accuracy"):
        return value.reader.rows(None)  # other series' rows, so that this partition's keep theirs, with NaN
    return _NOTHING if rows is None else rows


def _warn(message: str) -> None:
    """From a worker, the warning is sent to the client."""
    try:
        from dask.distributed import get_worker, warn

        get_worker()
    except (ImportError, ValueError):
        warnings.warn(message, TSLMWarning, stacklevel=2)
    else:
        warn(message, TSLMWarning)


def shaped(recipe: Recipe, meta: pd.DataFrame, *partitions: pd.DataFrame) -> pd.DataFrame:
    result = recipe(*partitions)
    return meta if result is None else unindexed(result).reindex(columns=meta.columns)


def unindexed(table: pd.DataFrame) -> pd.DataFrame:
    """Dask has no MultiIndex, so a tsibble comes back flat."""
    return table if table.index.names == [None] else table.reset_index()
