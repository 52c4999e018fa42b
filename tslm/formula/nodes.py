"""The syntax tree. Nodes compare by meaning; `span` says where each stands in the text."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field

from tslm.errors import FormulaError, Span


@dataclass(frozen=True)
class Node:
    span: Span = field(default=(0, 0), compare=False, repr=False, kw_only=True)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """Every name here and below, of a value or of a function."""
        return frozenset(each.name for each in self.walk() if isinstance(each, Name))

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))


@dataclass(frozen=True)
class Number(Node):
    value: float
    integer: bool = False


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Keyword(Node):
    """`TRUE`, `NULL`, `NA` and the other reserved constants."""

    word: str


@dataclass(frozen=True)
class Name(Node):
    name: str
    package: str = ""


@dataclass(frozen=True)
class Parentheses(Node):
    inner: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.inner,)


@dataclass(frozen=True)
class Prefix(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


@dataclass(frozen=True)
class Binary(Node):
    operator: str
    left: Node
    right: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.left, self.right)


@dataclass(frozen=True)
class Sum(Node):
    """`a + b - c`, kept flat so that a formula of many terms is not a deep tree. The first sign is `+`."""

    signs: tuple[str, ...]
    operands: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands


@dataclass(frozen=True)
class Argument:
    name: str | None
    value: Node


@dataclass(frozen=True)
class Call(Node):
    function: Node
    arguments: tuple[Argument, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.function, *(argument.value for argument in self.arguments))

    @property
    def name(self) -> str | None:
        return self.function.name if isinstance(self.function, Name) else None


@dataclass(frozen=True)
class Construct(Node):
    """R syntax that a formula cannot evaluate (`if`, `function`, `{ }`, `x[i]`), as its pieces in printing order."""

    kind: str
    pieces: tuple[str | Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(piece for piece in self.pieces if isinstance(piece, Node))


@dataclass(frozen=True)
class Formula:
    """A response and, unless it stands alone, a right side."""

    response: Node
    predictors: Node | None
    text: str = field(compare=False)

    @property
    def names(self) -> frozenset[str]:
        return self.response.names | (self.predictors.names if self.predictors else frozenset())

    def summands(self) -> list[tuple[str, Node]]:
        """What the right side adds and takes away, with the signs."""
        right = None if self.predictors is None else bare(self.predictors)
        return list(zip(right.signs, right.operands)) if isinstance(right, Sum) else [("+", right)] if right else []

    def error(self, message: str, node: Node) -> FormulaError:
        return FormulaError(message).at(self.text, node.span)


def bare(node: Node) -> Node:
    """The node without its outer parentheses."""
    while isinstance(node, Parentheses):
        node = node.inner
    return node
