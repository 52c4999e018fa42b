"""Whole paths of every series, in which those with the same number belong together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tslm.arrays import Array, weighted_mean
from tslm.contract.envelope import Envelope
from tslm.contract.future import Future
from tslm.distributions import Scored
from tslm.forecasting.draws import Use, random_field
from tslm.forecasting.method import Method
from tslm.forecasting.predictions import centres_and_spreads, marginal
from tslm.forecasting.profiles import all_profiles
from tslm.forecasting.request import ModelRequest
from tslm.forecasting.simulation import Simulation


def joint_paths(requests: Sequence[ModelRequest], method: Method) -> Iterator[Array]:
    """For each request, (row, path)."""
    profiles = iter(all_profiles([member for each in requests for member, _ in each.envelope.members]))
    for each in requests:
        yield model_paths(replace(each, future=method.applied_to(each.future)), method, profiles)


def model_paths(request: ModelRequest, method: Method, profiles: Iterator[Array]) -> Array:
    """Takes the profiles of each of the model's members.

    A combination's path follows one member's errors, as Normal scores, and has the combination's value for those. The
    mean of the members' own paths would be narrower than its intervals.
    """
    future, members, asked = request.future, request.envelope.members, request.future.asked

    def simulated(member: Envelope) -> Array:
        values = asked.blank(method.times)
        for rows, samples in Simulation(member, future, method, next(profiles), unknown=request.unknown)():
            values[rows] = samples
        return values

    if len(members) == 1:
        return simulated(members[0][0])
    uniform = random_field(method, Use.MEMBER, np.zeros(1, int), 1, slice(0, method.times))[0]
    weights = np.array([each.repeat(asked.counts) for _, each in members])[..., None]
    marginals, scores = [_as_column(member, future) for member, _ in members], asked.blank(method.times)
    for (member, _), own, before in zip(members, marginals, weights.cumsum(axis=0) - weights):
        found = np.where(own.defined, np.nan_to_num(own.scores(simulated(member))), np.nan)
        scores = np.where(~np.isnan(found) & ((uniform >= before) | np.isnan(scores)), found, scores)
    return weighted_mean((each.at(scores) for each in marginals), weights)


def _as_column(envelope: Envelope, future: Future) -> Scored:
    """Each row's distribution, for arrays of (row, path)."""
    centre, sd = (each[:, None] for each in centres_and_spreads(envelope, future))
    return marginal(envelope, centre, sd, Method(True), future.asked.counts, future.transform_of_rows(envelope.data))
