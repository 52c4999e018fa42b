"""Maximum likelihood by iterated least squares, for all of a batch's series at once."""

from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, rows_of, spread_to
from tslm.contract.training import Training
from tslm.design.design import Design
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.reduce import reduce
from tslm.lstsq.roots import Roots
from tslm.lstsq.solve import solve
from tslm.models.counts.dispersion import Tallies, improved
from tslm.models.counts.equation import CountEquation
from tslm.models.regression.equation import Equation
from tslm.models.regression.estimates import RootSource
from tslm.models.regression.recomputed import Recomputed, RootFinder, room_for_roots
from tslm.models.regression.sample import Sample, sample_of

_TOLERANCE, _MOST_STEPS, _LONGEST_STEP = 1e-6, 50, 2.0  # in the log of a mean
_SINKING_BY = 12  # the step at which a mean that is still falling is on its way to 0
_PRIOR_COUNT = 0.5  # Jeffreys'
_CACHED_COLUMNS = 32  # as if a batch had this many, so that its arrays stay in the processor's cache


@dataclass(frozen=True)
class _Problems:
    matrix: Matrix
    offset: Array
    y: Array
    weights: Array
    allowed: Array

    @classmethod
    def of(cls, sample: Sample, allowed: Array) -> "_Problems":
        shape, offset, weights = sample.batch.shape, sample.evaluation.offset, sample.weights()
        weights = spread_to(np.ones((1, 1)) if weights is None else weights.astype(float), shape)
        offset = np.zeros((1, 1)) if offset is None else offset
        return cls(sample.evaluation.matrix, offset, np.where(weights > 0, sample.actual, 0), weights, allowed)

    def take(self, chosen: Array) -> "_Problems":
        arrays = (each[chosen] for each in (self.y, self.weights, self.allowed))
        return _Problems(self.matrix.take(chosen), rows_of(self.offset, chosen), *arrays)

    def logs(self, coefficients: Array) -> Array:
        return np.where(self.weights > 0, self.matrix.times(coefficients) + self.offset, 0)

    def solved(self, target: Array, weights: Array) -> Array:
        return solve(reduce(self.matrix, target, self.weights * weights), self.allowed).coefficients

    def roots(self, coefficients: Array, alpha: Array, discounted: bool) -> tuple[Array, Roots, Roots]:
        """The columns that are kept, and roots of the inverse information and of the covariance."""
        mean = np.exp(self.logs(coefficients))
        information = self.weights * mean / (1 + alpha[:, None] * mean)
        solution = solve(reduce(self.matrix, self.y, information), self.allowed)
        root = spread = solution.root
        if discounted:  # old rows count less but are no noisier, which makes the covariance a sandwich
            spread = root @ (reduce(self.matrix, self.y, information * self.weights).r @ root).swapaxes(1, 2)
        return solution.kept, Roots.plain(root, len(alpha)), Roots.plain(spread, len(alpha))


def check_counts(data: Training) -> None:
    reason = (
        f"`{data.response.name}` is {{value}} at {{time}}, and a count is a whole number from 0. "
        "Mend it or make it NaN, or use TSLM."
    )
    for batch in data.batches():
        y = data.transformed(batch)
        data.fail_cells(batch, (y < 0) | (y != np.floor(y)) & ~np.isnan(y), reason, y)


def fit_counts(plain: Equation, data: Training, dispersed: bool) -> CountEquation:
    """`plain` is the least-squares fit, which knows the redundant columns and the levels that a series never had."""
    old, count, width = plain.estimates, len(data), plain.design.width
    coefficients, alpha = np.full((count, width), np.nan), np.zeros(count)
    kept, roots, spreads = np.zeros((count, width), bool), [], []
    has_room = count * width**2 * (2 if plain.discount else 1) <= room_for_roots(data)
    for batch in data.batches(max(width, _CACHED_COLUMNS)):
        ids, problems = batch.ids, _Problems.of(plain.sample(data, batch), old.kept[batch.ids])
        coefficients[ids], alpha[ids] = _maximise(problems, dispersed)
        kept[ids], root, spread = problems.roots(coefficients[ids], alpha[ids], has_room and bool(plain.discount))
        if has_room:
            roots.append((ids, root))
            spreads.append((ids, spread))
    finder = CountFinder(plain.design, plain.discount, coefficients, kept, alpha)

    def source(parts: list[tuple[Array, Roots]], spreads: bool) -> RootSource:
        return Roots.joined(parts, count, width) if has_room else Recomputed.by(finder, data, spreads)

    estimates = replace(
        old,
        coefficients=coefficients,
        statistics=replace(old.statistics, sigma2=np.where(old.statistics.df > 0, 1.0, np.nan)),
        kept=kept,
        roots=source(roots, False),
        own_spreads=source(spreads, True) if plain.discount else None,
    )
    return CountEquation(plain.design, estimates, plain.discount, alpha=alpha)


@dataclass(frozen=True)
class CountFinder(RootFinder):
    design: Design
    discount: float | None
    coefficients: Array
    kept: Array
    alpha: Array

    def take(self, windows: Array) -> "CountFinder":
        arrays = (each[windows] for each in (self.coefficients, self.kept, self.alpha))
        return CountFinder(self.design.take(windows), self.discount, *arrays)

    def roots(self, data: Training, spreads: bool) -> Roots:
        parts = []
        for batch in data.batches(self.design.width):
            ids, sample = batch.ids, sample_of(self.design, data, batch, None)
            sample = sample.discounted(self.discount, sample.latest_used()) if self.discount else sample
            problems = _Problems.of(sample, self.kept[ids])
            parts.append((ids, problems.roots(self.coefficients[ids], self.alpha[ids], spreads)[2]))
        return Roots.joined(parts, len(data), self.design.width)


def _maximise(problems: _Problems, dispersed: bool) -> tuple[Array, Array]:
    """Newton's steps in the coefficients and in the dispersion, in turn. Each series stops when it has settled.

    Where counts are 0 for a whole level, the maximum lies at minus infinity. Those rows then share half a count.
    """
    y, active = problems.y, np.arange(len(problems.y))
    start = (y + np.average(y, 1, problems.weights + 1e-300, keepdims=True)) / 2 + 0.1
    coefficients, alpha = problems.solved(np.log(start) + y / start - 1 - problems.offset, start), np.zeros(len(y))
    logs, tallies = problems.logs(coefficients), Tallies.of(y, problems.weights) if dispersed else None
    for number in range(_MOST_STEPS):
        mean, before = np.exp(logs), alpha[active]
        if tallies is not None and number:
            alpha[active] = improved(before, problems.y, mean, problems.weights, tallies)
        own = alpha[active, None]
        damping = 1 / (1 + own * mean)
        curvature = mean * (1 + own * y) * damping
        step = problems.solved((y - mean) / curvature, curvature * damping)
        moves = problems.matrix.times(step) * (problems.weights > 0)
        sizes = np.abs(moves).max(axis=1)
        shares = np.minimum(_LONGEST_STEP / sizes, 1)[:, None]
        coefficients[active] += step * shares
        logs += moves * shares
        if number == _SINKING_BY:
            sinking = (moves < -0.5) & (y == 0)
            y = y + np.where(sinking, _PRIOR_COUNT / (sinking * problems.weights).sum(axis=1, keepdims=True), 0)
        widening = np.abs(own[:, 0] - before) * (mean * damping).max(axis=1)
        going = (np.maximum(sizes, widening) > _TOLERANCE) | (number == 0)
        if not going.any():
            break
        if not going.all():
            active, problems, y, logs = active[going], problems.take(going), y[going], logs[going]
            tallies = tallies and tallies.take(going)
    return coefficients, alpha
