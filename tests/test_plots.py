import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import tslm
from tests.helpers import close, dated, fit, future, means, monthly, one_warning, panel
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
