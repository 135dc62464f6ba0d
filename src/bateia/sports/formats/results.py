"""One results file as a frame with Bateia's own columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted
from bateia.core.lists import items_of
from bateia.core.words import counted, listed
from bateia.files import Table
from bateia.sports.bookmakers import CLOSING, NAMED, ODDS, odds_column
from bateia.sports.formats import cells
from bateia.sports.formats.roles import STATISTICS, find_odds, find_roles
from bateia.sports.matches import CONTEXT, RESULTS, SIDES
from bateia.sports.notation import LONGEST_ODDS, OddsFormat

_HIGHEST_SCORE = 100_000
_LEAST_BOOK = 0.9
_MARKETS_THAT_PROVE = 20
_WALKOVER = r"(?i)w/o|walkover|cancel"
_SKIP = " Mend it, or give --skip-invalid to leave such values out."
# As in winner_rank, WinnerRank, w_ace, WRank, rank_winner and B365W.
_OF_A_SIDE = (
    r"(?i)(?P<side>winner|loser)[_ .]?(?P<what>.+)",
    r"(?i)(?P<side>[wl])[_ .](?P<what>.+)",
    r"(?P<side>[WL])(?P<what>[A-Z]\w*|\d|sets)",
    r"(?i)(?P<what>.+?)[_ .]?(?P<side>winner|loser)",
    r"(?i)(?P<what>.+?)[_ .]?(?P<side>[wl])",
)
_OUTCOME_ROLES = ("home_score", "away_score", "score", "result", "winner", "loser")


@dataclass
class ResultsFile:
    """A file on its way to a frame. `frame` has a `line` column, and no seasons or leagues but those given."""

    table: Table
    skip_invalid: bool
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    by_winner: bool = False
    month_first: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.table.origin.title

    def leave_out(self, bad: pl.Series, cause: str, description: str) -> None:
        if bad.any():
            lines = self.frame["line"].filter(bad)
            self.counts[cause] += len(lines)
            where = f"{'from ' if len(lines) > 1 else ''}{self.table.origin.row_word} {lines[0]}"
            self.notes.append(f"Left out of {self.name}: {counted(len(lines), 'row')} {description} ({where}).")
            self.frame = self.frame.filter(~bad.fill_null(False))

    def refuse(self, bad: pl.Series, column: str, problem: str) -> None:
        if not self.skip_invalid and bad.any():
            self.table.reject(bad, column, problem + _SKIP)


def parse_results(
    table: Table,
    given: Mapping[str, Any],
    context: str | Sequence[str] | None,
    notation: OddsFormat | None,
    usual_order: cells.DateOrder,
    *,
    skip_invalid: bool,
) -> ResultsFile:
    roles = find_roles(table, given)
    file = ResultsFile(table, skip_invalid, by_winner="home" not in roles, notes=list(table.origin.notes))
    file.counts["rows read"] = table.frame.height
    one, other = ("winner", "loser") if file.by_winner else SIDES
    absent = pl.repeat(None, table.frame.height, dtype=pl.String, eager=True)
    file.frame = pl.DataFrame(
        {
            "line": table.lines,
            "date": cells.days(table, roles["date"], usual_order),
            "league": cells.leagues(table, roles["league_column"]) if "league_column" in roles else absent,
            "season": cells.seasons(table, roles["season_column"]) if "season_column" in roles else absent,
            "home": cells.names(table, roles[one]),
            "away": cells.names(table, roles[other]),
            "neutral": file.by_winner or ("neutral_column" in roles and cells.flags(table, roles["neutral_column"])),
            # Tennis dates a whole tournament by its first day, and two players can meet twice in it.
            "round": table.text(roles["round"]) if file.by_winner and "round" in roles else absent,
            **_outcomes(file, roles, absent),
            **_statistics(file, roles),
            **_prices(file, find_odds(table, given, by_winner=file.by_winner), notation),
            **_context(file, context, roles),
        }
    )
    file.month_first = cells.is_month_first(table, roles["date"])
    if file.month_first:
        file.notes.append(cells.month_first_note(table))
    _leave_out_faulty_rows(file)
    if file.by_winner:
        file.frame = _sides_by_name(file.frame)
    return file


def _outcomes(file: ResultsFile, roles: Mapping[str, str], absent: pl.Series) -> dict[str, pl.Series]:
    table = file.table
    if file.by_winner:
        return _without_scores(_wins(table, roles, absent))
    if "home_score" in roles:
        columns = [roles["home_score"], roles["away_score"]]
        home, away = (cells.scores(table, column) for column in columns)
    elif joint := [roles[r] for r in ("score", "result") if r in roles and cells.holds_joint_scores(table, roles[r])]:
        columns = [joint[0], joint[0]]
        home, away = cells.joint_scores(table, joint[0])
    elif "winner" in roles:
        return _without_scores(cells.results_by_winner(table, roles["winner"], roles["home"], roles["away"]))
    else:
        return _without_scores(cells.results(table, roles["result"]) if "result" in roles else absent)
    goals = np.array([home.to_numpy(), away.to_numpy()])
    bad = (goals < 0) | (goals > _HIGHEST_SCORE) | (goals > np.floor(goals))
    for rows, column in zip(bad, columns, strict=True):
        file.refuse(pl.Series(rows), column, f"is not a score: scores are whole numbers from 0 to {_HIGHEST_SCORE:,}.")
    invalid = bad[0] | bad[1]
    goals[:, invalid | np.isnan(goals[0]) | np.isnan(goals[1])] = np.nan
    home, away, lead = (pl.Series(row).cast(pl.Int32, strict=False) for row in (*goals, np.sign(goals[1] - goals[0])))
    result = pl.Series(RESULTS).gather(lead + 1)
    if "result" in roles:
        stated = table.text(roles["result"])
        if clashes := sum(letter in RESULTS for letter in stated.filter(stated != result)):
            file.counts["results that contradict their score, which stands"] += clashes
    return {"home_goals": home, "away_goals": away, "result": result, "invalid": pl.Series(invalid)}


def _without_scores(result: pl.Series) -> dict[str, pl.Series]:
    goals = pl.repeat(None, len(result), dtype=pl.Int32, eager=True)
    return {"home_goals": goals, "away_goals": goals, "result": result, "invalid": goals.is_not_null()}


def _wins(table: Table, roles: Mapping[str, str], absent: pl.Series) -> pl.Series:
    """A win for the side that is read first, except in a walkover."""
    result = absent.fill_null("H")
    for role in roles.keys() & {"score", "comment"}:
        result = result.set(table.text(roles[role]).str.contains(_WALKOVER).fill_null(False), None)
    return result


def _statistics(file: ResultsFile, roles: Mapping[str, str]) -> dict[str, pl.Series]:
    whole = [name for name in STATISTICS if all(f"{side}_{name}" in roles for side in SIDES)]
    wanted = [f"{side}_{name}" for name in whole for side in SIDES]
    values = {name: files.numbers(file.table, roles[name]) for name in wanted}
    return _within(file, values, -1e-9, _HIGHEST_SCORE, "cannot be negative.")


def _prices(file: ResultsFile, wanted: Mapping[str, str], notation: OddsFormat | None) -> dict[str, pl.Series]:
    if notation not in (None, "decimal") and not any(NAMED in name for name in wanted):
        raise InputError("--odds-format needs the columns that it applies to. Name them with --odds H,D,A.")
    values = {
        name: cells.prices_in(file.table, column, notation)
        if notation not in (None, "decimal") and NAMED in name
        else files.numbers(file.table, column)
        for name, column in wanted.items()
    }
    prices = {name: column for name, column in values.items() if column.count()}
    for name, column in prices.items():
        if column.min() == 0:  # football-data's mark for a price that it did not collect.
            file.counts["prices of 0, read as missing"] += int((column == 0).sum())
            prices[name] = column.replace(0, None)
    problem = "is impossible as decimal odds, which are above 1 (for American odds, give --odds-format american)."
    prices = _within(file, prices, 1, LONGEST_ODDS, problem)
    for source in (NAMED, NAMED + CLOSING):
        prefix = odds_column(source, "")
        if book := [column for name, column in prices.items() if name.startswith(prefix)]:
            _check_book(file, book)
    return prices


def _check_book(file: ResultsFile, prices: Sequence[pl.Series]) -> None:
    """One book may be far under 100%. If most are, an outcome is left out, and every bet would look good."""
    totals = sum((1 / column for column in prices), pl.Series([0.0])).drop_nulls().to_numpy()
    if len(totals) >= _MARKETS_THAT_PROVE and (usual := np.median(totals)) < _LEAST_BOOK:
        raise InputError(
            f"The odds in {listed([quoted(column.name) for column in prices])} of {file.table.origin.name} imply "
            f"chances that sum to {usual:.0%} in the median match. Name the column of every outcome with "
            "--odds H,D,A, or give --odds-format if they are not decimal."
        )


def _within(
    file: ResultsFile, columns: dict[str, pl.Series], floor: float, most: int, too_low: str
) -> dict[str, pl.Series]:
    for name, values in columns.items():
        if values.count() and (values.min() <= floor or values.max() > most):  # type: ignore[operator]
            file.refuse(values <= floor, values.name, too_low)
            file.refuse(values > most, values.name, f"is beyond {most:,}, the limit.")
            bad = (values <= floor) | (values > most)
            file.counts["invalid values, read as missing"] += int(bad.sum())
            columns[name] = values.set(bad, None)
    return columns


def _context(file: ResultsFile, wanted: str | Sequence[str] | None, roles: Mapping[str, str]) -> dict[str, pl.Series]:
    table, columns = file.table, {}
    for name in items_of(wanted, whole=table.frame.columns):
        column = table.column(name, "--context")
        # Whether a value stands in the winner's column is the result, so it follows its player instead.
        sided = _of_each_side(table, column) if file.by_winner else {}
        if not sided and column in map(roles.get, _OUTCOME_ROLES):
            raise InputError(f"--context cannot keep {quoted(column)}, which gives the result away.")
        for label, source in (sided or {column: column}).items():
            columns[CONTEXT + label] = cells.numbers_or_text(table, source)
    return columns


def _of_each_side(table: Table, column: str) -> dict[str, str]:
    """The winner's and the loser's column under `home_` and `away_` names, if `column` is one of such a pair."""
    for pattern in _OF_A_SIDE:
        if parts := re.fullmatch(pattern, column):
            words = ("winner", "loser") if len(parts["side"]) > 1 else ("w", "l")
            twins = [column[: parts.start("side")] + word + column[parts.end("side") :] for word in words]
            # Many ordinary words end in w or l, so those count only where both columns exist.
            if pattern != _OF_A_SIDE[-1] or all(table.find([twin]) for twin in twins):
                pairs = zip(SIDES, twins, strict=True)
                return {f"{side}_{parts['what']}": table.column(twin, "--context") for side, twin in pairs}
    return {}


def _leave_out_faulty_rows(file: ResultsFile) -> None:
    keys = file.frame[["date", *SIDES]]
    if any(column.has_nulls() for column in keys):
        lacking = keys.select(pl.any_horizontal(pl.all().is_null())).to_series()
        file.leave_out(lacking, "missing", "without a date or a side")
    file.leave_out(file.frame["invalid"], "impossible", "with an impossible score")
    file.leave_out(file.frame["home"] == file.frame["away"], "impossible", "in which a side plays itself")
    file.frame.drop_in_place("invalid")


def _sides_by_name(frame: pl.DataFrame) -> pl.DataFrame:
    """The winner was read as the home side. Order the sides by name, so that their order tells nothing."""
    swap = pl.col("home") > pl.col("away")
    twins = {"home": "away"}
    for name in frame.columns:
        if name.startswith(ODDS) and name.endswith(":home"):
            twins[name] = name.removesuffix("home") + "away"
        elif name.startswith((f"{CONTEXT}home_", "home_")):
            twins[name] = name.replace("home_", "away_", 1)
    twins = {one: other for one, other in twins.items() if other in frame.columns}
    twins |= {other: one for one, other in twins.items()}
    return frame.with_columns(
        *(pl.when(swap).then(other).otherwise(one).alias(one) for one, other in twins.items()),
        result=pl.when(swap & pl.col("result").is_not_null()).then(pl.lit("A")).otherwise("result"),
    )
