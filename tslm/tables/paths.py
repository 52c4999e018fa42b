"""The table of simulated paths."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tslm import limits
from tslm.forecasting.method import Method
from tslm.forecasting.paths import joint_paths
from tslm.forecasting.predictions import predict
from tslm.forecasting.request import Request
from tslm.tables.assembly import ModelRows, assemble


def paths(request: Request, method: Method) -> pd.DataFrame:
    times, keys = method.times, request.keys
    limits.check_rows(
        times * sum(int(each.future.asked.counts.sum()) for each in request.models), "Lower `times` or `h`."
    )
    for each in request.models:
        predict(replace(each, unknown=None), keys, Method())  # for its checks and warnings
    blocks = []
    for each, values in zip(request.models, joint_paths(request.models, method)):
        envelope, asked = each.envelope, each.future.asked
        columns = {".rep": np.tile(np.arange(1, times + 1), len(values)), ".sim": values.ravel()}
        blocks.append(
            ModelRows(envelope, columns, asked.counts * times, asked.steps().repeat(times), asked.panel.calendar)
        )
    return assemble(keys, blocks)
