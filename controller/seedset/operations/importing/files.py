"""Tells which reader each file is for, and makes the seed from what they have read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from seedset.api.errors import Reason, SeedSetError
from seedset.api.sources import Source
from seedset.manifest.resources import ManifestResources
from seedset.operations.export import Choices, Export
from seedset.operations.export.tables import reading, seed_of
from seedset.operations.importing.contents import ImportedContents
from seedset.operations.importing.django import read_django
from seedset.operations.importing.rails import RailsFixtures
from seedset.operations.importing.records import Records
from seedset.rows import Faults
from seedset.rows.faults import SourceError
from seedset.rows.fetch.text import as_text, read_bytes
from seedset.rows.mistakes import refuse_code_fence

_STARTS_WITH_A_LIST = re.compile(r"(?:[ \t]*(?:---[ \t]*)?(?:#.*)?\n)*[ \t]*(?:--- +)?(?:\[|-\s)")
_FORMATS = "Django fixtures (.json, .jsonl, .yaml), Rails fixtures (.yml) and Excel workbooks (.xlsx)"


def import_files(
    url: str, files: Sequence[Path], choices: Choices, *, schema: str | None = None, renames: Mapping[str, str]
) -> Export:
    """Return the seed for the rows in these files. The database gives their tables, and the rows that they point at.

    `renames` has the table for a model, file or sheet, and the column for `NAME.FIELD`. An empty one skips it.
    """
    with reading(url, schema) as driver:
        contents = ImportedContents(driver, choices)
        records = Records(contents, renames)
        rails = RailsFixtures(records)
        for file in dict.fromkeys(files):
            with _blaming(file, contents.faults):
                _read(file, records, rails)
        contents.faults.raise_if_any()
        rails.resolve_labels()
        contents.faults.raise_if_any()
        if not contents.exported:
            raise SeedSetError(Reason.INVALID_ROWS, "the files hold no rows")
        contents.convert()
        return seed_of(contents)


def _read(file: Path, records: Records, rails: RailsFixtures) -> None:
    ending = Path(file.name.lower().removesuffix(".gz")).suffix
    if ending in (".xlsx", ".xlsm"):
        from seedset.operations.importing.workbooks import read_workbook

        read_workbook(file, records)
        return
    if ending not in (".json", ".jsonl", ".yaml", ".yml"):
        advice = {".xls": "save it as .xlsx", ".ods": "save it as .xlsx", ".csv": "name it under a table's rowsFrom"}
        raise SourceError(None, f"import reads {_FORMATS}" + (f": {advice[ending]}" if ending in advice else ""))
    source = Source.model_construct(file=str(file))
    text = as_text(source, read_bytes(source, ManifestResources((), Path()), secret=False))
    refuse_code_fence(text)
    if ending.startswith(".json") or _STARTS_WITH_A_LIST.match(text):
        read_django(str(file), ending, text, records)
    else:
        rails.read(file, text)


@contextmanager
def _blaming(file: Path, faults: Faults) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        # A source's `encoding` is no setting of an import.
        faults.add(str(file), error.line, re.sub(r"set encoding \(.*?\), or ", "", error.cause))
