"""Turn `new_data` or `h` into the future of each fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import is_number
from tslm.arrays import Array
from tslm.calls import note
from tslm.data.arrange import arrange
from tslm.data.columns import conform
from tslm.data.frames import open_later_frame
from tslm.data.horizon import horizon
from tslm.data.keys import Keys, concat_keys
from tslm.data.panel import Panel, build_panel
from tslm.data.verbs import Scenarios
from tslm.data.windows import Windows
from tslm.errors import DataError, TSLMError, counted, did_you_mean, listing
from tslm.models.fitted import Fitted
from tslm.projection.future import Future
from tslm.terms.cells import RESPONSE

UNKNOWN_SERIES = "The series is not in the fit."


@dataclass(frozen=True)
class Target:
    fitted: Fitted
    future: Future
    predictors: Mapping[str, Any] = field(default_factory=dict)  # the columns of `new_data`, a value an asked row


@dataclass(frozen=True)
class Plan:
    keys: Keys  # with the scenario first, if there is one
    targets: Sequence[Target]
    scenario: str | None = None


def make_plan(keys: Keys, models: Sequence[Fitted], new_data: Any, h: Any, partial: bool = False) -> Plan:
    """With `partial`, the fit is one part of a larger one, and need not know any of the series."""
    if is_number(new_data) or isinstance(new_data, str):
        raise TSLMError(f"The first argument is `new_data`. For a horizon, write h={new_data!r}.")
    if new_data is None:
        span = horizon(h, models[0].design.schema.calendar, sum(map(len, models)))
        targets = [Target(each, Future.ahead(each.windows, span)) for each in models]
        _require_predictors(targets, None)
        return Plan(keys, targets)
    if h is not None:
        raise TSLMError("Give `h` or `new_data`, not both: the times in `new_data` say how far to forecast.")
    if isinstance(new_data, Mapping):
        raise DataError("`new_data` is a pandas, polars or Arrow frame. Several named futures go in scenarios().")
    if not isinstance(new_data, Scenarios):
        return _plan_frame(keys, models, new_data, partial)
    named, targets, offset = [], [], 0
    for name, frame in new_data.frames.items():
        try:
            plan = _plan_frame(keys, models, frame, partial)
        except DataError as error:
            raise DataError(f"In the scenario {name}: {error}") from None
        named.append(plan.keys.prefixed(new_data.names_to, [name] * plan.keys.size))
        targets += [
            replace(each, fitted=replace(each.fitted, slots=each.fitted.slots + offset)) for each in plan.targets
        ]
        offset += plan.keys.size
    return Plan(concat_keys(named), targets, new_data.names_to)


def align(keys: Keys, models: Sequence[Fitted], slots: Array, reason: str) -> list[Fitted]:
    """The models with a window for each of `slots` that they have. Slot -1, a new series, gets a failed one."""
    if len(slots) == keys.size and (slots == np.arange(keys.size)).all():
        return list(models)
    complete = [len(each) == keys.size for each in models]
    complete[0] |= not any(complete)
    aligned = []
    for fitted, takes_new in zip(models, complete):
        window_of = np.full(keys.size + 1, -1)
        window_of[fitted.slots] = np.arange(len(fitted))
        chosen = window_of[slots]
        kept = ((chosen >= 0) | ((slots < 0) & takes_new)).nonzero()[0]
        if len(kept):
            aligned.append(fitted.take(chosen[kept], kept, reason))
    return aligned


def needed_columns(models: Sequence[Fitted], unchosen_too: bool = False) -> list[str]:
    """The measured predictors that some series' model uses."""
    names = {name for each in models for name in each.design.reads(None if unchosen_too else each.estimate.selected)}
    return [name for name in models[0].windows.panel.columns if name in names]


def conformed(panel: Panel, training: Panel) -> Panel:
    return replace(
        panel, columns={name: conform(each, training.columns[name], name) for name, each in panel.columns.items()}
    )


def _plan_frame(keys: Keys, models: Sequence[Fitted], data: Any, partial: bool) -> Plan:
    training = models[0].windows.panel
    frame = open_later_frame(data, training.time, list(keys.columns))
    arranged = arrange(frame)
    names = [name for name in needed_columns(models, partial) if name in frame.names]
    panel = conformed(build_panel(arranged, names, training.calendar), training)
    if len(frame.keys) == len(keys.columns):
        slots, series, shown = keys.find(panel.keys), np.arange(panel.keys.size), panel.keys
        unknown = (slots < 0).nonzero()[0]
    else:  # a future with fewer keys serves every series that matches it
        series = panel.keys.find(keys)
        slots = (series >= 0).nonzero()[0]
        series, shown = series[slots], keys.take(slots)
        unknown = np.setdiff1d(np.arange(panel.keys.size), series)
    if len(unknown) == panel.keys.size and not partial:
        raise DataError(
            f"`new_data` has none of the fit's series. It has {panel.keys.describe(0)}, and the fit has "
            f"{keys.describe(0)}. Check the keys' spelling and type."
        )
    if len(unknown):
        note(
            f"`new_data` has {counted(len(unknown), 'series')} not in the fit, with no forecast, "
            f"such as {panel.keys.describe(unknown[0])}."
        )
    limits.check_rows(panel.counts[series].sum() * len(models), "Forecast fewer steps or fewer series at a time.")
    targets = []
    for fitted in align(keys, models, slots, UNKNOWN_SERIES):
        asked = Windows.whole(panel).take(series[fitted.slots])
        rows = arranged.rows_in_frame(asked.rows()) if names else None
        predictors = {name: arranged.frame.array(name).take(rows) for name in names}
        targets.append(Target(fitted, Future(asked, panel, asked.series), predictors))
    _require_predictors(targets, frame.names)
    return Plan(shown, targets)


def _require_predictors(targets: Sequence[Target], given: Sequence[str] | None) -> None:
    """A predictor need not be given if its lag keeps every value that is needed within the training data."""
    lacking: dict[str, None] = {}
    for target in targets:
        fitted, ok = target.fitted, target.fitted.estimate.ok
        for name, routes in fitted.design.reads(fitted.estimate.selected).items():
            if name == RESPONSE and () in routes:
                raise DataError(
                    "The weights depend on the response, which the future does not have. Use a column of weights."
                )
            if name in fitted.windows.panel.columns and name not in (given or ()) and ok.any():
                ends = target.future.asked.last[ok]
                shortest = fitted.design.lags(name, fitted.estimate.selected, ends.min(), ends.max())[0]
                if shortest == 0 or (ends - fitted.windows.last[ok]).max() > shortest:
                    lacking[name] = None
    if lacking:
        plain = all(name.isidentifier() for name in lacking)
        values = ", ".join(f"{name}=..." if plain else f"{name!r}: ..." for name in lacking)
        steps = int(targets[0].future.asked.counts.max(initial=1))
        example = f"forecast(new_data=new_data(data, {steps}).assign({values if plain else f'**{{{values}}}'}))"
        where = "" if given is None else f", which `new_data` lacks.{did_you_mean(next(iter(lacking)), given)}"
        raise DataError(
            f"The forecast needs future values of {listing(f'`{name}`' for name in lacking)}{where or '.'} Give "
            f"them: {example}."
        )
