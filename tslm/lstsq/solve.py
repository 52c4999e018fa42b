"""Solve reduced least-squares problems, leaving out redundant columns as `lm` does."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm.arrays import Array, rows_of, slices
from tslm.lstsq.matrix import squared_norms

# A column is redundant when the earlier ones leave less than this share of its length. It is `lm`'s bound; a smaller
# one would keep float32 rounding noise as a predictor.
REDUNDANT = 1e-7
_ROUNDING = 1e-14
_WIDEST_INVERSE = 48


@dataclass(frozen=True)
class Triangles:
    """For each problem |Xβ − y|² = |rβ − z|² + rss. There is an upper triangle `r` for each, or one for all."""

    r: Array
    z: Array
    rss: Array

    @property
    def overflowed(self) -> Array:
        return ~np.isfinite(squared_norms(self.r) + self.rss)


@dataclass(frozen=True)
class Solution:
    coefficients: Array  # 0 for a column left out
    kept: Array  # for each triangle
    root: Array  # for each triangle: root @ root.T is the inverse of XᵀX, and 0 for columns left out
    effects: Array  # their squares are what each column in turn takes off the sum of squares
    rss: Array


def solve(problems: Triangles, allowed: Array | None = None) -> Solution:
    """The coefficients of the columns that are `allowed` and not explained by earlier ones."""
    problems, kept = drop_columns(problems, REDUNDANT, allowed)
    r, z = problems.r, problems.z
    if kept.all():
        root = invert_triangles(r)
    else:
        root = invert_triangles(r + ~kept[:, None] * np.eye(kept.shape[1])) * kept[:, None]
    coefficients = _apply(root, z)
    coefficients += _apply(root, z - _apply(r, coefficients))  # recovers the digits that an explicit inverse loses
    return Solution(coefficients, kept, root, z, problems.rss)


def invert_triangles(r: Array) -> Array:
    """The inverse of each upper triangle."""
    count, width, _ = r.shape
    if width > _WIDEST_INVERSE:  # by halves, since numpy's inverse does four times the work on a triangle
        half, inverses = width // 2, np.zeros(r.shape)
        first, second = invert_triangles(r[:, :half, :half]), invert_triangles(r[:, half:, half:])
        inverses[:, :half, :half], inverses[:, half:, half:] = first, second
        inverses[:, :half, half:] = -first @ r[:, :half, half:] @ second
        return inverses
    if count < 4 * width:
        return np.linalg.inv(r)
    # LAPACK's cost for each small matrix is five times that of substituting in all of them at once.
    inverses = np.empty_like(r, order="C")
    for part in slices(count, max(2**16 // max(width, 1) ** 2, 64)):
        given = np.ascontiguousarray(r[part].transpose(1, 2, 0))
        inverse = np.zeros_like(given)
        for row in reversed(range(width)):
            inverse[row, row] = 1 / given[row, row]
            known = np.einsum("kb,kjb->jb", given[row, row + 1 :], inverse[row + 1 :, row + 1 :])
            np.multiply(known, -inverse[row, row], out=inverse[row, row + 1 :])
        inverses[part] = inverse.transpose(2, 0, 1)
    return inverses


def drop_columns(problems: Triangles, tolerance: float, allowed: Array | None = None) -> tuple[Triangles, Array]:
    """The problems with zero rows and columns in place of the redundant or disallowed, and the mask of the others."""
    r, (count, width) = problems.r, problems.z.shape
    lengths = np.sqrt(np.einsum("fij,fij->fj", r, r))
    bounds = tolerance * lengths
    if allowed is not None:
        r, bounds = np.broadcast_to(r, (count, width, width)), np.where(allowed, bounds, np.inf)
    kept = np.abs(r.diagonal(axis1=1, axis2=2)) > bounds
    if kept.all():
        return problems, kept
    r, z = r.copy(), problems.z.reshape(len(r), -1, width).copy()
    rss = problems.rss.reshape(len(r), -1).copy()
    absent = np.isinf(bounds) | (lengths == 0)
    if len(several := np.flatnonzero(absent.sum(axis=1) > 1)):
        r[several], z[several] = _without(r[several], z[several], absent[several])
    for column in range(int(kept.all(axis=0).argmin()), width):
        kept[:, column] = np.abs(r[:, column, column]) > bounds[:, column]
        hit = (~kept[:, column]).nonzero()[0]
        if not len(hit):
            continue
        r[hit, :, column] = 0
        # The column's row may still say something about later columns, and is rotated into their rows.
        busy, later = hit[(np.abs(r[hit, column]) > _ROUNDING * rows_of(lengths, hit)).any(axis=1)], column + 1
        if len(busy):
            rotation, triangle = np.linalg.qr(r[busy, column:, later:], mode="complete")
            rotated = z[busy, :, column:] @ rotation
            r[busy, later:, later:] = triangle[:, :-1]
            z[busy, :, later:], z[busy, :, column] = rotated[..., :-1], rotated[..., -1]
        rss[hit] += z[hit, :, column] ** 2
        r[hit, column], z[hit, :, column] = 0, 0
    return Triangles(r, z.reshape(count, width), rss.ravel()), kept


def _without(r: Array, z: Array, absent: Array) -> tuple[Array, Array]:
    """One factorisation for all the columns that are known to go. Their rows are left with only a part of the rss."""
    order, width = absent.argsort(axis=1, kind="stable"), r.shape[2]
    each, back = np.arange(len(r))[:, None], order.argsort(axis=1)
    columns = np.where(absent[..., None], 0, r.swapaxes(1, 2))[each, order]
    triangles: Any = np.linalg.qr(np.concatenate([columns, z], axis=1).swapaxes(1, 2), "r")
    rows = triangles[each, back].swapaxes(1, 2)
    return rows[each, back].swapaxes(1, 2), rows[:, width:]


def _apply(matrices: Array, vectors: Array) -> Array:
    return vectors @ matrices[0].T if len(matrices) == 1 else np.einsum("bij,bj->bi", matrices, vectors)
