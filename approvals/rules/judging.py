"""Finds the rule for a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from approvals.findings.examination import Examination
from approvals.models import Feedback, Interruption, Run
from approvals.models.terms import Terms
from approvals.rules import conditions
from approvals.rules.budgets import Budget, Charge, Ledger
from approvals.rules.format import Rule
from sayso import FeedbackResult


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

    @classmethod
    def of_run(cls, run: Run, **given: Any) -> Self:
        """With what its run says of it."""
        return cls(
            owner=run.thread.owner_id,
            metadata=run.metadata,
            is_external=not (run.is_hosted or run.is_gateway),
            is_steered=bool(run.thread.steered_by),
            **given,
        )

    @classmethod
    def of_row(cls, row: Feedback, interruption: Interruption) -> Self:
        """A stored call, as it now stands."""
        return cls.of_run(
            interruption.run,
            tool=row.name,
            arguments=row.arguments,
            path=interruption.path,
            is_approvable=FeedbackResult.APPROVED in row.own_results,
            stored_examination=row.examination,
        )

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

    `is_fault` marks a denial by a condition that could not be applied. An allowed call may have a `charge` to pay.
    `over_budget` has a sentence on each earlier rule that would have allowed it, but for its budget.
    """

    effect: Literal["allow", "deny", "review"]
    rule: str = ""
    terms: Terms = field(default_factory=Terms)
    reason: str | None = None
    is_fault: bool = False
    charge: Charge | None = None
    over_budget: tuple[str, ...] = ()


def judge(rules: Sequence[Rule], call: Call, ledger: Ledger) -> Ruling:
    """The first rule that matches wins. Nothing is spent here."""
    over_budget: tuple[str, ...] = ()
    for rule in rules:
        try:
            if not _matches(rule, call):
                continue
        except conditions.Unanswerable as fault:
            if rule.effect == "allow":
                continue
            cause = f'The rule "{rule.name}" could not be applied to it: {fault}.'
            return Ruling("deny", rule.name, reason=cause, is_fault=True, over_budget=over_budget)
        if rule.budget is None:
            reason = f'The rule "{rule.name}" denies it.' if rule.effect == "deny" else None
            return Ruling(rule.effect, rule.name, rule.terms, reason, over_budget=over_budget)
        match _charge(rule.name, rule.budget, call, ledger):
            case Charge() as charge:
                return Ruling("allow", rule.name, rule.terms, charge=charge, over_budget=over_budget)
            case str() as cause:
                over_budget += (cause,)
    # If a call past its budget ran for want of a gate, the budget would hold nothing back.
    needs_review = call.is_gated or not call.is_approvable or over_budget
    return Ruling("review" if needs_review else "allow", over_budget=over_budget)


def _charge(rule: str, budget: Budget, call: Call, ledger: Ledger) -> Charge | str | None:
    """What the call takes from a budget, or why it cannot."""
    try:
        charge = Charge(rule, budget, budget.key_of(call.scope), budget.amount_of(call.arguments, call.scope))
    except conditions.Unanswerable as fault:
        return f'The budget of "{rule}" cannot count this call: {fault}.'
    spent = ledger(charge)
    if spent is None:
        return None
    return charge if charge.fits_beside(spent) else charge.ran_out(spent)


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
    if rule.reads_metadata:
        return rule.owner is not None and not call.is_steered
    return rule.owner is not None or not call.is_external
