"""A bound formula: its columns for any times. Fitting, forecasting and simulating all get their columns here."""

import enum
import functools
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.arrays import Array, any_of, collapse, spread_to
from tslm.calendars.spans import Route
from tslm.data.columns import Factor, Logical, Times
from tslm.data.windows import Batch
from tslm.design.expressions import NEW_LEVEL, only_shifts
from tslm.errors import DataError, did_you_mean, listing
from tslm.lstsq.matrix import Matrix
from tslm.terms.cells import RESPONSE, Cells, Expression, Log, Memory
from tslm.terms.values import Columns, CountedName, name_at, numbers, since_1970

INTERCEPT = "(Intercept)"


class Kind(enum.Enum):
    NUMBERS = enum.auto()
    LOGICAL = enum.auto()
    FACTOR = enum.auto()


@dataclass(frozen=True)
class Variable:
    """One expression of the right side."""

    label: str
    expression: Expression
    kind: Kind
    names: tuple[str | CountedName, ...]  # what follows the label in each column's name; the levels, if it has any
    reads: frozenset[tuple[str, Route]]


@dataclass(frozen=True)
class DesignTerm:
    label: str
    written: str  # the label, with the parentheses that it needs in a formula
    variables: tuple[int, ...]
    first_levels: tuple[int, ...]  # for each variable, 1 if its first level is the baseline and has no column
    columns: slice

    @property
    def width(self) -> int:
        return self.columns.stop - self.columns.start


@dataclass(frozen=True)
class Evaluation:
    """A design on some cells. Every number is finite: `missing` and `broken` tell where 0 stands in."""

    matrix: Matrix
    offset: Array | None
    weights: Array | None
    values: dict[int, Array]  # by variable: (column, series, time), or a factor's codes as (series, time)
    missing: dict[int, Array]  # by variable, if it is missing anywhere
    broken: dict[int, Array]  # by variable, if it is infinite or undefined anywhere
    log: Log

    def predict(self, coefficients: Array) -> Array:
        values = self.matrix.times(coefficients)
        if self.offset is not None:
            values += self.offset
        return values

    def refuse_new_levels(self, batch: Batch) -> None:
        for label, factor, levels in self.log.new_levels:
            new = spread_to((factor.recoded(list(levels), NEW_LEVEL) == NEW_LEVEL) & batch.mask, batch.shape)
            if new.any():
                level = factor.labels[spread_to(factor.values, batch.shape)[new][0]]
                raise DataError(
                    f"`{label}` has the level {level!r}, which no training row has, so its effect is not known."
                    f"{did_you_mean(level, levels)} The levels are: {listing(levels)}."
                )

    def unusable(self, besides: int | None = None) -> Array | None:
        return any_of(mask for number, mask in (*self.missing.items(), *self.broken.items()) if number != besides)


@dataclass(frozen=True)
class Design:
    memory: Memory
    variables: dict[int, Variable]
    terms: tuple[DesignTerm, ...]
    intercept: bool
    offsets: tuple[int, ...]
    weights: int | None
    names: tuple[tuple[str | CountedName, ...], ...]  # each column's name, in pieces
    levels: dict[str, Factor]  # those that were found in the data

    @property
    def width(self) -> int:
        return len(self.names)

    def take(self, windows: Array) -> "Design":
        return replace(self, memory=self.memory.take(windows))

    def column_names(self, origin: float) -> list[str]:
        return ["".join(name_at(piece, origin) for piece in name) for name in self.names]

    def columns_of(self, selected: Array) -> Array:
        """From a mask of terms to a mask of columns."""
        always = np.ones((len(selected), int(self.intercept)), bool)
        return np.hstack([always, selected.repeat([term.width for term in self.terms], axis=1)])

    def users(self, variable: int, selected: Array | None) -> Array | None:
        """Which of the windows, given their selected terms, need a variable; None for all."""
        if selected is None or variable in self.offsets or variable == self.weights:
            return None
        return selected @ np.array([variable in term.variables for term in self.terms], bool)

    def reads(self, selected: Array | None = None) -> dict[str, set[Route]]:
        """The lags through which each column, and the response, is read."""
        routes: dict[str, set[Route]] = {}
        for number, variable in self.variables.items():
            users = self.users(number, selected)
            for name, route in sorted(variable.reads, key=lambda read: read[0]) if users is None or users.any() else ():
                routes.setdefault(name, set()).add(route)
        return routes

    def lags_response(self, selected: Array | None = None) -> bool:
        return any(self.reads(selected).get(RESPONSE, ()))

    def is_linear_in(self, columns: Collection[str]) -> bool:
        """Also through the response's lags. False where the form of the terms does not show it."""
        moved = {
            number
            for number, variable in self.variables.items()
            if any(name == RESPONSE or name in columns for name, _ in variable.reads)
        }
        multiplied = any(len(moved.intersection(term.variables)) > 1 for term in self.terms)
        return not multiplied and all(only_shifts(self.variables[number].expression) for number in moved)

    def evaluate(self, cells: Cells, selected: Array | None = None) -> Evaluation:
        """The columns on these cells. With `selected`, what a window's terms do not need cannot make it missing."""
        length = cells.batch.shape[1]
        values, missing, broken = dict[int, Array](), dict[int, Array](), dict[int, Array]()
        for number, variable in self.variables.items():
            users = self.users(number, selected)
            if users is not None and not users.any():
                values[number] = (
                    np.zeros((1, length), int)
                    if variable.kind is not Kind.NUMBERS
                    else np.zeros((len(variable.names), 1, length))
                )
                continue
            cells.log.undefined, cells.log.lags = [], 0
            values[number], absent, faulty = _clean(variable, variable.expression.evaluate(cells), cells)
            for masks, mask in [(missing, absent), (broken, faulty)]:
                if mask is not None:
                    masks[number] = mask if users is None else mask & users[:, None]
        blocks = [np.ones((1, 1, length))] if self.intercept else []
        blocks += [self._block(term, values) for term in self.terms]
        offset = functools.reduce(np.add, (values[number][0] for number in self.offsets)) if self.offsets else None
        weights = None if self.weights is None else values[self.weights][0]
        return Evaluation(
            Matrix.from_blocks(blocks, cells.batch.shape), offset, weights, values, missing, broken, cells.log
        )

    def own_width(self, cells: Cells) -> int:
        """At most how many columns differ between the windows of these cells, at any time."""
        windows, values = cells.source.windows, self.evaluate(cells).values
        several = len(collapse(windows.series[cells.batch.ids])) > 1
        own = {
            number
            for number, variable in self.variables.items()
            if values[number].shape[-2] > 1
            or (several and any(name != windows.panel.time for name, _ in variable.reads))
        }
        return sum(term.width for term in self.terms if own.intersection(term.variables))

    def _block(self, term: DesignTerm, values: dict[int, Array]) -> Array:
        block = None
        for number, first in zip(term.variables, term.first_levels):
            variable, columns = self.variables[number], values[number]
            if variable.kind is not Kind.NUMBERS:
                columns = columns == np.arange(first, len(variable.names))[:, None, None]
            if block is not None:  # the first variable's columns vary fastest, as in R
                crossed = columns[:, None] * block
                columns = crossed.reshape(len(columns) * len(block), *crossed.shape[2:])
            block = columns
        assert block is not None
        return block


def _clean(variable: Variable, value: Any, cells: Cells) -> tuple[Array, Array | None, Array | None]:
    """A variable's values with 0 for the missing and the broken, and where those are."""
    length = cells.batch.shape[1]
    if isinstance(value, Factor):
        codes = spread_to(value.values, (len(value.values), length))
        absent = codes < 0 if codes.min() < 0 else None
        return codes, absent, None if absent is None else _undefined(cells, absent)
    values = since_1970(value) if isinstance(value, Times) else numbers(value)
    values = values if isinstance(value, Columns) else values[None]
    values = spread_to(values, (*values.shape[:2], length))
    shown = 0 if variable.kind is Kind.LOGICAL else slice(None)
    if np.isfinite(values.sum()):
        return values[shown], None, None
    unknown, infinite = (np.logical_or.reduce(test(values)) for test in (np.isnan, np.isinf))
    faulty = any_of(mask for mask in (_undefined(cells, unknown), infinite) if mask is not None and mask.any())
    return np.where(unknown | infinite, 0, values)[shown], collapse(unknown), faulty


def _undefined(cells: Cells, absent: Array) -> Array | None:
    undefined = any_of(cells.log.undefined)
    return None if undefined is None else undefined & absent


def kind_of(value: Any) -> Kind:
    return Kind.FACTOR if isinstance(value, Factor) else Kind.LOGICAL if isinstance(value, Logical) else Kind.NUMBERS
