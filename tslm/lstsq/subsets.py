"""Fit many subsets of the same columns by modified Gram-Schmidt, sharing the work of their common first terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.lstsq.solve import REDUNDANT

_NUMBERS = 2**18  # held by the candidates that are worked on together, to stay in the processor's cache
_FEW_COLUMNS = 24
_FULL_LEVERAGE = 1 - 1e-10


def leave_one_out(residuals: Array, leverage: Array) -> Array:
    """The error of predicting each row from the others; infinite where a row alone determines its fit."""
    return np.where(leverage > _FULL_LEVERAGE, np.inf, residuals / (1 - leverage))


@dataclass(frozen=True)
class Candidates:
    """Fits part of the way through the terms. Candidates run along the last axis."""

    columns: Array  # (column, row, candidate): those not yet decided and the response, less what is already fitted
    bounds: Array  # (column, candidate): the squared length below which a column is redundant
    leverage: Array | None
    rank: Array
    problem: Array
    subset: Array  # a bit for each term that has entered

    @classmethod
    def start(cls, columns: Array, with_leverage: bool) -> "Candidates":
        """From (problem, row, column), with the response last."""
        columns = np.ascontiguousarray(columns.T)
        count = columns.shape[2]
        bounds = REDUNDANT**2 * np.einsum("crk,crk->ck", columns, columns)
        leverage = np.zeros(columns.shape[1:]) if with_leverage else None
        return cls(columns, bounds, leverage, np.zeros(count, int), np.arange(count), np.zeros(count, int))

    @property
    def rss(self) -> Array:
        return np.einsum("rk,rk->k", self.columns[-1], self.columns[-1])

    @property
    def press(self) -> Array:
        """The sum of squared leave-one-out errors."""
        assert self.leverage is not None
        errors = leave_one_out(self.columns[-1], self.leverage)
        return np.einsum("rk,rk->k", errors, errors)

    def take(self, chosen: Array) -> "Candidates":
        return Candidates(*(each if each is None else each.take(chosen, axis=-1) for each in vars(self).values()))  # type: ignore[arg-type]

    def skip(self, count: int) -> "Candidates":
        return replace(self, columns=self.columns[count:], bounds=self.bounds[count:])

    def enter(self, count: int) -> "Candidates":
        """Fit the next `count` columns."""
        if count > _FEW_COLUMNS:
            return self._enter_together(count)
        columns, leverage, rank = self.columns, self.leverage, self.rank
        for bound in self.bounds[:count]:
            head, rest = columns[0], columns[1:]
            length = np.einsum("rk,rk->k", head, head)
            useful = length > bound
            scaled = head * np.where(useful, 1 / length, 0)
            columns = np.einsum("crk,rk->ck", rest, scaled)[:, None] * head
            np.subtract(rest, columns, out=columns)
            leverage, rank = None if leverage is None else leverage + head * scaled, rank + useful
        return replace(self, columns=columns, bounds=self.bounds[count:], leverage=leverage, rank=rank)

    def _enter_together(self, count: int) -> "Candidates":
        """By products of matrices, which pass over the other columns once and not once for each."""
        columns = np.ascontiguousarray(self.columns.transpose(2, 0, 1))
        basis = _orthonormal(columns[:, :count], self.bounds[:count].T)
        return replace(
            self.skip(count),
            columns=np.ascontiguousarray(_less_span(columns[:, count:], basis).transpose(1, 2, 0)),
            leverage=None if self.leverage is None else self.leverage + np.einsum("kcr,kcr->rk", basis, basis),
            rank=self.rank + basis.any(axis=2).sum(axis=1),
        )


def _orthonormal(columns: Array, bounds: Array) -> Array:
    """Of (candidate, column, row), with zeros for those that are redundant."""
    if not (half := columns.shape[1] // 2):
        lengths = row_dots(columns, columns)
        return columns * np.where(lengths > bounds, lengths**-0.5, 0)[..., None]
    first = _orthonormal(columns[:, :half], bounds[:, :half])
    return np.concatenate([first, _orthonormal(_less_span(columns[:, half:], first), bounds[:, half:])], axis=1)


def _less_span(columns: Array, basis: Array) -> Array:
    for _ in range(2):  # the second takes away what rounding left
        columns = columns - columns @ basis.swapaxes(1, 2) @ basis
    return columns


def branches(candidates: Candidates, sizes: Sequence[int], decided: int, stop: int) -> Iterator[Candidates]:
    """Every choice of the terms from `decided` up to `stop`, in groups of bounded size. `sizes` are their widths."""
    if decided == stop:
        yield candidates
        return
    size = sizes[decided]
    both = [candidates.skip(size), replace(candidates.enter(size), subset=candidates.subset | 1 << decided)]
    if 2 * both[0].columns.size <= _NUMBERS:
        pairs = zip(*(vars(each).values() for each in both))
        both = [Candidates(*(None if pair[0] is None else np.concatenate(pair, axis=-1) for pair in pairs))]  # type: ignore[arg-type]
    for each in both:
        yield from branches(each, sizes, decided + 1, stop)


def candidates_at_once(rows: int, columns: int) -> int:
    return max(_NUMBERS // (rows * columns), 1)
