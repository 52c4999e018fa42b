"""The recursion over time, on arrays of (model, column). Columns are variants of a model, or its paths."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm.arrays import Array


class Smoother:
    """`states` are the level, the slope and each season. The last `multiplied` models' seasons are factors."""

    def __init__(self, states: Array, phi: Array, multiplied: int) -> None:
        self.states, self._phi = states.copy(), np.broadcast_to(phi, states.shape[1:]).copy()
        self.level, self.slope, self.seasons = self.states[0], self.states[1], self.states[2:]
        self._tail = slice(-multiplied, None) if multiplied else None
        # Views and buffers are made once: for a few series, the time goes on calls and not on numbers.
        self._change = np.empty((3, *self.level.shape))
        self._trend, self._trend_change, self._season_change = self.states[:2], self._change[:2], self._change[2]
        if self._tail:
            self._tail_level = self.level[self._tail]
            self._tail_changes = self._trend_change[:, self._tail], self._season_change[self._tail]

    def predict(self, slot: Any, out: Array) -> None:
        """Move on a step, and write its mean. `slot` indexes its season."""
        self.slope *= self._phi
        self.level += self.slope
        self._slot, self.season = slot, self.seasons[slot]
        np.add(self.level, self.season, out)
        if self._tail:
            self._tail_season = self.season[self._tail]
            np.multiply(self._tail_level, self._tail_season, out[self._tail])

    def correct(self, gains: Array, error: Array) -> None:
        """Learn from the step's error, with the gains of the level, the slope and the season."""
        np.multiply(gains, error, self._change)
        if self._tail:
            trend, season = self._tail_changes
            trend /= self._tail_season
            season /= self._tail_level
        self._trend += self._trend_change
        self.season += self._season_change
        if not isinstance(self._slot, int):
            self.seasons[self._slot] = self.season


def slot_indices(slots: Array) -> list[Any]:
    """From (step, model), each step's index into the seasons. It is a plain number unless clocks make them differ."""
    indices: list[Any] = slots[:, 0].tolist()
    for step in np.flatnonzero((slots != slots[:, :1]).any(axis=1)):
        indices[step] = slots[step], np.arange(slots.shape[1])
    return indices


@dataclass(frozen=True)
class Gains:
    """For each step, the three gains and the error's variance, in units of that of a step with no gap before it."""

    values: Array
    variances: Array | None = None
    doubts: Array | None = None  # the covariance that gaps leave in the level and the slope: [ll, lb, bb]

    @classmethod
    def steady(cls, smoothing: Array, steps: int) -> "Gains":
        return cls(np.broadcast_to(np.ascontiguousarray(smoothing[:3]), (steps, *smoothing[:3].shape)))

    @classmethod
    def across_gaps(cls, smoothing: Array, known: Array) -> "Gains":
        """Kalman's gains: an error that was not seen moved the level and slope too, so the next ones count for more."""
        alpha, beta, gamma, phi = smoothing
        values, doubts = np.empty((2, len(known), 3, *alpha.shape))
        variances, (level, both, slope) = np.empty((len(known), *alpha.shape)), np.zeros((3, *alpha.shape))
        for step, seen in enumerate(known[..., None]):
            slope = phi**2 * slope
            level, both = level + 2 * phi * both + slope, phi * both + slope
            variances[step] = 1 + level
            with_level, with_slope = level + alpha, both + beta
            gains = values[step] = np.array([with_level, with_slope, gamma]) * (seen / variances[step])
            level = level + alpha**2 - gains[0] * with_level
            both = both + alpha * beta - gains[0] * with_slope
            slope = slope + beta**2 - gains[1] * with_slope
            doubts[step] = level, both, slope
        return cls(values, variances, doubts)


@dataclass(frozen=True)
class Observed:
    """Series as (step, series), each from its first value. The last is at `lengths` − 1."""

    y: Array  # 1 where it is not known
    known: Array
    slots: Array  # each step's season, from 0 for the first
    lengths: Array
    counts: Array

    def take(self, series: Array) -> "Observed":
        lengths = self.lengths[series]
        arrays = (each[: lengths.max(), series] for each in (self.y, self.known, self.slots))
        return Observed(*arrays, lengths, self.counts[series])  # type: ignore[call-arg]

    @property
    def gapped(self) -> Array:
        return self.counts < self.lengths

    @property
    def positive(self) -> Array:
        return self.y.min(axis=0) > 0
