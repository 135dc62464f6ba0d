"""What the tracking says."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.report import PALETTE, Chart, Findings, Listing, Section
from bateia.sports import pitch
from bateia.sports.findings.charts import axis
from bateia.sports.findings.play import drawings
from bateia.sports.findings.play.replay import replay_chart
from bateia.sports.findings.play.wording import by_side, leader, named, versus
from bateia.sports.findings.wording import rounded_frame
from bateia.sports.pitch import Events, Tracking
from bateia.sports.pitch.alignment import TOLERANCE_SECONDS
from bateia.sports.pitch.ground import seconds_played
from bateia.sports.pitch.shape import MEASURES, OUTFIELD
from bateia.sports.pitch.spectra import peaks, spectra

_MOST_POINTS = 1200
_FASTEST_DRAWN = 4
_TITLES = {
    "area": "area (m²)",
    "spread": "spread (m)",
    "centroid_x": "centroid along (m)",
    "centroid_y": "centroid across (m)",
}


def parts(
    tracking: Tracking, recorded: Events | None, replay: str | None, sprint_speed: float, min_in_view: int | None
) -> list[Findings]:
    shown = Findings("", [], {}, sections=[replay_chart(tracking, replay)])
    return [shown, _running(tracking, sprint_speed), _shape(tracking, min_in_view), _detected(tracking, recorded)]


def _running(tracking: Tracking, sprint_speed: float) -> Findings:
    players, sprints = pitch.running(tracking, sprint_speed)
    maps = pitch.heat_maps(tracking)
    sums = players.group_by("team").agg(pl.col("distance_m", "sprints").sum())
    teams = pl.DataFrame({"team": tracking.teams}).join(sums, on="team", how="left", maintain_order="left").fill_null(0)
    words = []
    if players["top_speed_kmh"].count():
        far, fast = leader(players, "distance_m"), leader(players, "top_speed_kmh")
        words.append(
            f"Running: {named(far)} covered the most, {far['distance_m']:,.0f} m in {far['minutes']:.1f} minutes in "
            f"view. {named(fast)} was the fastest, at {fast['top_speed_kmh']:.1f} km/h over a second. "
            f"{counted(sprints.height, 'sprint')} in all held {sprint_speed:g} km/h for a second or more."
        )
    goalkeepers = tracking.players.filter("goalkeeper").drop_nulls()
    keepers = listed([named(row) for row in goalkeepers.to_dicts()]) or "nobody"
    notes = [
        "Distance and sprints count only the time in which a player is in view and identified.",
        f"Taken for goalkeepers, and left out of the teams' shape: {keepers}.",
    ]
    highlights = {"Kilometres in view": versus(teams["distance_m"] / 1000, ".1f"), "Sprints": versus(teams["sprints"])}
    charts = drawings.heat_charts(maps, tracking.teams, tracking.pitch, "players")
    tables = {"players": players, "sprints": sprints, "position_heat": maps}
    figures = {"frames": tracking.frames.height} | by_side(
        teams.rename({"team": "tracked"}), "tracked", "distance_m", "sprints"
    )
    return Findings("", words, tables, figures, highlights, charts, notes)


def _shape(tracking: Tracking, min_in_view: int | None) -> Findings:
    shape = pitch.team_shape(tracking, min_in_view)
    means = shape.group_by("team", maintain_order=True).agg(pl.col("complete").mean(), pl.col(MEASURES).mean())
    spectrum = spectra(shape)
    rhythms = peaks(spectrum)
    seen = means.drop_nulls("area").to_dicts()
    words = []
    if seen:
        sizes = [
            f"{r['team']} covered {r['area']:,.0f} m², {r['length']:.0f} m long by {r['width']:.0f} m" for r in seen
        ]
        words.append(f"Shape: on average {'; '.join(sizes)}.")
    if not shape["complete"].all():
        shares = listed([f"{percent(share)} for {team}" for team, share in means.select("team", "complete").rows()])
        others = (
            f"Frames with {min_in_view} or more were measured too; they stay marked, and make a team look small."
            if min_in_view
            else "The rest are marked and give no shape; a camera sees a whole team mostly when it is compact. "
            "See --min-in-view."
        )
        words.append(f"Out of view: the share of frames that show exactly the outfield players is {shares}. {others}")
    if areas := rhythms.filter(measure="area").drop_nulls().to_dicts():
        cycles = [f"{r['cycle_seconds']:.0f} s ({r['dominant']:.2f} a minute) for {r['team']}" for r in areas]
        words.append(f"Rhythm: the strongest cycle in the area covered lasts {listed(cycles)}.")
        if 2 * shape["area"].count() < shape.height:
            words[-1] += " With most frames unmeasured, this may be noise."
    smaller = shape.filter(pl.col("expected") < OUTFIELD).unique(
        ["team", "expected"], keep="first", maintain_order=True
    )
    notes = [
        f"{row['team']} are taken to have {counted(row['expected'], 'outfield player')} from "
        f"{drawings.clock(row['period'], row['time'])}, as that many are steadily in view."
        for row in smaller.to_dicts()
    ]
    sections: list[Section] = []
    if seen:
        note = "Means over the frames that were measured, in metres, with each team attacking to the right."
        sections += [Listing("Team shape", note, rounded_frame(means, 2)), _series_chart(shape, tracking.teams)]
    if spectrum.height:
        note = (
            "In cycles a minute. The dominant one is the spectrum's highest peak; half the power is below the median."
        )
        sections += [_spectrum_chart(spectrum, tracking.teams), Listing("Frequencies", note, rounded_frame(rhythms, 2))]
    figures = by_side(means.rename({"complete": "complete_share"}), "complete_share", "area", "spread")
    return Findings("", words, {"shape": shape, "frequencies": rhythms}, figures, {}, sections, notes)


def _panels(title: str, note: str, lines: pl.DataFrame, teams: Sequence[str], x_title: str, form: str) -> Chart:
    """A panel for each series, from rows of `team`, `measure`, `x` and `y`."""
    traces = []
    layout: dict[str, Any] = {"xaxis": axis(x_title, anchor=f"y{len(_TITLES)}"), "hovermode": "x"}
    for number, (measure, label) in enumerate(_TITLES.items()):
        suffix, top = str(number + 1) if number else "", 1 - number / len(_TITLES)
        text = label.partition(" (")[0] if "%" in form else label
        layout[f"yaxis{suffix}"] = axis(text, domain=[top - 0.88 / len(_TITLES), top], tickformat=form)
        for team, colour in zip(teams, PALETTE, strict=False):
            own = lines.filter(team=team, measure=measure)
            style = {"line": {"color": colour, "width": 1.2}, "marker": {"size": 2}, "legendgroup": team}
            points = {"x": own["x"].round(3).to_numpy(), "y": own["y"].round_sig_figs(4).to_numpy()}
            where = {"yaxis": f"y{suffix}", "showlegend": not number}
            traces.append({"type": "scatter", "mode": "lines+markers", "name": team, **style, **points, **where})
    return Chart(title, note, traces, layout, height=640)


def _series_chart(shape: pl.DataFrame, teams: Sequence[str]) -> Chart:
    spans = shape.group_by("period").agg(pl.col("time").max() - pl.col("time").min())
    seconds, elapsed = max(1, math.ceil(spans["time"].sum() / _MOST_POINTS)), seconds_played(shape)
    bins = shape.group_by("team", bin=(elapsed // seconds).cast(pl.Int64)).agg(pl.col(*_TITLES).mean())
    # Every bin is listed, so that lines break where nothing was seen.
    every = bins.select(bin=pl.int_range(pl.col("bin").min(), pl.col("bin").max() + 1))
    bins = every.join(pl.DataFrame({"team": teams}), how="cross").join(bins, on=["team", "bin"], how="left").sort("bin")
    lines = bins.with_columns(x=pl.col("bin") * seconds / 60).unpivot(
        list(_TITLES), index=["team", "x"], variable_name="measure", value_name="y"
    )
    note = (
        f"Means over {seconds:g} s. Gaps are frames with players out of view. Each team attacks towards higher values."
    )
    return _panels("Shape over time", note, lines, teams, "minutes played", ",.0f")


def _spectrum_chart(spectrum: pl.DataFrame, teams: Sequence[str]) -> Chart:
    lines = spectrum.rename({"cycles_per_minute": "x", "power": "y"}).filter(pl.col("x") <= _FASTEST_DRAWN)
    return _panels("Spectra", "Each frequency's share of the variation.", lines, teams, "cycles a minute", ".1%")


def _detected(tracking: Tracking, recorded: Events | None) -> Findings:
    if not tracking.frames["ball_x"].count():
        return Findings("", [], {}, assumptions=["The ball is not tracked, so no events were found from movement."])
    detected = pitch.detect(tracking)
    counts = dict(detected.frame["type"].value_counts().rows())
    nouns = {
        "pass": ("pass", "passes"),
        "shot": ("shot",),
        "possession_change": ("change of possession", "changes of possession"),
    }
    words = [f"From movement alone: {listed([counted(counts.get(k, 0), *noun) for k, noun in nouns.items()])}."]
    figures: dict[str, Any] = {f"detected_{kind}": counts.get(kind, 0) for kind in nouns}
    tables, notes = {"detected": detected.frame}, []
    sections: list[Section] = []
    if counts.get("shot"):
        sections.append(
            drawings.shot_map("Shots found from movement", pitch.shots(detected), detected.teams, detected.pitch)
        )
    if recorded is None:
        notes.append(
            "Events found from movement are estimates, of the play in view. Add a file of events to score them."
        )
    elif not (found := pitch.agreement(detected, recorded, tracking)).offsets:
        notes.append("Too few passes agree to align the events with the tracking. Are they of the same match?")
    else:
        passes = found.scores.row(0, named=True)
        words.append(
            f"Against the recorded events, the passes found have a precision of {passes['precision']:.2f}, a recall of "
            f"{passes['recall']:.2f} and an F-measure of {passes['f']:.2f}; with the clocks set wrong it would be "
            f"{passes['chance_f']:.2f}."
        )
        moves = listed([f"{offset:+.2f} s in period {period}" for period, offset in found.offsets.items()])
        notes.append(f"To align the clocks, recorded events were moved by {moves}. Other periods are not compared.")
        same = "type, team and player" if found.by_player else "type and team"
        note = f"A match has the same {same}, within {TOLERANCE_SECONDS:g} s. Chance F is with the clocks set wrong."
        sections.append(Listing("Found against recorded", note, rounded_frame(found.scores, 2)))
        tables |= {"detection_scores": found.scores, "detection_pairs": found.pairs}
        figures |= {f"pass_{name}": passes[name] for name in ("precision", "recall", "f")}
    return Findings("", words, tables, figures, {}, sections, notes)
