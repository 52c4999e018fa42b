"""From a Dask frame to a lazy result."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tslm.contract.spec import Spec
from tslm.data.frames import Frame, open_frame
from tslm.data.frequency import settle_calendar
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.distributed.lazy import Origin, lazy_result
from tslm.distributed.lazy_fit import LazyFit
from tslm.distributed.lazy_forecast import LazyForecast
from tslm.distributed.on_workers import on_each
from tslm.distributed.recipe import Recipe
from tslm.distributed.shards import Reader, first_rows, flat
from tslm.distributed.survey import Levels, checked_across_series, levels_in, merged_levels, survey_with_series
from tslm.fitting.training import read_panel, training_for
from tslm.terms.registry import users_terms


def distribute(job: Callable[..., Any], data: Any, index: Any, key: Any, freq: Any, specs: Mapping[str, Spec]) -> Any:
    """`job(frame, specs, schema)` on each partition, lazily."""
    data = data if all(isinstance(name, str) for name in data.columns) else data.rename(columns=str)
    frame = flat(data)
    sample = first_rows(frame)
    time = frame.columns[0] if index is None and len(frame.columns) > len(data.columns) else index
    layout = open_frame(sample.reset_index(drop=True), time, key, freq)
    used = {layout.time, *layout.keys, *(name for spec in specs.values() for name in spec.columns(layout))}
    frame = frame[[name for name in frame.columns if name in used]]
    shuffled, placement, (reader, kind, stamps) = survey_with_series(frame, Reader(layout.time, layout.keys, sample))
    calendar, steps = settle_calendar(layout, kind, stamps)
    if layout.keys and layout.freq is None:
        calendar = checked_across_series(calendar, reader, frame, shuffled)
    schema = Schema(calendar, int(steps[0]), int(steps[-1]), partial=True)
    levels = Recipe(reader, functools.partial(_levels, specs=specs, schema=schema), users_terms())
    if levels.sampled(1):
        schema = replace(schema, levels=merged_levels(on_each(levels.quietly, shuffled)))

    recipe = replace(levels, start=functools.partial(job, specs=specs, schema=schema))
    result = lazy_result(recipe, [shuffled], Origin(placement))
    return result.knowing(list(specs), frame) if isinstance(result, LazyFit | LazyForecast) else result


def _levels(frame: Frame, specs: Mapping[str, Spec], schema: Schema) -> Levels:
    windows = Windows.whole(read_panel(frame, specs, schema))
    return levels_in((spec, training_for(spec, windows, schema, frame.names)) for spec in specs.values())
