"""A fitted combination. Its forecasts come from its members, through `members()`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from tslm.arrays import Array, weighted_mean
from tslm.contract.future import Future
from tslm.contract.model import Coefficients, InSample, Model
from tslm.contract.spec import Spec
from tslm.contract.status import Failure, Status
from tslm.contract.training import Training
from tslm.design.response import Response
from tslm.printing import signif


@dataclass(frozen=True)
class Member:
    spec: Spec
    weight: float
    response: Response
    status: Status
    model: Model

    @classmethod
    def of(cls, spec: Spec, weight: float, data: Training, model: Model) -> "Member":
        return cls(spec, weight, data.response, data.status, model)

    def take(self, windows: Array) -> "Member":
        return Member(
            self.spec, self.weight, self.response.take(windows), self.status.take(windows), self.model.take(windows)
        )

    def on(self, data: Training) -> Training:
        """The combination's data, as this member sees them."""
        status = self.status.copy()
        status.adopt(data.status, ~data.status.ok)
        return replace(data, response=self.response, status=status)

    def describe(self, window: int) -> str:
        return self.model.chosen(window) or self.spec.kind


@dataclass(frozen=True)
class Combination(Model):
    parts: Sequence[Member]

    @classmethod
    def of(cls, parts: Sequence[Member], data: Training) -> "Combination":
        """A window fails if every member does, for the first one's reason."""
        data.status.adopt(parts[0].status, ~np.any([each.status.ok for each in parts], axis=0))
        return cls(parts)

    @property
    def weights(self) -> Array:
        """(member, window). One that fits exactly whatever the data is used only where no other can be."""
        fitted = np.array([each.status.ok for each in self.parts])
        sound = fitted & np.array([each.model.df > 0 for each in self.parts])
        weights = np.where(sound.any(axis=0), sound, fitted) * np.array([[each.weight] for each in self.parts])
        return weights / np.where(fitted.any(axis=0), weights.sum(axis=0), 1)

    @property
    def df(self) -> Array:
        return np.where(self.weights > 0, [each.model.df for each in self.parts], np.inf).min(axis=0)

    def take(self, windows: Array) -> "Combination":
        return Combination([each.take(windows) for each in self.parts])

    def compacted(self) -> "Combination":
        return Combination([replace(each, model=each.model.compacted()) for each in self.parts])

    def members(self, data: Training) -> Sequence[tuple[Training, Model, Array]]:
        members = []
        for part, weights in zip(self.parts, self.weights * data.status.ok):
            own = part.on(data)
            own.status.fail(np.flatnonzero(weights == 0), Failure.TOO_FEW_ROWS, "It has no weight.")
            inner = part.model.members(own) or [(own, part.model, np.ones(1))]
            members += [(each, model, weights * shares) for each, model, shares in inner]
        return members

    def project(self, data: Training, future: Future) -> NoReturn:
        raise AssertionError("A combination is forecast through its members.")

    def applied_to(self, data: Training) -> "Combination":
        views = [each.on(data) for each in self.parts]
        parts = [
            Member.of(each.spec, each.weight, own, each.model.applied_to(own)) for each, own in zip(self.parts, views)
        ]
        return Combination.of(parts, data)

    def in_sample(self, data: Training) -> Iterator[InSample]:
        windows, weights = data.windows, (each.repeat(data.windows.counts) for each in self.weights)
        long = weighted_mean((_fitted_values(each.model, each.on(data)) for each in self.parts), weights)
        for batch in data.batches():
            actual, fitted = data.actual(batch), windows.load(long, batch)
            yield InSample(batch, actual, fitted, actual - fitted, 1.0 * ~np.isnan(actual - fitted))

    def coefficients(self, data: Training) -> Coefficients:
        names, weights = np.array([[each.spec.name for each in self.parts]], object), self.weights.T
        return Coefficients(names, weights, np.full(weights.shape, np.nan))

    def measures(self, data: Training) -> dict[str, Array]:
        sigma2, specs = np.full(len(data), np.nan), np.empty(len(data), object)
        for values in self.in_sample(data):
            sigma2[values.batch.ids] = np.nansum(values.innovations**2, axis=1) / values.precision.sum(axis=1)
        for window, used in enumerate(self.weights.T > 0):
            specs[window] = " + ".join(each.describe(window) for each, counts in zip(self.parts, used) if counts)
        return {".spec": specs, "sigma2": sigma2}

    def summary(self, data: Training, coefficients: Coefficients) -> list[str]:
        lines = []
        for part, weight in zip(self.parts, coefficients.estimates[0]):
            lines += ["", f"Weight {signif(weight, 3)}: {part.spec.name}"]
            if not part.status.ok[0]:
                lines.append(f"  Not fitted: {part.status.reasons[0]}")
                continue
            own = part.on(data)
            details = [
                f"Model: {part.model.title() or part.spec.kind}",
                *part.model.summary(own, part.model.coefficients(own)),
            ]
            lines += [f"  {line}".rstrip() for line in details]
        return lines[1:]


def _fitted_values(model: Model, data: Training) -> Array:
    long = data.windows.blank()
    for values in model.in_sample(data):
        data.windows.store(long, values.batch, data.transform_on(values.batch).inverse(values.fitted))
    return long
