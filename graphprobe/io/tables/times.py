"""Which column says when an edge happened or a node appeared, and its values as numbers."""

import re
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from graphprobe.data.schema import UNUSED
from graphprobe.errors import InputError, option
from graphprobe.io import names, spilling
from graphprobe.io.tables import cells
from graphprobe.io.tables.ids import renumber
from graphprobe.io.tables.roles import NODES, Roles
from graphprobe.io.tables.table import Column, Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|(?:[a-z]+,? )?(?:\d\d?\.?[- /]{_MONTH}|{_MONTH} \d\d?),?[- /]\d{{2,4}}"
_DATE = rf"(?i)(?:{_DAY}|\d\d?:\d\d:\d\d\S*)(?:,?[ T].*)?"
_SHORT_YEARS = [f"{day}{time}" for day in ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y") for time in ("", " %H:%M")]
_TWO_WAYS = "the day or the month may come first"
_SERIAL_DAYS = (10_000, 80_000)  # 1927 to 2119, as a spreadsheet counts
_DIGIT_DATES = (19_000_101, 21_001_231)
_UNIX_TIMES = [(3e8 * unit, 4.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 1979 to 2103


def holds_dates(table: Table, place: int) -> bool:
    """In any style. Saved as numbers, they need a name that shows it, and values that dates can have."""
    name, column = table.names[place], table.columns[place]
    if not pa.types.is_dictionary(column.type) and (values := cells.plain_numbers(column[: cells.SAMPLE])) is not None:
        own = set(names.words(name))
        if names.is_date_name(name):
            return _within(values, _SERIAL_DAYS, _DIGIT_DATES, *_UNIX_TIMES)
        return bool(own & names.TIME_WORDS) and _within(values, _DIGIT_DATES, *_UNIX_TIMES)
    head = cells.decoded(column[: 50 * cells.SAMPLE])
    if not cells.is_text(head):
        return pa.types.is_temporal(head.type)
    return cells.all_match(cells.without_gaps(cells.tidy(head)), _DATE)


def _within(values: np.ndarray, *ranges: tuple[float, float]) -> bool:
    given = values[values == values]
    return bool(len(given)) and any(low <= given.min() and given.max() <= high for low, high in ranges)


def take_time(roles: Roles) -> np.ndarray | None:
    """Each row's time. Unless it was asked for, a node's date that cannot be read is left out with the reason."""
    table, stated = roles.table, roles.stated("time")
    places, reason = stated or (_node_time if roles.about == NODES else _edge_time)(roles)
    if not places:
        return None
    place = places[-1 if roles.about == NODES else 0]
    try:
        times = read_times(table, place)
    except InputError as error:
        is_dates = holds_dates(table, place)
        if stated or (is_dates and roles.about != NODES and _TWO_WAYS in str(error)):
            raise
        if is_dates:
            roles.give([place], UNUSED, str(error))
        return None
    roles.give([place], "time", reason)
    is_feature = roles.saved("feature") is not None or not (stated or holds_dates(table, place))
    if roles.about == NODES and (is_feature or place in roles.asked["feature"]):  # a year is a feature too
        roles.free = sorted([*roles.free, place])
    return times


def _edge_time(roles: Roles) -> tuple[list[int], str]:
    table = roles.table
    if dates := [place for place in roles.open if holds_dates(table, place)]:
        return dates, "the first column of dates"
    if not table.headed:
        heads = {place: cells.plain_numbers(table.columns[place][: cells.SAMPLE]) for place in roles.open}
        unix = [place for place, values in heads.items() if values is not None and _within(values, *_UNIX_TIMES[:2])]
        return unix, "its values are Unix times"
    return [place for place in roles.open if names.is_time_name(table.names[place])], "its name"


def _node_time(roles: Roles) -> tuple[list[int], str]:
    table = roles.table
    own = {place: set(names.words(table.names[place])) for place in roles.open}
    places = [place for place in own if not own[place] & names.LATER_WORDS and table.headed]
    dates = [place for place in places if not _is_plainly_no_date(table, place) and holds_dates(table, place)]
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
    """Dates as seconds since 1970, and numbers as they are."""
    column = cells.decoded(table.columns[place])
    if (values := cells.plain_numbers(column)) is not None:
        return spilling.in_pieces(lambda rows: np.where(np.isfinite(values[rows]), values[rows], np.nan), len(values))
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowException):
            _seconds(column, kind, slice(cells.SAMPLE))  # a failing cast of the whole is slow
            return spilling.in_pieces(partial(_seconds, column, kind), len(column))
    spellings, codes = cells.distinct_words(column, _dates)
    readings = _readings(spellings)
    if not readings or any(not np.array_equal(np.argsort(readings[0]), np.argsort(other)) for other in readings):
        problem = _TWO_WAYS if readings else "the column is not dates of one style"
        way_out = f"Write dates like 2024-12-31, or give {option('time_column', 'none')}."
        raise table.fault(place, int(np.argmax(codes >= 0)), f"{problem}. {way_out}")
    return renumber(codes, np.append(max(readings, key=np.ptp), np.nan))  # 01/02 and 01/03 are a month apart, not a day


def _dates(column: Column) -> Column:
    return cells.without_gaps(cells.tidy(column))


def _seconds(column: Column, kind: pa.DataType, rows: slice) -> np.ndarray:
    """Of dates that are stored as such, or written like 2024-12-31."""
    try:
        dates = column[rows].cast(kind, safe=False)
    except pa.ArrowInvalid:
        dates = _dates(column[rows]).cast(kind, safe=False)
    return dates.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6


def _readings(spellings: Column) -> list[np.ndarray]:
    """The seconds by each format that fits every date."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    first, readings = spellings[0].as_py() if len(spellings) else "", []
    with warnings.catch_warnings(action="ignore"):
        formats = {guess_datetime_format(first, dayfirst) for dayfirst in (False, True)} - {None}
    if re.match(r"\d{4}-\d\d-\d\d", first):
        formats = {"ISO8601"}
    if re.search("[a-z]{3}", first, re.IGNORECASE):  # May fits a month's short name and its long one
        formats |= {style.replace(one, other) for style in formats for one, other in (("%B", "%b"), ("%b", "%B"))}
    for style in sorted(formats) or _SHORT_YEARS:
        if not style.startswith(("%m.", "%Y/%d", "%Y.%d")):  # nobody writes those
            with suppress(ValueError):
                dates = pd.to_datetime(spellings.to_pandas(), format=style, utc=True)
                readings.append((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy())
    return readings
