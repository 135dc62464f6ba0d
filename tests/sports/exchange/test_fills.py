"""Each rule of matching and settlement, on a stream small enough to work out on paper."""

import pytest

from bateia.sports import exchange
from tests.sports.exchange.streams import START, change, closed, define

OPENING = 0, define() | change(atb=[[2.0, 10], [1.99, 20]], atl=[[2.02, 30]], ltp=2.0)


@pytest.fixture
def run(market):
    """Replay `acts`, which maps a second to what is done then with the market and its first runner."""

    def run(acts, *updates, **options):
        def strategy(desk):
            if act := acts.get(round(desk.time - START, 3)):
                act(desk, desk.runners[0])

        strategy.needs_ladders = False
        return exchange.replay(market(*updates), strategy, **options)

    return run


def back(price, stake, **more):
    return lambda market, runner: market.back(runner, price, stake, **more)


def lay(price, stake, **more):
    return lambda market, runner: market.lay(runner, price, stake, **more)


def fills(replayed):
    return [(time.timestamp() - START, *rest) for time, *rest in replayed.fills["time", "price", "stake"].rows()]


def bets(replayed):
    return replayed.fills["price", "stake"].rows()


def test_an_order_takes_the_best_offers_and_no_more_than_there_is(run):
    replayed = run({0: back(1.99, 50)}, OPENING, (9, closed()))
    assert bets(replayed) == [(2.0, 10), (1.99, 20)]
    assert replayed.orders["status", "gross"].row(0) == ("lapsed", 29.8)
    assert replayed.results["worst_case", "best_case", "commission", "profit"].row(0) == (-30, 29.8, 1.49, 28.31)


def test_an_offer_can_be_had_once_until_it_is_renewed(run):
    updates = (1, change(ltp=2)), (2, change(atb=[[2, 4]], trd=[[2, 12]])), (3, change(atb=[[2, 0]]))
    replayed = run({0: back(2, 8), 1: back(2, 8)}, OPENING, *updates, (4, change(atb=[[2, 5]])), (9, closed()))
    assert [(round(at), stake) for at, _, stake in fills(replayed)] == [(0, 8), (1, 2), (4, 5)]


@pytest.mark.parametrize(("latency", "matched"), [("50ms", 5), ("200ms", 0)])
def test_an_offer_may_be_gone_when_the_order_arrives(run, latency, matched):
    replayed = run({0: back(2, 5)}, OPENING, (0.1, change(atb=[[2, 0]])), (9, closed()), latency=latency)
    assert replayed.orders["matched"].item() == matched


def every_second(update):
    """A file with a step of a second, in which `update` comes at 30 s."""
    return OPENING, *((at, change(3)) for at in range(1, 30)), (30, update), (31, change(3)), (40, closed())


@pytest.mark.parametrize(
    ("act", "update", "latency", "expected"),
    [
        (back(2, 5), change(atb=[[2, 0]]), "200ms", []),
        (back(2, 5), change(atb=[[2, 3]]), "1ms", [(2, 3)]),
        (back(1.5, 5), change(atb=[[2, 0]]), "200ms", [(1.99, 5)]),
        (back(1.5, 5), change(atb=[[3, 99]], atl=[[2.02, 0]]), "200ms", [(2, 5)]),
        (lay(9, 5), change(atl=[[1.5, 99]], atb=[[2, 0], [1.99, 0]]), "200ms", [(2.02, 5)]),
        (back(2.1, 5), change(atb=[[3, 99]], atl=[[2.02, 0]]), "200ms", [(2.1, 5)]),
        (back(2.1, 5), change(trd=[[2.1, 99]]), "200ms", []),
    ],
)
def test_latency_counts_though_it_is_under_the_files_step(run, act, update, latency, expected):
    assert bets(run({29: act}, *every_second(update), latency=latency)) == expected


def test_a_cancellation_does_not_outrun_the_trades_of_its_second(run):
    acts = {5: back(2.1, 5), 29: lambda market, runner: market.cancel(*market.open_orders(runner))}
    assert bets(run(acts, *every_second(change(trd=[[2.1, 6]])))) == [(2.1, 3)]


@pytest.mark.parametrize(("gone", "matched"), [(5.1, 0), (5.3, 5)])
def test_orders_in_play_wait_out_the_delay(run, gone, matched):
    opening = 0, OPENING[1] | define(inPlay=True, betDelay=5)
    replayed = run({0: back(2, 5)}, opening, (gone, change(atb=[[2, 0]])), (9, closed(inPlay=True)))
    assert replayed.orders["matched"].item() == matched


def test_the_queue_goes_first_and_cancellations_do_not_shorten_it(run):
    updates = (1, change(atl=[[2.02, 1]])), (2, change(trd=[[2.02, 50], [2.0, 900]])), (3, change(trd=[[2.02, 68]]))
    replayed = run({0: back(2.02, 10)}, OPENING, *updates, (4, change(trd=[[2.04, 100]])), (9, closed()))
    assert fills(replayed) == [(3, 2.02, 4), (4, 2.02, 6)]


def test_one_trade_is_not_shared_out_twice(run):
    acts = {0: lambda market, runner: [market.lay(runner, 1.5, 10), market.lay(runner, 1.6, 10)]}
    assert bets(run(acts, OPENING, (1, change(trd=[[1.5, 30]])), (9, closed()))) == [(1.5, 5), (1.6, 10)]


def test_a_waiting_order_is_taken_at_its_own_price_when_the_market_passes_it(run):
    replayed = run({0: back(2.02, 10)}, OPENING, (1, change(atl=[[2.02, 0]], atb=[[3, 6]])), (9, closed()))
    assert replayed.fills["price", "stake", "how"].rows() == [(2.02, 6, "passed by the market")]


def test_a_queue_that_the_file_does_not_show_is_not_taken_for_empty(run):
    opening = 0, define() | change(batb=[[0, 2, 5]], batl=[[0, 2.02, 5]])
    updates = (1, change(trd=[[2.1, 20]], batl=[[0, 2.1, 40]])), (2, change(trd=[[2.1, 106]]))
    assert fills(run({0: back(2.1, 10)}, opening, *updates, (9, closed()))) == [(2, 2.1, 3)]


def test_a_cancellation_takes_time_too(run):
    acts = {0: back(2.1, 10), 1: lambda market, runner: market.cancel(*market.open_orders(runner))}
    updates = (1, change(ltp=2)), (1.1, change(trd=[[2.1, 6]])), (1.3, change(trd=[[2.1, 60]]))
    assert run(acts, OPENING, *updates, (9, closed())).orders["status", "matched"].row(0) == ("cancelled", 3)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("pause", [[(1, define("SUSPENDED")), (2, define())], [(2, define(inPlay=True))]])
def test_orders_lapse_at_a_suspension_or_the_off_unless_kept(run, pause, keep):
    replayed = run({0: back(2.1, 10, keep=keep)}, OPENING, *pause, (3, change(trd=[[2.1, 60]])), (9, closed()))
    assert replayed.orders["status"].item() == ("matched" if keep else "lapsed")


def test_an_order_on_its_way_does_not_outlast_a_goal(run):
    playing = define(inPlay=True, betDelay=5)
    updates = (0, OPENING[1] | playing), (1, define("SUSPENDED", inPlay=True)), (2, playing), (9, closed())
    assert run({0: back(2, 5)}, *updates).orders["status"].item() == "lapsed"


@pytest.mark.parametrize(
    ("kind", "price", "factor", "paid"),
    # The first three are the examples of Betfair's rules.
    [("WIN", 8.6, 16.2, 7.21), ("WIN", 8, 25, 6), ("PLACE", 8, 25, 6.25), ("WIN", 8, 2.4, 8), ("WIN", 1.1, 50, 1.01)],
)
def test_a_removal_reduces_earlier_bets_once(run, kind, price, factor, paid):
    gone = {"status": "REMOVED", "adjustmentFactor": factor}
    after = define(runners=("ACTIVE", "ACTIVE", gone), marketType=kind)
    updates = (0, define() | change(atb=[[price, 99]])), (1, after), (2, after), (9, closed("WINNER", "LOSER", gone))
    replayed = run({0: back(price, 10), 1: back(price, 10)}, *updates)
    assert bets(replayed) == [(paid, 10), (price, 10)]
    assert replayed.results["gross"].item() == pytest.approx(10 * (paid + price - 2))


def test_a_late_removal_spares_bets_struck_in_play(run):
    updates = (
        OPENING,
        (1, define(inPlay=True)),
        (9, closed("WINNER", "LOSER", {"status": "REMOVED", "adjustmentFactor": 10})),
    )
    assert bets(run({0: back(2, 2), 1: back(2, 2)}, *updates)) == [(1.8, 2), (2, 2)]


def test_a_removal_voids_its_own_bets_and_lapses_lays_on_the_others(run):
    def act(market, runner):
        market.back(runner, 2, 5), market.lay(market.runners[1], 3, 5), market.back(market.runners[1], 9, 5)

    gone = {"status": "REMOVED", "adjustmentFactor": 40}
    updates = (1, define(runners=(gone, "ACTIVE", "ACTIVE"))), (2, change(2, trd=[[3, 99], [9, 99]]))
    replayed = run({0: act}, OPENING, *updates, (9, closed(gone, "LOSER", "WINNER")))
    assert replayed.orders["status", "gross"].rows() == [("void", 0), ("lapsed", 0), ("matched", -5)]


@pytest.mark.parametrize(
    ("ending", "profit"),
    [
        (closed("WINNER", "WINNER", "WINNER"), -3.33),
        (closed("WINNER", "WINNER", "LOSER", numberOfWinners=2), 9.5),
        (closed("LOSER", "WINNER", "LOSER"), -10),
        (closed("WINNER", "WINNER", "WINNER", numberOfWinners=2), None),
        (define("SUSPENDED"), None),
    ],
)
def test_settlement(run, ending, profit):
    replayed = run({0: back(2, 10)}, OPENING, (9, ending))
    assert replayed.results["profit"].item() == profit
    assert any("Left out of the profits" in note for note in replayed.notes) == (profit is None)


def test_commission_falls_on_the_net_of_a_market(run):
    replayed = run({0: lambda m, r: (m.back(r, 2, 10), m.lay(r, 2.02, 5))}, OPENING, (9, closed()), commission=0.1)
    assert replayed.results["gross", "commission"].row(0) == (4.9, 0.49)


@pytest.mark.parametrize("ending", [closed(), closed("LOSER", "WINNER", "LOSER")])
def test_closing_makes_the_result_not_matter_even_if_the_price_runs_away(run, ending):
    away = (1.1, change(atl=[[2.02, 0], [2.1, 99]])), *((at, change(ltp=2)) for at in (2, 3, 4))
    acts = {0: back(2, 10), 1: lambda market, runner: market.close(runner)}
    replayed = run(acts, OPENING, (1, change(ltp=2)), *away, (9, ending))
    assert bets(replayed) == [(2, 10), (2.1, 9.52)]
    assert replayed.results["profit"].item() == pytest.approx(-0.48, abs=0.011)


def test_the_bankroll_limits_risk_but_not_hedges(run):
    acts = {0: lambda m, r: (m.lay(r, 1000, 1), m.back(r, 2, 10), m.back(r, 2, 1)), 1: lambda m, r: m.hedge(r, 2.02)}
    replayed = run(acts, OPENING, (1, change(ltp=2)), (9, closed()), bankroll=10)
    assert replayed.orders["status"].to_list() == ["refused", "matched", "refused", "matched"]


def test_bets_at_the_starting_price_need_no_ladders(run):
    acts = {0: lambda m, r: (m.back_at_start(r, 10), m.lay_at_start(r, 15)), 5: lambda m, r: m.back_at_start(r, 10)}
    off = define(runners=({"status": "ACTIVE", "bsp": 4.0}, {"status": "ACTIVE", "bsp": "NaN"}, "ACTIVE"), inPlay=True)
    replayed = run(acts, (0, define() | change(ltp=9)), (5, off), (9, closed()))
    assert replayed.orders["status", "matched", "gross"].rows() == [
        ("matched", 10, 30),
        ("matched", 5, -15),
        ("refused", 0, 0),
    ]


def test_an_offer_that_leaves_the_visible_prices_is_not_had_twice(run):
    opening = 0, define() | change(batb=[[0, 2, 10]], batl=[[0, 2.2, 5]])
    updates = (1, change(batb=[[0, 2.1, 1]])), (2, change(batb=[[0, 2, 10]])), (9, closed())
    assert bets(run({0: back(2, 10), 2: back(2, 10)}, opening, *updates)) == [(2, 10)]


GONE = {"status": "REMOVED", "adjustmentFactor": 10}


def test_totals_that_move_to_other_prices_are_not_trades(run):
    opening = 0, define() | change(atb=[[2, 10]], trd=[[3, 100]])
    updates = (1, change(trd=[[3, 0], [2.7, 100]])), (2, change(trd=[[2.7, 106]])), (9, closed())
    assert fills(run({0: back(2.1, 10)}, opening, *updates)) == [(2, 2.1, 3)]


def test_nothing_is_matched_while_the_market_is_suspended(run):
    updates = (1, define("SUSPENDED")), (2, change(atb=[[3, 9]])), (3, change(atb=[[3, 0]])), (4, define())
    assert bets(run({0: back(2.1, 5, keep=True)}, OPENING, *updates, (9, closed()))) == []


@pytest.mark.parametrize(("status", "profit"), [("REMOVED_VACANT", 0), ("HIDDEN", None)])
def test_a_lay_does_not_win_on_a_runner_that_never_ran(run, status, profit):
    assert run({0: lay(2.02, 10)}, OPENING, (9, closed(status, "WINNER", "LOSER"))).results["profit"].item() == profit


def test_a_runner_that_returns_and_is_removed_again_voids_its_new_bets(run):
    acts = {2: lay(2.02, 10)}
    updates = (1, define(runners=(GONE, "ACTIVE", "ACTIVE"))), (2, define()), (9, closed(GONE, "WINNER", "LOSER"))
    assert run(acts, OPENING, *updates).orders["status", "gross"].row(0) == ("void", 0)


def test_an_order_that_arrives_after_the_off_gets_no_starting_price(run):
    ending = closed({"status": "WINNER", "bsp": 4.0}, "LOSER", "LOSER", inPlay=True)
    replayed = run({0: lambda m, r: m.back_at_start(r, 10)}, OPENING, (0.1, define(inPlay=True)), (9, ending))
    assert replayed.orders["status"].item() == "lapsed"
