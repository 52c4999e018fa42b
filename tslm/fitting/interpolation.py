"""Fill a frame's missing responses from fitted models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, ranges, weighted_mean
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.outlook import Outlook
from tslm.data.columns import values_of
from tslm.data.keys import Keys
from tslm.data.verbs import as_tsibble
from tslm.data.windows import Windows
from tslm.errors import TSLMError
from tslm.fitting.refitting import Moved, later_panel
from tslm.fitting.training import report_failures
from tslm.forecasting.findings import Findings
from tslm.forecasting.predictions import centres_and_spreads


def interpolate(keys: Keys, envelopes: Sequence[Envelope], data: Any) -> pd.DataFrame:
    name = _filled_column(keys, envelopes)
    arranged, panel = later_panel(keys, envelopes, data, own_kinds=False)
    applied, everything = Moved.onto(panel, keys, envelopes).applied(), Windows.whole(panel)
    report_failures(panel.keys, applied, listed=False)
    values = values_of(panel.columns[name])[everything.rows()]
    filled = as_tsibble(arranged, everything, arranged.keys)
    if np.isnan(values).any():
        for envelope in applied:
            _fill(values, envelope, everything)
        filled[arranged.frame.label(name)] = values
    return filled


def _filled_column(keys: Keys, envelopes: Sequence[Envelope]) -> str:
    if sum(map(len, envelopes)) > keys.size:
        raise TSLMError(
            f"interpolate() needs one model for each series. Choose with fit[{envelopes[0].name!r}] or fit.best()."
        )
    responses = {each.data.response.name for each in envelopes}
    if len(responses) > 1 or not envelopes[0].data.response.is_column:
        raise TSLMError(f"interpolate() fills one column, but the response is {' and '.join(sorted(responses))}.")
    return responses.pop()


def _fill(values: Array, envelope: Envelope, everything: Windows) -> None:
    """`values` is a long array on `everything`, of which the model has some series."""
    absent = np.isnan(values)
    needy = np.add.reduceat(absent, everything.offsets)[envelope.key_rows] > 0
    asked = envelope.windows.take(np.where(needy, np.arange(len(envelope)), -1))
    future = Future(asked, asked.panel, asked.series, observed=True)
    rows = ranges(everything.offsets[envelope.key_rows], asked.counts)
    members, wanted = envelope.members, absent[rows]
    medians = (_medians(member, future, wanted, everything.panel.keys) for member, _ in members)
    values[rows[wanted]] = weighted_mean(medians, (weights.repeat(asked.counts) for _, weights in members))[wanted]


def _medians(envelope: Envelope, future: Future, wanted: Array, keys: Keys) -> Array:
    findings, asked = Findings(envelope, future, keys), future.asked

    def inspect(outlook: Outlook) -> None:
        findings.inspect(outlook, asked.load(wanted, outlook.batch) == 1)

    centre = centres_and_spreads(envelope, future, inspect, spreads=False)[0]
    findings.report()
    return future.transform_of_rows(envelope.data).inverse(centre)
