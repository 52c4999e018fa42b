"""The response of a model, and the chain that transforms it."""

from dataclasses import dataclass, replace

from tslm.arrays import Array, spread_to
from tslm.data.columns import Factor
from tslm.design.expressions import Read
from tslm.formula.nodes import Node
from tslm.terms.cells import Cells, Expression
from tslm.terms.values import numbers
from tslm.transforms import Chain


@dataclass(frozen=True)
class Response:
    name: str
    node: Node
    expression: Expression
    transform: Chain
    written: str  # the whole left side
    columns: tuple[str, ...]
    levels: dict[str, Factor]  # of any categories within it
    negative: Array | None = None  # for Box-Cox: whether each window has values below zero

    @property
    def is_column(self) -> bool:
        return isinstance(self.expression, Read)

    def actual(self, cells: Cells) -> Array:
        values = numbers(self.expression.evaluate(cells))
        return spread_to(values, (len(values), cells.batch.shape[1]))

    def take(self, windows: Array) -> "Response":
        return self if self.negative is None else replace(self, negative=self.negative[windows])

    def transform_of(self, windows: Array | slice, counts: Array | int = 1) -> Chain:
        """The transformation, for arrays that have `counts` rows for each of these windows."""
        return (
            self.transform if self.negative is None else self.transform.for_rows(self.negative[windows].repeat(counts))
        )
