"""A regression's forecasts with the structure of their errors: error = G(β̂ − β) + Ψε.

G is the design on the future, and Ψ passes earlier errors on through the response's lags. Intervals, totals and paths
all come from these, so no h × h matrix is made for any series.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, rows_of
from tslm.contract.outlook import Draws, Outlook, Trouble
from tslm.contract.step_sums import StepSums
from tslm.data.windows import Batch
from tslm.design.design import Evaluation
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.roots import Roots
from tslm.models.regression.drivers import parts
from tslm.models.regression.equation import Equation
from tslm.models.regression.recursion import Feedback, propagate, propagate_back, propagated_variance

_FAR_LEVERAGE = 100


@dataclass(frozen=True)
class RegressionOutlook(Outlook):
    batch: Batch
    centre: Array
    equation: Equation
    evaluation: Evaluation  # of the whole batch, also after `take`
    matrix: Matrix
    sigma: Array
    noise: Array  # ε's variance, in units of sigma²
    feedback: Feedback

    @property
    def parameters(self) -> int:
        return self.matrix.width

    @functools.cached_property
    def rows(self) -> Array:
        """G, as (series, step, column)."""
        return propagate(self.matrix.dense(), self.feedback)

    @functools.cached_property
    def spreads(self) -> Roots:
        return self.equation.estimates.spreads.of(self.batch.ids)

    @functools.cached_property
    def loadings(self) -> Array:
        """(series, step, parameter): what each of a path's draws for the coefficients does."""
        return self.rows @ self.spreads.square()

    def take(self, windows: slice) -> "RegressionOutlook":
        return replace(
            self,
            batch=self.batch.part(windows),
            centre=self.centre[windows],
            matrix=self.matrix.take(windows),
            sigma=self.sigma[windows],
            noise=rows_of(self.noise, windows),
            feedback={lag: weights[windows] for lag, weights in self.feedback.items()},
        )

    def sd(self) -> Array:
        estimation = self.spreads.lengths(self.rows) if self.feedback else self.leverage
        return np.sqrt(estimation + propagated_variance(self.noise, self.feedback)) * self.sigma

    def paths(self, draws: Draws) -> Array:
        noise = draws.noise if self.evaluation.weights is None else draws.noise * np.sqrt(self.noise)[..., None]
        errors = self.loadings @ draws.parameters + propagate(noise, self.feedback)
        paths = errors * (self.sigma * draws.scale)[:, None]
        paths += self.centre[..., None]
        return paths

    def total_sd(self, groups: Array) -> Array:
        """The standard deviation of each sum. `groups` numbers the sums of the listed cells, rising."""
        sums = StepSums(self.batch, groups)
        estimation = self.spreads.take(sums.owner).lengths(sums.of(self.rows)[:, None])[:, 0]

        def passed_on(members: Array) -> Array:
            weights = propagate_back(np.moveaxis(members, 0, 2), self.feedback)
            return (weights**2 * self.noise[..., None]).sum(axis=1).T

        noise = sums.from_members(passed_on) if self.feedback else sums.of(self.noise)
        return np.sqrt(estimation + noise) * self.sigma[sums.owner, 0]

    def components(self) -> Sequence[Array]:
        return parts(self.equation, self.evaluation, self.batch.ids)

    def troubles(self, matter: Callable[[Array], Array]) -> Iterator[Trouble]:
        design, estimates, evaluation = self.equation.design, self.equation.estimates, self.evaluation
        absent = [
            (design.variables[number].label, mask)
            for number, mask in (*evaluation.missing.items(), *evaluation.broken.items())
            if number != design.weights
        ]
        if absent:
            yield Trouble("{labels} is missing or not finite in {rows}, so the forecast is NaN.", absent)
        if design.weights is not None:
            text = "The weight is missing or not positive in {rows}, so the interval is NaN."
            yield Trouble(text, [("", np.isnan(self.noise))])
        if estimates.support.unseen or estimates.support.constant:
            yield from self._unsupported()
        if (far := self.leverage > _FAR_LEVERAGE * self.noise).any():
            yield from self._extrapolations(matter(far & ~np.isnan(self.centre)))

    def _unsupported(self) -> Iterator[Trouble]:
        estimates, ids = self.equation.estimates, self.batch.ids
        cells = self.equation.design, self.evaluation, ids, estimates.selected_in(ids)
        training = "in training"
        if self.equation.discount:
            training += " (or only so long ago that the discount leaves nothing)"
        yield Trouble(
            f"{{labels}} has a level that the series never had {training} in {{rows}}, so the forecast is NaN.",
            list(estimates.support.unseen_cells(*cells)),
        )
        yield Trouble(
            f"{{labels}} never varied {training} but has another value in {{rows}}. Its effect counts as 0.",
            [(label, mask & ~np.isnan(self.centre)) for label, mask in estimates.support.changed_cells(*cells)],
        )

    def _extrapolations(self, far: Array) -> Iterator[Trouble]:
        """Names the term that does most for the first such cell's leverage."""
        terms = [term for term in self.equation.design.terms if term.width]
        if not (terms and far.any()):
            return
        window, step = np.unravel_index(far.argmax(), far.shape)
        one = slice(window, window + 1)
        spread, row = self.spreads.take(one).square()[0], self.matrix.take(one).dense()[0, step]
        # Its square is how far the leverage would fall without each column.
        pull = np.abs(spread @ (row @ spread)) / np.linalg.norm(spread, axis=1)
        yield Trouble(
            f"{{labels}} is far outside the training rows (leverage over {_FAR_LEVERAGE}) in {{rows}}, so the forecast "
            "there is a guess. Check the value, and whether other terms nearly repeat that one.",
            [(max(terms, key=lambda term: np.nan_to_num(pull[term.columns]).max()).label, far)],
        )

    @functools.cached_property
    def leverage(self) -> Array:
        """The variance that the coefficients give each row by itself."""
        return self.spreads.lengths_of(self.matrix)
