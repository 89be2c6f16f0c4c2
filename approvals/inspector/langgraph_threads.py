"""Threads that `SaysoCheckpointer` stores, with their approvals, in the forms that the thread page draws.

A checkpoint's `id` here is its number in its thread, since LangGraph's own is unique only within a namespace.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Max, Q, QuerySet, Sum

from approvals.external import langgraph_saver
from approvals.inspector import langgraph_state
from approvals.inspector.langgraph_values import NotShown, Reader, Stored, for_page, is_message
from approvals.inspector.tree import GIST_CHARACTERS
from approvals.models import OPEN, Interruption, InterruptionStatus, LangGraphCheckpoint, LangGraphThread, RunKind
from approvals.serializers import listings
from sayso import NotFound, Origin, exactjson

MAX_APPROVALS = 50
"""Shown at one checkpoint."""
MAX_PLACES = 100
_GIST_WRITES = 3
_GIST_VALUE_BYTES = 16 * 2**10
_GIST_PAGE_BYTES = 2**20
_ORIGINS = {"update": Origin.EDIT, "fork": Origin.BRANCH}


def _approvals(thread: LangGraphThread) -> QuerySet[Interruption]:
    same_thread = Q(thread__owner__username=thread.owner_id, thread__name=thread.name)
    return Interruption.objects.filter(same_thread, run__kind=RunKind.SUBMITTED).order_by("pk")


def listed(rows: Sequence[LangGraphThread]) -> list[dict[str, Any]]:
    """For the list of threads."""
    named = Interruption.objects.filter(thread__name__in=[row.name for row in rows], run__kind=RunKind.SUBMITTED)
    counted = named.values_list("owner_name", "thread__name").annotate(
        count=Count("pk"), waiting=Count("pk", filter=Q(status=InterruptionStatus.PENDING))
    )
    counts = {(owner, name): (count, waiting) for owner, name, count, waiting in counted}
    shown = []
    for row in rows:
        count, waiting = counts.get((row.owner_id, row.name), (0, 0))
        shown.append(
            {
                "id": row.pk,
                "owner": row.owner_id,
                "threadId": row.name,
                "size": row.checkpoint_count,
                "approvalCount": count,
                "waitingCount": waiting,
                "writtenAt": row.written_at,
            }
        )
    return shown


def stamp(thread: LangGraphThread) -> str:
    """As `tree.stamp`."""
    revisions = _approvals(thread).aggregate(sum=Sum("revision"))["sum"]
    return f"{thread.pk}-{thread.revision}-{revisions}"


def standing(thread: LangGraphThread) -> dict[str, Any]:
    """`places` are the checkpoint from which LangGraph would go on, and then the last of each subgraph under way."""
    top = thread.checkpoints.filter(namespace="").order_by("-checkpoint_id").values_list("sequence", flat=True)
    head = top.first() or thread.checkpoint_count
    inside = thread.checkpoints.filter(sequence__gt=head).exclude(namespace="")
    lasts = inside.values("namespace").annotate(last=Max("sequence")).order_by("last").values_list("last", flat=True)
    [summary] = listed([thread])
    return {**summary, "stamp": stamp(thread), "places": [str(each) for each in (head, *lasts[:MAX_PLACES])]}


def entries(pks: Sequence[int], thread: LangGraphThread) -> list[dict[str, Any]]:
    """The first of these checkpoints that fit in a page, each with the approval that most needs to be seen there."""
    rows = langgraph_saver.first_that_fit(pks)
    placed = _placed(thread, rows)
    foremost = {sequence: found[0] for sequence, found in placed.items()}
    compact = listings.first_that_fit(list(foremost.values()), listings.Form.COMPACT, for_reviewer=False)
    approvals = {each["number"]: each for each in compact}
    parents = _parents(thread, rows)
    written = {parent: _first_writes(parent) for parent in set(parents.values())}
    reader = Reader(thread, _GIST_PAGE_BYTES, _GIST_VALUE_BYTES)
    return [
        {
            **_entry(thread, row, parents.get(row.pk)),
            "gist": _gist(row, written[parents[row.pk]] if row.pk in parents else [], reader),
            "interruption": approvals.get(foremost.get(row.sequence, 0)),
        }
        for row in rows
    ]


def at(thread: LangGraphThread, number: str) -> dict[str, Any]:
    """A checkpoint with its state, its writes and its approvals."""
    is_number = number.isdecimal() and len(number) < 10
    pks = list(thread.checkpoints.filter(sequence=int(number)).values_list("pk", flat=True)) if is_number else []
    if not pks:
        raise NotFound(f'Thread "{thread.name}" has no checkpoint "{number}".')
    [row] = langgraph_saver.first_that_fit(pks)
    placed = _placed(thread, [row]).get(row.sequence, [])
    return {
        **_entry(thread, row, _parents(thread, [row]).get(row.pk)),
        **langgraph_state.at(row, thread),
        "config": {"thread_id": thread.name, "checkpoint_ns": row.namespace, "checkpoint_id": row.checkpoint_id},
        "approvals": listings.first_that_fit(sorted(placed[:MAX_APPROVALS]), listings.Form.WHOLE, for_reviewer=True),
        "approvalCount": len(placed),
    }


def _placed(thread: LangGraphThread, rows: Sequence[LangGraphCheckpoint]) -> dict[int, list[int]]:
    """By a checkpoint's number, the approvals that were asked for before the next was stored, open ones first.

    The first checkpoint also gets any that came before it. The rows have no gap between them.
    """
    if not rows:
        return {}
    rows = sorted(rows, key=lambda row: row.sequence)
    approvals = _approvals(thread)
    if rows[0].sequence > 1:
        approvals = approvals.filter(created_at__gte=rows[0].created_at)
    for stored_at in thread.checkpoints.filter(sequence=rows[-1].sequence + 1).values_list("created_at", flat=True):
        approvals = approvals.filter(created_at__lt=stored_at)
    moments = [row.created_at for row in rows]
    placed = defaultdict(list)
    found = approvals.values_list("pk", "created_at", "status")
    for pk, asked_at, _ in sorted(found, key=lambda each: each[2] not in OPEN):
        position = max(bisect_right(moments, asked_at) - 1, 0)
        placed[rows[position].sequence].append(pk)
    return placed


def _parents(thread: LangGraphThread, rows: Sequence[LangGraphCheckpoint]) -> dict[int, LangGraphCheckpoint]:
    """By their children's keys."""
    known = {(row.namespace, row.checkpoint_id): row for row in rows}
    elsewhere = {(row.namespace, row.parent_id) for row in rows if row.parent_id} - known.keys()
    pks = [
        pk
        for namespace, parent_id in elsewhere
        for pk in thread.checkpoints.filter(namespace=namespace, checkpoint_id=parent_id).values_list("pk", flat=True)
    ]
    known |= {(row.namespace, row.checkpoint_id): row for row in langgraph_saver.first_that_fit(pks)}
    return {row.pk: known[row.namespace, row.parent_id] for row in rows if (row.namespace, row.parent_id) in known}


def _entry(thread: LangGraphThread, row: LangGraphCheckpoint, parent: LangGraphCheckpoint | None) -> dict[str, Any]:
    source = row.contents["source"]
    ran = ", ".join(parent.contents["nextNodes"]) if parent else ""
    host = _host_number(thread, row)
    # A namespace is like "payments:TASK|refund:TASK". A bare number counts the calls of a subgraph in one node.
    path = [part.partition(":")[0] for part in row.namespace.split("|") if part and not part.isdecimal()]
    # The tree's lines lead only upwards, and a checkpoint may be stored before the one that it follows.
    follows = parent.sequence if parent else host
    return {
        "id": str(row.sequence),
        "sequence": row.sequence,
        "parentId": str(follows) if follows and follows < row.sequence else None,
        "hostId": str(host) if host and host < row.sequence else None,
        "slot": row.namespace,
        "path": path,
        "subGraph": bool(path),
        "agent": " › ".join(path),  # noqa: RUF001
        "origin": Origin.ENTRY if path and not row.parent_id else _ORIGINS.get(source, Origin.NODE),
        "node": "__START__" if source == "input" else "",
        "label": "input" if source == "input" else ran.replace("__start__", "start")[:GIST_CHARACTERS] or "step",
        "durationMs": None,
        "nextLabels": [node.replace("__start__", "start") for node in row.contents["nextNodes"]],
        "createdAt": row.created_at,
    }


def _host_number(thread: LangGraphThread, row: LangGraphCheckpoint) -> int | None:
    if not row.contents["hostId"]:
        return None
    parts = row.namespace.split("|")
    around = ["|".join(parts[:length]) for length in range(len(parts))]
    hosts = thread.checkpoints.filter(namespace__in=around[-2:], checkpoint_id=row.contents["hostId"])
    return hosts.values_list("sequence", flat=True).first()


def _first_writes(row: LangGraphCheckpoint) -> list[tuple[str, Stored]]:
    writes = [each for each in langgraph_state.writes_after(row) if langgraph_state.is_state(each["channel"])]
    return [(each["channel"], each["value"]) for each in writes[:_GIST_WRITES]]


def _gist(row: LangGraphCheckpoint, written: list[tuple[str, Stored]], reader: Reader) -> str:
    """The start of its input, or of what the nodes before it wrote."""
    values: dict[str, Stored] = row.contents["values"]
    if langgraph_state.INPUT in values:
        written = [("input", values[langgraph_state.INPUT])]
    said = " · ".join(_brief(key, reader.read(value)) for key, value in written)
    return " ".join(said[:GIST_CHARACTERS].split())


def _brief(key: str, value: Any) -> str:
    if isinstance(value, NotShown):
        return key
    if key == "input" and isinstance(value, dict) and "messages" in value:
        key, value = "messages", value["messages"]
    last = value[-1] if isinstance(value, list) and value else value
    if key == "messages" and isinstance(last, str):
        return last
    if is_message(last):
        for message in for_page([last], is_conversation=True)[-1:]:
            calls = [f"{call['name']} {call['argumentsJson']}" for call in message.get("toolCalls", [])]
            return ", ".join(calls) or str(message.get("text", ""))
    return f"{key}: {exactjson.dumps(for_page(value))}"
