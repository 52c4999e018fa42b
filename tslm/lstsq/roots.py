"""The covariances of many problems' coefficients, without a columns × columns matrix for each where they are alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, collapse, offsets_of, ranges, row_dots, rows_of, slices
from tslm.lstsq.matrix import Matrix, squared_lengths
from tslm.lstsq.reduce import triangle_of

_NUMBERS, _CACHED = 2**22, 2**18


@dataclass(frozen=True)
class Extras:
    """Each problem has `counts` of the `vectors`, from its entry in `starts`. Those that share any start together."""

    vectors: Array
    starts: Array
    counts: Array

    @classmethod
    def of(cls, padded: Array, used: Array) -> "Extras":
        """From (problem, vector, column), and a mask of the vectors."""
        counts = used.sum(axis=1)
        return cls(padded[used], offsets_of(counts), counts)

    def padded(self, problems: slice = slice(None)) -> Array:
        """(problem, vector, column), with zeros for those that have fewer than the most."""
        starts, counts = self.starts[problems], self.counts[problems]
        padded = np.zeros((len(counts), counts.max(initial=0), self.vectors.shape[1]))
        padded[np.arange(padded.shape[1]) < counts[:, None]] = self.vectors[ranges(starts, counts)]
        return padded

    def squares(self, products: Callable[[slice, Array], Array], length: int) -> Array:
        """Sum over each problem's vectors the squares of `length` products with each, a few problems at a time."""
        sums = np.empty((len(self.counts), length))
        for part in slices(len(sums), _CACHED // max(self.counts.max(initial=0) * (length + self.vectors.shape[1]), 1)):
            each = products(part, self.padded(part))
            sums[part] = np.einsum("bkt,bkt->bt", each, each)
        return sums


@dataclass(frozen=True)
class Roots:
    """A problem's covariance is C Cᵀ, for its root C among the `common` ones, plus v vᵀ for each of its `extras`.

    A predictor of its own is one such vector, and so is a row that it lacks.
    """

    common: Array
    which: Array
    extras: Extras | None = None

    @classmethod
    def plain(cls, roots: Array, count: int) -> "Roots":
        """From a root for each of `count` problems, or one for all."""
        return cls(roots, np.arange(count) if len(roots) == count else np.zeros(count, np.intp))

    @classmethod
    def joined(cls, parts: Sequence[tuple[Array, "Roots"]], count: int, width: int) -> "Roots":
        """From the roots of some of `count` problems at a time. Root 0 is NaN, for those that have none."""
        commons, places, size = [np.full((1, width, width), np.nan)], dict[int, int](), 1
        (which, starts, counts), vectors, listed = np.zeros((3, count), np.intp), [], 0
        for problems, part in parts:
            if id(part.common) not in places:
                places[id(part.common)], size = size, size + len(part.common)
                commons.append(part.common)
            which[problems] = places[id(part.common)] + part.which
            if part.extras is not None:
                starts[problems], counts[problems] = listed + part.extras.starts, part.extras.counts
                vectors.append(part.extras.vectors)
                listed += len(vectors[-1])
        return cls(np.concatenate(commons), which, Extras(np.concatenate(vectors), starts, counts) if listed else None)

    @property
    def size(self) -> int:
        return self.common.size + (0 if self.extras is None else self.extras.vectors.size)

    def take(self, problems: Array | slice) -> "Roots":
        extras = self.extras and Extras(self.extras.vectors, self.extras.starts[problems], self.extras.counts[problems])
        return Roots(self.common, self.which[problems], extras)

    of = take

    def blank(self, problems: Array) -> None:
        self.which[problems] = 0

    def compacted(self) -> "Roots":
        """Without anything that `take` has kept of other problems."""
        used, which = np.unique(np.append(0, self.which), return_inverse=True)
        if (extras := self.extras) is not None:
            extras = Extras(
                extras.vectors[ranges(extras.starts, extras.counts)], offsets_of(extras.counts), extras.counts
            )
        return Roots(self.common[used], which[1:], extras)

    def distinct(self) -> tuple[Array, Array]:
        """A problem for each different root, and each problem's position among those."""
        own = 0 if self.extras is None else (self.extras.starts + self.extras.counts) * (self.extras.counts > 0)
        return np.unique(self.which + own * len(self.common), return_index=True, return_inverse=True)[1:]

    def part(self, columns: Array) -> "Roots":
        """Of the coefficients where a mask holds."""
        used, which = np.unique(self.which, return_inverse=True)
        extras = self.compacted().extras if self.extras else None
        return Roots(
            self.common[used][:, columns], which, extras and replace(extras, vectors=extras.vectors[:, columns])
        )

    def variances(self) -> Array:
        """(problem, column)."""
        variances = row_dots(self.common, self.common)[self.which]
        return variances + self._extra(lambda part, vectors: vectors, variances.shape[1])

    def lengths(self, rows: Array) -> Array:
        """(problem, row): the variance of each row times the coefficients. For a row of the fit, it is the leverage."""
        extra = self._extra(lambda part, vectors: vectors @ rows_of(rows, part).swapaxes(1, 2), rows.shape[1])
        return squared_lengths(rows, self.common, self.which) + extra

    def lengths_of(self, matrix: Matrix) -> Array:
        """As `lengths`, without a copy of the shared columns for each problem."""
        first = self.common[self.which[:1]]
        if not len(matrix.own_at):
            lengths = squared_lengths(matrix.dense(), self.common, self.which)
        elif self.which.min() == self.which.max() and not first[:, matrix.own_at].any():
            lengths = squared_lengths(matrix.shared.T[None], first[:, matrix.shared_at], np.zeros(1, np.intp))
        else:
            lengths = np.empty(matrix.own.shape[1:])
            for part in slices(len(lengths), _NUMBERS // (matrix.own.shape[2] * matrix.width)):
                lengths[part] = squared_lengths(matrix.take(part).dense(), self.common, self.which[part])
        return lengths + self._extra(lambda part, vectors: matrix.take(part).times_each(vectors), lengths.shape[1])

    def _extra(self, products: Callable[[slice, Array], Array], length: int) -> Array | float:
        return 0.0 if self.extras is None or not self.extras.counts.any() else self.extras.squares(products, length)

    def square(self) -> Array:
        """An upper triangle for each problem, or one for all. Like problems get like ones, so they can share draws."""
        extras, width = self.extras.padded() if self.extras else np.zeros(0), self.common.shape[1]
        roots = self.common[collapse(self.which)]
        if extras.size:
            roots = np.dstack([self.common[self.which], extras.swapaxes(1, 2)])
        if roots.shape[2] > width:
            absent = np.expand_dims(~roots.any(axis=2), 1)
            wide = np.dstack([roots, absent * np.eye(width)])  # a column that was left out stays out of the others' way
            roots = triangle_of(wide[:, ::-1]).swapaxes(1, 2)[:, ::-1, ::-1] * ~absent
        return roots * np.where(roots.diagonal(axis1=1, axis2=2) < 0, -1, 1)[:, None]
