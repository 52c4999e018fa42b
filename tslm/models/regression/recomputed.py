"""Roots that would take too much memory. Each batch's are found again from the data when they are wanted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.contract.training import Training
from tslm.lstsq.roots import Roots

_ROOM, _ROOM_A_ROW = 2**25, 2


def room_for_roots(data: Training) -> int:
    """The numbers that roots may take: so many, or so many for each row of data."""
    return max(_ROOM, _ROOM_A_ROW * int(data.windows.panel.counts.sum()))


class RootFinder(ABC):
    """What a family needs, beside the data, to find each window's root."""

    searched: bool = False  # whether the rows are those that all the candidate terms have

    @abstractmethod
    def take(self, windows: Array) -> "RootFinder": ...

    @abstractmethod
    def roots(self, data: Training, spreads: bool) -> Roots:
        """Of the inverse of XᵀWX, or for the `spreads` of a discount, of the covariance."""


@dataclass(frozen=True)
class Recomputed:
    finder: RootFinder
    data: Training
    spreads: bool
    windows: Array  # in the data, or -1

    @classmethod
    def by(cls, finder: RootFinder, data: Training, spreads: bool = False) -> "Recomputed":
        return cls(finder, data, spreads, np.where(data.status.ok, np.arange(len(data)), -1))

    def take(self, windows: Array) -> "Recomputed":
        return replace(self, windows=self.windows[windows])

    def blank(self, windows: Array) -> None:
        self.windows[windows] = -1

    def of(self, windows: Array) -> Roots:
        own = self.windows[windows]
        return self.finder.take(own).roots(self.data.take(own), self.spreads)

    def compacted(self) -> "Recomputed":
        data = self.data.take(self.windows)
        return self.by(self.finder.take(self.windows), replace(data, windows=data.windows.alone()), self.spreads)
