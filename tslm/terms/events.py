"""Interventions."""

from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.errors import FormulaError
from tslm.terms.cells import Cells
from tslm.terms.registry import register_term
from tslm.terms.values import several


@register_term("spike")
def spike(cells: Cells, at: Any) -> Array:
    """1 at the given times, else 0. Several times share the one column, and some of them may lie ahead."""
    spans = [cells.locate(time) for time in several(at)]
    if not any(cells.covers(first, last) for first, last in spans):
        raise FormulaError(f"The spike is outside the data. {cells.extent}")
    if any(first % 1 or first > last for first, last in spans):
        raise FormulaError(
            f"A spike falls between two of the data's times (step: {cells.calendar.describe()}). {cells.extent}"
        )
    firsts, lasts = (np.sort(np.array(each, np.int64)) for each in zip(*spans))
    return (firsts.searchsorted(cells.steps, "right") > lasts.searchsorted(cells.steps)).astype(float)


@register_term("step")
def step(cells: Cells, start: Any, end: Any = None) -> Array:
    """1 from `start` on, or from `start` to `end` with both included. The end may lie ahead."""
    first, through = cells.locate(start)
    last = np.inf if end is None else cells.locate(end)[1]
    if not cells.covers(first, max(first, through)):
        raise FormulaError(f"The step starts outside the data. {cells.extent}")
    if last < first:
        raise FormulaError("The step ends before it starts.")
    return ((cells.steps >= first) & (cells.steps <= last)).astype(float)
