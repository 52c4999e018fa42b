"""The design matrices of a batch of problems, holding once the columns that they all share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, row_dots, rows_of, slices

_CACHED_NUMBERS = 2**17


@dataclass(frozen=True)
class Matrix:
    shared: Array  # (column, row)
    shared_at: Array  # where those columns stand in the formula's order
    own: Array  # (column, problem, row)
    own_at: Array

    @classmethod
    def from_blocks(cls, blocks: Sequence[Array], shape: tuple[int, int]) -> "Matrix":
        """Join blocks of (column, problem, row), in which a block that all share has one problem."""
        is_own = np.array([block.shape[1] > 1 for block in blocks], bool).repeat([len(block) for block in blocks])
        shared = [block[:, 0] for block in blocks if block.shape[1] == 1] or [np.empty((0, shape[1]))]
        own = [block for block in blocks if block.shape[1] > 1] or [np.empty((0, *shape))]
        return cls(
            np.concatenate(shared, dtype=float),
            (~is_own).nonzero()[0],
            np.concatenate(own, dtype=float),
            is_own.nonzero()[0],
        )

    @property
    def width(self) -> int:
        return len(self.shared_at) + len(self.own_at)

    def take(self, problems: Array | slice) -> "Matrix":
        return Matrix(self.shared, self.shared_at, self.own[:, problems], self.own_at)

    def times(self, coefficients: Array) -> Array:
        """Each problem's matrix times its coefficients."""
        if not len(self.own_at):
            return coefficients @ self.shared
        product = np.einsum("bc,cbt->bt", coefficients.take(self.own_at, axis=1), self.own)
        product += coefficients.take(self.shared_at, axis=1) @ self.shared
        return product

    def times_each(self, vectors: Array) -> Array:
        """Each problem's matrix times each of its (problem, vector, column), as (problem, vector, row)."""
        product = np.tensordot(vectors[..., self.shared_at], self.shared, 1)
        return product + vectors[..., self.own_at] @ self.own.swapaxes(0, 1) if len(self.own_at) else product

    def part(self, columns: Array) -> "Matrix":
        """The columns where a mask holds."""
        places, shared, own = columns.cumsum() - 1, columns[self.shared_at], columns[self.own_at]
        return Matrix(self.shared[shared], places[self.shared_at[shared]], self.own[own], places[self.own_at[own]])

    def dense(self) -> Array:
        """(problem, row, column), with one problem if every column is shared."""
        if not len(self.own_at):
            return self.shared.T[None]
        full = np.empty((self.own.shape[1], self.width, self.shared.shape[1]))
        full[:, self.shared_at] = self.shared
        full[:, self.own_at] = self.own.swapaxes(0, 1)
        return full.swapaxes(1, 2)


def squared_lengths(rows: Array, roots: Array, which: Array) -> Array:
    """|row @ root|² for each problem and row, computed once for problems that share both.

    With the inverse of a fit's triangle as the root, that is a row's leverage.
    """
    back: Array | slice = slice(None)
    if which.min() == which.max():
        which = which[:1]
    elif len(rows) == 1:
        which, back = np.unique(which, return_inverse=True)
    lengths = np.empty((max(len(rows), len(which)), rows.shape[1]))
    for part in slices(len(lengths), _CACHED_NUMBERS // max(rows[0].size + roots[0].size, 1)):
        mapped = rows_of(rows, part) @ roots[rows_of(which, part)]
        lengths[part] = row_dots(mapped, mapped)
    return lengths[back]


def squared_norms(matrices: Array) -> Array:
    return np.einsum("fij,fij->f", matrices, matrices)
