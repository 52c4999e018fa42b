"""What to use instead of R functions and syntax that formulas here lack."""

from collections.abc import Iterable

from tslm.errors import did_you_mean

_AS_COLUMN = "Compute it as a column of the data"
_INSTEAD = {
    "diff": "Use difference(x).",
    "lead": f"{_AS_COLUMN}, with `.shift(-1)`.",
    "L Lag shift": "Use lag(x, n).",
    "BoxCox boxcox": "Use box_cox(y, lambda).",
    "guerrero BoxCox.lambda": 'Find lambda with tslm.guerrero(data, "y") and pass it in `env`.',
    "ln": "Use log(x).",
    "s rcs lspline splinef": "Use ns(x, df = 4), or trend(knots = ...) for straight pieces.",
    "polym": "Use poly(x, 2) * poly(z, 2).",
    "seasonaldummy seasonal seasonality cycle": "Use season().",
    "time row_number seq_along seq_len drift": "Use trend().",
    "harmonic fourierf": "Use fourier(K = 2).",
    "bizdays": "Use trading_days().",
    "monthdays": "Use days_in_month().",
    "weekdays": "Use wday(label = TRUE).",
    "months": "Use month(label = TRUE).",
    "quarters": "Use factor(quarter()).",
    "relevel fct_relevel ordered as.ordered": 'Use factor(x, levels = c("baseline", ...)), or a pandas Categorical.',
    "C as.character as_factor": "Use factor(x).",
    "interaction": "Use a:b.",
    "case_when switch": "Use nested ifelse().",
    "coalesce replace_na": "Use ifelse(is.na(x), 0, x).",
    "xreg cbind": "List the predictors with `+`.",
    "resp": "It marks the response, on the left of the formula.",
    "vars": "Fit one model for each response.",
    "make_yearmonth make_yearquarter make_yearweek make_date": 'Write the time as text, such as "2008 Jan".',
    "pdq PDQ": 'That belongs to a regression with ARIMA errors: give the same formula to ARIMA("...").',
    "error": 'That belongs to exponential smoothing: give the formula to ETS("...").',
    "AR": "That belongs to another model. TSLM has lag(y) for autoregression.",
    "TSLM lm tslm": "Give the formula alone, without the call around it.",
    "cumsum rollmean slide_dbl": f"{_AS_COLUMN}, with pandas.",
}
_FUNCTIONS = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}

SYNTAX = {
    "if": "`if` chooses once, not for each row. Use ifelse(test, yes, no).",
    "function": "A formula cannot define a function. Pass a Python function in `env`.",
    "{": "Braces have no use in a formula. Use parentheses.",
    "[": "A formula cannot subscript. Pass the value itself in `env`, or use lag() for earlier rows.",
    "$": "Write the column's name alone, without the frame's. An outside value goes in `env`.",
}
SYNTAX["@"] = SYNTAX["$"]


def unknown_function(name: str, known: Iterable[str]) -> str:
    general = f"{did_you_mean(name, known)} {_AS_COLUMN}, or pass a Python function in `env`.".lstrip()
    return f"There is no function `{name}` in formulas. {_FUNCTIONS.get(name, general)}"
