"""A model that has been fitted to many windows at once."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from tslm.arrays import Array
from tslm.calendars.spans import Route
from tslm.contract.future import Future
from tslm.contract.outlook import Outlook
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.distributions import special, t_quantile

CRITERIA = ("AICc", "AIC", "BIC", "CV", "adj_r_squared")


def loss(values: Array, name: str) -> Array:
    """A criterion or accuracy measure turned so that lower is better."""
    return -values if name == "adj_r_squared" else np.abs(values) if name in ("ME", "MPE", "ACF1") else values


@dataclass(frozen=True)
class InSample:
    """A batch's values on its rows, NaN where they are not defined."""

    batch: Batch
    actual: Array
    fitted: Array  # on the transformed scale
    innovations: Array
    # An innovation's variance is sigma² over this, which is 0 for a row that was not used.
    precision: Array = field(default_factory=lambda: np.ones((1, 1)))

    def standardised(self) -> Array:
        """A new array of the innovations, each with the same variance, and NaN on the rows that were not used."""
        return self.innovations * np.sqrt(np.where(self.precision > 0, self.precision, np.nan))


@dataclass(frozen=True)
class Coefficients:
    """Each is (window, coefficient), or has one row for all. One that could not be estimated is NaN."""

    names: Array
    estimates: Array
    errors: Array
    shown: Array | None = None  # which of them each window's model has; None for all
    remark: str = ""  # on how the standard errors were made, if not in the usual way

    def columns(self, df: Array, level: float | None = None) -> dict[str, Array]:
        """As `tidy()` shows them, with t tests and, for a `level`, confidence intervals."""
        statistics = self.estimates / self.errors
        columns = {"term": self.names, "estimate": self.estimates, "std.error": self.errors, "statistic": statistics}
        columns["p.value"] = 2 * special().stdtr(df[:, None], -np.abs(statistics))
        if level is not None:
            margin = self.errors * t_quantile(df, 0.5 + level / 200)[:, None]
            columns |= {"conf.low": self.estimates - margin, "conf.high": self.estimates + margin}
        return columns


@dataclass(frozen=True)
class Criterion:
    """A criterion's value for each window, and what must be the same for two models' to be compared.

    `basis` maps the reason for a refusal to a value, or to an array with a number for each window. In such a
    reason, `{series}` becomes the first series that differs.
    """

    values: Array
    basis: Mapping[str, Any]


class Model(ABC):
    """Estimates with a row for each window. It holds no data: each call is given the data that it is about.

    What it holds for a window that failed is never shown.
    """

    counts: ClassVar[bool] = False  # whether forecasts are whole numbers, with the outlook's mean and sd

    @property
    @abstractmethod
    def df(self) -> Array:
        """Each window's residual degrees of freedom."""

    @property
    def tests_df(self) -> Array:
        """The degrees of freedom of the coefficients' errors."""
        return self.df

    @abstractmethod
    def take(self, windows: Array) -> "Model":
        """The chosen windows. -1 stands for one that has failed."""

    @abstractmethod
    def in_sample(self, data: Training) -> Iterator[InSample]:
        """Each batch's fitted values and innovations."""

    @abstractmethod
    def project(self, data: Training, future: Future) -> Iterator[Outlook]:
        """Each batch's forecasts, for the windows that have not failed."""

    @abstractmethod
    def coefficients(self, data: Training) -> Coefficients: ...

    @abstractmethod
    def measures(self, data: Training) -> dict[str, Array]:
        """The columns of `glance()`."""

    @abstractmethod
    def summary(self, data: Training, coefficients: Coefficients) -> list[str]:
        """The lines of `report()` below its heading, for a model with one window."""

    def title(self) -> str | None:
        """What `report()` calls a model with one window, if not by its spec's kind."""
        return None

    def chosen(self, window: int) -> str | None:
        """The model that was chosen for a window, for a printed fit to show in place of the spec's kind."""
        return None

    def criterion(self, data: Training, name: str) -> Criterion | None:
        """One of `CRITERIA`, if the model has it."""
        return None

    def error_parameters(self) -> Array | int:
        """How many coefficients were fitted to each window's autocorrelations, which the Ljung-Box test allows for."""
        return 0

    def needs(self, unchosen_too: bool = False) -> Mapping[str, set[Route]]:
        """The columns that a forecast reads, and through which lags; if wanted, those of terms not chosen too."""
        return {}

    def is_linear_in(self, columns: Collection[str]) -> bool:
        """Whether the centres of forecasts are known to be a linear function of these columns' future values."""
        return False

    def applied_to(self, data: Training) -> "Model":
        """The same estimates on other data, in which it marks the windows that it cannot take."""
        for batch in data.batches():
            data.transformed(batch)
        return self

    def component_names(self) -> list[str]:
        """The parts that its values are made of, if it has any."""
        return []

    def component_scale(self, written: str) -> str:
        """What they add up to, given the formula's left side."""
        return written

    def components(self, data: Training) -> Iterator[tuple[Batch, Sequence[Array]]]:
        """Each batch's, in that order. They add up to the fitted values on the modelled scale."""
        return iter(())

    def members(self, data: Training) -> Sequence[tuple[Training, "Model", Array]]:
        """For a combination: the models that make its forecasts, each with its data and each window's weight."""
        return ()

    def compacted(self) -> "Model":
        """Without anything that `take` has kept of other windows."""
        return self
