"""An expression's value on every row of a frame, with no model."""

from typing import Any

import numpy as np

from tslm.arrays import Array
from tslm.calls import note
from tslm.data.arrange import arrange
from tslm.data.frames import Frame
from tslm.data.panel import Panel, build_panel
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.design.binder import Binder
from tslm.design.history import History
from tslm.errors import DataError, FormulaError, counted
from tslm.formula.nodes import Name, Node
from tslm.terms.cells import Expression, Memory
from tslm.terms.values import numbers, one_column, varies


def plain_history(panel: Panel) -> History:
    return History(Schema.of(panel), Memory(panel.first, {}), Windows.whole(panel), None)


def evaluate_rows(expression: Expression, history: History) -> Array:
    """A numeric expression as a long array of the windows' rows."""
    long = history.windows.blank()
    for cells in history.all_cells():
        history.windows.store(long, cells.batch, numbers(expression.evaluate(cells)))
    return long


def measure(frame: Frame, *texts: Any) -> tuple[Windows, list[Array]]:
    """The frame's series, and the values of columns or of expressions such as `log(Sales)`."""
    nodes = [_node(frame, text) for text in texts]
    used = [name for name in frame.measured if any(name in node.names for node in nodes)]
    history = plain_history(build_panel(arrange(frame), used))
    return history.windows, [
        _values(node, Binder(str(text), {}, history, frame.names), history) for text, node in zip(texts, nodes)
    ]


def measure_finite(frame: Frame, *texts: Any) -> tuple[Windows, list[Array]]:
    windows, measured = measure(frame, *texts)
    return windows, [only_finite(windows, text, values) for text, values in zip(texts, measured)]


def only_finite(windows: Windows, text: Any, values: Array) -> Array:
    """For statistics, which one infinite value would spoil. A series that has one is left with no values."""
    if np.isnan(values).all():
        raise DataError(f"`{text}` has no values: it is missing at every time.")
    if not (infinite := np.isinf(values)).any():
        return values
    spoilt, time = np.logical_or.reduceat(infinite, windows.offsets), windows.steps()[infinite.argmax()]
    place = windows.panel.calendar.label(time) + windows.panel.keys.naming(int(spoilt.argmax()))
    problem = f"`{text}` is infinite at {place}. For the log of 0, use log(x + 1); or make such values missing."
    if spoilt.all():
        raise DataError(problem)
    note(f"{problem} The result is NaN for {counted(int(spoilt.sum()), 'series')}.")
    return np.where(spoilt.repeat(windows.counts), np.nan, values)


def _node(frame: Frame, text: Any) -> Node:
    if str(text) in frame.names:
        return Name(str(text))
    from tslm.formula.parser import parse_expression

    return parse_expression(text)


def _values(node: Node, binder: Binder, history: History) -> Array:
    expression = binder.bind(node)
    with binder.errors_at(node):
        if not varies(value := expression.evaluate(binder.probe())):
            raise FormulaError("A column, or an expression of columns, is needed here.")
        numbers(one_column(value))
    return evaluate_rows(expression, history)
