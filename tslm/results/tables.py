"""The boundary where tables go out: keys, then the model, then the time, in the order of series and models."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, offsets_of, ranges, tabulate
from tslm.calendars.calendar import Calendar
from tslm.data.keys import Keys, concat_arrays
from tslm.errors import DataError
from tslm.models.fitted import Fitted

MODEL = ".model"


@dataclass(frozen=True)
class Piece:
    """One model's rows: `counts` for each of its windows (None for one each), at `steps` if they have times."""

    fitted: Fitted
    columns: Mapping[str, Any]
    counts: Array | None = None
    steps: Array | None = None
    calendar: Calendar | None = None  # of the steps, if they are a later frame's, which may have moved some

    def stamps(self) -> Array:
        assert self.steps is not None
        return tabulate((self.calendar or self.fitted.windows.panel.calendar).stamps, self.steps)


def on_rows(fitted: Fitted, columns: Mapping[str, Any]) -> Piece:
    """A piece with a row for each of the model's training rows."""
    return Piece(fitted, columns, fitted.windows.counts, fitted.windows.steps())


def where(fitted: Fitted, shown: Array, columns: Mapping[str, Array]) -> Piece:
    """A piece from (window, item) arrays, with a row for each item that is shown."""
    everything = shown.all()
    grids = {name: np.broadcast_to(values, shown.shape) for name, values in columns.items()}
    return Piece(
        fitted,
        {name: _as_text(each.flatten() if everything else each[shown]) for name, each in grids.items()},
        shown.sum(axis=1),
    )


def assemble(keys: Keys, pieces: Sequence[Piece], model_column: bool = True) -> pd.DataFrame:
    slots = concat_arrays([piece.fitted.slots for piece in pieces])
    counts = concat_arrays(
        [np.ones(len(piece.fitted), np.intp) if piece.counts is None else piece.counts for piece in pieces]
    )
    models = np.arange(len(pieces)).repeat([len(piece.fitted) for piece in pieces])
    names = dict.fromkeys(name for piece in pieces for name in piece.columns)
    columns = {name: _column(pieces, name) for name in names}
    stamps = None if pieces[0].steps is None else concat_arrays([piece.stamps() for piece in pieces])
    if len(pieces) > 1 and (slots[1:] < slots[:-1]).any():
        order = slots.argsort(kind="stable")
        rows = ranges(offsets_of(counts)[order], counts[order])
        columns = {name: values.take(rows) for name, values in columns.items()}
        slots, counts, models, stamps = (
            slots[order],
            counts[order],
            models[order],
            None if stamps is None else stamps[rows],
        )
    panel = pieces[0].fitted.windows.panel
    return frame_of(
        keys.take(slots.repeat(counts)).columns if keys.columns else {},
        {MODEL: texts(tuple(piece.fitted.name for piece in pieces)).take(models.repeat(counts))}
        if model_column
        else {},
        {} if stamps is None else {panel.time: panel.calendar.type.array(stamps)},
        columns,
    )


@functools.lru_cache(maxsize=64)
def texts(values: tuple[str, ...]) -> Any:
    """An array of pandas' own type for text."""
    return pd.Index(values).array


def joined(*parts: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Groups of columns as one, where no name may stand twice."""
    columns: dict[str, Any] = {}
    for part in parts:
        for name, values in part.items() if isinstance(part, Mapping) else part:
            if name in columns:
                raise DataError(
                    f"This table has a column of its own called `{name}`, and so do the data. Rename the data's."
                )
            columns[name] = values
    return columns


def frame_of(*parts: Mapping[str, Any]) -> pd.DataFrame:
    # pandas searches a wrapped numpy array for missing values as it unwraps it.
    unwrapped = {
        name: np.asarray(each) if type(each) is pd.arrays.NumpyExtensionArray else each
        for name, each in joined(*parts).items()
    }
    return pd.DataFrame(unwrapped, copy=False)


def _as_text(values: Array) -> Any:
    return pd.array(values, dtype=texts(("",)).dtype) if values.dtype == object else values


def _column(pieces: Sequence[Piece], name: str) -> Any:
    """One column of all the pieces, missing in those that lack it."""
    like = next(piece.columns[name] for piece in pieces if name in piece.columns)
    arrays = []
    for piece in pieces:
        size = len(piece.fitted) if piece.counts is None else int(piece.counts.sum())
        absent = None if name in piece.columns else pd.api.extensions.take(like, np.full(size, -1), allow_fill=True)
        arrays.append(piece.columns.get(name, absent))
    return concat_arrays(arrays)
