"""The manual's examples and the notebooks run, and say what is true."""

import re
from pathlib import Path

import nbformat
import pytest

import tslm
from tests import notebooks
from tests.helpers import load
from tslm import limits
from tslm.terms.registry import TERMS

ROOT = Path(__file__).parent.parent
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def last_cells(name):
    return re.findall(r"\| `([^`]+)` \|$", text_of(name), re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names, blocks = {}, re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, names)
    for line in last_cells(page.name) if page.name == "porting.md" else ():
        assert eval(line, names) is not None


@pytest.mark.parametrize("formula", last_cells("formulas.md"))
def test_each_formula_in_the_reference_forecasts(formula):
    data = load("vic_elec_daily")
    assert tslm.TSLM(formula).fit(data).forecast(data.tail(3)).hilo().notna().all().all()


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
