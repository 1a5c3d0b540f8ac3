"""The little that SQL engines share: quoting, and when to read a whole table rather than look rows up."""

import re
from collections.abc import Iterable
from itertools import compress, tee
from operator import itemgetter

from seedset.driver_api.schema import MISSING, Names, Values
from seedset.driver_api.writes import Match

SCAN_FROM_KEYS = 2000
SCAN_UP_TO_ROWS_PER_KEY = 3
"""Looking up many keys costs more than a scan, unless most of the table is somebody else's."""

_NAME = r'(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$%]+)'
_INSERT = re.compile(rf"\b(?:INSERT|REPLACE|MERGE)(?:\s+\w+){{0,2}}?\s+INTO\s+(?:{_NAME}\.)?({_NAME})", re.IGNORECASE)


def quote(identifier: str) -> str:
    """Quote an identifier as standard SQL does."""
    return '"' + identifier.replace('"', '""') + '"'


def qualified(alias: str, names: Names) -> list[str]:
    """Return each name quoted and prefixed with the table's alias.

    Use it even for one table: SQLite takes a bare quoted name that is no column for a string.
    """
    return [f"{alias}.{quote(name)}" for name in names]


def negated(flags: Names, predicate: str) -> Names:
    """Return the flag columns that a partial index's predicate wants false. This only guides the order of writes."""
    falsehood = r"""\bNOT\s+"?{0}\b|\b{0}"?\s*(=\s*(false|0|'f')|IS\s+(FALSE|NOT\s+TRUE))"""
    return tuple(name for name in flags if re.search(falsehood.format(re.escape(name)), predicate, re.IGNORECASE))


def inserted_tables(triggers: Iterable[str]) -> frozenset[str]:
    """Return the tables that the text of these triggers inserts into, in lower case and without their schemas.

    This only guides the order of writes, so a name too many or too few makes no result wrong.
    """
    return frozenset(found[1].strip('"`[]').lower() for text in triggers for found in _INSERT.finditer(text))


def scanned_columns(columns: Names, match: Match) -> Names:
    """Return the columns that a scan must read: those wanted, then any others that the match compares."""
    return columns + tuple(name for name in (*match.by, *match.nulls) if name not in columns)


def keep_matching(rows: Iterable[Values], columns: Names, match: Match) -> Iterable[Values]:
    """Filter a scan of `scanned_columns` to the rows that the match finds, by their text, and cut each to `columns`."""
    scanned = scanned_columns(columns, match)
    if match.nulls:
        places = [scanned.index(name) for name in match.nulls]
        rows = (row for row in rows if all(row[place] in (None, MISSING) for place in places))
    if not match.by:
        rows = (row for row in rows if match.keys)
    elif not match.or_others:
        key_of = itemgetter(*map(scanned.index, match.by))
        keys = set(match.keys if len(match.by) > 1 else map(itemgetter(0), match.keys))
        rows, copies = tee(rows)
        rows = compress(rows, map(keys.__contains__, map(key_of, copies)))
    return rows if scanned == columns else map(itemgetter(slice(len(columns))), rows)
