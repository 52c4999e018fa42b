"""Each window's chosen model."""

from dataclasses import dataclass, fields, replace

import numpy as np

from tslm.arrays import Array
from tslm.models.criteria import penalty
from tslm.models.ets.forms import Forms
from tslm.models.ets.menu import Season
from tslm.storage.archive import Record, checked, positions
from tslm.storage.values import read_value, store_value


@dataclass(frozen=True)
class EtsEstimates:
    season: Season
    codes: Array
    smoothing: Array  # (window, parameter)
    states: Array  # (window, state): the level, the slope and the seasons in their order, just before `first`
    first: Array
    counts: Array
    sizes: Array  # how many numbers were estimated
    squares: Array  # the innovations' sum of squares
    log_lik: Array

    @classmethod
    def blank(cls, season: Season, count: int) -> "EtsEstimates":
        smoothing, states = np.zeros((count, 4)), np.zeros((count, 2 + season.steps))
        first, counts, sizes = np.zeros((3, count), np.int64)
        squares, log_lik = np.full((2, count), np.nan)
        return cls(season, np.zeros((count, 3), np.int8), smoothing, states, first, counts, sizes, squares, log_lik)

    @classmethod
    def read(cls, stored: Record, count: int) -> "EtsEstimates":
        season = Season(read_value(stored["period"]), int(stored["seasons"]))
        codes = [positions(stored[name], count, 3) for name in ("error", "trend", "season")]
        return cls(
            season,
            np.column_stack(codes).astype(np.int8),
            checked(stored["smoothing"], "f", count, 4),
            checked(stored["initial_states"], "f", count, 2 + season.steps),
            *(checked(stored[name], "i", count) for name in ("first_steps", "observations", "estimated")),
            *(checked(stored[name], "f", count) for name in ("innovation_squares", "log_lik")),
        )

    def stored(self) -> Record:
        return {
            "period": store_value(self.season.period),
            "seasons": int(self.season.steps),
            **dict(zip(("error", "trend", "season"), self.codes.T)),
            "smoothing": self.smoothing,
            "initial_states": self.states,
            "first_steps": self.first,
            "observations": self.counts,
            "estimated": self.sizes,
            "innovation_squares": self.squares,
            "log_lik": self.log_lik,
        }

    def take(self, windows: Array | slice) -> "EtsEstimates":
        return replace(self, **{each.name: getattr(self, each.name)[windows] for each in fields(self)[1:]})

    @property
    def forms(self) -> Forms:
        return Forms(self.codes)

    @property
    def df(self) -> Array:
        """As in fable, a parameter that was fixed counts here, though not in the criteria."""
        return np.maximum(self.counts - self.forms.parameters.sum(axis=1) - self.forms.states(self.season.steps), 0)

    @property
    def sigma2(self) -> Array:
        return np.where(self.df > 0, self.squares / self.df, np.nan)

    def criterion(self, name: str) -> Array:
        return -2 * self.log_lik + penalty(name.lower(), self.sizes, self.counts)
