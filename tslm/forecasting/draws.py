"""Random numbers for paths. Each belongs to a step and a path, so batches, models and partitions agree on it."""

import enum
import functools
from collections.abc import Callable

import numpy as np

from tslm.arrays import Array, collapse, offsets_of
from tslm.contract.envelope import Envelope
from tslm.contract.outlook import Draws, Outlook
from tslm.distributions import special
from tslm.forecasting.method import Method

PATHS_A_BLOCK = 64
_NUMBERS_A_BLOCK = 2**12


class Use(enum.IntEnum):
    NOISE = 0
    RESIDUALS = enum.auto()
    PARAMETERS = enum.auto()
    SCALE = enum.auto()
    MEMBER = enum.auto()


_NORMAL = (Use.NOISE, Use.PARAMETERS)


def random_field(method: Method, use: Use, positions: Array, width: int, paths: slice) -> Array:
    """(position, width, path): standard Normal for noise and parameters, and otherwise uniform.

    `positions` are distinct and rising, and `paths` starts at a block.
    """
    across = min(method.times, PATHS_A_BLOCK)
    along = max(_NUMBERS_A_BLOCK // (width * across), 1)
    blocks, firsts = np.unique(positions // along, return_index=True)
    starts = range(paths.start, paths.stop, across)
    field = np.empty((len(positions), width, len(starts), across))
    for block, first, last in zip(blocks.tolist(), firsts, [*firsts[1:], len(positions)]):
        within = positions[first:last] % along
        for number, start in enumerate(starts):
            generator = np.random.default_rng((method.seed, use, block % 2**64, start))
            draw = generator.standard_normal if use in _NORMAL else generator.random
            field[first:last, :, number] = draw((within[-1] + 1, width, across))[within]
    if method.paired and use is not Use.RESIDUALS:
        field[..., 1::2] = field[..., : across - 1 : 2] * (-1 if use in _NORMAL else 1)
    return field.reshape(len(positions), width, len(starts) * across)[..., : paths.stop - paths.start]


class Source:
    """One model's draws.

    With `profiles`, series are as correlated as their residuals were. Without, all get the same numbers, which is
    enough for summaries of one series at a time, is faster, and makes scenarios and models differ by less than chance.
    """

    def __init__(self, envelope: Envelope, method: Method, profiles: Array | None) -> None:
        self.method, self.profiles, self.origins = method, profiles, envelope.windows.last
        self.df = method.student_df(envelope.model.df)
        self.residuals = _Residuals(envelope.as_estimated) if method.bootstrap else None
        self._field: Callable[..., Array] = functools.lru_cache(3)(self._make_field)  # chunks of series repeat them

    def draws(self, outlook: Outlook, paths: slice) -> Draws:
        ids, steps = outlook.batch.ids, outlook.batch.steps
        positions = collapse(steps - self.origins[ids, None] if self.profiles is None else steps)
        distinct, where = np.unique(positions, return_inverse=True)
        where = where.reshape(positions.shape)
        parameters = self._normal(Use.PARAMETERS, np.arange(outlook.parameters), ids, paths)
        if self.residuals is None:
            noise = self._normal(Use.NOISE, distinct, ids, paths)
            noise = noise[np.arange(len(noise))[:, None], where]
        else:
            uniform = self._numbers(Use.RESIDUALS, distinct, 2, paths)[where]
            noise = self.residuals.any_one(ids, uniform[:, :, 0])
            if self.profiles is not None:
                shared = self.residuals.at_shared_times(ids, uniform[:, :, 1])
                noise = np.where(np.isnan(shared), noise, shared)
        return Draws(parameters, noise, self._scale(ids, paths))

    def _numbers(self, use: Use, positions: Array, width: int, paths: slice) -> Array:
        return self._field(use, positions.astype(np.int64).tobytes(), width, paths.start, paths.stop)

    def _make_field(self, use: Use, positions: bytes, width: int, start: int, stop: int) -> Array:
        return random_field(self.method, use, np.frombuffer(positions, np.int64), width, slice(start, stop))

    def _normal(self, use: Use, positions: Array, ids: Array, paths: slice) -> Array:
        """(window, position, path). Every series weights the same numbers, one for each past time, by its profile."""
        if self.profiles is None:
            return self._numbers(use, positions, 1, paths).swapaxes(0, 1)
        return (self.profiles[ids] @ self._numbers(use, positions, self.profiles.shape[1], paths)).swapaxes(0, 1)

    def _scale(self, ids: Array, paths: slice) -> Array:
        if self.df is None:
            return np.ones((1, 1))
        df, uniform = self.df[ids], self._numbers(Use.SCALE, np.zeros(1), 1, paths)[0]
        scale, short = np.ones((len(ids), uniform.shape[1])), np.isfinite(df) & (df > 0)
        distinct, positions = np.unique(df[short], return_inverse=True)
        scale[short] = np.sqrt(distinct[:, None] / special().chdtri(distinct[:, None], uniform))[positions]
        return scale


class _Residuals:
    """Each window's residuals, centred and scaled to variance 1. For a plain regression that is the √(n/df) rule."""

    def __init__(self, envelope: Envelope) -> None:
        self.windows, self.schema, self.long = envelope.windows, envelope.data.schema, envelope.windows.blank()
        self.counts = np.zeros(len(envelope), np.intp)
        for values in envelope.in_sample():
            residuals = values.standardised()
            count = (~np.isnan(residuals)).sum(axis=1, keepdims=True)
            residuals -= np.nansum(residuals, axis=1, keepdims=True) / count
            spread = np.sqrt(np.nansum(residuals**2, axis=1, keepdims=True) / count)
            self.windows.store(self.long, values.batch, residuals / np.where(spread > 0, spread, 1))
            self.counts[values.batch.ids] = count[:, 0]
        self.known, self.offsets = np.append(self.long[~np.isnan(self.long)], np.nan), offsets_of(self.counts)

    def any_one(self, ids: Array, uniform: Array) -> Array:
        positions = (uniform * collapse(self.counts[ids, None, None])).astype(np.intp)
        return self.known.take(positions + self.offsets[ids, None, None])

    def at_shared_times(self, ids: Array, uniform: Array) -> Array:
        """The residuals of the same past time for every series; NaN for one that has none then."""
        windows, first = self.windows, self.schema.first
        steps = first + (uniform * (self.schema.last - first + 1)).astype(np.int64)
        rows = windows.panel.rows_at(windows.series[ids], steps.reshape(len(steps), -1))
        found = self.long.take(rows + (windows.offsets - windows.starts)[ids, None], mode="clip")
        return np.where(rows < 0, np.nan, found).reshape(len(ids), *uniform.shape[1:])
