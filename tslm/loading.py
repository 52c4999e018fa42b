"""`load()`, which has to know every family of models."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from tslm.contract.spec import Spec
from tslm.errors import TSLMError, listing
from tslm.fit import Fit
from tslm.fitting.saving import load_fit
from tslm.models.arima.spec import ARIMA
from tslm.models.benchmarks import MEAN, NAIVE, RW, SNAIVE
from tslm.models.combination.auto import AUTO
from tslm.models.combination.spec import combination_model
from tslm.models.counts.spec import TSGLM
from tslm.models.ets.spec import ETS
from tslm.models.regression.selection import best_subset, stepwise
from tslm.models.regression.spec import TSLM
from tslm.storage.archive import Record
from tslm.storage.values import read_value
from tslm.terms.registry import TERMS

_CALLS: dict[str, Callable[..., Spec]] = {
    each.__name__: each for each in (TSLM, stepwise, best_subset, MEAN, NAIVE, RW, SNAIVE, ARIMA, ETS, TSGLM, AUTO)
}


def load(path: Any, env: Mapping[str, Any] | None = None) -> Fit:
    """Open a file that `Fit.save()` wrote, with this or any earlier release. No code in it is run.

    Args:
        path: The file.
        env: The functions that the formulas had in their `env`. The file has its other values, and those are used.
    """
    if not (env is None or isinstance(env, Mapping)):
        raise TSLMError(f'`env` is a dict of the functions in the formulas, env={{"f": f}}, not {type(env).__name__}.')
    return Fit(*load_fit(path, functools.partial(_spec, env=env or {})))


def _spec(stored: Record, env: Mapping[str, Any]) -> Spec:
    arguments = stored["arguments"]
    if stored["call"] == "COMBINATION":
        return combination_model(*(_spec(each, env) for each in arguments["members"]), weights=arguments["weights"])
    if lacking := [name for name in stored["functions"] if not callable(env.get(name))]:
        given = ", ".join(f'"{name}": ...' for name in lacking)
        raise TSLMError(
            f"The formula {arguments['formula']} calls {listing(lacking)}, and a file holds no code. Give the same "
            f"again: tslm.load(path, env={{{given}}})."
        )
    if lacking := [name for name in stored["terms"] if name not in TERMS]:
        raise TSLMError(
            f"This fit uses the term {lacking[0]}(). Register it with register_term before loading the fit."
        )
    constants = {each["name"]: read_value(each["value"]) for each in stored["constants"]}
    return _CALLS[stored["call"]](**arguments, env=constants | {name: env[name] for name in stored["functions"]})
