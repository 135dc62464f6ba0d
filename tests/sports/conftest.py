import numpy as np
import polars as pl
import pytest

from bateia import sports
from bateia.demo.league import sample


@pytest.fixture(scope="session")
def results():
    """The demo's league, with statistics and totals, and with each round spread over two days."""
    frame = sample(0)
    rng, size = np.random.default_rng(1), frame.height
    extra = {name: rng.poisson(5, size) for name in ("HST", "AST", "HC", "AC")}
    extra |= {f"HT{side}G": rng.binomial(frame[f"FT{side}G"].to_numpy(), 0.4) for side in "HA"}
    extra |= {"AvgC>2.5": rng.uniform(1.8, 2, size), "AvgC<2.5": rng.uniform(1.8, 2, size)}
    later = pl.duration(days=pl.int_range(pl.len()) % 2)
    return frame.with_columns(pl.col("Date") + later).hstack(pl.DataFrame(extra))


@pytest.fixture(scope="session")
def league(results):
    return sports.read(results)


@pytest.fixture(scope="session")
def england(data):
    return sports.read(data / f"sports/football-data/E0_{year}{year + 1}.csv" for year in range(12, 25))


@pytest.fixture
def games(save):
    """Read lines of `date,home,away,home goals,away goals`, and any further columns."""

    def games(*lines, more="", **options):
        return sports.read(save("\n".join([f"date,home,away,home_score,away_score{more}", *lines]) + "\n"), **options)

    return games
