"""Terms that learn from each series' training data, and keep what they learned for new data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tslm.arrays import Array, row_dots
from tslm.errors import FormulaError
from tslm.terms.cells import Expression
from tslm.terms.registry import register_term
from tslm.terms.values import Columns, count, flag, number, numbers, one_column

_HIGHEST_DEGREE = 50


def _mean(x: Array) -> Array:
    known = ~np.isnan(x)
    return np.where(known, x, 0).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)


def _spread(x: Array, centre: Any) -> Array:
    size = (~np.isnan(x)).sum(axis=1, keepdims=True)
    return np.sqrt(_mean((x - centre) ** 2) * size / (size - 1))


def _median(x: Array) -> Array:
    size = (~np.isnan(x)).sum(axis=1, keepdims=True)
    return np.take_along_axis(np.sort(x, axis=1), np.hstack([(size - 1) // 2, size // 2]), axis=1).mean(
        axis=1, keepdims=True
    )


def _register_summary(name: str, summary: Callable[[Array], Array], meaning: str) -> None:
    def term(learned: Array, x: Expression, *, na_rm: bool = True) -> Array:
        return learned

    term.__doc__ = f"The {meaning} of each series' training values, leaving out the missing."
    register_term(name, learn=lambda x, na_rm=True: summary(numbers(one_column(x))))(term)


_register_summary("mean", _mean, "mean")
_register_summary("median", _median, "median")
_register_summary("sd", lambda x: _spread(x, _mean(x)), "standard deviation")
_register_summary("min", lambda x: np.fmin.reduce(x, axis=1, keepdims=True), "smallest")
_register_summary("max", lambda x: np.fmax.reduce(x, axis=1, keepdims=True), "largest")


def _learn_scale(x: Any, center: Any = True, scale: Any = True) -> Array:
    values = numbers(one_column(x))
    ones = np.ones((len(values), 1))
    centre = _mean(values) if center is True else ones * number(center, "center")
    if scale is not True:
        return np.hstack([centre, ones * (1 if scale is False else number(scale, "scale"))])
    spread = _spread(values, centre)
    constant = ~(spread > 1e-14 * np.abs(centre))
    return np.hstack([centre, np.where(constant, 1, spread)])


@register_term("scale", learn=_learn_scale)
def scale(learned: Array, x: Any, center: Any = True, scale: Any = True) -> Array:
    """`x` less its training mean, over its training standard deviation."""
    return (numbers(x) - learned[:, :1]) / learned[:, 1:]


def _degree(degree: Any) -> int:
    if count(degree, "degree") > _HIGHEST_DEGREE:
        raise FormulaError(
            f"`degree` is past the limit of {_HIGHEST_DEGREE}. For a flexible curve, use knots or fourier()."
        )
    return int(degree)


def _learn_poly(x: Any, degree: float = 1, raw: bool = False) -> Array:
    """The coefficients a, b of the orthonormal recurrence p' b' = (x − a) p − b p₋, as a₀, b₀, a₁, b₁, …, b_degree."""
    values = numbers(one_column(x))
    known = np.isfinite(values)
    values = np.where(known, values, 0)
    length = np.sqrt(known.sum(axis=1))
    previous, current, kept = np.zeros_like(values), known / length[:, None], [length]
    for _ in range(_degree(degree)):
        raised = values * current
        centre = row_dots(raised, current)
        following = raised - centre[:, None] * current - length[:, None] * previous
        length = np.sqrt(row_dots(following, following))
        # With too few distinct values nothing is left. Dividing by infinity then makes this and later columns zero.
        exhausted = ~(length > 1e-12 * np.sqrt(row_dots(raised, raised)))
        length = np.where(exhausted, 0, length)
        previous, current = current, following / np.where(exhausted, np.inf, length)[:, None]
        kept += [centre, length]
    return np.stack(kept, axis=1)


@register_term("poly", learn=_learn_poly)
def poly(learned: Array, x: Any, degree: float = 1, *, raw: bool = False) -> Columns:
    """Polynomials of `x` up to `degree`, orthonormal over the training values; with `raw = TRUE`, plain powers."""
    values, orders = numbers(x), range(1, _degree(degree) + 1)
    if flag(raw, "raw"):
        return Columns(np.stack([values**order for order in orders]), tuple(map(str, orders)))
    columns: list[Any] = [0.0, 1 / learned[:, :1]]
    for order in orders:
        before, centre, length = (learned[:, 2 * order + shift, None] for shift in (-2, -1, 0))
        columns.append(((values - centre) * columns[-1] - before * columns[-2]) / np.where(length > 0, length, np.inf))
    return Columns(np.stack(columns[2:]), tuple(map(str, orders)))
