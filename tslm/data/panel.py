"""The panel: many series as flat arrays, with a way from a series and a step to its row."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tslm.arrays import Array, offsets_of, ranges
from tslm.calendars.calendar import Calendar
from tslm.calendars.inference import with_series_checked
from tslm.calendars.matching import steps_on
from tslm.data.arrange import Arrangement, positions_among_distinct
from tslm.data.columns import Column, only_rows, read_column
from tslm.data.frequency import settle_calendar
from tslm.data.keys import Keys


@dataclass(frozen=True)
class Rows:
    """Where a grid of cells lies in a panel: `width` rows from each of `starts`, or one row a cell with -1 for none."""

    starts: Array | None = None
    width: int = 0
    index: Array | None = None

    def take(self, values: Array, absent: float = np.nan) -> Array:
        if self.index is not None:
            taken = values.take(self.index)
            taken[self.index < 0] = absent
            return taken
        assert self.starts is not None
        first, count = self.starts[0], len(self.starts)
        if count == 1 or (self.starts[1:] - self.starts[:-1] == self.width).all():
            return values[first : first + count * self.width].reshape(count, self.width)
        return sliding_window_view(values, self.width)[self.starts]


@dataclass(frozen=True)
class Panel:
    """Each series has `counts` rows from `starts`, in time order.

    `grid` holds the distinct steps. A series has a slot for each of them from its first to its last, so that a stray
    or jittered time costs one slot, not one for each absent step. With no gaps, a slot is a row.
    """

    calendar: Calendar
    time: str
    keys: Keys
    grid: Array
    starts: Array
    counts: Array
    first_position: Array
    slot_counts: Array
    slot_starts: Array
    row_slots: Array | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)

    @functools.cached_property
    def first(self) -> Array:
        return self.grid[self.first_position]

    @functools.cached_property
    def last(self) -> Array:
        return self.grid[self.first_position + self.slot_counts - 1]

    @property
    def consecutive(self) -> bool:
        """Whether no series skips a step."""
        return self.row_slots is None and self._whole_grid

    @property
    def names(self) -> list[str]:
        """All that a formula can read here."""
        return [*self.keys.columns, self.time, *self.columns]

    @property
    def has_sparse_series(self) -> bool:
        """Whether the series skip many of the times that others have."""
        return self.row_slots is not None and bool((self.counts - 1).sum() < 0.6 * (self.slot_counts - 1).sum())

    def gaps(self) -> Array:
        """The steps from each row to the next of its series."""
        gaps = np.diff(self.steps(np.arange(len(self.starts)), self.starts, self.counts))
        return np.delete(gaps, self.counts.cumsum()[:-1] - 1)

    def only(self, series: Array) -> "Panel":
        """A copy that holds nothing of the other series."""
        starts, counts = self.starts[series], self.counts[series]
        rows = ranges(starts, counts)
        columns = {name: only_rows(column, rows) for name, column in self.columns.items()}
        return replace(self.like(self.keys.only(series), counts, self.steps(series, starts, counts)), columns=columns)

    def like(self, keys: Keys, counts: Array, steps: Array) -> "Panel":
        """A panel with no columns, whose series have `counts` rows at these steps."""
        return panel_of(self.calendar, self.time, keys, counts, steps)

    def steps(self, series: Array, starts: Array, counts: Array) -> Array:
        """The steps of `counts` rows from each of `starts`, end to end."""
        shift = self.first_position[series] - self.slot_starts[series]
        if self.row_slots is not None:
            return self.grid[self.row_slots[ranges(starts, counts)] + np.repeat(shift, counts)]
        return (
            ranges(starts + shift + self.grid[0], counts)
            if self._whole_grid
            else self.grid[ranges(starts + shift, counts)]
        )

    def row_from(self, series: Array, steps: Array) -> Array:
        """The first row at or after each step; one past the series' last row if there is none."""
        within = np.clip(self.grid.searchsorted(steps) - self.first_position[series], 0, self.slot_counts[series])
        slots = self.slot_starts[series] + within
        return slots if self.row_slots is None else self.row_slots.searchsorted(slots)

    def locate(self, series: Array, steps: Array, consecutive: bool = False) -> Rows:
        """The rows of a grid of steps, which has a row for each series or one for all. Series -1 has no rows."""
        first, spans = self.first_position[series], self.slot_counts[series] * (series >= 0)
        if consecutive and self.consecutive:
            within, width = steps[:, 0] - self.grid[0] - first, steps.shape[1]
            if np.minimum(within, spans - width - within).min() >= 0:
                return Rows(self.starts[series] + within, width)
        if self._whole_grid:
            positions = steps - self.grid[0]
        else:
            positions = np.minimum(self.grid.searchsorted(steps), len(self.grid) - 1)
            positions[self.grid[positions] != steps] = -1
        slots = positions - first[:, None]
        outside = slots.view(np.uint64) >= spans[:, None].astype(np.uint64)  # a negative offset wraps to a huge one
        slots += self.slot_starts[series][:, None]
        rows = slots if self.row_slots is None else self._rows_in(slots)
        rows[outside] = -1
        return Rows(index=rows)

    def rows_at(self, series: Array, steps: Array) -> Array:
        """The row of each series and step, or -1. `steps` is one for each series, or a grid as `locate` takes."""
        rows = self.locate(series, steps[:, None] if steps.ndim == 1 else steps).index
        assert rows is not None
        return rows[:, 0] if steps.ndim == 1 else rows

    @property
    def _whole_grid(self) -> bool:
        return int(self.grid[-1]) - int(self.grid[0]) + 1 == len(self.grid)

    def _rows_in(self, slots: Array) -> Array:
        assert self.row_slots is not None
        if self._slot_rows is not None:
            return self._slot_rows.take(slots, mode="clip")
        rows = np.minimum(self.row_slots.searchsorted(slots), len(self.row_slots) - 1)
        return np.where(self.row_slots[rows] == slots, rows, -1)

    @functools.cached_property
    def _slot_rows(self) -> Array | None:
        """Each slot's row, unless the table would be far larger than the data."""
        assert self.row_slots is not None
        if self.slot_counts.sum() > 4 * len(self.row_slots):
            return None
        table = np.full(self.slot_counts.sum(), -1)
        table[self.row_slots] = np.arange(len(self.row_slots))
        return table

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_slot_rows"}


def build_panel(arranged: Arrangement, names: Iterable[str] = (), calendar: Calendar | None = None) -> Panel:
    """A panel with copies of the named columns, on the given calendar or on its own."""
    frame, kind, starts, counts = arranged.frame, arranged.stamps.type, arranged.starts, arranged.counts
    own_calendar = calendar is None
    if calendar is None:
        calendar, grid = settle_calendar(frame, kind, arranged.distinct)
    else:
        calendar, grid = steps_on(calendar, kind, arranged.distinct, frame.time)
    columns = {name: read_column(frame.array(name), name, arranged.order) for name in names}
    slots = _slots(starts, counts, arranged.positions)
    panel = Panel(calendar, frame.time, arranged.keys, grid, starts, counts, *slots, columns)
    if own_calendar and panel.has_sparse_series:
        return replace(panel, calendar=with_series_checked(calendar, frame.time, panel.gaps()))
    return panel


def panel_of(calendar: Calendar, time: str, keys: Keys, counts: Array, steps: Array) -> Panel:
    (positions, grid), starts = positions_among_distinct(steps), offsets_of(counts)
    return Panel(calendar, time, keys, grid, starts, counts, *_slots(starts, counts, positions))


def _slots(starts: Array, counts: Array, positions: Array | None) -> tuple[Array, Array, Array, Array | None]:
    """A panel's slots, from each row's position in its grid; None if every series has every step of the grid."""
    if positions is None:
        return np.zeros_like(starts), counts, starts, None
    first = positions[starts]
    spans = positions[starts + counts - 1] - first + 1
    if (spans == counts).all():
        return first, spans, starts, None
    stored = starts.argsort()
    slot_starts = np.empty_like(starts)
    slot_starts[stored] = offsets_of(spans[stored])
    row_slots = np.repeat((slot_starts - first)[stored], counts[stored])
    row_slots += positions
    return first, spans, slot_starts, row_slots


def spanning_panel(like: Panel, first: Array, last: Array) -> Panel:
    """A panel with no columns and a series for each span, which has every step of it."""
    counts = last - first + 1
    low, high = int(first.min()), int(last.max())
    if high - low < 4 * int(counts.sum()):
        grid, positions = np.arange(low, high + 1), first - low
    else:
        grid = np.unique(ranges(first, counts))
        positions = grid.searchsorted(first)
    starts = offsets_of(counts)
    return Panel(like.calendar, like.time, Keys({}, len(first)), grid, starts, counts, positions, counts, starts)
