"""The exchange figures of docs/sports.md: `python -m benchmarks.exchange_checks`. The tests use the parts."""

import copy
from collections import defaultdict
from contextlib import contextmanager
from unittest import mock

import numpy as np
import polars as pl

from bateia.demo import race
from bateia.sports import exchange
from bateia.sports.exchange import book, matching, moves, ticks, timeline
from benchmarks.contest import data_file, scratch

GREYHOUNDS, CRICKET, BASIC = (
    f"sports/betfair/{name}.gz" for name in ("1.197931750", "1.200806927", "BASIC-1.132153978")
)
DEPARTURES = ("taken", "passed", "revalued", "gathered")


def random_script(path, orders, seed):
    """Orders from two ticks through the spread to three behind it. Half are cancelled, and a fifth are kept."""
    rng, (market,) = np.random.default_rng(seed), exchange.read(path)
    quotes = [
        (
            state.time,
            [(r.id, r.to_back.best, r.to_lay.best) for r in state.runners.values() if r.to_back.best and r.to_lay.best],
        )
        for state in market.books()
        if state.definition.status == "OPEN"
    ]
    times, script = np.array([time for time, _ in quotes]), defaultdict(list)
    moments = np.sort(rng.choice([update for update, (_, runners) in enumerate(quotes) if runners], orders))
    for number, update in enumerate(moments.tolist()):
        runner, back, lay = quotes[update][1][rng.integers(len(quotes[update][1]))]
        side, ticks = ("back", "lay")[rng.integers(2)], int(rng.integers(-2, 4))
        price = exchange.shifted(back, ticks) if side == "back" else exchange.shifted(lay, -ticks)
        script[market.id, update].append((runner, side, price, round(rng.uniform(2, 50), 2), rng.random() < 0.2))
        if rng.random() < 0.5:  # flumine cancels no order that is still on its way.
            script[market.id, int(np.searchsorted(times, times[update] + rng.integers(6000, 60_000)))].append(number)
    return dict(script)


class Scripted:
    def __init__(self, script):
        self.script, self.update, self.orders = script, -1, []

    def __call__(self, market):
        self.update += 1
        for instruction in self.script.get((market.id, self.update), ()):
            if isinstance(instruction, int):
                market.cancel(self.orders[instruction])
                continue
            number, side, price, stake, keep = instruction
            runner = next(runner for runner in market.runners if runner.id == number)
            if price:
                self.orders.append(getattr(market, side)(runner, price, stake, keep=keep))
            else:
                self.orders.append(getattr(market, f"{side}_at_start")(runner, stake))


@contextmanager
def without(*departures):
    """Undo rules by which Bateia departs from flumine."""
    take, approach = matching.Matcher._take, matching.Matcher.approach

    def plain_approach(matcher, update, step_ms):
        approach(matcher, update, 0 if "gathered" in departures else step_ms)

    def plain_take(matcher, order, limit, *, arriving):
        if arriving or "passed" not in departures:
            take(matcher, order, limit, arriving=arriving)
        if "taken" in departures:
            matcher.taken.clear()

    fewest = np.inf if "revalued" in departures else book._FEWEST_REVALUED
    with (
        mock.patch.object(matching.Matcher, "_take", plain_take),
        mock.patch.object(matching.Matcher, "approach", plain_approach),
        mock.patch.object(book, "_FEWEST_REVALUED", fewest),
    ):
        yield


def side_by_side(ours, theirs):
    """Bateia's orders, with what flumine matched and made on each."""
    return ours.orders.with_columns(
        their_matched=pl.Series([float(order.size_matched) for order in theirs]),
        their_gross=pl.Series([float(order.profit) for order in theirs]),
    ).with_columns(differs=(pl.col("matched") - pl.col("their_matched")).abs() > 0.005)


def planted(line, rng, kind, size):
    """A real market's timeline with a move added to the favourite, and when it was added.

    A price shifts by `size` ticks for good, or one trade adds `size` of all that was matched in that phase.
    """
    line = copy.copy(line)
    row = rng.choice(np.flatnonzero(line.runner == line.runner[np.nanargmin(line.last)])[20:])
    later = (line.runner == line.runner[row]) & (line.time >= line.time[row])
    if kind == "volume":
        total = line.total(line.volume)
        before_off = total[~line.in_play].max()
        line.volume = line.volume + later * size * (total.max() - before_off if line.in_play[row] else before_off)
    for name in ("back", "lay", "last") if kind == "price" else ():
        old = getattr(line, name)
        setattr(line, name, np.where(later, np.interp(timeline.places_of(old) + size, range(350), ticks.PRICES), old))
    return line, line.labels[line.runner[row]], line.time[row]


def share_found(path, kind, size, trials):
    (market,), rng = exchange.read(path), np.random.default_rng(0)
    line, found = timeline.Timeline(market), 0
    for _ in range(trials):
        changed, runner, time = planted(line, rng, kind, size)
        found += any(
            (m.runner, m.kind) == (runner, kind) and m.start <= time <= m.end for m in moves.scan(changed).moves
        )
    return found / trials


def main():
    from benchmarks import flumine_peer

    for name, orders in ((GREYHOUNDS, 100), (CRICKET, 400)):
        path = data_file(name)
        script = random_script(path, orders, seed=0)
        theirs = flumine_peer.Scripted([path], script).run()
        for kept in ((), *((each,) for each in DEPARTURES), DEPARTURES):
            with without(*set(DEPARTURES) - set(kept)):
                both = side_by_side(exchange.replay(path, Scripted(script), bankroll=1e9), theirs)
            sums = both.select(pl.sum("differs", "matched", "their_matched", "gross", "their_gross").round(2))
            print(name, "with", kept, sums.row(0, named=True))
    for name in (GREYHOUNDS, CRICKET, BASIC):
        scan = moves.scan(timeline.Timeline(*exchange.read(data_file(name))))
        print(name, "as it is:", len(scan.moves), "moves in", scan.windows, "windows")
        for kind, size in (
            ("price", 10),
            ("price", 20),
            ("price", 40),
            ("volume", 0.05),
            ("volume", 0.2),
            ("volume", 0.5),
        ):
            if kind == "price" or name != BASIC:
                print(" ", kind, size, "found:", share_found(data_file(name), kind, size, 200))
    path, alarms, windows = scratch() / "race", [], 0
    for number in range(100):
        path.write_text(race.stream(seed=7, number=number))
        scan = moves.scan(timeline.Timeline(*exchange.read(path)))
        alarms.append(len(scan.moves))
        windows += scan.windows
    print("generated:", sum(alarms), "false alarms in", windows, "windows;", np.count_nonzero(alarms), "of 100 races")


if __name__ == "__main__":
    main()
