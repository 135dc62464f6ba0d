"""What the events say."""

import polars as pl

from bateia.core.errors import InputError
from bateia.core.intervals import Estimate
from bateia.core.words import counted, listed, percent
from bateia.report import PALETTE, Findings, Listing, Section
from bateia.sports import pitch
from bateia.sports.findings.play import drawings
from bateia.sports.findings.play.wording import by_side, leader, named, versus
from bateia.sports.findings.wording import interval_figures, rounded_frame, with_interval
from bateia.sports.pitch import Events
from bateia.sports.pitch.chain import ZONES
from bateia.sports.pitch.links import completed_passes


def parts(events: Events, seed: int) -> list[Findings]:
    return [_match(events), _passing(events), _next_action(events, seed)]


def _match(events: Events) -> Findings:
    teams, shots, maps = pitch.team_statistics(events), pitch.shots(events), pitch.heat_maps(events)
    rows = teams.to_dicts()
    words, highlights = [], {"Shots": versus(teams["shots"])}
    if shots["result"].count() or shots.is_empty():
        score = ", ".join(f"{row['team']} {row['goals']}" for row in rows)
        words.append(f"Goals in these events: {score}.")
        highlights = {"Goals": versus(teams["goals"])} | highlights
    else:
        words.append("The shots have no results, so the score is unknown. See --result.")
        teams = teams.with_columns(pl.lit(None, pl.UInt32).alias(name) for name in ("goals", "on_target"))
    worth = [f", worth {row['xg']:.2f} expected goals" if "xg" in row else "" for row in rows]
    taken = [f"{row['team']} took {counted(row['shots'], 'shot')}{xg}" for row, xg in zip(rows, worth, strict=True)]
    words.append(f"Shots: {'; '.join(taken)}.")
    if passers := [row for row in rows if row["passes"]]:
        made = [
            f"{r['team']} completed {r['completed']} of {r['passes']} ({percent(r['pass_accuracy'])})" for r in passers
        ]
        words.append(f"Passes: {'; '.join(made)}.")
        highlights["Share of passes"] = versus(teams["pass_share"], ".0%")
    if "xg" in teams:
        highlights["Expected goals"] = versus(teams["xg"], ".2f")
    sections: list[Section] = [Listing("Teams", "", rounded_frame(teams, 2))]
    if shots.height:
        sections.append(drawings.shot_map("Shots", shots, events.teams, events.pitch))
    sections += drawings.heat_charts(maps, events.teams, events.pitch, "actions")
    tables = {"players": pitch.player_statistics(events), "teams": teams, "shots": shots, "events": events.frame}
    figures = by_side(teams, "goals", "shots", "passes")
    return Findings("", words, tables | {"action_heat": maps}, figures, highlights, sections)


def _passing(events: Events) -> Findings:
    links = completed_passes(events).group_by("team", "player", "receiver").agg(passes=pl.len())
    if links.is_empty():
        return Findings(
            "", [], {}, assumptions=["No pass was completed between known players, so there is no network."]
        )
    links = links.sort("passes", "team", "player", "receiver", descending=[True, False, False, False])
    players, words = pitch.passing(events), []
    sections: list[Section] = []
    for team, colour in zip(events.teams, PALETTE, strict=False):
        own, ties = (table.filter(pl.col("team") == team) for table in (players, links))
        if own.height:
            hub, tie = leader(own, "pagerank"), leader(ties, "passes")
            words.append(
                f"The passing network ran most through {named(hub)}, with {percent(hub['pagerank'])} of its temporal "
                f"PageRank. Its strongest link was {tie['player']} to {tie['receiver']}, "
                f"with {counted(tie['passes'], 'pass', 'passes')}."
            )
            sections.append(drawings.passing_chart(team, own, ties, colour, events.pitch))
    note = "PageRank and betweenness follow passes in the order of time. Degrees count teammates."
    sections.append(Listing("Places in the passing networks", note, rounded_frame(players.drop("x", "y"))))
    return Findings("", words, {"passing": players, "passing_links": links}, sections=sections)


def _next_action(events: Events, seed: int) -> Findings:
    try:
        model = pitch.next_action(events, seed)
    except InputError as too_few:
        return Findings("", [], {}, assumptions=[f"{too_few} These events have too few."])
    both = model.scores.row(-1, named=True)
    gain = Estimate(both["gain"], both["gain_low"], both["gain_high"])
    verdict = {1: "beats", 0: "cannot be told from", -1: "does worse than"}[gain.sign]
    word = (
        f"What happens next: on held-out possessions, a Markov chain over zones and kinds of action {verdict} base "
        f"rates. Its log loss is {both['log_loss']:.2f} against {both['base_log_loss']:.2f}, "
        f"a gain of {with_interval(gain, '.2f')}."
    )
    kinds = listed([kind.replace("_", "-") for kind in model.transitions["type"].unique(maintain_order=True)])
    note = f"Log loss on held-out possessions, after each {kinds}, on {ZONES[0]} by {ZONES[1]} zones. Lower is better."
    sections: list[Section] = [
        drawings.chain_chart(model.zones, model.transitions, events.pitch),
        Listing("The chain against base rates", note, rounded_frame(model.scores)),
    ]
    tables = {"next_action": model.transitions, "next_action_zones": model.zones, "next_action_scores": model.scores}
    figures = {f"next_action_{name}": both[name] for name in ("log_loss", "base_log_loss")}
    return Findings("", [word], tables, figures | interval_figures("next_action_gain", gain), sections=sections)
