"""Choose each series' orders and constant: Hyndman and Khandakar's (2008) steps, or every candidate."""

import itertools
from collections.abc import Sequence

import numpy as np

from tslm.arrays import Array, run_starts
from tslm.calls import progress
from tslm.models.arima.likelihood import Likelihood, Problems, free_angles
from tslm.models.arima.polynomials import with_common_root
from tslm.models.criteria import penalty

_NEAREST_ROOT = 1.01
_NEAR_ROOT_COST = 60  # and one for each row: such a model must leave under 1/e of the others' variance
_CLEARLY_BETTER = 2.0
_MOST_ROUNDS = 100
_COMMON_ROOTS = (0.8, -0.8)
_RANKING, _POLISHING = (0.01, 30), (1e-6, 200)  # the gain in −2 log L at which to stop, and the most steps
# Moves in (p, q, P, Q, constant), in the order in which fable tries them: one change before two.
_MOVES = np.array(
    sorted(
        (move for move in itertools.product((-1, 0, 1), repeat=5) if 0 < sum(map(abs, move)) <= 2),
        key=lambda move: (sum(map(abs, move)), move[2:4], move),
    )
)
_CHANGES = np.abs(_MOVES).sum(axis=1)


class Search:
    """`allowed` is (series, p, q, P, Q, constant), and `predictors` counts each series' other coefficients.

    Each model that is tried gets a number, which is its row in `problems`, `scores` and `angles`. Each series starts
    with its simplest model, unfitted, and `current` is the one that it has reached.
    """

    def __init__(self, likelihood: Likelihood, allowed: Array, predictors: Array, ic: str, simplest: Array) -> None:
        self.likelihood, self.allowed, self.predictors, self.ic = likelihood, allowed, predictors, ic
        count = len(allowed)
        self.numbers = np.full(allowed.shape, -1, np.int32)
        self.problems, self.current = Problems(np.arange(count), simplest), np.arange(count)
        self.scores = np.full(count, np.inf)
        self.angles = np.zeros((count, sum(likelihood.sizes)))

    def stepwise(self, series: Array, start: tuple[int, ...]) -> None:
        """Move to the first neighbour that is better, as fable does, and at the end to any better that was seen."""
        starts = [
            nearest(self.allowed[series], (*each, 1)) for each in (start, (0, 0, 0, 0), (1, 0, 1, 0), (0, 1, 0, 1))
        ]
        self._try(Problems(np.tile(series, len(starts)), np.vstack(starts)))
        self._move_to_the_best()
        unchecked = series
        for _ in progress(range(_MOST_ROUNDS)):
            series, wanted = self._walk(series)
            if len(series):
                self._try(wanted)
            elif not len(series := self._move_to_the_best()):
                series, unchecked = np.union1d(self._leap(unchecked), self._escape(unchecked)), unchecked[:0]
                if not len(series):
                    break
        self._move_to_the_best()

    def exhaustive(self, series: Array) -> None:
        candidates = np.argwhere(self.allowed[series])
        self._try(Problems(series[candidates[:, 0]], candidates[:, 1:]))
        self._move_to_the_best()
        self._escape(series)

    def fixed(self, series: Array) -> None:
        """Fit the simplest model, whatever its roots."""
        problems = self.problems.take(series)
        self.angles[series], values = self.likelihood.optimum(problems, self.angles[series], *_RANKING)
        self.scores[series] = values + self._penalties(problems)
        self._escape(series)

    def polished(self) -> tuple[Array, Array]:
        """The chosen orders, and their angles."""
        problems = self.problems.take(self.current)
        return problems.orders, self.likelihood.optimum(problems, self.angles[self.current], *_POLISHING)[0]

    def _leap(self, series: Array) -> Array:
        """Try models of another kind, which steps reach only through worse ones. Returns who moved."""
        p, q, big_p, big_q, constant = self.problems.orders[self.current[series]].T
        leaps = [(p, q, big_q, big_p), (q, p, big_p, big_q), (3, 0, big_p, big_q), (0, 3, big_p, big_q)]
        orders = np.vstack([np.column_stack(np.broadcast_arrays(*each, constant)) for each in leaps])
        problems = self._allowed(Problems(np.tile(series, len(leaps)), orders))
        known = len(self.scores)
        self._try(problems.take(self.numbers[(problems.series, *problems.orders.T)] < 0))
        # A near tie stays with the model that the steps found, which is the one that R prints.
        scores, own = self.scores[known:], self.scores[self.current[self.problems.series[known:]]]
        scores[(scores < own) & (scores > own - _CLEARLY_BETTER)] += _CLEARLY_BETTER
        return self._move_to_the_best()

    def _allowed(self, problems: Problems) -> Problems:
        problems = problems.take(np.min(problems.orders < self.allowed.shape[1:], axis=1))
        return problems.take(self.allowed[(problems.series, *problems.orders.T)])

    def _escape(self, series: Array) -> Array:
        """Try AR and MA roots that nearly cancel, a kind of maximum that small steps do not find. Returns who moved."""
        sizes, own = self.likelihood.sizes, self.problems.orders[self.current[series]]
        orders, series = np.vstack([own, own + np.array([1, 1, 0, 0, 0])]), np.tile(series, 2)
        problems = self._allowed(Problems(series, orders).take(orders[:, :2].min(axis=1) > 0))
        smaller = self.angles[self.current[problems.series]] * free_angles(problems.orders - (1, 1, 0, 0, 0), sizes)
        starts = np.vstack([with_common_root(smaller, sizes, root) for root in _COMMON_ROOTS])
        self._fit(problems.take(np.tile(np.arange(len(problems)), len(_COMMON_ROOTS))), starts)
        return self._move_to_the_best()

    def _walk(self, series: Array) -> tuple[Array, Problems]:
        """Move as far as the known scores lead. Returns the series that need more, and the neighbours to try."""
        while True:
            orders = self.problems.orders[self.current[series], None] + _MOVES
            inside = np.min((orders >= 0) & (orders < self.allowed.shape[1:]), axis=2)
            cells = (series[:, None], *np.moveaxis(orders * inside[..., None], 2, 0))
            numbers = self.numbers[cells]
            untried = inside & self.allowed[cells] & (numbers < 0)
            better = inside & (numbers >= 0) & (self.scores[numbers] < self.scores[self.current[series], None])
            first = np.arange(len(series)), (untried | better).argmax(axis=1)
            if not (moving := better[first]).any():
                break
            self.current[series[moving]] = numbers[first][moving]
        rows, moves = (untried & (_CHANGES[first[1], None] == _CHANGES)).nonzero()
        return series[untried[first]], Problems(series[rows], orders[rows, moves])

    def _move_to_the_best(self) -> Array:
        """Returns the series that moved."""
        order = np.lexsort((self.scores, self.problems.series))
        best = order[run_starts(self.problems.series[order])]
        moved, self.current = np.flatnonzero(best != self.current), best
        return moved

    def _try(self, problems: Problems) -> None:
        """Each distinct one, from where its series is now."""
        cells = np.ravel_multi_index((problems.series, *problems.orders.T), self.allowed.shape)
        problems = problems.take(np.unique(cells, return_index=True)[1])
        self.numbers[(problems.series, *problems.orders.T)] = len(self.scores) + np.arange(len(problems))
        self._fit(problems, self.angles[self.current[problems.series]])

    def _fit(self, problems: Problems, starts: Array) -> None:
        if not len(problems):
            return
        penalties, known = self._penalties(problems), self.problems
        targets = self.scores[self.current[problems.series]] - penalties
        angles, values = self.likelihood.optimum(problems, starts, *_RANKING, targets)
        # To bar roots near the unit circle outright would strand a very smooth series at white noise.
        near = ~self.likelihood.arma(angles).roots_beyond(_NEAREST_ROOT)
        scores = values + penalties + near * (_NEAR_ROOT_COST + self.likelihood.counts[problems.series])
        self.problems = Problems(np.append(known.series, problems.series), np.vstack([known.orders, problems.orders]))
        self.scores, self.angles = np.append(self.scores, scores), np.vstack([self.angles, angles])

    def _penalties(self, problems: Problems) -> Array:
        coefficients = problems.orders.sum(axis=1) + self.predictors[problems.series]
        return penalty(self.ic, coefficients, self.likelihood.counts[problems.series])


def nearest(allowed: Array, wanted: Sequence[int]) -> Array:
    """For each series, the allowed orders that are closest to these."""
    distances = np.abs(np.moveaxis(np.indices(allowed.shape[1:], np.int16), 0, -1) - wanted).sum(
        axis=-1, dtype=np.int16
    )
    cells = np.where(allowed, distances, np.iinfo(np.int16).max).reshape(len(allowed), distances.size).argmin(axis=1)
    return np.column_stack(np.unravel_index(cells, distances.shape))
