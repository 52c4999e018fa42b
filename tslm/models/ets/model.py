"""A fitted exponential smoothing, as the contract asks for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array, hashed, shifted
from tslm.contract.future import Future
from tslm.contract.model import Coefficients, Criterion, InSample, Model
from tslm.contract.outlook import Outlook
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.models.criteria import INFORMATION_CRITERIA, OTHER_ROWS
from tslm.models.ets.estimates import EtsEstimates
from tslm.models.ets.filtering import Run, fitted_series
from tslm.models.ets.fitting import Offer, Settings, check_series, choose
from tslm.models.ets.forms import PARAMETERS
from tslm.models.ets.outlook import project
from tslm.printing import aligned, signif

_STEPS_OF_AMSE = 3
_STATES_A_LINE = 8


@dataclass(frozen=True)
class Ets(Model):
    estimates: EtsEstimates

    @property
    def df(self) -> Array:
        return self.estimates.df

    def take(self, windows: Array) -> "Ets":
        return Ets(self.estimates.take(windows))

    def applied_to(self, data: Training) -> "Ets":
        """The initial states belong to one time, so a series that starts at another gets new ones."""
        old = self.estimates
        check_series(data, old.forms.relative | old.forms.multiplied)
        moved = np.zeros(len(data), bool)
        for series, own in fitted_series(old, data):
            moved[series.ids] = series.first != own.first
        new = old.take(np.arange(len(data)))
        choose(new, data, Offer(old.codes[:, None], old.smoothing[..., None]), Settings(), moved)
        return Ets(replace(old, states=new.states, first=new.first))

    def project(self, data: Training, future: Future) -> Iterator[Outlook]:
        return project(self.estimates, data, future)

    def in_sample(self, data: Training) -> Iterator[InSample]:
        for run in self._runs(data):
            series, batch = run.series, data.windows.on_every_step(run.series.ids)
            starts = batch.steps[:, 0] - series.first
            actual = data.actual(batch)
            fitted, scales, variances = (
                shifted(each.T, starts, batch.shape[1]) for each in (run.means[..., 0], run.scales, run.variances)
            )
            innovations = (data.transform_on(batch).forward(actual) - fitted) / scales
            known = ~np.isnan(innovations)
            yield InSample(batch, actual, np.where(known, fitted, np.nan), innovations, known / variances)

    def component_names(self) -> list[str]:
        return ["level", "slope", "season"]

    def components(self, data: Training) -> Iterator[tuple[Batch, Sequence[Array]]]:
        for run in self._runs(data):
            series, batch = run.series, data.windows.on_every_step(run.series.ids)
            steps = batch.steps - series.first[:, None]
            inside = (steps >= 0) & (steps < series.observed.lengths[:, None])
            yield batch, list(np.where(inside, shifted(run.parts, steps[:, 0], batch.shape[1]), np.nan))

    def coefficients(self, data: Training) -> Coefficients:
        estimates, forms, period = self.estimates, self.estimates.forms, self.estimates.season.steps
        names = [*PARAMETERS, "l[0]", "b[0]", *(f"s[{-back}]" for back in range(period))]
        values = np.hstack([estimates.smoothing, estimates.states[:, :2], estimates.states[:, :1:-1]])
        shown = np.column_stack([forms.parameters, np.ones(len(data), bool), forms.trended, *[forms.seasonal] * period])
        return Coefficients(np.array([names], object), values, np.full(values.shape, np.nan), shown)

    def measures(self, data: Training) -> dict[str, Array]:
        estimates, (mse, amse, mae) = self.estimates, np.full((3, len(data)), np.nan)
        for run in self._runs(data):
            ids, squares = run.series.ids, [_mean(_errors_ahead(run, steps) ** 2) for steps in range(_STEPS_OF_AMSE)]
            mse[ids], amse[ids], mae[ids] = squares[0], np.mean(squares, axis=0), _mean(np.abs(run.errors / run.scales))
        measures = {".spec": estimates.forms.describe(), "sigma2": estimates.sigma2, "log_lik": estimates.log_lik}
        measures |= {name: estimates.criterion(name) for name in INFORMATION_CRITERIA}
        return measures | {"MSE": mse, "AMSE": amse, "MAE": mae}

    def criterion(self, data: Training, name: str) -> Criterion | None:
        if name not in INFORMATION_CRITERIA:
            return None
        rows = np.zeros(len(data))
        for batch in data.batches():
            rows[batch.ids] = (hashed(batch.steps) * ~np.isnan(data.actual(batch))).sum(axis=1)
        return Criterion(self.estimates.criterion(name), {OTHER_ROWS: rows})

    def title(self) -> str | None:
        return self.chosen(0) if self.estimates.counts[0] > 0 else None

    def chosen(self, window: int) -> str:
        return self.estimates.forms.take(np.array([window])).describe()[0]

    def summary(self, data: Training, coefficients: Coefficients) -> list[str]:
        assert coefficients.shown is not None
        shown, estimates = coefficients.shown[0], self.estimates
        cells = [
            (name, signif(value, 7))
            for name, value in zip(coefficients.names[0, shown], coefficients.estimates[0, shown])
        ]
        count = int(shown[: len(PARAMETERS)].sum())
        lines = ["Smoothing parameters:", *(f"  {name:<5} = {value}" for name, value in cells[:count])]
        lines += ["", "Initial states:"]
        for start in range(count, len(cells), _STATES_A_LINE):
            lines += aligned([[" ", *row] for row in zip(*cells[start : start + _STATES_A_LINE])])
        criteria = [f"{estimates.criterion(name)[0]:.4f}" for name in INFORMATION_CRITERIA]
        lines += ["", f"sigma^2: {signif(estimates.sigma2[0])}", ""]
        return [*lines, *aligned([["", *INFORMATION_CRITERIA], ["", *criteria]])]

    def _runs(self, data: Training) -> Iterator[Run]:
        return (Run.of(*each) for each in fitted_series(self.estimates, data))


def _errors_ahead(run: Run, further: int) -> Array:
    """The errors of the forecasts from each step that reach so many steps beyond the next."""
    observed, (level, slope, season) = run.series.observed, run.before.swapaxes(0, 1)
    reach = (run.estimates.smoothing[:, 3:] ** np.arange(1, further + 1)).sum(axis=1)
    level = (level + reach * slope)[: max(len(level) - further, 0)]
    means = np.where(run.estimates.forms.multiplied, level * season[further:], level + season[further:])
    return np.where(observed.known[further:], observed.y[further:] - means, np.nan)


def _mean(values: Array) -> Array:
    return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
