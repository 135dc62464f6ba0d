import random
from itertools import permutations

import numpy as np
import polars as pl
import pytest

from bateia import network
from bateia.core.errors import InputError
from bateia.demo import music
from bateia.network.dynamics import adoptions, coadoption
from bateia.network.dynamics.coactivity import Activity
from bateia.network.dynamics.coadoption import pairs_of
from bateia.network.dynamics.imitation import Delay, Study, Tally, study
from benchmarks.dynamics_accuracy import newcomers
from examples import music_influence


def frame(rows, *names):
    return pl.DataFrame(rows, names, orient="row")


def naive(ties, listens, low, high, follows):
    """The observed and expected pairs. `ties` are `(follower, followed, since, until)`."""
    first = {}
    for user, item, time in listens:
        first[user, item] = min(time, first.get((user, item), time))
    observed = expected = 0
    for one, other, since, until in ties:
        for item in {item for _, item in first}:
            times = {user: time for (user, own), time in first.items() if own == item and since <= time <= until}
            if one in times and other in times:
                signed = (lambda delay: delay) if follows else abs
                observed += low < signed(times[one] - times[other]) <= high
                draws = [low < signed(a - b) <= high for a, b in permutations(times.values(), 2)]
                expected += sum(draws) / len(draws)
    return observed, expected


@pytest.mark.parametrize("follows", [False, True])
@pytest.mark.parametrize("ends", [False, True])
def test_counts_and_chance_equal_the_definition(follows, ends):
    for chance in map(random.Random, range(10)):
        pairs = {tuple(chance.sample("abcdefg", 2)) for _ in range(15)}
        pairs = sorted(pairs if follows else {tuple(sorted(pair)) for pair in pairs})
        ties = [(*pair, chance.randint(-5, 15), chance.randint(20, 35) if ends else 99) for pair in pairs]
        listens = [(chance.choice("abcdefgh"), chance.choice("wxyz"), chance.randint(0, 30)) for _ in range(40)]
        net = network.read(frame(ties, "from", "to", "time", "end" if ends else "other"))
        found = network.adoption(net, frame(listens, "user", "item", "time"), delays=[1, 4, 12], follows=follows)
        met = {frozenset(tie[:2]): min(t[2] for t in ties if {*t[:2]} == {*tie[:2]}) for tie in ties}
        for row in found.filter(pl.col("delay_to") > 0).iter_rows(named=True):
            bounds = row["delay_from"], row["delay_to"]
            assert (row["observed"], row["expected"]) == pytest.approx(naive(ties, listens, *bounds, follows))
            seen, due = naive([(*pair, -99, since - 1) for pair, since in met.items()], listens, *bounds, False)
            assert row["control_ratio"] == (pytest.approx(seen / due) if due else None)


def test_the_example_recovers_a_known_influence_and_invents_none():
    found = music_influence.findings(users=1000)
    influenced, tastes, fashions = found.table.iter_rows(named=True)
    assert [part.findings.figures["verdict"] for part in found.sections] == ["influence", "chance", "shared timing"]
    assert influenced["ratio"] == pytest.approx(4, rel=0.15)
    assert found.sections[0].findings.table["verdict"].to_list() == ["influence", "chance", "chance", "chance"]
    assert tastes["low"] < 1 < tastes["high"] < 1.5
    assert fashions["low"] > 3
    assert fashions["net_low"] < 1 < fashions["net_high"]


def test_joining_at_the_same_time_is_not_influence():
    found = newcomers(1009)
    assert found.table["net_low"].max() > 1.4
    assert found.figures["verdict"] == "shared timing"
    assert "different items" in found.sentences[0]


def test_activity_equals_its_definition():
    chance = random.Random(0)
    listens = [(user, item, chance.randint(0, 40)) for user in "abcde" for item in "stuvwxyz"]
    net = network.read(frame([("a", "b", 0), ("c", "d", 9)], "from", "to", "time"))
    adoptions = study(net, frame(listens, "user", "item", "time")).adoptions
    pairs, user, time = pairs_of(net, adoptions, False), adoptions.user, adoptions.time
    ratios = []
    for earlier, later, low, high in zip(*pairs[:4], strict=True):
        period = np.flatnonzero((time >= time[low]) & (time <= time[high - 1]))
        usual = np.mean([2 < abs(a - b) <= 9 for a, b in permutations(time[period], 2)])
        for own, partner in ((earlier, later), (later, earlier)):
            others = [time[other] for other in period if user[other] == user[partner] and other != partner]
            ratios += [np.mean([2 < abs(t - time[own]) <= 9 for t in others]) / usual] if others and usual else []
    assert Activity(adoptions).ratios(pairs, 2, 9, np.ones(len(pairs.low))) == pytest.approx([np.mean(ratios)])


@pytest.mark.parametrize(("observed", "verdict"), [(525_000, "shared timing"), (600_000, "influence")])
def test_much_data_does_not_make_influence_of_a_slight_mismatch(observed, verdict):
    tallies = Tally(observed, 100_000, 1), Tally(500_000, 100_000, 1)
    delay = Delay(0, 1, *tallies, tallies)
    assert Study([delay], None, None, 0, 0).verdict(delay) == verdict


def test_without_pairs_who_met_later_an_excess_is_not_called_influence():
    friendships, listens = music.sample(0, influence=1, local_fashions=True)
    found = network.findings.adoption(network.read(friendships.with_columns(time=pl.date(2000, 1, 1))), listens)
    assert (found.figures["verdict"], found.figures["control_pairs"]) == ("excess", 0)


def test_the_two_files_may_write_their_times_differently(bateia, save):
    friendships, listens = music.sample(0)
    expected = network.adoption(network.read(friendships), listens)
    unix, days = pl.col("time").dt.epoch("s"), pl.col("time").dt.epoch("d")
    assert network.adoption(network.read(friendships.with_columns(unix * 1000)), listens).equals(expected)
    in_days = network.read(friendships.with_columns(days), origin="1970-01-01", time_unit="d")
    assert network.adoption(in_days, listens.reverse()).equals(expected)
    by_day = listens.with_columns(pl.col("time").dt.date())
    assert network.adoption(in_days, by_day.with_columns(days))[:, 2:].equals(network.adoption(in_days, by_day)[:, 2:])
    bare = save(listens.with_columns(unix).write_csv(include_header=False), "listens.csv")
    printed = bateia("network", "adoption", save(friendships.write_csv()), bare).table
    assert printed["expected"].to_list() == pytest.approx(expected["expected"].to_list())
    with pytest.raises(InputError, match="Write them alike"):
        network.adoption(network.read(friendships.with_columns(pl.col("time").dt.year())), listens)


@pytest.mark.parametrize(("friends", "listens", "observed"), [("Z", "", 1), ("", "Z", 0)])
def test_offsets_in_one_file_only_need_a_zone(bateia, save, friends, listens, observed):
    """In São Paulo, 11:00 on the wall is after noon in UTC, and noon on the wall is after 13:00 in UTC."""
    hour = 11 if friends else 13
    ties = save(f"from,to,time\na,b,2024-01-31T12:00:00{friends}\nc,d,2024-01-01T12:00:00{friends}\n")
    moments = {"a": f"01-31T{hour}:00", "b": f"01-31T{hour}:10", "c": "01-05T09:00", "d": "02-05T09:00"}
    rows = "".join(f"{user},2024-{moment}:00{listens}\n" for user, moment in moments.items())
    command = "network", "adoption", ties, save("user,time\n" + rows, "listens.csv"), "--delays", "1h"
    refused = bateia(*command)
    assert refused.status == 2
    assert "Give --timezone" in refused.err
    assert bateia(*command, "--timezone", "America/Sao_Paulo").table["observed"].to_list() == [observed]
    assert bateia(*command, "--timezone", "UTC").table["observed"].to_list() == [1 - observed]


@pytest.mark.parametrize(
    ("friends", "listens", "is_assumed"),
    [("2024-01-01T00:00:00Z", "-03:00", False), ("1700000000", "Z", False), ("1700000000", "", True)],
)
def test_unix_times_and_offsets_need_no_zone(bateia, save, friends, listens, is_assumed):
    rows = f"user,time\na,2024-01-31T10:00:00{listens}\nb,2024-01-31T10:10:00{listens}\n"
    ties = save(f"from,to,time\na,b,{friends}\n")
    found = bateia("network", "adoption", ties, save(rows, "listens.csv"), "--delays", "1h")
    assert found.table["observed"].to_list() == [1]
    assert ("taken as UTC; --timezone" in found.err) == is_assumed


def test_totals_are_no_adoptions_and_an_assumption_is_said_once(bateia, save):
    friendships = save("from,to,time\na,b,1700000000\nb,c,1700000000\nTotal,,\n")
    listens = save("user;item;time\na;x;1.700.000.010\nb;x;1.700.000.020\nc;x;1.700.000.090\nTotal;;\n", "listens.csv")
    found = bateia("network", "adoption", friendships, listens, "--delays", "10", "--delays", "50,70")
    assert found.table["observed"].to_list() == [1, 0, 1]
    assert found.err.count("Unix times") == 1


def test_limits(monkeypatch):
    friendships, listens = music.sample(0, users=50, artists=20)
    net = network.read(friendships)
    with pytest.raises(InputError, match="1 to 100 spans"):
        network.adoption(net, listens, delays=[f"{days}d" for days in range(1, 102)])
    with pytest.raises(InputError, match=r"--end .* comes before --start"):
        network.adoption(net, listens, start="2024-02-01", end="2024-01-01")
    clique = network.read(frame([(a, b, 0) for a in "abcde" for b in "abcde"], "from", "to", "time"))
    monkeypatch.setattr(coadoption, "MAX_PAIRS", 9)
    with pytest.raises(InputError, match="10 times, and the limit is 9"):
        network.adoption(clique, pl.DataFrame({"user": list("abcde"), "time": range(5)}))
    monkeypatch.setattr(adoptions, "MAX_EVENTS", 9)
    with pytest.raises(InputError, match="over 9 rows"):
        network.adoption(net, listens)


def test_a_window_keeps_earlier_friendships_and_makes_no_repeat_a_first(bateia, save):
    friendships = save("from,to,time\na,b,0\n")
    listens = save("user,item,time\na,x,1\na,x,11\nb,x,12\na,y,13\nb,y,14\n", "listens.csv")
    found = bateia("network", "adoption", friendships, listens, "--start", 10, "--delays", 5)
    assert found.table["observed"].to_list() == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item,time\nx,song,1\n", "is a node of"),
        ("user,item,time\na,song,1\n,song,2\n", "line 3, column 'user'"),
        ("user,item,time\na,x,1\nb,#N/A,2\n", "line 3, column 'item': '#N/A' names no item"),
        ("user,item,time\na,x,1\nn/a,x,2\n", "line 3, column 'user': 'n/a' names no user"),
        ("user,artist,track,time\na,x,y,1\n", "Give --item"),
        ("user,item,time\na,x,1\nb,y,2\n", "nothing to compare"),
        ("user,item,time\na,x,2024-01-31\n", "Write them alike"),
    ],
)
def test_bad_adoptions(save, text, message):
    with pytest.raises(InputError, match=message):
        network.adoption(network.read(frame([("a", "b", 0)], "from", "to", "time")), save(text))
