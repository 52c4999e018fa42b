"""Missing values within a series, carried through exactly and in time linear in its length.

Each is an unknown with a flat prior. If A is their effect on the filtered series, whose covariance is Σ, the system
[[Σ, A], [Aᵀ, 0]] gives their best values, and its determinant is that of the observed values. With each unknown placed
among the steps that it affects, the system is banded.
"""

from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, offsets_of, ranges
from tslm.models.arima.polynomials import lapack, product, widened

_RIDGE = 1e-12  # for an unknown that nothing determines, such as a season that is always missing


@dataclass(frozen=True)
class Gaps:
    missing: Array  # (problem, step), before differencing
    differencing: Array
    lost: Array  # the steps that differencing takes off the start

    def take(self, problems: Array) -> "Gaps | None":
        missing = self.missing[problems]
        return Gaps(missing, self.differencing[problems], self.lost[problems]) if missing.any() else None


class Filler:
    def __init__(self, gaps: Gaps, covariance: Array, ar: Array, lengths: Array) -> None:
        from scipy import sparse

        count, length, width = covariance.shape
        self.problems, self.steps = gaps.missing.nonzero()
        rows, effects = self._effects(gaps, ar, length)
        unknowns, lags = effects.nonzero()
        problems, rows, effects = self.problems[unknowns], rows[unknowns, lags], effects[unknowns, lags]
        shape = (count * length, len(self.problems))
        self._effect = sparse.csr_matrix((effects, (problems * length + rows, unknowns)), shape)

        # The order of the system: by problem and step, with each unknown at the middle of the steps that it affects.
        self._observed = ranges(np.arange(count) * length, lengths)
        reach = (gaps.lost + ar.shape[1] - 1)[self.problems]
        middles = np.clip(self.steps - gaps.lost[self.problems] + reach // 2, 0, lengths[self.problems] - 1)
        places = np.argsort(np.concatenate([self._observed, self.problems * length + middles]), kind="stable").argsort()
        self._of_rows, self._of_unknowns = np.split(places, [len(self._observed)])
        place_of = np.full((count, length + width), -1)
        place_of[np.divmod(self._observed, length)] = self._of_rows

        later = np.lib.stride_tricks.sliding_window_view(place_of, width, axis=1)[:, :length]
        used, seen = (later >= 0) & (covariance != 0), rows < lengths[problems]
        first = np.concatenate([np.broadcast_to(later[..., :1], later.shape)[used], self._of_unknowns[unknowns[seen]]])
        second = np.concatenate([later[used], place_of[problems[seen], rows[seen]]])
        self._factorise(first, second, np.concatenate([covariance[used], effects[seen]]), len(places))
        sizes = lengths + np.bincount(self.problems, minlength=count)
        self.log_determinant = np.add.reduceat(np.log(np.abs(self._lu[2 * self._width])), offsets_of(sizes))

    def _effects(self, gaps: Gaps, ar: Array, length: int) -> tuple[Array, Array]:
        """For each unknown, the filtered steps that it may affect, and by how much."""
        whole = product(ar, gaps.differencing)[self.problems]
        rows = (self.steps - gaps.lost[self.problems])[:, None] + np.arange(whole.shape[1])
        effects = np.where(rows < ar.shape[1] - 1, widened(gaps.differencing, whole.shape[1])[self.problems], whole)
        return rows, effects * ((rows >= 0) & (rows < length))

    def _factorise(self, first: Array, second: Array, values: Array, size: int) -> None:
        width = self._width = int(np.abs(first - second).max())
        band = np.zeros((3 * width + 1, size), order="F")
        band[2 * width + first - second, second] = band[2 * width + second - first, first] = values
        band[2 * width, self._of_unknowns] = -_RIDGE
        self._lu, self._pivots, _ = lapack().dgbtrf(band, width, width, overwrite_ab=1)

    def corrections(self, filtered: Array) -> Array:
        """(unknown, column): what to take off the values that stand in for the missing ones."""
        given = np.zeros((self._lu.shape[1], len(filtered)), order="F")
        given[self._of_rows] = filtered.reshape(len(filtered), -1)[:, self._observed].T
        solved = lapack().dgbtrs(self._lu, self._width, self._width, given, self._pivots, overwrite_b=1)[0]
        return np.nan_to_num(solved[self._of_unknowns], posinf=0, neginf=0)

    def filled(self, filtered: Array) -> Array:
        return filtered - (self._effect @ self.corrections(filtered)).T.reshape(filtered.shape)
