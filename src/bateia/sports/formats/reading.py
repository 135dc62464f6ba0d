"""Many results files as one checked set of matches."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import polars as pl

from bateia import files
from bateia.core import progress
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.words import counted, listed
from bateia.files import FileOptions, Source, Table
from bateia.sports.formats import overlap
from bateia.sports.formats.cells import DateOrder
from bateia.sports.formats.leagues import renamed_leagues, with_leagues
from bateia.sports.formats.results import ResultsFile, parse_results
from bateia.sports.formats.roles import Columns
from bateia.sports.formats.seasons import with_seasons
from bateia.sports.matches import ORDER, SIDES, Matches, first_few
from bateia.sports.notation import OddsFormat

MOST_ROWS = 2_000_000

_ALWAYS_COUNTED = ("rows read", "played", "fixtures", "void", "missing", "impossible", "duplicate")
_LEADING = ("date", "league", "season", "home", "away", "neutral", "home_goals", "away_goals", "result", "status")


class ReadOptions(Columns, FileOptions, total=False):
    pass


def read(
    paths: "Source | Sequence[Source]",
    *,
    context: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    odds_format: OddsFormat | None = None,
    skip_invalid: bool = False,
    **options: Unpack[ReadOptions],
) -> Matches:
    """Read results from one or more files or frames. A match that several of them hold counts once.

    Parameters
    ----------
    context
        Further columns to keep for `features`. They must be known before the match.
    rename
        The name to use for each other spelling of a team. Overlapping files need none.
    odds_format
        The notation of the columns that `odds` and `closing_odds` name.
    skip_invalid
        Count and leave out negative scores and odds of 1 or less, which are otherwise errors.
    options
        Columns by name or position (`date`, `home`, `away`, `home_score`, `away_score`, `score`, `winner`,
        `loser`, `neutral_column`, `season_column`, `league_column`, `home_xg`, `away_xg`, `odds`, `closing_odds`), and
        the options of `files.read_table`.

    Examples
    --------
    >>> read(pl.DataFrame({"DATA": ["14/05/2016"], "TIMC": ["Remo"], "TIMV": ["Sport"], "GOLC": [1], "GOLV": [0]}))
    <Matches: 1 match of 2 sides, 2016-05-14 to 2016-05-14>
    """
    sources = list(paths) if isinstance(paths, list | tuple | Iterator) else [paths]
    if not sources:
        raise InputError("Give at least one file of results.")
    layout: dict[str, Any] = {key: value for key, value in options.items() if key not in Columns.__optional_keys__}

    def parse(table: Table, usual_order: DateOrder) -> ResultsFile:
        table.origin.conventions.clear()
        return parse_results(table, options, context, odds_format, usual_order, skip_invalid=skip_invalid)

    def load(source: Any) -> ResultsFile:
        return parse(files.read_table(source, max_rows=MOST_ROWS, **layout), "dmy")

    parts = list(map_chunks(load, sources, "Reading results"))
    # A short file, such as a week's fixtures, may not show the order that the others do.
    if month_first := any(part.month_first for part in parts):
        parts = [part if part.month_first else parse(part.table, "mdy") for part in parts]
    progress.update("Working")
    if len({part.by_winner for part in parts}) > 1:
        raise InputError("Some of the files name winners and losers, and others home and away sides. Read them apart.")
    spellings = _unify_spellings(parts, rename or {})
    frame = _joined(parts, spellings)
    name = _name(parts)
    if not frame["result"].count():
        raise InputError(
            f"{name} has no match with a result. {parts[0].table.describe_columns()} "
            "Name the columns of scores with --home-score and --away-score, or one such as 2-1 with --score."
        )
    inferred = frame["season"].has_nulls()
    is_ahead = pl.col("date") >= pl.col("date").filter(pl.col("result").is_not_null()).max().over("league")
    is_fixture = is_ahead.fill_null(True) & (not parts[0].by_winner)
    status = pl.when(pl.col("result").is_not_null()).then(pl.lit("played")).when(is_fixture).then(pl.lit("fixture"))
    frame = with_seasons(frame.sort(*ORDER, "round", maintain_order=True))
    frame = frame.with_columns(status=status.otherwise(pl.lit("void")))
    statuses = dict(frame["status"].value_counts().iter_rows())
    counts = sum((part.counts for part in parts), Counter(statuses))
    counts["fixtures"] = counts.pop("fixture", 0)
    cleaning = dict.fromkeys(_ALWAYS_COUNTED, 0) | counts
    return Matches(
        frame.select(*_LEADING, pl.exclude(*_LEADING, "line", "round")),
        name,
        parts[0].by_winner,
        cleaning,
        spellings,
        _notes(parts, cleaning, spellings, inferred),
        {role: name for role, name in options.items() if role not in layout and isinstance(name, str)},
        "mdy" if month_first else "dmy",
        {key: layout[key] for key in ("separator", "sheet", "decimal", "totals") if layout.get(key) is not None},
    )


def _unify_spellings(parts: Sequence[ResultsFile], rename: Mapping[str, str]) -> dict[str, str]:
    """Apply `rename`, and give names that differ only in case, accents or punctuation one spelling: the usual one."""
    names = [name for part in parts for name in _commonest_first(part.frame)]
    for old in rename:
        if old not in names:
            raise InputError(f"--rename: no team is called {quoted(old)}.{suggest(old, names)}")
    first: dict[tuple[str, ...], str] = {}
    spellings = {}
    for name in dict.fromkeys([*rename.values(), *names]):
        meant = rename.get(name, name)
        # Between digits, as in U1.10 and U11.0, punctuation is part of the name.
        usual = first.setdefault((files.folded(meant) or meant, *re.findall(r"\d+", meant)), meant)
        if usual != name:
            spellings[name] = usual
    for part in parts:
        _respell(part, spellings)
    return spellings


def _commonest_first(frame: pl.DataFrame) -> list[str]:
    counts = pl.concat([frame["home"], frame["away"]]).value_counts().rows()
    return [name for name, _ in sorted(counts, key=lambda row: (-row[1], row[0]))]


def _respell(part: ResultsFile, spellings: Mapping[str, str]) -> None:
    if spellings:
        part.frame = part.frame.with_columns(pl.col(SIDES).replace(spellings))
        part.leave_out(part.frame["home"] == part.frame["away"], "impossible", "in which a side plays itself")


def _joined(parts: Sequence[ResultsFile], spellings: dict[str, str]) -> pl.DataFrame:
    held: list[pl.DataFrame] = []
    for part in parts:
        _leave_out_repeats(part)
        _respell(part, spellings)
        if part.frame.is_empty():
            continue
        touching = [frame for frame in held if _may_overlap(frame, part.frame)]
        held = [frame for frame in held if not any(frame is other for other in touching)]
        held.append(_merge(pl.concat(touching, how="diagonal_relaxed"), part, spellings) if touching else part.frame)
    frame = pl.concat(held or [parts[0].frame], how="diagonal_relaxed", rechunk=True)
    frame = frame.with_columns(pl.col(SIDES).replace(spellings)) if spellings else frame
    frame = with_leagues(frame, [(part.name, part.frame) for part in parts])
    for other, usual in renamed_leagues(frame).items():
        frame = frame.with_columns(pl.col("league").replace(other, usual))
        parts[-1].notes.append(f"The league {quoted(other)} goes on from {quoted(usual)}, so they were read as one.")
    return frame


def _may_overlap(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    days = [frame["date"].cast(pl.Int32).to_numpy() for frame in (one, other)]
    return bool(days[0].min() - 1 <= days[1].max() and days[1].min() - 1 <= days[0].max())


def _merge(held: pl.DataFrame, part: ResultsFile, spellings: dict[str, str]) -> pl.DataFrame:
    old, new = overlap.shared_span(held, part.frame)
    if found := overlap.other_spellings(old, new):
        spellings.update({name: found.get(usual, usual) for name, usual in spellings.items()} | found)
        _respell(part, found)
        old, new = overlap.shared_span(held, part.frame)
    pairs = overlap.same_matches(old, new)
    if pairs.height:
        part.counts["duplicate"] += pairs.height
        disputed = part.frame["line"].gather(pairs.filter(~pl.col("agree"))["row"]).sort()
        note = (
            f"{counted(pairs.height, 'match', 'matches')} of {part.name} also stood in an earlier file, and count once."
        )
        if len(disputed):
            note += (
                f" The files give {len(disputed):,} of them different scores ({part.table.origin.row_word} "
                f"{disputed[0]} is the first), and the earlier file stands."
            )
        part.notes.append(note)
    return overlap.merged(held, part.frame, pairs)


def _leave_out_repeats(part: ResultsFile) -> None:
    meeting = ["date", "home", "away", "round"]
    if part.frame[meeting].hash_rows().n_unique() == part.frame.height:
        return
    is_copy = ~pl.struct(*meeting, "home_goals", "away_goals", "result").is_first_distinct()
    is_stale = pl.col("result").is_null() & (pl.col("result").count().over(meeting) > 0)
    part.leave_out(part.frame.select(is_copy | is_stale).to_series(), "duplicate", "repeating a match")
    if again := part.frame.height - part.frame.select(meeting).n_unique():
        part.counts["same sides and day with another score, kept"] += again


def _name(parts: Sequence[ResultsFile]) -> str:
    first = parts[0].name
    return first if len(parts) == 1 else f"{first} and {counted(len(parts) - 1, 'more file')}"


def _notes(
    parts: Sequence[ResultsFile], cleaning: Mapping[str, int], spellings: Mapping[str, str], inferred: bool
) -> list[str]:
    tally = "; ".join(f"{cause}: {count:,}" for cause, count in cleaning.items())
    # With many files, a line on the layout of each would bury the rest.
    notes = [note for part in parts for note in part.notes if len(parts) < 3 or " was read as " not in note]
    notes.append(f"Cleaning. {tally.capitalize()}.")
    if spellings:
        pairs = [f"{quoted(name)} as {quoted(usual)}" for name, usual in spellings.items()]
        notes.append(f"Read as one team under two spellings: {listed(first_few(pairs, 12))}.")
    if parts[0].by_winner:
        notes.append(
            "The file names winners and losers, so venues are neutral and the sides stand in order of name. "
            "Walkovers are void, and retirements count."
        )
    if inferred:
        notes.append("Seasons were worked out from the dates and pairings. See --season-column.")
    return notes
