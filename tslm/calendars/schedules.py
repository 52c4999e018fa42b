"""Which ticks of a calendar occur, and their numbers as steps: evenly spaced, a weekly pattern, or a list.

Each schedule has `ticks(steps)` and its inverse `holding(ticks)`, the last step that starts at or before each tick.
All its ticks are a multiple of `stride` apart, and `length` is the mean number of ticks in a step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import Array
from tslm.errors import DataError


@dataclass(frozen=True)
class Even:
    stride: int = 1
    phase: int = 0  # the tick of step 0
    lead: int = 0  # the ticks from the start of a step's period to its time

    @property
    def length(self) -> int:
        return self.stride

    def ticks(self, steps: Any) -> Any:
        return steps * self.stride + self.phase

    def holding(self, ticks: Any) -> Any:
        return (ticks - (self.phase - self.lead)) // self.stride


@dataclass(frozen=True, eq=False)
class Weekly:
    """The same `slots` in every `week` of ticks. Weeks are counted from 1970-01-01."""

    stride: int
    week: int
    slots: Array
    weekmask: str  # the weekdays that have any
    holidays = ()

    @property
    def length(self) -> Fraction:
        return Fraction(self.week, len(self.slots))

    def ticks(self, steps: Any) -> Any:
        weeks, slots = np.divmod(steps, len(self.slots))
        return weeks * self.week + self.slots[slots]

    def holding(self, ticks: Any) -> Any:
        weeks, within = np.divmod(ticks, self.week)
        return weeks * len(self.slots) + self.slots.searchsorted(within, "right") - 1


@dataclass(eq=False)
class Listed:
    """Ticks that no arithmetic gives, listed as far as they have been asked for.

    `following(tick, count)` gives about `count` rising ticks after one of them, or before it if `count` is negative.
    """

    stride: int
    length: Fraction
    weekmask: str
    holidays: tuple[Any, ...]
    following: Callable[[int, int], Array]
    known: tuple[int, Array]  # the first listed step and the list, together so that threads see them change at once

    def ticks(self, steps: Any) -> Any:
        first, listed = self.known
        while (lacking := first - int(np.min(steps, initial=first))) > 0:
            first, listed = self._extended(first, listed, -lacking)
        while (lacking := int(np.max(steps, initial=first)) - first - len(listed) + 1) > 0:
            first, listed = self._extended(first, listed, lacking)
        return listed[steps - first]

    def holding(self, ticks: Any) -> Any:
        first, listed = self.known
        while (lacking := int(listed[0]) - int(np.min(ticks, initial=listed[0]))) > 0:
            first, listed = self._extended(first, listed, -(lacking // self.length + 1))
        while (lacking := int(np.max(ticks, initial=listed[0])) - int(listed[-1])) > 0:
            first, listed = self._extended(first, listed, lacking // self.length + 1)
        return first + listed.searchsorted(ticks, "right") - 1

    def _extended(self, first: int, listed: Array, count: int) -> tuple[int, Array]:
        cure = "Check the times that the data and the call name."
        size = len(listed) + abs(count)
        limits.check(size, limits.LISTED_TIMES, "This calendar would have to list {} times", cure, DataError)
        if count > 0:
            known = first, np.concatenate([listed, self.following(int(listed[-1]), count)])
        else:
            earlier = self.following(int(listed[0]), count)
            known = first - len(earlier), np.concatenate([earlier, listed])
        self.known = known
        return known


Schedule = Even | Weekly | Listed
