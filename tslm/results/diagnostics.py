"""Checks of a fit: serial correlation, multicollinearity and influence. Lags are taken in time, not by row."""

from typing import Any

import numpy as np

from tslm import limits
from tslm.arguments import whole
from tslm.arrays import Array, collapse, row_dots, spread_to
from tslm.calendars.cycles import season_steps
from tslm.calls import progress
from tslm.distributions import special
from tslm.errors import TSLMError
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.reduce import reduce
from tslm.lstsq.solve import invert_triangles, solve
from tslm.lstsq.subsets import leave_one_out
from tslm.models.fitted import Fitted
from tslm.results.tables import Piece, on_rows, where


def autocorrelation(products: Array, pairs: Array, lag: int, mean_square: Array) -> Array:
    """R's estimate from the products of centred values, which allows for missing ones."""
    return np.where(pairs > 0, np.clip(products / (pairs + lag) / mean_square, -1, 1), np.nan)


def _autocorrelations(fitted: Fitted, most: int) -> tuple[Array, Array]:
    """The innovations' autocorrelations at lags 1 to `most`, and their number, for each window."""
    fitted.design.schema.calendar.require_regular("Autocorrelation")
    most = min(most, int(fitted.windows.counts.max()))
    limits.check_rows(most * len(fitted), "Use fewer lags.")
    result, sizes = np.full((len(fitted), most), np.nan), np.zeros(len(fitted))
    for values in fitted.in_sample():
        batch, known = values.batch, ~np.isnan(values.innovations)
        size = sizes[batch.ids] = known.sum(axis=1)
        centred = np.where(known, values.innovations, 0)
        centred = (centred - (centred.sum(axis=1) / size)[:, None]) * known
        mean_square, weights = row_dots(centred, centred) / size, known.astype(float)
        complete = batch.consecutive and known.all()
        for lag in progress(range(1, most + 1)):
            pairs = size - lag if complete else batch.lagged_dots(weights, lag)
            result[batch.ids, lag - 1] = autocorrelation(batch.lagged_dots(centred, lag), pairs, lag, mean_square)
    return result, sizes


def acf(fitted: Fitted, lag_max: Any) -> Piece:
    longest = max(int(fitted.windows.counts.max()), 2)
    most = int(10 * np.log10(longest)) if lag_max is None else whole(lag_max, "lag_max")
    values, sizes = _autocorrelations(fitted, most)
    sizes = np.where(fitted.estimate.ok, sizes, fitted.windows.counts)
    lags = np.arange(1, values.shape[1] + 1)
    last = np.minimum(np.floor(10 * np.log10(sizes)) if lag_max is None else most, sizes - 1)
    return where(fitted, lags <= last[:, None], {"lag": lags, "acf": values})


def ljung_box(fitted: Fitted, lag: Any, dof: Any) -> Piece:
    season, dof = season_steps(fitted.design.schema.calendar), whole(dof, "dof", 0)
    most = (2 * season if season > 1 else 10) if lag is None else min(whole(lag, "lag"), 2**31)
    if dof >= most:
        raise TSLMError(f"`dof` ({dof}) must be less than `lag` ({most}), or the test has no degrees of freedom.")
    values, sizes = _autocorrelations(fitted, most)
    used = np.clip(sizes // 5, 1, most).astype(int) if lag is None else np.full(len(fitted), most)
    lags = np.arange(1, values.shape[1] + 1)
    statistic = (
        sizes * (sizes + 2) * np.where(lags <= used[:, None], values**2 / (sizes[:, None] - lags), 0).sum(axis=1)
    )
    statistic = np.where(used < sizes, statistic, np.nan)
    p_value = np.where(used > dof, special().chdtrc(used - dof, statistic), np.nan)
    return Piece(fitted, {"lag": used, "lb_stat": statistic, "lb_pvalue": p_value})


def breusch_godfrey(fitted: Fitted, order: Any) -> Piece:
    """n R² from regressing the residuals on the predictors and their own lags, with 0 for those that are missing."""
    fitted, order, width = fitted.estimation, whole(order, "order"), fitted.design.width
    limits.check(order, limits.COLUMNS, "`order` asks for {} lags", "Use fewer.")
    fitted.design.schema.calendar.require_regular("The Breusch-Godfrey test")
    found, statistic = fitted.estimate, np.full(len(fitted), np.nan)
    for batch in fitted.batches(width + order):
        sample = fitted.sample(batch)
        values, matrix = fitted.values_on(sample), sample.evaluation.matrix
        residuals = np.nan_to_num(values.innovations) * (values.precision > 0)
        # With weights, it is the standardised errors that are lagged.
        scale = np.sqrt(values.precision)
        lagged = [
            batch.earlier(residuals * scale, lag, 0) / np.where(scale > 0, scale, 1) for lag in range(1, order + 1)
        ]
        wider = Matrix(
            matrix.shared,
            matrix.shared_at,
            np.concatenate([matrix.own, lagged]),
            np.r_[matrix.own_at, width : width + order],
        )
        allowed = np.hstack([found.kept[found.which[batch.ids]], np.ones((len(batch.ids), order), bool)])
        solution = solve(reduce(wider, residuals, sample.weights()), allowed)
        explained = row_dots(solution.effects, solution.effects)
        statistic[batch.ids] = found["size"][batch.ids] * explained / (explained + solution.rss)
    statistic[~(found["n"] > found["rank"] + order)] = np.nan
    return Piece(
        fitted,
        {"statistic": statistic, "order": np.full(len(fitted), order), "p.value": special().chdtrc(order, statistic)},
    )


def default_newey_west_lag(n: Array) -> Array:
    """Newey and West's (1994) rule for Bartlett weights."""
    return np.floor(4 * (np.nan_to_num(n) / 100) ** (2 / 9))


def newey_west_variances(fitted: Fitted, lags: Array) -> Array:
    found, result = fitted.estimate, np.full((len(fitted), fitted.design.width), np.nan)
    for batch in fitted.batches():
        sample = fitted.sample(batch)
        values, roots = fitted.values_on(sample), found.roots[collapse(found.which[batch.ids])]
        # What each row's error does to each coefficient, as (column, window, time).
        pull = ((sample.evaluation.matrix.dense() @ roots) @ roots.swapaxes(1, 2)).transpose(2, 0, 1)
        pull = np.multiply(pull, np.nan_to_num(values.innovations) * values.precision * values.decay, order="C")
        total, most = row_dots(pull, pull), lags[batch.ids]
        for lag in range(1, int(min(most.max(), batch.steps.max() - batch.steps.min(), limits.HORIZON)) + 1):
            total += 2 * np.maximum(1 - lag / (most + 1), 0) * batch.lagged_dots(pull, lag)
        result[batch.ids] = total.T
    return result


def vif(fitted: Fitted) -> Piece:
    """Fox and Monette's generalised factor, det(C[J, J]) det(C⁻¹[J, J]), for the covariance C without the intercept."""
    design, found, first = fitted.design, fitted.estimate, int(fitted.design.intercept)
    kept = found.kept[1:, first:]
    root = found.roots[1:, first:, first:] + ~kept[:, None] * np.eye(kept.shape[1])
    triangle = invert_triangles(root)
    factors = np.full((len(found.roots), len(design.terms)), np.nan)
    for number, term in enumerate(design.terms):
        own = slice(term.columns.start - first, term.columns.stop - first)
        rows, columns = root[:, own], triangle[:, :, own].swapaxes(1, 2)
        logs = sum(np.linalg.slogdet(each @ each.swapaxes(1, 2))[1] for each in (rows, columns))
        factors[1:, number] = np.where(kept[:, own].any(axis=1), np.exp(logs), np.inf)
    shown = np.ones((len(fitted), len(design.terms)), bool) if found.selected is None else found.selected
    return where(
        fitted, shown, {"term": np.array([term.label for term in design.terms], object), "vif": factors[found.which]}
    )


def influence(fitted: Fitted) -> Piece:
    fitted = fitted.estimation
    windows, found = fitted.windows, fitted.estimate
    columns = {name: windows.blank() for name in (".hat", ".std.resid", ".cooksd")}
    for values in fitted.in_sample(leverage=True):
        ids = values.batch.ids
        hat = np.where(values.precision > 0, spread_to(values.leverage, values.batch.shape), np.nan)
        ratio = leave_one_out(np.ones(1), hat)
        standardised = values.innovations * np.sqrt(
            values.precision / found["sigma2"][ids, None] * np.where(np.isinf(ratio), np.nan, ratio)
        )
        for long, each in zip(
            columns.values(), (hat, standardised, standardised**2 * hat * ratio / found["rank"][ids, None])
        ):
            windows.store(long, values.batch, each)
    return on_rows(fitted, columns)
