"""R fable's `TSLM()` for Python: time series regression from a formula, for one series or a million."""

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tslm.api import *  # noqa: F403

__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Load the public names with the first that is used, so that importing the package costs nothing."""
    if name.isidentifier() and importlib.util.find_spec(f"tslm.{name}") and not name.startswith("_"):
        return importlib.import_module(f"tslm.{name}")
    if name == "__all__" or not name.startswith("_"):
        api = importlib.import_module("tslm.api")
        globals().update({each: getattr(api, each) for each in api.__all__}, __all__=api.__all__)
    if name not in globals():
        raise AttributeError(f"module 'tslm' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return __getattr__("__all__")
