"""Random formulas, and the data that they run on. `python -m tests.formulas` compares many with R's model.matrix."""

import json
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tslm

REFERENCE = Path(__file__).with_name("reference")
NUMERIC = ["x", "z", "`unit price`", "w.1", "größe"]
CATEGORICAL = [
    "f",
    "g",
    "b",
    "ord",
    "factor(k)",
    "as.factor(k > 2)",
    "factor(month(day))",
    "cut(x, c(-Inf, 2, 3.5, Inf))",
]
CATEGORICAL += ['ifelse(z > 0, "up", "down")', "factor(g, levels = c('v', 'u'))", "factor(wday(day) %% 2)"]
WIDE = ["poly(x, 2)", "poly(z, degree = 3)", "poly(x, 2, raw = TRUE)", "poly(w.1, d = 1)"]


def data():
    rng, rows = np.random.default_rng(0), 24
    return pd.DataFrame(
        {
            "day": pd.date_range("2020-01-20", periods=rows),
            "y": rng.normal(size=rows).round(3),
            "x": rng.uniform(1, 5, rows).round(3),
            "z": rng.normal(size=rows).round(3),
            "unit price": rng.uniform(2, 3, rows).round(3),
            "w.1": rng.integers(1, 9, rows),
            "größe": rng.uniform(0.1, 1, rows).round(3),
            "k": rng.integers(1, 4, rows),
            "f": rng.choice(["beta", "Alpha", "Gamma"], rows),
            "g": rng.choice(["u", "v"], rows),
            "b": rng.random(rows) < 0.5,
            "ord": pd.Categorical(rng.choice(["lo", "mid", "hi"], rows), ["lo", "mid", "hi"]),
        }
    )


def number(rng, depth=2):
    """A numeric expression that stays finite."""
    if depth == 0:
        return rng.choice(NUMERIC)
    a, b = number(rng, depth - 1), number(rng, rng.randrange(depth))
    literal = rng.choice(["2", "0.5", "1e3", "2L", "1e-4", "100000", "pi", ".25", "0x10", "123456.7"])
    forms = [
        f"{a}+{b}",
        f"{a} -{b}",
        f"{a}*{b}",
        f"({a})/{literal}",
        f"({a})^2",
        f"-{a}",
        f"({a}) ** 3",
        f"2^-abs({a})",
    ]
    forms += [
        f"log(abs({a}) + 1)",
        f"sqrt(abs({a}))",
        f"base::log(1 + abs({a}), b = 3)",
        f"sin({a})",
        f"cos(2*pi*{a}/7)",
    ]
    forms += [
        f"pmax({a}, {b})",
        f"pmin({a},{literal})",
        f"ifelse({logical(rng, depth - 1)}, {a}, {literal})",
        "w.1 %% 3",
    ]
    forms += [
        f"{a} - mean({a})",
        f"as.numeric({logical(rng, depth - 1)})",
        f"({logical(rng, depth - 1)}) * {a}",
        "w.1%/%2",
    ]
    forms += [
        f"log10(1 + ({a})^2)",
        f"exp(-abs({a}))",
        f"abs({a}) |> log1p()",
        "day(day)",
        "as.numeric(ord)",
        "yday(day)",
    ]
    return rng.choice(forms)


def logical(rng, depth=1):
    simple = [f"{rng.choice(NUMERIC)} {rng.choice(['>', '<=', '>=', '<'])} {rng.choice(['2', '0.5', 'z'])}", "b", "!b"]
    simple += ["f == 'beta'", 'g != "u"', "k %in% c(1, 3)", "k %in% 2:3", "f %in% c('Alpha', 'Gamma')", "k == 2L"]
    simple += ['day >= as.Date("2020-02-01")', "wday(day) == 1", "between(x, 2, 4)", 'day < ymd("2020-01-25") + 3']
    if depth == 0 or rng.random() < 0.6:
        return rng.choice(simple)
    return rng.choice(["{} & {}", "{} | {}", "!({} & {})", "!{} | {}"]).format(logical(rng, 0), logical(rng, 0))


def variable(rng):
    lagged = [
        f"lag({rng.choice(NUMERIC)}, {rng.randint(1, 3)})",
        "lag(f)",
        "difference(x)",
        "difference(z, lag = 2, diff = 2)",
    ]
    computed = [
        f"I({number(rng)})",
        f"I({logical(rng)})",
        f"({logical(rng)})",
        f"scale({number(rng, 1)} + x * z)",
        "log(x)",
        "day",
    ]
    return rng.choice(rng.choice([NUMERIC, NUMERIC, CATEGORICAL, CATEGORICAL, WIDE, computed, computed, lagged]))


def terms(rng, depth):
    if depth == 0:
        return variable(rng)
    a, b, c = (terms(rng, rng.randrange(depth)) for _ in range(3))
    forms = [f"{a} + {b}", f"{a}+{b} + {c}", f"{a}:{b}", f"{a} * {b}", f"({a}):({b})", f"({a} + {b})^2", f"({a})/({b})"]
    forms += [
        f"{a} %in% {b}",
        f"({a} + {b}) * {c}",
        f"{a} * {b} - {a}",
        f"{a}/{b}/{c}",
        f"({a} + {b} + {c})^2 - ({a}):({b})",
    ]
    forms += [f"{a} + ({b}) %in% ({a})", f"{a}:{b} + {a}:{c}", f"{a} + # note\n {b}", f"{b}:{a} + {a} + {b}"]
    return rng.choice(forms)


def formula(rng):
    shape = rng.choice(["{}"] * 5 + ["0 + {}", "{} - 1", "-1 + {}", "{} + 0 + 1", "1 + {}", "{} - 0", "{} + offset(z)"])
    return "y ~ " + shape.format(terms(rng, rng.choice([1, 1, 2, 2, 3])))


def matrix(text):
    """The column names, and for each column the sum and a weighted sum that any misplaced value would change."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table = tslm.model(data(), tslm.TSLM(text)).model_matrix().iloc[:, 2:]
    values = np.nan_to_num(table.to_numpy(float), nan=-7)
    return [name.replace("`day`", "day") for name in table], np.concatenate(
        [values.sum(axis=0), np.sin(np.arange(1, len(values) + 1)) @ values]
    )


def agrees(answer):
    names, sums = matrix(answer["formula"])
    return names == answer["names"] and np.allclose(sums, answer["sums"], rtol=1e-8, atol=1e-8)


def ask_r(formulas):
    with tempfile.TemporaryDirectory() as folder:
        data().to_csv(f"{folder}/data.csv", index=False)
        Path(folder, "formulas.json").write_text(json.dumps(formulas), "utf-8")
        subprocess.run(["Rscript", REFERENCE / "model_matrices.R", folder], check=True)
        return json.loads(Path(folder, "answers.json").read_text("utf-8"))


if __name__ == "__main__":
    stream = random.Random(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    answers = [each for each in ask_r([formula(stream) for _ in range(int(sys.argv[1]))]) if len(each["names"]) <= 2000]
    wrong = []
    for answer in answers:
        try:
            if not agrees(answer):
                wrong.append((answer["formula"], "differs"))
        except tslm.TSLMError as error:
            wrong.append((answer["formula"], error))
    for text, problem in sorted(wrong, key=lambda each: len(each[0]))[:15]:
        print(text, "\n   ", problem)
    print(f"{len(answers) - len(wrong)} of {len(answers)} agree")
    if "--record" in sys.argv:
        kept = [json.dumps(each, ensure_ascii=False) for each in answers if len(each["names"]) <= 16][:200]
        (REFERENCE / "model_matrices.jsonl").write_text("\n".join(kept) + "\n", "utf-8")
