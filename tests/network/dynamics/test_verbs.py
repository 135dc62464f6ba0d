import json

import plotly.graph_objects as go
import pytest

from bateia import network
from bateia.demo import music, office
from bateia.report import Chart
from bateia.report.page import figure_of
from tests.network.naive import Case

VERBS = {
    "communities": ["--every", "1w"],
    "spread": ["--from", "courier", "--recovery", "2d", "--remove", "des01,sal01"],
    "motifs": [],
    "encounters": ["--gap", "10m", "--min-exposure", "5m", "--per", "pair"],
}


@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_prints_its_main_table_and_writes_its_folder(bateia, save, tmp_path, verb):
    done = bateia("network", verb, save(office.sample(0)[0].write_csv()), *VERBS[verb], "--undirected", "--out", "out")
    assert done.table.height > 4
    main = json.loads((tmp_path / "out/summary.json").read_text("utf-8"))["tables"][0]
    assert (tmp_path / "out" / main).read_text("utf-8") == done.out


def test_charts_are_valid():
    meetings, people = office.sample(0)
    net, (friendships, listens) = network.read(meetings, nodes=people), music.sample(0, artists=40)
    for found in (
        network.findings.communities(net, "1w"),
        network.findings.spread(net, recovery="1d", remove_top=2),
        network.findings.motifs(net),
        network.findings.encounters(net),
        network.findings.adoption(network.read(friendships), listens),
    ):
        charts = [section for section in found.sections if isinstance(section, Chart)]
        assert charts
        assert all(go.Figure(figure_of(chart)).data for chart in charts)


@pytest.mark.parametrize("kind", ["contacts", "travel", "intervals"])
def test_tiny_and_odd_networks_give_a_report(kind, tmp_path):
    for case in (case for seed in range(8) if (case := Case.random(seed, kind)).edges):
        net, every = case.network(), max(3, max(row[2] for row in case.rows) // 3)
        for found in (
            network.findings.communities(net, every),
            network.findings.spread(net, recovery=2, runs=3, shuffles=1),
            network.findings.motifs(net, shuffles=1),
            network.findings.encounters(net, min_exposure=2),
        ):
            assert "nan" not in " ".join(found.sentences).lower()
            json.dumps(
                [found.figures, *(figure_of(s) for s in found.sections if isinstance(s, Chart))], allow_nan=False
            )
