"""`ARIMA`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tslm.contract.model import Model
from tslm.contract.spec import Restoring
from tslm.contract.training import Training
from tslm.design.binder import Binder
from tslm.errors import TSLMError
from tslm.formula.nodes import Formula
from tslm.models.arima.estimates import ArimaEstimates
from tslm.models.arima.fitting import ArimaFinder, Settings, fit_arima
from tslm.models.arima.model import Arima
from tslm.models.arima.orders import DEFAULT_CONSTRAINT, Specials
from tslm.models.criteria import read_ic
from tslm.models.regression.model import Regression
from tslm.models.regression.spec import RegressionSpec
from tslm.models.regression.stored import read_roots
from tslm.storage.archive import Record
from tslm.terms.cells import RESPONSE


class ARIMA(RegressionSpec):
    """A regression with ARIMA errors, by exact maximum likelihood. What the formula leaves open is chosen.

    Args:
        formula: `TSLM`'s language, with `pdq(p, d, q)` and `PDQ(P, D, Q, period)`. A number fixes an order and a range
            is searched. `1 +` and `0 +` fix the constant.
        env: As in `TSLM`.
        ic: What the search minimises: `"aicc"`, `"aic"` or `"bic"`.
        stepwise: Whether to move from model to better model, or else to try all.
        order_constraint: An R expression in `p`, `d`, `q`, `P`, `D`, `Q` and `constant` that candidates must meet.
        trace: Whether to print the candidates that were tried.
        approximation: Accepted from R, and ignored: the likelihood is always exact.
        approx: The same.
        greedy: Accepted from R, and ignored: each step tries all the neighbours.
    """

    kind = "ARIMA"
    keeps_choices = True

    def __init__(
        self,
        formula: str,
        *,
        env: Mapping[str, Any] | None = None,
        ic: str = "aicc",
        stepwise: bool = True,
        order_constraint: str = DEFAULT_CONSTRAINT,
        trace: bool = False,
        approximation: bool | None = None,
        approx: bool | None = None,
        greedy: bool = True,
    ) -> None:
        super().__init__(formula, env=env)
        if not isinstance(order_constraint, str):
            raise TSLMError('`order_constraint` is an expression as text, such as "p + q <= 3".')
        ic = read_ic(ic)
        self._specials = Specials.of(self.formula)
        self._settings = Settings(ic, bool(stepwise), order_constraint, bool(trace))

    def settings(self) -> dict[str, str]:
        own = self._settings
        shown = {"ic": f'"{own.ic}"' if own.ic != "aicc" else "", "stepwise": "" if own.stepwise else "FALSE"}
        shown["order_constraint"] = "" if own.constraint == DEFAULT_CONSTRAINT else own.constraint
        return {name: value for name, value in shown.items() if value}

    def arguments(self) -> dict[str, Any]:
        own = self._settings
        return super().arguments() | {"ic": own.ic, "stepwise": own.stepwise, "order_constraint": own.constraint}

    def store(self, model: Model, data: Training) -> Record:
        assert isinstance(model, Arima)
        return super().store(model.regression, data) | {"errors": model.estimates.stored()}

    def restore(self, stored: Record, data: Training, context: Restoring) -> Model:
        plain = self.stored_equation(stored, data, context)
        design, errors = plain.design, stored["errors"]
        estimates = ArimaEstimates.read(errors, len(data), design.width)
        roots = read_roots(errors["coefficient_roots"], ArimaFinder(design, estimates), data, design.width, context)
        return Arima(Regression(plain), replace(estimates, roots=roots))

    def regression(self, data: Training) -> Formula:
        return self._specials.regression

    def with_correlated_errors(self, response: str) -> None:
        return None

    def train(self, data: Training) -> Model:
        return self._fitted(data, None)

    def retrain(self, data: Training, previous: Model) -> Model:
        assert isinstance(previous, Arima)
        return self._fitted(data, previous.estimates)

    def _fitted(self, data: Training, chosen: ArimaEstimates | None) -> Arima:
        data.calendar.require_regular("ARIMA")
        orders = self._specials.orders(Binder(self.formula.text, self.env, data.history(), data.names), data.calendar)
        data.fail_nearly_empty()
        plain = self.equation(data)
        if RESPONSE in plain.design.reads():
            raise self.formula.error(
                "In ARIMA the response's past comes in through the errors. Leave out its lags and write, for example, "
                "pdq(p = 1); or keep them and use TSLM.",
                self.formula.predictors or self.formula.response,
            )
        return Arima(Regression(plain), fit_arima(plain, data, orders, self._settings, chosen))
