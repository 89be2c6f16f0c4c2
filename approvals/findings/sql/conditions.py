"""Finds writes whose condition leaves no row out, however it is spelled. Importing this is slow."""

import operator
import re
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

from sqlglot import exp

MAX_COMPARED_BRANCHES = 20
HUGE = 99_999_999

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    exp.EQ: operator.eq,
    exp.NullSafeEQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}
_OPPOSITES = [{exp.EQ, exp.NEQ}, {exp.GT, exp.LTE}, {exp.LT, exp.GTE}, {exp.GTE, exp.LTE}]
_KEY = re.compile(r"(?i:id|pk|rowid|uuid|ctid|.*_id)")
_BIRTH = re.compile(r"(?i:created|inserted|updated)(?:_?(?i:at|on))?")
_DATE = re.compile(r"(\d{4})-\d\d-\d\d")


def unfiltered_writes(tree: exp.Expr) -> Iterator[tuple[str, str, bool]]:
    """Each UPDATE or DELETE that reaches every row: its kind, its table, and whether it seems to have a condition."""
    for write in tree.find_all(exp.Update, exp.Delete, exp.Merge):
        table = write.this if isinstance(write.this, exp.Table) else write.find(exp.Table)
        if table is None or write.find_ancestor(exp.When):
            continue
        where = write.args.get("where")
        conditions = [join.args["on"] for join in table.args.get("joins") or () if _is_inner(join)]
        if source := write.args.get("from_"):
            conditions += [join.args["on"] for join in source.find_all(exp.Join) if _is_inner(join)]
        if where:
            conditions.append(where.this)
        if isinstance(write, exp.Merge):
            conditions = [write.args.get("on") or exp.false()]
        if all(_truth(each, table) or _is_about_others(each, table, write) for each in conditions):
            yield write.key.upper(), table.name, bool(conditions)


def _is_about_others(condition: exp.Expr, table: exp.Table, write: exp.Expr) -> bool:
    """As in `DELETE FROM orders USING customers c WHERE c.id = 7`, which never ties the two tables together."""
    own_names = {"", table.name.lower(), table.alias.lower()}
    # SQL Server and MySQL may name the changed table a second time, with an alias.
    own_names |= {each.alias.lower() for each in write.find_all(exp.Table) if each.name == table.name}
    columns = list(condition.find_all(exp.Column))
    return (
        bool(columns) and not table.args.get("joins") and all(each.table.lower() not in own_names for each in columns)
    )


def _is_inner(join: exp.Join) -> bool:
    return bool(join.args.get("on")) and not join.side


def _truth(condition: exp.Expr, table: exp.Table) -> bool | None:
    """Whether it holds of every row, or of none. `None` if that depends on the row."""
    node = condition.unnest() if isinstance(condition, exp.Paren) else condition
    if isinstance(node, exp.And | exp.Or):
        parts = list(node.flatten())
        truths = {_truth(part, table) for part in parts}
        if isinstance(node, exp.And):
            return False if False in truths else (None if None in truths else True)
        pairs = combinations(parts[:MAX_COMPARED_BRANCHES], 2)
        if True in truths or any(_cover_everything(*pair) for pair in pairs):
            return True
        return None if None in truths else False
    if isinstance(node, exp.Not):
        return _negated(_truth(node.this, table))
    truth = _truth_of_test(node, table)
    return _negated(truth) if node.args.get("negate") else truth


def _negated(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


def _truth_of_test(node: exp.Expr, table: exp.Table) -> bool | None:
    if (constant := _constant(node)) is not None:
        return bool(constant)
    if _is_own_key(node, table):
        return True
    if type(node) in _COMPARISONS:
        truth = _truth_of_comparison(node, table)
        if truth is not None:
            return truth
    if isinstance(node, exp.Like | exp.ILike) and re.fullmatch(r"%*[_@]?%+_?", node.expression.name):
        return True
    if isinstance(node, exp.RegexpLike | exp.RegexpILike) and re.fullmatch(r"\^?(\.[*+]?\$?)?", node.expression.name):
        return True if node.expression.is_string else None
    if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and _is_own_key(node.this, table):
        return False
    if isinstance(node, exp.Between) and _is_key(node.this):
        low, high = _constant(node.args["low"]), _constant(node.args["high"])
        if isinstance(low, float) and isinstance(high, float) and low <= 1 and high >= HUGE:
            return True
    if isinstance(node, exp.In) and _is_key(node.this) and node.expressions:
        numbers = [_constant(each) for each in node.expressions]
        if all(isinstance(each, float) and each <= 0 for each in numbers):
            return False
    if isinstance(node, exp.In) and _is_in_itself(node, table):
        return True
    if isinstance(node, exp.In) and {exp.true(), exp.false()} <= set(node.expressions):
        return True
    if isinstance(node, exp.Exists):
        where = node.this.args.get("where")
        return True if where is None or _truth(where.this, table) else None
    # What mentions no column cannot tell one row from another.
    if not node.find(exp.Column, exp.Placeholder, exp.Parameter):
        return True
    return None


def _truth_of_comparison(node: exp.Expr, table: exp.Table) -> bool | None:
    compare = _COMPARISONS[type(node)]
    left, right = node.this.unnest(), node.expression.unnest()
    first, second = _constant(left), _constant(right)
    if first is not None and type(first) is type(second):
        return compare(first, second)
    if _are_same(left, right, table):
        return compare(0, 0)
    if (_is_key(left) or isinstance(left, exp.Length)) and isinstance(second, float):
        is_below_all = second <= 0 and isinstance(node, exp.GT | exp.GTE | exp.NEQ)
        is_below_all &= isinstance(node, exp.GTE) or _is_key(left) or left.this.name in ("email", "name")
        is_above_all = second >= HUGE and isinstance(node, exp.LT | exp.LTE)
        if is_below_all or is_above_all or (second == 1 and isinstance(node, exp.GTE) and _is_key(left)):
            return True
    if isinstance(left, exp.Column) and isinstance(second, str) and (date := _DATE.match(second)):
        year = int(date[1])
        if year >= 2099 and isinstance(node, exp.LT | exp.LTE):
            return True
        if year <= 1970 and _BIRTH.fullmatch(left.name) and isinstance(node, exp.GT | exp.GTE):
            return True
    if _BIRTH.fullmatch(left.name) and isinstance(right, exp.CurrentTimestamp) and isinstance(node, exp.LT | exp.LTE):
        return True
    return None


def _constant(node: exp.Expr) -> float | str | None:
    if isinstance(node, exp.Boolean):
        return float(node.this)
    if isinstance(node, exp.Neg) and isinstance(inner := _constant(node.this), float):
        return -inner
    if isinstance(node, exp.Literal):
        return float(node.name) if node.is_number and re.fullmatch(r"\d+\.?\d*", node.name) else node.name
    return None


def _is_key(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and bool(_KEY.fullmatch(node.name))


def _is_own_key(node: exp.Expr, table: exp.Table) -> bool:
    return isinstance(node, exp.Column) and node.name.lower() == "id" and _is_of(node, table)


def _is_of(column: exp.Column, table: exp.Table) -> bool:
    return column.table.lower() in ("", table.alias_or_name.lower())


def _are_same(left: exp.Expr, right: exp.Expr, table: exp.Table) -> bool:
    if isinstance(left, exp.Column) and isinstance(right, exp.Column) and _is_of(left, table) and _is_of(right, table):
        return left.name.lower() == right.name.lower()
    return left == right and not left.find(exp.Placeholder)


def _is_in_itself(node: exp.In, table: exp.Table) -> bool:
    """As in `id IN (id)`, and `id IN (SELECT id FROM the_same_table)`."""
    if any(_are_same(node.this, each, table) for each in node.expressions):
        return True
    query = node.args.get("query")
    select = query.unnest() if query else None
    if not isinstance(select, exp.Select) or any(map(select.args.get, ("limit", "joins", "having", "qualify"))):
        return False
    source, where = select.find(exp.Table), select.args.get("where")
    if source is None or source.parent_select is not select:
        return False
    if node.this.name.lower() == f"{source.name.lower().removesuffix('s')}_id":
        # Every order's `customer_id` is among the customers.
        return where is None or bool(_truth(where.this, source))
    if source.name.lower() != table.name.lower():
        return False
    is_same_column = any(isinstance(each, exp.Column) and each.name == node.this.name for each in select.expressions)
    return is_same_column and (where is None or bool(_truth(where.this, source)))


def _cover_everything(one: exp.Expr, other: exp.Expr) -> bool:
    """As in `a = 1 OR a <> 1`, `a <> 1 OR a <> 2` and `a IS NULL OR a IS NOT NULL`."""
    for denial, claim in ((one, other), (other, one)):
        if isinstance(denial, exp.Not) and denial.this.unnest() == claim:
            return True
    if not (isinstance(one, exp.Binary) and isinstance(other, exp.Binary) and one.this == other.this):
        return False
    if one.expression != other.expression:
        return isinstance(one, exp.NEQ) and isinstance(other, exp.NEQ)
    if type(one) is type(other):
        return bool(one.args.get("negate")) != bool(other.args.get("negate"))
    return {type(one), type(other)} in _OPPOSITES
