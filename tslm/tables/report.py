"""The printed summary of one model on one series, laid out as R's."""

import html
from typing import Any

from tslm.contract.envelope import Envelope
from tslm.data.keys import Keys
from tslm.tables.diagnostics import ljung_box
from tslm.tables.summaries import coefficients

_PLAINLY = 0.001  # the Ljung-Box p-value under which the report speaks of autocorrelation


class Report(str):
    """Text that shows itself as it is, in a notebook and at the prompt."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # The class stops MathJax from reading a name with two dollar signs as mathematics.
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(self)}</pre>'


def report(envelope: Envelope, keys: Keys, vcov: str, lag: Any) -> Report:
    estimated, table = envelope.as_estimated, coefficients(envelope, vcov, lag)
    response, calendar, windows = envelope.data.response, estimated.windows.panel.calendar, estimated.windows
    lines = [f"Series: {response.name}" + (f" ({keys.describe(envelope.key_rows[0])})" if keys.columns else "")]
    lines.append(f"Model: {envelope.model.title() or envelope.spec.kind}")
    if response.steps:
        lines.append(f"Transformation: {response.written}")
    if not envelope.ok[0]:
        return Report("\n".join([*lines, f"Not fitted: {envelope.data.status.reasons[0]}"]))
    first, last = calendar.label(windows.first[0]), calendar.label(windows.last[0])
    lines.append(f"Time step: {calendar.describe()}, from {first} to {last}")
    return Report("\n".join([*lines, "", *estimated.model.summary(estimated.data, table), *_advice(estimated)]))


def _advice(envelope: Envelope) -> list[str]:
    call = envelope.spec.with_correlated_errors(envelope.data.response.name)
    if call is None or envelope.data.calendar.irregular:
        return []
    if not ljung_box(envelope, None, None).columns["lb_pvalue"][0] < _PLAINLY:  # also if it is NaN
        return []
    return [
        "",
        "The residuals are autocorrelated, so these p-values and the forecast intervals are likely to be "
        f"too confident. {call} allows for that.",
    ]
