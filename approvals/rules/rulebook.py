"""The rules in force, and their earlier versions."""

import hashlib
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from django.db import transaction
from django.db.models import QuerySet

from approvals.accounts.reviewers import Reviewers
from approvals.audit import audit_log
from approvals.db.prepared import prepared
from approvals.models import Account, AuditAction, RuleSet
from approvals.rules import format, judging
from approvals.rules.budgets import Ledger
from approvals.rules.format import Rule
from sayso.errors import StaleVersion

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Rulebook:
    """One version of the rules. Before the first, that is 0."""

    version: int
    rules: Sequence[Rule]

    def judge(self, call: judging.Call, ledger: Ledger) -> judging.Ruling:
        """What these rules make of a call."""
        return judging.judge(self.rules, call, ledger)

    def reads_findings_of(self, tool: str) -> bool:
        """Whether a call to this tool must be examined before it can be judged."""
        return any(rule.reads_findings and rule.patterns[0].match(tool) for rule in self.rules)

    def faults(self) -> Iterator[str]:
        """A sentence on each stored condition that would be refused today."""
        for rule in self.rules:
            for fault in filter(None, (each.fault for each in rule.expressions.values())):
                effect = "allows nothing" if rule.effect == "allow" else "denies every call that reaches it"
                yield f'Rule "{rule.name}" {effect} until its condition is mended. {fault}.'


def current() -> Rulebook:
    """Asked of the store each time, since another process may have loaded new ones."""
    latest = _latest_version()
    return _book(*latest[0]) if latest else Rulebook(0, ())


@prepared
def _latest_version() -> QuerySet[RuleSet, tuple[int, str]]:
    return RuleSet.objects.order_by("-pk").values_list("pk", "digest")[:1]


@lru_cache(maxsize=2)
def _book(version: int, digest: str) -> Rulebook:
    book = Rulebook(version, format.read(RuleSet.objects.get(pk=version, digest=digest).text, is_stored=True))
    for fault in book.faults():
        logger.warning("%s", fault)
    return book


def latest(*, based_on: int | None = None) -> RuleSet | None:
    """The version in force, as it was written. With `based_on`, it must be that one."""
    row = RuleSet.objects.order_by("-pk").first()
    if based_on is not None and based_on != (row.pk if row else 0):
        raise StaleVersion("Someone has changed the rules since you opened them. Compare, and save again.")
    return row


def as_stored(text: str) -> str:
    """Without what an editor adds to a file, so that the same rules saved on Windows are no new version."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def replace(text: str, *, by: Account | None = None, based_on: int | None = None) -> Rulebook:
    """Put these rules in force. With `based_on`, that must still be the latest version."""
    text = as_stored(text)
    rules, digest = format.read(text), hashlib.sha256(text.encode()).hexdigest()
    with transaction.atomic():
        row = latest(based_on=based_on)
        if row is None or row.digest != digest:
            row = RuleSet.objects.create(text=text, digest=digest, author=by.username if by else "")
            audit_log.append(AuditAction.RULES_CHANGED, None, by, version=row.pk, sha256=digest)
    return Rulebook(row.pk, rules)


def doubts(rules: Sequence[Rule]) -> Iterator[str]:
    """What is allowed in a rules file, but is unlikely to do what its writer meant."""
    reviewers, catch_alls = Reviewers.of_all(), list[Rule]()
    for rule in rules:
        called = f'Rule "{rule.name}"'
        if earlier := next((each for each in catch_alls if each.patterns[0].match(rule.tool)), None):
            yield f'{called} never applies: "{earlier.name}" comes first, and takes all of its calls.'
        if not re.fullmatch(r"\S*[^\s.]", rule.tool) or unicodedata.normalize("NFKC", rule.tool) != rule.tool:
            yield f'{called} is for the tool "{rule.tool}", which does not look like the name of one.'
        if rule.effect == "allow" and rule.owner is None and rule.reads_metadata:
            yield f"{called} never applies: an allow rule that reads metadata must name an owner."
        if rule.effect == "review" and (count := len(reviewers.members(rule.groups))) < rule.approvals:
            yield f"{called} needs {rule.approvals} to approve, and only {count} may, so its calls cannot be decided."
        if rule.escalate_to and not reviewers.members(rule.escalate_to):
            yield f"{called} escalates to {', '.join(rule.escalate_to)}, which has no reviewer."
        if rule.effect != "allow" and (rule.agent, rule.owner, rule.when) == ("*", None, None):
            catch_alls.append(rule)
