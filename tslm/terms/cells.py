"""What a term is asked for: values on a grid of series and times."""

import functools
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from tslm.arrays import Array, collapse, tabulate
from tslm.calendars.durations import DAYS
from tslm.calendars.locating import locate
from tslm.calendars.moments import Moment, moment
from tslm.calendars.spans import Route, Span
from tslm.data.columns import Column, Times
from tslm.data.schema import Schema
from tslm.data.windows import Batch, Windows
from tslm.errors import FormulaError, TSLMError

RESPONSE = ".response"


@dataclass(frozen=True)
class Memory:
    """What terms keep from each window's training data: its first step, and what each learning term learned."""

    origin: Array
    learned: dict[str, Array]

    def take(self, windows: Array) -> "Memory":
        return Memory(self.origin[windows], {label: values[windows] for label, values in self.learned.items()})


class Source(Protocol):
    """Where columns are read from: the training data, or the future with the training data behind it."""

    schema: Schema
    memory: Memory
    windows: Windows

    def column(self, name: str, cells: "Cells") -> Column: ...

    def response(self, cells: "Cells", transformed: bool) -> Array: ...


@dataclass
class Log:
    """What an evaluation met."""

    reads: set[tuple[str, Route]] = field(default_factory=set)  # columns, and the lags that lead to them
    lags: int = 0  # evaluations at earlier times, which multiply when lags are nested
    undefined: list[Array] = field(default_factory=list)  # cells where a function made NaN out of numbers
    new_levels: list[tuple[str, Any, tuple[str, ...]]] = field(default_factory=list)  # label, its Factor, known levels


class Cells:
    """A grid with a row for each series and a column for each time.

    Arrays here have a single row when it holds for every series. Keep to broadcasting and that stays so, which is
    what makes many series fast.

    Attributes:
        steps: The times as whole steps of the calendar, counted from 1970.
        calendar: The calendar of the data.
    """

    def __init__(self, source: Source, batch: Batch, lag: int = 0, log: Log | None = None, route: Route = ()) -> None:
        self.source, self.batch, self.lag, self.log, self.route = source, batch, lag, log or Log(), route
        self.steps = batch.steps - lag if lag else batch.steps
        self.calendar = source.schema.calendar
        self.lookups: dict[int, Any] = {}

    @functools.cached_property
    def origin(self) -> Array:
        """Each series' first step."""
        return collapse(self.source.memory.origin[self.batch.ids, None])

    @property
    def dates(self) -> Array:
        """The local times as `numpy.datetime64`; for a Period, its start."""
        return tabulate(self.calendar.wall, self.steps)

    @property
    def time(self) -> Array | Times:
        """The time column, as a formula sees it."""
        if self.calendar.type.form == "number":
            return self.calendar.stamps(self.steps).astype(float)
        return Times(self.steps, self.calendar)

    def back(self, steps: int, span: Span | None = None) -> "Cells":
        """The same series, `steps` earlier. `span` is what those steps stand for, if their number varies."""
        route = (*self.route, span or Span(steps)) if steps else self.route
        return Cells(self.source, self.batch, self.lag + steps, self.log, route)

    def locate(self, time: Any) -> tuple[float, float]:
        """The first and last step of a time that a formula names."""
        try:
            if not isinstance(time, str | float | Moment):
                raise TSLMError("A time is needed here, and it must not depend on a column.")
            self._check_type(time)
            first, last = locate(self.calendar, time)
            if not np.isfinite(float(first)):
                raise TSLMError(f"{time} is not a time.")
        except TSLMError as error:
            raise FormulaError(f"{error} {self.extent}") from None
        return first, last

    def covers(self, first: float, last: float) -> bool:
        """Whether any series' data reach into these steps."""
        return last >= self.source.schema.first and first <= self.source.schema.last

    @property
    def extent(self) -> str:
        first, last = self.calendar.labels(np.array([self.source.schema.first, self.source.schema.last]))
        return f"The data run from {first} to {last}."

    def _check_type(self, time: Any) -> None:
        days = self.calendar.step_days
        if self.calendar.type.form == "number" or days is None:
            return
        if isinstance(time, float) and days < DAYS["year"]:
            raise TSLMError(f"{time:g} is a number, but the times are dates. Write the time as text in quotes.")
        unit, kind = moment(time).unit, self.calendar.type
        shortest = kind.size * DAYS["month"] if kind.unit == "M" else days  # Periods may be further apart than long
        if unit in ("quarter", "month", "week") and DAYS[unit] < shortest and self.calendar.tick == "month":
            raise TSLMError(f"{time} is a {unit}, but the data's step is {self.calendar.describe()}.")


class Expression(Protocol):
    """A bound piece of a formula. A term's parameter with this annotation gets its argument unevaluated."""

    def evaluate(self, cells: Cells) -> Any: ...
