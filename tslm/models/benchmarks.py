"""The book's benchmark methods, each written as a regression on the response's own past."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import default_period, season_steps
from tslm.contract.model import Coefficients, Criterion
from tslm.contract.training import Training
from tslm.formula.algebra import expand
from tslm.formula.nodes import Argument, Call, Formula, Keyword, Name, Node, Number, Sum, Text
from tslm.models.regression.equation import Equation
from tslm.models.regression.measures import MEASURES
from tslm.models.regression.model import Regression
from tslm.models.regression.spec import RegressionSpec


@dataclass(frozen=True)
class Benchmark(Regression):
    """Its tables are fable's for these methods: at most one coefficient, and no measure but `sigma2`."""

    name: str = ""
    coefficient: str = "b"

    def coefficients(self, data: Training) -> Coefficients:
        return self._renamed(super().coefficients(data))

    def newey_west(self, data: Training, lag: int | None) -> Coefficients:
        return self._renamed(super().newey_west(data, lag))

    def design_columns(self, data: Training) -> list[tuple[str, Array]]:
        return [(self.coefficient, values) for _, values in super().design_columns(data)]

    def measures(self, data: Training) -> dict[str, Array]:
        return {name: np.full(len(data), np.nan) for name in MEASURES} | {"sigma2": self._residual_variance(data)}

    def criterion(self, data: Training, name: str) -> Criterion | None:
        return None

    def title(self) -> str | None:
        return self.name

    def summary(self, data: Training, coefficients: Coefficients) -> list[str]:
        lines = [
            f"Mean: {estimate:.4f}" if self.coefficient == "mean" else f"Drift: {estimate:.4f} (se: {error:.4f})"
            for estimate, error in zip(coefficients.estimates[0], coefficients.errors[0])
        ]
        return [*lines, f"sigma^2: {self._residual_variance(data)[0]:.4f}"]

    def _renamed(self, coefficients: Coefficients) -> Coefficients:
        return replace(coefficients, names=np.full(coefficients.names.shape, self.coefficient, object))

    def _residual_variance(self, data: Training) -> Array:
        """About the residuals' own mean, as in fable."""
        result = np.full(len(data), np.nan)
        for values in self.in_sample(data):
            count = self.equation.estimates.statistics.rows[values.batch.ids]
            centred = values.innovations - (np.nansum(values.innovations, axis=1) / count)[:, None]
            result[values.batch.ids] = np.nansum(centred**2, axis=1) / (count - 1)
        return result


class _BenchmarkSpec(RegressionSpec):
    coefficient = "b"
    specials: tuple[str, ...] = ("drift", "lag")

    def __init__(self, formula: str, *, env: Mapping[str, Any] | None = None) -> None:
        super().__init__(formula, env=env)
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

    def regression(self, data: Training) -> Formula:
        """`y ~ 0 + offset(lag(y, n))`, with the intercept for drift."""
        given = self._calls.get("lag")
        span = (given or self.formula.response).span
        steps = given.arguments[0].value if given and given.arguments else self._lag(data.calendar)
        lagged: Node = Call(Name("lag"), (Argument(None, self.formula.response), Argument(None, steps)), span=span)
        offset = Call(Name("offset"), (Argument(None, lagged),), span=span)
        return replace(self.formula, predictors=Sum(("+", "+"), (Number(float(self.drift)), offset)))

    def model_of(self, equation: Equation) -> Regression:
        return Benchmark(equation, None, self.kind + " w/ drift" * self.drift, self.coefficient)

    def _lag(self, calendar: Calendar) -> Node:
        return Number(1.0)


class MEAN(_BenchmarkSpec):
    """Forecast the mean of the history: `MEAN("y")`."""

    kind = "MEAN"
    coefficient = "mean"
    specials = ()

    def regression(self, data: Training) -> Formula:
        return replace(self.formula, predictors=None)


class NAIVE(_BenchmarkSpec):
    """Forecast the last value: `NAIVE("y")`, or `NAIVE("y ~ drift()")`."""

    kind = "NAIVE"


class RW(_BenchmarkSpec):
    """A random walk, the same as `NAIVE`: `RW("y ~ drift()")`."""

    kind = "RW"


class SNAIVE(_BenchmarkSpec):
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
