"""One submission in a test: its calls, their claims, and the JSON that a server would give of them."""

import asyncio
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from typing import Any

from sayso import decisions, exactjson, model_feedback, questions
from sayso.callables import spawn
from sayso.config import new_id
from sayso.contexts import idempotency_key
from sayso.errors import (
    AlreadyClaimed,
    AlreadyDecided,
    Cancelled,
    Conflict,
    DecisionsPending,
    InvalidRequest,
    NotApproved,
    NotFound,
)
from sayso.feedback import QUESTION_RESULTS, Execution, ExecutionStatus, ToolFeedback
from sayso.graph.checkpoints import TOOL_NODE
from sayso.remote import records, wire
from sayso.remote.gated_call import EDIT_REFUSED
from sayso.testing.reviewer import Reviewer, ReviewFailed

ENDED = "This call began inside reviewing(), and the block has ended. Wait for the call before leaving the block."
MAX_VERSIONS = 20
"""A call that is asked anew this often would be for ever."""


class Submission:
    """It is `PENDING` at first, as on a server, so an agent that can pause does. `decide` is asked meanwhile."""

    def __init__(self, body: Mapping[str, Any], reviewer: Reviewer) -> None:
        self.id = new_id()
        self.thread_id: str = body["threadId"]
        self._reviewing: asyncio.Task[None] | None = None
        self._body = body
        self._reviewer = reviewer
        self._calls = {call.id: replace(call, interruption_id=self.id) for call in _calls_in(body)}
        self._claims: dict[str, records.Claim] = {}
        self._failure: ReviewFailed | None = None
        self._is_resumed = self._is_cancelled = False
        self._revision = 1
        self._created_at = datetime.now(UTC)

    @property
    def status(self) -> str:
        """As the server's."""
        calls = self._calls.values()
        if any(call.is_unknown for call in calls):
            return "PENDING"
        if self._is_cancelled:
            return "CANCELLED"
        if any(call.needs_person for call in calls):
            return "PENDING"
        return "RESUMED" if self._is_resumed else "DECIDED"

    def check_same_calls(self, body: Mapping[str, Any]) -> None:
        """For a request that has its replay key."""
        first, again = (
            [[call.id, call.name, call.arguments] for call in _calls_in(each)] for each in (self._body, body)
        )
        if not exactjson.same(first, again):
            raise Conflict("This replayKey was used for other calls in this thread. Use a new key for a new call.")

    def ask(self) -> None:
        """Put the calls that need a person to `decide`, unless it is at work on them."""
        if self._at_work() or self._failure or self.status != "PENDING":
            return
        waiting = [call for call in self._calls.values() if call.needs_person]
        for call in waiting:
            # The application has refused a decision, and asks again. The same decision would come for ever.
            if refusal := next((fact for fact in call.facts if fact.label == questions.REFUSED), None):
                self._fail(self._reviewer.failure(call, f"{refusal.label}: {refusal.value}"))
                return
            if call.version > MAX_VERSIONS:
                self._fail(self._reviewer.failure(call, f"The call has been asked anew {MAX_VERSIONS} times."))
                return
            self._reviewer.note_asked(call)
        self._reviewing = spawn(self._review(waiting))

    def _at_work(self) -> asyncio.Task[None] | None:
        return self._reviewing if self._reviewing and not self._reviewing.done() else None

    async def _review(self, waiting: list[ToolFeedback]) -> None:
        try:
            for call in waiting:
                reviewed = await self._reviewer.review(call)
                # A tool's late report may have settled it meanwhile.
                if self._calls[call.id] is call:
                    self._change(reviewed)
        except ReviewFailed as failure:
            self._fail(failure)

    async def until_reviewed(self) -> None:
        """Return once `decide` has had its say, so that no test depends on how quick it is. Raises `ReviewFailed`."""
        self.ask()
        while task := self._at_work():
            await asyncio.wait([task])
            self.ask()
        if self._failure:
            raise self._failure

    def _fail(self, failure: ReviewFailed) -> None:
        self._failure, self._is_cancelled = failure, True

    def _change(self, call: ToolFeedback) -> None:
        self._calls[call.id] = call
        self._revision += 1

    def cancel(self) -> None:
        """Void the approvals that have not been used."""
        calls = self._calls.values()
        if self._is_resumed and all(call.execution or (call.result and not call.is_approved) for call in calls):
            return
        self._is_cancelled = True
        if self._reviewing and self.status == "CANCELLED":
            self._reviewing.cancel()

    def resume(self) -> records.Snapshot:
        """What was submitted."""
        if self._is_cancelled:
            raise Cancelled("This interruption was cancelled, so it cannot be resumed.")
        if self.status == "PENDING":
            raise DecisionsPending("Its calls still wait for a reviewer.")
        self._is_resumed = True
        shown = self.shown()
        return records.Snapshot(
            node=shown.node,
            next=None,
            agent=shown.agent,
            state=self._body["state"],
            config=shown.config,
            created_at=shown.created_at,
        )

    def claim(self, call_id: str, lease_seconds: float) -> records.Claim:
        """Spend a call's approval. The lease never lapses."""
        call = decisions.find(list(self._calls.values()), call_id)
        if call.execution:
            raise AlreadyClaimed(f'Call "{call_id}" has already been claimed. Its outcome is in the interruption.')
        if self._is_cancelled or not call.is_approved:
            raise NotApproved(f'Call "{call_id}" is not approved.')
        self.resume()
        self._change(replace(call, execution=Execution(ExecutionStatus.CLAIMED)))
        self._claims[call_id] = records.Claim(
            interruption_id=self.id,
            call_id=call_id,
            claim_id=new_id(),
            arguments=call.arguments,
            idempotency_key=idempotency_key(self.id, call_id, call.version),
            notice=model_feedback.decision(call),
            lease_seconds=lease_seconds,
        )
        return self._claims[call_id]

    def find_claim(self, call_id: str, claim_id: str) -> records.Claim:
        """The call's latest, if it has this id."""
        claim = self._claims.get(call_id)
        if claim is None or claim.claim_id != claim_id:
            raise NotFound(f'Call "{call_id}" has no claim "{claim_id}".')
        return claim

    def report(self, claim: records.Claim, outcome: Execution) -> None:
        """An unknown outcome goes to `decide` only once somebody waits for it. A cancelled task does not."""
        call = self._calls[claim.call_id]
        if call.execution is None or call.execution.settled_by:
            return
        if not decisions.takes_report(call.execution):
            if call.execution.status is not outcome.status:
                raise AlreadyDecided(f"This claim was already reported as {call.execution.status}.")
        elif outcome.status is not ExecutionStatus.NOT_RUN:
            self._change(replace(call, execution=outcome))
        else:
            self._change(decisions.ask_anew(call))
            self._is_resumed = False
            if outcome.output.startswith(EDIT_REFUSED):
                self._fail(self._reviewer.failure(call, outcome.output))

    async def close(self, seconds: float) -> None:
        """Give `decide` this long to finish, so that its faults count though nobody waited for it."""
        if task := self._at_work():
            await asyncio.wait([task], timeout=seconds)
            task.cancel()
        self._failure = self._failure or ReviewFailed(ENDED)

    def shown(self) -> records.Interruption:
        """As a client reads it."""
        return records.Interruption.model_validate(
            {
                "id": self.id,
                "threadId": self.thread_id,
                "runId": None,
                "owner": "test",
                "agent": self._body["agent"],
                "path": [self._body["agent"]],
                "node": self._body["node"] or TOOL_NODE,
                "status": self.status,
                "revision": self._revision,
                "metadata": self._body["metadata"] or {},
                "config": {"threadId": self.thread_id, "checkpointId": self.id},
                "toolFeedbacks": [*map(_shown_call, self._calls.values())],
                "toolsAutomaticallyApproved": [],
                "createdAt": self._created_at,
            }
        )


def _calls_in(body: Mapping[str, Any]) -> list[ToolFeedback]:
    calls = [wire.UndecidedCall.model_validate(each).undecided() for each in body["toolFeedbacks"]]
    if not calls or len({call.id for call in calls}) < len(calls):
        raise InvalidRequest("toolFeedbacks: Submit at least one call, and give each its own id")
    return calls


def _shown_call(call: ToolFeedback) -> dict[str, Any]:
    return {
        **{each.name: getattr(call, each.name) for each in fields(call)},
        "execution": call.execution and asdict(call.execution),
        "original_arguments": call.arguments if call.original_arguments is None else call.original_arguments,
        "rule": None,
        "approvals_needed": 1,
        "expires_at": None,
        "notice": model_feedback.decision(call),
        "is_question": call.allowed_results == QUESTION_RESULTS,
    }
