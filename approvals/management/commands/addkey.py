"""`sayso addkey`."""

from argparse import ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from approvals.accounts import lookup
from approvals.actions import accounts
from approvals.db import store
from approvals.management.base import SaysoCommand


class Command(SaysoCommand):
    help = "Prints a new API key for an account. It is stored hashed, so it cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--expires-in-days", type=_days, metavar="N", help="by default it never expires")

    def handle(self, *args: Any, name: str, expires_in_days: int | None, **options: Any) -> None:
        store.prepare()
        expires_at = timezone.now() + timedelta(days=expires_in_days) if expires_in_days else None
        self.stdout.write(accounts.add_key(lookup.named(name), expires_at=expires_at))


def _days(text: str) -> int:
    if not (text.strip().isdecimal() and 1 <= int(text) <= accounts.MAX_KEY_DAYS):
        raise ArgumentTypeError(f'"{text}" is not a whole number of days, from 1 to {accounts.MAX_KEY_DAYS:,}')
    return int(text)
