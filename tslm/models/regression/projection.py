"""Run a regression into the future: at once, or step by step where it feeds on its own forecasts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tslm import limits
from tslm.arrays import Array
from tslm.calendars.spans import lags_along
from tslm.contract.future import Future, FutureSource
from tslm.contract.training import Training
from tslm.data.panel import spanning_panel
from tslm.data.windows import Batch, Windows
from tslm.design.design import Evaluation
from tslm.errors import DataError
from tslm.models.regression.equation import Equation
from tslm.models.regression.outlook import RegressionOutlook
from tslm.models.regression.recursion import LONGEST_TRACKED_LAG, Feedback, Path, recursion_start
from tslm.terms.cells import RESPONSE, Cells


def project(equation: Equation, data: Training, future: Future) -> Iterator[RegressionOutlook]:
    design, asked = equation.design, future.asked
    routes = design.reads(equation.estimates.selected).get(RESPONSE, set())
    if () in routes and not future.observed:
        raise DataError("The weights depend on the response, which the future does not have. Use a column of weights.")
    wanted = data.status.ok & (asked.counts > 0)
    if not wanted.any():
        return
    if any(routes):
        earliest = min(data.windows.first[wanted].min(), asked.first[wanted].min())
        lags = lags_along(routes - {()}, data.calendar, earliest, asked.last[wanted].max())
        yield from _recursively(equation, data, future, wanted, lags)
        return
    _check_size(int(asked.counts.max()), design.width)
    source = FutureSource(data, design.memory, future)
    for batch in asked.batches(equation.estimates.room(int(asked.counts[wanted].min())), wanted):
        yield plain_outlook(equation, future, Cells(source, batch), batch, {})


def _recursively(
    equation: Equation, data: Training, future: Future, wanted: Array, lags: list[int]
) -> Iterator[RegressionOutlook]:
    memory, asked = equation.design.memory, future.asked
    start = np.where(wanted, recursion_start(FutureSource(data, memory, future), data.status.ok, lags), asked.last)
    length = int((asked.last - start).max()) + 1
    width = _recursion_width(equation.estimates.room(length), lags, length)

    def predict(cells: Cells) -> Array:
        return _predict(equation, cells)[0]

    for batch in Windows.whole(spanning_panel(asked.panel, start, asked.last)).batches(width, wanted):
        path = Path(data, memory, future, batch, lags)
        path.unroll(predict)
        sigma = np.sqrt(equation.estimates.statistics.sigma2[batch.ids, None])
        feedback = {} if future.centres_only else path.feedback(predict, sigma)
        present = asked.panel.rows_at(asked.series[batch.ids], batch.steps) >= 0
        yield plain_outlook(equation, future, Cells(path, batch), replace(batch, present=present), feedback)


def _recursion_width(columns: int, lags: list[int], length: int) -> int:
    """The numbers that a recursion holds for each of its `length` steps, which must be within the limits."""
    limits.check(
        length, limits.HORIZON, "The response's lags need a recursion of {} steps", "Forecast nearer the data."
    )
    within = [lag for lag in lags if lag < length]
    reach = max(within) if len(within) > 1 else 0
    if reach > LONGEST_TRACKED_LAG:
        what = f"With a lag of over {LONGEST_TRACKED_LAG:,} steps beside another, this forecasts {{}} steps"
        limits.check(length, limits.STEPS_WITH_LONG_LAGS, what, "Forecast fewer steps.")
    width = columns + len(lags) + (max(lags) + min(reach, LONGEST_TRACKED_LAG) ** 2) // length
    _check_size(length, width)
    return width


def _check_size(steps: int, width: int) -> None:
    limits.check(
        steps * width, limits.FORECAST_CELLS, "One series' steps times columns come to {}", "Forecast fewer steps."
    )


def _predict(equation: Equation, cells: Cells) -> tuple[Array, Evaluation]:
    design, ids = equation.design, cells.batch.ids
    evaluation = design.evaluate(cells, equation.estimates.selected_in(ids))
    return equation.predict(evaluation, ids, evaluation.unusable(besides=design.weights)), evaluation


def plain_outlook(
    equation: Equation, future: Future, cells: Cells, batch: Batch, feedback: Feedback
) -> RegressionOutlook:
    centre, evaluation = _predict(equation, cells)
    if not future.observed:
        evaluation.refuse_new_levels(batch)
    statistics, weights = equation.estimates.statistics, evaluation.weights
    noise = np.ones((1, batch.shape[1])) if weights is None else np.where(weights > 0, 1 / weights, np.nan)
    if feedback and weights is not None:  # a step that is only passed through counts with the usual weight
        usual = np.exp(-statistics.log_weights / statistics.rows)[batch.ids, None]
        noise = np.where(np.isnan(noise) & ~batch.mask, usual, noise)
    sigma = np.sqrt(statistics.sigma2[batch.ids, None])
    return RegressionOutlook(batch, centre, equation, evaluation, evaluation.matrix, sigma, noise, feedback)
