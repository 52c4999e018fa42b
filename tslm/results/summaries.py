"""The tables of a fit: coefficients, measures of fit, fitted values and the design."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tslm.arguments import one_of, whole
from tslm.arrays import Array, row_dots, spread_to
from tslm.data.arrange import arrange
from tslm.data.frames import open_later_frame
from tslm.data.keys import Keys
from tslm.data.panel import build_panel
from tslm.design.measure import evaluate_rows
from tslm.distributions import special, t_quantile
from tslm.errors import TSLMError
from tslm.lstsq.subsets import leave_one_out
from tslm.models.fitted import Fitted
from tslm.results.diagnostics import default_newey_west_lag, newey_west_variances
from tslm.results.tables import Piece, joined, on_rows, where
from tslm.terms.values import CountedName


def newey_west_lags(fitted: Fitted, vcov: str, lag: Any) -> Array | None:
    """Each window's lag, or None for ordinary standard errors."""
    if one_of(vcov, "vcov", ("ols", "newey-west")) == "ols":
        if lag is not None:
            raise TSLMError('`lag` belongs to Newey-West standard errors. Add vcov="newey-west".')
        return None
    fitted.design.schema.calendar.require_regular("Newey-West")
    return (
        default_newey_west_lag(fitted.estimate["n"])
        if lag is None
        else np.full(len(fitted), float(whole(lag, "lag", 0)))
    )


def coefficient_names(fitted: Fitted) -> Array:
    """(window, column), or one row for all. A knot's name counts from each series' own start."""
    design = fitted.design
    counted = any(isinstance(piece, CountedName) for name in design.names for piece in name)
    origins, positions = (
        np.unique(design.memory.origin, return_inverse=True) if counted else (np.zeros(1), np.zeros(1, int))
    )
    names = [fitted.spec.term_names(design.column_names(origin)) for origin in origins.tolist()]
    return np.array(names, object).reshape(len(names), design.width)[positions]


def shown_columns(fitted: Fitted) -> Array:
    selected = fitted.estimate.selected
    return np.ones((len(fitted), fitted.design.width), bool) if selected is None else fitted.design.columns_of(selected)


def coefficients(fitted: Fitted, level: float | None, lags: Array | None) -> Piece:
    found = fitted.estimate
    kept, df = found.kept[found.which], found["df"]
    if lags is None:
        variances = row_dots(found.spreads, found.spreads)[found.which] * found["sigma2"][:, None]
    else:
        variances = np.where(df[:, None] > 0, newey_west_variances(fitted.estimation, lags), np.nan)
    estimates, errors = np.where(kept, found.coefficients, np.nan), np.where(kept, np.sqrt(variances), np.nan)
    statistics = estimates / errors
    columns = {"term": coefficient_names(fitted), "estimate": estimates, "std.error": errors, "statistic": statistics}
    columns["p.value"] = 2 * special().stdtr(df[:, None], -np.abs(statistics))
    if level is not None:
        margin = errors * t_quantile(df, 0.5 + level / 200)[:, None]
        columns |= {"conf.low": estimates - margin, "conf.high": estimates + margin}
    return where(fitted, shown_columns(fitted), columns)


def cross_validation(fitted: Fitted) -> Array:
    """The mean squared leave-one-out error."""
    result = np.full(len(fitted), np.nan)
    for values in fitted.estimation.in_sample(leverage=True):
        used = values.precision > 0
        squares = leave_one_out(values.innovations, values.leverage) ** 2 * (values.precision * values.decay)
        result[values.batch.ids] = np.where(used, squares, 0).sum(axis=1) / (used * values.decay).sum(axis=1)
    return result


def measures_of_fit(fitted: Fitted, with_cv: bool = True) -> dict[str, Array]:
    found, regression = fitted.estimate, not fitted.spec.is_benchmark
    scores = fitted.scores(cross_validation(fitted) if with_cv and regression else np.full(len(fitted), np.nan))
    terms, size = found["rank"] - fitted.design.intercept, found["size"]
    statistic = np.where(
        (terms > 0) & (found["df"] > 0), found["mss"] / terms / (found["rss"] / (size - found["rank"])), np.nan
    )
    log_weights = found["log_weights"] * size / found["n"]
    columns = {
        "r_squared": scores.r_squared,
        "adj_r_squared": scores.get("adj_r_squared"),
        "sigma2": found["sigma2"],
        "statistic": statistic,
        "p_value": special().fdtrc(terms, found["df"], statistic),
        "df": found["rank"],
        "log_lik": (log_weights - size * (np.log(2 * np.pi * found["rss"] / size) + 1)) / 2,
        **{name: scores.get(name) for name in ("AIC", "AICc", "BIC", "CV")},
        "deviance": found["rss"],
        "df.residual": found["df"],
        "rank": found["rank"],
    }
    if not regression:
        return {name: np.full(len(fitted), np.nan) for name in columns} | {"sigma2": _residual_variance(fitted)}
    counts = ("df", "rank", *(() if fitted.spec.discount else ("df.residual",))) if found.ok.all() else ()
    return {name: values.astype(int if name in counts else float) for name, values in columns.items()}


def _residual_variance(fitted: Fitted) -> Array:
    """fable's `sigma2` for a benchmark: the variance of the residuals about their own mean."""
    result = np.full(len(fitted), np.nan)
    for values in fitted.estimation.in_sample():
        count = fitted.estimate["n"][values.batch.ids]
        centred = values.innovations - (np.nansum(values.innovations, axis=1) / count)[:, None]
        result[values.batch.ids] = np.nansum(centred**2, axis=1) / (count - 1)
    return result


def response_values(fitted: Fitted) -> Array:
    """The response on every row, of failed series too."""
    return evaluate_rows(fitted.design.response.expression, fitted.design.history(fitted.windows))


def fitted_values(fitted: Fitted, wanted: Sequence[str]) -> dict[str, Array]:
    """Those wanted of `.fitted`, `.resid` and `.innov`, as long arrays."""
    windows, columns = fitted.windows, {name: fitted.windows.blank() for name in wanted}
    for values in fitted.in_sample():
        transform = fitted.design.transform(values.batch.ids)
        on_scale = transform.inverse(values.fitted) if wanted != [".innov"] else values.fitted
        for name, long in columns.items():
            found = (
                on_scale if name == ".fitted" else values.innovations if name == ".innov" else values.actual - on_scale
            )
            windows.store(long, values.batch, found)
    return columns


def augmented(keys: Keys, models: Sequence[Fitted], data: Any) -> list[Piece]:
    responses = dict.fromkeys(each.design.response.name for each in models)
    others = _other_columns(keys, models, data, responses) if data is not None else [{} for _ in models]
    pieces = []
    for fitted, extra in zip(models, others):
        own = {
            name: response_values(fitted) if name == fitted.design.response.name else fitted.windows.blank()
            for name in responses
        }
        pieces.append(on_rows(fitted, joined(own, fitted_values(fitted, [".fitted", ".resid", ".innov"]), extra)))
    return pieces


def _other_columns(keys: Keys, models: Sequence[Fitted], data: Any, skipped: Any) -> list[dict[str, Any]]:
    training = models[0].windows.panel
    frame = open_later_frame(data, training.time, list(keys.columns))
    arranged = arrange(frame)
    panel = build_panel(arranged, (), training.calendar)
    series, found = panel.keys.find(keys), []
    for fitted in models:
        rows = panel.rows_at(series[fitted.slots].repeat(fitted.windows.counts), fitted.windows.steps())
        rows = arranged.rows_in_frame(rows)
        found.append(
            {
                name: arranged.frame.array(name).take(rows, allow_fill=True)
                for name in frame.measured
                if name not in skipped
            }
        )
    return found


def design_rows(fitted: Fitted, partial: bool) -> Piece:
    """The design's columns, NaN where a predictor is missing or a term was not chosen."""
    design, windows = fitted.design, fitted.windows
    long, shown = windows.blank(design.width), shown_columns(fitted)
    for batch in windows.batches(design.width):
        evaluation = fitted.sample(batch).evaluation
        rows = spread_to(evaluation.matrix.dense(), (*batch.shape, design.width))
        if evaluation.missing or evaluation.broken or not shown.all():
            rows = np.where(shown[batch.ids, None], rows, np.nan)
            for term in design.terms:
                for mask in (
                    masks[v] for masks in (evaluation.missing, evaluation.broken) for v in term.variables if v in masks
                ):
                    rows[spread_to(mask, batch.shape), term.columns] = np.nan
        windows.store(long, batch, rows)
    # Every partition of a larger fit must have the same columns.
    names = fitted.spec.term_names(design.column_names(design.schema.first if partial else design.memory.origin.min()))
    taken = {windows.panel.time, *windows.panel.keys.columns}  # as in `y ~ Year`
    names = [f"`{name}`" if name in taken else name for name in names]
    return on_rows(
        fitted, joined((name, long[:, at]) for at, name in enumerate(names) if partial or shown[:, at].any())
    )
