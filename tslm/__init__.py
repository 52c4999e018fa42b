"""R fable's `TSLM()` for Python: time series regression from a formula, for one series or a million."""
# ruff: noqa: F405

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tslm.api import *  # noqa: F403

__version__ = "0.2.0"

__all__ = [
    "ACF",
    "ARIMA",
    "AUTO",
    "CCF",
    "ETS",
    "MEAN",
    "NAIVE",
    "PACF",
    "RW",
    "SNAIVE",
    "TSGLM",
    "TSLM",
    "Cells",
    "DataError",
    "Expression",
    "Fit",
    "Forecast",
    "FormulaError",
    "TSLMError",
    "TSLMWarning",
    "all_subsets",
    "autoplot",
    "best_subset",
    "combination_model",
    "cross_validate",
    "datasets",
    "fill_gaps",
    "filter_index",
    "guerrero",
    "load",
    "model",
    "new_data",
    "new_transformation",
    "options",
    "plot_acf",
    "plot_lags",
    "plot_pairs",
    "plot_season",
    "plot_subseries",
    "register_term",
    "scenarios",
    "stepwise",
    "stretch_tsibble",
    "tsibble",
    "unitroot",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Load the public names with the first that is used, so that importing the package costs nothing."""
    if name not in __all__:
        raise AttributeError(f"module 'tslm' has no attribute {name!r}")
    api = importlib.import_module("tslm.api")
    globals().update({each: getattr(api, each) for each in __all__})
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
