"""One LangGraph thread beside the inbox: what it waits for, and what to invoke it with next.

All that is known of a thread is in its checkpoints and on the server, so any process can take it up. A card is found
again by its interrupt's id, which LangGraph makes from the checkpoint, the task and the number of answers so far.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.errors import is_invalid_resume
from langgraph.prebuilt.tool_node import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt, StateSnapshot

from sayso.adapters.langchain_shapes import messages_in, shown_message
from sayso.adapters.langgraph import interrupts
from sayso.adapters.langgraph.approved_tools import ApprovedTools
from sayso.errors import Cancelled, Conflict, Expired, InvalidDefinition, NotFound
from sayso.feedback import QUESTION_TOOL, ExecutionStatus, ToolFeedback
from sayso.remote import review_spans, transcript
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import as_name, digest
from sayso.remote.identity import Identity
from sayso.remote.records import Interruption
from sayso.tracing import propagation

OWN_CALLS = "langgraph-"
"""How the id of each call that is made here begins. Then come its step, its interrupt, and its place in that."""


@dataclass(frozen=True, slots=True)
class Waiting:
    """One interrupt. Its `key` changes with its value, so no answer goes to a question that nobody saw."""

    interrupt: Interrupt
    node: str
    key: str


def waiting_in(state: StateSnapshot) -> list[Waiting]:
    """Those of its own nodes, and of the graphs inside them."""
    return [
        Waiting(each, task.name, digest(each.id, each.value)[:24]) for task in state.tasks for each in task.interrupts
    ]


class ReviewedThread:
    """The inbox's side of one call of `run_with_review`."""

    def __init__(
        self,
        client: AsyncClient,
        graph: Pregel[Any],
        thread_id: str,
        agent: str,
        identity: Identity,
        lease_seconds: float,
        schema_for: interrupts.SchemaFor,
        *,
        is_branch: bool,
    ) -> None:
        self.tools = ApprovedTools(client, lease_seconds)
        self._client = client
        self._graph = graph
        self._schema_for = schema_for
        self._asker: dict[str, Any] = {
            "thread_id": thread_id,
            "agent": as_name(agent),
            "metadata": identity.metadata,
            "requested_by": identity.requested_by,
            "is_branch": is_branch,
        }
        self._resume_values: dict[str, Any] = {}
        self._delivered: set[str] = set()
        self._refusals: defaultdict[str, list[str]] = defaultdict(list)
        self._on_trial: Waiting | None = None

    def has_answers_for(self, state: StateSnapshot) -> bool:
        """Whether all that it waits for has been decided."""
        return all(each.key in self._resume_values for each in waiting_in(state))

    async def wait_for_answers(self, state: StateSnapshot, timeout_seconds: float | None) -> None:
        """Put each interrupt in the inbox, unless it is there, and return once all are decided."""
        unanswered = [each for each in waiting_in(state) if each.key not in self._resume_values]
        with propagation.recording_review():
            submitted = [(each, await self._submit(each, state)) for each in unanswered]
        # Outside the timeout, which may be zero.
        for waiting, interruption in submitted:
            if interruption.status != "PENDING":
                self._take_answer(waiting, interruption)
        waits = [
            asyncio.ensure_future(self._wait(each, card.id)) for each, card in submitted if card.status == "PENDING"
        ]
        if not waits:
            return
        try:
            async with asyncio.timeout(timeout_seconds):
                await asyncio.gather(*waits)
        except TimeoutError:
            raise Expired(f"The graph was still waiting after {timeout_seconds:g} seconds. Its cards stay.") from None
        finally:
            for each in waits:
                each.cancel()

    def command(self, state: StateSnapshot) -> Command[Any]:
        """An answer that the graph may refuse goes alone. A refusal names no interrupt, and cuts off other nodes."""
        waiting = waiting_in(state)
        self._on_trial = next((each for each in waiting if self._may_be_refused(each)), None)
        given = [self._on_trial] if self._on_trial else waiting
        for each in given:
            if each.key in self._delivered:
                raise InvalidDefinition(
                    f'"{each.node}" did not take its answer. Does a graph in it keep no checkpoints?'
                )
            self._delivered.add(each.key)
        return Command(resume={each.interrupt.id: self._resume_values[each.key] for each in given})

    def takes_refusal(self, error: Exception) -> bool:
        """Whether the error is the graph's refusal of an answer. That interrupt then gets a new card."""
        refused, self._on_trial = self._on_trial, None
        if refused is None or not is_invalid_resume(error):
            return False
        del self._resume_values[refused.key]
        self._delivered.remove(refused.key)
        self._refusals[refused.key].append(interrupts.cause_of(error))
        return True

    async def expect_tools(self) -> None:
        """Before the graph goes on. The last step's calls may be repeated, and any that has no outcome may yet run."""
        own = await self._own_calls("")
        last_step = _step_of(own[0][1]) if own else None
        # Whole interruptions, since a call in a batch is known by its order.
        wanted = {pair[0].id for pair in own if _step_of(pair[1]) == last_step or _may_yet_run(*pair)}
        self.tools.expect([(each, call) for each, call in own if each.id in wanted and call.name != QUESTION_TOOL])

    async def withdraw_all(self, state: StateSnapshot) -> None:
        """Before a new input, which makes LangGraph drop the interrupts that it waits at."""
        gated = [interrupts.gated_interruption_id(each.interrupt) for each in waiting_in(state)]
        own = await self._own_calls("PENDING,DECIDED")
        unstarted = [each.id for each, call in own if _may_yet_run(each, call) and not call.execution]
        # A node that runs its own calls claims none. Marked as resumed, they are not taken for calls that never ran.
        for decided in {each.id for each, _ in own if each.status == "DECIDED"}:
            with suppress(Conflict, NotFound):
                await self._client.resume(decided)
        await self._withdraw([*filter(None, gated), *unstarted])

    async def withdraw_outdated(self, state: StateSnapshot) -> None:
        """The cards of interrupts that the graph has left behind, as after `update_state`."""
        keys = {each.key for each in waiting_in(state)}
        undecided = [pair for pair in await self._own_calls("PENDING") if pair[1].result is None]
        # A call that was asked anew as its tool was about to run belongs to no interrupt, and is still wanted.
        await self._withdraw([each.id for each, call in undecided if _key_of(call) not in keys and call.version == 1])

    async def _withdraw(self, interruption_ids: list[str]) -> None:
        for interruption_id in dict.fromkeys(interruption_ids):
            with suppress(Conflict, NotFound):
                await self._client.cancel(interruption_id)

    async def _own_calls(self, status: str) -> list[tuple[Interruption, ToolFeedback]]:
        """The newest interruption's first."""
        found = await self._client.list_interruptions(status=status, thread_id=self._asker["thread_id"])
        calls = [(each, call.read(each.id)) for each in reversed(found) for call in each.tool_feedbacks]
        return [(interruption, call) for interruption, call in calls if call.id.startswith(OWN_CALLS)]

    def _may_be_refused(self, waiting: Waiting) -> bool:
        value = self._resume_values[waiting.key]
        if isinstance(self._read(waiting), interrupts.ToolRequests):
            return bool(value.get("type") == "edit")
        return waiting.interrupt.response_schema is not None

    def _read(self, waiting: Waiting) -> interrupts.Question | interrupts.ToolRequests:
        return interrupts.read(waiting.interrupt, waiting.node, _tools_in(self._graph, waiting.node), self._schema_for)

    async def _submit(self, waiting: Waiting, state: StateSnapshot) -> Interruption:
        if gated := interrupts.gated_interruption_id(waiting.interrupt):
            return await self._client.get_interruption(gated)
        step, refusals = digest(state.config["configurable"]["checkpoint_id"])[:8], self._refusals[waiting.key]
        cards = []
        for card in self._read(waiting).cards:
            card = interrupts.asked_again(card, refusals[-1]) if refusals else card
            cards.append(transcript.fitted_review(replace(card, id=f"{OWN_CALLS}{step}-{waiting.key}-{card.id}")))
        return await self._client.submit(
            cards,
            messages=transcript.fitted(transcript.converted(messages_in(state.values), shown_message)),
            node=as_name(waiting.node),
            replay_key=f"{OWN_CALLS}{waiting.key}-{len(refusals)}",
            **self._asker,
        )

    async def _wait(self, waiting: Waiting, interruption_id: str) -> None:
        self._take_answer(waiting, await self._client.wait(interruption_id))

    def _take_answer(self, waiting: Waiting, interruption: Interruption) -> None:
        if interrupts.gated_interruption_id(waiting.interrupt):
            self._resume_values[waiting.key] = True  # Its gate asks the server, whatever it is resumed with.
            return
        if propagation.is_on():
            for call in interruption.tool_feedbacks:
                review_spans.record(interruption, call.id)
        if interruption.status == "CANCELLED":
            raise Cancelled("The graph's card was cancelled, or the thread has been given a new input.")
        decided = [call.read(interruption.id) for call in interruption.tool_feedbacks]
        self._resume_values[waiting.key] = self._read(waiting).resume_value(decided)


def _step_of(call: ToolFeedback) -> str:
    return call.id.split("-")[1]


def _key_of(call: ToolFeedback) -> str:
    return call.id.split("-")[2]


def _may_yet_run(interruption: Interruption, call: ToolFeedback) -> bool:
    if call.execution:
        return call.execution.status in (ExecutionStatus.CLAIMED, ExecutionStatus.UNKNOWN)
    return interruption.status != "CANCELLED" and (call.result is None or call.is_approved)


def _tools_in(graph: Pregel[Any], node: str) -> Mapping[str, BaseTool]:
    """The tools that a request from this node may be for: a subgraph's own, if it is one, or else the graph's."""
    inner = [subgraph for name, subgraph in graph.get_subgraphs(recurse=True) if name.partition("|")[0] == node]
    return {tool.name: tool for each in inner or [graph] for tool in _own_tools(each)}


def _own_tools(graph: object) -> Iterator[BaseTool]:
    for node in getattr(graph, "nodes", {}).values():
        if isinstance(node.bound, ToolNode):
            yield from node.bound.tools_by_name.values()
