"""Calls in a formula that set a model's options and make no columns, such as `pdq()`."""

from collections.abc import Collection
from typing import Any

from tslm.design.binder import Binder
from tslm.design.expressions import Constant
from tslm.formula.nodes import Call, Formula, Node
from tslm.terms.registry import FormulaFunction


def special_calls(formula: Formula, names: Collection[str]) -> tuple[dict[str, Call], list[tuple[str, Node]]]:
    """The calls with these names, and the formula's other summands with their signs."""
    calls, rest = dict[str, Call](), list[tuple[str, Node]]()
    for sign, node in formula.summands():
        if isinstance(node, Call) and node.name in names and node.name not in calls and sign == "+":
            calls[str(node.name)] = node
        else:
            rest.append((sign, node))
    for node in (each for _, operand in rest for each in operand.walk()):
        if isinstance(node, Call) and node.name in names:
            raise formula.error(f"{node.name}() can only be added, and only once.", node)
    return calls, rest


def evaluated(special: FormulaFunction, call: Call | None, binder: Binder) -> Any:
    """The special's value for the call's arguments, or for its defaults if there is no call."""
    if call is None:
        return special.function()
    values = {}
    for parameter, node in binder.matched(call, special)[1].items():
        if not isinstance(bound := binder.bind(node), Constant):
            raise binder.error(f"`{parameter}` must be a constant, which does not depend on a column.", node)
        values[parameter] = bound.value
    with binder.errors_at(call):
        return special.function(**values)
