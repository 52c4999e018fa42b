"""One model of a fit, with all that the rest of the package knows about it, whatever its family."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.calendars.spans import Route
from tslm.contract.future import Future
from tslm.contract.linear import LinearModel
from tslm.contract.model import InSample, Model
from tslm.contract.outlook import Outlook
from tslm.contract.spec import Spec
from tslm.contract.training import Training
from tslm.data.keys import Keys
from tslm.data.panel import Panel
from tslm.data.windows import Windows
from tslm.errors import TSLMError


@dataclass(frozen=True)
class Envelope:
    name: str
    spec: Spec
    data: Training
    model: Model
    key_rows: Array  # each window's row in the keys of the Fit or Forecast, rising
    estimated: "Envelope | None" = None  # after a refit that kept the estimates, what they came from
    is_best: bool = False  # chosen for its series, so that it adds up with the others that were
    is_member: bool = False  # of a combination

    def __len__(self) -> int:
        return len(self.key_rows)

    @property
    def windows(self) -> Windows:
        return self.data.windows

    @property
    def panel(self) -> Panel:
        return self.data.windows.panel

    @property
    def ok(self) -> Array:
        return self.data.status.ok

    @property
    def as_estimated(self) -> "Envelope":
        """This model on the rows that its estimates came from."""
        return (
            replace(self.estimated, key_rows=self.key_rows, name=self.name, is_best=self.is_best)
            if self.estimated is not None
            else self
        )

    @property
    def members(self) -> list[tuple["Envelope", Array]]:
        """The models that make the forecasts, with each window's weight: a combination's members, or this alone."""
        if not (own := self.model.members(self.data)):
            return [(self, np.ones(len(self)))]
        earlier = [None] * len(own) if self.estimated is None else [each for each, _ in self.estimated.members]
        return [
            (
                replace(
                    self, name=f"A member of {self.name}", data=data, model=model, estimated=estimated, is_member=True
                ),
                weights,
            )
            for (data, model, weights), estimated in zip(own, earlier, strict=True)
        ]

    def needs(self, unchosen_too: bool = False) -> dict[str, set[Route]]:
        """The columns that a forecast reads, and through which lags."""
        needed: dict[str, set[Route]] = {}
        for member, _ in self.members:
            for name, routes in (*member.model.needs(unchosen_too).items(), *member.data.response.reads.items()):
                needed.setdefault(name, set()).update(routes)
        return needed

    def take(self, windows: Array, key_rows: Array) -> "Envelope":
        """The chosen windows. -1 is a series that the fit does not know."""
        estimated = None if self.estimated is None else self.estimated.take(windows, key_rows)
        return replace(
            self, data=self.data.take(windows), model=self.model.take(windows), key_rows=key_rows, estimated=estimated
        )

    def applied_to(self, windows: Windows) -> "Envelope":
        """The same estimates on other rows."""
        data = replace(self.data, windows=windows, status=self.data.status.copy())
        data.fail_empty()
        return replace(self, data=data, model=self.model.applied_to(data), estimated=self.as_estimated)

    def in_sample(self) -> Iterator[InSample]:
        return self.model.in_sample(self.data)

    def project(self, future: Future) -> Iterator[Outlook]:
        return self.model.project(self.data, future)

    def linear(self, what: str) -> LinearModel:
        """The model, for a call that needs a design matrix."""
        if not isinstance(self.model, LinearModel):
            raise TSLMError(
                f"{what} has no meaning for {self.name}, which is not a regression. Select the models that are, "
                'as in fit["name"].'
            )
        return self.model


def aligned(keys: Keys, envelopes: Sequence[Envelope], key_rows: Array) -> list[Envelope]:
    """The models with a window for each of `key_rows` that they have. Row -1, a new series, gets a failed one."""
    if len(key_rows) == keys.size and (key_rows == np.arange(keys.size)).all():
        return list(envelopes)
    takes_new_series = [len(each) == keys.size for each in envelopes]
    takes_new_series[0] |= not any(takes_new_series)
    results = []
    for envelope, takes_new in zip(envelopes, takes_new_series):
        window_of = np.full(keys.size + 1, -1)
        window_of[envelope.key_rows] = np.arange(len(envelope))
        windows = window_of[key_rows]
        if len(kept := ((windows >= 0) | ((key_rows < 0) & takes_new)).nonzero()[0]):
            results.append(envelope.take(windows[kept], kept))
    return results


def needed_columns(envelopes: Sequence[Envelope], unchosen_too: bool = False) -> list[str]:
    """The measured predictors that some series' model uses."""
    names = {name for each in envelopes for name in each.needs(unchosen_too)}
    return [name for name in envelopes[0].windows.panel.columns if name in names]


def compacted(envelopes: Sequence[Envelope]) -> list[Envelope]:
    """The models with copies of their own series' data, and nothing of any others that their panels hold."""
    # After a refit, a new series has no rows in the data of the estimation.
    envelopes = [
        each if each.as_estimated.windows.counts.any() else replace(each, estimated=None) for each in envelopes
    ]
    used: dict[int, list[Array]] = {}
    for windows in (part.windows for each in envelopes for part in (each, each.as_estimated)):
        used.setdefault(id(windows.panel), []).append(windows.series[windows.counts > 0])
    copies: dict[int, tuple[Array, Panel]] = {}

    def compact(envelope: Envelope) -> Envelope:
        old = envelope.windows
        if id(old.panel) not in copies:
            series = np.unique(np.concatenate(used[id(old.panel)]))
            copies[id(old.panel)] = series, old.panel.only(series)
        series, panel = copies[id(old.panel)]
        windows = Windows.whole(panel).take(np.where(old.counts > 0, series.searchsorted(old.series), -1))
        estimated = None if envelope.estimated is None else compact(envelope.estimated)
        data = replace(envelope.data, windows=windows)
        return replace(envelope, data=data, model=envelope.model.compacted(), estimated=estimated)

    return [compact(each) for each in envelopes]
