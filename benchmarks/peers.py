"""The same jobs in other libraries. Each peer gives its seconds and its median forecasts, by series and then time.

A peer starts from its own kind of frame, already in memory, and builds its columns the fastest way that it can.
"""

import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.jobs import Job
from benchmarks.timing import best_time

_MONTHS = {"QS": 3, "MS": 1}
_SECONDS = {"D": 86_400, "30min": 1800}


def polars_ds(job: Job) -> tuple[float, np.ndarray]:
    """Grouped `lin_reg`, which gives point forecasts only."""
    import polars as pl
    import polars_ds as pds

    data = pl.from_pandas(job.data)
    future = None if job.future is None else pl.from_pandas(job.future)
    time, t = pl.col("time"), pl.col("t")
    if job.freq in _MONTHS:
        step = ((time.dt.year() - 1970) * 12 + time.dt.month() - 1) // _MONTHS[job.freq]
    else:
        step = time.dt.epoch("s") // _SECONDS[job.freq]
    columns = {"trend": t.cast(pl.Float64), **{name: pl.col(name) for name in job.predictors}}
    columns |= {f"s{season}": (pl.col("season") == season).cast(pl.Float64) for season in range(1, job.season)}
    for period, pairs in job.fourier:
        for k in range(1, pairs + 1):
            angle = (t % period) * (2 * np.pi * k / period)
            columns |= {f"c{k}_{period}": angle.cos(), f"s{k}_{period}": angle.sin()}

    def with_columns(frame: pl.LazyFrame) -> pl.LazyFrame:
        return (frame.with_columns(season=t % job.season) if job.season else frame).with_columns(**columns)

    def run() -> pl.DataFrame:
        rows = with_columns(data.lazy().with_columns(t=step, y=pl.col("y").log() if job.log else pl.col("y")))
        fits = {"b": pds.lin_reg(*columns, target="y", add_bias=True, singular_x_tol=0.0), "last": t.max()}
        fitted = rows.group_by(job.keys, maintain_order=True).agg(**fits) if job.keys else rows.select(**fits)
        if future is None:
            ahead = fitted.with_columns(t=pl.int_ranges(pl.col("last") + 1, pl.col("last") + job.h + 1)).explode("t")
        else:
            joined = {"on": job.keys} if job.keys else {"how": "cross"}
            ahead = future.lazy().with_columns(t=step).join(fitted, maintain_order="left", **joined)
        terms = [pl.col("b").list.get(at) * pl.col(name) for at, name in enumerate(columns)]
        value = pl.sum_horizontal(*terms, pl.col("b").list.last())
        return with_columns(ahead).select(*job.keys, t, forecast=value.exp() if job.log else value).collect()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        elapsed, table = best_time(run)
    return elapsed, table["forecast"].to_numpy()


def _columns(job: Job, steps: np.ndarray, frame: pd.DataFrame | None) -> np.ndarray:
    columns = [np.ones(len(steps)), steps, *(steps % job.season == season for season in range(1, job.season))]
    for period, pairs in job.fourier:
        angles = [(steps % period) * (2 * np.pi * k / period) for k in range(1, pairs + 1)]
        columns += [wave(angle) for angle in angles for wave in (np.cos, np.sin)]
    return np.column_stack(columns + [frame[name].to_numpy() for name in job.predictors if frame is not None])


def _steps(job: Job, times: pd.Series) -> np.ndarray:
    unit, size = ("M", _MONTHS[job.freq]) if job.freq in _MONTHS else ("s", _SECONDS[job.freq])
    return times.to_numpy().astype(f"M8[{unit}]").view(np.int64) // size


def statsmodels(job: Job, formulas: bool = False) -> tuple[float, np.ndarray]:
    """A loop of OLS fits on arrays built by hand or, with `formulas`, through its formula interface."""
    import statsmodels.api as sm
    import statsmodels.formula.api as smf

    def one(rows: pd.DataFrame, future: pd.DataFrame | None) -> pd.DataFrame:
        steps, y = _steps(job, rows["time"]), np.log(rows["y"]) if job.log else rows["y"]
        ahead = steps[-1] + 1 + np.arange(job.h)
        if formulas:
            now, later = (pd.DataFrame({"t": each, "season": each % job.season}) for each in (steps, ahead))
            prediction = smf.ols("y ~ t + C(season)", now.assign(y=y.to_numpy())).fit().get_prediction(later)
        else:
            fit = sm.OLS(y.to_numpy(), _columns(job, steps, rows), missing="drop").fit()
            prediction = fit.get_prediction(_columns(job, ahead, future))
        table = prediction.summary_frame(alpha=0.05)
        return np.exp(table) if job.log else table

    def run() -> pd.DataFrame:
        if not job.keys:
            return one(job.data, job.future)
        futures = {} if job.future is None else dict(iter(job.future.groupby(job.keys)))
        return pd.concat({key: one(rows, futures.get(key)) for key, rows in job.data.groupby(job.keys)})

    elapsed, table = best_time(run)
    return elapsed, table["mean"].to_numpy()


def statsmodels_formulas(job: Job) -> tuple[float, np.ndarray] | None:
    return None if job.predictors else statsmodels(job, formulas=True)


def statsforecast(job: Job) -> tuple[float, np.ndarray] | None:
    """scikit-learn's regression through `SklearnModel`. Its intervals are conformal refits, so they are left off."""
    if job.predictors or job.data["y"].hasnans:
        return None
    from sklearn.linear_model import LinearRegression
    from statsforecast import StatsForecast
    from statsforecast.models import SklearnModel
    from utilsforecast.processing import make_future_dataframe

    ids = job.data.groupby(job.keys).ngroup() if job.keys else 0
    data = pd.DataFrame({"unique_id": ids, "ds": job.data["time"], "y": job.data["y"]})

    def with_columns(frame: pd.DataFrame) -> pd.DataFrame:
        columns = _columns(job, _steps(job, frame["ds"]), None)[:, 1:]
        return pd.concat([frame, pd.DataFrame(columns).add_prefix("x")], axis=1)

    def run() -> pd.DataFrame:
        last = data.groupby("unique_id")["ds"].max()
        future = with_columns(make_future_dataframe(last.index, pd.Index(last), job.freq, job.h))
        rows = with_columns(data.assign(y=np.log(data["y"])) if job.log else data)
        return StatsForecast([SklearnModel(LinearRegression())], job.freq).forecast(df=rows, h=job.h, X_df=future)

    elapsed, table = best_time(run)
    return elapsed, (np.exp if job.log else np.asarray)(table["LinearRegression"].to_numpy())


def run_r(task: str, frames: dict[str, pd.DataFrame | None], *arguments: object) -> tuple[float, np.ndarray] | None:
    """A task of `fable.R`, timed within R. None if there is no `Rscript` on the path."""
    if (program := shutil.which("Rscript")) is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in frames.items():
            if frame is not None:
                frame.to_csv(Path(folder, f"{name}.csv"), index=False)
        command = [program, str(Path(__file__).with_name("fable.R")), task, folder, *map(str, arguments)]
        numbers = np.array(subprocess.run(command, capture_output=True, check=True, text=True).stdout.split(), float)
    return numbers[0], numbers[1:]


def fable(job: Job) -> tuple[float, np.ndarray] | None:
    return (
        None
        if job.fourier
        else run_r("forecast", {"data": job.data, "future": job.future}, job.freq, job.formula, job.h, *job.keys)
    )


# Each peer, and the most series that it is given. Its time is scaled up to the whole job.
PEERS = {
    "fable": (fable, 152),
    "statsmodels, formulas": (statsmodels_formulas, 300),
    "statsmodels, arrays": (statsmodels, 1000),
    "statsforecast": (statsforecast, 1000),
    "polars-ds": (polars_ds, 10**9),
}
