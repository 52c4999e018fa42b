"""Choose and fit each window's model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, run_starts
from tslm.contract.status import Failure
from tslm.contract.training import Training
from tslm.cores import shared_out
from tslm.models.ets.estimates import EtsEstimates
from tslm.models.ets.filtering import Run, fitted_series
from tslm.models.ets.forms import Forms
from tslm.models.ets.likelihood import Candidates, Likelihood
from tslm.models.ets.menu import Season
from tslm.models.ets.search import Search
from tslm.models.ets.series import Series, read_series

_WORK_A_SECOND = 4_000_000  # steps times columns of all candidates
_CELLS_PENDING = 2**20  # small batches wait for each other up to here, to keep many cores busy


@dataclass(frozen=True)
class Settings:
    ic: str = "aicc"
    plain_errors: bool = False


@dataclass(frozen=True)
class Offer:
    """`codes` are (window, candidate, 3), and `ranges` (window, parameter, 2). Each may have one row for all."""

    codes: Array
    ranges: Array


def fit_ets(data: Training, season: Season, offer: Offer, settings: Settings) -> EtsEstimates:
    estimates = EtsEstimates.blank(season, len(data))
    choose(estimates, data, offer, settings, True)
    for series, own in fitted_series(estimates, data):
        run = Run.of(series, own)
        estimates.squares[series.ids] = np.nansum((run.errors / run.scales) ** 2 / run.variances, axis=0)
    return estimates


def check_series(data: Training, needs_positive: Array) -> None:
    """Fail the windows that have no values, or ones that their model cannot take."""
    data.fail_nearly_empty()
    name = data.response.written
    reason = (
        f'error("M") and season("M") need positive values, but {name} is {{value}} at {{time}}. Use "A", or fit '
        "afresh with the choice left open."
    )
    for batch in data.batches():
        y = data.transformed(batch)
        data.fail_cells(batch, (y <= 0) & needs_positive[batch.ids, None], reason, y)
        data.status.fail(batch.ids[np.isnan(y).all(axis=1)], Failure.TOO_FEW_ROWS, f"`{name}` has no values.")


def choose(estimates: EtsEstimates, data: Training, offer: Offer, settings: Settings, wanted: Array | bool) -> None:
    """Write the best of the offer into the `wanted` windows' estimates."""
    codes = np.broadcast_to(offer.codes, (len(data), *offer.codes.shape[1:]))
    offer = Offer(codes, np.broadcast_to(offer.ranges, (len(data), 4, 2)))
    check_series(data, ((codes[..., 0] == 1) | (codes[..., 2] == 2)).all(axis=1))
    pending: list[Series] = []
    for series in read_series(data, estimates.season, 1, wanted):
        least = Forms(codes[series.ids, 0]).states(estimates.season.steps)
        reason = "The series has fewer values than the model has states. Leave out its season or its trend."
        data.status.fail(series.ids[series.observed.counts < least], Failure.TOO_FEW_ROWS, reason)
        if (ok := data.status.ok[series.ids]).any():
            pending.append(series.take(ok))
        if sum(each.observed.y.size for each in pending) >= _CELLS_PENDING:
            _finish(pending, estimates, data, offer, settings)
            pending = []
    _finish(pending, estimates, data, offer, settings)


def _finish(pending: list[Series], estimates: EtsEstimates, data: Training, offer: Offer, settings: Settings) -> None:
    if not pending:
        return
    period, units = estimates.season.steps, [_units(each) for each in pending]
    searches = [
        Search(
            Likelihood(replace(each.observed, y=each.observed.y / unit), period, settings.plain_errors),
            _candidates(each, offer, period),
            settings.ic,
        )
        for each, unit in zip(pending, units)
    ]
    found, ids, unit = shared_out(searches, _WORK_A_SECOND), _joined(each.ids for each in pending), _joined(units)
    estimates.first[ids] = _joined(each.first for each in pending)
    estimates.counts[ids] = _joined(each.observed.counts for each in pending)
    estimates.codes[ids] = _joined(each.candidates.forms.codes for each in found)
    estimates.sizes[ids] = _joined(each.candidates.sizes(period) for each in found)
    estimates.smoothing[ids] = _joined(each.smoothing for each in found)
    factors = estimates.forms.multiplied[ids, None] & (np.arange(2 + period) >= 2)
    estimates.states[ids] = _joined(each.states for each in found) * np.where(factors, 1, unit[:, None])
    values = _joined(each.values for each in found)
    estimates.log_lik[ids] = -values / 2 - estimates.counts[ids] * np.log(unit)
    reason = "No model with these smoothing parameters is stable. Lower `beta` or `gamma`, or leave them open."
    data.status.fail(ids[np.isinf(values)], Failure.IMPOSSIBLE_VALUE, reason)


def _joined(arrays: Iterable[Array]) -> Array:
    return np.concatenate(list(arrays))


def _units(series: Series) -> Array:
    """Each one's typical change, so that the search is the same in any units."""
    y, known = series.observed.y, series.observed.known
    pairs, size = known[1:] & known[:-1], np.abs(y * known).max(axis=0)
    change = np.abs(np.diff(y, axis=0) * pairs).sum(axis=0) / pairs.sum(axis=0)
    return np.where(change > 1e-12 * size, change, np.where(size > 0, size, 1))


def _candidates(series: Series, offer: Offer, period: int) -> Candidates:
    """Those that each series' signs allow and that leave it enough values to score them, or else the simplest."""
    owners = np.arange(len(series.ids)).repeat(offer.codes.shape[1])
    forms = Forms(offer.codes[series.ids].reshape(-1, 3))
    candidates = Candidates(owners, forms, forms.ranges(offer.ranges[series.ids[owners]]))
    allowed = series.observed.positive[owners] | ~(forms.relative | forms.multiplied)
    scored = allowed & (series.observed.counts[owners] > candidates.sizes(period) + 2)
    possible = np.flatnonzero(allowed)
    scored[possible[run_starts(owners[possible])]] = True
    return candidates.take(np.flatnonzero(scored))
