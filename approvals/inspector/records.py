"""All that is recorded at one checkpoint, or in a whole thread."""

from base64 import b64encode
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from approvals.accounts import permissions
from approvals.audit import audit_log
from approvals.hosted import registry
from approvals.inspector import tree
from approvals.models import Account, AuditAction, AuditEntry, Checkpoint, Execution, Interruption, Thread
from approvals.runs import authors, checkpoints, events, frontier
from approvals.serializers import interruptions, threads, values
from sayso import AgentChanged, KeyStrategy
from sayso.graph import codec

EXPORT_VERSION = 1
_STEERING = [AuditAction.BRANCHED, AuditAction.EDITED_STATE, AuditAction.RETRIED, AuditAction.CANCELLED]


def at(row: Checkpoint, thread: Thread, viewer: Account) -> dict[str, Any]:
    """A checkpoint with its state, its run, and what was asked, decided and done there."""
    acts = AuditEntry.objects.filter(run_uid=row.run.uid, action__in=_STEERING).order_by("pk")
    state, changes = dict(checkpoints.state_at(row)), _changes(row)
    shown = values.state_value(state)
    for messages in (shown.get("messages"), *(each["value"] for each in changes if each["key"] == "messages")):
        authors.mark(messages, row)
    return {
        **tree.entry(row, thread),
        "changes": changes,
        "state": shown,
        "types": values.types_in(state),
        "strategies": _strategies(row),
        "earlierFailures": events.retried_failures(row.run),
        "run": threads.runs([row.run], viewer)[0],
        "acts": list(acts.values("action", "actor", "at")),
        "interruption": next(iter(_pauses(thread.interruptions.filter(checkpoint=row))), None),
        "executions": _ungated(row.executions.all()),
    }


def _strategies(row: Checkpoint) -> dict[str, str]:
    """How each key takes an update, where its agent is here to say."""
    if not row.run.is_hosted:
        return {}
    try:
        strategies = registry.for_stored_run(row.run.agent).at(row.path).key_strategies
    except AgentChanged:
        return {}
    return {key: each.value if isinstance(each, KeyStrategy) else "FUNCTION" for key, each in strategies.items()}


@transaction.atomic
def note_export(by: Account, thread: Thread) -> None:
    """Apart from the export itself, which can be long, and would keep every writer waiting."""
    permissions.require_admin(by, "download a thread")
    audit_log.append(AuditAction.EXPORTED, thread.runs.order_by("pk").last(), by)


def export(by: Account, thread: Thread) -> dict[str, Any]:
    """The thread as one document. Checkpoints have their changes, since every state would grow with its square."""
    runs, head = list(thread.runs.order_by("pk")), frontier.find(thread, "")
    uids = {run.pk: run.uid for run in runs}
    return {
        "version": EXPORT_VERSION,
        "thread": threads.threads([thread])[0],
        "head": threads.snapshot(head, thread, checkpoints.state_at(head)),
        "runs": threads.runs(runs, by),
        "checkpoints": [
            {**tree.entry(row, thread), "runId": uids[row.run_id], "changes": _changes(row)}
            for row in thread.checkpoints.order_by("sequence")
        ],
        "interruptions": _pauses(thread.interruptions.all()),
        "ungatedExecutions": _ungated(Execution.objects.filter(checkpoint__thread=thread)),
        "attachments": [
            {"id": row.digest, "data": b64encode(row.data).decode()} for row in thread.attachments.order_by("pk")
        ],
    }


def _changes(row: Checkpoint) -> list[dict[str, Any]]:
    return [
        {"key": change.key, "strategy": change.strategy, "value": values.state_value(change.value)}
        for change in codec.decode(row.changes)
    ]


def _pauses(rows: QuerySet[Interruption]) -> list[Any]:
    return interruptions.many(list(rows.select_related("run__thread").order_by("pk")), for_reviewer=True)


def _ungated(rows: QuerySet[Execution]) -> list[dict[str, Any]]:
    """A gated call's executions are in its interruption."""
    return [
        {"checkpointId": row.checkpoint_id, "callId": row.call_id, **interruptions.execution(row)}
        for row in rows.filter(feedback=None)
    ]
