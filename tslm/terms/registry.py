"""The functions that a formula can call, and R's way of matching a call's arguments to them."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from tslm.errors import FormulaError, TSLMError, did_you_mean

Function = TypeVar("Function", bound=Callable[..., Any])
T = TypeVar("T")

_SUPPLIED = ("cells", "learned")


@dataclass(frozen=True)
class FormulaFunction:
    name: str
    function: Callable[..., Any]
    learn: Callable[..., Any] | None
    parameters: tuple[inspect.Parameter, ...]  # those that a formula passes
    takes_cells: bool
    unevaluated: frozenset[str]
    built_in: bool

    @classmethod
    def of(cls, name: str, function: Callable[..., Any], learn: Callable[..., Any] | None = None) -> "FormulaFunction":
        signature = inspect.signature(function).parameters
        passed = tuple(
            each for each in signature.values() if each.name not in _SUPPLIED and each.kind is not each.VAR_KEYWORD
        )
        unevaluated = frozenset(
            each.name for each in passed if getattr(each.annotation, "__name__", each.annotation) == "Expression"
        )
        built_in = str(getattr(function, "__module__", "")).startswith("tslm.terms.")
        return cls(name, function, learn, passed, "cells" in signature, unevaluated, built_in)

    @property
    def usage(self) -> str:
        shown = ("..." if each.kind is each.VAR_POSITIONAL else _in_r(each.name) for each in self.parameters)
        return f"{self.name}({', '.join(shown)})"

    def match(self, arguments: Sequence[tuple[str | None, T]]) -> tuple[list[T], dict[str, T]]:
        """The arguments for `...` and for each parameter: by name, then by unique prefix, then by position."""
        open_ended = any(each.kind is each.VAR_POSITIONAL for each in self.parameters)
        named: dict[str, T] = {}
        free = {_in_r(each.name): each for each in self.parameters if each.kind is not each.VAR_POSITIONAL}
        known = list(free)
        unnamed = [value for name, value in arguments if name is None or (self.name == "c" and name not in free)]
        given = [(name.replace("_", "."), value) for name, value in arguments if name is not None and self.name != "c"]
        for name, value in sorted(given, key=lambda pair: pair[0] not in known):
            matches = [name] if name in known else [each for each in free if each.startswith(name)]
            if len(matches) != 1 or matches[0] not in free:
                problem = "twice" if name in known else "ambiguously" if matches else "but there is none of that name"
                hint = "" if name in known else did_you_mean(name, known)
                raise FormulaError(f"The argument `{name}` is given {problem}.{hint} The call is {self.usage}.")
            named[free.pop(matches[0]).name] = value
        for parameter in free.values():
            if unnamed and parameter.kind is parameter.POSITIONAL_OR_KEYWORD and not open_ended:
                named[parameter.name] = unnamed.pop(0)
            elif parameter.default is parameter.empty:
                raise FormulaError(f"The argument `{_in_r(parameter.name)}` is missing. The call is {self.usage}.")
        if unnamed and not open_ended:
            hint = f" To compare values row by row, use p{self.name}()." if self.name in ("min", "max") else ""
            raise FormulaError(f"There are too many arguments. The call is {self.usage}.{hint}")
        return unnamed, named

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (self.name,)


TERMS: dict[str, FormulaFunction] = {}


def register_term(name: str, *aliases: str, learn: Callable[..., Any] | None = None) -> Callable[[Function], Function]:
    """Make a function callable in formulas. The built-in terms use this decorator too.

    The function gets the call's arguments, matched as R matches them. Constants arrive as Python values (several as a
    tuple) and numeric columns as arrays of series × time. A parameter called `cells` gets the `Cells` that values are
    wanted for. The function returns an array that broadcasts to series × time, or a dict of them for several columns.

    Args:
        name: What formulas call it.
        *aliases: Other names for it.
        learn: Computes what the term keeps from the training data. It gets the term's arguments, with NaN outside
            each series' training rows, and returns an array with a row for each series, which the term then gets as
            `learned`.
    """
    if not isinstance(name, str):
        raise TSLMError('register_term needs the name that formulas will use: @register_term("payday").')

    def register(function: Function) -> Function:
        for each in (name, *aliases):
            if each in TERMS and TERMS[each].built_in:
                raise TSLMError(f"`{each}` is a built-in term. Give yours another name.")
            TERMS[each] = FormulaFunction.of(each, function, learn)
        return function

    return register


def users_terms() -> dict[str, tuple[Any, Any]]:
    """What another process needs in order to register the same terms."""
    return {name: (term.function, term.learn) for name, term in TERMS.items() if not term.built_in}


def register_all(terms: Mapping[str, tuple[Any, Any]]) -> None:
    for name, (function, learn) in terms.items():
        register_term(name, learn=learn)(function)


def _registered(name: str) -> FormulaFunction:
    if name not in TERMS:
        raise TSLMError(f"This fit uses the term {name}(). Register it with register_term before loading the fit.")
    return TERMS[name]


def _in_r(parameter: str) -> str:
    return parameter.removesuffix("_").replace("_", ".")
