"""The values that expressions have, and the conversions that terms ask of their arguments.

A constant is a float, bool, str, Moment or None, or a tuple of them. What varies is a Column on a grid of cells, or
Columns, several numeric ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import is_whole
from tslm.arrays import Array, tabulate
from tslm.calendars.moments import Moment
from tslm.calendars.stamps import EPOCH, PER_SECOND
from tslm.data.columns import Factor, Logical, Times, is_missing
from tslm.data.labels import not_numbers
from tslm.errors import DataError, FormulaError
from tslm.formula.deparse import format_number


@dataclass(frozen=True)
class CountedName:
    """A column's name that counts a step from each series' own start, as a knot's does."""

    prefix: str
    step: float


def name_at(name: str | CountedName, origin: float) -> str:
    """A column's name for a series that starts at `origin`."""
    return name if isinstance(name, str) else name.prefix + format_number(float(name.step - origin + 1))


@dataclass(frozen=True)
class Columns:
    values: Array  # (column, series, time)
    names: tuple[str | CountedName, ...]


def stack(columns: dict[Any, Array]) -> Columns:
    return Columns(np.stack(np.broadcast_arrays(*columns.values())), tuple(columns))


def varies(value: Any) -> bool:
    return isinstance(value, np.ndarray | Logical | Factor | Times | Columns)


def several(value: Any) -> tuple[Any, ...]:
    """A constant as a tuple."""
    if varies(value):
        raise FormulaError("This argument must be a constant, not something that depends on a column or on time.")
    return () if value is None else value if isinstance(value, tuple) else (value,)


def constant(values: tuple[Any, ...] | list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values) or None


def number(value: Any, name: str) -> float:
    if not isinstance(value, float | int) or not np.isfinite(value):
        raise FormulaError(f"`{name}` must be one number, which does not depend on a column.")
    return float(value)


def count(value: Any, name: str, least: int = 1) -> int:
    if not is_whole(number(value, name), least):
        raise FormulaError(f"`{name}` must be a whole number of at least {least}, not {value:g}.")
    return int(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise FormulaError(f"`{name}` must be TRUE or FALSE.")
    return value


def check_columns(wanted: float, cure: str = "Use fewer.") -> None:
    limits.check(wanted, limits.COLUMNS, "This would make {} columns", cure, FormulaError)


def numbers(value: Any) -> Array:
    """A value as floats, as R's arithmetic takes it. Several constants give one axis."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Logical | Columns):
        return value.values
    if isinstance(value, Times):
        return _period_counts(value) if value.calendar.type.form == "period" else since_1970(value)
    if isinstance(value, Factor):
        if value.column and value.levels:
            raise not_numbers(value.labels, value.column)
        raise FormulaError("Numbers are needed here, but this gives categories.")
    if value is None or not all(isinstance(each, float | int) for each in several(value)):
        kind = "NULL" if value is None else "a time" if isinstance(several(value)[0], Moment) else "text"
        raise FormulaError(f"Numbers are needed here, but this is {kind}.")
    return np.array(value, float)


def one_column(value: Any) -> Any:
    if isinstance(value, Columns | tuple) or value is None:
        raise FormulaError("One column is needed here.")
    return value


def of_steps(times: Times, function: Callable[[Array], Array]) -> Array:
    """A numeric function of times as steps, NaN where the time is missing."""
    absent = is_missing(times) if times.values.dtype.kind == "f" else None
    steps = times.values if absent is None else np.where(absent, 0, times.values).astype(np.int64)
    result = tabulate(lambda each: function(each.ravel()).astype(float).reshape(each.shape), steps)
    return result if absent is None else np.where(absent, np.nan, result)


def of_times(times: Times, function: Callable[[Array], Array]) -> Array:
    """A numeric function of local `datetime64` times, NaN where the time is missing."""
    times.calendar.require_clock()
    return of_steps(times, lambda steps: function(times.calendar.wall(steps)))


def wall_microseconds(times: Times) -> Array:
    return of_times(times, lambda wall: wall.astype("M8[us]").view(np.int64))


def elapsed_microseconds(times: Times) -> Array:
    kind = times.calendar.type
    return of_steps(times, lambda steps: kind.instants(times.calendar.stamps(steps)).astype("M8[us]").view(np.int64))


def since_1970(times: Times) -> Array:
    """Times as R's numbers: days, or seconds for times within a day."""
    if times.calendar.within_day:
        return elapsed_microseconds(times) / PER_SECOND["us"]
    return of_times(times, lambda wall: wall.astype("M8[D]").view(np.int64))


def _period_counts(times: Times) -> Array:
    """Periods as R's numbers, which count from the one that holds 1970-01-01, or for fiscal ones from their 1970."""
    kind = times.calendar.type
    first = kind.from_wall(np.array([EPOCH]))[0] if kind.is_weeks else 0
    return of_steps(times, lambda steps: times.calendar.stamps(steps) - first)


def elementwise(function: Callable[..., Any], *arguments: Any, logical: bool = False) -> Any:
    """Apply a numpy function to values of any kind. With `logical`, it gives 1, 0 and NaN for true, false and NA."""
    arrays = [numbers(argument) for argument in arguments]
    wide = [argument for argument in arguments if isinstance(argument, Columns)]
    if len({len(each.names) for each in wide}) > 1 or len({len(each) for each in arrays if each.ndim == 1}) > 1:
        raise FormulaError("These values have different lengths.")
    if not any(map(varies, arguments)):
        results = np.atleast_1d(function(*arrays)).astype(float).tolist()
        return constant([bool(each) if logical and each == each else each for each in results])
    if any(each.ndim == 1 for each in arrays):
        raise FormulaError(
            "Several values cannot be combined with a column. Give one, or use `%in%` to test for any of them."
        )
    result = function(*arrays).astype(float, copy=False)
    return Columns(result, wide[0].names) if wide else Logical(result) if logical else result


def known_where(result: Array, *inputs: Array) -> Array:
    """`result` as floats, with NaN wherever an input is NaN."""
    result = np.asarray(result, float)
    for each in inputs:
        if (absent := np.isnan(each)).any():
            result = np.where(absent, np.nan, result)
    return result


def require_declared(factor: Factor) -> None:
    """A level that a later frame adds to a Categorical has no place in its order."""
    if factor.column and (added := factor.ranked_labels[len(factor.order) :]):
        raise DataError(f"`{factor.column}` has {added[0]!r}, which is not among its categories and so has no rank.")
