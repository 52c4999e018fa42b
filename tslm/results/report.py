"""The printed summary of one model on one series, laid out as R's."""

import html
import math
from collections.abc import Mapping, Sequence

import numpy as np

from tslm.arrays import Array
from tslm.data.keys import Keys
from tslm.errors import counted, listing
from tslm.formula.deparse import format_number
from tslm.models.fitted import Fitted
from tslm.models.selection import Selection
from tslm.results.summaries import coefficients, measures_of_fit

_DIGITS = 4
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


class Report(str):
    """Text that shows itself as it is, in a notebook and at the prompt."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # The class stops MathJax from reading a name with two dollar signs as mathematics.
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(self)}</pre>'


def report(fitted: Fitted, keys: Keys, lags: Array | None) -> Report:
    response, spec, calendar = fitted.design.response, fitted.spec, fitted.design.schema.calendar
    slot, trained = int(fitted.slots[0]), fitted.estimation.windows
    lines = [f"Series: {response.name}" + (f" ({keys.describe(slot)})" if keys.columns else "")]
    lines.append(
        f"Model: {'TSLM' if spec.selects else spec.kind}{' w/ drift' if getattr(spec, 'drift', False) else ''}"
    )
    if response.transform.steps:
        lines.append(f"Transformation: {response.written}")
    if not fitted.estimate.ok[0]:
        return Report("\n".join([*lines, f"Not fitted: {fitted.estimate.reasons[0]}"]))
    lines.append(
        f"Time step: {calendar.describe()}, "
        f"from {calendar.label(trained.first[0])} to {calendar.label(trained.last[0])}"
    )
    table, measures = (
        coefficients(fitted, None, lags).columns,
        {k: v[0] for k, v in measures_of_fit(fitted, False).items()},
    )
    if spec.is_benchmark:
        lines.append("")
        for term, estimate, error in zip(table["term"], table["estimate"], table["std.error"]):
            lines.append(f"Mean: {estimate:.4f}" if term == "mean" else f"Drift: {estimate:.4f} (se: {error:.4f})")
        return Report("\n".join([*lines, f"sigma^2: {measures['sigma2']:.4f}"]))
    if isinstance(spec, Selection):
        lines += ["", *_selection(fitted, spec)]
    lines += ["", *_residuals(fitted), "", *_coefficients(table), ""]
    if lags is not None:
        lines.append(f"Standard errors: Newey-West, lag {lags[0]:.0f}")
    if spec.discount:
        lines.append(
            f"Discount: {spec.discount:g}, for an effective {_signif(fitted.estimate['size'][0])} observations"
        )
    df = _signif(measures["df.residual"], 10 if spec.discount is None else _DIGITS)
    lines.append(f"Residual standard error: {_signif(math.sqrt(measures['sigma2']))} on {df} degrees of freedom")
    if left_out := int(trained.counts[0] - fitted.estimate["n"][0]):
        lines.append(
            f"  ({counted(left_out, 'row')} left out for missing values{' or zero weights' if spec.weights else ''})"
        )
    if terms := int(measures["rank"]) - fitted.design.intercept:
        lines.append(
            f"Multiple R-squared: {_signif(measures['r_squared'])},\tAdjusted R-squared: "
            f"{_signif(measures['adj_r_squared'])}"
        )
        p_value = "< 2.22e-16" if measures["p_value"] < 2.22e-16 else _signif(measures["p_value"], 5)
        lines.append(f"F-statistic: {_signif(measures['statistic'])} on {terms} and {df} DF, p-value: {p_value}")
    return Report("\n".join(lines))


def _selection(fitted: Fitted, spec: Selection) -> list[str]:
    found, labels = fitted.estimate, [term.label for term in fitted.design.terms]
    assert found.selected is not None
    direction = getattr(spec, "direction", None)
    lines = [
        f"Selection: {f'stepwise ({direction})' if direction else f'best subset of {len(labels)} terms'}, by {spec.by}"
    ]
    inside, rows = [direction != "forward"] * len(labels), []
    for term, score in () if found.trace is None else found.trace[0][~np.isnan(found.trace[0, :, 0])]:
        if term >= 0:
            inside[int(term)] = not inside[int(term)]
        move = "start" if term < 0 else f"{'+' if inside[int(term)] else '-'} {labels[int(term)]}"
        rows.append(["  " + move, f"{spec.by} {_signif(score, 7)}"])
    lines += _aligned(rows)
    for title, wanted in [("Kept", True), ("Dropped", False)]:
        lines.append(
            f"{title}: "
            f"{listing((label for label, has in zip(labels, found.selected[0]) if has == wanted), 200) or 'none'}"
        )
    return [*lines, "The p-values below are too small, because the same data chose the terms."]


def _residuals(fitted: Fitted) -> list[str]:
    values = next(fitted.estimation.in_sample())
    weights = values.precision * values.decay
    quartiles = np.quantile((values.innovations * np.sqrt(weights))[values.precision > 0], [0, 0.25, 0.5, 0.75, 1])
    if (largest := np.abs(quartiles).max()) > 0:  # rounding noise beside the largest should print as 0
        quartiles = np.round(quartiles, max(_DIGITS + 1 - math.ceil(math.log10(largest)), 0))
    title = "Residuals:" if fitted.spec.weights is None and not fitted.spec.discount else "Weighted residuals:"
    cells = _common(quartiles)
    width = max(6, *map(len, cells))
    return [
        title,
        *(" ".join(cell.rjust(width) for cell in row) for row in (["Min", "1Q", "Median", "3Q", "Max"], cells)),
    ]


def _coefficients(table: Mapping[str, Array]) -> list[str]:
    count = len(table["term"])
    if not count:
        return ["No coefficients"]
    both = _common(np.concatenate([table["estimate"], table["std.error"]]))
    stars = [next((mark for bound, mark in _STARS if p < bound), "").ljust(3) for p in table["p.value"]]
    cells = zip(
        table["term"], both[:count], both[count:], _common(table["statistic"], 3), _p_values(table["p.value"]), stars
    )
    lines = ["Coefficients:", *_aligned([["", "Estimate", "Std. Error", "t value", "Pr(>|t|)", ""], *map(list, cells)])]
    lines += ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]
    if redundant := int(np.isnan(table["estimate"]).sum()):
        lines.append(
            f"{counted(redundant, 'coefficient')} not defined (NA): "
            f"earlier columns make {'it' if redundant == 1 else 'them'} redundant."
        )
    return lines


def _aligned(rows: Sequence[list[str]]) -> list[str]:
    """The first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [" ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]


def _signif(value: float, digits: int = _DIGITS) -> str:
    return format_number(float(value), digits)


def _common(values: Array, most_decimals: int | None = None) -> list[str]:
    """Numbers with the same decimals, enough to show four digits of each."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    decimals = max((_decimals(size) for size in sizes), default=0)
    decimals = min(decimals, decimals if most_decimals is None else most_decimals)
    spelling = f".{decimals}f" if len(f"{sizes.max(initial=0):.{decimals}f}") <= 9 else f".{_DIGITS - 1}e"
    return ["NA" if np.isnan(value) else format(value + 0.0, spelling) for value in values]


def _decimals(size: float, digits: int = _DIGITS) -> int:
    mantissa, exponent = f"{size:.{digits - 1}e}".split("e")
    return max(len(mantissa.rstrip("0")) - 2 - int(exponent), 0)


def _p_values(values: Array) -> list[str]:
    decimals = max((_decimals(p, 3) for p in values if p >= 1e-4), default=0)
    return [
        "NA" if np.isnan(p) else "< 2e-16" if p < 2.22e-16 else f"{p:.{decimals}f}" if p >= 1e-4 else f"{p:.2e}"
        for p in values
    ]
