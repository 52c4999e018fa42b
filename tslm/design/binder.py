"""Bind a syntax tree to training data: resolve names, match arguments, fold constants, and let terms learn."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import spread_to
from tslm.calendars.moments import is_time, moment
from tslm.data.columns import Factor, missing_mark, values_of, with_values
from tslm.data.labels import in_order, label_of
from tslm.data.windows import Batch
from tslm.design.expressions import Apply, Constant, Levelled, Outside, Read
from tslm.design.history import History
from tslm.errors import FormulaError, did_you_mean, listing
from tslm.formula.deparse import deparse
from tslm.formula.nodes import Binary, Call, Construct, Keyword, Name, Node, Number, Parentheses, Prefix, Sum, Text
from tslm.terms.absent import SYNTAX, unknown_function
from tslm.terms.cells import Cells, Expression
from tslm.terms.registry import TERMS, FormulaFunction
from tslm.terms.values import constant, varies

_KEYWORD_VALUES = {"TRUE": True, "FALSE": False, "NULL": None, "Inf": math.inf}
_BUILT_IN_VALUES = {"pi": math.pi, "T": True, "F": False}


class Binder:
    def __init__(self, text: str, env: Mapping[str, Any], history: History, names: Iterable[str]) -> None:
        self.text, self.env, self.history, self.names = text, env, history, dict.fromkeys(names)
        self.stand_ins: dict[Node, Expression] = {}  # the response, wherever the right side names it
        self.levels: dict[str, Factor] = {}
        first = int((history.windows.counts > 0).argmax())
        self._probe = Batch(np.array([first]), history.windows.first[None, first : first + 1], None, True)

    def probe(self) -> Cells:
        """One cell, on which an expression shows its kind and what it reads."""
        return Cells(self.history, self._probe)

    def error(self, message: str, node: Node) -> FormulaError:
        return FormulaError(message).at(self.text, node.span)

    @contextmanager
    def errors_at(self, node: Node) -> Iterator[None]:
        """Makes a FormulaError raised within point at `node`."""
        try:
            yield
        except FormulaError as error:
            raise error.at(self.text, node.span) from None

    def bind(self, node: Node) -> Expression:
        if isinstance(node, Parentheses):
            return self.bind(node.inner)
        for original, stand_in in self.stand_ins.items():
            if type(node) is type(original) and node == original:
                return stand_in
        match node:
            case Name(name):
                return Read(name) if name in self.names else Constant(self._outside_value(node))
            case Call():
                return self._call(node)
            case Number(value) | Text(value):
                return Constant(value)
            case Keyword(word):
                return Constant(_KEYWORD_VALUES.get(word, math.nan))
            case Sum(signs, operands):
                return self._apply(node, TERMS["+"], list(operands), {}, signs=Constant(signs))
            case Prefix("+" | "-" as sign, operand):
                return self._apply(node, TERMS["+"], [operand], {}, signs=Constant((sign,)))
            case Construct(kind) | Binary("$" | "@" as kind):
                raise self.error(SYNTAX[kind], node)
        assert isinstance(node, Prefix | Binary)
        if node.operator not in TERMS:
            raise self.error(f"There is no operator `{node.operator}` in formulas.", node)
        return self._apply(
            node, TERMS[node.operator], *TERMS[node.operator].match([(None, each) for each in node.children])
        )

    def function(self, call: Call) -> FormulaFunction | Any:
        """What a call names. A column of the same name does not hide it."""
        name = call.name
        if name is None:
            raise self.error(
                "Only a name can be called. A `*` or `+` may be missing before the parenthesis.", call.function
            )
        if callable(self.env.get(name)):
            return self.env[name]
        if name not in TERMS or name == "+":
            known = [each for each in (*TERMS, *self.env) if each[0].isalpha()]
            raise self.error(unknown_function(name, known), call.function)
        return TERMS[name]

    def matched(self, call: Call, term: FormulaFunction) -> tuple[list[Node], dict[str, Node]]:
        with self.errors_at(call):
            return term.match([(argument.name, argument.value) for argument in call.arguments])

    def levelled(self, expression: Expression, node: Node, probed: Factor, declared: bool = True) -> Expression:
        """Categories with the levels that the training data have. Unused ones keep their numbers if `declared`."""
        if probed.complete:
            return expression
        label = deparse(node)
        levels = self.history.schema.levels.get(label)
        if levels is None:
            self.levels[label] = probed if isinstance(expression, Read) else self._used_levels(expression, node)
            levels = self.levels[label].levels
        self._check_level_count(len(levels), node)
        labels = tuple(map(label_of, levels))
        return Levelled(expression, label, labels, probed.order if declared and probed.order else labels)

    def _call(self, call: Call) -> Expression:
        function = self.function(call)
        if isinstance(function, FormulaFunction):
            unnamed, named = self.matched(call, function)
            bound = self._apply(call, function, unnamed, named)
            if function.function is not TERMS["factor"].function:
                return bound
            # factor() fixes its levels at once, so that as.numeric(factor(x)) means the same on new data.
            declared = "levels" in named or function.name == "as.factor"  # R's factor(x) drops unused levels
            return self.levelled(bound, call, bound.evaluate(self.probe()), declared)
        arguments = tuple((argument.name, self.bind(argument.value)) for argument in call.arguments)
        outside = Outside(function, arguments, self.text, call.span)
        values = [each.value for _, each in arguments if isinstance(each, Constant)]
        return Constant(self._constant(outside.call(values), call)) if len(values) == len(arguments) else outside

    def _apply(
        self, node: Node, term: FormulaFunction, unnamed: list[Node], named: dict[str, Node], **fixed: Expression
    ) -> Expression:
        arguments = {name: self.bind(each) for name, each in named.items()} | fixed
        call = Apply(term, tuple(map(self.bind, unnamed)), arguments, self.text, node.span)
        folds = all(isinstance(each, Constant) for each in (*call.unnamed, *arguments.values()))
        if term.learn is not None:
            given = [*call.unnamed, *(arguments[each.name] for each in term.parameters if each.name in arguments)]
            if given and not varies(given[0].evaluate(self.probe())):
                raise self.error(f"{term.name}() needs a column.", node)
            return self._taught(replace(call, label=deparse(node)))
        if folds and term.built_in and ("x" in arguments or not term.takes_cells):
            value = call.evaluate(self.probe())
            return call if varies(value) else Constant(value)
        return call

    def _taught(self, call: Apply) -> Apply:
        assert call.term.learn is not None
        if call.label in self.history.memory.learned:
            return call
        learned = None
        # Where no window has rows, as in a partition of short series, one cell shows the shape of what is learned.
        for cells in self.history.all_cells() if self.history.windows.counts.any() else [self.probe()]:
            unnamed = [_training_values(each, cells) for each in call.unnamed]
            named = {name: _training_values(each, cells) for name, each in call.named.items()}
            own = np.asarray(call.run(call.term.learn, *unnamed, **named), float)
            own = own.reshape(len(own), -1)
            if learned is None:
                learned = np.full((len(self.history.windows), own.shape[1]), np.nan)
            learned[cells.batch.ids] = own
        assert learned is not None
        self.history.memory.learned[call.label] = learned
        return call

    def _used_levels(self, expression: Expression, node: Node) -> Factor:
        of_batches = []
        for cells in self.history.all_cells():
            factor = _training_values(expression, cells)
            if isinstance(factor, Factor):
                used = np.bincount(factor.values[factor.values >= 0], minlength=len(factor.levels)) > 0
                self._check_level_count(int(used.sum()), node)
                of_batches.append((factor, [level for level, present in zip(factor.levels, used) if present]))
        return merge_levels(of_batches)

    def _check_level_count(self, count: int, node: Node) -> None:
        if count > limits.COLUMNS:
            cure = "If these are numbers or dates, convert the column; otherwise group the levels."
            raise self.error(f"This has {count:,} levels, past the limit of {limits.COLUMNS:,} columns. {cure}", node)

    def _outside_value(self, node: Name) -> Any:
        name = node.name
        if name in self.env and not callable(self.env[name]):
            return self._constant(self.env[name], node)
        if name in _BUILT_IN_VALUES:
            return _BUILT_IN_VALUES[name]
        if name == ".":
            raise self.error(
                "`.` stands for the other columns only as a term, not inside a call or as the response.", node
            )
        hint = did_you_mean(name, [*self.names, *self.env])
        if name in ("trend", "season") or (not hint and name in TERMS and TERMS[name].takes_cells):
            hint = f" Did you mean `{name}()`?"
        outside = "" if hint else f" An outside value goes in `env`: env={{{name!r}: ...}}."
        raise self.error(f"There is no column `{name}`.{hint} The data have: {listing(self.names)}.{outside}", node)

    def _constant(self, value: Any, node: Node) -> Any:
        """A Python value as a formula's constant."""
        if value is None or isinstance(value, str):
            return value if value is None else str(value)
        if isinstance(value, bool | np.bool_):
            return bool(value)
        if isinstance(value, numbers.Real):
            return float(value)
        if is_time(value):
            return moment(value)
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return self._constant(value[()], node)
        if isinstance(value, list | tuple | range | set | frozenset) or getattr(value, "ndim", 0) == 1:
            if len(value) > limits.VECTOR_LENGTH:
                raise self.error(
                    f"This has more values than the limit of {limits.VECTOR_LENGTH:,}. Put them in a column.", node
                )
            values = [self._constant(each, node) for each in value]
            if not any(isinstance(each, tuple) or each is None for each in values):
                return constant(values)
        raise self.error(
            f"A formula cannot use this {type(value).__name__}. Pass a number, text, a time or a list of them.", node
        )


def _training_values(expression: Expression, cells: Cells) -> Any:
    """The value on the whole grid, and missing outside each window's rows."""
    value = expression.evaluate(cells)
    if not varies(value):
        return value
    values = values_of(value)
    if cells.batch.present is None:
        return with_values(value, spread_to(values, (*values.shape[:-1], cells.batch.shape[1])))
    return with_values(value, np.where(cells.batch.present, values, missing_mark(value)))


def merge_levels(parts: Iterable[tuple[Factor, Iterable[Any]]]) -> Factor:
    """The levels that parts of the data use, as an empty Factor: in their declared order, else sorted."""
    declared: dict[Any, None] = {}
    used: set[Any] = set()
    for factor, levels in parts:
        declared.update(dict.fromkeys(factor.order))
        used.update(levels)
    first = tuple(level for level in declared if level in used)
    return Factor(np.zeros(0, int), first + in_order(used - set(first)), tuple(declared))
