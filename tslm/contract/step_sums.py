"""The sums over steps that `Outlook.total_sd` is asked about, laid out on its batch."""

from collections.abc import Callable

import numpy as np

from tslm.arrays import Array, run_starts, slices, spread_to
from tslm.data.windows import Batch

_NUMBERS = 2**22


class StepSums:
    """`groups` numbers the sum of each listed cell, rising. `owner` is each sum's window in the batch."""

    def __init__(self, batch: Batch, groups: Array) -> None:
        self._batch, self._groups, self._starts = batch, groups, run_starts(groups)
        self._windows = batch.listed(np.arange(batch.shape[0])[:, None])
        self.owner = self._windows[self._starts]

    def of(self, values: Array) -> Array:
        """Each one's sum of (window, step, ...)."""
        return np.add.reduceat(self._batch.listed(values), self._starts)

    def from_members(self, function: Callable[[Array], Array]) -> Array:
        """A number for each, a few sums at a time.

        The `function` gets (sum, window, step), with 1 in the cells of each window's nth sum, and gives (sum, window).
        """
        batch, groups = self._batch, self._groups
        within = groups - groups[run_starts(self._windows)][self._windows]
        grid = np.full(batch.shape, -1)
        grid[spread_to(batch.mask, batch.shape)] = within
        numbers = np.arange(within.max() + 1)[:, None, None]
        parts = [function(1.0 * (grid == numbers[part])) for part in slices(len(numbers), _NUMBERS // grid.size)]
        return np.concatenate(parts)[within[self._starts], self.owner]
