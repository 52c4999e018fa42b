"""A fitted regression for counts, as the contract asks for it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tslm.arrays import Array, row_dots, spread_to
from tslm.contract.future import Future
from tslm.contract.linear import Share
from tslm.contract.model import Coefficients, Criterion, InSample
from tslm.contract.outlook import Outlook
from tslm.contract.training import Training
from tslm.models.counts.dispersion import deviances, log_likelihood
from tslm.models.counts.equation import CountEquation
from tslm.models.counts.fitting import check_counts
from tslm.models.counts.outlook import CountOutlook
from tslm.models.criteria import INFORMATION_CRITERIA, OTHER_ROWS, penalty
from tslm.models.regression.model import Regression
from tslm.models.regression.projection import project
from tslm.printing import coefficient_lines, signif
from tslm.transforms import Chain, Log

_AS_NORMAL = 1e9  # degrees of freedom


@dataclass(frozen=True, kw_only=True)
class CountModel(Regression):
    equation: CountEquation
    dispersed: bool

    counts: ClassVar[bool] = True

    @property
    def tests_df(self) -> Array:
        return np.full(len(self.df), _AS_NORMAL)

    def applied_to(self, data: Training) -> Regression:
        check_counts(data)
        return super().applied_to(data)

    def in_sample(self, data: Training) -> Iterator[InSample]:
        """The innovations are deviance residuals."""
        for values in self.equation.row_values(data):
            y, mean = values.actual, np.exp(values.fitted)
            innovations = np.copysign(np.sqrt(deviances(y, mean, self.equation.alpha[values.batch.ids])), y - mean)
            yield InSample(values.batch, y, mean, innovations, 1.0 * (values.precision > 0))

    def project(self, data: Training, future: Future) -> Iterator[Outlook]:
        return (CountOutlook.of(each, self.equation.alpha) for each in project(self.equation, data, future))

    def is_linear_in(self, columns: Collection[str]) -> bool:
        return False

    def shares(self, data: Training, terms: Sequence[str]) -> Iterator[Share]:
        return (replace(each, link=Chain((Log(),))) for each in super().shares(data, terms))

    def component_scale(self, written: str) -> str:
        return f"log(mean {written})"

    def measures(self, data: Training) -> dict[str, Array]:
        """Under a discount, the weights are scaled to add up to the effective number of rows."""
        statistics, alpha = self.equation.estimates.statistics, self.equation.alpha
        log_lik, deviance = np.full((2, len(data)), np.nan)
        for values in self.equation.row_values(data):
            ids, used = values.batch.ids, spread_to(values.precision > 0, values.batch.shape)
            y, mean, weights = (
                np.where(used, values.actual, 0),
                np.where(used, np.exp(values.fitted), 1),
                used * values.decay,
            )
            weights = weights * (statistics.size[ids] / weights.sum(axis=1))[:, None]
            log_lik[ids], deviance[ids] = (
                log_likelihood(y, mean, alpha[ids], weights),
                row_dots(weights, deviances(y, mean, alpha[ids])),
            )
        measures = {
            ".spec": np.where(alpha > 0, "Negative binomial", "Poisson").astype(object),
            "theta": 1 / alpha,
            "log_lik": log_lik,
        }
        for name in INFORMATION_CRITERIA:
            measures[name] = -2 * log_lik + penalty(name.lower(), statistics.rank + self.dispersed - 1, statistics.size)
        return measures | {"deviance": deviance, "df.residual": statistics.df, "rank": statistics.rank}

    def criterion(self, data: Training, name: str) -> Criterion | None:
        if name not in INFORMATION_CRITERIA:
            return None
        basis = {
            "they discount the counts differently": self.equation.discount,
            OTHER_ROWS: self.equation.estimates.statistics.rows_hash,
        }
        return Criterion(self.measures(data)[name], basis)

    def title(self) -> str | None:
        return f"TSGLM, {'negative binomial' if self.equation.alpha[0] > 0 else 'Poisson'} with a log link"

    def summary(self, data: Training, coefficients: Coefficients) -> list[str]:
        measures = {name: values[0] for name, values in self.measures(data).items()}
        table = {name: values[0] for name, values in coefficients.columns(self.tests_df).items()}
        lines = [*coefficient_lines(table, "z"), ""]
        if coefficients.remark:
            lines.append(f"Standard errors: {coefficients.remark}")
        if self.equation.discount:
            size = self.equation.estimates.statistics.size[0]
            lines.append(f"Discount: {self.equation.discount:g}, for an effective {signif(size)} observations")
        if np.isfinite(measures["theta"]):
            lines.append(
                f"Theta: {signif(measures['theta'])}, so the variance is mean + mean^2/{signif(measures['theta'])}"
            )
        deviance, df = signif(measures["deviance"], 5), signif(measures["df.residual"], 7)
        lines.append(f"Residual deviance: {deviance} on {df} degrees of freedom")
        return [*lines, "   ".join(f"{name}={measures[name]:.2f}" for name in INFORMATION_CRITERIA)]
