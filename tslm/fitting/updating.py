"""A fit's own data with more rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.data.arrange import positions_among_distinct
from tslm.data.columns import Column, Factor, Times, read_column, values_of, with_values
from tslm.data.keys import concat_arrays, concat_keys, number_groups
from tslm.data.labels import label_of
from tslm.data.panel import Panel
from tslm.data.windows import Windows
from tslm.design.binder import merge_levels


def with_rows(old: Panel, new: Panel) -> Panel:
    """`new` has the calendar and kinds of `old`. Where both have a row for a series and a time, its own is kept."""
    keys, numbers = old.keys, np.append(known := old.keys.find(new.keys), np.arange(old.keys.size))
    if known.min() < 0:
        keys, numbers = concat_keys([new.keys, old.keys]).distinct()
    both = Windows.whole(new), Windows.whole(old)
    series = numbers.repeat(np.append(new.counts, old.counts))
    steps = np.concatenate([each.steps() for each in both])
    kept = number_groups([series, positions_among_distinct(steps)[0]], len(steps))[1]
    rows = np.append(both[0].rows(), both[1].rows() + new.counts.sum())[kept]
    columns = {name: _joined(new.columns[name], column, name, rows) for name, column in old.columns.items()}
    return replace(new.like(keys, np.bincount(series[kept], minlength=keys.size), steps[kept]), columns=columns)


def _joined(new: Column, old: Column, name: str, rows: Array) -> Column:
    """Some of the rows of one column after the other, as if they had been read from one frame."""
    if isinstance(new, Times) and isinstance(old, Times) and new.calendar != old.calendar:
        times = concat_arrays([each.calendar.times(np.nan_to_num(each.values).astype(np.int64)) for each in (new, old)])
        missing = np.isnan(np.append(new.values, old.values))
        return read_column(pd.Series(times).mask(missing).array, name, rows)
    column = with_values(new, np.append(values_of(new), values_of(old))[rows])
    if not isinstance(column, Factor):
        return column
    used = np.flatnonzero(np.bincount(column.values + 1, minlength=len(column.levels) + 1)[1:])
    present = column.levels if column.order else column.labels
    levels = merge_levels([(column, [present[at] for at in used])]).levels
    return replace(column, values=column.recoded([label_of(level) for level in levels]), levels=levels)
