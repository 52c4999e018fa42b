"""A model before it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tslm.contract.model import Model
from tslm.contract.status import Failure, Status
from tslm.contract.training import Training
from tslm.data.columns import Factor
from tslm.data.frames import Frame
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.errors import TSLMError
from tslm.formula.nodes import Formula, Node
from tslm.storage.archive import Record


class Spec(ABC):
    kind: str  # such as "TSLM"
    formula: Formula  # its left side is the response
    env: Mapping[str, Any]
    keeps_choices = False  # whether `retrain` needs what was chosen for each series, and so a first fit of it
    selects = False  # whether it chooses its terms for each series, which decides what their futures need

    @property
    @abstractmethod
    def name(self) -> str:
        """What the model is called if it is given no name."""

    @abstractmethod
    def columns(self, frame: Frame) -> list[str]:
        """The measured columns that the model may use."""

    def same_as(self, other: "Spec") -> bool:
        """Whether one fit can stand for both."""
        return self is other

    def training(self, windows: Windows, schema: Schema, names: Sequence[str], status: Status) -> Training:
        return Training.bind(self.formula, self.env, windows, schema, names, status)

    def status_to_retrain(self, earlier: Status) -> Status:
        """A new series has no chosen model, and one whose search failed has no chosen terms."""
        return earlier.copy() if self.keeps_choices else earlier.keeping(Failure.UNKNOWN_SERIES)

    @abstractmethod
    def train(self, data: Training) -> Model:
        """Fit every window at once, and mark in `data.status` those that cannot be fitted."""

    def train_among(self, data: Training, fitted: Callable[["Spec"], tuple[Training, Model]]) -> Model:
        """As `train`, for a model that is made of others. `fitted` fits each of those once for the whole call."""
        return self.train(data)

    def retrain(self, data: Training, previous: Model) -> Model:
        """As `train`, keeping what was chosen for each window."""
        return self.train(data)

    def with_correlated_errors(self, response: str) -> str | None:
        """The call for this model with autocorrelated errors, if it assumes none. `response` is its column."""
        return None

    def levels(self, data: Training) -> Mapping[str, Factor]:
        """The levels that these data have of each categorical expression, for all partitions to agree on."""
        return {}

    def arguments(self) -> dict[str, Any]:
        """Those of the public call that makes this spec, but for `env`. They are text, numbers, specs and lists."""
        return {"formula": self.formula.text}

    def expressions(self) -> list[Node]:
        """All that is written in the language of formulas."""
        return [self.formula.response, *(node for _, node in self.formula.summands())]

    def store(self, model: Model, data: Training) -> Record:
        """What was estimated, as JSON's types and arrays."""
        raise NotImplementedError

    def restore(self, stored: Record, data: Training, context: "Restoring") -> Model:
        raise NotImplementedError


@dataclass(frozen=True)
class Restoring:
    """What a model may need when it is read from a file."""

    read_spec: Callable[[Record], Spec]
    estimated_on: Windows  # after a refit, not the model's present data


def require_spec(spec: Any, what: str) -> None:
    if not isinstance(spec, Spec):
        cure = (
            f"Wrap the formula: TSLM({spec!r})." if isinstance(spec, str) else 'Give one such as TSLM("y ~ trend()").'
        )
        raise TSLMError(f"{what} is not a model (it is of type {type(spec).__name__}). {cure}")


def named_specs(specs: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Spec]:
    """The models of a call, by name."""
    by_name: dict[str, Spec] = {}
    for name, spec in [*((None, spec) for spec in specs), *named.items()]:
        require_spec(spec, f"`{name}`" if name else "An argument")
        name = spec.name if name is None else name
        if name in by_name:
            raise TSLMError(f"Two models are called {name}. Name them: model(data, first=..., second=...).")
        by_name[name] = spec
    if not by_name:
        raise TSLMError('Give at least one model: model(data, TSLM("y ~ trend()")).')
    return by_name
