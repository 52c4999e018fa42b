"""One model's forecast distributions for one scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tslm import limits
from tslm.arrays import Array
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.outlook import Outlook
from tslm.data.keys import Keys
from tslm.distributions import Analytic, Blend, Distribution, Simulated
from tslm.forecasting.findings import Findings
from tslm.forecasting.method import Method
from tslm.forecasting.request import ModelRequest
from tslm.forecasting.simulation import Simulation


@dataclass(frozen=True)
class Predictions:
    """Each window has `counts` rows, at `steps`. A total's row sums the asked rows from its entry in `sums`."""

    envelope: Envelope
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
        return self.steps - self.envelope.windows.last.repeat(self.counts)


def predict(request: ModelRequest, keys: Keys, method: Method) -> Predictions:
    envelope, future, asked = request.envelope, method.applied_to(request.future), request.future.asked
    if method.bootstrap:
        size = int(asked.counts.max(initial=0)) * method.times
        limits.check(size, limits.FORECAST_CELLS, "One series' steps times paths come to {}", "Lower `times` or `h`.")
    parts = [_distribution(member, future, method, keys) for member, _ in envelope.members]
    distribution = blended(parts, envelope, asked.counts)
    return Predictions(envelope, future, method, asked.counts, asked.steps(), distribution, request.predictors)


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


def _distribution(envelope: Envelope, future: Future, method: Method, keys: Keys) -> Distribution:
    findings = Findings(envelope, future, keys)
    centre, sd = centres_and_spreads(envelope, future, findings.inspect, not method.bootstrap)
    findings.inspect_shut_days(centre)
    findings.report()
    counts, df = future.asked.counts, method.student_df(envelope.model.df)
    transform = envelope.data.response.transform_of(slice(None), counts)
    if method.bootstrap:
        return _bootstrapped(Simulation(envelope, future, method), transform.inverse(centre), df is not None)
    return Analytic(centre, sd, None if df is None else df.repeat(counts), transform)


def _bootstrapped(simulation: Simulation, median: Array, student: bool) -> Simulated:
    """The mean is that of paths without Student's tails, which may have none once they are transformed back."""
    rows, method = len(median), simulation.method
    plain = Simulated(
        replace(simulation, method=replace(method, approx_normal=True)), rows, method.times, fallback=median
    )
    return Simulated(simulation, rows, method.times, plain.mean) if student else plain
