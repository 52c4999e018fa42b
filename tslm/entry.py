"""The calls that start from data. Only these ask whether a frame is Dask's."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from tslm.backtest import Backtest
from tslm.calls import public
from tslm.contract.spec import Spec, named_specs
from tslm.data.arrange import arrange
from tslm.data.frames import Frame, is_dask, open_frame
from tslm.data.panel import build_panel
from tslm.data.schema import Schema
from tslm.data.verbs import next_times
from tslm.errors import TSLMError
from tslm.fit import Fit, fit_frame
from tslm.forecast import Forecast
from tslm.forecasting.method import read_method


@public
def model(data: Any, *specs: Spec, index: Any = None, key: Any = None, freq: Any = None, **named: Spec) -> Fit:
    """Fit every model to every series.

    Args:
        data: A tsibble, or a flat pandas, polars, Arrow or Dask frame.
        *specs: Models, which get their own text as their name.
        index: The time column of a flat frame. It can be left out if only one column holds dates or Periods.
        key: The column, or list of columns, that tells a flat frame's series apart.
        freq: The times that can occur, in place of those that the data show: a pandas frequency or offset, such as
            `"D"`, `"SMS"` or a `CustomBusinessDay`, or the step of whole numbers.
        **named: Models by name.
    """
    if isinstance(data, Spec):
        raise TSLMError('The data come first: model(data, TSLM("y ~ trend()")).')
    return _run(fit_frame, data, index, key, freq, named_specs(specs, named))


@public
def cross_validate(
    data: Any,
    *specs: Spec,
    init: int | str | None = None,
    origins: int | None = None,
    step: int | str = 1,
    h: int | str = 1,
    window: int | str | None = None,
    reestimate: bool = True,
    predictors: Sequence[Spec] = (),
    approx_normal: bool | None = None,
    bootstrap: bool = False,
    times: int = 5000,
    seed: int | None = None,
    index: Any = None,
    key: Any = None,
    freq: Any = None,
    **named: Spec,
) -> Forecast:
    """Forecast from many origins, each time from a fit to the data before it.

    Predictors take their observed values, unless they are in `predictors`. The result has the columns
    `.id`, which numbers the origins, and `h`. Judge it with `.accuracy(data)`.

    Args:
        data: A tsibble, or a flat frame with `index` and `key`.
        *specs: Models, which get their own text as their name.
        init: The first training length, counted from each series' start. The origins run to each series' end.
        origins: Instead of `init`: this many last origins that leave `h` steps, the same dates for all series.
        step: The steps between origins.
        h: The steps to forecast from each.
        window: Train on only this many latest steps. Alone, it is also `init`.
        reestimate: False to estimate at each series' first origin only, and go on from there as `refit()` does.
        predictors: As in `Fit.forecast()`. They are forecast from each origin, which makes the backtest ex ante.
        approx_normal: As in `Fit.forecast()`.
        bootstrap: As in `Fit.forecast()`.
        times: As in `Fit.forecast()`.
        seed: As in `Fit.forecast()`.
        index: The time column of a flat frame.
        key: The key columns of a flat frame.
        freq: The times that can occur, as in `model()`.
        **named: Models by name.
    """
    if (init is not None and origins is not None) or init is origins is window is None:
        raise TSLMError("Give either `init`, the first training length, or `origins`, the number of last origins.")
    backtest = Backtest(
        init, origins, step, h, window, bool(reestimate), predictors, read_method(approx_normal, bootstrap, times, seed)
    )
    return _run(backtest.run, data, index, key, freq, named_specs(specs, named))


@public
def new_data(data: Any, n: int | str = 1, *, index: Any = None, key: Any = None, freq: Any = None) -> pd.DataFrame:
    """The next `n` times of each series, as a tsibble with no columns. `n` may be a span such as `"2 years"`."""
    return _run(functools.partial(_next_times, n=n), data, index, key, freq, {})


def _next_times(frame: Frame, specs: Mapping[str, Spec], schema: Schema | None = None, *, n: Any) -> pd.DataFrame:
    return next_times(build_panel(arrange(frame), (), schema.calendar if schema else None), n)


def _run(job: Callable[..., Any], data: Any, index: Any, key: Any, freq: Any, specs: Mapping[str, Spec]) -> Any:
    """`job(frame, specs)` here, or lazily on each partition, where it is also given the schema of them all."""
    if is_dask(data):
        from tslm.distributed.start import distribute

        return distribute(job, data, index, key, freq, specs)
    return job(open_frame(data, index, key, freq), specs)
