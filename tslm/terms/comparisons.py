"""Comparisons and logic. As in R, a missing value makes the answer missing unless the rest settles it."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calendars.durations import MONTHS_IN
from tslm.calendars.locating import in_own_terms, instants
from tslm.calendars.moments import Moment, moment
from tslm.data.columns import Factor, Logical, Times, as_factor, is_missing
from tslm.data.labels import in_order, label_of, squashed
from tslm.errors import FormulaError
from tslm.terms.registry import register_term
from tslm.terms.values import (
    Columns,
    constant,
    elapsed_microseconds,
    elementwise,
    known_where,
    numbers,
    of_steps,
    one_column,
    require_declared,
    several,
    varies,
    wall_microseconds,
)

_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    **{"==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}


def compare(symbol: str, left: Any, right: Any) -> Any:
    test = _TESTS[symbol]
    if isinstance(right, Times | Factor) and not isinstance(left, Times | Factor):
        return compare(symbol.translate(str.maketrans("<>", "><")), right, left)
    if isinstance(left, Times):
        left, right = _position(left, one_column(right)), 0.0
    elif isinstance(left, Factor):
        left, right = _ranks(left, one_column(right), needs_order=symbol not in ("==", "!="))
    elif isinstance(left, str) and isinstance(right, str):
        return test(left, right)
    else:
        left, right = _text_as_number(left), _text_as_number(right)
    return elementwise(lambda a, b: known_where(test(a, b), a, b), left, right, logical=True)


def _register_comparison(symbol: str) -> None:
    def term(left: Any, right: Any) -> Any:
        return compare(symbol, left, right)

    register_term(symbol)(term)


for _symbol in _TESTS:
    _register_comparison(_symbol)


def _text_as_number(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _position(times: Times, other: Any) -> Array:
    """Negative, zero or positive, for a time before, within or after the other."""
    calendar, kind = times.calendar, times.calendar.type
    if isinstance(other, Times):
        count = wall_microseconds if None in (kind.zone, other.calendar.type.zone) else elapsed_microseconds
        return count(times) - count(other)
    if varies(other):
        raise FormulaError('A time can be compared with another time, such as "2004 Q1", but not with this.')
    named = in_own_terms(kind, moment(other))
    if named.utc is None:
        calendar.require_clock()
    if kind.is_weeks and named.unit in MONTHS_IN:
        own = of_steps(times, lambda steps: calendar.middles(steps).astype("M8[us]").view(np.int64))
    else:
        own = elapsed_microseconds(times)
    first, last = instants(kind, named)
    return known_where((own > last) * 1 - (own < first), own)


def _ranks(factor: Factor, other: Any, needs_order: bool) -> tuple[Array, Any]:
    """Both sides as positions in one list of levels."""
    other = _as_categories(other)
    labels = factor.ranked_labels
    extra = [label for label in other.labels if label not in labels]
    if needs_order and (extra or not factor.order):
        numbers(factor)
    if needs_order:
        require_declared(factor)
    for label in extra if other.values.ndim == 0 else ():
        if (plain := squashed([label])[0]) in squashed(labels) and len(label) > 1:
            near = labels[squashed(labels).index(plain)]
            raise FormulaError(f"No row has {label!r}. Did you mean {near!r}?")
    left, right = (np.where(is_missing(each), np.nan, each.recoded(labels + extra)) for each in (factor, other))
    return left, right if right.ndim else float(right)


def _as_categories(value: Any) -> Factor:
    if isinstance(value, Times | Moment):
        raise FormulaError("Text cannot be mixed with times here. Convert a text column with pandas.to_datetime.")
    if varies(value):
        return as_factor(value)
    return Factor(np.array(-1), ()) if value != value else Factor(np.array(0), (value,))


@register_term("&", "&&")
def both(left: Any, right: Any) -> Any:
    return elementwise(
        lambda a, b: np.where((a == 0) | (b == 0), 0, known_where(np.array(1), a, b)), left, right, logical=True
    )


@register_term("|", "||")
def either(left: Any, right: Any) -> Any:
    return negate(both(negate(left), negate(right)))


@register_term("!")
def negate(x: Any) -> Any:
    return elementwise(lambda values: known_where(values == 0, values), x, logical=True)


@register_term("%in%")
def among(x: Any, table: Any) -> Any:
    wanted = several(table)
    missing_too = any(each != each for each in wanted)
    if not varies(x):
        return constant([each in wanted if each == each else missing_too for each in several(x)])
    if isinstance(one_column(x), Factor | Times):
        matches = [compare("==", x, each).values == 1 for each in wanted if each == each]
    else:
        matches = [np.isin(numbers(x), numbers(tuple(map(_text_as_number, wanted))))]
    return Logical(functools.reduce(np.logical_or, matches, is_missing(x) & missing_too).astype(float))


@register_term("between")
def between(x: Any, left: Any, right: Any) -> Any:
    """True from `left` to `right`, both included."""
    return both(compare(">=", x, left), compare("<=", x, right))


@register_term("is.na")
def is_na(x: Any) -> Any:
    """True where the value is missing."""
    return Logical(is_missing(one_column(x)).astype(float)) if varies(x) else elementwise(np.isnan, x, logical=True)


@register_term("ifelse")
def ifelse(test: Any, yes: Any, no: Any) -> Any:
    """`yes` where the test holds, otherwise `no`. They may be numbers or text."""
    if not any(isinstance(each, str | Factor) for each in (yes, no)):
        logical = all(isinstance(each, bool | Logical) for each in (yes, no))
        return elementwise(_choose, test, yes, no, logical=logical)
    if isinstance(test, bool):
        return yes if test else no
    if not varies(test) or isinstance(test, Columns):
        raise FormulaError("The test must be one column of true and false.")
    sides = [_as_categories(one_column(each)) for each in (yes, no)]
    labels = list(in_order({label_of(level) for side in sides for level in side.levels}))
    holds = numbers(test)
    codes = np.where(holds != 0, sides[0].recoded(labels), sides[1].recoded(labels))
    return Factor(np.where(np.isnan(holds), -1, codes), tuple(labels))


def _choose(test: Array, yes: Array, no: Array) -> Array:
    return known_where(np.where(test != 0, yes, no), test)


@register_term("if_else")
def if_else(condition: Any, true: Any, false: Any) -> Any:
    """dplyr's name for `ifelse`."""
    return ifelse(condition, true, false)
