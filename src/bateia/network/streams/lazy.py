"""Chunks of work that are read from the log only as they are needed."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Chunk = TypeVar("Chunk")


class Lazy(Sequence[Chunk]):
    def __init__(self, make: Callable[[int], Chunk], count: int) -> None:
        self._make, self._indices = make, range(count)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return list(map(self._make, chosen)) if isinstance(chosen, range) else self._make(chosen)
