"""Reduce a batch of weighted least-squares problems to triangles.

The shared columns are factorised once and projected out of each problem's own columns and response, and what remains
gets a Householder QR. Weights that differ between problems, such as missing rows, are a small correction to the
shared factorisation, and so are further rows of a long series. A correction goes through a Gram matrix, and is used
only where that matrix is well conditioned.
"""

from typing import Any

import numpy as np

from tslm.arrays import Array, row_dots, rows_of, slices
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.solve import REDUNDANT, Triangles, drop_columns, invert_triangles

# A correction loses about this factor of precision, so a problem past it gets a Householder QR of its own.
_WORST_CORRECTION = 1e5
_EXACTLY_REDUNDANT = 1e-13
_WORTH_SHARING = 12  # problems
_NUMBERS = 2**22


def reduce(matrix: Matrix, y: Array, weights: Array | None = None) -> Triangles:
    """`y` is (problem, row). `weights` has a row for each problem or one for all; zero leaves a row out."""
    common = weights is None or len(weights) == 1
    if len(y) == 1 or not len(matrix.shared_at) or (not common and len(y) < min(len(matrix.shared_at), _WORTH_SHARING)):
        return _unshared(matrix, y, weights)
    varying = np.concatenate([matrix.own, y[None]]) if len(matrix.own_at) else y[None]
    if not common:
        assert weights is not None
        return _corrected(matrix, varying, weights.astype(float, copy=False))
    shared = matrix.shared
    if weights is not None:
        roots = np.sqrt(weights, dtype=float)
        shared, varying = shared * roots, varying * roots
    basis, top = np.linalg.qr(shared.T)
    along = project(varying, basis)
    rest = project(along, basis.T)
    rest -= varying
    return _joined(matrix, matrix.shared_at[: len(top)], top[None], along, rest)


def extend(earlier: Triangles | None, matrix: Matrix, y: Array, weights: Array | None = None) -> Triangles:
    """The triangles of earlier rows, if there were any, and these together."""
    if earlier is None:
        return reduce(matrix, y, weights)
    if len(y) == 1 and (updated := _updated(earlier, matrix, y[0], weights)) is not None:
        return updated
    # Two triangles stacked are a least-squares problem too.
    later = reduce(matrix, y, weights)
    shape = (max(len(earlier.r), len(later.r)), *later.r.shape[1:])
    stacked = np.concatenate([np.broadcast_to(part.r, shape) for part in (earlier, later)], axis=1)
    z = np.concatenate([earlier.z, later.z], axis=1)
    both = reduce(Matrix.from_blocks([stacked.transpose(2, 0, 1)], z.shape), z)
    return Triangles(both.r, both.z, both.rss + earlier.rss + later.rss)


def _updated(earlier: Triangles, matrix: Matrix, y: Array, weights: Array | None) -> Triangles | None:
    """More rows of one long series as a correction to the fit so far, if that is accurate. It is 7 times faster."""
    r, columns = earlier.r[0], matrix.dense()[0].T
    if not r.size or not (np.abs(r.diagonal()) > REDUNDANT * np.linalg.norm(r, axis=0)).all():
        return None
    coefficients = np.linalg.solve(r, earlier.z[0])
    errors = y - coefficients @ columns
    if weights is not None:
        roots = np.sqrt(weights[0], dtype=float)
        columns, errors = columns * roots, errors * roots
    gram = r.T @ r + columns @ columns.T
    lengths = np.sqrt(gram.diagonal())
    upper, inverse, sound = factorise((gram / np.outer(lengths, lengths))[None])
    gain = (columns @ errors / lengths) @ inverse[0]
    rss = earlier.rss + errors @ errors - gain @ gain
    if not (sound[0] and errors @ errors < _WORST_CORRECTION * rss[0]):
        return None
    r = upper * lengths
    return Triangles(r, r @ coefficients + gain, rss)


def factorise(gram: Array, least: float = 1e-200) -> tuple[Array, Array, Array]:
    """The upper Cholesky factors, their inverses, and which of them are well enough conditioned to use.

    The matrices' rounding errors are those of numbers as large as their diagonals, or `least`.
    """
    largest = gram.diagonal(axis1=1, axis2=2).max(axis=1, initial=least)
    try:
        upper = np.linalg.cholesky(gram).swapaxes(1, 2)
    except np.linalg.LinAlgError:  # numpy fails the whole batch; a ridge lets the check below find the culprits
        upper = np.linalg.cholesky(gram + 1e-9 * largest[:, None, None] * np.eye(gram.shape[1])).swapaxes(1, 2)
    inverse = invert_triangles(upper)
    return upper, inverse, largest * row_dots(inverse, inverse).max(axis=1, initial=0) < _WORST_CORRECTION


def project(values: Array, basis: Array) -> Array:
    return (values.reshape(len(values) * values.shape[1], len(basis)) @ basis).reshape(
        *values.shape[:-1], basis.shape[1]
    )


def triangle_of(columns: Array) -> Array:
    """The square R factor of each (column, row) matrix."""
    count, width, length = columns.shape
    if width == 1:
        return np.sqrt(row_dots(columns, columns))[..., None]
    r: Any = np.linalg.qr(columns.swapaxes(1, 2), mode="r")
    return r if length >= width else np.concatenate([r, np.zeros((count, width - length, width))], axis=1)


def _unshared(matrix: Matrix, y: Array, weights: Array | None) -> Triangles:
    (count, length), width = y.shape, matrix.width + 1
    r = np.empty((count, width, width))
    for part in slices(count, _NUMBERS // max(width * length, 1)):
        columns = np.empty((len(y[part]), width, length))
        columns[:, matrix.shared_at] = matrix.shared
        columns[:, matrix.own_at] = matrix.own[:, part].swapaxes(0, 1)
        columns[:, -1] = y[part]
        if weights is not None:
            columns *= np.sqrt(rows_of(weights, part), dtype=float)[:, None]
        r[part] = triangle_of(columns)
    return Triangles(r[:, :-1, :-1], r[:, :-1, -1], r[:, -1, -1] ** 2)


def _grams(basis: Array, weights: Array) -> Array:
    """Of orthonormal columns, under each problem's weights."""
    (count, length), size = weights.shape, basis.shape[1]
    if count >= size and length * size**2 <= _NUMBERS:
        return (weights @ (basis[:, :, None] * basis[:, None]).reshape(length, -1)).reshape(count, size, size)
    grams = np.empty((count, size, size))
    for gram, own in zip(grams, weights):
        if 2 * len(changed := np.flatnonzero(own != 1)) < length:
            gram[:] = np.eye(size) + (basis[changed].T * (own[changed] - 1)) @ basis[changed]
        else:
            gram[:] = (basis.T * own) @ basis
    return grams


def _corrected(matrix: Matrix, varying: Array, weights: Array) -> Triangles:
    """Under a problem's weights the shared basis Q has Gram matrix LLᵀ, so Q L⁻ᵀ is its own orthonormal basis."""
    plain = triangle_of(matrix.shared[None])
    needed = drop_columns(Triangles(plain, np.zeros(plain.shape[:2]), np.zeros(1)), _EXACTLY_REDUNDANT)[1][0]
    basis = np.linalg.qr(matrix.shared[needed].T)[0]
    upper, inverse, sound = factorise(_grams(basis, weights))
    if not sound.all():
        return _split(matrix, varying[-1], weights, sound)
    along = np.einsum("cbi,bij->cbj", project(varying * weights, basis), inverse)
    rest = project(np.einsum("cbj,bij->cbi", along, inverse), basis.T)
    rest -= varying
    rest *= np.sqrt(weights)
    rows = matrix.shared_at[needed]
    coordinates = (matrix.shared @ basis).T * (matrix.shared_at >= rows[:, None])
    return _joined(matrix, rows, project(upper, coordinates), along, rest)


def _split(matrix: Matrix, y: Array, weights: Array, sound: Array) -> Triangles:
    width = matrix.width
    whole = Triangles(np.empty((len(y), width, width)), np.empty((len(y), width)), np.empty(len(y)))
    for chosen, method in [(sound, reduce), (~sound, _unshared)]:
        if chosen.any():
            part = method(matrix.take(chosen), y[chosen], rows_of(weights, chosen))
            whole.r[chosen], whole.z[chosen], whole.rss[chosen] = part.r, part.z, part.rss
    return whole


def _joined(matrix: Matrix, rows: Array, top: Array, along: Array, rest: Array) -> Triangles:
    """One triangle in the formula's order, from the shared columns' rows and the triangle of what they leave."""
    bottom = triangle_of(rest.swapaxes(0, 1))
    count, width, own_at = len(bottom), matrix.width, matrix.own_at
    r, z = np.zeros((count if len(own_at) else len(top), width, width)), np.zeros((count, width))
    if len(rows) == width:
        r, z = top, along[-1]
    else:
        r[:, rows[:, None], matrix.shared_at], z[:, rows] = top, along[-1]
    if len(own_at):
        r[:, rows[:, None], own_at] = along[:-1].transpose(1, 2, 0)
        r[:, own_at[:, None], own_at], z[:, own_at] = bottom[:, :-1, :-1], bottom[:, :-1, -1]
        if len(rows) and own_at[0] < rows[-1]:
            both = triangle_of(np.concatenate([r.swapaxes(1, 2), z[:, None]], axis=1))
            r, z = both[:, :-1, :-1], both[:, :-1, -1]
    return Triangles(r, z, bottom[:, -1, -1] ** 2)
