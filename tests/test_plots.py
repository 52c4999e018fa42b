import functools
import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import tslm
from tests.helpers import beer, close, dated, fit, future, load, means, monthly, one_warning, panel
from tests.test_calendar import CALENDARS
from tslm import TSLM


def texts(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return [each.get_text() for each in figure.findobj(Text) if each.get_text()]


def test_a_forecast_shows_history_mean_and_bands():
    data, settings = monthly(), dict(matplotlib.rcParams)
    forecast = fit("y ~ trend()", data).forecast(h=6)
    figure = forecast.plot(data, title="Sales")
    axes, table = figure.axes[0], forecast.hilo()
    close(np.concatenate([line.get_ydata() for line in axes.lines]), [*means(forecast), *data["y"]])
    close(
        [band.get_paths()[0].vertices[:, 1].max() for band in axes.collections], table[["95%_upper", "80%_upper"]].max()
    )
    assert {"Sales", "t", "y", "2012", "80% interval", "95% interval"} <= set(texts(figure))
    assert dict(matplotlib.rcParams) == settings
    assert not plt.get_fignums()


def test_one_step_has_error_bars():
    forecast = fit("y ~ trend()").forecast(h=1)
    bars = forecast.plot(level=95).axes[0].collections[0].get_segments()[0]
    close(bars[:, 1], forecast.hilo(95).iloc[0, -2:])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    ["mid-month", "every fourth year", "weekly periods", "weekdays", "hours as summer ends", "periods before 1677"],
)
def test_every_calendar_has_its_times_on_the_axis(name):
    data = dated(CALENDARS[name][0])
    whole = data["t"].dt.to_timestamp() if name == "weekly periods" else data["t"]
    if name == "periods before 1677":
        whole = pd.Series(np.arange("1500-01", "1505-01", dtype="M8[M]").astype("M8[s]"))
    shown = whole if name == "every fourth year" else whole.dt.tz_localize(None)
    figure = fit("y ~ trend()", data[:-3]).forecast(h=3).plot(data)
    forecast, history = figure.axes[0].lines
    assert (history.get_xdata() == shown.to_numpy()).all() and (forecast.get_xdata() == shown.to_numpy()[-3:]).all()
    assert any(str(data["t"].iloc[0])[:2] in text for text in texts(figure))


def test_names_are_text_and_all_reach_the_legend():
    odd = r"$\frac$ _cost"
    data = panel(2).rename(columns={"y": odd}).replace({"id": {"s00": odd}, "kind": {"a": odd}})
    response = odd.replace("\\", "\\\\")
    model = tslm.model(data, key="id", **{name: TSLM(f"`{response}` ~ kind") for name in ("_a", odd)})
    plans = tslm.scenarios({name: future(data).assign(kind="b") for name in ("$_$", "up")})
    assert {"$_$, _a", f"up, {odd}"} <= set(texts(model.forecast(plans).plot(data, fitted=True, title="$^$")))
    for figure in (model.plot_fitted(), model.plot_residuals("predictors"), tslm.autoplot(data, odd, key="id")):
        assert odd in texts(figure)


def test_residuals_against_fitted_values_predictors_and_seasons():
    data = monthly()
    model = fit("log(y) ~ trend() + x + kind", data)
    table = model.augment()

    def medians(axes):
        return [line.get_ydata()[0] for line in axes.lines if line.get_linewidth() == 1.6]

    close(model.plot_residuals("fitted").axes[0].lines[0].get_xydata(), table[[".fitted", ".innov"]])
    by_x, by_kind = model.plot_residuals("predictors").axes
    close(by_x.lines[0].get_xydata().T, [data["x"], table[".innov"]])
    close(medians(by_kind), table[".innov"].groupby(data["kind"]).median())
    seasons = model.plot_residuals("season")
    close(medians(seasons.axes[0]), table[".innov"].groupby(data["t"].dt.month).median())
    assert {"Innovation residuals", "Jan", "Dec"} <= set(texts(seasons))
    close(model.plot_fitted("actual").axes[0].lines[0].get_xydata(), table[["y", ".fitted"]])


def test_the_residual_plot_shows_the_innovations_and_their_acf():
    model = fit("log(y) ~ trend()")
    over_time, correlations, _ = model.plot_residuals(lag=7).axes
    close(over_time.lines[0].get_ydata(), model.residuals()[".resid"])
    close([bar[1, 1] for bar in correlations.collections[0].get_segments()], model.acf(7)["acf"])


def test_past_twelve_series_the_plot_says_so():
    data = panel(14)
    model = fit("y ~ trend()", data)
    for call in (
        lambda: model.forecast().plot(data),
        lambda: model.plot_fitted("actual"),
        lambda: tslm.autoplot(data, key="id"),
    ):
        with one_warning("first 12 of 14"):
            figure = call()
        assert 12 in (len(figure.axes), len(figure.axes[0].lines))
        assert "The first 12 of 14 series" in [each.get_text() for each in figure.findobj(Text)]


def test_drawing_on_the_users_axes():
    figure, axes = plt.subplots()
    assert tslm.autoplot(monthly(), "log(y)", ax=axes) is figure
    close(axes.lines[0].get_ydata(), np.log(monthly()["y"]))
    with pytest.raises(tslm.TSLMError, match="3 panels"):
        fit("y ~ x").plot_residuals(ax=axes)
    plt.close(figure)


def test_totals_are_drawn_beside_whole_periods_of_history():
    data = monthly(47, start="2010-02")
    history = fit("y ~ trend()", data).forecast(h=24).total("year").plot(data).axes[0].lines[-1]
    close(history.get_ydata(), data.groupby(data["t"].dt.year)["y"].sum()[1:])


def test_max_series_raises_the_limit_and_facets_give_panels():
    olympics = load("olympic_running")
    model = TSLM("Time ~ trend()").fit(olympics)
    for plot in (model.plot_fitted, model.forecast(h=1).plot, functools.partial(tslm.autoplot, olympics, facet=True)):
        assert len(plot(max_series=14).axes) == 14
    figure = tslm.autoplot(olympics, "Time", facet="Length", max_series=20)
    assert [axes.get_title() for axes in figure.axes][:2] == ["Length 100", "Length 200"]
    close(figure.axes[1].lines[1].get_ydata(), olympics.loc[(200, "women"), "Time"])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["men", "women"]


def test_a_fits_table_plots_without_names():
    model = tslm.model(load("aus_airpassengers"), line=TSLM("Passengers ~ trend()"), mean=TSLM("Passengers ~ 1"))
    lines = tslm.autoplot(model.augment(), ".resid").axes[0].lines
    close(lines[1].get_xydata(), model["mean"].augment()[["Year", ".resid"]])


def test_axes_are_easy_to_read():
    days = dated(pd.date_range("2014-01-01", "2014-01-31"))
    shown = texts(tslm.autoplot(days, "y * 1e6"))
    assert {"Jan 2014", "20M"} <= set(shown) and not {"2014-Feb", "1e7"} & set(shown)
    wandering = fit("y ~ 1", monthly(100).assign(y=np.arange(100.0)))
    assert wandering.plot_residuals().axes[1].get_ylim()[0] < -0.196


def test_fitted_values_by_season():
    model = TSLM("Beer ~ trend() + season()").fit(beer())
    figure = model.plot_fitted("actual", by="season")
    close(figure.axes[0].lines[3].get_xydata(), model.augment()[["Beer", ".fitted"]][3::4])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["Q1", "Q2", "Q3", "Q4"]


def test_the_acf_plot_shows_the_tables():
    data = panel(2)
    line, *bars = tslm.plot_acf(data, "log(y)", 9, key="id").axes[3:]
    second = data[data["id"] == "s01"]
    close(line.lines[0].get_ydata(), np.log(second["y"]))
    for axes, table in zip(bars, (tslm.ACF, tslm.PACF)):
        close([bar[1] for bar in axes.collections[0].get_segments()], table(second, "log(y)", 9))


@pytest.mark.parametrize(
    ("times", "period", "cycle", "season"),
    [
        (pd.period_range("2010-05", periods=40, freq="M"), None, lambda t: t.year, lambda t: t.month),
        (
            pd.period_range("2010-05", periods=40, freq="M"),
            6,
            lambda t: t.year * 2 + (t.month > 6),
            lambda t: (t.month - 1) % 6,
        ),
        (
            pd.date_range("2019-11-04", periods=40, freq="7D"),
            None,
            lambda t: t.isocalendar().year,
            lambda t: t.isocalendar().week,
        ),
        (pd.bdate_range("2020-01-01", periods=40), None, lambda t: t.isocalendar().week, lambda t: t.day_of_week),
        (pd.date_range("2020-01-09", periods=60), "month", lambda t: t.month, lambda t: t.day),
        (pd.date_range("2021-03-26", periods=99, freq="h", tz="Europe/Paris"), None, lambda t: t.day, lambda t: t.hour),
    ],
)
def test_seasons_follow_the_calendar(times, period, cycle, season):
    data = dated(times)
    lines = tslm.plot_season(data, "y", period).axes[0].collections[0].get_segments()
    for line, (_, values) in zip(lines, data["y"].groupby(cycle(data["t"].dt)), strict=True):
        close(line[:, 1], values)
    panels = tslm.plot_subseries(data, "y", period).axes
    for axes, (_, values) in zip(panels, data["y"].groupby(season(data["t"].dt)), strict=True):
        close(axes.lines[0].get_ydata(), values)
        close(axes.lines[1].get_ydata(), values.mean())
        assert axes.get_ylim()[0] < data["y"].min() < data["y"].max() < axes.get_ylim()[1]


def test_lags_and_pairs():
    data = monthly().drop(index=20)
    y = data.set_index("t")["y"]
    januaries = tslm.plot_lags(data, "y", [1, 4]).axes[1].lines[0].get_xydata()
    close(januaries, np.column_stack([y.shift(4, "M").reindex(y.index), y])[y.index.month == 1])
    assert len(tslm.plot_lags(data).axes) == 9
    pairs = tslm.plot_pairs(data)
    close(pairs.axes[6].lines[0].get_xydata(), data[["y", "z"]])
    assert f"r = {data['y'].corr(data['x']):.3f}" in texts(pairs)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tslm.plot_season(load("guinea_rice")), "1 year have no seasons"),
        (lambda: tslm.plot_subseries(monthly(), "y", "week"), "no seasons within 'week'"),
        (lambda: tslm.plot_season(monthly(), "y", 2.5), "must be a span"),
        (lambda: tslm.plot_acf(monthly(), ["y", "x"]), "one column"),
        (lambda: tslm.plot_lags(monthly(), "y", 10**9), "limit is 400"),
        (lambda: tslm.plot_pairs(monthly(), "y"), "two or more"),
        (lambda: tslm.autoplot(panel(), key="id", facet="kind"), "not a key"),
        (lambda: tslm.autoplot(monthly(), max_series=0), "at least 1"),
        (lambda: fit("y ~ x").plot_fitted(by="season"), "actual"),
    ],
)
def test_bad_requests_are_named(call, message):
    with pytest.raises(tslm.TSLMError, match=message):
        call()
