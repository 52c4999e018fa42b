"""Turn text into a syntax tree, with the grammar in `grammar/formula.lark`."""

import functools
import math
import re
from importlib import resources
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from tslm import limits
from tslm.errors import FormulaError, Span
from tslm.formula.deparse import ESCAPES, KEYWORDS, argument_pieces
from tslm.formula.nodes import (
    Argument,
    Binary,
    Call,
    Construct,
    Formula,
    Keyword,
    Name,
    Node,
    Number,
    Parentheses,
    Prefix,
    Sum,
    Text,
    bare,
)

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u\{[0-9a-fA-F]{1,4}\}|u[0-9a-fA-F]{1,4}|.)", re.DOTALL)
_CURES = {
    "\"'`": "This quote is never closed.",
    "“”‘’": "Type plain quotes; a word processor has curled this one.",
    "−–—": "Type a plain minus sign, `-`.",
    "˜∼～": "Type a plain tilde, `~`.",
    "=": "Write `~` between the response and the predictors, and `==` to compare.",
    "<": "`<-` is R's assignment. To compare with a negative number, write `< -`.",
    ",": "Terms are joined by `+`.",
    ")": "It closes nothing, or something is missing before it.",
}
_NAME_CURE = "An operator may be missing; a name with spaces or symbols goes in backticks, as in `Unit price`."


def parse_formula(text: str) -> Formula:
    """A formula: `response ~ predictors`, or a response alone."""
    return _formula(parse_expression(text), text)


@functools.lru_cache(maxsize=256)
def _formula(tree: Node, text: str) -> Formula:
    tree = bare(tree)
    formula = Formula(tree, None, text)
    if isinstance(tree, Binary) and tree.operator == "~":
        formula = Formula(tree.left, tree.right, text)
    for node in tree.walk():
        if isinstance(node, Prefix | Binary) and node.operator == "~" and not (node is tree and formula.predictors):
            cure = "Give the formula alone, with one `~` and the response on its left, as in `y ~ trend()`."
            raise formula.error(f"This `~` is out of place. {cure}", node)
    return formula


def parse_expression(text: str) -> Node:
    if not isinstance(text, str):
        raise FormulaError(f'A formula is text, such as "y ~ trend() + season()", not {type(text).__name__}.')
    cure = "Write `.` for all the other columns."
    limits.check(len(text), limits.FORMULA_CHARACTERS, "The formula has {} characters", cure, FormulaError)
    return _parse(text)


@functools.lru_cache(maxsize=256)
def _parse(text: str) -> Node:
    try:
        tree: Any = _parser().parse(text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _syntax_error(text, error) from None
    except _Misplaced as error:
        raise FormulaError(error.args[0]).at(text, error.args[1]) from None
    level = [tree]
    for _ in range(limits.FORMULA_DEPTH):
        level = [child for node in level for child in node.children]
        if not level:
            return tree
    message = (
        f"The formula is nested more deeply than the limit of {limits.FORMULA_DEPTH}. Compute this part as a column."
    )
    raise FormulaError(message).at(text, level[0].span)


def _syntax_error(text: str, error: UnexpectedCharacters | UnexpectedToken) -> FormulaError:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        if not text.strip():
            return FormulaError("The formula is empty. Write one such as `y ~ trend() + season()`.")
        cure = "a `)` is missing" if text.count("(") > text.count(")") else "something must follow"
        end = len(text.rstrip())
        return FormulaError(f"The formula ends too soon: {cure}.").at(text, (end, end + 1))
    start = error.pos_in_stream or 0
    token = str(error.token) if isinstance(error, UnexpectedToken) else text[start]
    cure = next((cure for marks, cure in _CURES.items() if token in marks), _NAME_CURE)
    shown = token if token.isprintable() else ascii(token)
    return FormulaError(f"Unexpected `{shown}` in the formula. {cure}").at(text, (start, start + len(token)))


@functools.cache
def _parser() -> Lark:
    grammar = resources.files("tslm_grammar").joinpath("formula.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder(), keep_all_tokens=True)


class _Misplaced(Exception):
    """A message and a span, from the builder, which does not know the text."""


def _span(first: Any, last: Any) -> Span:
    start = first.span[0] if isinstance(first, Node) else first.start_pos
    return start, last.span[1] if isinstance(last, Node) else last.end_pos


def _unquote(token: Token) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:].strip("{}"), 16)) if len(code) > 1 else ESCAPES.get(code, code)

    return _ESCAPE.sub(unescape, token[1:-1])


def _word(node: Node) -> str:
    if isinstance(node, Name):
        return node.name
    if isinstance(node, Text) and node.value:
        return node.value
    raise _Misplaced("A name is needed here.", node.span)


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    """A method for each rule of the grammar."""

    def name(self, token: Token) -> Node:
        if token in KEYWORDS:
            return Keyword(str(token), span=_span(token, token))
        return Name(_unquote(token) if token[0] == "`" else str(token), span=_span(token, token))

    def text(self, token: Token) -> Node:
        return Text(_unquote(token), span=_span(token, token))

    def number(self, token: Token) -> Node:
        digits = token.removesuffix("L")
        value = float.fromhex(digits[:250]) if digits[:2].lower() == "0x" else float(digits)
        if math.isinf(value):
            return Keyword("Inf", span=_span(token, token))
        return Number(value, token.endswith("L") and value.is_integer(), span=_span(token, token))

    def qualified(self, package: Node, _: Token, name: Node) -> Node:
        return Name(_word(name), _word(package), span=_span(package, name))

    def parentheses(self, opening: Token, inner: Node, closing: Token) -> Node:
        return Parentheses(inner, span=_span(opening, closing))

    def prefix(self, operator: Token, operand: Node) -> Node:
        return Prefix(str(operator), operand, span=_span(operator, operand))

    def binary(self, left: Node, operator: Token, right: Node) -> Node:
        return Binary("^" if operator == "**" else str(operator), left, right, span=_span(left, right))

    def sum(self, *pieces: Any) -> Node:
        return Sum(("+", *map(str, pieces[1::2])), pieces[::2], span=_span(pieces[0], pieces[-1]))

    def argument(self, *pieces: Any) -> Argument:
        return Argument(_word(pieces[0]) if len(pieces) > 1 else None, pieces[-1])

    def arguments(self, *pieces: Any) -> tuple[Argument, ...]:
        given = tuple(piece for piece in pieces if isinstance(piece, Argument))
        for piece, previous in zip(pieces, (None, *pieces)):
            if isinstance(piece, Token) and not isinstance(previous, Argument):
                raise _Misplaced(
                    "An argument is missing before this comma. Name those that follow.", _span(piece, piece)
                )
        return given

    def call(self, function: Node, _: Token, arguments: tuple[Argument, ...], closing: Token) -> Node:
        return Call(function, arguments, span=_span(function, closing))

    def pipe(self, left: Node, _: Token, right: Node) -> Node:
        if not isinstance(right, Call):
            raise _Misplaced("A call must follow `|>`, as in `x |> log()`.", right.span)
        return Call(right.function, (Argument(None, left), *right.arguments), span=_span(left, right))

    def subscript(self, target: Node, opening: Token, arguments: tuple[Argument, ...], *closing: Token) -> Node:
        pieces = (target, str(opening), *argument_pieces(arguments), "".join(closing))
        return Construct("[", pieces, span=_span(target, closing[-1]))

    def conditional(self, word: Token, _: Token, test: Node, __: Token, *branches: Any) -> Node:
        otherwise = (" else ", branches[2]) if len(branches) > 1 else ()
        return Construct("if", ("if (", test, ") ", branches[0], *otherwise), span=_span(word, branches[-1]))

    def function(self, word: Token, _: Token, arguments: tuple[Argument, ...], __: Token, body: Node) -> Node:
        return Construct("function", ("function(", *argument_pieces(arguments), ") ", body), span=_span(word, body))

    def block(self, *pieces: Any) -> Node:
        printed = tuple(piece if isinstance(piece, Node) else str(piece) for piece in pieces)
        return Construct("{", printed, span=_span(pieces[0], pieces[-1]))
