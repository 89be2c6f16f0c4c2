"""Parses one statement with sqlglot, and reads its tree. Importing this is slow."""

import logging
from contextvars import ContextVar

from sqlglot import Dialect, exp

from approvals.findings.call import Call

DIALECTS = ("postgres", "mysql", "sqlite", "tsql", "snowflake", "bigquery", "duckdb")
MAX_NODES = 5000
"""Those made while backtracking count too, so this bounds the time of a parse."""

# SQL Server needs no semicolon, so `SELECT 1 DELETE FROM t` is two statements. sqlglot takes DELETE for an alias.
STATEMENT_WORDS = (
    "alter|backup|begin|checkpoint|commit|create|dbcc|deallocate|declare|delete|deny|drop|exec|execute|grant|insert"
    "|kill|merge|reconfigure|restore|revert|revoke|rollback|setuser|shutdown|truncate|update|updatetext|use|waitfor"
    "|writetext"
)
_NO_NAMES = frozenset(STATEMENT_WORDS.split("|"))
_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
_OTHERS = (
    *(exp.Create, exp.Drop, exp.Alter, exp.TruncateTable, exp.Grant, exp.Revoke, exp.Comment, exp.Copy, exp.Analyze),
    *(exp.Transaction, exp.Commit, exp.Rollback, exp.Set, exp.Use, exp.Show, exp.Describe, exp.Pragma),
)

# sqlglot's warnings quote the SQL. A hosted agent may use sqlglot too, and keeps its own.
_is_parsing = ContextVar("is_parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda record: not _is_parsing.get())
# Loaded now, so that no call's time goes on it later.
_DIALECTS = [Dialect.get_or_raise(name) for name in DIALECTS]


def parse(text: str, call: Call) -> exp.Expr | None:
    """By the first dialect that understands all of it."""
    for dialect in _DIALECTS:
        call.check_time()
        parsing = _is_parsing.set(True)
        try:
            [tree] = dialect.parser(max_nodes=MAX_NODES).parse(dialect.tokenize(text), text)
        except Exception:  # noqa: S112 - odd text makes sqlglot raise errors of many kinds, which quote it.
            continue
        finally:
            _is_parsing.reset(parsing)
        if isinstance(tree, (exp.Query, exp.Values, *_WRITES, *_OTHERS)) and not any(map(_is_misread, tree.walk())):
            return tree
    return None


def _is_misread(node: exp.Expr) -> bool:
    if isinstance(node, exp.Identifier):
        return not node.quoted and node.name.lower() in _NO_NAMES
    return isinstance(node, exp.Command)


def kinds(tree: exp.Expr, first_word: str) -> list[str]:
    """The statement's own kind comes first. A subquery is part of its statement."""
    found = [first_word]
    if isinstance(tree, exp.Query | exp.Values):
        found = ["SELECT"]
        if tree.find(exp.Lock):
            found = ["SELECT FOR UPDATE"]
        if tree.find(exp.Into):
            found = ["SELECT INTO"]
    elif isinstance(tree, _WRITES):
        found = [tree.key.upper()]
    for node in tree.walk():
        if node is not tree and isinstance(node, (*_WRITES, *_OTHERS)):
            found.append(node.key.upper())
        elif isinstance(node, exp.OnConflict) and node.expressions:
            found.append("UPDATE")
    if isinstance(tree, exp.Insert) and (tree.args.get("overwrite") or tree.args.get("alternative") == "REPLACE"):
        found.append("DELETE")
    return found


def tables(tree: exp.Expr) -> list[str]:
    """Each once."""
    own_names = {each.alias for each in tree.find_all(exp.CTE)}
    names = (".".join(filter(None, (each.catalog, each.db, each.name))) for each in tree.find_all(exp.Table, bfs=False))
    return [name for name in dict.fromkeys(names) if name and name not in own_names]


def unknown_functions(tree: exp.Expr) -> list[str]:
    """Those that sqlglot knows from no dialect, in lower case."""
    found = tree.find_all(exp.Anonymous, exp.AnonymousAggFunc)
    return [each.name.lower() for each in found]
