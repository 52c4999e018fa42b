"""Fits and forecasts of a Dask frame: the same methods as the local ones, recorded and run on each partition."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd

from tslm.arguments import fixed_seed
from tslm.calendars.matching import steps_on
from tslm.data.frames import is_dask, to_pandas
from tslm.data.keys import Keys, concat_keys
from tslm.data.schema import Schema
from tslm.data.verbs import Scenarios
from tslm.distributed.recipe import Input, Recipe, Role, Step, shaped, unindexed
from tslm.distributed.shards import Reader, Task, by_series, distinct_keys, first_rows, flat, from_local, on_each
from tslm.distributed.survey import Levels, levels_in, merged_levels, survey_times
from tslm.errors import TSLMError
from tslm.fit import Fit, chosen_models, refit
from tslm.fitting.refitting import move
from tslm.forecast import Forecast


class _Lazy:
    """Methods that are not defined here give a table for each partition, or draw what one partition holds."""

    _local_type: type
    _plots: tuple[Callable[..., Any], ...]

    def __init__(self, recipe: Recipe, frames: Sequence[Any]) -> None:
        self._recipe, self._frames = recipe, list(frames)

    def __getattr__(self, name: str) -> Any:
        member = None if name.startswith("_") else getattr(self._local_type, name, None)
        if member is None:
            raise AttributeError(name)
        if isinstance(member, property):
            return self._then(Step(functools.partial(_attribute, name=name), {}))
        run = self._plot if member in self._plots else self._then
        return functools.wraps(member)(lambda *unnamed, **named: run(Step(member, _by_name(member, unnamed, named))))

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._local_type) if not name.startswith("_")]

    def __repr__(self) -> str:
        return (
            f"<{self._local_type.__name__} on Dask, in {self._frames[0].npartitions} partitions: its tables are lazy>"
        )

    def _then(self, step: Step) -> Any:
        frames = list(self._frames)
        step = step.mapped(lambda value: self._sharded(value, frames))
        return lazy_result(self._recipe.then(step), frames)

    def _sharded(self, value: Any, frames: list[Any]) -> Any:
        """A frame with all the keys is shuffled as the data were. One with fewer serves every partition whole."""
        if isinstance(value, Scenarios):
            return replace(value, frames={name: self._sharded(each, frames) for name, each in value.frames.items()})
        if not (is_dask(value) or hasattr(value, "columns") or hasattr(value, "collect_schema")):
            return value
        own, table = self._recipe.reader, self._with_all_keys(value)
        if not is_dask(table):
            return table
        reader = Reader(own.time, own.keys, first_rows(table))
        if own.time in table.columns and pd.api.types.is_string_dtype(table._meta[own.time].dtype):
            reader = survey_times(table, reader)[0]
        frames.append(by_series(table, own.keys, self._frames[0].npartitions))
        return Input(len(frames) - 1, reader)

    def _with_all_keys(self, frame: Any) -> Any:
        """A flat Dask frame if it has all the keys, and otherwise a local one."""
        keys, table = self._recipe.reader.keys, flat(frame) if is_dask(frame) else to_pandas(frame)
        if not keys or not set(keys) <= {*table.columns, *(() if is_dask(table) else table.index.names)}:
            return table.compute() if is_dask(table) else table
        return table if is_dask(table) else from_local(table, self._frames[0].npartitions)

    def _local(self) -> Any:
        """The ordinary Fit or Forecast, if one partition holds all of it."""
        if self._frames[0].npartitions > 1 and not any(step.function is _filtered for step in self._recipe.steps):
            return None
        results = [each for each in on_each(self._recipe, *self._frames) if each is not None]
        return results[0] if len(results) == 1 else None

    def _plot(self, step: Step) -> Any:
        if (local := self._local()) is None:
            raise TSLMError("A plot needs its series in one place. Select one with fit.filter(...) first.")
        return step.mapped(lambda value: value.compute() if is_dask(value) else value).on(local, ())


class LazyForecast(_Lazy):
    """A `Forecast` whose tables are Dask DataFrames."""

    _local_type, _plots = Forecast, (Forecast.plot,)

    def total(self, *unnamed: Any, **named: Any) -> "LazyForecast":
        return self._then(Step(Forecast.total, _seeded(_by_name(Forecast.total, unnamed, named))))


class LazyFit(_Lazy):
    """A `Fit` whose tables are Dask DataFrames."""

    _local_type, _plots = Fit, (Fit.plot_fitted, Fit.plot_residuals)

    # What is known without fitting: the models' names, and the series' keys or a Dask frame that has them.
    _known_models: list[str] | None = None
    _known_keys: Any = None

    def knowing(self, models: list[str] | None, keys: Any) -> "LazyFit":
        self._known_models, self._known_keys = models, keys
        return self

    @property
    def models(self) -> list[str]:
        """The models' names. After `best()`, this fits the data to find them."""
        return list(self._survey[0] if self._known_models is None else self._known_models)

    def report(self, *unnamed: Any, **named: Any) -> Any:
        local = self._local()
        return self.glance() if local is None else local.report(*unnamed, **named)

    def forecast(self, *unnamed: Any, **named: Any) -> LazyForecast:
        arguments = _by_name(Fit.forecast, unnamed, named)
        return self._then(Step(Fit.forecast, _seeded(arguments, arguments.get("bootstrap", False)), Role.SERVES))

    def generate(self, *unnamed: Any, **named: Any) -> Any:
        return self._then(Step(Fit.generate, _seeded(_by_name(Fit.generate, unnamed, named), True), Role.SERVES))

    def interpolate(self, data: Any) -> Any:
        return self._then(Step(Fit.interpolate, {"data": data}, Role.SERVES))

    def refit(self, data: Any, reestimate: bool = False) -> "LazyFit":
        data = self._with_all_keys(data)
        schema = self._later_schema(data) if reestimate and is_dask(data) else None
        later = self._then(Step(refit, {"data": data, "reestimate": reestimate, "schema": schema}, Role.SERVES))
        return later.knowing(self._known_models, data if is_dask(data) else None)

    def best(self, *unnamed: Any, **named: Any) -> "LazyFit":
        return self._then(Step(Fit.best, _by_name(Fit.best, unnamed, named))).knowing(None, self._known_keys)

    def filter(self, keys: Mapping[str, Any] | None = None, /, **values: Any) -> "LazyFit":
        conditions, series = {**(keys or {}), **values}, self._series()
        chosen = series.take(series.select(conditions).nonzero()[0])
        return self._then(Step(_filtered, {"conditions": conditions}, Role.SELECTS)).knowing(self._known_models, chosen)

    def __getitem__(self, names: Any) -> "LazyFit":
        wanted = chosen_models(names, self.models)
        chosen = self._then(Step(_selected, {"names": wanted}, Role.SELECTS))
        return chosen if self._known_models is None else chosen.knowing(wanted, self._known_keys)

    __iter__ = None

    def _series(self) -> Keys:
        if is_dask(self._known_keys):
            self._known_keys = distinct_keys(self._known_keys, self._recipe.reader.keys)
        return self._survey[1] if self._known_keys is None else self._known_keys

    @functools.cached_property
    def _survey(self) -> tuple[list[str], Keys]:
        outlines = [
            each for each in on_each(self._recipe.then(Step(_outline, {})).quietly, *self._frames) if each is not None
        ]
        present = {name for models, _ in outlines for name in models}
        in_order = replace(self._recipe, steps=()).sampled(1).models
        return [name for name in in_order if name in present], concat_keys([keys for _, keys in outlines])

    def _later_schema(self, data: Any) -> Schema:
        """The span and levels of all the later data, so that every partition estimates the same columns."""
        own, frames = self._recipe.reader, list(self._frames)
        sample = replace(self._recipe, steps=()).sampled(1)._envelopes[0].data.schema
        given = self._sharded(data, frames)
        _, kind, stamps = survey_times(data, given.reader)
        calendar, steps = steps_on(sample.calendar, kind, stamps, own.time)
        schema = Schema(calendar, int(steps[0]), int(steps[-1]), partial=True)
        if not sample.levels:
            return schema
        recipe = self._recipe.then(Step(_later_levels, {"data": given, "schema": schema}, Role.SERVES))
        return replace(schema, levels=merged_levels(on_each(recipe.quietly, *frames)))


def lazy_result(recipe: Recipe, frames: Sequence[Any]) -> Any:
    sample = recipe.sampled(len(frames))
    if isinstance(sample, Fit | Forecast):
        return (LazyFit if isinstance(sample, Fit) else LazyForecast)(recipe, frames)
    meta = unindexed(sample).iloc[:0]
    task = Task(functools.partial(shaped, recipe, meta))
    return dd.map_partitions(
        task, *frames, meta=meta, enforce_metadata=False, transform_divisions=False, clear_divisions=True
    )


def _by_name(method: Callable[..., Any], unnamed: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    _, *arguments = inspect.signature(method).bind(None, *unnamed, **named).arguments.items()
    return dict(arguments)


def _seeded(arguments: dict[str, Any], random: bool = False) -> dict[str, Any]:
    """With the seed fixed now, so that every partition and every `compute()` has the same."""
    seed = arguments.get("seed")
    return arguments | {"seed": fixed_seed(seed)} if random or seed is not None else arguments


def _attribute(result: Any, name: str) -> Any:
    return getattr(result, name)


def _outline(fit: Fit) -> tuple[list[str], Keys]:
    return fit.models, fit._keys


def _filtered(fit: Fit, conditions: Mapping[str, Any]) -> Fit | None:
    key_rows = np.flatnonzero(fit._keys.matches(conditions))
    return fit._only(fit._envelopes, key_rows) if len(key_rows) else None


def _selected(fit: Fit, names: Sequence[str]) -> Fit | None:
    present = [name for name in names if name in fit.models]
    return fit[present] if present else None


def _later_levels(fit: Fit, data: Any, schema: Schema) -> Levels:
    moved = move(fit._keys, fit._envelopes, data, reestimate=True)
    return levels_in((each.spec, moved.training_of(each, schema)) for each in moved.envelopes)
