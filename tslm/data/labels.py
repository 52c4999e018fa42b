"""Text labels: their order, and the slips that would make one label look like two."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tslm.calls import note
from tslm.errors import ColumnTypeError, DataError
from tslm.formula.deparse import format_number

_NUMBER = re.compile(r"[\s'$€£¥(+−–-]*[.,]?\d[\d\s.,'’]*([eE][+-]?\d+)?[\s%)$€£¥-]*")
_MEASUREMENT = re.compile(_NUMBER.pattern + r"((?<=\s)[^\W\d]{1,4}|°[CF]?)?")
_BLANKS = frozenset(
    ["-", "--", "?", ".", "..", "n/a", "#n/a", "na", "nan", "none", "null", "missing", "#div/0!", "#value!"]
)
_SPACES = " \t\r\n\u200b"


def label_of(value: Any) -> str:
    """A level as R prints it."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return format_number(float(value)) if isinstance(value, float | np.floating) else str(value)


def in_order(levels: Iterable[Any]) -> tuple[Any, ...]:
    """Numbers by size and text as R sorts it: punctuation, digits, then a, A, b, B."""
    return tuple(sorted(levels, key=lambda level: _collation(level) if isinstance(level, str) else level))


def _collation(text: str) -> tuple[list[tuple[int, int, str]], str, str]:
    letters = [c for c in unicodedata.normalize("NFD", text.casefold()) if not unicodedata.combining(c)]
    ranked = [(c.isalnum() + c.isalpha(), " _-,;:!?.".find(c) % 10, c) for c in letters]
    return ranked, text.casefold(), text.swapcase()


def squashed(labels: Sequence[str]) -> list[str]:
    """Labels without case, spaces or a final full stop, and with each letter encoded one way."""
    joined = unicodedata.normalize("NFKC", "\0".join([*labels, ""])).lower()
    for space in _SPACES:
        joined = joined.replace(space, "")
    return joined.replace(".\0", "\0").split("\0")[:-1]


def check_lookalikes(labels: Sequence[str], column: str, declared: bool) -> None:
    """Refuse distinct labels that differ only in case or spaces.

    Categories that the user `declared`, and one-letter codes such as a and A, are taken as meant, with a warning.
    """
    plain = squashed(labels)
    if len(plain) != len(labels) or len(set(plain)) == len(labels):
        return
    first: dict[str, str] = {}
    for label, key in zip(labels, plain):
        if (other := first.setdefault(key, label)) != label:
            problem = (
                f"`{column}` has the labels {other!r} and {label!r}, which differ only in case or spaces, "
                "a full stop or encoding."
            )
            if not (declared or len(other) == len(label) == 1):
                raise DataError(
                    f"{problem} Make them one, for example with `.str.strip().str.title()`. If they really differ, "
                    'say so with `.astype("category")`.'
                )
            note(f"{problem} They are kept apart.")


def numbers_as_text(labels: Sequence[str]) -> bool:
    """Whether most labels are numbers. A few with units, such as pack sizes, are taken for categories."""
    shown = [label for label in labels[:1000] if label.strip().lower() not in _BLANKS]
    pattern = _MEASUREMENT if len(shown) > 30 else _NUMBER
    return 2 * sum(bool(pattern.fullmatch(label)) for label in shown) >= len(shown) > 0


def not_numbers(labels: Sequence[str], column: str) -> DataError:
    """The error for a text column where numbers are needed, showing the value that made it text."""
    if not numbers_as_text(labels):
        return ColumnTypeError(f"`{column}` holds text, such as {labels[0]!r}, where numbers are needed.")
    culprit = next((label for label in labels if not re.fullmatch(r"-?\d*\.?\d+", label)), labels[0])
    return ColumnTypeError(
        f"`{column}` holds numbers as text, such as {culprit!r}. Read the file with read_csv's `thousands=`, "
        "`decimal=` or `na_values=`, or convert the column with pandas.to_numeric. If categories are meant, "
        f"write factor({column})."
    )
