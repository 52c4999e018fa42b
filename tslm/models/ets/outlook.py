"""Forecasts by exponential smoothing.

The errors' covariance is carried forward with the states. That is exact for added seasons, and for multiplied ones
it is so to first order in the errors. Paths run the model itself.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from tslm import limits
from tslm.arrays import Array, run_starts, shifted, spread_to
from tslm.contract.future import Future
from tslm.contract.outlook import Draws, Outlook, Trouble
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.lstsq.solve import invert_triangles
from tslm.models.ets.estimates import EtsEstimates
from tslm.models.ets.filtering import WORKING_COLUMNS, Run, fitted_series
from tslm.models.ets.recursion import Smoother, slot_indices

_NUDGE = 1e-6


@dataclass(frozen=True)
class EtsOutlook(Outlook):
    """`slots`, `levels` and `seasons` run over the steps from each window's last value, and the others as the batch."""

    batch: Batch
    estimates: EtsEstimates
    centre: Array
    past: Array  # how many of each window's steps lie within its history
    past_sd: Array
    past_parts: Array  # (window, step, [level, slope])
    unseen: Array  # the cells in a season that the series has no value of
    states: Array  # (window, state), after the last value
    spread: Array  # (window, state, parameter): the error in them that each of some independent estimates brings
    slots: Array
    levels: Array
    seasons: Array

    @property
    def parameters(self) -> int:
        return self.spread.shape[2]

    def take(self, windows: slice) -> "EtsOutlook":
        arrays = {each.name: getattr(self, each.name)[windows] for each in fields(self)[2:]}
        return replace(self, batch=self.batch.part(windows), estimates=self.estimates.take(windows), **arrays)

    def sd(self) -> Array:
        every = np.ones(self.slots.shape, bool)
        return self._on_batch(np.sqrt(self._running_variances(every, every)), self.past_sd)

    def total_sd(self, groups: Array) -> Array | None:
        if self.past.any():
            return None
        asked, starts = spread_to(self.batch.mask, self.batch.shape), np.zeros(len(groups), bool)
        starts[run_starts(groups)] = True
        restart = np.zeros(asked.shape, bool)
        restart[asked] = starts
        return np.sqrt(self._running_variances(asked, restart)[asked][np.roll(starts, -1)])

    def paths(self, draws: Draws) -> Array:
        estimates, times = self.estimates, draws.noise.shape[2]
        noise = np.moveaxis(spread_to(draws.noise, (*self.batch.shape, times)) * draws.scale[:, None], 2, 0)
        innovations = shifted(noise, self.past, self.slots.shape[1]).T * np.sqrt(estimates.sigma2)[:, None]
        states = self.states[..., None] + self.spread @ draws.parameters * draws.scale[:, None]
        smoothing, relative = estimates.smoothing.T[..., None], estimates.forms.relative[:, None]
        smoother = Smoother(states.swapaxes(0, 1), smoothing[3], int(estimates.forms.multiplied.sum()))
        paths = np.empty(innovations.shape)
        for slot, path, innovation in zip(slot_indices(self.slots.T), paths, innovations):
            smoother.predict(slot, path)
            error = np.where(relative, path, 1) * innovation
            smoother.correct(smoothing[:3], error)
            path += error
        return np.moveaxis(self._on_batch(paths.T, self.centre + noise * self.past_sd), 0, 2)

    def components(self) -> Sequence[Array]:
        level = self._on_batch(np.broadcast_to(self.states[:, :1], self.levels.shape), self.past_parts[..., 0])
        slope = self._on_batch(self.levels - self.states[:, :1], self.past_parts[..., 1])
        return level, slope, self.centre - level - slope

    def troubles(self, matter: Callable[[Array], Array]) -> Iterable[Trouble]:
        early = np.isnan(self.centre) & ~self.unseen
        return [
            Trouble("The forecast is NaN in {rows}, before the series has enough values.", [("", early)]),
            Trouble("The series has no value in the season of {rows}, so the forecast is NaN.", [("", self.unseen)]),
        ]

    def _on_batch(self, ahead: Array, within: Array) -> Array:
        return np.where(np.isnan(self.centre), np.nan, _placed(ahead, within, self.past))

    def _running_variances(self, summed: Array, restart: Array) -> Array:
        """At each step, the variance of the sum of the `summed` steps' errors since the last `restart`."""
        estimates, (count, size) = self.estimates, self.states.shape
        relative, multiplied = estimates.forms.relative, estimates.forms.multiplied[:, None]
        (alpha, beta, gamma, phi), sigma2, rows = estimates.smoothing.T, estimates.sigma2, np.arange(count)
        by_level, by_season = np.where(multiplied, self.seasons, 1), np.where(multiplied, self.levels, 1)
        means, variances = _means(self.levels, self.seasons, multiplied), np.empty(self.slots.shape)
        # The sum is one more state.
        covariance, moves = np.zeros((count, size + 1, size + 1)), np.repeat(np.eye(size + 1)[None], count, axis=0)
        covariance[:, :size, :size] = self.spread @ self.spread.swapaxes(1, 2)
        moves[:, 0, 1] = moves[:, 1, 1] = phi
        for step, slot in enumerate(2 + self.slots.T):
            reading, gains = np.zeros((2, count, size + 1))
            reading[:, 0], reading[:, 1] = by_level[:, step], by_level[:, step] * phi
            gains[:, 0], gains[:, 1] = alpha / by_level[:, step], beta / by_level[:, step]
            reading[rows, slot], gains[rows, slot] = by_season[:, step], gamma / by_season[:, step]
            doubt = (reading[:, None] @ covariance @ reading[..., None])[:, 0, 0]
            noise = sigma2 * np.where(relative, means[:, step] ** 2 + doubt, 1)
            moves[:, -1] = reading * summed[:, step, None]
            moves[:, -1, -1], gains[:, -1] = ~restart[:, step], summed[:, step]
            covariance = moves @ covariance @ moves.swapaxes(1, 2)
            covariance += gains[..., None] * (noise[:, None] * gains)[:, None]
            variances[:, step] = covariance[:, -1, -1]
        return variances


def project(estimates: EtsEstimates, data: Training, future: Future) -> Iterator[EtsOutlook]:
    asked, size = future.asked, estimates.states.shape[1]
    wanted = data.status.ok & (asked.counts > 0)
    ahead = int((asked.last - data.windows.last)[wanted].max(initial=0))
    limits.check(ahead, limits.HORIZON, "The states need a recursion of {} steps", "Forecast nearer the data.")
    shortest = int(data.windows.counts[wanted].min(initial=limits.HORIZON))
    width = WORKING_COLUMNS + size + (WORKING_COLUMNS * ahead + size**2) // shortest
    for series, own in fitted_series(estimates, data, width, wanted):
        yield _outlook(Run.of(series, own, 0.0 if future.plug_in else _nudges(own)), data, future)


def _outlook(run: Run, data: Training, future: Future) -> EtsOutlook:
    series, estimates, observed = run.series, run.estimates, run.series.observed
    unknown, rows = series.first + observed.lengths, np.arange(len(series.ids))[:, None]
    batch = future.leading_up(series.ids, unknown)
    length, starts = batch.shape[1], batch.steps[:, 0] - series.first
    past = np.minimum(observed.lengths - starts, length)
    steps = np.arange(max(length - past.min(), 1))
    slots = estimates.season.slots(data.calendar, unknown[:, None] + steps, series.first)
    states = run.last[..., 0].T
    levels = states[:, :1] + states[:, 1:2] * (estimates.smoothing[:, 3:] ** (steps + 1)).cumsum(axis=1)
    seasons = states[rows, 2 + slots]

    def within(values: Array) -> Array:
        return shifted(values.T, starts, length)

    seen = np.zeros((len(rows), estimates.season.steps), bool)
    seen[observed.known.nonzero()[1], observed.slots[observed.known]] = True
    unseen = ~seen[rows, _placed(slots, within(observed.slots), past)] & estimates.forms.seasonal[:, None]
    centre = _placed(_means(levels, seasons, estimates.forms.multiplied[:, None]), within(run.means[..., 0]), past)
    centre[unseen | (starts[:, None] + np.arange(length) < 0)] = np.nan
    sigma = np.sqrt(estimates.sigma2)
    past_sd = within(np.abs(run.scales) * np.sqrt(run.variances) * sigma)
    spread = np.concatenate([_from_first_states(run), _from_gaps(run)], axis=2) * sigma[:, None, None]
    parts = shifted(run.parts[:2], starts, length).transpose(1, 2, 0)
    return EtsOutlook(batch, estimates, centre, past, past_sd, parts, unseen, states, spread, slots, levels, seasons)


def _means(levels: Array, seasons: Array, multiplied: Array) -> Array:
    return np.where(multiplied, levels * seasons, levels + seasons)


def _placed(ahead: Array, within: Array, past: Array) -> Array:
    """On the batch's steps: values `within` each window's history, and then those `ahead` of it."""
    length = within.shape[-1]
    return np.where(np.arange(length) < past[:, None], within, shifted(ahead, -past, length))


def _nudges(estimates: EtsEstimates) -> Array:
    """(state, window, column): after column 0, a small change in each free initial state."""
    forms, size = estimates.forms, estimates.states.shape[1]
    level = np.abs(estimates.states[:, 0]) + np.where(forms.relative, 0, np.nan_to_num(np.sqrt(estimates.sigma2)))
    season = forms.seasonal * np.where(forms.multiplied, 1, level)
    directions = np.eye(size, size, 1)
    directions[-1, 3:] = -1
    sizes = np.column_stack([0 * level, level, level * forms.trended, *[season] * (size - 3)])
    return _NUDGE * directions[:, None] * sizes


def _from_first_states(run: Run) -> Array:
    """What is left, in the last states, of the error in the first ones. It matters where a gain is near 0."""
    weights = np.where(run.series.observed.known, 1 / run.scales / np.sqrt(run.variances), 0)
    slopes = ((run.means[..., 1:] - run.means[..., :1]) * weights[..., None]).swapaxes(0, 1)
    lengths = np.linalg.norm(slopes, axis=1, keepdims=True)
    units = np.where(lengths > 0, 1 / lengths, 0)
    slopes = np.nan_to_num(slopes * units)
    information = slopes.swapaxes(1, 2) @ slopes + 1e-9 * np.eye(slopes.shape[2])
    left = (run.last[..., 1:] - run.last[..., :1]).swapaxes(0, 1) * units
    return left @ invert_triangles(np.linalg.cholesky(information).swapaxes(1, 2)) if left.size else left


def _from_gaps(run: Run) -> Array:
    """The error that recent missing values leave in the last level and slope."""
    assert run.gains.doubts is not None
    forms, lengths = run.estimates.forms, run.series.observed.lengths
    level, both, slope = np.maximum(run.gains.doubts[lengths - 1, :, np.arange(len(lengths)), 0].T, 0)
    shared = np.where(level > 1e-12, both / np.sqrt(level), 0)
    spread = np.zeros((len(lengths), len(run.last), 2))
    spread[:, 0, 0], spread[:, 1, 0], spread[:, 1, 1] = (
        np.sqrt(level),
        shared,
        np.sqrt(np.maximum(slope - shared**2, 0)),
    )
    return spread * np.where(forms.relative, run.last[0, :, 0], 1)[:, None, None]
