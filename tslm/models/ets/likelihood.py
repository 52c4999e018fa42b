"""The likelihood of candidate models, with its slope and curvature.

A point is alpha, the shares of their ranges that beta and gamma take, phi, the level, the slope, and each season but
the last, less 1 if it is a factor.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, run_lengths, run_starts, slices
from tslm.models.ets.forms import Forms, admissible
from tslm.models.ets.recursion import Gains, Observed, Smoother, slot_indices
from tslm.optimiser import Surface

UNSEASONAL = 6  # the size of a point without its seasons
_NUDGE = 1e-5
_ROUNDING = 1e-20  # of a squared error: what is left below this must not choose the model
_TILE = 2**12  # models times columns in one recursion, to stay in the processor's cache
_NUMBERS = 2**22


@dataclass(frozen=True)
class Candidates:
    """Models, each for one of some series."""

    series: Array
    forms: Forms
    ranges: Array  # as `Forms.ranges` gives them

    def __len__(self) -> int:
        return len(self.series)

    def take(self, chosen: Array) -> "Candidates":
        return Candidates(self.series[chosen], self.forms.take(chosen), self.ranges[chosen])

    def bounds(self, period: int) -> tuple[Array, Array]:
        """The lowest and highest points. Alpha leaves room for beta below it, and for gamma above."""
        least, most = self.ranges.transpose(2, 1, 0)
        alpha = np.clip(least[1], least[0], most[0])
        free = np.column_stack([np.ones(len(self)), self.forms.trended, *[self.forms.seasonal] * (period - 1)])
        states, shares = np.where(free, np.inf, 0), most[1:3] > least[1:3]
        lower = np.column_stack([alpha, *np.zeros(shares.shape), least[3], -states])
        return lower, np.column_stack([np.clip(1 - least[2], alpha, most[0]), *shares, most[3], states])

    def sizes(self, period: int) -> Array:
        """How many numbers each estimates."""
        return (self.ranges[..., 1] > self.ranges[..., 0]).sum(axis=1) + self.forms.states(period)

    def smoothing(self, points: Array) -> Array:
        """Alpha, beta, gamma and phi, from points as (coordinate, model, column)."""
        least, most = self.ranges.transpose(2, 1, 0)[..., None]
        smoothing, room = points[:4].copy(), np.array([points[0], 1 - points[0]])
        smoothing[1:3] = least[1:3] + points[1:3] * np.maximum(np.minimum(most[1:3], room) - least[1:3], 0)
        return smoothing


def states_at(points: Array, forms: Forms) -> Array:
    """From the coordinates of the states, as (coordinate, model, column)."""
    states = np.concatenate([points, -points[2:].sum(axis=0, keepdims=True)])
    states[2:] += forms.multiplied[:, None]
    return states


@dataclass(frozen=True)
class Likelihood:
    """−2 log L as fable has it, on series in units of their typical change."""

    observed: Observed
    period: int
    plain_errors: bool = False  # to minimise the squared errors, even where the model's are relative

    def surface(self, candidates: Candidates, points: Array) -> Surface:
        surface = Surface.blank(*points.shape)
        for tile in self._tiles(candidates, self._admissible(candidates, points)):
            own = candidates.take(tile)
            size = points.shape[1] if own.forms.seasonal.any() else UNSEASONAL
            nudged = points[tile, :size].T[..., None] + _NUDGE * np.eye(size, size + 1, 1)[:, None]
            found = _quadratic(*self._errors(own, nudged), self.observed.counts[own.series])
            surface.values[tile], surface.gradients[tile, :size], surface.curvatures[tile, :size, :size] = found
        return surface

    def _admissible(self, candidates: Candidates, points: Array) -> Array:
        """Within their ranges, only models with both a trend and a season can fail to be."""
        allowed = ~(candidates.forms.trended & candidates.forms.seasonal)
        if len(doubtful := np.flatnonzero(~allowed)):
            smoothing = candidates.take(doubtful).smoothing(points[doubtful, :4].T[..., None])
            allowed[doubtful] = admissible(smoothing[..., 0].T, self.period)
        return allowed

    def _tiles(self, candidates: Candidates, wanted: Array) -> Iterator[Array]:
        """Models of a like kind and length, with multiplied seasons last. A few go together, whatever they are."""
        series, seasons = candidates.series, candidates.forms.codes[:, 2]
        lengths, gapped = self.observed.lengths[series], self.observed.gapped[series]
        order = np.lexsort((lengths, seasons, gapped))
        order = order[wanted[order]]
        few = len(order) * (UNSEASONAL + self.period) <= _TILE // 4
        starts = run_starts(gapped[order], seasons[order] * (not few))
        for start, count in zip(starts, run_lengths(starts, len(order))):
            alike = order[start : start + count]
            columns = UNSEASONAL + (self.period if seasons[alike[-1]] else 1)
            most = max(min(_TILE, _NUMBERS // lengths[alike].max()) // columns, 1)
            yield from (alike[part] for part in slices(count, -(-count // -(-count // most))))

    def _errors(self, candidates: Candidates, points: Array) -> tuple[Array, Array | None, Array]:
        """As (step, model, column), the errors and what each is to be divided by; and the steps that have none."""
        observed, forms = self.observed.take(candidates.series), candidates.forms
        smoothing, steps = candidates.smoothing(points), len(observed.y)
        gains = (
            Gains.across_gaps(smoothing, observed.known) if observed.gapped.any() else Gains.steady(smoothing, steps)
        )
        smoother = Smoother(states_at(points[4:], forms), smoothing[3], int(forms.multiplied.sum()))
        means, errors = np.empty((2, steps, *points.shape[1:]))
        slots = slot_indices(observed.slots % len(smoother.seasons))
        for slot, mean, y, error, gain in zip(slots, means, observed.y[..., None], errors, gains.values):
            smoother.predict(slot, mean)
            np.subtract(y, mean, error)
            smoother.correct(gain, error)
        scales = None if gains.variances is None else np.sqrt(gains.variances)
        if forms.relative.any() and not self.plain_errors:
            means[:, ~forms.relative] = 1
            scales = means if scales is None else means * scales
        return errors, scales, ~observed.known


def _quadratic(errors: Array, scales: Array | None, unknown: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Column 0 is the point, and each other has one coordinate nudged.

    With the scales' geometric mean folded into the errors, the likelihood is a sum of squares: Gauss and Newton.
    """
    errors[unknown], logs, growth = 0, 0.0, np.zeros((1, 1))
    if scales is not None:
        scales[unknown] = 1
        errors /= scales
        logs = np.log(np.abs(scales[..., 0])).sum(axis=0) / counts
        growth = ((1 / scales[..., 0]).T[:, None] @ scales.swapaxes(0, 1))[:, 0]
        growth = (growth[:, 1:] - growth[:, :1]) / counts[:, None]
    first = errors[..., 0].copy()
    errors -= first[..., None]
    errors[..., 0] = first
    products = errors.transpose(1, 2, 0) @ errors.swapaxes(0, 1)
    squares, along, slopes = products[:, :1, 0], products[:, 1:, 0], products[:, 1:, 1:]
    gradients = along + growth * squares
    curvatures = slopes + growth[..., None] * gradients[:, None] + along[..., None] * growth[:, None]
    squares = squares[:, 0] + _ROUNDING * counts * np.exp(-2 * logs)
    values, weights = counts * (np.log(squares) + 2 * logs), (2 * counts / squares / _NUDGE)[:, None]
    values[~np.isfinite(values + curvatures.sum(axis=(1, 2)))] = np.inf
    return values, weights * gradients, (weights / _NUDGE)[..., None] * curvatures
