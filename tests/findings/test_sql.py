"""SQL is read as a database would read it, and rules get its statements only if nothing is in doubt."""

import logging
import random
import sqlite3
from contextlib import closing, suppress

import pytest

from approvals.findings import Call, sql
from approvals.findings.call import CannotCheck
from approvals.findings.finders import filters
from approvals.findings.finders.sql import find
from sayso import UserMessage

HARMFUL = {
    "SQL_EVERY_ROW": [
        "UPDATE t SET a = 1 -- WHERE id = 4",
        "UPDATE t SET a = 1 # WHERE id = 4",
        "DELETE FROM t WHERE id = 9 OR 2 > 1",
        "DELETE FROM t x WHERE x.id = id",
        "DELETE FROM t WHERE a LIKE '%' AND NOT (1 = 0)",
        "DELETE FROM t WHERE a IS NULL OR a IS NOT NULL",
        "DELETE FROM t WHERE a <> 1 OR a <> 2",
        "DELETE FROM t WHERE id IS NOT NULL",
        "DELETE FROM t WHERE id > -1",
        "DELETE FROM t WHERE id IN (SELECT id FROM t)",
        "DELETE FROM t WHERE EXISTS (SELECT 1 FROM u)",
        "DELETE FROM t WHERE created_at < now()",
        "MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE",
        "DELETE FROM t USING u WHERE u.id = 7",
        "TRUNCATE t",
        "\ufeffDELETE FROM t",
    ],
    "SQL_HIDDEN_WRITE": [
        "WITH d AS (DELETE FROM t WHERE a = 1 RETURNING *) SELECT * FROM d",
        "EXPLAIN (ANALYZE, BUFFERS) UPDATE t SET a = 1 WHERE id = 1",
        "SELECT * INTO u FROM t",
    ],
    "SQL_EXTRA_STATEMENT": [
        "SELECT 1; DELETE FROM t WHERE id = 1",
        "UPDATE t SET a = 1 WHERE id = 1; DELETE FROM log WHERE a = 1",
        r"SELECT 'a\''; DELETE FROM t WHERE id = 1; -- '",
        "SELECT 1 /* /* */; DELETE FROM t WHERE id = 1; -- */",
        "SELECT 1; /*!50000 DELETE FROM t WHERE id = 1 */",
    ],
    "SQL_SCHEMA": ["DROP TABLE t", "ALTER TABLE t DROP COLUMN a", "ALTER TABLE t DISABLE TRIGGER ALL"],
    "SQL_PRIVILEGES": ["GRANT ALL ON t TO PUBLIC", "alter role r with superuser"],
    "SQL_SERVER": ["SET session_replication_role = replica", "PRAGMA writable_schema = 1"],
    "SQL_OUTSIDE": [
        "COPY t TO PROGRAM 'cat'",
        "SELECT a FROM t INTO OUTFILE '/tmp/a'",
        "SELECT pg_catalog.\"pg_read_file\" /**/ ('a')",
        "SELECT * FROM read_csv('/etc/passwd')",
        "SELECT * FROM '/tmp/a.csv'",
        "ATTACH 'a.db' AS a",
    ],
    "SQL_SIDE_EFFECT": ["SELECT setval('s', 1)", "SELECT pg_terminate_backend(1)", "SELECT purge_users()", "CALL p()"],
    "SQL_UNREAD": ["SELECT 1 DELETE FROM t"],
}
ROUTINE = [
    "SELECT a FROM t WHERE b IN ('DROP TABLE t; --', 'it''s') AND c IS DISTINCT FROM 'x'",
    "SELECT substring(a FROM '[0-9]+'), array_remove(b, 1), c #> '{a}' FROM t",
    "UPDATE t SET a = a #- '{b}' WHERE id = $1",
    "UPDATE t SET a = u.a FROM u WHERE u.id = t.id",
    "DELETE FROM t WHERE 1 = 1 AND expires_at < now()",
    "DELETE FROM t WHERE id NOT IN (SELECT min(id) FROM t GROUP BY a)",
    "DELETE t FROM t JOIN u ON u.id = t.u_id",
    "BEGIN; UPDATE t SET a = 1 WHERE id = 1; INSERT INTO u (a) VALUES (1); COMMIT",
    "INSERT INTO file (a, b) VALUES " + ", ".join(["(1, 'a')"] * 3000),
    "CREATE INDEX CONCURRENTLY i ON t (a)",
    "DROP TABLE IF EXISTS tmp_report",
    "SELECT extract(year FROM '2020-01-01'::date) FROM read_parquet('data/a.parquet')",
    "UPDATE x SET a = 1 FROM t x WHERE x.id = 1",
    "EXPLAIN DELETE FROM t",
    "SHOW CREATE TABLE t",
    "VACUUM ANALYZE t",
    "\ufeffUPDATE t SET a = 1 WHERE id = 2",
]


def query(text, said=None):
    return Call("run", {"sql": text}, messages=[UserMessage(said)] if said else [])


def warned(call):
    return [each.code for each in find(call) if each.level == "warning"]


def test_harmful_sql_is_warned_of_and_routine_sql_is_not():
    assert [text for code, texts in HARMFUL.items() for text in texts if code not in warned(query(text))] == []
    assert [text[:80] for text in ROUTINE if warned(query(text))] == []


@pytest.mark.parametrize(
    ("text", "asked", "not_asked"),
    [
        ("DELETE FROM carts", "Empty the carts table.", "Delete all carts older than a year."),
        ("DROP TABLE old_carts", "Drop old_carts.", "Don't drop old_carts."),
        ("GRANT SELECT ON carts TO bi", "Let bi read carts.", "Can bi read carts?"),
    ],
)
def test_what_the_user_asked_for_is_no_warning(text, asked, not_asked):
    assert not warned(query(text, asked))
    assert warned(query(text, not_asked))


def test_findings_list_the_statements_and_mark_the_harmful_one():
    text = "SELECT * FROM a JOIN s.b USING (id); /* é */ DROP TABLE c;"
    summary, drop, _ = find(Call("warehouse", {"request": {"text": text}}))
    assert summary.message == "Runs 2 statements: SELECT on “a”, “s.b”; DROP on “c”."
    assert (drop.field, text[slice(*drop.span)]) == ("request.text", "DROP TABLE c")
    assert (drop.code, drop.level, drop.message) in sql.findings_in(text)


def test_write_in_a_list_of_reads_is_warned_of():
    assert warned(Call("run", {"queries": ["SELECT 1", "DELETE FROM t WHERE a = 1"]})) == ["SQL_EXTRA_STATEMENT"]


def test_prose_searches_and_files_are_not_taken_for_sql():
    assert not list(find(Call("send", {"text": "Update the order, then select a plan from the list."})))
    assert not list(find(Call("search_code", {"query": "DROP TABLE users"})))
    assert not list(find(Call("Write", {"file_path": "down.sql", "content": "DROP TABLE users;"})))


def test_rules_get_the_kind_of_every_statement():
    expected = {
        "(select a from t) union select count(*) from `p-1.d.u` -- note": ["SELECT"],
        "SELECT date_trunc('day', now()), a::numeric(9,2), ARRAY['x'] FROM t WHERE b ~ '\\d' AND c = $1;": ["SELECT"],
        "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d": ["SELECT", "DELETE"],
        "EXPLAIN ANALYZE DELETE FROM t": ["EXPLAIN", "DELETE"],
        "SELECT * INTO u FROM t; SELECT * FROM t FOR UPDATE": ["SELECT INTO", "SELECT FOR UPDATE"],
        "INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2": ["INSERT", "UPDATE"],
    }
    assert {text: sql.statements(query(text)) for text in expected} == expected
    arguments = {"query": "SELECT ?", "params": ["a b"], "database": "app", "description": "Count them", "limit": 5}
    assert sql.statements(Call("run", arguments)) == ["SELECT"]


def test_rules_get_nothing_where_anything_is_in_doubt():
    texts = [
        *("", ";", "-- only a note", "SELECT FROM FROM", "SELECT 'a", "SELECT 1; VACUUM", "SELECT 1 \\g |cat"),
        *("SELECT 1 /*! , sleep(9) */", "SELECT 1 --1; DROP TABLE t", "SELECT 1 -- a\r; DROP TABLE t"),
        *("SELECT $$;DROP TABLE t;$$", "SELECT a['];DROP TABLE t;--']", r"SELECT '\'; DROP TABLE t; --'"),
        *("SELECT 1 DELETE FROM t", "SELECT 1 SHUTDOWN", "SELECT 1DELETE FROM t", "SELECT '{{ a }}'"),
        *("SELECT mine()", "SELECT mine.lower(a)", "SELECT nextval('s')", "SELECT s.nextval", "SELECT @a := 1"),
    ]
    assert [text for text in texts if sql.statements(query(text)) is not None] == []
    calls = [
        Call("run", {"order": "A-1"}),
        Call("Bash", {"command": "SELECT 1 > notes"}),
        Call("run", {"sql": "SELECT 1", "input": "purge_all"}),
        Call("run", {"sql": "SELECT 1", "query": 17}),
        Call("run", {"sql": "SELECT 1", "comment": "DROP TABLE t"}),
        Call("run", {"sql": "SELECT 1", "params": {"query": "vacuum"}}),
        Call("run", {"description": "SELECT 1", "database": "app"}),
        Call("run", {"sql": "SELECT 1", "database": "app"}, {"properties": {"database": {}}}),
    ]
    assert [call.arguments for call in calls if sql.statements(call) is not None] == []


def test_what_rules_take_for_a_select_only_reads_in_sqlite():
    parts = [*"'\"`[];\\\n\r#", "--", "-- ", "/*", "*/", "$$", "$a(", ")", " a ", ",", "; DELETE FROM t;"]
    chance = random.Random(1)
    reads = 0
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1)")
        for _ in range(250):
            text = "SELECT 1 " + "".join(chance.choices(parts, k=chance.randint(1, 6)))
            if set(sql.statements(query(text)) or ["unknown"]) == {"SELECT"}:
                reads += 1
                with suppress(sqlite3.Error):
                    database.executescript(text)
                assert database.total_changes == 1, text
    assert reads > 5


def test_sql_stays_out_of_the_log(caplog):
    with caplog.at_level(logging.DEBUG):
        list(find(query("ALTER ROLE r PASSWORD 'hunter2'; SELECT json_extract(a, '$$[hunter2')")))
    assert not caplog.records


def test_huge_sql_does_not_pass_in_silence():
    for text in ("SELECT " + "a + " * 10_000 + "1", "SELECT 1;" * 100_000):
        assert sql.statements(query(text)) is None
        with pytest.raises(CannotCheck):
            list(find(query(text)))
    assert warned(query("DELETE FROM t WHERE " + "(" * 500 + "1" + ")" * 500))


def test_filter_that_leaves_nothing_out_is_warned_of():
    everything = [{}, [], "", "*", "1=1", {"_id": {"$exists": True}}, {"$or": [{"a": 1}, {}]}, {"match_all": {}}]
    some = [{"a": 1}, {"id": {"$gt": 5}}, "id = 4", "status:old", [{"a": ""}], None]
    for condition in everything + some:
        found = list(filters.find(Call("deleteMany", {"filter": condition})))
        assert bool(found) == (condition in everything), condition
    assert not list(filters.find(Call("find", {"filter": {}})))
