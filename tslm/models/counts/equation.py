"""A fitted regression for counts, seen as the last least-squares problem that was solved for it."""

from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.models.regression.equation import Equation
from tslm.models.regression.sample import Sample


@dataclass(frozen=True, kw_only=True)
class CountEquation(Equation):
    """Its samples have the working response and weights, so a regression's diagnostics hold for it too."""

    alpha: Array

    def take(self, windows: Array) -> "CountEquation":
        return replace(
            self, design=self.design.take(windows), estimates=self.estimates.take(windows), alpha=self.alpha[windows]
        )

    def sample(self, data: Training, batch: Batch) -> Sample:
        sample = super().sample(data, batch)
        logs = sample.evaluation.predict(self.estimates.coefficients[batch.ids])
        mean = np.exp(logs)
        weights = np.nan_to_num(mean / (1 + self.alpha[batch.ids, None] * mean))
        return replace(
            sample, evaluation=replace(sample.evaluation, weights=weights), transformed=logs + sample.actual / mean - 1
        )
