"""Scores of forecasts, which can be pooled over series and over partitions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calls import note
from tslm.data.frames import MODEL
from tslm.data.keys import concat_arrays, number_groups
from tslm.errors import listing
from tslm.tables.assembly import frame_of, texts

_ROOTS, _SCALED = ("RMSE", "RMSSE"), ("MASE", "RMSSE", "MSIS")


@dataclass(frozen=True)
class Scores:
    """Each measure has values and weights. WAPE's are its numerator and denominator, since that may be 0."""

    labels: Mapping[str, Any]
    measures: Mapping[str, tuple[Array, Array]]
    pool_by: Sequence[str]
    scenario: str | None
    unscaled: bool = False  # whether a pool has left out a series that has no scale

    @classmethod
    def together(cls, parts: Sequence["Scores"]) -> "Scores":
        first = parts[0]
        labels = {name: concat_arrays([each.labels[name] for each in parts]) for name in first.labels}
        measures = {name: np.hstack([each.measures[name] for each in parts]) for name in first.measures}
        pairs = {name: (values, weights) for name, (values, weights) in measures.items()}
        return replace(first, labels=labels, measures=pairs, unscaled=any(each.unscaled for each in parts))

    def pooled(self) -> "Scores":
        """Means over all the points, with scenarios and models in their order."""
        codes = [
            pd.Index(self.labels[name]).factorize(sort=name not in (self.scenario, MODEL))[0] for name in self.pool_by
        ]
        groups, firsts = number_groups(codes, len(codes[0]))
        measures, unscaled = {}, self.unscaled
        for name, (values, weights) in self.measures.items():
            used, power = ~np.isnan(values), 2 if name in _ROOTS else 1
            if name in _SCALED:
                unscaled, used = unscaled or bool(np.isinf(values).any()), np.isfinite(values)
            total = np.bincount(groups, weights * used)
            sums = np.bincount(groups, np.where(used, values if name == "WAPE" else values**power * weights, 0))
            measures[name] = sums if name == "WAPE" else (sums / total) ** (1 / power), total
        labels = {name: self.labels[name].take(firsts) for name in self.pool_by}
        return replace(self, labels=labels, measures=measures, unscaled=unscaled)

    def table(self) -> pd.DataFrame:
        if self.unscaled:
            names = listing(name for name in self.measures if name in _SCALED)
            note(f"The pooled {names} leave out series whose history never changes from one season to the next.")
        values = {name: own / weights if name == "WAPE" else own for name, (own, weights) in self.measures.items()}
        rows = len(self.labels[MODEL])
        return frame_of(self.labels, {".type": texts(("Test",)).take(np.zeros(rows, np.intp))}, values)
