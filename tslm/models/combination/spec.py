"""`combination_model()`."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.arguments import as_list, is_number
from tslm.calendars.calendar import Calendar
from tslm.contract.model import Model
from tslm.contract.spec import Restoring, Spec, require_spec
from tslm.contract.status import Failure, Status
from tslm.contract.stored import read_fitted, store_fitted
from tslm.contract.training import Training
from tslm.data.columns import Factor
from tslm.data.frames import Frame
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.errors import TSLMError
from tslm.formula.deparse import format_number
from tslm.models.combination.model import Combination, Member
from tslm.models.spec import FittableSpec
from tslm.storage.archive import Record


@dataclass(frozen=True)
class Ingredient:
    """A member, and the steps that a series must span for it to be used."""

    spec: Spec
    weight: float = 1.0
    shortest: float = 0
    longest: float = math.inf

    def fitted(self, data: Training, shared: Callable[[Spec], tuple[Training, Model]]) -> Member:
        steps = data.windows.last - data.windows.first + 1
        unsuited = np.flatnonzero(((steps < self.shortest) | (steps > self.longest)) & data.status.ok)
        if not len(unsuited):
            return Member.of(self.spec, self.weight, *shared(self.spec))
        own = _for_member(self.spec, data, data.status)
        own.status.fail(unsuited, Failure.TOO_FEW_ROWS, "This member is not for a series of this length.")
        return Member.of(self.spec, self.weight, own, self.spec.train(own))


class CombinedSpec(FittableSpec):
    """Its response is its members', with no transformation."""

    @abstractmethod
    def members(self, calendar: Calendar) -> Sequence[Ingredient]: ...

    def training(self, windows: Windows, schema: Schema, names: Sequence[str], status: Status) -> Training:
        data = super().training(windows, schema, names, status)
        return replace(data, response=data.response.untransformed())

    def train(self, data: Training) -> Model:
        return self.train_among(data, lambda spec: (own := _for_member(spec, data, data.status), spec.train(own)))

    def train_among(self, data: Training, fitted: Callable[[Spec], tuple[Training, Model]]) -> Model:
        members = self.members(data.calendar)
        for spec in (each.spec for each in members):
            if (other := _for_member(spec, data, data.status).response.name) != data.response.name:
                raise TSLMError(
                    f"A combination's members must forecast one response, but {members[0].spec.name} forecasts "
                    f"{data.response.name} and {spec.name} forecasts {other}. They may transform it differently."
                )
        return Combination.of([each.fitted(data, fitted) for each in members], data)

    def retrain(self, data: Training, previous: Model) -> Model:
        assert isinstance(previous, Combination)
        parts = []
        for old in previous.parts:
            own = _for_member(old.spec, data, old.spec.status_to_retrain(old.status))
            parts.append(Member.of(old.spec, old.weight, own, old.spec.retrain(own, old.model)))
        return Combination.of(parts, data)

    def store(self, model: Model, data: Training) -> Record:
        """The members are stored by their own calls, so a later recipe for AUTO leaves a saved one as it was."""
        assert isinstance(model, Combination)
        views = (replace(data, response=each.response, status=each.status) for each in model.parts)
        members = [
            {"weight": each.weight, **store_fitted(each.spec, own, each.model)} for each, own in zip(model.parts, views)
        ]
        return {"members": members}

    def restore(self, stored: Record, data: Training, context: Restoring) -> Model:
        parts = []
        for member in stored["members"]:
            spec, own, model = read_fitted(member, data.windows, data.schema, data.names, context)
            parts.append(Member.of(spec, float(member["weight"]), own, model))
        return Combination(parts)

    def levels(self, data: Training) -> Mapping[str, Factor]:
        specs = (each.spec for each in self.members(data.calendar))
        return {
            text: levels for spec in specs for text, levels in spec.levels(_for_member(spec, data, data.status)).items()
        }


def _for_member(spec: Spec, data: Training, status: Status) -> Training:
    return spec.training(data.windows, data.schema, data.names, status.copy())


class _Given(CombinedSpec):
    kind = "COMBINATION"

    def __init__(self, specs: Sequence[Spec], weights: Sequence[float] | None) -> None:
        self._specs, self._weights = specs, weights
        self.formula, self.env, self.selects = specs[0].formula, specs[0].env, any(each.selects for each in specs)

    @property
    def name(self) -> str:
        weights = [f"weights = c({', '.join(map(format_number, self._weights))})"] if self._weights else []
        return f"combination_model({', '.join([*(each.name for each in self._specs), *weights])})"

    def members(self, calendar: Calendar) -> Sequence[Ingredient]:
        return [Ingredient(*pair) for pair in zip(self._specs, self._weights or [1.0] * len(self._specs)) if pair[1]]

    def arguments(self) -> dict[str, Any]:
        return {"members": list(self._specs), "weights": self._weights}

    def columns(self, frame: Frame) -> list[str]:
        return list(dict.fromkeys(name for each in self._specs for name in each.columns(frame)))


def combination_model(*specs: Spec, weights: Any = None) -> FittableSpec:
    """The weighted mean of other models' forecasts of one response. Each quantile is the mean of theirs too.

    A series for which a member fails uses the rest. A member that is also in the same call is fitted once.

    Args:
        *specs: The members. They may transform the response differently.
        weights: A number for each, scaled to add up to 1. By default they are equal.
    """
    if len(specs) < 2:
        raise TSLMError('Give at least two models, one by one: combination_model(ETS("y"), ARIMA("y")).')
    for spec in specs:
        require_spec(spec, "A member")
    if weights is None:
        return _Given(specs, None)
    given = as_list(weights)
    if (
        len(given) != len(specs)
        or not all(is_number(each) and 0 <= each < math.inf for each in given)
        or not any(given)
    ):
        raise TSLMError(
            f"`weights` must be {len(specs)} numbers, one for each model, none negative and not all 0, not {weights!r}."
        )
    return _Given(specs, [float(each) for each in given])
