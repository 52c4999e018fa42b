"""Levenberg and Marquardt's method within bounds, on many problems at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, row_dots

_OPTIMISM, _MARGIN = 4.0, 2.0  # how much more than its quadratic promises a problem is given the chance to gain


@dataclass(frozen=True)
class Surface:
    """Each problem's −2 log L, and a quadratic through it."""

    values: Array
    gradients: Array
    curvatures: Array

    @classmethod
    def blank(cls, count: int, size: int) -> "Surface":
        return cls(np.full(count, np.inf), np.zeros((count, size)), np.zeros((count, size, size)))


@dataclass(frozen=True)
class Landscape:
    """`surface(problems, points, ceilings)` need find the quadratic only where the value is under its ceiling."""

    surface: Callable[[Array, Array, Array], Surface]
    lower: Array  # (problem, parameter), equal to `upper` for one that is fixed
    upper: Array
    longest_step: Array | float
    counts: Array  # each problem's observations, by which a flat direction is damped


def minimise(
    landscape: Landscape, points: Array, tolerance: float, steps: int, targets: Callable[[Array], Array] | None = None
) -> tuple[Array, Array]:
    """The best points from these starts, and their values.

    `targets` gives, from the values so far, the one that each problem must reach. One that will not is left early.
    """
    points, count = points.copy(), len(points)
    here = landscape.surface(np.arange(count), points, np.full(count, np.inf))
    damping, active = np.full(count, 0.01), np.flatnonzero(np.isfinite(here.values))
    for _ in range(steps):
        gradients, curvatures = here.gradients[active], here.curvatures[active]
        scale = curvatures.diagonal(axis1=1, axis2=2) + 1e-3 * landscape.counts[active, None]
        damped = curvatures + np.eye(points.shape[1]) * (damping[active, None] * scale)[:, None]
        room = landscape.lower[active] - points[active], landscape.upper[active] - points[active]
        moves, hopes = _bounded_moves(gradients, damped, *room)
        going = hopes > tolerance
        if targets is not None:
            going &= here.values[active] - _OPTIMISM * hopes - _MARGIN < targets(here.values)[active]
        active, moves, gradients, curvatures = active[going], moves[going], gradients[going], curvatures[going]
        if not len(active):
            break
        moves /= np.maximum(np.abs(moves / landscape.longest_step).max(axis=1, keepdims=True), 1)
        promised = -row_dots(moves, gradients + (curvatures @ moves[..., None])[..., 0] / 2)
        trial = np.clip(points[active] + moves, landscape.lower[active], landscape.upper[active])
        there = landscape.surface(active, trial, here.values[active])
        gains = here.values[active] - there.values
        better, moved = gains > 0, active[gains > 0]
        points[moved], here.values[moved] = trial[better], there.values[better]
        here.gradients[moved], here.curvatures[moved] = there.gradients[better], there.curvatures[better]
        ratio = np.where(better, gains / promised, 0)
        damping[active] = np.where(
            ratio > 0.25, damping[active] / np.where(ratio > 0.75, 5, 1), np.maximum(5 * damping[active], 0.1)
        )
        damping[active] = np.maximum(damping[active], 1e-8)
    return points, here.values


def _bounded_moves(gradients: Array, curvatures: Array, least: Array, most: Array) -> tuple[Array, Array]:
    """The moves to each quadratic's lowest point, and what they hope to gain if no new bound stops them."""
    held = ((least > -1e-12) & (gradients >= 0)) | ((most < 1e-12) & (gradients <= 0))
    moves = _newton(gradients, curvatures, held, np.zeros(held.shape))
    hopes, inside = -row_dots(gradients, moves) / 2, np.clip(moves, least, most)
    if len(rows := np.flatnonzero((stopped := moves != inside).any(axis=1))):
        again = _newton(gradients[rows], curvatures[rows], (held | stopped)[rows], inside[rows])
        inside[rows] = np.clip(again, least[rows], most[rows])
    return inside, hopes


def _newton(gradients: Array, curvatures: Array, held: Array, given: Array) -> Array:
    """The best moves, where those that are `held` are as `given`."""
    equations = np.where(held[..., None], np.eye(held.shape[1]), curvatures)
    return np.linalg.solve(equations, np.where(held, given, -gradients)[..., None])[..., 0]
