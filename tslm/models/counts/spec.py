"""`TSGLM`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tslm.arguments import one_of
from tslm.contract.model import Model
from tslm.contract.spec import Restoring
from tslm.contract.training import Training
from tslm.formula.algebra import expand
from tslm.formula.deparse import format_number
from tslm.models.counts.equation import CountEquation
from tslm.models.counts.fitting import CountFinder, check_counts, fit_counts
from tslm.models.counts.model import CountModel
from tslm.models.regression.recomputed import Recomputed
from tslm.models.regression.spec import RegressionSpec, read_discount
from tslm.storage.archive import Record, checked
from tslm.terms.cells import RESPONSE


class TSGLM(RegressionSpec):
    """A regression for counts, with a log link. Its quantiles and paths are whole numbers.

    Args:
        formula: `TSLM`'s language, with the count itself on the left. An exposure is `offset(log(Population))`.
        family: `"negbin"`, in which each series has its own dispersion, or Poisson's if it shows none; or `"poisson"`.
        env: As in `TSLM`.
        discount: As in `TSLM`.
    """

    kind = "TSGLM"

    def __init__(
        self,
        formula: str,
        family: str = "negbin",
        *,
        env: Mapping[str, Any] | None = None,
        discount: float | None = None,
    ) -> None:
        super().__init__(formula, env=env)
        expand(self.formula)
        self.family, self.discount = one_of(family, "family", ("negbin", "poisson")), read_discount(discount)

    def settings(self) -> dict[str, str]:
        family = {} if self.family == "negbin" else {"family": f'"{self.family}"'}
        return family | ({} if self.discount is None else {"discount": format_number(self.discount)})

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"family": self.family, "discount": self.discount}

    def store(self, model: Model, data: Training) -> Record:
        assert isinstance(model, CountModel)
        return super().store(model, data) | {"dispersion": model.equation.alpha}

    def restore(self, stored: Record, data: Training, context: Restoring) -> Model:
        plain, alpha = self.stored_equation(stored, data, context), checked(stored["dispersion"], "f", len(data))
        estimates = plain.estimates
        if isinstance(roots := estimates.roots, Recomputed):
            finder = CountFinder(plain.design, self.discount, estimates.coefficients, estimates.kept, alpha)
            spreads = Recomputed.by(finder, roots.data, spreads=True) if self.discount else None
            estimates = replace(estimates, roots=Recomputed.by(finder, roots.data), own_spreads=spreads)
        equation = CountEquation(plain.design, estimates, plain.discount, alpha=alpha)
        return CountModel(equation=equation, dispersed=self.family == "negbin")

    def with_correlated_errors(self, response: str) -> None:
        return None

    def train(self, data: Training) -> Model:
        if data.response.steps:
            raise self.formula.error(
                f"TSGLM has a log link already, so write `{data.response.name}` alone. An exposure goes on the right, "
                "as offset(log(...)).",
                self.formula.response,
            )
        check_counts(data)
        plain = self.equation(data)
        if RESPONSE in plain.design.reads():
            raise self.formula.error(
                "TSGLM cannot use the response's own past. To follow a changing level, give a `discount`.",
                self.formula.predictors or self.formula.response,
            )
        dispersed = self.family == "negbin"
        return CountModel(equation=fit_counts(plain, data, dispersed), dispersed=dispersed)
