"""Terms that make categories."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from tslm.data.columns import Factor, Times, as_factor, is_missing
from tslm.data.labels import label_of
from tslm.errors import FormulaError
from tslm.formula.deparse import format_number
from tslm.terms.registry import register_term
from tslm.terms.values import flag, numbers, one_column, several, varies


@register_term("factor", "as.factor")
def factor(x: Any, levels: Any = None, labels: Any = None) -> Factor:
    """Categories, with a dummy for each but the first. `levels` sets their order, and `labels` renames those."""
    if not varies(one_column(x)):
        raise FormulaError("factor() needs a column.")
    categories = _of_times(x) if isinstance(x, Times) else replace(as_factor(x), column="")
    if levels is None:
        if labels is not None:
            raise FormulaError("`labels` needs `levels`, to say which value gets which label.")
        return categories
    wanted = [label_of(level) for level in several(levels)]
    names = wanted if labels is None else [label_of(label) for label in several(labels)]
    if not len(wanted) == len(set(wanted)) == len(names) == len(set(names)):
        raise FormulaError("`levels` must all differ, and so must `labels`, with one for each level.")
    # R makes other values NA, which drops their rows unsaid. Here they follow the listed levels.
    others = [label for label in categories.labels if label not in wanted]
    return Factor(categories.recoded(wanted + others), (*names, *others), tuple(names))


def _of_times(times: Times) -> Factor:
    categories = as_factor(times.values.astype(float))
    return replace(categories, levels=tuple(times.calendar.labels(np.array(categories.levels, np.int64))))


@register_term("cut")
def cut(x: Any, breaks: Any, *, right: bool = True) -> Factor:
    """The interval between `breaks` that each value is in. Use `-Inf` and `Inf` for open ends."""
    edges = np.unique(numbers(several(breaks)))
    if len(edges) < 3 or np.isnan(edges).any() or not varies(one_column(x)):
        raise FormulaError("cut() needs a column and the edges of the intervals, as in cut(x, c(-Inf, 18, Inf)).")
    values, closed = numbers(x), flag(right, "right")
    texts = [format_number(edge, 3) for edge in edges]
    texts = texts if len(set(texts)) == len(texts) else [format_number(edge) for edge in edges]
    texts = [" Inf" if text == "Inf" else text for text in texts]
    levels = tuple(f"({low},{high}]" if closed else f"[{low},{high})" for low, high in itertools.pairwise(texts))
    codes = edges.searchsorted(values, "left" if closed else "right") - 1
    codes = np.where((codes < 0) | (codes >= len(levels)), len(levels), codes)
    return Factor(np.where(is_missing(values), -1, codes), (*levels, "outside"), levels)
