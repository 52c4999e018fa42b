"""Solve problems that are nearly one: many shared columns, few of their own, and few rows left out.

The shared columns are factorised once, for all batches that have the same. Each problem is then a correction of low
rank, and never has a triangle of its own. One that is not alike, or might have a redundant column, is solved in full.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, row_dots, rows_of, slices, spread_to
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.reduce import factorise, project, reduce, triangle_of
from tslm.lstsq.roots import Extras, Roots
from tslm.lstsq.solve import REDUNDANT, Solution, Triangles, drop_columns, invert_triangles, solve

WIDE = 20  # with fewer shared columns, a triangle for each problem is as quick
_NUMBERS = 2**22


@dataclass(frozen=True)
class Solved:
    coefficients: Array
    kept: Array  # for each problem, or one row for all
    roots: Roots
    rss: Array
    explained: Array  # the sum of squares that the columns take off, after the intercept
    overflowed: Array

    @classmethod
    def of(cls, triangles: Triangles, solution: Solution, intercept: bool) -> "Solved":
        effects, roots = solution.effects[:, int(intercept) :], Roots.plain(solution.root, len(solution.rss))
        return cls(
            solution.coefficients, solution.kept, roots, solution.rss, row_dots(effects, effects), triangles.overflowed
        )


@dataclass(frozen=True)
class _Basis:
    """Orthonormal columns that span the shared ones. `root` turns coordinates in them into coefficients."""

    shared: Array
    shared_at: Array
    columns: Array  # (row, basis)
    root: Array  # (column, basis), with a row for every column of the design
    common: Array  # the same as one square root
    lengths: Array  # of the shared columns that are not redundant, and 0 for the others

    @classmethod
    def of(cls, shared: Array, shared_at: Array, width: int) -> "_Basis":
        columns, r = np.linalg.qr(shared.T)
        padded = np.pad(r, [(0, len(shared) - len(r)), (0, 0)])[None]
        kept = drop_columns(Triangles(padded, np.zeros(padded.shape[:2]), np.zeros(1)), REDUNDANT)[1][0]
        common, lengths, at = np.zeros((1, width, width)), np.zeros(width), shared_at[kept]
        lengths[at] = np.linalg.norm(r[:, kept], axis=0)
        if not kept.all():
            turn, r = np.linalg.qr(r[:, kept])
            columns = columns @ turn
        common[0, at[:, None], at] = invert_triangles(r[None])[0]
        return cls(shared, shared_at, columns, common[0][:, at], common, lengths)


class AlikeSolver:
    """It remembers the last factorisation. An `intercept` is the first column."""

    def __init__(self, intercept: bool) -> None:
        self.intercept = intercept
        self._last: _Basis | None = None

    def solve(self, matrix: Matrix, y: Array, weights: Array | None) -> Iterator[tuple[Array, Solved]]:
        """Some of the problems at a time, with their positions. The arguments are those of `reduce`."""
        pending = np.ones(len(y), bool)
        if len(y) > 1 and len(matrix.shared_at) >= WIDE and np.isfinite(row_dots(matrix.shared, matrix.shared)).all():
            for problems, solved in self._corrections(matrix, y, weights):
                pending[problems] = False
                yield problems, solved
        others = pending.nonzero()[0]
        for problems in (others[part] for part in slices(len(others), _NUMBERS // max(matrix.width, 1) ** 2)):
            triangles = reduce(
                matrix.take(problems), y[problems], None if weights is None else rows_of(weights, problems)
            )
            yield problems, Solved.of(triangles, solve(triangles), self.intercept)

    def _corrections(self, matrix: Matrix, y: Array, weights: Array | None) -> Iterator[tuple[Array, Solved]]:
        shared, varying = matrix.shared, np.concatenate([matrix.own, y[None]])
        lacks, alike = np.zeros((1, y.shape[1]), bool), np.ones(1, bool)
        if weights is not None:
            usual = weights.max(axis=0)
            lacks, scales = weights != usual, np.sqrt(usual, dtype=float)
            alike = ~(lacks & (weights != 0)).any(axis=1)
            shared, varying = shared * scales, varying * (scales * ~lacks)
        ranks = spread_to(len(matrix.own_at) + lacks.sum(axis=1), (len(y),))
        if len(chosen := np.flatnonzero(alike & (2 * ranks <= len(shared)))) < 2:
            return
        basis = self._basis(shared, matrix)
        for part in slices(len(chosen), _NUMBERS // (matrix.width * max(ranks[chosen].max(), 1))):
            problems = chosen[part]
            own = varying if len(problems) == len(y) else varying[:, problems]
            sound, solved = _corrected(basis, matrix.own_at, own, rows_of(lacks, problems), self.intercept)
            if sound.any():
                yield problems[sound], solved

    def _basis(self, shared: Array, matrix: Matrix) -> _Basis:
        last = self._last
        if last is None or not (
            np.array_equal(last.shared_at, matrix.shared_at) and np.array_equal(last.shared, shared)
        ):
            last = self._last = _Basis.of(shared, matrix.shared_at, matrix.width)
        return last


def _corrected(basis: _Basis, own_at: Array, varying: Array, lacks: Array, intercept: bool) -> tuple[Array, Solved]:
    """Which problems are sound, and their solutions. `varying` are the own columns and y, 0 in rows one `lacks`."""
    count, size = varying.shape[1], len(own_at)
    along = project(varying, basis.columns)
    lost, used, sound = np.zeros((count, 0, along.shape[2])), np.zeros((count, 0), bool), np.ones(count, bool)
    if lacks.any():
        lost, used, accurate = _lost_rows(basis.columns, spread_to(lacks, varying.shape[1:]))
        along += ((along.swapaxes(0, 1) @ lost.swapaxes(1, 2) * used[:, None]) @ lost).swapaxes(0, 1)
        sound &= accurate
    rest = project(along, basis.columns.T)
    rest -= varying
    if lacks.any():
        rest *= ~lacks
    bottom = triangle_of(rest.swapaxes(0, 1))
    sums = row_dots(varying, varying)
    sound &= (np.abs(bottom.diagonal(axis1=1, axis2=2)[:, :-1]) > REDUNDANT * np.sqrt(sums[:-1].T)).all(axis=1)
    inverse = invert_triangles(np.where(sound[:, None, None], bottom[:, :-1, :-1], np.eye(size)))

    # What each own column leaves, as a combination of all the columns, is what its coefficient acts through.
    through = project(-along[:-1], basis.root.T)
    through[np.arange(size), :, own_at] = 1
    own = np.einsum("cbp,bck->bkp", through, inverse)
    coefficients = along[-1] @ basis.root.T + np.einsum("bkp,bk->bp", own, bottom[:, :-1, -1])
    lost = project(lost, basis.root.T)

    # If all the others leave enough of each column, then so do those before it in the formula.
    lengths = np.tile(basis.lengths, (count, 1))
    lengths[:, own_at] = np.sqrt(sums[:-1].T)
    variances = row_dots(basis.root, basis.root) + (own**2).sum(axis=1) + (used[:, None].astype(float) @ lost**2)[:, 0]
    rss, explained = bottom[:, -1, -1] ** 2, sums[-1]
    sound &= (variances * lengths**2 < REDUNDANT**-2).all(axis=1) & np.isfinite(explained)
    if intercept:
        explained = explained - (varying[-1] @ basis.shared[0]) ** 2 / (~lacks @ basis.shared[0] ** 2)
    if len(lost) == 1 and not size:
        extras = Extras(lost[0], np.zeros(sound.sum(), np.intp), used[sound].sum(axis=1))
    else:
        vectors = np.concatenate([own, spread_to(lost, (count, *lost.shape[1:]))], axis=1)
        extras = Extras.of(vectors[sound], np.hstack([np.ones((count, size), bool), used])[sound])
    roots = Roots(basis.common, np.zeros(sound.sum(), np.intp), extras if len(extras.vectors) else None)
    explained = np.maximum(explained - rss, 0)
    return sound, Solved(coefficients[sound], lengths[sound] > 0, roots, rss[sound], explained[sound], ~sound[sound])


def _lost_rows(columns: Array, lacks: Array) -> tuple[Array, Array, Array]:
    """Without some rows, the inverse of the basis' Gram matrix is I + LᵀL.

    Gives each problem's L, which of its rows are not padding, and whether it is accurate. Where each problem lacks
    the rows of another and some more, as growing windows do, they all use the first rows of one L.
    """
    counts = lacks.sum(axis=1)
    used = np.arange(counts.max()) < counts[:, None]
    commonest = np.argsort(-lacks.sum(axis=0), kind="stable")[: counts.max()]
    if np.array_equal(lacks[:, commonest], used):
        rows = columns[None, commonest]
    else:
        rows = np.zeros((*used.shape, columns.shape[1]))
        rows[used] = columns[lacks.nonzero()[1]]
    _, inverse, sound = factorise(np.eye(used.shape[1]) - rows @ rows.swapaxes(1, 2), least=1.0)
    return inverse.swapaxes(1, 2) @ rows, used, sound
