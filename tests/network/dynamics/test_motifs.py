from collections import Counter
from itertools import combinations, permutations

import numpy as np
import polars as pl
import pytest

from bateia import network
from bateia.core.errors import InputError
from tests.network.naive import Case, contacts


def naive_counts(rows, within, directed):
    edges = sorted({(t, *((u, v) if directed else sorted((u, v)))) for u, v, t, *_ in rows if u != v})
    counts = Counter()
    for triple in combinations(edges, 3):
        times, nodes = [edge[0] for edge in triple], {node for edge in triple for node in edge[1:]}
        if len(nodes) <= 3 and times[0] < times[1] < times[2] <= times[0] + within:
            names = []
            for letters in (dict(zip(order, "abc", strict=False)) for order in permutations(nodes)):
                ends = [(letters[u], letters[v]) for _, u, v in triple]
                names.append(" ".join("→".join(pair) if directed else "–".join(sorted(pair)) for pair in ends))
            counts[min(names)] += 1
    return counts


def counted(net, within):
    return dict(network.motifs(net, within, shuffles=0).filter(pl.col("count") != 0).select("motif", "count").rows())


def generated(seed, nodes, events):
    """No two events share a time."""
    rng = np.random.default_rng(seed)
    source, target = (nodes * rng.random((2, events)) ** 2).astype(int)
    return pl.DataFrame({"source": source, "target": target, "time": rng.permutation(3 * events)[:events]})


@pytest.mark.parametrize("kind", ["contacts", "travel", "intervals"])
def test_counts_equal_enumeration_with_ties_repeats_and_loops(kind):
    for seed in range(40):
        case = Case.random(seed, kind)
        for within in (2, 15, 2**35):
            assert counted(case.network(), within) == naive_counts(case.rows, within, case.directed)


@pytest.mark.parametrize("within", [3, 12, 1000])
def test_counts_equal_enumeration_on_busy_links(within):
    frame = generated(within, 4, 80)
    assert counted(network.read(frame), within) == naive_counts(frame.rows(), within, True)


def test_counts_equal_raphtorys_where_no_times_tie():
    pytest.importorskip("raphtory")
    from benchmarks.cases.dynamics import raphtory_graph, raphtory_motifs

    frame = generated(0, 60, 50_000)
    theirs = raphtory_motifs(raphtory_graph(frame), 900)
    assert counted(network.read(frame), 900) == theirs
    assert len(theirs) == 36


def test_the_null_model_tells_planted_relays_from_random_times():
    noise = generated(1, 30, 3000)
    found = network.findings.motifs(network.read(noise), 60)
    assert found.sentences[-1] == "No motif differs clearly from chance."
    assert found.table["count"].sum() == pytest.approx(found.table["shuffled_mean"].sum(), rel=0.1)
    rounds = [(100 + hop, 100 + (hop + 1) % 3, 90 * turn + hop) for turn in range(100) for hop in range(3)]
    planted = network.read(noise.vstack(pl.DataFrame(rounds, noise.schema, orient="row")))
    assert network.motifs(planted, 5).sort("z", nulls_last=True, descending=True)["motif"][0] == "a→b b→c c→a"


def test_row_order_does_not_change_the_null_model():
    frame = generated(2, 8, 300).with_columns(pl.col("time") // 20)
    assert network.motifs(network.read(frame)).equals(network.motifs(network.read(frame.reverse())))


def test_the_usual_span_is_ten_median_gaps():
    assert network.findings.motifs(contacts("a>b@0 a>b@3 a>b@6 a>c@6 a>b@50")).figures["within"] == 30


def test_counts_are_exact_up_to_64_bits_and_refused_beyond():
    def pair(events):
        return network.read(pl.DataFrame({"source": 1, "target": 2, "time": np.arange(events)}))

    assert counted(pair(500_000), 10**6) == {"a→b a→b a→b": 500_000 * 499_999 * 499_998 // 6}
    with pytest.raises(InputError, match="Lower --within"):
        network.motifs(pair(3_100_000), 10**7)
