"""How series move together, with no series × series matrix.

A series' profile is its residuals over past times, scaled to length 1. Two profiles' dot product is the series'
correlation, and the length of a weighted sum of profiles is the standard deviation of that sum of errors.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from tslm.arrays import Array, collapse, hashed, row_dots, spread_to
from tslm.contract.envelope import Envelope
from tslm.contract.model import InSample
from tslm.data.schema import Schema

_LONGEST = 256  # a longer history is folded onto this many places, which blurs a sum's spread by about 4%


def profile_length(schema: Schema) -> int:
    return min(schema.last - schema.first + 1, _LONGEST)


def profiles(envelope: Envelope) -> Iterator[tuple[Array, Array, InSample]]:
    """Some windows, their profiles on the transformed scale, and the values that those came from."""
    estimated = envelope.as_estimated
    for values in estimated.in_sample():
        folded = _folded(_centred(values.standardised()), collapse(values.batch.steps), estimated.data.schema)
        lengths = np.sqrt(row_dots(folded, folded))
        folded[lengths == 0, 0] = lengths[lengths == 0] = 1
        folded /= lengths[:, None]
        yield values.batch.ids, folded, values


def _centred(residuals: Array) -> Array:
    """In place, with 0 for NaN."""
    means = residuals.mean(axis=1, keepdims=True)
    if not np.isnan(means).any():
        residuals -= means
        return residuals
    absent = np.isnan(residuals)
    residuals[absent] = 0
    residuals -= residuals.sum(axis=1, keepdims=True) / (~absent).sum(axis=1, keepdims=True)
    residuals[absent] = 0
    return residuals


def _folded(residuals: Array, steps: Array, schema: Schema) -> Array:
    size, places = profile_length(schema), steps - schema.first
    if np.array_equal(places, np.arange(size)[None]):
        return residuals
    if schema.last - schema.first >= size:  # with random signs, so that a cycle does not pile up
        residuals *= hashed(steps) % 2 * 2 - 1
    places = spread_to(places % size + size * np.arange(len(residuals))[:, None], residuals.shape)
    return np.bincount(places.ravel(), residuals.ravel(), size * len(residuals)).reshape(-1, size)


def stacked_profiles(envelope: Envelope) -> Array:
    """(window, place)."""
    stacked = np.zeros((len(envelope), profile_length(envelope.as_estimated.data.schema)))
    for ids, own, _ in profiles(envelope):
        stacked[ids] = own
    return stacked


def all_profiles(envelopes: Sequence[Envelope]) -> list[Array]:
    """Each model's, as (window, place). A few series in one process need no more places than there are series."""
    schema = envelopes[0].as_estimated.data.schema
    ends = np.cumsum([len(each) for each in envelopes])
    together = np.vstack([stacked_profiles(each) for each in envelopes])
    if len(together) < together.shape[1] and not schema.partial:
        together = together @ np.linalg.qr(together.T)[0]
    return np.split(together, ends[:-1])
