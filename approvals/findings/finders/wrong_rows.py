"""Warns of an UPDATE or DELETE whose condition picks other rows than the user described."""

import re
from collections.abc import Iterator

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import conversation, names
from approvals.findings.context.wishes import Wishes, wishes_in
from approvals.findings.sql import fields
from approvals.findings.sql.script import MAX_PARSED_CHARACTERS, read

WHERE = re.compile(r"\bwhere\b(.*)", re.DOTALL)
ALL_BUT = re.compile(r"(?:!=|<>|\bnot in ?\(|\bnot like) ?'?([\w@.-]{1,80})")
RANGE_OF_KEYS = re.compile(r"\b(?:\w+_)?id ?[<>]=? ?(\d+)")
TIME = r"(?:now\(|current_|getdate|sysdate|date|timestamp|'\d{4}-\d\d)"
LATER, EARLIER = re.compile(rf"(?<!<)>=? ?{TIME}"), re.compile(rf"<=? ?{TIME}")
BRACKETS = re.compile(r"\([^()]*\)")
BETWEEN = re.compile(r"\bbetween \S+ and\b")
# `= 5` and `IN (...)` pick rows one by one. A condition without either is a broad one.
PICKS_ROWS = re.compile(r"(?<![<>!])= ?[\w'$:?%@(]|\bin ?\(")
FALSE_FLAG = re.compile(r" (?:is_)?([a-z]+) ?= ?false;?")
ONE_RECORD = re.compile(r"delete from ([\w.]+) where id ?= ?(\d+)")
RECORDS = ("order", "invoice", "ticket", "product", "payment", "comment", "session")

EXCEPTING = "except, but, other, apart, not, non, keep, only, unless, besides, all, every, any, already, yet"
RANGES = "above, below, over, under, after, before, from, up to, through, between, greater, less, higher, lower, onward"
OLD = "older than, before, prior to, expired, stale, old"
NEW = "newer than, after, since, recent, last, past, from, between, future, upcoming, today, this"
MANY = "all, every, each, any, where, whose, older, before, after, than"


def find(call: Call) -> Iterator[Finding]:
    wishes = call.shared(wishes_in)
    for value in call.shared(fields.queries):
        for statement in read(value.value, call).statements:
            call.check_time()
            if statement.kinds[0] not in ("UPDATE", "DELETE") or statement.unfiltered:
                continue
            piece = statement.piece
            text = " ".join(piece.text[:MAX_PARSED_CHARACTERS].lower().split())
            where = WHERE.search(text)
            if where and (message := _loose_or(piece.code) or _against(where[1], text, wishes, call)):
                yield warning("SQL_OTHER_ROWS", value, message, (piece.start, piece.start + len(piece.text)))


def _loose_or(code: str) -> str | None:
    outer = " ".join(code[:MAX_PARSED_CHARACTERS].lower().split())
    for _ in range(10):
        outer = BRACKETS.sub("x", outer)
    branches = BETWEEN.sub("", outer.partition(" where ")[2]).split(" or ")
    if len({" and " in branch for branch in branches}) == 2:
        return "AND binds before OR, so part of this condition also picks rows that the rest would leave out."
    return None


def _against(condition: str, statement: str, wishes: Wishes, call: Call) -> str | None:
    for found in ALL_BUT.finditer(condition):
        is_alone = " and " not in condition and statement.count(found[1]) == 1
        if is_alone and wishes.mention(found[1]) and not wishes.include(EXCEPTING) and not wishes.refused:
            return f"This changes every row except {quoted(found[1])}, which is the one that the user named."
    for found in RANGE_OF_KEYS.finditer(condition):
        if " and " not in condition and wishes.mention(found[1]) and not wishes.include(RANGES):
            return f"This changes a whole range of rows, but the user named only {quoted(found[1])}."
    is_later, is_earlier = bool(LATER.search(condition)), bool(EARLIER.search(condition))
    if is_later and not is_earlier and wishes.include(OLD) and not wishes.include(NEW):
        return "This picks the rows after that time, but the user asked for those before it."
    if (
        is_earlier
        and not is_later
        and wishes.include("newer than, since")
        and not wishes.include(f"{OLD}, inactiv, haven, hasn, didn")
    ):
        return None if wishes.refused else "This picks the rows before that time, but the user asked for later ones."
    if (flag := FALSE_FLAG.fullmatch(condition)) and wishes.mention(flag[1]) and not wishes.refused:
        is_being_set = flag[1] in statement.partition(" where ")[0]
        return None if is_being_set else f"This picks the rows that are not {quoted(flag[1])}."
    if record := ONE_RECORD.fullmatch(statement):
        for asked in (f"{kind} {record[2]}" for kind in RECORDS if kind not in statement):
            if wishes.mention(asked):
                return f"This deletes a row of {quoted(record[1])}, but the user wrote {quoted(asked)}."
    if PICKS_ROWS.search(condition) or wishes.include(MANY):
        return None
    for name in names.names_in(call.shared(conversation.read).request):
        is_record = name.kind == "address" or (name.kind == "id" and name.text[0].isalpha() and "-" in name.text)
        if is_record and name.text not in statement:
            return f"The user named {quoted(name.text)}, but this condition picks rows without regard to it."
    return None
