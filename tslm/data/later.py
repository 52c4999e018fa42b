"""A frame that is given to a fit or a forecast, read as the training data were."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tslm.data.arrange import Arrangement, arrange
from tslm.data.columns import conform
from tslm.data.frames import open_later_frame
from tslm.data.keys import Keys
from tslm.data.panel import Panel, build_panel
from tslm.errors import DataError, did_you_mean


def read_later(
    data: Any, training: Panel, wanted: Iterable[str] = (), required: Iterable[str] = (), own_kinds: bool = False
) -> tuple[Arrangement, Panel]:
    """A panel on the training calendar, with those `wanted` columns that the frame has. It may lack keys.

    The columns take the kinds and levels that the training data had, unless they are to keep their `own_kinds`.
    """
    frame = open_later_frame(data, training.time, list(training.keys.columns))
    names = frame.names
    for name in required:
        if name not in names:
            raise DataError(f"The data lack `{name}`, which the model needs.{did_you_mean(name, names)}")
    arranged = arrange(frame)
    panel = build_panel(arranged, [name for name in wanted if name in names], training.calendar)
    if own_kinds or not panel.columns:
        return arranged, panel
    columns = {name: conform(column, training.columns[name], name) for name, column in panel.columns.items()}
    return arranged, replace(panel, columns=columns)


def no_series_in_common(argument: str, given: Keys, whose: str, own: Keys) -> DataError:
    return DataError(
        f"`{argument}` has none of the {whose}'s series. It has {given.describe(0)}, and the {whose} has "
        f"{own.describe(0)}. Check the keys' spelling and type."
    )
