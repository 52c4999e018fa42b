"""The table of simulated paths."""

import zlib

import numpy as np
import pandas as pd

from tslm import limits
from tslm.forecasting.method import Method
from tslm.forecasting.predictions import predict
from tslm.forecasting.request import Request
from tslm.forecasting.simulation import Simulation
from tslm.tables.assembly import ModelRows, assemble


def paths(request: Request, method: Method) -> pd.DataFrame:
    times, keys = method.times, request.keys
    limits.check_rows(
        times * sum(int(each.future.asked.counts.sum()) for each in request.models), "Lower `times` or `h`."
    )
    blocks = []
    for number, each in enumerate(request.models):
        envelope, asked = each.envelope, each.future.asked
        predict(each, keys, Method())  # for its checks and warnings
        # The partitions of a larger fit get one seed, and must not all draw the same numbers.
        place = zlib.crc32(keys.describe(0).encode()) if envelope.data.schema.partial else 0
        values = asked.blank(times)
        for rows, samples in Simulation(
            envelope, method.applied_to(each.future), method, independent=True, stream=(number, place)
        )():
            values[rows] = samples
        columns = {".rep": np.tile(np.arange(1, times + 1), len(values)), ".sim": values.ravel()}
        blocks.append(
            ModelRows(envelope, columns, asked.counts * times, asked.steps().repeat(times), asked.panel.calendar)
        )
    return assemble(keys, blocks)
