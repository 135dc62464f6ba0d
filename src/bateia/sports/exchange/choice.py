"""Strategies by name, from a file of Python, or as objects."""

import os
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from bateia.core.errors import InputError, quoted, suggest
from bateia.core.lists import items_of
from bateia.sports.exchange.desk import Desk
from bateia.sports.exchange.strategies import BUILT_IN

Strategy: TypeAlias = Callable[[Desk], object]
# A name, a file, a function, an object that can be called, or the class of one.
Choice: TypeAlias = str | Path | Strategy | type

_PACKAGE = str(Path(__file__).parents[2])


class Chosen(NamedTuple):
    name: str
    strategy: Any
    file: str | None = None
    """The choice that it was loaded by, such as `mine.py:other`."""

    @property
    def needs_ladders(self) -> bool:
        return bool(getattr(self.strategy, "needs_ladders", True))

    @property
    def is_built_in(self) -> bool:
        return type(self.strategy) in BUILT_IN.values()

    def afresh(self) -> Strategy:
        """A copy for one market. Markets overlap in time, so what was learnt in one may be the future of the next."""
        strategy = _from_file(self.file)[1] if self.file else self.strategy  # Its globals start anew too.
        made: Strategy = strategy() if isinstance(strategy, type) else strategy if self.file else deepcopy(strategy)
        return made


def choices_in(strategies: Choice | Iterable[Choice]) -> list[Choice]:
    """One by one. A text is cut at its commas, unless it names a file."""
    choices: list[Choice] = []
    for given in [strategies] if isinstance(strategies, str | Path) or callable(strategies) else strategies:
        is_list = isinstance(given, str) and not os.path.isfile(re.sub(r":\w+$", "", given))  # noqa: PTH113
        choices += items_of(given) if is_list else [given]
    return choices


def choose(strategies: Choice | Iterable[Choice], settings: Mapping[str, Any]) -> list[Chosen]:
    """`settings` go to each strategy that is named and has them."""
    unused = {name for name, value in settings.items() if value is not None}
    chosen: dict[str, tuple[Any, str | None]] = {}
    for choice in choices_in(strategies):
        file = None
        if isinstance(choice, str) and choice in BUILT_IN:
            known = {field.name for field in fields(BUILT_IN[choice])}
            unused -= known
            name = choice
            strategy: Any = BUILT_IN[choice](**{k: v for k, v in settings.items() if k in known and v is not None})
        elif isinstance(choice, str | Path):
            file = str(choice)
            name, strategy = _from_file(file)
        else:
            name, strategy = getattr(choice, "__name__", type(choice).__name__.lower()), choice
        chosen[f"{name} {len(chosen) + 1}" if name in chosen else name] = strategy, file
    for setting in sorted(unused):
        raise InputError(f"--{setting.replace('_', '-')} is not a setting of any strategy that was chosen by name.")
    return [Chosen(name, *rest) for name, rest in chosen.items()]


def failure(error: BaseException) -> str:
    """An error in a user's code, with the last of their lines that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_PACKAGE)]
    theirs = [frame for frame in frames if "site-packages" not in frame.filename and "runpy" not in frame.filename]
    place = f"{theirs[-1].filename}, line {theirs[-1].lineno}: " if theirs else ""
    return f"{place}{'' if isinstance(error, InputError) else type(error).__name__ + ': '}{str(error).rstrip('.')}."


def _from_file(choice: str) -> tuple[str, Any]:
    stem, suffix, name = choice.rpartition(".py")
    if not suffix or (name and not name.startswith(":")):
        raise InputError(
            f"--strategy cannot be {quoted(choice)}. Choose from {', '.join(BUILT_IN)}, or give a file of Python "
            f"such as mine.py.{suggest(choice, BUILT_IN)}"
        )
    path, name = Path(stem + suffix), name[1:]
    if not path.is_file():
        raise InputError(f"Cannot read the strategy {path}: there is no such file.")
    sys.path.insert(0, str(path.resolve().parent))  # As for a script, so that it can import its neighbours.
    try:
        defined = runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"The strategy {path} did not load. {failure(error)}") from error
    finally:
        sys.path.remove(str(path.resolve().parent))
    if not callable(defined.get(name or "strategy")):
        raise InputError(
            f"{path} has no function or class named {quoted(name or 'strategy')}. Define strategy(market) in it, "
            f"or name another as in --strategy {path.name}:other."
        )
    return name or path.stem, defined[name or "strategy"]
