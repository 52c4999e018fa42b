"""Check a frame's times and keys, and find the order that puts each series' rows together in time order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tslm.arrays import Array, offsets_of, run_lengths
from tslm.calendars.stamps import Stamps
from tslm.data.frames import Frame
from tslm.data.keys import Keys, find_series, number_groups
from tslm.data.time_column import read_times
from tslm.errors import DataError, listing


@dataclass(frozen=True)
class Arrangement:
    """Each series has `counts` rows from `starts`, after the frame's rows are put in `order` (None: as they are)."""

    frame: Frame
    keys: Keys
    stamps: Stamps
    distinct: Array  # the sorted distinct stamps
    order: Array | None
    starts: Array
    counts: Array
    positions: Array | None  # of each row's time in `distinct`; None when every series has every time

    def rows_in_frame(self, rows: Array) -> Array:
        """Where arranged rows stand in the frame; -1 stays -1."""
        return rows if self.order is None else np.where(rows < 0, -1, self.order[rows])


def arrange(frame: Frame) -> Arrangement:
    frame, stamps = _timed_rows(frame)
    raw, rows = stamps.raw, len(stamps.raw)
    keys, heads, series = find_series({name: frame.held(name) for name in frame.keys}, rows)
    together = heads is not None and len(heads) == keys.size
    if heads is not None:
        lengths = run_lengths(heads, rows)
    if heads is not None and together:
        starts, counts = np.empty_like(heads), np.empty_like(heads)
        starts[series], counts[series] = heads, lengths
        first = raw[: counts[0]]
        alike = counts.min() == counts.max() and (keys.size == 1 or (raw.reshape(keys.size, -1) == first).all())
        if alike and (first[1:] > first[:-1]).all():
            return Arrangement(frame, keys, stamps, stamps.resolve(first), None, starts, counts, None)
    positions, distinct = positions_among_distinct(raw)
    if heads is not None and together:
        rising = positions[1:] > positions[:-1]
        rising[heads[1:] - 1] = True
        if rising.all():
            return Arrangement(frame, keys, stamps, stamps.resolve(distinct), None, starts, counts, positions)
    if heads is not None:
        series = np.repeat(series, lengths)
    cells, order = number_groups([series, positions], rows)
    if len(order) < rows:
        raise _duplicate_error(frame, keys, series, cells)
    counts = np.bincount(series, minlength=keys.size)
    sorted_positions = None if rows == keys.size * len(distinct) else positions[order]
    return Arrangement(
        frame, keys, stamps, stamps.resolve(distinct), order, offsets_of(counts), counts, sorted_positions
    )


def positions_among_distinct(raw: Array) -> tuple[Array, Array]:
    """Each value's position among the sorted distinct values, and those values."""
    low, high = (int(raw.min()), int(raw.max())) if len(raw) else (0, 1)
    if high - low > 4 * len(raw):
        return pd.factorize(raw, sort=True)
    positions = raw.astype(np.intp) - low
    seen = np.zeros(high - low + 1, bool)
    seen[positions] = True
    return (positions if seen.all() else (seen.cumsum() - 1)[positions]), seen.nonzero()[0] + low


def _timed_rows(frame: Frame) -> tuple[Frame, Stamps]:
    """The frame without its empty rows, and its times."""
    if len(frame.pandas.index):
        stamps = read_times(frame.held(frame.time), frame.time)
        if stamps.missing is None:
            return frame, stamps
        untimed = frame.take(stamps.missing.nonzero()[0])
        for name in frame.names:
            values = pd.Series(untimed.array(name))
            filled = (values.notna() & (values.astype(str).str.strip() != "")).to_numpy(bool)
            if filled.any():
                raise DataError(
                    f"Row {stamps.missing.nonzero()[0][filled.argmax()]} (counting from 0) has no `{frame.time}` "
                    f"but has {name}={values[filled].iloc[0]}. Give it a time, "
                    f"or drop it with `.dropna(subset=[{frame.time!r}])`."
                )
        if not stamps.missing.all():
            return _timed_rows(_whole_keys(frame.take((~stamps.missing).nonzero()[0])))
    raise DataError("The data have no rows. If they were filtered, check the filter.")


def _whole_keys(frame: Frame) -> Frame:
    """Empty rows make pandas read whole numbers as floats; as keys they should read as in a clean file."""
    labels = [frame.columns[key] for key in frame.keys if key not in frame.levels]
    floats = [label for label in labels if frame.pandas[label].dtype == float and (frame.pandas[label] % 1 == 0).all()]
    return replace(frame, pandas=frame.pandas.astype(dict.fromkeys(floats, "int64")))


def _duplicate_error(frame: Frame, keys: Keys, series: Array, cells: Array) -> DataError:
    row = int(pd.Index(cells).duplicated().argmax())
    problem = f"There is more than one row for {frame.time} {frame.array(frame.time)[row]}{keys.naming(series[row])}."
    if candidates := _likely_keys(frame, cells):
        wanted = [*frame.keys, *candidates]
        return DataError(
            f"{problem} If {listing(candidates)} tells series apart, "
            f"pass key={wanted[0] if len(wanted) == 1 else wanted!r}."
        )
    return DataError(
        f"{problem} Name the columns that tell series apart with `key=`, or drop or add up the repeated rows. (Local "
        "times repeat when summer time ends: give those their zone with `.dt.tz_localize`.)"
    )


def _likely_keys(frame: Frame, cells: Array) -> list[str]:
    """The column with the fewest values that tells repeated rows apart, or else all the text columns if they do."""
    columns = {name: frame.array(name) for name in frame.measured}
    codes = {
        name: pd.factorize(pd.Series(each).astype(str))[0] + 1
        for name, each in columns.items()
        if each.dtype.kind in "iuOU"
    }
    few = sorted(
        (name for name in codes if 2 * codes[name].max() <= len(cells) + 2), key=lambda name: codes[name].max()
    )
    texts = [name for name in codes if name in few and columns[name].dtype.kind in "OU"]
    for names in [*([name] for name in few), texts]:
        if len(number_groups([cells, *(codes[name] for name in names)], len(cells))[1]) == len(cells):
            return names
    return []
