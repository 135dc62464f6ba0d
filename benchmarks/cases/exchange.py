"""Exchange streams beside betfair-data, and beside flumine and betfairlightweight with their `speed` extras.

Every case with a peer goes from the file to the result.
"""

import bz2
import gzip
import io
import tarfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from unittest import mock

import polars as pl

from bateia.demo import race
from bateia.sports import exchange
from bateia.sports.exchange.matching import Matcher
from benchmarks import exchange_checks as checks
from benchmarks.contest import Contest, command, data_file, python, scratch

FILES = {"greyhounds": checks.GREYHOUNDS, "cricket": checks.CRICKET}
LONG_RACE, TEN_MATCHES, ARCHIVE = "a generated race of 150 minutes", "10 cricket matches", "200 BASIC markets in a tar"

# The twin of flumine_peer.Joiner.
JOINER = """
def strategy(market):
    offers = [(runner.to_lay.best, runner.id, runner) for runner in market.runners if runner.to_lay.best]
    if offers and market.time >= market.notes.get("next", 0):
        market.notes["next"] = market.time + 60
        if "order" in market.notes:
            market.cancel(market.notes["order"])
        price, _, runner = min(offers)
        market.notes["order"] = market.back(runner, price, 2)
"""


def cases():
    # betfair-data cannot read the greyhound recording.
    yield "sports exchange.read, ladders: greyhounds", partial(ladders, "greyhounds")
    for name in ("cricket", TEN_MATCHES):
        yield f"sports exchange.read, ladders: {name}", partial(rust_ladders, name)
    for name in ("greyhounds", LONG_RACE):
        yield f"sports exchange.replay, Python strategy: {name}", partial(python_strategy, name)
    yield "sports exchange.replay, scalping: cricket", partial(scalping, "cricket")
    for name in ("greyhounds", LONG_RACE):
        for function in ("prices", "totals", "unusual_moves"):
            yield f"sports exchange.{function}: {name}", partial(on_a_market, function, name)
    for name in FILES:
        yield f"sports command exchange, Python strategy: {name}", partial(strategy_command, name)
    for name in ("cricket", ARCHIVE):
        yield f"sports command exchange, report: {name}", partial(report, name)


def paths(name):
    if name in FILES:
        return [data_file(FILES[name])]
    if name == ARCHIVE:
        with tarfile.open(scratch() / "data.tar", "w") as archive:
            for file in copies(checks.BASIC, 200, bz2.compress):
                archive.add(file, file.name)
        return [scratch() / "data.tar"]
    if name == TEN_MATCHES:
        return copies(checks.CRICKET, 10, partial(gzip.compress, compresslevel=1))
    file = scratch() / "1.9000.gz"
    file.write_bytes(gzip.compress(race.stream(seed=11, seconds=9000).encode(), 1))
    return [file]


def copies(name, count, pack):
    """Of a real market, each with the ids of another market and event."""
    (market,), text = exchange.read(data_file(name)), gzip.decompress(data_file(name).read_bytes())
    files = [scratch() / f"1.{100_000_000 + number}" for number in range(count)]
    for file in files:
        copy = text.replace(market.id.encode(), file.name.encode())
        file.write_bytes(pack(copy.replace(market.event.encode(), file.name[2:].encode())))
    return files


def on_a_market(function, name):
    return Contest(partial(getattr(exchange, function), *exchange.read(paths(name))))


def report(name):
    return Contest(partial(command, "sports", "exchange", *paths(name), "--out", "report"))


def joiner_file():
    path = scratch() / "joiner.py"
    path.write_text(JOINER)
    return path


def python_strategy(name):
    from benchmarks import flumine_peer

    files = paths(name)
    ours = partial(exchange.replay, files, joiner_file())

    def agree(replayed, theirs):
        with checks.without(*checks.DEPARTURES):
            both = checks.side_by_side(ours(), theirs)
        # Where nothing is on offer, flumine gives a back at 1.01 the front of the queue.
        return replayed.orders.height == len(theirs) and both.filter("differs", pl.col("price") > 1.01).is_empty()

    return Contest(ours, lambda: flumine_peer.Joiner(files).run(), "flumine", agree)


def scalping(name):
    """flumine is handed the orders, and so is spared the strategy's thinking."""
    from benchmarks import flumine_peer

    files, script, sent, updates = paths(name), defaultdict(list), [], defaultdict(int)
    send, cancel = Matcher.send, Matcher.cancel

    def noting_send(matcher, order):
        sent.append(order)
        script[matcher.book.id, updates[matcher.book.id] - 1].append(
            (order.runner.id, order.side, order.price, order.stake)
        )
        send(matcher, order)

    def noting_cancel(matcher, order):
        script[matcher.book.id, updates[matcher.book.id] - 1].append(sent.index(order))
        cancel(matcher, order)

    class Counting(exchange.Scalping):
        def __call__(self, market):
            updates[market.id] += 1
            super().__call__(market)

    with checks.without(*checks.DEPARTURES), mock.patch.multiple(Matcher, send=noting_send, cancel=noting_cancel):
        plain = exchange.replay(files, Counting(in_play=True))

    def agree(_, theirs):
        # flumine cancels no order that is still on its way.
        return checks.side_by_side(plain, theirs)["differs"].mean() < 0.02

    ours = partial(exchange.replay, files, "scalping", in_play=True)
    return Contest(ours, lambda: flumine_peer.Scripted(files, script).run(), "flumine", agree)


def best_backs(files):
    """The best back price of every runner at every update."""
    books = (book for market in exchange.read(files) for book in market.books())
    return [runner.to_back.best for book in books for runner in book.runners.values()]


def rust_ladders(name):
    import betfair_data

    files = paths(name)

    def peer():
        read = (betfair_data.File(file.name, gzip.decompress(file.read_bytes()), mutable=True) for file in files)
        offers = (runner.ex.available_to_back for each in read for market in each for runner in market.runners)
        return [each[0].price if each else None for each in offers]

    return Contest(partial(best_backs, files), peer, "betfair-data", lambda a, b: a == b)


def ladders(name):
    from benchmarks import flumine_peer

    files = paths(name)

    def peer():
        books = (book for file in files for book in flumine_peer.books(gzip.decompress(file.read_bytes()).splitlines()))
        offers = (runner["ex"]["availableToBack"] for book in books for runner in book["runners"])
        return [each[0]["price"] if each else None for each in offers]

    return Contest(partial(best_backs, files), peer, "betfairlightweight", lambda a, b: a == b)


def strategy_command(name):
    """Bateia's command also surveys the market and looks for unusual moves."""
    files, peer = paths(name), Path(checks.__file__).with_name("flumine_peer.py")

    def agree(ours, theirs):
        return pl.read_csv(io.BytesIO(ours))["orders"].item() == int(theirs)

    ours = partial(command, "sports", "exchange", *files, "--strategy", joiner_file())
    return Contest(ours, partial(python, peer, *files), "flumine", agree)
