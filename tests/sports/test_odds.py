import itertools
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.optimize import brentq, minimize

from bateia import InputError, sports

BOXING = [1.20, 4.33, 34]
METHODS = ["proportional", "power", "shin", "odds-ratio"]


def test_the_boxing_match_at_a_bookmaker():
    assert sports.implied_probabilities(BOXING) == approx([0.8333, 0.2309, 0.0294], abs=1e-4)
    assert sports.overround(BOXING) == approx(0.0937, abs=5e-5)
    assert sports.payout(BOXING) == approx(BOXING)
    assert sports.profit(BOXING, 10) == approx([2, 33.3, 330])
    assert sports.expected_value(4.33, 0.30) > 0 > sports.expected_value(4.33, 0.23)
    book = sports.balanced_book(BOXING, 109.37)
    assert book.stakes == approx([83.33, 23.09, 2.94], abs=0.01)
    assert book.profit == approx(9.37, abs=0.005)


def test_the_boxing_match_on_an_exchange():
    exchange = [1.23, 5.5, 80]
    assert sports.overround(exchange) == approx(0.0073, abs=5e-5)
    assert sports.profit(1.23, commission=0.07) == approx(0.2139)
    assert (sports.net_odds(exchange, 0.07) > BOXING).all()
    assert sports.lay(5.5, 10, 0.05) == approx((45, 9.5))


def test_notations_go_both_ways():
    odds = np.array([1.01, 1.001, 1.2, 1.5, 1.91, 2, 2.375, 4.33, 34, 1000])
    assert sports.to_decimal(sports.to_american(odds), "american") == approx(odds)
    assert sports.to_decimal(sports.to_fractional(odds)) == approx(odds, abs=0.005)
    assert sports.to_fractional([1.01, 2, 2.375, 1.85]) == ["1/100", "1/1", "11/8", "17/20"]
    assert sports.to_decimal(["1,5", "−110", "150"]) == approx([1.5, 1 + 100 / 110, 150])
    assert sports.to_decimal(["5-2", "4"], "fractional") == approx([3.5, 5])


@pytest.mark.parametrize("price", [1, 0.5, 0, -3, np.inf, 1e300, "0/1", "1/0", "+50", "-1.5", "abc", "nan", ""])
def test_impossible_odds_are_refused(price):
    with pytest.raises(InputError):
        sports.fair_probabilities([price, 2.5])


def naive_fair(odds, method):
    implied = 1 / odds
    book = implied.sum()
    curve, low, high = {
        "proportional": (lambda c: implied / c, 1e-9, 100),
        "power": (lambda k: implied**k, 1e-9, 1e5),
        "odds-ratio": (lambda c: implied / (c + implied - c * implied), 1e-9, 1e9),
        "shin": (lambda z: (np.sqrt(z * z + 4 * (1 - z) * implied**2 / book) - z) / (2 - 2 * z), -100, 1 - 1e-7),
    }[method]
    return curve(brentq(lambda value: curve(value).sum() - 1, low, high, xtol=1e-15))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("outcomes", [2, 3, 12])
def test_fair_probabilities_match_a_root_finder_on_books_over_and_under(method, outcomes):
    rng = np.random.default_rng(outcomes)
    odds = (1 / (rng.dirichlet(np.full(outcomes, 0.7), 200) * rng.uniform(0.3, 2, (200, 1)))).clip(1.001, 5000)
    fair = sports.fair_probabilities(odds, method)
    assert fair == approx(np.array([naive_fair(row, method) for row in odds]), abs=1e-7)
    assert fair.min() > 0
    assert fair == approx(np.array([sports.fair_probabilities(row, method) for row in odds.tolist()]), abs=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_a_missing_price_spoils_only_its_market(method):
    odds = np.tile([2.6, 2.4, 4.3], (9000, 1))
    odds[5000, 1] = np.nan
    fair = sports.fair_probabilities(odds, method)
    assert np.isnan(fair[5000]).all()
    assert np.delete(fair, 5000, axis=0) == approx(np.tile(naive_fair(odds[0], method), (8999, 1)))


def test_shin_gives_the_shin_packages_figures():
    assert sports.fair_probabilities([2.6, 2.4, 4.3], "shin") == approx([0.37299406, 0.40477941, 0.22222653])


@pytest.mark.parametrize("laid", [False, True])
@pytest.mark.parametrize("now", [2.0, 4.5])
def test_a_hedge_pays_the_same_either_way(now, laid):
    second, locked = sports.hedge(100, 3, now, 0.05, laid=laid)
    for net in np.array([100 * 2 - second * (now - 1), second - 100]) * (-1 if laid else 1):
        assert locked == approx(net * 0.95 if net > 0 else net)


def test_dutching_and_arbitrage():
    stakes, gain = sports.dutch([4, 6, 12], 120)
    assert stakes * [4, 6, 12] - 120 == approx([gain] * 3)
    found = sports.arbitrage([[2.1, 1.7], [np.nan, 2.2]], 100, commission=[0, 0.05])
    assert found.books.tolist() == [0, 1]
    assert found.stakes * [2.1, 2.14] - 100 == approx([found.profit] * 2)
    assert sports.arbitrage([[1.9, 1.9]], 100).profit == approx(-5)


def best_growth(growth, size):
    budget = {"type": "ineq", "fun": lambda stakes: 1 - 1e-9 - stakes.sum()}
    start = np.full(size, 0.1 / size)
    return -minimize(lambda s: -growth(s), start, bounds=[(0, 1)] * size, constraints=budget, tol=1e-13).fun


@pytest.mark.parametrize("seed", range(12))
def test_simultaneous_kelly_is_as_good_as_enumeration(seed):
    rng = np.random.default_rng(seed)
    size = 2 + seed % 8
    chances = rng.uniform(0.1, 0.9, size)
    odds = np.maximum(rng.uniform(0.9, 1.2 + seed / 8, size) / chances, 1.05)
    won = np.array(list(itertools.product([0, 1], repeat=size)))
    weights = np.where(won, chances, 1 - chances).prod(axis=1)

    def growth(stakes):
        return weights @ np.log(np.maximum(1 + (won * odds - 1) @ stakes, 1e-12))

    stakes = sports.kelly(odds, chances)
    assert stakes.sum() < 1
    assert not stakes[odds * chances <= 1].any()
    assert growth(stakes) >= best_growth(growth, size) - 1e-7


@pytest.mark.parametrize("seed", range(6))
def test_kelly_on_outcomes_of_one_event(seed):
    rng = np.random.default_rng(seed)
    chances, odds = rng.dirichlet([5] * 4), 1 / rng.dirichlet([5] * 4) * rng.uniform(0.9, 1.1)

    def growth(stakes):
        return chances @ np.log(np.maximum(1 - stakes.sum() + stakes * odds, 1e-12))

    stakes = sports.kelly(odds, chances, exclusive=True)
    assert stakes.sum() <= 1 + 1e-12
    assert growth(stakes) >= best_growth(growth, 4) - 1e-8


def test_many_kelly_bets_never_exceed_the_bankroll():
    stakes = sports.kelly(np.full(200, 2.0), np.full(200, 0.6))
    assert stakes == approx(np.full(200, 1 / 200), rel=1e-4)
    assert stakes.sum() < 1
    assert sports.kelly([2, 3], [1, 0.5]).sum() <= 1
    assert sports.kelly(2, 0.6, fraction=0.5, commission=0.05) == approx(0.5 * (0.6 - 0.4 / 0.95))


def test_the_odds_command(bateia):
    table = bateia("sports", "odds", "-500", "333/100", 34, "--exchange", 1.2, 5.5, 80, "--commission", 0.07).table
    assert table.columns[:3] == ["odds", "implied", "fair"]
    assert table["odds"].to_list() == approx(BOXING)
    assert table["better"].to_list() == ["bookmaker", "exchange", "exchange"]
    value = bateia("sports", "odds", 2, 2, "--probability", 0.6, 0.4, "--stake", 10).table
    assert value.select("expected_value", "kelly").row(0) == approx((2, 0.2))
    assert "arbitrage" in bateia("sports", "odds", 2.1, 2.1).err
    assert bateia("sports", "odds", 3, "--hedge", 4, "--lay").table["hedged_profit"][0] == approx(25)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["0.5", "2"], "0.5 are impossible"),
        (["2", "2", "--commission", "5"], "0.05 for 5%"),
        (["2", "2", "--probability", "0.5"], "one value for each price"),
        (["2", "2", "--probability", "0.7", "0.7"], "sums to 1.4"),
    ],
)
def test_the_odds_command_names_what_is_wrong(bateia, arguments, cause):
    status, _, message = bateia("sports", "odds", *arguments)
    assert status == 2
    assert cause in message


def test_the_odds_command_loads_neither_numba_nor_scipy():
    line = [sys.executable, "-X", "importtime", "-m", "bateia", "sports", "odds", "2", "2", "--probability", ".6", ".4"]
    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert " numpy" in imports
    assert " numba" not in imports
    assert " scipy" not in imports
