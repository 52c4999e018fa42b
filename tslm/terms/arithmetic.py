"""Arithmetic, mathematical functions and vectors of constants."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.even import of_periods
from tslm.calendars.locating import locate
from tslm.calendars.moments import Moment
from tslm.data.columns import Factor, Times
from tslm.errors import FormulaError
from tslm.terms.registry import register_term
from tslm.terms.values import (
    constant,
    count,
    elementwise,
    flag,
    known_where,
    number,
    numbers,
    one_column,
    require_declared,
    several,
)
from tslm.transforms import Chain, box_cox_steps


def _register_function(name: str, function: Callable[..., Array], meaning: str) -> None:
    def term(x: Any) -> Any:
        return elementwise(function, x)

    term.__doc__ = meaning
    register_term(name)(term)


def _register_operator(name: str, function: Callable[..., Array]) -> None:
    def term(left: Any, right: Any) -> Any:
        return elementwise(function, left, right)

    register_term(name)(term)


_register_function("log2", np.log2, "The logarithm to base 2.")
_register_function("log10", np.log10, "The logarithm to base 10.")
_register_function("log1p", np.log1p, "log(1 + x).")
_register_function("exp", np.exp, "The exponential.")
_register_function("expm1", np.expm1, "exp(x) - 1.")
_register_function("sqrt", np.sqrt, "The square root.")
_register_function("abs", np.abs, "The absolute value.")
_register_function("sign", np.sign, "-1, 0 or 1.")
_register_function("sin", np.sin, "The sine.")
_register_function("cos", np.cos, "The cosine.")
_register_function("tan", np.tan, "The tangent.")
_register_function("floor", np.floor, "Rounded down.")
_register_function("ceiling", np.ceil, "Rounded up.")
_register_operator("*", np.multiply)
_register_operator("/", np.divide)
_register_operator("^", lambda base, power: base ** (power.item() if power.ndim == 0 else power))
_register_operator("%%", np.mod)
_register_operator("%/%", np.floor_divide)


@register_term("+")
def add(*operands: Any, signs: tuple[str, ...] = ()) -> Any:
    """A sum with signs. A named time plus a number moves by its own unit, and times subtract to a number."""
    first, *rest = operands
    factors = [1.0 if sign == "+" else -1.0 for sign in signs or "+" * len(operands)]

    def total(*arrays: Array) -> Array:
        return functools.reduce(
            np.add, (each if factor > 0 else -each for factor, each in zip(factors[-len(arrays) :], arrays))
        )

    times = next((each for each in operands if isinstance(each, Times)), None)
    if times is not None:
        operands = tuple(_on_calendar(each, times) if isinstance(each, Moment) else each for each in operands)
    elif isinstance(first, Moment) and rest:
        return constant(
            [first.moved(count(each, "the shift", -(10**6))) for each in several(elementwise(total, *rest))]
        )
    return elementwise(total, *operands)


def _on_calendar(time: Moment, like: Times) -> Times:
    """A named time in the units of a column of times, whether or not it is one of that column's steps."""
    calendar = like.calendar
    if calendar.type.form == "period":
        calendar = of_periods(calendar.type)
    elif calendar.within_day:
        calendar = Calendar(calendar.type, calendar.tick)
    elif calendar.tick == "day" and (calendar.step_days or 7) < 7:
        calendar = Calendar(calendar.type, "day")
    return Times(np.array([[locate(calendar, time)[0]]]), calendar)


@register_term("I")
def identity(x: Any) -> Any:
    """Arithmetic as it is: inside `I()`, the operators have their usual meaning."""
    return x


@register_term("offset")
def offset(object: Any) -> Any:
    """A predictor whose coefficient is fixed at 1."""
    return elementwise(np.asarray, one_column(object))


@register_term("log")
def log(x: Any, base: Any = math.e) -> Any:
    """The logarithm, natural by default."""
    return elementwise(np.log, x) if base is math.e else elementwise(lambda a, b: np.log(a) / np.log(b), x, base)


@register_term("box_cox")
def box_cox(x: Any, lambda_: float) -> Any:
    """The Box-Cox transformation: log(x) for lambda 0, else (x^lambda - 1)/lambda, with x's sign kept."""
    return elementwise(_box_cox, x, lambda_)


def _box_cox(values: Array, power: Array) -> Array:
    if power.ndim == 0:
        return Chain(tuple(box_cox_steps(number(power.item(), "lambda")))).forward(values)
    raise FormulaError("`lambda` must be one number. Pass it in `env`, and give no column that name.")


@register_term("round")
def round_(x: Any, digits: float = 0) -> Any:
    """Rounded as in R: to the nearer number that a float can hold, and halves to the even digit."""
    places = min(count(digits, "digits", -300), 300)
    return elementwise(functools.partial(_rounded, places=places), x)


def _rounded(values: Array, places: int) -> Array:
    """numpy rounds ten times 0.15, which is exactly a half, though 0.15 is held as a little less."""
    size, scale = np.abs(values), 10.0 ** abs(places)
    scaled = size * scale if places >= 0 else size / scale
    low, high = (each / scale if places >= 0 else each * scale for each in (np.floor(scaled), np.ceil(scaled)))
    down = (size - low < high - size) | ((size - low == high - size) & (np.floor(scaled) % 2 == 0))
    return np.where(scaled < 1e15, np.copysign(np.where(down, low, high), values), values)


@register_term("pmax")
def pmax(*values: Any, na_rm: bool = False) -> Any:
    """The largest of the values in each row."""
    return _extreme(np.fmax if flag(na_rm, "na.rm") else np.maximum, values)


@register_term("pmin")
def pmin(*values: Any, na_rm: bool = False) -> Any:
    """The smallest of the values in each row."""
    return _extreme(np.fmin if flag(na_rm, "na.rm") else np.minimum, values)


def _extreme(pick: Callable[..., Array], values: tuple[Any, ...]) -> Any:
    if not values:
        raise FormulaError("Give the values to compare, as in pmax(x - 18, 0).")
    return elementwise(lambda *arrays: functools.reduce(pick, arrays), *values)


@register_term("as.numeric", "as.double")
def as_numeric(x: Any) -> Any:
    """Numbers: 1 and 0 for true and false, 1, 2, … for a factor's levels as they were declared."""
    if isinstance(x, Factor) and x.order:
        require_declared(x)
        return np.where(x.values < 0, np.nan, x.recoded(x.ranked_labels) + 1.0)
    return elementwise(np.asarray, x)


@register_term("as.integer")
def as_integer(x: Any) -> Any:
    """`as.numeric`, without the fraction."""
    return elementwise(np.trunc, as_numeric(x))


@register_term("as.logical")
def as_logical(x: Any) -> Any:
    """True where not zero."""
    return elementwise(lambda values: known_where(values != 0, values), x, logical=True)


@register_term("c")
def combine(*values: Any) -> Any:
    """Several constants."""
    _check_length(sum(len(several(value)) for value in values))
    return constant([each for value in values for each in several(value)])


@register_term("seq")
def seq(from_: float, to: float, by: float | None = None) -> Any:
    """The numbers from `from` to `to`, in steps of `by`."""
    start, end = number(from_, "from"), number(to, "to")
    step = math.copysign(1, end - start) if by is None else number(by, "by")
    if step == 0 or (end - start) / step < 0:
        raise FormulaError("`by` must lead from `from` to `to`.")
    _check_length((end - start) / step + 1)
    return constant((start + step * np.arange(math.floor((end - start) / step + 1e-10) + 1)).tolist())


@register_term(":")
def through(left: Any, right: Any) -> Any:
    if numbers(left).ndim or numbers(right).ndim:
        raise FormulaError("Inside a call, `:` makes a range of numbers, as in 1:3. To multiply columns, write `*`.")
    return seq(left, right)


def _check_length(length: float) -> None:
    limits.check(length, limits.VECTOR_LENGTH, "This vector has {} values", "Put them in a column.", FormulaError)
