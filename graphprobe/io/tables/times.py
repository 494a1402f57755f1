"""Which column says when an edge happened or a node appeared, and its values as seconds."""

import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.schema import UNUSED
from graphprobe.errors import InputError, option
from graphprobe.io import names, sides, spilling
from graphprobe.io.tables import cells
from graphprobe.io.tables.ids import renumber
from graphprobe.io.tables.roles import NODES, Roles
from graphprobe.io.tables.table import Column, Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WORDED_DAY = rf"(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH}|{_MONTH} +\d\d?[a-z]*),?[- /]?\d{{2,4}}"
_DAY = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|(?:\d\d?/\d\d?/|\d\d\.\d\d\.)\d\d|{_WORDED_DAY}"
_DATE = rf"(?i)(?:{_DAY})(?:,?[ T:].*)?"
_NO_DAY = r"\d\d?:\d\d:\d\d.*|\d\d-\d\d-\d\d"  # a time of day, or a date whose year may come first or last
_CLOCK = (
    r"(?i),?[ T:](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?:z|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_NOT_MONTH_FIRST = r"^(?:(?:1[3-9]|[23]\d)[-/]\d|\d\d?\.\d)"
_NOT_DAY_FIRST = r"^\d\d?[-/](?:1[3-9]|[23]\d)"
_ZONES = {"UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6}
_ZONES |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_PARTS_OF_YEAR = {"month": 1, "week": 2, "day": 3}  # beside a year or a month, a day starts again and again
_SERIAL_DAYS = (10_000, 80_000)  # 1927 to 2119, as a spreadsheet counts
_SERIAL_1970 = 25_569
_DIGIT_DATES = [(19_000_101 * unit, 21_001_232 * unit) for unit in (1, 1e6)]  # 20241231, and with 235959
_UNIX_UNITS = np.array([1, 1e3, 1e6, 1e9])
_UNIX_TIMES = [(3e8 * unit, 4.2e9 * unit) for unit in _UNIX_UNITS]  # 1979 to 2103


def holds_dates(table: Table, place: int) -> bool:
    """Or times of day, in any style. Saved as numbers, they need a name that shows it, and the values of dates."""
    name, column = table.names[place], table.columns[place]
    if not pa.types.is_dictionary(column.type) and (values := cells.plain_numbers(column[: cells.SAMPLE])) is not None:
        if names.is_date_name(name):
            return _within(values, _SERIAL_DAYS, *_DIGIT_DATES, *_UNIX_TIMES)
        return bool(set(names.words(name)) & names.TIME_WORDS) and _within(values, *_DIGIT_DATES, *_UNIX_TIMES)
    head = cells.decoded(column[: 50 * cells.SAMPLE])
    if not cells.is_text(head):
        return pa.types.is_temporal(head.type)
    return cells.mostly_match(cells.without_gaps(cells.tidy(head)), f"{_DATE}|{_NO_DAY}")


def _within(values: np.ndarray, *ranges: tuple[float, float]) -> bool:
    """Among dates, 0 stands for a gap."""
    given = values[(values == values) & (values != 0)]
    return bool(len(given) and np.any([(low <= given) & (given <= high) for low, high in ranges], axis=0).all())


def _holds_days(table: Table, place: int) -> bool:
    head = table.columns[place][: cells.SAMPLE]
    return holds_dates(table, place) and not cells.mostly_match(cells.tidy(head), _NO_DAY)


def take_time(roles: Roles) -> np.ndarray | None:
    """Each row's time. Unless it was asked for, a node's date that cannot be read is left out with the reason."""
    table, stated, is_nodes = roles.table, roles.stated("time"), roles.about == NODES
    places, reason = stated or (_node_time if is_nodes else _edge_time)(roles)
    if not places:
        return None
    place = places[-1 if is_nodes else 0]
    is_dates = holds_dates(table, place)
    try:
        times = read_times(table, place)
    except InputError as error:
        if stated or (is_dates and not is_nodes):
            raise
        roles.give([place] * is_dates, UNUSED, str(error))
        return None
    roles.give([place], "time", reason)
    if is_nodes and (place in roles.asked["feature"] or roles.saved("feature") is not None or not (stated or is_dates)):
        roles.free = sorted([*roles.free, place])  # a year is a feature too
    return times


def _edge_time(roles: Roles) -> tuple[list[int], str]:
    table = roles.table

    def is_another_event(place: int) -> tuple[bool, bool]:
        name = table.names[place]
        return bool(set(names.words(name)) & names.LATER_WORDS), names.key(name) not in names.TIME_NAMES

    if dates := [place for place in roles.open if _holds_days(table, place)]:
        return sorted(dates, key=is_another_event), "its dates"
    if not table.headed:
        heads = {place: cells.plain_numbers(table.columns[place][: cells.SAMPLE]) for place in roles.open}
        unix = [place for place, values in heads.items() if values is not None and _within(values, *_UNIX_TIMES[:2])]
        return unix, "its values are Unix times"
    named = [place for place in roles.open if names.is_time_name(table.names[place])]
    named.sort(key=lambda place: _PARTS_OF_YEAR.get(names.key(table.names[place]), 0))
    return [place for place in named if not holds_dates(table, place)], "its name"


def _node_time(roles: Roles) -> tuple[list[int], str]:
    table = roles.table
    own = {place: set(names.words(table.names[place])) for place in roles.open}
    places = [place for place in own if not own[place] & names.LATER_WORDS and table.headed]
    dates = [place for place in places if not _is_plainly_no_date(table, place) and _holds_days(table, place)]
    first = [place for place in dates if own[place] & names.FIRST_WORDS]
    named = [place for place in places if names.key(table.names[place]) in names.TIME_NAMES]
    named = [place for place in named if not pa.types.is_dictionary(table.columns[place].type)]
    for found, reason in ((dates, "its only column of dates"), (first, "its name and dates"), (named, "its name")):
        if len(found) == 1:
            return found, reason
    return [], ""


def _is_plainly_no_date(table: Table, place: int) -> bool:
    """A quick look, since a table may have thousands of columns."""
    name, first = table.names[place], table.columns[place][0].as_py()
    is_number = isinstance(first, int | float) or (isinstance(first, str) and cells.is_number(first))
    return is_number and not names.is_date_name(name) and not set(names.words(name)) & names.TIME_WORDS


def read_times(table: Table, place: int) -> np.ndarray:
    """Dates as seconds since 1970, so that the times of all tables compare. Other numbers stay as they are."""
    column = cells.decoded(table.columns[place])
    if (values := cells.plain_numbers(column)) is not None:
        return _from_numbers(values, table.names[place])
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowException):
            _from_iso(column, kind, slice(cells.SAMPLE))  # a failing cast of the whole is slow
            times = spilling.in_pieces(partial(_from_iso, column, kind), len(column))
            if not cells.is_text(column) or not np.isnan(np.fmax.reduce(times)):
                return times
    spellings, codes = cells.distinct_words(column, _tidy_dates)
    readings = _readings(spellings) if len(spellings) else [np.empty(0)]
    is_unread = np.isnan(readings[0])
    if not len(spellings) or is_unread.any():
        problem, is_wrong = "that cannot be read as a date", is_unread
    elif not np.array_equal(*np.argsort([readings[0], readings[-1]], kind="stable")):
        problem, is_wrong = "the day or the month may come first", readings[0] != readings[-1]
    else:  # 01/02 and 01/03 are a month apart, not a day
        return renumber(codes, np.append(max(readings, key=np.ptp), np.nan))
    way_out = f"Write dates like 2024-12-31, or give {option('time_column', 'none')}."
    raise table.fault(place, int(np.append(is_wrong, False)[codes].argmax()), f"{problem}. {way_out}")


def _from_numbers(values: np.ndarray, name: str) -> np.ndarray:
    """Unix times in any unit, digits such as 20241231, and a spreadsheet's days become seconds."""
    sample = sides.spread(values)
    is_unix, is_digits = _within(sample, *_UNIX_TIMES), _within(sample, *_DIGIT_DATES)
    is_digits = is_digits and not np.isnan(_from_digits(sample[sample > 0])).any()
    is_days = _within(sample, _SERIAL_DAYS) and names.is_date_name(name) and "timestamp" not in names.words(name)
    gap = 0 if is_unix or is_digits or is_days else np.nan

    def seconds(rows: slice) -> np.ndarray:
        own = np.where(np.isfinite(values[rows]) & (values[rows] != gap), values[rows], np.nan)
        if is_unix and (own > 1e11).any():
            return own / _UNIX_UNITS[np.searchsorted(1e11 * _UNIX_UNITS[:-1], own)]
        return _from_digits(own) if is_digits else np.round((own - _SERIAL_1970) * 86_400, 3) if is_days else own

    return spilling.in_pieces(seconds, len(values))


def _from_digits(values: np.ndarray) -> np.ndarray:
    digits = pa.array(np.where(values < 1e9, values * 1e6, values), from_pandas=True).cast(pa.int64(), safe=False)
    dates = pc.strptime(digits.cast(pa.string()), "%Y%m%d%H%M%S", "s", error_is_null=True)
    return cells.as_floats(dates.cast(pa.int64()))


def _tidy_dates(column: Column) -> Column:
    """With zones as offsets. A word such as `pending`, and the 0000-00-00 of databases, is a gap."""
    text = cells.tidy(column)
    text = pc.if_else(pc.match_substring_regex(text, r"^(?:\PN*$|0000-00)"), None, text)
    for zone, hours in _ZONES.items():
        if pc.any(pc.ends_with(text, f" {zone}")).as_py():
            text = pc.replace_substring(text, f" {zone}", f"{hours:+03}:00")
    return text


def _from_iso(column: Column, kind: pa.DataType, rows: slice) -> np.ndarray:
    """Of dates that are stored as such, or written like 2024-12-31."""
    try:
        dates = column[rows].cast(kind, safe=False)
    except pa.ArrowInvalid:
        dates = _tidy_dates(column[rows]).cast(kind, safe=False)
    return dates.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6


def _readings(dates: Column) -> list[np.ndarray]:
    """The seconds with the month first, and with the day first, as far as the dates allow each. NaN for no date.

    Days are few, so each is parsed on its own, and their styles may differ.
    """
    import pandas as pd

    days, day_of = cells.distinct(cells.tidy(pc.replace_substring_regex(dates, _CLOCK, " ")))
    days = pc.if_else(pc.match_substring_regex(days, rf"(?i)\d{{4}}|^(?:{_DAY})$"), days, None)

    def parsed(dayfirst: bool) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            found = pd.to_datetime(days.to_pylist(), format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        return (found - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()

    starts_with_year = cells.as_floats(pc.match_substring_regex(days, r"^\d{4}")) == 1
    month_first = parsed(False)
    orders = {_NOT_MONTH_FIRST: month_first, _NOT_DAY_FIRST: np.where(starts_with_year, month_first, parsed(True))}
    fitting = [seconds for objection, seconds in orders.items() if not cells.any_match(days, objection)]
    clocks = _times_of_day(dates)
    return [seconds[day_of] + clocks for seconds in fitting or orders.values()]


def _times_of_day(dates: Column) -> np.ndarray:
    """In seconds, and in UTC where a date gives its zone."""
    parts = [cells.tidy(part) for part in pc.extract_regex(dates, _CLOCK).flatten()]
    half, sign = (pc.utf8_lower(part).fill_null("").to_numpy(zero_copy_only=False) for part in parts[3:5])
    hour, minute, second, zone_hour, zone_minute = (np.nan_to_num(cells.as_floats(p)) for p in parts[:3] + parts[5:])
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    return 3600 * hour + 60 * minute + second - np.where(sign == "-", -60, 60) * (60 * zone_hour + zone_minute)
