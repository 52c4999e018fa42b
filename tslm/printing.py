"""Numbers and tables as R prints them in a summary."""

from collections.abc import Mapping, Sequence

import numpy as np

from tslm.arrays import Array
from tslm.errors import counted
from tslm.formula.deparse import format_number

DIGITS = 4
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


def coefficient_lines(table: Mapping[str, Array], test: str = "t") -> list[str]:
    count = len(table["term"])
    if not count:
        return ["No coefficients"]
    both = same_decimals(np.concatenate([table["estimate"], table["std.error"]]))
    stars = [next((mark for bound, mark in _STARS if p < bound), "").ljust(3) for p in table["p.value"]]
    cells = zip(
        table["term"],
        both[:count],
        both[count:],
        same_decimals(table["statistic"], 3),
        _p_values(table["p.value"]),
        stars,
    )
    lines = [
        "Coefficients:",
        *aligned([["", "Estimate", "Std. Error", f"{test} value", f"Pr(>|{test}|)", ""], *map(list, cells)]),
    ]
    lines += ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]
    if redundant := int(np.isnan(table["estimate"]).sum()):
        lines.append(
            f"{counted(redundant, 'coefficient')} not defined (NA): "
            f"earlier columns make {'it' if redundant == 1 else 'them'} redundant."
        )
    return lines


def aligned(rows: Sequence[list[str]]) -> list[str]:
    """The first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [" ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]


def signif(value: float, digits: int = DIGITS) -> str:
    return format_number(float(value), digits)


def same_decimals(values: Array, most_decimals: int | None = None) -> list[str]:
    """Numbers with the same decimals, enough to show four digits of each."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    decimals = max((_decimals(size) for size in sizes), default=0)
    decimals = min(decimals, decimals if most_decimals is None else most_decimals)
    spelling = f".{decimals}f" if len(f"{sizes.max(initial=0):.{decimals}f}") <= 9 else f".{DIGITS - 1}e"
    return ["NA" if np.isnan(value) else format(value + 0.0, spelling) for value in values]


def _decimals(size: float, digits: int = DIGITS) -> int:
    mantissa, exponent = f"{size:.{digits - 1}e}".split("e")
    return max(len(mantissa.rstrip("0")) - 2 - int(exponent), 0)


def _p_values(values: Array) -> list[str]:
    decimals = max((_decimals(p, 3) for p in values if p >= 1e-4), default=0)
    return [
        "NA" if np.isnan(p) else "< 2e-16" if p < 2.22e-16 else f"{p:.{decimals}f}" if p >= 1e-4 else f"{p:.2e}"
        for p in values
    ]
