"""A market's whole record, from its first update to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from bateia.sports.exchange.book import Book, Depth, RunnerKey, key_of
from bateia.sports.exchange.formats.messages import Definition, MarketChange, levels_in

_FEWEST_GAPS = 20


@dataclass(frozen=True, eq=False)
class Market:
    """What `read` yields. It knows its own future, so a strategy is never given it."""

    id: str
    source: str
    times: Sequence[int] = field(repr=False)
    """When each update was published, in milliseconds since 1970."""
    changes: Sequence[MarketChange] = field(repr=False)

    def books(self) -> Iterator[Book]:
        """The state after each update. It is one object, which each update changes."""
        book = self.empty_book()
        for time, change in zip(self.times, self.changes, strict=True):
            book.apply(time, change)
            yield book

    def empty_book(self) -> Book:
        return Book(self.id, self.depth)

    @cached_property
    def depth(self) -> Depth:
        """The fullest kind of ladder in the file."""
        depth: Depth = "none"
        for runner in (runner for change in self.changes for runner in change.rc or ()):
            if runner.atb or runner.atl:
                return "full"
            if runner.batb or runner.batl:
                depth = "best"
            elif depth == "none" and (runner.bdatb or runner.bdatl):
                depth = "displayed" if levels_in(runner.bdatb, self.id) or levels_in(runner.bdatl, self.id) else depth
        return depth

    @cached_property
    def step_ms(self) -> int:
        """The span whose changes one update gathers, such as a second in ADVANCED files. 0 if too few tell it."""
        times = [time for time, change in zip(self.times, self.changes, strict=True) if not change.definition]
        gaps = sorted(later - time for time, later in pairwise(times) if later > time)
        return gaps[len(gaps) // _FEWEST_GAPS] if len(gaps) >= _FEWEST_GAPS and self.depth != "none" else 0

    @cached_property
    def definitions(self) -> list[Definition]:
        return [change.definition for change in self.changes if change.definition]

    @property
    def final(self) -> Definition:
        return self.definitions[-1]

    @property
    def has_plain_odds(self) -> bool:
        """False for handicap and line markets, whose prices are no chances of rival outcomes."""
        return self.final.betting_type == "ODDS"

    @property
    def start(self) -> int | None:
        """The scheduled start, in milliseconds since 1970."""
        return round(1000 * self.final.market_time.timestamp()) if self.final.market_time else None

    @property
    def event(self) -> str:
        """What the market shares with others whose results go with its own."""
        return str(self.final.event_id or self.id)

    @cached_property
    def name(self) -> str:
        named = next((each for each in reversed(self.definitions) if each.name), self.final)
        kind = (named.market_type or "market").replace("_", " ").capitalize()
        return ", ".join(filter(None, [named.event_name or named.venue, named.name or kind]))

    @cached_property
    def _names(self) -> dict[RunnerKey, str]:
        return {key_of(runner): runner.name for each in self.definitions for runner in each.runners if runner.name}

    def label(self, key: RunnerKey) -> str:
        """A runner's name, which some files give only at the end and some never, or else its id."""
        return self._names.get(key, str(key[0])) + (f" {key[1]:+g}" if key[1] else "")
