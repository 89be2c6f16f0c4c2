"""A thread's checkpoints, a page at a time. A page takes the same queries however long the thread is."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Sum

from approvals.models import Account, Checkpoint, Execution, Interruption, LangGraphThread, Thread
from approvals.runs import checkpoints, frontier, thread_heads
from approvals.serializers import interruptions, threads
from approvals.serializers.values import state_value
from sayso import AssistantMessage, Message, exactjson
from sayso.graph import codec
from sayso.graph.diagram import label
from sayso.graph.state import Change

GIST_CHARACTERS = 160


def stamp(thread: Thread) -> str:
    """A text that differs whenever the inspector's view of the thread does. Its first part names the thread's row."""
    head = checkpoints.head(thread.pk)
    revisions = thread.interruptions.aggregate(sum=Sum("revision"))["sum"]
    calls = Execution.objects.filter(checkpoint__run=head.run_id).aggregate(all=Count("pk"), ended=Count("finished_at"))
    run = head.run
    return "-".join(map(str, [thread.pk, head.sequence, run.status, run.cancel_requested, revisions, *calls.values()]))


def standing(thread: Thread, viewer: Account) -> dict[str, Any]:
    """Where the thread stands. `places` are the checkpoints from which its run would go on, hosts first."""
    head = checkpoints.head(thread.pk)
    head.run.thread = thread
    places = frontier.last_rows(head)
    saved = LangGraphThread.objects.filter(owner__username=thread.owner_id, name=thread.name)
    return {
        "stamp": stamp(thread),
        "size": head.sequence,
        "places": [str(each.id) for each in places],
        "failedAt": frontier.failed_at(head.run, places),
        "run": threads.runs([head.run], viewer)[0],
        "langGraphSize": sum(saved.values_list("checkpoint_count", flat=True)),
        "canGoOn": thread_heads.can_go_on(head.run, head),
    }


def entries(rows: Sequence[Checkpoint], thread: Thread) -> list[dict[str, Any]]:
    """Each checkpoint with a line on what it did, and the pause that belongs to it."""
    pauses = list(Interruption.objects.select_related("run__thread").filter(checkpoint__in=rows))
    shown = {each["config"]["checkpointId"]: each for each in interruptions.many(pauses, for_reviewer=False)}
    return [
        {
            **entry(row, thread),
            "gist": _gist(codec.decode(row.changes)),
            "interruption": shown.get(str(row.id)),
        }
        for row in rows
    ]


def entry(row: Checkpoint, thread: Thread) -> dict[str, Any]:
    """A checkpoint with its place in the tree."""
    return {
        **threads.checkpoint(row, thread),
        "id": row.id,
        "sequence": row.sequence,
        "parentId": row.parent_id,
        "hostId": row.host_id,
        "slot": row.slot,
        "laneKind": row.lane and row.lane["kind"],
        "label": label(row.node),
        "nextLabels": [*map(label, row.next_nodes)],
        "durationMs": (row.created_at - row.started_at).total_seconds() * 1000 if row.started_at else None,
    }


def _gist(changes: Sequence[Change]) -> str:
    """The keys that it set or, failing that, the last message that it added."""
    values = {each.key: each.value for each in changes if each.value is not None and not each.key.startswith("_")}
    messages = values.pop("messages", None)
    last = messages[-1] if isinstance(messages, list) and messages else None
    if isinstance(last, AssistantMessage) and last.tool_calls:
        said = ", ".join(f"{call.name} {exactjson.dumps(call.arguments)}" for call in last.tool_calls)
    elif isinstance(last, Message) and values.keys() <= {"input"}:
        said = last.text
    else:
        said = ", ".join(f"{key}: {_brief(value)}" for key, value in values.items())
    return " ".join(said[:GIST_CHARACTERS].split())


def _brief(value: object) -> str:
    return value.text if isinstance(value, Message) else exactjson.dumps(state_value(value))
