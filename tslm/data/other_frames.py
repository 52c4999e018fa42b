"""polars and Arrow frames as pandas."""

from typing import Any

import pandas as pd

from tslm.errors import DataError


def from_other_library(data: Any) -> pd.DataFrame:
    import narwhals.stable.v1 as nw

    if type(data).__module__.startswith("pyarrow") and hasattr(data, "schema"):
        import pyarrow

        data = pyarrow.table(data)  # a RecordBatch, or a reader of them
    table = nw.from_native(data, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if not isinstance(table, nw.DataFrame):
        raise DataError(
            f"The data must be a pandas, polars or Arrow frame, not {type(data).__name__}. They come first."
        )
    declared = table.to_native().schema
    ordered = {field.name for field in declared if getattr(getattr(field, "type", None), "ordered", False)}
    casts: dict[str, Any] = {}
    for name, dtype in table.schema.items():
        if dtype == nw.Categorical and name not in ordered:  # the order of appearance must not choose the baseline
            casts[name] = nw.String
        elif dtype in (nw.Int128, nw.UInt128):  # pandas and Arrow have no such type
            fits = all(abs(each or 0) < 2**63 for each in (table[name].min(), table[name].max()))
            casts[name] = nw.Int64 if fits else nw.String
    return table.with_columns(nw.col(name).cast(dtype) for name, dtype in casts.items()).to_pandas()
