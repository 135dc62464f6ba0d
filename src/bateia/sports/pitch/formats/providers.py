"""The providers' files: telling which is which, and having kloppy load them."""

import codecs
import importlib
import importlib.util
import io
import json
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers import expat

from bateia.core import progress
from bateia.core.errors import InputError
from bateia.files.opening import open_bytes
from bateia.sports.pitch.ground import Pitch

MAX_BYTES = 1_000_000_000
_HEAD_BYTES = 1 << 17
_READ_AT_ONCE = 100_000_000


class Part(NamedTuple):
    """One of a feed's files: kloppy's name for it, ours, and a pattern that its first bytes hold."""

    argument: str
    called: str
    sign: str


class Feed(NamedTuple):
    """One kind of data of one provider. Its first part holds the data, and the others describe it."""

    title: str
    loader: str
    parts: tuple[Part, ...]


def _feed(title: str, loader: str, **parts: tuple[str, str]) -> Feed:
    return Feed(title, loader, tuple(Part(argument, *part) for argument, part in parts.items()))


def _in_turn(first: str, second: str) -> str:
    """A pattern that looks past the first `first` only. A table may hold it on every line."""
    return rf"\A(?s:(?>.*?{first}).*?{second})"


_EPTS = "EPTS metadata", r"<GlobalConfig"
_SPORTEC = "match information", r"<MatchInformation"
_MA1 = "MA1 line-ups", r'"lineUp"\s*:|<lineUp '
# fmt: off
FEEDS = {
    "statsbomb": _feed("StatsBomb", "statsbomb.load",
        event_data=("events", r'"play_pattern"\s*:\s*\{'),
        lineup_data=("line-ups", _in_turn('"team_name"', '"lineup"'))),
    "opta": _feed("Opta", "opta.load", f24_data=("F24 events", r"<Games\b"), f7_data=("F7 match", r"<SoccerFeed")),
    "wyscout": _feed("Wyscout", "wyscout.load", event_data=("events", r'"matchPeriod"\s*:')),
    "impect": _feed("Impect", "impect.load",
        event_data=("events", r'"adjCoordinates"'), lineup_data=("line-ups", r'"squadHome"')),
    "datafactory": _feed("DataFactory", "datafactory.load", event_data=("events", r'"incidences"\s*:')),
    "metrica-events": _feed("Metrica", "metrica.load_event", event_data=("events", r'"subtypes"\s*:'), meta_data=_EPTS),
    "sportec-events": _feed("Sportec", "sportec.load_event",
        event_data=("events", r"<PutDataRequest[^<>]*>\s*<Event "), meta_data=_SPORTEC),
    "statsperform-events": _feed("Stats Perform", "statsperform.load_event",
        ma3_data=("MA3 events", _in_turn('"matchInfo"', r'"event"\s*:') + "|<matchEvents"), ma1_data=_MA1),
    "skillcorner": _feed("SkillCorner", "skillcorner.load",
        raw_data=("tracking", r'"possession"\s*:\s*\{[^{}]*"group"'), meta_data=("match data", r'"home_team_kit"')),
    "tracab": _feed("Tracab", "tracab.load",
        raw_data=("tracking", r'\A\d+:(-?\d+,){5}|"FrameData"'),
        meta_data=("metadata", r"<(Tracab|Opta)MetaData|PitchLongSide")),
    "secondspectrum": _feed("Second Spectrum", "secondspectrum.load",
        raw_data=("tracking", r'"frameIdx"\s*:'), meta_data=("metadata", r'"startFrameIdx"|<MetaData sVersion')),
    "pff": _feed("PFF", "pff.load_tracking", raw_data=("tracking", r'"periodElapsedTime"'),
        meta_data=("metadata", r'"homeTeamKit"'), roster_meta_data=("rosters", r'"positionGroupType"')),
    "metrica-csv": _feed("Metrica", "metrica.load_tracking_csv",
        home_data=("home tracking", r"\A,,,Home,"), away_data=("away tracking", r"\A,,,Away,")),
    "metrica-epts": _feed("Metrica", "metrica.load_tracking_epts",
        raw_data=("tracking", r"\A\d+:(-?\d*\.\d+|NaN|),[^\n;]*;[^\n]*:"), meta_data=_EPTS),
    "sportec-tracking": _feed("Sportec", "sportec.load_tracking",
        raw_data=("positions", r"<Positions\b"), meta_data=_SPORTEC),
    "statsperform-tracking": _feed("Stats Perform", "statsperform.load_tracking",
        ma25_data=("MA25 tracking", r"\A\d{13};\d+,\d+,\d+:"), ma1_data=_MA1),
}
# fmt: on


def head_of(path: Path) -> str:
    """The start of a file. It is only searched for ASCII, so any decoding will do."""
    with open_bytes(path) as stream:
        return stream.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8).decode("latin-1")


def parts_in(head: str) -> list[tuple[str, Part]]:
    """The feeds that a file with this start could belong to, and as what."""
    found = [(name, part) for name, feed in FEEDS.items() for part in feed.parts if re.search(part.sign, head)]
    # A file of data may repeat what its companions say.
    return [(name, part) for name, part in found if part == FEEDS[name].parts[0]] or found


def load(name: str, paths: Sequence[Path], pitch: Pitch) -> Any:
    """A kloppy dataset in the provider's own coordinates: kloppy's conversion would take most of the time."""
    feed = FEEDS[name]
    if not importlib.util.find_spec("kloppy"):
        raise InputError(
            f"{paths[0]} is {feed.title} data, which needs the extra `pitch`. "
            "In Bateia's folder, run: pip install '.[pitch]'"
        )
    progress.update(f"Reading {paths[0].name}")
    contents = {path: content_of(path) for path in paths}
    for path, content in contents.items():
        _check_lines(path, content)
    module, function = feed.loader.split(".")
    # kloppy would fetch a name that looks like an address, so it is given the bytes and never a name.
    inputs = {part.argument: io.BytesIO(contents[path]) for part, path in zip(feed.parts, paths, strict=True)}
    loader = getattr(importlib.import_module(f"kloppy.{module}"), function)
    try:
        with warnings.catch_warnings(action="ignore"):
            return loader(**inputs, **{"coordinates": module} | _options(name, contents[paths[0]], pitch))
    except Exception as error:  # On a bad file, kloppy raises whatever its parser happens to meet.
        for path, content in contents.items():
            _check_syntax(path, content)
        raise InputError(
            f"{' and '.join(map(str, paths))} cannot be read as {feed.title} data of one match: "
            f"{type(error).__name__}: {str(error)[:200]}"
        ) from error


def _options(name: str, data: bytes, pitch: Pitch) -> dict[str, Any]:
    size = {"pitch_length": pitch.length, "pitch_width": pitch.width}
    options: dict[str, dict[str, Any]] = {
        # To tell the version, kloppy would parse the whole file once more.
        "skillcorner": {"data_version": "V3" if b'"player_data"' in data[:_HEAD_BYTES] else "V2"},
        "statsperform-events": {"coordinates": "opta", **size},
        "statsperform-tracking": {"coordinates": "sportvu", **size},
    }
    return options.get(name, {})


def content_of(path: Path) -> bytes:
    with open_bytes(path) as stream:
        content, is_over = stream.read(_READ_AT_ONCE), False
        if stream.peek(1) and path.is_file():  # A large file is measured before it is held.
            stream.seek(MAX_BYTES)
            is_over = bool(stream.peek(1))
            stream.seek(len(content))
        if stream.peek(1) and not is_over:
            content += stream.read(MAX_BYTES + 1 - len(content))
    if is_over or len(content) > MAX_BYTES:
        raise InputError(f"{path} holds over {MAX_BYTES:,} bytes, the limit. Give one match at a time.")
    return content.removeprefix(codecs.BOM_UTF8)


def _check_lines(path: Path, content: bytes) -> None:
    """In the formats with a frame on each line, kloppy may take a line that was cut for a whole one."""
    if content[:1].isdigit() or content.startswith(b","):
        mark = b":" if content[:1].isdigit() else b","
        lines = [(number, line.count(mark)) for number, line in enumerate(io.BytesIO(content), 1) if line.strip()]
        fewest = min(count for _, count in lines[:4])
        if short := [number for number, count in lines if count < fewest]:
            raise InputError(f"{path}, line {short[0]} is cut short. Get the whole file again.")


def _check_syntax(path: Path, content: bytes) -> None:
    opening, line = content[:100].lstrip()[:1], 0
    try:
        if opening == b"<":
            expat.ParserCreate().Parse(content, True)
        elif re.match(rb"\{.*\}\s*\n\{", content):
            for line, text in enumerate(io.BytesIO(content)):  # noqa: B007
                json.loads(text.strip() or "{}")
        elif opening in (b"[", b"{"):
            json.loads(content)
    except (json.JSONDecodeError, expat.ExpatError) as error:
        column, reason = (
            (error.offset + 1, "bad XML") if isinstance(error, expat.ExpatError) else (error.colno, error.msg)
        )
        raise InputError(
            f"{path} is cut short or damaged at line {line + error.lineno}, column {column} "
            f"({reason.removesuffix(' at')}). Get the whole file again."
        ) from None
    except UnicodeError:
        raise InputError(f"{path} is cut short, or is not in UTF-8 as its provider writes it.") from None
    except (ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {str(error)[:200]}.") from None
