"""The six jobs. Each goes from a long DataFrame to a table of forecasts with 95% intervals."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

import tslm


@dataclass(frozen=True)
class Job:
    """The time is `time` and the response `y`. The peers build their columns from the fields after `h`."""

    data: pd.DataFrame
    future: pd.DataFrame | None
    keys: list[str]
    formula: str
    h: int
    freq: str
    season: int = 0
    fourier: list[tuple[int, int]] = field(default_factory=list)
    predictors: list[str] = field(default_factory=list)
    log: bool = False
    model: Callable = tslm.TSLM

    def run(self) -> pd.DataFrame:
        fit = tslm.model(self.data, self.model(self.formula), index="time", key=self.keys)
        return (fit.forecast(h=self.h) if self.future is None else fit.forecast(self.future)).hilo(95)

    @property
    def series(self) -> int:
        return len(self.data[self.keys].drop_duplicates()) if self.keys else 1

    def first(self, count: int) -> "Job":
        """The job on its first few series."""
        if not self.keys:
            return self
        chosen = self.data[self.keys].drop_duplicates().head(count)
        return replace(
            self, data=self.data.merge(chosen), future=None if self.future is None else self.future.merge(chosen)
        )


def grid(series: int, times: pd.Index) -> pd.DataFrame:
    ids = pd.Index([f"item{number:07}" for number in range(series)])
    return pd.DataFrame({"id": ids.repeat(len(times)), "time": times[np.tile(np.arange(len(times)), series)]})


def _bundled(data: pd.DataFrame, time: str, response: str) -> pd.DataFrame:
    flat = data[[response]].reset_index().rename(columns={time: "time", response: "y"})
    return flat.assign(time=flat["time"].dt.to_timestamp())


def one_series(scale: float = 1) -> Job:
    beer = tslm.filter_index(tslm.datasets.load("aus_production"), start="1992 Q1")
    return Job(_bundled(beer, "Quarter", "Beer"), None, [], "y ~ trend() + season()", 8, "QS", 4)


def retail(scale: float = 1) -> Job:
    data = _bundled(tslm.datasets.load("aus_retail"), "Month", "Turnover")
    return Job(data, None, ["State", "Industry"], "log(y) ~ trend() + season()", 24, "MS", 12, log=True)


def many_series(scale: float = 1) -> Job:
    series, steps = int(100_000 * scale), np.arange(120)
    data = grid(series, pd.date_range("2010-01-01", periods=120, freq="MS"))
    noise = np.random.default_rng(1).normal(size=(series, 120))
    data["y"] = (100 + 0.3 * steps + 5 * np.sin(steps * np.pi / 6) + noise).ravel()
    return Job(data, None, ["id"], "y ~ trend() + season()", 12, "MS", 12)


def missing_values(scale: float = 1) -> Job:
    job = many_series(0.2 * scale)
    job.data.loc[np.random.default_rng(2).random(len(job.data)) < 0.03, "y"] = np.nan
    return job


def own_predictors(scale: float = 1) -> Job:
    rng, days = np.random.default_rng(3), pd.date_range("2023-01-01", periods=365 + 28)
    data, future = (grid(int(10_000 * scale), times) for times in (days[:365], days[365:]))
    for frame in (data, future):
        frame["price"], frame["promo"] = rng.uniform(5, 10, len(frame)), (rng.random(len(frame)) < 0.1).astype(float)
    data["y"] = 80 - 3 * data["price"] + 12 * data["promo"] + rng.normal(size=len(data))
    return Job(
        data, future, ["id"], "y ~ trend() + season() + price + promo", 28, "D", 7, predictors=["price", "promo"]
    )


def long_series(scale: float = 1) -> Job:
    rows, rng = int(1_000_000 * scale), np.random.default_rng(4)
    whole = pd.DataFrame({"time": pd.date_range("1968-01-01", periods=rows + 336, freq="30min", unit="s")})
    whole["temperature"] = rng.normal(18, 5, len(whole))
    y = 4000 + 600 * np.sin(np.arange(rows) * np.pi / 24) + 20 * whole["temperature"][:rows] + rng.normal(0, 50, rows)
    formula = 'y ~ trend() + fourier("day", 10) + fourier("week", 5) + fourier("year", 3) + temperature'
    waves = [(48, 10), (336, 5), (17532, 3)]
    return Job(whole[:rows].assign(y=y), whole[rows:], [], formula, 336, "30min", 0, waves, ["temperature"])


JOBS: dict[str, tuple[str, Callable[[float], Job]]] = {
    "one": ("1 series of 74 quarters", one_series),
    "retail": ("aus_retail, 152 ragged series, log", retail),
    "many": ("100,000 series of 120 months", many_series),
    "missing": ("20,000 such series, 3% missing", missing_values),
    "predictors": ("10,000 series of 365 days, own price and promotion", own_predictors),
    "long": ("1 series of a million half-hours, 18 Fourier pairs", long_series),
}
