import contextlib
import random
import re

import pytest

import tslm
from tests import formulas
from tests.helpers import fit, monthly
from tslm import TSLM, DataError, FormulaError
from tslm.formula.deparse import deparse
from tslm.formula.parser import parse_expression, parse_formula
from tslm.terms.registry import TERMS

PRINTED_BY_R = {
    "a/b*c%in%d": "a/b * c %in% d",
    "a**-b:c": "a^-b:c",
    "a%%b%/%c": "a%%b%/%c",
    "!a&&b<c||d": "!a && b < c || d",
    "c(1e5,100000L,123456,0.0001,1e-3)": "c(1e+05, 100000L, 123456, 1e-04, 0.001)",
    "c(0x10,5.0,1200000,1e15)": "c(16, 5, 1200000, 1e+15)",
    "f(`a b`=1, 'k'='x\"y')+`c`": 'f(`a b` = 1, k = "x\\"y") + c',
    "x |> f(2)": "f(x, 2)",
    "a$b[1][[2]]": "a$b[1][[2]]",
    "if(a)b else c": "if (a) b else c",
    "pkg::f(x) # why\n + y": "pkg::f(x) + y",
    "बिक्री+売上": "बिक्री + 売上",
}


@pytest.mark.parametrize(("text", "printed"), PRINTED_BY_R.items())
def test_prints_as_r_does(text, printed):
    assert deparse(parse_expression(text)) == printed


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("2^3^2", 512),
        ("8/4/2", 1),
        ("1 - 2 - 3", -4),
        ("2 * 7 %% 4", 6),
        ("2 * !0 + 1", 0),
        ("1 | 0 & 0", 1),
    ],
)
def test_precedence_is_rs(text, value):
    assert fit(f"y ~ 0 + I(0 * x + ({text}))").model_matrix().iloc[0, -1] == value


def test_printing_and_reparsing_gives_the_same_tree():
    rng = random.Random(1)
    for _ in range(400):
        tree = parse_formula(formulas.formula(rng).replace("|> log1p()", ""))
        assert parse_formula(deparse(tree)) == tree


def random_call(rng, depth=2):
    atoms = [
        "x",
        "z",
        "y",
        "kind",
        "flag",
        "t",
        "1",
        "0",
        "-1",
        "2.5",
        "12",
        "1e9",
        "1e308",
        "NA",
        "NULL",
        "TRUE",
        "Inf",
        "c()",
    ]
    atoms += [
        '"a"',
        '"2011 Jan"',
        '"year"',
        '"US"',
        '""',
        "1:3",
        'c("a", 1)',
        "trend()",
        "season()",
        "fourier(K=2)",
        'yearmonth("2011 Mar")',
    ]
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(atoms)
    term = rng.choice([term for term in TERMS.values() if term.built_in])
    if not term.name[0].isalpha():
        return f"({random_call(rng, depth - 1)} {rng.choice([term.name, '-'])} {random_call(rng, depth - 1)})"
    names = [f"{each.name.strip('_')} = " for each in term.parameters] + ["", "", "", ""]
    arguments = [rng.choice(names) + random_call(rng, depth - 1) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))]
    return f"{term.name}({', '.join(arguments)})"


def random_text(rng):
    if rng.random() < 0.7:
        return f"{rng.choice(['y', 'y', 'y', random_call(rng)])} ~ {random_call(rng)}"
    pieces = re.findall(r"\w+|\W", formulas.formula(rng))
    for _ in range(rng.randint(1, 3)):
        pieces[rng.randrange(len(pieces))] = rng.choice(
            [*"()[]{},~`'\"\\$@:^=-.%|;?\0é", "", "if", "function", "1e999", "::"]
        )
    return "".join(pieces)


@pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")
def test_any_text_gives_a_model_or_a_clear_error():
    rng, data, fitted = random.Random(0), monthly(30), 0
    for text in (random_text(rng) for _ in range(2500)):
        try:
            model = fit(text, data)
        except FormulaError:
            continue
        except DataError as error:  # a sound formula that these data have no finite values for
            assert re.search("undefined|cannot be taken|missing|No row|infinite|too short|too large", str(error)), text
            continue
        fitted += 1
        assert len(model.glance()) == 1
        with contextlib.suppress(DataError):
            assert len(model.forecast(monthly(33).tail(3)).hilo()) == 3
    assert fitted > 100  # or the texts would only be testing the errors


@pytest.mark.parametrize(
    ("formula", "message", "marked"),
    [
        ("y ~ trend() + knid", "Did you mean `kind`", "knid"),
        ("y ~ trnd() + x", "Did you mean `trend`", "trnd"),
        ("y ~ trend + season", r"Did you mean `trend\(\)`", "trend"),
        ("y ~ fourier(k = 2)", "Did you mean `K`", "fourier(k = 2)"),
        ("y ~ fourier(2)", r"fourier\(K = 2\)", "fourier(2)"),
        ("y ~ fourier(K = 7)", "at most half the period, 6", "fourier(K = 7)"),
        ("y ~ fourier(K = K)", "env=", "K"),
        ("y ~ diff(x)", r"Use difference\(x\)", "diff"),
        ("y ~ rcs(x, 3)", "Use ns", "rcs"),
        ("y ~ df$x", "name alone", "df$x"),
        ("y ~ 2 * x", r"inside I\(\)", "2"),
        ("y ~ unit price", "backticks", "price"),
        ("y = x", "Write `~`", "="),
        ("y ~ season(“year”)", "plain quotes", "“"),
        ("y ~ x ~ z", "out of place", "y ~ x"),
        ("y ~ log(kind)", "holds text", "log(kind)"),
        ("y ~ difference(y)", "cannot predict itself", "difference(y)"),
        ("abs(y) ~ x", "cannot be undone", "abs(y)"),
        ("y ~ lag(x, -1)", "cannot be negative", "lag(x, -1)"),
        ("y ~ max(x, 0)", "pmax", "max(x, 0)"),
        ("y ~ holiday('USAA')", "not a country code", "holiday('USAA')"),
    ],
)
def test_errors_name_the_cure_under_a_caret(formula, message, marked):
    with pytest.raises(FormulaError, match=message) as caught:
        fit(formula)
    text, carets = str(caught.value).splitlines()[-2:]
    assert text[carets.index("^") : len(carets)] == marked


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ " + "x + " * 10_000 + "x",
        "y ~ " + "(" * 5000 + "x" + ")" * 5000,
        "y ~ I(" + "-" * 5000 + "x)",
        "y ~ " + "*".join(f"I(x^{n})" for n in range(40)),
        "y ~ (" + " + ".join(f"I(x^{n})" for n in range(60)) + ")^60",
        "y ~ season(1000):season(999):season(998)",
        "y ~ season(1e9)",
        "y ~ fourier(1e9, 1e8)",
        "y ~ lag(x, 0:1e12)",
        "y ~ lag(x, 1e12)",
        "y ~ poly(x, 1e9)",
        "y ~ " + "difference(" * 40 + "x" + ")" * 40,
    ],
    ids=lambda formula: formula[:24],
)
def test_a_formula_past_a_limit_is_refused(formula):
    with pytest.raises(FormulaError, match="limit"):
        fit(formula)


def test_many_terms_are_not_deep_nesting():
    assert len(fit("y ~ " + " + ".join(f"I(x + {n})" for n in range(1200))).tidy()) == 1201


def test_text_is_never_run_as_python(tmp_path):
    outside = 3  # noqa: F841
    for formula in (f"y ~ open('{tmp_path}/made', 'w')", "y ~ `__import__`('os')", "y ~ I(x * outside)"):
        with pytest.raises(FormulaError):
            fit(formula)
    assert not list(tmp_path.iterdir())


def test_an_unnamed_model_is_called_as_r_calls_it():
    specs = [TSLM("y~trend()+fourier(K=2)"), tslm.MEAN("log(y)"), TSLM("y~x", discount=0.9)]
    assert tslm.model(monthly(), *specs).models == [
        "TSLM(y ~ trend() + fourier(K = 2))",
        "MEAN(log(y))",
        "TSLM(y ~ x, discount = 0.9)",
    ]
