"""Whole paths of every series, in which those with the same number belong together."""

from collections.abc import Iterator, Sequence

import numpy as np

from tslm.arrays import Array, weighted_mean
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.forecasting.draws import Use, random_field
from tslm.forecasting.method import Method
from tslm.forecasting.predictions import centres_and_spreads
from tslm.forecasting.profiles import all_profiles
from tslm.forecasting.request import ModelRequest
from tslm.forecasting.simulation import Simulation


def joint_paths(requests: Sequence[ModelRequest], method: Method) -> Iterator[Array]:
    """For each request, (row, path)."""
    profiles = iter(all_profiles([member for each in requests for member, _ in each.envelope.members]))
    for each in requests:
        future, members = method.applied_to(each.future), each.envelope.members
        simulations = [Simulation(member, future, method, next(profiles)) for member, _ in members]
        if len(members) > 1:
            yield _blended(members, simulations, future, method)
            continue
        values = future.asked.blank(method.times)
        for rows, samples in simulations[0]():
            values[rows] = samples
        yield values


def _blended(
    members: Sequence[tuple[Envelope, Array]], simulations: Sequence[Simulation], future: Future, method: Method
) -> Array:
    """Each path follows one member's errors, in standard deviations, and has the combination's value for those.

    The mean of the members' own paths would be narrower than the combination's intervals.
    """
    asked, uniform = future.asked, random_field(method, Use.MEMBER, np.zeros(1, int), 1, slice(0, method.times))[0]
    weights = np.array([each.repeat(asked.counts) for _, each in members])[..., None]
    spreads = [[each[:, None] for each in centres_and_spreads(member, future)] for member, _ in members]
    scores = asked.blank(method.times)
    for simulation, (centre, sd), before in zip(simulations, spreads, weights.cumsum(axis=0) - weights):
        for outlook, rows, chunks in simulation.transformed():
            errors = np.hstack([outlook.batch.listed(each) for each in chunks]) - centre[rows]
            own = np.where(sd[rows] == 0, 0, errors / sd[rows])
            followed = ~np.isnan(own) & ((uniform >= before[rows]) | np.isnan(scores[rows]))
            scores[rows] = np.where(followed, own, scores[rows])
    transforms = (future.transform_of_rows(member.data) for member, _ in members)
    return weighted_mean(
        [transform.inverse(centre + sd * scores, centre) for transform, (centre, sd) in zip(transforms, spreads)],
        weights,
    )
