"""The day of the month on which monthly, quarterly or annual dates fall."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, commonest
from tslm.calendars.stamps import DAY, month_end, month_start, weekday

EVERY_DAY, MONDAY_TO_FRIDAY = "1111111", "1111100"  # as numpy's weekmasks


@dataclass(frozen=True)
class MonthDay:
    """The `number`th of the month's days that are `among` the given weekdays; -1 is the last."""

    number: int = 1
    among: str = EVERY_DAY

    def within(self, months: Array) -> Array:
        """The date in each month. A month too short for it has its last day."""
        if self.among != EVERY_DAY and self.number < 0:
            return np.busday_offset(month_end(months), 0, "backward", self.among)
        if self.among != EVERY_DAY:
            return np.busday_offset(month_start(months), self.number - 1, "forward", self.among)
        if self.number < 0:
            return month_end(months)
        days = month_start(months) if self.number == 1 else month_start(months) + (self.number - 1) * DAY
        return days if self.number <= 28 else np.minimum(days, month_end(months))


def likely_month_days(days: Array) -> Iterator[MonthDay]:
    """The rules that these dates might keep, the plainest first."""
    numbers = (days - month_start(days)).view(np.int64) + 1
    if (latest := int(numbers.max())) >= 28:
        yield MonthDay(-1)
    yield MonthDay(latest)
    yield MonthDay(commonest(numbers))
    gaps: Array = np.diff(days.view(np.int64))
    if (gaps % 7).any():
        yield from (MonthDay(number, MONDAY_TO_FRIDAY) for number in (1, -1))
    # For a year or two, every fourth week and months of 4, 4 and 5 weeks can pass for the month's nth Tuesday.
    if (gaps % gaps.min()).any() and len(np.unique(days.view(np.int64) % 91)) > 3:
        among = "".join(str(int(day == commonest(weekday(days)))) for day in range(7))
        yield from (MonthDay(number, among) for number in (min(commonest((numbers + 6) // 7), 4), -1))
