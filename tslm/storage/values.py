"""Single values of any type that a key, a level or a constant can have, and columns of keys."""

import datetime
import decimal
import math
import numbers
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tslm.errors import TSLMError
from tslm.storage.archive import Record, positions


class Unstorable(TSLMError):
    """A value of a type that the format has no way to write."""


def store_value(value: Any) -> Any:
    """As it is if JSON has its type, and otherwise a record of its type and the parts that make it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return {"duration": [pd.Timedelta(value).value]}
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else {"number": [str(float(value))]}
    if isinstance(value, tuple | list):
        return [store_value(each) for each in value]
    if isinstance(value, datetime.datetime | np.datetime64):
        stamp = pd.Timestamp(value)
        return {"datetime": [str(stamp.to_datetime64()), store_zone(stamp.tzinfo)]}
    if isinstance(value, pd.Period):
        return {"period": [value.ordinal, value.freqstr]}
    if isinstance(value, pd.Interval):
        return {"interval": [store_value(value.left), store_value(value.right), value.closed]}
    if isinstance(value, bytes):
        return {"bytes": [value.hex()]}
    for name, kind in _WRITTEN_AS_TEXT.items():
        if isinstance(value, kind):
            return {name: [str(value)]}
    raise Unstorable(f"A value of type {type(value).__name__} cannot be saved. Convert its column with `.astype(str)`.")


def read_value(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(read_value, stored))
    if not isinstance(stored, dict):
        return stored
    ((name, parts),) = stored.items()
    return _READERS[name](*parts)


def _datetime(text: str, zone: Any) -> pd.Timestamp:
    stamp = pd.Timestamp(np.datetime64(text))
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(read_zone(zone))


_WRITTEN_AS_TEXT = {"date": datetime.date, "time": datetime.time, "decimal": decimal.Decimal, "uuid": uuid.UUID}
_READERS: dict[str, Callable[..., Any]] = {
    "number": float,
    "duration": pd.Timedelta,
    "datetime": _datetime,
    "period": lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    "interval": lambda left, right, closed: pd.Interval(read_value(left), read_value(right), closed),
    "bytes": bytes.fromhex,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "decimal": decimal.Decimal,
    "uuid": uuid.UUID,
}


def store_zone(zone: Any) -> str | float | None:
    """Its name, or its seconds ahead of UTC."""
    if zone is None:
        return None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    if (offset := zone.utcoffset(None)) is not None:
        return offset.total_seconds()
    if name := str(getattr(zone, "_filename", "")).rpartition("zoneinfo/")[2]:  # dateutil's has no public name
        return name
    raise Unstorable('A zone with no name cannot be saved. Name it: `.dt.tz_convert("Europe/Paris")`.')


def read_zone(stored: Any) -> Any:
    if isinstance(stored, str):
        return pd.DatetimeTZDtype(tz=stored.removeprefix("dateutil/")).tz  # with that prefix, pandas opens any path
    return None if stored is None else datetime.timezone(datetime.timedelta(seconds=stored))


def store_keys(values: Any) -> Record:
    """A pandas array with no missing values."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = store_keys(dtype.categories.array)
        return {"type": "category", "categories": categories, "ordered": bool(dtype.ordered), "values": values.codes}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"type": "zoned", "zone": store_zone(dtype.tz), "values": values.tz_convert(None).to_numpy()}
    plain = np.asarray(values, object if _type_name(dtype) == "object" else None)
    return {"type": _type_name(dtype), "values": store_value(list(plain)) if plain.dtype.hasobject else plain}


def read_keys(stored: Record) -> Any:
    return _series(stored).array


def _series(stored: Record) -> pd.Series:
    kind, values = stored["type"], stored["values"]
    if kind == "category":
        categories = pd.Index(_series(stored["categories"]))
        return pd.Series(
            pd.Categorical.from_codes(positions(values, None, len(categories)), categories, stored["ordered"])
        )
    if kind == "zoned":
        return pd.Series(pd.DatetimeIndex(values, tz="UTC").tz_convert(read_zone(stored["zone"])))
    if "dateutil/" in kind:
        raise ValueError("a key has an unknown type")
    return pd.Series(list(read_value(values)) if isinstance(values, list) else values, dtype=kind)


def _type_name(dtype: Any) -> str:
    """pandas' name for it, or "object" if it has none that gives it back."""
    if isinstance(dtype, pd.StringDtype) and dtype.name == "string":
        return f"string[{dtype.storage}]"
    if not isinstance(dtype, pd.ArrowDtype):
        return str(dtype)
    name = str(dtype.pyarrow_dtype)
    return f"{'utf8' if name == 'string' else name}[pyarrow]" if name.isidentifier() else "object"
