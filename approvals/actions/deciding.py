"""Decide on calls, say what became of one whose outcome is unknown, and resume a run."""

from collections.abc import Sequence
from typing import Any

from approvals.accounts import permissions
from approvals.actions import preparing
from approvals.actions.preparing import Prepared
from approvals.db import transactions
from approvals.models import (
    Account,
    Interruption,
)
from approvals.review import decisions, interruptions, unknown_outcomes
from approvals.rules import budgets, judging, rulebook
from approvals.rules.judging import Ruling
from approvals.runs import deadlines
from sayso import RunnableConfig, ToolFeedback
from sayso.decisions import Answer
from sayso.errors import InvalidArguments, StaleCheckpoint, StaleVersion
from sayso.feedback import Settlement


@transactions.atomic()
def decide(
    by: Account, interruption_id: str, answers: Sequence[Answer], prepared: Prepared | None = None, *, via: str = ""
) -> Interruption:
    """Record decisions. Edits and answers need what `preparing.prepare` has made of them.

    An edit is checked by the tool that will run it. An external tool has only its schema here, as has a response.
    `via` names, for the audit log, a way in where the account has shown no key or session.
    """
    interruption, known = permissions.interruption(by, interruption_id), prepared or Prepared()

    def check_edit(call: ToolFeedback, arguments: dict[str, Any]) -> dict[str, Any]:
        if not interruption.run.is_hosted:
            raise_faults(call, "arguments")
            return arguments
        # These are the very arguments that were examined. A default that is made anew would differ a second time.
        if call.id in known.edits:
            return known.edits[call.id].arguments
        return preparing.checked_by_tool(interruption, call, arguments)

    def check_response(call: ToolFeedback, response: object) -> None:
        raise_faults(call, "response")

    def raise_faults(call: ToolFeedback, whole: str) -> None:
        if (faults := known.faults.get(call.id)) is None:
            raise StaleVersion(f'The call to "{call.name}" changed while this was checked. Look at it again.')
        if faults:
            raise InvalidArguments(faults, whole=whole)

    decisions.record(deadlines.reevaluate(interruption), by, answers, check_edit, check_response, known.edits, via)
    return interruption


def ruling_on_edit(by: Account, interruption_id: str, call_id: str, edit: decisions.Edit) -> Ruling:
    """What the rules would make of an edited call."""
    interruption = permissions.interruption(by, interruption_id)
    row = interruption.feedbacks.get(call_id=call_id)
    row.arguments, row.examination = edit.arguments, edit.examination.stored()
    return rulebook.current().judge(judging.Call.of_row(row, interruption), budgets.no_budgets)


@transactions.atomic()
def settle(by: Account, settlement: Settlement) -> None:
    """Record what became of an `UNKNOWN` call."""
    unknown_outcomes.settle(permissions.interruption(by, settlement.interruption_id), by, settlement)


@transactions.atomic()
def resume(by: Account, interruption_id: str, config: RunnableConfig | None = None) -> None:
    """Let a run go on from a pause. A `config` must be that pause's own."""
    interruption = permissions.interruption(by, interruption_id)
    permissions.require_owner(by, interruption.run.thread, "resume")
    own = (interruption.run.thread.name, str(interruption.checkpoint_id))
    if config and (config.thread_id, config.checkpoint_id) != own:
        raise StaleCheckpoint("This config is not the interruption's. Send its own `config`, or none.")
    interruptions.resume(interruption, by)
