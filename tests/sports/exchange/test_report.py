import json
import math

import numpy as np
import polars as pl
import pytest

from bateia import sports
from bateia.sports import exchange
from bateia.sports.exchange import moves
from benchmarks import exchange_checks as checks
from tests.sports.exchange.streams import change, closed, define, text


def test_totals_match_a_sum_over_the_book_at_every_update(sample):
    (market,) = exchange.read(sample)
    naive = {}
    for book in (book for book in market.books() if book.definition.status == "OPEN"):
        running = [runner for runner in book.runners.values() if runner.status == "ACTIVE"]
        backs, lays = ([getattr(runner, side).best for runner in running] for side in ("to_back", "to_lay"))
        volume = sum(sum(runner.traded.values()) for runner in book.runners.values())
        naive[book.time] = [volume, float(sports.overround(backs)), float(sports.overround(lays))]
    totals = exchange.totals(market)
    assert totals.height > 700
    expected = [naive[time] for time in totals["time"].dt.epoch("ms")]
    np.testing.assert_allclose(totals["volume", "back_overround", "lay_overround"].to_numpy(), expected, atol=1e-6)


def test_spread_and_overround_of_a_known_book(market):
    quotes = [
        {"id": n, "atb": [[b, 9]], "atl": [[a, 9]]} for n, (b, a) in enumerate([(1.23, 1.24), (5.5, 5.8), (80, 90)], 1)
    ]
    read = market((0, define() | {"rc": quotes[:2]}), (1, {"rc": quotes[2:]}))
    assert exchange.prices(read)["spread"].to_list() == [1, 3, None, 2]
    assert exchange.totals(read)["back_overround"].round(4).to_list() == [None, 0.0073]


def test_planted_moves_are_found_first(sample):
    found = exchange.unusual_moves(sample).head(2)
    due = pl.datetime(2024, 6, 15, 14, time_zone="UTC")
    assert found["runner", "kind"].rows() == [("Creek Bed", "volume"), ("Black Sand", "price")]
    at = due - pl.duration(seconds=pl.Series([250, 400]))
    assert found.select(at.is_between("start", "end").all()).item()


def test_ordinary_races_raise_few_alarms_though_each_has_a_removal(races):
    assert exchange.unusual_moves(races).height <= 2


@pytest.mark.parametrize(("kind", "size"), [("price", 40), ("volume", 0.2)])
def test_moves_planted_in_a_real_market_are_found(data, kind, size):
    assert checks.share_found(data / checks.CRICKET, kind, size, trials=20) >= 0.85


@pytest.mark.parametrize(("pause", "found"), [([], 1), ([(304, define("SUSPENDED")), (306, define())], 0)])
def test_a_jump_over_a_suspension_is_expected(market, pause, found):
    trades = [
        (at, change(ltp=(3, 3.05)[at // 10 % 2] if at < 305 else (2, 2.02)[at // 10 % 2])) for at in range(1, 600, 10)
    ]
    assert exchange.unusual_moves(market((0, define()), *trades[:31], *pause, *trades[31:])).height == found


def test_the_usual_size_matches_a_plain_loop():
    rng = np.random.default_rng(0)
    sizes, series = rng.integers(0, 99, 200).astype(float), np.repeat([3, 0, 5, 1], [90, 5, 14, 91])
    for place, usual in enumerate(moves._usual(sizes, series)):
        near = sorted(sizes[(series == series[place]) & np.isin(abs(np.arange(200) - place), range(2, 21))])
        assert usual == near[math.ceil(0.9 * (len(near) - 1))] if len(near) >= 10 else np.isnan(usual)


def test_the_command_writes_its_report(bateia, sample, tmp_path):
    outcome = bateia("sports", "exchange", sample, "--out", "report")
    assert outcome.table["result"].to_list().count("winner") == 1
    assert "cannot be told from luck" in outcome.err
    summary = json.loads((tmp_path / "report/summary.json").read_text())
    results = pl.read_csv(tmp_path / "report/results.csv")
    assert {name: summary[f"profit_{name}"] for name in results["strategy"]} == dict(
        results["strategy", "profit"].rows()
    )
    assert results.height == 4
    assert bateia("sports", "exchange", sample, "--strategy", "none").err.count("Scalping") == 0


def test_a_users_file_runs_beside_a_built_in_and_its_prints_stay_out_of_the_table(bateia, sample, save):
    save("STAKE = 7", "exchange_neighbour.py")
    code = (
        "from exchange_neighbour import STAKE\n"
        "def early(market):\n"
        "    if not market.notes:\n"
        "        print('hello')\n"
        "        market.notes[1] = market.back_at_start(market.runners[0], STAKE)\n"
    )
    outcome = bateia(
        "sports", "exchange", sample, "--strategy", f"{save(code, 'mine.py')}:early,dutching", "--stake", 50
    )
    assert dict(outcome.table["strategy", "matched"].rows()) == pytest.approx({"early": 7, "dutching": 50}, abs=0.02)
    assert "hello" in outcome.err


def test_charts_are_valid_plotly_and_many_markets_get_a_verdict(races):
    from plotly import graph_objects

    from bateia.report import Chart
    from bateia.report.page import figure_of

    findings = sports.findings.exchange(races, "dutching")
    charts = [section for section in findings.sections if isinstance(section, Chart)]
    assert len(charts) == 7
    for chart in charts[:3]:
        graph_objects.Figure(figure_of(chart))
    assert "95% interval" in findings.sentences[0]
    assert findings.tables["prices"]["market"].n_unique() == 3


@pytest.mark.parametrize(
    "updates",
    [
        [(0, closed())],
        [(0, define()), *((at, change(atb=[[at, 1]])) for at in range(2, 30))],
        [(0, define(runners=()))],
        [(0, {"marketDefinition": {"status": "OPEN"}} | change(7, atb=[[2, 1]], ltp=0))],
        [(0, define() | change(ltp=2, atb=[[2, 50]])), (500, change(2, ltp=3, atb=[[3, 50]])), (501, change(ltp=2))],
        [
            (0, define(inPlay=True) | change(ltp=2, trd=[[2, 4]])),
            *((at, change(ltp=at)) for at in range(3, 9)),
            (20, closed(inPlay=True)),
        ],
        [
            (0, define(bettingType="LINE") | change(ltp=0.5, atb=[[0.5, 4]])),
            *((at, change(ltp=at + 0.5)) for at in range(1, 9)),
        ],
        [(0, define(numberOfWinners=0) | change(ltp=2)), (9, change(ltp=3)), (20, closed(*["REMOVED"] * 3))],
    ],
)
def test_odd_markets_still_get_a_report(bateia, save, updates):
    outcome = bateia("sports", "exchange", save(text(*updates)), "--out", "report")
    assert outcome.status == 0, outcome.err
    assert "(1.1) had" in outcome.err


def test_names_stay_text(market):
    name = "<img src=x onerror=alert(1)>"
    runners = [{"status": "ACTIVE", "name": name}]
    page = sports.findings.exchange(market((0, define(runners=runners, name=name)), (1, change(ltp=2)))).html()
    assert name not in page
    assert "&lt;img src=x" in page


def test_the_real_files(bateia, data):
    findings = sports.findings.exchange(data / "sports/betfair")
    markets = {row["market"]: row for row in findings.tables["markets"].rows(named=True)}
    # The last running totals that Betfair itself gives.
    assert markets["1.200806927"]["volume"] == pytest.approx(456_503.62, abs=0.5)
    assert markets["1.197931750"]["volume"] == pytest.approx(25_102.51, abs=0.5)
    assert (markets["1.132153978"]["winner"], markets["1.132153978"]["removed"]) == ("Brother Mcgonagall", 2)
    refused = bateia("sports", "exchange", data / checks.BASIC, "--strategy", "scalping")
    assert (refused.status, "last traded prices only" in refused.err) == (2, True)


def test_a_file_that_ends_before_the_off_does_not_tell_of_it(market):
    findings = sports.findings.exchange([market((0, define() | change(ltp=2)))], "none")
    assert "At the last update, 1 was the favourite at 2" in findings.sentences[0]


def test_strategies_that_share_a_pass_fare_as_they_do_alone(sample):
    def vandal(market):
        for runner in market.runners:
            runner.clear()

    names = ["scalping", "swing", "dutching", "bookmaking"]
    together = exchange.replay(sample, [vandal, *names]).fills
    assert together["strategy"].n_unique() == 4
    assert together.equals(pl.concat(exchange.replay(sample, name).fills for name in names))


def test_lists_take_commas_and_repeats(bateia, races):
    options = "--market 1.9000,1.9001 --market 1.9002 --strategy swing,scalping --strategy dutching --out found"
    assert bateia("sports", "exchange", races, *options.split()).table.height == 3
    assert pl.read_csv("found/markets.csv").height == 3
