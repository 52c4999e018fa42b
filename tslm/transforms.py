"""Transformations of the response: a chain of invertible steps, with the derivatives that bias adjustment needs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from tslm.arrays import Array
from tslm.errors import FormulaError


class Step(Protocol):
    def forward(self, y: Array) -> Array:
        """NaN or infinite outside the domain."""

    def inverse(self, z: Array, centre: Array) -> Array:
        """Past the range, the edge of the domain. Where there are two branches, `centre` picks one."""

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        """The inverse's first and second derivative at `z`, where its value is `y`."""


@dataclass(frozen=True)
class Affine:
    scale: float = 1.0
    shift: float = 0.0

    def forward(self, y: Array) -> Array:
        return y * self.scale + self.shift

    def inverse(self, z: Array, centre: Array) -> Array:
        return (z - self.shift) / self.scale

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        return 1 / self.scale, 0.0


@dataclass(frozen=True)
class Scaling:
    """As `Affine`, with a number for each cell. The values may have further axes."""

    scale: Array
    shift: Array

    def forward(self, y: Array) -> Array:
        scale, shift = self._like(y)
        return y * scale + shift

    def inverse(self, z: Array, centre: Array) -> Array:
        scale, shift = self._like(z)
        return (z - shift) / scale

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        return 1 / self._like(z)[0], 0.0

    def _like(self, values: Array) -> list[Array]:
        return [each.reshape(each.shape + (1,) * (values.ndim - each.ndim)) for each in (self.scale, self.shift)]


@dataclass(frozen=True)
class Log:
    plus_one: bool = False

    def forward(self, y: Array) -> Array:
        return np.log1p(y) if self.plus_one else np.log(y)

    def inverse(self, z: Array, centre: Array) -> Array:
        return np.expm1(z) if self.plus_one else np.exp(z)

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        slope = y + 1 if self.plus_one else y
        return slope, slope


@dataclass(frozen=True)
class Exp:
    def forward(self, y: Array) -> Array:
        return np.exp(y)

    def inverse(self, z: Array, centre: Array) -> Array:
        return np.log(np.maximum(z, 0))

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        return 1 / np.abs(z), -1 / z**2


@dataclass(frozen=True)
class Power:
    power: float
    signed: bool = False  # an odd power, which negative values can take too

    def forward(self, y: Array) -> Array:
        return y**self.power if self.signed else np.where(y < 0, np.nan, y) ** self.power

    def inverse(self, z: Array, centre: Array) -> Array:
        if not self.signed:
            return np.maximum(z, 0) ** (1 / self.power)
        side = np.where((z if self.power > 0 else centre) < 0, -1.0, 1.0)
        return side * np.abs(np.maximum(side * z, 0)) ** (1 / self.power)

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        root, size = 1 / self.power, np.abs(z)
        bend = np.sign(z) if self.signed else z >= 0
        return root * size ** (root - 1), root * (root - 1) * size ** (root - 2) * bend


@dataclass(frozen=True)
class MirroredPower:
    """Box-Cox's positive power, which keeps the sign. Rows of series that are never `negative` stop at 0."""

    power: float
    negative: Any = field(default=True, compare=False)

    def forward(self, y: Array) -> Array:
        return np.copysign(np.abs(y) ** self.power, y)

    def inverse(self, z: Array, centre: Array) -> Array:
        z = self._within(z)
        return np.copysign(np.abs(z) ** (1 / self.power), z)

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        root, size = 1 / self.power, np.abs(z)
        return root * size ** (root - 1), root * (root - 1) * size ** (root - 2) * np.sign(self._within(z))

    def _within(self, z: Array) -> Array:
        return np.maximum(z, np.where(self.negative, -np.inf, 0).reshape(-1, *[1] * (z.ndim - 1)))


@dataclass(frozen=True)
class Bend:
    """For each row, a log that is shifted and scaled to be 0 at `origin`, with slope 1. A `rate` of 0 is straight."""

    origin: Array
    rate: Array

    def forward(self, y: Array) -> Array:
        away = y - self.origin
        return np.where(self.rate == 0, away, np.log1p(self.rate * away) / self.rate)

    def inverse(self, z: Array, centre: Array) -> Array:
        return self.origin + np.where(self.rate == 0, z, np.expm1(self.rate * z) / self.rate)

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        slope = np.exp(self.rate * z)
        return slope, self.rate * slope


@dataclass(frozen=True)
class Transformation:
    """A user's transformation, made by `new_transformation()`."""

    function: Callable[..., Any]
    inverse_function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    named: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    def forward(self, y: Array) -> Array:
        return self._run(self.function, y)

    def inverse(self, z: Array, centre: Array) -> Array:
        return self._run(self.inverse_function, z)

    def derivatives(self, z: Array, y: Array) -> tuple[Any, Any]:
        step = 1e-4 * np.where(np.abs(z) > 1e-2, np.abs(z), 1e-2)
        above, below = self.inverse(z + step, z), self.inverse(z - step, z)
        return (above - below) / (2 * step), (above - 2 * y + below) / step**2

    def _run(self, function: Callable[..., Any], values: Array) -> Array:
        try:
            return np.asarray(function(values.flatten(), *self.arguments, **self.named), float).reshape(values.shape)
        except (TypeError, ValueError) as error:
            raise FormulaError(
                f"A transformation must map a numpy array to one of the same length. It failed: {error}"
            ) from error


def new_transformation(forward: Callable[..., Any], inverse: Callable[..., Any]) -> Transformation:
    """A transformation for the response, to be named in `env`.

    Both functions take a numpy array, then any further arguments of the call in the formula, and return an array.
    They must be monotonic.
    """
    if not (callable(forward) and callable(inverse)):
        raise FormulaError("new_transformation() takes two functions: the transformation and its inverse.")
    return Transformation(forward, inverse)


def box_cox_steps(power: float) -> list[Step]:
    if abs(power) < 1e-8:
        return [Log()]
    return [MirroredPower(power) if power > 0 else Power(power), Affine(1 / power, -1 / power)]


def log_steps(base: float) -> list[Step]:
    return [Log()] if base == math.e else [Log(), Affine(1 / math.log(base))]


@dataclass(frozen=True)
class Chain:
    """Steps in the order in which they apply to the response."""

    steps: tuple[Step, ...] = ()

    @property
    def linear(self) -> bool:
        return all(isinstance(step, Affine) for step in self.steps)

    @property
    def unknown(self) -> Array | bool:
        """The cells that lack a value to adjust by."""
        return sum(np.isnan(step.scale + step.shift) for step in self.steps if isinstance(step, Scaling)) > 0

    def signed_input(self, y: Array) -> Array:
        """What the Box-Cox step that takes negative values is given."""
        for step in self.steps:
            if isinstance(step, MirroredPower):
                break
            y = step.forward(y)
        return y

    def for_rows(self, negative: Array) -> "Chain":
        return Chain(
            tuple(replace(each, negative=negative) if isinstance(each, MirroredPower) else each for each in self.steps)
        )

    def forward(self, y: Array) -> Array:
        for step in self.steps:
            y = step.forward(y)
        return y

    def inverse(self, z: Array, centre: Array | None = None) -> Array:
        """Values on the response's scale, on the same branch as `centre`."""
        branched = centre is not None and any(isinstance(step, Power) and step.signed for step in self.steps)
        for step in reversed(self.steps):
            if branched and centre is not None:
                z, centre = step.inverse(z, centre), step.inverse(centre, centre)
            else:
                z = step.inverse(z, z)
        return z

    def expansion(self, z: Array) -> tuple[Array, Any, Any]:
        """The inverse at `z`, with its first and second derivative."""
        slope, bend = 1.0, 0.0
        for step in reversed(self.steps):
            y = step.inverse(z, z)
            first, second = step.derivatives(z, y)
            z, slope, bend = y, first * slope, second * slope**2 + first * bend
        return z, slope, bend
