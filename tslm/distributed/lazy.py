"""What lazy fits and forecasts share: the local methods, recorded and run on each partition."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import dask.dataframe as dd
import pandas as pd

from tslm.data.frames import is_dask, to_pandas
from tslm.data.keys import Keys, concat_keys
from tslm.data.verbs import Scenarios
from tslm.distributed.on_workers import on_each
from tslm.distributed.placement import Placement
from tslm.distributed.recipe import Input, Recipe, Step, shaped, unindexed
from tslm.distributed.shards import Reader, Task, distinct_keys, first_rows, flat, from_local
from tslm.distributed.survey import survey_times
from tslm.errors import TSLMError
from tslm.fit import Fit
from tslm.forecast import Forecast


@dataclass(frozen=True)
class Origin:
    placement: Placement
    replaced: Sequence[Any] = ()  # the first frames, where a result that was kept stands in for them


class Lazy:
    """Methods that are not defined here give a table for each partition, or draw what one partition holds."""

    _local_type: type
    _plots: tuple[Callable[..., Any], ...]
    _by_local_type: ClassVar[dict[type, type["Lazy"]]] = {}

    def __init_subclass__(cls) -> None:
        Lazy._by_local_type[cls._local_type] = cls

    def __init__(self, recipe: Recipe, frames: Sequence[Any], origin: Origin) -> None:
        self._recipe, self._frames, self._origin = recipe, list(frames), origin

    def __getattr__(self, name: str) -> Any:
        member = None if name.startswith("_") else getattr(self._local_type, name, None)
        if member is None:
            raise AttributeError(name)
        if isinstance(member, property):
            return self._then(Step(functools.partial(_attribute, name=name), {}))
        run = self._plot if member in self._plots else self._then
        return functools.wraps(member)(lambda *unnamed, **named: run(Step(member, by_name(member, unnamed, named))))

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._local_type) if not name.startswith("_")]

    def __repr__(self) -> str:
        return (
            f"<{self._local_type.__name__} on Dask, in {self._frames[0].npartitions} partitions: its tables are lazy>"
        )

    def _then(self, step: Step) -> Any:
        frames = list(self._frames)
        step = step.mapped(lambda value: self._sharded(value, frames))
        return lazy_result(self._recipe.then(step), frames, self._origin)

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
        frames.append(self._origin.placement.shuffled(table))
        return Input(len(frames) - 1, reader)

    def _with_all_keys(self, frame: Any) -> Any:
        """A flat Dask frame if it has all the keys, and otherwise a local one."""
        keys, table = self._recipe.reader.keys, flat(frame) if is_dask(frame) else to_pandas(frame)
        if not keys or not set(keys) <= {*table.columns, *(() if is_dask(table) else table.index.names)}:
            return table.compute() if is_dask(table) else table
        return table if is_dask(table) else from_local(table, self._frames[0].npartitions)

    def _local(self) -> Any:
        """The ordinary Fit or Forecast, if one partition holds all of it."""
        if self._frames[0].npartitions > 1 and not any("conditions" in step.arguments for step in self._recipe.steps):
            return None
        results = on_each(self._recipe, *self._frames)
        return results[0] if len(results) == 1 else None

    def _plot(self, step: Step) -> Any:
        if (local := self._local()) is None:
            raise TSLMError("A plot needs its series in one place. Select one with filter(...) first.")
        return step.mapped(lambda value: value.compute() if is_dask(value) else value).on(local, ())

    # What is known without fitting: the models' names, and the series' keys or a Dask frame that has them.
    _known_models: list[str] | None = None
    _known_keys: Any = None

    def knowing(self, models: list[str] | None, keys: Any) -> Self:
        self._known_models, self._known_keys = models, keys
        return self

    @property
    def models(self) -> list[str]:
        """The models' names. After `best()`, this fits the data to find them."""
        return list(self._survey[0] if self._known_models is None else self._known_models)

    def _series(self) -> Keys:
        if is_dask(self._known_keys):
            self._known_keys = distinct_keys(self._known_keys, self._recipe.reader.keys)
        return self._survey[1] if self._known_keys is None else self._known_keys

    @functools.cached_property
    def _survey(self) -> tuple[list[str], Keys]:
        outlines = on_each(self._recipe.then(Step(_outline, {})).quietly, *self._frames)
        present = {name for models, _ in outlines for name in models}
        in_order = replace(self._recipe, steps=()).sampled(1).models
        return [name for name in in_order if name in present], concat_keys([keys for _, keys in outlines])


def lazy_result(recipe: Recipe, frames: Sequence[Any], origin: Origin) -> Any:
    sample = recipe.sampled(len(frames))
    if type(sample) in Lazy._by_local_type:
        return Lazy._by_local_type[type(sample)](recipe, frames, origin)
    meta = unindexed(sample).iloc[:0]
    return mapped(functools.partial(shaped, recipe, meta), frames, meta)


def mapped(function: Callable[..., pd.DataFrame], frames: Sequence[Any], meta: pd.DataFrame) -> Any:
    return dd.map_partitions(
        Task(function), *frames, meta=meta, enforce_metadata=False, transform_divisions=False, clear_divisions=True
    )


def by_name(method: Callable[..., Any], unnamed: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    _, *arguments = inspect.signature(method).bind(None, *unnamed, **named).arguments.items()
    return dict(arguments)


def _attribute(result: Any, name: str) -> Any:
    return getattr(result, name)


def _outline(result: Fit | Forecast) -> tuple[list[str], Keys]:
    return result.models, result._keys if isinstance(result, Fit) else result._shown.series_keys.distinct()[0]
