"""Fits and forecasts of a Dask frame: the same methods as the local ones, recorded and run on each partition."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.dataframe as dd
import pandas as pd

from tslm import arguments
from tslm.calls import collecting
from tslm.data.arrange import arrange
from tslm.data.frames import Frame, is_dask, to_pandas
from tslm.data.panel import build_panel
from tslm.data.verbs import Scenarios, next_times
from tslm.distributed.shards import Reader, Task, by_series, first_rows, flat, on_each, shard, survey_times
from tslm.errors import DataError, TSLMError, TSLMWarning
from tslm.fit import Fit
from tslm.forecast import Forecast
from tslm.models.spec import Spec
from tslm.terms.cells import Schema
from tslm.terms.registry import register_all, users_terms

_SELECTIONS = ("filter", "__getitem__")
_GIVE_UNKNOWN_SERIES_ROWS = ("forecast", "generate", "refit", "interpolate")
_NOTHING = object()


@dataclass(frozen=True)
class _Input:
    """Stands in a call for the matching partition of another frame."""

    number: int
    reader: Reader


@dataclass(frozen=True)
class _Recipe:
    reader: Reader
    start: Callable[[Frame], Any]
    terms: Mapping[str, Any]
    calls: tuple[tuple[str, tuple[Any, ...], dict[str, Any]], ...] = ()

    def sampled(self, inputs: int) -> Any:
        """The result on a few rows of each frame, which has the right columns or raises the user's mistake."""
        with collecting():
            return self._run([None] * inputs, self.calls, sampling=True)

    def __call__(self, *partitions: pd.DataFrame) -> Any:
        """The result on one partition, or None if it has no series."""
        with collecting() as notes:
            result = self._run(partitions, self.calls)
        if notes:
            _warn("\n".join(notes))
        return result

    def _run(self, partitions: Sequence[Any], calls: Sequence[Any], sampling: bool = False) -> Any:
        register_all(self.terms)
        frame = self.reader.frame(partitions[0])
        result = None if frame is None else self.start(frame)
        for done, (name, unnamed, named) in enumerate(calls):
            given = [_filled(each, partitions, name) for each in (*unnamed, *named.values())]
            sharded = any(
                isinstance(each, _Input) for value in (*unnamed, *named.values()) for each in _frames_in(value)
            )
            if any(each is _NOTHING for each in given):
                return None
            if result is None and sharded and name in _GIVE_UNKNOWN_SERIES_ROWS:
                # This partition's series are then unknown to the sample too, which gives them their rows of NaN.
                with collecting():
                    result = self._run([None] * len(partitions), calls[:done]) if frame is None else None
            if result is None or (sampling and name == "filter"):
                continue
            try:
                member = getattr(result, name)
                result = (
                    member(*given[: len(unnamed)], **dict(zip(named, given[len(unnamed) :])))
                    if callable(member)
                    else member
                )
            except TSLMError:
                if name not in _SELECTIONS:
                    raise
                result = result if sampling else None  # what was selected is in other partitions
        return result


def _frames_in(value: Any) -> list[Any]:
    return list(value.frames.values()) if isinstance(value, Scenarios) else [value]


def _filled(value: Any, partitions: Sequence[Any], method: str) -> Any:
    if isinstance(value, Scenarios):
        frames = {name: _filled(each, partitions, method) for name, each in value.frames.items()}
        frames = {name: each for name, each in frames.items() if each is not _NOTHING}
        return replace(value, frames=frames) if frames else _NOTHING
    if not isinstance(value, _Input):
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


def _shaped(recipe: _Recipe, meta: pd.DataFrame, *partitions: pd.DataFrame) -> pd.DataFrame:
    result = recipe(*partitions)
    return meta if result is None else _unindexed(result).reindex(columns=meta.columns)


def _unindexed(table: pd.DataFrame) -> pd.DataFrame:
    """Dask has no MultiIndex, so a tsibble comes back flat."""
    return table if table.index.names == [None] else table.reset_index()


class _Lazy:
    _kind: type

    def __init__(self, recipe: _Recipe, frames: Sequence[Any]) -> None:
        self._recipe, self._frames = recipe, list(frames)

    def _then(self, name: str, /, *unnamed: Any, **named: Any) -> Any:
        frames = list(self._frames)
        call = (
            name,
            tuple(self._sharded(each, frames) for each in unnamed),
            {k: self._sharded(v, frames) for k, v in named.items()},
        )
        return _result(replace(self._recipe, calls=(*self._recipe.calls, call)), frames)

    def _sharded(self, value: Any, frames: list[Any]) -> Any:
        """A frame with all the keys is shuffled as the data were. One with fewer serves every partition whole."""
        if isinstance(value, Scenarios):
            return replace(value, frames={name: self._sharded(each, frames) for name, each in value.frames.items()})
        if not (is_dask(value) or hasattr(value, "columns") or hasattr(value, "collect_schema")):
            return value
        own = self._recipe.reader
        table = flat(value) if is_dask(value) else to_pandas(value)
        if not set(own.keys) <= {*table.columns, *(() if is_dask(table) else table.index.names)} or not own.keys:
            return table.compute() if is_dask(table) else table
        if not is_dask(table):
            table = table.reset_index([name for name in table.index.names if name and name not in table.columns])
            table = dd.from_pandas(table.reset_index(drop=True), npartitions=self._frames[0].npartitions, sort=False)
        reader = Reader(own.time, own.keys, first_rows(table))
        if own.time in table.columns and pd.api.types.is_string_dtype(table._meta[own.time].dtype):
            reader = survey_times(table, reader)[0]
        frames.append(by_series(table, own.keys, self._frames[0].npartitions))
        return _Input(len(frames) - 1, reader)

    def _local(self) -> Any:
        """The ordinary Fit or Forecast, if one partition holds all of it."""
        if self._frames[0].npartitions == 1 or any(call[0] == "filter" for call in self._recipe.calls):
            found = [each for each in on_each(self._recipe, *self._frames) if each is not None]
            if not found:
                raise DataError("No series has those keys.")
            if len(found) == 1:
                return found[0]
        return None

    def _plot(self, name: str, /, *unnamed: Any, **named: Any) -> Any:
        local = self._local()
        if local is None:
            raise TSLMError("A plot needs its series in one place. Select one with fit.filter(...) first.")
        given = [each.compute() if is_dask(each) else each for each in (*unnamed, *named.values())]
        return getattr(local, name)(*given[: len(unnamed)], **dict(zip(named, given[len(unnamed) :])))

    def __getattr__(self, name: str) -> Any:
        kind = None if name.startswith("_") else getattr(self._kind, name, None)
        if kind is None:
            raise AttributeError(name)
        if isinstance(kind, property):
            return self._then(name)
        return functools.wraps(kind)(functools.partial(self._plot if name.startswith("plot") else self._then, name))

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._kind) if not name.startswith("_")]

    def __repr__(self) -> str:
        return f"<{self._kind.__name__} on Dask, in {self._frames[0].npartitions} partitions: its tables are lazy>"


class LazyForecast(_Lazy):
    """A `Forecast` whose tables are Dask DataFrames."""

    _kind = Forecast


class LazyFit(_Lazy):
    """A `Fit` whose tables are Dask DataFrames."""

    _kind = Fit

    @property
    def models(self) -> list[str]:
        """The names of all the models that were fitted."""
        return replace(self._recipe, calls=()).sampled(1).models

    def report(self, *unnamed: Any, **named: Any) -> Any:
        local = self._local()
        return self._then("glance") if local is None else local.report(*unnamed, **named)

    def filter(self, keys: Mapping[str, Any] | None = None, /, **values: Any) -> "LazyFit":
        for name in {**(keys or {}), **values}:
            arguments.one_of(name, "filter", self._recipe.reader.keys)
        return self._then("filter", keys, **values)

    def __getitem__(self, names: Any) -> "LazyFit":
        return self._then(
            "__getitem__", [arguments.one_of(name, "model", self.models) for name in arguments.as_list(names)]
        )

    __iter__ = None


def _result(recipe: _Recipe, frames: Sequence[Any]) -> Any:
    sample = recipe.sampled(len(frames))
    if isinstance(sample, Fit | Forecast):
        return (LazyFit if isinstance(sample, Fit) else LazyForecast)(recipe, frames)
    meta = _unindexed(sample).iloc[:0]
    task = Task(functools.partial(_shaped, recipe, meta))
    return dd.map_partitions(
        task, *frames, meta=meta, enforce_metadata=False, transform_divisions=False, clear_divisions=True
    )


def distribute(data: Any, index: Any, key: Any, specs: Mapping[str, Spec], run: Callable[..., Any]) -> Any:
    """`run(frame, specs, schema)` on each partition, lazily."""
    frame, reader, schema = shard(data, index, key, specs)
    return _result(_Recipe(reader, functools.partial(run, specs=specs, schema=schema), users_terms()), [frame])


def future_times(data: Any, n: Any, index: Any, key: Any) -> Any:
    return distribute(data, index, key, {}, functools.partial(_next_times, n=n))


def _next_times(frame: Frame, specs: Any, schema: Schema, n: Any) -> pd.DataFrame:
    return next_times(build_panel(arrange(frame), (), schema.calendar), n)
