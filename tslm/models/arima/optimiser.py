"""Levenberg and Marquardt's method, on all problems at once."""

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.models.arima.likelihood import Likelihood, Problems, free_angles, free_slots

_WIDEST_ANGLE = 5.0  # a partial autocorrelation of 0.9999
_LONGEST_STEP = 1.0
_OPTIMISM, _MARGIN = 4.0, 2.0  # how much more than its quadratic promises a problem is given the chance to gain


def minimise(
    likelihood: Likelihood,
    problems: Problems,
    angles: Array,
    tolerance: float,
    steps: int,
    targets: Array | None = None,
) -> tuple[Array, Array]:
    """The best angles from these starts, and their values. A problem that will not reach its target is left early."""
    free = free_angles(problems.orders, likelihood.sizes)
    angles, slots = angles * free, free_slots(free)
    most = slots.shape[1]
    here = likelihood.surface(problems, angles, slots, np.full(len(problems), np.inf))
    damping, active = np.full(len(problems), 0.01), np.flatnonzero(np.isfinite(here.values) & (slots[:, 0] >= 0))
    for _ in range(steps):
        gradients, curvatures = here.gradients[active], here.curvatures[active]
        scale = curvatures.diagonal(axis1=1, axis2=2) + 1e-3 * likelihood.counts[problems.series[active], None]
        damped = curvatures + np.eye(most) * (damping[active, None] * scale)[:, None]
        moves = -np.linalg.solve(damped, gradients[..., None])[..., 0]
        hopes = -row_dots(gradients, moves) / 2
        going = hopes > tolerance
        if targets is not None:
            going &= here.values[active] - _OPTIMISM * hopes - _MARGIN < targets[active]
        active, moves, gradients, curvatures = active[going], moves[going], gradients[going], curvatures[going]
        if not len(active):
            break
        moves /= np.maximum(np.abs(moves).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        promised = -row_dots(moves, gradients + (curvatures @ moves[..., None])[..., 0] / 2)
        trial, (rows, positions) = angles[active], (slots[active] >= 0).nonzero()
        trial[rows, slots[active][rows, positions]] += moves[rows, positions]
        trial = np.clip(trial, -_WIDEST_ANGLE, _WIDEST_ANGLE)
        there = likelihood.surface(problems.take(active), trial, slots[active], here.values[active])
        gains = here.values[active] - there.values
        better, moved = gains > 0, active[gains > 0]
        angles[moved], here.values[moved] = trial[better], there.values[better]
        here.gradients[moved], here.curvatures[moved] = there.gradients[better], there.curvatures[better]
        ratio = gains / promised
        damping[active] = np.where(
            ratio > 0.25, damping[active] / np.where(ratio > 0.75, 5, 1), np.maximum(5 * damping[active], 0.1)
        )
        damping[active] = np.maximum(damping[active], 1e-8)
    return angles, here.values
