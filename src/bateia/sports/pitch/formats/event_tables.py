"""A plain table with a row for each event."""

from dataclasses import replace

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import folded
from bateia.sports.pitch.events import ACTIONS, IS_PASS, IS_SHOT, Events, attacking_left, events_of
from bateia.sports.pitch.formats.columns import NO, YES, Sheet
from bateia.sports.pitch.formats.units import grid_of
from bateia.sports.pitch.ground import LAWS


def _meanings(**spellings: str) -> dict[str, str]:
    return {folded(word): meaning for meaning, words in spellings.items() for word in (meaning, *words.split())}


_TYPES = _meanings(
    **{
        "pass": "passe cross cruzamento throw_in corner goal_kick escanteio lateral lançamento "
        "corner_crossed corner_short freekick_crossed freekick_short"
    },
    carry="condução",
    take_on="dribble drible",
    shot="chute finalização remate goal gol golo miss post attempt_saved saved_shot missed_shots shot_on_post "
    "shot_penalty shot_freekick free_kick_shot penalty_goal blocked_shot shot_on_target shot_off_target",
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
_SUCCESS = f"{YES} success successful succeeded accurate completed certo sucesso"
_FAILURE = f"{NO} fail failed unsuccessful inaccurate errado falha"
_PASS_RESULTS = _meanings(
    complete=f"{_SUCCESS} completo",
    incomplete=f"{_FAILURE} incompleto intercepted blocked lost injury_clearance",
    unknown="",
    out="fora",
    offside="pass_offside impedimento",
)
_SHOT_RESULTS = _meanings(
    goal=f"{_SUCCESS} gol golo scored penalty_goal",
    saved="on_target shot_on_target attempt_saved saved_shot saved_to_post defendido defesa",
    off_target="off_t shot_off_target wayward wide miss missed missed_shots saved_off_target out fora",
    post="shot_on_post woodwork trave",
    blocked="blocked_shot bloqueado",
    no_goal=_FAILURE,
)
# Types that are shots only where the result says so.
_MAYBE_SHOTS = ["penalty", "penaltykick", "penalti", "freekick", "header", "cabeceio"]
_ONLY_OF_SHOTS = sorted(_SHOT_RESULTS.keys() - _PASS_RESULTS.keys())
_OWN_GOALS = [word for word, meaning in _TYPES.items() if meaning == "own_goal"]
_SAME_SHOT_SECONDS = 3
_FEWEST_TIMED = 50
_MOST_A_SECOND = 1.5  # Real matches have under 0.5.


def read_events(sheet: Sheet, *, turn: bool) -> Events:
    sheet.keep(sheet.text("type").is_not_null(), "without a type of event")
    moments = sheet.moments()
    table, notes = sheet.table, sheet.notes
    result = pl.col("result")
    rows = moments.with_columns(
        **{role: sheet.text(role) for role in ("team", "player", "receiver", "type")},
        word=sheet.words("type"),
        result=sheet.words("result"),
        order=sheet.text("order").cast(pl.Float64, strict=False),
        xg=sheet.numbers("xg"),
    )
    sheet.need("team")
    teams = sheet.teams(rows["team"])
    rows = rows.with_columns(type=_types(sheet))
    if "xg" in sheet.roles:  # Only a shot's counts. Other rows may hold a placeholder such as -1.
        is_chance = rows["xg"].is_between(0, 1)
        table.reject(~is_chance & (rows["type"] == "shot"), sheet.roles["xg"], "is not a chance from 0 to 1.")
        rows = rows.with_columns(pl.when(is_chance).then("xg"))
    acts = rows["type"].is_in(ACTIONS).fill_null(False)
    if not acts.any():
        some = listed([quoted(name) for name in sheet.text("type").drop_nulls().unique(maintain_order=True)[:5]])
        raise InputError(f"{sheet.name} has no pass, carry or shot. Its types include {some or 'none'}. See --type.")
    _reject_haste(rows.filter(acts), sheet.name)
    table.reject(acts & rows["team"].is_null(), sheet.roles["team"], "leaves an action without a team.")
    x, y = (values.to_numpy() for values in sheet.pair(sheet.need("x"), sheet.need("y")))
    grid = grid_of(x, y, sheet.settings.units, sheet.pitch, sheet.name, notes)
    rows = rows.with_columns(**dict(zip("xy", grid.to_metres(x, y, sheet.pitch), strict=True)))
    if "end_x" in sheet.roles:
        x, y = (values.to_numpy() for values in sheet.pair(sheet.need("end_x"), sheet.need("end_y")))
        rows = rows.with_columns(**dict(zip(("end_x", "end_y"), grid.to_metres(x, y, sheet.pitch), strict=True)))
    rows = _with_results(rows, sheet).fill_nan(None)
    said = rows.filter(IS_PASS)["result"]
    if said.count() and "complete" not in said:  # StatsBomb's tables name only the failures.
        rows = rows.with_columns(result.fill_null(pl.when(IS_PASS).then(pl.lit("complete"))))
    elif said.has_nulls():
        notes.append("A pass without a result is complete if the same team makes the next action. See --result.")
    if blank := rows["team"].null_count():
        notes.append(f"Left out: {counted(blank, 'row')} without a team.")
    rows = rows.drop_nulls("team").sort("period", "time", "order", maintain_order=True)
    events = events_of(_without_echoed_goals(rows).drop("word", "order"), teams, sheet.pitch, notes, turn=turn)
    if not turn:
        return events
    actions = events.actions
    sheet.reject_change_of_ends(actions["time"], lambda rows: attacking_left(actions.filter(rows)))
    return _with_unmarked_own_goals(events)


def _reject_haste(actions: pl.DataFrame, name: str) -> None:
    """Minutes, or a spreadsheet's fractions of a day, would pass for seconds."""
    seconds = actions.group_by("period").agg(pl.max("time") - pl.min("time"))["time"].sum()
    if actions.height >= _FEWEST_TIMED and 0 < seconds < actions.height / _MOST_A_SECOND:
        raise InputError(
            f"{name} has {actions.height:,} actions within {seconds:.3g} s. Times are in seconds or mm:ss, "
            "and a column of minutes must be called minute. See --time."
        )


def _types(sheet: Sheet) -> pl.Expr:
    word, result = pl.col("word"), pl.coalesce("result", sheet.words("shot_result"))
    # In socceraction's SPADL, a dribble is a carry, and a take-on has its own name.
    is_spadl = sheet.table.find(["bodypart_name", "bodypart_id"]) and sheet.table.find(["time_seconds"])
    meanings = _TYPES | ({"dribble": "carry"} if is_spadl else {})
    kind = word.replace_strict(meanings, default=pl.col("type").str.to_lowercase())
    flagged = pl.lit(sheet.flags("own_goal", " ".join(_OWN_GOALS)))
    if "qualifiers" in sheet.roles and (qualifiers := sheet.table.frame[sheet.roles["qualifiers"]]).dtype == pl.String:
        flagged |= (kind == "shot") & qualifiers.str.contains(r"\bOwnGoal\b")
    return (
        pl.when(flagged | result.is_in(_OWN_GOALS))
        .then(pl.lit("own_goal"))
        .when(word.is_in(_MAYBE_SHOTS) & result.is_in(_ONLY_OF_SHOTS))
        .then(pl.lit("shot"))
        .otherwise(kind)
    )


def _with_results(rows: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    """Passes and shots may share a column of results, or each have their own."""
    problem = "is not a result such as complete, incomplete, goal, saved or off target."
    for kind, meanings in (("pass", _PASS_RESULTS), ("shot", _SHOT_RESULTS)):
        known = []
        if kind == "shot":  # A type such as "miss" is a result too, and outranks a flag that is set for every shot.
            known.append(rows["word"].replace_strict(meanings, default=None))
        roles = [f"{kind}_result", "result"]
        for role in reversed(roles) if "result" in sheet.settings.columns else roles:
            said = sheet.words(role)
            known.append(said.replace_strict(meanings, default=None, return_dtype=pl.String))
            if role in sheet.roles:
                unknown = pl.select(pl.coalesce(known)).to_series().is_null() & said.is_not_null()
                sheet.table.reject(unknown & (rows["type"] == kind), sheet.roles[role], problem)
        first, last = pl.coalesce(known), pl.lit(known[-1])
        # A flag says only that a shot was no goal, and the other column may say why.
        best = pl.when((first == "no_goal") & (last != "goal")).then(last).otherwise(first)
        rows = rows.with_columns(result=pl.when(pl.col("type") == kind).then(best).otherwise("result"))
    return rows


def _with_unmarked_own_goals(events: Events) -> Events:
    """Opta lists an own goal as its player's goal, and tables often drop the qualifier that tells the two apart."""
    x = pl.col("x")
    is_deep = x < LAWS.penalty_area_length - events.pitch.length / 2
    is_odd = IS_SHOT & (pl.col("result") == "goal") & is_deep
    # The team's other shots vouch for its direction.
    is_own = is_odd & (x.filter(IS_SHOT & ~is_odd).median().over("team") > 0)
    if not (count := events.frame.filter(is_own).height):
        return events
    frame = events.frame.with_columns(
        type=pl.when(is_own).then(pl.lit("own_goal")).otherwise("type"),
        possession=pl.when(is_own).then(None).otherwise("possession"),
    )
    note = f"Taken as own goals: {counted(count, 'goal')} scored from within 16.5 m of the scorer's own goal line."
    return replace(events, frame=frame, notes=(*events.notes, note))


def _without_echoed_goals(rows: pl.DataFrame) -> pl.DataFrame:
    """A row of the type "goal" straight after the same player's shot is that shot's result, not another shot."""
    word, shooter = pl.col("word"), pl.struct("period", "team", "player")
    follows = IS_SHOT.shift() & (shooter == shooter.shift()) & (pl.col("time").diff() <= _SAME_SHOT_SECONDS)
    scored = (pl.col("result") == "goal").fill_null(True)
    echo = (word.is_in(["goal", "gol", "golo"]) & follows & scored.shift()).fill_null(False)
    marked = rows.with_columns(result=pl.when(echo.shift(-1)).then(pl.lit("goal")).otherwise("result"), echo=echo)
    return marked.filter(~pl.col("echo")).drop("echo")
