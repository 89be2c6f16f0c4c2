"""The store's own guards, with the runner's functions called directly."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.models import Sum
from django.db.models.functions import Length
from django.test.utils import CaptureQueriesContext

from approvals.actions import accounts, deciding, starting
from approvals.hosted import leases, registry
from approvals.hosted.saver import DatabaseJournal
from approvals.inspector import records, tree
from approvals.models import Checkpoint, Decision, Execution, Interruption, Role, Run
from approvals.review import executions
from approvals.runs import checkpoints
from sayso import Cancelled, SaysoError
from sayso import Checkpoint as LibraryCheckpoint
from sayso.decisions import Answer
from sayso.errors import NotApproved
from sayso.graph.executor import Executor
from tests.support.client import at_once
from tests.support.puppet import call, script

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def boss(tmp_path, monkeypatch):
    monkeypatch.setenv("LEDGER_DIR", str(tmp_path))
    return accounts.add("boss", Role.ADMIN)


def start(owner, input):
    return starting.start(owner, starting.NewRun(agent="puppet", input=input, thread_id="t"))


def carry(held):
    return asyncio.run(Executor(registry.for_stored_run("puppet"), DatabaseJournal(held)).run())


@pytest.fixture
def pause(boss):
    carry(leases.take(start(boss, script(call("refund", order="A", amount=1))).uid))
    return Interruption.objects.get()


def winners(*acts):
    """How many of these succeed, each on a thread and a connection of its own."""

    def attempt(act):
        try:
            act()
        except SaysoError:
            return False
        finally:
            connection.close()
        return True

    return sum(at_once(*(partial(attempt, act) for act in acts)))


def claim(pause):
    with transaction.atomic():
        executions.claim(pause.run, str(pause.checkpoint_id), "call_1")


def test_of_racing_decisions_one_is_recorded(boss, pause):
    results = ["APPROVED", "REJECTED"] * 4
    assert winners(*(partial(deciding.decide, boss, str(pause.uid), [Answer("call_1", each)]) for each in results)) == 1
    assert Decision.objects.get().result == pause.feedbacks.get().result


def test_of_racing_claims_one_wins(boss, pause):
    deciding.decide(boss, str(pause.uid), [Answer("call_1", "APPROVED")])
    assert winners(*[partial(claim, pause)] * 8) == 1
    assert Execution.objects.count() == 1


def test_a_call_cannot_be_claimed_undecided_or_rejected(boss, pause):
    with pytest.raises(NotApproved):
        claim(pause)
    deciding.decide(boss, str(pause.uid), [Answer("call_1", "REJECTED")])
    with pytest.raises(NotApproved):
        claim(pause)


def test_a_runner_that_lost_its_lease_writes_and_runs_nothing(boss):
    run = start(boss, script(call("read", path="x")))
    presumed_dead, _ = leases.take(run.uid), leases.take(run.uid)
    with pytest.raises(Cancelled):
        carry(presumed_dead)
    assert (Checkpoint.objects.count(), Execution.objects.count()) == (1, 0)


def test_the_head_is_the_last_written_whatever_the_clock_says(boss):
    run = start(boss, "Hello")
    parent, tick = checkpoints.load(checkpoints.head(run.thread_id)), datetime(2020, 1, 1, tzinfo=UTC)
    for after, node in enumerate("zya", 1):
        child = LibraryCheckpoint(node=node, agent="puppet", next_nodes=(), state=parent.state, parent_id=parent.id)
        checkpoints.append(run, [checkpoints.Unsaved(parent := replace(child, created_at=tick))], after=after)
    assert checkpoints.head(run.thread_id).node == "a"


def test_storage_grows_with_the_conversation_and_not_with_its_square(boss):
    sizes = []
    for _ in range(20):
        carry(leases.take(start(boss, "x" * 200).uid))
        sizes.append(Checkpoint.objects.aggregate(size=Sum(Length("changes")))["size"])
    assert sizes[-1] <= 20 * sizes[0]


def test_constraints_hold_even_against_code_that_forgets_them(pause):
    for breach in (
        lambda: Run.objects.create(thread=pause.thread, agent="puppet"),
        lambda: Run.objects.update(status="RUNNING"),
        lambda: pause.feedbacks.update(result="APPROVED"),
        lambda: pause.thread.checkpoints.update(sequence=1),
    ):
        with pytest.raises(IntegrityError):
            breach()


def test_the_migrations_match_the_models():
    call_command("makemigrations", check=True, dry_run=True)


@pytest.mark.sqlite
def test_the_inspectors_first_screen_takes_the_same_queries_however_long_the_thread(boss):
    def queries(size):
        run = starting.start(boss, starting.NewRun(agent="counter", input={"n": 2, "to": size}, thread_id=str(size)))
        asyncio.run(Executor(registry.for_stored_run("counter"), DatabaseJournal(leases.take(run.uid))).run())
        checkpoints.forget(run.thread)
        with CaptureQueriesContext(connection) as made:
            assert tree.standing(run.thread, boss)["size"] == size
            tree.entries(list(run.thread.checkpoints.order_by("-sequence")[:100]), run.thread)
            assert records.at(checkpoints.head(run.thread_id), run.thread, boss)["state"]["n"] == size
        return len(made)

    assert queries(2000) == queries(20)


def test_two_admins_cannot_remove_each_other(boss):
    other = accounts.add("other", Role.ADMIN)
    removals = [
        partial(accounts.set_active, boss, is_active=False, by=other),
        partial(accounts.set_access, other, Role.AGENT, [], by=boss),
    ]
    assert winners(*removals) == 1
