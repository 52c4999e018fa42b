"""Zoned times: days follow the local clock, counts of steps are elapsed time, and instants are instants."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import close, dated, fit, means
from tslm import MEAN, SNAIVE, TSLM, cross_validate, filter_index


def hours(first, end, zone="Europe/London"):
    return pd.date_range(first, end, freq="h", tz=zone, inclusive="left")


def column(term, data):
    return fit(f"y ~ 0 + {term}", data).model_matrix().iloc[:, -1]


@pytest.mark.parametrize(("end", "length"), [("2024-10-27", 49), ("2024-03-31", 47)])
@pytest.mark.parametrize(
    "spec", [TSLM("y ~ season()"), TSLM("y ~ fourier(K = 12)"), TSLM('y ~ lag(y, "1 week")'), SNAIVE("y")], ids=str
)
def test_the_peak_stays_at_eight(spec, end, length):
    times = hours("2023-09-01", end)
    table = spec.fit(pd.DataFrame({"t": times, "y": 100.0 * (times.hour == 8)})).forecast(h="2 days").to_frame()
    assert len(table) == length
    close(table[".mean"], 100.0 * (table["t"].dt.hour == 8))


def test_a_count_of_steps_is_elapsed_time():
    data = dated(hours("2024-03-20", "2024-04-10"))
    utc = data.assign(t=data["t"].dt.tz_convert("UTC"))
    close(fit("y ~ season(24) + lag(y, 24)", data).tidy(), fit('y ~ season() + lag(y, "1 day")', utc).tidy())


def test_a_days_lag_of_a_category_and_a_days_difference():
    times = hours("2024-10-25", "2024-10-30")
    data = dated(times).assign(x=times.hour + 100.0 * times.day, part=np.where(times.hour < 12, "am", "pm"))
    close(column('difference(x, "1 day")', data)[24:], 100)
    close(column('lag(part, "1 day")', data)[24:], times.hour[24:] >= 12)


def test_intervals_widen_by_whole_local_days():
    table = SNAIVE("y").fit(dated(hours("2024-09-01", "2024-10-26"))).forecast(h="3 days").hilo(95)
    width = table["95%_upper"] - table[".mean"]
    close((width / width[0]) ** 2, table["t"].dt.day - 25)


def test_a_day_ahead_needs_no_future_values_of_a_days_lag():
    data = dated(hours("2024-03-01", "2024-10-27")).assign(x=lambda frame: np.cos(frame.index))
    assert np.isfinite(means(fit('y ~ lag(x, "1 day")', data).forecast(h="1 day"))).sum() == 25


def test_origins_stay_at_midnight():
    data = dated(hours("2024-10-15", "2024-11-05"))
    for settings in ({"init": "6 days"}, {"origins": 5}):
        table = cross_validate(data, MEAN("y"), step="3 days", h="1 day", **settings).total().to_frame()
        assert set(table["t"].dt.hour) == {0}
        assert table[".n"].tolist() == [24 + (day == 27) for day in table["t"].dt.day]


def test_steps_of_three_hours_keep_to_the_clock_that_they_have():
    local = pd.date_range("2024-03-20", "2024-04-15", freq="3h").tz_localize("Australia/Melbourne")
    elapsed = pd.date_range("2024-03-20", "2024-04-15", freq="3h", tz="UTC").tz_convert("Australia/Melbourne")
    for times in (local, elapsed):
        for known in (40, 180):
            ahead = fit("y ~ 1", dated(times[:known])).forecast(h=len(times) - known)
            assert ahead.to_frame()["t"].tolist() == times.tolist()[known:]


def test_zoned_times_compare_as_instants():
    times = pd.date_range("2021-10-30 22:00", periods=6, freq="h", tz="Europe/London")  # 01:00 comes twice
    data = dated(times).assign(other=times[4].tz_convert("Asia/Tokyo"))
    for term in ('spike(ymd_hms("2021-10-31 01:00:00"))', 'I(t == ymd_hms("2021-10-31 01:00:00"))', "I(t == other)"):
        close(column(term, data), [0, 0, 0, 0, 1, 0])
    close(column('I(t > "2021-10-31 01:30")', data), [0, 0, 0, 0, 1, 1])


def test_an_instant_names_the_local_day():
    data = dated(pd.date_range("2021-06-01", periods=9, tz="Australia/Sydney"))
    assert column('spike(ymd_hms("2021-06-03 14:00:00"))', data).argmax() == 3
    assert len(filter_index(data, end=pd.Timestamp("2021-06-03 14:00", tz="UTC"))) == 4
