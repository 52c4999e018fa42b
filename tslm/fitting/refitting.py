"""Fitted models on another frame: with their estimates as they are, or estimated again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.contract.envelope import Envelope, aligned, needed_columns
from tslm.contract.training import Training
from tslm.data.arrange import Arrangement
from tslm.data.columns import missing_mark, with_values
from tslm.data.keys import Keys
from tslm.data.later import no_series_in_common, read_later
from tslm.data.panel import Panel
from tslm.data.schema import Schema
from tslm.data.windows import Windows


@dataclass(frozen=True)
class Moved:
    """A later frame, and each model with a window for every one of its series that the model serves."""

    panel: Panel
    envelopes: Sequence[Envelope]  # still on their old data

    @classmethod
    def onto(cls, panel: Panel, keys: Keys, envelopes: Sequence[Envelope]) -> "Moved":
        """Each model starts from its estimation, so a series that only failed on other data since is not lost."""
        key_rows = keys.find(panel.keys)
        if key_rows.max() < 0 and not envelopes[0].data.schema.partial:
            raise no_series_in_common("data", panel.keys, "fit", keys)
        return cls(panel, aligned(keys, [each.as_estimated for each in envelopes], key_rows))

    def applied(self) -> list[Envelope]:
        return [each.applied_to(self._windows(each)) for each in self.envelopes]

    def estimated_again(self, schema: Schema | None = None) -> list[Envelope]:
        """A `schema` is given when the frame is only part of the later data."""
        results = []
        for old in self.envelopes:
            data = self.training_of(old, schema or Schema.of(self.panel))
            results.append(replace(old, data=data, model=old.spec.retrain(data, old.model), estimated=None))
        return results

    def training_of(self, old: Envelope, schema: Schema) -> Training:
        # A knot or intervention that lay within the old data may have left the new, which makes its column redundant.
        earlier, panel, spec = old.data.schema, self.panel, old.spec
        schema = replace(schema, first=min(schema.first, earlier.first), last=max(schema.last, earlier.last))
        return spec.training(self._windows(old), schema, panel.names, spec.status_to_retrain(old.data.status))

    def _windows(self, envelope: Envelope) -> Windows:
        return Windows.whole(self.panel).take(envelope.key_rows)


def later_panel(keys: Keys, envelopes: Sequence[Envelope], data: Any, own_kinds: bool) -> tuple[Arrangement, Panel]:
    """With all of the fit's keys and columns. To estimate again, the frame's columns keep their `own_kinds`."""
    training = envelopes[0].windows.panel
    required = [*(name for each in envelopes for name in each.data.response.columns), *needed_columns(envelopes)]
    required += keys.columns if keys.size > 1 else ()
    arranged, panel = read_later(data, training, training.columns, required, own_kinds)
    own_keys = panel.keys
    if len(own_keys.columns) < len(keys.columns):  # the data of a fit's only series need not repeat its keys
        own_keys = Keys({**keys.take(np.zeros(own_keys.size, int)).columns, **own_keys.columns}, own_keys.size)
    rows = len(arranged.stamps.raw)
    columns = {
        name: panel.columns[name] if name in panel.columns else with_values(column, np.full(rows, missing_mark(column)))
        for name, column in training.columns.items()
    }
    return arranged, replace(panel, keys=own_keys, columns=columns)
