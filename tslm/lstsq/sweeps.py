"""A fit that columns enter and leave one at a time, and the fits that are one step away from it.

Each column has a vector. For one that is not fitted, and for the response, it is the residual. For one that is, it is
the direction that it alone adds, scaled so that its product with the column is 1. Either move is then an update of
rank one, as in the sweep of a Gram matrix, but without squaring the condition number.
"""

from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.lstsq.subsets import Candidates


@dataclass(frozen=True)
class Sweep:
    """Problems run along the first axis. The arrays change in place."""

    columns: Array  # (problem, column, row), with the response last
    vectors: Array
    bounds: Array  # (problem, column): the squared length below which a column is redundant
    fitted: Array  # (problem, column)
    idle: Array  # (problem, column): chosen, but redundant
    first_rank: Array
    problem: Array
    leverage: Array | None  # (problem, row)

    @classmethod
    def of(cls, start: Candidates) -> "Sweep":
        columns = np.ascontiguousarray(start.columns.transpose(2, 0, 1))
        fitted, idle = np.zeros((2, *columns.shape[:2]), bool)
        leverage = None if start.leverage is None else start.leverage.T.copy()
        return cls(columns, columns.copy(), start.bounds.T, fitted, idle, start.rank, start.problem, leverage)

    def take(self, chosen: Array) -> "Sweep":
        return Sweep(*(each if each is None else each[chosen] for each in vars(self).values()))  # type: ignore[arg-type]

    def choose(self, chosen: Array) -> None:
        """Fit the columns of a (problem, column) mask."""
        chosen = np.pad(chosen, [(0, 0), (0, 1)])
        while (leaving := self.fitted & ~chosen).any():
            self._pivot(leaving, entering=False)
        while (waiting := chosen & ~self.fitted).any():
            if not (useful := waiting & (row_dots(self.vectors, self.vectors) > self.bounds)).any():
                break
            self._pivot(useful, entering=True)
        self.idle[:] = waiting

    def _pivot(self, wanted: Array, entering: bool) -> None:
        """Move the first wanted column of each problem that has one."""
        at = np.arange(len(wanted)), wanted.argmax(axis=1)
        moved = wanted[at]
        head = self.vectors[at]
        scaled = head * np.where(moved, 1 / row_dots(head, head), 0)[:, None]
        products = row_dots(self.vectors, head[:, None])
        if entering:
            products = np.where(self.fitted, row_dots(self.vectors, self.columns[at][:, None]), products)
        else:
            products = np.where(self.fitted, products, -row_dots(self.columns, head[:, None]))
        np.subtract(self.vectors, products[..., None] * scaled[:, None], out=self.vectors)
        self.vectors[at] = np.where(moved[:, None], scaled, head)
        self.fitted[at] ^= moved
        if self.leverage is not None:
            np.add(self.leverage, (1 if entering else -1) * head * scaled, out=self.leverage)

    def present(self) -> Candidates:
        return self._candidates(np.arange(len(self.problem)), np.zeros((0, len(self.problem)), int))

    def with_more(self, rows: Array, added: Array) -> Candidates:
        """For each of `rows`, that problem's fit with its (column, row) of `added` too."""
        return self._candidates(rows, added).enter(len(added))

    def with_fewer(self, rows: Array, removed: Array) -> Candidates:
        """As `with_more`, without some columns. Idle ones may take their place."""
        idle = self.idle[rows].T
        np.put_along_axis(idle, removed, False, axis=0)
        spare = np.argsort(~idle, axis=0, kind="stable")[: idle.sum(axis=0).max()]
        now, given = self._candidates(rows, spare), _picked(self.columns, rows, spare)
        # What the removed columns' directions explain of the others goes back into their residuals.
        both = np.concatenate([_picked(self.vectors, rows, removed)[:-1], given])
        bounds, nothing = np.where(self.fitted[rows, removed], 0, np.inf), np.zeros(len(rows), int)
        lost = replace(
            now, columns=both, bounds=bounds, rank=nothing, leverage=None if now.leverage is None else np.zeros(1)
        )
        lost = lost.enter(len(removed))
        return replace(
            now,
            columns=now.columns + (given - lost.columns),
            leverage=None if now.leverage is None else now.leverage - lost.leverage,
            rank=now.rank - lost.rank,
            bounds=np.where(np.take_along_axis(idle, spare, axis=0), now.bounds, np.inf),
        ).enter(len(spare))

    def _candidates(self, rows: Array, columns: Array) -> Candidates:
        leverage = None if self.leverage is None else self.leverage[rows].T
        rank, bounds = (self.first_rank + self.fitted.sum(axis=1))[rows], self.bounds[rows, columns]
        return Candidates(_picked(self.vectors, rows, columns), bounds, leverage, rank, self.problem[rows], 0 * rank)


def _picked(values: Array, rows: Array, columns: Array) -> Array:
    """Those columns and the response, as `Candidates` has them."""
    return values[rows, np.vstack([columns, np.full(len(rows), -1)])].swapaxes(1, 2)
