"""Model specifications. Every model is a regression; a subclass says which, and how its tables differ."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from tslm.arguments import is_number
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.data.frames import Frame
from tslm.errors import TSLMError
from tslm.formula.algebra import expand
from tslm.formula.deparse import deparse, format_number
from tslm.formula.nodes import Formula

if TYPE_CHECKING:
    from tslm.design.design import Design
    from tslm.fit import Fit
    from tslm.lstsq.solve import Triangles
    from tslm.models.sample import Sample


class Spec:
    """The protocol that `model()` and `cross_validate()` use."""

    kind = "TSLM"
    weights: Formula | None = None
    discount: float | None = None
    selects = False  # whether `choose` picks terms for each series
    is_benchmark = False

    def __init__(self, formula: str, env: Mapping[str, Any] | None, weights: str | None = None) -> None:
        from tslm.formula.parser import parse_expression, parse_formula  # lark loads with the first formula

        self.formula = parse_formula(formula)
        if weights is not None:
            if not isinstance(weights, str):
                raise TSLMError('`weights` is an expression of columns, as text: weights="1/Exposure".')
            self.weights = Formula(parse_expression(weights), None, weights)
        if not (env is None or isinstance(env, Mapping)):
            raise TSLMError(
                f'`env` is a dict of the outside names in the formula, env={{"K": 4}}, not {type(env).__name__}.'
            )
        self._names = self.formula.names | (self.weights.names if self.weights else frozenset())
        # Only what the formula names is kept, and copied, so that later changes to it change no fit.
        self.env = {
            name: value.copy() if hasattr(value, "copy") and not callable(value) else value
            for name, value in (env or {}).items()
            if name in self._names
        }

    @property
    def name(self) -> str:
        """What the model is called if it is given no name."""
        settings = "".join(f", {name} = {value}" for name, value in self._settings().items())
        return f"{self.kind}({deparse(self.formula)}{settings})"

    def __repr__(self) -> str:
        return self.name

    def fit(self, data: Any, index: Any = None, key: Any = None, freq: Any = None) -> "Fit":
        """Short for `model(data, spec)`."""
        from tslm.fit import model

        return model(data, self, index=index, key=key, freq=freq)

    def columns(self, frame: Frame) -> list[str]:
        """The measured columns that the model may use."""
        return [name for name in frame.measured if name in self._names or "." in self._names]

    def regression(self, calendar: Calendar) -> Formula:
        return self.formula

    def term_names(self, names: list[str]) -> list[str]:
        """What `tidy()` calls the coefficients."""
        return names

    def choose(
        self, design: "Design", triangles: "Triangles", samples: "Iterable[Sample]", size: Array
    ) -> tuple[Array, Array]:
        """Each window's mask of terms, and the steps that led to it as (term, score) pairs."""
        raise NotImplementedError

    def _settings(self) -> dict[str, str]:
        return {}


class TSLM(Spec):
    """A linear model of a time series, from an R formula.

    Args:
        formula: Such as `"log(Turnover) ~ trend() + season()"`. It is parsed here, and never run as Python.
        env: The outside values and functions that the formula names. A column of the data wins over it.
        weights: An expression for `lm`'s weights, such as `"1/Exposure"`. A forecast's noise has variance σ²/w, with w
            from `new_data`.
        discount: Each step back in time counts this much less: `0.95`.
    """

    def __init__(
        self,
        formula: str,
        *,
        env: Mapping[str, Any] | None = None,
        weights: str | None = None,
        discount: float | None = None,
    ) -> None:
        super().__init__(formula, env, weights)
        expand(self.formula)
        if discount is not None and not (is_number(discount) and 0 < discount <= 1):
            raise TSLMError(f"`discount` must be above 0 and at most 1, such as 0.95, not {discount!r}.")
        self.discount = None if discount is None or discount == 1 else float(discount)

    def _settings(self) -> dict[str, str]:
        weights = {} if self.weights is None else {"weights": deparse(self.weights)}
        return weights | ({} if self.discount is None else {"discount": format_number(self.discount)})


def named_specs(specs: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Spec]:
    """The models of a call, by name."""
    found: dict[str, Spec] = {}
    for name, spec in [*((None, spec) for spec in specs), *named.items()]:
        if not isinstance(spec, Spec):
            cure = (
                f"Wrap the formula: TSLM({spec!r})."
                if isinstance(spec, str)
                else 'Give one such as TSLM("y ~ trend()").'
            )
            raise TSLMError(
                f"{f'`{name}`' if name else 'An argument'} is not a model (it is of type {type(spec).__name__}). {cure}"
            )
        name = spec.name if name is None else name
        if name in found:
            raise TSLMError(f"Two models are called {name}. Name them: model(data, first=..., second=...).")
        found[name] = spec
    if not found:
        raise TSLMError('Give at least one model: model(data, TSLM("y ~ trend()")).')
    return found
