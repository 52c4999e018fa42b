"""Forecasts with the structure of their errors: error = G(β̂ − β) + Ψε.

G is the design on the future, and Ψ passes earlier errors on through the response's lags. Intervals, totals and paths
all come from these, so no h × h matrix is made for any series.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tslm import limits
from tslm.arrays import Array, rows_of, run_starts, slices, spread_to
from tslm.data.panel import spanning_panel
from tslm.data.windows import Batch, Windows
from tslm.design.design import Evaluation, any_of
from tslm.lstsq.matrix import squared_lengths
from tslm.models.fitted import Fitted
from tslm.projection.future import Future, FutureSource
from tslm.projection.recursion import (
    LONGEST_TRACKED_LAG,
    Feedback,
    Path,
    propagate,
    propagate_back,
    propagated_variance,
    recursion_start,
)
from tslm.terms.cells import RESPONSE, Cells

_NUMBERS = 2**22


@dataclass(frozen=True)
class Outlook:
    """A batch's forecasts on the transformed scale. Its present cells are the ones asked for."""

    batch: Batch
    evaluation: Evaluation
    centre: Array
    rows: Array  # G, as (series, step, column)
    spreads: Array
    which: Array
    sigma: Array
    noise: Array  # ε's variance, in units of sigma²
    feedback: Feedback

    @functools.cached_property
    def leverage(self) -> Array:
        """The variance, in units of sigma², that the coefficients give each row by itself."""
        return squared_lengths(self.evaluation.matrix.dense() if self.feedback else self.rows, self.spreads, self.which)

    def sd(self) -> Array:
        estimation = squared_lengths(self.rows, self.spreads, self.which) if self.feedback else self.leverage
        unit = estimation + propagated_variance(self.noise, self.feedback)
        return np.sqrt(unit) * self.sigma

    def part(self, windows: slice) -> "Outlook":
        return replace(
            self,
            batch=self.batch.part(windows),
            centre=self.centre[windows],
            rows=rows_of(self.rows, windows),
            which=self.which[windows],
            sigma=self.sigma[windows],
            noise=rows_of(self.noise, windows),
            feedback={lag: weights[windows] for lag, weights in self.feedback.items()},
        )

    def total_sd(self, groups: Array) -> Array:
        """The standard deviation of each sum. `groups` numbers the sums of the listed cells, rising."""
        starts = run_starts(groups)
        windows = self.batch.listed(np.arange(self.batch.shape[0])[:, None])
        owner = windows[starts]
        summed = np.add.reduceat(self.batch.listed(self.rows), starts)
        unit = squared_lengths(summed[:, None], self.spreads, self.which[owner])[:, 0]
        if not self.feedback:
            return np.sqrt(unit + np.add.reduceat(self.batch.listed(self.noise), starts)) * self.sigma[owner, 0]
        first = groups[run_starts(windows)]
        local = np.full(self.batch.shape, -1)
        local[spread_to(self.batch.mask, self.batch.shape)] = groups - first[windows]
        numbers = np.arange(local.max() + 1)
        parts = []
        for part in slices(len(numbers), _NUMBERS // local.size):
            weights = propagate_back((local[..., None] == numbers[part]).astype(float), self.feedback)
            parts.append((weights**2 * self.noise[..., None]).sum(axis=1))
        return np.sqrt(unit + np.hstack(parts)[owner, groups[starts] - first[owner]]) * self.sigma[owner, 0]


def project(fitted: Fitted, future: Future) -> Iterator[Outlook]:
    """The outlook of each batch of the windows that were fitted."""
    design, found = fitted.design, fitted.estimate
    wanted = found.ok & (future.asked.counts > 0)
    if not wanted.any():
        return
    if not design.lags_response(found.selected):
        _check_size(int(future.asked.counts.max()), design.width)
        source = FutureSource(fitted, future)
        for batch in future.asked.batches(design.width, wanted):
            yield _outlook(fitted, Cells(source, batch), batch, {})
        return
    earliest = min(fitted.windows.first[wanted].min(), future.asked.first[wanted].min())
    lags = [lag for lag in design.lags(RESPONSE, found.selected, earliest, future.asked.last[wanted].max()) if lag]
    start, end = np.where(wanted, recursion_start(fitted, future, lags), future.asked.last), future.asked.last
    length = int((end - start).max()) + 1
    limits.check(
        length, limits.HORIZON, "The response's lags need a recursion of {} steps", "Forecast nearer the data."
    )
    within = [lag for lag in lags if lag < length]
    reach = max(within) if len(within) > 1 else 0
    if reach > LONGEST_TRACKED_LAG:
        what = f"With a lag of over {LONGEST_TRACKED_LAG:,} steps beside another, this forecasts {{}} steps"
        limits.check(length, limits.STEPS_WITH_LONG_LAGS, what, "Forecast fewer steps.")
    width = design.width + len(lags) + (max(lags) + min(reach, LONGEST_TRACKED_LAG) ** 2) // length
    _check_size(length, width)

    def predict(cells: Cells) -> Array:
        return _predict(fitted, cells)[0]

    for batch in Windows.whole(spanning_panel(future.asked.panel, start, end)).batches(width, wanted):
        path = Path(fitted, future, batch, lags)
        path.unroll(predict)
        feedback = path.feedback(predict, np.sqrt(found["sigma2"][batch.ids, None]))
        asked = future.asked.panel.rows_at(future.asked.series[batch.ids], batch.steps)
        yield _outlook(fitted, Cells(path, batch), replace(batch, present=asked >= 0), feedback)


def _check_size(steps: int, width: int) -> None:
    limits.check(
        steps * width, limits.FORECAST_CELLS, "One series' steps times columns come to {}", "Forecast fewer steps."
    )


def _predict(fitted: Fitted, cells: Cells) -> tuple[Array, Evaluation]:
    ids, found = cells.batch.ids, fitted.estimate
    selected = found.selected_in(ids)
    evaluation = fitted.design.evaluate(cells, selected)
    centre = evaluation.predict(found.coefficients[ids])
    unseen = [mask for _, mask in found.support.unseen_cells(fitted.design, evaluation, ids, selected)]
    unusable = evaluation.unusable(besides=fitted.design.weights)
    if (blank := any_of(unseen if unusable is None else [unusable, *unseen])) is not None:
        np.copyto(centre, np.nan, where=blank)
    return centre, evaluation


def _outlook(fitted: Fitted, cells: Cells, batch: Batch, feedback: Feedback) -> Outlook:
    centre, evaluation = _predict(fitted, cells)
    found, weights = fitted.estimate, evaluation.weights
    noise = np.ones((1, batch.shape[1])) if weights is None else np.where(weights > 0, 1 / weights, np.nan)
    if feedback and weights is not None:  # a step that is only passed through counts with the usual weight
        usual = np.exp(-found["log_weights"] / found["n"])[batch.ids, None]
        noise = np.where(np.isnan(noise) & ~batch.mask, usual, noise)
    rows, sigma = propagate(evaluation.matrix.dense(), feedback), np.sqrt(found["sigma2"][batch.ids, None])
    return Outlook(batch, evaluation, centre, rows, found.spreads, found.which[batch.ids], sigma, noise, feedback)
