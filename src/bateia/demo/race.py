"""An invented horse race on an exchange, as a stream file with full ladders.

Each runner's true chance wanders, offers stand on both sides of its fair price, and trading quickens towards the
off. The winner is drawn from the final chances, so no strategy has an edge. One runner is removed.
"""

import gzip
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from bateia.core.arrays import Floats
from bateia.sports.exchange.ticks import PRICES

_NAMES = ("Alluvial Gold", "Black Sand", "Creek Bed", "Dry Season", "Early Sluice", "Fool's Errand")
_FIRST_START = 1_718_460_000
_SECONDS = 900
_SECONDS_IN_PLAY = 40
_REMOVAL = 120
_LEVELS = 5
_LADDER = np.array(PRICES)


class Plant(NamedTuple):
    """At so many seconds before the start, a runner's odds shrink by `factor`, and `amount` is matched on it."""

    seconds: int
    runner: int
    factor: float = 1
    amount: float = 0


def sample_files(seed: int) -> dict[str, bytes]:
    """A race in which the second runner is suddenly backed, and a large bet is later struck on the third."""
    text = stream(seed, plants=[Plant(400, 1, factor=1.6), Plant(250, 2, amount=20_000)])
    return {"race.jsonl.gz": gzip.compress(text.encode(), mtime=0)}


def stream(seed: int, number: int = 0, plants: list[Plant] | None = None, seconds: int = _SECONDS) -> str:
    """The lines of race `number`, one a second, from so many `seconds` before the start."""
    start = _FIRST_START + 1800 * number
    changes = _changes(np.random.default_rng([seed, number]), number, start, seconds, plants or [])
    return "".join(
        json.dumps(
            {
                "op": "mcm",
                "clk": str(clock),
                "pt": 1000 * (start + clock),
                "mc": [{"id": f"1.{9000 + number}", **change}],
            },
            separators=(",", ":"),
        )
        + "\n"
        for clock, change in changes
    )


def _changes(
    rng: np.random.Generator, number: int, start: int, seconds: int, plants: list[Plant]
) -> Iterator[tuple[int, dict[str, Any]]]:
    strength = np.sort(rng.normal(0, 0.5, len(_NAMES)))[::-1].copy()
    statuses, factors = ["ACTIVE"] * len(_NAMES), (100 * _chances(strength)).round(2).tolist()
    runners = [_Runner(place + 1) for place in range(len(_NAMES))]
    starting_prices: list[float | None] = [None] * len(_NAMES)

    def definition(status: str, in_play: bool) -> dict[str, Any]:
        listed = [
            {"id": place + 1, "name": name, "status": statuses[place], "adjustmentFactor": factors[place]}
            | {"sortPriority": place + 1}
            | ({"bsp": starting_prices[place]} if starting_prices[place] else {})
            for place, name in enumerate(_NAMES)
        ]
        fields = {"status": status, "inPlay": in_play, "betDelay": int(in_play), "runners": listed}
        fields |= {"marketTime": f"{datetime.fromtimestamp(start, UTC):%Y-%m-%dT%H:%M:%S}.000Z"}
        return {"marketDefinition": _about(number) | fields | {"version": 1 + seconds + clock}}

    for clock in range(-seconds, _SECONDS_IN_PLAY):
        change: dict[str, Any] = {}
        pace = 0.15 + 0.85 * np.exp(min(clock, 0) / 240)
        strength += rng.normal(0, 0.08 if clock > 0 else 0.007 * np.sqrt(pace), len(_NAMES))
        due = [plant for plant in plants if plant.seconds == -clock]
        for plant in due:
            strength[plant.runner] += np.log(plant.factor)
        if clock == _REMOVAL - seconds:
            statuses[-1], strength[-1] = "REMOVED", -np.inf
        chances = _chances(strength)
        if clock == 0:
            starting_prices = [round(float(1 / chance), 2) if chance else None for chance in chances]
            yield clock, definition("SUSPENDED", in_play=False)
            continue
        if clock in (-seconds, _REMOVAL - seconds, 1):
            change = definition("OPEN", in_play=clock > 0)
        amounts = rng.lognormal(3.2, 1, len(_NAMES)) * np.sqrt(6 * chances) * (rng.random(len(_NAMES)) < pace)
        for plant in due:
            amounts[plant.runner] += plant.amount
        moved = [
            runner.move(rng, *pair) for runner, *pair in zip(runners, chances.tolist(), amounts.tolist(), strict=True)
        ]
        yield clock, change | {"rc": [each for each in moved if len(each) > 1]}
    clock, winner = _SECONDS_IN_PLAY, rng.choice(len(_NAMES), p=chances)
    yield clock, definition("SUSPENDED", in_play=True)
    statuses = [s if s == "REMOVED" else "WINNER" if place == winner else "LOSER" for place, s in enumerate(statuses)]
    yield clock + 60, definition("CLOSED", in_play=True)


def _about(number: int) -> dict[str, Any]:
    """What does not change, with every field that other readers insist on."""
    flags = ("bspMarket", "turnInPlayEnabled", "persistenceEnabled", "complete", "discountAllowed")
    about: dict[str, Any] = dict.fromkeys(flags, True)
    about |= dict.fromkeys(("bspReconciled", "crossMatching", "runnersVoidable"), False)
    about |= {"name": f"Race {number + 1}", "eventName": "Riverbend", "eventId": str(number + 1), "eventTypeId": "7"}
    about |= {"marketType": "WIN", "bettingType": "ODDS", "numberOfWinners": 1, "numberOfActiveRunners": len(_NAMES)}
    return about | {"marketBaseRate": 5, "timezone": "UTC", "regulators": []}


def _chances(strength: Floats) -> Floats:
    return np.asarray(np.exp(strength) / np.exp(strength).sum())


class _Runner:
    def __init__(self, number: int) -> None:
        self.number = number
        self.offers: dict[str, dict[float, float]] = {"atb": {}, "atl": {}}
        self.traded: dict[float, float] = {}

    def move(self, rng: np.random.Generator, chance: float, amount: float) -> dict[str, Any]:
        """The change that puts the offers around the fair price, with a trade of `amount` on one side."""
        change: dict[str, Any] = {"id": self.number}
        above = int(np.clip(np.searchsorted(_LADDER, 1 / chance), 1, len(PRICES) - 1)) if chance else 0
        wanted = {"atb": PRICES[max(above - _LEVELS, 0) : above], "atl": PRICES[above : above + _LEVELS * bool(chance)]}
        hit = ("atb", "atl")[int(rng.integers(2))]
        touch = PRICES[above - (hit == "atb")] if amount >= 0.01 else None
        for side, offers in self.offers.items():
            sizes = {price: 0.0 for price in offers if price not in wanted[side]}
            for price in wanted[side]:
                if price not in offers or price == touch:
                    sizes[price] = round(1 + 600 * chance * rng.exponential(), 2)
            if sizes:
                change[side] = list(sizes.items())
                self.offers[side] = {price: size for price, size in (offers | sizes).items() if size}
        if touch:
            self.traded[touch] = round(self.traded.get(touch, 0) + amount, 2)
            change |= {"trd": [[touch, self.traded[touch]]], "ltp": touch, "tv": round(sum(self.traded.values()), 2)}
        return change
