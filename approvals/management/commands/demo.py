"""`sayso demo`."""

import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings

from approvals.accounts import credentials, lookup
from approvals.actions import accounts, starting
from approvals.db import database
from approvals.management.commands import serve
from approvals.mcp import registry as mcp_registry
from approvals.models import MOVING, UNFINISHED, Account, Role, Run, RunKind
from approvals.rules import rulebook

ADMIN = "demo"
OWNER = "demo-agent"
COLLEAGUES = {"demo-finance": "finance", "demo-director": "directors"}
LARGE_REFUND = ("support", "Refund 1200 dollars on order A-1004")
# The scripted model reads the decimal comma as a thousands separator, so this call has a warning.
MISREAD_REFUND = ("support", "The chair came late. Refund the 6,49 dollars for shipping on order A-1005.")
SEEDING_SECONDS = 5


class Command(serve.Command):
    help = "Runs the server with example agents, a sign-in, and calls already waiting."
    mcp: tuple[str, str] | None = None

    def handle(self, *args: Any, **options: Any) -> None:
        settings.SAYSO.agents += ",sayso.examples:AGENTS"
        settings.SAYSO.mcp_config = settings.SAYSO.mcp_config or _write_mcp_config()
        super().handle(*args, **options)

    def before_serving(self) -> None:
        # Imported late, so that a fault in their settings is reported as the agents are loaded.
        from sayso.examples import QUESTIONS, REQUESTS, sandbox, setup

        self.notes = [f"  Model     {setup.MODEL_NOTE}", f"  Sandbox   {sandbox.folder()} (all that the tools touch)"]
        password = settings.SAYSO.kept_secret("demo-password", random_bytes=8)
        admin = _account(ADMIN, Role.ADMIN, password, "finance")
        for name, group in COLLEAGUES.items():
            _account(name, Role.REVIEWER, password, group)
        if rulebook.latest() is None:
            rulebook.replace(Path(__file__).with_name("demo_rules.toml").read_text())
        self.password = password if admin.check_password(password) else "(the one that you set)"
        owner = _account(OWNER, Role.AGENT, None)
        if names := list(mcp_registry.upstreams()):
            self.mcp = (names[0], _kept_key(owner))
        if not Run.objects.filter(thread__owner=owner, kind=RunKind.HOSTED, status__in=UNFINISHED).exists():
            sandbox.reset()
            for agent, request in [*REQUESTS, LARGE_REFUND, MISREAD_REFUND, *QUESTIONS]:
                starting.start(owner, starting.NewRun(agent=agent, input=request))

    async def when_started(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(SEEDING_SECONDS):
                while await database.call(Run.objects.filter(status__in=MOVING).exists):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
        if self.mcp:
            name, key = self.mcp
            self.notes.append(f"  MCP       {settings.SAYSO.address}/mcp/{name} with Authorization: Bearer {key}")
        self.say(
            f"Sayso is at {settings.SAYSO.address}",
            f"  Username  {ADMIN}",
            f"  Password  {self.password}",
            f"  Others    {' and '.join(COLLEAGUES)} review too, with the demo's password. A large refund needs two",
            *self.notes,
            *await database.call(self.advice),
            "Press Ctrl-C to stop.",
        )


def _account(name: str, role: Role, password: str | None, *groups: str) -> Account:
    return lookup.find(name) or accounts.add(name, role, password=password, groups=groups)


def _write_mcp_config() -> Path:
    shop = {
        "command": sys.executable,
        "args": ["-m", "sayso.examples.mcp_shop"],
        "env": {"SAYSO_DATA_DIR": str(settings.SAYSO.data_dir)},
        "allowReadOnly": True,
    }
    path: Path = settings.SAYSO.data_file("demo-mcp.json")
    path.write_text(json.dumps({"mcpServers": {"shop": shop}}, indent=2))
    return path


def _kept_key(owner: Account) -> str:
    """The same at each start, so that a client which was set up once goes on working."""
    path: Path = settings.SAYSO.data_file("demo-key")
    path.touch(mode=0o600)
    if not owner.keys.filter(digest=credentials.key_digest(path.read_text())).exists():
        path.write_text(accounts.add_key(owner))
    return path.read_text()
