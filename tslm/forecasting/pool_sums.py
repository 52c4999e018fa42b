"""Sums of a backtest's scores for each pool and time, and how many independent errors they are worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array
from tslm.forecasting.partial_sums import Cells

_OUTLYING = 20.0  # standard deviations at which an error is cut in a mean


def cut(scores: Array) -> Array:
    return np.clip(scores, -_OUTLYING, _OUTLYING)


@dataclass(frozen=True)
class PoolSums:
    cells: Cells  # each is a pool, and the step from which its errors are known
    sums: Array  # ([count, size, score, square], cell)

    @classmethod
    def of(cls, pools: Array, known_from: Array, scores: Array) -> "PoolSums":
        (cells, numbers), scores = Cells.among(pools, known_from), cut(scores)
        return cls(cells, np.array([np.bincount(numbers, each) for each in (None, np.abs(scores), scores, scores**2)]))

    @classmethod
    def together(cls, parts: Sequence["PoolSums"], new_pools: Sequence[Array]) -> "PoolSums":
        cells, numbers = Cells.together([each.cells for each in parts], new_pools)
        return cls(cells, np.array([np.bincount(numbers, row) for row in np.hstack([each.sums for each in parts])]))

    def known_at(self, cutoff: float, pools: int) -> tuple[Array, Array, Array]:
        """Each pool's count of errors, their mean size, and how many independent ones would tell as much.

        Errors at one time share their shocks, and those from neighbouring origins overlap.
        """
        known = self.cells.steps <= cutoff
        pool, (count, size, score, square) = self.cells.groups[known], self.sums[:, known]

        def total(values: Array | None) -> Array:
            return np.bincount(pool, values, pools)

        counts, times, following = total(count), total(None), np.append(pool[1:] == pool[:-1], False)[: len(pool)]
        series = counts / times
        across = np.clip(total(score**2 - square) / total(square * (count - 1)), 0, 1)
        along = np.clip(total(score * np.roll(score, -1) * following) / total(score**2) * times / (times - 1), 0, 1)
        across, along = np.nan_to_num(across) ** 2, np.nan_to_num(along) ** 2  # squared, as it is sizes that matter
        independent = series / (1 + (series - 1) * across) * (1 + (times - 1) * (1 - along) / (1 + along))
        return counts, total(size) / counts, independent
