"""`TSLM`, and what it shares with the other models that are regressions."""

from collections.abc import Mapping
from typing import Any

from tslm.arguments import is_number
from tslm.contract.model import Model
from tslm.contract.spec import Restoring
from tslm.contract.training import Training
from tslm.data.columns import Factor
from tslm.design.binder import Binder
from tslm.design.build import build_design
from tslm.design.design import Design
from tslm.errors import TSLMError
from tslm.formula.algebra import expand
from tslm.formula.deparse import deparse, format_number
from tslm.formula.nodes import Formula, Node
from tslm.models.regression.equation import Equation
from tslm.models.regression.least_squares import least_squares
from tslm.models.regression.model import Regression
from tslm.models.regression.stored import read_equation, store_equation
from tslm.models.spec import FormulaSpec
from tslm.storage.archive import Record
from tslm.terms.cells import Memory


class RegressionSpec(FormulaSpec):
    weights: Formula | None = None
    discount: float | None = None

    def regression(self, data: Training) -> Formula:
        return self.formula

    def design(self, data: Training, memory: Memory | None = None) -> Design:
        formula = self.regression(data)
        return build_design(formula, self.weights, Binder(formula.text, self.env, data.history(memory), data.names))

    def equation(self, data: Training) -> Equation:
        design = self.design(data)
        return Equation(design, least_squares(design, data, self.discount), self.discount)

    def train(self, data: Training) -> Model:
        return self.model_of(self.equation(data))

    def model_of(self, equation: Equation) -> Regression:
        return Regression(equation)

    def store(self, model: Model, data: Training) -> Record:
        assert isinstance(model, Regression)
        return {"regression": store_equation(model.equation, data)}

    def restore(self, stored: Record, data: Training, context: Restoring) -> Model:
        return self.model_of(self.stored_equation(stored, data, context))

    def stored_equation(self, stored: Record, data: Training, context: Restoring) -> Equation:
        return read_equation(stored["regression"], self.design, data, self.discount, context)

    def with_correlated_errors(self, response: str) -> str | None:
        # ARIMA takes the response's past through its errors.
        kept = [(sign, node) for sign, node in self.formula.summands() if response not in node.names]
        right = " ".join(f"{sign} {deparse(node)}" for sign, node in kept).removeprefix("+ ")
        formula = deparse(self.formula.response) + f" ~ {right}" * bool(kept)
        return f"ARIMA({_quoted(formula)}{', env=...' * bool(self.env)})"

    def levels(self, data: Training) -> Mapping[str, Factor]:
        return self.design(data).levels


def read_discount(discount: Any) -> float | None:
    if discount is not None and not (is_number(discount) and 0 < discount <= 1):
        raise TSLMError(f"`discount` must be above 0 and at most 1, such as 0.95, not {discount!r}.")
    return None if discount is None or discount == 1 else float(discount)


def _quoted(text: str) -> str:
    """As Python source."""
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'


class TSLM(RegressionSpec):
    """A linear model of a time series, from an R formula.

    Args:
        formula: Such as `"log(Turnover) ~ trend() + season()"`. It is parsed here, and never run as Python.
        env: The outside values and functions that the formula names. A column of the data wins over it.
        weights: An expression for `lm`'s weights, such as `"1/Exposure"`. A forecast's noise has variance σ²/w, with w
            from `new_data`.
        discount: Each step back in time counts this much less: `0.95`.
    """

    kind = "TSLM"

    def __init__(
        self,
        formula: str,
        *,
        env: Mapping[str, Any] | None = None,
        weights: str | None = None,
        discount: float | None = None,
    ) -> None:
        if weights is not None:
            from tslm.formula.parser import parse_expression  # lark loads with the first formula

            if not isinstance(weights, str):
                raise TSLMError('`weights` is an expression of columns, as text: weights="1/Exposure".')
            self.weights = Formula(parse_expression(weights), None, weights)
        super().__init__(formula, env=env)
        expand(self.formula)
        self.discount = read_discount(discount)

    def names(self) -> frozenset[str]:
        return self.formula.names | (self.weights.names if self.weights else frozenset())

    def expressions(self) -> list[Node]:
        return [*super().expressions(), *([self.weights.response] if self.weights else [])]

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"weights": self.weights and self.weights.text, "discount": self.discount}

    def settings(self) -> dict[str, str]:
        weights = {} if self.weights is None else {"weights": deparse(self.weights)}
        return weights | ({} if self.discount is None else {"discount": format_number(self.discount)})
