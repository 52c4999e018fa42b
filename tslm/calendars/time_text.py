"""Read times as people write them: `1992 Q1`, `Jan 2004`, `1991 W06`, `31/01/2004`."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.layouts import MONTHS, YEAR_FIRST, YEAR_LAST, Texts, read_dates
from tslm.calendars.stamps import NUMBERS, Stamps, period_type, typed_stamps
from tslm.errors import DataError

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
_PAST_TWELVE = r"(?:1[3-9]|[2-9]\d)"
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
    column = Texts(texts)
    tidy = column.tidy
    if _WHOLE_NUMBER.fullmatch(tidy[0]):
        _require(texts, column.spread([bool(_WHOLE_NUMBER.fullmatch(shape)) for shape in column.shapes]))
        return Stamps(NUMBERS, np.array([int(text.partition(".")[0]) for text in tidy]))
    _refuse_financial_years(texts, tidy)
    if first := _period(tidy[0]):
        periods = [_period(text) for text in tidy]
        _require(texts, [period is not None and period[0] == first[0] for period in periods])
        return Stamps(period_type(pd.PeriodDtype(first[0])), np.array([period[1] for period in periods if period]))
    if _WEEK_RANGE.fullmatch(tidy[0]):  # how pandas writes a weekly Period
        ends = read_dates(Texts([text[11:] for text in tidy]), None)
        _require(texts, ends.notna())
        return typed_stamps(ends.to_period(f"W-{ends[0].day_name()[:3].upper()}"))
    if YEAR_LAST.match(tidy[0]):
        _require(texts, column.spread([bool(YEAR_LAST.match(shape)) for shape in column.shapes]))
        return _datetimes(texts, column, _day_is_first(texts, tidy) if day_first is None else day_first)
    _require(texts, column.spread([bool(YEAR_FIRST.match(each) or _NAMED_MONTH.match(each)) for each in column.shapes]))
    return _datetimes(texts, column, None)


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


def _require(texts: Sequence[str], understood: Sequence[bool] | Array) -> None:
    if not np.all(understood):
        at = int(np.argmin(understood))
        unlike = f" like {texts[0]!r}" if at else ""
        raise DataError(
            f"{texts[at]!r} is not a time{unlike}. {_SPELLINGS}. Mend or drop it, or convert other spellings with "
            "pandas.to_datetime(format=...)."
        )


def _datetimes(texts: Sequence[str], column: Texts, day_first: bool | None) -> Stamps:
    matches = [_OFFSET.search(shape) for shape in column.shapes]
    _require(texts, column.spread([bool(match) == bool(matches[0]) for match in matches]))
    if not matches[0]:
        _require(texts, (times := read_dates(column, day_first)).notna())
        return typed_stamps(times)
    cuts = column.spread([match.start(2) for match in matches if match]).tolist()
    local = read_dates(Texts([text[:cut] for text, cut in zip(column.tidy, cuts)]), day_first)
    codes, zones = pd.factorize(np.array([text[cut:] for text, cut in zip(column.tidy, cuts)], object))
    midnights = [f"2000-01-01T00:00{'Z' if zone.isalpha() else zone}" for zone in zones]
    offsets = pd.Timestamp("2000", tz="UTC") - pd.to_datetime(midnights, format="ISO8601", errors="coerce", utc=True)
    times = (local - offsets.as_unit("s")[codes]).tz_localize("UTC")
    _require(texts, times.notna())
    if zones[0].isalpha():
        return typed_stamps(times)
    if offsets.nunique() == 1:
        return typed_stamps(times.tz_convert(datetime.timezone(offsets[0])))
    # Offsets name no zone. At one local clock time the data count calendar days, which the local times keep.
    if (local - local.normalize()).nunique() == 1:
        return typed_stamps(local)
    stamps = typed_stamps(times)
    return replace(stamps, type=replace(stamps.type, has_clock=False))


def _day_is_first(texts: Sequence[str], tidy: list[str]) -> bool:
    lines = "\n" + "\n".join(tidy)

    def example(pattern: str) -> str | None:
        found = re.search("\n" + pattern, lines)
        return found and texts[lines.count("\n", 0, found.start())]

    as_day, as_month = example(_PAST_TWELVE), example(r"\d\d?[-/. ]+" + _PAST_TWELVE)
    if as_day and as_month:
        raise DataError(f"{as_day!r} has the day first and {as_month!r} the month first. Write all dates one way.")
    if not (as_day or as_month) and (doubtful := example(r"0?+(\d+)[-/. ]++(?!0?\1\D)")):
        raise DataError(
            f"{doubtful!r} is ambiguous: the day or the month could come first. Say which with "
            'pandas.to_datetime(column, format="%d/%m/%Y") or "%m/%d/%Y", or write dates as 2004-01-31.'
        )
    return bool(as_day)
