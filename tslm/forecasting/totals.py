"""Forecasts of sums over steps."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.arguments import is_whole
from tslm.arrays import Array, run_lengths, run_starts
from tslm.calendars.calendar import Calendar
from tslm.calendars.durations import parse_duration
from tslm.calendars.spans import period_numbers
from tslm.distributions import Blend, Distribution, Simulated
from tslm.errors import TSLMError
from tslm.forecasting.method import Method
from tslm.forecasting.predictions import Predictions, Totalled, blended, marginal
from tslm.forecasting.simulation import Simulation
from tslm.transforms import Chain

COUNT = ".n"


def totals(steps: Predictions, period: Any, method: Method) -> Predictions:
    assert steps.request is not None
    envelope, future = steps.request.envelope, steps.request.future
    asked = future.asked
    windows = np.arange(len(asked)).repeat(asked.counts)
    starts = run_starts(windows, total_numbers(steps.steps, steps.ahead, period, envelope.data.calendar))
    lengths = run_lengths(starts, len(windows))
    groups, counts = np.arange(len(starts)).repeat(lengths), np.bincount(windows[starts], minlength=len(asked))
    members = [member for member, _ in envelope.members]
    singles = steps.distribution.parts if isinstance(steps.distribution, Blend) else [steps.distribution]
    means = [each.mean() for each in singles]
    if len(means) > 1:  # so that a total's mean is its steps' sum, also where one lacks a member
        means = list(np.where(np.isnan(means), steps.distribution.mean(), means))
    parts = [
        _distribution(
            Simulation(member, future, method, groups=groups, unknown=steps.request.unknown),
            np.add.reduceat(mean, starts),
            counts,
        )
        for member, mean in zip(members, means)
    ]
    distribution = blended(parts, envelope, counts)
    totalled = Totalled(period, steps.counts, steps.steps, starts)
    return replace(
        steps,
        counts=counts,
        steps=steps.steps[starts],
        distribution=distribution,
        columns={COUNT: lengths},
        totalled=totalled,
    )


def _distribution(simulation: Simulation, mean: Array, counts: Array) -> Distribution:
    """Exact where it can be. Each window has `counts` totals."""
    method = simulation.method
    if (sd := _exact_sd(simulation, len(mean))) is not None:
        return marginal(simulation.envelope, mean, sd, method, counts, Chain())
    size = counts.max() * method.times
    limits.check(size, limits.FORECAST_CELLS, "One series' totals times paths come to {}", "Lower `times`.")
    return Simulated(simulation, len(mean), method.times, mean.copy, whole=simulation.envelope.model.counts)


def _exact_sd(simulation: Simulation, count: int) -> Array | None:
    """Each total's standard deviation, if it is Normal or t and the model can say."""
    envelope, future, groups = simulation.envelope, simulation.future, simulation.groups
    transform = future.transform_of_rows(envelope.data)
    if simulation.method.bootstrap or simulation.unknown or not transform.linear or groups is None:
        return None
    sd = np.full(count, np.nan)
    for outlook in envelope.project(future):
        own = groups[future.asked.positions(outlook.batch)]
        if (exact := outlook.total_sd(own)) is None:
            return None
        sd[own[run_starts(own)]] = exact
    return sd * abs(transform.expansion(np.zeros(1))[1])


def total_numbers(steps: Array, ahead: Array, period: Any, calendar: Calendar) -> Array:
    """A number for each step that changes when a new total starts."""
    if period is None:
        return np.zeros(len(steps), int)
    if is_whole(period):
        return (ahead - 1) // int(period)
    parts = parse_duration(period) if isinstance(period, str) else []
    if len(parts) != 1 or parts[0][0].denominator != 1 or not parts[0][0]:
        raise TSLMError(f'`period` must be a count of steps or a period such as "month" or "2 weeks", not {period!r}.')
    if calendar.steps_in(period) < 1:
        raise TSLMError(f"{period!r} is shorter than the data's step of {calendar.describe()}. Choose a longer period.")
    (count, unit), (positions, distinct) = parts[0], pd.factorize(steps)
    return period_numbers(calendar, distinct, int(count), unit)[positions]
