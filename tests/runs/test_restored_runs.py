"""Hosted runs that stood, in a backup, where only a stopped runner can leave them."""

import pytest

from approvals.actions import accounts, deciding, starting
from approvals.hosted import leases
from approvals.models import Feedback, Interruption, Role, Run, StandingScope
from approvals.review.standing_approvals import Answer, Remember, in_force
from approvals.runs import endings
from approvals.server import restoring
from sayso import FeedbackResult
from tests.runs.test_store import carry, start
from tests.support.ledger import Ledger
from tests.support.one_call import approve
from tests.support.team import refund

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("had_failed", [False, True])
def test_a_run_that_was_due_or_had_failed_waits_for_a_new_approval(had_failed, tmp_path, monkeypatch):
    monkeypatch.setenv("LEDGER_DIR", str(tmp_path))
    boss = accounts.add("boss", Role.ADMIN)
    run = start(boss, refund(1))
    carry(leases.take(run.uid))
    approve(boss)
    if had_failed:
        endings.fail(run, RuntimeError("The agent could not be loaded."))
    assert restoring.recover() == 1
    if had_failed:
        starting.retry(boss, str(run.uid))
    else:
        carry(leases.take(run.uid))
    assert (Run.objects.get().status, Interruption.objects.get().status) == ("INTERRUPTED", "PENDING")
    assert (Feedback.objects.get().version, Ledger(tmp_path, "t").entries) == (2, [])
    approve(boss, version=2)
    carry(leases.take(run.uid))
    assert Ledger(tmp_path, "t").entries == [("refund", "A", 1)]


def test_a_standing_approval_does_not_outlive_a_restore():
    boss = accounts.add("boss", Role.ADMIN)
    carry(leases.take(start(boss, refund(1)).uid))
    answer = Answer("call_1", FeedbackResult.APPROVED, remember=Remember(StandingScope.OWNER, 60))
    deciding.decide(boss, str(Interruption.objects.get().uid), [answer])
    assert in_force().count() == 1
    restoring.recover()
    assert in_force().count() == 0
