"""Fit models to a frame, and tell of the series that failed."""

from collections.abc import Mapping, Sequence

import numpy as np

from tslm.calls import note
from tslm.contract.envelope import Envelope
from tslm.contract.model import Model
from tslm.contract.spec import Spec
from tslm.contract.status import Status
from tslm.contract.training import Training
from tslm.data.arrange import arrange
from tslm.data.frames import MODEL, Frame
from tslm.data.keys import Keys
from tslm.data.panel import Panel, build_panel
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.errors import DataError, counted


def read_panel(frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> Panel:
    if MODEL in (*frame.keys, frame.time):
        raise DataError(f"Every table has a column called `{MODEL}`, so a key cannot. Rename it.")
    wanted = {name for spec in specs.values() for name in spec.columns(frame)}
    return build_panel(
        arrange(frame), [name for name in frame.measured if name in wanted], schema.calendar if schema else None
    )


def training_for(spec: Spec, windows: Windows, schema: Schema, names: Sequence[str]) -> Training:
    data = spec.training(windows, schema, names, Status.all_ok(len(windows)))
    data.fail_empty()
    return data


def train_windows(specs: Mapping[str, Spec], windows: Windows, schema: Schema, names: Sequence[str]) -> list[Envelope]:
    known, done = list(specs.values()), dict[int, tuple[Training, Model]]()

    def fitted(spec: Spec) -> tuple[Training, Model]:
        if id(spec) not in done:
            data = training_for(spec, windows, schema, names)
            done[id(spec)] = data, spec.train_among(data, fitted_member)
        return done[id(spec)]

    def fitted_member(spec: Spec) -> tuple[Training, Model]:
        known.append(spec)
        return fitted(next(each for each in known if each.same_as(spec)))

    return [Envelope(name, spec, *fitted(spec), np.arange(len(windows))) for name, spec in specs.items()]


def train_models(frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None) -> tuple[Keys, list[Envelope]]:
    """Every model on every series. A `schema` is given when the frame is only part of the data."""
    panel = read_panel(frame, specs, schema)
    return panel.keys, train_windows(specs, Windows.whole(panel), schema or Schema.of(panel), frame.names)


def report_failures(keys: Keys, envelopes: Sequence[Envelope], listed: bool = True) -> None:
    """A warning if some series failed, and an error if all did. They are `listed` if the result has `.failures`."""
    failed = [(each, (~each.ok).nonzero()[0]) for each in envelopes if not each.ok.all()]
    if not failed:
        return
    envelope, windows = failed[0]
    first = ", ".join(
        filter(None, [envelope.name * (len(envelopes) > 1), keys.describe(envelope.key_rows[windows[0]])])
    )
    count, total = sum(len(each) for _, each in failed), sum(map(len, envelopes))
    reason = (f"For {first}: " if first else "") + envelope.data.status.reasons[windows[0]]
    if count == total and not envelope.data.schema.partial:
        raise DataError(reason if total == 1 else f"None of the {total:,} fits could be made. {reason}")
    where = " (see `.failures`)" if listed else ""
    note(f"{count:,} of {counted(total, 'fit')} failed, with NaN for results{where}. {reason}")
