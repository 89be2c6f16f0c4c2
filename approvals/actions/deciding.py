"""Decide on calls, say what became of one whose outcome is unknown, and resume a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from approvals.accounts import permissions
from approvals.db import transactions
from approvals.hosted import registry
from approvals.models import (
    Account,
    Interruption,
)
from approvals.review import decisions, interruptions, loaders, unknown_outcomes
from approvals.rules import rulebook
from approvals.rules.judging import Ruling
from approvals.runs import deadlines
from sayso import FeedbackResult, RunnableConfig, ToolFeedback
from sayso.decisions import Answer, find
from sayso.errors import InvalidArguments, StaleCheckpoint, StaleVersion
from sayso.feedback import Settlement
from sayso.messages import read_arguments


@transactions.atomic()
def decide(
    by: Account, interruption_id: str, answers: Sequence[Answer], checked: Mapping[str, Mapping[str, str]] | None = None
) -> Interruption:
    """Record decisions. An edit is checked by the tool that will run it.

    An external tool has only its schema here, as has a response. `checked` has the faults that those found, by call.
    """
    interruption = permissions.interruption(by, interruption_id)

    def check_edit(call: ToolFeedback, arguments: dict[str, Any]) -> dict[str, Any]:
        if interruption.run.is_hosted:
            return _checked_by_tool(interruption, call, arguments)
        raise_faults(call, "arguments")
        return arguments

    def check_response(call: ToolFeedback, response: object) -> None:
        raise_faults(call, "response")

    def raise_faults(call: ToolFeedback, whole: str) -> None:
        if (faults := (checked or {}).get(call.id)) is None:
            raise StaleVersion(f'The call to "{call.name}" changed while this was checked. Look at it again.')
        if faults:
            raise InvalidArguments(faults, whole=whole)

    decisions.record(deadlines.reevaluate(interruption), by, answers, check_edit, check_response)
    return interruption


def ruling_on_edit(interruption: Interruption, answer: Answer) -> Ruling:
    """What the rules would make of an edited call. Raises `InvalidArguments` as the edit itself would."""
    call = find(loaders.calls_of(interruption), answer.id)
    try:
        arguments = read_arguments(answer.arguments)
    except ValueError as error:
        raise InvalidArguments({"": str(error)}) from None
    if interruption.run.is_hosted:
        arguments = _checked_by_tool(interruption, call, arguments)
    is_approvable = FeedbackResult.APPROVED in interruption.feedbacks.get(call_id=call.id).own_results
    return rulebook.current().judge(
        interruption.run, interruption.path, call.name, arguments, is_approvable=is_approvable
    )


def _checked_by_tool(interruption: Interruption, call: ToolFeedback, arguments: dict[str, Any]) -> dict[str, Any]:
    return registry.for_stored_run(interruption.run.agent).at(interruption.path).check_edit(call, arguments)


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
