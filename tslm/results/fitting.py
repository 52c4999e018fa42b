"""Fit models to a frame, fit them again to another, and tell of the series that failed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.calls import note
from tslm.data.arrange import Arrangement, arrange
from tslm.data.columns import missing_mark, values_of, with_values
from tslm.data.frames import Frame, open_later_frame
from tslm.data.keys import Keys
from tslm.data.panel import Panel, build_panel
from tslm.data.verbs import as_tsibble
from tslm.data.windows import Windows
from tslm.design.measure import schema_of
from tslm.errors import DataError, TSLMError, counted, did_you_mean
from tslm.models.estimate import estimate
from tslm.models.fitted import Fitted, bind_spec, fit_spec
from tslm.models.sample import find_faults
from tslm.models.spec import Spec
from tslm.projection.findings import Findings, refuse_new_levels
from tslm.projection.future import Future
from tslm.projection.outlook import project
from tslm.projection.plan import UNKNOWN_SERIES, align, conformed, needed_columns
from tslm.results.tables import MODEL, assemble, where
from tslm.terms.cells import Schema


def read_panel(frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> Panel:
    if MODEL in (*frame.keys, frame.time):
        raise DataError(f"Every table has a column called `{MODEL}`, so a key cannot. Rename it.")
    wanted = {name for spec in specs.values() for name in spec.columns(frame)}
    return build_panel(
        arrange(frame), [name for name in frame.measured if name in wanted], schema.calendar if schema else None
    )


def fit_models(frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> tuple[Keys, list[Fitted]]:
    """Every model on every series. A `schema` is given when the frame is only part of the data."""
    panel = read_panel(frame, specs, schema)
    windows, schema = Windows.whole(panel), schema or schema_of(panel)
    return panel.keys, [fit_spec(name, spec, windows, schema, frame.names) for name, spec in specs.items()]


def report_failures(keys: Keys, models: Sequence[Fitted], partial: bool = False, listed: bool = True) -> None:
    """A warning if some series failed, and an error if all did."""
    failed = [(fitted, (~fitted.estimate.ok).nonzero()[0]) for fitted in models if not fitted.estimate.ok.all()]
    if not failed:
        return
    fitted, windows = failed[0]
    first = ", ".join(filter(None, [fitted.name if len(models) > 1 else "", keys.describe(fitted.slots[windows[0]])]))
    count, total = sum(len(each) for _, each in failed), sum(map(len, models))
    reason = (f"For {first}: " if first else "") + fitted.estimate.reasons[windows[0]]
    if count == total and not partial:
        raise DataError(reason if total == 1 else f"None of the {total:,} fits could be made. {reason}")
    note(
        f"{count:,} of {counted(total, 'fit')} failed, "
        f"with NaN for results{' (see `.failures`)' if listed else ''}. {reason}"
    )


def failures(keys: Keys, models: Sequence[Fitted]) -> pd.DataFrame:
    return assemble(
        keys, [where(each, ~each.estimate.ok[:, None], {"reason": each.estimate.reasons[:, None]}) for each in models]
    )


def refit(
    keys: Keys, models: Sequence[Fitted], data: Any, reestimate: bool, partial: bool
) -> tuple[Arrangement, Keys, list[Fitted]]:
    """The models on another frame's series."""
    training = models[0].windows.panel
    frame = open_later_frame(data, training.time, list(keys.columns))
    needed = [*(name for each in models for name in each.design.response.columns), *needed_columns(models)]
    for name in [*needed, *(keys.columns if keys.size > 1 else ())]:
        if name not in frame.names:
            raise DataError(f"The data lack `{name}`, which the fit needs.{did_you_mean(name, frame.names)}")
    arranged = arrange(frame)
    panel = build_panel(arranged, [name for name in training.columns if name in frame.names], training.calendar)
    if len(frame.keys) < len(keys.columns):  # the data of a fit's only series need not repeat its keys
        panel = replace(
            panel,
            keys=Keys({**keys.take(np.zeros(panel.keys.size, int)).columns, **panel.keys.columns}, panel.keys.size),
        )
    slots = keys.find(panel.keys)
    if slots.max() < 0 and not partial:
        raise DataError(
            f"The data have none of the fit's series. They have {panel.keys.describe(0)}, "
            f"and the fit has {keys.describe(0)}."
        )
    given, rows = (panel if reestimate else conformed(panel, training)).columns, len(arranged.stamps.raw)
    columns = {
        name: given[name] if name in given else with_values(column, np.full(rows, missing_mark(column)))
        for name, column in training.columns.items()
    }
    everything = Windows.whole(replace(panel, columns=columns))
    moved = [(each, everything.take(each.slots)) for each in align(keys, models, slots, UNKNOWN_SERIES)]
    return arranged, panel.keys, [(_estimated_again if reestimate else _applied)(*each) for each in moved]


def _estimated_again(old: Fitted, windows: Windows) -> Fitted:
    panel, selected = windows.panel, old.estimate.selected
    names = [*panel.keys.columns, panel.time, *panel.columns]
    # A knot or intervention that lay within the old data may have left the new, which makes its column redundant.
    own, earlier = schema_of(panel), old.design.schema
    schema = replace(own, first=min(own.first, earlier.first), last=max(own.last, earlier.last))
    design = bind_spec(old.spec, windows, schema, names)
    found = estimate(old.spec, design, windows, None if selected is None else selected.copy())
    # A new series has no chosen model, and one whose search failed has no chosen terms.
    unchosen = (old.estimate.reasons == UNKNOWN_SERIES if selected is None else ~old.estimate.ok).nonzero()[0]
    found.fail(unchosen, old.estimate.reasons[unchosen])
    return Fitted(old.name, old.spec, design, windows, found, old.slots)


def _applied(old: Fitted, windows: Windows) -> Fitted:
    found = old.estimate.take(np.arange(len(old)))
    fitted = replace(old, windows=windows, estimate=found, searched=False, estimated_on=old.estimation)
    for batch in fitted.batches():
        for sample in map(fitted.sample, batch.blocks(old.design.width + 1)):
            refuse_new_levels(sample.evaluation, sample.batch)
            find_faults(old.design, sample, found.reasons)
    faulty = (found.ok & found.reasons.astype(bool)).nonzero()[0]
    found.fail(faulty, found.reasons[faulty])
    return fitted


def interpolate(keys: Keys, models: Sequence[Fitted], data: Any, partial: bool) -> pd.DataFrame:
    if sum(map(len, models)) > keys.size:
        raise TSLMError(
            f"interpolate() needs one model for each series. Choose with fit[{models[0].name!r}] or fit.best()."
        )
    responses = {each.design.response.name for each in models}
    if len(responses) > 1 or not models[0].design.response.is_column:
        raise TSLMError(f"interpolate() fills one column, but the response is {' and '.join(sorted(responses))}.")
    arranged, keys, models = refit(keys, models, data, False, partial)
    report_failures(keys, models, partial, listed=False)
    everything, name = Windows.whole(models[0].windows.panel), responses.pop()
    values = values_of(everything.panel.columns[name])[everything.rows()]
    absent = np.isnan(values)
    for fitted in models:
        needy = np.add.reduceat(absent, everything.offsets)[fitted.slots] > 0
        asked = fitted.windows.take(np.where(needy, np.arange(len(fitted)), -1))
        future = Future(asked, asked.panel, asked.series, observed=True)
        findings = Findings(fitted, future, keys)
        for outlook in project(fitted, future):
            rows = everything.positions(replace(outlook.batch, ids=fitted.slots[outlook.batch.ids]))
            wanted = np.zeros(outlook.batch.shape, bool)
            wanted[np.broadcast_to(outlook.batch.mask, wanted.shape)] = absent[rows]
            findings.inspect(replace(outlook, batch=replace(outlook.batch, present=wanted)))
            values[rows[absent[rows]]] = fitted.design.transform(outlook.batch.ids).inverse(outlook.centre)[wanted]
        findings.report()
    filled = as_tsibble(arranged, everything, arranged.keys)
    if absent.any():
        filled[arranged.frame.label(name)] = values
    return filled
