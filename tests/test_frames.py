"""Whatever frame people bring gives the clean result or a clear error, through every call that takes data."""

import decimal
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tslm
from tests.helpers import close, fit, load, monthly, one_warning, panel
from tslm import TSLM, DataError

SPEC = TSLM("y ~ trend() + season() + x + flag + kind")


def clean():
    data = panel(2, ragged=False).drop(columns="z")
    data = data.assign(t=data["t"].dt.to_timestamp(), y=(data["y"] * 4).round() / 4, x=(data["x"] * 8).round())
    data.loc[5, "y"] = np.nan
    return data


FIT = SPEC.fit(clean(), "t", "id")
FORECAST = FIT.forecast(clean().groupby("id").tail(4))
AT = {"index": "t", "key": "id"}


def drawn(figure):
    return np.concatenate([line.get_ydata() for axes in figure.axes for line in axes.lines])


CALLS = {
    "model": lambda data: SPEC.fit(data, **AT).tidy(),
    "new_data": lambda data: pd.to_datetime(tslm.new_data(data, 3, **AT).reset_index()["t"]).dt.day_of_year,
    "forecast": lambda data: FIT.forecast(data).hilo()[[".mean", "95%_upper"]],
    "accuracy": lambda data: FORECAST.accuracy(data),
    "refit": lambda data: FIT.refit(data).augment(),
    "interpolate": lambda data: FIT.interpolate(data)["y"].astype(float),
    "cross_validate": lambda data: tslm.cross_validate(data, SPEC, origins=2, **AT).hilo(),
    "autoplot": lambda data: drawn(tslm.autoplot(data, "y", **AT)),
    "plot": lambda data: drawn(FORECAST.plot(data)),
}


def through_csv(data, tail=""):
    return pd.read_csv(io.StringIO(data.to_csv(index=False) + tail))


SAME = {
    "nullable": lambda data: data.astype(
        {"y": "Float32", "x": "Int64", "flag": "boolean", "kind": "string", "id": "string"}
    ),
    "arrow-backed": lambda data: pa.Table.from_pandas(data).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow dates": lambda data: data.astype({"t": pd.ArrowDtype(pa.date32())}),
    "decimal": lambda data: data.assign(y=[None if np.isnan(each) else decimal.Decimal(each) for each in data["y"]]),
    "objects": lambda data: data.astype(object).where(data.notna(), pd.NA),
    "small types": lambda data: data.astype(
        {"y": "float32", "x": "uint8", "t": "M8[s]", "id": "category", "kind": "category"}
    ),
    "date objects": lambda data: data.assign(t=data["t"].dt.date),
    "indexed": lambda data: data.set_index(["t", "id"]),
    "shuffled": lambda data: data.sample(frac=1, random_state=0),
    "empty rows": lambda data: through_csv(data, ",,,,,\n,,,,,\n"),
    "polars": lambda data: pl.from_pandas(data).with_columns(
        pl.col("t").cast(pl.Date), pl.col("kind").cast(pl.Categorical)
    ),
    "lazy polars": lambda data: pl.from_pandas(data).lazy(),
    "arrow": pa.Table.from_pandas,
}

REFUSED = {
    "two rows for one time": (
        lambda data: pd.concat([data, data.iloc[[7]]]),
        "more than one row for t 2010-08-01.* id=s00",
    ),
    "no time": (lambda data: data.assign(t=data["t"].mask(data.index == 3)), "Row 3 .* has no `t`"),
    "no key": (lambda data: data.assign(id=data["id"].mask(data.index == 3)), "key `id` is missing"),
    "lookalike keys": (
        lambda data: data.assign(id=data["id"].mask(data.index == 3, "S00 ")),
        "differ only in case or spaces",
    ),
    "ambiguous dates": (lambda data: data.assign(t=data["t"].dt.strftime("%d/%m/%Y")), "ambiguous"),
    "dates as numbers": (
        lambda data: data.assign(t=data["t"].dt.strftime("%Y%m").astype(int)),
        "whole numbers|holds numbers",
    ),
    "no rows": (lambda data: data.iloc[:0], "no rows"),
    "not a frame": (lambda data: data.to_dict(), "pandas, polars or Arrow"),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("form", SAME)
def test_the_same_data_in_another_form(form, call):
    close(CALLS[call](SAME[form](clean())), CALLS[call](clean()), 1e-12)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("fault", REFUSED)
def test_faulty_data_are_refused(fault, call):
    spoil, message = REFUSED[fault]
    with pytest.raises(DataError, match=message):
        CALLS[call](spoil(clean()))


@pytest.mark.parametrize("value", ["1,234", "3,5", "12 ", "n/a"])
@pytest.mark.parametrize(
    ("column", "call"),
    [("x", "model"), ("x", "forecast"), *(("y", call) for call in CALLS if call not in ("new_data", "forecast"))],
)
def test_numbers_held_as_text_are_named(column, call, value):
    data = clean().astype({column: object})
    data.loc[9, column] = value
    with pytest.raises(DataError, match=f"`{column}` holds numbers as text, such as '{value}'.*read_csv.*factor"):
        CALLS[call](data)


@pytest.mark.parametrize("values", [["0", "1", "?", "-", "none"], [f"{n}.5 kg" for n in range(48)], ["3%", "$4"]])
def test_numbers_with_marks_are_not_categories(values):
    with pytest.raises(DataError, match="numbers as text"):
        fit("y ~ x", monthly().assign(x=np.resize(values, 48)))


def test_numbers_as_text_can_be_meant_as_categories():
    data = monthly().assign(code=np.resize(["01", "02"], 48))
    assert fit("y ~ factor(code)", data).tidy()["term"][1] == "factor(code)02"


@pytest.mark.parametrize("formula", ["y ~ kind", "y ~ I(kind == 'Weekday')"])
def test_labels_that_differ_in_case_or_spaces(formula):
    data = monthly().assign(kind=np.resize(["Weekday", "Weekend"], 48))
    spoilt = data.assign(kind=data["kind"].mask(data.index == 4, "weekday "))
    for call in (lambda: fit(formula, spoilt), lambda: fit(formula, data).forecast(spoilt)):
        with pytest.raises(DataError, match=r"'weekday '.*differ only"):
            call()
    with one_warning("kept apart"):
        fit(formula, spoilt.astype({"kind": "category"}))


@pytest.mark.parametrize("other", ["Cafe\u0301", "Café.", "Ｃafé", "Café\u00a0"])
def test_keys_that_only_look_alike(other):
    with pytest.raises(DataError, match="differ only"):
        fit("y", panel(2).replace({"id": {"s00": "Café", "s01": other}}))


def test_repeated_times_suggest_the_key():
    with pytest.raises(DataError, match="pass key='id'"):
        tslm.model(clean(), SPEC)
    with pytest.raises(DataError, match=r"pass key=\['State', 'Industry'\]"):
        tslm.tsibble(load("aus_retail").reset_index(), "Month")


def test_finding_the_time():
    with pytest.raises(DataError, match='index="'):
        tslm.model(monthly().drop(columns="t"), SPEC)
    with pytest.raises(DataError, match="Several columns"):
        tslm.model(monthly().assign(u=pd.Timestamp("2020")), SPEC)
    with pytest.raises(DataError, match="Did you mean `Month`"):
        tslm.model(monthly().rename(columns={"t": "Month"}), SPEC, index="month")
    series = monthly().set_index("t")["y"].rename_axis(None)
    assert TSLM("y ~ trend()").fit(series).forecast(h=1).to_frame().columns.tolist() == [".model", "time", ".mean"]


def test_column_names_that_are_not_text_or_clash():
    numbered = monthly()[["t", "y", "x"]].set_axis([0, 1, 2], axis=1)
    close(TSLM("`1` ~ .").fit(numbered, index=0).tidy(), fit("y ~ x").tidy())
    with pytest.raises(DataError, match="called `term`"):
        TSLM("y").fit(panel(2).rename(columns={"id": "term"}), key="term").tidy()
    with pytest.raises(DataError, match="several columns called `x`"):
        fit("y ~ x", monthly().rename(columns={"z": "x"}))


@pytest.mark.parametrize("call", CALLS)
def test_the_users_frame_is_not_changed(call):
    data = clean()
    CALLS[call](data)
    pd.testing.assert_frame_equal(data, clean())


def test_changing_a_frame_or_a_table_later_changes_no_fit():
    y, times = monthly()["y"].to_numpy(copy=True), np.arange(48)
    model = fit("y ~ lag(y)", pd.DataFrame({"t": times, "y": y}, copy=False))
    forecast = model.forecast(h=2)
    calls = [model.tidy, model.glance, model.augment, forecast.hilo]
    before = [call().copy() for call in calls]
    y[:], times[:] = 0, 0
    for table in (call() for call in calls):
        table.loc[:, table.select_dtypes("number").columns] = 0
    for call, expected in zip(calls, before):
        pd.testing.assert_frame_equal(call(), expected)


def saved(flat, time):
    """Ways in which a table is saved, each with the options that a careless or a careful reader passes."""
    european = flat.to_csv(index=False, sep=";", decimal=",")
    yield european, {}
    yield european, {"sep": ";"}
    yield european, {"sep": ";", "decimal": ","}
    yield flat.to_csv(index=False, float_format="{:,}".format), {}
    yield flat.to_csv(index=False, na_rep="-"), {}
    yield flat.to_csv(index=False) + "," * (flat.shape[1] - 1) + "\n\n", {"skip_blank_lines": False}
    yield "A title\n\n" + flat.to_csv(index=False), {"skiprows": 2}
    if not pd.api.types.is_integer_dtype(flat[time]):
        starts = flat[time].dt.start_time if isinstance(flat[time].dtype, pd.PeriodDtype) else flat[time]
        for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%Y%m%d", "%d %b %Y", "%b-%y", "%Y-%m-%d 00:00:00"):
            yield flat.assign(**{time: starts.dt.strftime(spelling)}).to_csv(index=False), {}


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
@pytest.mark.parametrize("name", tslm.datasets.names())
def test_bundled_sets_as_spreadsheets_save_them(name):
    data = load(name).head(900)
    *keys, time = data.index.names
    spec, agreed = TSLM(f"{data.columns[0]} ~ trend()" + " + season()" * (time != "Year")), 0
    expected = spec.fit(data).forecast(h=3).hilo()
    for text, options in saved(data.reset_index(), time):
        try:
            found = spec.fit(pd.read_csv(io.StringIO(text), **options), time, keys).forecast(h=3).hilo()
        except (tslm.TSLMError, pd.errors.ParserError):
            continue
        close(found, expected)
        agreed += 1
    assert agreed >= 3


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.date32()), "category"], ids=str)
def test_a_column_of_dates_is_found(dtype):
    days = pd.date_range("2021-01-01", periods=20)
    data = pd.DataFrame({"t": pd.Series([None] * 6 + list(days.date)).astype(dtype), "y": [None] * 6 + [*range(20)]})
    assert pd.Timestamp(tslm.new_data(data).index[0]) == pd.Timestamp("2021-01-21")
    with pytest.raises(DataError, match="Several columns hold dates"):
        tslm.new_data(data.assign(loaded=pd.Timestamp("2024-01-01")))


def test_the_parts_of_a_date_are_pointed_to_to_datetime():
    with pytest.raises(DataError, match="to_datetime"):
        tslm.tsibble(monthly().assign(year=2020, month=1), index=["year", "month"])


def test_a_record_batch_and_wide_integers():
    data = monthly()[["y", "x"]].assign(t=range(48))
    wide = pl.from_pandas(data)
    if hasattr(pl, "Int128"):
        wide = wide.with_columns(pl.col("t").cast(pl.Int128), serial=pl.lit(str(2**100)).cast(pl.Int128))
    for frame in (pa.RecordBatch.from_pandas(data), wide):
        close(tslm.TSLM("y ~ x").fit(frame, "t").tidy(), tslm.TSLM("y ~ x").fit(data, "t").tidy())


@pytest.mark.parametrize("held", [lambda frame: frame, pa.Table.from_pandas, "arrow in pandas"])
def test_an_ordered_category_keeps_its_declared_levels(held):
    data = monthly(6).assign(t=range(6), g=pd.Categorical(["lo", "hi"] * 3, ["lo", "mid", "hi"], ordered=True))
    data = held(data) if callable(held) else pa.Table.from_pandas(data).to_pandas(types_mapper=pd.ArrowDtype)
    # As R answers.
    for term, expected in {
        "as.numeric(g)": [1, 3],
        'I(g >= "mid")': [0, 1],
        "g": [0, 1],
        "as.numeric(factor(g))": [1, 2],
        "as.integer(as.factor(g))": [1, 3],
        'as.numeric(factor(g, levels = c("hi", "mid", "lo")))': [3, 1],
    }.items():
        close(tslm.TSLM(f"y ~ {term}").fit(data, "t").model_matrix().iloc[:2, -1], expected)
    model = tslm.TSLM("y ~ as.numeric(g)").fit(data, "t")
    table = model.forecast(pd.DataFrame({"t": [6, 7, 8], "g": ["lo", "mid", "hi"]})).to_frame()
    close(np.diff(table[".mean"], 2), 0)
    with pytest.raises(DataError, match="has no rank"):
        model.forecast(pd.DataFrame({"t": [6], "g": ["huge"]}))
