"""`sayso serve`."""

from argparse import ArgumentTypeError
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection

from approvals.accounts import lookup
from approvals.db import database, store
from approvals.findings import registry as finders
from approvals.hosted import registry
from approvals.management.base import SaysoCommand
from approvals.mcp import registry as mcp_registry
from approvals.models import Account, Channel, Destination
from approvals.runs import examining
from approvals.server import restoring


class Command(SaysoCommand):
    help = "Runs the server, with the agents in SAYSO_AGENTS."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=_port, default=8000, help="0 takes any free one (default: %(default)s)")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        # Importing Daphne installs Twisted's reactor, which no other command should pay for.
        from approvals.server import daphne_server

        registry.hosted()
        mcp_registry.upstreams()
        listener = daphne_server.listen(host.strip().strip("[]"), port)
        finders.chosen(settings.SAYSO.finders)
        store.prepare(to_serve=True)
        examining.fill_in()
        restoring.recover_if_restored()
        str(settings.SECRET_KEY)  # It is read on first use, which should not fall to a request.
        self.before_serving()
        connection.close()
        bound, port = listener.getsockname()[:2]
        self.is_on_every_address = ip_address(bound).is_unspecified
        settings.SAYSO.serve_at(f"http://{host_for_links(bound)}:{port}")
        daphne_server.run(listener, self.when_started)

    def before_serving(self) -> None:
        """The store is ready, and nothing runs yet."""

    async def when_started(self) -> None:
        """The runner is at work, and requests are about to be taken."""
        self.say(
            f"Sayso is at {settings.SAYSO.address}",
            f"  Agents  {', '.join(registry.hosted()) or 'none: name them in SAYSO_AGENTS'}",
            *(f"  MCP     {settings.SAYSO.address}/mcp/{name}" for name in mcp_registry.upstreams()),
            f"  Data    {store.name()}",
            *await database.call(self.advice),
            "Press Ctrl-C to stop.",
        )

    def advice(self) -> list[str]:
        """What the operator has still to do."""
        given, lines = settings.SAYSO, []
        if self.is_on_every_address and not given.base_url:
            lines.append("It listens on every address. For links that work from other machines, set SAYSO_BASE_URL.")
        if given.redis_url and registry.hosted():
            lines.append("Hosted agents run in workers. Start one or more: sayso worker")
        if given.database_url and given.sqlite_file.exists():
            lines.append(f"The SQLite store in {given.data_dir} is not in use. To bring it over: sayso movestore")
        has_slack_channels = Destination.objects.filter(channel=Channel.SLACK_APP).exists()
        if given.slack_bot_token and not has_slack_channels:
            lines.append("The Slack app posts nowhere yet. Add a Slack channel under Settings, in Notices.")
        if has_slack_channels and not given.slack_bot_token:
            lines.append("Slack channels get no messages, since SAYSO_SLACK_BOT_TOKEN is not set.")
        if given.slack_bot_token and not given.base_url:
            lines.append("For buttons in Slack that open Sayso from other machines, set SAYSO_BASE_URL.")
        if not Account.objects.exists():
            lines.append("There is no account yet: sayso adduser NAME --role admin")
        elif not lookup.has_admin():
            lines.append(lookup.NO_ADMIN)
        return lines


def host_for_links(bound: str) -> str:
    """0.0.0.0 and :: stand for every address when listening, but a browser can open neither."""
    address = ip_address(bound)
    if address.version == 6:
        return "[::1]" if address.is_unspecified else f"[{bound}]"
    return "127.0.0.1" if address.is_unspecified else bound


def _port(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f'"{text}" is not a number from 0 to 65535')
    return int(text)
