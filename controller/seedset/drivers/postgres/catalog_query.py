"""The one query that describes tables: a row for each, with its columns, unique indexes and foreign keys as JSON.

Every lookup goes by an index of the catalog, which is large in a database with a schema for each tenant. `OFFSET 0`
keeps the planner from turning one into a join that scans.
"""


def attribute_names(table: str, numbers: str) -> str:
    """Return SQL for the names of a table's columns, in the order of an array of their numbers."""
    name = f"SELECT attname::text FROM pg_attribute WHERE attrelid = {table} AND attnum = number"
    source = f"unnest({numbers}) WITH ORDINALITY numbers (number, place)"
    return f"ARRAY(SELECT ({name}) FROM {source} WHERE number > 0 ORDER BY place)"


_COLUMNS = r"""
SELECT json_build_array(nullif(a.attrelid, c.oid)::bigint, base.oid::bigint, base.typcategory,
    a.attname, format_type(a.atttypid, a.atttypmod), format_type(a.atttypid, -1), base.typname, base.typcategory,
    (SELECT typname FROM pg_type WHERE oid = base.typelem AND base.typcategory = 'A'), base.oid <> a.atttypid,
    base.modifier, base.required, a.attidentity, a.attgenerated <> '',
    CASE WHEN s.oid IS NULL THEN coalesce(ad.expression, pg_get_expr(base.own_default, 0)) END,
    tree.nodes ~ '\{(SQLVALUEFUNCTION|NEXTVALUEEXPR|COERCEVIAIO) ' OR EXISTS (
        SELECT FROM regexp_matches(tree.nodes, ':(?:op)?funcid (\d+)', 'g') m
        WHERE (SELECT provolatile FROM pg_proc WHERE oid = m[1]::oid) <> 'i'),
    (SELECT oid::regcollation::text FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic),
    (SELECT seqcycle FROM pg_sequence WHERE seqrelid = s.oid),
    (pg_identify_object_as_address('pg_class'::regclass, s.oid, 0)).object_names)
FROM pg_attribute a
LEFT JOIN LATERAL (
    SELECT oid, adbin, pg_get_expr(adbin, adrelid) AS expression FROM pg_attrdef
    WHERE a.atthasdef AND adrelid = a.attrelid AND adnum = a.attnum OFFSET 0) ad ON true
CROSS JOIN LATERAL (
    WITH RECURSIVE chain AS (
        SELECT oid, typname, typcategory, typelem, typbasetype, greatest(a.atttypmod, typtypmod) AS modifier,
            a.attnotnull OR typnotnull AS required, typdefaultbin AS own_default
        FROM pg_type WHERE oid = a.atttypid
      UNION ALL
        SELECT t.oid, t.typname, t.typcategory, t.typelem, t.typbasetype, greatest(modifier, t.typtypmod),
            required OR t.typnotnull, own_default
        FROM chain, LATERAL (SELECT * FROM pg_type WHERE oid = chain.typbasetype OFFSET 0) t
        WHERE chain.typbasetype <> 0)
    SELECT * FROM chain WHERE typbasetype = 0) base
CROSS JOIN LATERAL (SELECT coalesce(ad.adbin, base.own_default)::text) tree (nodes)
CROSS JOIN LATERAL (SELECT CASE
    WHEN a.attidentity <> '' THEN pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)::regclass::oid
    WHEN ad.expression ~ '^nextval\([^()]*\)$' THEN (
        SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = ad.oid
            AND (SELECT relkind FROM pg_class WHERE oid = refobjid) = 'S' LIMIT 1) END OFFSET 0) s (oid)
WHERE a.attrelid = ANY (c.oid || heirs.oids) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attrelid, a.attnum
"""
_UNIQUES = f"""
SELECT json_build_array(x.name, i.indisprimary, NOT i.indimmediate,
    NOT coalesce((to_json(i) ->> 'indnullsnotdistinct')::boolean, false),
    {attribute_names("c.oid", "(i.indkey::int2[])[:i.indnkeyatts - 1]")},
    ARRAY(SELECT attname::text FROM pg_attribute WHERE i.indexprs IS NOT NULL AND attrelid = c.oid
        AND i.indexprs::text ~ (':varattno ' || attnum || ' ') ORDER BY attnum),
    ARRAY(SELECT attname::text FROM pg_attribute WHERE i.indpred IS NOT NULL AND attrelid = c.oid
        AND i.indpred::text ~ (':varattno ' || attnum || ' ') ORDER BY attnum),
    coalesce(pg_get_expr(i.indpred, c.oid), ''))
FROM pg_index i, LATERAL (SELECT relname::text FROM pg_class WHERE oid = i.indexrelid OFFSET 0) x (name)
WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid ORDER BY x.name
"""
_LINKS = f"""
SELECT json_build_array(k.conname,
    (pg_identify_object_as_address('pg_class'::regclass, k.conrelid, 0)).object_names,
    (pg_identify_object_as_address('pg_class'::regclass, links.parent, 0)).object_names,
    {attribute_names("k.conrelid", "k.conkey")}, {attribute_names("k.confrelid", "k.confkey")},
    k.confupdtype = 'c', k.condeferrable,
    k.conrelid IS DISTINCT FROM (SELECT conrelid FROM pg_constraint WHERE oid = k.conparentid),
    k.confrelid IS DISTINCT FROM (SELECT confrelid FROM pg_constraint WHERE oid = k.conparentid))
FROM (
    SELECT oid, confrelid AS parent FROM pg_constraint WHERE contype = 'f' AND conrelid = c.oid
  UNION
    -- A delete from a table reaches its partitions and heirs, so what points at one of them points at it.
    SELECT k.oid, c.oid FROM unnest(family.oids) member,
        LATERAL (SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = member
            AND classid = 'pg_constraint'::regclass OFFSET 0) d,
        LATERAL (SELECT oid FROM pg_constraint WHERE oid = d.objid AND contype = 'f' AND confrelid = member
            AND (member = c.oid OR conparentid = 0) OFFSET 0) k
) links, LATERAL (SELECT * FROM pg_constraint WHERE oid = links.oid OFFSET 0) k
"""
DESCRIBE = f"""
SELECT n.nspname, c.relname, c.relkind, c.relhasrules, c.relrowsecurity, row_security_active(c.oid), heirs.oids,
    ARRAY(SELECT (SELECT prosrc FROM pg_proc WHERE oid = tgfoid) FROM pg_trigger
        WHERE tgrelid = ANY (family.oids) AND NOT tgisinternal)
    || ARRAY(SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE c.relhasrules AND ev_class = c.oid),
    to_json(ARRAY({_COLUMNS}))::text, to_json(ARRAY({_UNIQUES}))::text, to_json(ARRAY({_LINKS}))::text
FROM json_to_recordset($1) w (schema text, name text)
CROSS JOIN LATERAL (
    SELECT oid, nspname FROM pg_namespace WHERE nspname = w.schema::name AND nspname::text = w.schema OFFSET 0) n
CROSS JOIN LATERAL (
    SELECT * FROM pg_class WHERE relnamespace = n.oid AND relname = w.name::name AND relname::text = w.name
        AND relkind IN ('r', 'p', 'v', 'm', 'f') OFFSET 0) c
CROSS JOIN LATERAL (SELECT CASE WHEN NOT c.relhassubclass THEN ARRAY[c.oid] ELSE ARRAY(
    WITH RECURSIVE members (oid) AS (
        SELECT c.oid UNION SELECT inhrelid FROM members JOIN pg_inherits ON inhparent = oid)
    SELECT oid FROM members) END OFFSET 0) family (oids)
CROSS JOIN LATERAL (SELECT CASE WHEN c.relkind = 'r' THEN family.oids[2:] ELSE '{{}}' END) heirs (oids)
"""
"""Takes a JSON list of `{"schema": ..., "name": ...}`."""
