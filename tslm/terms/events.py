"""Interventions, holidays and trading days."""

import functools
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from dateutil.easter import easter as easter_sunday

from tslm.arrays import Array, tabulate
from tslm.calendars.coverage import day_range
from tslm.calendars.stamps import DAY
from tslm.errors import DataError, FormulaError, did_you_mean
from tslm.terms.cells import Cells
from tslm.terms.registry import register_term
from tslm.terms.values import several


@register_term("spike")
def spike(cells: Cells, at: Any) -> Array:
    """1 at the given times, else 0. Several times share the one column, and some of them may lie ahead."""
    spans = [cells.locate(time) for time in several(at)]
    if not any(cells.covers(first, last) for first, last in spans):
        raise FormulaError(f"The spike is outside the data. {cells.extent}")
    if any(first % 1 or first > last for first, last in spans):
        raise FormulaError(
            f"A spike falls between two of the data's times (step: {cells.calendar.describe()}). {cells.extent}"
        )
    firsts, lasts = (np.sort(np.array(each, np.int64)) for each in zip(*spans))
    return (firsts.searchsorted(cells.steps, "right") > lasts.searchsorted(cells.steps)).astype(float)


@register_term("step")
def step(cells: Cells, start: Any, end: Any = None) -> Array:
    """1 from `start` on, or from `start` to `end` with both included. The end may lie ahead."""
    first, through = cells.locate(start)
    last = np.inf if end is None else cells.locate(end)[1]
    if not cells.covers(first, max(first, through)):
        raise FormulaError(f"The step starts outside the data. {cells.extent}")
    if last < first:
        raise FormulaError("The step ends before it starts.")
    return ((cells.steps >= first) & (cells.steps <= last)).astype(float)


@register_term("holiday")
def holiday(cells: Cells, country: str, subdiv: str | None = None) -> Array:
    """The number of public holidays in each period, from the `holidays` package: `holiday("AU", "VIC")`."""
    if not (isinstance(country, str) and isinstance(subdiv, str | None)):
        raise FormulaError('holiday() takes the code of one country, and of a state if wanted: holiday("AU", "VIC").')

    def days_of(year: int, needed: bool) -> list[Any]:
        days, lacking = _holidays(country, subdiv, year)
        if lacking and needed:
            raise DataError(
                f"The holidays of {country} are not known for {year}: the `holidays` package has {lacking}. Keep the "
                "data and the forecast within those years, upgrade the package, or give the holidays as a column."
            )
        return days

    return _count_days(cells, days_of)


@functools.lru_cache(maxsize=4096)
def _holidays(country: str, subdiv: str | None, year: int) -> tuple[list[Any], str]:
    """A year's holidays and, if it is not among them, the years that are covered."""
    import holidays

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            listed = holidays.country_holidays(country, subdiv=subdiv, years=year)
    except (NotImplementedError, TypeError):
        known = holidays.list_supported_countries()
        if country in known:
            raise FormulaError(
                f"{country} has no subdivision {subdiv!r}. It has: {', '.join(known[country]) or 'none'}."
            ) from None
        raise FormulaError(
            f'{country!r} is not a country code, such as "US" or "AU".{did_you_mean(country, known)}'
        ) from None
    covered: list[Any] = [(listed.start_year, listed.end_year)]
    # Where it has a year's fixed holidays but not its lunar ones, the package only warns.
    covered += [match.groups() for each in caught if (match := re.search(r"(\d{4}) to (\d{4})", str(each.message)))]
    first, last = map(int, covered[-1])
    return list(listed), "" if first <= year <= last else f"only {first} to {last}"


@register_term("easter")
def easter(cells: Cells) -> Array:
    """1 in the period that has Easter Sunday."""
    return _count_days(cells, lambda year, needed: [easter_sunday(year)])


@register_term("trading_days")
def trading_days(cells: Cells) -> Array:
    """The number of Mondays to Fridays in each period."""
    return tabulate(lambda steps: np.busday_count(*day_range(cells.calendar, steps)).astype(float), cells.steps)


def _count_days(cells: Cells, days_of: Callable[[int, bool], Iterable[Any]]) -> Array:
    """`days_of` also hears whether the year is needed: a lag may reach before the data, where it is not."""

    def year_of(day: Any) -> int:
        return int(day.astype("M8[Y]").astype(int)) + 1970

    def counts(steps: Array) -> Array:
        starts, ends = day_range(cells.calendar, steps)
        needed = starts[steps >= cells.source.schema.first] if cells.lag else starts
        since = year_of(needed.min()) if needed.size else 10_000
        years = range(max(year_of(starts.min()), 2), min(year_of(ends.max() - DAY), 9998) + 1)
        days = np.unique(np.array([day for year in years for day in days_of(year, year >= since)], "M8[D]"))
        return (days.searchsorted(ends) - days.searchsorted(starts)).astype(float)

    return tabulate(counts, cells.steps)
