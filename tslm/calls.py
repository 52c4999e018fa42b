"""What every public call shares: one warning at its end, and a progress bar when it runs long."""

import contextlib
import functools
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

import numpy as np

from tslm.errors import TSLMWarning, listing

Parameters = ParamSpec("Parameters")
T = TypeVar("T")


@dataclass(slots=True)
class Options:
    """Settings for the whole process, held in `tslm.options`.

    Attributes:
        progress: Whether a long call shows a progress bar, in a terminal or a notebook.
        progress_delay: The seconds that a call runs before its bar appears.
        cores: The most processes that a long ARIMA or ETS search uses. By default, one for each core.
    """

    progress: bool = True
    progress_delay: float = 2.0
    cores: int | None = None


options = Options()


@dataclass
class Notes:
    """What a call has to say. Of the notes of one kind only the first is spelt out."""

    _kinds: dict[str, tuple[str, dict[str, None]]] = field(default_factory=dict)

    def add(self, text: str, about: str, kind: str) -> None:
        self._kinds.setdefault(kind or text, (text, {}))[1][about] = None

    def __str__(self) -> str:
        lines = []
        for text, (first, *others) in self._kinds.values():
            likewise = f" Likewise for {listing(others, 4)}." if others else ""
            lines.append(f"{first}: {text}{likewise}" if first else text)
        return "\n".join(lines)


@dataclass
class _Call:
    name: str
    started: float
    notes: Notes = field(default_factory=Notes)
    in_loop: bool = False
    bar: Any = None


_current: ContextVar[_Call | None] = ContextVar("tslm_call", default=None)


@contextlib.contextmanager
def collecting(bar: str = "") -> Iterator[Notes]:
    """Gather the notes made within, with numpy's own warnings off. `bar` titles the progress bar; none has no bar."""
    state = _Call(bar, time.monotonic(), in_loop=not bar)
    token = _current.set(state)
    try:
        with np.errstate(all="ignore"):
            yield state.notes
    finally:
        _current.reset(token)
        if state.bar is not None:
            state.bar.close()


def public(function: Callable[Parameters, T]) -> Callable[Parameters, T]:
    """Mark an entry point: the notes made while it runs become one warning."""

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **named: Parameters.kwargs) -> T:
        if _current.get() is not None:
            return function(*arguments, **named)
        with collecting(function.__name__) as notes:
            result = function(*arguments, **named)
        if message := str(notes):
            warnings.warn(message, TSLMWarning, stacklevel=2)
        return result

    return call


def note(text: str, about: str = "", kind: str = "") -> None:
    """Add a sentence to the running call's warning. Those of one `kind`, `about` several models, become one."""
    if (state := _current.get()) is not None:
        state.notes.add(text, about, kind)


def progress(items: Sequence[T]) -> Iterator[T]:
    """Iterate, and once the call has taken long, move its one bar. Only outermost loops count."""
    state = _current.get()
    if state is None or state.in_loop or len(items) < 2 or not options.progress:
        yield from items
        return
    state.in_loop = True
    try:
        if state.bar is not None:
            state.bar.total += len(items)
        for done, item in enumerate(items):
            if state.bar is None and time.monotonic() - state.started >= options.progress_delay and _is_watched():
                from tqdm import tqdm

                state.bar = tqdm(desc=state.name, initial=done, total=len(items), leave=False)
            yield item
            if state.bar is not None:
                state.bar.update()
    finally:
        state.in_loop = False


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook's, and not a log."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or bool(getattr(sys.stderr, "isatty", bool)())
