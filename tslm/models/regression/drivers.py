"""Each term's part of a regression's values, its error, and the test of leaving it out."""

from collections.abc import Sequence

import numpy as np

from tslm.arrays import Array, any_of
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.design.design import INTERCEPT, Design, DesignTerm, Evaluation
from tslm.errors import TSLMError, did_you_mean, listing
from tslm.lstsq.reduce import reduce
from tslm.models.regression.equation import Equation

_NEGLIGIBLE = 1e-7


def part_names(design: Design) -> list[str]:
    offsets = [design.variables[number].label for number in design.offsets]
    return [INTERCEPT] * design.intercept + [term.label for term in design.terms] + offsets


def parts(equation: Equation, evaluation: Evaluation, ids: Array) -> list[Array]:
    """In the order of `part_names`. Each is NaN where its own predictors are."""
    design, coefficients = equation.design, equation.estimates.coefficients[ids]
    offsets = [_blanked(evaluation.values[each][0], _absent(evaluation, [each])) for each in design.offsets]
    terms = [part_of(equation, evaluation, ids, [term]) for term in design.terms]
    return [coefficients[:, :1]] * design.intercept + terms + offsets


def part_of(equation: Equation, evaluation: Evaluation, ids: Array, terms: Sequence[DesignTerm]) -> Array:
    estimates, columns, labels = equation.estimates, _columns(equation.design, terms), [each.label for each in terms]
    unseen = estimates.support.unseen_cells(equation.design, evaluation, ids, estimates.selected_in(ids))
    blank = [mask for label, mask in unseen if label in labels]
    blank += _absent(evaluation, [number for term in terms for number in term.variables])
    return _blanked(evaluation.matrix.part(columns).times(estimates.coefficients[ids][:, columns]), blank)


def error_of(equation: Equation, evaluation: Evaluation, ids: Array, terms: Sequence[DesignTerm]) -> Array:
    """The standard error of some terms' part."""
    estimates, columns = equation.estimates, _columns(equation.design, terms)
    variances = estimates.spreads.of(ids).part(columns).lengths_of(evaluation.matrix.part(columns))
    return np.sqrt(variances * estimates.statistics.sigma2[ids, None])


def terms_with(design: Design, labels: Sequence[str]) -> list[DesignTerm]:
    """The named terms, and the interactions that are 0 whenever one of them is."""
    by_label = {"".join(term.label.split()).replace("`", ""): term for term in design.terms}
    named = []
    for label in labels:
        if (term := by_label.get("".join(label.split()).replace("`", "").replace("'", '"'))) is None:
            known = [each.label for each in design.terms]
            raise TSLMError(
                f"There is no term `{label}`.{did_you_mean(label, known)} The terms are: {listing(known) or 'none'}."
            )
        named.append(set(term.variables))
    return [term for term in design.terms if any(each <= set(term.variables) for each in named)]


def _columns(design: Design, terms: Sequence[DesignTerm]) -> Array:
    columns = np.zeros(design.width, bool)
    for term in terms:
        columns[term.columns] = True
    return columns


def _absent(evaluation: Evaluation, variables: Sequence[int]) -> list[Array]:
    return [mask for number, mask in (*evaluation.missing.items(), *evaluation.broken.items()) if number in variables]


def _blanked(values: Array, masks: Sequence[Array]) -> Array:
    return values if (blank := any_of(masks)) is None else np.where(blank, np.nan, values)


def wald_tests(equation: Equation, plain: Equation, data: Training) -> tuple[Array, Array]:
    """(window, term): the degrees of freedom and F statistic of leaving each out. For least squares it is `drop1`'s.

    Another term's redundant columns would take over part of a term's work, and that part is not tested. `plain` is
    the least-squares fit that shows them.
    """
    design, estimates = equation.design, equation.estimates
    df, statistics = np.full((2, len(data), len(design.terms)), np.nan)
    for batch in data.batches(design.width):
        ids = batch.ids
        firsts, which = (roots := estimates.spreads.of(ids)).distinct()
        spreads = roots.take(firsts).square()
        units = np.linalg.norm(spreads, axis=2, keepdims=True)
        units = np.where(units > 0, 1 / units, 0)
        aliases = _aliases(plain, data, batch, firsts, units)
        for number, term in enumerate(design.terms):
            own = term.columns
            free = np.eye(term.width) - _span(None if aliases is None else np.delete(aliases[:, own], own, axis=2))
            left, sizes, _ = np.linalg.svd(np.nan_to_num(free @ (spreads * units)[:, own]), full_matrices=False)
            tested = sizes > _NEGLIGIBLE
            whitening = left * np.where(tested, 1 / sizes, 0)[:, None] * units[:, own]
            scores = (estimates.coefficients[ids, None, own] @ whitening[which])[:, 0]
            df[ids, number] = tested.sum(axis=1)[which]
            statistics[ids, number] = (scores**2).sum(axis=1) / df[ids, number] / estimates.statistics.sigma2[ids]
    return df, statistics


def _aliases(plain: Equation, data: Training, batch: Batch, chosen: Array, units: Array) -> Array | None:
    """For some of a batch's windows, each redundant column in terms of the others, as a vector of length 1."""
    estimates, ids = plain.estimates, batch.ids[chosen]
    redundant = ~estimates.kept[ids] & plain.shown_columns()[ids]
    if not redundant.any():
        return None
    sample = plain.sample(data, batch.part(chosen))
    r, root = (
        reduce(sample.evaluation.matrix, sample.target(), sample.weights()).r,
        estimates.roots.of(ids).square(),
    )
    aliases = root @ (r @ root).swapaxes(1, 2) @ r * units * redundant[:, None]
    return np.nan_to_num(aliases / np.linalg.norm(aliases, axis=1, keepdims=True))


def _span(vectors: Array | None) -> Array | float:
    """The projection on the space of each matrix's columns."""
    if vectors is None or not vectors.size:
        return 0.0
    left, sizes, _ = np.linalg.svd(vectors, full_matrices=False)
    left = left * (sizes > _NEGLIGIBLE)[:, None]
    return left @ left.swapaxes(1, 2)
