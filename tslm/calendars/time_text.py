"""Read times as people write them: `1992 Q1`, `Jan 2004`, `1991 W06`, `31/01/2004`."""

import contextlib
import datetime
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tslm.calendars.stamps import NUMBERS, Stamps, period_type, typed_stamps
from tslm.errors import DataError

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_MONTH_NUMBERS = {name.upper()[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
_YEAR, _GAP = r"(?P<year>\d{4})", r"[ ,./_:-]*"
_PERIOD_PATTERNS = [
    (frequency, re.compile(pattern))
    for frequency, part, gap in [
        ("Q", r"(?:Q|QTR|QUARTER) ?(?P<part>[1-4])", _GAP),
        ("W", r"(?:W|WK|WEEK) ?(?P<part>\d\d?)", _GAP),
        ("M", f"(?P<part>{'|'.join(_MONTH_NUMBERS)})", _GAP),
        ("M", r"M(?P<part>0?[1-9]|1[0-2])", _GAP),
        ("M", r"(?P<part>0?[1-9]|1[0-2])", " ?[/-] ?"),
    ]
    for pattern in (_YEAR + gap + part, part + gap + _YEAR)
]
_WHOLE_NUMBER = re.compile(r"-?\d{1,18}(\.0*)?")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d{8}T")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4})(?!\d)")
_NAMED_MONTH = re.compile(
    rf"(?=.*(?:{'|'.join(_MONTH_NUMBERS)}))(?=.*(?<!\d)\d{{4}}(?!\d))(?=.*(?<![\d:])\d\d?(?![\d:]))"
)
_TWO_YEARS = re.compile(r"(?:FY ?)?(\d{4}) ?[-–/] ?(\d\d|\d{4})")
_WEEK_RANGE = re.compile(r"\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d")
_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")
_SPELLINGS = "Times are written like 1992 Q1, 2004 Jan, 1991 W06 or 2004-01-31, with the year in four digits"
_EPOCH_WEEK = datetime.date(1969, 12, 22).toordinal()  # the Monday of pandas' weekly Period 0


def parse_times(texts: Sequence[str], day_first: bool | None = None) -> Stamps:
    """The stamps of texts that are all the same kind of time."""
    tidy = [" ".join(text.split()).upper() for text in texts]
    if _WHOLE_NUMBER.fullmatch(tidy[0]):
        _require(texts, [_WHOLE_NUMBER.fullmatch(text) for text in tidy])
        return Stamps(NUMBERS, np.array([int(text.partition(".")[0]) for text in tidy]))
    _refuse_financial_years(texts, tidy)
    if first := _period(tidy[0]):
        periods = [_period(text) for text in tidy]
        _require(texts, [period and period[0] == first[0] for period in periods])
        return Stamps(period_type(pd.PeriodDtype(first[0])), np.array([period[1] for period in periods if period]))
    if _WEEK_RANGE.fullmatch(tidy[0]):  # how pandas writes a weekly Period
        ends = _attempt([text[11:] for text in tidy], False)
        _require(texts, ends.notna())
        return typed_stamps(ends.to_period(f"W-{ends[0].day_name()[:3].upper()}"))
    if _YEAR_LAST.match(tidy[0]):
        return _settle_day_and_month(texts, tidy, day_first)
    _require(texts, [_YEAR_FIRST.match(text) or _NAMED_MONTH.match(text) for text in tidy])
    return _datetimes(texts, tidy)


def week_ordinal(year: int, week: int) -> int:
    """The ordinal of pandas' weekly Period for an ISO week."""
    return (datetime.date.fromisocalendar(year, week, 1).toordinal() - _EPOCH_WEEK) // 7


def _period(text: str) -> tuple[str, int] | None:
    for frequency, pattern in _PERIOD_PATTERNS:
        if match := pattern.fullmatch(text):
            year, part = int(match["year"]), _MONTH_NUMBERS.get(match["part"]) or int(match["part"])
            if frequency != "W":
                return frequency, (year - 1970) * (4 if frequency == "Q" else 12) + part - 1
            try:
                return frequency, week_ordinal(year, part)
            except ValueError:
                raise DataError(f"There is no ISO week {part} in {year}. Give each week's date instead.") from None
    return None


def _refuse_financial_years(texts: Sequence[str], tidy: list[str]) -> None:
    """From 2001-02 to 2011-12 they can pass for months, which one alone is taken to be."""
    for text in tidy:
        match = _TWO_YEARS.fullmatch(text)
        if not match or (int(match[1]) + 1 - int(match[2])) % 100:
            return
    if len(set(tidy)) > 1 or not _period(tidy[0]):
        raise DataError(
            f"Times such as {texts[-1]!r} seem to be financial years. Give each as the number of the year in which it "
            'starts: column.str.extract(r"(\\d{4})")[0].astype(int).'
        )


def _require(texts: Sequence[str], understood: Sequence[object] | np.ndarray) -> None:
    for text, fine in zip(texts, understood):
        if not fine:
            unlike = "" if text is texts[0] else f" like {texts[0]!r}"
            raise DataError(
                f"{text!r} is not a time{unlike}. {_SPELLINGS}. Mend or drop it, or convert other spellings with "
                "pandas.to_datetime(format=...)."
            )


def _datetimes(texts: Sequence[str], tidy: list[str]) -> Stamps:
    zoned = [bool(_OFFSET.search(text)) for text in tidy]
    _require(texts, [each == zoned[0] for each in zoned])
    times = _attempt(tidy, zoned[0])
    _require(texts, times.notna())
    if zoned[0] and not tidy[0].endswith(("Z", "UTC", "GMT")):
        # Offsets name no zone. At one local clock time the data count calendar days, which the local times keep.
        local = _attempt([_OFFSET.sub(lambda match: match[0].removesuffix(match[2]), text) for text in tidy], False)
        offsets = (local - times.tz_localize(None)).unique()
        if len(offsets) == 1:
            return typed_stamps(times.tz_convert(datetime.timezone(offsets[0])))
        if (local - local.normalize()).nunique() == 1:
            return typed_stamps(local)
        stamps = typed_stamps(times)
        return replace(stamps, type=replace(stamps.type, has_clock=False))
    return typed_stamps(times)


def _attempt(tidy: list[str], zoned: bool) -> pd.DatetimeIndex:
    """pandas' reading, with NaT for what it cannot read."""
    for spelling in ("ISO8601", "mixed"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            times = pd.to_datetime(tidy, format=spelling, errors="coerce", utc=zoned)
        if not times.hasnans:
            return times
    if times.unit == "ns" and not zoned:  # before pandas 3, to_datetime only knows the years 1677 to 2262
        with contextlib.suppress(ValueError):
            return pd.DatetimeIndex(tidy, dtype="M8[us]")
    return times


def _settle_day_and_month(texts: Sequence[str], tidy: list[str], day_first: bool | None) -> Stamps:
    matches = [_YEAR_LAST.match(text) for text in tidy]
    _require(texts, matches)
    parts = [(int(match[1]), int(match[2]), match[3], match.string[match.end() :]) for match in matches if match]
    if day_first is None:
        as_day = next((text for text, part in zip(texts, parts) if part[0] > 12), None)
        as_month = next((text for text, part in zip(texts, parts) if part[1] > 12), None)
        if as_day and as_month:
            raise DataError(f"{as_day!r} has the day first and {as_month!r} the month first. Write all dates one way.")
        doubtful = next((text for text, part in zip(texts, parts) if part[0] != part[1]), None)
        if doubtful and not (as_day or as_month):
            raise DataError(
                f"{doubtful!r} is ambiguous: the day or the month could come first. Say which with "
                'pandas.to_datetime(column, format="%d/%m/%Y") or "%m/%d/%Y", or write dates as 2004-01-31.'
            )
        day_first = bool(as_day)
    iso = [
        f"{year}-{b if day_first else a:02}-{a if day_first else b:02}{rest.lstrip(',')}" for a, b, year, rest in parts
    ]
    return _datetimes(texts, iso)
