"""The public names. The package loads them on first use."""

from tslm import datasets
from tslm.calls import options
from tslm.crossval import cross_validate
from tslm.data.verbs import fill_gaps, filter_index, new_data, scenarios, stretch_tsibble, tsibble
from tslm.errors import DataError, FormulaError, TSLMError, TSLMWarning
from tslm.fit import Fit, model
from tslm.forecast import Forecast
from tslm.models.benchmarks import MEAN, NAIVE, RW, SNAIVE
from tslm.models.selection import best_subset, stepwise
from tslm.models.spec import TSLM
from tslm.plots import autoplot
from tslm.results.box_cox import guerrero
from tslm.results.choosing import all_subsets
from tslm.terms.cells import Cells, Expression
from tslm.terms.registry import register_term
from tslm.transforms import new_transformation

__all__ = [
    "MEAN", "NAIVE", "RW", "SNAIVE", "TSLM", "Cells", "DataError", "Expression", "Fit", "Forecast", "FormulaError",
    "TSLMError", "TSLMWarning", "all_subsets", "autoplot", "best_subset", "cross_validate", "datasets", "fill_gaps",
    "filter_index", "guerrero", "model", "new_data", "new_transformation", "options", "register_term", "scenarios",
    "stepwise", "stretch_tsibble", "tsibble",
]  # fmt: skip
