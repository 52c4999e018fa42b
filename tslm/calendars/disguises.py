"""Whole numbers that are really dates."""

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.stamps import DAY
from tslm.errors import DataError


def refuse_disguised_dates(values: Array, name: str) -> None:
    """Whole numbers that spell dates would be read as a counter, which jumps at the end of each month or year."""
    if values[0] < 18_000:
        return
    for digits, spelling in [(6, "%Y%m"), (8, "%Y%m%d"), (10, "%Y%m%d%H"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")]:
        years = values // 10 ** (digits - 4)
        if (
            years[0] >= 1800
            and years[-1] <= 2200
            and pd.to_datetime(values.astype(str), format=spelling, errors="coerce").notna().all()
        ):
            raise _disguised(name, values, f'pandas.to_datetime(frame["{name}"].astype(str), format="{spelling}")')
    for size, most, letter in [(10, 4, "Q"), (100, 53, "W")]:
        years, parts = np.divmod(values, size)
        if 1800 <= years[0] < years[-1] <= 2200 and parts.min() >= 1 and parts.max() <= most:
            raise _disguised(
                name, values, f'frame["{name}"].astype(str).str.replace(r"^(....)", r"\\1 {letter}", regex=True)'
            )
    gaps = np.diff(values)
    if values[-1] < 80_000 and len(np.unique(gaps)) > 1 and gaps.min() >= 28:
        dates = np.datetime64("1899-12-30") + values * DAY
        if any((days == days.astype("M8[M]")).all() for days in (dates, dates + DAY)):
            raise _disguised(name, values, f'pandas.to_datetime(frame["{name}"], unit="D", origin="1899-12-30")')


def _disguised(name: str, values: Array, cure: str) -> DataError:
    return DataError(
        f"The time column `{name}` holds dates written as whole numbers, such as {values[0]}. Counted as numbers they "
        f"would give a wrong trend. Convert them: {cure}. If they really count steps, subtract the first."
    )
