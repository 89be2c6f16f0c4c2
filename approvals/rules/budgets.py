"""A rule's `budget`, and what a call would take from it. `spending.py` keeps the accounts."""

import decimal
import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any

import humanize
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from approvals.models.terms import Cel, Seconds
from approvals.rules.conditions import Expression, Scope, Unanswerable
from sayso import exactjson

MAX_KEY_CHARACTERS = 200
# A sum is exact to this many digits. Past them it is rounded up, so that no call is free.
EXACT = decimal.Context(prec=100, rounding=decimal.ROUND_CEILING, traps=[])

_ARGUMENT = re.compile(r"args(?:\.\w+)+")


def _as_decimal(given: object) -> Decimal:
    if not exactjson.is_number(given):
        raise ValueError("It must be a number, with no quotes")
    return Decimal(str(given))


def _as_text(given: object) -> object:
    return str(given) if exactjson.is_number(given) else given


class Budget(BaseModel):
    """So much in any period of `seconds`, for each value of `per`."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    sum: Annotated[Cel, BeforeValidator(_as_text)] = "1"
    limit: Annotated[Decimal, Field(ge=0), BeforeValidator(_as_decimal)]
    seconds: Seconds
    per: Cel | None = None

    @cached_property
    def expressions(self) -> dict[str, Expression]:
        """By key."""
        sources = {"sum": self.sum, "per": self.per}
        return {key: Expression(source) for key, source in sources.items() if source}

    @property
    def window(self) -> timedelta:
        return timedelta(seconds=self.seconds)

    @property
    def window_in_words(self) -> str:
        return humanize.precisedelta(self.window, suppress=["years", "months"])

    def amount_of(self, arguments: Mapping[str, Any], scope: Scope) -> Decimal:
        """Raises `Unanswerable`."""
        value = self.expressions["sum"].value(scope)
        if not exactjson.is_number(value):
            raise Unanswerable("its sum is not a number")
        if _ARGUMENT.fullmatch(self.sum):
            amount = Decimal(str(_argument(arguments, self.sum)))
        elif isinstance(value, float):
            # CEL works in doubles, in which three times 0.1 is 0.30000000000000004.
            amount = Decimal(f"{value:.15g}")
        else:
            amount = Decimal(str(value))
        if not amount.is_finite() or amount < 0:
            raise Unanswerable("its sum is negative, or not finite")
        return EXACT.normalize(amount)

    def key_of(self, scope: Scope) -> str:
        """Empty if the budget is one for all. Raises `Unanswerable`."""
        if self.per is None:
            return ""
        value = self.expressions["per"].value(scope)
        return ", ".join(map(_key_part, value if isinstance(value, list) else [value]))


def _argument(arguments: Mapping[str, Any], path: str) -> object:
    """With all its digits, which CEL does not keep."""
    value: Any = arguments
    for name in path.split(".")[1:]:
        value = value[name]
    return value


def _key_part(value: object) -> str:
    """One customer is one key, however the agent spells it."""
    if exactjson.is_number(value):
        return written(Decimal(str(value)))
    if not isinstance(value, str | bool):
        raise Unanswerable("its per is neither a text nor a number")
    plain = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    return "".join(filter(str.isprintable, plain))


@dataclass(frozen=True, slots=True)
class Charge:
    """What one call takes from the budget of the rule that has this name."""

    rule: str
    budget: Budget
    key: str
    amount: Decimal

    @property
    def account(self) -> tuple[str, str]:
        """The rule and the key, as their spending is stored. It is the same in every version of the rules."""
        return self.rule.casefold(), hashlib.sha256(self.key.encode()).hexdigest()

    def fits_beside(self, spent: Decimal) -> bool:
        return EXACT.add(spent, self.amount) <= self.budget.limit

    def ran_out(self, spent: Decimal) -> str:
        """For the card of a call that does not fit."""
        whose = f" for “{self.key[:MAX_KEY_CHARACTERS]}”" if self.budget.per else ""
        used = f"{written(spent)} of {written(self.budget.limit)} is spent within {self.budget.window_in_words}"
        return f'The budget of "{self.rule}" has run out{whose}: {used}, and this call needs {written(self.amount)}.'


Ledger = Callable[[Charge], Decimal | None]
"""Gives what other calls have spent of a charge's budget, or `None` if this call may use no budget."""


def nothing_spent(charge: Charge) -> Decimal:
    """For learning whether a call would use a budget at all."""
    return Decimal()


def no_budgets(charge: Charge) -> None:
    """For a call that a person has been asked about. Or it would lose its quorum as soon as a budget had room."""


def total(amounts: Iterable[tuple[Decimal | str, int]]) -> Decimal:
    """Of amounts, each with the number of times that it was spent."""
    found = Decimal()
    for amount, times in amounts:
        found = EXACT.fma(Decimal(amount), times, found)
    return found


def written(amount: Decimal) -> str:
    """As 500, and not as 5E+2 or 500.00."""
    shortest = EXACT.normalize(amount)
    return f"{shortest:f}" if abs(shortest.adjusted()) < 30 else str(shortest)
