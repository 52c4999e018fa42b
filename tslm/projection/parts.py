"""One model's forecasts for one scenario, and their totals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.arrays import Array, run_lengths, run_starts
from tslm.calendars.calendar import Calendar
from tslm.calendars.durations import parse_duration
from tslm.calendars.spans import period_numbers
from tslm.data.keys import Keys
from tslm.distributions import Analytic, Distribution, Simulated
from tslm.errors import TSLMError
from tslm.models.fitted import Fitted
from tslm.projection.findings import Findings
from tslm.projection.future import Future
from tslm.projection.method import Method
from tslm.projection.outlook import project
from tslm.projection.plan import Target
from tslm.projection.simulate import Simulation
from tslm.transforms import Chain

COUNT = ".n"


@dataclass(frozen=True)
class Part:
    """Each window has `counts` rows, at `steps`. A total's row sums the asked rows from its entry in `sums`."""

    fitted: Fitted
    future: Future
    method: Method
    counts: Array
    steps: Array
    distribution: Distribution
    columns: Mapping[str, Any]
    sums: Array | None = None
    period: Any = None

    @property
    def ahead(self) -> Array:
        """Each row's steps past the end of its training data."""
        return self.steps - self.fitted.windows.last.repeat(self.counts)


def forecast_part(target: Target, keys: Keys, method: Method) -> Part:
    fitted, future, asked = target.fitted, target.future, target.future.asked
    if method.bootstrap:
        size = int(asked.counts.max(initial=0)) * method.times
        limits.check(size, limits.FORECAST_CELLS, "One series' steps times paths come to {}", "Lower `times` or `h`.")
    centre, sd, findings = asked.blank(), asked.blank(), Findings(fitted, future, keys)
    for outlook in project(fitted, future):
        findings.inspect(outlook)
        asked.store(centre, outlook.batch, outlook.centre)
        if not method.bootstrap:
            asked.store(sd, outlook.batch, outlook.sd())
    findings.report()
    distribution: Distribution
    df = method.student_df(fitted.estimate["df"])
    transform = fitted.design.transform(np.arange(len(fitted)), asked.counts)
    if method.bootstrap:
        median = transform.inverse(centre)
        simulation = Simulation(fitted, future, method.times, (method.seed,), True, df)
        distribution = Simulated(replace(simulation, df=None), len(centre), method.times, fallback=median)
        if df is not None:  # Student's tails, transformed back, may have no mean
            distribution = Simulated(simulation, len(centre), method.times, distribution.mean)
    else:
        distribution = Analytic(centre, sd, None if df is None else df.repeat(asked.counts), transform)
    return Part(fitted, future, method, asked.counts, asked.steps(), distribution, target.predictors)


def total_part(part: Part, period: Any, times: int | None, seed: int | None) -> Part:
    fitted, asked = part.fitted, part.future.asked
    method = replace(part.method, times=times or part.method.times, seed=part.method.seed if seed is None else seed)
    windows = np.arange(len(asked)).repeat(asked.counts)
    starts = run_starts(windows, total_numbers(part.steps, part.ahead, period, fitted.design.schema.calendar))
    lengths = run_lengths(starts, len(windows))
    groups, counts = np.arange(len(starts)).repeat(lengths), np.bincount(windows[starts], minlength=len(asked))
    mean, transform = np.add.reduceat(part.distribution.mean(), starts), fitted.design.response.transform
    distribution: Distribution
    df = method.student_df(fitted.estimate["df"])
    if method.bootstrap or not transform.linear:
        limits.check(
            counts.max() * method.times,
            limits.FORECAST_CELLS,
            "One series' totals times paths come to {}",
            "Lower `times`.",
        )
        simulation = Simulation(fitted, part.future, method.times, (method.seed,), method.bootstrap, df, groups=groups)
        distribution = Simulated(simulation, len(starts), method.times, mean.copy)
    else:
        sd = np.full(len(starts), np.nan)
        for outlook in project(fitted, part.future):
            own = groups[asked.positions(outlook.batch)]
            sd[own[run_starts(own)]] = outlook.total_sd(own)
        df = None if df is None else df.repeat(counts)
        distribution = Analytic(mean, sd * abs(transform.expansion(np.zeros(1))[1]), df, Chain())
    return Part(fitted, part.future, method, counts, part.steps[starts], distribution, {COUNT: lengths}, starts, period)


def total_numbers(steps: Array, ahead: Array, period: Any, calendar: Calendar) -> Array:
    """A number for each step that changes when a new total starts."""
    if period is None:
        return np.zeros(len(steps), int)
    if isinstance(period, int | np.integer) and not isinstance(period, bool) and period >= 1:
        return (ahead - 1) // period
    parts = parse_duration(period) if isinstance(period, str) else []
    if len(parts) != 1 or parts[0][0].denominator != 1 or not parts[0][0]:
        raise TSLMError(f'`period` must be a count of steps or a period such as "month" or "2 weeks", not {period!r}.')
    if calendar.steps_in(period) < 1:
        raise TSLMError(f"{period!r} is shorter than the data's step of {calendar.describe()}. Choose a longer period.")
    (count, unit), (positions, distinct) = parts[0], pd.factorize(steps)
    return period_numbers(calendar, distinct, int(count), unit)[positions]
