"""What the specs of all families share: a formula, its `env`, a name, and the shortcut `fit`."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tslm.contract.spec import Spec
from tslm.data.frames import Frame
from tslm.entry import model
from tslm.errors import TSLMError
from tslm.fit import Fit
from tslm.formula.deparse import deparse


class FittableSpec(Spec):
    def __repr__(self) -> str:
        return self.name

    def fit(self, data: Any, index: Any = None, key: Any = None, freq: Any = None) -> Fit:
        """Short for `model(data, spec)`."""
        return model(data, self, index=index, key=key, freq=freq)


class FormulaSpec(FittableSpec):
    def __init__(self, formula: str, *, env: Mapping[str, Any] | None = None) -> None:
        from tslm.formula.parser import parse_formula  # lark loads with the first formula

        self.formula = parse_formula(formula)
        if not (env is None or isinstance(env, Mapping)):
            raise TSLMError(
                f'`env` is a dict of the outside names in the formula, env={{"K": 4}}, not {type(env).__name__}.'
            )
        self._names = self.names()
        # Only what the formula names is kept, and copied, so that later changes to it change no fit.
        self.env = {
            name: value.copy() if hasattr(value, "copy") and not callable(value) else value
            for name, value in (env or {}).items()
            if name in self._names
        }

    def names(self) -> frozenset[str]:
        """Every name that the model may look up in the data or in `env`."""
        return self.formula.names

    def settings(self) -> dict[str, str]:
        """The arguments that the model's name shows beside the formula."""
        return {}

    @property
    def name(self) -> str:
        settings = "".join(f", {name} = {value}" for name, value in self.settings().items())
        return f"{self.kind}({_printed(self.formula.text)}{settings})"

    def same_as(self, other: Spec) -> bool:
        if type(other) is not type(self) or other.name != self.name or other.env.keys() != self.env.keys():
            return False
        return all(
            np.array_equal(value, other.env[name]) or value is other.env[name] for name, value in self.env.items()
        )

    def columns(self, frame: Frame) -> list[str]:
        return [name for name in frame.measured if name in self._names or "." in self._names]


@functools.lru_cache(maxsize=256)
def _printed(formula: str) -> str:
    from tslm.formula.parser import parse_formula

    return deparse(parse_formula(formula))
