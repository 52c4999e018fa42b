"""What some series bring to sums across series. The parts from several models or partitions add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.arrays import Array, offsets_of, slices
from tslm.calendars.calendar import Calendar
from tslm.contract.envelope import Envelope
from tslm.data.keys import Keys, number_groups, united_keys
from tslm.forecasting.predictions import Predictions, Subject
from tslm.forecasting.profiles import profile_length, profiles
from tslm.forecasting.request import ModelRequest
from tslm.forecasting.totals import COUNT

_NUMBERS = 2**22


def sparse() -> Any:
    import scipy.sparse  # on first use

    return scipy.sparse


@dataclass(frozen=True)
class Cells:
    """Distinct pairs of a group and a step, in that order."""

    groups: Array
    steps: Array

    @classmethod
    def among(cls, groups: Array, steps: Array) -> tuple["Cells", Array]:
        """Also gives each pair's position among them."""
        numbers, firsts = number_groups([groups, steps - (steps.min() if len(steps) else 0)], len(steps))
        return cls(groups[firsts], steps[firsts]), numbers

    @classmethod
    def together(cls, parts: Sequence["Cells"], new_groups: Sequence[Array]) -> tuple["Cells", Array]:
        groups = np.concatenate([own[each.groups] for each, own in zip(parts, new_groups)])
        return cls.among(groups, np.concatenate([each.steps for each in parts]))


@dataclass(frozen=True)
class Loadings:
    """Each cell's error as a weighted sum of profiles: the sparse `weights` times the `vectors`."""

    weights: Any
    vectors: Array

    def compact(self) -> "Loadings":
        """Multiplied out, if that is smaller."""
        cells = self.weights.shape[0]
        if cells > len(self.vectors):
            return self
        return Loadings(sparse().identity(cells, format="csc"), self.weights @ self.vectors)

    def lengths(self) -> Array:
        weights = self.weights.tocsr()
        parts = slices(weights.shape[0], _NUMBERS // self.vectors.shape[1])
        return np.concatenate([np.linalg.norm(weights[part] @ self.vectors, axis=1) for part in parts])


@dataclass(frozen=True)
class PartialSums:
    like: Subject
    calendar: Calendar
    groups: Keys
    sizes: Array  # how many series each group has
    origins: Array  # (group, [earliest, latest])
    cells: Cells
    terms: Mapping[str, Array]  # each is a sum over a cell's series
    loadings: Loadings
    single_steps: Cells | None  # those behind totals
    period: Any

    @classmethod
    def of(cls, predictions: Predictions, keys: Keys, used: Array, actual: Array | None = None) -> "PartialSums | None":
        """`keys` has each window's group. Only the `used` windows count, and with `actual`, only rows that have one."""
        assert predictions.request is not None
        subject, curve, mean = predictions.subject, predictions.distribution.curve(), predictions.distribution.mean()
        terms = {"series": np.ones(len(mean)), "mean": mean, "median": curve.median, "scale": curve.scale}
        if curve.counts:
            terms["counts"] = terms["series"]
        if curve.df is not None:
            terms["shortness"] = curve.scale / curve.df
        if curve.bend is not None:
            lognormal = np.where(curve.bend == 0, 1, np.expm1(curve.bend**2) / curve.bend**2)
            terms |= {"bend": curve.scale * curve.bend, "excess": curve.scale**2 * (lognormal - 1)}
        if predictions.totalled is not None:
            terms["steps"] = predictions.columns[COUNT]
        windows, steps, rows = (
            np.arange(len(subject)).repeat(predictions.counts),
            predictions.steps,
            used.repeat(predictions.counts),
        )
        if actual is not None:
            terms["actual"], rows = actual, rows & np.isfinite(actual + mean + curve.scale)
        if not rows.any():
            return None
        if not rows.all():
            windows, steps, terms = windows[rows], steps[rows], {name: each[rows] for name, each in terms.items()}
        counts = np.bincount(windows, minlength=len(subject))
        present, group_of = counts.nonzero()[0], np.full(len(subject), -1)
        groups, group_of[present] = keys.take(present).distinct()
        cells, numbers = Cells.among(group_of[windows], steps)
        weights = sparse().csc_array((terms["scale"], numbers, np.append(offsets_of(counts), len(numbers))))
        single = None
        if predictions.totalled is not None:
            owners = group_of.repeat(predictions.totalled.counts)
            single = Cells.among(owners[owners >= 0], predictions.totalled.steps[owners >= 0])[0]
        return cls(
            _template(subject),
            predictions.calendar,
            groups,
            np.bincount(group_of[present]),
            _extremes(group_of[present], subject.origins[present, None]),
            cells,
            {name: np.bincount(numbers, each) for name, each in terms.items()},
            Loadings(weights, _profiles_of(predictions.request)).compact(),
            single,
            predictions.totalled and predictions.totalled.period,
        )

    @classmethod
    def together(cls, parts: Sequence["PartialSums"]) -> "PartialSums":
        if len(parts) == 1:
            return parts[0]
        groups, new_groups = united_keys([each.groups for each in parts])
        group_of = np.concatenate(new_groups)
        cells, numbers = Cells.together([each.cells for each in parts], new_groups)
        terms = {
            name: np.bincount(numbers, np.concatenate([each.terms.get(name, 0 * each.cells.steps) for each in parts]))
            for name in {name for each in parts for name in each.terms}
        }
        adding = sparse().csc_array((np.ones(len(numbers)), numbers, np.arange(len(numbers) + 1)))
        weights = adding @ sparse().block_diag([each.loadings.weights for each in parts], format="csc")
        singles = [each.single_steps for each in parts if each.single_steps is not None]
        return replace(
            parts[0],
            groups=groups,
            sizes=np.bincount(group_of, np.concatenate([each.sizes for each in parts])),
            origins=_extremes(group_of, np.vstack([each.origins for each in parts])),
            cells=cells,
            terms=terms,
            loadings=Loadings(weights, _stacked([each.loadings.vectors for each in parts])),
            single_steps=Cells.together(singles, new_groups)[0] if singles else None,
        )


def _template(subject: Subject) -> Subject:
    """With the layout of the data, and next to none of them."""
    none, panel = np.zeros(0, np.intp), subject.panel.only(np.zeros(1, np.intp))
    schema, response = replace(subject.schema, partial=False), replace(subject.response, negative=None)
    return Subject(subject.team, subject.team, none, none, panel, schema, response)


def _extremes(groups: Array, values: Array) -> Array:
    order = groups.argsort(kind="stable")
    starts = offsets_of(np.bincount(groups))
    return np.column_stack(
        [np.minimum.reduceat(values[order, 0], starts), np.maximum.reduceat(values[order, -1], starts)]
    )


def _profiles_of(request: ModelRequest) -> Array:
    own = _rising_profiles(request.envelope)
    return own if request.unknown is None else request.unknown.profiles(request.envelope, own)


def _stacked(vectors: Sequence[Array]) -> Array:
    width = max(each.shape[1] for each in vectors)
    return np.vstack([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in vectors])


def _rising_profiles(envelope: Envelope) -> Array:
    """On the response's own scale, which a decreasing transformation turns round."""
    estimated = envelope.as_estimated.data
    vectors = np.zeros((len(envelope), profile_length(estimated.schema)))
    for ids, own, values in profiles(envelope):
        if estimated.response.steps:
            slopes = estimated.transform_on(values.batch).expansion(values.fitted)[1]
            own *= np.where(np.fmax.reduce(np.atleast_2d(slopes), axis=1) < 0, -1, 1)[:, None]
        vectors[ids] = own
    return vectors
