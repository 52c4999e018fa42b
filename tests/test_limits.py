"""Past a limit the refusal comes before the memory is asked for."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
import numpy as np, pandas as pd, tslm
from tslm import TSLM
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

dates = pd.date_range("2020-01-01", periods=40, unit="s")
days = pd.DataFrame({"id": np.arange(500).repeat(40), "t": np.tile(dates, 500)})
days["y"] = np.sin(days.index) + 2
one = days.head(40).drop(columns="id")
fit, single = TSLM("log(y) ~ trend()").fit(days, key="id"), TSLM("y ~ lag(y)").fit(one)
long = pd.DataFrame({"t": range(100_000), "y": 1.0})
far = pd.DataFrame({"t": np.array(["9999-01-01"], "M8[s]")})
for call in [
    lambda: single.forecast(h=10**9),
    lambda: single.forecast(h="1000000 years"),
    lambda: single.forecast(far),
    lambda: fit.forecast(h=900_000),
    lambda: fit.generate(h=100, times=100_000),
    lambda: single.forecast(bootstrap=True, times=10**9),
    lambda: single.forecast(h=1000, bootstrap=True, times=10**6),
    lambda: fit.forecast().total(times=10**9),
    lambda: tslm.new_data(one, 10**12),
    lambda: tslm.fill_gaps(days, "9999-01-01", key="id"),
    lambda: tslm.stretch_tsibble(long, index="t"),
    lambda: tslm.cross_validate(long, TSLM("y"), init=1, h=10**5, index="t"),
    lambda: TSLM("y ~ factor(t)").fit(long, "t"),
]:
    try:
        call()
    except tslm.TSLMError as error:
        print("limit" in str(error))

jitter = days.assign(t=days["t"].dt.as_unit("ns") + pd.to_timedelta(days.index, "ns"))
stray = days.assign(t=days["t"].mask(days.index % 40 == 39, far["t"][0]))
for data in (jitter, stray):
    model = TSLM("y ~ trend()").fit(data, key="id")
    print(len(model.augment()) == len(model.forecast(data).hilo()) == 40 * len(model.accuracy()))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_refusals_fit_in_two_gigabytes():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == ["True"] * 15


def test_heavy_libraries_load_only_when_used():
    code = (
        "import sys; from tslm import *; print(*(m for m in ('matplotlib', 'scipy', 'lark', 'dask', "
        "'tqdm') if m in sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
