"""Puts calls to a test's `decide`, and holds what it returns to the checks that a person's decision gets."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace

from sayso import callables, decisions, exactjson, responses
from sayso.errors import InvalidRequest, SaysoError, describe
from sayso.feedback import ExecutionStatus, Settlement, ToolFeedback

Decision = ToolFeedback | Settlement
Decide = Callable[[ToolFeedback], Decision | Awaitable[Decision]]


class ReviewFailed(AssertionError):
    """A test's `decide` raised, or gave no valid decision. The error behind it is its `__cause__`."""


class Reviewer:
    """`asked` has each call that was put to `decide`, and `failures` all that went wrong with it."""

    def __init__(self, decide: Decide) -> None:
        self.asked: list[ToolFeedback] = []
        self.failures: list[ReviewFailed] = []
        self._decide = decide

    def note_asked(self, call: ToolFeedback) -> None:
        """Before `review`, so that the list is whole as soon as a submission has been answered."""
        self.asked.append(deepcopy(call))

    async def review(self, call: ToolFeedback) -> ToolFeedback:
        """The call as it stands after the decision. Raises `ReviewFailed`."""
        try:
            # A copy, or changing its arguments in place would edit the call under an approval.
            decision = await callables.call(self._decide, deepcopy(call))
        except BaseException as error:  # As pytest.fail() raises.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self.failure(call, f"It raised {describe(error)}") from error
        try:
            return _settled(call, decision) if call.is_unknown else _decided(call, decision)
        except SaysoError as error:
            raise self.failure(call, str(error)) from error

    def failure(self, call: ToolFeedback, cause: str) -> ReviewFailed:
        """The error to raise. It is kept, so that the test fails even if that is caught."""
        arguments = call.arguments if call.original_arguments is None else call.original_arguments
        failure = ReviewFailed(f"decide gave no valid decision on {call.name}({exactjson.dumps(arguments)}). {cause}")
        self.failures.append(failure)
        return failure


def _decided(call: ToolFeedback, decision: object) -> ToolFeedback:
    if not isinstance(decision, ToolFeedback):
        raise InvalidRequest(
            f"It returned {decision!r}. Return call.approve(), call.reject(reason), call.edit(arguments) "
            "or call.answer(response)."
        )
    # Every call of `@gate` has the same id, so the id alone would let one call's approval pass for another's.
    if decision.interruption_id != call.interruption_id:
        raise InvalidRequest("It returned a decision on another call. Make it from the call that it is given.")
    [decided] = decisions.decide([call], [decisions.Answer.of(decision)], responses.check_edit)
    return decided


def _settled(call: ToolFeedback, decision: object) -> ToolFeedback:
    if not isinstance(decision, Settlement):
        raise InvalidRequest(
            "Its tool has run, and the outcome is unknown. "
            'Where call.is_unknown, return call.settle("SUCCEEDED"), or "FAILED" or "NOT_RUN".'
        )
    execution = decisions.settle(call, decision)
    if execution.status is ExecutionStatus.NOT_RUN:
        return decisions.ask_anew(call)
    return replace(call, execution=execution)
