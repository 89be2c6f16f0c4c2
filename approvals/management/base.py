"""What Sayso's commands share."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from sayso.errors import SaysoError


class SaysoCommand(BaseCommand):
    """Ends with one line, and a non-zero status, on an error that the operator can mend."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--skip-checks",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (SaysoError, OSError, DatabaseError) as error:
            raise CommandError(str(error)) from error

    def say(self, *lines: str) -> None:
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
