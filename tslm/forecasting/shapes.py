"""Totals, sums across series and calibration are always made from the single steps, and in that order.

So they compose in any order of calls, and a calibrated sum is calibrated on the backtest's same sums.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tslm.arguments import as_list
from tslm.data.frames import MODEL
from tslm.data.keys import Keys, concat_keys
from tslm.data.verbs import ID
from tslm.errors import TSLMError, listing
from tslm.forecasting.calibration import Calibration, Need, errors_of, learn, needs_of
from tslm.forecasting.forecasts import Forecasts, Total
from tslm.forecasting.pieces import Here, Pieces
from tslm.forecasting.pools import Pooling
from tslm.forecasting.sums import Member, summed, summed_errors

T = TypeVar("T")


@dataclass(frozen=True)
class Shape:
    total: Total | None = None
    by: Sequence[str] | None = None  # the keys that sums across series keep
    backtest: Pieces[Forecasts] | None = None
    split: Sequence[str] = ()  # of the calibration's pools

    def with_total(self, total: Total) -> "Shape":
        if self.total is not None:
            raise TSLMError("These are totals already. Call total() on the forecast of single steps.")
        return replace(self, total=total)

    def with_sums(self, by: Any, like: Forecasts) -> "Shape":
        """Scenarios, origins and models stay apart whether or not they are named."""
        always = (like.scenario, ID, MODEL, like.predictions[0].subject.panel.time)
        names = [name for name in dict.fromkeys(map(str, as_list(by))) if name not in always]
        for name in names:
            like.series_keys.require(name)
        return replace(self, by=names)

    def with_backtest(self, backtest: Pieces[Forecasts], by: Any) -> "Shape":
        return replace(self, backtest=backtest, split=list(dict.fromkeys(map(str, as_list(by)))))

    def uncalibrated(self, steps: Pieces[Forecasts]) -> Pieces[Forecasts]:
        pieces = self._totalled(steps)
        return pieces if self.by is None else Here(summed(pieces, self.by))

    def calibration(self, steps: Pieces[Forecasts], shaped: Pieces[Forecasts]) -> Calibration | None:
        """`shaped` is the uncalibrated result for these single `steps`."""
        if self.backtest is None:
            return None
        backtest, own = self.backtest, _merged(steps.map(_outlines).gather(), _Outline.together)
        theirs = dict(_outlines(backtest.sample()))
        names = {name: _counterpart(name, outline, theirs) for name, outline in own.items()}
        origins = max(each.origins for each in theirs.values())
        pooling = Pooling(self.split, max(each.reach for each in theirs.values()))
        needs = _merged(shaped.map(functools.partial(needs_of, pooling=pooling)).gather(), Need.together)
        tested = self._totalled(
            backtest.map(functools.partial(Forecasts.selected, conditions={}, names={*names.values()}))
        )
        if self.by is not None:
            if any(
                each.series.columns.keys() != theirs[names[name]].series.columns.keys() for name, each in own.items()
            ):
                raise TSLMError("The backtest has other keys than the forecast, so it cannot give the same sums.")
            members = [Member(names[name], each.team, each.series.distinct()[0]) for name, each in own.items()]
            tested, names = Here(summed_errors(tested, self.by, members)), {}
        return learn(needs, tested.map(functools.partial(errors_of, pooling=pooling)).kept(), names, pooling, origins)

    def _totalled(self, steps: Pieces[Forecasts]) -> Pieces[Forecasts]:
        return steps.map(functools.partial(Forecasts.totalled, total=self.total))


@dataclass(frozen=True)
class _Outline:
    """Enough of one model's forecasts to match them with a backtest."""

    team: str
    spec: str
    response: str
    series: Keys
    reach: int  # the most steps ahead
    origins: int

    @classmethod
    def together(cls, parts: Sequence["_Outline"]) -> "_Outline":
        series = concat_keys([each.series for each in parts])
        return replace(
            parts[0],
            series=series,
            reach=max(each.reach for each in parts),
            origins=max(each.origins for each in parts),
        )


def _outlines(forecasts: Forecasts) -> list[tuple[str, _Outline]]:
    outlines = []
    for each in forecasts.predictions:
        assert each.request is not None
        subject, asked = each.subject, each.request.future.asked
        latest = subject.origins if forecasts.backtest else subject.origins.max()
        reach = int((asked.last - latest)[asked.counts > 0].max(initial=0))
        origins = len(forecasts.keys.columns[ID].unique()) if forecasts.backtest else 1
        series = forecasts.series_keys.take(subject.key_rows)
        outline = _Outline(subject.team, each.request.envelope.spec.name, subject.response.name, series, reach, origins)
        outlines.append((subject.name, outline))
    return outlines


def _merged(pieces: Iterable[Iterable[tuple[str, T]]], together: Callable[[Sequence[T]], T]) -> dict[str, T]:
    by_name: dict[str, list[T]] = {}
    for name, part in (each for piece in pieces for each in piece):
        by_name.setdefault(name, []).append(part)
    return {name: together(parts) for name, parts in by_name.items()}


def _counterpart(name: str, own: _Outline, theirs: Mapping[str, _Outline]) -> str:
    """The backtest's model of the same name, or else the same model under another."""
    found = name if name in theirs else next((other for other, each in theirs.items() if each.spec == own.spec), None)
    if found is None:
        raise TSLMError(
            f"The backtest has no model {name}. It has {listing(theirs)}. Give cross_validate() the same models."
        )
    if theirs[found].response != own.response:
        raise TSLMError(f"{name} forecasts {own.response} here, but {theirs[found].response} in the backtest.")
    if 0 < theirs[found].reach < own.reach:
        raise TSLMError(
            f"The forecast reaches {own.reach} steps ahead, and the backtest only {theirs[found].reach}. Use "
            f"cross_validate(h={own.reach}), or forecast fewer steps."
        )
    return found
