"""The digest filter on each SQL engine, for a scope and for the tenants of a column."""

import json
import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

from seedset.engine import run as running
from tests.engine.database import merges, roles
from tests.engine.tenants.hosts import editor, outcomes, request_for


def test_every_engine_digests_awkward_text_and_null_alike(any_host):
    texts = ["", "null", 'a"b\\c', "tab\tline\nend\r", "\x01\x1f\x7f", "Köln 😀 \u2028", "</script>"]
    seed = roles(*(f"code: c{n}, name: {json.dumps(text, ensure_ascii=False)}" for n, text in enumerate(texts)))
    seed["rows"] = seed["rows"].replace("\x7f", "\\x7f").replace("\u2028", "\\L") + "- {code: z, name: null}\n"
    any_host.sql("DROP TABLE grants")
    request = any_host.request(seed | {"scope": {"org_id": {"isNull": True}}})
    request = replace(request, spec=request.spec.model_copy(update={"tenants": None}))
    assert running.run(request, write=True).outcome == "Applied"
    assert merges(request) == 0
    any_host.sql("INSERT INTO roles (org_id, code) VALUES (7, 'other')")
    assert merges(request) == 0
    any_host.sql("INSERT INTO roles (code) VALUES ('c0')")
    assert merges(request) == 1


def test_only_the_tenants_in_which_something_changed_are_merged(any_host):
    any_host.sign_up("acme", "globex", "initech", "umbrella")
    any_host.apply(editor(), expect="Applied")
    assert merges(any_host.request(editor())) == merges(any_host.request(editor(), only=["acme"])) == 0
    any_host.edit("globex"), any_host.sign_up("new")
    assert merges(any_host.request(editor())) == 2
    assert outcomes(any_host.apply(editor()))["new"] == "Applied"
    assert "InSync" not in outcomes(any_host.plan(editor("Writer"))).values()


def test_a_tenant_that_takes_a_name_with_other_sources_gets_through(host):
    seed = editor() | {"rowsFrom": [{"text": "- {code: extra}", "tenants": ["vip-*"]}]}
    host.apply(seed, expect="Applied")
    host.sql("UPDATE orgs SET slug = 'vip-acme' WHERE slug = 'acme'")
    assert merges(host.request(seed)) == 1
    assert outcomes(host.plan(seed))["vip-acme"] == "Pending"


def test_schemas_are_asked_one_by_one(host_on):
    host = host_on("postgres")
    for name in ("t_1", "t_2", "t_3"):
        host.sql(f"CREATE SCHEMA {name}; CREATE TABLE {name}.roles (code text PRIMARY KEY, name text)")
    request = request_for(host.url, editor(), tenants={"per": "Schema", "match": "t_*"})
    assert running.run(request, write=True).outcome == "Applied"
    assert merges(request) == 0
    host.sql("ALTER TABLE t_1.roles ALTER name TYPE varchar(9); UPDATE t_2.roles SET name = 'Mine'")
    assert merges(request) == 2


def test_a_damaged_ledger_costs_only_its_own_tenant(host):
    host.apply(editor(), expect="Applied")
    [(section,), *_] = host.sql("SELECT section FROM _seedset_ledger WHERE section LIKE '%/owners'")
    host.sql("UPDATE _seedset_ledger SET body = '{' WHERE section = ?", section)
    assert Counter(outcomes(host.plan(editor())).values()) == {"InSync": 2, "Failed": 1}


def test_another_process_comes_to_the_same_digests(any_host):
    """Nothing that is digested may depend on the order of a set."""
    any_host.sign_up("acme")
    request = any_host.request(editor())
    running.run(request, write=True)
    script = (
        "import pickle, sys; from seedset.engine import run, stages; stages.load_inputs = None;"
        " print(run.run(pickle.load(sys.stdin.buffer), write=False).outcome)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(replace(request, progress=print)), capture_output=True
    )
    assert done.stdout.splitlines()[-1:] == [b"InSync"], done.stderr
