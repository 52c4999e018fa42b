"""Fits and forecasts of a Dask frame: the same methods as the local ones, recorded and run on each partition."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
import pandas as pd

from tslm import arguments
from tslm.data.arrange import arrange
from tslm.data.frames import Frame, is_dask, to_pandas
from tslm.data.panel import build_panel
from tslm.data.verbs import Scenarios, next_times
from tslm.distributed.recipe import Input, Recipe, recorded, shaped, unindexed
from tslm.distributed.shards import Reader, Task, by_series, first_rows, flat, on_each, shard, survey_times
from tslm.errors import DataError, TSLMError
from tslm.fit import Fit
from tslm.forecast import Forecast
from tslm.models.spec import Spec
from tslm.terms.cells import Schema
from tslm.terms.registry import users_terms


class _Lazy:
    _kind: type

    def __init__(self, recipe: Recipe, frames: Sequence[Any]) -> None:
        self._recipe, self._frames = recipe, list(frames)

    def _then(self, name: str, /, *unnamed: Any, **named: Any) -> Any:
        frames = list(self._frames)
        call = recorded(name, unnamed, named).mapped(lambda value: self._sharded(value, frames))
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
        return Input(len(frames) - 1, reader)

    def _local(self) -> Any:
        """The ordinary Fit or Forecast, if one partition holds all of it."""
        if self._frames[0].npartitions == 1 or any(call.name == "filter" for call in self._recipe.calls):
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
        return (
            recorded(name, unnamed, named).mapped(lambda value: value.compute() if is_dask(value) else value).on(local)
        )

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


def _result(recipe: Recipe, frames: Sequence[Any]) -> Any:
    sample = recipe.sampled(len(frames))
    if isinstance(sample, Fit | Forecast):
        return (LazyFit if isinstance(sample, Fit) else LazyForecast)(recipe, frames)
    meta = unindexed(sample).iloc[:0]
    task = Task(functools.partial(shaped, recipe, meta))
    return dd.map_partitions(
        task, *frames, meta=meta, enforce_metadata=False, transform_divisions=False, clear_divisions=True
    )


def distribute(data: Any, index: Any, key: Any, freq: Any, specs: Mapping[str, Spec], run: Callable[..., Any]) -> Any:
    """`run(frame, specs, schema)` on each partition, lazily."""
    frame, reader, schema = shard(data, index, key, freq, specs)
    return _result(Recipe(reader, functools.partial(run, specs=specs, schema=schema), users_terms()), [frame])


def future_times(data: Any, n: Any, index: Any, key: Any, freq: Any) -> Any:
    return distribute(data, index, key, freq, {}, functools.partial(_next_times, n=n))


def _next_times(frame: Frame, specs: Any, schema: Schema, n: Any) -> pd.DataFrame:
    return next_times(build_panel(arrange(frame), (), schema.calendar), n)
