"""Forecasts of counts. The coefficients' error makes each mean uncertain, and the count varies about that mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.contract.outlook import Draws, Outlook, Trouble
from tslm.contract.step_sums import StepSums
from tslm.count_distribution import Counts
from tslm.data.windows import Batch
from tslm.models.regression.outlook import RegressionOutlook


@dataclass(frozen=True)
class CountOutlook(Outlook):
    batch: Batch
    centre: Array
    logs: RegressionOutlook
    alpha: Array  # (window, 1)

    @classmethod
    def of(cls, logs: RegressionOutlook, alpha: Array) -> "CountOutlook":
        mean, own = np.exp(logs.centre), alpha[logs.batch.ids, None]
        return cls(logs.batch, mean, replace(logs, noise=1 / mean + own), own)

    @property
    def parameters(self) -> int:
        return self.logs.parameters

    def take(self, windows: slice) -> "CountOutlook":
        return CountOutlook(
            self.batch.part(windows), self.centre[windows], self.logs.take(windows), self.alpha[windows]
        )

    def sd(self) -> Array:
        return np.sqrt(self._noise + self.centre**2 * self._doubts) * self.logs.sigma

    def total_sd(self, groups: Array) -> Array:
        sums = StepSums(self.batch, groups)
        summed = sums.of(self.logs.rows * self.centre[..., None])
        shared = self.logs.spreads.take(sums.owner).lengths(summed[:, None])[:, 0]
        return np.sqrt(shared + sums.of(self._noise)) * self.logs.sigma[sums.owner, 0]

    def paths(self, draws: Draws) -> Array:
        return self.paths_about(self.centre[..., None], draws)

    def paths_about(self, centres: Array, draws: Draws) -> Array:
        """Each mean is lognormal, with the variance that the coefficients give it."""
        loadings = self.logs.loadings
        doubts = row_dots(loadings, loadings)[..., None]
        errors = np.where(doubts > 0, np.sqrt(np.log1p(doubts) / doubts), 0) * (loadings @ draws.parameters)
        means = centres * np.exp(errors) / np.sqrt(1 + doubts)
        return Counts(means, np.sqrt(means + self.alpha[..., None] * means**2)).at(draws.noise)

    def components(self) -> Sequence[Array]:
        return self.logs.components()

    def troubles(self, matter: Callable[[Array], Array]) -> Iterable[Trouble]:
        return self.logs.troubles(matter)

    @property
    def _doubts(self) -> Array:
        """The variance of the log of each mean."""
        return self.logs.leverage

    @property
    def _noise(self) -> Array:
        """The count's variance about its mean, averaged over the means that it could have."""
        return self.centre + self.alpha * self.centre**2 * (1 + self._doubts)
