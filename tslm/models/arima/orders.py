"""The orders that a formula's `pdq()` and `PDQ()`, and the `order_constraint`, leave open."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import season_steps
from tslm.data.frames import open_frame
from tslm.design.binder import Binder
from tslm.design.measure import measure
from tslm.errors import FormulaError, TSLMError
from tslm.formula.algebra import expand
from tslm.formula.nodes import Call, Formula, Number, Sum
from tslm.models.specials import evaluated, special_calls
from tslm.terms.registry import FormulaFunction
from tslm.terms.values import count, several

DEFAULT_CONSTRAINT = "p + q + P + Q <= 6 & (constant + d + D <= 2)"

Choices = tuple[int, ...]


def _pdq(
    p: Any = (0, 1, 2, 3, 4, 5), d: Any = (0, 1, 2), q: Any = (0, 1, 2, 3, 4, 5), p_init: Any = 2, q_init: Any = 2
) -> Any:
    return (
        _choices(p, "p", limits.ARMA_ORDER),
        _choices(d, "d", limits.DIFFERENCES),
        _choices(q, "q", limits.ARMA_ORDER),
        (count(p_init, "p_init", 0), count(q_init, "q_init", 0)),
    )


def _seasonal_pdq(
    P: Any = (0, 1, 2), D: Any = (0, 1), Q: Any = (0, 1, 2), period: Any = None, P_init: Any = 1, Q_init: Any = 1
) -> Any:
    most = limits.SEASONAL_ARMA_ORDER
    starts = count(P_init, "P_init", 0), count(Q_init, "Q_init", 0)
    return _choices(P, "P", most), _choices(D, "D", limits.DIFFERENCES), _choices(Q, "Q", most), starts, period


_SPECIALS = {"pdq": FormulaFunction.of("pdq", _pdq), "PDQ": FormulaFunction.of("PDQ", _seasonal_pdq)}


def _choices(value: Any, name: str, limit: int) -> Choices:
    choices = tuple(sorted({count(each, name, 0) for each in several(value)}))
    if not choices:
        raise FormulaError(f"`{name}` is empty. Give one order, or a range such as 0:2.")
    limits.check(choices[-1], limit, f"`{name}` goes up to {{}}", "For a long season, use fourier().", FormulaError)
    return choices


@dataclass(frozen=True)
class Specials:
    """A formula taken apart into its regression, its calls of `pdq()` and `PDQ()`, and the constants that it allows."""

    regression: Formula
    calls: Mapping[str, Call]
    constant: Choices

    @classmethod
    def of(cls, formula: Formula) -> "Specials":
        calls, rest = special_calls(formula, _SPECIALS)
        signs, operands = zip(("+", Number(1.0)), *rest)
        regression = replace(formula, predictors=Sum(signs, operands))
        constant = (0,) if not expand(regression, ["."]).intercept else (1,) if ("+", Number(1.0)) in rest else (0, 1)
        return cls(regression, calls, constant)

    def orders(self, binder: Binder, calendar: Calendar) -> "Orders":
        p, d, q, start = self._evaluated("pdq", binder)
        big_p, big_d, big_q, seasonal_start, period = self._evaluated("PDQ", binder)
        with binder.errors_at(self.calls.get("PDQ", self.regression.response)):
            steps = _period(period, calendar) if max(*big_p, *big_d, *big_q) else 1
            if steps == 1 and (big_p[0] or big_d[0] or big_q[0]):
                raise FormulaError(f"Data with a step of {calendar.describe()} have no season. Give one: period = 12.")
        if steps == 1:
            big_p = big_d = big_q = (0,)
        return Orders((p, q, big_p, big_q, self.constant), d, big_d, steps, (*start, *seasonal_start))

    def _evaluated(self, name: str, binder: Binder) -> Any:
        return evaluated(_SPECIALS[name], self.calls.get(name), binder)


def _period(period: Any, calendar: Calendar) -> int:
    if isinstance(period, str):
        period = float(round(calendar.steps_in(period)))
    steps = season_steps(calendar) if period is None else count(period, "period")
    cure = "Use fourier() for the season, with PDQ(0, 0, 0)."
    limits.check(steps, limits.ARIMA_PERIOD, "The seasonal period is {} steps", cure, FormulaError)
    return steps


@dataclass(frozen=True)
class Orders:
    choices: tuple[Choices, ...]  # of p, q, P, Q and the constant
    d: Choices
    seasonal_d: Choices
    period: int
    start: tuple[int, ...]  # of a stepwise search

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(each[-1] for each in self.choices[:4])

    def allowed(self, constraint: str, d: Array, seasonal_d: Array, lengths: Array) -> Array:
        """(series, p, q, P, Q, constant). A search keeps each lag within a third of the series."""
        allowed = _meeting(self, constraint)[d, seasonal_d]
        for axis, choices in enumerate(self.choices[:4], 1):
            most = np.maximum(lengths // (3 * (self.period if axis > 2 else 1)), choices[0])
            allowed &= np.expand_dims(
                np.arange(choices[-1] + 1) <= most[:, None], [at for at in range(1, 6) if at != axis]
            )
        return allowed


@functools.lru_cache(maxsize=16)
def _meeting(orders: Orders, constraint: str) -> Array:
    """(d, D, p, q, P, Q, constant): the choices that meet the constraint."""
    choices = (orders.d, orders.seasonal_d, *orders.choices)
    shape = (*(each[-1] + 1 for each in choices[:-1]), 2)
    limits.check(
        math.prod(shape[2:]), limits.ARIMA_CANDIDATES, "The orders span {} models", "Narrow their ranges.", FormulaError
    )
    grid = pd.MultiIndex.from_product(choices, names=["d", "D", "p", "q", "P", "Q", "constant"]).to_frame(index=False)
    try:
        meets = measure(open_frame(grid.rename_axis("candidate"), "candidate"), constraint)[1][0] == 1
    except FormulaError as error:
        raise TSLMError(f"In `order_constraint`, which may use p, d, q, P, D, Q and constant: {error}") from None
    table = np.zeros(shape, bool)
    table[tuple(grid[meets].to_numpy().T)] = True
    if constraint == DEFAULT_CONSTRAINT:  # it only guides a search, and gives way to what the formula fixes
        for d, seasonal_d in np.argwhere(~table.any(axis=(2, 3, 4, 5, 6))):
            constants = [each for each in orders.choices[4] if each + d + seasonal_d <= 2] or orders.choices[4]
            table[(d, seasonal_d, *(each[0] for each in orders.choices[:4]), constants)] = True
    return table
