import os
import random
from datetime import UTC, datetime

import polars as pl
import pytest

from bateia import InputError, files
from bateia.files import datetimes, numerals, opening


@pytest.fixture
def column(save):
    def column(*cells, separator=";", **options):
        lines = [f"id{separator}x", *(f'r{separator}"{cell}"' for cell in cells)]
        return files.read_table(save("\n".join(lines)), **options), "x"

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2.6", "-1e3"], [1, 2.6, -1000]),
        (["1,5", "1.234,5", "1.234"], [1.5, 1234.5, 1234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1\u00a0234,5", "−２"], [1234.5, -2]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["n/a", "#DIV/0!", "", "NaN", "4"], [None, None, None, None, 4]),
        (["1"] * 30_000 + ["2.6"], [1] * 30_000 + [2.6]),
    ],
)
def test_numbers(column, cells, expected):
    assert files.numbers(*column(*cells)).to_list() == expected


def test_an_ambiguous_decimal_mark_is_asked_for(column):
    for cell, separator in (("1,234", ","), ("1,234", ";"), ("1.234", ";")):
        with pytest.raises(InputError, match=r"line 3, column 'x'.*--decimal"):
            files.numbers(*column("5", cell, separator=separator))
    assert files.numbers(*column("1.234", separator=",")).item() == 1.234
    assert files.numbers(*column("1.234", decimal="comma")).item() == 1234
    assert files.numbers(*column("1.234", decimal="point")).item() == 1.234


@pytest.mark.parametrize("cell", ["about 3", "inf", "1,5", "1e999", "٣", "#1001"])
def test_a_bad_number_is_named(column, cell):
    with pytest.raises(InputError, match=f"line 4, column 'x': '{cell}'"):
        files.numbers(*column("1.5", "2.5", cell))


@pytest.mark.parametrize(
    "cell",
    [
        "2005-08-13 14:30:00",
        "2005-08-13T14:30",
        "2005/8/13 14:30",
        "13/08/05 14:30",
        "13.08.2005, 14h30",
        "8/13/2005 2:30 PM",
        "13 Aug 2005 14:30",
        "13-ago-05 14:30",
        "13 de agosto de 2005 14:30",
        "August 13, 2005 14:30",
        "Sat, 13 Aug 2005 14:30:00",
    ],
)
def test_dates(column, cell):
    assert files.looks_like_dates(column(cell)[0].frame["x"])
    assert files.dates(*column(cell, "")).to_list() == [datetime(2005, 8, 13, 14, 30), None]


def test_offsets_and_fractions(column):
    moments = files.dates(*column("2024-01-01T00:00:00.25-03:00", "2024-01-01 05:30+0530", "2024-01-01T00:00Z"))
    midnight = datetime(2024, 1, 1, tzinfo=UTC)
    assert moments.to_list() == [midnight.replace(hour=3, microsecond=250_000), midnight, midnight]
    assert files.dates(*column("1970-01-01 00:00:00.000000007")).to_physical().item() == 7


def test_one_value_settles_the_order_of_a_column(column):
    assert files.dates(*column("01/02/24", "01/13/24"))[0] == datetime(2024, 1, 2)
    assert files.dates(*column("01/02/24", "13/01/1999"))[0] == datetime(2024, 2, 1)
    assert files.dates(*column("01/02/24"), usual_order="dmy")[0] == datetime(2024, 2, 1)
    assert files.dates(*column("01/02/24", date_order="ymd"))[0] == datetime(2001, 2, 24)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "may be day first or month first"),
        (["13/01/2024", "01/13/2024"], "not a date in the order dmy"),
        (["2024-01-01", "2024-02-30"], "not a date"),
        (["2024-01-01", "soon"], "not a date"),
        (["2024-01-01 10:00", "2024-01-01 25:00"], "not a time that exists"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "no UTC offset"),
    ],
)
def test_a_bad_date_is_named(column, cells, message):
    with pytest.raises(InputError, match=f"line 3, column 'x': '{cells[1]}' .*{message}"):
        files.dates(*column(*cells))


@pytest.mark.parametrize(
    ("cast", "early", "late"), [(files.dates, "13/01/2024", "01/13/2024"), (files.numbers, "1,5", "1.5")]
)
def test_a_later_block_may_not_contradict_the_first(save, monkeypatch, cast, early, late):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 200)
    first, *_, last = files.read_blocks(save("id;x\n" + f"r;{early}\n" * 100 + f"r;{late}\n" * 100))
    cast(first, "x")
    with pytest.raises(InputError, match=late):
        cast(last, "x")


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    ("late", "is_cast"), [("8", True), ("", True), ("007", False), ("2.5", False), ("n/a", False), ("9" * 30, False)]
)
def test_casting_at_once_changes_no_reading(column, separator, late, is_cast):
    table, name = column(*["1"] * 60, late, separator=separator)
    cast = files.with_plain_numbers(table)
    assert cast.frame[name].dtype.is_numeric() == is_cast
    assert files.numbers(cast, name).equals(files.numbers(table, name))
    points = files.with_plain_numbers(column("1.234", separator=separator)[0])
    assert points.frame[name].dtype.is_numeric() == (separator == ",")


def outcome(cast, source, options, **keywords):
    table = files.read_table(source, **options)
    try:
        values = cast(table, "x", **keywords)
    except InputError as error:
        return str(error)
    return values.to_list(), values.dtype, table.origin.notes, table.origin.conventions if cast is files.dates else None


def test_the_quick_reading_of_dates_equals_the_general_one(monkeypatch):
    rng, quick = random.Random(0), 0
    days = ["{y:04}-{m:02}-{d:02}", "{d:02}/{m:02}/{y}", "{m}/{d}/{y}", "{d}.{m}.{y}", "{d:02}/{m:02}/{short:02}"]
    times = ["", "", " {h}:{s:02}", "T{h:02}:00:{s:02}", " {h:02}:30:{s:02}.{y}Z", "T{h:02}:{s:02}:07-03:30"]
    for _ in range(int(os.environ.get("BATEIA_FUZZ", "120"))):
        form, cells = rng.choice(days) + rng.choice(times), []
        for _ in range(rng.randint(1, 3)):
            y, m, d = rng.choice([1900, 1968, 1969, 1970, 2024]), rng.randint(1, 12), rng.choice([1, 2, 12, 13, 29, 31])
            h, s = rng.choice([0, 9, 9, 23, 23, 24]), rng.choice([0, 0, 5, 59, 59, 60])
            cells.append(form.format(y=y, short=y % 100, m=m, d=d, h=h, s=s))
        given = pl.DataFrame({"x": cells}), {"date_order": rng.choice([None, None, None, "dmy", "mdy", "ymd"])}
        keywords = {"usual_order": rng.choice([None, None, "dmy", "mdy"]), "on_the_wall": rng.random() < 0.2}
        quick += datetimes._common_form(given[0]["x"]) is not None
        found = outcome(files.dates, *given, **keywords)
        with monkeypatch.context() as patched:
            patched.setattr(datetimes, "_common_form", lambda _: None)
            assert found == outcome(files.dates, *given, **keywords), (cells, given[1], keywords)
    assert quick > 40


def test_the_quick_reading_of_numbers_equals_the_general_one(save, monkeypatch):
    rng = random.Random(0)
    pool = ["7", "-007", "+3", "1.5", "1.234", "1,5", "1,234", "0,125", ",5", "5.", "1e3", "1,5e2", "1.234,5", "1 234"]
    pool += ["", "NA", "nan", "..", "inf", "x", "1,2,3", "9" * 20]
    for _ in range(int(os.environ.get("BATEIA_FUZZ", "200"))):
        separator, cells = rng.choice(";\t"), rng.choices(pool, k=rng.randint(1, 3))
        path = save(f"id{separator}x\n" + "".join(f"r{separator}{cell}\n" for cell in cells))
        options = {"decimal": rng.choice([None, None, "point", "comma"]), "header": True}
        found = outcome(files.numbers, path, options)
        with monkeypatch.context() as patched:
            patched.setattr(numerals, "_plain", lambda *_: None)
            assert found == outcome(files.numbers, path, options), (cells, separator, options)
