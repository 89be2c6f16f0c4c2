"""The command line of `sayso-mcp`. Standard output is the protocol's alone, so all else goes to standard error."""

import argparse
import asyncio
import logging
import os
import sys
from contextlib import suppress

from sayso.adapters import extra
from sayso.errors import SaysoError
from sayso.masking.names import is_secret_field
from sayso.mcp import config
from sayso.remote.connection import Connection

# Longer, and a client would give up before it was told that Sayso is away.
RETRY_SECONDS = 3


def main() -> None:
    """Gate the tools of the server that the arguments name."""
    options = _parser().parse_args()
    for name in ("SAYSO_URL", "SAYSO_API_KEY"):
        if not os.environ.get(name, "").strip():
            sys.exit(f'sayso-mcp: Set {name}, under "env" in the client\'s entry for this server.')
    logging.basicConfig(stream=sys.stderr, level=logging.WARNING, format="sayso-mcp: %(message)s")
    # The client's `env` is meant for the server too, but with Sayso's key it could act as the agent.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("SAYSO_")}
    entry = config.Entry.model_construct(
        command=options.command[0],
        args=options.command[1:],
        env=environment,
        allow_read_only=options.allow_read_only,
        allow_answers=options.allow_answers,
        ask_person=options.ask_person,
        hold_seconds=options.hold_seconds,
        # Most of a whole environment is no secret, so only the names tell.
        credentials=[value for name, value in environment.items() if is_secret_field(name)],
    )
    try:
        with extra("mcp", "mcp"):
            from sayso.mcp import stdio
        connection = Connection(None, None, RETRY_SECONDS)
        with suppress(KeyboardInterrupt):
            asyncio.run(stdio.serve(options.name, entry, connection))
    except (SaysoError, ImportError) as error:
        sys.exit(f"sayso-mcp: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sayso-mcp",
        usage="%(prog)s [OPTIONS] -- COMMAND...",
        description="Puts a person before a local MCP server's tools. It needs SAYSO_URL and SAYSO_API_KEY.",
        allow_abbrev=False,
    )
    parser.add_argument("--name", type=_name, default="mcp", help="the calls' agent (default: %(default)s)")
    parser.add_argument(
        "--hold-seconds",
        type=_seconds,
        default=config.DEFAULT_HOLD_SECONDS,
        metavar="SECONDS",
        help="how long a call is held open for a decision (default: %(default)s)",
    )
    parser.add_argument(
        "--allow-read-only",
        action="store_true",
        help="tools that the server marks readOnlyHint run unasked, where no rule matches",
    )
    parser.add_argument("--allow-answers", action="store_true", help="a reviewer may answer in a tool's place")
    parser.add_argument("--ask-person", action="store_true", help="add the tool ask_person, for the model's questions")
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="the server's program and its arguments")
    return parser


def _name(text: str) -> str:
    if not config.NAME.fullmatch(text.strip()):
        raise argparse.ArgumentTypeError("give up to 64 letters, digits, dots, _ or -")
    return text.strip()


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= config.MAX_HOLD_SECONDS:
            return float(text)
    raise argparse.ArgumentTypeError(f"give a number from 0 to {config.MAX_HOLD_SECONDS}")
