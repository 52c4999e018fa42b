"""Split the left side of a formula into the response and the chain that transforms it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tslm.calendars.spans import Route
from tslm.data.columns import Times
from tslm.design.binder import Binder
from tslm.design.expressions import Constant
from tslm.design.history import History
from tslm.design.response import Adjustment, Response
from tslm.errors import FormulaError
from tslm.formula.deparse import deparse
from tslm.formula.nodes import Binary, Call, Name, Node, Prefix, Sum, bare
from tslm.terms.registry import FormulaFunction
from tslm.terms.values import number, numbers, one_column
from tslm.transforms import (
    Affine,
    Exp,
    Log,
    MirroredPower,
    Power,
    Step,
    Transformation,
    box_cox_steps,
    log_steps,
)


def _positive(value: Any, name: str) -> float:
    if number(value, name) <= 0 or value == 1:
        raise FormulaError(f"`{name}` must be positive and not 1.")
    return value


def _nonzero(value: Any) -> float:
    if number(value, "the constant") == 0 or not math.isfinite(1 / value):
        raise FormulaError("With 0 here the transformation cannot be undone.")
    return value


def _power(power: Any) -> list[Step]:
    return [Power(_nonzero(power), signed=power % 2 == 1)]


_FUNCTIONS: dict[str, Callable[..., list[Step]]] = {
    "I": lambda: [],
    "as.numeric": lambda: [],
    "log": lambda base=math.e: log_steps(_positive(base, "base")),
    "log2": lambda: log_steps(2),
    "log10": lambda: log_steps(10),
    "log1p": lambda: [Log(plus_one=True)],
    "exp": lambda: [Exp()],
    "expm1": lambda: [Exp(), Affine(shift=-1)],
    "sqrt": lambda: [Power(0.5)],
    "box_cox": lambda lambda_: box_cox_steps(number(lambda_, "lambda")),
}
# By the operator, and whether the response is on its left.
_OPERATORS: dict[tuple[str, bool], Callable[[Any], list[Step]]] = {
    ("*", True): lambda factor: [Affine(_nonzero(factor))],
    ("*", False): lambda factor: [Affine(_nonzero(factor))],
    ("/", True): lambda divisor: [Affine(1 / _nonzero(divisor))],
    ("/", False): lambda dividend: [*_power(-1.0), Affine(_nonzero(dividend))],
    ("^", True): _power,
    ("^", False): lambda base: [Affine(math.log(_positive(base, "the base"))), Exp()],
}


def bind_response(binder: Binder, written: Node) -> Response:
    node, steps = bare(written), list[Step | Adjustment]()
    marks = [each for each in node.walk() if _is_mark(each)]
    if marks:
        node, steps = _peel_to_mark(binder, node, marks)
    while not marks and (peeled := _peel(binder, node)):
        node, steps = bare(peeled[0]), [*peeled[1], *steps]
    expression = binder.bind(node)
    columns = tuple(name for name in binder.history.windows.panel.columns if name in node.names)
    cells = binder.probe()
    value = expression.evaluate(cells)
    if not columns or isinstance(value, Times):
        raise binder.error("The response must be a measured column, not a constant, a key or the time.", node)
    if (
        not marks
        and len(columns) == 1
        and isinstance(node, Call)
        and sum(isinstance(each, Name) and each.name in columns for each in node.walk()) == 1
    ):
        raise binder.error(
            f"{node.name}() cannot be undone, so forecasts of `{columns[0]}` could not be recovered. Compute it as a "
            "column, or give its inverse with new_transformation().",
            node,
        )
    if binder.history.memory.learned:
        raise binder.error("The response cannot use a summary of the training data. Pass the number in `env`.", node)
    with binder.errors_at(node):
        numbers(one_column(value))
    name = node.name if isinstance(node, Name) else deparse(node)
    reads = _adjustments_read(binder, steps, columns)
    response = Response(name, node, expression, tuple(steps), deparse(bare(written)), columns, binder.levels, reads)
    _check_inverses(binder, response, written)
    return _with_signs(response, binder.history)


def _is_mark(node: Node) -> bool:
    return isinstance(node, Call) and node.name == "resp"


def _peel_to_mark(binder: Binder, node: Node, marks: Sequence[Node]) -> tuple[Node, list[Step | Adjustment]]:
    """What `resp()` holds, and the steps around it."""
    mark, steps = marks[-1], list[Step | Adjustment]()
    if len(marks) > 1 or not (isinstance(mark, Call) and len(mark.arguments) == 1):
        raise binder.error("resp() marks the one response, as in resp(Sales) / Population.", mark)
    binder.stand_ins[mark] = binder.bind(mark.arguments[0].value)
    while node is not mark:
        if (peeled := _peel_adjustment(binder, node, mark) or _peel(binder, node)) is None:
            message = "This cannot be undone. Other columns can only be added to, or multiply or divide, the response."
            raise binder.error(message, node)
        node, steps = bare(peeled[0]), [*peeled[1], *steps]
    return bare(mark.arguments[0].value), steps


def _peel_adjustment(binder: Binder, node: Node, mark: Node) -> tuple[Node, list[Step | Adjustment]] | None:
    """The operand with the mark, and the steps that the others make, if any of them varies."""
    if not (isinstance(node, Sum) or (isinstance(node, Binary) and node.operator in ("*", "/"))):
        return None
    operators = node.signs if isinstance(node, Sum) else ("*", node.operator)
    steps, marked = list[Step | Adjustment](), mark
    for operator, operand in zip(operators, node.children):
        if any(each is mark for each in operand.walk()):
            marked = operand
            steps[:0] = [Affine(-1.0)] if operator == "-" else _power(-1.0) if operator == "/" else []
        else:
            steps.append(Adjustment(operator, operand, binder.bind(operand)))
    varying = any(isinstance(each, Adjustment) and not isinstance(each.expression, Constant) for each in steps)
    return (marked, steps) if varying else None


def _adjustments_read(binder: Binder, steps: Sequence[Step | Adjustment], own: Sequence[str]) -> dict[str, set[Route]]:
    reads: dict[str, set[Route]] = {}
    for step in (each for each in steps if isinstance(each, Adjustment)):
        with binder.errors_at(step.node):
            numbers(one_column(step.expression.evaluate(cells := binder.probe())))
        for name, route in cells.log.reads:
            if name in own:
                raise binder.error("The response cannot be adjusted by its own values.", step.node)
            reads.setdefault(name, set()).add(route)
    return reads


def _peel(binder: Binder, node: Node) -> tuple[Node, list[Step]] | None:
    """The one operand that varies and the steps applied to it, if `node` is an invertible function of one."""
    if isinstance(node, Prefix) and node.operator in "+-":
        return node.operand, [Affine(-1.0)] if node.operator == "-" else []
    operands = [each.value for each in node.arguments] if isinstance(node, Call) else node.children
    bound = [binder.bind(each) for each in operands]
    values = {id(each): value.value for each, value in zip(operands, bound) if isinstance(value, Constant)}
    varying = [each for each in operands if id(each) not in values]
    with binder.errors_at(node):
        if isinstance(node, Sum) and values and varying:
            return _peel_sum(node, values)
        if len(varying) != 1:
            return None
        if isinstance(node, Binary) and (rule := _OPERATORS.get((node.operator, varying[0] is node.left))):
            return varying[0], rule(*values.values())
        return _peel_call(binder, node, varying[0], values) if isinstance(node, Call) else None


def _peel_sum(node: Sum, values: dict[int, Any]) -> tuple[Node, list[Step]]:
    signed = [(1.0 if sign == "+" else -1.0, each) for sign, each in zip(node.signs, node.operands)]
    shift = sum(sign * number(values[id(each)], "the constant") for sign, each in signed if id(each) in values)
    kept = [(sign, each) for sign, each in signed if id(each) not in values]
    lead = kept[0][0]
    rest = Sum(tuple("+" if sign == lead else "-" for sign, _ in kept), tuple(each for _, each in kept), span=node.span)
    return kept[0][1] if len(kept) == 1 else rest, [Affine(lead, shift)]


def _peel_call(binder: Binder, call: Call, operand: Node, values: dict[int, Any]) -> tuple[Node, list[Step]] | None:
    function = binder.function(call)
    if isinstance(function, Transformation) and operand is call.arguments[0].value:
        rest = [(each.name, values[id(each.value)]) for each in call.arguments[1:]]
        named = {name: value for name, value in rest if name}
        return operand, [replace(function, arguments=tuple(value for name, value in rest if not name), named=named)]
    if isinstance(function, FormulaFunction) and function.name in _FUNCTIONS:
        arguments = binder.matched(call, function)[1]
        if arguments.pop("x") is operand:
            return operand, _FUNCTIONS[function.name](**{name: values[id(each)] for name, each in arguments.items()})
    return None


def _check_inverses(binder: Binder, response: Response, written: Node) -> None:
    """A user's inverse that does not undo its transformation would give wrong forecasts with no other sign."""
    if not any(isinstance(step, Transformation) for step in response.steps):
        return
    cells = next(binder.history.all_cells())
    actual, transform = response.actual(cells), response.transform_on(cells)
    transformed = transform.forward(actual)
    usable = np.isfinite(transformed)
    if not np.allclose(
        transform.inverse(transformed)[usable],
        actual[usable],
        1e-5,
        1e-8 * np.abs(actual[usable]).max(initial=0),
    ):
        raise binder.error(
            "The inverse given to new_transformation() does not undo the transformation on these data.", written
        )


def _with_signs(response: Response, history: History) -> Response:
    """Box-Cox forecasts may go below zero only for a series that has been there."""
    if not any(isinstance(step, MirroredPower) for step in response.steps):
        return response
    negative = np.zeros(len(history.windows), bool)
    for cells in history.all_cells():
        given = response.transform_on(cells).signed_input(response.actual(cells))
        negative[cells.batch.ids] = ((given < 0) & cells.batch.mask).any(axis=1)
    return replace(response, negative=negative)
