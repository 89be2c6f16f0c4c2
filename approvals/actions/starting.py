"""Start, branch and retry a hosted run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from uuid import UUID

import sayso
from approvals.accounts import permissions, quotas
from approvals.actions import cancelling
from approvals.audit import audit_log
from approvals.db import transactions
from approvals.db.writing import create
from approvals.errors import NotFailed
from approvals.hosted import beginning, registry
from approvals.models import (
    OPEN,
    UNFINISHED,
    Account,
    AuditAction,
    Checkpoint,
    Run,
    RunKind,
    RunStatus,
    Thread,
)
from approvals.review import attachment_store, interruptions, run_status
from approvals.review.run_status import Step
from approvals.runs import checkpoints, endings, events, frontier, thread_heads, titles
from approvals.wakeups import run_queue
from sayso.config import new_id
from sayso.errors import StaleCheckpoint
from sayso.graph import history
from sayso.graph.definition import Graph, Update
from sayso.tracing import spans


@dataclass(frozen=True, slots=True, kw_only=True)
class NewRun:
    """What starts a run. `input` is a text or a state update. A branch takes what is left out from its source."""

    agent: str = ""
    input: object = None
    attachments: Sequence[sayso.Attachment] = ()
    thread_id: str | None = None
    branch_from: str | None = None
    cancel_run: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    requested_by: str = ""
    resumes_itself: bool = True
    reader: UUID | None = None
    on_busy: Literal["refuse", "supersede", "queue"] = "refuse"

    def update(self, graph: Graph) -> Update:
        """The state update that its input stands for."""
        return beginning.read_input(graph, self.input, self.attachments)


@transactions.atomic()
def start(owner: Account, new: NewRun, *, by: Account | None = None) -> Run:
    """Store a run with its first checkpoint, and wake the runner. On a busy thread, see `on_busy`."""
    graph = registry.for_new_run(new.agent)
    if new.thread_id:
        thread, is_new = thread_heads.find_or_create(owner, new.thread_id)
    else:
        thread, is_new = create(Thread(owner=owner, name=new_id())), True
    if by and by != owner:
        permissions.note_steering(by, thread)
    if not is_new:
        thread_heads.require_kind(checkpoints.head(thread.pk).run, RunKind.HOSTED)
    if new.on_busy == "supersede":
        for earlier in thread.runs.filter(status__in=UNFINISHED).order_by("-pk"):
            endings.ask_to_cancel(earlier, by or owner)
    # A superseded run is still there if one of its tools has started.
    if new.on_busy != "refuse" and thread_heads.is_busy(thread):
        return _queue(thread, new, graph)
    head = None if is_new else thread_heads.free_head(thread)
    parent = checkpoints.load(head) if head else None
    return _begin(thread, new, lambda: [graph.first_checkpoint(parent, new.update(graph))], head)


@transactions.atomic()
def branch(by: Account, new: NewRun) -> Run:
    """Start a run at an earlier checkpoint. What was recorded after that stays as it is."""
    source = checkpoints.find_in(permissions.threads(by), new.branch_from or "", new.thread_id)
    thread_heads.require_kind(source.run, RunKind.HOSTED)
    graph, top = registry.for_new_run(new.agent or source.run.agent), frontier.as_of(source)
    if new.cancel_run:
        cancelling.make_way(by, source.thread, new.cancel_run)
    head = thread_heads.free_head(source.thread, to_branch=True)
    run = _begin(
        source.thread,
        replace(
            new, metadata=new.metadata or source.run.metadata, requested_by=new.requested_by or source.run.requested_by
        ),
        lambda: history.branched(graph, top, None if new.input is None else new.update(graph)),
        head,
    )
    permissions.note_steering(by, source.thread, source.run.requested_by)
    audit_log.append(AuditAction.BRANCHED, run, by, checkpoint=str(source.id))
    return run


def _begin(
    thread: Thread, new: NewRun, make_first: Callable[[], Sequence[sayso.Checkpoint]], head: Checkpoint | None
) -> Run:
    first = beginning.first_checkpoints(make_first, "input" if new.input is not None else "branchFrom")
    run = create(_admitted(thread, new, first))
    beginning.store(run, first, head)
    attachment_store.require_stored(thread, checkpoints.attachments_of(first))
    run_queue.add(run)
    return run


def _queue(thread: Thread, new: NewRun, graph: Graph) -> Run:
    """Its input is tried now, so that one which could never run is refused while its sender is still there."""
    now = checkpoints.load(frontier.find(thread, ""))
    trial = beginning.first_checkpoints(lambda: [graph.first_checkpoint(now, new.update(graph))], "input")
    run = _admitted(thread, new, trial)
    run.is_queued, run.queued_input = True, new.input
    if attachments := checkpoints.attachments_of(trial):
        run.queued_input = _with_references(new.input)
        run.queued_attachments = attachment_store.references(new.attachments)
    attachment_store.add(create(run), attachments)
    attachment_store.require_stored(thread, attachments)
    return run


def _with_references(given: Any) -> Any:
    """An input without the bytes in its own messages, which are stored apart."""
    match given:
        case {"messages": list(members)}:
            return {**given, "messages": [_with_references(each) for each in members]}
        case {"messages": dict(one)}:
            return {**given, "messages": _with_references(one)}
        case {"role": _, "attachments": list(members)}:
            return {**given, "attachments": [sayso.Attachment.from_json(each).reference() for each in members]}
    return given


def _admitted(thread: Thread, new: NewRun, first: Sequence[checkpoints.Unsaved]) -> Run:
    size = quotas.size_of(new.metadata, *(each.changes for each in first))
    # Storing the attachments adds them to the run's size.
    attached_size = attachment_store.size_to_add(thread, checkpoints.attachments_of(first))
    quotas.admit(thread.owner_id, quotas.Amount(1, size + attached_size))
    return Run(
        thread=thread,
        owner_name=thread.owner_id,
        size=size,
        agent=first[0].checkpoint.agent,
        title=titles.title(titles.input_of(first[0].checkpoint)),
        metadata=new.metadata,
        requested_by=new.requested_by,
        resumes_itself=new.resumes_itself,
        has_gone_back=bool(new.branch_from),
        reader=new.reader,
        trace=spans.headers_of_new_run(first[0].checkpoint.agent, thread.name) or None,
    )


@transactions.atomic()
def read_on(run: Run, reader: UUID) -> None:
    """A client has retried on a new connection, perhaps to another server, so the old one's end means nothing."""
    Run.objects.filter(pk=run.pk).update(reader=reader)


@transactions.atomic()
def retry(by: Account, run_id: str) -> None:
    """Take a failed run up again from its last checkpoint. Calls that have an outcome do not run again."""
    run = permissions.run(by, run_id)
    permissions.require_owner(by, run.thread, "retry")
    thread_heads.require_kind(run, RunKind.HOSTED)
    if run.status != RunStatus.FAILED:
        raise NotFailed(f"Only a failed run can be retried, and this one is {run.status}.")
    head = checkpoints.head(run.thread_id)
    if not thread_heads.can_go_on(run, head):
        raise StaleCheckpoint("This run was cancelled, or its thread has gone on without it, so it cannot be retried.")
    pauses = list(run.interruptions.filter(status__in=OPEN, cancelled_at=None))
    step = Step.RETRIED if all(pause.is_parallel for pause in pauses) else Step.RETRIED_AT_A_PAUSE
    run_status.change(
        run,
        step,
        error=None,
        raw_texts=None,
        failed_at=None,
        cancel_requested=False,
        retried_after=events.last_number(run),
    )
    if pauses:
        events.append(run, [events.interruption_at(pause.checkpoint_id) for pause in pauses])
    audit_log.append(AuditAction.RETRIED, run, by)
    interruptions.run_changed(run)
