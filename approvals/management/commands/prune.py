"""`sayso prune`."""

from argparse import ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from approvals.db import store
from approvals.management.base import SaysoCommand
from approvals.runs import erasing


class Command(SaysoCommand):
    help = "Erases the threads in which everything has been over for that long. The audit log keeps its entries."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--older-than-days", type=_days, required=True, metavar="N")
        parser.add_argument("--dry-run", action="store_true", help="only count them")

    def handle(self, *args: Any, older_than_days: int, dry_run: bool, **options: Any) -> None:
        store.prepare()
        before = timezone.now() - timedelta(days=older_than_days)
        count = erasing.count_over_since(before) if dry_run else erasing.prune(before)
        self.stdout.write(f"{'Would erase' if dry_run else 'Erased'} {count:,} thread{'s' * (count != 1)}.")


def _days(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > 100_000:
        raise ArgumentTypeError(f'"{text}" is not a whole number of days, from 0 to 100,000')
    return int(text)
