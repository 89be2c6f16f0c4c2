"""The node that gates a turn's calls and then runs them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sayso import decisions, exactjson, model_feedback
from sayso.config import new_id
from sayso.contexts import ToolContext, idempotency_key
from sayso.errors import AgentChanged, InvalidArguments
from sayso.feedback import ExecutionStatus, Fact, FeedbackResult, ToolFeedback
from sayso.graph.checkpoints import TOOL_NODE, Pause, Waiting
from sayso.graph.children import AgentTool
from sayso.graph.definition import NodeResult, Step
from sayso.graph.retry import retry_if_turn_changed
from sayso.messages import ToolCall, open_calls
from sayso.react.ask_person import QuestionTool
from sayso.react.delegation import refuse_if_gated_by_caller
from sayso.react.execution import delegate, run_once
from sayso.react.hooks import HumanInTheLoopHook, hook_for
from sayso.tools import Tool

GONE_BACK = Fact("Asked anew", "The thread was branched or edited, so this call may already have run once.")
TOOL_CHANGED = Fact("Asked anew", "The tool's parameters changed after this call was first shown.")


class ToolNode:
    """Runs calls one at a time, in the model's order, and none until every gated one is decided."""

    # Each outcome is committed as it comes, so running this node again costs nothing.
    costly = False

    def __init__(self, tools: Mapping[str, Tool], hooks: Sequence[HumanInTheLoopHook]) -> None:
        self._tools = tools
        self._hooks = hooks
        self.tool_names = list(tools)
        self.gates = {name: hook for name in tools if (hook := hook_for(name, hooks))}
        for name, tool in tools.items():
            if isinstance(tool, QuestionTool):
                self.gates[name] = HumanInTheLoopHook({name: tool.review})

    def under(self, hooks: Sequence[HumanInTheLoopHook]) -> "ToolNode":
        """This node, with a caller's hooks behind its own."""
        return ToolNode(self._tools, [*self._hooks, *hooks])

    async def run(self, step: Step) -> NodeResult | Pause | Waiting:
        """See `Node`."""
        return await retry_if_turn_changed(self._attempt, step)

    async def _attempt(self, step: Step) -> NodeResult | Pause | Waiting:
        calls, pause = open_calls(step.checkpoint.state["messages"]), step.turn.pause
        if asking := await self._gate(calls, step):
            return asking
        plans = [self._plan(call, step) for call in calls]
        executions = dict(step.turn.executions)
        results = []
        for call, plan in zip(calls, plans, strict=True):
            if isinstance(plan, str):
                results.append(model_feedback.tell(call, plan, executions.get(call.id)))
                continue
            tool, feedback = self._tools[call.name], step.turn.feedback_on(call.id)
            execution = await (
                delegate(tool, plan, step)
                if isinstance(tool, AgentTool)
                else run_once(tool, plan, _context(step, call, feedback), step, self._hooks)
            )
            if isinstance(execution, Waiting):
                return execution
            executions[call.id] = execution
            if pause and feedback and execution.status is ExecutionStatus.UNKNOWN:
                # Later calls may depend on this one, so they wait for the person too.
                return pause.with_executions(executions)
            results.append(model_feedback.tell(call, model_feedback.result(feedback, execution), execution))
        return NodeResult({"messages": results}, tuple(results))

    async def _gate(self, calls: list[ToolCall], step: Step) -> Pause | None:
        """Store the pause that this turn needs, if any. An invalid call is left out: it goes back to the model."""
        turn, earlier = step.turn, step.turn.pause
        unasked = (call for call in calls if call.id not in turn.executions and not turn.feedback_on(call.id))
        valid = [call for call in map(self._checked, unasked) if isinstance(call, ToolCall)]
        for call in valid:
            if call.name not in self.gates:
                refuse_if_gated_by_caller(step.checkpoint.agent, call.name)
        pause = earlier or Pause(new_id(), TOOL_NODE, (), tuple(valid))
        asked = [anew for call in pause.tool_feedbacks if (anew := self._asked_anew(call))]
        asked += await self._held(valid, pause.id, step)
        if not asked:
            return None
        pause = pause.with_calls(asked)
        await (step.journal.ask_anew(step.checkpoint, asked) if earlier else step.journal.pause(step.checkpoint, pause))
        return pause

    async def _held(self, calls: list[ToolCall], pause_id: str, step: Step) -> list[ToolFeedback]:
        """The cards of those calls that need an interruption. No rule lets one pass that does not allow approval."""
        cards = [await self._card(call, pause_id, step) for call in calls]
        screened = await step.journal.screen(step.checkpoint, calls, self.gates) if calls else []
        held_ids = {call.id for call in screened}
        return [card for card in cards if card.id in held_ids or FeedbackResult.APPROVED not in card.allowed_results]

    async def _card(self, call: ToolCall, pause_id: str, step: Step) -> ToolFeedback:
        tool = self._tools[call.name]
        if gate := self.gates.get(call.name):
            card = await gate.card(call, _context(step, call, None), tool.schema, tool.description)
        else:
            card = ToolFeedback(call.id, call.name, call.arguments, description=tool.description, schema=tool.schema)
        may_have_run = step.journal.position.has_gone_back and not isinstance(tool, QuestionTool)
        return replace(card, interruption_id=pause_id, facts=(*card.facts, GONE_BACK) if may_have_run else card.facts)

    def _asked_anew(self, call: ToolFeedback) -> ToolFeedback | None:
        """An approved call as it must be shown again, if its tool has changed since it was shown."""
        if not call.is_approved or call.execution or call.name not in self._tools:
            return None
        checked, schema = self._checked(ToolCall(call.name, call.arguments, call.id)), self._tools[call.name].schema
        # If they no longer fit, the reviewer sees them as they were, and can edit them.
        arguments = call.arguments if isinstance(checked, str) else checked.arguments
        if exactjson.same([schema, arguments], [call.schema, call.arguments]):
            return None
        facts = (*(fact for fact in call.facts if fact != TOOL_CHANGED), TOOL_CHANGED)
        return replace(decisions.ask_anew(call), arguments=arguments, schema=schema, facts=facts)

    def _checked(self, call: ToolCall) -> ToolCall | str:
        """The call with its arguments in normal form, or what to tell the model of its fault."""
        if call.name not in self._tools:
            return model_feedback.invalid(
                f'There is no tool "{call.name}". The tools are: {", ".join(self._tools) or "none"}.'
            )
        if call.fault:
            return model_feedback.invalid(call.fault)
        try:
            return ToolCall(call.name, self._tools[call.name].signature.normalise(call.arguments), call.id)
        except InvalidArguments as error:
            return model_feedback.invalid(f"Its arguments are invalid. {error}")

    def _plan(self, call: ToolCall, step: Step) -> ToolCall | str:
        """What to run for a call, or what to tell the model in its place."""
        feedback, recorded = step.turn.feedback_on(call.id), step.turn.executions.get(call.id)
        if recorded and recorded.status is not ExecutionStatus.CLAIMED:
            return model_feedback.result(feedback, recorded)
        if feedback and feedback.result and not feedback.is_approved:
            may_have_begun = step.journal.position.has_gone_back and isinstance(self._tools.get(call.name), AgentTool)
            return f"{model_feedback.decision(feedback)}{model_feedback.BEGUN_BEFORE if may_have_begun else ''}"
        shown = _shown(call, step.turn.pause)
        if (shown or recorded) and call.name not in self._tools:
            raise AgentChanged(f'This run calls the tool "{call.name}", which "{step.checkpoint.agent}" no longer has.')
        checked = self._checked(shown or call)
        if recorded:
            # It has started, so it can no longer be called "not run".
            return shown or (call if isinstance(checked, str) else checked)
        if isinstance(checked, str):
            return checked
        # The code may have changed during the pause, as by a new default that no reviewer saw.
        if step.turn.pause and not (shown and exactjson.same(checked.arguments, shown.arguments)):
            return model_feedback.AGENT_CHANGED
        return shown or checked


def _shown(call: ToolCall, pause: Pause | None) -> ToolCall | None:
    """The call as the interruption stored it."""
    stored: list[ToolFeedback | ToolCall] = (
        [*pause.tool_feedbacks, *pause.tools_automatically_approved] if pause else []
    )
    return next((ToolCall(each.name, each.arguments, each.id) for each in stored if each.id == call.id), None)


def _context(step: Step, call: ToolCall, feedback: ToolFeedback | None) -> ToolContext:
    key = idempotency_key(step.checkpoint.id, call.id, feedback.version if feedback else 1)
    run = step.context
    return ToolContext(
        thread_id=run.thread_id, metadata=run.metadata, step=call.name, reporter=run.reporter, idempotency_key=key
    )
