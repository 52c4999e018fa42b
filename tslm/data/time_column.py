"""Read a time column of any type as stamps."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from tslm.arrays import Array
from tslm.calendars.stamps import DATES, NUMBERS, Stamps, typed_stamps
from tslm.calendars.time_text import parse_times
from tslm.data.frames import Coded
from tslm.errors import DataError


def read_times(column: Any, name: str) -> Stamps:
    try:
        return _read(column)
    except DataError as error:
        raise DataError(f"In the time column `{name}`: {error}") from None


def _read(column: Any) -> Stamps:
    if isinstance(column, Coded):
        return _from_codes(column.codes, column.levels)
    dtype = column.dtype
    if isinstance(column, pd.arrays.PeriodArray | pd.arrays.DatetimeArray):
        return typed_stamps(column)
    if _is_arrow_time(column):
        zone, unit = dtype.pyarrow_dtype.tz, dtype.pyarrow_dtype.unit
        return _read(pd.Series(column).astype(pd.DatetimeTZDtype(unit, zone) if zone else f"M8[{unit}]").array)
    if dtype.kind in "iuf":
        return _whole_numbers(column)
    if dtype.kind in "bmc":
        raise DataError(f"{dtype} values are not times. Give dates, Periods or whole numbers.")
    return _from_codes(*column.factorize())


def _is_arrow_time(column: Any) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype) and hasattr(column.dtype.pyarrow_dtype, "tz")


def _whole_numbers(column: Any) -> Stamps:
    plain = isinstance(column, pd.arrays.NumpyExtensionArray) and column.dtype.kind != "f"
    missing = np.zeros(0, bool) if plain else np.asarray(pd.isna(column))
    values = column.to_numpy(na_value=0) if missing.any() else np.asarray(column)
    if values.dtype.kind in "fO":
        values = values.astype(float)
        if (broken := (values % 1 != 0) | (np.abs(values) > 2**53)).any():
            raise DataError(
                f"{values[broken][0]} is not a whole number. Write fractions of a year as text such as 2004 Q2 or "
                "2004 Apr, or as Periods."
            )
    return Stamps(NUMBERS, values.astype(np.int64, copy=False), missing=missing if missing.any() else None)


def _from_codes(codes: Array, distinct: Any) -> Stamps:
    """Read each distinct value once. Code -1, and a blank text, is a missing time."""
    distinct = pd.Index(distinct)
    usable = np.asarray(distinct.notna())
    if distinct.dtype.kind in "OU" and not isinstance(distinct.dtype, pd.PeriodDtype):
        # A filtered frame keeps the labels of the rows that it lost, such as a "Total".
        usable = usable & np.bincount(codes[codes >= 0], minlength=len(distinct)).astype(bool)
        usable &= np.asarray(distinct.astype(str).str.strip() != "")
    if not usable.any():
        return Stamps(NUMBERS, codes, missing=np.ones(len(codes), bool))
    stamps = _read_distinct(distinct if usable.all() else distinct[usable])
    table = stamps.values
    if not (usable.all() and (table[1:] > table[:-1]).all()):
        positions = np.full(len(distinct) + 1, -1)
        table, positions[:-1][usable] = np.unique(table, return_inverse=True)
        codes = positions[codes]
    return Stamps(stamps.type, codes, table, codes < 0 if codes.min() < 0 else None)


def _read_distinct(values: pd.Index) -> Stamps:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _read_distinct(values.astype(values.dtype.categories.dtype))
    if isinstance(values, pd.PeriodIndex | pd.DatetimeIndex) or values.dtype.kind in "iufbmc" or _is_arrow_time(values):
        return _read(values.array)
    objects = values.tolist()
    if values.inferred_type == "string":
        return parse_times(objects)
    if all(type(value) is datetime.date for value in objects):
        return Stamps(DATES, np.array(objects, "M8[D]").view(np.int64))
    inferred = pd.Index(objects)
    if isinstance(inferred, pd.PeriodIndex | pd.DatetimeIndex):
        return typed_stamps(inferred)
    return parse_times([str(value) for value in objects])
