"""The calendar that a `freq` declares: any pandas frequency or offset, or the step of whole numbers."""

import warnings
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from tslm.arguments import is_number, whole
from tslm.arrays import Array, commonest
from tslm.calendars.calendar import Calendar
from tslm.calendars.durations import YEAR
from tslm.calendars.even import (
    BUSINESS_DAYS,
    SHORTEST_MONTH,
    common_stride,
    even_calendar,
    of_days,
    of_periods,
    spaced,
    strided,
)
from tslm.calendars.matching import steps_on
from tslm.calendars.month_days import EVERY_DAY, MonthDay
from tslm.calendars.schedules import Listed
from tslm.calendars.stamps import PER_SECOND, TimeType, per_day, weekday
from tslm.errors import DataError, TSLMError

Freq = Any  # a pandas offset, or an int

_SAMPLE = 28  # times, which are enough to tell the plain offsets apart
_LISTED = (
    *(pd.offsets.BusinessDay, pd.offsets.BusinessHour, pd.offsets.SemiMonthBegin, pd.offsets.SemiMonthEnd),
    *(pd.offsets.CustomBusinessMonthBegin, pd.offsets.CustomBusinessMonthEnd),
    *(pd.offsets.FY5253, pd.offsets.FY5253Quarter, pd.offsets.Easter),
)
_ENDING = (pd.offsets.SemiMonthEnd, pd.offsets.CustomBusinessMonthEnd, pd.offsets.FY5253, pd.offsets.FY5253Quarter)


def read_freq(freq: Any) -> Freq:
    """A user's `freq`, checked."""
    if freq is None or is_number(freq):
        return freq if freq is None else whole(freq, "freq")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for read in (to_offset, lambda text: pd.PeriodDtype(text).freq):  # Periods have names of their own, such as M
            try:
                offset = read(freq)
            except (TypeError, ValueError, AttributeError, OverflowError):
                continue
            if offset.n > 0:
                return offset
    raise TSLMError(f'`freq` must be a pandas frequency or offset, such as "D", "W-FRI", "MS" or "bh", not {freq!r}.')


def freq_settings(freq: Freq) -> Any:
    """A whole step, or the name of an offset's class, its multiple and its other arguments."""
    if isinstance(freq, int):
        return freq
    settings = {name: value for name, value in freq.kwds.items() if name not in ("calendar", "offset")}
    settings |= {name: [f"{time:%H:%M}" for time in settings[name]] for name in ("start", "end") if name in settings}
    if "weekmask" in settings:
        settings["weekmask"] = "".join(str(int(each)) for each in freq.calendar.weekmask)
        settings["holidays"] = [str(day) for day in freq.calendar.holidays]
    return [type(freq).__name__, freq.n, settings | ({"normalize": True} if freq.normalize else {})]


def freq_from(settings: Any) -> Freq:
    if isinstance(settings, int):
        return settings
    name, multiple, arguments = settings
    if name not in pd.offsets.__all__:
        raise ValueError(f"pandas has no offset {name}")
    return getattr(pd.offsets, name)(multiple, **arguments)


def is_plain(freq: Freq) -> bool:
    """Whether enough times at this frequency show it by themselves."""
    return not isinstance(freq, (*_LISTED, pd.offsets.Tick, int))


def declared_calendar(kind: TimeType, stamps: Array, name: str, freq: Freq) -> tuple[Calendar, Array]:
    """The calendar of `freq` that has these sorted distinct stamps, and their steps."""
    if (kind.form == "number") != isinstance(freq, int):
        wanted = "a whole number, their step" if kind.form == "number" else 'a pandas frequency, such as "D" or "MS"'
        raise DataError(f"`{name}` holds {kind.form}s, so `freq` must be {wanted}.")
    if kind.form == "number":
        calendar = spaced(kind, even_calendar(kind, stamps).tick, int(stamps[0]), freq)
    elif kind.unit == "M" or kind.is_weeks:
        calendar = _of_long_periods(kind, stamps, name, freq)
    elif isinstance(freq, pd.offsets.Tick) and not isinstance(freq, pd.offsets.Day):
        calendar = _of_duration(kind, stamps, name, freq)
    else:
        calendar = _of_offset(kind, stamps, name, freq)
    return steps_on(replace(calendar, freq=freq), kind, stamps, name, declared=True)


def _too_fine(kind: TimeType, name: str, freq: Freq) -> DataError:
    held = kind.dtype or ("dates" if kind.form == "date" else f"datetime64[{kind.unit}]")
    return DataError(f"`{name}` holds {held}, which cannot step by freq={freq.freqstr!r}. Give another, or convert it.")


def _of_long_periods(kind: TimeType, stamps: Array, name: str, freq: Freq) -> Calendar:
    """Weeks, months, quarters and years have their own dates, so only the length of the step matters."""
    times = pd.date_range("1970-01-01", periods=3, freq=freq, unit="s").to_numpy().astype(f"M8[{kind.unit}]")
    _, first, second = np.diff(times.view(np.int64), prepend=0)
    if first != second or first % kind.size or not first:
        raise _too_fine(kind, name, freq)
    return of_periods(kind, int(stamps[0]), int(first) // kind.size)


def _of_duration(kind: TimeType, stamps: Array, name: str, freq: Freq) -> Calendar:
    stride = Fraction(freq.nanos * per_day(kind.unit), per_day("ns"))
    if stride % kind.size:
        raise _too_fine(kind, name, freq)
    if kind.zone is None and stride % per_day(kind.unit) == 0:
        return _of_offset(kind, stamps, name, freq)
    elapsed = spaced(kind, kind.unit, int(kind.instants(stamps[:1]).view(np.int64)[0]), int(stride))
    if not elapsed.crosses_clock_changes or not ((stamps - stamps[0]) % int(stride)).any():
        return elapsed
    return spaced(kind, kind.unit, int(kind.wall(stamps[:1]).view(np.int64)[0]), int(stride), local=True)


def _of_offset(kind: TimeType, stamps: Array, name: str, freq: Freq) -> Calendar:
    wall = kind.wall(stamps)
    start = pd.Timestamp(wall[0].astype("M8[us]"))
    step = (start + freq + freq) - (start + freq)
    if step <= pd.Timedelta(0):
        raise TSLMError(f"`freq` must lead to later times, but {freq.freqstr} does not.")
    within_day = isinstance(freq, pd.offsets.BusinessHour) or step % pd.Timedelta(days=1) > pd.Timedelta(0)
    if within_day and kind.unit not in PER_SECOND:
        raise _too_fine(kind, name, freq)
    clock = 0 if within_day else commonest((wall - wall.astype("M8[D]")).view(np.int64))
    if type(freq) is pd.offsets.BusinessDay and freq.n == 1:
        return Calendar(kind, "day", BUSINESS_DAYS, clock=clock)
    unit = kind.unit if within_day else "D"
    following = OffsetTimes(freq, unit)
    first = int(freq.rollforward(start).to_datetime64().astype(f"M8[{unit}]").view(np.int64))
    sample = np.append(first, following(first, _SAMPLE))
    if within_day and not isinstance(freq, _LISTED):
        return strided(kind, unit, sample, local=True)
    if not isinstance(freq, _LISTED):
        plain = of_days(kind, sample.view("M8[D]"), clock, monthly=np.diff(sample).min() >= SHORTEST_MONTH)
        if (np.diff(plain.steps_of_wall(sample.view("M8[D]"))) == 1).all():
            return plain
    return Calendar(
        kind,
        kind.unit if within_day else "day",
        _listed(following, sample),
        local=within_day,
        day=MonthDay(-1 if isinstance(freq, _ENDING) else 1),
        clock=clock,
    )


@dataclass(frozen=True)
class OffsetTimes:
    """The times of an offset, as ticks of the local clock."""

    offset: Any
    unit: str

    def __call__(self, tick: int, count: int) -> Array:
        offset, time = self.offset, np.array(tick, f"M8[{self.unit}]")[()]
        if isinstance(offset, pd.offsets.BusinessDay):  # pandas would find them one at a time
            numbers = np.arange(1, count + 1) if count > 0 else np.arange(count, 0)
            days = np.busday_offset(time, offset.n * numbers, busdaycal=offset.calendar or np.busdaycalendar())
            return days.view(np.int64)
        start = pd.Timestamp(time.astype("M8[us]"))
        try:
            start = start if count > 0 else start + offset * (count - 1)
            times = pd.date_range(start, periods=abs(count) + 2, freq=offset, unit="us").to_numpy()
        except (ValueError, OverflowError):
            raise DataError(f"pandas cannot step so far by {offset.freqstr}. Check the times in the call.") from None
        ticks = times[1:].astype(f"M8[{self.unit}]").view(np.int64)
        return ticks if count > 0 else ticks[ticks < tick]

    def without_holidays(self) -> "OffsetTimes":
        settings = {name: value for name, value in self.offset.kwds.items() if name not in ("calendar", "holidays")}
        return replace(self, offset=type(self.offset)(self.offset.n, **settings))


def _listed(following: OffsetTimes, sample: Array) -> Listed:
    """The schedule of an offset, from its first times in the data."""
    day, offset = per_day(following.unit), following.offset
    holidays = tuple(getattr(offset, "holidays", None) or ())
    days = Fraction(int(sample[-1] - sample[0]), (len(sample) - 1) * day)
    if days >= 7:  # a whole number of steps in a year, or of years in a step
        per_year = Fraction(round(YEAR / days)) if days < 400 else Fraction(1, round(days / YEAR))
        earlier = following(int(sample[0]), -60).view("M8[D]").astype("M8[Y]")
        first = int((earlier == sample[:1].view("M8[D]").astype("M8[Y]")).sum())  # so that step 0 starts its year
        return Listed(1, YEAR / per_year, EVERY_DAY, holidays, following, (first, sample))
    # Without its holidays, an offset of n is back at the same time of the week after n weeks.
    usual = (following.without_holidays() if holidays else following)(int(sample[0]), 7 * 24 + 1 if day > 1 else 8)
    repeat = 1 + int(((usual[1:] - usual[0]) % (7 * day) == 0).argmax())
    weekmask = "".join(str(int(each in weekday(usual.view(f"M8[{following.unit}]")))) for each in range(7))
    length = Fraction(int(usual[repeat] - usual[0]), repeat)
    return Listed(common_stride(usual), length, weekmask, holidays, following, (0, sample))
