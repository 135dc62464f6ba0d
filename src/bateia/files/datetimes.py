"""Dates and times, with the order of day and month decided per column."""

import re
import zoneinfo
from contextlib import suppress
from typing import Literal

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.files.numerals import MISSING
from bateia.files.table import Origin, Table

# Unicode classes such as \d and \w would make these take milliseconds to compile, on every use.
_TIME_OF_DAY = (
    r"(?P<hour>[0-9]{1,2})[:h](?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<zone_hours>[01]?[0-9]):?(?P<zone_minutes>[0-9]{2})?)?"
)
_DATE = (
    r"(?i)^(?:[a-záç]{3,9}(?:-feira)?\.?,? )??"  # a weekday
    r"(?P<first>[0-9]{4}|[0-9]{1,2}|[a-záç]{3,9})(?:st|nd|rd|th|º)??(?: de | of |[-/. ]+)"
    r"(?P<middle>[0-9]{1,2}|[a-záç]{3,9})(?:st|nd|rd|th)??(?:\.? de |[-/., ]+)"
    rf"(?P<last>[0-9]{{4}}|[0-9]{{1,2}})(?:(?:[T ,]+|,? (?:at|às) ){_TIME_OF_DAY}"
    r"(?:(?: | ?[(\[])(?P<place>[a-z]{2}[-a-z0-9_/+ ]*)[)\]]?)?)?$"
)
_HOURS = f"(?i)^{_TIME_OF_DAY}$"
_COMPACT = "^((?:19|20)[0-9]{2})(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])(?:([0-2][0-9])([0-5][0-9])([0-5][0-9])?)?$"
# The parts of a date in digits alone, as strptime and as a pattern write them. {0} and {1} are the day and the month.
_DAY_FORMS = {
    "%Y-%m-%d": "[0-9]{4}-[0-9]{2}-[0-9]{2}",
    **{f"{{0}}{mark}{{1}}{mark}%Y": f"[0-9]{{1,2}}[{mark}][0-9]{{1,2}}[{mark}][12][0-9]{{3}}" for mark in "/.-"},
    "{0}/{1}/%y": "[0-9]{1,2}/[0-9]{1,2}/([0-57-9][0-9]|6[0-8])",  # Polars puts 69 in the wrong century.
}
_TIME_FORMS = {
    "": "",
    "%H:%M": "[0-9]{1,2}:[0-9]{2}",
    "%H:%M:%S": "[0-9]{1,2}:[0-9]{2}:[0-5][0-9]",
    "%H:%M:%S%.f": r"[0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?",
}
_ZONE_FORMS = {"": "", "Z": "Z", "%:z": "[-+][01][0-9]:[0-5][0-9]"}
_SHORT_DATE = "^(?P<start>[0-9]{2})[-/.][0-9]{2}[-/.](?P<last>[0-9]{2})(?:[T ]|$)"
_SERIAL = "^[2-5][0-9]{4}([.,][0-9]+)?$"  # From 1954 to 2064.
_SERIAL_OF_1970 = 25569
_DATE_NAME = re.compile(
    r"(?:^|[\W_])(?i:date|datetime)(?:$|[\W_])|[a-z]Date$|^(?i:data(?:$|[ _/]?hora|[ _]d[aeo][ _]))"
)
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
)
# Hours from UTC. Others, such as CST, IST and BST, each stand for several zones.
_ZONES = {"BRT": -3, "BRST": -2, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"EST": -5, "EDT": -4, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_PARTS = ("zone", "sign", "zone_hours", "zone_minutes", "place")
_MONTHS = {"sept": 9} | {
    spelling: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for spelling in (name, name[:3])
}


def dates(
    table: Table, column: str, *, usual_order: Literal["dmy", "mdy"] | None = None, on_the_wall: bool = False
) -> pl.Series:
    """A column as datetimes: in UTC if its values carry zones, else without one. Missing values are null.

    `usual_order` is an area's convention for a column whose values leave the order of day and month open.
    With `on_the_wall`, zones that are written in the text are ignored.
    """
    values = table.frame[column]
    if values.dtype == pl.Date:
        return values.cast(pl.Datetime("us"))
    if values.dtype == pl.Datetime:
        return values
    text = table.text(column)
    if _are_serial(text):
        table.origin.notes.append(f"Column {quoted(column)} was read as a spreadsheet's dates: days since 1899-12-30.")
    text = spelled_dates(text)
    order = table.origin.options.get("date_order") or table.origin.conventions.get(column)
    may_start_with_year = not order and _may_start_with_year(text, has_convention=usual_order is not None)
    form = None if order == "ymd" or may_start_with_year else _common_form(text)
    if form and not (on_the_wall and form.endswith(("Z", "z"))):
        readings = _readings(text, form, [order] if order else ["dmy", "mdy"])
        if len(readings) == 1 or (readings and usual_order):
            chosen = usual_order if usual_order in readings else next(iter(readings))
            if chosen and not order and (len(readings) == 1 or not readings["dmy"].equals(readings["mdy"])):
                _settle(table, column, chosen, is_noted=not usual_order)
            return readings[chosen]
    distinct = text.drop_nulls().unique(maintain_order=True)
    distinct = distinct.filter(~distinct.str.contains(MISSING))
    parts = distinct.str.extract_groups(_DATE).struct.unnest()
    if on_the_wall:
        parts = parts.with_columns(pl.lit(None, pl.String).alias(name) for name in _ZONE_PARTS)

    def reject(bad: pl.Series, problem: str) -> None:
        if bad.any():
            table.reject(text.is_in(distinct.filter(bad).implode()), column, problem)

    reject(parts["first"].is_null(), "is not a date such as 2024-01-31 14:30 or 31/01/2024.")
    zoned = parts["zone"].is_not_null() | parts["place"].is_not_null()
    if zoned.any():
        reject(~zoned, "has no UTC offset, while other times in the column have one.")
    if order is None:
        readings = {order: _calendar_days(parts, order) for order in ("dmy", "mdy")}
        order = min(usual_order or "dmy", "dmy", "mdy", key=lambda order: readings[order].null_count())
        days, differs = readings[order], readings["dmy"].ne_missing(readings["mdy"])
        if not (usual_order or readings["dmy"].has_nulls() or readings["mdy"].has_nulls()):
            reject(differs, "may be day first or month first. Give --date-order dmy or --date-order mdy.")
        if may_start_with_year and not _calendar_days(parts, "ymd").has_nulls():
            reject(parts["first"].is_not_null(), "may have its year first or last. Give --date-order ymd, dmy or mdy.")
        if differs.any():
            _settle(table, column, order, is_noted=not usual_order)
    else:
        days = _calendar_days(parts, order)
    reject(days.is_null(), f"is not a date in the order {order}. See --date-order.")
    moments = _add_time_of_day(days, parts) if parts["hour"].count() else days.cast(pl.Datetime("us"))
    reject(moments.is_null(), "is not a time that exists.")
    places = parts["place"].set(parts["zone"].is_not_null(), None)
    for place in places.drop_nulls().unique(maintain_order=True):
        in_utc = _in_utc(moments, place)
        if in_utc is None:
            reject(
                places == place, "has a time zone that is unknown, or one of several. Write an offset such as -03:00."
            )
        else:
            moments = in_utc.zip_with(places.eq_missing(place), moments)
            reject(moments.is_null(), "is skipped or repeated by a clock change. Write an offset such as -03:00.")
    moments = moments.dt.replace_time_zone("UTC" if zoned.any() else None)
    return text.replace_strict(distinct, moments, default=None, return_dtype=moments.dtype)


def looks_like_dates(values: pl.Series) -> bool:
    """Whether a column is typed as dates, or most of its first values have the form of one.

    A spreadsheet's count of days, such as 45322, has that form only under a name such as `date`.
    """
    if _DATE_NAME.search(values.name) and (values.dtype.is_numeric() or values.dtype == pl.String):
        text = values.cast(pl.String)
        if _are_serial(text):
            return True
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum) and not values.dtype.is_integer():
        return values.dtype in (pl.Date, pl.Datetime)
    head = [str(cell) for cell in values.head(200).to_list() if cell is not None]
    if head and all(re.match(_COMPACT, cell) for cell in head):
        return _are_compact(values.cast(pl.String))
    if values.dtype.is_integer():
        return False
    dated = sum(map(is_date, head))
    return dated > 0 and 2 * dated > sum(not re.match(MISSING, cell) for cell in head)


def is_date(text: str) -> bool:
    """Whether a text has the form of a date, with or without a time."""
    match = re.match(_DATE, text) if len(text) > 5 and not text.isalpha() else None
    if match is None or (match["place"] and not match["zone"] and not re.fullmatch("[A-Z]{2,5}|.*/.*", match["place"])):
        return False  # Words after a time are no zone.
    return all(part.isdecimal() or part.lower() in _MONTHS for part in match.group(1, 2))


def is_time_of_day(text: str) -> bool:
    return text[:1].isdecimal() and re.match(_HOURS, text) is not None


def spelled_dates(text: pl.Series) -> pl.Series:
    """A column of dates such as 20240131 or 202401311430, or a spreadsheet's 45322.5, as ISO 8601.

    Any other comes back as it is.
    """
    if _are_serial(text):
        days = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        step = 1 if text.str.contains("[.,][0-9]{8}").any() else 1000  # Fewer decimals do not hold milliseconds.
        moments = ((days - _SERIAL_OF_1970) * (86_400_000 / step)).round().cast(pl.Int64) * step
        form = "%Y-%m-%d %H:%M:%S%.f" if (days % 1).sum() else "%Y-%m-%d"
        return moments.cast(pl.Datetime("ms")).dt.to_string(form)
    if not (re.match(_COMPACT, str(text.first(ignore_nulls=True))) and _are_compact(text)):
        return text
    return text.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6").str.strip_chars_end(" :")


def _are_serial(text: pl.Series) -> bool:
    is_first = re.match(_SERIAL, str(text.first(ignore_nulls=True)))
    return bool(is_first) and text.str.contains(f"{_SERIAL}|{MISSING}").all()


def _are_compact(text: pl.Series) -> bool:
    return text.count() > 0 and text.str.contains(_COMPACT).all()


def parse_moment(moment: object, option: str, order: str | None = None) -> pl.Series:
    """One date given as an option, as a series of length one, which keeps nanoseconds."""
    origin = Origin(option, conventions={option: order} if order else {})
    if not re.match(_SERIAL, str(moment)):
        with suppress(InputError):
            return dates(Table(pl.DataFrame({option: [moment]}), pl.Series([1]), origin), option)
    raise InputError(f"{option} cannot be {quoted(moment)}. Give a date such as 2024-01-31 or '2024-01-31 14:30'.")


def _in_utc(moments: pl.Series, zone: str) -> pl.Series | None:
    if zone.upper() in _ZONES:
        return moments.dt.offset_by(f"{-_ZONES[zone.upper()]}h")
    if "/" not in zone or zone not in zoneinfo.available_timezones():
        return None
    local = moments.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    return local.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def _may_start_with_year(text: pl.Series, *, has_convention: bool) -> bool:
    """Of dates such as 23-08-11. Hyphens suggest it, and so does a last part that varies as days do."""
    if not (first := next(filter(None, (re.match(_SHORT_DATE, cell or "") for cell in text.head(20))), None)):
        return False
    ends = text.str.head(8).unique().str.extract_groups(_SHORT_DATE).struct.unnest().drop_nulls()
    starts, lasts = set(ends["start"]), set(ends["last"])
    if "-" in first[0]:
        return not (has_convention and len(starts) > 2 * len(lasts))
    return len(lasts) > len(starts) and "28" <= max(lasts) <= "31"


def _settle(table: Table, column: str, order: str, *, is_noted: bool) -> None:
    table.origin.conventions[column] = order
    if is_noted:
        table.origin.notes.append(f"Dates in column {quoted(column)} are in the order {order}.")


def _common_form(text: pl.Series) -> str | None:
    """The format of a column whose values are all written alike, which spares taking each apart."""
    rest, form, pattern = str(text.first(ignore_nulls=True)), "", ""
    for forms in (_DAY_FORMS, {"": "", "T": "T", " ": " "}, _TIME_FORMS, _ZONE_FORMS):
        fits = {part: match.end() for part, shape in forms.items() if (match := re.match(shape, rest))}
        if not fits:
            return None
        part = max(fits, key=fits.__getitem__)
        rest, form, pattern = rest[fits[part] :], form + part, pattern + forms[part]
    is_whole = not rest and (":%M" in form or form in _DAY_FORMS)
    return form if is_whole and text.str.contains(f"^{pattern}$").all() else None


def _readings(text: pl.Series, form: str, orders: list[str]) -> dict[str, pl.Series]:
    """The moments, in each order that all the values fit. With the year first, the order is an empty text."""
    readings = {}
    for order in orders if "{" in form else [""]:
        spelled = form.format(*(("%m", "%d") if order == "mdy" else ("%d", "%m")))
        for part in (text.gather_every(len(text) // 200), text) if len(text) > 5000 else (text,):
            moments = part.str.to_datetime(spelled, time_unit="us", strict=False, cache="%H" not in form)
            if moments.null_count() > part.null_count():
                break
        else:
            readings[order] = moments.dt.replace_time_zone("UTC") if form.endswith("Z") else moments
    return readings


def _calendar_days(parts: pl.DataFrame, order: str) -> pl.Series:
    """The days that the parts name, null where none. A leading year or a month's name overrides `order`."""
    first, middle, last = pl.col("first"), pl.col("middle"), pl.col("last")
    year_first = first.str.contains("^[0-9]{4}$") | (pl.lit(order == "ymd") & (last.str.len_bytes() < 4))
    month_first = first.str.contains("[^0-9]") | (pl.lit(order == "mdy") & middle.str.contains("[0-9]"))
    year = pl.when(year_first).then(first).otherwise(last)
    month = pl.when(month_first & ~year_first).then(first).otherwise(middle).str.to_lowercase()
    day = pl.when(year_first).then(last).when(month_first).then(middle).otherwise(first)
    number = year.cast(pl.Int32, strict=False)
    century = pl.when(year.str.len_bytes() == 2).then(pl.when(number < 69).then(2000).otherwise(1900))
    full_year = number + pl.when(year.str.len_bytes() == 4).then(0).otherwise(century)
    month = month.replace({name: str(number) for name, number in _MONTHS.items()})
    iso = pl.concat_str(full_year, month, day, separator="-")
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _add_time_of_day(days: pl.Series, parts: pl.DataFrame) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "p"))
    offset = (60 * number("zone_hours") + number("zone_minutes")) * pl.when(sign="-").then(-1).otherwise(1)
    seconds = 60 * (60 * hour + number("minute") - offset) + number("second")
    exists = (3600 * number("hour") + number("minute") + number("second") <= 86400) & (
        pl.max_horizontal(number("minute"), number("second") - 1) < 60
    )
    fine = (parts["fraction"].str.strip_chars_end("0").str.len_bytes() > 6).any()
    unit: Literal["ns", "us"] = "ns" if fine else "us"
    nanoseconds = pl.col("fraction").str.pad_end(9, "0").cast(pl.Int64).fill_null(0)
    since_midnight = pl.duration(seconds=seconds, nanoseconds=nanoseconds, time_unit=unit)
    return parts.select(pl.when(exists).then(days.cast(pl.Datetime(unit)) + since_midnight)).to_series()
