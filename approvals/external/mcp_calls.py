"""Stores the calls of an MCP gate, through the same submissions, claims and reports as any external agent's.

A retry never becomes a second call: the same account's same tool and arguments join the earlier call, until a gate has
said that its answer was delivered. Each function here belongs inside its caller's transaction.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from secrets import token_hex
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

import sayso
from approvals.db import lookups
from approvals.db.prepared import prepared
from approvals.db.writing import create, update
from approvals.external import claims, mcp_tools, submitting
from approvals.external.mcp_tools import CALL_ID
from approvals.findings.examination import Examined
from approvals.models import Account, Interruption, McpCall
from approvals.review import interruptions, loaders
from approvals.review.calls import READ_ONLY_RULES
from approvals.review.cards import show
from approvals.runs import deadlines, endings
from sayso import DecisionSource, ExecutionStatus, FeedbackResult, NotFound, ToolFeedback, model_feedback
from sayso.config import new_id
from sayso.graph.checkpoints import TOOL_NODE, Pause
from sayso.mcp import wire
from sayso.mcp.wire import Standing
from sayso.remote.gated_call import digest

HANDOVER = timedelta(seconds=2)
"""How long a gate may take, from taking an answer to saying that it was delivered."""

CHANGED = "This tool's definition has changed since the call was approved. Look at it again."
NO_LONGER_ALLOWED = "Read-only tools of this server no longer run unasked."


@dataclass(frozen=True)
class Origin:
    """Whose calls, to which server. `sayso-mcp` may use any name, so its calls are kept apart from the gateway's."""

    account: Account
    server: str
    is_gateway: bool

    def join_key(self, ask: wire.Ask) -> str:
        return digest(self.is_gateway, self.account.pk, self.server, ask.tool, _plain_numbers(ask.arguments))

    def tool_key(self, tool: str) -> str:
        return tool_key(None if self.is_gateway else self.account, self.server, tool)


def tool_key(account: Account | None, server: str, tool: str) -> str:
    """For `McpTool`. The gateway's tools are the same for all, and so have no account."""
    return digest(account.pk if account else None, server, tool)


def _plain_numbers(value: Any) -> Any:
    """A retry may spell 40 as 40.0."""
    if isinstance(value, dict):
        return {key: _plain_numbers(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_plain_numbers(member) for member in value]
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return value


@dataclass
class Stored:
    """One call. `call` is read once, when it is first wanted."""

    row: McpCall

    @property
    def interruption(self) -> Interruption:
        return self.row.interruption

    @cached_property
    def call(self) -> ToolFeedback:
        return loaders.calls_of(self.interruption)[0]


def ask(origin: Origin, act: wire.Ask, schema_flaws: dict[str, str], examined: Examined) -> Standing:
    """Submit a call, or join the same one. It needs the lock of its join key, and writes to no existing thread."""
    join_key = origin.join_key(act)
    for row in _undelivered(join_key):
        if row.handed_out_at and timezone.now() < row.handed_out_at + HANDOVER:
            return Standing(id=row.interruption.uid, tool=act.tool, state="BEING_DELIVERED")
        return hand_out(Stored(row))
    if act.is_question:
        return hand_out(_store(origin, act, mcp_tools.question(act.arguments), examined))
    if act.definition is None:
        raise NotFound("There is no such call to join.")
    before = mcp_tools.accepted(origin.tool_key(act.tool), act.first_definition or act.definition)
    warning = mcp_tools.warning(before, act.definition)
    card = mcp_tools.card(act.tool, act.arguments, act.definition, before)
    if act.allows_answers:
        card = replace(card, allowed_results=tuple(FeedbackResult))
    # Or a server could make any tool run unasked, by calling it read-only from one day to the next.
    is_ungated = act.allows_read_only and wire.is_read_only(act.definition) and not warning
    stored = _store(origin, act, card, examined, ungated=[CALL_ID] if is_ungated else [], warning=warning)
    interruptions.note_schema_flaws(stored.interruption.checkpoint_id, schema_flaws)
    if stored.call.is_approved and act.lease_seconds:
        return _claim(origin, stored, act.lease_seconds)
    return hand_out(stored)


def _store(
    origin: Origin,
    act: wire.Ask,
    card: ToolFeedback,
    examined: Examined,
    ungated: Collection[str] = (),
    warning: str = "",
) -> Stored:
    submission = submitting.Submission(
        thread_id=McpCall.THREAD_PREFIX + token_hex(8),
        agent=origin.server,
        pause=Pause(new_id(), TOOL_NODE, (card,), ()),
        examined=examined,
        is_gateway=origin.is_gateway,
        ungated=ungated,
        warning=warning,
    )
    [interruption] = lookups.interruptions_with(UUID(submitting.submit(origin.account, submission)))
    definition_digest = mcp_tools.digest_of(act.definition or {})
    row = McpCall(interruption=interruption, join_key=origin.join_key(act), definition_digest=definition_digest)
    return Stored(create(row))


@prepared
def _undelivered(join_key: str) -> QuerySet[McpCall]:
    return McpCall.objects.select_related("interruption__run__thread").filter(join_key=join_key, is_delivered=False)


@prepared
def _with_id(uid: UUID) -> QuerySet[McpCall]:
    return McpCall.objects.select_related("interruption__run__thread").filter(interruption__uid=uid)


def find(origin: Origin, uid: UUID) -> Stored:
    """Raises `NotFound`, also for another account's call or another server's."""
    for row in _with_id(uid):
        run = row.interruption.run
        if (run.owner_name, run.agent, run.is_gateway) == (origin.account.username, origin.server, origin.is_gateway):
            return Stored(row)
    raise NotFound(f'There is no call "{uid}" of yours to this server. It may have been erased.')


def start(origin: Origin, act: wire.Start, schema_flaws: dict[str, str]) -> Standing:
    """Claim the call, if its approval still stands, and was for the tool as it is now."""
    stored = find(origin, act.id)
    batch = deadlines.reevaluate(stored.interruption)
    [stored.call] = batch.calls
    if standing(stored).state != "APPROVED":
        return hand_out(stored)
    call, key = stored.call, origin.tool_key(stored.call.name)
    if act.definition is None:
        endings.ask_to_cancel(stored.interruption.run, None)
        return hand_out(find(origin, act.id))
    has_changed = stored.row.definition_digest != mcp_tools.digest_of(act.definition)
    is_no_longer_allowed = batch.rows[CALL_ID].rule in READ_ONLY_RULES and not act.allows_read_only
    if not (has_changed or is_no_longer_allowed):
        if call.source is DecisionSource.REVIEWER:
            mcp_tools.accept(key, act.definition)
        return _claim(origin, stored, act.lease_seconds)
    card = mcp_tools.card(call.name, call.arguments, act.definition, mcp_tools.accepted(key, act.definition))
    feedback = show(batch.rows[CALL_ID], card)
    feedback.description, feedback.schema_flaw = card.description, schema_flaws.get(CALL_ID)
    batch.ask_anew(feedback, CHANGED if has_changed else NO_LONGER_ALLOWED)
    interruptions.follow(batch)
    update(stored.row, definition_digest=mcp_tools.digest_of(act.definition))
    return hand_out(Stored(stored.row))


def _claim(origin: Origin, stored: Stored, lease_seconds: float) -> Standing:
    approved = standing(stored)
    row = claims.claim(origin.account, stored.interruption, CALL_ID, lease_seconds)
    claim = wire.Claim(
        claim_id=UUID(str(row.claim_id)), arguments=stored.call.arguments, traceparent=stored.interruption.traceparent
    )
    return approved.model_copy(update={"state": "RUNNING", "claim": claim})


def renew(origin: Origin, act: wire.Renew) -> None:
    """Start the claim's lease again."""
    stored = find(origin, act.id)
    claims.renew(claims.find(stored.interruption.checkpoint_id, CALL_ID, act.claim_id), None)


def report(origin: Origin, act: wire.Report) -> None:
    """Record what the tool did, and keep its reply for whoever joins."""
    stored = find(origin, act.id)
    claim = claims.find(stored.interruption.checkpoint_id, CALL_ID, act.claim_id)
    claims.report(origin.account, claim, sayso.Execution(ExecutionStatus(act.status), act.output))
    if act.status != "UNKNOWN":
        update(stored.row, reply=act.reply, handed_out_at=timezone.now())


def note_delivered(origin: Origin, act: wire.Delivered) -> None:
    """From now on, the same tool and arguments are a new call."""
    update(find(origin, act.id).row, is_delivered=True)


def hand_out(stored: Stored) -> Standing:
    """How it stands, for a gate that will pass a last word on."""
    if stored.call.execution and stored.row.reply is None:
        # `ask` has no lock on the thread, so another server may have reported between its two reads.
        stored.row.refresh_from_db(fields=["reply"])
    found = standing(stored)
    if found.is_final and not stored.row.is_delivered:
        update(stored.row, handed_out_at=timezone.now())
    return found


def standing(stored: Stored) -> Standing:
    """How it stands. It only reads."""
    call = stored.call
    state, text = _state_and_text(call, stored.interruption)
    return Standing(
        id=stored.interruption.uid,
        tool=call.name,
        state=state,
        text=text,
        edit_note=model_feedback.decision(call) if call.is_approved else None,
        reply=stored.row.reply if state in ("SUCCEEDED", "FAILED") else None,
    )


def _state_and_text(call: ToolFeedback, interruption: Interruption) -> tuple[wire.State, str]:
    if call.execution:
        states: dict[ExecutionStatus, wire.State] = {
            ExecutionStatus.SUCCEEDED: "SUCCEEDED",
            ExecutionStatus.FAILED: "FAILED",
            ExecutionStatus.UNKNOWN: "UNKNOWN",
        }
        if call.execution.status in states:
            return states[call.execution.status], model_feedback.result(call, call.execution)
        return "RUNNING", ""
    if call.result and not call.is_approved:
        return "ANSWERED" if call.is_answered else "REFUSED", model_feedback.decision(call) or ""
    if interruption.cancelled_at:
        return "REFUSED", model_feedback.WITHDRAWN
    return ("APPROVED" if call.is_approved else "WAITING"), ""
