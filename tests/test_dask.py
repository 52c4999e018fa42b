"""A real cluster of two worker processes, from Parquet to Parquet."""

import contextlib
import os
import shutil

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster, get_worker

import tslm
from tests.helpers import dated, future, panel, related, same
from tslm import TSLM, DataError, FormulaError

pytestmark = pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")

SPECS = {
    "full": TSLM("log(y) ~ trend() + season() + kind + lag(x) + factor(quarter() > 2):poly(z, 2)"),
    "naive": tslm.SNAIVE("y"),
}


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    """One series fails, one has a level of its own, and one alone would look quarterly."""
    rows = panel(7)
    rows.loc[(rows["id"] == "s03") & (rows["kind"] == "b"), "kind"] = "Above"
    rows.loc[rows.index[rows["id"] == "s04"][9], "y"] = 0
    rows = rows[(rows["id"] != "s05") | (rows["t"].dt.month % 3 == 0)]
    return rows.assign(t=rows["t"].dt.to_timestamp()).sample(frac=1, random_state=0)


def stored(frame, folder, partitions=6):
    dd.from_pandas(frame.reset_index(drop=True), npartitions=partitions).to_parquet(folder, write_index=False)
    return dd.read_parquet(folder)


def written(lazy, folder):
    lazy.to_parquet(folder, write_index=False)
    return pd.read_parquet(folder)


def test_tables_equal_the_local_ones(data, tmp_path):
    lazy, local = (tslm.model(each, **SPECS, key="id") for each in (stored(data, tmp_path / "in"), data))
    for table in ("tidy", "glance", "augment", "accuracy", "model_matrix"):
        same(written(getattr(lazy, table)(), tmp_path / table), getattr(local, table)())
    same(written(lazy.failures, tmp_path / "failures"), local.failures)
    same(lazy["naive"].forecast(h=5).total("quarter").hilo(), local["naive"].forecast(h=5).total("quarter").hilo())
    assert lazy["full"].filter(id="s02").report() == local["full"].filter(id="s02").report()


def test_new_data_may_be_lazy_local_or_shared(data, tmp_path):
    frame = stored(data, tmp_path / "in", 12)  # more partitions than series
    lazy, local = (tslm.model(each, **SPECS, key="id") for each in (frame, data))
    ahead = future(panel(7)).assign(t=lambda rows: rows["t"].dt.to_timestamp())
    ahead = pd.concat([ahead, *(ahead.head(2).assign(id=f"new{number}") for number in range(5))])
    table = lazy.forecast(stored(ahead, tmp_path / "ahead", 2)).hilo()
    same(written(table, tmp_path / "out"), local.forecast(ahead).hilo())
    plans = tslm.scenarios(own=ahead.head(12), shared=ahead.head(6).drop(columns="id"))
    same(lazy.forecast(plans).hilo(), local.forecast(plans).hilo())
    same(tslm.new_data(frame, 2, key="id"), tslm.new_data(data, 2, key="id").reset_index())


def test_a_backtest_chooses_each_series_model(data, tmp_path):
    frame, specs = stored(data, tmp_path), {"trend": TSLM("y ~ trend() + x"), "naive": tslm.SNAIVE("y")}
    lazy, local = (
        tslm.cross_validate(each, **specs, origins=3, h=4, key="id").accuracy(each) for each in (frame, data)
    )
    same(lazy, local)
    same(
        tslm.model(frame, **specs, key="id").best("RMSE", lazy).glance(),
        tslm.model(data, **specs, key="id").best("RMSE", local).glance(),
    )


def test_text_dates_are_settled_by_the_whole_column(tmp_path):
    days = pd.date_range("2020-01-01", periods=20)
    rows = pd.DataFrame(
        {"id": np.arange(40).repeat(10), "t": np.append(np.tile(days[:10], 39), days[10:]), "y": np.sin(np.arange(400))}
    )
    text = rows.assign(t=rows["t"].dt.strftime("%d/%m/%Y"))
    same(
        TSLM("y ~ trend()").fit(stored(text, tmp_path), "t", "id").forecast(h=2).hilo(),
        TSLM("y ~ trend()").fit(rows, "t", "id").forecast(h=2).hilo(),
    )


@pytest.mark.parametrize("bootstrap", [False, True])
def test_paths_move_together_across_partitions(tmp_path, bootstrap):
    copies = pd.concat(panel(1).assign(id=number) for number in range(8))
    fit = TSLM("y").fit(stored(copies, tmp_path), key="id")
    paths = fit.generate(h=2, times=3, seed=1, bootstrap=bootstrap).compute()
    assert len(paths) == 48
    assert paths[".sim"].round(6).nunique() == 6


def test_users_terms_reach_the_workers(data, tmp_path):
    tslm.register_term("doubled")(lambda x: 2 * x)
    same(
        TSLM("y ~ doubled(x)").fit(stored(data, tmp_path), key="id").tidy(),
        TSLM("y ~ doubled(x)").fit(data, key="id").tidy(),
    )


def test_mistakes_are_reported(data, tmp_path):
    frame = stored(data, tmp_path)
    with pytest.raises(FormulaError, match="Did you mean `kind`"):
        TSLM("y ~ knid").fit(frame, key="id")
    with pytest.raises(DataError, match="future values of `x`"):
        TSLM("y ~ x").fit(frame, key="id").forecast(h=2)
    lookalike = pd.concat([data, data.tail(1).assign(id="S00 ")])
    with pytest.raises(DataError, match="differ only in case"):
        TSLM("y ~ x").fit(dd.from_pandas(lookalike.reset_index(drop=True), 4), key="id").tidy().compute()


def test_levels_that_look_alike_in_different_partitions(data, tmp_path):
    rows = data.sort_values("id").assign(kind=lambda frame: np.where(frame["id"] == "s06", "open ", "Open"))
    with pytest.raises(DataError, match="differ only in case"):
        TSLM("y ~ kind").fit(stored(rows, tmp_path, 40), key="id")


def test_the_calendar_is_the_local_one(tmp_path):
    rows = pd.concat(
        dated(pd.date_range("2020-01-01", periods=60, freq=day)).assign(id=day) for day in ("W-MON", "W-THU")
    ).sort_values("t")
    frame = stored(rows, tmp_path)
    with pytest.raises(DataError, match="different times"):
        TSLM("y").fit(frame, key="id").forecast(h=1)
    same(*(TSLM("y").fit(each, key="id", freq="B").forecast(h=3).hilo() for each in (frame, rows)))


def test_a_refit_has_the_levels_and_span_of_all_the_later_data(data, tmp_path):
    later = data.assign(t=data["t"] + pd.DateOffset(years=3), kind=data["kind"].mask(data["id"] == "s01", "d"))
    spec, frames = (
        TSLM('y ~ kind + step("2012 Jan") + x'),
        (stored(data, tmp_path / "a"), stored(later, tmp_path / "b")),
    )
    expected = spec.fit(data, key="id").refit(later, reestimate=True).tidy()
    for given in (frames[1], later):
        same(spec.fit(frames[0], key="id").refit(given, reestimate=True).tidy(), expected)


def test_a_simulation_has_its_seed_from_the_call(data, tmp_path):
    model = TSLM("log(y) ~ x").fit(stored(data.query("y > 0"), tmp_path), key="id")
    ahead = data.drop(columns="id").query("t == t.max()").head(1)
    forecast = model.forecast(ahead, bootstrap=True, times=20)
    for table in (forecast.hilo(), model.generate(ahead), forecast.total(seed=np.random.default_rng()).hilo()):
        same(table, table.compute())
    assert model.generate(ahead)[".sim"].sum().compute() != model.generate(ahead)[".sim"].sum().compute()


def test_selections_are_the_local_ones(data, tmp_path):
    specs = {"a": TSLM("y ~ trend() + x"), "b": TSLM("y ~ trend() + x + flag"), "never": TSLM("y ~ z")}
    lazy, local = (tslm.model(each, **specs, key="id") for each in (stored(data, tmp_path), data))
    for select in (
        lambda fit: fit["a"],
        lambda fit: fit.filter(id=["s01", "s02", "s06"])[["b", "a"]],
        lambda fit: fit.best(),
        lambda fit: fit.best()[fit.best().models[::-1]].filter(id=["s00", "s04"]),
    ):
        assert sorted(select(lazy).models) == sorted(select(local).models)
        same(select(lazy).glance(), select(local).glance())
    for select, message in [
        (lambda fit: fit["a"]["b"], "no model `b`"),
        (lambda fit: fit.best()["never"], "no model `never`"),
        (lambda fit: fit.filter(id="s99"), "No series has id='s99'"),
        (lambda fit: fit.filter(id="s01").filter(id="s02"), "No series has id='s02'"),
        (lambda fit: fit.filter(name="s01"), "not a key"),
    ]:
        with pytest.raises(tslm.TSLMError, match=message):
            select(lazy)


@pytest.mark.parametrize(
    ("keys", "given"),
    [
        (np.arange(8), np.arange(8.0).astype(object)),
        (
            pd.date_range("2020-01-01", periods=8, tz="UTC"),
            pd.date_range("2020-01-01 09:00", periods=8, tz="Asia/Tokyo"),
        ),
    ],
)
def test_a_local_future_with_objects_and_equal_keys(keys, given, tmp_path):
    rows = pd.concat(dated(range(12), seed).assign(id=key, on=[True, False] * 6) for seed, key in enumerate(keys))
    ahead = pd.DataFrame({"id": given, "t": 12, "on": pd.Series([True] * 7 + [None], dtype=object)})
    tables = (TSLM("y ~ on").fit(each, "t", "id").forecast(ahead).hilo() for each in (stored(rows, tmp_path), rows))
    same(*(each.drop(columns="on") for each in tables))


@pytest.fixture(scope="module")
def regions(tmp_path_factory):
    rows = related(20, 50).query("id != 3 or t > 10")
    return rows, stored(rows.sample(frac=1, random_state=0), tmp_path_factory.mktemp("regions"), 3)


def backtest_of(frame):
    specs = {"a": TSLM("log(y) ~ trend()"), "b": tslm.NAIVE("y")}
    return tslm.cross_validate(frame, **specs, origins=20, h=2, index="t", key=["group", "id"])


def forecast_of(frame):
    fit = tslm.model(frame, a=TSLM("log(y) ~ trend()"), b=tslm.NAIVE("y"), index="t", key=["group", "id"])
    return fit.best("RMSE", fit.accuracy()).forecast(h=2)


@pytest.mark.parametrize(
    "table",
    [
        lambda frame: backtest_of(frame).filter({".id": 2}, group=1)["b"].hilo(),
        lambda frame: backtest_of(frame).accuracy(frame, ["RMSE", "WAPE", "MSIS"], ["group", "h"], pool=True),
        lambda frame: backtest_of(frame).aggregate("group").total().accuracy(frame, ["RMSE", "coverage_80"]),
        lambda frame: backtest_of(frame).aggregate("group").filter(group=2)["a"].accuracy(frame),
        lambda frame: (each := backtest_of(frame)).calibrate(each, "group").hilo(),
        lambda frame: forecast_of(frame).calibrate(backtest_of(frame)).filter(id=3).hilo(),
        lambda frame: (each := backtest_of(frame)["b"]).calibrate(each).total().hilo(),
        lambda frame: forecast_of(frame).calibrate(backtest_of(frame)).aggregate().hilo(),
        lambda frame: forecast_of(frame).aggregate("group").calibrate(backtest_of(frame)).aggregate().hilo(),
    ],
)
def test_what_needs_all_the_series_is_as_it_is_locally(regions, table):
    local, lazy = (table(frame) for frame in regions)
    assert isinstance(lazy, dd.DataFrame)
    same(lazy, local)


def test_a_lazy_forecasts_mistakes_and_plots(regions):
    backtest = backtest_of(regions[1])
    with pytest.raises(DataError, match="No series has id=99"):
        backtest.filter(id=99)
    with pytest.raises(DataError, match="`grp` is not a key"):
        backtest.aggregate("grp")
    assert len(backtest.aggregate("group").plot(regions[1]).axes) == 4
    assert len(backtest.filter(id=1).plot(regions[1]).axes) == 1


def by_key(data, folder):
    """Files that each hold whole series, beside many columns that tempt Dask to join the files."""
    folder.mkdir()
    for number, ids in enumerate([["s06", "s00"], ["s03"], [], ["s01", "s05"], ["s02", "s04"]]):
        data[data["id"].isin(ids)].to_parquet(folder / f"{number}.parquet", index=False)
    return dd.read_parquet(folder)


@pytest.mark.parametrize("unused", [0, 9])
def test_whole_series_stay_in_their_files_and_later_rows_find_them(data, tmp_path, unused):
    wide = data.assign(**{f"unused{number}": data["x"] + number for number in range(unused)})
    lazy, local = (tslm.model(each, **SPECS, key="id") for each in (by_key(wide, tmp_path / "in"), data))
    assert not any("shuffle" in str(key).lower() for key in lazy.glance().optimize().dask)
    same(lazy.tidy(), local.tidy())
    ahead = future(panel(9)).assign(t=lambda rows: rows["t"].dt.to_timestamp())
    for partitions in (1, 3):
        same(lazy.forecast(dd.from_pandas(ahead, partitions)).hilo(), local.forecast(ahead).hilo())


def test_one_series_in_two_late_files_is_brought_together(data, tmp_path):
    last = data["id"].eq("s03") & (data["t"] > "2014")
    by_key(data[~last], tmp_path / "in")
    data[last].to_parquet(tmp_path / "in/9.parquet", index=False)
    same(*(tslm.model(each, **SPECS, key="id").tidy() for each in (dd.read_parquet(tmp_path / "in"), data)))


@pytest.mark.parametrize("reestimate", [False, True])
def test_a_kept_fit_needs_its_files_no_more(data, tmp_path, reestimate):
    late = data["id"].isin(["s00", "s03"]) & (data["t"] > "2015")
    rows = pd.concat([data[late], *(data[late][:1].assign(id=f"new{number}") for number in range(9))])
    lazy, local = (tslm.model(each, **SPECS, key="id") for each in (by_key(data[~late], tmp_path / "in"), data[~late]))
    kept = lazy.persist()
    same(kept.glance(), local.glance())
    kept.update(rows, reestimate).persist().save(tmp_path / "fit")
    same(tslm.load(tmp_path / "fit").augment(), local.update(rows, reestimate).augment())
    shutil.rmtree(tmp_path / "in")
    same(kept["naive"].forecast(h=3).hilo(), local["naive"].forecast(h=3).hilo())
    updated, expected = kept.update(rows, reestimate).persist(), local.persist().update(rows, reestimate)
    same(updated.augment(), expected.augment())
    same(updated.failures, expected.failures)
    assert updated["full"].filter(id="s00").report() == expected["full"].filter(id="s00").report()


@pytest.mark.parametrize("how", ["shuffled", "whole", "kept"])
def test_a_worker_that_dies_in_a_job_changes_nothing(data, tmp_path, client, how):
    armed = tmp_path / "armed"

    def fatal(x):
        """Ends the first worker that calls it once it is armed."""
        with contextlib.suppress(ValueError, FileNotFoundError):
            get_worker()
            armed.unlink()
            os._exit(1)
        return x

    spec = TSLM("y ~ trend() + fatal(x)", env={"fatal": fatal})
    ahead = future(panel(7)).assign(t=lambda rows: rows["t"].dt.to_timestamp())
    fit = spec.fit((stored if how == "shuffled" else by_key)(data, tmp_path / "in"), key="id")
    if how == "kept":
        (fit := fit.persist()).glance().compute()
    table = fit.forecast(ahead).hilo()
    armed.touch()
    same(table, spec.fit(data, key="id").forecast(ahead).hilo())
    assert not armed.exists()
    client.wait_for_workers(2)
