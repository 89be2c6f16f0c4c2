"""Keeps the budgets' accounts, so that no period holds more than its limit, under any race.

A call is charged in the transaction that allows it, under one lock. It is dated again when it starts, so an agent
cannot save approvals up and run them all in one period.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from django.db.models import Count, QuerySet
from django.utils import timezone

from approvals.db import transactions
from approvals.models import Interruption, Spending, Thread
from approvals.models.terms import YEAR_SECONDS
from approvals.rules import budgets
from approvals.rules.budgets import Budget, Charge
from approvals.rules.format import Rule

MAX_KEYS_SHOWN = 10


def spent(charge: Charge) -> Decimal:
    """Of its budget and key, now. It takes no lock, so it serves only to look."""
    return _total(_in_window(charge))


def spent_by_others(interruption: Interruption, call_id: str, charge: Charge) -> Decimal:
    """Under the lock, so it holds until the commit."""
    transactions.lock_allowances()
    return _total(_in_window(charge).exclude(interruption=interruption, call_id=call_id))


def pay(interruption: Interruption, call_id: str, charge: Charge) -> None:
    """Record a charge that `spent_by_others` has found room for. A call pays once, however often it is judged."""
    if _in_window(charge).filter(interruption=interruption, call_id=call_id, amount=str(charge.amount)).exists():
        return
    rule, key_digest = charge.account
    _of_calls(interruption, [call_id]).delete()
    Spending.objects.create(
        rule=rule,
        key_digest=key_digest,
        key=charge.key[: budgets.MAX_KEY_CHARACTERS],
        amount=str(charge.amount),
        at=timezone.now(),
        interruption=interruption,
        call_id=call_id,
    )


def note_start(interruption: Interruption, call_id: str) -> None:
    """Count a call from now. That is also for one that was given back, and then found to have run."""
    _of_calls(interruption, [call_id]).update(at=timezone.now(), is_given_back=False)


def give_back(interruption: Interruption, call_ids: Collection[str]) -> None:
    """For calls that did not run on their charge, and never will. After a restore, nobody knows that."""
    if call_ids and not interruption.run.was_restored:
        _of_calls(interruption, call_ids).update(is_given_back=True)


def forget_keys(thread: Thread) -> None:
    """Before a thread is erased. What it spent still counts, under the key's digest."""
    Spending.objects.filter(interruption__thread=thread).update(key=None, call_id="")


def forget_old() -> None:
    """Delete what no budget's period can reach."""
    Spending.objects.filter(at__lt=timezone.now() - timedelta(seconds=YEAR_SECONDS)).delete()


def _of_calls(interruption: Interruption, call_ids: Collection[str]) -> QuerySet[Spending]:
    return Spending.objects.filter(interruption=interruption, call_id__in=call_ids)


def _of_rule(name: str, budget: Budget) -> QuerySet[Spending]:
    return Spending.objects.filter(rule=name.casefold(), at__gt=timezone.now() - budget.window, is_given_back=False)


def _in_window(charge: Charge) -> QuerySet[Spending]:
    _, key_digest = charge.account
    return _of_rule(charge.rule, charge.budget).filter(key_digest=key_digest)


def _total(rows: QuerySet[Spending]) -> Decimal:
    return budgets.total(rows.values_list("amount").annotate(Count("pk")))


@dataclass(frozen=True, slots=True)
class Balance:
    """What one key has spent. `key` is `None` once the threads that spent it are erased."""

    key: str | None
    spent: Decimal

    @property
    def written(self) -> str:
        return budgets.written(self.spent)


@dataclass(frozen=True, slots=True)
class Statement:
    """A budget, and the keys that have spent the most of it. `more` counts the others."""

    rule: str
    budget: Budget
    balances: list[Balance]
    more: int

    @property
    def limit(self) -> str:
        return budgets.written(self.budget.limit)


def statements(rules: Sequence[Rule]) -> Iterator[Statement]:
    """One for each rule that has a budget."""
    for rule in rules:
        if rule.budget:
            balances = sorted(_balances(_of_rule(rule.name, rule.budget)), key=lambda each: each.spent, reverse=True)
            yield Statement(rule.name, rule.budget, balances[:MAX_KEYS_SHOWN], len(balances[MAX_KEYS_SHOWN:]))


def _balances(rows: QuerySet[Spending]) -> list[Balance]:
    found: dict[str, Balance] = {}
    for digest, key, amount, times in rows.values_list("key_digest", "key", "amount").annotate(Count("pk")):
        before = found.get(digest, Balance(key, Decimal()))
        total = budgets.total([(before.spent, 1), (amount, times)])
        found[digest] = Balance(before.key if key is None else key, total)
    return list(found.values())
