"""An expression's value on every row of a frame, with no model."""

from typing import Any

from tslm.arrays import Array
from tslm.data.arrange import arrange
from tslm.data.frames import Frame
from tslm.data.panel import Panel, build_panel
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.design.binder import Binder
from tslm.design.history import History
from tslm.errors import FormulaError
from tslm.formula.nodes import Name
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


def measure(frame: Frame, text: Any) -> tuple[Windows, Array]:
    """The frame's series, and the values of a column or of an expression such as `log(Sales)`."""
    from tslm.formula.parser import parse_expression

    node = Name(str(text)) if str(text) in frame.names else parse_expression(text)
    history = plain_history(build_panel(arrange(frame), [name for name in frame.measured if name in node.names]))
    binder = Binder(str(text), {}, history, frame.names)
    expression = binder.bind(node)
    with binder.errors_at(node):
        if not varies(value := expression.evaluate(binder.probe())):
            raise FormulaError("A column, or an expression of columns, is needed here.")
        numbers(one_column(value))
    return history.windows, evaluate_rows(expression, history)
