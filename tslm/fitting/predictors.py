"""Fit the models that are to forecast predictors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tslm.arguments import as_list
from tslm.contract.envelope import Envelope, needed_columns
from tslm.contract.spec import Spec, named_specs
from tslm.data.keys import Keys
from tslm.errors import TSLMError, did_you_mean, listing
from tslm.fitting.training import report_failures


def fit_predictors(
    predictors: Any, keys: Keys, envelopes: Sequence[Envelope], train: Callable[[Mapping[str, Spec]], list[Envelope]]
) -> list[Envelope]:
    """`predictors` is the argument of that name, and `envelopes` are the models that need them."""
    if isinstance(predictors, Mapping):
        raise TSLMError('`predictors` is a list of models, each of one column: [ARIMA("Income"), MEAN("Savings")].')
    if not (specs := as_list(predictors)):
        return []
    named, panel = named_specs(tuple(specs), {}), envelopes[0].panel
    panel.calendar.require_regular("Forecasting a predictor")
    used = needed_columns(envelopes, unchosen_too=True)
    for spec in named.values():
        if not spec.formula.response.names & {*used}:
            written = ", ".join(sorted(spec.formula.response.names))
            raise TSLMError(
                f"{spec.name} forecasts no predictor of the models.{did_you_mean(written, used)} "
                f"They have: {listing(used) or 'none'}."
            )
    fitted = train(named)
    names = [each.data.response.name for each in fitted]
    for each, name in zip(fitted, names):
        if not isinstance(panel.columns.get(name), np.ndarray) or names.count(name) > 1:
            raise TSLMError(
                f"Each model in `predictors` must forecast its own column of numbers, and {each.name} does not."
            )
        if others := [f"`{other}`" for other in names if other in each.needs()]:
            raise TSLMError(
                f"{each.name} needs {listing(others)}, which is itself forecast. Leave it out: the correlation between "
                "the predictors' errors is allowed for anyway."
            )
    report_failures(keys, fitted, listed=False)
    return fitted
