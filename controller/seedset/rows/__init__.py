"""Sources in, rows of text out, each with its source and line.

`read_tables` needs no database: it fetches and parses, and keeps every value as it was typed. Once a column's type
is known, `read_values` gives each value its one normal spelling, or the cause for which it has none.
"""

from seedset.rows.digest import revision
from seedset.rows.faults import Fault, Faults, FaultsError
from seedset.rows.keys import flatten_reference
from seedset.rows.source_rows import Cell, Gap, Nested, Quoted, SourceRows, digests_of
from seedset.rows.tables import Fetched, fetch_sources, named_sources, parse_sources, read_tables, source_format
from seedset.rows.values.columns import Reading, read_values
from seedset.rows.values.times import normal_timestamp
from seedset.rows.values.untyped import decode_untyped, encode_untyped

__all__ = [
    "Cell",
    "Fault",
    "Faults",
    "FaultsError",
    "Fetched",
    "Gap",
    "Nested",
    "Quoted",
    "Reading",
    "SourceRows",
    "decode_untyped",
    "digests_of",
    "encode_untyped",
    "fetch_sources",
    "flatten_reference",
    "named_sources",
    "normal_timestamp",
    "parse_sources",
    "read_tables",
    "read_values",
    "revision",
    "source_format",
]
