"""The terms' parts of an ARIMA model's values, and what its errors add."""

from dataclasses import replace

import numpy as np

from tslm.arrays import Array
from tslm.data.windows import Batch
from tslm.design.design import Evaluation
from tslm.distributions import special
from tslm.models.arima.estimates import ArimaEstimates
from tslm.models.regression.drivers import parts
from tslm.models.regression.equation import Equation


def with_coefficients(plain: Equation, estimates: ArimaEstimates) -> Equation:
    return replace(plain, estimates=replace(plain.estimates, coefficients=estimates.beta))


def components(
    plain: Equation, estimates: ArimaEstimates, evaluation: Evaluation, batch: Batch, whole: Array
) -> list[Array]:
    ids, values = batch.ids, parts(with_coefficients(plain, estimates), evaluation, batch.ids)
    if plain.design.intercept:  # it is the constant of the differences, so with one difference it is a drift
        order, steps = (
            (estimates.d + estimates.seasonal_d)[ids, None],
            batch.steps - plain.design.memory.origin[ids, None] + 1.0,
        )
        values[0] = (
            values[0] * steps**order / special().factorial(order) / estimates.period ** estimates.seasonal_d[ids, None]
        )
    return [*values, whole - sum(values, np.zeros(1))]
