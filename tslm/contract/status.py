"""Which windows were fitted, and why the others were not."""

import enum
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array


class Failure(enum.IntEnum):
    NONE = 0
    UNKNOWN_SERIES = enum.auto()
    TOO_FEW_ROWS = enum.auto()
    IMPOSSIBLE_VALUE = enum.auto()


@dataclass(frozen=True)
class Status:
    """For each window, a `Failure` and its reason in words."""

    codes: Array
    reasons: Array

    @classmethod
    def all_ok(cls, count: int) -> "Status":
        return cls(np.zeros(count, np.int8), np.full(count, "", object))

    @property
    def ok(self) -> Array:
        return self.codes == 0

    def fail(self, windows: Array, code: Failure, reasons: Array | list[str] | str) -> None:
        """Mark the windows with these numbers. One that has failed already keeps its first reason."""
        if len(windows):
            new = self.codes[windows] == 0
            self.reasons[windows[new]] = reasons if isinstance(reasons, str) else np.array(reasons, object)[new]
            self.codes[windows[new]] = code

    def adopt(self, other: "Status", where: Array) -> None:
        """Take on the failures of `other` in some windows, unless they have failed already."""
        new = where & self.ok
        self.codes[new], self.reasons[new] = other.codes[new], other.reasons[new]

    def copy(self) -> "Status":
        return Status(self.codes.copy(), self.reasons.copy())

    def take(self, windows: Array) -> "Status":
        """A copy for the chosen windows, in which -1 is a series that the fit does not know."""
        taken, unknown = Status(self.codes[windows], self.reasons[windows]), windows < 0
        taken.codes[unknown], taken.reasons[unknown] = Failure.UNKNOWN_SERIES, "The series is not in the fit."
        return taken

    def keeping(self, code: Failure) -> "Status":
        """A copy with only this kind of failure."""
        kept = self.codes == code
        return Status(np.where(kept, self.codes, 0), np.where(kept, self.reasons, ""))
