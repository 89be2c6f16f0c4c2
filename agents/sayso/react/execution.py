"""Runs one call at most once: a committed claim, the tool, then its outcome."""

import asyncio
from functools import partial

from sayso.callables import spawn
from sayso.contexts import ToolContext
from sayso.feedback import Execution, ExecutionStatus
from sayso.graph.definition import Step
from sayso.messages import ToolCall
from sayso.tools import Tool

TASK_NAME = "sayso-call"
CUT_OFF = Execution(ExecutionStatus.UNKNOWN, "The process stopped while the tool was running.")


async def run_once(tool: Tool, call: ToolCall, context: ToolContext, step: Step) -> Execution:
    """The call's outcome, which is already recorded."""
    # In a task of its own, so that a cancel cannot come between the claim and the report.
    task = spawn(_claim_run_report(tool, call, context, step), name=TASK_NAME)
    # After a cancel its claim may be refused with nobody waiting, which asyncio would log as a fault.
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task])
    return task.result()


async def started_calls() -> None:
    """Return when every call that has started on this event loop has reported, or timed out."""
    while tasks := [task for task in asyncio.all_tasks() if task.get_name() == TASK_NAME]:
        await asyncio.wait(tasks)


async def _claim_run_report(tool: Tool, call: ToolCall, context: ToolContext, step: Step) -> Execution:
    report = partial(step.journal.report, step.checkpoint.id, call.id)
    if call.id not in step.turn.executions:
        await step.journal.claim(step.checkpoint.id, call.id)
    elif tool.idempotent:
        await step.journal.commit()  # The claim stands; this shows that the run is still ours.
    else:
        await report(CUT_OFF)
        return CUT_OFF

    running = spawn(tool.run(call.arguments, context))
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
