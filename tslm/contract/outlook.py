"""A batch's forecasts, as the model that made them hands them on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tslm.arrays import Array
from tslm.data.windows import Batch


@dataclass(frozen=True)
class Draws:
    """Random numbers for paths. The first axis has a row for each window, or one that they all share."""

    parameters: Array  # (window, parameter, path): standard Normal, for the error of the estimates
    noise: Array  # (window, step, path): of variance 1, Normal or drawn from the residuals
    scale: Array  # (window, path): the true standard deviation over the estimated one


@dataclass(frozen=True)
class Trouble:
    """What the user should hear about some cells. `text` has `{labels}` and `{rows}` for the terms and the cells."""

    text: str
    cells: Sequence[tuple[str, Array]]  # each term's label, and a mask on the batch


class Outlook(ABC):
    """Forecasts as window × step, on the transformed scale. The batch's present cells are the ones asked for."""

    batch: Batch
    centre: Array

    @property
    def parameters(self) -> int:
        """How many estimates a path draws the errors of."""
        return 0

    @abstractmethod
    def take(self, windows: slice) -> "Outlook":
        """Some of the batch's windows."""

    @abstractmethod
    def sd(self) -> Array:
        """The standard deviation of each step's error."""

    @abstractmethod
    def paths(self, draws: Draws) -> Array:
        """Futures as (window, step, path)."""

    def paths_about(self, centres: Array, draws: Draws) -> Array:
        """As `paths`, where uncertain predictors give each path its own centre."""
        return self.paths(draws) - self.centre[..., None] + centres

    def total_sd(self, groups: Array) -> Array | None:
        """The exact standard deviation of each sum, or None to simulate it. `groups` numbers the listed cells' sums."""
        return None

    def components(self) -> Sequence[Array]:
        """The parts of the centre, as the model names them."""
        return ()

    def troubles(self, matter: Callable[[Array], Array]) -> Iterable[Trouble]:
        """`matter` cuts a mask down to the cells that the user will see."""
        return ()
