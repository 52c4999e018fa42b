"""A fitted regression as its file holds it. The design is made again from the formula, and what its terms learned."""

from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from tslm.contract.spec import Restoring
from tslm.contract.stored import as_factors, stored_levels
from tslm.contract.training import Training
from tslm.design.design import Design
from tslm.errors import TSLMError
from tslm.lstsq.roots import Extras, Roots
from tslm.models.regression.equation import Equation
from tslm.models.regression.estimates import Estimates, RootSource, Statistics
from tslm.models.regression.least_squares import LeastSquaresFinder
from tslm.models.regression.recomputed import Recomputed, RootFinder
from tslm.models.regression.support import Support
from tslm.storage.archive import Record, checked, positions
from tslm.storage.panels import read_levels
from tslm.terms.cells import Memory

_STATISTICS = {
    "rows": "rows",
    "effective_rows": "size",
    "rank": "rank",
    "residual_squares": "rss",
    "explained_squares": "mss",
    "sigma2": "sigma2",
    "df": "df",
    "log_weights": "log_weights",
    "rows_mark": "rows_hash",
    "weights_mark": "weights_hash",
    "steps_after_last_row": "idle",
}


def store_equation(equation: Equation, data: Training) -> Record:
    design, estimates = equation.design, equation.estimates
    unseen, constant = estimates.support.unseen.items(), estimates.support.constant.items()
    return {
        "columns": design.column_names(0),
        "origins": design.memory.origin,
        "levels": stored_levels(design.levels, data),
        "learned": [{"call": label, "values": values} for label, values in design.memory.learned.items()],
        "coefficients": estimates.coefficients,
        "estimable": estimates.kept,
        "statistics": {name: getattr(estimates.statistics, own) for name, own in _STATISTICS.items()},
        "inverse_gram": store_roots(estimates.roots),
        "discounted_covariance": estimates.own_spreads and store_roots(estimates.own_spreads),
        "unseen_levels": [{"term": design.terms[at].label, "values": values} for at, values in unseen],
        "never_varied": [{"predictor": design.variables[at].label, "values": values} for at, values in constant],
        "chosen_terms": estimates.selected,
        "search_steps": estimates.trace,
        "rows_of_all_candidates": equation.searched,
    }


def read_equation(
    stored: Record,
    bind: Callable[[Training, Memory], Design],
    data: Training,
    discount: float | None,
    context: Restoring,
) -> Equation:
    design, count = _design(stored, bind, data), len(data)
    terms = {term.label: at for at, term in enumerate(design.terms)}
    variables = {variable.label: at for at, variable in design.variables.items()}
    selected, trace = stored["chosen_terms"], stored["search_steps"]
    selected = None if selected is None else checked(selected, "b", count, len(terms))

    def roots(part: Record, spreads: bool) -> RootSource:
        finder = LeastSquaresFinder(design, discount, selected, part.get("rows_of_all_candidates", False))
        return read_roots(part, finder, data, design.width, context, spreads)

    estimates = Estimates(
        checked(stored["coefficients"], "f", count, design.width),
        Statistics(**{own: checked(stored["statistics"][name], "f", count) for name, own in _STATISTICS.items()}),
        checked(stored["estimable"], "b", count, design.width),
        roots(stored["inverse_gram"], False),
        roots(stored["discounted_covariance"], True) if stored["discounted_covariance"] else None,
        Support(
            {terms[each["term"]]: checked(each["values"], "b", count, None) for each in stored["unseen_levels"]},
            {
                variables[each["predictor"]]: checked(each["values"], "f", count, None)
                for each in stored["never_varied"]
            },
        ),
        selected,
        None if trace is None else checked(trace, "f", count, None, 2),
    )
    return Equation(design, estimates, discount, stored["rows_of_all_candidates"])


def _design(stored: Record, bind: Callable[[Training, Memory], Design], data: Training) -> Design:
    levels, count = read_levels(stored["levels"]), len(data)
    learned = {each["call"]: checked(each["values"], "f", count, None) for each in stored["learned"]}
    memory = Memory(checked(stored["origins"], "i", count), learned)
    design = bind(replace(data, schema=replace(data.schema, levels=levels)), memory)
    for was, now in zip_longest(stored["columns"], design.column_names(0), fillvalue="none"):
        if was != now:
            raise TSLMError(
                f"Where the saved model has the column {was}, its formula now gives {now}. Load it with the functions, "
                "the terms and the version of the `holidays` package that it was fitted with, or fit it again."
            )
    return replace(design, levels=as_factors(levels))


def store_roots(roots: RootSource) -> Record:
    if isinstance(roots, Recomputed):
        return {"rows_of_all_candidates": roots.finder.searched}
    assert isinstance(roots, Roots)
    extras = roots.extras and {
        "vectors": roots.extras.vectors,
        "starts": roots.extras.starts,
        "counts": roots.extras.counts,
    }
    return {"common": roots.common[1:], "which": roots.which - 1, "extras": extras}


def read_roots(
    stored: Record, finder: RootFinder, data: Training, width: int, context: Restoring, spreads: bool = False
) -> RootSource:
    """The `finder` stands in for roots that were not kept."""
    if "common" not in stored:
        return Recomputed.by(finder, replace(data, windows=context.estimated_on), spreads)
    count = len(data)
    common, extras = checked(stored["common"], "f", None, width, width), stored["extras"]
    if extras is not None:
        vectors = checked(extras["vectors"], "f", None, width)
        extras = Extras(vectors, *(positions(extras[name], count, len(vectors) + 1) for name in ("starts", "counts")))
    which = positions(stored["which"], count, len(common), -1) + 1
    return Roots(np.concatenate([np.full((1, width, width), np.nan), common]), which, extras)
