"""Measured columns of any pandas type as one of four kinds of value: numbers, true/false, categories or times."""

import decimal
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.even import calendar_of_type
from tslm.data.labels import check_lookalikes, in_order, label_of, not_numbers
from tslm.data.time_column import read_times
from tslm.errors import DataError


@dataclass(frozen=True)
class Logical:
    """True and false as 1 and 0, with NaN for missing."""

    values: Array


@dataclass(frozen=True)
class Factor:
    """Categories: `values` are positions in `levels`, with -1 for missing."""

    values: Array
    levels: tuple[Any, ...]
    order: tuple[Any, ...] = ()  # the declared order of levels; those not in it follow, sorted
    complete: bool = False  # every level counts, whether or not the data have it
    column: str = ""  # the data column, if this is one as it stands

    @property
    def labels(self) -> list[str]:
        return [label_of(level) for level in self.levels]

    @property
    def ranked_labels(self) -> list[str]:
        """The declared levels, whether or not the data have them, and then any others."""
        return list(dict.fromkeys([*map(label_of, self.order), *self.labels]))

    def recoded(self, labels: list[str], unknown: int = -1) -> Array:
        """The values as positions in other labels."""
        positions = {label: position for position, label in enumerate(labels)}
        return np.array([*(positions.get(label, unknown) for label in self.labels), -1], np.int32)[self.values]


@dataclass(frozen=True)
class Times:
    """Times as steps on a calendar: integers, or floats with NaN for missing."""

    values: Array
    calendar: Calendar


Column = Array | Logical | Factor | Times


def values_of(column: Any) -> Array:
    return column if isinstance(column, np.ndarray) else column.values


def with_values(column: Any, values: Array) -> Any:
    """A column of the same kind."""
    return values if isinstance(column, np.ndarray) else replace(column, values=values)


def missing_mark(column: Any) -> float:
    return -1 if isinstance(column, Factor) else np.nan


def is_missing(column: Any) -> Array:
    return column.values < 0 if isinstance(column, Factor) else np.isnan(values_of(column))


def read_column(array: Any, name: str, order: Array | None = None) -> Column:
    """A copy of a pandas array, with its rows in the given order."""
    column = _read(array, name)
    values = values_of(column)
    return with_values(column, values.copy() if order is None else values.take(order))


def only_rows(column: Column, rows: Array) -> Column:
    """A copy with these rows, and none of the others' labels."""
    taken = with_values(column, values_of(column)[rows])
    if not isinstance(taken, Factor):
        return taken
    levels = tuple(taken.levels[code] for code in np.unique(taken.values) if code >= 0)
    return replace(taken, values=taken.recoded([label_of(level) for level in levels]), levels=levels)


def conform(column: Column, trained: Column, name: str) -> Column:
    """A later frame's column as the kind that the training data had."""
    absent = is_missing(column)
    if absent.all():
        return with_values(trained, np.full(len(absent), missing_mark(trained)))
    if isinstance(trained, Factor) and not isinstance(column, Times):
        given = as_factor(column)
        known = set(trained.labels)
        levels = trained.levels + tuple(level for level in given.levels if label_of(level) not in known)
        labels = [label_of(level) for level in levels]
        if len(levels) > len(known):
            check_lookalikes(labels, name, bool(trained.order))
        return replace(trained, values=given.recoded(labels), levels=levels)
    if isinstance(trained, Times) != isinstance(column, Times):
        raise DataError(f"`{name}` holds times in only one of this frame and the training data. Give it the same type.")
    if isinstance(column, Factor):
        raise not_numbers(column.labels, name)
    if isinstance(trained, Logical) and not np.isin(values_of(column)[~absent], (0, 1)).all():
        raise DataError(f"`{name}` was true or false in the training data. Give it True and False, or 1 and 0.")
    return column if isinstance(column, Times) else with_values(trained, values_of(column))


def as_factor(column: Array | Logical | Factor) -> Factor:
    if isinstance(column, Factor):
        return column
    values = values_of(column)
    codes, distinct = pd.factorize(values.ravel(), sort=True)
    return Factor(
        codes.reshape(values.shape), tuple(distinct.astype(bool if isinstance(column, Logical) else float).tolist())
    )


def _read(array: Any, name: str) -> Column:
    dtype = array.dtype
    if getattr(getattr(dtype, "pyarrow_dtype", None), "ordered", False):
        return _read(array.__arrow_array__().to_pandas().array, name)
    if isinstance(dtype, pd.CategoricalDtype):
        used = array.remove_unused_categories()
        return _categories(used.codes, tuple(used.categories.tolist()), name, tuple(array.categories.tolist()))
    if dtype.kind in "iufb":
        values = np.asarray(array, float) if isinstance(array, pd.arrays.NumpyExtensionArray) else _floats(array)
        return Logical(values) if dtype.kind == "b" else values
    if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
        return _times(array, name)
    if dtype.kind in "mc":
        cure = "Convert it to a number, for example with `.dt.total_seconds()`."
        raise DataError(f"`{name}` holds {dtype} values, which a regression cannot use. {cure}")
    try:
        codes, distinct = array.factorize()
    except (TypeError, NotImplementedError):
        raise DataError(f"`{name}` holds lists or other collections. Give it one value a row.") from None
    objects = distinct.tolist()
    blank = np.array([*(isinstance(value, str) and not value.strip() for value in objects), True])
    present = [value for value, empty in zip(objects, blank) if not empty]
    codes = np.where(blank, -1, (~blank).cumsum() - 1)[codes]
    if all(isinstance(value, numbers.Real | decimal.Decimal | np.bool_) for value in present):
        values = np.array([*map(float, present), np.nan])[codes]
        return Logical(values) if present and all(isinstance(value, bool | np.bool_) for value in present) else values
    if all(hasattr(value, "year") for value in present):
        return _times(array, name)
    texts = Factor(codes, tuple(map(label_of, present)))
    levels = in_order(set(texts.levels))
    return _categories(texts.recoded(list(levels)), levels, name, ())


def _floats(array: Any) -> Array:
    return array.to_numpy(dtype=float, na_value=np.nan)


def _categories(codes: Array, levels: tuple[Any, ...], name: str, order: tuple[Any, ...]) -> Factor:
    factor = Factor(codes.astype(np.int32, copy=False), levels, order, column=name)
    check_lookalikes(factor.labels, name, bool(order))
    return factor


def _times(array: Any, name: str) -> Times:
    stamps = read_times(array, name)
    present = slice(None) if stamps.missing is None else ~stamps.missing
    values = stamps.resolve(stamps.raw[present])
    calendar = calendar_of_type(stamps.type, values)
    steps = np.full(len(stamps.raw), np.nan)
    steps[present] = calendar.steps(values)
    return Times(steps, calendar)
