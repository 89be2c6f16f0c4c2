"""What the model is told of each call. No two fates read alike."""

from sayso import exactjson
from sayso.feedback import QUESTION_TOOL, DecisionSource, Execution, ExecutionStatus, FeedbackResult, ToolFeedback
from sayso.messages import ToolCall, ToolMessage

CANCELLED = "This call was not run: the run was cancelled first."
ABANDONED = "This call was not run: its run failed, or was left behind, first."
PASSED_OVER = "This call was not run: the conversation went on without it."
TAKEN_BACK = (
    "This call was not run here: the conversation was taken back to before it. "
    "It may have run the first time, so check before repeating it."
)
WITHDRAWN = "This call was not run: it was cancelled first."
UNANSWERED = "This call was not run: no reviewer approved it in time."
SUPPLIED = "This call was not run: it came with the input, as history."
AGENT_STOPPED = "This agent was stopped before it had finished. Its own tools may have had effects by then."
BEGUN_BEFORE = "\n\nThis agent may have begun before the thread was branched or edited, and had effects by then."
AGENT_CHANGED = "This call was not run: the agent changed while it waited. Make it again if it is still needed."


def tell(call: ToolCall, text: str, execution: Execution | None = None) -> ToolMessage:
    """The one result of a call, with any attachments that its tool gave."""
    return ToolMessage(text, call.id, call.name, attachments=execution.attachments if execution else ())


def invalid(fault: str) -> str:
    """For a call that names no tool, or whose arguments do not fit."""
    return f"Error: this call was not run. {fault}"


def decision(feedback: ToolFeedback, subject: str = "call") -> str | None:
    """For a call, or a structured decision, that was refused, changed or answered; `None` for any other."""
    reason = f" Their reason: {feedback.reason}" if feedback.reason else ""
    fate = "was not run" if subject == "call" else "does not stand"
    if feedback.is_answered:
        return _answer(feedback, reason)
    if feedback.result is FeedbackResult.REJECTED and _is_question(feedback):
        return _no_answer(feedback, reason)
    if feedback.result is FeedbackResult.REJECTED:
        if feedback.source is DecisionSource.RULE:
            return f"This {subject} {fate}, and no person can approve it. {feedback.reason}"
        if feedback.source is DecisionSource.EXPIRY:
            return f"This {subject} expired, so it {fate}: no reviewer approved it in time."
        return f"A human reviewer rejected this {subject}, so it {fate}.{reason}"
    if feedback.result is not None and not feedback.is_approved:
        return f"This {subject} {fate}: no reviewer approved it.{reason}"
    # An edited call that was asked anew and then approved still differs from what the model sent.
    if feedback.is_approved and feedback.original_arguments is not None:
        arguments = exactjson.dumps(feedback.arguments)
        return f"A human reviewer edited this {subject}. Its arguments became: {arguments}.{reason}"
    return None


def _is_question(feedback: ToolFeedback) -> bool:
    """A released program may have a tool of its own by that name, which people approve."""
    return feedback.name == QUESTION_TOOL and FeedbackResult.APPROVED not in feedback.allowed_results


def _answer(feedback: ToolFeedback, reason: str) -> str:
    response = feedback.response if isinstance(feedback.response, str) else exactjson.dumps(feedback.response)
    remark = f"\n\n{reason.strip()}" if reason else ""
    if _is_question(feedback):
        return f"A person answered: {response}{remark}"
    return f"This call was not run. A person answered in the tool's place: {response}{remark}"


def _no_answer(feedback: ToolFeedback, reason: str) -> str:
    if feedback.source is DecisionSource.RULE:
        return f"This question was not put to a person. {feedback.reason}"
    if feedback.source is DecisionSource.EXPIRY:
        return "This question expired: nobody answered it in time."
    return f"A person declined to answer this question.{reason}"


def final(value: object) -> str:
    """For a model that is about to explain a structured decision."""
    if value is None:
        return "No decision stands. Answer in plain text."
    return f"This decision is final: {exactjson.dumps(exactjson.plain(value))}\nAnswer in plain text."


def result(feedback: ToolFeedback | None, execution: Execution) -> str:
    """For a call that was started."""
    edit = feedback and decision(feedback)
    return f"{edit}\n\n{_outcome(execution)}" if edit else _outcome(execution)


def _outcome(execution: Execution) -> str:
    output = execution.output
    match execution.status:
        case ExecutionStatus.SUCCEEDED:
            if execution.settled_by and not output:
                return "The call was cut off, but a human reviewer confirmed that it succeeded."
            return output
        case _ if execution.is_delegated:
            return AGENT_STOPPED
        case ExecutionStatus.FAILED if execution.settled_by:
            return f"The call was cut off, and a human reviewer found that it failed. {output}".rstrip()
        case ExecutionStatus.FAILED:
            return f"Error: the tool failed, and may have had an effect before it did. {output}"
        case _:
            return f"The outcome of this call is unknown: it may have taken effect. Do not repeat it. {output}".rstrip()


def cut_short(feedback: ToolFeedback | None, execution: Execution | None, not_run: str) -> str:
    """For a call of a run that ended before the model heard of it."""
    if execution is not None:
        return result(feedback, execution)
    if feedback is not None and not feedback.is_approved:
        return decision(feedback) or not_run
    return not_run
