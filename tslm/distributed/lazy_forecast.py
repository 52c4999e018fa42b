"""A forecast of a Dask frame. What needs all the series takes a pass over the partitions when it is called."""

import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from tslm.arguments import chosen_models
from tslm.calls import public
from tslm.data.frames import is_dask
from tslm.data.verbs import ID
from tslm.distributed.lazy import Lazy, by_name
from tslm.distributed.on_workers import OnWorkers, on_each
from tslm.distributed.recipe import Input, Role, Step
from tslm.distributed.shards import from_local
from tslm.errors import DataError
from tslm.forecast import Forecast, read_total, shaped_forecast, steps_of_backtest
from tslm.forecasting.calibration import Calibration
from tslm.forecasting.forecasts import Forecasts, Total
from tslm.forecasting.pieces import Here
from tslm.forecasting.shapes import Shape
from tslm.tables.observations import observe_sums
from tslm.tables.scores import Scores


class LazyForecast(Lazy):
    """A `Forecast` whose tables are Dask DataFrames."""

    _local_type, _plots = Forecast, (Forecast.plot, Forecast.plot_components)

    _shape = Shape()
    _calibration: Calibration | None = None
    _made_from: "LazyForecast | None" = None  # the forecast of single steps

    @public
    def total(self, *unnamed: Any, **named: Any) -> Any:
        return self._reshaped(self._shape.with_total(read_total(**by_name(Forecast.total, unnamed, named))))

    @public
    def aggregate(self, by: Any = None) -> Any:
        return self._reshaped(self._shape.with_sums(by, self._shown))

    @public
    def calibrate(self, backtest: Any, by: Any = None) -> Any:
        return self._reshaped(self._shape.with_backtest(steps_of_backtest(backtest), by))

    @public
    def accuracy(self, *unnamed: Any, **named: Any) -> Any:
        arguments = by_name(Forecast.accuracy, unnamed, named)
        if not arguments.get("pool"):
            return self._then(Step(Forecast.accuracy, arguments))
        frames = list(self._frames)
        recipe = self._recipe.then(Step(Forecast._scores, arguments).mapped(lambda value: self._sharded(value, frames)))
        recipe.sampled(len(frames))  # for the user's mistakes
        if not (parts := on_each(recipe, *frames)):
            raise DataError("There are no forecasts to score.")
        return from_local(Scores.together(parts).pooled().table(), 1)

    def filter(self, keys: Mapping[str, Any] | None = None, /, **values: Any) -> "LazyForecast":
        conditions, series = {**(keys or {}), **values}, self._series()
        others = {
            name: each
            for name, each in conditions.items()
            if name in self._shown.keys.columns and name not in series.columns
        }
        self._shown.keys.select({name: each for name, each in others.items() if name != ID})
        chosen = series.take(
            series.select({name: each for name, each in conditions.items() if name not in others}).nonzero()[0]
        )
        return self._selected({"conditions": conditions}, self._known_models, chosen)

    def __getitem__(self, names: Any) -> "LazyForecast":
        wanted = chosen_models(names, self.models)
        known = (None, None) if self._known_models is None else (wanted, self._known_keys)
        return self._selected({"names": wanted}, *known)

    __iter__ = None

    @functools.cached_property
    def _shown(self) -> Forecasts:
        """On a few rows."""
        return self._recipe.sampled(len(self._frames))._shown

    @property
    def _steps(self) -> OnWorkers:
        plain = self._made_from or self
        pieces = OnWorkers.of(plain._recipe, *plain._frames).map(operator.attrgetter("_shown"))
        return replace(pieces, given_sample=plain._shown)

    def _selected(self, arguments: Mapping[str, Any], models: list[str] | None, keys: Any) -> "LazyForecast":
        plain = (self._made_from or self)._then(Step(_selected, arguments, Role.SELECTS)).knowing(models, keys)
        return plain._with(self._shape, self._calibration)

    def _reshaped(self, shape: Shape) -> "LazyForecast | LazySums":
        plain, steps = self._made_from or self, self._steps
        if shape.by is not None:
            return LazySums(shaped_forecast(steps, shape), plain)
        return plain._with(shape, shape.calibration(steps, shape.uncalibrated(steps)))

    def _with(self, shape: Shape, calibration: Calibration | None) -> "LazyForecast":
        shaped = self._then(Step(_shaped, {"total": shape.total, "calibration": calibration}))
        shaped._shape, shaped._calibration, shaped._made_from = shape, calibration, self
        return shaped.knowing(self._known_models, self._known_keys)


class LazySums:
    """Sums across the series of a Dask frame. They are small and have been computed; their tables are still Dask's."""

    def __init__(self, local: Forecast, plain: LazyForecast) -> None:
        self._local, self._plain = local, plain

    def __getattr__(self, name: str) -> Any:
        if name in ("_local", "_plain"):  # while unpickling
            raise AttributeError(name)
        member = getattr(self._local, name)
        return (
            functools.wraps(member)(functools.partial(self._call, name)) if callable(member) else self._wrapped(member)
        )

    def calibrate(self, backtest: Any, by: Any = None) -> Any:
        return self._call("calibrate", backtest, by)

    def __getitem__(self, names: Any) -> Any:
        return self._wrapped(self._local[names])

    __iter__ = None

    def __dir__(self) -> list[str]:
        return dir(self._plain)

    def __repr__(self) -> str:
        return repr(self._local)

    @public
    def _call(self, name: str, *unnamed: Any, **named: Any) -> Any:
        method = getattr(self._local, name)
        if name == "filter":
            return self._wrapped(method(*unnamed, **named))
        arguments = by_name(getattr(Forecast, name), unnamed, named)
        if is_dask(arguments.get("data")):
            arguments["data"] = self._observed(arguments["data"])
        return self._wrapped(method(**arguments))

    def _observed(self, data: Any) -> Any:
        frames = list(self._plain._frames)
        if not isinstance(given := self._plain._sharded(data, frames), Input):
            return given
        return observe_sums(OnWorkers.of(given.reader.rows, frames[given.number]), self._local._shown)

    def _wrapped(self, result: Any) -> Any:
        if isinstance(result, Forecast):
            return LazySums(result, self._plain)
        return from_local(result, 1) if isinstance(result, pd.DataFrame) else result


def _selected(
    forecast: Forecast, conditions: Mapping[str, Any] | None = None, names: Sequence[str] | None = None
) -> Forecast | None:
    chosen = forecast._shown.selected(conditions or {}, names)
    return None if chosen is None else shaped_forecast(Here(chosen), Shape())


def _shaped(forecast: Forecast, total: Total | None, calibration: Calibration | None) -> Forecast:
    return shaped_forecast(forecast._steps, Shape(total), calibration)
