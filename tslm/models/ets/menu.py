"""What a formula's `error()`, `trend()` and `season()` leave open."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import is_number
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import season_steps
from tslm.calls import note
from tslm.design.binder import Binder
from tslm.errors import FormulaError
from tslm.formula.nodes import Call, Formula, Number
from tslm.models.ets.forms import ERRORS, SEASONS, TRENDS, Forms
from tslm.models.specials import evaluated, special_calls
from tslm.terms.registry import FormulaFunction
from tslm.terms.seasons import read_cycle
from tslm.terms.values import several

LONGEST_CHOSEN_PERIOD = 24
_USUAL, _USUAL_PHI = (1e-4, 0.9999), (0.8, 0.98)


def _error(method: Any = ERRORS) -> Any:
    return _methods(method, ERRORS)


def _trend(
    method: Any = TRENDS,
    alpha: Any = None,
    alpha_range: Any = _USUAL,
    beta: Any = None,
    beta_range: Any = _USUAL,
    phi: Any = None,
    phi_range: Any = _USUAL_PHI,
) -> Any:
    if {"M", "Md"} & set(several(method)):
        raise FormulaError('There is no multiplicative trend. For growth at a steady rate, use log(y) ~ trend("A").')
    ranges = _range("alpha", alpha, alpha_range), _range("beta", beta, beta_range), _range("phi", phi, phi_range)
    return _methods(method, TRENDS), *ranges


def _season(method: Any = SEASONS, period: Any = None, gamma: Any = None, gamma_range: Any = _USUAL) -> Any:
    return _methods(method, SEASONS), period, _range("gamma", gamma, gamma_range)


_SPECIALS = {
    name: FormulaFunction.of(name, each) for name, each in {"error": _error, "trend": _trend, "season": _season}.items()
}


def _methods(method: Any, known: tuple[str, ...]) -> list[int]:
    if not (given := several(method)) or not set(given) <= set(known):
        listed = ", ".join(f'"{each}"' for each in known)
        raise FormulaError(f"The first argument is the method: one or several of c({listed}). Name the others.")
    return sorted({known.index(each) for each in given})


def _range(name: str, value: Any, allowed: Any) -> tuple[float, float]:
    ends = several(allowed) if value is None else several(value) * 2
    if not (len(ends) == 2 and all(map(is_number, ends)) and 0 <= ends[0] <= ends[1] <= 1):
        raise FormulaError(
            f"`{name}_range` must be two rising numbers from 0 to 1, such as c(0.1, 0.5)."
            if value is None
            else f"`{name}` must be one number from 0 to 1."
        )
    return ends[0], ends[1]


def read_calls(formula: Formula) -> dict[str, Call]:
    calls, rest = special_calls(formula, _SPECIALS)
    for sign, node in rest:
        if (sign, node) != ("+", Number(1.0)):
            raise formula.error(
                "ETS takes only error(), trend() and season(), and no predictors. For those, give the formula to "
                "ARIMA(), which follows the level too, or to TSLM().",
                node,
            )
    return calls


@dataclass(frozen=True)
class Season:
    """A model's season: the `period` as the formula gives it, and its count of `steps`, which is 1 for none."""

    period: Any = None
    steps: int = 1

    def slots(self, calendar: Calendar, steps: Array, first: Array) -> Array:
        """The season of each of (series, step), counted from that of each series' `first` step."""
        if self.steps == 1:
            return np.zeros(steps.shape, np.intp)
        cycle = read_cycle(calendar, self.period, "ETS")
        return (cycle.season_of(steps) - cycle.season_of(first[:, None])) % self.steps


@dataclass(frozen=True)
class Menu:
    forms: Forms  # from the simplest
    ranges: Array  # (parameter, [least, most])
    season: Season

    @classmethod
    def of(cls, calls: Mapping[str, Call], binder: Binder, calendar: Calendar, restrict: bool) -> "Menu":
        errors, (trends, alpha, beta, phi), (seasons, period, gamma) = (
            evaluated(special, calls.get(name), binder) for name, special in _SPECIALS.items()
        )
        season = Season()
        if "season" not in calls:
            season = _season_of(calendar, None, False)
        elif seasons != [0]:
            with binder.errors_at(calls["season"]):
                season = _season_of(calendar, period, 0 not in seasons)
        if 0 not in trends and beta[0] > max(alpha[1], _USUAL[0]):
            raise binder.error("`beta` cannot be above `alpha`.", calls["trend"])
        if 0 not in seasons and gamma[0] > max(1 - alpha[0], _USUAL[0]) + 1e-12:
            raise binder.error("`gamma` cannot be above 1 − `alpha`.", calls["season"])
        codes = np.array(
            [each[::-1] for each in itertools.product(seasons if season.steps > 1 else [0], trends, errors)]
        )
        unstable = Forms(codes).multiplied & ~Forms(codes).relative
        forms = Forms(codes[~unstable] if restrict and not unstable.all() else codes)
        return cls(forms, np.array([alpha, beta, gamma, phi], float), season)


def _season_of(calendar: Calendar, period: Any, required: bool) -> Season:
    if not required and (period == 1 or (period is None and season_steps(calendar) < 2)):
        return Season()
    cycle = read_cycle(calendar, period, "ETS")
    cure = 'For such a season, use ARIMA("y ~ fourier(K = 4) + PDQ(0, 0, 0)") or TSLM.'
    if cycle.seasons is None and (required or period is not None):
        raise FormulaError(f"The period is {float(cycle.length):.6g} steps, which is not whole. {cure}")
    if cycle.seasons is None or (cycle.seasons > LONGEST_CHOSEN_PERIOD and not required and period is None):
        note(
            f"ETS has no season here: the period is {float(cycle.length):.4g} steps, and it looks only for whole ones "
            f'up to {LONGEST_CHOSEN_PERIOD}. {cure} season("N") ends this warning.'
        )
        return Season()
    limits.check(cycle.seasons, limits.ETS_PERIOD, "The seasonal period is {} steps", cure, FormulaError)
    return Season(period, cycle.seasons)
