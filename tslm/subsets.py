"""The table of all subsets of a regression's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.arrays import Array
from tslm.calls import public
from tslm.data.frames import open_frame
from tslm.design.design import Design
from tslm.fitting.training import report_failures, train_models
from tslm.formula.deparse import deparse
from tslm.formula.nodes import Formula
from tslm.models.regression.model import Regression
from tslm.models.regression.search import Search
from tslm.models.regression.selection import best_subset, check_subset_size
from tslm.models.regression.spec import TSLM
from tslm.tables.assembly import ModelRows, assemble, joined

_SHOWN = ("adj_r_squared", "CV", "AIC", "AICc", "BIC")


@public
def all_subsets(
    data: Any,
    formula: str,
    *,
    env: Mapping[str, Any] | None = None,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
) -> pd.DataFrame:
    """A row for each subset of a formula's terms, with the best AICc first in each series.

    The columns are `formula`, a true/false column for each term, and `adj_r_squared CV AIC AICc BIC`. All subsets use
    the rows that every term has, and those with an interaction but not its main effects are left out.
    """
    best_subset(formula)  # refuses too many terms before the data are read
    keys, (envelope,) = train_models(open_frame(data, index, key, freq), {formula: TSLM(formula, env=env)})
    assert isinstance(envelope.model, Regression)
    equation, training = envelope.model.equation, envelope.data
    design, terms = equation.design, len(equation.design.terms)
    check_subset_size(terms)
    limits.check(
        len(envelope) * 2**terms, limits.SUBSET_ROWS, "The table would have {} rows", "Use best_subset() or stepwise()."
    )
    report_failures(keys, [envelope], listed=False)
    table, valid = np.full((len(_SHOWN), len(envelope), 2**terms), np.nan), np.zeros(2**terms, bool)
    for batch in training.batches(design.width):
        search = Search.of_rows(design, equation.samples(training, batch))
        for candidates in search.every_subset():
            scores = search.scores(candidates)
            table[:, batch.ids[candidates.problem], candidates.subset], valid[candidates.subset] = (
                [scores.get(name) for name in _SHOWN],
                True,
            )
    subsets, table = valid.nonzero()[0], table[:, :, valid]
    order = table[_SHOWN.index("AICc")].argsort(axis=1, kind="stable")
    subsets = subsets[order].ravel()
    columns = joined(
        {"formula": _formulas(design, envelope.spec.formula)[subsets]},
        {term.label: (subsets >> at & 1).astype(bool) for at, term in enumerate(design.terms)},
        dict(zip(_SHOWN, np.take_along_axis(table, order[None], axis=2).reshape(len(_SHOWN), -1))),
    )
    return assemble(keys, [ModelRows(envelope, columns, np.full(len(envelope), order.shape[1]))], model_column=False)


def _formulas(design: Design, formula: Formula) -> Array:
    """The formula of each subset, by its number."""
    sides = np.array(["".join(f" + {design.variables[number].label}" for number in design.offsets)], object)
    for term in design.terms:
        sides = np.concatenate([sides, sides + f" + {term.written}"])
    left = deparse(formula.response)
    return np.array(
        [f"{left} ~ {side[3:] or 1}" if design.intercept else f"{left} ~ 0{side}" for side in sides], object
    )
