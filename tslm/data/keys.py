"""The keys that tell series apart."""

import functools
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tslm.arguments import as_list
from tslm.arrays import Array, slices
from tslm.data.frames import Coded
from tslm.data.labels import check_lookalikes
from tslm.errors import DataError, did_you_mean, listing

_ROWS_A_THREAD = 2**19


@dataclass(frozen=True)
class Keys:
    """A pandas array for each key, with a value for each series."""

    columns: Mapping[str, Any]
    size: int

    def take(self, series: Array) -> "Keys":
        return Keys({name: values.take(series) for name, values in self.columns.items()}, len(series))

    def only(self, series: Array) -> "Keys":
        """As `take`, without the categories of the other series."""
        columns = {
            name: values.remove_unused_categories() if isinstance(values, pd.Categorical) else values
            for name, values in self.take(series).columns.items()
        }
        return Keys(columns, len(series))

    def prefixed(self, name: str, values: Any) -> "Keys":
        if name in self.columns:
            raise DataError(f"The data already have a key called `{name}`. Rename it.")
        return Keys({name: pd.Index(values).array, **self.columns}, self.size)

    def without(self, names: Collection[str]) -> "Keys":
        return Keys({name: values for name, values in self.columns.items() if name not in names}, self.size)

    def select_columns(self, names: Iterable[str]) -> "Keys":
        return Keys({name: self.columns[name] for name in names}, self.size)

    def distinct(self) -> tuple["Keys", Array]:
        """Each combination once, in sorted order, and each series' position among them."""
        numbers, firsts = self.groups()
        return self.take(firsts), numbers

    def describe(self, series: int) -> str:
        return ", ".join(f"{name}={values[series]}" for name, values in self.columns.items())

    def naming(self, series: int) -> str:
        """` in the series State=Victoria`, or nothing for a lone series."""
        return f" in the series {self.describe(series)}" if self.columns else ""

    def groups(self) -> tuple[Array, Array]:
        """A number for each distinct combination in sorted order, and the first position of each."""
        return number_groups([_ranks(values)[0] for values in self.columns.values()], self.size)

    def find(self, wanted: "Keys") -> Array:
        """The position here of each wanted series, or -1. `wanted` may have further keys."""
        if not self.columns:
            return np.zeros(wanted.size, np.intp)
        if all(
            values is wanted.columns[name] or values.equals(wanted.columns[name])
            for name, values in self.columns.items()
        ):
            return np.arange(self.size)
        names = list(self.columns)
        return self._index(names).get_indexer(wanted._index(names))

    def matches(self, conditions: Mapping[Any, Any]) -> Array:
        """Which series have one of the given values for each named key."""
        chosen = np.ones(self.size, bool)
        for name, wanted in conditions.items():
            chosen &= pd.Index(self.columns[str(name)]).isin(as_list(wanted))
        return chosen

    def require(self, name: str) -> None:
        if name not in self.columns:
            raise DataError(
                f"`{name}` is not a key.{did_you_mean(name, self.columns)} The keys are: "
                f"{listing(self.columns) or 'none'}."
            )

    def select(self, conditions: Mapping[Any, Any]) -> Array:
        """As `matches`, but a name or value that no series has is an error."""
        for label, wanted in conditions.items():
            name = str(label)
            self.require(name)
            values = pd.Index(self.columns[name])
            for value in as_list(wanted):
                if value not in values:
                    known = [str(each) for each in values.unique()[:5000]]
                    raise DataError(
                        f"No series has {name}={value!r}.{did_you_mean(str(value), known)} It has: {listing(known)}."
                    )
        if not (chosen := self.matches(conditions)).any():
            raise DataError(
                f"No series has all of {listing(f'{name}={value!r}' for name, value in conditions.items())}."
            )
        return chosen

    def _index(self, names: list[str]) -> pd.Index:
        arrays = [self.columns[name] for name in names]
        return pd.Index(arrays[0]) if len(arrays) == 1 else pd.MultiIndex.from_arrays(arrays)


def concat_keys(parts: Sequence[Keys]) -> Keys:
    if len(parts) == 1:
        return parts[0]
    columns = {name: concat_arrays([part.columns[name] for part in parts]) for name in parts[0].columns}
    return Keys(columns, sum(part.size for part in parts))


def united_keys(parts: Sequence[Keys]) -> tuple[Keys, list[Array]]:
    """The distinct series of all the parts, and each part's positions among them."""
    keys, numbers = concat_keys(parts).distinct()
    return keys, np.split(numbers, np.cumsum([each.size for each in parts])[:-1])


def concat_arrays(arrays: Sequence[Any]) -> Any:
    if len(arrays) == 1:
        return arrays[0]
    if all(isinstance(array, np.ndarray) for array in arrays):
        return np.concatenate(arrays)
    return pd.concat([pd.Series(array, copy=False) for array in arrays], ignore_index=True).array


def number_groups(codes: Sequence[Array], size: int) -> tuple[Array, Array]:
    """Number the distinct combinations of non-negative codes in sorted order. Also gives a position of each."""
    combined, count = np.zeros(size, np.int64), 1
    for each in codes:
        width = int(each.max(initial=0)) + 1
        combined, count = each if count == 1 else combined * width + each, count * width
        if count > 4 * size + 1024:
            distinct, combined = np.unique(combined, return_inverse=True)
            count = len(distinct)
    position = np.full(count, -1)
    position[combined[::-1]] = np.arange(size - 1, -1, -1)
    used = position >= 0
    return (combined if used.all() else (used.cumsum() - 1)[combined]), position[used]


def find_series(columns: Mapping[str, Any], rows: int) -> tuple[Keys, Array | None, Array]:
    """The series in sorted order, the first row of each run of one series, and each run's series.

    Keys are hashed once a run, not once a row. Rows that do not come in runs are each their own, shown by None.
    """
    if not columns:
        return Keys({}, 1), np.zeros(1, np.intp), np.zeros(1, np.intp)
    heads = run_heads(list(columns.values()), rows)
    codes = []
    for name, column in columns.items():
        if isinstance(column, Coded):
            ranks, distinct = _ranks(column.levels.array)
            ranks = np.append(ranks, -1)[column.codes if heads is None else column.codes[heads]]
        else:
            ranks, distinct = _ranks(column if heads is None else column[heads])
        if ranks.min() < 0:
            raise DataError(
                f"The key `{name}` is missing in some rows. Fill it in (`.ffill()` copies it down), or drop them."
            )
        if distinct.dtype.kind in "OU" and not isinstance(distinct.dtype, pd.PeriodDtype):
            used = distinct[np.bincount(ranks, minlength=len(distinct)) > 0] if isinstance(column, Coded) else distinct
            labels = np.asarray(used).tolist()
            if pd.api.types.infer_dtype(used) != "string":
                labels = [str(label) for label in labels]
            check_lookalikes(labels, name, isinstance(distinct.dtype, pd.CategoricalDtype))
        codes.append(ranks)
    series, firsts = number_groups(codes, len(codes[0]))
    first_rows = firsts if heads is None else heads[firsts]
    return Keys({name: column[first_rows] for name, column in columns.items()}, len(firsts)), heads, series


def run_heads(columns: Sequence[Any], rows: int) -> Array | None:
    plain = [
        column.codes if isinstance(column, Coded | pd.Categorical) else getattr(column, "asi8", column)
        for column in columns
    ]
    try:
        if rows > 4096 and any(len(_changes(column[:256])) > 128 for column in plain):
            return None
        changes = functools.reduce(np.union1d, map(_changes, plain))
    except TypeError:  # a missing key cannot be compared; the caller reports it
        return None
    return np.concatenate([[0], changes + 1])


def _changes(column: Any) -> Array:
    """The rows that the next row differs from. With text keys this is the largest cost of a big fit."""
    if isinstance(column, pd.arrays.ArrowExtensionArray) and column.dtype.kind in "OU":
        text = column.__arrow_array__()
        if not text.null_count and len(text) > 1:
            return _arrow_changes(text)
    values = np.asarray(column)
    if values.dtype == object and len(values) > 1 and values[0] is values[1]:
        # Repeats of a label are one object, whose address is quicker to compare.
        addresses = np.frombuffer(np.ascontiguousarray(values).data, np.intp)
        doubtful = (addresses[1:] != addresses[:-1]).nonzero()[0]
        if len(doubtful) < len(values) // 4:
            return doubtful[values[doubtful + 1] != values[doubtful]]
    return (values[1:] != values[:-1]).nonzero()[0]


def _arrow_changes(text: Any) -> Array:
    import pyarrow.compute as arrow

    def within(part: slice) -> Array:
        differs = arrow.not_equal(text[part.start + 1 : part.stop + 1], text[part])
        return arrow.indices_nonzero(differs).to_numpy().astype(np.intp) + part.start

    parts = slices(len(text) - 1, _ROWS_A_THREAD)
    if len(parts) == 1:
        return within(parts[0])
    with ThreadPoolExecutor(min(len(parts), os.cpu_count() or 1)) as threads:  # Arrow releases the interpreter's lock
        return np.concatenate(list(threads.map(within, parts)))


def _ranks(values: Any) -> tuple[Array, Any]:
    """Each value's position among the sorted distinct values (-1 for missing), and those values."""
    try:
        codes, distinct = values.factorize()
        order = distinct.argsort()
    except (TypeError, NotImplementedError):
        raise DataError(
            "A key mixes values of different types, such as 1 and 'a'. Convert it with `.astype(str)`."
        ) from None
    ranks = np.full(len(order) + 1, -1)
    ranks[order] = np.arange(len(order))
    return ranks[codes], distinct.take(order)
