"""A fitted regression, as the contract asks for it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tslm.arrays import Array
from tslm.calendars.spans import Route
from tslm.calls import progress
from tslm.contract.future import Future
from tslm.contract.linear import LinearModel, Predictor, Share
from tslm.contract.model import Coefficients, Criterion, InSample
from tslm.contract.outlook import Outlook
from tslm.contract.training import Training
from tslm.data.windows import Batch
from tslm.models.criteria import OTHER_ROWS
from tslm.models.regression import columns, diagnostics, drivers
from tslm.models.regression.equation import Equation
from tslm.models.regression.measures import cross_validation, measures_of_fit, scores_of
from tslm.models.regression.projection import project
from tslm.models.regression.sample import batches_of, fail_impossible
from tslm.models.regression.summary import SearchSettings, search_summary, summary


@dataclass(frozen=True)
class Regression(LinearModel):
    equation: Equation
    search: SearchSettings | None = None

    @property
    def df(self) -> Array:
        return self.equation.estimates.statistics.df

    def take(self, windows: Array) -> "Regression":
        return replace(self, equation=self.equation.take(windows))

    def compacted(self) -> "Regression":
        return replace(self, equation=replace(self.equation, estimates=self.equation.estimates.compacted()))

    def needs(self, unchosen_too: bool = False) -> Mapping[str, set[Route]]:
        return self.equation.design.reads(None if unchosen_too else self.equation.estimates.selected)

    def is_linear_in(self, columns: Collection[str]) -> bool:
        return self.equation.design.is_linear_in(columns)

    def in_sample(self, data: Training) -> Iterator[InSample]:
        return self.equation.row_values(data)

    def project(self, data: Training, future: Future) -> Iterator[Outlook]:
        return project(self.equation, data, future)

    def applied_to(self, data: Training) -> "Regression":
        equation = replace(self.equation.take(np.arange(len(data))), searched=False)
        for _, blocks in batches_of(equation.design, data):
            for sample in (equation.sample(data, block) for block in progress(blocks)):
                sample.evaluation.refuse_new_levels(sample.batch)
                fail_impossible(equation.design, sample, data)
        equation.estimates.blank(~data.status.ok)
        return replace(self, equation=equation)

    def coefficients(self, data: Training) -> Coefficients:
        return self._coefficients(self.equation.estimates.variances())

    def newey_west(self, data: Training, lag: int | None) -> Coefficients:
        rows = self.equation.estimates.statistics.rows
        lags = diagnostics.default_newey_west_lag(rows) if lag is None else np.full(len(data), float(lag))
        variances = np.where(self.df[:, None] > 0, diagnostics.newey_west_variances(self.equation, data, lags), np.nan)
        return replace(self._coefficients(variances), remark=f"Newey-West, lag {lags[0]:.0f}")

    def _coefficients(self, variances: Array) -> Coefficients:
        estimates = self.equation.estimates
        kept = estimates.kept
        values, errors = np.where(kept, estimates.coefficients, np.nan), np.where(kept, np.sqrt(variances), np.nan)
        return Coefficients(
            columns.coefficient_names(self.equation.design), values, errors, self.equation.shown_columns()
        )

    def measures(self, data: Training) -> dict[str, Array]:
        return measures_of_fit(self.equation, data)

    def criterion(self, data: Training, name: str) -> Criterion | None:
        design, statistics = self.equation.design, self.equation.estimates.statistics
        basis: dict[str, object] = {"they weight the rows differently": self.equation.discount}
        if name == "adj_r_squared":
            baseline = design.intercept, {design.variables[number].label for number in design.offsets}
            basis["without the same intercept and offsets, R² is measured from another baseline"] = baseline
        basis[OTHER_ROWS] = statistics.rows_hash
        basis["they weight the rows differently{series}"] = statistics.weights_hash / statistics.rows_hash
        cv = cross_validation(self.equation, data) if name == "CV" else None
        return Criterion(scores_of(self.equation, cv).get(name), basis)

    def title(self) -> str | None:
        return "TSLM"

    def summary(self, data: Training, coefficients: Coefficients) -> list[str]:
        search = [] if self.search is None else search_summary(self.equation, self.search)
        return [*search, *summary(self.equation, data, coefficients)]

    def design_columns(self, data: Training) -> list[tuple[str, Array]]:
        return columns.design_columns(self.equation, data)

    def predictors(self, data: Training) -> dict[str, Predictor]:
        return columns.predictors(self.equation, data)

    def breusch_godfrey(self, data: Training, order: int) -> Array:
        return diagnostics.breusch_godfrey(self.equation, data, order)

    def vif(self) -> tuple[list[str], Array, Array]:
        return self.term_labels, diagnostics.vif(self.equation), self.shown_terms

    def anova(self, data: Training) -> tuple[list[str], Array, Array, Array]:
        return self.term_labels, *drivers.wald_tests(self.equation, self.equation, data), self.shown_terms

    @property
    def term_labels(self) -> list[str]:
        return [term.label for term in self.equation.design.terms]

    @property
    def shown_terms(self) -> Array:
        selected = self.equation.estimates.selected
        return np.ones((len(self.df), len(self.term_labels)), bool) if selected is None else selected

    def component_names(self) -> list[str]:
        return drivers.part_names(self.equation.design)

    def components(self, data: Training) -> Iterator[tuple[Batch, Sequence[Array]]]:
        for batch in data.batches(self.equation.design.width):
            yield batch, drivers.parts(self.equation, self.equation.sample(data, batch).evaluation, batch.ids)

    def shares(self, data: Training, terms: Sequence[str]) -> Iterator[Share]:
        equation, chosen = self.equation, drivers.terms_with(self.equation.design, terms)
        for batch in data.batches(equation.design.width):
            evaluation = equation.sample(data, batch).evaluation
            whole = equation.predict(evaluation, batch.ids, evaluation.unusable(besides=equation.design.weights))
            part, error = (
                each(equation, evaluation, batch.ids, chosen) for each in (drivers.part_of, drivers.error_of)
            )
            yield Share(batch, whole, part, error, data.transform_on(batch))

    def influence(self, data: Training) -> dict[str, Array]:
        return diagnostics.influence(self.equation, data)
