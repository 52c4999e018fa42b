"""The trend, with changes of slope."""

from typing import Any

import numpy as np

from tslm.errors import FormulaError
from tslm.formula.deparse import format_number
from tslm.terms.cells import Cells
from tslm.terms.registry import register_term
from tslm.terms.values import CountedName, check_columns, name_at, several, stack


@register_term("trend")
def trend(cells: Cells, knots: Any = None, origin: Any = None) -> Any:
    """1 at each series' first time (or at `origin`), then 2, 3, … Each knot adds a change of slope."""
    start = cells.origin if origin is None else cells.locate(origin)[0]
    columns: dict[Any, Any] = {"trend": (cells.steps - (start - 1)).astype(float)}
    check_columns(len(several(knots)) + 1)
    for knot in several(knots):
        step = cells.locate(knot)[0]
        if not cells.covers(step, step):
            shown = format_number(knot) if isinstance(knot, float) else knot
            raise FormulaError(f"The knot {shown} is outside the data. {cells.extent}")
        name = CountedName("trend_", step)
        columns[name if origin is None else name_at(name, float(start))] = np.maximum(cells.steps - step, 0).astype(
            float
        )
    return stack(columns) if len(columns) > 1 else columns["trend"]
