"""What least squares finds for many windows."""

from dataclasses import dataclass, fields, replace

import numpy as np

from tslm.arrays import Array
from tslm.models.regression.support import Support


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


@dataclass(frozen=True)
class Estimates:
    """A row for each window. Windows that share a design share its root; root 0 is NaN, for the failed."""

    coefficients: Array  # 0 for a column left out
    statistics: Statistics
    which: Array  # each window's root
    kept: Array  # for each root, the columns that are not redundant
    roots: Array  # root @ root.T is the inverse of XᵀWX
    spreads: Array  # spread @ spread.T * sigma2 is the coefficients' covariance: the root, unless discounted
    support: Support
    selected: Array | None = None  # a mask of terms
    trace: Array | None = None  # (window, step, [term, score]) of a stepwise search, padded with NaN

    def selected_in(self, windows: Array) -> Array | None:
        return None if self.selected is None else self.selected[windows]

    def take(self, windows: Array) -> "Estimates":
        """A copy for the chosen windows, in which -1 is blank."""
        taken = replace(
            self,
            coefficients=self.coefficients[windows],
            statistics=Statistics(*(values[windows] for values in vars(self.statistics).values())),
            which=self.which[windows],
            support=self.support.take(windows),
            selected=self.selected_in(windows),
            trace=None if self.trace is None else self.trace[windows],
        )
        taken.blank(windows < 0)
        return taken

    def blank(self, failed: Array) -> None:
        if not failed.any():
            return
        self.which[failed], self.coefficients[failed] = 0, np.nan
        for values in vars(self.statistics).values():
            values[failed] = np.nan
        if self.selected is not None:
            self.selected[failed] = False

    def compacted(self) -> "Estimates":
        """Without the roots that no window uses."""
        used, which = np.unique(np.append(0, self.which), return_inverse=True)
        roots = self.roots[used]
        spreads = roots if self.spreads is self.roots else self.spreads[used]
        return replace(self, which=which[1:], kept=self.kept[used], roots=roots, spreads=spreads)
