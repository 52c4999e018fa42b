"""The book's benchmark methods, each written as a regression on the response's own past."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import default_period, season_steps
from tslm.formula.algebra import expand
from tslm.formula.nodes import Argument, Call, Formula, Keyword, Name, Node, Number, Sum, Text
from tslm.models.spec import Spec


class _Benchmark(Spec):
    is_benchmark = True
    specials: tuple[str, ...] = ("drift", "lag")

    def __init__(self, formula: str, *, env: Mapping[str, Any] | None = None) -> None:
        super().__init__(formula, env)
        self._calls: dict[str | None, Call] = {}
        expanded = expand(self.formula, ["."])
        for number, node in enumerate(expanded.variables):
            if not (isinstance(node, Call) and node.name in self.specials and len(node.arguments) <= 1):
                takes = " and ".join(f"{name}()" for name in self.specials) or "the response"
                raise self.formula.error(f"{self.kind} takes only {takes}. For predictors, use TSLM.", node)
            if any(number in term for term in expanded.terms):
                self._calls[node.name] = node
        drift = self._calls.get("drift")
        setting = drift.arguments[0].value if drift and drift.arguments else Keyword("TRUE")
        if setting not in (Keyword("TRUE"), Keyword("FALSE"), Name("T"), Name("F")):
            raise self.formula.error("drift() takes only TRUE or FALSE.", setting)
        self.drift = drift is not None and setting in (Keyword("TRUE"), Name("T"))

    def regression(self, calendar: Calendar) -> Formula:
        """`y ~ 0 + offset(lag(y, n))`, with the intercept for drift."""
        given = self._calls.get("lag")
        span = (given or self.formula.response).span
        steps = given.arguments[0].value if given and given.arguments else self._lag(calendar)
        lagged: Node = Call(Name("lag"), (Argument(None, self.formula.response), Argument(None, steps)), span=span)
        offset = Call(Name("offset"), (Argument(None, lagged),), span=span)
        return replace(self.formula, predictors=Sum(("+", "+"), (Number(float(self.drift)), offset)))

    def term_names(self, names: list[str]) -> list[str]:
        return ["b"] * len(names)

    def _lag(self, calendar: Calendar) -> Node:
        return Number(1.0)


class MEAN(_Benchmark):
    """Forecast the mean of the history: `MEAN("y")`."""

    kind = "MEAN"
    specials = ()

    def regression(self, calendar: Calendar) -> Formula:
        return replace(self.formula, predictors=None)

    def term_names(self, names: list[str]) -> list[str]:
        return ["mean"]


class NAIVE(_Benchmark):
    """Forecast the last value: `NAIVE("y")`, or `NAIVE("y ~ drift()")`."""

    kind = "NAIVE"


class RW(_Benchmark):
    """A random walk, the same as `NAIVE`: `RW("y ~ drift()")`."""

    kind = "RW"


class SNAIVE(_Benchmark):
    """Forecast the last value of the same season: `SNAIVE("y")`, or `SNAIVE('y ~ lag("year")')`."""

    kind = "SNAIVE"

    def _lag(self, calendar: Calendar) -> Node:
        calendar.require_regular("SNAIVE")
        if season_steps(calendar) < 2:
            message = (
                f"Data with a step of {calendar.describe()} have no season. Use NAIVE, or give one: `y ~ lag(12)`."
            )
            raise self.formula.error(message, self.formula.response)
        period = default_period(calendar)
        return Number(float(season_steps(calendar))) if period == "year" else Text(period)
