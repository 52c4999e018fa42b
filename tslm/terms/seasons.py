"""Seasonal dummies and Fourier terms."""

import functools
from fractions import Fraction
from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.cycles import Cycle, counted_cycle, cycle_of, default_period
from tslm.data.columns import Factor
from tslm.errors import FormulaError
from tslm.terms.cells import Cells
from tslm.terms.registry import register_term
from tslm.terms.values import Columns, check_columns, count, number, several

_TABLE_NUMBERS = 2**20


@register_term("season")
def season(cells: Cells, period: Any = None) -> Factor:
    """A dummy for each season but the first. The default period is the year, the week for daily data, or the day."""
    cycle = read_cycle(cells.calendar, period, "season()")
    if cycle.seasons is None:
        cure = "fourier(K = 3)" if period is None else f"fourier({period!r}, K = 3)".replace("'", '"')
        raise FormulaError(
            f"The period is {float(cycle.length):.6g} steps, which is not whole. Use {cure} instead of season()."
        )
    check_columns(cycle.seasons, "Use fourier() for a long period.")
    name = default_period(cells.calendar) if period is None else f"season_{cycle.seasons}"
    levels = _season_labels(name, cycle.seasons)
    return Factor(cycle.season_of(cells.steps), levels, levels, complete=True)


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
    cycles, parts = [read_cycle(cells.calendar, each, "fourier()") for each in periods], []
    for cycle, (names, waves) in zip(cycles, _layout(tuple(each.length for each in cycles), tuple(orders))):
        if not waves:
            continue
        phases = cycle.position(cells.steps) % cycle.turn.numerator
        if phases.dtype.kind == "i" and cycle.turn.numerator * len(waves) <= _TABLE_NUMBERS:
            parts.append(Columns(_table(cycle.turn, waves).take(phases, axis=1), names))
        else:
            parts.append(Columns(_waves(phases, cycle.turn, waves), names))
    if len(parts) == 1:
        return parts[0]
    return Columns(
        np.concatenate([part.values for part in parts]), tuple(name for part in parts for name in part.names)
    )


Waves = tuple[tuple[int, bool], ...]  # the harmonic of each column, and whether it is the sine


@functools.lru_cache(maxsize=32)
def _layout(periods: tuple[Fraction, ...], orders: tuple[int, ...]) -> list[tuple[tuple[str, ...], Waves]]:
    """The columns of each period, without repeated frequencies or the sine that is always zero."""
    layout, seen = [], set[Fraction]()
    for period, order in zip(periods, orders):
        if 2 * order > period:
            raise FormulaError(f"K can be at most half the period, {period // 2} here, not {order}.")
        harmonics = [k for k in range(1, order + 1) if k / period not in seen]
        seen.update(k / period for k in harmonics)
        waves = tuple((k, sine) for k in harmonics for sine in (False, True) if not (sine and 2 * k == period))
        layout.append((tuple(f"{'S' if sine else 'C'}{k}_{round(period)}" for k, sine in waves), waves))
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


def read_cycle(calendar: Calendar, period: Any, what: str) -> Cycle:
    """The cycle of a `period` argument: the default one, a span as text, or a count of steps."""
    calendar.require_regular(what)
    if period is None:
        cycle = counted_cycle(Fraction(1)) if calendar.tick == "count" else cycle_of(calendar, default_period(calendar))
    elif isinstance(period, str):
        cycle = cycle_of(calendar, period)
    else:
        cycle = counted_cycle(Fraction(number(period, "period")).limit_denominator(10**9))
    if not 2 <= (length := float(cycle.length)) < 2**31:
        raise FormulaError(
            f"A period must be from 2 steps to two billion, but this one is {length:g}."
            if period is not None
            else f"Data with a step of {calendar.describe()} have no default season. Give the period in steps, as in "
            "season(12), or give the time as dates or Periods."
        )
    return cycle
