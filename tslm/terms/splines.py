"""R's `ns()` and `bs()`, with each series' own knots.

Every series is mapped to an interval of its own on one axis, so that one of scipy's B-splines serves them all.
"""

import math
from typing import Any

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.errors import FormulaError
from tslm.terms.registry import register_term
from tslm.terms.values import Columns, check_columns, count, flag, number, numbers, one_column, several

_HIGHEST_DEGREE = 10
_JUST_INSIDE = 1e-9  # at a right boundary itself, the next series' interval would begin


def _knots(x: Any, interior: int | None, knots: Any, boundary: Any) -> Array:
    """(series, knot), from the left boundary to the right. Unless given, `interior` ones lie at quantiles of x."""
    values = numbers(one_column(x))
    values = np.where(np.isfinite(values), values, np.nan)
    low, high = np.fmin.reduce(values, axis=1, keepdims=True), np.fmax.reduce(values, axis=1, keepdims=True)
    if boundary is not None:
        ends = sorted(number(each, "Boundary.knots") for each in several(boundary))
        if len(ends) != 2 or ends[0] == ends[1]:
            raise FormulaError("`Boundary.knots` must be two different numbers.")
        low, high = np.full_like(low, ends[0]), np.full_like(high, ends[1])
        values = np.where((values >= low) & (values <= high), values, np.nan)
    if knots is not None:
        inner = np.tile(sorted(number(each, "knots") for each in several(knots)), (len(low), 1))
    else:
        check_columns(interior or 0, "Lower `df`.")
        inner = _quantiles(values, np.linspace(0, 1, (interior or 0) + 2)[1:-1])
    # As in R, a knot on a boundary moves an eighth of the way to the next. So does one that a series never reached.
    inside = (inner > low) & (inner < high)
    first, last = (
        np.where(inside, inner, high).min(axis=1, keepdims=True, initial=np.inf),
        np.where(inside, inner, low).max(axis=1, keepdims=True, initial=-np.inf),
    )
    inner = np.where(inside, inner, np.where(inner <= low, low + (first - low) / 8, high - (high - last) / 8))
    return np.hstack([low, inner, high])


def _quantiles(values: Array, probabilities: Array) -> Array:
    ordered, places = np.sort(values, axis=1), ((~np.isnan(values)).sum(axis=1, keepdims=True) - 1) * probabilities
    below, above = (np.take_along_axis(ordered, each(places).astype(int), axis=1) for each in (np.floor, np.ceil))
    return below + (above - below) * (places % 1)


class _Basis:
    """The B-splines of each series, on knots that are scaled to run from 0 to 1."""

    def __init__(self, knots: Array, degree: int) -> None:
        self.low, self.span, self.degree = knots[:, :1], knots[:, -1:] - knots[:, :1], degree
        self.varies, self.size = self.span > 0, knots.shape[1] + degree - 1
        scaled = np.where(self.varies, (knots - self.low) / self.span, np.linspace(0, 1, knots.shape[1]))
        self.starts = 2.0 * np.arange(len(knots))[:, None]
        self.knots = np.pad(scaled, ((0, 0), (degree, degree)), "edge") + self.starts

    def spline(self, weights: Array) -> Any:
        """`weights` are (series, B-spline, column). The further B-splines, between two series, get none."""
        from scipy.interpolate import BSpline  # on first use

        weights = spread_to(weights, (len(self.knots), *weights.shape[1:]))
        padded = np.pad(weights, ((0, 0), (0, self.degree + 1), (0, 0))).reshape(-1, weights.shape[2])
        return BSpline(self.knots.ravel(), padded[: -self.degree - 1], self.degree)

    def at(self, scaled: Array) -> Array:
        return np.clip(scaled, 0, 1 - _JUST_INSIDE) + self.starts

    def columns(self, x: Any, weights: Array, outer_degree: int) -> Columns:
        """Past a boundary, each goes on as a polynomial of the `outer_degree`."""
        values = numbers(one_column(x))
        scaled, spline = np.where(self.varies, (values - self.low) / self.span, 0 * values), self.spline(weights)
        places = self.at(np.nan_to_num(scaled))
        result, beyond = spline(places), scaled - (places - self.starts)
        outside = (scaled < 0) | ~(scaled <= 1 - _JUST_INSIDE)
        for order in range(1, outer_degree + 1):
            result[outside] += (
                spline(places[outside], order) * (beyond[outside] ** order / math.factorial(order))[:, None]
            )
        return Columns(np.moveaxis(result, 2, 0), tuple(str(at + 1) for at in range(weights.shape[2])))


def _degree(degree: Any) -> int:
    if count(degree, "degree") > _HIGHEST_DEGREE:
        raise FormulaError(f"`degree` is past the limit of {_HIGHEST_DEGREE}. For a more flexible curve, raise `df`.")
    return int(degree)


def _interior(df: Any, least: int) -> int | None:
    return None if df is None else count(df, "df", least) - least


def _learn_ns(x: Any, df: Any = None, knots: Any = None, intercept: bool = False, Boundary_knots: Any = None) -> Array:
    return _knots(x, _interior(df, 1 + flag(intercept, "intercept")), knots, Boundary_knots)


@register_term("ns", learn=_learn_ns)
def ns(
    learned: Array, x: Any, df: Any = None, knots: Any = None, intercept: bool = False, Boundary_knots: Any = None
) -> Columns:
    """A natural cubic spline, which is straight past the training values."""
    basis = _Basis(learned, 3)
    kept = np.eye(basis.size)[None, :, int(not intercept) :]
    bends = basis.spline(kept)(basis.at(np.array([0.0, 1.0])), 2)
    straight = np.linalg.qr(bends.swapaxes(1, 2), "complete")[0][..., 2:]
    return basis.columns(x, kept @ straight, 1)


def _learn_bs(
    x: Any, df: Any = None, knots: Any = None, degree: Any = 3, intercept: bool = False, Boundary_knots: Any = None
) -> Array:
    return _knots(x, _interior(df, _degree(degree) + flag(intercept, "intercept")), knots, Boundary_knots)


@register_term("bs", learn=_learn_bs)
def bs(
    learned: Array,
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: bool = False,
    Boundary_knots: Any = None,
) -> Columns:
    """B-splines, whose end pieces go on past the training values."""
    basis = _Basis(learned, _degree(degree))
    return basis.columns(x, np.eye(basis.size)[None, :, int(not intercept) :], basis.degree)
