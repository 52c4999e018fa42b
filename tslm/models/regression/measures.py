"""How well a regression fits."""

import numpy as np

from tslm.arrays import Array
from tslm.contract.training import Training
from tslm.distributions import special
from tslm.lstsq.subsets import leave_one_out
from tslm.models.regression.criteria import Scores
from tslm.models.regression.equation import Equation

MEASURES = (
    *("r_squared", "adj_r_squared", "sigma2", "statistic", "p_value", "df", "log_lik"),
    *("AIC", "AICc", "BIC", "CV", "deviance", "df.residual", "rank"),
)


def scores_of(equation: Equation, cv: Array | None = None) -> Scores:
    statistics = equation.estimates.statistics
    return Scores(
        statistics.size, statistics.rank, statistics.rss, statistics.rss + statistics.mss, equation.design.intercept, cv
    )


def cross_validation(equation: Equation, data: Training) -> Array:
    """The mean squared leave-one-out error."""
    result = np.full(len(data), np.nan)
    for values in equation.row_values(data, leverage=True):
        used = values.precision > 0
        squares = leave_one_out(values.innovations, values.leverage) ** 2 * (values.precision * values.decay)
        result[values.batch.ids] = np.where(used, squares, 0).sum(axis=1) / (used * values.decay).sum(axis=1)
    return result


def f_test(equation: Equation) -> tuple[Array, Array]:
    """The statistic and p-value for all the terms together."""
    statistics = equation.estimates.statistics
    terms = statistics.rank - equation.design.intercept
    ratio = statistics.mss / terms / (statistics.rss / (statistics.size - statistics.rank))
    statistic = np.where((terms > 0) & (statistics.df > 0), ratio, np.nan)
    return statistic, special().fdtrc(terms, statistics.df, statistic)


def measures_of_fit(equation: Equation, data: Training) -> dict[str, Array]:
    statistics, scores = equation.estimates.statistics, scores_of(equation, cross_validation(equation, data))
    size, log_weights = statistics.size, statistics.log_weights * statistics.size / statistics.rows
    measures = {name: scores.get(name) for name in ("adj_r_squared", "AIC", "AICc", "BIC", "CV")}
    measures["statistic"], measures["p_value"] = f_test(equation)
    measures["log_lik"] = (log_weights - size * (np.log(2 * np.pi * statistics.rss / size) + 1)) / 2
    measures |= {"r_squared": scores.r_squared, "sigma2": statistics.sigma2, "deviance": statistics.rss}
    whole = bool(data.status.ok.all())
    measures["df"] = measures["rank"] = statistics.rank.astype(int if whole else float)
    measures["df.residual"] = statistics.df.astype(int if whole and not equation.discount else float)
    return {name: measures[name] for name in MEASURES}
