"""Stores a pause that an external agent posts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sayso
from approvals.accounts import quotas
from approvals.db import transactions
from approvals.db.writing import create
from approvals.findings.examination import Examined
from approvals.models import Account, Interruption, Run, RunKind, RunStatus
from approvals.review import interruptions, loaders
from approvals.runs import checkpoints, examining, thread_heads, titles
from sayso import KeyStrategy, Message, OverAllState, exactjson
from sayso.errors import Cancelled, Conflict, StaleCheckpoint
from sayso.graph.checkpoints import Pause
from sayso.graph.state import Change


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission:
    """`state` is any JSON of the agent's own. `checkpoint_id` names a stored checkpoint, in place of a new one.

    The last three are for MCP calls, and no request sets them: see `Run.is_gateway` and `interruptions.add`.
    """

    thread_id: str
    agent: str
    pause: Pause
    messages: Sequence[Message] = ()
    state: Any = None
    next_nodes: tuple[str, ...] = ()
    checkpoint_id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    requested_by: str = ""
    replay_key: str = ""
    is_branch: bool = False
    examined: Examined = field(default_factory=dict)
    is_gateway: bool = False
    ungated: Collection[str] = ()
    warning: str = ""


def with_findings(owner: Account, given: Submission) -> Submission:
    """Call it before the write, and not on the writer's thread."""
    calls = given.pause.tool_feedbacks
    if given.checkpoint_id:
        named = checkpoints.find_in(owner.threads.all(), given.checkpoint_id, given.thread_id)
        return replace(given, examined=examining.examine_at(named.run, checkpoints.load(named), calls))
    setting = examining.Setting(owner.username, given.thread_id, given.messages)
    return replace(given, examined=examining.examine_here(calls, setting))


@transactions.atomic()
def submit(owner: Account, given: Submission) -> str:
    """The id of the new interruption, or of the thread's earlier one with the same replay key."""
    thread, is_new = thread_heads.find_or_create(owner, given.thread_id)
    if given.replay_key and (earlier := thread.interruptions.filter(replay_key=given.replay_key).first()):
        _check_same_calls(earlier, given.pause)
        return str(earlier.uid)
    head = None if is_new else checkpoints.head(thread.pk)
    named = checkpoints.find(thread, given.checkpoint_id) if given.checkpoint_id else None
    if named and named.run.kind == RunKind.SAVED:
        if named != head or loaders.interruption_at(named.id):
            raise StaleCheckpoint("A pause can be added only to the thread's head, and only once.")
        if named.run.is_finished:
            raise Cancelled("The run of this checkpoint has ended.")
        interruptions.add(named.run, checkpoints.load(named), given.pause, given.examined, replay_key=given.replay_key)
        return given.pause.id
    if head:
        thread_heads.require_kind(head.run, RunKind.SUBMITTED)
    if named:
        at = replace(checkpoints.load(named).followed_by(()), agent=given.agent)
    else:
        at = _checkpoint(given, checkpoints.load(head) if head else None)
    unsaved = checkpoints.Unsaved(at)
    run = Run(
        kind=RunKind.SUBMITTED,
        thread=thread,
        owner_name=owner.username,
        size=quotas.size_of(given.metadata, unsaved.changes),
        agent=given.agent,
        status=RunStatus.INTERRUPTED,
        resumes_itself=False,
        title=titles.title(_request(given)),
        metadata=given.metadata,
        requested_by=given.requested_by,
        is_gateway=given.is_gateway,
        has_gone_back=given.is_branch or named not in (None, head),
    )
    create(run)
    checkpoints.append(run, [unsaved], after=head.sequence if head else 0)
    pause = replace(given.pause, node=at.node)
    interruptions.add(
        run, at, pause, given.examined, replay_key=given.replay_key, ungated=given.ungated, warning=given.warning
    )
    return given.pause.id


def _check_same_calls(earlier: Interruption, pause: Pause) -> None:
    """Or the answer to one call would be taken for another's."""
    first = [
        [call.id, call.name, call.arguments if call.original_arguments is None else call.original_arguments]
        for call in loaders.calls_of(earlier)
    ]
    if not exactjson.same(first, [[call.id, call.name, call.arguments] for call in pause.tool_feedbacks]):
        raise Conflict("This replayKey was used for other calls in this thread. Use a new key for a new call.")


def _request(given: Submission) -> str:
    said = (each.text for each in reversed(given.messages) if each.role == "user")
    return next(said, ", ".join(call.name for call in given.pause.tool_feedbacks))


def _checkpoint(given: Submission, parent: sayso.Checkpoint | None) -> sayso.Checkpoint:
    before = parent.state if parent else OverAllState()
    changes = tuple(_changes(before, given))
    return sayso.Checkpoint(
        node=given.pause.node,
        agent=given.agent,
        next_nodes=given.next_nodes,
        state=before.after(changes),
        changes=changes,
        parent_id=parent.id if parent else None,
    )


def _changes(before: OverAllState, given: Submission) -> Iterator[Change]:
    """The agent's state has a key to itself, so that it comes back as it went in, whatever keys it has."""
    known, messages = before.get("messages", []), list(given.messages)
    if messages[: len(known)] != known:
        yield Change("messages", KeyStrategy.REPLACE, messages)
    elif added := messages[len(known) :]:
        yield Change("messages", KeyStrategy.APPEND, added)
    if exactjson.dumps(before.get("state")) != exactjson.dumps(given.state):
        yield Change("state", KeyStrategy.REPLACE, given.state)
