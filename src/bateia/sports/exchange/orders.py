"""Orders, the bets that they become, and what those add up to."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from bateia.sports.exchange.book import Runner

Side: TypeAlias = Literal["back", "lay"]
Status: TypeAlias = Literal["sent", "waiting", "matched", "cancelled", "lapsed", "void", "refused"]
How: TypeAlias = Literal["took an offer", "reached by trades", "passed by the market", "starting price"]


class Fill(NamedTuple):
    time: int
    price: float
    """The price that will be paid: the one matched, less any reductions for runners removed since."""
    stake: float
    how: How
    in_play: bool


@dataclass(eq=False, slots=True)
class Order:
    """An order, as its sender knows it.

    Attributes
    ----------
    price
        The worst price that it accepts, or None for the starting price.
    stake, unmatched
        The backer's stake, on either side; but the liability, for a lay at the starting price.
    queue
        The stakes that stand before it at its price.
    """

    runner: Runner
    side: Side
    price: float | None
    stake: float
    keep: bool
    sent: int
    arrives: int
    unmatched: float
    status: Status = "sent"
    queue: float = 0.0
    cancelling: bool = False
    fills: list[Fill] = field(default_factory=list)

    @property
    def open(self) -> bool:
        """Whether more of it may yet be matched."""
        return self.status == "sent" or self.status == "waiting"

    @property
    def matched(self) -> float:
        return round(sum(fill.stake for fill in self.fills), 2)

    @property
    def liability(self) -> float:
        """What the unmatched part could lose."""
        return self.unmatched * (self.price - 1 if self.side == "lay" and self.price else 1)


@dataclass(slots=True)
class Position:
    """The sum of the bets on one runner.

    Attributes
    ----------
    if_wins, if_loses
        Their profit, before commission.
    side, price
        The side and the mean price of what has not been hedged. None when the two profits are level.
    """

    if_wins: float = 0.0
    if_loses: float = 0.0
    side: Side | None = None
    price: float | None = None

    @property
    def stake(self) -> float:
        """The stake of what has not been hedged."""
        return abs(self.if_wins - self.if_loses) / self.price if self.price else 0.0

    def add(self, side: Side, price: float, stake: float) -> None:
        held, signed = self.stake, stake if side == "back" else -stake
        self.if_wins += signed * (price - 1)
        self.if_loses -= signed
        gap = self.if_wins - self.if_loses
        # Stakes are whole pennies, so a hedge may miss by half of one.
        if abs(gap) <= 0.00501 * price:
            self.side = self.price = None
        elif side == self.side:
            self.price = abs(gap) / (held + stake)
        elif (gap > 0) == (side == "back"):
            self.side, self.price = side, price
