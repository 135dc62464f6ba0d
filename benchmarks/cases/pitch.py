"""Events and tracking beside floodlight, mplsoccer and kloppy.

floodlight needs older libraries, so the first two may live in the environment of BATEIA_PEER_PYTHON.
"""

import gzip
import io
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from bateia.demo import friendly
from bateia.sports import pitch
from bateia.sports.pitch.spectra import SERIES
from bateia.sports.pitch.tracking import Positions
from benchmarks.contest import Contest, Unavailable, command, data_file, python, scratch

MODELS = """
import sys, numpy as np
from floodlight import XY
from floodlight.models.geometry import CentroidModel, ConvexHullModel, NearestMateModel
from floodlight.models.kinematics import VelocityModel
from floodlight.transforms.filter import butterworth_lowpass

def shape(xy):
    centroid, mates, hull = CentroidModel(), NearestMateModel(), ConvexHullModel()
    for model in centroid, mates, hull:
        model.fit(xy)
    found = centroid.stretch_index(xy), mates.team_spread(), hull.convex_hull_area()
    return np.transpose([each.property for each in found])

def running(xy):
    model = VelocityModel()
    model.fit(butterworth_lowpass(xy))
    return np.nansum(model.velocity().property, axis=0) / xy.framerate
"""
# It answers each line of input with one run, so that neither its start nor its reading is timed.
SERVER = f"""{MODELS}
teams = [XY(xy, framerate=int(sys.argv[2])) for xy in np.load("teams.npz").values()]
print(flush=True)
for _ in sys.stdin:
    np.save("answer.npy", np.concatenate([globals()[sys.argv[1]](xy) for xy in teams]))
    print(flush=True)
"""
MPLSOCCER = """
import sys, matplotlib.pyplot as plt, networkx
from mplsoccer import Pitch, Sblocal
from scipy.ndimage import gaussian_filter

events = Sblocal().event(sys.argv[1])[0]
field = Pitch()
figure, axes = field.draw(nrows=2, ncols=3)
for (team, own), (heat, shots, links) in zip(events.groupby("team_name"), axes):
    cells = field.bin_statistic(own.x, own.y, bins=(21, 14))
    field.heatmap(cells | {"statistic": gaussian_filter(cells["statistic"], 1)}, ax=heat)
    taken, passes = own[own.type_name == "Shot"], own[(own.type_name == "Pass") & own.outcome_name.isna()]
    field.scatter(taken.x, taken.y, ax=shots)
    pairs = passes.groupby(["player_name", "pass_recipient_name"]).size().reset_index(name="weight")
    graph = networkx.from_pandas_edgelist(pairs, *pairs.columns, create_using=networkx.DiGraph)
    networkx.pagerank(graph), networkx.betweenness_centrality(graph)
    places = passes.groupby("player_name")[["x", "y"]].mean()
    field.scatter(places.x, places.y, ax=links)
    print(len(taken))
figure.savefig("match.png")
"""
KLOPPY = "import sys; from kloppy import skillcorner; skillcorner.load(*sys.argv[1:], coordinates='skillcorner')"


def cases():
    for name, tracking in (("Tracab sample", tracab), ("frames of 10 matches", ten_matches)):
        yield f"sports pitch.heat_maps: {name}", partial(heat_maps, tracking)
        yield f"sports pitch.detect: {name}", partial(alone, pitch.detect, tracking)
    yield "sports pitch.running: Tracab sample", partial(running, tracab)
    yield "sports pitch.running: whole match", partial(running, whole_match)
    yield "sports pitch.team_shape: Tracab sample", partial(team_shape, tracab)
    for function in ("running", "team_shape"):  # floodlight would take too long.
        yield f"sports pitch.{function}: frames of 10 matches", partial(alone, getattr(pitch, function), ten_matches)
    yield "sports pitch.frequencies: Tracab sample", partial(frequencies, tracab)
    yield "sports pitch.frequencies: 470 minutes", partial(frequencies, lambda: long_game().tracking)
    for name, game in (("Tracab sample", tracab_game), ("10,000 passes", long_game)):
        yield f"sports pitch.agreement: {name}", partial(agreement, game)
    for name, events in (("StatsBomb", statsbomb), ("10,000 passes", lambda: long_game().events)):
        for function in ("next_action", "passing"):
            yield f"sports pitch.{function}: {name}", partial(alone, getattr(pitch, function), events)
    yield "sports pitch.read: StatsBomb", partial(alone, pitch.read, partial(data_file, "sports/statsbomb"))
    yield "sports pitch.read: whole match as long CSV", partial(alone, pitch.read, long_table)
    yield "sports command pitch: StatsBomb", statsbomb_report
    yield "sports command pitch: SkillCorner", skillcorner_report
    yield "sports command pitch: whole match as wide CSV", table_report


def alone(function, make_input):
    return Contest(partial(function, make_input()))


def statsbomb():
    return pitch.read(data_file("sports/statsbomb")).events


def tracab_game():
    return pitch.read(data_file("sports/tracking/tracab_opta_sample"))


def tracab():
    return tracab_game().tracking


def whole_match():
    """Generated: 135,000 frames at 25 Hz."""
    return pitch.read(friendly.sample(1, minutes=45, rate=25)[0]).tracking


def ten_matches():
    """1,350,000 frames at 25 Hz: nine generated minutes, played forwards and backwards in turn."""
    short = pitch.read(friendly.sample(2, minutes=9, rate=25)[0].filter(period=1)).tracking
    count = np.arange(short.frames.height)
    shown = np.tile(np.r_[count, count[::-1]], 50)
    frames = short.frames[shown].with_columns(time=np.arange(len(shown)) / 25)
    columns = (column.reshape(len(count), -1)[shown].ravel() for column in short.positions[1:])
    positions = Positions(np.repeat(np.arange(len(shown)), short.players.height), *columns)
    return replace(short, frames=frames, positions=positions)


def long_game():
    """Ten times the passes of a match, in two very long halves."""
    return pitch.read(*friendly.sample(3, minutes=235, rate=3))


def long_table():
    """3.1 million rows."""
    wide, path = friendly.sample(1, minutes=45, rate=25)[0], scratch() / "long.csv"
    names = [name.removesuffix("_x") for name in wide.columns if name.endswith("_x")]
    tracks = [
        wide.select("period", "time", team=pl.lit(team), player=pl.lit(number or team), x=f"{name}_x", y=f"{name}_y")
        for name in names
        for team, _, number in [name.partition("_")]
    ]
    pl.concat(tracks).sort("period", "time", maintain_order=True).write_csv(path)
    return path


def peer_python(module):
    program = os.environ.get("BATEIA_PEER_PYTHON", sys.executable)
    if subprocess.run([program, "-c", f"import {module}"], capture_output=True).returncode:
        raise Unavailable(f"{module} is not installed, here or in BATEIA_PEER_PYTHON")
    return program


def floodlight(function, tracking, players, *, packed=False):
    """Runs a function of MODELS on each team's `players`. `packed` fills columns from the left, whoever is seen."""
    program, teams = peer_python("floodlight"), []
    for team in tracking.teams:
        own = np.flatnonzero(players & (tracking.players["team"] == team).to_numpy())
        frame, player, x, y = tracking.positions.take(np.isin(tracking.positions.player, own))
        column = np.arange(len(frame)) - np.searchsorted(frame, frame) if packed else np.searchsorted(own, player)
        places = np.full((tracking.frames.height, column.max() + 1, 2), np.nan)
        places[frame, column] = np.c_[x, y]
        teams.append(places.reshape(len(places), -1))
    np.savez(scratch() / "teams.npz", *teams)
    line = [program, "-W", "ignore", "-c", SERVER, function, str(round(1 / tracking.step))]
    server = subprocess.Popen(line, cwd=scratch(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    server.stdout.readline()

    def run():
        server.stdin.write(b"\n")
        server.stdout.readline()
        return np.load(scratch() / "answer.npy")

    return run


def team_shape(read):
    tracking = read()

    def agree(ours, theirs):
        complete = ours["complete"].to_numpy()
        return np.allclose(ours.select("stretch", "spread", "area").to_numpy()[complete], theirs[complete])

    peer = floodlight("shape", tracking, ~tracking.players["goalkeeper"].to_numpy(), packed=True)
    # floodlight measures partly seen teams, so ours is asked to as well.
    return Contest(lambda: pitch.team_shape(tracking, min_in_view=3), peer, "floodlight", agree)


def running(read):
    tracking = read()

    def agree(ours, theirs):
        """The filters differ, and floodlight counts the jump to the second half's places."""
        return np.allclose(np.sort(ours.players["distance_m"]), np.sort(theirs), rtol=0.03)

    seen = np.bincount(tracking.positions.player, minlength=tracking.players.height) > 0
    return Contest(lambda: pitch.running(tracking), floodlight("running", tracking, seen), "floodlight", agree)


def heat_maps(read):
    tracking = read()
    (length, width), (_, player, x, y) = tracking.pitch, tracking.positions
    edges = [
        np.r_[-np.inf, np.linspace(-size / 2, size / 2, n + 1)[1:-1], np.inf] for size, n in ((width, 14), (length, 21))
    ]

    def peer():
        signs = 1 - 2 * tracking.sides
        return [
            np.histogram2d(y[player == p] * signs[p], x[player == p] * signs[p], edges)[0] for p in np.unique(player)
        ]

    def agree(ours, theirs):
        """Positions on the edge of a cell may round either way."""
        return np.abs(ours.drop_nulls()["count"].to_numpy() - np.ravel(theirs)).sum() < 0.01 * len(x)

    return Contest(lambda: pitch.heat_maps(tracking), peer, "NumPy histogram2d", agree)


def frequencies(read):
    from scipy.signal import lombscargle

    shape = pitch.team_shape(read())

    def peer():
        seconds = shape.group_by("team", "period", pl.col("time").floor()).agg(pl.col(SERIES).mean())
        cycles = 2 * np.pi * np.arange(16, 1200) / 4800
        halves = seconds.partition_by("team", "period")
        return [lombscargle(h["time"], h[name] - h[name].mean(), cycles).argmax() for h in halves for name in SERIES]

    return Contest(lambda: pitch.frequencies(shape), peer, "SciPy lombscargle")


def agreement(read):
    game = read()
    return Contest(partial(pitch.agreement, pitch.detect(game.tracking), game.events, game.tracking))


def statsbomb_report():
    folder, program = data_file("sports/statsbomb"), peer_python("mplsoccer")
    (scratch() / "15986.json").write_bytes(gzip.decompress((folder / "15986_events.json.gz").read_bytes()))

    def agree(ours, theirs):
        shots = pl.read_csv(io.BytesIO(ours)).group_by("team").agg(pl.col("shots").sum()).sort("team")["shots"]
        return shots.to_list() == list(map(int, theirs.split()))

    peer = partial(subprocess.check_output, [program, "-W", "ignore", "-c", MPLSOCCER, "15986.json"], cwd=scratch())
    return Contest(partial(command, "sports", "pitch", folder, "--out", "found"), peer, "mplsoccer and NetworkX", agree)


def skillcorner_report():
    files = [
        data_file(f"sports/tracking/skillcorner_{name}") for name in ("match_data.json", "structured_data.json.gz")
    ]
    ours = partial(command, "sports", "pitch", *files, "--out", "found")
    return Contest(ours, partial(python, "-c", KLOPPY, *files), "kloppy, loading only")


def table_report():
    for name, table in zip(("tracking.csv", "events.csv"), friendly.sample(1, minutes=45, rate=25), strict=True):
        table.write_csv(scratch() / name)
    return Contest(partial(command, "sports", "pitch", "tracking.csv", "events.csv", "--out", "found"))
