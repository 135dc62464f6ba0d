"""Stream files as markets."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from bateia.core import progress
from bateia.core.collector import collector_paused
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.lists import items_of
from bateia.core.words import counted
from bateia.files.opening import display_name
from bateia.sports.exchange.formats.messages import MarketChange, Message
from bateia.sports.exchange.formats.sources import NotAStream, Source, sources
from bateia.sports.exchange.market import Market

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_decode = msgspec.json.Decoder(Message).decode
# Recordings step back by some milliseconds now and then.
_LONGEST_STEP_BACK_MS = 60_000


class Markets:
    """The markets of some files. Each pass reads them again, and holds one stream file at a time."""

    def __init__(self, paths: Iterable[Path], wanted: Collection[str], skip_invalid: bool) -> None:
        self._paths, self._wanted, self._skip_invalid = list(paths), wanted, skip_invalid
        if not self._paths:
            raise InputError("Give at least one stream file.")
        self.name = display_name(self._paths[0]) if len(self._paths) == 1 else counted(len(self._paths), "file")
        self.notes: list[str] = []
        """What the last whole pass left out."""

    def __iter__(self) -> Iterator[Market]:
        seen: dict[str, tuple[int, int, str]] = {}
        left_out: dict[str, list[str]] = {}
        for source in (source for path in self._paths for source in sources(path)):
            progress.update(f"Reading the markets, {len(seen):,} so far")
            try:
                markets = _markets_in(source)
                repeats = {market.id for market in markets if _is_repeat(market, seen)}
            except InputError as error:
                if isinstance(error, NotAStream) and source.stray_allowed:
                    left_out.setdefault("Files that are not streams", []).append(source.name)
                elif self._skip_invalid:
                    left_out.setdefault("Invalid files", []).append(str(error).rstrip("."))
                elif source.stray_allowed or len(self._paths) > 1:
                    raise InputError(f"{error} To go on without this file, give --skip-invalid.") from error
                else:
                    raise
                continue
            for market in markets:
                if market.id in repeats:
                    left_out.setdefault("Repeats of a market already read", []).append(f"{market.id} of {source.name}")
                    continue
                seen[market.id] = (market.times[0], market.times[-1], source.name)
                if not self._wanted or market.id in self._wanted:
                    yield market
        self.notes = [f"{kind}, left out: {len(all_):,}. The first: {all_[0]}." for kind, all_ in left_out.items()]
        if not seen:
            raise InputError(" ".join([f"There is no market in {self.name}.", *self.notes]))
        for missing in (name for name in self._wanted if name not in seen):
            raise InputError(f"--market {quoted(missing)} is not in {self.name}.{suggest(missing, seen)}")


def read(paths: Paths, *, market: str | Collection[str] = (), skip_invalid: bool = False) -> Markets:
    """The markets in Betfair stream files: plain, gzip or bz2, alone or in tar archives or folders.

    Parameters
    ----------
    market
        The ids of the markets to keep, such as `1.200806927`. By default, all.
    skip_invalid
        Count and leave out damaged files, instead of stopping.
    """
    names = [paths] if isinstance(paths, str | os.PathLike) else paths
    return Markets(map(Path, names), items_of(market), skip_invalid)


def as_markets(given: Paths | Market | Iterable[Market]) -> Iterable[Market]:
    """Markets as they are, and files read."""
    if isinstance(given, str | os.PathLike):
        return read(given)
    if isinstance(given, Market):
        return [given]
    if isinstance(given, Markets):
        return given
    items: Iterator[Any] = iter(given)
    for first in items:
        return chain([first], items) if isinstance(first, Market) else read([first, *items])
    raise InputError("Give at least one stream file or market.")


def _is_repeat(market: Market, seen: dict[str, tuple[int, int, str]]) -> bool:
    """Betfair's archives hold each market twice: in a file of its own, and in its event's."""
    if market.id not in seen:
        return False
    first, last, source = seen[market.id]
    if market.times[0] < first or market.times[-1] > last:
        raise InputError(
            f"{market.source} has updates of market {market.id} that {source} lacks. "
            "Join the two in order of time if they are parts of one recording, or else give only the fuller."
        )
    return True


@collector_paused()
def _markets_in(source: Source) -> list[Market]:
    found: dict[str, tuple[list[int], list[MarketChange]]] = {}
    number = 0

    def fault(cause: str) -> InputError:
        return InputError(f"{source.name}, line {number:,}: {cause}.")

    for lines in source.lines():
        for line in lines:
            number += 1
            try:
                message = _decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                if not line.strip():
                    continue
                raise fault(_cause(error, line)) from None
            for change in message.mc or ():
                time = message.pt
                if time is None:
                    raise fault("the update has no time (pt)")
                if change.id not in found:
                    if change.definition is None:
                        raise fault(f"market {quoted(change.id)} starts without its definition, so a part is missing")
                    found[change.id] = ([], [])
                times, changes = found[change.id]
                if times and time < times[-1]:
                    if time < times[-1] - _LONGEST_STEP_BACK_MS:
                        raise fault("time runs backwards, so the lines are out of order or repeated")
                    time = times[-1]
                times.append(time)
                changes.append(change)
    return [Market(name, source.name, *updates) for name, updates in found.items()]


def _cause(error: Exception, line: str) -> str:
    if isinstance(error, msgspec.ValidationError):
        return f"the update does not follow Betfair's format ({error})"
    if "truncated" in str(error):
        return f"the line is cut short after {quoted(line[-30:])}. Download or copy the file again"
    return f"the line is cut short or is not JSON ({error})"
