"""What every public call shares: one warning at its end, and a progress bar when it runs long."""

import contextlib
import functools
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

import numpy as np

from tslm.errors import TSLMWarning

Parameters = ParamSpec("Parameters")
T = TypeVar("T")


@dataclass(slots=True)
class Options:
    """Settings for the whole process, held in `tslm.options`.

    Attributes:
        progress: Whether a long call shows a progress bar.
        progress_delay: The seconds that a call runs before its bar appears.
    """

    progress: bool = True
    progress_delay: float = 2.0


options = Options()


@dataclass
class _Call:
    name: str
    started: float
    notes: dict[str, None] = field(default_factory=dict)
    in_loop: bool = False


_current: ContextVar[_Call | None] = ContextVar("tslm_call", default=None)


@contextlib.contextmanager
def collecting(bar: str = "") -> Iterator[dict[str, None]]:
    """Gather the notes made within, with numpy's own warnings off. `bar` titles the progress bar; none has no bar."""
    state = _Call(bar, time.monotonic(), in_loop=not bar)
    token = _current.set(state)
    try:
        with np.errstate(all="ignore"):
            yield state.notes
    finally:
        _current.reset(token)


def public(function: Callable[Parameters, T]) -> Callable[Parameters, T]:
    """Mark an entry point: the notes made while it runs become one warning."""

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **named: Parameters.kwargs) -> T:
        if _current.get() is not None:
            return function(*arguments, **named)
        with collecting(function.__name__) as notes:
            result = function(*arguments, **named)
        if notes:
            warnings.warn("\n".join(notes), TSLMWarning, stacklevel=2)
        return result

    return call


def note(text: str) -> None:
    """Add a sentence to the running call's warning."""
    if (state := _current.get()) is not None:
        state.notes[text] = None


def progress(items: Sequence[T]) -> Iterator[T]:
    """Iterate, with a bar once the running call has taken long. Only the outermost loop has one."""
    state = _current.get()
    if state is None or state.in_loop or len(items) < 2 or not options.progress:
        yield from items
        return
    state.in_loop = True
    try:
        for done, item in enumerate(items):
            if time.monotonic() - state.started >= options.progress_delay:
                from tqdm import tqdm

                yield from tqdm(items[done:], desc=state.name, initial=done, total=len(items), leave=False)
                return
            yield item
    finally:
        state.in_loop = False
