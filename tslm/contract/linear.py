"""What a model with a design matrix can say besides."""

from abc import abstractmethod
from dataclasses import dataclass

from tslm.arrays import Array
from tslm.contract.model import Coefficients, Model
from tslm.contract.training import Training


@dataclass(frozen=True)
class Predictor:
    """A predictor on one window's rows: numbers, or positions in `levels`."""

    values: Array
    levels: list[str]


class LinearModel(Model):
    """Long arrays have a row for each row of each window."""

    @abstractmethod
    def design_columns(self, data: Training) -> list[tuple[str, Array]]:
        """The name and long array of each column."""

    @abstractmethod
    def predictors(self, data: Training) -> dict[str, Predictor]:
        """What the residuals of a model with one window can be plotted against."""

    @abstractmethod
    def newey_west(self, data: Training, lag: int | None) -> Coefficients:
        """The coefficients, with standard errors that allow for serial correlation."""

    @abstractmethod
    def breusch_godfrey(self, data: Training, order: int) -> Array:
        """Each window's test statistic."""

    @abstractmethod
    def vif(self) -> tuple[list[str], Array, Array]:
        """The terms' labels, and as (window, term) their inflation factors and whether the window's model has them."""

    @abstractmethod
    def influence(self, data: Training) -> dict[str, Array]:
        """The long arrays of `influence()`."""
