"""Read a column of dates by their layouts: each is worked out once, and pandas parses all the texts that have it."""

import contextlib
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d{8}T")
YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4})(?!\d),?")

_ZEROS = str.maketrans("123456789", "0" * 9)
_PIECE = re.compile(r"00?:00(:00(\.0{1,6}(?!0))?)?|0+|[A-Z]+|[%+]")
_DIRECTIVES = {"0000": "%Y", "AM": "%p", "PM": "%p", "T": "T", "ST": "ST", "ND": "ND", "RD": "RD", "TH": "TH"} | {
    name.upper()[:size]: directive
    for names, full, short in [(MONTHS, "%B", "%b"), (WEEKDAYS, "%A", "%a")]
    for name in names
    for size, directive in [(9, full), (3, short)]
}
_WHOLE_DATES = [{"%Y", month, "%d"} for month in ("%m", "%b", "%B")]


class Texts:
    """Texts in capitals with single spaces. A shape is one with 0 for every digit, and a column has few of them."""

    def __init__(self, texts: Sequence[str]) -> None:
        lines = "\n".join(map(" ".join, map(str.split, texts))).upper()
        self.tidy = lines.split("\n")
        self._codes, self.shapes = pd.factorize(np.array(lines.translate(_ZEROS).split("\n"), object))

    def spread(self, values: Any) -> Array:
        """From a value for each shape to one for each text."""
        return np.asarray(values)[self._codes]


def read_dates(column: Texts, day_first: bool | None) -> pd.DatetimeIndex:
    """NaT for what cannot be read. `day_first` is for dates such as 01/02/2004, and None for any others."""
    codes, layouts = pd.factorize(np.array([_layout(shape, day_first) for shape in column.shapes], object))
    codes, texts = column.spread(codes), pd.Series(column.tidy, dtype=object)
    parts = [_parsed(texts[codes == code], layout).dropna() for code, layout in enumerate(layouts)]
    if sum(map(len, parts)) < len(texts):  # the rest are read one by one, as pandas guesses
        rest = texts.drop(np.concatenate([part.index for part in parts])) if parts else texts
        if day_first is not None:
            rest = rest.str.replace(YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2", n=1, regex=True)
        parts.append(_parsed(rest, "mixed"))
    times = pd.DatetimeIndex(pd.concat([part for part in parts if len(part)]).sort_index())
    if times.hasnans and times.unit == "ns" and day_first is None:  # before pandas 3, to_datetime ends in 1677 and 2262
        with contextlib.suppress(ValueError):
            return pd.DatetimeIndex(column.tidy, dtype="M8[us]")
    return times


def _parsed(texts: pd.Series, layout: str) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pd.to_datetime(texts, format=layout, errors="coerce", cache=False)


def _layout(shape: str, day_first: bool | None) -> str | None:
    """The `format` for pandas, or None if the shape does not show it."""
    year_first, twelve_hours = YEAR_FIRST.match(shape), shape.endswith(("AM", "PM"))
    if year_first and not twelve_hours:
        return "ISO8601"
    numbers = iter(["%d", "%m"] if day_first else ["%m", "%d"] if year_first or day_first is not None else ["%d"])

    def directive(piece: re.Match[str]) -> str:
        if ":" in piece[0]:
            return ("%I" if twelve_hours else "%H") + ":%M" + ":%S" * bool(piece[1]) + ".%f" * bool(piece[2])
        return next(numbers, "?") if piece[0] in ("0", "00") else _DIRECTIVES.get(piece[0], "?")

    layout = _PIECE.sub(directive, shape)
    used = re.findall("%.", layout)
    date = {each for each in used if each[1] in "YmbBd"}
    clear = "?" not in layout and len(set(used)) == len(used) and ("%p" in used) == ("%I" in used)
    return layout if clear and date in _WHOLE_DATES else None
