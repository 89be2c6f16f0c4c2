"""The public JSON shapes. The OpenAPI document is made from these."""

from datetime import datetime
from typing import Any, Generic, Literal, NotRequired, TypeVar

from typing_extensions import TypedDict

from approvals.models import InterruptionStatus, NoteStatus, RunKind, RunStatus
from sayso import DecisionSource, ExecutionStatus, FeedbackResult, Origin
from sayso.feedback import FactKind

Item = TypeVar("Item")


class Page(TypedDict, Generic[Item]):
    """Part of a list. Pass `nextCursor` as `?cursor=` for the next part; it is null on the last."""

    items: list[Item]
    nextCursor: str | None


class Problem(TypedDict):
    """An RFC 9457 problem document. `fields` maps a dotted path to its fault."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    retryable: bool
    fields: NotRequired[dict[str, str]]


class Config(TypedDict):
    threadId: str
    checkpointId: str


class TokenUsage(TypedDict):
    promptTokens: int
    completionTokens: int
    totalTokens: int
    cachedTokens: NotRequired[int]


class RunError(TypedDict):
    code: str
    message: str
    retryable: bool


class ToolCall(TypedDict):
    """`argumentsJson` is the exact text of `arguments`, for clients that round numbers."""

    id: str
    name: str
    arguments: dict[str, Any]
    argumentsJson: str


class Attachment(TypedDict):
    """An image or a file. `GET /attachments/{id}` gives its bytes, of which `id` is the SHA-256."""

    id: str
    name: str
    mediaType: str
    size: int


class Message(TypedDict):
    """`supplied` marks history that came with a run's input, and `automatic` what Sayso itself told the model.

    `byAgent` marks a message in the user's role that a node or another agent wrote.
    """

    role: str
    text: str
    toolCalls: NotRequired[list[ToolCall]]
    toolCallId: NotRequired[str]
    name: NotRequired[str]
    supplied: NotRequired[bool]
    automatic: NotRequired[bool]
    byAgent: NotRequired[bool]
    attachments: NotRequired[list[Attachment]]


class Fact(TypedDict):
    """`kind` says how to show `value`, which is always a text: a unified diff, CSV, code, or an image's data URL."""

    label: str
    value: str
    url: NotRequired[str]
    kind: NotRequired[FactKind]


class Finding(TypedDict):
    """`field` is a dotted path in the arguments, or empty. `span` is a place in that text, counted in code points."""

    code: str
    level: Literal["warning", "info"]
    field: str
    message: str
    span: list[int] | None


class Decision(TypedDict):
    """`version` is the one that was answered. Only reviewers and admins get `note`.

    `isVoid` marks one whose giver lost the right to give it before it was used, or has answered anew.
    They also get an answer's `response`, which may be short of its quorum.
    """

    by: str
    result: FeedbackResult
    reason: str | None
    version: int
    at: datetime
    isVoid: bool
    standingApprovalId: str | None
    note: NotRequired[str | None]
    response: NotRequired[Any]


class LateOutcome(TypedDict):
    status: ExecutionStatus
    output: str


class RiskNote(TypedDict):
    """A model's opinion of the call as it was first made. `level` is null until it has one."""

    model: str
    status: NoteStatus
    level: str | None
    reasons: list[str]
    explanation: str


class Execution(TypedDict):
    """`stillRunning` marks a tool past its timeout. `lateOutcome` is what it reported after a person had settled it."""

    status: ExecutionStatus
    output: str | None
    stillRunning: bool
    claimedAt: datetime
    finishedAt: datetime | None
    settledBy: str | None
    lateOutcome: LateOutcome | None
    attachments: NotRequired[list[Attachment]]


class Review(TypedDict):
    """What its rule asks, and how far that has got.

    `stillCan` is null where any reviewer may decide, other than the `barred`. `isStuck` means that too few may.
    """

    when: str | None
    groups: list[str]
    fourEyes: bool
    onExpiry: Literal["reject", "cancel", "escalate"]
    isEscalated: bool
    useBy: datetime | None
    askedAnew: str | None
    approvedBy: list[str]
    stillCan: list[str] | None
    barred: list[str]
    isStuck: bool


class Precedent(TypedDict):
    interruptionId: str
    argumentsJson: str
    result: FeedbackResult
    response: Any
    by: str
    reason: str | None
    at: datetime | None


class Precedents(TypedDict):
    """For one call. `closest` are those with the most arguments in common with it, of those that are not large."""

    id: str
    counts: dict[FeedbackResult, int]
    closest: list[Precedent]


class OwnDecision(TypedDict):
    interruptionId: str
    name: str
    result: FeedbackResult
    version: int
    at: datetime


class ToolFeedback(ToolCall):
    """One gated call. `voidedExecutions` are earlier claims that a reviewer found `NOT_RUN`.

    `schemaFlaw` says what its schema cannot check in an edit. Only reviewers and admins get `findings`, `riskNote`
    and, if it has a rule or was asked anew, `review`. `areFactsStale` means that an edit may have outdated them.

    `allowedResults` are those that both its agent and its rule allow. `responseSchema` is null unless `ANSWERED` is
    among them, and `response` until it is answered. The `description` of one that `isQuestion` is the question.

    Reviewers also get `overBudget`, a sentence on each budget that the call did not fit, and `rememberSeconds`: the
    longest standing approval that can be given with it, or 0. `rememberScopes` are those that it may have.
    """

    originalArguments: dict[str, Any]
    originalArgumentsJson: str
    schema: dict[str, Any]
    schemaFlaw: str | None
    description: str
    facts: list[Fact]
    areFactsStale: bool
    isQuestion: bool
    allowedResults: list[FeedbackResult]
    responseSchema: dict[str, Any] | None
    response: Any
    version: int
    result: FeedbackResult | None
    reason: str | None
    source: DecisionSource | None
    standingApprovalId: str | None
    rule: str | None
    approvalsNeeded: int
    expiresAt: datetime | None
    decisions: list[Decision]
    notice: str | None
    execution: Execution | None
    voidedExecutions: list[Execution]
    review: NotRequired[Review]
    findings: NotRequired[list[Finding]]
    overBudget: NotRequired[list[str]]
    rememberSeconds: NotRequired[float]
    rememberScopes: NotRequired[list[str]]
    riskNote: NotRequired[RiskNote]


class StandingUse(TypedDict):
    """A call that a standing approval has approved."""

    interruptionId: str
    id: str
    argumentsStart: str
    at: datetime


class StandingApproval(TypedDict):
    """`sameFields` is null if all arguments must be equal. `uses` is its limit, if any, and `used` the count so far.

    `interruptionId` is where it was given. `latestUses` has those of the latest that you may see.
    """

    id: str
    by: str
    owner: str
    agent: str
    tool: str
    scope: Literal["THREAD", "OWNER"]
    threadId: str | None
    sameFields: list[str] | None
    arguments: dict[str, Any]
    when: str | None
    uses: int | None
    used: int
    createdAt: datetime
    expiresAt: datetime
    revokedAt: datetime | None
    interruptionId: str
    latestUses: list[StandingUse]


class RunEnd(TypedDict):
    status: RunStatus
    result: Any
    error: RunError | None


class InterruptionHeading(TypedDict):
    id: str
    number: int
    threadId: str
    runId: str | None
    owner: str
    requestedBy: str | None
    agent: str
    path: list[str]
    node: str
    subGraph: bool
    status: InterruptionStatus
    revision: int
    config: Config
    createdAt: datetime
    decidedAt: datetime | None


class Interruption(InterruptionHeading):
    """One pause. `number` orders them by arrival; `runEnd` is null until the run has finished."""

    isGateway: bool
    traceparent: str | None
    metadata: dict[str, Any]
    toolFeedbacks: list[ToolFeedback]
    toolsAutomaticallyApproved: list[ToolCall]
    runEnd: RunEnd | None


class ExecutionSummary(TypedDict):
    status: ExecutionStatus


class RunEndSummary(TypedDict):
    status: RunStatus


class CallSummary(TypedDict):
    """It has no `id`, since a call is decided only by one who has seen it whole."""

    name: str
    argumentsStart: str
    isQuestion: bool
    result: FeedbackResult | None
    source: DecisionSource | None
    decidedBy: str | None
    approvalsNeeded: int
    execution: ExecutionSummary | None
    isWarned: NotRequired[bool]
    review: NotRequired[Review]


class InterruptionSummary(InterruptionHeading):
    """Stands in a list for an interruption that is large. Get the whole one by its id."""

    isSummary: Literal[True]
    toolFeedbacks: list[CallSummary]
    runEnd: RunEndSummary | None


class Run(TypedDict):
    """`interruptions` are the open ones. `cancelRequested` means that a cancel waits for a started tool.

    Only admins get `rawTexts`, the answers of a run that failed with `SCHEMA_VALIDATION_FAILED`.
    They and the owner get `title`, the start of its input.

    One that `isQueued` has not begun, since its thread was busy. They and the owner get its `queuedInput`.
    """

    id: str
    kind: RunKind
    threadId: str
    owner: str
    requestedBy: str | None
    agent: str
    status: RunStatus
    cancelRequested: bool
    isQueued: bool
    queuedInput: NotRequired[Any]
    queuedAttachments: NotRequired[list[Attachment]]
    interruptions: list[Interruption]
    result: Any
    error: RunError | None
    rawTexts: NotRequired[list[str]]
    tokenUsage: TokenUsage
    metadata: dict[str, Any]
    title: NotRequired[str]
    createdAt: datetime
    finishedAt: datetime | None


class Thread(TypedDict):
    """`agent` and `status` are those of its latest run."""

    id: str
    owner: str
    agent: str
    status: RunStatus
    createdAt: datetime


class Checkpoint(TypedDict):
    """A branch's or an edit's has the `node` of the one that it follows. `next` is the first of `nextNodes`."""

    origin: Origin
    node: str
    next: str | None
    nextNodes: list[str]
    agent: str
    path: list[str]
    subGraph: bool
    tokenUsage: TokenUsage | None
    config: Config
    parentConfig: Config | None
    createdAt: datetime


class Snapshot(Checkpoint):
    """`state` is an object, unless an external agent submitted other JSON."""

    state: Any


class EditedSnapshot(Snapshot):
    """`types` names the type of each value that JSON does not show, such as a date, by its dotted path."""

    types: dict[str, str]


class Claim(TypedDict):
    """The right to run one call, with these arguments, once. `notice` tells the model of an edit."""

    claimId: str
    arguments: dict[str, Any]
    argumentsJson: str
    idempotencyKey: str
    notice: str | None
    leaseSeconds: float | None


class ResumedInterruption(Interruption):
    snapshot: Snapshot


class Agent(TypedDict):
    name: str
    description: str
    tools: list[str]
