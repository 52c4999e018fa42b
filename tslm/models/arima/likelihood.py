"""The likelihood of candidate models, with the regression and the variance solved for, and its slope and curvature."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, row_dots, run_lengths, run_starts, slices
from tslm.models.arima.gaps import Gaps
from tslm.models.arima.polynomials import Arma
from tslm.models.arima.whitening import Whitener
from tslm.optimiser import Landscape, Surface, minimise

_NUDGE = 1e-5  # its bias is under the optimiser's tolerance, and a smaller one lets rounding move the estimates
_WIDEST_ANGLE = 5.0  # a partial autocorrelation of 0.9999
_LONGEST_STEP = 1.0
_NUMBERS = 2**17  # in the band of one call, to stay in the processor's cache
_ROUNDING = 1e-24  # of the response's sum of squares: what is left below this must not choose the model


@dataclass(frozen=True)
class Problems:
    """Candidate models, each for one of a batch's series."""

    series: Array
    orders: Array  # (problem, [p, q, P, Q, constant])

    def take(self, chosen: Array) -> "Problems":
        return Problems(self.series[chosen], self.orders[chosen])

    def __len__(self) -> int:
        return len(self.series)


def free_angles(orders: Array, sizes: tuple[int, ...]) -> Array:
    """(problem, angle): whether the model has that coefficient."""
    return np.hstack([np.arange(size) < orders[:, at, None] for at, size in enumerate(sizes)])


def free_slots(free: Array) -> Array:
    """For each problem the positions of its free angles, and then -1."""
    counts = free.sum(axis=1)
    slots = np.full((len(free), max(int(counts.max()), 1)), -1)
    slots[np.arange(slots.shape[1]) < counts[:, None]] = free.nonzero()[1]
    return slots


@dataclass(frozen=True)
class Likelihood:
    """`columns` are (column, series, step): orthonormal predictors, the constant, and a response of length 1."""

    columns: Array
    lengths: Array
    counts: Array
    gaps: Gaps | None
    sizes: tuple[int, ...]  # how many angles each factor has room for
    period: int

    def take(self, series: Array) -> "Likelihood":
        gaps = None if self.gaps is None else self.gaps.take(series)
        return Likelihood(
            self.columns[:, series], self.lengths[series], self.counts[series], gaps, self.sizes, self.period
        )

    def arma(self, angles: Array) -> Arma:
        return Arma.from_angles(angles, self.sizes, self.period)

    def optimum(
        self, problems: Problems, starts: Array, tolerance: float, steps: int, targets: Array | None = None
    ) -> tuple[Array, Array]:
        """The best angles, and −2 log L less a constant for each series. One far from its target is left early."""
        free = free_angles(problems.orders, self.sizes)
        slots = free_slots(free)
        used, points = slots >= 0, np.zeros(slots.shape)
        points[used] = starts[free]

        def angles_of(chosen: Array, points: Array) -> Array:
            angles = np.zeros((len(chosen), free.shape[1]))
            angles[free[chosen]] = points[used[chosen]]
            return angles

        def surface(chosen: Array, points: Array, ceilings: Array) -> Surface:
            return self.surface(problems.take(chosen), angles_of(chosen, points), slots[chosen], ceilings)

        widest = _WIDEST_ANGLE * used
        landscape = Landscape(surface, -widest, widest, _LONGEST_STEP, self.counts[problems.series])
        points, values = minimise(landscape, points, tolerance, steps, None if targets is None else lambda _: targets)
        return angles_of(np.arange(len(points)), points), values

    def surface(self, problems: Problems, angles: Array, slots: Array, ceilings: Array) -> Surface:
        """The quadratic is found where the value is under its ceiling. `slots` are the free angles, and then -1."""
        surface = Surface.blank(*slots.shape)
        for part in self._chunks(problems):
            self._fill(surface, part, problems.take(part), angles[part], slots[part], ceilings[part])
        return surface

    def _chunks(self, problems: Problems) -> Iterator[Array]:
        """Problems of a like bandwidth and length, since each is padded to the largest of its chunk."""
        lengths, orders = self.lengths[problems.series], problems.orders
        gapped = np.zeros(len(problems), bool) if self.gaps is None else self.gaps.missing.max(axis=1)[problems.series]
        widths = (orders[:, :2] + self.period * orders[:, 2:4]).max(axis=1) + len(self.columns)
        few = (lengths * widths).sum() < _NUMBERS // 2
        kinds = orders[:, 2:4].max(axis=1) if few else 8 * orders[:, 2] + orders[:, 3]
        order = np.lexsort((lengths, kinds, gapped))
        starts = run_starts(kinds[order], gapped[order])
        for start, size in zip(starts, run_lengths(starts, len(order))):
            alike = order[start : start + size]
            yield from (
                alike[part] for part in slices(size, _NUMBERS // int(lengths[alike].mean() * widths[alike].max()))
            )

    def _fill(
        self, surface: Surface, part: Array, problems: Problems, angles: Array, slots: Array, ceilings: Array
    ) -> None:
        series, counts = problems.series, self.counts[problems.series]
        columns = self.columns[:, series, : self.lengths[series].max()]
        columns[-2] *= problems.orders[:, 4, None]
        whitened = self._scaled_innovations(series, angles, columns).transpose(1, 0, 2)
        x, y = whitened[:, :-1], whitened[:, -1]
        inverse = _inverse(x @ x.swapaxes(1, 2))
        beta = inverse @ (x @ y[..., None])
        errors = y - (beta.swapaxes(1, 2) @ x)[:, 0]
        squares = row_dots(errors, errors) + _ROUNDING
        values = surface.values[part] = np.where(np.isfinite(squares), counts * np.log(squares), np.inf)

        # With the determinant folded into the errors, the likelihood is a sum of squares: Gauss and Newton's method.
        rows, positions = ((slots >= 0) & (values < ceilings)[:, None]).nonzero()
        if not len(rows):
            return
        nudged = angles[rows]
        nudged[np.arange(len(rows)), slots[rows, positions]] += _NUDGE
        residuals = less_regression(columns[-1], beta[..., 0], columns[:-1])
        slopes = np.zeros((len(part), positions.max() + 1, errors.shape[1]))
        for some in slices(len(rows), _NUMBERS // errors.shape[1]):
            own = rows[some]
            moved = self._scaled_innovations(series[own], nudged[some], residuals[None, own])[0]
            slopes[own, positions[some]] = np.where(np.isfinite(moved), (moved - errors[own]) / _NUDGE, 0)
        along, weight, used = slopes @ x.swapaxes(1, 2), (2 * counts / squares)[:, None], slopes.shape[1]
        surface.gradients[part, :used] = weight * (slopes @ errors[..., None])[..., 0]
        curvatures = slopes @ slopes.swapaxes(1, 2) - along @ inverse @ along.swapaxes(1, 2)
        surface.curvatures[part, :used, :used] = weight[..., None] * curvatures

    def _scaled_innovations(self, series: Array, angles: Array, columns: Array) -> Array:
        gaps = None if self.gaps is None else self.gaps.take(series)
        whitener = Whitener(self.arma(angles), columns.shape[2], self.lengths[series], gaps)
        innovations = whitener.whiten(columns)
        innovations *= np.exp(whitener.log_determinant() / (2 * self.counts[series]))[:, None] * whitener.observed
        return innovations


def less_regression(y: Array, beta: Array, x: Array) -> Array:
    """y − xβ, with x as (column, series, step) and a β for each series."""
    return y - np.einsum("bc,cbt->bt", beta, x)


def _inverse(gram: Array) -> Array:
    """A column of zeros, which stands for one that is left out, gets no coefficient."""
    if gram.shape[1] == 1:
        return np.where(gram > 0, 1 / gram, 0)
    gram = np.nan_to_num(gram, posinf=0, neginf=0)
    diagonal = gram.diagonal(axis1=1, axis2=2)
    return np.linalg.inv(gram + np.eye(gram.shape[1]) * np.where(diagonal > 0, 1e-14 * diagonal, 1)[:, None])
