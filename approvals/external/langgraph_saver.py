"""The server's side of `SaysoCheckpointer`. It decodes no value, and an account reaches only its own threads."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Expression, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.audit import audit_log
from approvals.db import transactions
from approvals.db.prepared import prepared
from approvals.db.writing import create, insert, update
from approvals.external import langgraph_pieces
from approvals.models import Account, AuditAction, LangGraphCheckpoint, LangGraphTask, LangGraphThread, Run
from approvals.runs import search_index
from approvals.serializers import sizes
from sayso import exactjson
from sayso.errors import InvalidRequest
from sayso.remote import langgraph_wire as wire

MAX_TASK_BYTES = 4 * 2**20
MAX_CHECKPOINT_BYTES = 64 * 2**20
"""Of a checkpoint's names and digests, with those of all its tasks. Its values are not counted."""


@transactions.atomic()
def save(owner: Account, given: wire.Save) -> None:
    """Store all of it, or nothing. Storing the same again changes nothing."""
    thread = _named(owner, given.thread_id)
    if thread is None:
        folded_name = search_index.folded(given.thread_id)
        thread = create(LangGraphThread(owner=owner, name=given.thread_id, folded_name=folded_name))
    langgraph_pieces.add(thread, given.pieces, given.roots())
    if given.checkpoint:
        _save_checkpoint(thread, given.checkpoint)
    if given.task:
        _save_task(thread, given.task)
    update(thread, raises="revision", checkpoint_count=thread.checkpoint_count, written_at=timezone.now())


def _save_checkpoint(thread: LangGraphThread, given: wire.Checkpoint) -> None:
    contents = exactjson.plain(given.contents)
    for row in _checkpoints_with(thread.pk, given.namespace, given.id):
        update(row, parent_id=given.parent_id, contents=contents)
        return
    thread.checkpoint_count += 1
    row = LangGraphCheckpoint(
        thread_id=thread.pk,
        sequence=thread.checkpoint_count,
        namespace=given.namespace,
        checkpoint_id=given.id,
        parent_id=given.parent_id,
        contents=contents,
    )
    insert([row])


def _save_task(thread: LangGraphThread, given: wire.Task) -> None:
    row = next(iter(_tasks_with(thread.pk, given.namespace, given.checkpoint_id, given.id)), None)
    by_index = {write["index"]: write for write in row.writes} if row else {}
    for write in given.writes:
        if write.index < 0 or write.index not in by_index:
            by_index[write.index] = exactjson.plain(write)
    writes = list(by_index.values())
    if len(exactjson.dumps(writes)) > MAX_TASK_BYTES:
        raise InvalidRequest(f"The list of one task's writes is past the limit of {MAX_TASK_BYTES // 2**20} MiB.")
    if row:
        update(row, writes=writes)
    else:
        where = {"namespace": given.namespace, "checkpoint_id": given.checkpoint_id, "task_id": given.id}
        insert([LangGraphTask(thread_id=thread.pk, writes=writes, **where)])


def find(owner: Account, wanted: wire.Find) -> dict[str, Any]:
    """A `wire.Page`."""
    given = {
        "namespace": wanted.namespace,
        "checkpoint_id": wanted.id,
        "checkpoint_id__lt": wanted.before,
        "checkpoint_id__lte": wanted.up_to,
    }
    narrowing = {lookup: value for lookup, value in given.items() if value is not None}
    rows = LangGraphCheckpoint.objects.filter(**narrowing).order_by("-checkpoint_id", "-pk")
    if wanted.thread_id is None:
        rows = rows.filter(thread__owner=owner)
    elif thread := _named(owner, wanted.thread_id):
        # With a join, finding the latest checkpoint could sort all of the thread's.
        rows = rows.filter(thread=thread)
    else:
        rows = rows.none()
    if wanted.cursor:
        last_id, last_pk = wanted.cursor
        rows = rows.filter(Q(checkpoint_id__lt=last_id) | Q(pk__lt=last_pk), checkpoint_id__lte=last_id)
    pks = list(rows.values_list("pk", flat=True)[: wanted.limit + 1])
    page = first_that_fit(pks[: wanted.limit])
    items = [
        {
            "threadId": row.thread.name,
            "namespace": row.namespace,
            "id": row.checkpoint_id,
            "parentId": row.parent_id,
            "contents": row.contents,
            "writes": writes_after(row),
        }
        for row in page
    ]
    return {"items": items, "nextCursor": [page[-1].checkpoint_id, page[-1].pk] if len(page) < len(pks) else None}


def first_that_fit(pks: Sequence[int]) -> list[LangGraphCheckpoint]:
    """The first of these checkpoints that fit in a page with their writes, in the order given."""
    measured = {pk: size for batch in _in_batches(pks) for pk, size in _sizes_of(batch)}
    page = sizes.first_that_fit(pks, measured.__getitem__)
    if page and measured[page[0]] > MAX_CHECKPOINT_BYTES:
        raise InvalidRequest(f"A checkpoint's list of writes is past the limit of {MAX_CHECKPOINT_BYTES // 2**20} MiB.")
    rows = {row.pk: row for batch in _in_batches(page) for row in _checkpoints_in(batch)}
    return [rows[pk] for pk in page]


def size_of(row: LangGraphCheckpoint) -> int:
    """With the lists of its tasks' writes, and without its values."""
    [(_, size)] = _sizes_of([row.pk])
    return size


def writes_after(row: LangGraphCheckpoint) -> dict[str, list[Any]]:
    """The writes of a checkpoint's tasks, by their ids."""
    return dict(_writes_after(row.thread_id, row.namespace, row.checkpoint_id))


def fetch(owner: Account, wanted: wire.Fetch) -> wire.Fetched:
    thread = _named(owner, wanted.thread_id)
    # Base64 adds a third.
    pieces = langgraph_pieces.under(thread, wanted.digests, sizes.PAGE_BYTES * 3 // 4) if thread else {}
    return wire.Fetched(pieces=list(pieces.values()))


@transactions.atomic()
def delete(owner: Account, name: str) -> None:
    """LangGraph's `delete_thread`. The approvals under that name are the reviewers' record, and stay."""
    if thread := _named(owner, name):
        # The log holds no thread's name. Through this run, a search for the name finds the entry.
        last_run = Run.objects.filter(thread__owner=owner, thread__name=name).order_by("pk").last()
        audit_log.append(AuditAction.DELETED_CHECKPOINTS, last_run, owner, checkpoints=thread.checkpoint_count)
        thread.delete()


def _named(owner: Account, name: str) -> LangGraphThread | None:
    return next(iter(_threads_with(owner.username, name)), None)


def _in_batches(pks: Sequence[int]) -> list[list[int]]:
    return [list(pks[start : start + sizes.MEASURED_AT_ONCE]) for start in range(0, len(pks), sizes.MEASURED_AT_ONCE)]


def _size() -> Expression:
    same = {name: OuterRef(name) for name in ("thread", "namespace", "checkpoint_id")}
    of_tasks = sizes.total(LangGraphTask.objects.filter(**same), sizes.of_columns("task_id", "writes"))
    return sizes.of_columns("namespace", "contents") + of_tasks


@prepared
def _threads_with(owner_name: str, name: str) -> QuerySet[LangGraphThread]:
    return LangGraphThread.objects.filter(owner__username=owner_name, name=name)


@prepared
def _checkpoints_with(thread_pk: int, namespace: str, checkpoint_id: str) -> QuerySet[LangGraphCheckpoint]:
    return LangGraphCheckpoint.objects.filter(thread=thread_pk, namespace=namespace, checkpoint_id=checkpoint_id)


@prepared
def _checkpoints_in(pks: list[int]) -> QuerySet[LangGraphCheckpoint]:
    return LangGraphCheckpoint.objects.select_related("thread").filter(pk__in=pks)


@prepared
def _sizes_of(pks: list[int]) -> QuerySet[LangGraphCheckpoint, tuple[int, int]]:
    return LangGraphCheckpoint.objects.filter(pk__in=pks).values_list("pk", _size())


@prepared
def _tasks_with(thread_pk: int, namespace: str, checkpoint_id: str, task_id: str) -> QuerySet[LangGraphTask]:
    return LangGraphTask.objects.filter(
        thread=thread_pk, namespace=namespace, checkpoint_id=checkpoint_id, task_id=task_id
    )


@prepared
def _writes_after(thread_pk: int, namespace: str, checkpoint_id: str) -> QuerySet[LangGraphTask, tuple[str, Any]]:
    tasks = LangGraphTask.objects.filter(thread=thread_pk, namespace=namespace, checkpoint_id=checkpoint_id)
    return tasks.order_by("pk").values_list("task_id", "writes")
