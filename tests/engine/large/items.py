"""A table of items from a CSV source, and how many of its rows a run loads."""

import csv
import io
from dataclasses import replace
from unittest.mock import patch

from seedset.engine import stages
from seedset.engine.run import run

TABLES = """
CREATE TABLE groups (id ID, code text NOT NULL UNIQUE);
CREATE TABLE items (
    id ID, code text NOT NULL UNIQUE, name text, amount numeric(8, 2), note text DEFAULT 'none', made text,
    active boolean DEFAULT true, group_id integer REFERENCES groups (id)
)
"""


def items(rows, **settings):
    """Each row is a dict. An empty text is a blank cell."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return {"name": "items", "key": ["code"], "rowsFrom": [{"text": text.getvalue(), "format": "CSV"}], **settings}


def numbered(count, **changed):
    """Rows `c000` and so on. `changed` gives some of them other names."""
    codes = (f"c{n:03}" for n in range(count))
    return [{"code": code, "name": changed.get(code, code.upper()), "amount": "1.5"} for code in codes]


def loading(request, *, write=False):
    """The report, and how many rows of `items` each load took. A plan's report must be the same with the filter off."""
    loaded = []

    def load_inputs(*arguments, load=stages.load_inputs):
        inputs = load(*arguments)
        loaded.extend(len(rows) for table, rows in inputs.tables.items() if table.label == "items")
        return inputs

    unfiltered = run(replace(request, use_digests=False), write=False)
    with patch.object(stages, "load_inputs", load_inputs):
        report = run(request, write=write)
    assert write or report == unfiltered
    assert report.error or (report.plan_id, report.changes) == (unfiltered.plan_id, unfiltered.changes)
    return report, loaded
