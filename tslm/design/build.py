"""Build a Design: bind each variable, and code and name the terms as `lm` does."""

import itertools
import math

from tslm import limits
from tslm.calls import note
from tslm.data.columns import Factor, Logical
from tslm.data.labels import not_numbers, numbers_as_text
from tslm.design.binder import Binder
from tslm.design.design import INTERCEPT, Design, DesignTerm, Kind, Variable, kind_of
from tslm.design.expressions import ReadResponse
from tslm.formula.algebra import Expansion, expand
from tslm.formula.deparse import deparse
from tslm.formula.nodes import Formula, Node, bare
from tslm.terms.cells import RESPONSE
from tslm.terms.values import Columns, CountedName, numbers, one_column, varies

WEIGHTS = -1


def build_design(formula: Formula, weights: Formula | None, binder: Binder) -> Design:
    """The right side, bound to the history of a binder that has the response already."""
    history, response = binder.history, binder.history.modelled
    assert response is not None
    panel = history.windows.panel
    binder.stand_ins = {response.node: ReadResponse(False), bare(formula.response): ReadResponse(True)}
    dot = [name for name in panel.columns if name not in formula.response.names]
    expanded = expand(formula, dot if "." in formula.names else ())
    used = {*expanded.offsets, *itertools.chain(*expanded.terms)}
    variables = {}
    for number, node in enumerate(expanded.variables):
        if number not in used:
            binder.bind(node)  # a misspelt name is an error even where it is only taken away
            continue
        variables[number] = _variable(binder, node, expanded.labels[number])
        if (RESPONSE, ()) in variables[number].reads:
            message = (
                f"`{response.name}` is the response, so it cannot predict itself. Use earlier values: "
                f"lag({response.name})."
            )
            raise formula.error(message, node)
    for number, node in expanded.powered:
        if number in used and variables[number].kind is Kind.NUMBERS:
            note(
                f"In a formula `{deparse(node)}` is just `{expanded.labels[number]}`, as in R. For a power, "
                f"write I({deparse(node)})."
            )
    if weights is not None:
        binder.text = weights.text
        variables[WEIGHTS] = _variable(binder, weights.response, f"weights {deparse(weights)}", plain=True)
    terms, column_names = _coded_terms(formula, expanded, variables)
    weight = None if weights is None else WEIGHTS
    return Design(
        history.memory,
        variables,
        terms,
        expanded.intercept,
        expanded.offsets,
        weight,
        column_names,
        binder.levels,
    )


def _variable(binder: Binder, node: Node, label: str, plain: bool = False) -> Variable:
    expression, cells = binder.bind(node), binder.probe()
    value = expression.evaluate(cells)
    if not varies(value):
        raise binder.error(
            "This is a constant, not a column. A predictor must be in the data; `env` is for settings.", node
        )
    names: tuple[str | CountedName, ...] = ("",)
    is_text = isinstance(value, Factor) and value.column and not value.order
    with binder.errors_at(node):
        if plain:
            value = numbers(one_column(value))
        elif is_text and deparse(node) not in binder.history.schema.levels and numbers_as_text(value.labels):
            raise not_numbers(value.labels, value.column)
    if isinstance(value, Factor):
        expression = binder.levelled(expression, node, value)
        names = value.levels if value.complete else expression.evaluate(binder.probe()).levels
    elif isinstance(value, Logical):
        names = ("FALSE", "TRUE")
    elif isinstance(value, Columns) and len(value.names) > 1:
        names = value.names
    return Variable(label, expression, kind_of(value), names, frozenset(cells.log.reads))


def _coded_terms(
    formula: Formula, expanded: Expansion, variables: dict[int, Variable]
) -> tuple[tuple[DesignTerm, ...], tuple[tuple[str | CountedName, ...], ...]]:
    """A factor has a baseline in a term if the rest of that term lies within an earlier one; else a column a level.

    With no intercept, the first factor takes its place and has a column for every level.
    """
    names: list[tuple[str | CountedName, ...]] = [(INTERCEPT,)] if expanded.intercept else []
    terms, earlier, has_constant = [], list[int](), expanded.intercept
    for term in expanded.terms:
        bits, first_levels = sum(1 << number for number in term), []
        for number in term:
            rest = bits & ~(1 << number)
            categorical = variables[number].kind is not Kind.NUMBERS
            first_levels.append(
                int(categorical and has_constant and (not rest or any(rest & ~each == 0 for each in earlier)))
            )
            has_constant = has_constant or categorical
        earlier.append(bits)
        pieces = [
            [(":" * (position > 0) + variables[number].label, name) for name in variables[number].names[first:]]
            for position, (number, first) in enumerate(zip(term, first_levels))
        ]
        width = len(names) + math.prod(map(len, pieces))
        if width > limits.COLUMNS:
            message = (
                f"With `{expanded.label(term)}` the model has {width:,} columns, past the limit of {limits.COLUMNS:,}."
            )
            raise formula.error(f"{message} Use fewer levels or interactions.", expanded.variables[term[-1]])
        terms.append(
            DesignTerm(
                expanded.label(term), expanded.written(term), term, tuple(first_levels), slice(len(names), width)
            )
        )
        names += [sum(reversed(combination), ()) for combination in itertools.product(*reversed(pieces))]
    return tuple(terms), tuple(names)
