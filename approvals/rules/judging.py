"""Finds the rule for a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from approvals.findings.examination import Examination
from approvals.models.terms import Terms
from approvals.rules import conditions
from approvals.rules.format import Rule


@dataclass(frozen=True, kw_only=True)
class Call:
    """All that rules can know of a call. `is_gated` is whether it is reviewed if none matches.

    `path` has its agents, outermost first. `is_steered` marks a thread that someone other than its owner has added to.
    A call that does not allow approval, such as a question, is not `is_approvable`, and matches no allow rule.
    """

    tool: str
    arguments: Mapping[str, Any]
    path: Sequence[str]
    owner: str
    metadata: Mapping[str, Any] = field(default_factory=dict)
    is_external: bool = False
    is_gated: bool = True
    is_steered: bool = False
    is_approvable: bool = True
    stored_examination: dict[str, Any] | None = None

    @cached_property
    def examination(self) -> Examination:
        return Examination.read(self.stored_examination)

    @cached_property
    def scope(self) -> conditions.Scope:
        names = {"tool": self.tool, "agent": self.path[-1], "owner": self.owner}
        found: dict[str, object] = {"findings": self.examination.codes, "warned": self.examination.is_warned}
        # Left out, they fail the condition. As empty lists, they would make `.all(...)` true.
        parsed = {"programs": self.examination.programs, "statements": self.examination.statements}
        found |= {name: listed for name, listed in parsed.items() if listed}
        return conditions.Scope({"args": self.arguments, "metadata": self.metadata, **names, **found})


@dataclass(frozen=True, slots=True)
class Ruling:
    """What is to become of a call. `rule` is empty if none matched, and `reason` is that of a denial.

    `is_fault` marks a denial by a condition that could not be applied.
    """

    effect: Literal["allow", "deny", "review"]
    rule: str = ""
    terms: Terms = field(default_factory=Terms)
    reason: str | None = None
    is_fault: bool = False


def judge(rules: Sequence[Rule], call: Call) -> Ruling:
    """The first rule that matches wins."""
    for rule in rules:
        try:
            if not _matches(rule, call):
                continue
        except conditions.Unanswerable as fault:
            if rule.effect == "allow":
                continue
            return Ruling(
                "deny", rule.name, reason=f'The rule "{rule.name}" could not be applied to it: {fault}.', is_fault=True
            )
        reason = f'The rule "{rule.name}" denies it.' if rule.effect == "deny" else None
        return Ruling(rule.effect, rule.name, rule.terms, reason)
    return Ruling("review" if call.is_gated or not call.is_approvable else "allow")


def _matches(rule: Rule, call: Call) -> bool:
    tool, agent, owner = rule.patterns
    if not (tool.match(call.tool) and owner.match(call.owner) and any(map(agent.match, call.path))):
        return False
    if rule.effect == "allow" and not (call.is_approvable and _may_allow(rule, call)):
        return False
    # That a finder found nothing means nothing if it did not finish.
    if rule.effect == "allow" and rule.reads_findings and not call.examination.is_complete:
        return False
    return rule.condition is None or rule.condition.holds(call.scope)


def _may_allow(rule: Rule, call: Call) -> bool:
    """An external agent's name, and any metadata, are the owner's word. A rule may trust that only by naming them."""
    if rule.condition and rule.condition.reads_metadata:
        return rule.owner is not None and not call.is_steered
    return rule.owner is not None or not call.is_external
