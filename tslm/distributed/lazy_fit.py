"""A fit of a Dask frame."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import dask
import numpy as np
import pandas as pd

from tslm.arguments import chosen_models, fixed_seed
from tslm.calendars.matching import steps_on
from tslm.data.frames import is_dask
from tslm.data.schema import Schema
from tslm.distributed.lazy import Lazy, by_name, mapped
from tslm.distributed.lazy_forecast import LazyForecast
from tslm.distributed.on_workers import on_each
from tslm.distributed.recipe import Role, Step, boxed
from tslm.distributed.survey import Levels, levels_in, merged_levels, survey_times
from tslm.fit import Fit, moved, refit


class LazyFit(Lazy):
    """A `Fit` whose tables are Dask DataFrames."""

    _local_type, _plots = Fit, (Fit.plot_fitted, Fit.plot_residuals, Fit.plot_components)

    def report(self, *unnamed: Any, **named: Any) -> Any:
        local = self._local()
        return self.glance() if local is None else local.report(*unnamed, **named)

    def forecast(self, *unnamed: Any, **named: Any) -> LazyForecast:
        arguments = by_name(Fit.forecast, unnamed, named)
        step = Step(Fit.forecast, _seeded(arguments, arguments.get("bootstrap", False)), Role.SERVES)
        return self._then(step).knowing(self._known_models, self._known_keys)

    def generate(self, *unnamed: Any, **named: Any) -> Any:
        return self._then(Step(Fit.generate, _seeded(by_name(Fit.generate, unnamed, named), True), Role.SERVES))

    def interpolate(self, data: Any) -> Any:
        return self._then(Step(Fit.interpolate, {"data": data}, Role.SERVES))

    def refit(self, data: Any, reestimate: bool = False) -> "LazyFit":
        data = self._with_all_keys(data)
        return self._moved(data, reestimate, Role.SERVES).knowing(self._known_models, data if is_dask(data) else None)

    def update(self, rows: Any, reestimate: bool = False) -> "LazyFit":
        return self._moved(self._with_all_keys(rows), reestimate, Role.EXTENDS).knowing(self._known_models, None)

    def persist(self) -> "LazyFit":
        meta = pd.DataFrame({"kept": pd.Series(dtype=object)})
        kept = mapped(functools.partial(boxed, self._recipe), self._frames, meta).persist()
        recipe, origin = (
            replace(self._recipe, kept=len(self._recipe.steps)),
            replace(self._origin, replaced=self._given),
        )
        return LazyFit(recipe, [kept] * len(self._frames), origin).knowing(self._known_models, self._known_keys)

    def save(self, path: Any) -> None:
        """One file holds one fit, so unless a partition has all its series, it is made here from all the rows."""
        whole = self._local() or replace(self._recipe, kept=None).quietly(*dask.compute(*self._given))
        whole.save(path)

    def best(self, *unnamed: Any, **named: Any) -> "LazyFit":
        return self._then(Step(Fit.best, by_name(Fit.best, unnamed, named))).knowing(None, self._known_keys)

    def filter(self, keys: Mapping[str, Any] | None = None, /, **values: Any) -> "LazyFit":
        conditions, series = {**(keys or {}), **values}, self._series()
        chosen = series.take(series.select(conditions).nonzero()[0])
        return self._then(Step(_filtered, {"conditions": conditions}, Role.SELECTS)).knowing(self._known_models, chosen)

    def __getitem__(self, names: Any) -> "LazyFit":
        wanted = chosen_models(names, self.models)
        chosen = self._then(Step(_selected, {"names": wanted}, Role.SELECTS))
        return chosen if self._known_models is None else chosen.knowing(wanted, self._known_keys)

    __iter__ = None

    @property
    def _given(self) -> list[Any]:
        """The frames of data, as they were before any result was kept."""
        return [*self._origin.replaced, *self._frames[len(self._origin.replaced) :]]

    def _moved(self, data: Any, reestimate: bool, role: Role) -> "LazyFit":
        arguments = {"data": data, "reestimate": reestimate, "adding": role is Role.EXTENDS}
        schema = self._later_schema(Step(_later_levels, arguments, role)) if reestimate and is_dask(data) else None
        return self._then(Step(refit, arguments | {"schema": schema}, role))

    def _later_schema(self, levels: Step) -> Schema:
        """The span and levels of all the later data, so that every partition estimates the same columns."""
        data = levels.arguments["data"]
        own, frames = self._recipe.reader, list(self._frames)
        sample = replace(self._recipe, steps=()).sampled(1)._envelopes[0].data.schema
        given = self._sharded(data, frames)
        _, kind, stamps = survey_times(data, given.reader)
        calendar, steps = steps_on(sample.calendar, kind, stamps, own.time)
        schema = Schema(calendar, int(steps[0]), int(steps[-1]), partial=True)
        if not sample.levels:
            return schema
        recipe = self._recipe.then(replace(levels, arguments={**levels.arguments, "data": given, "schema": schema}))
        return replace(schema, levels=merged_levels(on_each(recipe.quietly, *frames)))


def _seeded(arguments: dict[str, Any], random: bool = False) -> dict[str, Any]:
    """With the seed fixed now, so that every partition and every `compute()` has the same."""
    seed = arguments.get("seed")
    return arguments | {"seed": fixed_seed(seed)} if random or seed is not None else arguments


def _filtered(fit: Fit, conditions: Mapping[str, Any]) -> Fit | None:
    key_rows = np.flatnonzero(fit._keys.matches(conditions))
    return fit._only(fit._envelopes, key_rows) if len(key_rows) else None


def _selected(fit: Fit, names: Sequence[str]) -> Fit | None:
    present = [name for name in names if name in fit.models]
    return fit[present] if present else None


def _later_levels(fit: Fit, data: Any, reestimate: bool, adding: bool, schema: Schema) -> Levels:
    later = moved(fit, data, reestimate, adding)
    return levels_in((each.spec, later.training_of(each, schema)) for each in later.envelopes)
