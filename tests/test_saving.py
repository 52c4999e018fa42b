"""Saved fits: what comes back, what is refused, and the files of every format."""

import datetime
import decimal
import inspect
import io
import json
import pickle
import uuid
import zipfile
import zlib
from pathlib import Path

import dateutil.tz
import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import ROOT, dated, fit, future, monthly, panel, same
from tests.stored.cases import CASES, ENV, forecasts
from tslm import TSLM, TSLMError, limits
from tslm.models.regression import recomputed
from tslm.storage.archive import FORMAT
from tslm.terms.registry import TERMS

pytestmark = pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
KEPT = sorted((Path(__file__).parent / "stored").glob("format-*/*.tslm"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.tslm"


def reloaded(fitted, path, env=None):
    fitted.save(path)
    return tslm.load(path, env)


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_of_any_format_gives_its_forecasts(kept):
    ahead = pd.read_csv(kept.with_suffix(".future.csv")) if kept.with_suffix(".future.csv").exists() else None
    loaded = tslm.load(kept, ENV)
    same(forecasts(loaded, ahead), pd.read_csv(kept.with_suffix(".csv"), dtype={"t": str}))
    assert set(loaded.glance()[".model"]) == set(loaded.augment()[".model"]) == set(loaded.models)


def test_every_case_has_a_file_of_the_present_format():
    assert {path.stem for path in KEPT if path.parent.name == f"format-{FORMAT}"} == set(CASES)


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_fit_comes_back(case, path):
    fitted, ahead = CASES[case]()
    loaded = reloaded(fitted, path, ENV)
    assert repr(loaded) == repr(fitted)
    for table in (
        tslm.Fit.augment,
        lambda each: each.failures,
        lambda each: each.generate(ahead, h=300 if ahead is None else None, seed=1),
    ):
        pd.testing.assert_frame_equal(table(loaded), table(fitted), rtol=1e-12)


_DAYS = pd.date_range("2020-01-01", periods=2)
KEYS = [
    *(
        pd.array(["b", "é\n"], dtype)
        for dtype in (object, "string[python]", "string[pyarrow]", "large_string[pyarrow]")
    ),
    *(pd.array([7, 2], dtype) for dtype in ("int8", "uint64", "Int32", "float32", "int16[pyarrow]", object)),
    ["", "$array"],
    [True, False],
    [2**70, 1],
    [0.1, np.inf],
    pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True),
    pd.Categorical([3, 1]),
    pd.cut([1, 9], 2),
    _DAYS,
    _DAYS.tz_localize("Asia/Tokyo"),
    _DAYS.to_period("D"),
    _DAYS - _DAYS[0],
    _DAYS.date,
    [datetime.time(9), datetime.time(17)],
    [("a", 1), ("a", 2)],
    [b"\xff", b"a"],
    [decimal.Decimal("1.10"), decimal.Decimal(2)],
    [uuid.UUID(int=1), uuid.UUID(int=2)],
]


@pytest.mark.parametrize("keys", KEYS, ids=range(len(KEYS)))
def test_every_kind_of_key_comes_back(keys, path):
    ids = pd.Series(keys, dtype=object if str(getattr(keys, "dtype", "")) == "object" else None).repeat(48)
    data = pd.concat([monthly(), monthly(seed=1)]).set_axis(ids.index).assign(id=ids, region="north")
    fitted = TSLM("y ~ trend()").fit(data, "t", ["region", "id"])
    loaded = reloaded(fitted, path)
    pd.testing.assert_frame_equal(loaded.tidy(), fitted.tidy())
    pd.testing.assert_frame_equal(loaded.refit(data[48:]).augment(), fitted.refit(data[48:]).augment())


def test_a_zone_from_dateutil_keeps_its_clock(path):
    times = pd.date_range("2021-03-20", periods=99, freq="h", tz=dateutil.tz.gettz("Europe/Paris"))
    fitted = fit('y ~ season("day")', dated(times))
    same(
        *(forecasts(each.update(dated(times + pd.Timedelta("99h"))), None) for each in (reloaded(fitted, path), fitted))
    )


def test_every_kind_of_column_comes_back_for_the_series_that_are_kept(path):
    data = panel(3, ragged=False)
    data["size"] = pd.cut(data["x"], [0, 4.5, 5.5, 9])
    data["code"] = np.where(data["id"] == "s00", np.where(data["flag"], "1", "2"), data["kind"])
    data["since"] = (data["t"].dt.to_timestamp() - pd.to_timedelta(data["x"].round(), "D")).mask(data.index == 3)
    data.loc[data["id"] == "s01", "y"] = 7.123456
    fitted = fit("y ~ as.numeric(size) + code + I(since > '2012-01-01') + flag + x:id + factor(round(z) > 0)", data)
    loaded, own = reloaded(fitted.filter(id="s00"), path), data[data["id"] == "s00"]
    same(loaded.forecast(own).hilo(), fitted.forecast(own).hilo())
    same(loaded.tidy(), fitted.filter(id="s00").tidy())
    assert np.float64(7.123456).tobytes() not in path.read_bytes()


@pytest.mark.parametrize(
    "spec",
    [
        TSLM("y ~ x + trend()", discount=0.9),
        tslm.stepwise("y ~ x + lag(z, 9)"),
        tslm.TSGLM("y ~ x + trend()", discount=0.9),
        tslm.TSGLM("y ~ x + kind"),
        tslm.ARIMA("y ~ x + z + pdq(1, 0:1, 0) + PDQ(0, 0, 0)"),
    ],
    ids=str,
)
def test_roots_that_were_not_kept_are_found_from_the_data_of_the_estimation(spec, path, monkeypatch):
    data = panel(3).round({"y": 0})
    expected = spec.fit(data[data["t"] < "2015"], "t", "id").refit(data)
    monkeypatch.setattr(recomputed, "_ROOM", 1)
    monkeypatch.setattr(recomputed, "_ROOM_A_ROW", 0)
    forgotten, ahead = spec.fit(data[data["t"] < "2015"], "t", "id").refit(data), future(data)
    for found in (forgotten, reloaded(forgotten, path)):
        same(found.forecast(ahead).hilo(), expected.forecast(ahead).hilo())
        same(found.tidy(), expected.tidy())
    same(reloaded(forgotten.filter(id="s01"), path).tidy(), expected.filter(id="s01").tidy())
    assert b'"common"' not in path.read_bytes()


def test_functions_and_terms_must_be_given_again(path, monkeypatch):
    monkeypatch.setitem(TERMS, "doubled", None)
    del TERMS["doubled"]
    tslm.register_term("doubled")(lambda x: 2 * x)
    env = {"halved": ENV["halved"], "K": np.int8(2), "ks": np.arange(1, 3), "x": monthly(), "z": print}
    fitted = fit("y ~ halved(x) + doubled(z) + fourier(K = K) + lag(x, ks)", env=env)
    same(reloaded(fitted, path, ENV | {"K": 5}).augment(), fitted.augment())
    with pytest.raises(TSLMError, match=r'calls halved.*env=\{"halved": ...\}'):
        tslm.load(path)
    with pytest.raises(TSLMError, match=r"has the column halved\(x\), its formula now gives halved\(x\)TRUE"):
        tslm.load(path, {"halved": lambda x: x > 5})
    del TERMS["doubled"]
    with pytest.raises(TSLMError, match=r"doubled\(\). Register it"):
        tslm.load(path, ENV)


def rewritten(path, change, checksums=False):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    if checksums:
        sums = {name: zlib.crc32(content) for name, content in members.items() if name != "header.json"}
        members["header.json"] = json.dumps({"tslm_format": FORMAT, "crc32": sums})
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_file_that_is_cut_or_has_a_byte_changed_is_refused_or_unharmed(path):
    fitted, rng = fit("y ~ x + kind", panel(2)), np.random.default_rng(0)
    fitted.save(path)
    whole, refused = path.read_bytes(), 0
    for at in rng.integers(2, len(whole), 150):
        path.write_bytes(whole[:at])
        with pytest.raises(TSLMError, match="cut short or altered"):
            tslm.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            pd.testing.assert_frame_equal(tslm.load(path).augment(), fitted.augment())
        except TSLMError:
            refused += 1
    assert refused > 100


def test_a_file_may_be_zipped_again_but_not_edited(path):
    (fitted := fit("y ~ x")).save(path)
    same(tslm.load(rewritten(path, lambda members: None)).tidy(), fitted.tidy())
    rewritten(path, lambda members: members.update({"fit.json": members["fit.json"].replace(b"y ~ x", b"x ~ y")}))
    with pytest.raises(TSLMError, match="altered"):
        tslm.load(path)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_pickle_is_run(path, tmp_path):
    fit("y ~ x").save(path)
    np.save(array := io.BytesIO(), np.array([Touch(tmp_path / "ran")]))
    with pytest.raises(TSLMError, match="damaged"):
        tslm.load(rewritten(path, lambda members: members.update({"arrays/0.npy": array.getvalue()}), checksums=True))
    path.write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    with pytest.raises(TSLMError, match="seems to be a pickle"):
        tslm.load(path)
    assert not (tmp_path / "ran").exists()


def test_an_array_of_another_shape_is_refused(path):
    np.save(array := io.BytesIO(), np.zeros((5, 1, 1, 1)))
    (fitted := fit("y ~ x + kind", panel(2))).save(path)
    for name in [name for name in zipfile.ZipFile(io.BytesIO(path.read_bytes())).namelist() if name.endswith(".npy")]:
        fitted.save(path)
        with pytest.raises(TSLMError, match="damaged"):
            tslm.load(rewritten(path, lambda members, name=name: members.update({name: array.getvalue()}), True))


def test_other_files_are_named_for_what_they_are(path):
    fit("y ~ x").save(path)
    with pytest.raises(TSLMError, match=r"format 99, from a newer tslm.*Upgrade"):
        tslm.load(rewritten(path, lambda members: members.update({"header.json": '{"tslm_format": 99}'})))
    with pytest.raises(TSLMError, match="a zip file, but not one"):
        tslm.load(rewritten(path, dict.clear))
    path.write_text("t,y")
    with pytest.raises(TSLMError, match=r"not a file that Fit.save"):
        tslm.load(path)
    with pytest.raises(FileNotFoundError):
        tslm.load(path.with_name("other"))


@pytest.mark.parametrize("limit", ["FILE_BYTES", "FILE_TEXT_BYTES"])
def test_a_file_past_the_limit_is_neither_written_nor_unpacked(limit, path, monkeypatch):
    (fitted := fit("y ~ x")).save(path)
    monkeypatch.setattr(limits, limit, 1000)
    for call in (tslm.load, fitted.save):
        with pytest.raises(TSLMError, match=r"would unpack to .* the limit is 1,000"):
            call(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    fit("y ~ x").save(path)
    old = path.read_bytes()

    def full(*arguments, **named):
        raise OSError("No space left on device")

    with pytest.raises(TSLMError, match="folder that exists"):
        fit("y ~ z").save(path.parent / "absent" / "fit")
    with pytest.raises(TSLMError, match="type frozenset cannot be saved"):
        fit("y ~ z", monthly().assign(id=[frozenset([1])] * 48)).save(path)
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        fit("y ~ z").save(path)
    assert path.read_bytes() == old and list(path.parent.iterdir()) == [path]


def test_the_manual_names_every_field_of_the_format():
    fields = set()
    for file in (each for each in KEPT if each.parent.name == f"format-{FORMAT}"):
        with zipfile.ZipFile(file) as opened:
            json.loads(opened.read("fit.json"), object_hook=lambda record: fields.update(record))
    page = (ROOT / "docs/file-format.md").read_text("utf-8")
    calls = (tslm.TSLM, tslm.stepwise, tslm.ARIMA, tslm.ETS, tslm.TSGLM)
    arguments = {name for call in calls for name in inspect.signature(call).parameters}
    assert [name for name in fields - arguments if f"`{name}`" not in page and f'"{name}"' not in page] == []
