"""From a match's files to its events and its tracking."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Unpack

from bateia import files
from bateia.core.collector import collector_paused
from bateia.core.errors import InputError, quoted, require_choice
from bateia.core.words import counted, listed
from bateia.files import FileOptions, Source, Table
from bateia.sports.pitch.events import Events
from bateia.sports.pitch.formats import providers, saved_games
from bateia.sports.pitch.formats.columns import Column, Settings, Sheet
from bateia.sports.pitch.formats.datasets import converted
from bateia.sports.pitch.formats.event_tables import read_events
from bateia.sports.pitch.formats.providers import FEEDS, Part
from bateia.sports.pitch.formats.tracking_tables import BALL, OFFICIALS, read_tracking, wide_columns
from bateia.sports.pitch.formats.units import UNITS
from bateia.sports.pitch.ground import Pitch, possible_pitch
from bateia.sports.pitch.tracking import Tracking

MAX_ROWS = 10_000_000
MAX_EVENTS = 20_000
_MOST_FILES = 50
_TABLE_NAME = r"(?i)\.(csv|tsv|xlsx?|parquet|jsonl|ndjson)(\.gz)?$"
_PEOPLE = {*BALL, *OFFICIALS, "player", "goalkeeper", "gk", "jogador", "goleiro"}


@dataclass(frozen=True)
class Game:
    """One match: its events, its tracking, or both."""

    events: Events | None
    tracking: Tracking | None
    notes: tuple[str, ...] = ()


def read(
    *sources: "Source | Any",
    provider: str | None = None,
    size: str | tuple[float, float] | None = None,
    units: str | None = None,
    direction: Literal["infer", "right"] = "infer",
    rate: float | None = None,
    match: str | None = None,
    time: Column | None = None,
    period: Column | None = None,
    team: Column | None = None,
    player: Column | None = None,
    type: Column | None = None,
    result: Column | None = None,
    x: Column | None = None,
    y: Column | None = None,
    **layout: Unpack[FileOptions],
) -> Game:
    """Read one match from its files in any order, their folder, frames, or kloppy datasets.

    Parameters
    ----------
    provider
        Take the files as this provider's, the data first and then its companions, without recognising them.
    size
        The pitch in metres, as `"105x68"` or a pair, where the files do not give it.
    units, rate, match
        For plain tables: the grid of the positions, the frames in a second, and the match to take among several.
    direction
        `"right"` turns nothing round: in events every team attacks to the right, and in tracking the first does.
    time, period, team, player, type, result, x, y
        Columns of a plain table, by name or by position from 1.
    **layout
        `header`, `separator`, `sheet`, `decimal`, `date_order` and `totals`, where a table leaves them ambiguous.
    """
    require_choice(direction, ("infer", "right"), "--direction")
    require_choice(units or "metres", UNITS, "--units")
    if rate is not None and not 0 < rate <= 1000:
        raise InputError(f"--rate cannot be {rate:g}. Give the frames in a second, such as 25.")
    roles = dict(time=time, period=period, team=team, player=player, type=type, result=result, x=x, y=y)  # noqa: C408
    columns = {role: column for role, column in roles.items() if column is not None}
    settings = Settings(columns, match, units, _pitch(size), rate, direction == "infer")
    notes: list[str] = []
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    others = [source for source in sources if not isinstance(source, str | os.PathLike)]
    feeds, saved, plain = _named_feed(provider, paths) if provider else _sorted_out(paths, notes)
    tables = [files.read_table(s, max_rows=MAX_ROWS, **layout) for s in plain + others if not hasattr(s, "records")]
    found = saved + [_from_table(table, settings, len(tables) > 1) for table in tables]
    datasets = (providers.load(name, parts, settings.pitch or Pitch()) for name, parts in feeds.items())
    with collector_paused():
        dataset: Any
        for dataset in chain(datasets, (source for source in others if hasattr(source, "records"))):
            if dataset.dataset_type.name == "EVENT":
                _check_events(len(dataset.records), "The provider's data")
            found.append(converted(dataset, settings.pitch, settings.turn))
    events, tracking = [d for d in found if isinstance(d, Events)], [d for d in found if isinstance(d, Tracking)]
    if not found or len(events) > 1 or len(tracking) > 1:
        raise InputError(
            f"The input holds {counted(len(events), 'set')} of events and {len(tracking)} of tracking. "
            "Give the events of one match, its tracking, or both."
        )
    if events and tracking and {*events[0].teams} == {*tracking[0].teams}:
        events = [replace(events[0], teams=tracking[0].teams)]
    notes += [note for data in found for note in data.notes]
    return Game(events[0] if events else None, tracking[0] if tracking else None, tuple(dict.fromkeys(notes)))


def _pitch(size: str | tuple[float, float] | None) -> Pitch | None:
    if size is None:
        return None
    try:
        length, width = map(float, re.split("[x×]", size.lower()) if isinstance(size, str) else size)
    except ValueError:
        length = width = 0
    return possible_pitch(length, width, f"--size cannot be {quoted(size)}. Write it as in 105x68.")


def _from_table(table: Table, settings: Settings, is_one_of_two: bool) -> Events | Tracking:
    if is_one_of_two:  # A column that is named may be in the other table.
        own = {role: name for role, name in settings.columns.items() if table.find([str(name)])}
        settings = replace(settings, columns=own)
    _reject_cut_end(table)
    sheet = Sheet(table, settings)
    is_wide = bool(wide_columns(sheet))
    if not is_wide and "x" not in sheet.roles:
        raise InputError(f"{_unknown(sheet.name)} {table.describe_columns()} Name the positions with --x and --y.")
    has_results = bool(sheet.roles.keys() & {"result", "pass_result", "shot_result", "xg", "end_x", "receiver"})
    if is_wide or (not has_results and set(map(files.folded, sheet.names("type").distinct.drop_nulls())) <= _PEOPLE):
        return read_tracking(sheet)
    sheet.need("type")
    _check_events(sheet.table.frame.height, sheet.name)
    return read_events(sheet, turn=settings.turn)


def _check_events(count: int, name: str) -> None:
    if count > MAX_EVENTS:
        raise InputError(f"{name} has over {MAX_EVENTS:,} events, the limit for one match. See --match.")


def _reject_cut_end(table: Table) -> None:
    """Cells missing from the last line would otherwise pass for players out of view, or for an unknown result."""
    path, separator = Path(table.origin.name), table.origin.separator
    if separator and len(separator) == 1 and table.frame[-1, -1] is None and path.is_file() and path.suffix != ".gz":
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - (1 << 16)))
            *_, before, last = re.split(rb"[\r\n]+", b"\n" + file.read().replace(b"\0", b""))
        if last.strip() and last.count(separator.encode()) < min(
            before.count(separator.encode()), table.frame.width - 1
        ):
            raise InputError(
                f"{path}, line {table.lines[-1]} is cut short. Get the whole file again, or delete that line."
            )


def _unknown(name: object) -> str:
    titles = listed(sorted({feed.title for feed in FEEDS.values()}))
    return f"{name} is from an unknown provider, and is no table of coordinates. The providers are {titles}."


_Sorted = tuple[dict[str, list[Path]], list[Events | Tracking], list[Any]]


def _named_feed(provider: str, paths: list[Path]) -> _Sorted:
    require_choice(provider, FEEDS, "--provider")
    parts = FEEDS[provider].parts
    if len(paths) != len(parts):
        raise InputError(
            f"--provider {provider} takes, in this order, the files of: {listed([p.called for p in parts])}."
        )
    return {provider: paths}, [], []


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))


def _sorted_out(given: list[Path], notes: list[str]) -> _Sorted:
    """The files of each feed, what a saved game holds, and the plain tables."""
    paths = list(dict.fromkeys(file for path in given for file in (_files_in(path) if path.is_dir() else [path])))
    if len(paths) > _MOST_FILES:
        raise InputError(f"There are {len(paths):,} files. Give those of one match.")
    # A pipe can be read only once, so it must be a table.
    heads = {path: providers.head_of(path) for path in paths if str(path) != "-" and not path.is_fifo()}
    saved = []
    if metadata := next((path for path, head in heads.items() if saved_games.SIGN in head), None):
        saved = saved_games.read_saved_game(metadata, {path.name: path for path in paths})
        paths = [path for path in paths if path != metadata and path.name not in saved_games.FILES]
    kinds = {path: providers.parts_in(heads.get(path, "")) for path in paths}
    feeds = dict(_feeds(kinds))
    tables = []
    for path in (path for path in paths if not any(path in parts for parts in feeds.values())):
        is_table = re.search(_TABLE_NAME, path.name)
        if kinds[path]:
            name, part = kinds[path][0]
            raise _lacking(name, path, part, FEEDS[name].parts[0])
        if path not in given and (feeds or saved or not is_table):
            notes.append(f"Left out: the file {path.name}.")
        elif not is_table and re.match(r"\s*(<|\[\s*[{\[]|\{(?!.*\}\s*\n\{))", heads.get(path, "")):
            raise InputError(f"{_unknown(path)} If it is from one of them, give --provider.")
        else:
            tables.append(path)
    return feeds, saved, tables


def _feeds(kinds: dict[Path, list[tuple[str, Part]]]) -> Iterator[tuple[str, list[Path]]]:
    for name, feed in FEEDS.items():
        found = [[path for path, kind in kinds.items() if (name, part) in kind] for part in feed.parts]
        for part, paths in zip(feed.parts, found, strict=True) if found[0] else []:
            if not paths:
                raise _lacking(name, found[0][0], feed.parts[0], part)
            if len(paths) > 1:
                raise InputError(f"{paths[0]} and {paths[1]} both hold {feed.title} {part.called}. Give one match.")
        if found[0]:
            yield name, [paths[0] for paths in found]


def _lacking(name: str, path: Path, part: Part, missing: Part) -> InputError:
    """The error for a file without its companion, which suggests the neighbour whose name is most like its own."""
    neighbours = {other.name: other for other in _files_in(path.parent)}
    hint = ""
    for other in (neighbours[alike] for alike in get_close_matches(path.name, neighbours, 10, cutoff=0)):
        with suppress(InputError):
            if re.search(missing.sign, providers.head_of(other)):
                hint = f", perhaps {other}"
                break
    return InputError(
        f"{path} holds {FEEDS[name].title} {part.called}, and the file of {missing.called} is missing. "
        f"Give that too{hint}."
    )
