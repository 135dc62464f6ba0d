import numpy as np
import polars as pl
import pytest

from bateia.demo import friendly
from bateia.sports import pitch


@pytest.fixture(scope="session")
def tables():
    """The demo's tracking and events."""
    return friendly.sample(0)


@pytest.fixture(scope="session")
def game(tables):
    return pitch.read(*tables)


@pytest.fixture(scope="session")
def tracked():
    """Read an array by frame, player and axis as one team's tracking, exactly as it stands."""

    def tracked(places, rate=10, **columns):
        places = np.asarray(places, float)
        names = [f"home_{number}_{axis}" for number in range(places.shape[1]) for axis in "xy"]
        frame = pl.DataFrame(places.reshape(len(places), -1), names, orient="row")
        frame = frame.with_columns(time=np.arange(len(places)) / rate, **columns)
        return pitch.read(frame, units="metres", direction="right").tracking

    return tracked


@pytest.fixture
def happened(save):
    """Read lines of `time,team,player,type,result,x,y`."""

    def happened(*lines, more="", **options):
        path = save("\n".join([f"time,team,player,type,result,x,y{more}", *lines]) + "\n")
        return pitch.read(path, **{"units": "metres"} | options).events

    return happened
