"""Lets tenants that are alike share one plan, which costs far less than merging the same rows for each.

A run depends on nothing but its request and the database's answers. So one tenant's ordinary run is recorded, and
another tenant is asked the same questions. If its answers differ only in the tenant's value and in ids, the merge would
come to the same plan. That tenant then gets the same report and the same commit, with its own ids, and in its own
transaction. Any other difference, or a commit that fails its checks, sends it through the ordinary run.

| Module | Job |
|---|---|
| `transcript` | Records what one run asks of its driver |
| `id_columns` | Which columns may differ between tenants that are alike |
| `renumbering` | Translates one tenant's ids to another's |
| `ledger_writes` | Translates a commit's pages |
| `shared_plan` | Compares a tenant with a recorded run, and repeats that run's commit |
| `plan_cache` | Which runs are kept for others, and for how long |
"""
