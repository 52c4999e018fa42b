"""Ordinary jobs on which a plain method would be far too slow or too large, each beside a floor."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import tslm
from benchmarks.jobs import Job, grid, many_series
from benchmarks.peers import polars_ds
from benchmarks.timing import against, best_time, header, peak_megabytes, row, seconds

Timing = tuple[str, float, str, float]  # the job and its seconds, then the floor and its seconds

_WEEKLY = tslm.TSLM('y ~ trend() + season("week")')


def _noise(series: int, steps: int, freq: str, *predictors: str) -> pd.DataFrame:
    data = grid(series, pd.date_range("2021-01-04", periods=steps, freq=freq))
    noise = np.random.default_rng(7).normal(size=(1 + len(predictors), len(data)))
    return pd.concat([data, pd.DataFrame(noise.T, columns=["y", *predictors])], axis=1)


def wide_design() -> Timing:
    data, steps = _noise(150, 8760, "h"), np.arange(8760)
    design = np.column_stack([np.ones(len(steps)), steps, steps[:, None] % 168 == np.arange(1, 168)])
    own, fit = best_time(lambda: _WEEKLY.fit(data, key="id"))
    floor, solved = best_time(lambda: np.linalg.lstsq(design, data["y"].to_numpy().reshape(150, -1).T, rcond=None))
    np.testing.assert_allclose(fit.glance()["deviance"], solved[1])
    return '150 hourly series of a year, `trend() + season("week")`', own, "numpy's `lstsq`", floor


def many_origins() -> Timing:
    data, spec = _noise(1, 8760, "h", "x"), tslm.TSLM('y ~ trend() + season("week") + x')
    own = best_time(lambda: tslm.cross_validate(data, spec, origins=3000, h=24).hilo(95))[0]
    return (
        "A backtest of one of them with 170 columns: 3,000 origins, h=24",
        own,
        "one fit",
        best_time(lambda: spec.fit(data))[0],
    )


def many_predictors() -> Timing:
    names = [f"x{number}" for number in range(130)]
    data = _noise(1, 2000, "D", *names).drop(columns="id")
    data["y"] += data[names[::10]].sum(axis=1)
    own, floor = (best_time(lambda spec=spec: spec("y ~ .").fit(data))[0] for spec in (tslm.stepwise, tslm.TSLM))
    return '`stepwise("y ~ .")`, 130 predictors, 2,000 rows', own, "one fit", floor


def times_in_text() -> Timing:
    layout, data = "%d %b %Y %H:%M", _noise(1, 300_000, "min").drop(columns="id")
    data["time"] = data["time"].dt.strftime(layout)
    own = best_time(lambda: tslm.tsibble(data, "time"))[0]
    floor = best_time(lambda: pd.to_datetime(data["time"], format=layout))[0]
    return "300,000 times like `31 Jan 2000 13:05`", own, "pandas, given the format", floor


def parquet_files() -> Timing:
    import dask
    import dask.dataframe as dd

    part, spec = many_series(0.05).data, tslm.TSLM("y ~ trend() + season()")

    def forecast(frame: pd.DataFrame) -> pd.DataFrame:
        return tslm.model(frame, spec, key="id").forecast(h=12).hilo(95)

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:02}.parquet") for number in range(30)]
        for path in paths:
            part.assign(id=path.stem + part["id"].str[2:]).to_parquet(path)
        own = best_time(lambda: forecast(dd.read_parquet(folder)).compute(), 10)[0]
        mapped = [dask.delayed(lambda path: forecast(pd.read_parquet(path)))(str(path)) for path in paths]
        floor = best_time(lambda: pd.concat(dask.compute(*mapped)), 10)[0]
    return "Dask, 30 Parquet files of 5,000 whole series", own, "the local code mapped over them", floor


def _untidy_jobs() -> Iterator[tuple[str, Job]]:
    job = many_series(0.2)
    frames = {
        "shuffled": job.data.sample(frac=1, random_state=0),
        "time-major": job.data.sort_values(["time", "id"]),
        "3% absent": job.data[np.random.default_rng(8).random(len(job.data)) > 0.03],
    }
    for layout, frame in frames.items():
        # Each key is an object of its own, as it is when it comes from a database or from JSON.
        for kind, keys in [("Arrow", frame["id"].astype("string[pyarrow]")), ("Python", frame["id"].astype(object))]:
            yield f"{layout}, {kind} strings", replace(job, data=frame.assign(id=keys).reset_index(drop=True))


def cliffs() -> None:
    header("Job", "tslm", "Beside", "Its time", "Ratio")
    for job in (wide_design, many_origins, many_predictors, times_in_text, parquet_files):
        title, own, other, floor = job()
        row(title, seconds(own), other, seconds(floor), f"{own / floor:.1f}×")


def untidy() -> None:
    header("20,000 series of 120 months", "tslm", "polars-ds")
    for title, job in _untidy_jobs():
        own = best_time(job.run)[0]
        row(title, seconds(own), against(own, polars_ds(job)[0]))


def wide_memory() -> None:
    header("Job", "Input", "Time", "Peak memory")
    days, hours = _noise(1000, 730, "D", "x"), _noise(20_000, 4 * 168, "h", "x")
    daily = tslm.TSLM('y ~ trend() + season() + fourier("year", 15) + x')
    for title, data, call in [
        (
            "A backtest of 1,000 daily series of two years: 39 columns, `init=365`",
            days,
            lambda: tslm.cross_validate(days, daily, init=365, key="id").accuracy(days),
        ),
        (
            '20,000 hourly series of four weeks, `y ~ x + season("week")`',
            hours,
            lambda: tslm.TSLM('y ~ x + season("week")').fit(hours, key="id"),
        ),
    ]:
        size = data.memory_usage(deep=True).sum() / 1e6
        row(title, f"{size:.0f} MB", seconds(best_time(call)[0]), f"{peak_megabytes(call):.0f} MB")
