"""Bound expressions: frozen pieces of a formula that give their value on any cells. Nothing here evaluates text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array, collapse, spread_to
from tslm.data.columns import Factor, Logical, Times, is_missing, read_column, values_of, with_values
from tslm.errors import ColumnTypeError, DataError, FormulaError, Span, TSLMError
from tslm.terms.cells import RESPONSE, Cells, Expression
from tslm.terms.registry import FormulaFunction
from tslm.terms.values import Columns, check_columns, numbers, one_column, stack, varies, wall_microseconds

NEW_LEVEL = -2


@dataclass(frozen=True)
class Constant:
    value: Any

    def evaluate(self, cells: Cells) -> Any:
        return self.value


@dataclass(frozen=True)
class Read:
    """A column of the data, a key or the time."""

    name: str

    def evaluate(self, cells: Cells) -> Any:
        cells.log.reads.add((self.name, cells.route))
        return cells.source.column(self.name, cells)


@dataclass(frozen=True)
class ReadResponse:
    transformed: bool

    def evaluate(self, cells: Cells) -> Any:
        cells.log.reads.add((RESPONSE, cells.route))
        return cells.source.response(cells, self.transformed)


@dataclass(frozen=True)
class Apply:
    """A call of a term."""

    term: FormulaFunction
    unnamed: tuple[Expression, ...]
    named: Mapping[str, Expression]
    text: str
    span: Span
    label: str = ""  # under which what it learned is kept

    def evaluate(self, cells: Cells) -> Any:
        unnamed = [each.evaluate(cells) for each in self.unnamed]
        named = {
            name: each if name in self.term.unevaluated else each.evaluate(cells) for name, each in self.named.items()
        }
        supplied: dict[str, Any] = {}
        if self.term.learn is not None:
            supplied["learned"] = collapse(cells.source.memory.learned[self.label][cells.batch.ids])
        if self.term.takes_cells:
            supplied["cells"] = cells
        if self.term.built_in:
            value = self.run(self.term.function, *unnamed, **named, **supplied)
        else:
            value = self.run(_users_term, self.term, cells, unnamed, named | supplied)
        if not supplied and isinstance(value, np.ndarray | Columns):
            _log_undefined(cells, value, [*unnamed, *named.values()])
        return value

    def run(self, function: Callable[..., Any], /, *unnamed: Any, **named: Any) -> Any:
        """Call a function, putting this call's place on the errors that it raises."""
        try:
            return function(*unnamed, **named)
        except TSLMError as error:
            raise _as_formula_error(error).at(self.text, self.span) from None
        except Exception as error:
            if self.term.built_in:
                raise
            raise _failed(f"The term {self.term.name}()", error).at(self.text, self.span) from error


@dataclass(frozen=True)
class Outside:
    """A call of a function from `env`, which gets one-dimensional arrays and must work row by row."""

    function: Callable[..., Any]
    arguments: tuple[tuple[str | None, Expression], ...]
    text: str
    span: Span

    def evaluate(self, cells: Cells) -> Any:
        values = [expression.evaluate(cells) for _, expression in self.arguments]
        try:
            grids = [values_of(one_column(value)).shape for value in values if varies(value)]
            shape = np.broadcast_shapes(*grids)
            flat = [_flat(value, shape) if varies(value) else value for value in values]
            result = self.call(flat)
            if np.shape(result) != (np.prod(shape),):
                raise FormulaError("A function from `env` must return one value for each that it is given.")
            self._check_row_by_row(flat, result)
        except FormulaError as error:
            raise error.at(self.text, self.span) from error.__cause__
        column = read_column(pd.Series(result).array, "the result")
        column = with_values(column, values_of(column).reshape(shape))
        if isinstance(column, np.ndarray):
            _log_undefined(cells, column, values)
        return replace(column, column="") if isinstance(column, Factor) else column

    def call(self, values: list[Any]) -> Any:
        pairs = [(name, _int_if_whole(value)) for (name, _), value in zip(self.arguments, values)]
        try:
            return self.function(
                *(value for name, value in pairs if name is None), **{n: v for n, v in pairs if n is not None}
            )
        except Exception as error:
            raise _failed("The function from `env`", error).at(self.text, self.span) from error

    def _check_row_by_row(self, flat: list[Any], result: Any) -> None:
        """A function such as `x - x.mean()` would give new data another meaning, and mix series."""
        for row in {0, len(result) // 2, len(result) - 1} if len(result) > 1 else ():
            alone = np.asarray(
                self.call([each[row : row + 1] if isinstance(each, np.ndarray | pd.Index) else each for each in flat])
            )
            among = np.asarray(result)[row : row + 1]
            if among.dtype.kind in "fiub" and not np.allclose(alone, among, rtol=1e-9, atol=0, equal_nan=True):
                raise FormulaError(
                    "A function from `env` must work row by row, but this one's result depends on other rows. Use "
                    "mean(), scale() or lag() in the formula, or register_term() with `learn`."
                )


@dataclass(frozen=True)
class Levelled:
    """Categories, matched by label to the levels of the training data."""

    inner: Expression
    label: str
    levels: tuple[str, ...]
    order: tuple[Any, ...]  # which as.numeric() counts in

    def evaluate(self, cells: Cells) -> Factor:
        factor = self.inner.evaluate(cells)
        if not isinstance(factor, Factor):  # a function from `env` that met only missing values
            return Factor(np.full(values_of(factor).shape, -1), self.levels, self.order, complete=True)
        codes = factor.values if factor.levels == self.levels else factor.recoded(list(self.levels), NEW_LEVEL)
        if codes is not factor.values and codes.min() == NEW_LEVEL:
            cells.log.new_levels.append((self.label, factor, self.levels))
        return Factor(codes, self.levels, self.order, complete=True)


def only_shifts(expression: Expression) -> bool:
    """Whether it is a column or the modelled response, or lags and differences of one."""
    if isinstance(expression, Apply) and expression.term.built_in and expression.term.name in ("lag", "difference"):
        return only_shifts(expression.named["x"])
    return isinstance(expression, Read) or expression == ReadResponse(True)


def _as_formula_error(error: TSLMError) -> FormulaError:
    if isinstance(error, FormulaError):
        return error
    return (ColumnTypeError if isinstance(error, DataError) else FormulaError)(str(error))


def _failed(what: str, error: Exception) -> FormulaError:
    return FormulaError(f"{what} failed with {type(error).__name__}: {error}. It gets columns as numpy arrays.")


def _log_undefined(cells: Cells, value: Array | Columns, arguments: list[Any]) -> None:
    """Tell log(-1), which is a fault, from log(NA), which is a missing value."""
    made = np.isnan(values_of(value))
    if made.any():
        for argument in arguments:
            made = made & ~(is_missing(argument) if varies(argument) else np.array(argument != argument))
        cells.log.undefined.append(np.logical_or.reduce(made) if made.ndim == 3 else made)


def _int_if_whole(value: Any) -> Any:
    """A formula's numbers are all floats, but Python functions expect a count to be an int."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _flat(value: Any, shape: tuple[int, ...]) -> Any:
    if isinstance(value, Times):
        return pd.DatetimeIndex(spread_to(wall_microseconds(value), shape).ravel().astype("M8[us]"))
    flat = spread_to(values_of(value), shape).flatten()
    if isinstance(value, Factor):
        return np.array([*value.levels, None], object)[np.maximum(flat, -1)]
    return flat.astype(bool) if isinstance(value, Logical) and not np.isnan(flat).any() else flat


def _users_term(term: FormulaFunction, cells: Cells, unnamed: list[Any], named: dict[str, Any]) -> Any:
    def plain(value: Any) -> Any:
        return numbers(value) if isinstance(value, Logical) else _int_if_whole(value)

    result = term.function(*map(plain, unnamed), **{name: plain(value) for name, value in named.items()})
    if isinstance(result, Mapping):
        check_columns(len(result))
        return stack({str(name): _on_grid(values, cells).astype(float) for name, values in result.items()})
    if isinstance(result, Logical | Factor | Times | Columns):
        return result
    values = _on_grid(result, cells)
    return Logical(values.astype(float)) if values.dtype == bool else values.astype(float)


def _on_grid(result: Any, cells: Cells) -> Array:
    values = np.atleast_2d(result)
    count, length = cells.batch.shape
    if (
        values.dtype.kind not in "fiub"
        or values.ndim > 2
        or values.shape[0] not in (1, count)
        or values.shape[1] not in (1, length)
    ):
        raise FormulaError(
            f"A term must return numbers that broadcast to series × time, not {values.dtype} of shape {values.shape}."
        )
    return values
