"""What the finders are told of earlier calls."""

from datetime import timedelta

import pytest

from approvals.actions import accounts
from approvals.models import Role
from approvals.runs import earlier_calls
from tests.support.one_call import submit


@pytest.mark.django_db(transaction=True)
def test_only_an_owners_own_calls_count_and_each_knows_its_thread_and_age():
    for name in ("bot", "other"):
        submit(accounts.add(name, Role.AGENT))
    [here], [elsewhere] = (earlier_calls.of("bot", thread, "refund") for thread in ("t", "new"))
    assert (here.fate, here.is_in_same_thread, elsewhere.is_in_same_thread) == ("waiting", True, False)
    assert timedelta() < here.age < timedelta(minutes=5)
