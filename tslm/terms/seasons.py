"""Seasonal dummies and Fourier terms."""

import functools
from fractions import Fraction
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.data.columns import Factor
from tslm.errors import FormulaError
from tslm.terms.cells import Cells
from tslm.terms.registry import register_term
from tslm.terms.values import Columns, check_columns, count, period_steps, several

_TABLE_NUMBERS = 2**20


@register_term("season")
def season(cells: Cells, period: Any = None) -> Factor:
    """A dummy for each season but the first. The default period is the year, the week for daily data, or the day."""
    steps = _period(cells, period, "season()")
    if steps.denominator != 1:
        cure = "fourier(K = 3)" if period is None else f"fourier({period!r}, K = 3)".replace("'", '"')
        raise FormulaError(
            f"The period is {float(steps):.6g} steps, which is not whole. Use {cure} instead of season()."
        )
    length = steps.numerator
    check_columns(length, "Use fourier() for a long period.")
    name = cells.calendar.season[1] if period is None else f"season_{length}"
    levels = _season_labels(name, length)
    return Factor(cells.steps % length, levels, levels, complete=True)


@functools.lru_cache(maxsize=32)
def _season_labels(name: str, length: int) -> tuple[str, ...]:
    # A lone column is named by the call alone.
    return (f"{name}1", "") if length == 2 else tuple(f"{name}{number}" for number in range(1, length + 1))


@register_term("fourier")
def fourier(cells: Cells, period: Any = None, K: Any = None) -> Columns:
    """`K` pairs of cosines and sines. The period need not be whole; several periods take a `K` each."""
    periods, orders = several(period) or (None,), [count(each, "K") for each in several(K)]
    if len(orders) != len(periods):
        raise FormulaError("fourier() needs `K`, the number of pairs, for each period. Write fourier(K = 2).")
    check_columns(2 * sum(orders), "Lower K.")
    parts = []
    for length, names, waves in _layout(tuple(_period(cells, each, "fourier()") for each in periods), tuple(orders)):
        phases = cells.steps % length.numerator
        if length.numerator * len(waves) <= _TABLE_NUMBERS:
            parts.append(Columns(_table(length, waves).take(phases, axis=1), names))
        else:
            parts.append(Columns(_waves(phases, length, waves), names))
    if len(parts) == 1:
        return parts[0]
    return Columns(
        np.concatenate([part.values for part in parts]), tuple(name for part in parts for name in part.names)
    )


Waves = tuple[tuple[int, bool], ...]  # the harmonic of each column, and whether it is the sine


@functools.lru_cache(maxsize=32)
def _layout(periods: tuple[Fraction, ...], orders: tuple[int, ...]) -> list[tuple[Fraction, tuple[str, ...], Waves]]:
    """The columns of each period, without repeated frequencies or the sine that is always zero."""
    layout, seen = [], set[Fraction]()
    for period, order in zip(periods, orders):
        if 2 * order > period:
            raise FormulaError(f"K can be at most half the period, {period // 2} here, not {order}.")
        harmonics = [k for k in range(1, order + 1) if k / period not in seen]
        seen.update(k / period for k in harmonics)
        waves = tuple((k, sine) for k in harmonics for sine in (False, True) if not (sine and 2 * k == period))
        if waves:
            layout.append((period, tuple(f"{'S' if sine else 'C'}{k}_{round(period)}" for k, sine in waves), waves))
    return layout


@functools.lru_cache(maxsize=8)
def _table(period: Fraction, waves: Waves) -> Array:
    return _waves(np.arange(period.numerator), period, waves)


def _waves(phases: Array, period: Fraction, waves: Waves) -> Array:
    """Whole turns are taken off before the sine, which keeps late times as exact as early ones."""
    columns = []
    for harmonic, sine in waves:
        turns = (phases * float(harmonic * period.denominator)) % period.numerator / period.numerator
        column = (np.sin if sine else np.cos)(2 * np.pi * turns)
        columns.append(np.where(np.abs(column) < 1e-15, 0, column))  # or rounding noise could pass for a predictor
    return np.stack(columns)


def _period(cells: Cells, period: Any, what: str) -> Fraction:
    calendar = cells.calendar
    calendar.require_regular(what)
    steps = calendar.season[0] if period is None else period_steps(period, calendar)
    if period is None and steps < 2:
        raise FormulaError(
            f"Data with a step of {calendar.describe()} have no default season. Give the period in steps, as in "
            "season(12), or give the time as dates or Periods."
        )
    if not 2 <= steps < 2**31:
        raise FormulaError(f"A period must be from 2 steps to two billion, but this one is {float(steps):g}.")
    return steps
