"""One model's forecast distributions for one scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calls import note
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.outlook import Outlook
from tslm.count_distribution import Counts
from tslm.data.keys import Keys
from tslm.data.panel import Panel
from tslm.data.schema import Schema
from tslm.design.response import Response
from tslm.distributions import Analytic, Blend, Distribution, Scored, Simulated
from tslm.errors import counted
from tslm.forecasting.findings import Findings
from tslm.forecasting.method import Method
from tslm.forecasting.request import ModelRequest, Unknown
from tslm.forecasting.simulation import Simulation
from tslm.transforms import Chain


@dataclass(frozen=True)
class Subject:
    """What one model's forecasts are of: a window for each series, or for each sum of series."""

    name: str
    team: str  # the name of its sums across series, which the models that `best()` chose share
    key_rows: Array
    origins: Array  # each window's last step of training
    panel: Panel  # how the data are laid out
    schema: Schema
    response: Response

    @classmethod
    def of(cls, envelope: Envelope) -> "Subject":
        data, team = envelope.data, "best" if envelope.is_best else envelope.name
        return cls(
            envelope.name, team, envelope.key_rows, data.windows.last, envelope.panel, data.schema, data.response
        )

    def __len__(self) -> int:
        return len(self.key_rows)


@dataclass(frozen=True)
class Totalled:
    """The single steps behind totals: `counts` for each window. Each total sums those from its entry in `starts`."""

    period: Any
    counts: Array
    steps: Array
    starts: Array


@dataclass(frozen=True)
class Predictions:
    """Each window has `counts` rows, at `steps` of the `calendar`. Sums across series have no `request`."""

    subject: Subject
    request: ModelRequest | None
    calendar: Calendar  # a later frame's may have moved some times
    counts: Array
    steps: Array
    distribution: Distribution
    columns: Mapping[str, Any]
    totalled: Totalled | None = None

    @property
    def ahead(self) -> Array:
        """Each row's steps past the end of its training data."""
        return self.steps - self.subject.origins.repeat(self.counts)

    @property
    def single_steps(self) -> tuple[Array, Array]:
        """How many each window has, and the steps."""
        return (self.counts, self.steps) if self.totalled is None else (self.totalled.counts, self.totalled.steps)

    def own_actual(self) -> Array:
        """For a backtest of series: each row's value in the data that it was made from."""
        assert self.request is not None
        data, asked = self.request.envelope.data, self.request.future.asked
        actual = asked.blank()
        for batch in asked.batches():
            asked.store(actual, batch, data.actual(batch))
        return self.summed(actual)

    def summed(self, values: Array) -> Array:
        """From a value for each single step to one for each row."""
        return values if self.totalled is None else np.add.reduceat(values, self.totalled.starts)


def predict(request: ModelRequest, keys: Keys, method: Method) -> Predictions:
    envelope, future, asked = request.envelope, method.applied_to(request.future), request.future.asked
    if method.bootstrap or request.unknown is not None:
        size = int(asked.counts.max(initial=0)) * method.times
        limits.check(size, limits.FORECAST_CELLS, "One series' steps times paths come to {}", "Lower `times` or `h`.")
    parts = [_distribution(member, future, method, keys, request.unknown) for member, _ in envelope.members]
    distribution = blended(parts, envelope, asked.counts)
    return Predictions(
        Subject.of(envelope),
        replace(request, future=future),
        asked.panel.calendar,
        asked.counts,
        asked.steps(),
        distribution,
        request.predictors,
    )


def blended(parts: Sequence[Distribution], envelope: Envelope, counts: Array) -> Distribution:
    """From a distribution for each of the model's members, with `counts` rows a window."""
    return parts[0] if len(parts) == 1 else Blend(parts, [weights.repeat(counts) for _, weights in envelope.members])


def centres_and_spreads(
    envelope: Envelope, future: Future, inspect: Callable[[Outlook], None] = lambda _: None, spreads: bool = True
) -> tuple[Array, Array]:
    """Each asked row's forecast and its standard deviation, on the transformed scale."""
    asked = future.asked
    centre, sd = asked.blank(), asked.blank()
    for outlook in envelope.project(future):
        inspect(outlook)
        asked.store(centre, outlook.batch, outlook.centre)
        if spreads:
            asked.store(sd, outlook.batch, outlook.sd())
    return centre, sd


def _distribution(
    envelope: Envelope, future: Future, method: Method, keys: Keys, unknown: Unknown | None
) -> Distribution:
    findings = Findings(envelope, future, keys)
    centre, sd = centres_and_spreads(envelope, future, findings.inspect, not method.bootstrap)
    findings.inspect_shut_days(centre)
    findings.report()
    transform = future.transform_of_rows(envelope.data)
    if (lacking := int(np.count_nonzero(transform.unknown & ~np.isnan(centre)))) and not future.observed:
        note(
            f"{envelope.data.response.written} lacks a value in {counted(lacking, 'row')}, so the forecast is NaN.",
            envelope.name,
        )
    if method.bootstrap or unknown is not None:
        return _simulated(Simulation(envelope, future, method, unknown=unknown), transform.inverse(centre))
    return marginal(envelope, centre, sd, method, future.asked.counts, transform)


def marginal(envelope: Envelope, centre: Array, sd: Array, method: Method, counts: Array, transform: Chain) -> Scored:
    """The distribution with these centres and standard deviations, for `counts` rows a window."""
    if envelope.model.counts:
        return Counts(centre, sd)
    df = method.student_df(envelope.model.df)
    return Analytic(centre, sd, None if df is None else df.repeat(counts), transform)


def _simulated(simulation: Simulation, median: Array) -> Simulated:
    """The mean is that of paths without Student's tails, which may have none once they are transformed back."""
    rows, method, whole = len(median), simulation.method, simulation.envelope.model.counts
    normal = replace(simulation, method=replace(method, approx_normal=True))
    plain = Simulated(normal, rows, method.times, fallback=median, whole=whole)
    models = [simulation.envelope, *(simulation.unknown.envelopes if simulation.unknown else ())]
    if all(method.student_df(each.model.df) is None for each in models):
        return plain
    return Simulated(simulation, rows, method.times, plain.mean, whole=whole)
