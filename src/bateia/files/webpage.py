"""Tables in HTML pages. Nothing that a page refers to is fetched, and no script is run."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import polars as pl
from lxml import etree

from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import layout
from bateia.files.numerals import shows_decimal_commas
from bateia.files.table import Origin, Table, position

Element: TypeAlias = Any

MOST_CHARACTERS = 64 << 20
MOST_CELLS = 5_000_000
_NAMED_TABLES = 8
_PROBED_ROWS = 20
_ROWS = "./thead/tr | ./tbody/tr | ./tfoot/tr | ./tr | ./form/tr"
_HIDDEN = (
    "descendant::*/@*[name() = 'hidden' or (name() = 'style' and contains(translate(., ' ', ''), 'display:none'))]"
    "/parent::*[not(self::tr or self::td or self::th or self::tbody or self::thead)]"
)
_ENDED = re.compile(r"(?i)</(body|html)")
# Footnote marks, which would otherwise become digits of the number before them.
_MARKS = "descendant::sup[.//a or contains(@class, 'reference')]"


class _Row(NamedTuple):
    cells: list[str]
    merged: dict[int, int]
    """For each cell of several columns, its first and how many."""
    part: str
    all_headings: bool


def read_page(texts: Iterator[str], origin: Origin) -> Table | None:
    """The table that `--sheet` names by position, id or caption, or else the one with the most cells."""
    page = _parsed(_joined(texts, origin), origin)
    tables = list(_tables(page, origin))
    if not tables:
        raise InputError(
            f"{origin.name} is HTML without a table. If a script draws the table, save the page from a browser."
        )
    table = _chosen(tables, origin)
    origin.points_may_group = not page.get("lang", "en").lower().startswith("en")
    rows = [row for row in _rows(table, origin) if any(row.cells)]
    width = max((len(row.cells) for row in rows), default=0)
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    top, names = _header(rows, origin)
    body = _observations(rows, top, origin)
    if not body:
        return None
    frame = pl.DataFrame(dict(zip(names, zip(*body.values(), strict=True), strict=True)))
    origin.points_may_group |= shows_decimal_commas(frame)
    return Table(frame.select(pl.all().replace("", None)), pl.Series(list(body)), origin)


def _joined(texts: Iterator[str], origin: Origin) -> str:
    page = ""
    for text in texts:
        page += text
        if len(page) > MOST_CHARACTERS or page.count("<") > 2 * MOST_CELLS:
            raise InputError(
                f"{origin.name} has over {MOST_CHARACTERS:,} characters or {2 * MOST_CELLS:,} tags, "
                "the limit for HTML. Save the table as CSV."
            )
    return page


def _parsed(text: str, origin: Origin) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    page = etree.fromstring(text.encode(), parser)
    # After one of these the parser stops, and would hand over half a table.
    if fatal := parser.error_log.filter_from_fatals():
        raise InputError(f"{origin.name}, line {fatal[0].line}: the HTML cannot be read ({fatal[0].message.strip()}).")
    if re.search(r"(?i)<table\b", text[max(text.rfind("</table"), text.rfind("</TABLE"), 0) :]) and not _ENDED.search(
        text
    ):
        raise InputError(f"{origin.name} ends within its table, so it may have been cut short. Save it again.")
    return etree.Element("html") if page is None else page


def _tables(page: Element, origin: Origin) -> Iterator[Element]:
    """In the page's order. Sports sites put some in comments, for a script to unwrap."""
    for node in page.iter("table", etree.Comment):
        if node.tag == "table":
            yield node
        elif "<table" in (node.text or "") and "</table" in node.text:
            yield from _parsed(node.text, origin).iter("table")


def _chosen(tables: list[Element], origin: Origin) -> Element:
    names = [list(filter(None, [table.get("id"), *map(_text, table.findall("caption"))])) for table in tables]
    sizes = [table.xpath(f"count(({_ROWS})/*)") for table in tables]
    by_size = sorted(range(len(tables)), key=lambda index: -sizes[index])

    def described(index: int) -> str:
        return f"{index + 1} ({quoted(names[index][0])})" if names[index] else str(index + 1)

    wanted = origin.options.get("sheet")
    if wanted is None:
        index = by_size[0]
    elif named := [i for i, own in enumerate(names) if str(wanted).casefold() in map(str.casefold, own)]:
        index = named[0]
    elif (numbered := position(wanted, len(tables))) is not None:
        index = numbered
    else:
        known = listed([described(index) for index in by_size[:_NAMED_TABLES]])
        raise InputError(
            f"{origin.name} has no table {quoted(wanted)} for --sheet. It has {len(tables):,}; largest first: {known}."
        )
    others = listed([described(other) for other in by_size[:_NAMED_TABLES] if other != index])
    choice = f" of {len(tables):,}. --sheet chooses another, such as {others}" if others else ""
    origin.notes.append(f"{origin.title} was read as HTML, from its table {described(index)}{choice}.")
    return tables[index]


def _rows(table: Element, origin: Origin) -> Iterator[_Row]:
    """Each row, with a merged cell's text in all the places that it covers."""
    for unseen in [*table.xpath(_HIDDEN), *table.xpath(_MARKS)]:
        unseen.clear(keep_tail=True)
    etree.strip_elements(table, "script", "style", with_tail=False)
    for raised in table.iter("sup"):  # 10<sup>3</sup> is not 103.
        if re.match(r"[-−]?[0-9]", _text(raised)):
            raised.text = f"^{raised.text or ''}"
    for line_break in table.iter("br", "p", "div", "li"):
        line_break.tail = f" {line_break.tail or ''}"
    hanging: dict[int, tuple[str, int]] = {}  # By column: a text from above, and the last row that it covers.
    group, width = None, 0
    spanning = {cell.getparent() for cell in table.iterfind(".//*[@colspan]")}
    spanning |= {cell.getparent() for cell in table.iterfind(".//*[@rowspan]")}
    for number, element in enumerate(table.xpath(_ROWS)):
        if element.getparent() is not group:
            group, hanging = element.getparent(), {}
        row = _Row([], {}, group.tag, element.find("td") is None)
        cells = list(element.iterchildren("td", "th"))
        if not hanging and element not in spanning:
            row.cells.extend(map(_text, cells))
            cells.clear()
        for cell in cells:
            while hanging and hanging.get(len(row.cells), ("", -1))[1] >= number:
                row.cells.append(hanging[len(row.cells)][0])
            text = _text(cell)
            across, down = min(_span(cell, "colspan") or 1, 1000), _span(cell, "rowspan") or MOST_CELLS
            if across > 1:
                row.merged[len(row.cells)] = across
            if down > 1:
                hanging |= dict.fromkeys(range(len(row.cells), len(row.cells) + across), (text, number + down - 1))
            row.cells.extend([text] * across)
            layout.check_width(len(row.cells))
        for column in sorted(c for c, (_, last) in hanging.items() if c >= len(row.cells) and last >= number):
            row.cells.extend([*[""] * (column - len(row.cells)), hanging[column][0]])
        # A title may claim a hundred columns where the table has five.
        if len(row.merged) == 1 and row.merged.get(0) == len(row.cells):
            del row.cells[2:]
            row.merged[0] = 2
        width = max(width, len(row.cells))
        if (number + 1) * width > MOST_CELLS:
            raise InputError(f"{origin.name} has a table of over {MOST_CELLS:,} cells, the limit for HTML.")
        yield row


def _span(cell: Element, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", cell.get(attribute, ""))
    return int(digits[1]) if digits else 1


def _text(cell: Element) -> str:
    text = etree.tostring(cell, method="text", encoding=str, with_tail=False) if len(cell) else cell.text
    return " ".join(text.split()) if text else ""


def _is_banner(row: _Row) -> bool:
    """A title, or the name of a division, across the table."""
    return row.merged == {0: 2} and len(row.cells) > 1 and not any(row.cells[2:])


def _header(rows: list[_Row], origin: Origin) -> tuple[int, list[str]]:
    """How many rows stand above the data, and the columns' names."""
    width = len(rows[0].cells) if rows else 0
    top = next((i for i, r in enumerate(rows) if not (r.part == "thead" or r.all_headings or _is_banner(r))), 0)
    headings = [row.cells for row in rows[:top] if not _is_banner(row)]
    if origin.options.get("header") is False:
        top, headings = 0, []
    elif not headings:  # As in a page that a spreadsheet saved.
        cells = [[] if _is_banner(row) else row.cells for row in rows[: layout.PROBED_ROWS]]
        found = layout.probe(cells, origin.options.get("header"))
        top = found.first_row if found else 0
        headings = [cells[top - 1]] if found and found.has_header else []
    origin.has_header = bool(headings)
    origin.preamble = [row.cells[0] for row in rows[:top] if row.cells not in headings]
    paths = [list(dict.fromkeys(filter(None, column))) or [""] for column in zip([""] * width, *headings, strict=True)]
    # `Gls` under both `Performance` and `Per 90` needs its group; a name that stands once does not.
    uses = Counter(path[-1] for path in paths)
    return top, layout.distinct_names([" ".join(path) if uses[path[-1]] > 1 else path[-1] for path in paths])


def _observations(rows: list[_Row], top: int, origin: Origin) -> dict[int, list[str]]:
    """The rows of data by their number in the table, from 1."""
    headings = {tuple(row.cells) for row in rows[:top]}
    body, left_out = {}, Counter[str]()
    for number, row in enumerate(rows[top:], top + 1):
        if row.part == "tfoot":
            left_out["footer row"] += 1
        elif row.part == "thead" or tuple(row.cells) in headings or _is_banner(row) or _is_heading(row):
            left_out["heading row"] += 1
        else:
            body[number] = row
    origin.notes += [f"Left out of {origin.title}: {counted(count, noun)}." for noun, count in left_out.items()]
    # A remark such as 'Did not play' across columns of numbers stands for their absence.
    plain = [row.cells for row in body.values() if not row.merged][:_PROBED_ROWS]
    numeric = [layout.mostly_values(column) for column in zip(*plain, strict=True)]
    remarks = Counter[str]()
    for row in body.values():
        for first, count in row.merged.items():
            if (text := row.cells[first]) and any(numeric[first : first + count]) and not layout.is_value(text):
                remarks[text] += 1
                row.cells[first : first + count] = [""] * count
    if remarks:
        what = f"{counted(remarks.total(), 'remark')} across columns of numbers, such as {quoted(next(iter(remarks)))}"
        origin.notes.append(f"Read as missing in {origin.title}: {what}.")
    return {number: row.cells for number, row in body.items()}


def _is_heading(row: _Row) -> bool:
    return row.all_headings and len(row.cells) > 1 and not any(map(layout.is_value, row.cells))
