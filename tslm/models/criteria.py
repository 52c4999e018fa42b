"""Information criteria."""

from typing import Any

import numpy as np

from tslm.arguments import one_of
from tslm.arrays import Array

INFORMATION_CRITERIA = ("AIC", "AICc", "BIC")
OTHER_ROWS = (
    "they were fitted to different rows{series}, because of lags or missing values. Make the response missing in the "
    "rows that either lacks"
)


def read_ic(ic: Any) -> str:
    return one_of(ic.lower() if isinstance(ic, str) else ic, "ic", ("aicc", "aic", "bic"))


def penalty(ic: str, coefficients: Array, counts: Array) -> Array:
    """What a criterion adds to −2 log L. It counts the variance too."""
    parameters = coefficients + 1
    if ic == "bic":
        return parameters * np.log(counts)
    spare = counts - parameters - 1
    return 2 * parameters + (
        np.where(spare > 0, 2 * parameters * (parameters + 1) / spare, np.inf) if ic == "aicc" else 0
    )
