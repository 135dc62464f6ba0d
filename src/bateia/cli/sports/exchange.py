"""The verb on exchange streams."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from bateia import sports
from bateia.cli.common import Output, deliver
from bateia.cli.sports.options import app

if TYPE_CHECKING:
    from bateia.report import Findings


@Parameter(name="*", group="Replay")
@dataclass(frozen=True, kw_only=True)
class Replaying:
    strategy: list[str] | None = None
    """With commas between them, any of scalping, swing, dutching, bookmaking and files of Python such as mine.py;
    or none. By default, those of the four that the files allow."""
    latency: str = "200ms"
    """How long an order or a cancellation takes to arrive."""
    commission: float | None = None
    """The share of a market's net winnings that is charged. By default, the market's base rate."""
    bankroll: float = 1000
    """The most that a strategy may put at risk in one market."""


@Parameter(name="*", group="Built-in strategies")
@dataclass(frozen=True, kw_only=True)
class Settings:
    stake: float | None = None
    """The stake of a trade, or of all the bets of a book. By default, 10."""
    begin: str | None = None
    """How long before the scheduled start to begin. By default 10m, and 2m for dutching."""
    hedge_out: str | None = None
    """How long before the scheduled start to hedge what is open. By default 10s, and never for dutching."""
    stop_loss: int | None = None
    """Hedge after so many ticks against a bet. By default 3 for scalping, 5 for swing and 10 for bookmaking."""
    target: int | None = None
    """The ticks that a trade aims for. By default, 1 for scalping and 5 for swing."""
    in_play: bool | None = None
    """Let scalping and swing trade on in play, instead of hedging out."""


@app.command(sort_key=20)
def exchange(
    files: Annotated[list[str], Parameter(name="FILES")],
    /,
    *,
    market: list[str] | None = None,
    skip_invalid: bool = False,
    replaying: Replaying | None = None,
    settings: Settings | None = None,
    output: Output | None = None,
) -> None:
    """Read Betfair stream files: prices, volume, unusual moves, and a replay of trading strategies.

    Parameters
    ----------
    files
        Stream files (plain, gzip or bz2), tar archives or folders of them, or - for standard input.
    market
        Only these markets, by ids such as 1.200806927 with commas between them.
    skip_invalid
        Count and leave out damaged files, instead of stopping.
    """

    def analyse() -> "Findings":
        markets = sports.exchange.read(files, market=market or (), skip_invalid=skip_invalid)
        with redirect_stdout(sys.stderr):  # What a user's strategy prints must stay out of the table.
            return sports.findings.exchange(
                markets, **asdict(replaying or Replaying()), **asdict(settings or Settings())
            )

    deliver(analyse, output)
