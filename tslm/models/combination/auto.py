"""`AUTO`."""

from collections.abc import Mapping, Sequence
from typing import Any

from tslm import limits
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import cycle_of, default_period, season_steps
from tslm.contract.spec import Spec
from tslm.formula.deparse import deparse
from tslm.formula.nodes import Call, Number
from tslm.models.arima.spec import ARIMA
from tslm.models.benchmarks import RW, SNAIVE
from tslm.models.combination.spec import CombinedSpec, Ingredient
from tslm.models.ets.menu import LONGEST_CHOSEN_PERIOD
from tslm.models.ets.spec import ETS
from tslm.models.regression.spec import TSLM
from tslm.models.spec import FormulaSpec

_DISCOUNT, _FORGOTTEN_A_SEASON = 0.98, 0.5
_FOURIER_PAIRS = 10


class AUTO(CombinedSpec, FormulaSpec):
    """For those who would rather not choose: an equal combination of a few models, which the manual names.

    Args:
        formula: The response, and any predictors in `TSLM`'s language. With predictors, every member uses them.
        env: As in `TSLM`.
    """

    kind = "AUTO"

    def __init__(self, formula: str, *, env: Mapping[str, Any] | None = None) -> None:
        super().__init__(formula, env=env)
        for _, node in self.formula.summands():
            if isinstance(node, Call) and node.name in ("pdq", "PDQ", "error"):
                raise self.formula.error("AUTO sets its members itself. To set them, use combination_model().", node)

    def members(self, calendar: Calendar) -> Sequence[Ingredient]:
        calendar.require_regular("AUTO")
        steps = season_steps(calendar)
        seasons = 1 if steps < 2 else cycle_of(calendar, default_period(calendar)).seasons
        alone = all(each == ("+", Number(1.0)) for each in self.formula.summands())
        if alone and seasons is not None and seasons <= limits.ETS_PERIOD:
            return [Ingredient(each) for each in self._from_its_past(default_period(calendar), seasons)]
        return self._regressions(steps, seasons is not None)

    def _from_its_past(self, period: str, seasons: int) -> list[Spec]:
        y, env = deparse(self.formula.response), self.env
        season = f' + season(period = "{period}")' * (seasons > LONGEST_CHOSEN_PERIOD)
        return [
            ARIMA(y, env=env),
            ETS(f'{y} ~ trend("Ad"){season}', env=env),
            ETS(f'{y} ~ error("A") + trend("A", beta = 0){season}', env=env),
            (SNAIVE if seasons > 1 else RW)(f"{y} ~ drift()", env=env),
        ]

    def _regressions(self, steps: int, whole: bool) -> list[Ingredient]:
        right, env = self.formula.predictors, self.env
        given = f"{deparse(self.formula.response)} ~ {'1' if right is None else deparse(right)}"
        season = " + season()" * (steps > 1)
        if steps > LONGEST_CHOSEN_PERIOD or not whole:
            season = f" + fourier(K = {max(min(_FOURIER_PAIRS, (steps - 1) // 2), 1)})"
        # A season cannot be told from a trend until it has been seen twice.
        plain, twice = f"{given}{season} + PDQ(0, 0, 0)", 2 * steps
        searched = [Ingredient(ARIMA(given, env=env))]
        if steps > limits.ETS_PERIOD or not whole:
            searched = [
                Ingredient(ARIMA(plain, env=env), shortest=twice),
                Ingredient(ARIMA(f"{given} + PDQ(0, 0, 0)", env=env), longest=twice - 1),
            ]
        discount = max(_DISCOUNT, round(1 - _FORGOTTEN_A_SEASON / steps, 6))
        return [
            *searched,
            Ingredient(ARIMA(f"{plain} + pdq(0, 1, 1)", env=env), shortest=twice),
            Ingredient(TSLM(f"{given} + trend(){season}", env=env, discount=discount), shortest=twice),
        ]
