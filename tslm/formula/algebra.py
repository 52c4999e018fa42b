"""R's term algebra: expand the right side of a formula into terms, in `lm`'s order."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tslm import limits
from tslm.formula.deparse import deparse
from tslm.formula.nodes import Binary, Call, Formula, Keyword, Name, Node, Number, Parentheses, Prefix, Sum, Text, bare

_INTERACTIONS = frozenset({":", "*", "/", "%in%"})


@dataclass(frozen=True)
class Expansion:
    """A right side, expanded. A term or an offset refers to `variables` by position."""

    variables: tuple[Node, ...]
    labels: tuple[str, ...]
    terms: tuple[tuple[int, ...], ...]
    offsets: tuple[int, ...]
    intercept: bool
    # Lone variables under `^`, where the power does nothing, with that power's node.
    powered: tuple[tuple[int, Node], ...]

    def label(self, term: tuple[int, ...]) -> str:
        return ":".join(self.labels[variable] for variable in term)

    def written(self, term: tuple[int, ...]) -> str:
        plain = [isinstance(self.variables[variable], Name | Call) for variable in term]
        return ":".join(self.labels[at] if is_plain else f"({self.labels[at]})" for at, is_plain in zip(term, plain))


def expand(formula: Formula, dot: Sequence[str] = ()) -> Expansion:
    """The formula's terms, with `.` standing for the columns in `dot`."""
    return _expand(formula, formula.text, tuple(dot))


@functools.lru_cache(maxsize=64)
def _expand(formula: Formula, text: str, dot: tuple[str, ...]) -> Expansion:
    """`text` is in the cache's key because equal formulas may have different spans."""
    expander = _Expander(formula, dot)
    bit_sets = [] if formula.predictors is None else expander.terms_of(formula.predictors)
    variables = tuple(expander.variables.values())
    offsets = tuple(at for at, node in enumerate(variables) if isinstance(node, Call) and node.name == "offset")
    terms = [_members(term) for term in sorted(bit_sets, key=int.bit_count)]
    for term in terms:
        if len(term) > 1 and (inside := set(term) & set(offsets)):
            raise formula.error("An offset cannot be part of an interaction. Add it with `+`.", variables[min(inside)])
    return Expansion(
        variables,
        tuple(expander.variables),
        tuple(term for term in terms if term[0] not in offsets),
        offsets,
        expander.intercept,
        tuple(expander.powered),
    )


def _members(term: int) -> tuple[int, ...]:
    members = []
    while term:
        members.append((term & -term).bit_length() - 1)
        term &= term - 1
    return tuple(members)


def _union(terms: Iterable[int]) -> int:
    union = 0
    for term in terms:
        union |= term
    return union


class _Expander:
    """A term here is an int with a bit for each variable, numbered in order of first appearance."""

    def __init__(self, formula: Formula, dot: Sequence[str]) -> None:
        self.formula = formula
        self.dot = dot
        self.variables: dict[str, Node] = {}
        self.positions: dict[str, int] = {}
        self.powered: list[tuple[int, Node]] = []
        self.intercept = True
        self.adding = True

    def terms_of(self, node: Node) -> list[int]:
        match node:
            case Parentheses(inner) | Prefix("+", inner):
                return self.terms_of(inner)
            case Prefix("-", operand):
                self._removed(operand)
                return []
            case Sum(signs, operands):
                return self._sum(signs, operands)
            case Binary("^", left, right):
                return self._power(node, self.terms_of(left), bare(right))
            case Binary(operator, left, right) if operator in _INTERACTIONS:
                return self._distinct(self._combine(node, self.terms_of(left), self.terms_of(right)), node)
            case Number(0 | 1) | Keyword("TRUE" | "FALSE"):
                self.intercept = self.adding == (node in (Number(1), Number(1, True), Keyword("TRUE")))
                return []
            case Keyword("NULL"):
                return []
            case Name("."):
                return self._distinct((self._variable(Name(name, span=node.span)) for name in self.dot), node)
            case Text(value):
                raise self.formula.error(
                    f"Quoted text is not a term. For a column, write `{value}` in backticks.", node
                )
            case Number() | Keyword():
                cure = "Arithmetic goes inside I(), as in `I(2 * x)`."
                raise self.formula.error(
                    f"The only numbers that are terms are 0 and 1, for the intercept. {cure}", node
                )
        return [self._variable(node)]

    def _variable(self, node: Node) -> int:
        label = deparse(node, integers=False)
        self.variables.setdefault(label, node)
        return 1 << self.positions.setdefault(label, len(self.positions))

    def _removed(self, node: Node) -> list[int]:
        self.adding = not self.adding
        terms = self.terms_of(node)
        self.adding = not self.adding
        return terms

    def _sum(self, signs: Sequence[str], operands: Sequence[Node]) -> list[int]:
        terms: dict[int, None] = {}
        for sign, operand in zip(signs, operands):
            if sign == "+":
                terms.update(dict.fromkeys(self.terms_of(operand)))
                self._check_size(len(terms), operand)
            else:
                for term in self._removed(operand):
                    terms.pop(term, None)
        return list(terms)

    def _combine(self, node: Binary, left: list[int], right: list[int]) -> Iterable[int]:
        if not (left and right) and any(isinstance(bare(side), Number) for side in node.children):
            raise self.formula.error(f"In a formula `{node.operator}` joins terms. Arithmetic goes inside I().", node)
        if node.operator in ("*", "/"):
            yield from left
        if node.operator == "*":
            yield from right
        if node.operator in ("*", ":"):
            yield from (one | other for one in left for other in right)
        else:
            nested, within = (right, _union(left)) if node.operator == "/" else (left, _union(right))
            yield from (term | within for term in nested)

    def _power(self, node: Node, base: list[int], power: Node) -> list[int]:
        if not (isinstance(power, Number) and power.value >= 2 and power.value.is_integer()):
            cure = f"For arithmetic, write `I({deparse(node)})`."
            raise self.formula.error(f"In a formula `^` crosses terms, and needs a whole power from 2. {cure}", node)
        if len(base) == 1 and base[0].bit_count() == 1:
            self.powered.append((base[0].bit_length() - 1, node))
        terms = base
        for _ in range(min(int(power.value), len(base) + 1) - 1):
            previous, terms = terms, self._distinct((one | other for one in base for other in terms), node)
            if terms == previous:
                break
        return terms

    def _distinct(self, terms: Iterable[int], node: Node) -> list[int]:
        distinct: dict[int, None] = {}
        for term in terms:
            if term not in distinct:
                distinct[term] = None
                self._check_size(len(distinct), node)
        return list(distinct)

    def _check_size(self, count: int, node: Node) -> None:
        if count > limits.COLUMNS:
            message = (
                f"The formula expands past the limit of {limits.COLUMNS:,} columns. Use fewer terms or interactions."
            )
            raise self.formula.error(message, node)
