"""The errors and the warning that users can meet."""

import difflib
import unicodedata
from collections.abc import Iterable

Span = tuple[int, int]

_CONTEXT_CHARACTERS = 60


class TSLMError(ValueError):
    """Any error that a user can cause."""


class DataError(TSLMError):
    """The data cannot be used as they are."""


class FormulaError(TSLMError):
    """The formula is at fault; the message has a caret under the place."""

    placed = False

    def at(self, text: str, span: Span) -> "FormulaError":
        """This error with a caret under `span` of `text`, unless it already has one."""
        if self.placed:
            return self
        error = type(self)(f"{self}\n{_underline(text, span)}")
        error.placed = True
        return error


class ColumnTypeError(FormulaError, DataError):
    """A column is of the wrong kind for its place in the formula, which either of the two may be to blame for."""


class TSLMWarning(UserWarning):
    """Something to know about a result. A call gives at most one."""


def _underline(text: str, span: Span) -> str:
    start, end = span
    line_start = max(text.rfind("\n", 0, start) + 1, start - _CONTEXT_CHARACTERS)
    before = text[line_start:start].replace("\t", " ")
    rest = text[start : start + 2 * _CONTEXT_CHARACTERS].partition("\n")[0].replace("\t", " ")
    return f"  {before}{rest}\n  {' ' * _width(before)}{'^' * max(_width(rest[: end - start]), 1)}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space; empty if none is near."""
    if name.replace(".", "").strip(" -").isdigit():  # numbers that look alike are not near
        known = [candidate for candidate in known if candidate.strip() == name.strip()]
    by_folded = {candidate.casefold().strip(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold().strip()[:200], by_folded, n=1)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names joined by commas, cut short after `most`."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    """`1 row`, `2 rows`."""
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('series') else 's'}"
