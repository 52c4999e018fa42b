"""`ETS`."""

from collections.abc import Mapping
from typing import Any

from tslm.arguments import one_of
from tslm.contract.model import Model
from tslm.contract.spec import Restoring
from tslm.contract.training import Training
from tslm.design.binder import Binder
from tslm.models.criteria import read_ic
from tslm.models.ets.estimates import EtsEstimates
from tslm.models.ets.fitting import Offer, Settings, fit_ets
from tslm.models.ets.menu import Menu, read_calls
from tslm.models.ets.model import Ets
from tslm.models.spec import FormulaSpec
from tslm.storage.archive import Record


class ETS(FormulaSpec):
    """Exponential smoothing, by maximum likelihood. What the formula leaves open is chosen for each series.

    Args:
        formula: The response, and any of `error(c("A", "M"))`, `trend(c("N", "A", "Ad"), alpha, beta, phi)` and
            `season(c("N", "A", "M"), period, gamma)`. Each parameter also has a `_range`.
        env: As in `TSLM`.
        ic: What the choice minimises: `"aicc"`, `"aic"` or `"bic"`.
        restrict: Whether to leave out additive errors with a multiplicative season, unless nothing else is allowed.
        opt_crit: What the estimates optimise: the likelihood, `"lik"`, or the mean squared error, `"mse"`.
    """

    kind = "ETS"
    keeps_choices = True

    def __init__(
        self,
        formula: str,
        *,
        env: Mapping[str, Any] | None = None,
        ic: str = "aicc",
        restrict: bool = True,
        opt_crit: str = "lik",
    ) -> None:
        super().__init__(formula, env=env)
        self._calls, self._restrict = read_calls(self.formula), bool(restrict)
        self._settings = Settings(read_ic(ic), one_of(opt_crit, "opt_crit", ("lik", "mse")) == "mse")

    def settings(self) -> dict[str, str]:
        own = self._settings
        shown = {"ic": f'"{own.ic}"' * (own.ic != "aicc"), "restrict": "FALSE" * (not self._restrict)}
        return {name: value for name, value in (shown | {"opt_crit": '"mse"' * own.plain_errors}).items() if value}

    def arguments(self) -> dict[str, Any]:
        criterion = "mse" if self._settings.plain_errors else "lik"
        return super().arguments() | {"ic": self._settings.ic, "restrict": self._restrict, "opt_crit": criterion}

    def store(self, model: Model, data: Training) -> Record:
        assert isinstance(model, Ets)
        return model.estimates.stored()

    def restore(self, stored: Record, data: Training, context: Restoring) -> Model:
        return Ets(EtsEstimates.read(stored, len(data)))

    def train(self, data: Training) -> Model:
        menu = self._menu(data)
        return Ets(fit_ets(data, menu.season, Offer(menu.forms.codes[None], menu.ranges), self._settings))

    def retrain(self, data: Training, previous: Model) -> Model:
        assert isinstance(previous, Ets)
        menu = self._menu(data)
        return Ets(fit_ets(data, menu.season, Offer(previous.estimates.codes[:, None], menu.ranges), self._settings))

    def _menu(self, data: Training) -> Menu:
        data.calendar.require_regular("ETS")
        binder = Binder(self.formula.text, self.env, data.history(), data.names)
        return Menu.of(self._calls, binder, data.calendar, self._restrict)
