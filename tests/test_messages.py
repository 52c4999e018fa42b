"""Warnings and progress bars say a thing once, and to someone who can use it."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, dated, fit, least_squares, means, monthly, one_warning, panel
from tslm import TSLM, DataError, cross_validate


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "wanted", "bars"), [(Terminal, True, 1), (Terminal, False, 0), (io.StringIO, True, 0)]
)
def test_a_long_call_shows_one_bar_where_someone_watches(stream, wanted, bars, monkeypatch):
    monkeypatch.setattr(tslm.options, "progress_delay", 0)
    monkeypatch.setattr(tslm.options, "progress", wanted)
    monkeypatch.setattr(sys, "stderr", stream())
    cross_validate(monthly(400), TSLM("y ~ trend()"), TSLM("y"), init=10)
    assert sys.stderr.getvalue().count("cross_validate:   0%") == bars
    assert bool(sys.stderr.getvalue()) == bool(bars)


def test_a_backtest_with_absent_rows_says_so_once():
    specs = {name: TSLM("y ~ x + z + kind + flag + lag(x) + I(x^2)") for name in "abc"}
    with pytest.warns(tslm.TSLMWarning, match="`x` or `z` or .* is missing.*Likewise for b, c") as caught:
        cross_validate(monthly(60).drop([50, 55]), **specs, init=40, h=2)
    assert len(str(caught[0].message).splitlines()) == 1


def test_a_row_far_outside_the_data_is_forecast_and_named():
    price = np.repeat([3.0, 2.0], 5)
    data = dated(range(10)).assign(Price=price + 1e-3 * np.sin(np.arange(10)), Deal=3 - price, z=np.cos(np.arange(10)))
    model = fit("y ~ z + Price + Deal", data.assign(id="juice"))
    with one_warning("`(Price|Deal)` is far outside.* in 1 row .the first is 11 in the series id=juice"):
        forecast = model.forecast(pd.DataFrame({"t": [10, 11], "z": 0, "Price": [3, 1.5], "Deal": 0}))
    close(means(forecast)[1], least_squares([data["z"], data["Price"], data["Deal"]], data["y"])[0] @ [1, 0, 1.5, 0])


def test_a_number_is_not_offered_one_that_looks_like_it():
    data = dated(pd.date_range("2021-01-01", "2023-12-31"))
    with pytest.raises(DataError, match="level '366'") as caught:
        fit("y ~ factor(yday())", data).forecast(h="1 year")
    assert "Did you mean" not in str(caught.value)


def test_accuracy_by_a_key_points_to_pool():
    data = panel(2, ragged=False)
    backtest = cross_validate(data, TSLM("y"), origins=2, h=2, key="id")
    with pytest.raises(tslm.TSLMError, match="add pool=True"):
        backtest.accuracy(data, by="id")
    pd.testing.assert_frame_equal(backtest.accuracy(data, by=["id", "h"]), backtest.accuracy(data, by="h"))
