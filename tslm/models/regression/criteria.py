"""Measures of fit, from sums of squares. The tables and the searches for predictors share them."""

from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array
from tslm.models.criteria import penalty


@dataclass(frozen=True)
class Scores:
    size: Array  # the number of observations
    rank: Array
    rss: Array
    tss: Array  # the sum of squares that the model with no terms leaves
    intercept: bool
    cv: Array | None = None

    @property
    def r_squared(self) -> Array:
        return np.where((self.rank > self.intercept) | ~(self.tss > 0), (self.tss - self.rss) / self.tss, 0)

    def get(self, name: str) -> Array:
        size = self.size
        if name == "CV":
            assert self.cv is not None
            return self.cv
        if name == "adj_r_squared":
            adjusted = 1 - (1 - self.r_squared) * (size - self.intercept) / (size - self.rank)
            return np.where(size > self.rank, adjusted, np.nan)
        # A model with no residual freedom fits exactly whatever the data, which must not make it the best.
        fit = np.where(size <= self.rank, np.inf, size * np.log(self.rss / size))
        return fit + penalty(name.lower(), self.rank, size)
