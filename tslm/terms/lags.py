"""Lags and differences, taken in time within each series."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import collapse
from tslm.calendars.spans import Span, span_of
from tslm.data.columns import Factor, missing_mark, values_of, with_values
from tslm.errors import FormulaError
from tslm.terms.arithmetic import add
from tslm.terms.cells import Cells, Expression
from tslm.terms.registry import register_term
from tslm.terms.values import check_columns, count, elementwise, number, numbers, one_column, several, stack, varies


@register_term("lag")
def lag(cells: Cells, x: Expression, n: Any = 1, default: Any = None) -> Any:
    """`x` as it was `n` steps earlier. Several `n` give a column each. Before the series starts it is `default`."""
    check_columns(len(several(n)))
    lags = [_span(cells, each, "n", least=0) for each in several(n)]
    if not lags:
        raise FormulaError("`n` is empty. Give the steps to go back, as in lag(x, 1:3).")
    if len(lags) == 1:
        return _earlier(cells, x, lags[0], default)
    return stack({str(span.count): numbers(one_column(_earlier(cells, x, span, default))) for span in lags})


@register_term("difference")
def difference(cells: Cells, x: Expression, lag: Any = 1, differences: float = 1) -> Any:
    """`x` minus its value `lag` steps earlier, taken `differences` times."""
    span, order = _span(cells, lag, "lag", least=1), count(differences, "differences")
    if order > 10:
        raise FormulaError("`differences` can be at most 10.")
    weights = [float((-1) ** back * math.comb(order, back)) for back in range(order + 1)]
    return add(
        *(elementwise(np.multiply, _earlier(cells, x, span.repeated(back)), each) for back, each in enumerate(weights))
    )


def _span(cells: Cells, value: Any, name: str, least: int) -> Span:
    calendar = cells.calendar
    calendar.require_regular("A lag")
    if isinstance(value, float) and value < 0:
        raise FormulaError("A lag cannot be negative: later values are not known. Put a lead in a column of the data.")
    if isinstance(value, str) and calendar.steps_in(value) >= calendar.steps_in("day"):
        calendar.require_clock()
    span = span_of(calendar, value) if isinstance(value, str) else Span(count(value, name, least))
    steps = count(span.count, name, least)
    limits.check(cells.lag + steps, limits.HORIZON, "This goes back {} steps", "Use a shorter lag.", FormulaError)
    return span


def _earlier(cells: Cells, x: Expression, span: Span, default: Any = None) -> Any:
    """A span whose steps vary is one lag at some times and another at others."""
    if not span.varies:
        return _steps_earlier(cells, cells.back(span.count), x, default)
    lags = span.lags(cells.calendar, cells.steps)
    first, *others = np.unique(lags).tolist()
    value = _steps_earlier(cells, cells.back(first, span), x, default)
    for steps in others:
        other = _steps_earlier(cells, cells.back(steps, span), x, default)
        if isinstance(value, Factor):
            value = replace(value, levels=tuple(dict.fromkeys(value.levels + other.levels)))
            other = replace(value, values=other.recoded(value.labels))
        value = with_values(value, np.where(lags == steps, values_of(other), values_of(value)))
    return value


def _steps_earlier(cells: Cells, then: Cells, x: Expression, default: Any) -> Any:
    cells.log.lags += 1
    limits.check(
        cells.log.lags, 2 * limits.COLUMNS, "These nested lags need {} evaluations", "Nest fewer.", FormulaError
    )
    value = x.evaluate(then)
    if not varies(value):
        raise FormulaError("Only a column or a term has earlier values.")
    if default is not None and default == default and isinstance(value, Factor):
        raise FormulaError("`default` is only for numbers.")
    first = collapse(cells.source.windows.first[cells.batch.ids, None])
    if then.steps.min() >= first.max():
        return value
    fill = missing_mark(value) if default is None or default != default else number(default, "default")
    return with_values(value, np.where(then.steps < first, fill, values_of(value)))
