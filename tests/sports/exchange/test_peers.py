"""Ladders beside betfairlightweight's, and fills beside flumine's."""

import gzip

import pytest

from bateia.sports import exchange
from benchmarks import exchange_checks as checks

peer = pytest.importorskip("benchmarks.flumine_peer")


def file_for(request, name):
    return request.getfixturevalue("data") / name if name else request.getfixturevalue("sample")


@pytest.mark.parametrize("name", [None, checks.GREYHOUNDS, checks.CRICKET, checks.BASIC])
def test_ladders_are_equal_at_every_update(request, name):
    path = file_for(request, name)
    (market,) = exchange.read(path)
    for ours, theirs in zip(market.books(), peer.books(gzip.decompress(path.read_bytes()).splitlines()), strict=True):
        state = ours.time, ours.definition.status, ours.definition.in_play, ours.definition.bet_delay
        assert state == (theirs["publishTime"], theirs["status"], theirs["inplay"], theirs["betDelay"])
        for runner, other in zip(ours.runners.values(), theirs["runners"], strict=True):
            backs, lays, traded = (
                [(each["price"], each["size"]) for each in other["ex"][ladder]]
                for ladder in ("availableToBack", "availableToLay", "tradedVolume")
            )
            assert (runner.to_back.offers(), runner.to_lay.offers(), runner.traded) == (backs, lays, dict(traded))
            assert (runner.to_back.best, runner.to_lay.best) == tuple(
                each[0][0] if each else None for each in (backs, lays)
            )
            facts = runner.id, runner.status, runner.last, runner.reduction_factor
            assert facts == tuple(
                other[key] for key in ("selectionId", "status", "lastPriceTraded", "adjustmentFactor")
            )
            assert abs(runner.volume - other["totalMatched"]) < 0.5


@pytest.mark.parametrize(("name", "orders"), [(checks.GREYHOUNDS, 100), (checks.CRICKET, 400)])
def test_fills_and_profit_differ_only_by_the_stated_rules(data, name, orders):
    script = checks.random_script(data / name, orders, seed=1)
    with checks.without(*checks.DEPARTURES):
        ours = exchange.replay(data / name, checks.Scripted(script), bankroll=1e9)
    both = checks.side_by_side(ours, peer.Scripted([data / name], script).run())
    assert set(both["status"]) == {"matched", "cancelled", "lapsed"}
    assert not both["differs"].any()
    # flumine rounds an order's mean price to two decimals.
    assert ((both["gross"] - both["their_gross"]).abs() <= 0.005 * both["matched"] + 0.011).all()


def test_a_removal_settles_as_in_flumine(sample):
    script = {
        ("1.9000", 5): [
            (runner, side, price, 2, False) for runner in range(1, 7) for side, price in (("back", 1.01), ("lay", 50))
        ]
    }
    with checks.without(*checks.DEPARTURES):
        ours = exchange.replay(sample, checks.Scripted(script), bankroll=1e9)
    both = checks.side_by_side(ours, peer.Scripted([sample], script).run())
    assert (both["status"] == "void").sum() == 2
    assert both["gross"].to_list() == pytest.approx(both["their_gross"].to_list(), abs=0.021)


def test_starting_prices_settle_as_in_flumine(data):
    """Two runners are removed after the orders are sent."""
    winner, loser = 12115648, 10299545
    script = {
        ("1.132153978", 0): [(runner, side, None, 20, False) for runner in (winner, loser) for side in ("back", "lay")]
    }
    strategy = checks.Scripted(script)
    strategy.needs_ladders = False
    theirs = peer.Scripted([data / checks.BASIC], script).run()
    both = checks.side_by_side(exchange.replay(data / checks.BASIC, strategy), theirs)
    assert both["gross"][0] == 63
    assert both["gross"].to_list() == pytest.approx(both["their_gross"].to_list(), abs=0.021)
