"""Checks of the arguments that several public calls share."""

import numbers
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from tslm import limits
from tslm.errors import TSLMError, did_you_mean, listing


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def is_whole(value: Any, least: int = 1) -> bool:
    return is_number(value) and value >= least and value % 1 == 0


def whole(value: Any, name: str, least: int = 1) -> int:
    """`value` as an int, which must be at least `least`."""
    if not is_whole(value, least):
        raise TSLMError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        known = ", ".join(f'"{choice}"' for choice in choices)
        raise TSLMError(f"`{name}` must be one of {known}, not {value!r}.{did_you_mean(str(value), choices)}")
    return value


def as_list(value: Any) -> list[Any]:
    """One thing or several as a list; None is no thing."""
    if value is None:
        return []
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    return list(value) if several else [value]


def levels(level: Any) -> list[float]:
    """Coverage levels in percent."""
    values = as_list(level)
    for value in values:
        if is_number(value) and 0 < value <= 1:
            example = f"level={100 * value:g}" if value < 1 else "level=95"
            raise TSLMError(f"`level` is a percentage: write {example}, not {value!r}.")
        if not (is_number(value) and 1 < value < 100):
            raise TSLMError(f"`level` must be a percentage below 100, such as 95 or [80, 95], not {value!r}.")
    return list(dict.fromkeys(map(float, values)))


def one_level(level: Any) -> float:
    values = levels(level)
    if len(values) != 1:
        raise TSLMError(f"`level` must be one percentage here, such as 95, not {level!r}.")
    return values[0]


def probabilities(p: Any) -> list[float]:
    values = as_list(p)
    if not values or not all(is_number(value) and 0 < value < 1 for value in values):
        raise TSLMError(f"`p` must be probabilities between 0 and 1, such as 0.9 or [0.1, 0.5], not {p!r}.")
    return list(dict.fromkeys(map(float, values)))


def paths(times: Any) -> int:
    count = whole(times, "times")
    limits.check(count, limits.PATHS, "`times` asks for {} paths", "A few thousand are enough for intervals.")
    return count


def fixed_seed(seed: Any) -> int:
    """A seed that replays the same draws every time; a fresh one for None."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    return whole(seed, "seed", least=0)


def chosen_models(names: Any, known: Sequence[str]) -> list[str]:
    wanted = list(dict.fromkeys(map(str, as_list(names))))
    for name in wanted or ["(none)"]:
        if name not in known:
            raise TSLMError(f"There is no model `{name}`.{did_you_mean(name, known)} The models are: {listing(known)}.")
    return wanted
