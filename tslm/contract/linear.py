"""What a model with a design matrix can say besides."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tslm.arrays import Array
from tslm.contract.model import Coefficients, Model
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.transforms import Chain


@dataclass(frozen=True)
class Predictor:
    """A predictor on one window's rows: numbers, or positions in `levels`."""

    values: Array
    levels: list[str]


@dataclass(frozen=True)
class Share:
    """On a batch: the linear predictor, some terms' part of it, and that part's standard error."""

    batch: Batch
    whole: Array
    part: Array
    error: Array
    link: Chain  # from the response's units to those of the linear predictor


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

    @abstractmethod
    def shares(self, data: Training, terms: Sequence[str]) -> Iterator[Share]:
        """Of the named terms, with their interactions."""

    @abstractmethod
    def anova(self, data: Training) -> tuple[list[str], Array, Array, Array]:
        """The terms' labels, and as (window, term) their tests' df and F, and whether the window's model has them."""
