"""The data that a model is fitted to or applied to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import Array, spread_to
from tslm.calendars.calendar import Calendar
from tslm.contract.status import Failure, Status
from tslm.data.panel import spanning_panel
from tslm.data.schema import Schema
from tslm.data.windows import Batch, Windows
from tslm.design.binder import Binder
from tslm.design.history import History
from tslm.design.left_side import bind_response
from tslm.design.response import Response
from tslm.formula.nodes import Formula
from tslm.terms.cells import Cells, Memory
from tslm.transforms import Chain


@dataclass(frozen=True)
class Training:
    """Windows on a panel, with their response. Each is a series, or in a backtest a series up to an origin.

    A model marks in `status` the windows that it cannot fit. Those are left out of all later batches.
    """

    windows: Windows
    schema: Schema
    response: Response
    status: Status
    names: tuple[str, ...]  # all that the frame has, of which the panel holds those that the models use

    @classmethod
    def bind(
        cls,
        formula: Formula,
        env: Mapping[str, Any],
        windows: Windows,
        schema: Schema,
        names: Sequence[str],
        status: Status,
    ) -> "Training":
        history = History(schema, Memory(windows.first, {}), windows, None)
        response = bind_response(Binder(formula.text, env, history, names), formula.response)
        return cls(windows, schema, response, status, tuple(names))

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def calendar(self) -> Calendar:
        return self.schema.calendar

    def take(self, windows: Array) -> "Training":
        return replace(
            self,
            windows=self.windows.take(windows),
            response=self.response.take(windows),
            status=self.status.take(windows),
        )

    def batches(self, width: int = 1) -> Iterator[Batch]:
        """Batches of the windows that have not failed, each small enough to hold `width` numbers a cell."""
        return self.windows.batches(width, self.status.ok)

    def spans(self, width: int, wanted: Array | bool = True) -> Iterator[Batch]:
        """As `batches`, with every step from each window's first to its last, whether or not it has a row."""
        return self.spans_to(self.windows.last, width, self.status.ok & wanted)

    def spans_to(self, ends: Array, width: int, wanted: Array) -> Iterator[Batch]:
        first = self.windows.first
        panel = spanning_panel(self.windows.panel, first, np.where(wanted, ends, first))
        return Windows.whole(panel).batches(width, wanted)

    def fail_empty(self) -> None:
        reason = "The series is too short, or has no rows before this origin."
        self.status.fail((self.windows.counts == 0).nonzero()[0], Failure.TOO_FEW_ROWS, reason)

    def fail_nearly_empty(self) -> None:
        """For a model that walks through every step, absent ones too."""
        steps = self.windows.last - self.windows.first
        sparse = (steps >= limits.HORIZON) & (steps > 10 * self.windows.counts)
        reason = f"The series spans over {limits.HORIZON:,} steps, nearly all absent. Check its first and last time."
        self.status.fail(sparse.nonzero()[0], Failure.TOO_FEW_ROWS, reason)

    def history(self, memory: Memory | None = None) -> History:
        """The source of columns for a formula's terms, with what they have learned."""
        return History(self.schema, memory or Memory(self.windows.first, {}), self.windows, self.response)

    def actual(self, batch: Batch) -> Array:
        """The response as window × step, NaN where it is missing and outside each window."""
        actual = spread_to(self.response.actual(Cells(self.history(), batch)), batch.shape)
        return actual if batch.present is None else np.where(batch.present, actual, np.nan)

    def transform_on(self, batch: Batch) -> Chain:
        return self.response.transform_on(Cells(self.history(), batch))

    def transformed(self, batch: Batch) -> Array:
        """As `actual`, on the scale that is modelled. A window with a value that cannot be there fails."""
        actual = self.actual(batch)
        transformed = self.transform_on(batch).forward(actual)
        self.check_response(batch, actual, transformed)
        return transformed

    def check_response(self, batch: Batch, actual: Array, transformed: Array) -> None:
        name, written = self.response.name, self.response.written
        self.fail_cells(batch, np.isinf(actual), f"`{name}` is infinite at {{time}}. Mend it, or make it NaN.")
        if self.response.steps:
            reason = (
                f"{written} cannot be taken at {{time}}, where {name} is {{value}}. With zeros, use sqrt({name}) or "
                f"log({name} + 1); with negative values, no transformation."
            )
            missing = np.isnan(actual) | self.transform_on(batch).unknown
            self.fail_cells(batch, ~np.isfinite(transformed) & ~missing, reason, actual)

    def fail_cells(self, batch: Batch, impossible: Array, reason: str, values: Array | None = None) -> None:
        """Fail each window that has such a cell. `{time}` and `{value}` in the reason become its first one's."""
        if not impossible.any():
            return
        impossible = spread_to(impossible & batch.mask, batch.shape)
        rows = (impossible.any(axis=1) & self.status.ok[batch.ids]).nonzero()[0]
        cells = rows, impossible[rows].argmax(axis=1)
        times = self.calendar.labels(spread_to(batch.steps, batch.shape)[cells])
        shown = spread_to(impossible if values is None else values, batch.shape)[cells]
        reasons = [reason.replace("{time}", time).replace("{value}", f"{value:g}") for time, value in zip(times, shown)]
        self.status.fail(batch.ids[rows], Failure.IMPOSSIBLE_VALUE, reasons)
