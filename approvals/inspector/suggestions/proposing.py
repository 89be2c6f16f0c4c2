"""Turns patterns into rules, and keeps those that the real rules engine finds harmless on the stored calls."""

import glob
import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from approvals.inspector import rule_simulation, stored_calls
from approvals.inspector.stored_calls import StoredCall
from approvals.inspector.suggestions.patterns import MIN_APPROVALS, Pattern, patterns
from approvals.inspector.suggestions.writing import as_toml
from approvals.models.terms import DAY_SECONDS, Terms
from approvals.rules import budgets, format, rulebook
from approvals.rules.format import Rule
from approvals.rules.rulebook import Rulebook
from sayso import DecisionSource, FeedbackResult, InvalidRequest

MAX_SUGGESTIONS = 20


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`saved` of the `asked` calls to its tool would have needed nobody. `free` are arguments that it leaves open.

    `kept` counts the calls to its tool that were rejected, edited, answered or warned. It allows none of them.
    """

    keys: dict[str, Any]
    before: str
    saved: int
    asked: int
    kept: int
    free: list[str]

    @property
    def text(self) -> str:
        return as_toml(self.keys)

    @property
    def id(self) -> str:
        """It changes with the rule, so an admin never opens another than the one that they read."""
        return hashlib.sha256(ascii([self.keys, self.before]).encode()).hexdigest()[:16]


def suggestions() -> list[Suggestion]:
    """Those that would have saved the most come first."""
    book = rulebook.current()
    by_tool: defaultdict[str, list[StoredCall]] = defaultdict(list)
    for each in stored_calls.latest():
        # A rule's patterns match in any letter case.
        by_tool[each.call.tool.casefold()].append(each)
    names = {rule.name.casefold() for rule in book.rules}
    found = [each for calls in by_tool.values() for each in _for_tool(book, calls, names)]
    return sorted(found, key=lambda each: each.saved, reverse=True)[:MAX_SUGGESTIONS]


def _for_tool(book: Rulebook, calls: Sequence[StoredCall], names: set[str]) -> Iterator[Suggestion]:
    groups: defaultdict[tuple[str, str, str], list[StoredCall]] = defaultdict(list)
    for each in filter(_was_approved_as_it_was, calls):
        ruling = each.ruling(book, budgets.nothing_spent)
        if ruling.effect == "review" and _is_plain(ruling.terms) and not ruling.over_budget:
            groups[each.run.owner_name, each.call.path[-1], ruling.rule].append(each)
    for (owner, agent, before), approved in groups.items():
        refused = [each for each in calls if _was_refused(each) and not _is_warned(each)]
        for pattern in patterns(approved, refused):
            keys = _keys(pattern, owner, agent, names, next((each for each in book.rules if each.name == before), None))
            if suggestion := _tried(book, keys, before, calls, pattern):
                names.add(keys["name"].casefold())
                yield suggestion


def _is_plain(terms: Terms) -> bool:
    """Whoever asked for a group, a quorum or four eyes, or forbade standing approvals, wants a person."""
    return not (terms.groups or terms.four_eyes or terms.approvals > 1) and terms.remember_seconds > 0


def _was_asked(stored: StoredCall) -> bool:
    row = stored.row
    return row is not None and row.source != DecisionSource.RULE and row.standing_uid is None


def _was_approved_as_it_was(stored: StoredCall) -> bool:
    """By someone who looked at it."""
    is_approved = stored.row is not None and stored.row.result == FeedbackResult.APPROVED
    has_findings = stored.call.examination is not None
    return is_approved and has_findings and _was_asked(stored) and not (_was_refused(stored) or _is_warned(stored))


def _was_refused(stored: StoredCall) -> bool:
    row = stored.row
    if row is None:
        return False
    has_not_run = row.source == DecisionSource.REVIEWER and row.result != FeedbackResult.APPROVED
    return has_not_run or row.original_arguments is not None


def _is_warned(stored: StoredCall) -> bool:
    return stored.row is not None and stored.row.is_warned and stored.row.original_arguments is None


def _keys(pattern: Pattern, owner: str, agent: str, names: set[str], before: Rule | None) -> dict[str, Any]:
    tool = pattern.calls[0].call.tool
    # Within the next rule's own condition, it cannot take a call from any rule after that one.
    within = [f"({before.when})"] if before and before.when else []
    keys: dict[str, Any] = {
        "name": _unused_name(f"{tool}: {pattern.label or 'as usually approved'}", names),
        "tool": glob.escape(tool),
        "agent": glob.escape(agent),
        "owner": glob.escape(owner),
        "when": " && ".join([*within, *pattern.clauses]),
        "effect": "allow",
    }
    if pattern.money and pattern.money.isidentifier():
        limit = _most_in_a_day(pattern.calls, pattern.money)
        keys["budget"] = {"sum": f"args.{pattern.money}", "limit": limit, "seconds": DAY_SECONDS}
    return keys


def _unused_name(wanted: str, names: set[str]) -> str:
    name, number = wanted, 1
    while name.casefold() in names:
        number += 1
        name = f"{wanted} ({number})"
    return name


def _most_in_a_day(calls: Sequence[StoredCall], name: str) -> int:
    most = total = Decimal()
    oldest = 0
    for each in calls:
        total += Decimal(str(each.call.arguments[name]))
        while calls[oldest].at <= each.at - timedelta(seconds=DAY_SECONDS):
            total -= Decimal(str(calls[oldest].call.arguments[name]))
            oldest += 1
        most = max(most, total)
    return math.ceil(most)


def _tried(
    book: Rulebook, keys: dict[str, Any], before: str, calls: Sequence[StoredCall], pattern: Pattern
) -> Suggestion | None:
    try:
        [rule] = format.read(as_toml(keys))
    except InvalidRequest:  # An agent chose these names, and a rule cannot have every name.
        return None
    alone = Rulebook(0, [rule])
    doubted = [each.with_findings_for(alone) for each in calls if _was_refused(each) or _is_warned(each)]
    # With its budget empty, since a call must not count as kept out merely because it came late in a day.
    if any(each.ruling(alone, budgets.nothing_spent).rule for each in doubted):
        return None
    place = next((index for index, each in enumerate(book.rules) if each.name == before), len(book.rules))
    draft = Rulebook(0, [*book.rules[:place], rule, *book.rules[place:]])
    asked = [each for each in calls if _was_asked(each)]
    saved = sum(each.rule == rule.name for each in rule_simulation.rulings(draft, asked))
    if saved < MIN_APPROVALS:
        return None
    return Suggestion(keys, before, saved, len(asked), len(doubted), pattern.free)
