"""What people and their programs add to a table gives the clean table's answer, and real rows stay."""

from datetime import UTC, datetime, timedelta

import openpyxl
import polars as pl
import pytest

from bateia import InputError, files
from bateia.files import opening

HEADER, NORTH, SOUTH = (
    "region,shop,units,price\n",
    "North,a,1,2.5\nNorth,b,3,4\nNorth,c,5,1\n",
    "South,d,4,2\nSouth,e,7,3\n",
)
CLEAN = HEADER + NORTH + SOUTH


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total,,20,12.5\nAverage,,4,2.5\n",
        CLEAN + "Total (5 rows),-,20,n/a\n",
        CLEAN + ",League Average,4.1,2\n",
        CLEAN + ",,20,12.5\n",
        CLEAN + "\nPrices exclude tax\nAsk the shop\n",
        CLEAN + "Source: IBGE, 2024\n",
        CLEAN + "(5 rows)\n",
        CLEAN + "Total,All,20,12.5\n",
        CLEAN + "6,Total,20,12.5\n",
        CLEAN + "Total Brasil,any,20,12.5\n",
        HEADER + "Total,,20,12.5\n" + NORTH + SOUTH,
        HEADER + NORTH + "Total,,9,7.5\n" + SOUTH + "Total,,11,5\n",
        HEADER + NORTH + "North,Total,9,7.5\n" + SOUTH + "South,Total,11,5\n",
        HEADER + NORTH + "North,Subtotal,9,7.5\n" + SOUTH + "South,Subtotal,11,5\n",
        CLEAN + 'TOTAL,,20,"$12.50"\n\nFonte: a loja\n* provisional\n',
        HEADER + NORTH + HEADER + SOUTH,
        HEADER + "---,,-,-\n" + NORTH + SOUTH,
        f"```csv\n{CLEAN}```\n",
        HEADER + NORTH + "North Total,,9,7.5\n" + SOUTH + "South Total,,11,5\nGrand Total,,20,12.5\n",
        HEADER + NORTH + "Subtotal,,9,7.5\n" + SOUTH + "Subtotal,,11,5\n",
    ],
)
def test_summaries_and_footers_are_left_out_and_named(save, text):
    table = files.read_table(save(text))
    assert table.frame.equals(files.read_table(save(CLEAN)).frame)
    assert any(note.startswith("Left out") for note in table.origin.notes)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Far West,,,\n",
        CLEAN + "Total,f,2,1\n",
        CLEAN + "Total Energies,,2,1\n",
        "sex,n\nTotal,9\nMen,4\nWomen,5\nTotal,7\n",
        "rating,votes\nGood,10\nPoor,30\nFine,4\nAverage,7\n",
        "a,b\n1,1\n1,1\n1,1\n1,1\n1,1\n5,5\n",
        "who,text\nann,hi\nbo,yes\ncy,no\nNote: x,ok\n",
        "region,sex,n\nN,Men,4\nN,Women,5\nN,Total,9\nS,Men,1\nS,Women,2\nS,Total,3\n",
        "size,bytes\n" + "".join(f"{2**power},{2 ** (power + 3)}\n" for power in range(14)),
        "city,people\nIzmir,4400\nBursa,3100\nSoma,110\n",
        "extent,age,dead\nTotal,50,0\nSubtotal,61,1\nPartial,44,1\nSubtotal,70,0\nTotal,39,0\n",
        "operation,n\nBypass,4\nSubtotal gastrectomy,12\nSleeve,9\n",
        "nutrient,g\nFat,3\nTotal fat,8\nSugar,9\n",
        "sector,firms,growth\nBank,10,2\nOil,4,4\nRetail,30,3\nMedia,25,3\n",
        "sector,firms,growth\nBank,10,2\nOil,4,4\nRetail,30,3\nMedia,25,\n",
        "A,B,C\nB,B,A\nA,B,C\nA,C,C\nC,A,B\n",
        "a,b,c\n1,1,1\n-1,1,-1\n1,-1,-1\n-1,-1,1\n1,1,-1\n-1,-1,1\n0,0,0\n",
        "team,won,lost,note\nA,3,1,x\nB,2,2,\n* Cruzeiro,1,3,\n",
        "a,strand,c\n,-,\n1,+,2\n",
    ],
)
def test_rows_that_only_resemble_them_stay(save, text):
    assert files.read_table(save(text)).frame.height == text.count("\n") - 1


@pytest.mark.parametrize(
    "rows",
    [
        "a,3\nb,4\nc,5\nTotal,12\n",
        "Total,12\na,3\nb,4\nc,5\n",
        "a,3\nb,4\nc,5\nAll,12\n",
        'a,"1,300"\nb,"4,000"\nc,500\nTotal,"5,800"\n',
        "a,3\nb,4\nTotal,7\nc,5\nTotal,5\nTotal,12\n",
        "a,3\nb,-4\nc,5\nSum,4\n",
        "a,33.3%\nb,33.3%\nc,33.3%\nTotal,100%\n",
        'a,"1,300.5"\nb,400\nc,500\nTotal,"2,200.5"\n',
        "a,3\na,4\na Total,7\nb,5\nb Total,5\n",
        "a,3\nb,4\nSubtotal,7\nc,5\nSubtotal,5\nTotal,12\n",
    ],
)
def test_full_rows_of_totals_are_told_by_their_numbers(save, rows):
    assert files.read_table(save("name,x\n" + rows)).frame.height == 3


@pytest.mark.parametrize(
    "text",
    [
        "firm,revenue,staff\nBP,210,67000\nShell,316,103000\nEni,102,32000\nTotal,218,102000\n",
        "firm,revenue,staff\nBP,210,67000\nShell,316,103000\nEni,102,32000\nTotal,218,\n",
        "firm,revenue\nTotal,218\nBP,210\nShell,316\nEni,102\n",
        "town,people\nKinik,28\nKirkagac,37\nSavastepe,17\nSoma,110\n",
        "from,to,time\nBP,1,10\nShell,2,11\nEni,1,12\nTotal,4,13\n",
        "name,rate\na,5.1\nb,7.3\nc,9.2\nTotal,7.5\n",
        "name,rate\na,5.1\nb,7.3\nc,9.2\nAverage,7.5\n",
        "name,took\na,1:30\nb,1:00\nc,2:00\nTotal,4:30\n",
        "region,people\nN,173\nNE,546\nSE,848\nS,299\nCO,162\nBrasil,2028\n",
    ],
)
def test_a_row_that_may_be_either_is_asked_about_and_the_option_settles_it(save, text):
    with pytest.raises(InputError, match=r"line \d: '(Total|Soma|Average|Brasil), .*--totals drop.*--totals keep"):
        files.read_table(save(text))
    heights = [files.read_table(save(text), totals=choice).frame.height for choice in ("keep", "drop")]
    assert heights == [text.count("\n") - 1, text.count("\n") - 2]


def test_the_option_overrules_any_evidence(save):
    text = HEADER + NORTH + "Subtotal,,9,7.5\n" + SOUTH + "Subtotal,,11,5\nTotal,,20,12.5\nSource: us\n"
    assert files.read_table(save(text), totals="keep").frame.height == 8
    text = "region,sex,n\nN,Men,4\nN,Women,5\nN,Total,9\nS,Men,1\nS,Women,2\nS,Total,3\n"
    assert "2 rows with a label such as Total" in files.read_table(save(text)).origin.notes[-1]
    assert files.read_table(save(text), totals="drop").frame["n"].to_list() == ["4", "5", "1", "2"]


def test_parquet_loses_its_totals_and_a_typed_frame_only_on_request(save):
    frame = pl.read_csv((CLEAN + "Total,,20,12.5\n").encode())
    assert files.read_table(save(files.table_bytes(frame, "parquet"))).frame.equals(frame.head(5))
    assert [files.read_table(frame, totals=choice).frame.height for choice in (None, "drop")] == [6, 5]


@pytest.mark.parametrize("label", ["{} Total", "Subtotal", "Total"])
@pytest.mark.parametrize(("rows", "block_bytes"), [(7, 79), (7, 101), (40, 371), (1500, 3000)])
def test_subtotals_are_found_wherever_the_blocks_are_cut(save, monkeypatch, label, rows, block_bytes):
    group = [f"{{0}},{row % 9 + 1}\n" for row in range(rows)]
    summed = "".join(group) + f"{label.format('{0}')},{sum(row % 9 + 1 for row in range(rows))}\n"
    monkeypatch.setattr(opening, "BLOCK_BYTES", block_bytes)
    table = files.read_table(save("year,n\n" + "".join(map(summed.format, range(2020, 2024)))))
    assert table.frame.height == 4 * rows


def test_a_long_file_loses_a_total_that_no_block_can_add_up(save, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 2000)
    rows = "name,n,m\n" + "".join(f"r{row},3,{row % 2}\n" for row in range(1000))
    for total in ("Total,3000,500\n", ",3000,500\n"):
        assert files.read_table(save(rows + total)).frame.height == 1000


@pytest.mark.parametrize("text", ["<p>good</p>,1\n<p>bad</p>,0\n<p>ok</p>,1\n", "My network\n1,2\n2,10\n10,1\n"])
def test_two_columns_that_resemble_a_page_or_decimals(save, text):
    assert files.read_table(save(text)).frame.shape == (3, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,x\nr,R$ 1.500\nr,R$ 950\n", "--decimal"),
        ("a,x\nr,5€50\nr,3€20\n", "not a number"),
        ("<table><tr><th>a<th>x<tr><td>r<td>10<sup>3</sup></table>", "'10\\^3' is not a number"),
    ],
)
def test_amounts_are_not_guessed(save, text, message):
    with pytest.raises(InputError, match=message):
        files.numbers(files.read_table(save(text)), "x")


def test_words_after_a_time_are_no_zone(save):
    table = files.read_table(save("a,b\n1,2024-01-31 10:30 met Bob\n2,2024-02-01 11:30 left home\n"))
    assert not files.looks_like_dates(table.frame["b"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("peso\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("x\n1.234,5\nn/a\n2,5\n", [1234.5, None, 2.5]),
        ("x\n1\n\n3\n4\n\n\n", [1, None, 3, 4]),
        ("x\r\r\n1\r\r\n2\r\r\n3\r\r\n", [1, 2, 3]),
        ("a;x\nr;R$ 1.234,50\nr;-R$ 2,00\nr;(R$ 3,00)\n", [1234.5, -2, -3]),
        ("a,x\nr,$1.599\nr,($2.499)\nr,$-3\n", [1.599, -2.499, -3]),
        ("a,x\nr,1.5 €\nr,(2 €)\n", [1.5, -2]),
        ("ids\tx\n1,2\t1.234\n1,2,3\t2.345\n", [1.234, 2.345]),
        ("a,x\nr,12.5%\nr,7 %\n", [0.125, 0.07]),
        ("a,x\nr,1’234.5\nr,Err:502\nr,—\nr,<NA>\nr,\\N\nr,#N/D\nr,..\n", [1234.5, *[None] * 6]),
    ],
)
def test_numbers(save, text, expected):
    table = files.read_table(save(text))
    assert files.numbers(table, table.frame.columns[-1]).to_list() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tx\n2,5\t1.234\n3,75\t870\n", "--decimal"),
        ('a,x\n"2,5",1.234\n3,870\n', "--decimal"),
        ("a,x\nr,$5\nr,€6\n", "not a number"),
        ("a,x\nr,5%\nr,6\n", "not a number"),
    ],
)
def test_numbers_that_could_be_misread_are_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        files.numbers(files.read_table(save(text)), "x")


@pytest.mark.parametrize(
    "text",
    ['"x" "y"\n"a" 1 2\n"b" 3 4\n', '"x","y"\n"a",1,2\n"b",3,4\n', "x\ty\na\t1\t2\nb\t3\t4\n"],
)
def test_row_names_of_r(save, text):
    frame = files.read_table(save(text)).frame
    assert (frame.columns, frame.rows()) == (["1", "x", "y"], [("a", "1", "2"), ("b", "3", "4")])


def test_unquoted_decimal_commas_are_not_taken_for_row_names(save):
    with pytest.raises(InputError, match="3 cells where the table has 2"):
        files.read_table(save("id,x\n1,2,5\n2,3,5\n3,1,5\n"))


def moments(save, *cells, **options):
    table = files.read_table(save("a;x\n" + "".join(f"r;{cell}\n" for cell in cells)))
    assert files.looks_like_dates(table.frame["x"])
    return files.dates(table, "x", **options).to_list()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 11:00 BRT",
        "2024-01-31 11:00 UTC-3",
        "Jan. 31st, 2024 at 9:00 AM EST",
        "31st of January 2024 15:00 CET",
        "quarta-feira, 31 de jan. de 2024 às 11:00 America/Sao_Paulo",
        "2024-01-31T15:00:00+01:00[Europe/Paris]",
        "Wed Jan 31 2024 11:00:00 GMT-0300 (Brasilia Standard Time)",
    ],
)
def test_month_names_and_zones(save, cell):
    assert moments(save, cell, "n/a", "#N/A") == [datetime(2024, 1, 31, 14, tzinfo=UTC), None, None]


def test_a_zone_is_ignored_on_request_and_never_guessed(save):
    assert moments(save, "2024-01-31 23:00 BRT", "2024-02-01 01:00", on_the_wall=True)[0] == datetime(2024, 1, 31, 23)
    with pytest.raises(InputError, match="one of several"):
        moments(save, "2024-01-31 11:00 CST")
    with pytest.raises(InputError, match="clock change"):
        moments(save, "2024-10-27 02:30 Europe/Paris")


def test_workbook_durations_errors_and_totals(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["who", "took", "born", "x"])
    for hours, x in ((3, 1), (26.5, "#DIV/0!"), (24 * 70, 2)):
        book.active.append(["ann", timedelta(hours=hours), datetime(1900, 3, 5), x])
    book.active.append(["Total", timedelta(hours=1709.5), None, 3])
    book.save(tmp_path / "book.xlsx")
    frame = files.read_table(tmp_path / "book.xlsx").frame
    assert frame["took"].to_list() == ["03:00:00", "26:30:00", "1680:00:00"]
    assert (frame["born"][0], frame["x"].to_list()) == ("1900-03-05 00:00:00", ["1", None, "2"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["45322", "n/a", "36526"], [datetime(2024, 1, 31), None, datetime(2000, 1, 1)]),
        (["45322,60417", "45322"], [datetime(2024, 1, 31, 14, 30), datetime(2024, 1, 31)]),
        (["45322.6041695602"], [datetime(2024, 1, 31, 14, 30, 0, 250_000)]),
    ],
)
def test_serial_dates_are_told_by_the_name_of_their_column(save, cells, expected):
    table = files.read_table(save("Data;price\n" + "".join(f"{cell};{cell}\n" for cell in cells)))
    assert [files.looks_like_dates(column) for column in table.frame] == [True, False]
    assert files.dates(table, "Data").to_list() == expected
    assert "days since 1899-12-30" in table.origin.notes[-1]


def test_a_lone_short_date_with_hyphens_is_asked_about_whatever_the_usual_order(save):
    with pytest.raises(InputError, match="year first or last"):
        moments(save, "23-08-11", usual_order="dmy")


def test_stored_numbers_keep_their_points_beside_text_with_decimal_commas(save):
    frame = pl.DataFrame({"stored": [1.234, 2.0], "grouped": ["1.234", "2"], "commas": ["1,5", "2"]})
    for content in (files.table_bytes(frame, "xlsx"), frame.write_ndjson(), files.table_bytes(frame, "parquet")):
        table = files.read_table(save(content), decimal="comma")
        assert [files.number_text(table, name)[0] for name in frame.columns] == ["1.234", "1234", "1.5"]
    table = files.read_table(save(files.table_bytes(frame, "xlsx")))
    assert files.numbers(table, "stored")[0] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        files.numbers(table, "grouped")


@pytest.mark.parametrize(
    ("text", "columns", "cells"),
    [
        ('a,b\n1,"x\n# y\nz"\n# it is 5", not "6\n2,w\n', ["a", "b"], ["x\n# y\nz", "w"]),
        ("x\n1\n#N/A\n\n#DIV/0!\n2\n", ["x"], ["1", "#N/A", None, "#DIV/0!", "2"]),
        ("land,2010,2020\nPeru,29,33\nChile,17,19\n", ["land", "2010", "2020"], ["33", "19"]),
        ("land,1/22/20,1/23/20\nPeru,0,1\nChile,2,3\n", ["land", "1/22/20", "1/23/20"], ["1", "3"]),
        ("ann,2010,2020\nbo,1999,2004\ncy,2001,2002\n", ["1", "2", "3"], ["2020", "2004", "2002"]),
    ],
)
def test_cells_that_resemble_comments_and_names_that_resemble_values(save, text, columns, cells):
    frame = files.read_table(save(text)).frame
    assert (frame.columns, frame[:, -1].to_list()) == (columns, cells)


@pytest.mark.parametrize("mark", "/.-")
def test_two_digit_years_are_not_taken_for_days(save, mark):
    weeks = [datetime(2023, 8, 11) + timedelta(weeks=week) for week in range(40)]

    def read(form, **options):
        text = "".join(f"{week.strftime(form.replace(' ', mark))},1\n" for week in weeks)
        return files.dates(files.read_table(save("day,x\n" + text), **options), "day", usual_order="dmy").to_list()

    assert read("%d %m %y") == read("%y %m %d", date_order="ymd") == weeks
    with pytest.raises(InputError, match="year first or last"):
        read("%y %m %d")
