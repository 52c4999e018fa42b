"""How intervals and paths are made."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm import arguments
from tslm.arrays import Array
from tslm.contract.future import Future
from tslm.errors import TSLMError

_NEARLY_NORMAL = 30  # degrees of freedom, from which a Normal interval is within a point of its level


@dataclass(frozen=True)
class Method:
    approx_normal: bool | None = None
    bootstrap: bool = False
    times: int = 5000
    seed: int = 0
    paired: bool = False  # whether every second path mirrors the one before, which makes a linear mean exact

    def student_df(self, df: Array) -> Array | None:
        """Student's degrees of freedom for each window, infinite where it is to be Normal; None if all are."""
        if self.approx_normal is not None:
            return None if self.approx_normal else df
        short = df < _NEARLY_NORMAL
        return np.where(short, df, np.inf) if short.any() else None

    def applied_to(self, future: Future) -> Future:
        return replace(future, plug_in=True) if self.approx_normal else future


def read_method(approx_normal: Any, bootstrap: Any, times: Any, seed: Any, random: bool = False) -> Method:
    """From a call's arguments. With no seed, only the bootstrap and `random` paths differ from call to call."""
    if approx_normal not in (None, True, False):
        raise TSLMError(f"`approx_normal` must be True, False or None, not {approx_normal!r}.")
    seed = arguments.fixed_seed(seed) if random or bootstrap or seed is not None else 0
    return Method(approx_normal, bool(bootstrap), arguments.paths(times), seed)
