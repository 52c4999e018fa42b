"""Polynomials in the backshift operator, a row for each problem, and the ARMA models that they make."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm.arrays import Array


@functools.cache
def lapack() -> Any:
    import scipy.linalg.lapack  # on first use: it takes as long as pandas

    return scipy.linalg.lapack


@dataclass(frozen=True)
class Arma:
    """The four factors ar, ma, sar and sma, each as the c of 1 − c₁B − c₂B² − …, the last two in B to the `period`."""

    factors: tuple[Array, ...]
    period: int

    @classmethod
    def from_angles(cls, angles: Array, sizes: tuple[int, ...], period: int) -> "Arma":
        """Any `angles` give a stationary, invertible model: their tanh are each factor's partial autocorrelations."""
        return cls.from_partials(np.tanh(angles), sizes, period)

    @classmethod
    def from_partials(cls, partials: Array, sizes: tuple[int, ...], period: int) -> "Arma":
        factors, start, used = [], 0, np.count_nonzero(partials, axis=0).tolist()
        for size in sizes:
            order = max((at + 1 for at in range(size) if used[start + at]), default=0)
            coefficients = partials[:, start : start + order].copy()
            for known in range(1, order):  # Durbin and Levinson
                coefficients[:, :known] -= coefficients[:, known, None] * coefficients[:, known - 1 :: -1]
            factors.append(coefficients)
            start += size
        return cls(tuple(factors), period)

    def __len__(self) -> int:
        return len(self.factors[0])

    def padded(self, sizes: tuple[int, ...]) -> Array:
        """The coefficients side by side, with R's signs: the MA polynomials are 1 + θ₁B + …"""
        parts = zip(self.factors, sizes, (1, -1, 1, -1))
        return np.hstack([sign * widened(factor, size) for factor, size, sign in parts])

    def expanded(self, moving_average: bool) -> Array:
        """One side's whole polynomial, from its constant 1."""
        plain, seasonal = self.factors[moving_average::2]
        order = plain.shape[1]
        whole = np.zeros((len(plain), order + self.period * seasonal.shape[1] + 1))
        whole[:, 0], whole[:, 1 : order + 1] = 1, -plain
        first = whole[:, : order + 1].copy()
        for power, coefficient in enumerate(seasonal.T, 1):
            whole[:, power * self.period :][:, : order + 1] -= coefficient[:, None] * first
        return whole

    def filtered(self, values: Array) -> Array:
        """The AR polynomial times values of (column, problem, step), which count as 0 before their start."""
        for factor, spacing in [(self.factors[0], 1), (self.factors[2], self.period)]:
            given, values = values, values.copy() if factor.size else values
            for power, coefficient in enumerate(factor.T, 1):
                values[..., power * spacing :] -= coefficient[:, None] * given[..., : -power * spacing]
        return values

    def roots_beyond(self, radius: float) -> Array:
        """Whether all the roots lie outside a circle."""
        beyond = np.ones(len(self), bool)
        for factor, spacing in zip(self.factors, (1, 1, self.period, self.period)):
            scaled = factor * radius ** (spacing * np.arange(1, factor.shape[1] + 1))
            beyond &= (np.abs(partials_of(scaled)) < 1).all(axis=1)
        return beyond


def partials_of(coefficients: Array) -> Array:
    """The partial autocorrelations of a factor: Durbin and Levinson, backwards."""
    partials = coefficients.copy()
    for order in range(partials.shape[1] - 1, 0, -1):
        last, rest = partials[:, order, None], partials[:, :order]
        partials[:, :order] = (rest + last * rest[:, ::-1]) / (1 - last**2)
    return partials


def with_common_root(angles: Array, sizes: tuple[int, ...], root: float) -> Array:
    """The same models, written with 1 − root B on both sides. Each side must have room for it."""
    angles, start = angles.copy(), 0
    for factor, size in zip(Arma.from_angles(angles, sizes, 1).factors[:2], sizes):
        longer = product(np.hstack([np.ones((len(factor), 1)), -factor]), np.array([[1, -root]]))
        angles[:, start : start + size] = np.arctanh(np.clip(partials_of(widened(-longer[:, 1:], size)), -0.999, 0.999))
        start += size
    return angles


def widened(values: Array, size: int) -> Array:
    """The last axis cut to `size`, or filled up with zeros."""
    result = np.zeros((*values.shape[:-1], size))
    result[..., : values.shape[-1]] = values[..., :size]
    return result


def product(left: Array, right: Array) -> Array:
    result = np.zeros((len(left), left.shape[1] + right.shape[1] - 1))
    for power in np.flatnonzero(right.any(axis=0)):
        result[:, power : power + left.shape[1]] += right[:, power, None] * left
    return result


def differencing(d: Array, seasonal_d: Array, period: int) -> Array:
    """(1 − B)^d (1 − B^period)^D."""
    polynomial = np.ones((len(d), 1))
    for counts, lag in [(d, 1), (seasonal_d, period)]:
        for done in range(counts.max(initial=0)):
            factor = np.zeros((len(d), lag + 1))
            factor[:, 0], factor[:, lag] = 1, -1.0 * (counts > done)
            polynomial = product(polynomial, factor)
    return polynomial


def band_of(diagonals: Array, length: int) -> Array:
    """Lower triangular matrices with constant diagonals, as (problem, column, diagonal).

    Laid end to end, these are LAPACK's band storage of one block-diagonal matrix, so one call serves every problem.
    """
    diagonals = diagonals[:, :length]
    band, width = np.repeat(diagonals[:, None], length, axis=1), diagonals.shape[1]
    band[:, length - width + 1 :] *= _inside_the_end(width)
    return band


@functools.lru_cache(maxsize=64)
def _inside_the_end(width: int) -> Array:
    return 1.0 * (np.add.outer(np.arange(1, width), np.arange(width)) < width)


def solve_band(band: Array, values: Array, transposed: bool = False) -> Array:
    """Each problem's lower triangle, inverted, times its values of (column, problem, step)."""
    if not values.size:
        return values
    stacked = band.reshape(-1, band.shape[2]).T
    solved = lapack().dtbtrs(stacked, values.reshape(len(values), -1).T, uplo="L", trans="T" if transposed else "N")[0]
    return solved.T.reshape(values.shape)


def divided(values: Array, polynomial: Array) -> Array:
    """Undo a filter on values of (column, problem, step)."""
    return values if polynomial.shape[1] == 1 else solve_band(band_of(polynomial, values.shape[2]), values)
