"""The boundary where tables go out: keys, then the model, then the time, in the order of series and models."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from tslm.arrays import Array, offsets_of, ranges, tabulate
from tslm.calendars.calendar import Calendar
from tslm.contract.envelope import Envelope
from tslm.data.frames import MODEL
from tslm.data.keys import Keys, concat_arrays
from tslm.data.panel import Panel
from tslm.errors import DataError

_FEW_ROWS = 64


class Owner(Protocol):
    """A model with some windows, each for one of a table's keys."""

    @property
    def name(self) -> str: ...

    @property
    def key_rows(self) -> Array: ...

    @property
    def panel(self) -> Panel: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class ModelRows:
    """One model's rows: `counts` for each of its windows (None for one each), at `steps` if they have times."""

    owner: Owner
    columns: Mapping[str, Any]
    counts: Array | None = None
    steps: Array | None = None
    calendar: Calendar | None = None  # of the steps, if they are a later frame's, which may have moved some

    def stamps(self) -> Array:
        assert self.steps is not None
        return tabulate((self.calendar or self.owner.panel.calendar).stamps, self.steps)


def on_rows(envelope: Envelope, columns: Mapping[str, Any]) -> ModelRows:
    """A row for each of the model's training rows."""
    return ModelRows(envelope, columns, envelope.windows.counts, envelope.windows.steps())


def term_column(name: str, panel: Panel) -> str:
    """A term's name in a table that has the keys and the time too, as in `y ~ Year`."""
    return f"`{name}`" if name == panel.time or name in panel.keys.columns else name


def where(envelope: Envelope, shown: Array, columns: Mapping[str, Array]) -> ModelRows:
    """From (window, item) arrays, a row for each item that is shown."""
    everything = shown.all()
    grids = {name: np.broadcast_to(values, shown.shape) for name, values in columns.items()}
    return ModelRows(
        envelope,
        {name: _as_text(each.flatten() if everything else each[shown]) for name, each in grids.items()},
        shown.sum(axis=1),
    )


def assemble(keys: Keys, blocks: Sequence[ModelRows], model_column: bool = True) -> pd.DataFrame:
    key_rows = concat_arrays([block.owner.key_rows for block in blocks])
    counts = concat_arrays(
        [np.ones(len(block.owner), np.intp) if block.counts is None else block.counts for block in blocks]
    )
    models = np.arange(len(blocks)).repeat([len(block.owner) for block in blocks])
    names = dict.fromkeys(name for block in blocks for name in block.columns)
    rows = None
    stamps = None if blocks[0].steps is None else concat_arrays([block.stamps() for block in blocks])
    if len(blocks) > 1 and (key_rows[1:] < key_rows[:-1]).any():
        order = key_rows.argsort(kind="stable")
        rows = ranges(offsets_of(counts)[order], counts[order])
        key_rows, counts, models, stamps = (
            key_rows[order],
            counts[order],
            models[order],
            None if stamps is None else stamps[rows],
        )
    panel = blocks[0].owner.panel
    return frame_of(
        keys.take(key_rows.repeat(counts)).columns if keys.columns else {},
        {MODEL: _model_names(tuple(block.owner.name for block in blocks), models.repeat(counts))}
        if model_column
        else {},
        {} if stamps is None else {panel.time: panel.calendar.type.array(stamps)},
        {name: _column(blocks, name) if rows is None else _column(blocks, name).take(rows) for name in names},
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
    columns = joined(*parts)
    # pandas searches a wrapped numpy array for missing values as it unwraps it.
    arrays = (np.asarray(each) if type(each) is pd.arrays.NumpyExtensionArray else each for each in columns.values())
    table = pd.DataFrame(dict(enumerate(arrays)), copy=False)
    table.columns = _header(tuple(columns)).view()  # inferring their type each time takes a tenth of a small job
    return table


@functools.lru_cache(maxsize=64)
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def _model_names(names: tuple[str, ...], positions: Array) -> Any:
    if len(positions) <= _FEW_ROWS:  # pandas' fixed cost for take() would be a twentieth of a small job
        return texts(tuple(names[at] for at in positions.tolist())).copy()
    return texts(names).take(positions)


def _as_text(values: Array) -> Any:
    return pd.array(values, dtype=texts(("",)).dtype) if values.dtype == object else values


def _column(blocks: Sequence[ModelRows], name: str) -> Any:
    """One column of all the blocks, missing in those that lack it."""
    like = next(block.columns[name] for block in blocks if name in block.columns)

    def absent(block: ModelRows) -> Any:
        size = len(block.owner) if block.counts is None else int(block.counts.sum())
        return pd.api.extensions.take(like, np.full(size, -1), allow_fill=True)

    return concat_arrays([block.columns[name] if name in block.columns else absent(block) for block in blocks])
