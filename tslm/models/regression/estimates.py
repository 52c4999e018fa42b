"""What least squares finds for many windows."""

from dataclasses import dataclass, fields, replace
from typing import Protocol

import numpy as np

from tslm.arrays import Array, slices
from tslm.lstsq.roots import Roots
from tslm.models.regression.support import Support

_NUMBERS = 2**22


@dataclass(frozen=True)
class Statistics:
    """A number for each window."""

    rows: Array  # that were used
    size: Array  # the same, or a discount's effective number
    rank: Array
    rss: Array  # the residual sum of squares
    mss: Array  # the model's
    sigma2: Array
    df: Array  # of sigma2
    log_weights: Array  # their sum
    rows_hash: Array  # differs between different sets of rows
    weights_hash: Array
    idle: Array  # under a discount, the steps after the last row that was used

    @classmethod
    def zeros(cls, count: int) -> "Statistics":
        return cls(*np.zeros((len(fields(cls)), count)))


class RootSource(Protocol):
    """Each window's root, which is at hand or can be found again."""

    def of(self, windows: Array, /) -> Roots: ...

    def take(self, windows: Array, /) -> "RootSource": ...

    def blank(self, windows: Array, /) -> None: ...

    def compacted(self) -> "RootSource": ...


@dataclass(frozen=True)
class Estimates:
    """A row for each window."""

    coefficients: Array  # 0 for a column left out
    statistics: Statistics
    kept: Array  # the columns that are not redundant
    roots: RootSource  # of the inverse of XᵀWX
    own_spreads: RootSource | None
    support: Support
    selected: Array | None = None  # a mask of terms
    trace: Array | None = None  # (window, step, [term, score]) of a stepwise search, padded with NaN

    @property
    def spreads(self) -> RootSource:
        """Of the coefficients' covariance over sigma2: the roots, unless the rows were discounted."""
        return self.own_spreads or self.roots

    def variances(self) -> Array:
        """(window, column)."""
        (count, width), sigma2 = self.coefficients.shape, self.statistics.sigma2[:, None]
        parts = slices(count, count if isinstance(self.spreads, Roots) else _NUMBERS // max(width, 1) ** 2)
        return np.concatenate([self.spreads.of(np.arange(count)[part]).variances() for part in parts]) * sigma2

    def room(self, steps: int) -> int:
        """The numbers that a forecast of so many steps holds for each."""
        width = self.coefficients.shape[1]
        return width if isinstance(self.spreads, Roots) else width + width**2 // steps

    def selected_in(self, windows: Array) -> Array | None:
        return None if self.selected is None else self.selected[windows]

    def take(self, windows: Array) -> "Estimates":
        """A copy for the chosen windows, in which -1 is blank."""
        taken = replace(
            self,
            coefficients=self.coefficients[windows],
            statistics=Statistics(*(values[windows] for values in vars(self.statistics).values())),
            kept=self.kept[windows],
            roots=self.roots.take(windows),
            own_spreads=self.own_spreads and self.own_spreads.take(windows),
            support=self.support.take(windows),
            selected=self.selected_in(windows),
            trace=None if self.trace is None else self.trace[windows],
        )
        taken.blank(windows < 0)
        return taken

    def blank(self, failed: Array) -> None:
        if not failed.any():
            return
        self.kept[failed], self.coefficients[failed] = False, np.nan
        self.roots.blank(failed)
        self.spreads.blank(failed)
        for values in vars(self.statistics).values():
            values[failed] = np.nan
        if self.selected is not None:
            self.selected[failed] = False

    def compacted(self) -> "Estimates":
        """Without the roots that no window uses."""
        return replace(
            self, roots=self.roots.compacted(), own_spreads=self.own_spreads and self.own_spreads.compacted()
        )
