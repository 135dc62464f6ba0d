"""A quick command line for every verb, on the files of the `samples` fixture."""

import shlex

import pytest

from bateia import images

_LINES = """
network report meetings.csv --nodes people.csv --undirected
network centrality meetings.csv
network reach meetings.csv
network paths meetings.csv --from des01
network windows meetings.csv --every 1d
network sample meetings.csv --size 100
network communities meetings.csv --every 1w
network spread meetings.csv --runs 50 --shuffles 2
network motifs meetings.csv --within 1h --shuffles 2
network encounters meetings.csv --gap 30m
network adoption friendships.csv listens.csv --delays 1d,3d
network export meetings.csv --nodes people.csv
sports report results.csv
sports odds 1.20 4.33 34 --method shin
sports forecast results.csv --match Jade Opal
sports evaluate results.csv
sports backtest results.csv --plan fixed
sports season results.csv --simulations 200
sports luck results.csv --simulations 200
sports features results.csv
sports efficiency results.csv
sports exchange race.jsonl.gz --strategy scalping
sports pitch events.csv tracking.csv
table profile players.csv
table cluster players.csv --k 3
table similar players.csv --to Baco
table regress deliveries.csv --target minutes
table compare deliveries.csv --target minutes --models least-squares,tree
table predict table deliveries.csv
images train shapes.zip --model softmax --epochs 1
images predict images shapes.zip
images embed shapes.zip --model images
images stress images shapes.zip --limit 8 --steps 1
images describe images
"""
LINES = {" ".join(words[:2]): words for words in map(shlex.split, _LINES.strip().splitlines())}
needs_images = pytest.mark.skipif(not images.is_installed(), reason="The extra `images` is not installed")
VERBS = [pytest.param(verb, marks=[needs_images] * verb.startswith("images")) for verb in LINES]


def command_line(verb, samples):
    """The verb's arguments, with each sample's whole path."""
    area, name, *rest = LINES[verb]
    return [area, name, *(str(samples / word) if (samples / word).exists() else word for word in rest)]
