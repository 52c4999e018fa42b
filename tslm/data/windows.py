"""Windows on a panel, and the batches in which they are computed.

A batch is a grid with a row for each window and a column for each step. Every array on it has either a row for each
window or one row for all, and numpy's broadcasting keeps what windows share from being computed twice.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm.arrays import Array, collapse, offsets_of, ranges, row_dots, run_lengths, run_starts, slices, spread_to
from tslm.calls import progress
from tslm.data.panel import Panel

_BATCH_CELLS = 2**19
_BATCH_NUMBERS = 2**22  # cells times the columns of a design
_UNCUT_NUMBERS = 3 * _BATCH_NUMBERS  # up to here, a batch is one block
_WORTH_A_BATCH = 2**14  # cells whose work outweighs the fixed cost of a batch
_PADDING = 3  # how many times longer than its longest window a shared grid may be


@dataclass(frozen=True)
class Windows:
    """Stretches of series: `counts` rows from `starts`, which lie between the steps `first` and `last`."""

    panel: Panel
    series: Array
    starts: Array
    counts: Array
    first: Array
    last: Array

    @classmethod
    def whole(cls, panel: Panel) -> "Windows":
        return cls(panel, np.arange(len(panel.starts)), panel.starts, panel.counts, panel.first, panel.last)

    @classmethod
    def between(cls, panel: Panel, series: Array, first: Array, last: Array) -> "Windows":
        """Each starts at its first row from `first`, and ends at `last` whether or not it has a row there."""
        starts = panel.row_from(series, first)
        counts = np.maximum(panel.row_from(series, last + 1) - starts, 0)
        first, filled = last.copy(), counts > 0
        first[filled] = panel.steps(series[filled], starts[filled], np.ones(filled.sum(), np.intp))
        return cls(panel, series, starts, counts, first, last)

    def __len__(self) -> int:
        return len(self.series)

    def take(self, chosen: Array) -> "Windows":
        """The chosen windows; -1 gives an empty one."""
        counts = self.counts[chosen] * (chosen >= 0)
        return Windows(
            self.panel, self.series[chosen], self.starts[chosen], counts, self.first[chosen], self.last[chosen]
        )

    def alone(self) -> "Windows":
        """The same windows, on a copy of their own series."""
        if not len(series := np.unique(self.series[self.counts > 0])):
            series = self.series[:1]
        panel, own = self.panel.only(series), np.minimum(series.searchsorted(self.series), len(series) - 1)
        starts = np.where(self.counts > 0, self.starts - self.panel.starts[self.series], 0) + panel.starts[own]
        return Windows(panel, own, starts, self.counts, self.first, self.last)

    @functools.cached_property
    def offsets(self) -> Array:
        """Where each window starts in a long array of all their rows."""
        return offsets_of(self.counts)

    def steps(self) -> Array:
        return self.panel.steps(self.series, self.starts, self.counts)

    def rows(self) -> Array:
        return ranges(self.starts, self.counts)

    def blank(self, *extra: int) -> Array:
        """A long array of NaN, with a place for each row of each window."""
        return np.full((int(self.counts.sum()), *extra), np.nan)

    def batches(self, width: int = 1, wanted: Array | None = None) -> Iterator["Batch"]:
        """Batches of the wanted windows that have rows, each small enough to hold `width` numbers a cell."""
        ids = (self.counts > 0 if wanted is None else (self.counts > 0) & wanted).nonzero()[0]
        cells = min(_BATCH_CELLS, _BATCH_NUMBERS // max(width, 1))
        groups = [ids] if len(ids) == 1 else self._group(ids, cells)
        for group in progress(groups):
            yield self._batch(group)

    def _group(self, ids: Array, cells: int) -> list[Array]:
        """Windows of one span share their calendar columns. Rare spans are pooled with others of a like length."""
        first, last = self.first[ids], self.last[ids]
        if not len(ids) or (first.min() == first.max() and last.min() == last.max()):
            pools = [ids] if len(ids) else []
        else:
            ids = ids[np.lexsort((last, first))]
            starts = run_starts(self.first[ids], self.last[ids])
            lengths = run_lengths(starts, len(ids))
            common = (lengths * self.counts[ids[starts]] >= _WORTH_A_BATCH) & (lengths > 1)
            pools = [ids[start : start + length] for start, length in zip(starts[common], lengths[common])]
            rest = ids[np.repeat(~common, lengths)]
            counts = self.counts[rest]
            few = len(rest) * counts.max(initial=0) <= _WORTH_A_BATCH
            sizes = np.zeros_like(counts) if few else np.log2(counts).astype(int)
            pools += [rest[sizes == size] for size in np.unique(sizes)]
        return [pool[part] for pool in pools for part in slices(len(pool), cells // self.counts[pool].max())]

    def _batch(self, ids: Array) -> "Batch":
        first, last, counts = self.first[ids], self.last[ids], self.counts[ids]
        low, high, longest = int(first.min()), int(last.max()), int(counts.max())
        full = counts.min() == longest
        if high - low < _PADDING * longest:
            steps, present = np.arange(low, high + 1)[None], None
            if not (full and high - low + 1 == longest):
                present = (steps >= first[:, None]) & (steps <= last[:, None])
                if (counts != last - first + 1).any():
                    present &= self.panel.rows_at(self.series[ids], steps) >= 0
            return Batch(ids, steps, present, True)
        present = None if full else np.arange(longest) < counts[:, None]
        if (counts == last - first + 1).all():
            return Batch(ids, collapse(first[:, None]) + np.arange(longest), present, True)
        listed = self.panel.steps(self.series[ids], self.starts[ids], counts)
        padded = offsets_of(counts)[:, None] + np.minimum(np.arange(longest), counts[:, None] - 1)
        return Batch(ids, collapse(listed[padded]), present, False)

    def on_every_step(self, ids: Array) -> "Batch":
        """These windows, each from its own first step."""
        steps = self.first[ids, None] + np.arange((self.last - self.first)[ids].max() + 1)
        present = (steps <= self.last[ids, None]) & (self.panel.rows_at(self.series[ids], steps) >= 0)
        return Batch(ids, steps, None if present.all() else present, True)

    def positions(self, batch: "Batch") -> Array:
        """Where a batch's present cells stand in a long array."""
        return ranges(self.offsets[batch.ids], self.counts[batch.ids])

    def load(self, long: Array, batch: "Batch") -> Array:
        """A long array's values on a batch's grid, NaN where a cell is not present."""
        values = long[self.positions(batch)]
        if batch.present is None:
            return values.reshape(batch.shape)
        grid = np.full(batch.shape, np.nan)
        grid[batch.present] = values
        return grid

    def store(self, long: Array, batch: "Batch", values: Array) -> None:
        """Write a batch's values for its present cells into a long array."""
        values = spread_to(values, (*batch.shape, *long.shape[1:]))
        starts, counts = self.offsets[batch.ids], self.counts[batch.ids]
        if batch.present is None and (starts[1:] - starts[:-1] == batch.shape[1]).all():
            long[starts[0] : starts[0] + counts.sum()].reshape(values.shape)[:] = values
        else:
            long[self.positions(batch)] = batch.listed(values)


@dataclass(frozen=True)
class Batch:
    ids: Array  # of the windows
    steps: Array
    present: Array | None  # the cells that are rows of their window; None for all
    consecutive: bool  # whether each column is one step after the one before

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), self.steps.shape[1]

    @property
    def mask(self) -> Array:
        return np.ones((1, self.shape[1]), bool) if self.present is None else self.present

    def listed(self, values: Array) -> Array:
        """The values of the present cells, window after window."""
        values = spread_to(values, (*self.shape, *values.shape[2:]))
        return (
            values.reshape(math.prod(self.shape), *values.shape[2:]) if self.present is None else values[self.present]
        )

    def part(self, windows: Any = slice(None), steps: slice = slice(None)) -> "Batch":
        present = None if self.present is None else self.present[windows, steps]
        own = self.steps if len(self.steps) == 1 else self.steps[windows]
        return Batch(self.ids[windows], own[:, steps], present, self.consecutive)

    def blocks(self, width: int) -> list["Batch"]:
        """The batch cut along time, so that memory does not grow with a long series' rows times its columns."""
        count, length = self.shape
        if count * length * width <= _UNCUT_NUMBERS:
            return [self]
        return [self.part(steps=part) for part in slices(length, max(_BATCH_CELLS // (count * width), 4 * width))]

    def split(self, width: int) -> list["Batch"]:
        """The batch cut between windows, each part small enough to hold `width` numbers a cell."""
        return [self.part(part) for part in slices(len(self.ids), _BATCH_NUMBERS // (self.shape[1] * width))]

    def earlier(self, values: Array, lag: int, fill: float = np.nan) -> Array:
        """Values on this grid, `lag` steps back in time."""
        if self.consecutive:
            shifted = np.full(values.shape, fill, float)
            shifted[..., lag:] = values[..., : max(values.shape[-1] - lag, 0)]
            return shifted
        steps = spread_to(self.steps, self.shape)
        distinct, positions = np.unique(np.stack([steps, steps - lag]), return_inverse=True)
        here, before = (positions.reshape(2, *self.shape) + np.arange(len(steps))[:, None] * len(distinct)).reshape(
            2, -1
        )
        earlier = np.minimum(here.searchsorted(before), len(here) - 1)
        flat = values.reshape(*values.shape[:-2], -1)
        return np.where(here[earlier] == before, flat[..., earlier], fill).reshape(values.shape)

    def lagged_dots(self, values: Array, lag: int, others: Array | None = None) -> Array:
        """The sum over time of each value times the one `lag` steps before it, in `others` if they are given."""
        others = values if others is None else others
        if self.consecutive:
            return row_dots(values[..., lag:], others[..., : max(values.shape[-1] - lag, 0)])
        return row_dots(values, self.earlier(others, lag, 0))
