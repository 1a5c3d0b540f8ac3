"""Rolls one seed out to many tenants. Each tenant gets the ordinary run, or another's plan, so nothing here merges.

| Module | Job |
|---|---|
| `listing` | Who the tenants are, and which of them this run is for |
| `places` | A connection to each tenant's place, and the request for its run |
| `shared_tables` | What is wrong for all the tenants of a column |
| `rollout` | The order of the runs: the canaries, and then the rest up to the deadline |
| `workers`, `processes` | Several runs at a time |
| `sharing` | One plan for the tenants that are alike |
| `unchanged` | The tenants of a column that need no run, found many at a time |
| `results` | One report from many |
| `forgetting` | Drops the ledger of a tenant that is gone |
"""
