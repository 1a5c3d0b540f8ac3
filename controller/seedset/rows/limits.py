"""How much a SeedSet may ask of the reader."""

import io
from collections.abc import Callable

from seedset.rows.faults import SourceError

MAX_BYTES = 256 * 2**20
MAX_ROWS = 2_000_000
MAX_DEPTH = 64
MAX_COLUMNS = 4096
# Rows that each name other columns would need cells in the square of the source's size.
MAX_LEFT_OUT_PER_VALUE = 100
_FEW_LEFT_OUT = 5_000_000

TOO_DEEP = f"lists and maps are nested deeper than the limit of {MAX_DEPTH}"


def too_large(what: str = "the source is") -> SourceError:
    return SourceError(None, f"{what} larger than the limit of {MAX_BYTES // 2**20} MiB")


def read_bounded(read: Callable[[int], bytes], announced: int) -> bytes:
    """Return everything that `read` gives. The announced size only saves time: it is not trusted."""
    if announced > MAX_BYTES:
        raise too_large()
    buffer = io.BytesIO(read(announced))  # Not copied, unless more follows.
    buffer.seek(0, io.SEEK_END)
    while buffer.write(read(2**20)):
        if buffer.tell() > MAX_BYTES:
            raise too_large()
    return buffer.getvalue()


class RowLimitError(SourceError):
    def __init__(self) -> None:
        super().__init__(None, f"with this source the SeedSet has more than the limit of {MAX_ROWS:,} rows")


def check_width(columns: int, line: int) -> None:
    if columns > MAX_COLUMNS:
        raise SourceError(line, f"the source names more than the limit of {MAX_COLUMNS:,} columns")


def check_density(cells: int, given: int, line: int) -> None:
    if cells - given > max(_FEW_LEFT_OUT, MAX_LEFT_OUT_PER_VALUE * given):
        cause = f"for each value they give, the rows leave out more than the limit of {MAX_LEFT_OUT_PER_VALUE} columns"
        raise SourceError(line, cause + ": put rarely used fields in one map")
