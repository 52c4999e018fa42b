"""Holidays, Easter and trading days."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from dateutil.easter import easter as easter_sunday

from tslm.arguments import is_whole
from tslm.arrays import Array, tabulate
from tslm.calendars.coverage import day_range
from tslm.calendars.holiday_lists import holidays_of
from tslm.calendars.stamps import DAY
from tslm.calls import note
from tslm.errors import DataError, FormulaError, listing
from tslm.terms.cells import Cells
from tslm.terms.registry import register_term
from tslm.terms.values import Columns, check_columns, flag, several, stack

_FURTHEST_OFFSET = 366


class _Periods:
    """The days of each cell's period: from `starts`, and before `ends`."""

    def __init__(self, cells: Cells, steps: Array) -> None:
        calendar = cells.calendar
        self.starts = tabulate(lambda each: day_range(calendar, each)[0], steps)
        self.ends = tabulate(lambda each: day_range(calendar, each)[1], steps)
        # A lag may reach before the data, where a year need not be known.
        needed = self.starts[steps >= cells.source.schema.first] if cells.lag else self.starts
        self.needed = range(_year_of(needed.min()), _year_of(self.ends.max() - DAY) + 1) if needed.size else range(0)

    def years(self, margin: int = 0) -> range:
        first, last = _year_of(self.starts.min() - margin * DAY), _year_of(self.ends.max() + (margin - 1) * DAY)
        return range(max(first, 2), min(last, 9998) + 1)

    def holidays(self, place: Any, subdiv: Any, margin: int = 0) -> dict[str, Array]:
        """By name, the days in these years and so many days beyond."""
        if not (isinstance(place, str) and isinstance(subdiv, str | None)):
            raise FormulaError('Give the code of one country or market, and of a state if wanted: ("AU", "VIC").')
        by_name: dict[str, list[Any]] = {}
        for year in self.years(margin):
            listed = holidays_of(place, subdiv, year)
            if listed.lacking and year in self.needed:
                raise DataError(
                    f"The holidays of {place} are not known for {year}: the `holidays` package has {listed.lacking}. "
                    "Keep the data and the forecast within those years, upgrade the package, or give the holidays as "
                    "a column."
                )
            for name, days in listed.days.items():
                by_name.setdefault(name, []).extend(days)
        return {name: np.array(days, "M8[D]") for name, days in by_name.items()}

    def count(self, days: Array) -> Array:
        """How many of these distinct, rising days each period has."""
        return (days.searchsorted(self.ends) - days.searchsorted(self.starts)).astype(float)


def _year_of(day: Any) -> int:
    return int(day.astype("M8[Y]").astype(int)) + 1970


def _union(days: Iterable[Array]) -> Array:
    return np.unique(np.concatenate([np.zeros(0, "M8[D]"), *days]))


@register_term("holiday")
def holiday(
    cells: Cells, country: str, subdiv: str | None = None, name: Any = None, each: bool = False, window: Any = 0
) -> Array | Columns:
    """The number of holidays in each period: of those with a `name`, for `each` apart, and at each offset in days."""
    offsets = list(dict.fromkeys(several(window)))
    if not offsets or not all(is_whole(one, -_FURTHEST_OFFSET) and one <= _FURTHEST_OFFSET for one in offsets):
        raise FormulaError(f"`window` must be whole numbers of days within {_FURTHEST_OFFSET}, such as -2:1.")
    margin, periods = int(max(map(abs, offsets))), _Periods(cells, cells.steps)
    days = periods.holidays(country, subdiv, margin)
    names = list(days) if name is None and not each else _names(cells, country, subdiv, name)
    groups = {one: [one] for one in names} if flag(each, "each") else {"": names}
    check_columns(len(groups) * len(offsets), "Name fewer holidays, or narrow the window.")
    if each and name is None:
        _note_new_holidays(periods, {one: own for one, own in days.items() if one not in names}, cells)
    columns = {}
    for label, group in groups.items():
        own = _union(days[one] for one in group if one in days)
        for offset in map(int, offsets):
            shown = "" if len(offsets) == 1 else f"[{offset:+d}]" if offset else "[0]"
            columns[label + shown] = periods.count(own + offset * DAY)
    return stack(columns) if len(columns) > 1 else columns.popitem()[1]


def _names(cells: Cells, place: str, subdiv: str | None, wanted: Any) -> list[str]:
    """The wanted ones as the package spells them, or else all that fall within the data, in the order of the year."""
    schema = cells.source.schema
    data = _Periods(cells, np.array([schema.first, schema.last]))
    data.needed = range(0)
    known = data.holidays(place, subdiv, _FURTHEST_OFFSET)
    if wanted is not None:
        return list(dict.fromkeys(_spelt(one, known) for one in several(wanted)))
    within = {
        name: own for name, days in known.items() if len(own := days[(days >= data.starts[0]) & (days < data.ends[1])])
    }
    if not within:
        raise FormulaError(f"No holiday falls within the data. {cells.extent}")
    return sorted(within, key=lambda name: within[name][-1] - within[name][-1].astype("M8[Y]"))


def _spelt(name: Any, known: Iterable[str]) -> str:
    def plain(text: Any) -> str:
        return "".join(filter(str.isalnum, str(text).casefold()))

    spellings = {plain(each): each for each in known}
    if plain(name) in spellings:
        return spellings[plain(name)]
    near = [each for each in spellings if plain(name) in each] or difflib.get_close_matches(
        plain(name), spellings, 3, 0.5
    )
    hint = f" Did you mean {' or '.join(repr(spellings[each]) for each in near[:3])}?" if near else ""
    raise FormulaError(f"There is no holiday {name!r} in the data's years.{hint} They have: {listing(known, 30)}.")


def _note_new_holidays(periods: _Periods, others: Mapping[str, Array], cells: Cells) -> None:
    ahead = cells.steps > cells.source.schema.last
    if new := [name for name, days in others.items() if (periods.count(_union([days])) * ahead).any()]:
        note(
            f"The data had no {listing(new)}, so holiday(each = TRUE) has no column for it and counts an ordinary day."
        )


@register_term("easter")
def easter(cells: Cells) -> Array:
    """1 in the period that has Easter Sunday."""
    periods = _Periods(cells, cells.steps)
    return periods.count(np.array([easter_sunday(year) for year in periods.years()], "M8[D]"))


@register_term("trading_days")
def trading_days(cells: Cells, country: str | None = None, subdiv: str | None = None) -> Array:
    """The number of Mondays to Fridays in each period, less any holidays of a country or market."""
    periods = _Periods(cells, cells.steps)
    shut = _union(() if country is None and subdiv is None else periods.holidays(country, subdiv).values())
    return np.busday_count(periods.starts, periods.ends, holidays=shut).astype(float)
