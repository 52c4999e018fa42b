"""Sizes past which input is refused before anything is allocated. The manual lists them."""

from tslm.errors import TSLMError

FORMULA_CHARACTERS = 20_000
FORMULA_DEPTH = 64
COLUMNS = 2_000
VECTOR_LENGTH = 100_000
HORIZON = 1_000_000
STEPS_WITH_LONG_LAGS = 60_000
LISTED_TIMES = 2_000_000
FORECAST_CELLS = 50_000_000
PATHS = 1_000_000
TABLE_ROWS = 100_000_000
PANELS = 400
ARMA_ORDER = 30
SEASONAL_ARMA_ORDER = 4
DIFFERENCES = 3
ARIMA_PERIOD = 366
ARIMA_CANDIDATES = 20_000
ETS_PERIOD = 168
SUBSET_TERMS = 20
SUBSET_ROWS = 5_000_000
SUBSET_MODELS = 1_000_000_000
FILE_BYTES = 4_000_000_000
FILE_TEXT_BYTES = 200_000_000


def check(size: float, limit: int, what: str, cure: str, error: type[TSLMError] = TSLMError) -> None:
    """Refuse a size past its limit. `what` has a `{}` for the size."""
    if size > limit:
        shown = f"{int(size):,}" if size < 1e18 else "over 1e18"
        raise error(f"{what.format(shown)}; the limit is {limit:,}. {cure}")


def check_rows(rows: float, cure: str) -> None:
    check(rows, TABLE_ROWS, "The result would have {} rows", cure)
