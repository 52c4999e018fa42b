"""What the stored form of every model has, whatever its family: its call, its response, and which series failed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.contract.model import Model
from tslm.contract.spec import Restoring, Spec
from tslm.contract.status import Failure, Status
from tslm.contract.training import Training
from tslm.data.columns import Factor
from tslm.data.schema import Schema
from tslm.data.windows import Windows
from tslm.errors import TSLMError
from tslm.formula.nodes import Call
from tslm.storage.archive import Record, checked, positions
from tslm.storage.panels import read_levels, store_levels
from tslm.storage.values import Unstorable, store_value
from tslm.terms.registry import users_terms

_FAILURES = {
    "unknown series": Failure.UNKNOWN_SERIES,
    "too few rows": Failure.TOO_FEW_ROWS,
    "impossible value": Failure.IMPOSSIBLE_VALUE,
}


def store_spec(spec: Spec) -> Record:
    if not type(spec).__module__.startswith("tslm."):
        raise TSLMError(f"{spec.name} is not one of tslm's own models, so it cannot be saved. Use pickle.")
    stored: Record = {"call": spec.kind, "arguments": (arguments := spec.arguments())}
    if "members" in arguments:
        return stored | {"arguments": arguments | {"members": [store_spec(each) for each in arguments["members"]]}}
    called = {node.name for root in spec.expressions() for node in root.walk() if isinstance(node, Call)}
    functions = [name for name, value in spec.env.items() if callable(value) and name in called]
    terms = [name for name in users_terms() if name in called and name not in functions]
    return stored | {"constants": _constants(spec.env), "functions": functions, "terms": terms}


def _constants(env: Mapping[str, Any]) -> list[Record]:
    constants = []
    for name, value in env.items():
        listed = isinstance(value, range | set | frozenset) or getattr(value, "ndim", 0) == 1
        try:
            value = list(value) if listed else value[()] if isinstance(value, np.ndarray) and not value.ndim else value
            constants.append({"name": name, "value": store_value(value)})
        except Unstorable:  # no formula can use it, so it only shares its name with a column or a function
            continue
    return constants


def store_fitted(spec: Spec, data: Training, model: Model) -> Record:
    status, response = data.status, data.response
    failed, names = np.flatnonzero(~status.ok), {code: name for name, code in _FAILURES.items()}
    which, reasons = pd.factorize(status.reasons[failed])
    kinds = [names[code] for code in status.codes[failed[np.unique(which, return_index=True)[1]]]]
    return {
        "spec": store_spec(spec),
        "response": {"levels": stored_levels(response.levels, data), "had_negatives": response.negative},
        "failed": {"series": failed, "reason": which, "reasons": [list(pair) for pair in zip(kinds, reasons)]},
        "estimates": spec.store(model, data),
    }


def read_fitted(
    stored: Record, windows: Windows, schema: Schema, names: Sequence[str], context: Restoring
) -> tuple[Spec, Training, Model]:
    spec, levels = context.read_spec(stored["spec"]), read_levels(stored["response"]["levels"])
    data = spec.training(windows, replace(schema, levels=levels), names, _status(stored["failed"], len(windows)))
    negative = stored["response"]["had_negatives"]
    response = replace(
        data.response,
        levels=as_factors(levels),
        negative=None if negative is None else checked(negative, "b", len(windows)),
    )
    data = replace(data, schema=schema, response=response)
    return spec, data, spec.restore(stored["estimates"], data, context)


def stored_levels(found: Mapping[str, Factor], data: Training) -> list[Record]:
    """Those that were found in the data, and those that were settled beforehand."""
    return store_levels({text: factor.levels for text, factor in found.items()} | data.schema.levels)


def as_factors(levels: Mapping[str, Iterable[Any]]) -> dict[str, Factor]:
    return {text: Factor(np.zeros(0, int), tuple(own)) for text, own in levels.items()}


def _status(stored: Record, count: int) -> Status:
    status, failed = Status.all_ok(count), positions(stored["series"], None, count)
    which = positions(stored["reason"], len(failed), len(stored["reasons"]))
    status.codes[failed] = np.array([_FAILURES[kind] for kind, _ in stored["reasons"]], np.int8)[which]
    status.reasons[failed] = np.array([str(reason) for _, reason in stored["reasons"]], object)[which]
    return status
