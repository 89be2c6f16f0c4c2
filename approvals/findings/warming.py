"""Loads the finders' parsers and lists in the background, so that the first call to need one does not wait for it."""

import asyncio
import threading

from approvals.findings import registry, runner
from approvals.findings.call import Call

# Loading competes with requests, and a server that has just started has runs to take up and tabs to reconnect.
DELAY_SECONDS = 10
SAMPLES = (
    {"sql": "DELETE FROM a WHERE b = 1"},
    {"command": "git push && python -c 'print(1)'"},
    {"url": "https://www.\u0430.example.com/", "text": "\u200b"},
    {"path": "a.yml", "content": "resources: [a]\nverbs: ['*']\n"},
)


async def work() -> None:
    await asyncio.sleep(DELAY_SECONDS)
    # A daemon, so that stopping the server never waits for it.
    threading.Thread(target=load, name="warming", daemon=True).start()


def load() -> None:
    """Each library is imported by the first call that needs it."""
    for arguments in SAMPLES:
        runner.examine(Call("sample", arguments), registry.built_in())
