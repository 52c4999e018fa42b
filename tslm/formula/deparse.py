"""Print a syntax tree as R prints a call, which is how models and coefficients get their names."""

import math
import re
from collections.abc import Iterable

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
)

KEYWORDS = frozenset({"TRUE", "FALSE", "NULL", "NA", "NA_real_", "NA_integer_", "NA_character_", "NaN", "Inf"})
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", "\\": "\\"}

_RESERVED = KEYWORDS | {"if", "else", "function", "for", "while", "repeat", "break", "next", "in"}
_UNSPACED = frozenset({"/", "^", ":", "$", "@", "%%", "%/%"})
_PLAIN_NAME = re.compile(
    r"([^\W\d_]|\.(?![0-9]))[\w.\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u109f\u1780-\u17d3]*"
)
_ESCAPED = str.maketrans({character: "\\" + letter for letter, character in ESCAPES.items()})


def deparse(node: Node | Formula, integers: bool = True) -> str:
    """R's term labels leave the `L` off integers; `integers=False` does so too."""

    def show(*pieces: str | Node) -> str:
        return "".join(piece if isinstance(piece, str) else deparse(piece, integers) for piece in pieces)

    match node:
        case Name(name, package):
            return f"{quote_name(package)}::{quote_name(name)}" if package else quote_name(name)
        case Call(function, arguments):
            return show(function, "(", *argument_pieces(arguments), ")")
        case Number(value, integer):
            return f"{value:.0f}L" if integer and integers else format_number(value)
        case Text(value):
            return _quote(value, '"')
        case Keyword(word):
            return word
        case Parentheses(inner):
            return f"({show(inner)})"
        case Prefix(operator, operand):
            return operator + show(operand)
        case Binary(operator, left, right):
            return show(left, operator if operator in _UNSPACED else f" {operator} ", right)
        case Sum(signs, operands):
            return " ".join(f"{sign} {show(operand)}" for sign, operand in zip(signs, operands))[2:]
        case Construct(_, pieces):
            return show(*pieces)
        case Formula(response, predictors):
            return show(response) if predictors is None else f"{show(response)} ~ {show(predictors)}"
    raise TypeError(node)


def argument_pieces(arguments: Iterable[Argument]) -> list[str | Node]:
    pieces: list[str | Node] = []
    for argument in arguments:
        name = "" if argument.name is None else f"{quote_name(argument.name)} = "
        pieces += [(", " if pieces else "") + name, argument.value]
    return pieces


def quote_name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) and name not in _RESERVED else _quote(name, "`")


def format_number(value: float, digits: int = 15) -> str:
    """R's choice: up to `digits` significant digits, in fixed notation unless scientific is shorter."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0.0:.{digits - 1}e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
    decimals = max(len(mantissa.partition(".")[2]) - int(exponent), 0)
    fixed, scientific = f"{value + 0.0:.{decimals}f}", f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific


def _quote(text: str, mark: str) -> str:
    return mark + text.translate(_ESCAPED).replace(mark, "\\" + mark) + mark
