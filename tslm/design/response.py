"""The response of a model, and the chain that transforms it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.calendars.spans import Route
from tslm.data.columns import Factor
from tslm.data.windows import Windows
from tslm.design.expressions import Read
from tslm.formula.nodes import Node
from tslm.terms.cells import Cells, Expression, Source
from tslm.terms.values import numbers
from tslm.transforms import Chain, Scaling, Step


@dataclass(frozen=True)
class Adjustment:
    """A step that adds, takes away, multiplies or divides by another column or term, as in `resp(y) / Population`."""

    operator: str
    node: Node
    expression: Expression = field(compare=False)

    def values(self, cells: Cells) -> Array:
        return np.atleast_2d(numbers(self.expression.evaluate(cells)))

    def step(self, values: Array) -> Scaling:
        if self.operator in "+-":
            return Scaling(np.ones(1), values if self.operator == "+" else -values)
        return Scaling(values if self.operator == "*" else 1 / values, np.zeros(1))


@dataclass(frozen=True)
class Response:
    name: str
    node: Node
    expression: Expression
    steps: tuple[Step | Adjustment, ...]  # of the transformation, in the order in which they apply
    written: str  # the whole left side
    columns: tuple[str, ...]
    levels: dict[str, Factor]  # of any categories within it
    reads: Mapping[str, set[Route]] = field(default_factory=dict)  # the columns of the adjustments, and their lags
    negative: Array | None = None  # for Box-Cox: whether each window has values below zero

    @property
    def is_column(self) -> bool:
        return isinstance(self.expression, Read)

    def actual(self, cells: Cells) -> Array:
        values = numbers(self.expression.evaluate(cells))
        return spread_to(values, (len(values), cells.batch.shape[1]))

    def take(self, windows: Array) -> "Response":
        return self if self.negative is None else replace(self, negative=self.negative[windows])

    def untransformed(self) -> "Response":
        return replace(self, steps=(), written=self.name, reads={}, negative=None)

    def transform_on(self, cells: Cells) -> Chain:
        """The transformation, for arrays on these cells."""
        return self._chain(lambda each: each.values(cells), lambda negative: negative[cells.batch.ids])

    def transform_of_rows(self, windows: Windows, source: Source) -> Chain:
        """The transformation, for long arrays of these windows' rows."""

        def long(adjustment: Adjustment) -> Array:
            values = windows.blank()
            for batch in windows.batches():
                windows.store(values, batch, adjustment.values(Cells(source, batch)))
            return values

        return self._chain(long, lambda negative: negative.repeat(windows.counts))

    def _chain(self, values_of: Callable[[Adjustment], Array], spread: Callable[[Array], Array]) -> Chain:
        chain = Chain(
            tuple(each.step(values_of(each)) if isinstance(each, Adjustment) else each for each in self.steps)
        )
        return chain if self.negative is None else chain.for_rows(spread(self.negative))
