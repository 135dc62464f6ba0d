"""The animated replay of a stretch of play."""

import re

import numpy as np
import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.report import PALETTE, Chart, time_controls
from bateia.sports.findings.play.drawings import HEIGHT, clock, on_pitch
from bateia.sports.pitch import Tracking
from bateia.sports.pitch.ground import KICK_OFFS, MOMENT

_SECONDS = 120
_PER_SECOND = 5


def replay_chart(tracking: Tracking, start: str | None) -> Chart:
    frames = tracking.frames.with_row_index()
    first = frames.row(_fullest(tracking) if start is None else _frame_at(frames, start), named=True)
    into = pl.col("time") - first["time"]
    shown = frames.filter(pl.col("period") == first["period"], into >= 0, into < _SECONDS)
    shown = shown.filter((into * _PER_SECOND + 1e-3).floor().is_first_distinct())
    positions, names = tracking.positions, tracking.players["player"].fill_null("unidentified")
    bounds = np.searchsorted(positions.frame, shown["index"].to_numpy()[:, None] + np.array([0, 1]))
    sides, labels = tracking.sides, np.array(names.to_list())
    moments = []
    for (low, high), ball in zip(bounds, shown.select(pl.col("ball_x", "ball_y").round(1)).rows(), strict=True):
        _, who, x, y = positions.take(slice(low, high))
        x, y, owns = x.round(1), y.round(1), (sides[who] == side for side in range(len(tracking.teams)))
        teams = [{"x": x[own].tolist(), "y": y[own].tolist(), "hovertext": labels[who[own]].tolist()} for own in owns]
        moments.append([*teams, {"x": [ball[0]], "y": [ball[1]]}])
    styles = [(team, colour, 13) for team, colour in zip(tracking.teams, PALETTE, strict=False)] + [
        ("ball", PALETTE[3], 8)
    ]
    traces = [
        {"type": "scatter", "mode": "markers", "hoverinfo": "text", "name": name, **points}
        | {"marker": {"color": colour, "size": size, "line": {"width": 1, "color": "white"}}}
        for (name, colour, size), points in zip(styles, moments[0], strict=True)
    ]
    times = [clock(first["period"], time) for time in shown["time"]]
    controls = time_controls(times, "Clock", round(1000 * max(tracking.step, 1 / _PER_SECOND)), redraw=False)
    controls["sliders"][0] |= {"minorticklen": 0, "ticklen": 0}
    note = f"From {times[0]} to {times[-1]}, with {tracking.teams[0]} attacking to the right. "
    note += "Players out of view are not drawn. For another stretch, give --replay."
    animation = [{"name": str(number), "data": moment} for number, moment in enumerate(moments)]
    return Chart("Replay", note, traces, on_pitch(tracking.pitch) | controls, animation, HEIGHT + 120)


def _fullest(tracking: Tracking) -> int:
    """The first frame of the stretch in which the most is seen with the ball in play."""
    frames = tracking.frames
    moment = frames.select(MOMENT).to_series().to_numpy()
    live = frames.select(pl.col("in_play").fill_null(True) & pl.col("ball_x").is_not_null()).to_series().to_numpy()
    seen = np.r_[0, np.cumsum(np.bincount(tracking.positions.frame, minlength=len(moment)) * (1 + live))]
    return int((seen[np.searchsorted(moment, moment + _SECONDS - 1e-3)] - seen[:-1]).argmax())


def _frame_at(frames: pl.DataFrame, start: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,3})(?:\+(\d{1,2}))?(?::([0-5]\d))?", start.strip())):
        raise InputError(f"--replay cannot be {quoted(start)}. Give the match clock, as in 63, 63:10 or 45+2.")
    minutes, added, seconds = (int(part or 0) for part in found.groups())
    # Added time belongs to the period that ends at that minute.
    period = max((p for p, zero in KICK_OFFS.items() if zero <= 60 * minutes - bool(found[2])), default=1)
    period = min(period, frames["period"][-1])
    into = pl.col("time") - (60 * (minutes + added) + seconds - KICK_OFFS[period])
    later = frames.filter(pl.col("period") == period, into >= 0, into < _SECONDS)
    if later.is_empty():
        spans = frames.group_by("period", maintain_order=True).agg(a=pl.col("time").min(), b=pl.col("time").max())
        covered = ", ".join(f"{clock(p, a)} to {clock(p, b)}" for p, a, b in spans.rows())
        raise InputError(f"--replay cannot be {start}: the tracking covers {covered}.")
    return int(later["index"][0])
