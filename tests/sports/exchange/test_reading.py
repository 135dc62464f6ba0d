import bz2
import gzip

import pytest

from bateia.core.errors import InputError
from bateia.sports import exchange
from bateia.sports.exchange import ticks
from bateia.sports.exchange.formats import sources
from tests.sports.exchange.streams import change, closed, define, tar_of, text

UPDATES = (0, define(name="São Paulo")), (1, change(atb=[[2, 5]])), (2, closed())
PLAIN = text(*UPDATES).replace("\\u00e3", "ã").encode()


def states(market, look):
    return [look(book.runners[1, 0]) for book in market.books()]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.rstrip(),
        b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n\r\n"),
        PLAIN.decode().encode("utf-16"),
        b'{"op":"connection","connectionId":"1"}\n{"op":"mcm","id":2,"pt":1,"ct":"HEARTBEAT","mc":null}\n' + PLAIN,
        gzip.compress(PLAIN),
        bz2.compress(PLAIN[:100]) + bz2.compress(PLAIN[100:]),
        tar_of({"a/1.1.bz2": bz2.compress(PLAIN)}),
        tar_of({"1.1.gz": gzip.compress(PLAIN)}, "w:gz"),
        tar_of({"1.1": PLAIN}, "w:bz2"),
    ],
    ids=range(10),
)
def test_every_packing_reads_alike(save, content):
    (market,) = exchange.read(save(content, "any"))
    assert market.name == "São Paulo"
    assert states(market, lambda runner: runner.to_back.offers()) == [[], [(2, 5)], [(2, 5)]]


def test_deltas_replace_amounts_and_zero_removes(market):
    read = market(
        (0, define() | change(atb=[[2, 5], [2.2, 7]], atl=[[2.5, 1], [2.4, 2]])),
        (1, change(atb=[[2.2, 0], [2.1, 3], [2, 6], [9, 0]], atl=[[2.4, 0], [2.5, 0]])),
    )
    seen = states(read, lambda r: (r.to_back.best, r.to_back.offers(), r.to_lay.best, r.to_lay.offers()))
    assert seen == [(2.2, [(2.2, 7), (2, 5)], 2.4, [(2.4, 2), (2.5, 1)]), (2.1, [(2.1, 3), (2, 6)], None, [])]


def test_an_image_replaces_everything_and_is_no_trade(market):
    read = market(
        (0, define() | change(atb=[[2, 5]], trd=[[2, 10]], ltp=2)),
        (1, define() | change(atb=[[3, 1]], trd=[[3, 8]]) | {"img": True}),
    )
    *_, book = read.books()
    runner = book.runners[1, 0]
    assert (runner.to_back.sizes, runner.traded, runner.volume, runner.last, book.trades) == (
        {3: 1},
        {3: 8},
        8,
        None,
        {},
    )


@pytest.mark.parametrize(("field", "depth"), [("batb", "best"), ("bdatb", "displayed")])
def test_ladders_by_level(market, field, depth):
    read = market(
        (0, define() | change(**{field: [[0, 2, 5], [1, 1.9, 6]]})),
        (1, change(**{field: [[1, 2, 5], [0, 2.1, 1]]})),
        (2, change(**{field: [[0, 2, 5], [1, 0, 0]]})),
    )
    assert read.depth == depth
    assert states(read, lambda r: r.to_back.offers()) == [[(2, 5), (1.9, 6)], [(2.1, 1), (2, 5)], [(2, 5)]]


def test_volume_is_summed_by_price_since_pro_files_give_no_running_total(market):
    read = market(
        (0, define() | change(trd=[[4.1, 37.64]], tv=37.64)),
        (1, change(trd=[[4.2, 2.38]], tv=2.38)),
        (2, change(trd=[])),
    )
    assert states(read, lambda runner: runner.volume) == pytest.approx([37.64, 40.02, 0])
    assert states(market((0, define() | change(tv=7))), lambda runner: runner.volume) == [7]


def test_a_revaluation_is_no_trade_but_a_trade_within_one_is(market):
    read = market(
        (0, define() | change(trd=[[2, 9000], [2.1, 5000], [2.2, 3000], [2.3, 100]])),
        (1, change(trd=[[2, 9009], [2.1, 5005], [2.2, 3003], [2.3, 150]])),
        (2, change(trd=[[2, 9010]])),
    )
    assert [list(book.trades.values()) for book in read.books()][1:] == [[[(2.3, 50)]], [[(2, 1)]]]


def test_handicaps_are_runners_of_their_own(market):
    lines = [{"id": 1, "hc": hc, "status": "ACTIVE", "name": "Home"} for hc in (-0.5, 0.5)]
    read = market((0, define(runners=lines, bettingType="ASIAN_HANDICAP_DOUBLE_LINE") | change(hc=0.5, ltp=1.5)))
    assert exchange.prices(read)["runner", "last"].rows() == [("Home -0.5", None), ("Home +0.5", 1.5)]


def test_an_archive_gives_each_market_once_and_counts_strays(save):
    second = text(*UPDATES, market="1.2").encode()
    event = b"".join(
        line for pair in zip(PLAIN.splitlines(True), second.splitlines(True), strict=True) for line in pair
    )
    members = {"README.txt": b"hello", "._1.1.bz2": b"\0\5\26\7", "1.1.json": b'{"marketId": "1.1"}', "empty": b""}
    members |= {"link": None, "../1.1.bz2": bz2.compress(PLAIN), "30.bz2": bz2.compress(event)}
    path = save(tar_of(members), "data.tar")
    markets = exchange.read(path)
    assert [(market.id, len(market.times)) for market in markets] == [("1.1", 3), ("1.2", 3)]
    assert "not streams, left out: 4. The first: README.txt in" in markets.notes[0]
    assert "already read, left out: 1" in markets.notes[1]
    assert [market.id for market in exchange.read(path.parent, market="1.2")] == ["1.2"]
    assert [each.name for each in path.parent.iterdir()] == ["data.tar"]
    with pytest.raises(InputError, match=r"'1\.22' is not in .* Did you mean '1\.2'"):
        list(exchange.read(path, market="1.22"))


TWO = tar_of({"a": PLAIN, "b": text(*UPDATES, market="1.2").encode()})
SECOND_HEADER = TWO.index(b"b\0\0\0")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN[:-20], "bad, line 3: the line is cut short"),
        (PLAIN.replace(b"[[2, 5]]}]}]}", b"[[2, 5"), "bad, line 2: the line is cut short"),
        (PLAIN.replace(b"[[2, 5]]", b'[[2, "5"]]'), r"line 2: .*Expected `float`, got `str`.*atb"),
        (PLAIN.replace(b"[[2, 5]]", b"[[2, -5]]"), "line 2: .*>= 0"),
        (PLAIN + b'{"x":' + b"[" * 100_000, "line 4"),
        (text(*UPDATES[1:]), "line 1: market '1.1' starts without its definition"),
        (text((100, define()), (0, define())), "line 2: time runs backwards"),
        ('{"op":"mcm","mc":[{"id":"1.1"}]}', "line 1: the update has no time"),
        (gzip.compress(PLAIN)[:-20], "bad is damaged or incomplete"),
        (bz2.compress(PLAIN)[:-20], "bad is damaged or incomplete"),
        (TWO[: SECOND_HEADER + 600], "bad is damaged or incomplete"),
        (TWO[: SECOND_HEADER + 100], "no end mark"),
        (TWO[:SECOND_HEADER], "no end mark"),
        (tar_of({"1.1.bz2": bz2.compress(PLAIN[:-9])}), r"1\.1\.bz2 in .*bad, line 3.*--skip-invalid"),
        (tar_of({"a": text(*UPDATES[:2]).encode(), "b": PLAIN}), "b in .* has updates of market 1.1 that a in"),
        (tar_of({"notes.txt": b"hello"}), "no market in .*notes.txt"),
        ("date,home,away\n", "is not a Betfair stream file"),
        ("", "is not a Betfair stream file"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_is_named(save, content, message):
    with pytest.raises(InputError, match=message):
        list(exchange.read(save(content, "bad")))


def test_invalid_members_can_be_skipped(save):
    markets = exchange.read(
        save(tar_of({"a": bz2.compress(PLAIN)[:-9], "b": PLAIN[:-9], "c": PLAIN})), skip_invalid=True
    )
    assert [market.source[:4] for market in markets] == ["c in"]
    assert "Invalid files, left out: 2. The first: a in" in markets.notes[0]


@pytest.mark.parametrize("limit", ["MOST_CHARACTERS", "MOST_LINES"])
def test_limits_come_before_any_decoding(save, monkeypatch, limit):
    monkeypatch.setattr(sources, limit, 1000)
    with pytest.raises(InputError, match="the limits for one stream file"):
        list(exchange.read(save(gzip.compress(b'{"op":"mcm" broken' + b"\n" * 5000))))


def test_the_ladder_of_prices():
    assert (len(ticks.PRICES), ticks.PRICES[0], ticks.PRICES[-1]) == (350, 1.01, 1000)
    assert (exchange.shifted(1.01, -3), exchange.shifted(5000), exchange.shifted(100, 1)) == (1.01, 1000, 110)
    assert [float(price) for price in pytest.importorskip("flumine.utils").PRICES] == list(ticks.PRICES)
