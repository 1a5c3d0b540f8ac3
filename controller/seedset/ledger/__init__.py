"""The ledger's format, the same on every engine: JSON in the numbered pages that a driver keeps.

| Section | A page holds |
|---|---|
| `head` | The format version, and counters |
| `owners` | One ledger name: its tables and their page counts, its runs, revisions, version, fence and digests |
| `rows:TABLE` | Up to 50 entries of one ledger name, after a heading that says how they were keyed and typed |
| `run:N`, `changes:N` | A run, and a part of what it wrote |

Sensitive values are kept as digests: see `hashing`. A large table's pages also have `sources`, the digest of each
row's text, which count only while the owner's `tableDigests` vouch for those pages.

Rows share a page because a ledger row for each would cost as much to write and read as the data itself.

Format 2 only adds fields, so a page of format 1 is read as one that lacks them. The next commit migrates the ledger: it
writes the head as format 2, and gives its own ledger name's pages and record what they lack.
"""
