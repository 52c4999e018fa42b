"""`ns()` and `bs()`. R's own columns are in the reference cases."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline, CubicSpline

from tests.helpers import close, fit, future, means, monthly, panel
from tslm import FormulaError


def test_a_natural_spline_spans_scipys_and_goes_on_straight():
    data = monthly(80)
    knots = np.quantile(data["x"], [0, 0.25, 0.5, 0.75, 1])
    curve = CubicSpline(knots, [3, 1, 4, 1, 5], bc_type="natural")
    model = fit("y ~ ns(x, 4)", data.assign(y=curve(data["x"])))
    close(model.residuals()[".resid"], 0, 1e-7)
    ahead = future(data, 2).assign(x=[knots[0] - 1, knots[-1] + 2])
    close(means(model.forecast(ahead)), [3 - curve(knots[0], 1), 5 + 2 * curve(knots[-1], 1)], 1e-6)


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_b_splines_are_scipys_beyond_the_boundary_too(degree):
    data = monthly(80)
    knots = np.pad([4, 4.5, 5.5, 6], degree, "edge")
    expected = BSpline(knots, np.eye(degree + 3), degree)(data["x"])
    term = f"bs(x, knots = c(5.5, 4.5), degree = {degree}, intercept = TRUE, Boundary.knots = c(4, 6))"
    close(fit(f"y ~ 0 + {term}", data).model_matrix(), expected)


@pytest.mark.parametrize("term", ["ns(x, 3)", "bs(x, df = 5)", "ns(trend(), 2)", "ns(x, knots = c(4, 7.2)):kind"])
def test_each_series_has_its_own_knots(term):
    data = panel(5).assign(x=lambda rows: rows["x"].mask(rows.index % 17 == 0))
    data.loc[data["id"] == "s02", "x"] = 5.0
    alone = pd.concat(fit(f"y ~ {term}", rows).model_matrix() for _, rows in data.groupby("id"))
    close(fit(f"y ~ {term}", data).model_matrix(), alone)


def test_knots_on_the_boundary_move_inside_as_in_r():
    data = monthly(20).assign(x=[0] * 12 + list(range(1, 9)))
    close(*(fit(f"y ~ ns(x, {each})", data).model_matrix() for each in ("df = 3", "knots = c(5 / 24, 5 / 3)")))


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("bs(x, df = 2)", "at least 3"),
        ("ns(x, df = 1e9)", "the limit is 2,000"),
        ("bs(x, degree = 40)", "limit of 10"),
        ("ns(x, knots = z)", "must be a constant"),
        ("ns(x, Boundary.knots = 1)", "two different numbers"),
    ],
)
def test_mistakes(term, message):
    with pytest.raises(FormulaError, match=message):
        fit(f"y ~ {term}")
