"""Calendars drawn at random. The forecast's times must be the true next ones, or the call must be refused."""

import warnings

import numpy as np
import pandas as pd
import pytest

import tslm
from tests.helpers import dated

ZONES = [None, None, "Europe/London", "America/New_York", "Australia/Melbourne", "Asia/Kolkata"]
AHEAD = 20


def start(rng):
    return pd.Timestamp("2015-01-01") + pd.Timedelta(days=int(rng.integers(3000)))


def zoned(times, rng):
    zone = ZONES[rng.integers(len(ZONES))]
    return times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")


def open_days(rng):
    return rng.permutation(7)[: rng.integers(2, 8)]


def weekly_pattern(rng):
    days = pd.date_range(start(rng), periods=rng.integers(120, 800))
    days = days[days.day_of_week.isin(open_days(rng))]
    return days.to_period("D") if rng.random() < 0.2 else zoned(days + pd.Timedelta(hours=9 * rng.integers(2)), rng)


def opening_hours(rng):
    """Overnight too, and in zones, where that may include the hour that the clocks skip or repeat."""
    zone, freq = ZONES[rng.integers(len(ZONES))], rng.choice(["15min", "30min", "h"])
    first = start(rng) + pd.Timedelta(hours=rng.integers(24))
    clock = pd.date_range(first, first + pd.Timedelta(days=rng.integers(50, 200)), freq=freq, tz="UTC")
    clock = clock.tz_convert(zone)
    hours = (clock.hour - rng.integers(24)) % 24
    length = np.where(clock.day_of_week == 5, rng.integers(3, 12), 11)
    return clock[(hours < length) & clock.day_of_week.isin(open_days(rng))]


def local_hours(rng):
    return zoned(pd.date_range(start(rng), periods=rng.integers(60, 1500), freq=f"{rng.choice([2, 3, 6, 12])}h"), rng)


def elapsed_time(rng):
    freq = rng.choice(["10min", "30min", "h"])
    times = pd.date_range(start(rng), periods=rng.integers(60, 6000), freq=freq, tz="UTC")
    return times.tz_convert(ZONES[rng.integers(len(ZONES))])


def periods(rng):
    freq = rng.choice(["Q-MAR", "Q-JAN", "Q", "Y-JUN", "M", "W", "W-SAT", "D", "h"])
    stride = int(rng.choice([1, 1, 2, 3, 4]))
    return pd.period_range("1900-01-01", periods=stride * rng.integers(45, 80), freq=freq)[::stride]


def offsets(rng):
    names = ["W-FRI", "W-SUN", "2W-MON", "MS", "ME", "BMS", "BME", "QS", "QE-JAN", "BQE", "WOM-2TUE", "B"]
    return pd.date_range(
        start(rng),
        periods=rng.integers(50, 200),
        freq=rng.choice([*names, pd.offsets.LastWeekOfMonth(weekday=4), "SMS", "2B", "bh"]),
    )


def hard_offsets(rng):
    holidays = pd.date_range("2015-01-01", "2030-01-01")[rng.integers(5000, size=150)]
    freq = [
        pd.offsets.CustomBusinessDay(holidays=holidays),
        pd.offsets.CustomBusinessDay(3, weekmask="Sun Mon Tue Wed Thu", holidays=holidays),
        pd.offsets.CustomBusinessHour(start="09:30", end="16:30", holidays=holidays),
        pd.offsets.BusinessHour(2, start=["08:00", "14:00"], end=["12:00", "18:00"]),
        pd.offsets.CustomBusinessMonthEnd(holidays=holidays),
        pd.offsets.SemiMonthEnd(),
        pd.offsets.FY5253Quarter(weekday=5, startingMonth=1),
        pd.DateOffset(months=2),
    ][rng.integers(8)]
    return pd.date_range(start(rng).replace(day=3), periods=rng.integers(24, 60), freq=freq)


def four_four_five(rng):
    weeks = np.resize(rng.permutation([4, 4, 5]), rng.integers(28, 90))
    return start(rng) + pd.to_timedelta(7 * weeks.cumsum(), "D")


def spoiled(times, rng):
    """A few of the earlier times absent and, where they are a week or more apart, a few moved by a day or two."""
    times = pd.Series(times)
    if times.dtype.kind == "M" and times.diff().min() >= pd.Timedelta(days=7):
        chosen = rng.integers(len(times), size=rng.integers(3))
        times.iloc[chosen] += pd.to_timedelta(rng.choice([-2, -1, 1], len(chosen)), "D")
    return times.drop(rng.integers(len(times) - 1, size=rng.integers(1 + len(times) // 20)))


def next_times(times, freq=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tslm.TSLMWarning)
        fit = tslm.TSLM("y ~ trend()").fit(dated(times), "t", freq=freq)
        assert fit.augment()["t"].tolist() == times.tolist()
        return fit.forecast(h=AHEAD).to_frame()["t"].tolist()


@pytest.mark.parametrize(
    ("draw", "most_refused"),
    [
        (weekly_pattern, 0.05),
        (opening_hours, 0.05),
        (local_hours, 0.05),
        (elapsed_time, 0),
        (periods, 0),
        (offsets, 0.25),
        (four_four_five, 1),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_the_next_times_are_true_or_refused(draw, most_refused, seeds=60):
    refused = 0
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        times = draw(rng)
        try:
            assert next_times(spoiled(times[:-AHEAD], rng)) == times[-AHEAD:].tolist(), seed
        except tslm.DataError as error:
            assert "freq=" in str(error)
            refused += 1
    assert refused <= most_refused * seeds


@pytest.mark.parametrize("draw", [offsets, hard_offsets], ids=lambda each: each.__name__)
def test_a_declared_calendar_is_followed(draw, seeds=40):
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        times = draw(rng)
        known = pd.Series(times[:-AHEAD])
        assert next_times(known.drop(rng.integers(1, len(known), size=2) - 1), times.freq) == times[-AHEAD:].tolist()
        indexed = dated(known).drop(columns="t").set_axis(times[:-AHEAD])
        assert tslm.new_data(indexed, AHEAD).index.tolist() == times[-AHEAD:].tolist(), seed


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("freq", ["D", "h"])
def test_times_absent_at_random_leave_the_step_alone(freq, share, seeds=40):
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        times = pd.date_range(start(rng), periods=rng.integers(300, 1500), freq=freq)
        kept = pd.Series(times[rng.random(len(times)) < share])
        assert next_times(kept) == pd.date_range(kept.iloc[-1], periods=AHEAD + 1, freq=freq)[1:].tolist(), seed
