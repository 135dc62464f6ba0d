"""Charts on a drawn pitch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.report import NEUTRAL, PALETTE, Chart, translucent
from bateia.sports.pitch.chain import ZONES
from bateia.sports.pitch.events import turned
from bateia.sports.pitch.ground import KICK_OFFS, LAWS, Pitch
from bateia.sports.pitch.heat import CELLS

HEIGHT = 480
_BLUR_CELLS = 1.0
_WEAKEST_LINK = 0.12
_LINK_WIDTHS = 6


def clock(period: int, seconds: float) -> str:
    """The match clock, such as '63:10'."""
    minutes, seconds = divmod(int(KICK_OFFS[period] + max(seconds, 0)), 60)
    return f"{minutes}:{seconds:02}"


def on_pitch(pitch: Pitch, layer: str = "below") -> dict[str, Any]:
    """Layout with the markings, and with metres as long across as along."""
    end, side = pitch.length / 2, pitch.width / 2
    turn = np.linspace(-np.pi, np.pi, 49)
    arc = np.linspace(-1, 1, 13) * np.arccos(
        (LAWS.penalty_area_length - LAWS.penalty_spot_distance) / LAWS.penalty_arc_radius
    )
    spot = end - LAWS.penalty_spot_distance
    boxes = [
        (LAWS.penalty_area_length, LAWS.penalty_area_width),
        (LAWS.six_yard_length, LAWS.six_yard_width),
        (-1.5, LAWS.goal_width),
    ]
    half: list[tuple[Any, Any]] = [
        ([0, end, end, 0, 0], [side, side, -side, -side, 0]),
        (LAWS.circle_radius * np.cos(turn / 2), LAWS.circle_radius * np.sin(turn / 2)),
        (spot - LAWS.penalty_arc_radius * np.cos(arc), LAWS.penalty_arc_radius * np.sin(arc)),
        (spot + 0.2 * np.cos(turn[::8]), 0.2 * np.sin(turn[::8])),
        *(([end, end - deep, end - deep, end], np.array([1, 1, -1, -1]) * wide / 2) for deep, wide in boxes),
    ]
    path = "".join(
        "M" + "L".join(f"{sign * x:.2f},{sign * y:.2f}" for x, y in zip(*line, strict=True))
        for line in half
        for sign in (1, -1)
    )
    axis = {"visible": False, "constrain": "domain", "fixedrange": True}
    return {
        "xaxis": axis | {"range": [-end - 3, end + 3]},
        "yaxis": axis | {"range": [-side - 3, side + 3], "scaleanchor": "x"},
        "shapes": [{"type": "path", "path": path, "line": {"color": NEUTRAL, "width": 1.2}, "layer": layer}],
    }


def _fading(colour: str) -> list[tuple[int, str]]:
    return [(alpha, translucent(colour, alpha)) for alpha in (0, 1)]


def _blurred(shares: Floats) -> Floats:
    """Each cell's share spread over its neighbours, none of it off the pitch."""
    across, along = (np.exp(-((np.arange(n) - np.arange(n)[:, None]) ** 2) / 2 / _BLUR_CELLS**2) for n in CELLS[::-1])
    return np.asarray((across / across.sum(axis=0)) @ shares.reshape(CELLS[::-1]) @ (along / along.sum(axis=0)).T)


def heat_charts(maps: pl.DataFrame, teams: Sequence[str], pitch: Pitch, what: str) -> list[Chart]:
    """A chart for each team, with a menu of its players."""
    size, charts = CELLS[0] * CELLS[1], []
    for (team,), own in maps.group_by("team", maintain_order=True):
        grids = [_blurred(shares).round(5) for shares in own["share"].to_numpy().reshape(-1, size)]
        names = own["player"].gather_every(size).fill_null("Whole team")
        trace = {
            "type": "heatmap",
            "x": own["x"][: CELLS[0]],
            "y": own["y"][: size : CELLS[0]],
            "z": grids[0],
            "zsmooth": "best",
            "colorscale": _fading(PALETTE[teams.index(team)]),
            "showscale": False,
            "hovertemplate": "%{z:.1%} in this cell<extra></extra>",
        }
        buttons = [{"label": n, "method": "restyle", "args": [{"z": [z]}]} for n, z in zip(names, grids, strict=True)]
        menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom"}
        note = f"Where the {what} were, attacking to the right. Choose a player from the menu."
        layout = on_pitch(pitch, "above") | {"updatemenus": [menu], "margin": {"t": 40}}
        charts.append(Chart(f"Heat map of {what}: {team}", note, [trace], layout, height=HEIGHT))
    return charts


def shot_map(title: str, shots: pl.DataFrame, teams: Sequence[str], pitch: Pitch) -> Chart:
    traces = []
    shots = turned(shots, pl.col("team") != teams[0]).drop_nulls("x")
    for team, colour in zip(teams, PALETTE, strict=False):
        own = shots.filter(pl.col("team") == team)
        texts = [
            ", ".join(filter(None, [clock(period, time), player, result, None if xg is None else f"xG {xg:.2f}"]))
            for period, time, player, result, xg in own.select("period", "time", "player", "result", "xg").rows()
        ]
        marker = {
            "color": colour,
            "size": (8 + 26 * own["xg"].clip(0, 1).sqrt()).fill_null(12),
            "symbol": ["star" if result == "goal" else "circle-open" for result in own["result"]],
            "line": {"width": 1.5, "color": colour},
        }
        points = {"x": own["x"].round(1), "y": own["y"].round(1), "hovertext": texts, "hoverinfo": "text"}
        traces.append({"type": "scatter", "mode": "markers", "name": team, "marker": marker, **points})
    note = f"{teams[0]} shoot to the right." + " Stars are goals." * ("goal" in shots["result"])
    note += " Size is the provider's expected goals." * bool(shots["xg"].count())
    return Chart(title, note, traces, on_pitch(pitch), height=HEIGHT)


def passing_chart(team: str, players: pl.DataFrame, links: pl.DataFrame, colour: str, pitch: Pitch) -> Chart:
    places = {player: (x, y) for player, x, y in players.select("player", "x", "y").drop_nulls().rows()}
    ends = "player", "receiver"
    pairs = links.group_by(a=pl.min_horizontal(ends), b=pl.max_horizontal(ends)).agg(pl.sum("passes"))
    strength = pl.col("passes") / pl.col("passes").max()
    pairs = pairs.filter(strength >= _WEAKEST_LINK, pl.col("a").is_in(list(places)), pl.col("b").is_in(list(places)))
    traces: list[dict[str, Any]] = []
    for (width,), group in pairs.sort("passes", "a", "b").group_by(
        (strength * _LINK_WIDTHS).ceil(), maintain_order=True
    ):
        x, y = ([v for a, b, _ in group.rows() for v in (places[a][k], places[b][k], None)] for k in (0, 1))
        line = {"line": {"color": colour, "width": 1.3 * width}, "opacity": 0.15 + 0.09 * width, "hoverinfo": "skip"}
        traces.append({"type": "scatter", "mode": "lines", "x": x, "y": y, **line})
    dots = {
        "type": "scatter",
        "mode": "markers+text",
        "x": players["x"].round(1),
        "y": players["y"].round(1),
        "text": [name if len(name) <= 16 else " ".join(name.split()[-2:]) for name in players["player"]],
        "textposition": "top center",
        "textfont": {"size": 10},
        "hovertext": players["player"],
        "customdata": players.select("made", "received", "pagerank").rows(),
        "marker": {"color": colour, "size": 6 + 50 * players["pagerank"].sqrt(), "opacity": 1},
        "hovertemplate": "%{hovertext}: made %{customdata[0]}, received %{customdata[1]}, "
        "PageRank %{customdata[2]:.1%}<extra></extra>",
    }
    note = "Players stand where they made and took passes. Size is temporal PageRank. The rarest links are not drawn."
    layout = on_pitch(pitch) | {"showlegend": False}
    return Chart(f"Passing network: {team}", note, [*traces, dots], layout, height=HEIGHT)


def chain_chart(zones: pl.DataFrame, transitions: pl.DataFrame, pitch: Pitch) -> Chart:
    """The chance of a shot from each zone, and an arrow towards where its passes lead on average."""
    trace = {
        "type": "heatmap",
        "x": zones["x"][: ZONES[0]],
        "y": zones["y"][:: ZONES[0]],
        "z": zones["shot"].to_numpy().reshape(ZONES[::-1]).round(4),
        "customdata": zones["lost"].to_numpy().reshape(ZONES[::-1]).round(3),
        "zmin": 0,
        "zmax": zones["shot"].max(),
        "colorscale": _fading(PALETTE[2]),
        "colorbar": {"thickness": 10, "outlinewidth": 0, "tickformat": ".0%"},
        "hovertemplate": "a shot follows %{z:.0%}, lost at once %{customdata:.0%}<extra></extra>",
    }
    chance = pl.col("probability")
    onward = transitions.filter(pl.col("type") == "pass").join(zones, left_on="next_zone", right_on="zone")
    means = onward.group_by("zone").agg(((pl.col("x", "y") * chance).sum() / chance.sum()).name.prefix("to_"))
    style = {"axref": "x", "ayref": "y", "arrowcolor": NEUTRAL, "arrowhead": 2, "arrowwidth": 1.5, "text": ""}
    ends = zones.join(means, on="zone", maintain_order="left").select(ax="x", ay="y", x="to_x", y="to_y")
    arrows = [style | arrow for arrow in ends.select(pl.all().round(1)).to_dicts()]
    note = "Colour is the chance that a possession ends in a shot after a pass from the zone. "
    note += "Arrows point to the mean place of the next action. Both teams attack to the right."
    return Chart("What happens next", note, [trace], on_pitch(pitch, "above") | {"annotations": arrows}, height=HEIGHT)
