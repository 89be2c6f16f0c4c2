"""Runs one call at most once: a committed claim, the tool, then its outcome."""

import asyncio
import hashlib
from collections.abc import Sequence
from functools import partial

from sayso import exactjson
from sayso.callables import spawn
from sayso.contexts import ToolContext
from sayso.feedback import Execution, ExecutionStatus
from sayso.graph.checkpoints import LaneKind, Waiting
from sayso.graph.children import AgentTool
from sayso.graph.definition import Step
from sayso.messages import ToolCall
from sayso.react.delegation import guarding
from sayso.react.hooks import HumanInTheLoopHook
from sayso.tools import Tool
from sayso.tracing import spans

TASK_NAME = "sayso-call"
CUT_OFF = Execution(ExecutionStatus.UNKNOWN, "The process stopped while the tool was running.")


async def run_once(
    tool: Tool, call: ToolCall, context: ToolContext, step: Step, hooks: Sequence[HumanInTheLoopHook]
) -> Execution:
    """The call's outcome, which is already recorded. `hooks` are the gates over the tool's agent."""
    # In a task of its own, so that a cancel cannot come between the claim and the report.
    task = spawn(_claim_run_report(tool, call, context, step, hooks), name=TASK_NAME)
    # After a cancel its claim may be refused with nobody waiting, which asyncio would log as a fault.
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task])
    return task.result()


async def delegate(tool: AgentTool, call: ToolCall, step: Step) -> Execution | Waiting:
    """Run an agent as a tool. Its lane says how far it has got, so after a pause or a crash it simply goes on."""
    if call.id not in step.turn.executions:
        await step.journal.claim(step.checkpoint.id, call.id, is_delegated=True)
    text = call.arguments["input"]
    # A branch carries the lane over and asks about the call anew. If it is then edited, the agent must start afresh.
    slot = f"{call.id}:{hashlib.sha256(ascii(text).encode()).hexdigest()[:16]}"
    with spans.tool(call.name, call.id, call.arguments, step.context.thread_id):
        end = await step.run_child(tool.graph.name, LaneKind.TOOL, slot, text)
    if isinstance(end, Waiting):
        return end
    await step.journal.commit()
    outcome = Execution(ExecutionStatus.SUCCEEDED, exactjson.storable(tool.answer(end.state)))
    await step.journal.report(step.checkpoint.id, call.id, outcome)
    return outcome


async def started_calls() -> None:
    """Return when every call that has started on this event loop has reported, or timed out."""
    while tasks := [task for task in asyncio.all_tasks() if task.get_name() == TASK_NAME]:
        await asyncio.wait(tasks)


async def _claim_run_report(
    tool: Tool, call: ToolCall, context: ToolContext, step: Step, hooks: Sequence[HumanInTheLoopHook]
) -> Execution:
    report = partial(step.journal.report, step.checkpoint.id, call.id)
    if call.id not in step.turn.executions:
        await step.journal.claim(step.checkpoint.id, call.id)
    elif tool.idempotent:
        await step.journal.commit()  # The claim stands; this shows that the run is still ours.
    else:
        await report(CUT_OFF)
        return CUT_OFF

    with guarding(hooks):
        running = spawn(_run_traced(tool, call, context))
    await asyncio.wait([running], timeout=tool.timeout_seconds)
    if running.done():
        await report(running.result())
        return running.result()

    async def report_late() -> None:
        await report(await running)

    reason = f"The tool gave no answer within its timeout of {tool.timeout_seconds:g} s."
    overdue = Execution(ExecutionStatus.UNKNOWN, reason, still_running=True)
    try:
        await report(overdue)
    finally:
        spawn(report_late())
    return overdue


async def _run_traced(tool: Tool, call: ToolCall, context: ToolContext) -> Execution:
    with spans.tool(call.name, call.id, call.arguments, context.thread_id) as span:
        outcome = await tool.run(call.arguments, context)
        spans.note_outcome(span, outcome.status, outcome.output)
    return outcome
