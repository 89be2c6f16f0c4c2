"""Threads, runs and checkpoints as public JSON."""

from collections.abc import Sequence

from django.db.models import Max, QuerySet

from approvals.accounts import permissions
from approvals.db.prepared import prepared
from approvals.models import OPEN, Account, Checkpoint, Interruption, Run, RunKind, RunStatus, Thread
from approvals.serializers import interruptions, shapes, values
from sayso import Origin, OverAllState


def runs(rows: Sequence[Run], viewer: Account) -> list[shapes.Run]:
    """The rows come with their thread."""
    found = permissions.seen_by(viewer, _open_in([row.pk for row in rows if row.status != RunStatus.COMPLETED]))
    shown = list(zip(found, interruptions.many(found, for_reviewer=viewer.can_review), strict=True))
    return [_run(row, [each for pause, each in shown if pause.run_id == row.pk], viewer) for row in rows]


@prepared
def _open_in(run_pks: list[int]) -> QuerySet[Interruption]:
    return Interruption.objects.select_related("run__thread").filter(run__in=run_pks, status__in=OPEN).order_by("pk")


def new_run(row: Run, viewer: Account) -> shapes.Run:
    """One that has just been stored, and so has no interruption."""
    return _run(row, [], viewer)


def _run(row: Run, pauses: list[shapes.Interruption], viewer: Account) -> shapes.Run:
    shown: shapes.Run = {
        "id": str(row.uid),
        "kind": RunKind(row.kind),
        "threadId": row.thread.name,
        "owner": row.thread.owner_id,
        "requestedBy": row.requested_by or None,
        "agent": row.agent,
        "status": RunStatus(row.status),
        "cancelRequested": row.cancel_requested,
        "isQueued": row.is_queued,
        "interruptions": pauses,
        "result": row.result,
        "error": row.error,
        "tokenUsage": values.usage(row.usage),
        "metadata": row.metadata,
        "createdAt": row.created_at,
        "finishedAt": row.finished_at,
    }
    if permissions.is_owner_or_admin(viewer, row.thread):
        shown["title"] = row.title
        if row.is_queued:
            shown["queuedInput"] = row.queued_input
        if row.queued_attachments:
            shown["queuedAttachments"] = row.queued_attachments
    if row.raw_texts and viewer.is_admin:
        shown["rawTexts"] = row.raw_texts
    return shown


def threads(rows: Sequence[Thread]) -> list[shapes.Thread]:
    begun = Run.objects.filter(thread__in=rows, is_queued=False)
    latest_ids = begun.values("thread").annotate(latest=Max("pk")).values("latest")
    latest = {run.thread_id: run for run in Run.objects.filter(pk__in=latest_ids).only("thread", "agent", "status")}
    return [
        {
            "id": row.name,
            "owner": row.owner_id,
            "agent": latest[row.pk].agent,
            "status": RunStatus(latest[row.pk].status),
            "createdAt": row.created_at,
        }
        for row in rows
    ]


def checkpoint(row: Checkpoint, thread: Thread) -> shapes.Checkpoint:
    """A snapshot without its state."""
    return {
        "origin": Origin(row.origin),
        "node": row.node,
        "next": row.next,
        "nextNodes": row.next_nodes,
        "agent": row.agent,
        "path": row.path,
        "subGraph": len(row.path) > 1,
        "tokenUsage": values.usage(row.usage) if row.usage else None,
        "config": {"threadId": thread.name, "checkpointId": str(row.id)},
        "parentConfig": {"threadId": thread.name, "checkpointId": str(row.parent_id)} if row.parent_id else None,
        "createdAt": row.created_at,
    }


def snapshot(row: Checkpoint, thread: Thread, state: OverAllState) -> shapes.Snapshot:
    """A checkpoint with its whole state."""
    whole = dict(state)
    if row.run.kind == RunKind.SUBMITTED and (submitted := whole.pop("state", None)) is not None:
        return {**checkpoint(row, thread), "state": submitted}
    return {**checkpoint(row, thread), "state": values.state_value(whole)}
