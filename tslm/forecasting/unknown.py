"""Predictors that are themselves forecast. Each of their paths is one more future for the model that needs them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, row_dots, run_sums
from tslm.calls import collecting, note
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.data.columns import Column, missing_mark, values_of, with_values
from tslm.data.keys import Keys
from tslm.data.panel import spanning_panel
from tslm.data.windows import Windows
from tslm.distributions import Curve
from tslm.errors import listing
from tslm.forecasting.method import Method
from tslm.forecasting.paths import model_paths
from tslm.forecasting.predictions import centres_and_spreads, predict
from tslm.forecasting.profiles import stacked_profiles
from tslm.forecasting.request import ModelRequest, Request, require_predictors

_OWN_STREAM = 0x5BD1E995  # the predictors' errors are independent of the model's
_FEW_PATHS = 9  # enough to show a predictor's level and spread


@dataclass(frozen=True)
class UnknownPredictors:
    envelopes: Sequence[Envelope]
    given: Future  # the model's, with the other predictors
    ahead: Windows  # every step from each window's end to its last that is asked for

    @classmethod
    def of(cls, envelopes: Sequence[Envelope], given: Future, origins: Array) -> "UnknownPredictors":
        ends = np.where(given.asked.counts > 0, np.maximum(given.asked.last, origins + 1), origins + 1)
        return cls(envelopes, given, Windows.whole(spanning_panel(given.asked.panel, origins + 1, ends)))

    def take(self, windows: Array) -> "UnknownPredictors":
        envelopes = [each.take(windows, each.key_rows[windows]) for each in self.envelopes]
        return UnknownPredictors(envelopes, self.given.take(windows), self.ahead.take(windows))

    @property
    def requests(self) -> dict[str, ModelRequest]:
        return {
            each.data.response.name: ModelRequest(each, replace(self.given, asked=self.ahead))
            for each in self.envelopes
        }

    def future_with(self, paths: Mapping[str, Array]) -> Future:
        """From (row, path) of each predictor, a window for each path of each window, path by path."""
        times, ahead, given = next(iter(paths.values())).shape[1], self.ahead, self.given
        columns: dict[str, Column] = {name: values.T.ravel() for name, values in paths.items()}
        if given.known is not None and given.known_series is not None:
            rows = given.known.rows_at(given.known_series.repeat(ahead.counts), ahead.steps())
            for name, column in given.known.columns.items():
                if name not in columns and not given.observed:
                    values = np.where(rows < 0, missing_mark(column), values_of(column)[rows])
                    columns[name] = with_values(column, np.tile(values, times))
        known = replace(
            spanning_panel(ahead.panel, np.tile(ahead.first, times), np.tile(ahead.last, times)), columns=columns
        )
        copies = np.tile(np.arange(len(ahead)), times)
        return replace(given, asked=given.asked.take(copies), known=known, known_series=np.arange(len(copies)))

    def centres(self, envelope: Envelope, ids: Array, method: Method, joint: bool) -> Array:
        own, method = self.take(ids), replace(method, seed=method.seed ^ _OWN_STREAM)
        profiles = np.array([stacked_profiles(member) for each in own.envelopes for member, _ in each.members])
        if not joint:  # each series needs only the correlations among its own predictors
            profiles = _triangular(profiles.swapaxes(0, 1)).swapaxes(0, 1)
        remaining = iter(profiles)
        paths = {name: model_paths(each, method, remaining) for name, each in own.requests.items()}

        def centres_of(paths: Mapping[str, Array]) -> Array:
            times = next(iter(paths.values())).shape[1]
            future, copies = replace(own.future_with(paths), plug_in=True, centres_only=True), np.tile(ids, times)
            return centres_and_spreads(envelope.take(copies, copies), future, spreads=False)[0].reshape(times, -1).T

        few_steps = 2 * len(paths) * own.ahead.counts.max() < method.times
        if few_steps and envelope.model.is_linear_in(paths) and all(np.isfinite(each).all() for each in paths.values()):
            return _by_slopes(centres_of, paths, own.ahead.counts, own.given.asked.counts)
        return centres_of(paths)

    def profiles(self, envelope: Envelope, own: Array) -> Array:
        """Each predictor's counts by how far one standard deviation of it moves the forecasts."""
        curves = {name: _curve(each) for name, each in self.requests.items()}
        medians, asked = {name: each.median[:, None] for name, each in curves.items()}, self.given.asked
        base, added = _curve(ModelRequest(envelope, self.future_with(medians))), np.zeros(own.shape)

        def by_window(values: Array) -> Array:
            return run_sums(np.nan_to_num(values), asked.offsets, asked.counts)[:, None]

        for (name, curve), predictor in zip(curves.items(), self.envelopes):
            moved = self.future_with(medians | {name: (curve.median + curve.scale)[:, None]})
            added += by_window(_curve(ModelRequest(envelope, moved)).median - base.median) * stacked_profiles(predictor)
        both = np.hstack([own * by_window(base.scale), added])
        return np.nan_to_num(both / np.sqrt(row_dots(both, both))[:, None])


def _by_slopes(
    linear: Callable[[Mapping[str, Array]], Array], paths: Mapping[str, Array], counts: Array, asked: Array
) -> Array:
    """A `linear` function of the paths, from one call on a path for each predictor and step.

    Each window has `counts` rows of the paths, and `asked` rows of the result.
    """
    given, wanted = (np.arange(each.max()) < each[:, None] for each in (counts, asked))
    values, steps = np.stack(list(paths.values())), given.shape[1]
    first = values[..., :_FEW_PATHS]
    base, size = np.median(first, axis=2, keepdims=True), np.ptp(first, axis=2, keepdims=True)
    size = np.where(size > 0, size, 1)
    own_probe = 1 + np.arange(len(paths))[:, None] * steps + given.nonzero()[1]
    probed = linear(dict(zip(paths, base + size * (own_probe[..., None] == np.arange(1 + len(paths) * steps)))))
    slopes = np.zeros((*wanted.shape, len(paths) * steps))
    moves = np.zeros((len(counts), len(paths), steps, values.shape[2]))
    slopes[wanted], moves.swapaxes(0, 1)[:, given] = probed[:, 1:] - probed[:, :1], (values - base) / size
    return probed[:, :1] + (slopes @ moves.reshape(len(counts), -1, values.shape[2]))[wanted]


def _curve(request: ModelRequest) -> Curve:
    with collecting():  # the warnings have been given
        return predict(request, Keys({}, 1), Method()).distribution.curve()


def _triangular(profiles: Array) -> Array:
    """Profiles with the same dot products, and no more places than there are of them. Signs do not vary by batch."""
    lower = np.linalg.qr(profiles.swapaxes(1, 2), "r").swapaxes(1, 2)  # type: ignore[attr-defined]
    return lower * np.where(lower.diagonal(axis1=1, axis2=2) < 0, -1, 1)[:, None]


def with_unknown(request: Request, predictors: Sequence[Envelope], method: Method, windows: Sequence[Array]) -> Request:
    """Each model's future with the means of the predictors that it needs. `windows` has theirs for each of its own."""
    models = []
    for each, own in zip(request.models, windows):
        needs = each.envelope.needs()
        if not (
            needed := [one.take(own, each.envelope.key_rows) for one in predictors if one.data.response.name in needs]
        ):
            models.append(each)
            continue
        unknown = UnknownPredictors.of(needed, method.applied_to(each.future), each.envelope.windows.last)
        if not each.future.observed:
            require_predictors(list(unknown.requests.values()), list(each.predictors))
        if replaced := [f"`{name}`" for name in unknown.requests if name in each.predictors]:
            note(f"The forecast of {listing(replaced)} from `predictors` is used, and not the column of `new_data`.")
        plain = replace(method, bootstrap=False)
        means = {name: predict(one, request.keys, plain).distribution.mean() for name, one in unknown.requests.items()}
        future, asked = (
            unknown.future_with({name: values[:, None] for name, values in means.items()}),
            each.future.asked,
        )
        assert future.known is not None
        rows = future.known.rows_at(np.arange(len(asked)).repeat(asked.counts), asked.steps())
        shown = {name: np.where(rows < 0, np.nan, values[rows]) for name, values in means.items()}
        models.append(ModelRequest(each.envelope, future, {**each.predictors, **shown}, unknown))
    return replace(request, models=models)
