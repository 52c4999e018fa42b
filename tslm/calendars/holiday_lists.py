"""The holidays of countries and markets, from the `holidays` package."""

import functools
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from tslm.errors import FormulaError, did_you_mean

# "Christmas Day (observed)" is Christmas Day, and every substituted day off is the same thing.
_REMARK = re.compile(r"\s*\((observed|estimated|substituted)[^)]*\)", re.IGNORECASE)


@dataclass(frozen=True)
class HolidayYear:
    days: Mapping[str, list[date]]  # by name, in English
    lacking: str  # if the package does not cover this year, those that it does


@functools.lru_cache(maxsize=4096)
def holidays_of(place: str, subdiv: str | None, year: int) -> HolidayYear:
    import holidays

    load = holidays.financial_holidays if place in holidays.list_supported_financial() else holidays.country_holidays
    try:
        blank = load(place, subdiv=subdiv)
        # Left alone, the package would take the language from the machine's locale.
        language = "en_US" if "en_US" in blank.supported_languages else blank.default_language
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            listed = load(place, subdiv=subdiv, years=year, language=language)
    except (NotImplementedError, TypeError):
        raise _unknown(
            place, subdiv, holidays.list_supported_countries() | holidays.list_supported_financial()
        ) from None
    covered: list[tuple[int | str, ...]] = [(listed.start_year, listed.end_year)]
    # Where it has a year's fixed holidays but not its lunar ones, the package only warns.
    covered += [match.groups() for each in caught if (match := re.search(r"(\d{4}) to (\d{4})", str(each.message)))]
    first, last = map(int, covered[-1])
    days: dict[str, list[date]] = {}
    for day in sorted(listed):
        for name in listed.get_list(day):
            days.setdefault(_REMARK.sub("", name), []).append(day)
    return HolidayYear(days, "" if first <= year <= last else f"only {first} to {last}")


def _unknown(place: str, subdiv: str | None, known: Mapping[str, list[str]]) -> FormulaError:
    if place in known:
        return FormulaError(f"{place} has no subdivision {subdiv!r}. It has: {', '.join(known[place]) or 'none'}.")
    return FormulaError(
        f'{place!r} is not a country code, such as "US" or "AU", nor a market such as "NYSE".'
        f"{did_you_mean(place, known)}"
    )
