import datetime

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, dated, fit, load, means, monthly, one_warning, panel
from tslm import DataError, TSLMError, fill_gaps, filter_index, new_data, tsibble


def dates(start, freq, count=60, **options):
    return pd.Series(pd.date_range(start, periods=count, freq=freq, **options))


CALENDARS = {
    "month starts": (dates("2004-01-01", "MS"), 12, "1 month"),
    "mid-month": (dates("2004-01-01", "MS") + pd.Timedelta(days=14, hours=9), 12, "1 month"),
    "month ends": (dates("2003-01-31", "ME"), 12, "1 month"),
    "the 30th": (pd.Series([pd.Timestamp("2004-01-30") + pd.DateOffset(months=n) for n in range(60)]), 12, "1 month"),
    "last weekdays": (dates("2004-01-01", "BME"), 12, "1 month"),
    "quarter ends": (dates("1960-03-31", "QE"), 4, "1 quarter"),
    "fiscal quarters": (pd.Series(pd.period_range("2001Q1", periods=60, freq="Q-JAN")), 4, "1 quarter"),
    "half years": (dates("1990-06-30", "6ME"), 2, "2 quarters"),
    "year ends": (dates("1950-06-30", "YE-JUN"), 1, "1 year"),
    "every fourth year": (pd.Series(range(1896, 2136, 4)), 1, "4 years"),
    "Saturdays over week 53": (dates("2019-06-01", "W-SAT", 130), 52, "1 week"),
    "weekly periods": (pd.Series(pd.period_range("2019-06-01", periods=130, freq="W")), 52, "1 week"),
    "days over 29 February": (dates("2020-01-15", "D"), 7, "1 day"),
    "date objects": (dates("2020-01-15", "D").dt.date, 7, "1 day"),
    "weekdays": (dates("2020-01-01", "B"), 5, "1 business day"),
    "local noons": (dates("2021-02-10 12:00", "D", tz="America/New_York"), 7, "1 day"),
    "a skipped midnight": (
        dates("2018-10-01", "D").dt.tz_localize("America/Sao_Paulo", nonexistent="shift_forward"),
        7,
        "1 day",
    ),
    "hours as summer starts": (dates("2021-03-26 05:00", "h", tz="Europe/London"), 24, "1 hour"),
    "hours as summer ends": (dates("2021-10-28 21:00", "h", tz="Europe/London"), 24, "1 hour"),
    "hourly periods": (pd.Series(pd.period_range("2020-01-01", periods=60, freq="h")), 24, "1 hour"),
    "half-hours": (dates("1969-12-31 00:15", "30min", 130), 48, "30 minutes"),
    "periods before 1677": (pd.Series(pd.period_range("1500-01", periods=60, freq="M")), 12, "1 month"),
    "dates before 1677": (pd.Series(np.arange("1600-01", "1605-01", dtype="M8[M]").astype("M8[s]")), 12, "1 month"),
    **{unit: (dates("2004-01-01", "MS", unit=unit), 12, "1 month") for unit in ("s", "ms", "us", "ns")},
}


@pytest.mark.parametrize(("times", "period", "step"), CALENDARS.values(), ids=CALENDARS)
def test_every_step_counts_once_and_the_future_keeps_the_pattern(times, period, step):
    # Weeks and zoned hours have default seasons that do not count steps.
    season = f" + season({period})" if period in (24, 52) else " + season()"
    data, formula = dated(times).assign(n=range(len(times))), "y ~ trend()" + season * (period > 1)
    train = data.iloc[:-14].drop([3, 4, 9])
    model = fit(formula, train.sample(frac=1, random_state=0))
    table = model.forecast(h=14).hilo()
    assert f"Time step: {step}," in model.report()
    pd.testing.assert_series_equal(table["t"], data["t"].tail(14).reset_index(drop=True))
    counted = tslm.TSLM("y ~ n" + f" + factor(n %% {period})" * (period > 1)).fit(train.assign(t=train["n"]), "t")
    close(table[".mean"], means(counted.forecast(data.tail(14).assign(t=data["n"]))))
    pd.testing.assert_frame_equal(model.forecast(new_data(train, 14, index="t")).hilo(), table)
    assert len(model.forecast()) == 2 * period


def test_a_freq_is_taken_at_its_word_and_periods_by_their_spacing():
    weekdays = (
        dated(pd.bdate_range("2020-01-06", periods=5, name="t"))
        .drop(columns="t")
        .set_axis(pd.bdate_range("2020-01-06", periods=5))
    )
    assert new_data(tsibble(weekdays)).index[0] == pd.Timestamp("2020-01-13")
    assert new_data(weekdays.set_axis(list(weekdays.index))).index[0] == pd.Timestamp("2020-01-11")
    assert new_data(monthly().iloc[::3]).index[0] == pd.Period("2014-01")


SPELLINGS = {
    "Q": ["{y} Q{q}", "{y}Q{q}", "Q{q} {y}", " q{q}-{y} ", "{y}  q{q}"],
    "M": ["{y} {b}", "{b} {y}", "{y}-{m:02}", "{B} {y}", "{m}/{y}", "{y}M{m:02}", " {b}-{y}"],
    "W": ["{G} W{V:02}", "{G}-w{V}", "{monday:%Y-%m-%d}/{sunday:%Y-%m-%d}"],
    "D": [
        "{y}-{m:02}-{d:02}",
        "{d:02}/{m:02}/{y}",
        "{m}/{d}/{y}",
        "{d}.{m}.{y}",
        "{d} {B} {y}",
        "{b} {d}, {y}",
        "{y}/{m}/{d}",
        "{d:02}-{b}-{y} 00:00",
    ],
}


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("freq", "spelling"), [(freq, each) for freq, spellings in SPELLINGS.items() for each in spellings]
)
def test_time_as_people_write_it(freq, spelling, case):
    periods = pd.period_range("2004-01-01", periods=70, freq=freq)

    def written(day):
        year, week, _ = day.isocalendar()
        parts = {"y": day.year, "q": day.quarter, "m": day.month, "d": day.day, "b": f"{day:%b}", "B": f"{day:%B}"}
        return case(spelling.format(**parts, G=year, V=week, monday=day, sunday=day + pd.Timedelta(days=6)))

    found = tsibble(dated([written(day) for day in periods.start_time]).iloc[::-1], "t").index
    assert found.tolist() == (periods.start_time if freq == "D" else periods).tolist()


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2004", "01/03/2004", "01/04/2004"], "ambiguous"),
        (["13/02/2004", "02/14/2004"], "day first"),
        (["Jan-04", "Feb-04"], "year in four digits"),
        (["31/01/04", "29/02/04"], "year in four digits"),
        (["2004 Q1", "2004 Q2", "Total"], "'Total' is not a time"),
        (["2004 Q1", "2004 Apr"], "not a time like"),
        (["2004-02-28", "2004-02-30"], "'2004-02-30' is not a time"),
        (["2005 W52", "2005 W53"], "no ISO week 53"),
        ([200411, 200412, 200501], "%Y%m"),
        (["200411", "200412", "200501"], "%Y%m"),
        ([20040130, 20040131, 20040201], "%Y%m%d"),
        ([20043, 20044, 20051], "dates written as whole numbers"),
        ([200451, 200452, 200501], "dates written as whole numbers"),
        ([37987, 38018, 38047, 38078], "1899-12-30"),
        (["2001-02", "2002-03", "2003-04"], "financial years"),
        (["1998/99", "1999/00"], "financial years"),
        (["FY2011-2012"], "financial years"),
        ([2004.0, 2004.25], "not a whole number"),
        ([True, False], "not times"),
    ],
)
def test_doubtful_times_are_refused(times, message):
    with pytest.raises(DataError, match=message):
        tsibble(dated(times), "t")


@pytest.mark.parametrize("date", ["%d %b %Y", "%A, %B %d %Y", "%dth of %b. %Y", "%d/%m/%Y", "%m.%d.%Y", "%Y/%m/%d"])
@pytest.mark.parametrize("clock", [" %H:%M", ", %I:%M:%S %p", " %H:%M:%S.%f", " %I %p", " %H:%M +0530"])
def test_a_column_of_text_is_read_in_each_of_its_layouts(date, clock):
    times = pd.date_range("2001-01-01 01:00", periods=90, freq="101h")
    texts = times.strftime(date + clock).to_series()
    texts.iloc[::3] = texts.iloc[::3].str.replace(r"(?<![\d:.+])0(?=\d)", "", regex=True).str.lower() + " "
    read = tslm.tsibble(pd.DataFrame({"t": texts.to_numpy(), "y": 1}), "t").index
    assert read.tz_localize(None).tolist() == times.tolist()


def test_text_dates_far_from_today():
    assert tsibble(dated(["1600-01-01", "1600-02-01", "9999-01-01"]), "t").index.year.tolist() == [1600, 1600, 9999]


def test_text_with_offsets_has_no_local_clock():
    data = dated(dates("2021-03-26", "h", tz="Europe/Paris").astype(str))
    for term in ("hour()", "season()", 'lag(y, "1 day")', 'holiday("FR")', 'step("2021-03-27")'):
        with pytest.raises(TSLMError, match="tz_convert"):
            fit(f"y ~ {term}", data)


def test_text_with_offsets_keeps_every_step():
    for freq, step in [("h", "1 hour"), ("D", "1 day")]:
        assert (
            f"Time step: {step}," in fit("y", dated(dates("2021-03-26", freq, tz="Europe/Paris").astype(str))).report()
        )


@pytest.mark.parametrize(
    "times",
    [
        dates("2020-01-01", "h", unit="ns") + pd.to_timedelta(np.random.default_rng(0).integers(0, 999, 60), "ns"),
        pd.Series(np.append(np.arange("2000-01", "2005-01", dtype="M8[M]"), np.datetime64("9999-01")).astype("M8[s]")),
    ],
    ids=["jitter", "stray"],
)
def test_times_that_fit_no_calendar_allow_only_trends_and_predictors(times):
    data = dated(times).assign(x=np.cos(np.arange(len(times))))
    elapsed = (times - times[0]).dt.total_seconds() if times.dt.unit == "ns" else times.dt.year * 12 + times.dt.month
    model = fit("y ~ trend() + x", data)
    close(
        means(model.forecast(data.tail(2))), fit("y ~ e + x", data.assign(e=elapsed)).fitted()[".fitted"].tail(2), 1e-6
    )
    assert model.accuracy()["RMSE"].item() > 0
    for call in (
        lambda: fit("y ~ season()", data),
        lambda: fit("y ~ lag(x)", data),
        lambda: model.forecast(h=1),
        lambda: fill_gaps(data),
    ):
        with pytest.raises(TSLMError, match="fit no calendar"):
            call()


def test_few_occupied_days_are_pointed_out():
    days = dates("2004-01-01", "D", 2000).sample(100, random_state=0)
    with one_warning("steps of 1 day"):
        fit("y ~ trend()", dated(days))


def test_the_end_of_a_type_is_an_error_not_an_overflow():
    with pytest.raises(DataError, match="2262"):
        fit("y ~ 1", dated(dates("2200-01-01", "YS", unit="ns"))).forecast(h=10).to_frame()


def test_filter_index_keeps_whole_periods():
    assert filter_index(load("aus_production"), "2000", "2001").index[[0, -1]].astype(str).tolist() == [
        "2000Q1",
        "2001Q4",
    ]
    assert len(filter_index(load("us_gasoline"), 2004, 2004)) == 53
    assert len(filter_index(load("vic_elec"), "2014-04-06", datetime.date(2014, 4, 6))) == 50
    assert set(filter_index(load("olympic_running"), 1950, "1959").index.get_level_values("Year")) == {1952, 1956}
    assert len(filter_index(dated(dates("2020-01-01", "B")), "2020 Feb", "2020 Feb")) == 20
    assert filter_index(monthly(), "2030").empty


def test_fill_gaps_adds_rows_and_leaves_missing_values():
    data = panel(4)
    filled = fill_gaps(data, "2016 Feb", key="id", y=0, kind="none")
    added = filled.drop(tsibble(data, "t", "id").index)
    assert filled.groupby("id").size().tolist() == [
        (pd.Period("2016-02") - first).n + 1 for first in data.groupby("id")["t"].min()
    ]
    assert (added["y"] == 0).all() and (added["kind"] == "none").all() and added[["x", "flag"]].isna().all().all()
    assert filled["y"].isna().sum() == data["y"].isna().sum() > 0
