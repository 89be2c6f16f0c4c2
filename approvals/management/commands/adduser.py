"""`sayso adduser`."""

import sys
from getpass import getpass
from typing import Any

from django.core.management.base import CommandError, CommandParser

from approvals import store
from approvals.management.base import SaysoCommand
from approvals.models import Role
from approvals.review import accounts


class Command(SaysoCommand):
    help = "Makes an account. At a terminal it asks for a reviewer's or admin's password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, type=lambda role: role.strip().lower(), choices=Role.values)
        parser.add_argument("--group", action="append", default=[], help="a group to join; may be repeated")
        parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")

    def handle(self, *args: Any, name: str, role: str, group: list[str], password_stdin: bool, **options: Any) -> None:
        password = None
        if password_stdin:
            password = _from_stdin()
        elif role != Role.AGENT and sys.stdin.isatty():
            password = _asked_for()
        store.prepare()
        account = accounts.add(name, Role(role), password=password, groups=group)
        hint = "" if password else f" It has no password. Make it a key with: sayso addkey {account.username}"
        self.stdout.write(f'Made the {role} account "{account.username}".{hint}')


def _from_stdin() -> str:
    try:
        return sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise CommandError("The password is not UTF-8 text.") from None


def _asked_for() -> str | None:
    password = getpass("Password (empty for none): ")
    if password and password != getpass("Password again: "):
        raise CommandError("The two passwords differ.")
    return password or None
