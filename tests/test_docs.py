"""The manual's examples and the notebooks run, and say what is true."""

import re
import shutil

import nbformat
import numpy as np
import pytest

import tslm
from tests import notebooks
from tests.helpers import ROOT, beer, close, load, means, python_blocks
from tslm import limits
from tslm.terms.registry import TERMS

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def last_cells(name, heading=None):
    text = text_of(name) if heading is None else text_of(name).split(f"## {heading}")[1].split("## ")[0]
    return re.findall(r"\| `([^`]+)` \|$", text, re.MULTILINE)


def run(page):
    names = {}
    for block in python_blocks(page):
        exec(block, names)
    return names


# Something that each page's examples leave behind, and its value by R or by hand.
LEFT_BY = {
    "README.md": (lambda fit, **_: fit.tidy()["estimate"][1], 0.0223930),
    "index.md": (lambda fit, future, **_: means(fit.forecast(future))[0], 0.996435),
    "data.md": (lambda sales, **_: sales["Sales"].sum(), 810),
    "formulas.md": (lambda data, **_: tslm.TSLM("Demand ~ payday()").fit(data).model_matrix()["payday()"].sum(), 12),
    "judging.md": (lambda fit, **_: round(fit.glance()["r_squared"].item(), 4), 0.9239),
    "arima.md": (lambda fit, **_: round(fit.glance()["AICc"].item(), 2), 338.51),
    "models.md": (lambda smooth, **_: round(smooth.glance()["AICc"].item(), 1), 703.9),
    "intervals.md": (lambda states, forecast, **_: means(states).sum() / means(forecast).sum(), 1),
    "drivers.md": (lambda saved, **_: saved.round(-2) @ [1, 1e-4, 1e-8], 4400.260064),
    "retail.md": (lambda totals, **_: totals[".n"].sum(), 2 * 6 * 59),
    "porting.md": (lambda fc, **_: means(fc).sum(), 3361.345345),
    "scale.md": (lambda table, **_: len(table), 304 * 8),
    "contributing.md": (
        lambda beer, **_: tslm.TSLM("Beer ~ leap_year()").fit(beer).model_matrix().iloc[:, -1].sum(),
        56,
    ),
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, monkeypatch, tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks", ignore=shutil.ignore_patterns("*.ipynb"))
    monkeypatch.chdir(tmp_path)
    number, expected = LEFT_BY[page.name]
    assert number(**run(page)) == pytest.approx(expected, rel=1e-5)


def size(values):
    return np.nansum(np.abs(np.asarray(values, float)))


def of(column, part=None):
    return lambda result: size((result if part is None else result[part])[column])


def next_two(fit):
    return size(means(fit.forecast(h=2)))


def first_line(figure):
    return size(figure.axes[0].lines[0].get_ydata())


# For each row of the porting page's verbs, in order: a number from the Python, and what the R gives for it.
AS_IN_R = [
    (of("Trips"), 1724201.618),
    (of("Beer"), 10350),
    (of("Trips"), 161606.9003),
    (of("Beer"), 32080),
    (first_line, 384.5259551),
    (lambda years: years["Beer"][1992], 1805),
    (lambda years: len(tslm.MEAN("Trips").fit(years).fitted()) + size(years["Trips"]), 8 * 20 + 1724201.618),
    (lambda both: size(both[0]["acf"]) + size(both[1]["pacf"]), 2.2837052547 + 3.2757574592),
    (of("ccf"), 10.1394249057),
    (of("kpss_stat"), 1.2614468652),
    (first_line, 32080),
    (lambda figure: size(figure.axes[0].collections[0].get_segments()[0][:, 1]), 1805),
    (first_line, 8155),
    (first_line, 8155),
    (lambda figure: size(figure.axes[5].lines[0].get_ydata()), 185.7508080758),
    (lambda table: round(table["lambda_guerrero"].item(), 3), 0.678),
    (next_two, 471.0446949),
    (next_two, 3267.191411),
    (next_two, 419 + 488),
    (next_two, 32080 / 74 + 374),
    (next_two, 887.1951952),
    (next_two, 4040.172509),
    (lambda report: float(re.search(r"Multiple R-squared: ([\d.]+)", report)[1]), 0.9243),
    (of("estimate", 1), 567.4184843),
    (of("AICc"), 378.6464043),
    (of("Gas"), 13596),
    (of(".resid", 1), 668.1994626),
    (first_line, 668.1994626),
    (of("acf"), 2.052397219),
    (of("lb_stat"), 10.3677453),
    (lambda forecast: size(means(forecast)), 3361.345345),
    (of("Income"), 4),
    (lambda forecast: size(means(forecast)), 1683.394816),
    (of("95%_upper"), 3562.829365),
    (of("10%"), 3229.602026),
    (first_line, 3361.345345),
    (of("MASE"), 0.6653479713),
    (of("RMSE"), 38.75256587),
    (of("RMSE"), 38.75256587),
    (lambda paths: paths.groupby(".rep").size().prod(), 8**5),
    (lambda both: size(both[0].fitted()[".fitted"]) + size(both[1]["Beer"]), 2 * 32080),
    (lambda transformation: transformation(-2), 2),
    (lambda both: size(both[0]["trend()"]) + size(both[1]["conf.high"]), 2775 + 566.8183727),
    (lambda both: size(both[0]["statistic"]) + size(both[1]["std.error"]), 4.652749281 + 15.05606039),
    (lambda both: size(both[0]["vif"]) + size(both[1][".cooksd"]), 2.001096491 + 1.057473213),
    (lambda both: round(size(both[0]["statistic"]), 5) + size(both[1].iloc[:, 2:].sum(axis=1)), 299.0162 + 32080),
    (lambda fit: round(fit.glance()["theta"].item(), 3), 145.762),
]


def test_each_verb_of_the_porting_page_gives_rs_number():
    names = run(ROOT / "docs/porting.md")
    for line, (number, expected) in zip(last_cells("porting.md", "Verb by verb"), AS_IN_R, strict=True):
        assert number(eval(line, names)) == pytest.approx(expected, rel=1e-8), line


def test_the_books_models_give_rs_aic():
    men = tslm.filter_index(load("boston_marathon").loc["Men's open division"], 1924)
    us_change, air = load("us_change"), load("aus_airpassengers")
    in_r = [
        (us_change, -204.593),
        (us_change, -456.58),
        (beer(), 377.393),
        (beer(), 377.393),
        (men, -656.628),
        (men, 246.235),
        (us_change, 338.07),
        (load("vic_elec_daily"), 2432.21),
        (air, 209.77),
        (air, 200.31),
        (load("aus_cafe"), -920.061),
        (load("insurance"), 61.88),
    ]
    for spec, (data, aic) in zip(last_cells("porting.md", "The book's models"), in_r, strict=True):
        fit = tslm.model(data, eval(f"tslm.{spec}"))
        assert fit.glance()["AIC"].item() == pytest.approx(aic, abs=0.01), spec


@pytest.mark.parametrize("formula", last_cells("formulas.md"))
def test_each_formula_in_the_reference_is_least_squares_on_its_columns(formula):
    data = load("vic_elec_daily")
    fit = tslm.TSLM(formula).fit(data)
    design, table = fit.model_matrix().iloc[:, 2:].dropna(), fit.augment()
    # The innovations are what is left at right angles to every column.
    close((design / np.linalg.norm(design, axis=0).clip(1e-9)).T @ table[".innov"][design.index], 0, 1e-7)
    close(fit.forecast(data.tail(3)).quantile(0.5)["50%"], table[".fitted"].tail(3))


def test_the_references_are_complete():
    assert [
        name
        for name, term in TERMS.items()
        if term.built_in and name[0].isalpha() and f"`{name}(" not in text_of("formulas.md")
    ] == []
    assert [name for name in tslm.__all__ if f".{name}\n".lower() not in text_of("api.md").lower()] == []
    assert [
        name for name in dir(limits) if name.isupper() and f"| {getattr(limits, name):,} |" not in text_of("scale.md")
    ] == []


# What R prints for the same lines of the book.
PRINTED_BY_R = {
    "02-least-squares": [
        "0.54454    0.05403  10.079",
        "0.740583   0.040115  18.461",
        "R-squared: 0.7683",
        "18.865",
        "0.9578",
    ],
    "03-useful-predictors": ["441.80044    3.73353 118.333", "8.91082    2.01125   4.430", "R-squared: 0.9243"],
    "04-selection-and-forecasting": ["-456.140", "0.996435"],
    "05-nonlinear-and-matrices": ["trend_27  -0.26121    0.10165  -2.570"],
    "08-dynamic-regression": ["AICc=338.51", "ARIMA(2,1,2)(2,0,0)[7]", "AICc=2432.84", "log likelihood=-23.94"],
}


@pytest.mark.parametrize("path", notebooks.PATHS, ids=lambda path: path.stem)
def test_notebooks_run_and_show_each_plot_once(path):
    saved, fresh = nbformat.read(path, 4), notebooks.run(path)

    def images(notebook):
        return [sum("image/png" in each.get("data", {}) for each in cell.get("outputs", [])) for cell in notebook.cells]

    assert images(fresh) == images(saved)
    assert max(images(fresh)) == 1
    for notebook in (saved, fresh):
        outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
        shown = "\n".join(each.get("text") or each["data"].get("text/plain", "") for each in outputs)
        assert [each for each in PRINTED_BY_R.get(path.stem, []) if each not in shown] == []
