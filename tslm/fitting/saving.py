"""A whole fit as the description that its file holds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import tslm
from tslm.calls import collecting
from tslm.contract.envelope import Envelope
from tslm.contract.spec import Restoring, Spec
from tslm.contract.stored import read_fitted, store_fitted
from tslm.data.keys import Keys
from tslm.data.panel import Panel
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.storage.archive import Record, positions, reading, write_archive
from tslm.storage.calendars import read_calendar, store_calendar
from tslm.storage.panels import read_panel, read_series, store_panel, store_series


def save_fit(keys: Keys, envelopes: Sequence[Envelope], path: Any) -> None:
    from importlib import metadata  # on first use

    panels = {id(part.panel): part.panel for each in envelopes for part in (each, each.as_estimated)}

    def on_its_data(envelope: Envelope) -> Record:
        data, windows = envelope.data, envelope.windows
        return {
            "data": list(panels).index(id(envelope.panel)),
            "series_in_data": np.where(windows.counts > 0, windows.series, -1),
            "calendar": store_calendar(data.calendar),
            "span": [int(data.schema.first), int(data.schema.last)],
            "column_names": list(data.names),
            **store_fitted(envelope.spec, data, envelope.model.compacted()),
        }

    models = [
        {
            "name": each.name,
            "series": each.key_rows,
            "chosen_as_best": each.is_best,
            "fitted": on_its_data(each),
            "before_refit": None if each.estimated is None else on_its_data(each.estimated),
        }
        for each in envelopes
    ]
    data = [
        {"series": None if panel.keys is keys else store_series(panel.keys), **store_panel(panel)}
        for panel in panels.values()
    ]
    versions = {"tslm": tslm.__version__, "holidays": metadata.version("holidays")}
    write_archive(path, {"written_with": versions, "series": store_series(keys), "data": data, "models": models})


def load_fit(path: Any, read_spec: Callable[[Record], Spec]) -> tuple[Keys, list[Envelope]]:
    with reading(path) as stored, collecting():  # what there was to say about the formulas was said at the fit
        keys = read_series(stored["series"])
        panels = [read_panel(each, read_series(each["series"]) if each["series"] else keys) for each in stored["data"]]
        if not stored["models"]:
            raise ValueError("it has no models")
        return keys, [_envelope(each, keys, panels, read_spec) for each in stored["models"]]


def _envelope(stored: Record, keys: Keys, panels: Sequence[Panel], read_spec: Callable[[Record], Spec]) -> Envelope:
    key_rows = positions(stored["series"], None, keys.size)

    def windows_of(part: Record) -> Windows:
        panel = panels[part["data"]]
        return Windows.whole(panel).take(positions(part["series_in_data"], len(key_rows), panel.keys.size, -1))

    context = Restoring(read_spec, windows_of(stored["before_refit"] or stored["fitted"]))

    def on_its_data(part: Record) -> Envelope:
        schema = Schema(read_calendar(part["calendar"]), int(part["span"][0]), int(part["span"][1]))
        fitted = read_fitted(part, windows_of(part), schema, part["column_names"], context)
        return Envelope(stored["name"], *fitted, key_rows)

    estimated = stored["before_refit"] and on_its_data(stored["before_refit"])
    return replace(on_its_data(stored["fitted"]), estimated=estimated, is_best=stored["chosen_as_best"])
