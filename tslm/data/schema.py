"""What all series share, settled before any is fitted."""

from dataclasses import dataclass, field
from typing import Any

from tslm.calendars.calendar import Calendar
from tslm.data.panel import Panel


@dataclass(frozen=True)
class Schema:
    """The calendar, the first and last step of any series, and the levels of each categorical expression by its text.

    It is `partial` if this process holds only some of the series. Then it is no error that all of those fail, or that
    a later frame has none of them, and tables have the columns that any series could need.
    """

    calendar: Calendar
    first: int
    last: int
    levels: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    partial: bool = False

    @classmethod
    def of(cls, panel: Panel) -> "Schema":
        return cls(panel.calendar, int(panel.grid[0]), int(panel.grid[-1]))
