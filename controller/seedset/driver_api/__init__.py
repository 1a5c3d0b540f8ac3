"""All that a driver imports. docs/drivers.md shows how to write one.

Import from this package, not from its modules. The names in `__all__`, with their methods and fields, are public: a
later release may add to them, but removes and renames none.

- `contract`: `Driver`, and what its methods take, return and raise.
- `schema`: tables, columns and constraints, as a driver describes them.
- `writes`: the preconditions and the writes of a commit.
- `connection` and `timeouts`: the parsed database URL, and how long to wait for its server.
- `adoption`: how a commit takes over a row that a trigger inserted.
- `descriptions`: a short-lived cache of what `describe` gave.
- `digests`: the number that stands for a table's rows.
- `partitions`: how one ledger table holds a ledger for each tenant.
- `transactional` and `sql`: what engines with transactions, or with SQL, share.

The errors, the kinds of column and the helpers for values come from the layers below.
"""

from seedset.api.errors import Reason, SeedSetError
from seedset.api.kinds import Kind, Part
from seedset.api.lines import place
from seedset.driver_api.connection import Connection, MalformedUrlError, TlsFiles
from seedset.driver_api.contract import (
    HEAD,
    LEDGER,
    Capability,
    Commit,
    Driver,
    Page,
    PartialError,
    Progress,
    Refused,
    RejectedError,
    Server,
    StaleError,
    Wanted,
)
from seedset.driver_api.descriptions import RecentDescriptions
from seedset.driver_api.digests import added_up, rows_digest
from seedset.driver_api.former_types import former_texts
from seedset.driver_api.partitions import PARTITION_NAMES, Partition, partition_names
from seedset.driver_api.schema import MISSING, Column, Key, Link, Names, RowIds, Table, TableName, Unique, Value, Values
from seedset.driver_api.sql import (
    SCAN_FROM_KEYS,
    SCAN_UP_TO_ROWS_PER_KEY,
    inserted_tables,
    keep_matching,
    negated,
    qualified,
    quote,
    scanned_columns,
)
from seedset.driver_api.timeouts import ANSWER_SECONDS, answer_seconds
from seedset.driver_api.transactional import TransactionalDriver, commit_in_doubt, require_head, require_rows
from seedset.driver_api.user_sql import cell_text, query_refused, query_timed_out, require_select
from seedset.driver_api.uuid_bytes import packed_uuids
from seedset.driver_api.writes import (
    ALL_ROWS,
    Delete,
    Generated,
    Insert,
    LazyRows,
    Match,
    Operand,
    Operands,
    PointersCheck,
    Purpose,
    RowsCheck,
    Step,
    Update,
)
from seedset.rows import Reading, decode_untyped, encode_untyped, normal_timestamp, read_values
from seedset.rows.values.untyped import Number, may_be_json, parse_json
from seedset.util.batches import batches

__all__ = [
    "ALL_ROWS",
    "ANSWER_SECONDS",
    "HEAD",
    "LEDGER",
    "MISSING",
    "PARTITION_NAMES",
    "SCAN_FROM_KEYS",
    "SCAN_UP_TO_ROWS_PER_KEY",
    "Capability",
    "Column",
    "Commit",
    "Connection",
    "Delete",
    "Driver",
    "Generated",
    "Insert",
    "Key",
    "Kind",
    "LazyRows",
    "Link",
    "MalformedUrlError",
    "Match",
    "Names",
    "Number",
    "Operand",
    "Operands",
    "Page",
    "Part",
    "PartialError",
    "Partition",
    "PointersCheck",
    "Progress",
    "Purpose",
    "Reading",
    "Reason",
    "RecentDescriptions",
    "Refused",
    "RejectedError",
    "RowIds",
    "RowsCheck",
    "SeedSetError",
    "Server",
    "StaleError",
    "Step",
    "Table",
    "TableName",
    "TlsFiles",
    "TransactionalDriver",
    "Unique",
    "Update",
    "Value",
    "Values",
    "Wanted",
    "added_up",
    "answer_seconds",
    "batches",
    "cell_text",
    "commit_in_doubt",
    "decode_untyped",
    "encode_untyped",
    "former_texts",
    "inserted_tables",
    "keep_matching",
    "may_be_json",
    "negated",
    "normal_timestamp",
    "packed_uuids",
    "parse_json",
    "partition_names",
    "place",
    "qualified",
    "query_refused",
    "query_timed_out",
    "quote",
    "read_values",
    "require_head",
    "require_rows",
    "require_select",
    "rows_digest",
    "scanned_columns",
]
