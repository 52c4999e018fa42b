"""Checks of a regression: serial correlation, multicollinearity and influence. Lags are taken in time, not by row."""

import numpy as np

from tslm import limits
from tslm.arrays import Array, row_dots, slices, spread_to
from tslm.contract.training import Training
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.reduce import reduce
from tslm.lstsq.solve import invert_triangles, solve
from tslm.lstsq.subsets import leave_one_out
from tslm.models.regression.equation import Equation

_NUMBERS = 2**22


def breusch_godfrey(equation: Equation, data: Training, order: int) -> Array:
    """n R² from regressing the residuals on the predictors and their own lags, with 0 for those that are missing."""
    estimates, statistics, width = equation.estimates, equation.estimates.statistics, equation.design.width
    statistic = np.full(len(data), np.nan)
    for batch in data.batches(width + order):
        sample = equation.sample(data, batch)
        values, matrix = equation.values_on(sample), sample.evaluation.matrix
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
        allowed = np.hstack([estimates.kept[batch.ids], np.ones((len(batch.ids), order), bool)])
        solution = solve(reduce(wider, residuals, sample.weights()), allowed)
        explained = row_dots(solution.effects, solution.effects)
        statistic[batch.ids] = statistics.size[batch.ids] * explained / (explained + solution.rss)
    return np.where(statistics.rows > statistics.rank + order, statistic, np.nan)


def default_newey_west_lag(n: Array) -> Array:
    """Newey and West's (1994) rule for Bartlett weights."""
    return np.floor(4 * (np.nan_to_num(n) / 100) ** (2 / 9))


def newey_west_variances(equation: Equation, data: Training, lags: Array) -> Array:
    estimates, result = equation.estimates, np.full((len(data), equation.design.width), np.nan)
    for batch in data.batches(equation.design.width):
        sample = equation.sample(data, batch)
        values, roots = equation.values_on(sample), estimates.roots.of(batch.ids).square()
        # What each row's error does to each coefficient, as (column, window, time).
        pull = ((sample.evaluation.matrix.dense() @ roots) @ roots.swapaxes(1, 2)).transpose(2, 0, 1)
        pull = np.multiply(pull, np.nan_to_num(values.innovations) * values.precision * values.decay, order="C")
        total, most = row_dots(pull, pull), lags[batch.ids]
        for lag in range(1, int(min(most.max(), batch.steps.max() - batch.steps.min(), limits.HORIZON)) + 1):
            total += 2 * np.maximum(1 - lag / (most + 1), 0) * batch.lagged_dots(pull, lag)
        result[batch.ids] = total.T
    return result


def vif(equation: Equation) -> Array:
    """Fox and Monette's generalised factor, det(C[J, J]) det(C⁻¹[J, J]), for the covariance C without the intercept."""
    design, estimates, first = equation.design, equation.estimates, int(equation.design.intercept)
    factors, fitted = (
        np.full((len(estimates.kept), len(design.terms)), np.nan),
        np.flatnonzero(estimates.statistics.rank >= 0),
    )
    for ids in (fitted[part] for part in slices(len(fitted), _NUMBERS // max(design.width, 1) ** 2)):
        firsts, which = (roots := estimates.roots.of(ids)).distinct()
        kept = estimates.kept[ids[firsts], first:]
        root = roots.take(firsts).square()[:, first:, first:] + ~kept[:, None] * np.eye(kept.shape[1])
        triangle = invert_triangles(root)
        for number, term in enumerate(design.terms):
            own = slice(term.columns.start - first, term.columns.stop - first)
            rows, columns = root[:, own], triangle[:, :, own].swapaxes(1, 2)
            logs = sum(np.linalg.slogdet(each @ each.swapaxes(1, 2))[1] for each in (rows, columns))
            factors[ids, number] = np.where(kept[:, own].any(axis=1), np.exp(logs), np.inf)[which]
    return factors


def influence(equation: Equation, data: Training) -> dict[str, Array]:
    windows, statistics = data.windows, equation.estimates.statistics
    columns = {name: windows.blank() for name in (".hat", ".std.resid", ".cooksd")}
    for values in equation.row_values(data, leverage=True):
        ids = values.batch.ids
        hat = np.where(values.precision > 0, spread_to(values.leverage, values.batch.shape), np.nan)
        inflation = leave_one_out(np.ones(1), hat)
        precision = values.precision / statistics.sigma2[ids, None] * np.where(np.isinf(inflation), np.nan, inflation)
        standardised = values.innovations * np.sqrt(precision)
        cooks = standardised**2 * hat * inflation / statistics.rank[ids, None]
        for long, grid in zip(columns.values(), (hat, standardised, cooks)):
            windows.store(long, values.batch, grid)
    return columns
