"""The body of a regression's report, laid out as R's."""

import math
from dataclasses import dataclass

import numpy as np

from tslm.contract.model import Coefficients
from tslm.contract.training import Training
from tslm.errors import counted, listing
from tslm.models.regression.equation import Equation
from tslm.models.regression.measures import f_test, scores_of
from tslm.printing import DIGITS, aligned, coefficient_lines, same_decimals, signif


@dataclass(frozen=True)
class SearchSettings:
    by: str
    direction: str | None = None  # of a stepwise search


def summary(equation: Equation, data: Training, coefficients: Coefficients) -> list[str]:
    statistics, discount = equation.estimates.statistics, equation.discount
    shown = equation.shown_columns()[0]
    table = {name: values[0, shown] for name, values in coefficients.columns(statistics.df).items()}
    lines = [*_residuals(equation, data), "", *coefficient_lines(table), ""]
    if coefficients.remark:
        lines.append(f"Standard errors: {coefficients.remark}")
    if discount:
        lines.append(f"Discount: {discount:g}, for an effective {signif(statistics.size[0])} observations")
    df = signif(statistics.df[0], DIGITS if discount else 10)
    lines.append(f"Residual standard error: {signif(math.sqrt(statistics.sigma2[0]))} on {df} degrees of freedom")
    if left_out := int(data.windows.counts[0] - statistics.rows[0]):
        cause = "missing values" if equation.design.weights is None else "missing values or zero weights"
        lines.append(f"  ({counted(left_out, 'row')} left out for {cause})")
    if terms := int(statistics.rank[0]) - equation.design.intercept:
        scores, (statistic, p_value) = scores_of(equation), f_test(equation)
        plain, adjusted = signif(scores.r_squared[0]), signif(scores.get("adj_r_squared")[0])
        shown_p = "< 2.22e-16" if p_value[0] < 2.22e-16 else signif(p_value[0], 5)
        lines.append(f"Multiple R-squared: {plain},\tAdjusted R-squared: {adjusted}")
        lines.append(f"F-statistic: {signif(statistic[0])} on {terms} and {df} DF, p-value: {shown_p}")
    return lines


def search_summary(equation: Equation, search: SearchSettings) -> list[str]:
    estimates, labels = equation.estimates, [term.label for term in equation.design.terms]
    assert estimates.selected is not None
    method = f"stepwise ({search.direction})" if search.direction else f"best subset of {len(labels)} terms"
    inside, rows = [search.direction != "forward"] * len(labels), []
    for term, score in () if estimates.trace is None else estimates.trace[0][~np.isnan(estimates.trace[0, :, 0])]:
        if term >= 0:
            inside[int(term)] = not inside[int(term)]
        move = "start" if term < 0 else f"{'+' if inside[int(term)] else '-'} {labels[int(term)]}"
        rows.append(["  " + move, f"{search.by} {signif(score, 7)}"])
    lines = [f"Selection: {method}, by {search.by}", *aligned(rows)]
    for title, wanted in [("Kept", True), ("Dropped", False)]:
        names = listing((label for label, has in zip(labels, estimates.selected[0]) if has == wanted), 200)
        lines.append(f"{title}: {names or 'none'}")
    return [*lines, "The p-values below are too small, because the same data chose the terms.", ""]


def _residuals(equation: Equation, data: Training) -> list[str]:
    values = next(equation.row_values(data))
    weights = values.precision * values.decay
    quartiles = np.quantile((values.innovations * np.sqrt(weights))[values.precision > 0], [0, 0.25, 0.5, 0.75, 1])
    if (largest := np.abs(quartiles).max()) > 0:  # rounding noise beside the largest should print as 0
        quartiles = np.round(quartiles, max(DIGITS + 1 - math.ceil(math.log10(largest)), 0))
    title = "Residuals:" if equation.design.weights is None and not equation.discount else "Weighted residuals:"
    cells = same_decimals(quartiles)
    width = max(6, *map(len, cells))
    return [
        title,
        *(" ".join(cell.rjust(width) for cell in row) for row in (["Min", "1Q", "Median", "3Q", "Max"], cells)),
    ]
