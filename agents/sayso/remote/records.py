"""The server's answers, typed."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from sayso import exactjson
from sayso.attachments import Fetch, stored
from sayso.feedback import (
    DEFAULT_RESULTS,
    DecisionSource,
    Execution,
    ExecutionStatus,
    Fact,
    FeedbackResult,
    ToolFeedback,
)
from sayso.remote.wire import Wire

RunStatus = Literal["PENDING", "RUNNING", "VALIDATING", "INTERRUPTED", "COMPLETED", "FAILED", "CANCELLED"]


class Outcome(Wire):
    """A claim, and what came of it."""

    status: ExecutionStatus
    output: str | None
    settled_by: str | None
    is_delegated: bool = False
    attachments: list[dict[str, Any]] = []

    def read(self, fetch: Fetch | None = None) -> Execution:
        """As the library holds it."""
        return Execution(
            self.status,
            self.output or "",
            settled_by=self.settled_by,
            is_delegated=self.is_delegated,
            attachments=stored(self.attachments, fetch),
        )


class Call(Wire):
    """One gated call. `notice` is what to tell the model of a rejection, an edit or an answer."""

    id: str
    name: str
    arguments: dict[str, Any]
    original_arguments: dict[str, Any]
    description: str
    facts: list[Fact]
    json_schema: dict[str, Any] = Field(alias="schema")
    version: int
    result: FeedbackResult | None
    reason: str | None
    source: DecisionSource | None
    rule: str | None
    approvals_needed: int
    expires_at: datetime | None
    notice: str | None
    execution: Outcome | None
    allowed_results: tuple[FeedbackResult, ...] = DEFAULT_RESULTS
    is_question: bool = False
    response_schema: dict[str, Any] | None = None
    response: Any = None

    def read(self, interruption_id: str) -> ToolFeedback:
        """As the library holds it."""
        is_edited = self.result is FeedbackResult.EDITED or not exactjson.same(self.original_arguments, self.arguments)
        return ToolFeedback(
            **{name: getattr(self, name) for name in ("id", "name", "arguments", "result", "description", "reason")},
            source=self.source,
            interruption_id=interruption_id,
            facts=tuple(self.facts),
            schema=self.json_schema,
            version=self.version,
            original_arguments=self.original_arguments if is_edited else None,
            execution=self.execution.read() if self.execution else None,
            allowed_results=self.allowed_results,
            response_schema=self.response_schema,
            response=self.response,
        )


class UngatedCall(Wire):
    """A call of the same turn that needs no decision."""

    id: str
    name: str
    arguments: dict[str, Any]


class Config(Wire):
    """A checkpoint's address."""

    thread_id: str
    checkpoint_id: str


class Interruption(Wire):
    """One pause. An external agent's has no `run_id`."""

    id: str
    thread_id: str
    run_id: str | None
    owner: str
    agent: str
    path: list[str]
    node: str
    status: Literal["PENDING", "DECIDED", "RESUMED", "CANCELLED"]
    revision: int
    metadata: dict[str, Any]
    config: Config
    tool_feedbacks: list[Call]
    tools_automatically_approved: list[UngatedCall]
    created_at: datetime
    decided_at: datetime | None = None
    traceparent: str | None = None


class Snapshot(Wire):
    """A checkpoint. The `state` of a submission is exactly what was submitted."""

    node: str
    next: str | None
    agent: str
    state: Any
    config: Config
    created_at: datetime


class Claim(Wire):
    """The right to run one call, with these arguments, once."""

    interruption_id: str
    call_id: str
    claim_id: str
    arguments: dict[str, Any]
    idempotency_key: str
    notice: str | None
    lease_seconds: float


class TokenUsage(Wire):
    """A run's sum."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    cached_tokens: int = 0


class RunError(Wire):
    """Why a run failed."""

    code: str
    message: str
    retryable: bool


class Run(Wire):
    """A hosted run. `interruptions` are the open ones. One that `is_queued` waits for its thread's earlier runs."""

    id: str
    thread_id: str
    owner: str
    agent: str
    status: RunStatus
    interruptions: list[Interruption]
    result: Any
    error: RunError | None
    token_usage: TokenUsage
    metadata: dict[str, Any]
    created_at: datetime
    is_queued: bool = False


class Event(Wire):
    """One entry in a run's stream. Only an `ERROR` has `code` and `retryable`."""

    event_type: str
    sequence: int
    response_id: str | None = None
    payload: Any
    code: str | None = None
    retryable: bool | None = None
