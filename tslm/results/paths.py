"""The table of simulated paths."""

import zlib

import numpy as np
import pandas as pd

from tslm import limits
from tslm.projection.method import Method
from tslm.projection.parts import forecast_part
from tslm.projection.plan import Plan
from tslm.projection.simulate import Simulation
from tslm.results.tables import Piece, assemble


def paths(plan: Plan, method: Method, partial: bool) -> pd.DataFrame:
    times = method.times
    # The partitions of a larger fit get one seed, and must not all draw the same numbers.
    place = zlib.crc32(plan.keys.describe(0).encode()) if partial and plan.keys.size else 0
    limits.check_rows(
        times * sum(int(each.future.asked.counts.sum()) for each in plan.targets), "Lower `times` or `h`."
    )
    pieces = []
    for number, target in enumerate(plan.targets):
        part = forecast_part(target, plan.keys, Method())  # for its checks and warnings
        values = target.future.asked.blank(times)
        df = method.student_df(target.fitted.estimate["df"])
        simulation = Simulation(
            target.fitted, target.future, times, (method.seed, number, place), method.bootstrap, df, independent=True
        )
        for rows, samples in simulation():
            values[rows] = samples
        columns = {".rep": np.tile(np.arange(1, times + 1), len(values)), ".sim": values.ravel()}
        calendar = target.future.asked.panel.calendar
        pieces.append(Piece(target.fitted, columns, part.counts * times, part.steps.repeat(times), calendar))
    return assemble(plan.keys, pieces)
