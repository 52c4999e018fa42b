"""One model's forecast distributions for one scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tslm import limits
from tslm.arrays import Array
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.data.keys import Keys
from tslm.distributions import Analytic, Distribution, Simulated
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
    centre, sd, findings = asked.blank(), asked.blank(), Findings(envelope, future, keys)
    for outlook in envelope.project(future):
        findings.inspect(outlook)
        asked.store(centre, outlook.batch, outlook.centre)
        if not method.bootstrap:
            asked.store(sd, outlook.batch, outlook.sd())
    findings.inspect_shut_days(centre)
    findings.report()
    transform = envelope.data.response.transform_of(slice(None), asked.counts)
    df = method.student_df(envelope.model.df)
    distribution: Distribution
    if method.bootstrap:
        distribution = _bootstrapped(Simulation(envelope, future, method), transform.inverse(centre), df is not None)
    else:
        distribution = Analytic(centre, sd, None if df is None else df.repeat(asked.counts), transform)
    return Predictions(envelope, future, method, asked.counts, asked.steps(), distribution, request.predictors)


def _bootstrapped(simulation: Simulation, median: Array, student: bool) -> Simulated:
    """The mean is that of paths without Student's tails, which may have none once they are transformed back."""
    rows, method = len(median), simulation.method
    plain = Simulated(
        replace(simulation, method=replace(method, approx_normal=True)), rows, method.times, fallback=median
    )
    return Simulated(simulation, rows, method.times, plain.mean) if student else plain
