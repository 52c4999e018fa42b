"""Lengths of time written as text: `"year"`, `"2 weeks"`, `"30 minutes"`."""

import re
from fractions import Fraction

from tslm.errors import TSLMError

YEAR = Fraction(1461, 4)
DAYS = {
    "year": YEAR,
    "quarter": YEAR / 4,
    "month": YEAR / 12,
    "week": Fraction(7),
    "day": Fraction(1),
    "hour": Fraction(1, 24),
    "minute": Fraction(1, 1440),
    "second": Fraction(1, 86_400),
}
MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}

_ALIASES = {"annual": "year", "daily": "day", "min": "minute", "sec": "second", "yr": "year", "hr": "hour"}
_PART = re.compile(r"\s*(\d{1,18}(?:\.\d{1,18})?|\.\d{1,18})?\s*([a-z]+)[\s,]*")


def parse_duration(text: str) -> list[tuple[Fraction, str]]:
    """The count and unit of each part, as in `"1 year 6 months"`."""
    parts, position, folded = [], 0, text.lower()
    while match := _PART.match(folded, position):
        word = match[2].removesuffix("s")
        unit = _ALIASES.get(word, word.removesuffix("ly"))
        if unit not in DAYS:
            break
        parts.append((Fraction(match[1] or 1), unit))
        position = match.end()
    if not parts or position < len(folded):
        raise TSLMError(
            f'{text!r} is not a length of time. Write a count of steps, or text such as "2 years" or "1 week".'
        )
    return parts
