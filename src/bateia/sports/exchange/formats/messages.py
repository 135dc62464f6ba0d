"""The parts of Betfair's stream messages that are read, under the names of its Exchange Stream API."""

from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Raw, Struct, ValidationError, field, json

from bateia.core.errors import InputError

MOST_RUNNERS = 5000

_Id: TypeAlias = Annotated[int, Meta(ge=-(2**62), le=2**62)]
_Amount: TypeAlias = Annotated[float, Meta(ge=0, le=1e12)]
_Price: TypeAlias = Annotated[float, Meta(ge=-1e9, le=1e9)]  # In a line market, it is a score or a handicap.
# A price and the amount that now stands at it. An amount of 0 removes the price.
PriceChanges: TypeAlias = tuple[tuple[_Price, _Amount], ...]
# The same, by depth in the ladder: level, price and amount.
LevelChanges: TypeAlias = tuple[tuple[Annotated[float, Meta(ge=0, le=10)], _Price, _Amount], ...]

_NOTHING = Raw()
_decode_levels = json.Decoder(LevelChanges | None).decode


def levels_in(raw: Raw, market: str) -> LevelChanges | None:
    try:
        levels: LevelChanges | None = _decode_levels(raw) if raw else None
    except ValidationError as error:
        raise InputError(f"Market {market} has a bdatb or bdatl that is no ladder: {error}.") from None
    return levels


class RunnerDefinition(Struct, rename="camel", gc=False):
    id: _Id
    status: str
    hc: float | None = None
    name: str | None = None
    adjustment_factor: Annotated[float, Meta(ge=0, le=100)] | None = None
    bsp: float | Literal["NaN", "Infinity"] | None = None

    def __post_init__(self) -> None:
        if self.status == "REMOVED_VACANT":  # An empty trap in a greyhound race.
            self.status = "REMOVED"


class Definition(Struct, rename="camel", gc=False):
    status: str
    runners: Annotated[tuple[RunnerDefinition, ...], Meta(max_length=MOST_RUNNERS)] = ()
    in_play: bool = False
    turn_in_play_enabled: bool = True
    bet_delay: Annotated[int, Meta(ge=0, le=3600)] = 0
    market_time: Annotated[datetime, Meta(tz=True)] | None = None
    market_base_rate: Annotated[float, Meta(ge=0, le=99)] = 5
    number_of_winners: Annotated[int, Meta(ge=0)] = 1
    betting_type: str = "ODDS"
    market_type: str | None = None
    bsp_market: bool = False
    name: str | None = None
    event_id: str | int | None = None
    event_name: str | None = None
    venue: str | None = None


class RunnerChange(Struct, gc=False):
    id: _Id
    hc: float | None = None
    atb: PriceChanges | None = None
    atl: PriceChanges | None = None
    batb: LevelChanges | None = None
    batl: LevelChanges | None = None
    # These are half of many files, and are needed only where there are no other ladders. See `levels_in`.
    bdatb: Raw = _NOTHING
    bdatl: Raw = _NOTHING
    trd: PriceChanges | None = None
    ltp: _Price | None = None
    tv: _Amount | None = None


class MarketChange(Struct, gc=False):
    id: str
    definition: Definition | None = field(default=None, name="marketDefinition")
    rc: tuple[RunnerChange, ...] | None = None
    img: bool | None = None


class Message(Struct, gc=False):
    """A line. Heartbeats, and the other messages of a recorded connection, have no changes."""

    pt: Annotated[int, Meta(ge=0, le=10**14)] | None = None
    mc: tuple[MarketChange, ...] | None = None
