"""The public names. The package loads them on first use."""
# ruff: noqa: F401

import tslm.datasets as datasets
from tslm.calls import options
from tslm.data.verbs import fill_gaps, filter_index, scenarios, stretch_tsibble, tsibble
from tslm.entry import cross_validate, model, new_data
from tslm.errors import DataError, FormulaError, TSLMError, TSLMWarning
from tslm.fit import Fit
from tslm.forecast import Forecast
from tslm.loading import load
from tslm.models.arima.spec import ARIMA
from tslm.models.benchmarks import MEAN, NAIVE, RW, SNAIVE
from tslm.models.combination.auto import AUTO
from tslm.models.combination.spec import combination_model
from tslm.models.counts.spec import TSGLM
from tslm.models.ets.spec import ETS
from tslm.models.regression.selection import best_subset, stepwise
from tslm.models.regression.spec import TSLM
from tslm.plots import autoplot, plot_acf, plot_lags, plot_pairs, plot_season, plot_subseries
from tslm.subsets import all_subsets
from tslm.tables.box_cox import guerrero
from tslm.tables.correlations import ACF, CCF, PACF
from tslm.tables.stationarity import unitroot
from tslm.terms.cells import Cells, Expression
from tslm.terms.registry import register_term
from tslm.transforms import new_transformation
