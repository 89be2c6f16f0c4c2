"""Only APPROVED and EDITED approve, whatever other results there come to be."""

from contextlib import suppress
from enum import StrEnum

import pytest
from django.db import IntegrityError

from approvals.actions import accounts, deciding
from approvals.models import Feedback, Interruption, Role
from approvals.review import decisions as stored_decisions
from approvals.rules import rulebook
from sayso import FeedbackResult, ToolFeedback, decisions, feedback, model_feedback
from tests.support.one_call import approve, submit
from tests.support.team import toml

WithAnother = StrEnum("WithAnother", {name: name for name in [*FeedbackResult.__members__, "PASSED_ON"]})


@pytest.mark.django_db(transaction=True)
def test_another_result_does_not_count_towards_a_quorum(monkeypatch):
    first, second = (accounts.add(name, Role.REVIEWER) for name in ("first", "second"))
    rulebook.replace(toml({"name": "two", "effect": "review", "approvals": 2}))
    submit(first)
    with monkeypatch.context() as patched, suppress(IntegrityError):  # The table's constraint does not know it.
        for module in (decisions, stored_decisions):
            patched.setattr(module, "FeedbackResult", WithAnother)
        patched.setattr(Feedback, "allowed_results", tuple(WithAnother))
        patched.setattr(feedback, "read_results", tuple)
        deciding.decide(first, str(Interruption.objects.get().uid), [decisions.Answer("call_1", "PASSED_ON")])
    call = approve(second)
    assert (call.result, call.approvers) == ("", ["second"])


def test_the_model_is_told_that_a_call_with_another_result_did_not_run():
    call = ToolFeedback("c", "refund", {}, result=WithAnother.PASSED_ON)
    assert (call.is_approved, model_feedback.decision(call)) == (
        False,
        "This call was not run: no reviewer approved it.",
    )
