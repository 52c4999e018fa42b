"""What a window's training rows never showed: levels that it never had, and predictors that never varied.

Either makes a column redundant, so this is only worked out for batches that have such columns.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.design.design import Design, DesignTerm, Evaluation, Kind
from tslm.models.regression.sample import Sample


@dataclass(frozen=True)
class Sightings:
    """What a batch's rows have shown so far: by term, the levels seen, and by variable, each column's range."""

    seen: dict[int, Array] = field(default_factory=dict)
    low: dict[int, Array] = field(default_factory=dict)
    high: dict[int, Array] = field(default_factory=dict)

    def after(self, design: Design, samples: Iterable[Sample]) -> "Sightings":
        seen, low, high = dict(self.seen), dict(self.low), dict(self.high)
        for sample in samples:
            weights = sample.used if sample.decay is None else sample.weights(decay_power=0)
            used = np.ones((1, sample.batch.shape[1]), bool) if weights is None else weights.astype(bool, copy=False)
            for number, term in enumerate(design.terms):
                if combinations := _combinations(design, term, sample.evaluation):
                    seen[number] = _seen(*combinations, used) | seen.get(number, False)
            for number, values in _measured(design, sample.evaluation):
                values = spread_to(values, np.broadcast_shapes(values.shape, (1, *used.shape)))
                low[number] = np.minimum(values.min(axis=2, where=used, initial=np.inf).T, low.get(number, np.inf))
                high[number] = np.maximum(values.max(axis=2, where=used, initial=-np.inf).T, high.get(number, -np.inf))
        return Sightings(seen, low, high)


@dataclass
class Support:
    unseen: dict[int, Array] = field(default_factory=dict)  # by term: (window, combination of its factors' levels)
    constant: dict[int, Array] = field(default_factory=dict)  # by variable: (window, column), NaN where it varied

    def take(self, windows: Array) -> "Support":
        return Support(
            *({key: values[windows] for key, values in part.items()} for part in (self.unseen, self.constant))
        )

    def record(self, sightings: Sightings, ids: Array, total: int) -> None:
        seen, low, high = sightings.seen, sightings.low, sightings.high
        for number, had in seen.items():
            if not had.all():
                if number not in self.unseen:
                    self.unseen[number] = np.zeros((total, had.shape[1]), bool)
                self.unseen[number][ids] = ~had
        for number, least in low.items():
            if (flat := np.abs(high[number] - least) <= 1e-7 * np.abs(least)).any():
                if number not in self.constant:
                    self.constant[number] = np.full((total, least.shape[1]), np.nan)
                self.constant[number][ids] = np.where(flat, least, np.nan)

    def unseen_cells(
        self, design: Design, evaluation: Evaluation, ids: Array, selected: Array | None
    ) -> Iterator[tuple[str, Array]]:
        """For each term, the cells whose level the window never had."""
        for number, unseen in self.unseen.items():
            combinations = _combinations(design, design.terms[number], evaluation)
            assert combinations is not None
            mask = unseen[ids[:, None], np.maximum(combinations[0], 0)] & (combinations[0] >= 0)
            yield design.terms[number].label, mask if selected is None else mask & selected[:, number, None]

    def changed_cells(
        self, design: Design, evaluation: Evaluation, ids: Array, selected: Array | None
    ) -> Iterator[tuple[str, Array]]:
        """For each predictor that was constant, the cells where it has another value."""
        for number, values in _measured(design, evaluation):
            if number in self.constant:
                was = self.constant[number][ids].T[..., None]
                mask = (np.abs(values - was) > 1e-6 * np.abs(was)).any(axis=0)
                users = design.users(number, selected)
                yield design.variables[number].label, mask if users is None else mask & users[:, None]


def _combinations(design: Design, term: DesignTerm, evaluation: Evaluation) -> tuple[Array, int] | None:
    """A code for each cell's combination of the term's factors (negative if one is missing), and how many there are."""
    factors = [number for number in term.variables if design.variables[number].kind is Kind.FACTOR]
    sizes = [len(design.variables[number].names) for number in factors]
    if not factors or not 0 < math.prod(sizes) <= 2**16:
        return None
    codes = evaluation.values[factors[0]]
    for number, size in zip(factors[1:], sizes[1:]):
        codes = np.where(evaluation.values[number] < 0, -1, codes * size + evaluation.values[number])
    return codes, math.prod(sizes)


def _seen(codes: Array, size: int, used: Array) -> Array:
    count = max(len(codes), len(used))
    seen = np.zeros((count, size + 1), bool)
    seen[np.arange(count)[:, None], np.where(used, codes, size)] = True
    return seen[:, :size]


def _measured(design: Design, evaluation: Evaluation) -> Iterator[tuple[int, Array]]:
    """The numeric and true/false predictors, as (column, series, time)."""
    for number in dict.fromkeys(number for term in design.terms for number in term.variables):
        kind = design.variables[number].kind
        if kind is not Kind.FACTOR:
            yield (
                number,
                evaluation.values[number] if kind is Kind.NUMBERS else evaluation.values[number][None].astype(float),
            )
