"""Replays stored calls under draft rules. Nothing is changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from approvals.inspector import stored_calls
from approvals.inspector.stored_calls import StoredCall
from approvals.models import Run
from approvals.rules import budgets
from approvals.rules.budgets import Charge
from approvals.rules.judging import Ruling
from approvals.rules.rulebook import Rulebook


@dataclass(frozen=True, slots=True)
class Replayed:
    """One stored call, as its agent first made it. `fate` is what became of it."""

    at: datetime
    run: Run
    interruption_uid: UUID | None
    tool: str
    arguments: dict[str, Any]
    fate: str
    now: Ruling
    draft: Ruling

    @property
    def differs(self) -> bool:
        """In what would happen, and not only in a rule's name or condition."""
        now, draft = ((each.effect, each.terms.model_dump(exclude={"when"})) for each in (self.now, self.draft))
        return now != draft


class _Ledger:
    """Budgets that start empty, for calls that come in the order of their times."""

    def __init__(self) -> None:
        self._paid: defaultdict[tuple[str, str], list[tuple[datetime, Decimal]]] = defaultdict(list)

    def spent(self, at: datetime, charge: Charge) -> Decimal:
        since = at - charge.budget.window
        return budgets.total((amount, 1) for paid_at, amount in self._paid[charge.account] if paid_at > since)

    def pay(self, at: datetime, charge: Charge) -> None:
        self._paid[charge.account].append((at, charge.amount))


def replay(in_force: Rulebook, draft: Rulebook) -> list[Replayed]:
    """The latest calls, newest first, with what each version of the rules makes of them."""
    stored = [each.with_findings_for(in_force, draft) for each in stored_calls.latest()]
    replayed = []
    for each, now, drafted in zip(stored, rulings(in_force, stored), rulings(draft, stored), strict=True):
        uid = each.row.interruption.uid if each.row else None
        replayed.append(Replayed(each.at, each.run, uid, each.call.tool, each.call.arguments, each.fate, now, drafted))
    return replayed[::-1]


def rulings(book: Rulebook, calls: Sequence[StoredCall]) -> Iterator[Ruling]:
    """One for each call. They must be oldest first."""
    ledger = _Ledger()
    for each in calls:
        ruling = each.ruling(book, partial(ledger.spent, each.at))
        if ruling.charge:
            ledger.pay(each.at, ruling.charge)
        yield ruling
