import gc
import re
from dataclasses import replace
from types import FunctionType, ModuleType

import numpy as np
import polars as pl
import pytest

from bateia.core.errors import InputError
from bateia.sports import exchange
from bateia.sports.exchange.formats.messages import MarketChange
from bateia.sports.exchange.judging import judged
from bateia.sports.exchange.strategies import BUILT_IN
from tests.sports.exchange.streams import change, closed, define


def quote(back, lay, runner=1, size=99, **more):
    """Replace a runner's best prices."""
    return change(runner, batb=[[0, back, 500]], batl=[[0, lay, size]], ltp=back, **more)


def book(*quotes):
    return {"rc": [quote(*each, runner=number)["rc"][0] for number, each in enumerate(quotes, 1)]}


def bets(replayed):
    return replayed.fills["side", "price", "stake"].rows()


def idle(*seconds):
    return [(at, change(3)) for at in seconds]


ENTERED = (0, define() | quote(3, 3.05, size=5)), (1, change(trd=[[3.05, 30]]))


def test_scalping_earns_a_tick(market):
    replayed = exchange.replay(market(*ENTERED, (2, change(trd=[[3, 1100]])), (3, closed())), "scalping")
    assert bets(replayed) == [("back", 3.05, 10), ("lay", 3, 10.17)]
    assert replayed.results["gross"].item() == 0.16


@pytest.mark.parametrize(("stop_loss", "stopped"), [(3, True), (4, False)])
def test_the_stop_loss(market, stop_loss, stopped):
    read = market(*ENTERED, (2, quote(3.1, 3.2)), *idle(3, 4), (5, closed()))
    assert bets(exchange.replay(read, "scalping", stop_loss=stop_loss))[1:] == [("lay", 3.2, 9.53)] * stopped


@pytest.mark.parametrize(("options", "hedged"), [({"hedge_out": "595s"}, True), ({}, False)])
def test_hedging_out_before_the_start(market, options, hedged):
    read = market(*ENTERED, (2, quote(3, 3.05)), *idle(5, 6, 7), (9, closed()))
    assert bets(exchange.replay(read, "scalping", **options))[1:] == [("lay", 3.05, 10)] * hedged


@pytest.mark.parametrize("turns", [False, True])
def test_in_play_still_hedges_out_of_a_market_that_ends_at_the_off(market, turns):
    read = market(*ENTERED, (2, define(turnInPlayEnabled=turns) | quote(3, 3.05)), *idle(5, 6, 7), (9, closed()))
    assert bets(exchange.replay(read, "scalping", hedge_out="595s", in_play=True))[1:] == [("lay", 3.05, 10)] * (
        not turns
    )


@pytest.mark.parametrize(
    ("moved", "entry", "goal"), [((2.9, 2.92), ("back", 2.9), 2.8), ((3.2, 3.25), ("lay", 3.25), 3.5)]
)
def test_swing_follows_a_move(market, moved, entry, goal):
    read = market((0, define() | quote(3, 3.05)), (10, quote(*moved)), *idle(11, 12), (13, closed()))
    orders = exchange.replay(read, "swing").orders
    assert (orders["side", "price"].row(0), orders["price"][1]) == (entry, goal)


@pytest.mark.parametrize(("winner", "gross"), [(0, 14), (1, 14), (2, -10)])
def test_dutching_returns_the_same_on_each_that_it_covers(market, winner, gross):
    ending = closed(*("WINNER" if place == winner else "LOSER" for place in range(3)))
    read = market((500, define() | book((4, 4.1), (6, 6.2), (9, 9.2))), (600, ending))
    assert exchange.replay(read, "dutching").results["gross"].item() == gross


def test_a_full_book_earns_its_overround_and_is_not_hedged(market):
    traded = {"rc": [{"id": number, "trd": [[price, 2000]]} for number, price in ((1, 2), (2, 3), (3, 4))]}
    read = market((0, define() | book((2, 2.1), (3, 3.1), (4, 4.1))), (1, traded), *idle(595, 596), (600, closed()))
    results = exchange.replay(read, "bookmaking", stake=130).results
    assert results["orders", "worst_case", "gross"].row(0) == (3, 10, 10)


def test_no_built_in_finds_an_edge_where_there_is_none(races):
    replayed = exchange.replay(races, list(BUILT_IN))
    assert replayed.summary["events"].min() >= 20
    assert (replayed.summary["mean_low"] < 0).all()
    # What was hedged out gives the same whoever wins.
    scalped = replayed.results.filter(strategy="scalping")
    assert (scalped["gross"] - scalped["worst_case"]).abs().median() < 0.1


@pytest.mark.parametrize("name", BUILT_IN)
def test_orders_do_not_depend_on_what_follows(sample, name):
    (whole,) = exchange.read(sample)
    cut = replace(whole, times=whole.times[:850], changes=whole.changes[:850])
    early, every = (exchange.replay(each, name).orders["sent", "side", "price", "stake"] for each in (cut, whole))
    assert early.height
    assert early.equals(every.filter(pl.col("sent").dt.epoch("ms") <= cut.times[-1]))


def test_nothing_that_a_strategy_holds_leads_to_the_updates(sample):
    reached, waiting = {}, []

    def strategy(market):
        if not reached and market.in_play:
            waiting.append(market)
            while waiting:
                each = waiting.pop()
                if id(each) not in reached and not isinstance(each, type | ModuleType | FunctionType):
                    reached[id(each)] = each
                    waiting.extend(gc.get_referents(each))

    exchange.replay(sample, strategy)
    kinds = set(map(type, reached.values()))
    assert exchange.Runner in kinds
    assert not kinds & {exchange.Market, MarketChange}


def test_each_market_gets_a_fresh_strategy(races):
    class Once:
        def __init__(self):
            self.done = []

        def __call__(self, market):
            if not self.done:
                self.done.append(market.back(market.runners[0], 1.01, 2))

    files = sorted(races.iterdir())[:3]
    assert exchange.replay(files, [Once, Once()]).results["orders"].to_list() == [1] * 6


def test_a_files_globals_do_not_carry_one_markets_future_into_the_next(market, save):
    """The win and the place market of a race share their runners and their hours."""
    code = """
in_play_price = {}

def strategy(market):
    runner = market.runners[0]
    if market.in_play:
        in_play_price[runner.id] = runner.last
    elif in_play_price.get(runner.id, 1000) < 1.1:
        market.back(runner, 3, 10)
"""
    race = market(*ENTERED, (2, define(inPlay=True) | change(ltp=1.01)), (3, closed()))
    assert exchange.replay([race, replace(race, id="1.2")], save(code, "mine.py")).orders.is_empty()


def test_a_postponed_start_does_not_switch_off_a_stop_loss(market):
    opening = 500, define() | book((4, 4.1), (6, 6.2), (9, 9.2))
    later = 501, define(marketTime="2023-11-14T23:00:00.000Z") | quote(4.9, 5)
    replayed = exchange.replay(market(opening, later, *idle(502, 503), (600, closed())), "dutching", stop_loss=5)
    assert ("lay", 5, 4.8) in bets(replayed)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "def strategy(market):\n    1 / 0",
            "failed in market 1.1, 600 s before the start. .*mine.py, line 2: ZeroDivision",
        ),
        ("def strategy(m):\n    m.back(m.runners[0], 3.02, 5)", "line 2: 3.02 is not a price of the ladder"),
        ("def strategy(m):\n    m.back(m.runners[1], m.runners[1].to_back.best, 5)", "price cannot be None"),
        ("def strategy(m):\n    m.back(m.runners[0], 3, -5)", "a stake cannot be -5"),
        ("def strategy(m):\n    m.back(1, 3, 5)", "1 is not one of market.runners"),
        ("def strategy(m):\n    while True: m.back(m.runners[0], 9, 0.01)", "1,000 orders are open"),
        ("def strategy(:", "did not load.*SyntaxError"),
        ("def other(market): pass", "no function or class named 'strategy'"),
    ],
)
def test_faults_in_a_users_file_are_placed(market, save, code, message):
    with pytest.raises(InputError, match=message):
        exchange.replay(market(*ENTERED), save(code, "mine.py"))


@pytest.mark.parametrize(
    ("strategy", "options", "message"),
    [
        ("scalp", {}, "Did you mean 'scalping'"),
        ("absent.py", {}, "no such file"),
        ("dutching", {"target": 2}, "--target is not a setting"),
        ("scalping", {"stake": float("nan")}, "--stake cannot be"),
        ("scalping", {"stop_loss": 0}, "--stop-loss cannot be"),
        ("scalping", {"begin": "5s"}, "Give a longer --begin"),
        ("scalping", {"commission": 5}, "0.05 for 5%"),
        ("scalping", {"latency": "soon"}, "--latency cannot be"),
    ],
)
def test_bad_options(market, strategy, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        exchange.replay(market(*ENTERED), strategy, **options)


def test_markets_that_cannot_be_replayed_are_refused_or_counted(market):
    bare, full = market((0, define() | change(ltp=2)), (1, closed())), market(*ENTERED, (2, closed()))
    for strategy in ("scalping", "swing", "bookmaking", lambda market: None):
        with pytest.raises(InputError, match="has last traded prices only"):
            exchange.replay(bare, strategy)
    with pytest.raises(InputError, match="neither ladders nor a starting price"):
        exchange.replay(market((0, define(bspMarket=False))), "dutching")
    with pytest.raises(InputError, match="each-way"):
        exchange.replay(market(*ENTERED, (2, closed(marketType="EACH_WAY"))), "scalping")
    assert "Not replayed by scalping: 1 market" in exchange.replay([bare, full], "scalping").notes[0]


def verdicts(profits, worst, best, events=None):
    """A row of profits for each strategy."""
    strategies, markets = np.indices(profits.shape).reshape(2, -1)
    columns = {"strategy": strategies.astype(str), "event": markets if events is None else markets % events}
    columns |= {
        "profit": profits.ravel(),
        "worst_case": worst,
        "best_case": best,
        "matched": 1.0,
        "commission": 0.0,
        "orders": 1,
    }
    return judged(pl.DataFrame(columns))


def test_luck_is_rarely_taken_for_an_edge_even_when_laying_longshots():
    rng = np.random.default_rng(0)
    fair_lays = np.where(rng.random((200, 60)) < 1 / 50, -49.0, 1.0)
    assert (fair_lays.min(axis=1) > 0).mean() > 0.2
    assert (verdicts(fair_lays, -49.0, 1.0)["mean_low"] > 0).mean() <= 0.025
    assert (verdicts(-fair_lays, -1.0, 49.0)["mean_high"] < 0).mean() <= 0.025
    assert (verdicts(rng.normal(1, 1, (20, 60)), -3.0, 5.0)["mean_low"] > 0).all()
    assert verdicts(np.ones((1, 60)), 1.0, 1.0, events=19)["mean_low"].item() is None
