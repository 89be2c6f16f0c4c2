"""Reads a password for a command."""

import sys
from getpass import getpass

from django.core.management.base import CommandError, CommandParser


def add_option(parser: CommandParser) -> None:
    parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")


def from_stdin() -> str:
    try:
        return sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise CommandError("The password is not UTF-8 text.") from None


def asked_for(prompt: str) -> str:
    password = getpass(prompt)
    if password and password != getpass("Password again: "):
        raise CommandError("The two passwords differ.")
    return password
