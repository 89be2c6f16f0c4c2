"""Turns patterns into rules, and keeps those that the real rules engine finds harmless on the stored calls."""

import glob
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from approvals.inspector import rule_simulation, stored_calls
from approvals.inspector.stored_calls import StoredCall
from approvals.inspector.suggestions.patterns import MIN_APPROVALS, Pattern, patterns
from approvals.inspector.suggestions.writing import Suggestion, as_toml
from approvals.models.terms import DAY_SECONDS, Terms
from approvals.rules import budgets, format, rulebook
from approvals.rules.format import Rule
from approvals.rules.rulebook import Rulebook
from sayso import DecisionSource, FeedbackResult, InvalidRequest

MAX_SUGGESTIONS = 20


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
    tool = calls[0].call.tool
    # A new rule would take the calls that an admin's budget is there to stop.
    if any(rule.budget and rule.patterns[0].match(tool) for rule in book.rules):
        return
    groups: defaultdict[tuple[str, str, str], list[StoredCall]] = defaultdict(list)
    for each in filter(_was_approved_as_it_was, calls):
        ruling = each.ruling(book, budgets.nothing_spent)
        if ruling.effect == "review" and _is_plain(ruling.terms):
            groups[each.run.owner_name, each.call.path[-1], ruling.rule].append(each)
    doubted = stored_calls.doubted(tool) if any(len(each) >= MIN_APPROVALS for each in groups.values()) else []
    refused = [each for each in doubted if not _is_warned(each)]
    for (owner, agent, rule_name), approved in groups.items():
        before = next((each for each in book.rules if each.name == rule_name), None)
        # That rule took them for an outer agent. Under another, this agent's calls may be a later rule's.
        if before and not before.patterns[1].match(agent):
            continue
        for pattern in patterns(approved, refused):
            keys = _keys(pattern, owner, agent, names, before)
            if suggestion := _tried(book, keys, rule_name, calls, doubted, pattern):
                names.add(keys["name"].casefold())
                yield suggestion


def _is_plain(terms: Terms) -> bool:
    """Whoever asked for a group, a quorum or four eyes, or forbade standing approvals, wants a person."""
    return not (terms.groups or terms.four_eyes or terms.approvals > 1) and terms.longest_standing_seconds > 0


def _was_asked(stored: StoredCall) -> bool:
    row = stored.row
    return row is not None and row.source != DecisionSource.RULE and row.standing_uid is None


def _was_approved_as_it_was(stored: StoredCall) -> bool:
    """By someone who looked at it."""
    row = stored.row
    if row is None or row.examination is None or row.is_warned:
        return False
    return _was_asked(stored) and row.result == FeedbackResult.APPROVED and row.original_arguments is None


def _is_warned(stored: StoredCall) -> bool:
    """As its agent made it."""
    return stored.row is not None and stored.row.is_warned and stored.row.original_arguments is None


def _keys(pattern: Pattern, owner: str, agent: str, names: set[str], before: Rule | None) -> dict[str, Any]:
    tool = pattern.calls[0].call.tool
    # Within the next rule's own condition, it cannot take a call from any rule after that one.
    within = [f"({before.when})"] if before and before.when else []
    keys: dict[str, Any] = {
        "name": _unused_name(f"{tool}: {pattern.label}", names),
        "tool": glob.escape(tool),
        "agent": glob.escape(agent),
        "owner": glob.escape(owner),
        "when": " && ".join([*within, *pattern.clauses]),
        "effect": "allow",
    }
    if pattern.money:
        limit = _most_in_a_day(pattern.calls, pattern.money)
        keys["budget"] = {"sum": f"args.{pattern.money}", "limit": limit, "seconds": DAY_SECONDS}
    elif len(pattern.free) == len(pattern.calls[0].call.arguments):
        keys["budget"] = {"limit": _most_in_a_day(pattern.calls, None), "seconds": DAY_SECONDS}
    return keys


def _unused_name(wanted: str, names: set[str]) -> str:
    name, number = wanted, 1
    while name.casefold() in names:
        number += 1
        name = f"{wanted} ({number})"
    return name


def _most_in_a_day(calls: Sequence[StoredCall], name: str | None) -> int:
    """Of an argument's sum or, with no name, of calls."""
    amounts = [Decimal(str(each.call.arguments[name] if name else 1)) for each in calls]
    most = total = Decimal()
    oldest = 0
    for each, amount in zip(calls, amounts, strict=True):
        total += amount
        while calls[oldest].at <= each.at - timedelta(seconds=DAY_SECONDS):
            total -= amounts[oldest]
            oldest += 1
        most = max(most, total)
    return math.ceil(most)


def _tried(
    book: Rulebook,
    keys: dict[str, Any],
    before: str,
    calls: Sequence[StoredCall],
    doubted: Sequence[StoredCall],
    pattern: Pattern,
) -> Suggestion | None:
    try:
        [rule] = format.read(as_toml(keys))
    except InvalidRequest:  # An agent chose these names, and a rule cannot have every name.
        return None
    alone = Rulebook(0, [rule])
    # With its budget empty, since a call must not count as kept out merely because it came late in a day.
    if any(each.with_findings_for(alone).ruling(alone, budgets.nothing_spent).rule for each in doubted):
        return None
    place = next((index for index, each in enumerate(book.rules) if each.name == before), len(book.rules))
    draft = Rulebook(0, [*book.rules[:place], rule, *book.rules[place:]])
    asked = [each for each in calls if _was_asked(each)]
    saved = sum(each.rule == rule.name for each in rule_simulation.rulings(draft, asked))
    if saved < MIN_APPROVALS:
        return None
    return Suggestion(keys, before, saved, len(asked), len(doubted), pattern.free)
