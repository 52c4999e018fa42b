"""The forecasts of all scenarios, series and models."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.calls import collecting
from tslm.data.keys import Keys
from tslm.data.verbs import ID
from tslm.forecasting.method import Method
from tslm.forecasting.predictions import Predictions, predict
from tslm.forecasting.totals import totals


@dataclass(frozen=True)
class Total:
    """The arguments of `total()`."""

    period: Any
    times: int | None
    seed: int | None


@dataclass(frozen=True)
class Forecasts:
    keys: Keys
    predictions: Sequence[Predictions]
    method: Method
    scenario: str | None = None
    backtest: bool = False
    summed: Keys | None = None  # for sums across series, those series

    @property
    def series_keys(self) -> Keys:
        """Without the scenario and the origin."""
        return self.keys.without([self.scenario or ID, ID])

    def totalled(self, total: Total | None) -> "Forecasts":
        if total is None:
            return self
        seed = self.method.seed if total.seed is None else total.seed
        method = replace(self.method, times=total.times or self.method.times, seed=seed)
        return replace(self, predictions=[totals(each, total.period, method) for each in self.predictions])

    def selected(self, conditions: Mapping[Any, Any], names: Collection[str] | None = None) -> "Forecasts | None":
        """The single steps of the series with these keys, from the named models."""
        named = [
            each for each in self.predictions if names is None or {each.subject.name, each.subject.team} & {*names}
        ]
        wanted = np.zeros(self.keys.size, bool)
        for each in named:
            wanted[each.subject.key_rows] = True
        wanted &= self.keys.matches(conditions)
        if wanted.all():
            return replace(self, predictions=named)
        keys, new_rows, predictions = self.keys.only(wanted.nonzero()[0]), wanted.cumsum() - 1, []
        with collecting():  # the warnings have been given
            for each in named:
                assert each.request is not None
                if len(windows := wanted[each.subject.key_rows].nonzero()[0]):
                    request = each.request.take(windows, new_rows[each.subject.key_rows[windows]])
                    predictions.append(predict(request, keys, self.method))
        return replace(self, keys=keys, predictions=predictions) if predictions else None
