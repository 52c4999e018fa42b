"""A regression's columns as users see them: their names, and their values on the training rows."""

import numpy as np

from tslm.arrays import Array, spread_to
from tslm.contract.linear import Predictor
from tslm.contract.training import Training
from tslm.design.design import Design, Kind
from tslm.models.regression.equation import Equation
from tslm.terms.values import CountedName, name_at


def coefficient_names(design: Design) -> Array:
    """(window, column), or one row for all. A knot's name counts from each series' own start."""
    origins, positions = np.zeros(1), np.zeros(1, int)
    if any(isinstance(piece, CountedName) for name in design.names for piece in name):
        origins, positions = np.unique(design.memory.origin, return_inverse=True)
    names = [design.column_names(origin) for origin in origins.tolist()]
    return np.array(names, object).reshape(len(names), design.width)[positions]


def design_columns(equation: Equation, data: Training) -> list[tuple[str, Array]]:
    """NaN where a predictor is missing or a term was not chosen."""
    design, windows, schema = equation.design, data.windows, data.schema
    long, shown = windows.blank(design.width), equation.shown_columns()
    for batch in windows.batches(design.width):
        evaluation = equation.sample(data, batch).evaluation
        rows = spread_to(evaluation.matrix.dense(), (*batch.shape, design.width))
        if evaluation.missing or evaluation.broken or not shown.all():
            rows = np.where(shown[batch.ids, None], rows, np.nan)
            for variable, mask in (*evaluation.missing.items(), *evaluation.broken.items()):
                for term in (term for term in design.terms if variable in term.variables):
                    rows[spread_to(mask, batch.shape), term.columns] = np.nan
        windows.store(long, batch, rows)
    names = design.column_names(schema.first if schema.partial else design.memory.origin.min())
    return [(name, long[:, at]) for at, name in enumerate(names) if schema.partial or shown[:, at].any()]


def predictors(equation: Equation, data: Training) -> dict[str, Predictor]:
    """Those made of data columns, if there are such."""
    design, batch = equation.design, next(data.windows.batches())
    evaluation, result = equation.sample(data, batch).evaluation, dict[str, Predictor]()
    used = {number: design.variables[number] for term in design.terms for number in term.variables}
    for number, variable in ({number: each for number, each in used.items() if each.reads} or used).items():
        values, names = evaluation.values[number], [name_at(name, design.memory.origin[0]) for name in variable.names]
        if variable.kind is Kind.NUMBERS:
            result |= {
                variable.label + name: Predictor(batch.listed(column), []) for column, name in zip(values, names)
            }
        else:
            result[variable.label] = Predictor(batch.listed(values), names)
    return result
