import pytest

from bateia.demo import race
from bateia.sports import exchange
from tests.sports.exchange.streams import text


@pytest.fixture
def market(save):
    """Read one market from updates: pairs of a second and a change."""

    def market(*updates):
        (read,) = exchange.read(save(text(*updates), "1.1"))
        return read

    return market


@pytest.fixture(scope="session")
def races(tmp_path_factory):
    """A folder of 24 short generated races, in which nothing is planted and no strategy has an edge."""
    folder = tmp_path_factory.mktemp("races")
    for number in range(24):
        (folder / f"1.{9000 + number}").write_text(race.stream(3, number, seconds=240))
    return folder


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The demo's race."""
    ((name, content),) = race.sample_files(0).items()
    path = tmp_path_factory.mktemp("sample") / name
    path.write_bytes(content)
    return path
