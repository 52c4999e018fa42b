"""What a user should hear about a model's forecasts: one sentence for each kind of trouble."""

import functools
from dataclasses import dataclass

import numpy as np

from tslm.arrays import Array, any_of, spread_to
from tslm.calls import note
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.contract.outlook import Outlook
from tslm.data.keys import Keys
from tslm.data.shut_days import shut_weekdays, weekdays_of
from tslm.errors import counted, listing


@dataclass
class _Tally:
    labels: dict[str, None]
    rows: int
    first: str


class Findings:
    def __init__(self, envelope: Envelope, future: Future, keys: Keys) -> None:
        self.envelope, self.future, self.keys = envelope, future, keys
        self._tallies: dict[str, _Tally] = {}

    def inspect(self, outlook: Outlook, wanted: Array | None = None) -> None:
        """Count a batch's troubles, in the `wanted` cells if not in all that were asked for."""
        batch = outlook.batch
        matter = functools.partial(self._matter, outlook, wanted)
        for trouble in outlook.troubles(matter):
            cells = [(label, seen) for label, mask in trouble.cells if (seen := matter(mask)).any()]
            if (troubled := any_of(mask for _, mask in cells)) is None:
                continue
            if trouble.text not in self._tallies:
                window, column = np.unravel_index(troubled.argmax(), troubled.shape)
                time = self.envelope.data.calendar.label(spread_to(batch.steps, batch.shape)[window, column])
                series = self.keys.naming(self.envelope.key_rows[batch.ids[window]])
                self._tallies[trouble.text] = _Tally({}, 0, time + series)
            self._tallies[trouble.text].labels.update(dict.fromkeys(label for label, _ in cells))
            self._tallies[trouble.text].rows += int(troubled.sum())

    def inspect_shut_days(self, centre: Array) -> None:
        """`centre` has a forecast for each row that the calendar, and not the user, asked for."""
        asked, windows = self.future.asked, self.envelope.windows
        if self.future.known is not None or (shut := shut_weekdays(windows)) is None:
            return
        owners = np.arange(len(asked)).repeat(asked.counts)
        if len(rows := np.flatnonzero(shut[windows.series[owners], weekdays_of(asked)] & ~np.isnan(centre))):
            first = self.envelope.data.calendar.label(asked.steps()[rows[0]])
            first += self.keys.naming(self.envelope.key_rows[owners[rows[0]]])
            text = (
                "The forecast has {rows} on weekdays that the series has never had, since all series share one "
                "calendar. Fit the series that are shut on those days separately."
            )
            self._tallies[text] = _Tally({}, len(rows), first)

    def report(self) -> None:
        for text, tally in self._tallies.items():
            labels = listing([f"`{label}`" for label in tally.labels], 4).replace("`, `", "` or `")
            rows = f"{counted(tally.rows, 'row')} (the first is {tally.first})"
            others = " The other members stand in." * (self.envelope.is_member and "is NaN" in text)
            note(text.format(labels=labels, rows=rows) + others, about=self.envelope.name, kind=text)

    def _matter(self, outlook: Outlook, wanted: Array | None, mask: Array) -> Array:
        batch, windows = outlook.batch, self.envelope.windows
        mask = spread_to(mask & (batch.mask if wanted is None else wanted), batch.shape)
        if self.future.observed:  # a backtest's last origins run past the data, where nothing is known or scored
            return mask & (batch.steps <= windows.panel.last[windows.series[batch.ids], None])
        return mask
