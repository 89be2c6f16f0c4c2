"""Decisions, edits, time, rules, groups, cancels and claims, in any order, against a model that knows only the spec."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.contrib.auth.models import Group
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from approvals.auditing.verifying import verify
from approvals.external import claims, submitting
from approvals.models import Feedback, Interruption, Role
from approvals.review import accounts, rulebook
from approvals.runs import actions, upkeep
from sayso import FeedbackResult, SaysoError, ToolFeedback
from sayso.decisions import Answer
from sayso.graph.checkpoints import Pause
from tests.support.team import toml

NAMES = ["a", "b", "c"]
amounts = st.sampled_from([500, 50, 5])
terms = st.fixed_dictionaries(
    {"effect": st.just("review"), "approvals": st.sampled_from([2, 1]), "four_eyes": st.booleans()},
    optional={"groups": st.just(["finance"]), "expires_seconds": st.just(100), "use_within_seconds": st.just(100)},
)
effects = st.one_of(terms, terms, terms, st.sampled_from([{"effect": "deny"}, {"effect": "allow", "owner": "bot"}]))
rule_sets = st.dictionaries(st.sampled_from([0, 10, 100]), effects, min_size=1, max_size=3)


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

    @initialize(rules=rule_sets, amount=amounts)
    def begin(self, rules, amount):
        self.change_rules(rules)
        self.submit(amount)

    def submit(self, amount):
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
            actions.decide(self.people[name], self.id, [answer], {"c": {}})
        except SaysoError:
            return False
        assert not behind
        assert call.due_at is None or call.result or call.due_at > timezone.now()
        return True

    @rule(rules=rule_sets)
    def change_rules(self, rules):
        self.rules = sorted(rules.items(), reverse=True)
        rulebook.replace(
            toml(*({"name": str(above), "when": f"args.amount > {above}", **each} for above, each in self.rules))
        )

    @rule(names=st.permutations(NAMES), count=st.sampled_from([3, 2, 1]), behind=st.sampled_from([0, 0, 0, 1]))
    def approve(self, names, count, behind):
        for name in names[:count]:
            if self.answer(name, "APPROVED", behind=behind):
                self.approved[name] = self.last_yes = timezone.now()

    @rule(name=st.sampled_from(NAMES), amount=amounts)
    def edit(self, name, amount):
        if self.answer(name, "EDITED", amount):
            self.last_yes = timezone.now()
            self.amount, self.approved, self.was_allowed = amount, {name: self.last_yes}, False

    @rule(name=st.sampled_from(NAMES), amount=amounts, cancels=st.booleans())
    def refuse_and_start_again(self, name, amount, cancels):
        if cancels:
            actions.cancel_interruption(self.owner, self.id)
        self.is_over |= cancels or self.answer(name, "REJECTED")
        self.claim()
        self.submit(amount)

    @rule(name=st.sampled_from(NAMES))
    def join_or_leave(self, name):
        self.finance ^= {name}
        self.people[name].groups.set(Group.objects.all() if name in self.finance else [])

    @rule(sweeps=st.booleans())
    def wait(self, sweeps):
        self.clock.append(self.clock[-1] + timedelta(seconds=60))
        if sweeps:
            upkeep.sweep()

    @rule()
    def claim(self):
        try:
            row = claims.claim(self.owner, Interruption.objects.get(uid=self.id), "c", 86_400)
        except SaysoError:
            return
        needed = self.in_force()
        assert not self.is_over
        assert needed["effect"] != "deny"
        assert row.feedback.arguments == {"amount": self.amount}
        if not (self.was_allowed and needed["effect"] == "allow"):
            counted = set(self.approved) & (self.finance if "groups" in needed else set(NAMES))
            assert len(counted - ({"a"} if needed.get("four_eyes") else set())) >= needed.get("approvals", 1)
            assert (timezone.now() - self.last_yes).total_seconds() < needed.get("use_within_seconds", 1e9)
        self.is_over = True
        self.ran.append(needed)


@pytest.mark.django_db
def test_no_call_runs_without_the_approvals_that_its_final_arguments_need(monkeypatch):
    clock, ran = [timezone.now()], []
    monkeypatch.setattr(timezone, "now", lambda: clock[-1])
    monkeypatch.setattr(Review, "clock", clock)
    monkeypatch.setattr(Review, "ran", ran)
    run_state_machine_as_test(Review, settings=settings(max_examples=60, stateful_step_count=25))
    assert {each.get("approvals") for each in ran} == {None, 1, 2}
