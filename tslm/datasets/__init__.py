"""The data sets of the book's regression chapter, bundled for use offline."""

import functools
import tomllib
from importlib import resources
from typing import Any

import pandas as pd

from tslm.arguments import one_of
from tslm.data.verbs import tsibble

_PACKAGES = (
    "From the R package {package} (GPL-3), which accompanies Hyndman and Athanasopoulos, "
    "Forecasting: Principles and Practice, 3rd edition."
)


def names() -> list[str]:
    """The names that `load` takes."""
    return sorted(_catalogue())


def load(name: str) -> pd.DataFrame:
    """A bundled data set, as a tsibble."""
    about = _about(name)
    with resources.files(__name__).joinpath(f"{name}.csv.xz").open("rb") as file:
        frame = pd.read_csv(file, compression="xz")
    if "zone" in about:
        frame[about["index"]] = pd.to_datetime(frame[about["index"]], utc=True).dt.tz_convert(about["zone"])
    return tsibble(frame, about["index"], about.get("key"))


def describe(name: str) -> str:
    """What a data set holds, and where it comes from."""
    about = _about(name)
    return f"{about['description']}\nSource: {about['source']}\n{about.get('credit') or _PACKAGES.format(**about)}"


def _about(name: str) -> dict[str, Any]:
    return _catalogue()[one_of(name, "name", names())]


@functools.cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads(resources.files(__name__).joinpath("catalogue.toml").read_text("utf-8"))
