"""The node at which a structured decision waits for a person, as a gated call does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from sayso import exactjson, model_feedback
from sayso.config import new_id
from sayso.contexts import ToolContext
from sayso.errors import AgentChanged, InvalidArguments, InvalidDefinition
from sayso.feedback import Execution, ExecutionStatus, FeedbackResult, ToolFeedback
from sayso.graph.checkpoints import DECISION_NODE, Pause
from sayso.graph.definition import Graph, NodeResult, Step
from sayso.graph.results import revived_result, stored_proposal
from sayso.graph.retry import retry_if_turn_changed
from sayso.graph.state import OverAllState
from sayso.messages import ToolCall, UserMessage
from sayso.react.hooks import HumanInTheLoopHook
from sayso.react.model_node import PROPOSAL
from sayso.signatures import Form
from sayso.structured.parsing import Unfit
from sayso.structured.spec import Structured

CALL_ID = "decision"
TAKEN = Execution(ExecutionStatus.SUCCEEDED, "The decision is final.")


class DecisionNode:
    """The call is named after the decision's type, and its arguments are the decision's fields."""

    costly = False

    def __init__(self, spec: Structured, key: str) -> None:
        if not (isinstance(spec.type, type) and issubclass(spec.type, BaseModel)) or spec.shape.is_list:
            raise InvalidDefinition("A decision that is reviewed must be one pydantic model, with named fields.")
        self.name = spec.type.__name__
        self.form = Form(spec.type)
        self.gates = {self.name: HumanInTheLoopHook({self.name: spec.review or ""})}
        self._spec = spec
        self._key = key

    def guarding(self, graph: Graph) -> Graph:
        """The graph with no way to a decision but through this node: not by an input, an edit or a branch."""
        keys = dict.fromkeys([self._key, PROPOSAL])

        def reopen(state: OverAllState) -> tuple[Mapping[str, Any], str] | None:
            decision = state.get(self._key)
            if decision is None:
                return None
            return {**keys, PROPOSAL: stored_proposal(decision, self._spec.shape.validate)}, DECISION_NODE

        return replace(
            graph,
            decision_keys=frozenset(keys),
            private_keys=frozenset([PROPOSAL]),
            enter=lambda state: {**graph.enter(state), **keys},
            reopen=reopen,
        )

    async def run(self, step: Step) -> NodeResult | Pause:
        """See `Node`."""
        return await retry_if_turn_changed(self._attempt, step)

    async def _attempt(self, step: Step) -> NodeResult | Pause:
        feedback = step.turn.feedback_on(CALL_ID)
        if feedback is None:
            return await self._ask(step)
        value = await self._take(feedback, step) if feedback.is_approved else None
        note = model_feedback.decision(feedback, subject="decision")
        told = (UserMessage(note, automatic=True),) if note else ()
        update = {self._key: exactjson.plain(value), PROPOSAL: None, "messages": told}
        return NodeResult(update, told, typed={self._key: value}, decision=value)

    async def _ask(self, step: Step) -> Pause:
        call = ToolCall(self.name, step.checkpoint.state[PROPOSAL], CALL_ID)
        context = ToolContext(thread_id=step.context.thread_id, metadata=step.context.metadata)
        card = await self.gates[self.name].card(call, context, self._spec.shape.object_schema)
        # A decision has no tool to answer for. To give another decision is to edit this one.
        allowed = tuple(each for each in card.allowed_results if each is not FeedbackResult.ANSWERED)
        card = replace(card, interruption_id=new_id(), allowed_results=allowed, response_schema=None)
        pause = Pause(card.interruption_id, DECISION_NODE, (card,))
        await step.journal.pause(step.checkpoint, pause)
        return pause

    async def _take(self, feedback: ToolFeedback, step: Step) -> Any:
        """The approved value, with the approval recorded as used."""
        read, proposal = self._spec.shape.validate, step.checkpoint.state.stored(PROPOSAL)
        try:
            value = read(feedback.arguments)
        except Unfit as fault:
            raise AgentChanged(f"The approved decision no longer fits {self.name}. {fault}") from None
        if not self._is_as_shown(feedback.arguments):
            raise AgentChanged(
                f"{self.name} would change the approved decision: it has a new field, or its validator does."
            )
        if exactjson.dumps(feedback.arguments) == exactjson.dumps(proposal):
            value = revived_result(proposal, read)  # It also knows which fields the model had set.
        if feedback.execution is None:
            await step.journal.claim(step.checkpoint.id, CALL_ID)
        await step.journal.report(step.checkpoint.id, CALL_ID, TAKEN)
        return value

    def _is_as_shown(self, arguments: dict[str, Any]) -> bool:
        try:
            return exactjson.same(self.form.normalise(arguments), arguments)
        except InvalidArguments:
            return False
