"""The weekdays on which one series is shut, though others on its calendar are open."""

import numpy as np

from tslm.arrays import Array, tabulate
from tslm.calendars.stamps import weekday
from tslm.data.windows import Windows

_WEEKS = 4  # with no row on that weekday
_DENSE = 0.8


def weekdays_of(windows: Windows) -> Array:
    """Of each row, from 0 for Monday."""
    return tabulate(lambda steps: weekday(windows.panel.calendar.wall(steps)), windows.steps())


def shut_weekdays(windows: Windows) -> Array | None:
    """(series of the panel, weekday), or None if no series can be seen to be shut on any."""
    panel, calendar = windows.panel, windows.panel.calendar
    declared = calendar.freq is not None
    if panel.row_slots is None or declared or calendar.irregular or (calendar.step_days or 7) > 1.5:
        return None
    whole = Windows.whole(panel)
    cells = whole.series.repeat(whole.counts) * 7 + weekdays_of(whole)
    rows = np.bincount(cells, minlength=7 * len(whole)).reshape(-1, 7)
    weeks = (whole.last - whole.first + 1) / float(calendar.steps_in("week"))
    dense = whole.counts >= _DENSE * weeks * (rows > 0).sum(axis=1) * float(calendar.steps_in("day"))
    shut = (rows == 0) & rows.any(axis=0) & (dense & (weeks >= _WEEKS))[:, None]
    return shut if shut.any() else None
