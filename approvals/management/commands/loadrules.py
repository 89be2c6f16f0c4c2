"""`sayso loadrules`."""

import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from approvals import store
from approvals.management.base import SaysoCommand
from approvals.review import rulebook


class Command(SaysoCommand):
    help = "Replaces the rules with those in a TOML file. If it has any fault, the old ones stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="- for standard input")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        try:
            text = (sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise CommandError(f"{file} is not UTF-8. Save it as UTF-8, and load it again.") from None
        store.prepare()
        book = rulebook.replace(text)
        self.stdout.write(
            f"Version {book.version} is in force, with {len(book.rules)} rule{'s' * (len(book.rules) != 1)}."
        )
        for doubt in rulebook.doubts(book.rules):
            self.stderr.write(f"Warning: {doubt}")
