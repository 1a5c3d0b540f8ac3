"""Random releases of a hosted product's roles and grants."""

from tests.engine.database import table
from tests.engine.tenants.hosts import GRANTS

SLUGS = ["acme", "globex", "initech", "hooli"]
CODES = [f"r{n}" for n in range(6)]
ACTS = ["read", "write", "share"]
WORDS = ["red", "green", "blue"]


class Seed:
    """Roles, of which each may have a parent: an earlier one, or `root`, which all tenants share."""

    def __init__(self, chance):
        self._chance, self._roles, self._grants, self._renames = chance, {}, set(), 0
        self._overlay = None

    def change(self):
        chance, roles = self._chance, self._roles
        code = chance.choice(CODES)
        present = next((each for each in roles if each.startswith(code)), None)
        match chance.choice(["set", "set", "set", "grant", "grant", "remove", "rename", "overlay"]):
            case "set":
                parent = chance.choice([None, "root", *(each for each in roles if each < code)])
                roles[present or code] = roles.get(present, {}) | {"name": chance.choice(WORDS), "parent_id": parent}
            case "grant" if present:
                self._grants ^= {(present, chance.choice(ACTS))}
            case "remove" if present:
                del roles[present]
                self._repoint(present, None)
            case "rename" if present:
                self._renames += 1
                renamed = f"{code}-{self._renames}"
                roles[renamed] = roles.pop(present) | {"_renamedFrom": present}
                self._repoint(present, renamed)
            case "overlay":
                self._overlay = (chance.choice(SLUGS), f"- {{code: extra, name: {chance.choice(WORDS)}}}")

    def _repoint(self, old, new):
        self._grants = {(new if code == old else code, act) for code, act in self._grants if new or code != old}
        for values in self._roles.values():
            values["parent_id"] = new if values["parent_id"] == old else values["parent_id"]

    def tables(self, only=None):
        """For the rollout or, with `only`, for that tenant's own database."""
        rows = [
            ", ".join(f"{name}: {value or 'null'}" for name, value in {"code": code, **values}.items())
            for code, values in self._roles.items()
        ]
        sources = []
        if self._overlay and only in (None, self._overlay[0]):
            sources = [{"text": self._overlay[1], "overlay": True, "tenants": None if only else [self._overlay[0]]}]
        columns = {"name": {}, "parent_id": {"ref": {"table": "roles"}}}
        grants = (f"role_id: {code}, act: {act}" for code, act in sorted(self._grants))
        return (
            table("roles", *rows, rowsFrom=sources, columns=columns, onRemove="Delete"),
            table("grants", *grants, onRemove="Delete", **GRANTS),
        )
