"""The scripts in examples/ run as the manual gives them, and find what it says they find."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FINDS = {
    "entropy_experiments": ["After 100 gradient steps the error at σ = 10 is 0.37"],
    "music_influence": ["Influence: adoptions come within 1 day", "No influence found", "No influence shown"],
    "nba_players": ["Joel Embiid"],
    "telephone_calls": ["fewest on Sunday", "43% below", "2024-03-13, edges fell", "node 0800123456, rose"],
    "twitter_topics": ["110 producers, 1,581 consumers and 309 who are both"],
}


@pytest.mark.parametrize("name", FINDS)
def test_script(name, request, capsys, monkeypatch, tmp_path):
    files = [request.getfixturevalue("data") / "sports/nba/nba_players_2023-24_per_game.csv"] if "nba" in name else []
    script = ROOT / f"examples/{name}.py"
    monkeypatch.setattr("sys.argv", list(map(str, [script, *files])))
    monkeypatch.chdir(tmp_path)
    runpy.run_path(script, run_name="__main__")
    said = capsys.readouterr().err
    assert [words for words in FINDS[name] if words not in said] == []
    assert len(list(tmp_path.glob("*/report.html"))) == 1


def test_the_manual_names_each_script_and_no_other():
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    scripts = {path.stem for path in ROOT.glob("examples/*.py")}
    assert set(re.findall(r"examples/(\w+)\.py", manual)) == scripts == set(FINDS)
