"""update(): a fit's own data with more rows."""

import pandas as pd
import pytest

from tests.helpers import close, fit, monthly, one_warning, panel, same
from tslm import DataError

pytestmark = pytest.mark.filterwarnings("ignore::tslm.TSLMWarning")


def test_an_update_adds_replaces_and_leaves_the_fit_as_it_was():
    data = panel(3, ragged=False)
    fitted = fit("y ~ trend() + x", old := data[data["t"] < "2015-06"])
    rows = pd.concat([data.query("id == 's01' and t >= '2015-05'").assign(y=1.0), monthly(5).assign(id="new")])
    with one_warning("id=new: The series is not in the fit"):
        updated = fitted.update(rows)
    actual = updated.augment().groupby("id")["y"].agg(list)
    assert actual["s00"] == old.query("id == 's00'")["y"].tolist()
    assert actual["s01"] == old.query("id == 's01'")["y"].tolist()[:-1] + [1.0] * 8
    close(updated.tidy().dropna(), fitted.tidy())
    assert len(fitted.augment()) == len(old)
    with pytest.raises(DataError, match="more than one row"):
        fitted.update(pd.concat([rows, rows]))
    with pytest.raises(DataError, match="lack `x`"):
        fitted.update(rows.drop(columns="x"))


def test_mending_a_row_brings_a_series_back():
    data = panel(2, ragged=False)
    fitted, row = fit("log(y) ~ trend()", data[:-1]), data[-1:]
    spoilt = fitted.update(row.assign(y=-1.0))
    assert len(spoilt.failures) == 1
    same(spoilt.update(row).augment(), fitted.update(row).augment())


def test_an_update_that_estimates_again_learns_new_levels_and_times():
    data = monthly().assign(since=lambda rows: rows["t"].dt.to_timestamp() - pd.to_timedelta(rows["x"].round(), "D"))
    data.loc[44:, "kind"], data.loc[45, "since"] = "A new one", pd.NaT
    data.loc[46, "since"] += pd.Timedelta("5h")
    fitted = fit("y ~ kind + since", data[:40])
    same(fitted.update(data[40:], reestimate=True).tidy(), fit("y ~ kind + since", data).tidy())
    with pytest.raises(DataError, match="which no training row has"):
        fitted.update(data[40:])
