"""Keeps most rows of a large table out of the merge, where each would cost a kilobyte and several passes.

Two kinds of row need no merge. One whose seed, entry and table row all agree is *settled*. And in a table that is empty
and has no entries, every row is an insert, so a few stand in for the rest. All other rows take the ordinary way. If one
of them turns out to depend on a row that was left out, the attempt loads every row instead.

| Module | Job |
|---|---|
| `eligibility` | Which tables can be filtered |
| `row_filter` | Which of their rows are loaded |
| `table_checks` | Whether a table still holds just what its entries say |
| `large_seed` | A table's sources, a chunk at a time |
| `entry_matches` | Matches the seed's rows with the entries, by digests |
| `row_ranges` | Finds a whole page's rows in the seed at once |
| `settled_rows` | The rows that were matched, and that the table has |
| `new_rows` | The rows of a first load |
| `filtered_table` | What later stages are told of the rows that were left out |
"""
