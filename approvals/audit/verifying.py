"""Checks the chain, and that the stored calls, decisions and rules are those that it speaks of."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import TextField
from django.db.models.functions import Cast

from approvals.audit import audit_log
from approvals.models import AuditAction, AuditEntry, Decision, Feedback, RuleSet
from sayso import SaysoError, exactjson
from sayso.feedback import APPROVING


class Broken(SaysoError):
    """The log is not as it was written."""

    code = "AUDIT_BROKEN"


@dataclass(frozen=True, slots=True)
class Head:
    """The last entry. Its hash stands for all of the log up to it."""

    number: int = 0
    hash: str = audit_log.START

    def __str__(self) -> str:
        return f"{self.number}:{self.hash}"


@dataclass(slots=True)
class _Claims:
    """What the chain says of rows elsewhere: each digest, with the number of the latest entry that gave it."""

    calls: dict[UUID, dict[str, tuple[int, str]]] = field(default_factory=dict)
    # A list, since a reviewer whose approval was voided may approve the same version again.
    decisions: defaultdict[UUID, dict[tuple[str, str, int, str], list[int]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    responses: set[tuple[UUID, str, str, str]] = field(default_factory=set)
    rules: dict[int, tuple[int, str]] = field(default_factory=dict)

    def note(self, number: int, action: str, actor: str, pause: UUID | None, details: dict[str, Any]) -> None:
        if action == AuditAction.RULES_CHANGED:
            self.rules[details["version"]] = (number, details["sha256"])
        elif pause and action == AuditAction.ERASED:
            self.calls.pop(pause, None)
            self.decisions.pop(pause, None)
        elif pause:
            if action == AuditAction.DECIDED:
                decision = (details["call"], actor, details["version"], details["result"])
                self.decisions[pause].setdefault(decision, []).append(number)
                if "digest" in details:
                    self.responses.add((pause, details["call"], actor, details["digest"]))
            for call_id, digest in details.get("callDigests", {}).items():
                self.calls.setdefault(pause, {})[call_id] = (number, digest)


def verify(kept: Head | None = None) -> Head:
    """Raises `Broken`, naming the first entry that is wrong. `kept` is a head from earlier, which must still be there.

    Call it in a transaction that sees one state of the store.
    """
    head, claims = Head(), _Claims()
    for number, stored, at, action, actor, run, pause, details in _entries():
        if number != head.number + 1:
            raise Broken(f"Entry {head.number + 1} was removed or moved: after {head.number} comes {number}.")
        try:
            uids = [each and UUID(each) for each in (run, pause)]
            found = audit_log.link(head.hash, number, _moment(at), action, actor, uids[0], uids[1], details)
        except (TypeError, ValueError):
            found = ""
        if found != stored:
            raise Broken(f"Entry {number} was changed or moved: its hash does not follow from the one before.")
        head = Head(number, stored)
        if kept and kept.number == number and kept != head:
            raise Broken(f"Entry {number} is not the one that was kept: the log was rewritten at or before it.")
        claims.note(number, action, actor, uids[1], exactjson.loads(details))
    if kept and kept.number > head.number:
        raise Broken(
            f"Entry {head.number + 1} was removed: the log ends at {head.number}, and once reached {kept.number}."
        )
    checks = (_changed_calls, _changed_decisions, _changed_responses, _changed_rules)
    if faults := [fault for check in checks for fault in check(claims)]:
        raise Broken(min(faults, key=lambda fault: fault[0])[1])
    return head


def _text(column: str) -> Cast:
    """As it is stored, so that a value which no longer parses is a finding and not a crash."""
    return Cast(column, TextField())


def _entries() -> Iterator[tuple[Any, ...]]:
    columns = (_text("at"), "action", "actor", _text("run_uid"), _text("interruption_uid"), _text("details"))
    return AuditEntry.objects.order_by("pk").values_list("pk", "hash", *columns).iterator()


def _moment(stored: str) -> datetime:
    moment = datetime.fromisoformat(stored)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _changed_calls(claims: _Claims) -> Iterator[tuple[float, str]]:
    columns = ("interruption__uid", "interruption__thread__salt", "call_id", "name", _text("arguments"))
    for pause, salt, call_id, name, arguments in Feedback.objects.values_list(*columns).iterator():
        if (said := claims.calls.get(pause, {}).pop(call_id, None)) is None:
            yield (
                float("inf"),
                f"Interruption {pause} has a call that is in no entry: entries were removed from the end.",
            )
            continue
        try:
            is_same = audit_log.call_digest(salt, name, exactjson.loads(arguments)) == said[1]
        except ValueError:
            is_same = False
        if not is_same:
            yield said[0], f"Entry {said[0]} is about another call than interruption {pause} now holds."
    for pause, missing in claims.calls.items():
        for number, _ in missing.values():
            yield number, f"Entry {number} is about a call of interruption {pause}, which is gone and was not erased."


def _changed_decisions(claims: _Claims) -> Iterator[tuple[float, str]]:
    results = Feedback.objects.exclude(result="").values_list("interruption__uid", "call_id", "decided_by", "result")
    for pause, call_id, by, result in results.iterator():
        said = {key[3] for key in claims.decisions[pause] if key[:2] == (call_id, by or "")}
        # The approval that completes an edit's quorum makes the call EDITED.
        if said.isdisjoint(APPROVING if result in APPROVING else [result]):
            yield float("inf"), f"Interruption {pause} has a result that is in no entry."
    columns = ("feedback__interruption__uid", "feedback__call_id", "by", "version", "result")
    for pause, call_id, by, version, result in Decision.objects.values_list(*columns).iterator():
        if numbers := claims.decisions[pause].get((call_id, by, version, result)):
            numbers.pop()
        else:
            yield float("inf"), f"Interruption {pause} has a decision that is in no entry."
    for pause, left in claims.decisions.items():
        for number in (numbers[0] for key, numbers in left.items() if key[1] and numbers):
            yield number, f"Entry {number} is of a decision that interruption {pause} no longer holds as it was made."


def _changed_responses(claims: _Claims) -> Iterator[tuple[float, str]]:
    call = ("interruption__uid", "interruption__thread__salt", "call_id")
    final = Feedback.objects.filter(result="ANSWERED").values_list(*call, "decided_by", _text("response"))
    given = Decision.objects.filter(result="ANSWERED")
    given_rows = given.values_list(*(f"feedback__{name}" for name in call), "by", _text("response"))
    for pause, salt, call_id, by, response in chain(final.iterator(), given_rows.iterator()):
        try:
            digest = audit_log.payload_digest(salt, exactjson.loads(response))
        except (TypeError, ValueError):
            digest = ""
        if (pause, call_id, by, digest) not in claims.responses:
            yield float("inf"), f"Interruption {pause} has an answer that is in no entry."


def _changed_rules(claims: _Claims) -> Iterator[tuple[float, str]]:
    stored = {row.pk: hashlib.sha256(row.text.encode()).hexdigest() for row in RuleSet.objects.iterator()}
    for version, (number, digest) in claims.rules.items():
        if stored.pop(version, None) != digest:
            yield number, f"Entry {number} is about other rules than version {version} now holds."
    for version in stored:
        yield float("inf"), f"Version {version} of the rules is in no entry."
