"""The solver, against exact arithmetic and against one problem at a time."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from tests.helpers import close, dated, fit, future, monthly, numbers, one_warning, panel
from tslm import DataError
from tslm.data import keys, windows
from tslm.lstsq.matrix import Matrix
from tslm.lstsq.reduce import extend
from tslm.lstsq.solve import solve

FORMULAS = [
    "y ~ trend() + season()",
    "log(y) ~ trend() + fourier(K=2) + season()",
    "y ~ x + trend() * fourier(K=1) + kind + flag",
    "y ~ poly(x, 2) + scale(z) + lag(x, 2) + log(trend())",
    "y ~ x + I(2 * x) + trend() + I(trend() + x)",
    "sqrt(y) ~ lag(y, c(1, 3)) + x",
    'y ~ 0 + season() + offset(z) + trend(knots = "2013 Jan")',
]


def exact_solution(design, y):
    rows = [[Fraction(value) for value in row] for row in np.column_stack([design, y])]
    width = design.shape[1]
    system = [[sum(row[i] * row[j] for row in rows) for j in range(width + 1)] for i in range(width)]
    for i in range(width):
        system[i] = [value / system[i][i] for value in system[i]]
        system = [row if j == i else [a - row[i] * b for a, b in zip(row, system[i])] for j, row in enumerate(system)]
    return np.array([float(row[-1]) for row in system])


@pytest.mark.parametrize("series", [1, 12])
def test_ill_conditioned_polynomial_keeps_its_digits(series):
    rng, x = np.random.default_rng(0), np.arange(60.0)
    powers = x[:, None] ** np.arange(6)
    y = powers.sum(axis=1) + rng.normal(size=(series, 60))
    y[np.arange(series), rng.integers(0, 60, series)] = np.nan
    data = pd.DataFrame({"id": np.arange(series).repeat(60), "t": np.tile(np.arange(60), series), "y": y.ravel()})
    found = fit("y ~ t + I(t^2) + I(t^3) + I(t^4) + I(t^5)", data).tidy()["estimate"].to_numpy().reshape(series, 6)
    for own, values in zip(found[:3], y):
        close(own, exact_solution(powers[~np.isnan(values)], values[~np.isnan(values)]), 1e-6)


def in_order(design, y, weights):
    """lm's rule by hand: keep a column if the kept ones before it leave enough of it."""
    design, y, kept = design * np.sqrt(weights)[:, None], y * np.sqrt(weights), []
    for at, column in enumerate(design.T):
        left = column - design[:, kept] @ np.linalg.lstsq(design[:, kept], column, rcond=None)[0]
        if np.linalg.norm(left) > 1e-7 * np.linalg.norm(column):
            kept.append(at)
    coefficients = np.zeros(design.shape[1])
    coefficients[kept] = np.linalg.lstsq(design[:, kept], y, rcond=None)[0]
    return coefficients, np.sum((y - design @ coefficients) ** 2)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_columns_that_are_empty_or_not_allowed_leave_together(seed, shared):
    rng = np.random.default_rng(seed)
    columns, y = rng.normal(size=(12, 1 if shared else 5, 30)), rng.normal(size=(5, 30))
    columns[7], allowed = columns[2] + columns[4], rng.random((5, 12)) < 0.7 if seed % 2 else None
    columns *= rng.random((*columns.shape[:2], 1)) < 0.7
    found = solve(extend(None, Matrix.from_blocks([columns], y.shape), y, None), allowed)
    for at in range(5):
        design = columns[:, 0 if shared else at].T * (1 if allowed is None else allowed[at])
        coefficients, rss = in_order(design, y[at], np.ones(30))
        close(found.coefficients[at], coefficients)
        close(found.rss[at], rss)


@pytest.mark.parametrize("seed", range(60))
def test_a_batch_is_solved_as_each_problem_alone(seed):
    rng = np.random.default_rng(seed)
    count, length = rng.choice([1, 3, 50]), rng.choice([4, 30, 90])
    blocks = [rng.normal(size=(1, rng.choice([1, 1, count]), length)) for _ in range(rng.integers(1, 7))]
    for _ in range(rng.integers(3)):
        redundant = rng.choice([0, 2]) * blocks[0] + rng.choice([0, 1]) * blocks[-1]
        blocks.insert(rng.integers(len(blocks) + 1), redundant)
    blocks += [(np.arange(length) == 2)[None, None] * 1.0] * rng.integers(2)
    y, shape = rng.normal(size=(count, length)), (rng.choice([1, count]), length)
    weights = (rng.random(shape) < rng.choice([0.5, 0.95, 1])) * rng.uniform(0.5, 2, shape)
    triangles = None
    for part in np.array_split(np.arange(length), rng.choice([1, 3])):
        matrix = Matrix.from_blocks([block[..., part] for block in blocks], (count, len(part)))
        triangles = extend(triangles, matrix, y[:, part], weights[:, part])
    solution = solve(triangles)
    for at in range(min(count, 8)):
        design = np.column_stack([block[0, at % block.shape[1]] for block in blocks])
        coefficients, rss = in_order(design, y[at], weights[at % len(weights)])
        close([*solution.coefficients[at], solution.rss[at]], [*coefficients, rss], 1e-7)


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_series_is_the_same_alone_among_others_and_shuffled(formula, ragged):
    data = panel(20, ragged=ragged)

    def tables(rows):
        model = fit(formula, rows)
        ahead = model.forecast(future(rows))
        checks = [
            model.acf(5),
            model.ljung_box(),
            model.breusch_godfrey(2),
            model.influence(),
            model.tidy(vcov="newey-west"),
        ]
        return [model.tidy(), model.glance(), model.augment(), model.accuracy(), ahead.hilo(), *checks]

    together = tables(data)
    for whole, shuffled in zip(together, tables(data.sample(frac=1, random_state=1))):
        pd.testing.assert_frame_equal(whole, shuffled)
    for name in ("s00", "s05", "s19"):
        for whole, alone in zip(together, tables(data[data["id"] == name])):
            close(whole[whole["id"] == name], alone, 1e-7)
            assert "term" not in alone or whole.loc[whole["id"] == name, "term"].tolist() == alone["term"].tolist()


@pytest.mark.parametrize("options", [{}, {"weights": "x"}, {"discount": 0.999}])
@pytest.mark.parametrize("formula", FORMULAS[:5])
def test_the_size_of_batches_and_blocks_changes_nothing(formula, options, monkeypatch):
    data = pd.concat([panel(12), monthly(900).assign(id="long")])

    def tables():
        model = fit(formula, data, **options)
        return [model.tidy(), model.glance(), model.augment(), model.forecast(future(data)).hilo()]

    whole = tables()
    monkeypatch.setattr(keys, "_ROWS_A_THREAD", 70)
    for name, cells in [("_BATCH_CELLS", 200), ("_BATCH_NUMBERS", 800), ("_WORTH_A_BATCH", 100)]:
        monkeypatch.setattr(windows, name, cells)
    for cut, expected in zip(tables(), whole):
        close(cut, expected, 1e-7)


def test_sparse_series_with_their_own_times():
    data = pd.concat([monthly(400, seed).sample(40, random_state=seed).assign(id=seed) for seed in range(30)])
    together, alone = fit("y ~ trend() + x", data), fit("y ~ trend() + x", data[data["id"] == 7])
    close(together.filter(id=7).augment(), alone.augment())
    close(together.filter(id=7).acf(3), alone.acf(3))


def test_float32_noise_is_not_a_predictor():
    data = monthly().assign(copy=lambda frame: (frame["x"] * 3).astype("float32"))
    assert fit("y ~ x + copy", data).tidy()["estimate"].isna().tolist() == [False, False, True]


def test_a_constant_series_is_forecast_exactly():
    model = fit("y ~ trend() + season()", monthly().assign(y=0.1))
    assert (numbers(model.forecast(h=5).hilo()) == 0.1).all()
    assert model.glance()["r_squared"].isna().all()


def test_as_many_coefficients_as_rows():
    model = fit("y ~ trend()", monthly(2).assign(y=[1.0, 3.0]))
    with one_warning("as many coefficients as rows"):
        table = model.forecast(h=2).hilo(95)
    close(table[".mean"], [5, 7])
    assert table["95%_lower"].isna().all()
    assert "NaN" in model.report()


@pytest.mark.parametrize("rows", [3, 4])
def test_aicc_is_infinite_without_spare_rows(rows):
    assert fit("y ~ trend()", monthly(rows)).glance()["AICc"].item() == np.inf


def test_values_that_overflow_fail_the_series():
    with pytest.raises(DataError, match="too large"):
        fit("y ~ exp(70 * x)")


def test_a_large_level_costs_no_digits():
    data = dated(np.arange(200)).assign(y=lambda frame: np.floor(100 * frame["y"]))
    raised, plain = (fit("y ~ trend()", data.assign(y=data["y"] + level)) for level in (2.0**45, 0))
    close(raised.tidy().tail(1), plain.tidy().tail(1))
