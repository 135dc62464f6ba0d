"""Exchange streams beside flumine's simulation and betfairlightweight, both with their `speed` extras.

Every case goes from the file to the result.
"""

import gzip
import io
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from unittest import mock

import polars as pl

from bateia import sports
from bateia.demo import race
from bateia.sports import exchange
from bateia.sports.exchange.matching import Matcher
from benchmarks import exchange_checks as checks
from benchmarks.contest import Contest, command, data_file, python, scratch

RACES = "30 generated races"
INPUTS = ("greyhounds", "cricket", RACES)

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
    for name in INPUTS:
        yield f"exchange replay Python strategy {name}", partial(python_strategy, name)
        yield f"exchange replay scalping {name}", partial(scalping, name)
        yield f"exchange ladders {name}", partial(ladders, name)
        yield f"exchange command Python strategy {name}", partial(strategy_command, name)
    # betfair-data cannot read the other inputs.
    yield "exchange ladders cricket, beside Rust", partial(rust_ladders, "cricket")
    yield "exchange unusual moves cricket", lambda: Contest(partial(exchange.unusual_moves, paths("cricket")))
    yield "exchange findings cricket", lambda: Contest(partial(sports.findings.exchange, paths("cricket")))
    yield "exchange report cricket", lambda: Contest(partial(report, paths("cricket")))
    yield "exchange report 1,000 BASIC markets", lambda: Contest(partial(report, [basic_copies(1000)]))


@cache
def paths(name):
    if name != RACES:
        return [data_file(checks.CRICKET if name == "cricket" else checks.GREYHOUNDS)]
    files = [scratch() / f"1.{9000 + number}.gz" for number in range(30)]
    for number, file in enumerate(files):
        file.write_bytes(gzip.compress(race.stream(seed=11, number=number).encode(), 1))
    return files


def basic_copies(count):
    text, folder = gzip.decompress(data_file(checks.BASIC).read_bytes()), scratch() / "basic"
    folder.mkdir()
    for number in range(count):
        copy = text.replace(b"1.132153978", b"1.%d" % number).replace(b"28270094", b"%d" % number)
        (folder / f"1.{number}.gz").write_bytes(gzip.compress(copy, 1))
    return folder


def report(files):
    return command("sports", "exchange", *files, "--out", scratch() / "report")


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
