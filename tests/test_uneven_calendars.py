"""Calendars in which not every step of a fixed length occurs, and `freq=`."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import close, dated, fit, means, one_warning
from tslm import SNAIVE, TSLM, DataError, TSLMError, cross_validate, fill_gaps, filter_index, new_data, tsibble

EXCHANGE = pd.offsets.CustomBusinessDay(holidays=["2023-05-29", "2023-07-04", "2023-09-04"])


def columns(term, data):
    return fit(f"y ~ 0 + {term}", data).model_matrix().iloc[:, 2:]


def times(table):
    return table["t"].astype(str).tolist()


def fridays():
    days = pd.Series(pd.date_range("2022-01-07", periods=100, freq="W-FRI"))
    days[[14, 50]] -= pd.Timedelta(days=1)
    return dated(days)


def shop(last="2024-03-30"):
    days = pd.date_range("2024-01-01", last)
    days = days[days.day_of_week < 6]
    return pd.DataFrame({"t": days, "y": 10.0 * days.day_of_week})


def office():
    clock = pd.date_range("2024-01-01", "2024-02-03 23:59", freq="30min")
    clock = clock[(clock.day_of_week < 6) & (clock.hour >= 9) & (clock.hour < np.where(clock.day_of_week < 5, 16, 12))]
    return pd.DataFrame({"t": clock, "y": clock.hour + clock.minute / 60})


def test_moved_dates_are_the_same_steps_and_keep_their_dates():
    data = fridays()
    clean = data.assign(t=pd.date_range("2022-01-07", periods=100, freq="W-FRI"))
    moved, usual = (fit("y ~ trend() + lag(y) + fourier(K = 2)", each) for each in (data, clean))
    pd.testing.assert_frame_equal(moved.forecast(h=4).total().hilo(), usual.forecast(h=4).total().hilo())
    assert moved.augment()["t"].equals(data["t"])
    assert tsibble(data).index.tolist() == data["t"].tolist()


def test_a_later_frame_may_have_moved_dates_of_its_own():
    data = fridays()
    model = fit("y ~ trend()", data.head(48))
    assert model.forecast(data.iloc[48:52]).to_frame()["t"].tolist() == data["t"][48:52].tolist()
    close(model.forecast(h=4).accuracy(data)["ME"], (data["y"][48:52] - means(model.forecast(h=4))).mean())
    with pytest.raises(DataError, match="not on the model's calendar"):
        model.forecast(data.tail(4).assign(t=lambda frame: frame["t"] + pd.Timedelta(days=3)))


def test_a_date_moved_into_another_month_is_still_its_own():
    months = pd.Series(pd.date_range("2020-01-01", periods=30, freq="MS"))
    months[12] = pd.Timestamp("2020-12-31")
    assert columns('spike("2020-12-31")', dated(months)).iloc[:, 0].argmax() == 12
    assert columns("season()", dated(months)).iloc[12].argmax() == 0


def test_the_future_keeps_the_latest_weekday():
    days = pd.date_range("2020-01-03", periods=100, freq="W-FRI") - pd.to_timedelta(np.arange(100) // 70, "D")
    assert times(fit("y ~ 1", dated(days)).forecast(h=1).to_frame()) == ["2021-12-02"]


def test_shut_days_are_no_steps():
    model = fit("y ~ season()", shop())
    assert "1 day (Mon, Tue, Wed, Thu, Fri, Sat)" in model.report()
    close(model.forecast(h="2 weeks").total("week").to_frame()[[".mean", ".n"]], [[150, 6]] * 2)
    close(means(SNAIVE("y").fit(shop()).forecast(h=7)), [0, 10, 20, 30, 40, 50, 0])
    close(columns("lag(y)", shop()).iloc[1:, 0], shop()["y"][:-1])
    assert len(fill_gaps(shop().drop(8))) == len(shop())
    assert len(filter_index(shop(), "2024-01-07", "2024-01-14")) == 6
    with pytest.raises(DataError, match="freq="):
        model.forecast(pd.DataFrame({"t": pd.to_datetime(["2024-03-31"])}))


def test_opening_hours():
    data = office()
    for spec in (TSLM("y ~ season()"), SNAIVE("y")):
        table = spec.fit(data).forecast(h="2 days").to_frame()
        assert times(table)[::14] == ["2024-02-05 09:00:00", "2024-02-06 09:00:00"]
        close(table[".mean"], data["y"].head(28))
    assert columns('season("week")', data).shape[1] == 5 * 14 + 6
    assert len(fit("y ~ 1", data).forecast(h="3 hours")) == 6
    assert fit("y ~ 1", data).forecast(h="1 week").total("day").to_frame()[".n"].tolist() == [14] * 5 + [6]


@pytest.mark.parametrize(
    ("days", "message"),
    [
        ([*shop("2024-06-30")["t"], pd.Timestamp("2024-03-03")], "Sundays are the exception"),
        ([*pd.date_range("2023-06-01", "2023-12-31"), *shop()["t"]], "Sundays have stopped"),
        (pd.bdate_range("2024-01-01", periods=10), "too few to show"),
        (pd.date_range("2021-01-01", periods=40, freq="SMS"), "mostly 1. steps of 1 day apart"),
    ],
)
def test_what_the_data_do_not_settle_is_refused_until_freq_does(days, message):
    data = dated(sorted(days))
    with pytest.raises(DataError, match=f"{message}.*freq=.*to_period"):
        fit("y ~ trend()", data).forecast(h=1)
    ahead = TSLM("y ~ trend()").fit(data, freq="D").forecast(h=1).to_frame()
    assert ahead["t"].item() == max(days) + pd.Timedelta(days=1)


@pytest.mark.filterwarnings("ignore:The time step may not")
@pytest.mark.parametrize("freqs", [("W-MON", "W-THU"), ("MS", "ME"), [f"W-{day}" for day in ("MON", "TUE", "WED")]])
def test_series_that_keep_to_different_days_are_refused(freqs):
    data = pd.concat(dated(pd.date_range("2020-01-01", periods=40, freq=each)).assign(id=each) for each in freqs)
    with pytest.raises(DataError, match="freq="):
        fit("y ~ trend()", data).forecast(h=2)


def test_spaced_periods():
    data = dated(pd.period_range("2000-03", periods=120, freq="M")[::3])
    assert times(fit("y ~ season()", data).forecast(h="6 months").to_frame()) == ["2010-03", "2010-06"]
    assert columns('spike("2000 Jun")', data).iloc[:, 0].argmax() == 1
    assert len(filter_index(data, end="2000 May")) == 1
    close(columns('I(t - yearmonth("2000 Jan"))', data).iloc[:2, 0], [2, 5])
    assert times(TSLM("y").fit(data, freq="M").forecast(h=1).to_frame()) == ["2010-01"]


def test_an_exchange_calendar_keeps_weekdays_apart_across_holidays():
    days = pd.date_range("2023-05-01", "2023-09-01", freq=EXCHANGE)
    data = pd.DataFrame({"t": list(days), "y": 1.0 * days.day_of_week})
    for spec in (TSLM("y ~ season()"), SNAIVE("y")):
        table = pickle.loads(pickle.dumps(spec.fit(data, freq=EXCHANGE))).forecast(h="2 weeks").to_frame()
        close(table[".mean"], [1, 2, 3, 4, 0, 1, 2, 3, 4])
    assert TSLM("y ~ lag(y)").fit(data, freq=EXCHANGE).glance()["df.residual"].item() == len(data) - 3


def test_semi_monthly_seasons_and_days():
    days = pd.date_range("2021-03-15", periods=72, freq="SMS", name="t")
    data = pd.DataFrame({"y": days.month + days.day / 100}, days)
    close(means(TSLM("y ~ season()").fit(data).forecast(h="1 month")), [3.15, 4.01])
    close(TSLM("y ~ 0 + season()").fit(data).tidy()["estimate"][:2], [1.01, 1.15])
    close(TSLM("y ~ 0 + trading_days()").fit(data).model_matrix().iloc[:2, -1], [13, 10])


@pytest.mark.parametrize("key", [None, "id"])
def test_a_tsibble_remembers_its_freq(key, tmp_path):
    flat = dated(list(pd.date_range("2023-05-01", "2023-09-01", freq=EXCHANGE))).drop(3).assign(id="a")
    data = filter_index(tsibble(flat, "t", key, freq=EXCHANGE), "2023-05-02")
    data.to_parquet(tmp_path / "data")
    assert new_data(data).index.get_level_values("t")[0] == pd.Timestamp("2023-09-05")
    assert len(fill_gaps(data)) == len(flat)
    monthly = data[["y"]].groupby([*filter(None, [key]), pd.Grouper(level="t", freq="MS")]).sum()
    assert new_data(monthly).index.get_level_values("t")[0] == pd.Timestamp("2023-10-01")


def test_freq_is_taken_wherever_index_is():
    data, named = shop(), {"index": "t", "freq": "D"}
    assert len(fill_gaps(data, **named)) == 90
    assert new_data(data, **named).index[0].day_name() == "Sunday"
    assert tslm.stretch_tsibble(data, 7, 100, **named).shape[0] == 6
    assert cross_validate(data, TSLM("y"), init=6, step=100, **named).to_frame()["t"].item().day_name() == "Sunday"
    for call in (filter_index, tslm.autoplot, tslm.guerrero, tslm.all_subsets):
        with pytest.raises(DataError, match="not on the calendar of `freq`"):
            call(data, None if call is filter_index else "y", index="t", freq="B")


@pytest.mark.parametrize(
    ("index", "freq", "message"),
    [
        (range(9), "D", "must be a whole number"),
        (pd.date_range("2020-01-01", periods=9), 2, "must be a pandas frequency"),
        (pd.date_range("2020-01-01", periods=9), "daily", "must be a pandas frequency"),
        (pd.date_range("2020-01-01", periods=9), "-1D", "must be a pandas frequency"),
        (pd.date_range("2020-01-01", periods=9).date, "h", "cannot step by"),
        (pd.period_range("2020-01", periods=9, freq="M"), "D", "cannot step by"),
        (pd.date_range("2020-01-01", periods=9, freq="MS"), "ME", "like 2020-01-31"),
    ],
)
def test_a_freq_that_does_not_suit_is_refused(index, freq, message):
    with pytest.raises(TSLMError, match=message):
        tsibble(dated(index), "t", freq=freq)


def test_fiscal_periods_go_by_their_own_labels():
    quarters = pd.period_range("2015Q1", periods=20, freq="Q-MAR")
    data = dated(quarters)
    assert filter_index(data, "2018 Q1", 2018).index.astype(str).tolist() == ["2018Q1", "2018Q2", "2018Q3", "2018Q4"]
    assert fit("y ~ 1", data).forecast(h=8).total("year").to_frame()[".n"].tolist() == [4, 4]
    close(columns("year() + quarter(t)", data).T, [quarters.qyear, quarters.quarter])
    close(columns("season()", data).to_numpy().argmax(axis=1), quarters.quarter - 1)
    for term in ('step("2016 Q2")', 'as.numeric(t >= yearquarter("2016 Q1") + 1)', 'step("2015-07-01")'):
        assert columns(term, data).iloc[:, 0].argmax() == 5
    assert filter_index(dated(pd.period_range("2001", periods=9, freq="Y-JUN")), 2004).index[0].year == 2004
    with pytest.raises(DataError, match="years start in another month"):
        fit("y ~ 1", data).forecast(pd.DataFrame({"t": ["2020 Q1"]}))


@pytest.mark.parametrize(
    ("freq", "last", "h", "end"),
    [
        ("D", "2023-01-31", "1 month", "2023-02-28"),
        ("D", "2023-02-28", "1 month", "2023-03-31"),
        ("D", "2023-01-30", "1 month", "2023-02-28"),
        ("D", "2023-12-31", "1 year", "2024-12-31"),
        ("B", "2022-04-29", "1 month", "2022-05-31"),
        ("h", "2023-01-31 23:00", "1 quarter", "2023-04-30 23:00"),
    ],
)
def test_a_horizon_in_months_is_the_calendars(freq, last, h, end):
    data = dated(list(pd.date_range(end=last, periods=60, freq=freq)))
    assert fit("y ~ 1", data).forecast(h=h).to_frame()["t"].iloc[-1] == new_data(data, h).index[-1] == pd.Timestamp(end)


def test_origins_a_month_apart_end_with_their_months():
    data = dated(pd.date_range("2023-01-01", "2023-06-30"))
    for settings in ({"init": "2 months"}, {"origins": 4}, {"window": "2 months"}):
        table = cross_validate(data, tslm.MEAN("y"), step="1 month", h="1 month", **settings).total().to_frame()
        assert table[".n"].tolist()[:4] == [31, 30, 31, 30]
    close(table[".mean"][3] / 30, data["y"][data["t"].dt.month.isin([4, 5])].mean())


def test_a_monthly_wave_and_lag_follow_the_month():
    days = pd.date_range("2019-01-01", "2021-12-31")
    data = dated(days)
    turns = 2 * np.pi * (days.day - 1) / days.days_in_month
    close(columns('fourier("month", K = 1)', data).T, [np.cos(turns), np.sin(turns)])
    for months in (1, 12):
        earlier = data.set_index("t")["y"].reindex(days - pd.DateOffset(months=months))
        close(columns(f'lag(y, "{months} months")', data).iloc[:, 0], earlier)


def test_weekly_seasons_follow_the_year():
    days = pd.date_range("2015-01-05", periods=400, freq="W-MON")
    for data in (dated(days), dated(days.to_period("W")), dated((days - pd.Timedelta(days=1)).to_period("W-SAT"))):
        close(columns("season()", data).to_numpy().argmax(axis=1), np.minimum(days.isocalendar().week, 52) - 1)
        close(columns("fourier(K = 2)", data), columns("fourier(365.25 / 7, K = 2)", data))


@pytest.mark.parametrize("term", ['holiday("US")', "easter()", "trading_days()"])
def test_a_weekly_date_may_start_or_end_its_week(term):
    with pytest.raises(DataError, match=r'"W-SAT"\) if it starts there.*"W-SUN"\) if it ends'):
        fit(f"y ~ {term}", dated(pd.date_range("2015-01-04", periods=104, freq="7D")))


def test_the_days_of_a_week_or_quarter_that_says_where_it_ends():
    sundays = pd.date_range("2015-03-01", periods=10, freq="7D")  # Easter was the sixth
    for freq in ("W-SAT", "W-SUN"):
        assert columns("easter()", dated(sundays.to_period(freq))).iloc[:, 0].argmax() == 5
    close(columns("easter()", dated(pd.date_range("2016-01-31", periods=4, freq="QE-JAN"))).iloc[:, 0], [0, 1, 0, 0])


def test_the_year_of_a_week_is_isos():
    weeks = dated(pd.period_range("2019-12-23", periods=3, freq="W"))
    close(columns('year() + I(trend() * year(yearweek("2020 W01")))', weeks).iloc[:2].T, [[2019, 2020], [2020, 4040]])


def test_one_shop_shut_among_open_ones_is_pointed_out():
    data = pd.concat(
        [shop().assign(id="shut"), dated(pd.date_range("2024-01-01", "2024-03-30")).drop(9).assign(id="open")]
    )
    with one_warning(
        "2 rows .the first is 2024-03-31 in the series id=shut. on weekdays that the series has never had"
    ):
        fit("y ~ trend()", data).forecast(h=14)
