"""Work that needs all the series is written once, for pieces that may lie here or on Dask's workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


class Pieces(ABC, Generic[Piece]):
    @abstractmethod
    def map(self, function: Callable[[Piece], Result | None]) -> "Pieces[Result]":
        """The function gives None for a piece that has nothing left. Its notes may be lost."""

    @abstractmethod
    def gather(self) -> list[Piece]: ...

    def kept(self) -> "Pieces[Piece]":
        """Computed once, for several passes."""
        return self

    def sample(self) -> Piece:
        """One that shows what they are like, at little cost."""
        return self.gather()[0]


@dataclass(frozen=True)
class Here(Pieces[Piece]):
    piece: Piece | None

    def map(self, function: Callable[[Piece], Result | None]) -> "Here[Result]":
        return Here(None if self.piece is None else function(self.piece))

    def gather(self) -> list[Piece]:
        return [] if self.piece is None else [self.piece]
