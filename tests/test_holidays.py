"""Named holidays, the days around them, markets and trading days."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.helpers import close, dated, fit, monthly, one_warning
from tslm import FormulaError

DAYS = dated(pd.date_range("2021-01-01", "2022-12-31"))


def marked(term, data=DAYS):
    """The dates on which each of the term's columns is not 0."""
    table = fit(f"y ~ 0 + {term}", data).model_matrix().set_index("t").iloc[:, 1:]
    return {name.rsplit(")", 1)[1]: table.index[table[name] > 0].strftime("%Y-%m-%d").tolist() for name in table}


def test_a_name_keeps_that_holiday_and_the_days_on_which_it_is_observed():
    assert marked('holiday("US", name = "christmas day")') == {
        "": ["2021-12-24", "2021-12-25", "2022-12-25", "2022-12-26"]
    }
    assert len(marked('holiday("US", name = c("Thanksgiving Day", "Labor Day"))')[""]) == 4


def test_each_holiday_has_a_column_in_the_order_of_the_year():
    columns = marked('holiday("DE", "BY", each = TRUE)')
    assert [*columns][:3] + [*columns][-1:] == ["New Year's Day", "Epiphany", "Good Friday", "Second Day of Christmas"]
    assert columns["Corpus Christi"] == ["2021-06-03", "2022-06-16"]
    assert sorted(day for days in columns.values() for day in days) == marked('holiday("DE", "BY")')[""]


def test_a_window_reaches_across_the_ends_of_the_data():
    assert marked('holiday("DE", name = "New Years Day", window = -2:1)') == {
        "[-2]": ["2021-12-30", "2022-12-30"],
        "[-1]": ["2021-12-31", "2022-12-31"],
        "[0]": ["2021-01-01", "2022-01-01"],
        "[+1]": ["2021-01-02", "2022-01-02"],
    }
    both = marked('holiday("DE", name = c("Good Friday", "Easter Monday"), each = TRUE, window = c(0, 10))')
    assert both["Easter Monday[+10]"] == ["2021-04-15", "2022-04-28"]


def test_each_effect_is_found_and_forecast():
    data = dated(pd.date_range("2015-01-01", "2021-12-20"))
    data["y"] += 30 * (data["t"].dt.strftime("%m-%d") == "12-25") - 9 * (data["t"].dt.strftime("%m-%d") == "12-24")
    table = fit('y ~ trend() + holiday("DE", each = TRUE, window = -1:0)', data).forecast(h=5).to_frame()
    close(table[".mean"].diff()[1:], [0, 0, -9, 39], 0.5)


def test_a_holiday_that_the_data_never_had_is_a_warning():
    model = fit('y ~ holiday("US", each = TRUE)', dated(pd.date_range("2019-01-01", "2021-06-01")))
    with one_warning("The data had no Juneteenth"):
        model.forecast(h=30)


def test_substituted_days_off_share_a_column():
    assert [name for name in marked('holiday("CN", each = TRUE)') if "off" in name] == ["Day off"]


def test_a_market_has_its_own_holidays_and_trading_days():
    assert marked('holiday("NYSE", name = "Good Friday")') == {"": ["2021-04-02", "2022-04-15"]}
    table = fit('y ~ 0 + trading_days("NYSE") + trading_days("AU", "VIC")', monthly(12, start="2022-01")).model_matrix()
    assert table.iloc[:, -2].sum() == 251
    assert table.iloc[3, -2:].tolist() == [20, 18]


def test_names_do_not_depend_on_the_locale():
    script = "from tslm.calendars.holiday_lists import holidays_of; print(*holidays_of('UA', None, 2019).days, sep='|')"
    names = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"LANGUAGE": "uk", "LANG": "uk"})
    assert names.startswith(b"New Year's Day|")


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ('holiday("US", name = "Christmas")', "Did you mean 'Christmas Day'"),
        ('holiday("US", name = "Thanksgivng Day")', "Did you mean 'Thanksgiving Day'"),
        ('holiday("US", window = 0.5)', "whole numbers of days"),
        ('holiday("US", each = TRUE, window = -300:300)', "the limit is 2,000"),
        ('holiday("NYSX")', "nor a market"),
        ('trading_days("US", "XX")', "no subdivision"),
        ("trading_days(5)", "code of one country"),
    ],
)
def test_mistakes(term, message):
    with pytest.raises(FormulaError, match=message):
        fit(f"y ~ {term}", DAYS)
