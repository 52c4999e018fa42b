"""Choose and fit each window's model, a batch at a time."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.contract.status import Failure
from tslm.contract.training import Training
from tslm.design.design import Design
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.reduce import reduce
from tslm.lstsq.roots import Roots
from tslm.lstsq.solve import Solution, Triangles, solve
from tslm.models.arima.choosing import Candidates, Choice, choose
from tslm.models.arima.estimates import ArimaEstimates, describe
from tslm.models.arima.likelihood import Likelihood, less_regression
from tslm.models.arima.orders import Orders
from tslm.models.arima.polynomials import Arma
from tslm.models.arima.series import Differenced, Series
from tslm.models.arima.whitening import Whitener
from tslm.models.regression.equation import Equation
from tslm.models.regression.recomputed import Recomputed, RootFinder, room_for_roots
from tslm.unit_roots import bridged, differences_needed, rounding_noise

WORKING_COLUMNS = 16  # that a batch holds beside the design's
_NUMBERS_PENDING = 2**19  # small batches wait for each other up to here, to keep many cores busy
_VANISHED = 1e-9  # of a column's length: what differencing leaves of one that it removes


@dataclass(frozen=True)
class Settings:
    ic: str
    stepwise: bool
    constraint: str
    trace: bool


@dataclass(frozen=True)
class _Pending:
    """A batch whose differences are settled, and whose orders are not."""

    ids: Array
    differenced: Differenced
    kept: Array  # the columns that are not redundant
    candidates: Candidates


def fit_arima(
    plain: Equation, data: Training, orders: Orders, settings: Settings, chosen: ArimaEstimates | None
) -> ArimaEstimates:
    """`plain` is the fit with independent errors. With `chosen`, each window keeps its orders."""
    design = plain.design
    estimates = ArimaEstimates.blank(orders.sizes, orders.period, len(data), design.width)
    pending: list[_Pending] = []
    roots: list[tuple[Array, Roots]] = []
    has_room = len(data) * design.width**2 <= room_for_roots(data)

    def finish() -> None:
        in_order = choose([batch.candidates for batch in pending])
        for batch in pending:
            choices = list(itertools.islice(in_order, len(batch.ids)))
            root = _estimate(batch, choices, estimates, data, design.intercept)
            if has_room:
                roots.append((batch.ids, root))
            if settings.trace:
                _print_trace(batch.ids, choices, estimates, data, settings.ic)
        pending.clear()

    for batch in data.spans(design.width + WORKING_COLUMNS):
        series = Series.read(design, data, data.history(design.memory), batch)
        ids = series.ids
        if chosen is None:
            estimates.d[ids], estimates.seasonal_d[ids] = _differences(series, plain, orders)
            allowed = orders.allowed(settings.constraint, estimates.d[ids], estimates.seasonal_d[ids], series.lengths)
        else:
            estimates.d[ids], estimates.seasonal_d[ids] = chosen.d[ids], chosen.seasonal_d[ids]
            allowed = np.zeros((len(ids), *(size + 1 for size in orders.sizes), 2), bool)
            allowed[(np.arange(len(ids)), *chosen.orders[ids].T)] = True
        fail_too_short(data, series, estimates)
        reason = "No model with this series' differencing meets `order_constraint`. Loosen it, or fix d and D."
        data.status.fail(ids[~allowed.any(axis=(1, 2, 3, 4, 5))], Failure.TOO_FEW_ROWS, reason)
        if (ok := data.status.ok[ids]).any():
            pending.append(_pending(estimates, series.take(ok), design.intercept, allowed[ok], orders, settings))
        if sum(each.differenced.columns.size for each in pending) >= _NUMBERS_PENDING:
            finish()
    finish()
    finder = ArimaFinder(design, estimates)
    return replace(
        estimates, roots=Roots.joined(roots, len(data), design.width) if has_room else Recomputed.by(finder, data)
    )


@dataclass(frozen=True)
class ArimaFinder(RootFinder):
    design: Design
    estimates: ArimaEstimates

    def take(self, windows: Array) -> "ArimaFinder":
        return ArimaFinder(self.design.take(windows), self.estimates.take(windows))

    def roots(self, data: Training, spreads: bool) -> Roots:
        design, estimates, parts = self.design, self.estimates, []
        for batch in data.spans(design.width + WORKING_COLUMNS):
            ids, series = batch.ids, Series.read(design, data, data.history(design.memory), batch)
            differenced = estimates.differenced(series, design.intercept)
            solution, _ = regress(estimates.whitener(ids, differenced), differenced, estimates.kept[ids])
            parts.append((ids, Roots.plain(solution.root, len(ids))))
        return Roots.joined(parts, len(data), design.width)


def fail_too_short(data: Training, series: Series, estimates: ArimaEstimates) -> None:
    lost = estimates.d[series.ids] + estimates.period * estimates.seasonal_d[series.ids]
    short = series.lengths - series.missing.sum(axis=1) <= lost
    data.status.fail(series.ids[short], Failure.TOO_FEW_ROWS, "The series is too short for its differences.")


def _differences(series: Series, plain: Equation, orders: Orders) -> tuple[Array, Array]:
    """Chosen on the least-squares residuals, with straight lines across their gaps."""
    residuals = less_regression(series.y, plain.estimates.coefficients[series.ids], series.x)
    residuals, noise = bridged(residuals, series.missing), rounding_noise(series.y)
    return differences_needed(residuals, series.lengths, orders.period, orders.d, orders.seasonal_d, noise)


def _pending(
    estimates: ArimaEstimates, series: Series, intercept: bool, allowed: Array, orders: Orders, settings: Settings
) -> _Pending:
    differenced = estimates.differenced(series, intercept)
    optional = allowed[..., 0].any(axis=(1, 2, 3, 4)) & (differenced.lost > 0)
    likelihood, kept = _prepared(series, differenced, intercept, optional, orders)
    predictors = kept[:, int(intercept) :].sum(axis=1)
    if intercept:
        allowed[~kept[:, 0], ..., 1] = False  # a predictor, such as trend(), stands for the constant
    start = orders.start if settings.stepwise else None
    candidates = Candidates(likelihood, allowed, predictors, differenced.lost > 0, settings.ic, start)
    return _Pending(series.ids, differenced, kept, candidates)


def _estimate(
    batch: _Pending, choices: list[Choice], estimates: ArimaEstimates, data: Training, intercept: bool
) -> Roots:
    """Fills in the batch's estimates, and returns their roots."""
    ids, differenced, kept = batch.ids, batch.differenced, batch.kept
    chosen = estimates.orders[ids] = np.array([choice.orders for choice in choices])
    estimates.angles[ids] = [choice.angles for choice in choices]
    if intercept:
        kept[:, 0] = chosen[:, 4]
    solution, log_determinant = regress(estimates.whitener(ids, differenced), differenced, kept)
    counts = estimates.counts[ids] = differenced.counts
    estimates.beta[ids], estimates.kept[ids] = solution.coefficients, solution.kept
    estimates.rss[ids], estimates.log_lik[ids] = solution.rss, log_likelihood(solution.rss, log_determinant, counts)
    too_few = (counts <= estimates.coefficients[ids]) & chosen[:, :4].any(axis=1)
    data.status.fail(ids[too_few], Failure.TOO_FEW_ROWS, "The series has too few rows for these orders. Lower them.")
    return Roots.plain(solution.root, len(ids))


def _prepared(
    series: Series, data: Differenced, intercept: bool, optional: Array, orders: Orders
) -> tuple[Likelihood, Array]:
    """The likelihood, and the columns that are not redundant. A constant comes first unless it is `optional`."""
    width, count = series.x.shape[:2]
    white = Whitener(Arma((np.zeros((count, 0)),) * 4, 1), data.columns.shape[2], data.lengths, data.gaps)
    columns = white.whiten(data.columns) * white.observed
    triangles, inside = _triangles(columns), np.arange(series.x.shape[2]) < series.lengths[:, None]
    before = np.sqrt(np.einsum("cbt,cbt,bt->bc", series.x, series.x, inside))
    kept = np.linalg.norm(triangles.r, axis=1) > _VANISHED * before
    last = np.roll(np.arange(width), -int(intercept))  # the order with the constant last
    reordered = _triangles(np.concatenate([triangles.r.transpose(2, 0, 1)[last], triangles.z[None]]))
    kept = np.where(optional[:, None], kept, solve(triangles, kept).kept)
    solution = solve(reordered, kept[:, last])
    kept[:, last] = solution.kept
    basis = (solution.root.swapaxes(1, 2) @ data.columns[last].swapaxes(0, 1)).swapaxes(0, 1)
    size = np.sqrt(row_dots(columns[-1], columns[-1]))[:, None]
    no_constant = np.zeros((1 - intercept, *columns.shape[1:]))
    scaled = np.concatenate([basis, no_constant, data.columns[-1:] / np.where(size > 0, size, 1)])
    return Likelihood(scaled, data.lengths, data.counts, data.gaps, orders.sizes, orders.period), kept


def _triangles(columns: Array) -> Triangles:
    """Of (column, problem, row), with the response last."""
    return reduce(Matrix.from_blocks([columns[:-1]], columns.shape[1:]), columns[-1])


def regress(whitener: Whitener, data: Differenced, kept: Array) -> tuple[Solution, Array]:
    """Generalised least squares, and the log determinant of the errors' covariance."""
    return solve(_triangles(whitener.whiten(data.columns) * whitener.observed), kept), whitener.log_determinant()


def log_likelihood(rss: Array, log_determinant: Array, counts: Array) -> Array:
    return -(counts * (np.log(2 * np.pi * rss / counts) + 1) + log_determinant) / 2


def _print_trace(ids: Array, choices: list[Choice], estimates: ArimaEstimates, data: Training, ic: str) -> None:
    """Each series' candidates. One that was left early shows the criterion that it had reached, with any handicap."""
    for window, choice, chosen in zip(ids, choices, estimates.criterion(ic)[ids]):
        print(f"Search{data.windows.panel.keys.naming(data.windows.series[window])}, by {ic}:")
        for orders, excess in zip(choice.tried, choice.excesses):
            name = describe(orders, estimates.d[window], estimates.seasonal_d[window], estimates.period)
            print(f"  {name + '+c' * orders[4]:<28}{chosen + excess:12.2f}")
        print(f"Chosen: {estimates.describe(window)}{'+c' * choice.orders[4]}")
