"""The `sayso` command."""

import atexit
import gc
import os
import sys
from importlib.metadata import version

from django.core.management import execute_from_command_line
from pydantic import ValidationError

from approvals.environment import Environment
from sayso.errors import SaysoError

USAGE = """\
Sayso puts a person between an AI agent and its risky tool calls.

  sayso demo             Try it, with example agents and calls already waiting
  sayso serve            Run the server, with the agents in SAYSO_AGENTS
  sayso worker           Run those agents, for servers on PostgreSQL and Redis
  sayso adduser          Make an account
  sayso changepassword   Set an account's password
  sayso deactivate       Stop an account from working
  sayso addkey           Print a new API key for an account
  sayso revokekeys       Delete an account's API keys
  sayso loadrules        Replace the rules with those in a file
  sayso dumprules        Print the rules
  sayso verifyaudit      Check the audit log, and print its head
  sayso backup           Copy the store, also under a running server
  sayso afterrestore     Ask anew what a restored copy may have run since
  sayso movestore        Move a SQLite store to PostgreSQL
  sayso prune            Erase threads that are long over

Add --help to a command for its options. `sayso help` also lists Django's own commands."""


def main() -> None:
    """Run the command that the arguments name."""
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    if sys.argv[1:] in (["--version"], ["version"]):
        print(version("sayso-server"))
        return
    try:
        environment = Environment()
    except ValidationError as error:
        sys.exit("\n".join(f"SAYSO_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()))
    for name in environment.unknown_names():
        print(f"Warning: {name} is not a setting of the server, and is ignored.", file=sys.stderr)
    # The folder is fixed once Django has read its settings, so the demo cannot choose it for itself.
    if sys.argv[1] == "demo" and "data_dir" not in environment.model_fields_set:
        os.environ["SAYSO_DATA_DIR"] = "sayso-demo"
    # At the default, collecting among the objects of modules being loaded takes a fifth of a server's start.
    gc.set_threshold(20_000)
    # Collecting among them at the exit takes a quarter of a short command's time.
    atexit.register(gc.freeze)
    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.settings"
    try:
        execute_from_command_line()
    except SaysoError as error:  # From one of Django's own commands.
        sys.exit(str(error))
