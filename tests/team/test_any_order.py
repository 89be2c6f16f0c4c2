"""Decisions, edits, time, rules, groups, cancels and claims, in any order, against a model that knows only the spec."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.contrib.auth.models import Group
from django.db import transaction
from django.utils import timezone
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from approvals.actions import accounts, cancelling, deciding
from approvals.audit.verifying import verify
from approvals.external import claims, submitting
from approvals.models import Feedback, Interruption, Role
from approvals.rules import rulebook
from approvals.runs import deadlines
from sayso import FeedbackResult, SaysoError, ToolFeedback
from sayso.decisions import Answer
from sayso.graph.checkpoints import Pause
from tests.support.team import toml

NAMES = ["a", "b", "c"]
AMOUNTS = [5, 50, 500]


def some_rules(random):
    def review():
        more = {"four_eyes": True, "groups": ["finance"], "expires_seconds": 100, "use_within_seconds": 50}
        chosen = {key: value for key, value in more.items() if random.random() < 0.4}
        return {"effect": "review", "approvals": random.choice([1, 2, 2]), **chosen}

    others = [{"effect": "deny"}, {"effect": "allow", "owner": "bot"}]
    return {
        above: random.choice(others) if random.random() < 0.2 else review() for above in random.sample([0, 10, 100], 2)
    }


class Review(RuleBasedStateMachine):
    clock = ran = None

    def __init__(self):
        super().__init__()
        self.undo = transaction.atomic()
        self.undo.__enter__()
        self.people = {name: accounts.add(name, Role.REVIEWER, groups=["finance"]) for name in NAMES}
        self.owner, self.finance = accounts.add("bot", Role.AGENT), set(NAMES)

    def teardown(self):
        try:
            verify()
        finally:
            transaction.set_rollback(True)
            self.undo.__exit__(None, None, None)

    # Hypothesis orders the steps. Its own values lean to the simplest, which seldom reach a quorum.
    @initialize(random=st.randoms(use_true_random=True))
    def begin(self, random):
        self.random = random
        self.change_rules()
        self.submit()

    def submit(self):
        amount = self.random.choice(AMOUNTS)
        pause = Pause(str(uuid4()), "n", (ToolFeedback("c", "refund", {"amount": amount}),))
        self.id = submitting.submit(
            self.owner, submitting.Submission(thread_id="t", agent="x", pause=pause, requested_by="a")
        )
        self.amount, self.approved, self.is_over = amount, {}, False
        self.was_allowed = self.in_force()["effect"] == "allow"

    def in_force(self):
        return next((each for above, each in self.rules if self.amount > above), {"effect": "review"})

    def answer(self, name, result, amount=None, behind=0):
        call = Feedback.objects.get(interruption__uid=self.id)
        answer = Answer("c", FeedbackResult(result), amount and {"amount": amount}, version=call.version - behind)
        try:
            deciding.decide(self.people[name], self.id, [answer], deciding.Prepared({"c": {}}))
        except SaysoError:
            return False
        assert not behind
        assert call.due_at is None or call.result or call.due_at > timezone.now()
        return True

    @rule()
    def change_rules(self):
        self.rules = sorted(some_rules(self.random).items(), reverse=True)
        rulebook.replace(
            toml(*({"name": str(above), "when": f"args.amount > {above}", **each} for above, each in self.rules))
        )

    @rule()
    def approve(self):
        for name in self.random.sample(NAMES, self.random.choice([1, 2])):
            if self.answer(name, "APPROVED", behind=self.random.random() < 0.1):
                self.approved[name] = self.last_yes = timezone.now()

    @rule()
    def edit(self):
        name, amount = self.random.choice(NAMES), self.random.choice(AMOUNTS)
        if self.answer(name, "EDITED", amount):
            self.last_yes = timezone.now()
            self.amount, self.approved, self.was_allowed = amount, {name: self.last_yes}, False

    @rule()
    def reject_cancel_or_claim(self):
        match self.random.randrange(4):
            case 0:
                self.is_over |= self.answer(self.random.choice(NAMES), "REJECTED")
            case 1:
                cancelling.cancel_interruption(self.owner, self.id)
                self.is_over = True
            case _:
                self.is_over |= self.try_to_claim()

    @rule()
    def join_or_leave(self):
        self.finance ^= {name := self.random.choice(NAMES)}
        self.people[name].groups.set(Group.objects.all() if name in self.finance else [])

    @rule()
    def wait(self):
        self.clock.append(self.clock[-1] + timedelta(seconds=60))
        if self.random.random() < 0.5:
            deadlines.sweep()

    @invariant()
    def whatever_could_be_claimed_now_has_its_approvals(self):
        with transaction.atomic():
            self.try_to_claim()
            transaction.set_rollback(True)
        if self.is_over or Feedback.objects.filter(interruption__uid=self.id, result="REJECTED").exists():
            self.submit()

    def try_to_claim(self):
        try:
            row = claims.claim(self.owner, Interruption.objects.get(uid=self.id), "c", 86_400)
        except SaysoError:
            return False
        needed = self.in_force()
        assert not self.is_over
        assert needed["effect"] != "deny"
        assert row.feedback.arguments == {"amount": self.amount}
        if not (self.was_allowed and needed["effect"] == "allow"):
            counted = set(self.approved) & (self.finance if "groups" in needed else set(NAMES))
            assert len(counted - ({"a"} if needed.get("four_eyes") else set())) >= needed.get("approvals", 1)
            assert (timezone.now() - self.last_yes).total_seconds() < needed.get("use_within_seconds", 1e9)
        self.ran.append(needed)
        return True


@pytest.mark.django_db
def test_no_call_runs_without_the_approvals_that_its_final_arguments_need(monkeypatch):
    clock, ran = [timezone.now()], []
    monkeypatch.setattr(timezone, "now", lambda: clock[-1])
    monkeypatch.setattr(Review, "clock", clock)
    monkeypatch.setattr(Review, "ran", ran)
    run_state_machine_as_test(
        Review, settings=settings(max_examples=30, stateful_step_count=30, phases=[Phase.generate])
    )
    assert {each.get("approvals") for each in ran} == {None, 1, 2}
