"""Least squares in which old rows count less, though their errors are no larger."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.lstsq.matrix import Matrix, squared_norms
from tslm.lstsq.reduce import extend
from tslm.lstsq.solve import REDUNDANT, Solution, Triangles, drop_columns, solve
from tslm.models.regression.sample import Sample

_FADED = 1e-3  # of a column's length: what the earlier columns leave of it, when only faded rows tell them apart


@dataclass(frozen=True)
class Precision:
    """What a fit's rows are worth. The residual sum of squares has mean `freedom` times sigma²."""

    spread: Array  # spread @ spread.T * sigma² is the coefficients' covariance
    size: Array
    freedom: Array
    df: Array
    scale: Array  # makes the discounts sum to `size`


def solve_discounted(samples: Iterable[Sample], triangles: Triangles, level: Array) -> tuple[Solution, Precision]:
    """`triangles` are those of the samples' targets less `level`."""
    basis, triangles = _separated(samples, triangles, level)
    solution = solve(triangles)
    # With D the discounts, the covariance is a sandwich, and the weighted sum of squares has mean σ² tr(M) and
    # Satterthwaite's freedom tr(M)²/tr(M²), for M = D − DX(XᵀDX)⁻¹XᵀD.
    total, squares = (np.sum([each.sum_used(each.discounts(power)) for each in samples], axis=0) for power in (1, 2))
    second, third = (_reduced(samples, power, basis).r @ solution.root for power in (2, 3))
    freedom = total - squared_norms(second)
    df = freedom**2 / (squares - 2 * squared_norms(third) + squared_norms(second @ second.swapaxes(1, 2)))
    if basis is not None:
        coefficients = (basis @ solution.coefficients[..., None])[..., 0]
        solution = replace(solution, coefficients=coefficients, root=basis @ solution.root)
    spread = solution.root @ second.swapaxes(1, 2)
    return solution, Precision(spread, total**2 / squares, freedom, df, total / squares)


def _separated(samples: Iterable[Sample], triangles: Triangles, level: Array) -> tuple[Array | None, Triangles]:
    """A change of the columns, if one is needed, that gives what only faded rows show a column of its own.

    If a factor's first level was last seen long ago, the other levels' dummies add up to the intercept in every row
    that still counts, and rounding would hide that level's effect. Their exact difference is that level's own dummy.
    """
    count, width, _ = triangles.r.shape
    if not _faded(triangles.r, np.ones((count, width), bool)).any():
        return None, triangles
    allowed = spread_to(drop_columns(_reduced(samples, 0), REDUNDANT)[1], (count, width))
    basis, pending, problems, changed = np.eye(width) * allowed[:, None], allowed.copy(), np.arange(count), False
    while (faded := _faded(triangles.r, allowed) & pending).any():
        column = faded.argmax(axis=1)
        pending[problems, column] &= ~faded[problems, column]
        earlier = allowed & (np.arange(width) < column[:, None])
        own = triangles.r[problems, :, column]
        multiples = solve(Triangles(triangles.r, own, np.zeros(count)), earlier).coefficients
        exact = np.where(np.abs(multiples - multiples.round(2)) < 1e-4, multiples.round(2), 0)
        left = np.linalg.norm(own - (triangles.r @ exact[..., None])[..., 0], axis=1)
        if (useful := faded[problems, column] & (left < 10 * _FADED * np.linalg.norm(own, axis=1))).any():
            basis[problems, :, column] -= (basis @ exact[..., None])[..., 0] * useful[:, None]
            triangles, changed = _reduced(samples, 1, basis, level), True
    return basis if changed else None, triangles


def _faded(r: Array, allowed: Array) -> Array:
    left = drop_columns(Triangles(r, np.zeros(r.shape[:2]), np.zeros(len(r))), 0, allowed)[0].r
    return allowed & (np.abs(left.diagonal(axis1=1, axis2=2)) < _FADED * np.linalg.norm(r, axis=1))


def _reduced(
    samples: Iterable[Sample], power: int, basis: Array | None = None, level: Array | None = None
) -> Triangles:
    """The triangles under a power of the discounts. Without `level`, only those of the columns are wanted."""
    triangles = None
    for sample in samples:
        matrix, shape = sample.evaluation.matrix, sample.batch.shape
        if basis is not None:
            matrix = Matrix.from_blocks([(matrix.dense() @ basis).transpose(2, 0, 1)], shape)
        target = np.zeros(shape) if level is None else sample.target() - level[:, None]
        triangles = extend(triangles, matrix, target, sample.weights(power))
    assert triangles is not None
    return triangles
