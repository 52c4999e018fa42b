"""Writing a time in a formula, and taking one apart. Parts are numbered as lubridate numbers them."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.calendar import Calendar
from tslm.calendars.even import of_periods
from tslm.calendars.layouts import MONTHS, WEEKDAYS
from tslm.calendars.moments import Moment, moment, parse_moment
from tslm.calendars.stamps import DATES, DAY, MONTH, iso_week, month_end, period_type, weekday
from tslm.data.columns import Factor, Times
from tslm.errors import FormulaError, TSLMError
from tslm.formula.deparse import format_number
from tslm.terms.cells import Cells
from tslm.terms.registry import register_term
from tslm.terms.values import constant, count, flag, of_steps, of_times, several, varies

# R's codes that Python's strptime lacks.
_FORMAT_CODES = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%y/%m/%d", "%e": "%d", "%h": "%b"}
_FREQUENCIES = {"quarter": "Q", "month": "M", "week": "W"}


def _named_times(x: Any, read: Callable[[Any], Moment]) -> Any:
    try:
        return constant([read(format_number(each) if isinstance(each, float) else each) for each in several(x)])
    except ValueError as error:
        raise FormulaError(str(error)) from None


def _convert(x: Any, unit: str, read: Callable[[Any], Moment] = moment) -> Any:
    """A named time, or a column of times, as the quarter, month, week or day that it is in."""
    if not varies(x):
        return _named_times(x, lambda each: read(each).widen(unit))
    if unit == "quarter" and _times(x).calendar.type.fiscal and x.calendar.type.size == 3:
        return x
    calendar = Calendar(DATES, "day") if unit == "day" else of_periods(period_type(pd.PeriodDtype(_FREQUENCIES[unit])))
    return Times(of_times(_times(x), calendar.steps_of_wall), calendar)


def _times(x: Any) -> Times:
    if not isinstance(x, Times):
        raise FormulaError("Times are needed here. Convert a column of text with pandas.to_datetime.")
    return x


@register_term("yearquarter")
def yearquarter(x: Any) -> Any:
    """A quarter, such as `"2004 Q1"`, or the quarter of a time."""
    return _convert(x, "quarter")


@register_term("yearmonth")
def yearmonth(x: Any) -> Any:
    """A month, such as `"2008 Jan"`, or the month of a time."""
    return _convert(x, "month")


@register_term("yearweek")
def yearweek(x: Any) -> Any:
    """An ISO week, such as `"2007 W33"`, or the week of a time."""
    return _convert(x, "week")


@register_term("as.Date", "as_date", "date")
def as_date(x: Any, format: str | None = None) -> Any:
    """A day, such as `"2014-07-01"`, or the day of a time."""
    if format is None:
        return _convert(x, "day")
    spelling = re.sub("%.", lambda code: _FORMAT_CODES.get(code[0], code[0]), str(format))
    return _convert(x, "day", lambda text: moment(pd.to_datetime(str(text).strip(), format=spelling, exact=False)))


def _in_order(text: Any, order: str) -> Moment:
    """A day whose parts come in a known order, such as "dmy". They may run together, and the year have two digits."""
    if not isinstance(text, str):
        return moment(text)
    digits = text.strip()
    if digits.isdigit() and 5 <= len(digits) <= 8:
        spelling = "".join("%Y" if part == "y" and len(digits) > 6 else f"%{part}" for part in order)
        return moment(pd.to_datetime(digits.zfill(len(digits) + len(digits) % 2), format=spelling))
    if parts := re.fullmatch(r"(\d\d?)\D(\d\d?)\D(\d\d?)", digits):
        return _in_order("".join(part.zfill(2) for part in parts.groups()), order)
    return parse_moment(text, None if order == "ymd" else order == "dmy")


@register_term("ymd")
def ymd(x: Any) -> Any:
    """A day written as `"2004-01-31"` or `20040131`."""
    return _convert(x, "day", lambda text: _in_order(text, "ymd"))


@register_term("dmy")
def dmy(x: Any) -> Any:
    """A day written as `"31/01/2004"`."""
    return _convert(x, "day", lambda text: _in_order(text, "dmy"))


@register_term("mdy")
def mdy(x: Any) -> Any:
    """A day written as `"01/31/2004"`."""
    return _convert(x, "day", lambda text: _in_order(text, "mdy"))


@register_term("as.POSIXct")
def as_posixct(x: Any, tz: str | None = None) -> Any:
    """A date and time, on the data's own clock unless `tz` is given."""

    def read(text: Any) -> Moment:
        named = moment(text)
        if not tz or named.utc is not None:
            return replace(named, last=named.first, unit="instant")
        try:
            return moment(pd.Timestamp(named.first).tz_localize(str(tz), ambiguous=True, nonexistent="shift_forward"))
        except (LookupError, ValueError, OSError, TypeError):
            raise TSLMError(f'{tz!r} is not a time zone, such as "Australia/Melbourne".') from None

    return _named_times(x, read)


@register_term("ymd_hms", "ymd_hm", "as_datetime")
def ymd_hms(x: Any, tz: str = "UTC") -> Any:
    """A date and time, in UTC unless `tz` is given."""
    return as_posixct(x, tz)


def _part(cells: Cells, x: Any, function: Callable[[Array], Array], names_periods: str = "") -> Any:
    """A part that `names_periods`, as "year" and "quarter" do, is that of a fiscal Period's or a week's label."""
    if x is not None and not varies(x):
        named = [moment(each) for each in several(x)]
        wall = np.array([each.first + 3 * DAY * (each.unit == "week" and names_periods == "year") for each in named])
        return constant(function(wall).astype(float).tolist())
    x = Times(cells.steps, cells.calendar) if x is None else x
    if isinstance(x, np.ndarray) and cells.calendar.tick == "year" and np.nanmax(x, initial=0) <= 9999:
        x = Times(x, Calendar(cells.calendar.type, "year"))
    kind = _times(x).calendar.type
    if names_periods and kind.fiscal:
        return of_times(x, lambda wall: function(wall.astype("M8[M]") + kind.fiscal * MONTH))
    if names_periods == "year" and kind.is_weeks:
        return of_steps(x, lambda steps: function(x.calendar.middles(steps)))
    return of_times(x, function)


def _since(wall: Array, unit: str, start: str) -> Array:
    """Whole `unit`s since the start of the year, month, day or hour."""
    return (wall.astype(f"M8[{unit}]") - wall.astype(f"M8[{start}]")).view(np.int64)


def _month_length(wall: Array) -> Array:
    return _since(month_end(wall), "D", "M") + 1


def _register_part(names: tuple[str, ...], function: Callable[[Array], Array], meaning: str) -> None:
    def term(cells: Cells, x: Any = None) -> Any:
        return _part(cells, x, function, names[0] if names[0] in ("year", "quarter") else "")

    term.__doc__ = meaning
    register_term(*names)(term)


_register_part(("year",), lambda wall: wall.astype("M8[Y]").view(np.int64) + 1970, "The year.")
_register_part(("quarter",), lambda wall: _since(wall, "M", "Y") // 3 + 1, "The quarter, 1 to 4.")
_register_part(("week",), lambda wall: _since(wall, "D", "Y") // 7 + 1, "Weeks since 1 January, from 1.")
_register_part(("isoweek",), iso_week, "The ISO week, 1 to 53.")
_register_part(("day", "mday"), lambda wall: _since(wall, "D", "M") + 1, "The day of the month.")
_register_part(("yday",), lambda wall: _since(wall, "D", "Y") + 1, "The day of the year.")
_register_part(("hour",), lambda wall: _since(wall, "h", "D"), "The hour on the local clock, 0 to 23.")
_register_part(("minute",), lambda wall: _since(wall, "m", "h"), "The minute, 0 to 59.")
_register_part(("days_in_month",), _month_length, "The number of days in the month.")


@register_term("month")
def month(cells: Cells, x: Any = None, label: bool = False, abbr: bool = True) -> Any:
    """The month, 1 to 12; with `label = TRUE`, a factor of names."""
    numbered = _part(cells, x, lambda wall: _since(wall, "M", "Y") + 1)
    return _labelled(numbered, MONTHS, abbr) if flag(label, "label") else numbered


@register_term("wday")
def wday(cells: Cells, x: Any = None, label: bool = False, abbr: bool = True, week_start: float = 7) -> Any:
    """The day of the week: 1 for Sunday, or for Monday with `week_start = 1`. With `label = TRUE`, a factor."""
    start = (count(week_start, "week_start") - 1) % 7
    numbered = _part(cells, x, lambda wall: (weekday(wall) - start) % 7 + 1)
    return _labelled(numbered, WEEKDAYS[start:] + WEEKDAYS[:start], abbr) if flag(label, "label") else numbered


def _labelled(numbered: Any, names: tuple[str, ...], abbr: bool) -> Any:
    levels = tuple(name[:3] for name in names) if flag(abbr, "abbr") else names
    if not varies(numbered):
        return constant([levels[int(each) - 1] for each in several(numbered)])
    return Factor(np.nan_to_num(numbered).astype(int) - 1, levels, levels)
