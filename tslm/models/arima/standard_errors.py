"""Standard errors from the curvature of the likelihood at its maximum."""

import itertools

import numpy as np

from tslm.arrays import Array
from tslm.models.arima.estimates import ArimaEstimates
from tslm.models.arima.fitting import log_likelihood, regress
from tslm.models.arima.likelihood import free_angles, free_slots
from tslm.models.arima.polynomials import Arma
from tslm.models.arima.series import Differenced
from tslm.models.arima.whitening import Whitener

_STEP = 2e-3  # rounding noise in a second difference grows as 1 / step²


def spreads(estimates: ArimaEstimates, ids: Array, data: Differenced) -> Array:
    """A root of the covariance of the ARMA coefficients and then beta, at σ² = rss/n, as (window, coefficient, any).

    Beta is solved for at each point. The curvature in the ARMA part alone gives its covariance, and beta's is its
    own plus what that part passes on.
    """
    slots = free_slots(free_angles(estimates.orders[ids], estimates.sizes))
    count, most = slots.shape
    partials = np.tanh(estimates.angles[ids])
    # An AR factor must stay stationary. An MA factor may cross the unit circle, on which its maximum often lies.
    is_ar = np.repeat([True, False, True, False], estimates.sizes)
    steps = np.where(is_ar, np.minimum(_STEP, (1 - np.abs(partials)) / 20), _STEP)
    directions = steps[:, None] * (slots[..., None] == np.arange(sum(estimates.sizes)))

    def at(move: Array | float) -> tuple[Array, Array]:
        arma = Arma.from_partials(partials + move, estimates.sizes, estimates.period)
        solution, log_determinant = regress(
            Whitener(arma, data.columns.shape[2], data.lengths, data.gaps), data, estimates.kept[ids]
        )
        coefficients = np.hstack([arma.padded(estimates.sizes), solution.coefficients])
        return log_likelihood(solution.rss, log_determinant, data.counts), coefficients

    def bend(move: Array) -> tuple[Array, Array]:
        (above, higher), (below, lower) = at(move), at(-move)
        return (2 * peak - above - below) / _STEP**2, (higher - lower) / (2 * _STEP)

    peak = at(0)[0]
    own, slopes = zip(*(bend(directions[:, slot]) for slot in range(most)))
    information = np.zeros((count, most, most))
    for first, second in itertools.combinations(range(most), 2):
        mixed = (bend(directions[:, first] + directions[:, second])[0] - own[first] - own[second]) / 2
        information[:, first, second] = information[:, second, first] = mixed
    information[:, range(most), range(most)] = np.where(slots >= 0, np.stack(own, axis=1), 1)
    jacobian = np.stack(slopes, axis=2)
    sizes, axes = np.linalg.eigh(np.nan_to_num(information, posinf=0, neginf=0))
    flat = np.abs(sizes) <= 1e-15 * np.abs(sizes).max(axis=1, keepdims=True)
    passed_on = jacobian @ (axes * np.where(flat, 0, np.abs(sizes) ** -0.5)[:, None])
    given = estimates.roots.of(ids).square() * np.sqrt(estimates.rss / estimates.counts)[ids, None, None]
    return np.concatenate([passed_on, np.pad(given, ((0, 0), (sum(estimates.sizes), 0), (0, 0)))], axis=2)
