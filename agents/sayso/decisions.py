"""Whether a decision, a settlement or a tool's report is valid. The library and the server both ask here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sayso import exactjson, responses
from sayso.errors import (
    AlreadyDecided,
    Conflict,
    Expired,
    InvalidArguments,
    InvalidRequest,
    ResultNotAllowed,
    StaleVersion,
    StillRunning,
)
from sayso.feedback import DecisionSource, Execution, ExecutionStatus, FeedbackResult, Settlement, ToolFeedback
from sayso.messages import read_arguments

EditCheck = Callable[[ToolFeedback, dict[str, Any]], dict[str, Any]]
"""Gives the normal form of a call's edited arguments, or raises `InvalidArguments`."""
ResponseCheck = Callable[[ToolFeedback, Any], None]
"""Raises `InvalidArguments` for a response that does not fit the call's `response_schema`."""


@dataclass(frozen=True, slots=True)
class Answer:
    """One reviewer's word on one version of one call. `reason` is for the model, `note` for other reviewers.

    `name` and `arguments_json` are set by a client that sends the whole call back. They change nothing.
    """

    id: str
    result: FeedbackResult | None
    arguments: object = None
    reason: str | None = None
    version: int = 1
    note: str | None = None
    name: str | None = None
    arguments_json: str | None = None
    response: object = None

    @classmethod
    def of(cls, given: ToolFeedback) -> Self:
        """From what a call's `approve()`, `reject()`, `edit()` or `answer()` returns."""
        return cls(given.id, given.result, given.arguments, given.reason, given.version, response=given.response)


def decide(
    calls: Sequence[ToolFeedback],
    answers: Sequence[Answer],
    check_edit: EditCheck,
    by: str | None = None,
    *,
    check_response: ResponseCheck = responses.check,
) -> list[ToolFeedback]:
    """The answered calls as they now stand, in the answers' order. Raises if any one answer is invalid."""
    decided: dict[str, ToolFeedback] = {}
    for answer in answers:
        if answer.id in decided:
            raise InvalidRequest(f'Call "{answer.id}" is answered twice. Give each call one answer.')
        call = _decide(find(calls, answer.id), answer, check_edit, check_response)
        decided[answer.id] = replace(call, decided_by=by)
    return list(decided.values())


def find(calls: Sequence[ToolFeedback], call_id: str) -> ToolFeedback:
    """The call with this id."""
    for call in calls:
        if call.id == call_id:
            return call
    known = ", ".join(call.id for call in calls) or "none"
    raise InvalidRequest(f'This interruption has no call "{call_id}". Its calls are: {known}.')


def _decide(call: ToolFeedback, answer: Answer, check_edit: EditCheck, check_response: ResponseCheck) -> ToolFeedback:
    if answer.result is None:
        raise InvalidRequest(f'The answer to call "{call.id}" has no result. Approve, reject, edit or answer it.')
    result = FeedbackResult(answer.result)
    if call.source is DecisionSource.EXPIRY:
        raise Expired(f'The time for deciding the call to "{call.name}" has run out.')
    if call.result is not None:
        by = _by("a rule" if call.source is DecisionSource.RULE else call.decided_by)
        raise AlreadyDecided(f'The call to "{call.name}" was already {call.result.lower()}{by}.')
    _check_version(call, answer.version)
    if result not in call.allowed_results:
        allowed = ", ".join(call.allowed_results)
        raise ResultNotAllowed(f'The call to "{call.name}" cannot be {result.lower()}. It allows: {allowed}.')
    if result is not FeedbackResult.REJECTED:
        _check_echoed_fields(call, answer, result)
    decided = replace(call, result=result, source=DecisionSource.REVIEWER, reason=(answer.reason or "").strip() or None)
    if result is FeedbackResult.EDITED:
        original = call.arguments if call.original_arguments is None else call.original_arguments
        arguments = check_edit(call, _arguments(answer))
        return replace(decided, arguments=arguments, original_arguments=original, version=call.version + 1)
    if answer.arguments is not None and not exactjson.same(_arguments(answer), call.arguments):
        raise InvalidRequest(f"The arguments sent with {result} differ from the call's. To change them, send EDITED.")
    if result is FeedbackResult.ANSWERED:
        return replace(decided, response=_response(call, answer, check_response))
    return decided


def _response(call: ToolFeedback, answer: Answer, check_response: ResponseCheck) -> Any:
    try:
        response = exactjson.parse(exactjson.dumps(exactjson.plain(answer.response)))
    except ValueError as error:
        raise InvalidArguments({"": f"It has no JSON form: {error}"}, whole="response") from None
    if response is None:
        raise InvalidArguments({"": "An answer needs one. To give none, reject the call"}, whole="response")
    if call.response_schema is not None:
        check_response(call, response)
    elif not (isinstance(response, str) and response.strip()):
        raise InvalidArguments({"": "It must be a text that is not empty"}, whole="response")
    return response


def _check_echoed_fields(call: ToolFeedback, answer: Answer, result: FeedbackResult) -> None:
    """Whoever changed one of these believes that they have edited the call, and the original would run."""
    if answer.response is not None and result is not FeedbackResult.ANSWERED:
        raise InvalidRequest(f"A response was sent with {result}, and the tool would run. To give it, send ANSWERED.")
    if answer.name is not None and answer.name != call.name:
        raise InvalidRequest(f'Call "{call.id}" is to "{call.name}". An answer cannot change its tool.')
    if answer.arguments_json is None:
        return
    try:
        echoed = exactjson.parse(answer.arguments_json)
    except ValueError as error:
        raise InvalidRequest(f"argumentsJson cannot be read as JSON: {error}.") from None
    if exactjson.same(echoed, call.arguments):
        return
    if result is FeedbackResult.EDITED and exactjson.same(echoed, _arguments(answer)):
        return
    raise InvalidRequest("argumentsJson is only shown. To change the call, send EDITED with arguments.")


def _arguments(answer: Answer) -> dict[str, Any]:
    if answer.arguments is None:
        raise InvalidRequest(f'The edit of call "{answer.id}" has no arguments. Send the whole object.')
    try:
        arguments: dict[str, Any] = exactjson.plain(read_arguments(answer.arguments))
    except ValueError as error:
        raise InvalidArguments({"": str(error)}) from None
    return arguments


def _check_version(call: ToolFeedback, version: int) -> None:
    if version != call.version:
        raise StaleVersion(
            f'The call to "{call.name}" is at version {call.version}, and this answers version {version}. '
            "Look at it again."
        )


def _by(name: str | None) -> str:
    return f" by {name}" if name else ""


def settle(call: ToolFeedback, settlement: Settlement, by: str = "a reviewer") -> Execution:
    """The execution of an `UNKNOWN` call once a person has said what happened."""
    if settlement.status in (ExecutionStatus.CLAIMED, ExecutionStatus.UNKNOWN):
        raise InvalidRequest("Settle a call as SUCCEEDED, FAILED or NOT_RUN.")
    if settlement.version is not None:
        _check_version(call, settlement.version)
    execution = call.execution
    if execution is None:
        raise Conflict(f'The call to "{call.name}" has not started, so it has no outcome to settle.')
    if execution.status is ExecutionStatus.CLAIMED or (
        call.is_unknown and execution.still_running and settlement.status is ExecutionStatus.NOT_RUN
    ):
        raise StillRunning(f'"{call.name}" is still running, and may yet take effect. Its outcome will settle it.')
    if not call.is_unknown:
        settled = f", as settled{_by(execution.settled_by)}" if execution.settled_by else ""
        raise AlreadyDecided(f'The call to "{call.name}" is already known to have {execution.status.lower()}{settled}.')
    return Execution(settlement.status, settlement.output, settled_by=by)


def ask_anew(call: ToolFeedback) -> ToolFeedback:
    """The call with its approval spent: an answer to the old version no longer counts."""
    return replace(
        call,
        result=None,
        response=None,
        source=None,
        reason=None,
        decided_by=None,
        execution=None,
        version=call.version + 1,
    )


def takes_report(execution: Execution) -> bool:
    """Whether the tool's own report still counts. Once a person has settled a call, the model has their word."""
    return execution.status in (ExecutionStatus.CLAIMED, ExecutionStatus.UNKNOWN)
