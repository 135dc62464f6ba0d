"""A plain table with a row for each event."""

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import folded
from bateia.sports.pitch.events import ACTIONS, IS_PASS, IS_SHOT, Events, events_of
from bateia.sports.pitch.formats.columns import Sheet
from bateia.sports.pitch.formats.units import grid_of


def _meanings(**spellings: str) -> dict[str, str]:
    return {folded(word): meaning for meaning, words in spellings.items() for word in (meaning, *words.split())}


_TYPES = _meanings(
    **{"pass": "passe cross cruzamento throw_in corner goal_kick escanteio lateral lançamento"},
    carry="condução",
    take_on="dribble drible",
    shot="chute finalização remate goal gol golo miss post attempt_saved saved_shot missed_shots shot_on_post",
    own_goal="own_goal_against gol_contra autogolo",
    duel="tackle aerial duelo desarme",
    interception="interceptação",
    recovery="ball_recovery recuperação",
    clearance="corte",
    pressure="pressão",
    foul="foul_committed falta",
    card="cartão",
    possession_change="",
)
_SUCCESS = "true 1 10 yes success successful succeeded accurate completed sim certo sucesso"
_FAILURE = "false 0 00 no fail failed unsuccessful inaccurate não errado falha"
_PASS_RESULTS = _meanings(
    complete=f"{_SUCCESS} completo",
    incomplete=f"{_FAILURE} incompleto intercepted blocked lost injury_clearance",
    unknown="",
    out="fora",
    offside="pass_offside impedimento",
)
_SHOT_RESULTS = _meanings(
    goal=f"{_SUCCESS} gol golo scored",
    saved="on_target attempt_saved saved_shot saved_to_post defendido defesa",
    off_target="off_t wayward wide miss missed missed_shots saved_off_target out fora",
    post="shot_on_post woodwork trave",
    blocked="blocked_shot bloqueado",
    no_goal=_FAILURE,
)
_SAME_SHOT_SECONDS = 3


def read_events(sheet: Sheet, *, turn: bool) -> Events:
    sheet.keep(sheet.text("type").is_not_null(), "without a type of event")
    table, notes = sheet.table, sheet.notes
    word, kind, result = pl.col("word"), pl.col("type"), pl.col("result")
    rows = sheet.moments().with_columns(
        **{role: sheet.text(role) for role in ("team", "player", "receiver", "type")},
        word=sheet.words("type"),
        result=sheet.words("result"),
        xg=sheet.numbers("xg"),
    )
    teams = sheet.teams(table.text(sheet.need("team")))
    rows = rows.with_columns(type=word.replace_strict(_TYPES, default=kind.str.to_lowercase()))
    acts = rows["type"].is_in(ACTIONS).fill_null(False)
    if not acts.any():
        some = listed([quoted(name) for name in sheet.text("type").drop_nulls().unique(maintain_order=True)[:5]])
        raise InputError(f"{sheet.name} has no pass, carry or shot. Its types include {some or 'none'}. See --type.")
    table.reject(acts & rows["team"].is_null(), sheet.roles["team"], "leaves an action without a team.")
    x, y = (values.to_numpy() for values in sheet.pair(sheet.need("x"), sheet.need("y")))
    grid = grid_of(x, y, sheet.settings.units, sheet.pitch, sheet.name, notes)
    rows = rows.with_columns(**dict(zip("xy", grid.to_metres(x, y, sheet.pitch), strict=True)))
    if "end_x" in sheet.roles:
        x, y = (values.to_numpy() for values in sheet.pair(sheet.need("end_x"), sheet.need("end_y")))
        rows = rows.with_columns(**dict(zip(("end_x", "end_y"), grid.to_metres(x, y, sheet.pitch), strict=True)))
    # A type such as "goal" or "miss" is a result too, and outranks a flag that is set for every shot.
    of_shot = pl.coalesce(each.replace_strict(_SHOT_RESULTS, default=None) for each in (word, result))
    of_pass = result.replace_strict(_PASS_RESULTS, default=None)
    known = rows.select(pl.when(IS_SHOT).then(of_shot).when(IS_PASS).then(of_pass).otherwise(result)).to_series()
    if "result" in sheet.roles:
        problem = "is not a result such as complete, incomplete, goal, saved or off target."
        table.reject(known.is_null() & rows["result"].is_not_null(), sheet.roles["result"], problem)
    rows = rows.with_columns(result=known).fill_nan(None)
    said = rows.filter(IS_PASS)["result"]
    if said.count() and "complete" not in said:  # StatsBomb's tables name only the failures.
        rows = rows.with_columns(result.fill_null(pl.when(IS_PASS).then(pl.lit("complete"))))
    elif said.has_nulls():
        notes.append("A pass without a result is complete if the same team makes the next action. See --result.")
    if blank := rows["team"].null_count():
        notes.append(f"Left out: {counted(blank, 'row')} without a team.")
    rows = _without_echoed_goals(rows.drop_nulls("team"))
    return events_of(rows.drop("word"), teams, sheet.pitch, notes, turn=turn)


def _without_echoed_goals(rows: pl.DataFrame) -> pl.DataFrame:
    """A row of the type "goal" straight after the same player's shot is that shot's result, not another shot."""
    word, shooter = pl.col("word"), pl.struct("period", "team", "player")
    follows = IS_SHOT.shift() & (shooter == shooter.shift()) & (pl.col("time").diff() <= _SAME_SHOT_SECONDS)
    scored = (pl.col("result") == "goal").fill_null(True)
    echo = (word.is_in(["goal", "gol", "golo"]) & follows & scored.shift()).fill_null(False)
    marked = rows.with_columns(result=pl.when(echo.shift(-1)).then(pl.lit("goal")).otherwise("result"), echo=echo)
    return marked.filter(~pl.col("echo")).drop("echo")
