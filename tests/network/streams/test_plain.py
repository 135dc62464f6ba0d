"""The quick way through plain blocks gives what the general reader gives, or leaves the block to it."""

import gzip
import io
import random
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from bateia import network
from bateia.core.errors import InputError
from bateia.files import opening
from bateia.network.streams import blocks

ROWS = 400


def iso(form):
    return lambda second: (datetime(2023, 12, 20) + timedelta(seconds=second)).strftime(form)


TIMES = {
    "small": lambda second: str(second // 100),
    "unix": lambda second: str(1_700_000_000 + second),
    "microseconds": lambda second: str(1_700_000_000_000_000 + second * 10**6 + 1),
    "fractions": lambda second: f"{1_700_000_000 + second}.{second % 1000:03}".rstrip("0").rstrip("."),
    "days": iso("%Y-%m-%d"),
    "dates": iso("%Y-%m-%d %H:%M:%S"),
    "utc": iso("%Y-%m-%dT%H:%M:%S.125Z"),
    "offsets": iso("%Y-%m-%dT%H:%M:%S-03:30"),
}


def lines(time=TIMES["unix"], separator=","):
    rng = np.random.default_rng(0)
    names = ["7", "007", "+5511987654321", "x" * 8, "x" * 9, "x" * 40, "a#b", *map(str, range(20))]
    rows = [
        (*rng.choice(names, 2), time(int(rng.integers(10**7))), str(rng.integers(99)), rng.choice(["a", "b"]), "z")
        for _ in range(ROWS)
    ]
    return [separator.join(row) for row in [("from", "to", "time", "duration", "topic", "other"), *rows]]


@pytest.fixture
def parsed(monkeypatch):
    """Small blocks, and a list of the rows of each that was plain."""
    for name, size in (("BLOCK_BYTES", 3000), ("PLAIN_BYTES", 700), ("_HEADED_PROBE_BYTES", 1500)):
        monkeypatch.setattr(blocks, name, size)
    monkeypatch.setattr(blocks, "_FOOTER_BYTES", 300)
    rows, parse = [], blocks.parse_plain

    def counting(*arguments):
        found = parse(*arguments)
        rows.append(found[1].shape[1] if found else 0)
        return found

    monkeypatch.setattr(blocks, "parse_plain", counting)
    return rows


def outcome(read):
    try:
        return network.sample(read(), 2 * ROWS).rows()
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("time", TIMES)
@pytest.mark.parametrize(("separator", "ending"), [(",", "\n"), ("\t", "\r\n"), ("|", "\n")])
def test_plain_files_are_read_alike(parsed, save, time, separator, ending):
    path = save(ending.join(lines(TIMES[time], separator)) + ending)
    assert_frame_equal(network.sample(path, ROWS), network.sample(network.read(path), ROWS))
    assert sum(parsed) > ROWS - 15


def test_local_times_and_files_without_a_header(parsed, save):
    path = save("\n".join(lines(TIMES["dates"])) + "\n")
    zone = {"timezone": "America/Sao_Paulo"}
    assert_frame_equal(network.windows(path, "1d", **zone), network.windows(network.read(path, **zone), "1d"))
    path = save("% sym\n" + "".join(f"{row % 7} {row % 11} 1 {10**9 + row * 999}\n" for row in range(ROWS)))
    assert_frame_equal(network.windows(path, "1d"), network.windows(network.read(path), "1d"))
    assert sum(parsed) > 2 * ROWS - 30


ODD = ['"a,b",c,{},1,a,z', " a ,b,{},1,a,z", "a,b,{} ,1,a,z", "", "# a,b,{},1,a,z", "#a,b,{},1,a,z", "João,b,{},1,a,z"]
ODD += ["a,b,{},1,,z", "a,b,{},1,a", "a,b,{},1,a,z,", "a,b,{},1,a,z,y", ",b,{},1,a,z", "a,b,,1,a,z", "a,b,{},-1,a,z"]
ODD += ["a\t,b,{},1,a,z", "a,b,{}.5,1,a,z", "a,b,{}x,1,a,z", "a,b,{},1.5,a,z", "a,b,{0},1,a,z\ra,c,{0},1,a,z"]


@pytest.mark.parametrize("odd", ODD)
def test_an_odd_line_gives_the_general_result_or_its_error(parsed, save, odd):
    rows = lines()
    rows[300] = odd.format(1_700_000_000)
    path = save("\n".join(rows))
    assert outcome(lambda: path) == outcome(lambda: network.read(path))
    assert sum(parsed) > 250


@pytest.mark.parametrize(
    "moment",
    ["2023-02-29 10:00:00", "2024-04-31 10:00:00", "2024-13-01 10:00:00", "2024-01-01 24:00:01", "2024-01-01 10:60:00"]
    + [f"2024-01-01{rest}" for rest in (" 10:00:00Z", " 10:00", "", " 10:00:00.5", " 1x:00:00")]
    + ["1960-01-01 10:00:00", "2024-02-29 23:59:59"],
)
def test_an_odd_date_gives_the_general_result_or_an_error(parsed, save, moment):
    rows = lines(TIMES["dates"])
    rows[300] = f"a,b,{moment},1,a,z"
    path = save("\n".join(rows))
    ours, theirs = outcome(lambda: path), outcome(lambda: network.read(path))
    assert ours == theirs or (isinstance(ours, str) and isinstance(theirs, str))


def numbered(separator=",", time=str):
    rows = [("from", "to", "time"), *((f"n{row % 7}", str(row % 11), time(row)) for row in range(ROWS))]
    return [separator.join(row) for row in rows]


@pytest.mark.parametrize(
    ("place", "label"),
    [(ROWS + 1, "Totals"), (ROWS + 1, "Grand total:")]
    + [(351, label) for label in ("Subtotal", "SUB-TOTAL", "n6 Total", "Total n6")],
)
def test_totals_are_no_events(parsed, save, place, label):
    rows = numbered()
    # A subtotal sums its group, which here is the one row above it.
    rows.insert(place, f"{label},1990,79800" if place > ROWS else rows[place - 1].replace("n6", label))
    path = save("\n".join(rows) + "\n")
    assert network.windows(path, 10**6)["events"].to_list() == [ROWS] == [network.read(path).event_count]
    assert sum(parsed) > 250


@pytest.mark.parametrize("label", ["Subtotal", "Total", "TOTAL:"])
def test_a_subtotal_is_told_wherever_the_blocks_are_cut(parsed, save, monkeypatch, label):
    monkeypatch.setattr(blocks, "_FOOTER_BYTES", 1200)
    monkeypatch.setattr(blocks, "PLAIN_BYTES", 2400)
    monkeypatch.setattr(blocks, "_HEADED_PROBE_BYTES", 500)
    for place in range(128, 148):
        rows = numbered()
        rows.insert(place, f"{label},{sum(row % 11 for row in range(place - 1))},{sum(range(place - 1))}")
        path = save("\n".join(rows) + "\n")
        found = outcome(lambda path=path: path)
        assert "--totals" in found if isinstance(found, str) else len(found) == ROWS
    assert 0 < sum(parsed) < 20 * 130, "Some of the subtotals should open a block, and others not."


@pytest.mark.parametrize(("place", "label"), [(1, "Total"), (1, "Grand total"), (4, "Subtotal")])
def test_a_total_at_the_top_does_not_hide_that_times_are_unix_times(parsed, save, place, label):
    rows = numbered(time=lambda row: str(1_700_000_000 + 1000 * row))
    summed = [row.split(",") for row in (rows[1:place] or rows[1:])]
    rows.insert(place, ",".join([label, *(str(sum(int(row[column]) for row in summed)) for column in (1, 2))]))
    found = network.findings.windows(save("\n".join(rows) + "\n"), "1d")
    assert found.table["events"].sum() == ROWS
    assert any("Unix" in note for note in found.assumptions)


@pytest.mark.parametrize(
    ("separator", "early", "late", "message"),
    [
        (";", "{}", "{},5", None),
        (";", "{},5", "1.{:03}", None),
        ("\t", "{}.5", "1,{:03}.5", None),
        (";", "{}", "1.{:03}", "--decimal"),
        ("\t", "1.{:03}", "1.{:03},5", "--decimal"),
        (",", "13/01/2{:03}", "02/01/2{:03}", None),
        (",", "13 Jan 2{:03}", "2 fev 2{:03}", None),
        (",", "01/01/2{:03}", "01/13/2{:03}", None),
        (",", "02/01/2{:03}", "13/01/2{:03}", "--date-order"),
        (",", "13/01/2{:03}", "01/13/2{:03}", "--date-order"),
        (",", "2024-01-01 10:00:00", "2024-01-02 10:00:00Z", "offset"),
        (",", "2024-01-01 10:00:00+01:00", "2024-01-02 10:00:00+02:00", None),
        (",", "2024-01-01", "45{:03}", "date"),
        (",", "45{:03}", "2024-01-01", "not a number"),
    ],
)
def test_a_form_that_shows_late_gives_the_whole_files_answer_or_its_cause(
    parsed, save, monkeypatch, separator, early, late, message
):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 1000)
    path = save("\n".join(numbered(separator, lambda row: (early if row < 370 else late).format(row))))
    found = outcome(lambda: path)
    assert message in found if message else found == network.sample(network.read(path), ROWS).rows()


PIECES = [*(bytes([byte]) for byte in b',\n\r \t"#%\0\xff\x7f-+.09:TZ;|'), b"", "é".encode(), b"e9", b"9" * 19]
FIELDS = ["", "20240131", "1e400", "9" * 18, "9" * 30, "-5", "1.000", "2024-02-30", "9999-12-31", "1:05:00", "from"]
MARKS = ["n/a", "N/A", "NA", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "#N/A", "#DIV/0!", "#NAME?", "Err:502"]


def damaged(line, separator, chance):
    at, cells = chance.randrange(len(line)), line.split(separator)
    if (way := chance.randrange(4)) == 0:
        return line[:at] + chance.choice(PIECES) + line[at + chance.randrange(2) :]
    if way == 1:
        return line[:at]
    if way == 2:
        chance.shuffle(cells)
    else:
        cells[chance.randrange(3)] = chance.choice(FIELDS + MARKS).encode()
    return separator.join(cells)


def test_damage_gives_the_general_result_or_its_error(parsed, tmp_path):
    path = tmp_path / "log.csv"
    for seed in range(60):
        chance = random.Random(seed)
        separator, time = chance.choice(",\t|;"), chance.choice([*TIMES.values()])
        rows = [row.encode() for row in lines(time, separator)[:200]]
        place = chance.randrange(100, 200)
        rows[place] = damaged(rows[place], separator.encode(), chance)
        path.write_bytes(chance.choice([b"\n", b"\r\n"]).join(rows))
        assert outcome(lambda: path) == outcome(lambda: network.read(path)), rows[place]
    assert sum(parsed) > 60 * 50


@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_for_a_missing_value_is_no_node_and_no_label(parsed, save, mark):
    rows = ["from,to,time,topic", *(f"{row % 7},{row % 11},{row},{mark if row else 'art'}" for row in range(ROWS))]
    assert network.windows(save("\n".join(rows)), ROWS)["top_labels"].to_list() == [["art"]]
    rows[300] = f"1,{mark},5,art"
    with pytest.raises(InputError, match=r"line 301.*missing value"):
        network.windows(save("\n".join(rows)), ROWS)


def test_an_impossible_offset_is_refused(parsed, save):
    rows = lines(TIMES["offsets"])
    rows[300] = "a,b,2024-01-01T10:00:00+30:00,1,a,z"
    with pytest.raises(InputError, match="line 301"):
        network.windows(save("\n".join(rows)), "1d")


def test_points_beside_decimal_commas_are_not_taken_for_decimals(parsed, save):
    header, *rows = numbered("\t", lambda row: f"1.{row:03}")
    path = save("\n".join([header + "\tcost", *(row + "\t2,5" for row in rows)]))
    with pytest.raises(InputError, match="--decimal"):
        network.windows(path, 100)


def test_numbers_that_began_at_zero_do_not_become_unix_times(save):
    paths = [save(f"from,to,time\na,b,{time}\nb,c,{time + 1}\n", f"{time}.csv") for time in (0, 4 * 10**11)]
    assert not any("Unix" in note for note in network.findings.windows(paths, 10**11).assumptions)
    assert network.sample(paths, 2, half_life="1000000d")["time"].min() == 4 * 10**11


def test_standard_input_gzip_and_many_files_give_the_same_windows(parsed, save, bateia, monkeypatch):
    header, *rows = (line + "\n" for line in lines())
    whole = bateia("network", "windows", save(header + "".join(rows)), "--every", "1w")
    assert whole.table["events"].sum() == ROWS
    parts = [save(header + "".join(rows[part::3]), f"{part}.csv") for part in range(3)]
    assert bateia("network", "windows", *parts, "--every", "1w").out == whole.out
    packed = gzip.compress((header + "".join(reversed(rows))).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(packed))))
    assert bateia("network", "windows", "-", "--every", "1w").out == whole.out
    assert "given twice" in bateia("network", "windows", *parts, parts[0], "--every", "1w").err
