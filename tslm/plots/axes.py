"""How ticks are placed and written."""

from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from tslm.calendars.calendar import Calendar

_SUFFIXES = {1e12: "T", 1e9: "B", 1e6: "M"}


class _Numbers(ScalarFormatter):
    """Each tick is the whole number, as in 25,000 or 2.5M, with no factor or offset in the corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        axis: Any = self.axis
        largest = np.abs(axis.get_view_interval()).max()
        unit = next((unit for unit in _SUFFIXES if unit <= largest < 1e15), 1.0)
        if abs(x) <= 1e-12 * largest:
            return "0"
        return self.fix_minus(f"{x / unit:{',' * bool(largest >= 1e4)}.12g}{_SUFFIXES.get(unit, '')}")

    def get_offset(self) -> str:
        return ""


class _Dates(matplotlib.dates.ConciseDateFormatter):
    """The corner names the data's span. matplotlib's names the last tick, which may be in a month that has no data."""

    def get_offset(self) -> str:
        axis: Any = self.axis
        ticks, view = axis.get_majorticklocs(), axis.get_view_interval()
        if not super().get_offset() or len(ticks) < 2:
            return ""
        days = np.diff(ticks).max()
        layout = "%Y" if days >= 28 else "%b %Y" if days >= 1 else "%d %b %Y" if days > 0.5 / 1440 else "%d %b %Y %H:%M"
        ends = matplotlib.dates.num2date(np.clip(axis.get_data_interval(), min(view), max(view)), "UTC")
        return " to ".join(dict.fromkeys(end.strftime(layout) for end in ends))


def number_axis(axis: Axis) -> None:
    if type(axis.get_major_formatter()) is ScalarFormatter:  # not labels, or a scale that the user chose
        axis.set_major_formatter(_Numbers())


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def time_axis(axes: Axes, calendar: Calendar, most_ticks: int) -> None:
    if calendar.type.form == "number":
        whole_ticks(axes.xaxis)
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        return
    low, high = axes.get_xlim()
    step, (first, last) = float(calendar.step_days or 1), axes.dataLim.intervalx
    if np.isfinite(first) and first == last:
        low, high = first - 2 * step, last + 2 * step
    earliest, latest = matplotlib.dates.date2num(np.array(["0001-01-02", "9999-12-30"], "M8[D]"))
    axes.set_xlim(max(low, earliest), min(high, latest), auto=None)
    locator = matplotlib.dates.AutoDateLocator(tz="UTC", minticks=2 if most_ticks < 8 else 3, maxticks=most_ticks)
    # Left alone, the locator finds no interval for some spans, and warns.
    locator.intervald[matplotlib.dates.MONTHLY] = [1, 2, 3, 6, 12]
    locator.intervald[matplotlib.dates.DAILY] = [1, 2, 4, 7, 14, 31]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(_Dates(locator, tz="UTC"))
