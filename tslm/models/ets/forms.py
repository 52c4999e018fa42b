"""The forms of model, and the ranges of their smoothing parameters."""

from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array
from tslm.models.arima.polynomials import partials_of

ERRORS, TRENDS, SEASONS = ("A", "M"), ("N", "A", "Ad"), ("N", "A", "M")
PARAMETERS = ("alpha", "beta", "gamma", "phi")

_RADIUS = 1 + 1e-7  # a parameter that is fixed at 0 puts a root on the unit circle


@dataclass(frozen=True)
class Forms:
    """For each model, positions in `ERRORS`, `TRENDS` and `SEASONS`."""

    codes: Array

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, chosen: Array | slice) -> "Forms":
        return Forms(self.codes[chosen])

    @property
    def relative(self) -> Array:
        return self.codes[:, 0] == 1

    @property
    def trended(self) -> Array:
        return self.codes[:, 1] > 0

    @property
    def damped(self) -> Array:
        return self.codes[:, 1] == 2

    @property
    def seasonal(self) -> Array:
        return self.codes[:, 2] > 0

    @property
    def multiplied(self) -> Array:
        return self.codes[:, 2] == 2

    @property
    def parameters(self) -> Array:
        """(model, parameter): which of `PARAMETERS` each has."""
        return np.column_stack([np.ones(len(self), bool), self.trended, self.seasonal, self.damped])

    def states(self, period: int) -> Array:
        """How many initial states are free. The seasonal ones add up to a constant."""
        return 1 + self.trended + (period - 1) * self.seasonal

    def describe(self) -> Array:
        names = [[[f"ETS({error},{trend},{season})" for season in SEASONS] for trend in TRENDS] for error in ERRORS]
        return np.array(names, object)[tuple(self.codes.T)]

    def ranges(self, given: Array) -> Array:
        """(model, parameter, [least, most]). A parameter that a model lacks is fixed where it does nothing."""
        return np.where(self.parameters[..., None], given, np.array([0, 0, 0, 1])[:, None])


def admissible(smoothing: Array, period: int) -> Array:
    """Whether seasonal models forget the distant past, which takes an invertible MA polynomial in their ARIMA form."""
    alpha, beta, gamma, phi = smoothing.T
    polynomial = np.zeros((len(smoothing), period + 1))
    polynomial[:, :-1] += (alpha + phi * beta)[:, None]
    polynomial[:, 1:] -= (alpha * phi)[:, None]
    polynomial[:, 0] -= phi
    polynomial[:, -2] += gamma - 1
    polynomial[:, -1] += phi * (1 - gamma)
    return np.abs(partials_of(-polynomial / _RADIUS ** np.arange(1, period + 2))).max(axis=1) < 1
