"""`sayso serve`."""

from argparse import ArgumentTypeError
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection

from approvals import database, store
from approvals.management.base import SaysoCommand
from approvals.models import Account
from approvals.runs import registry


class Command(SaysoCommand):
    help = "Runs the server, with the agents in SAYSO_AGENTS."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=_port, default=8000, help="0 takes any free one (default: %(default)s)")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        # Importing Daphne installs Twisted's reactor, which no other command should pay for.
        from approvals import server

        registry.hosted()
        listener = server.listen(host.strip().strip("[]"), port)
        store.prepare(to_serve=True)
        str(settings.SECRET_KEY)  # It is read on first use, which should not fall to a request.
        self.before_serving()
        connection.close()
        bound, port = listener.getsockname()[:2]
        settings.SAYSO.serve_at(f"http://{f'[{bound}]' if ':' in bound else bound}:{port}")
        server.run(listener, self.when_started)

    def before_serving(self) -> None:
        """The store is ready, and nothing runs yet."""

    async def when_started(self) -> None:
        """The runner is at work, and requests are about to be taken."""
        has_accounts = await database.call(Account.objects.exists)
        self.say(
            f"Sayso is at {settings.SAYSO.address}",
            f"  Agents  {', '.join(registry.hosted()) or 'none: name them in SAYSO_AGENTS'}",
            f"  Data    {store.name()}",
            *_advice(),
            "Press Ctrl-C to stop." if has_accounts else "There is no account yet: sayso adduser NAME --role admin",
        )


def _advice() -> Iterator[str]:
    if settings.SAYSO.redis_url and registry.hosted():
        yield "Hosted agents run in workers. Start one or more: sayso worker"
    if settings.SAYSO.database_url and settings.SAYSO.sqlite_file.exists():
        yield f"The SQLite store in {settings.SAYSO.data_dir} is not in use. To bring it over: sayso movestore"


def _port(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f'"{text}" is not a number from 0 to 65535')
    return int(text)
