"""Checks against JSON schemas that agents submit.

A schema is a program: a pattern or a chain of references can run for ever. So they run in a process of their own,
which dies when one takes too long, and never on the server's threads.
"""

import asyncio
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from approvals import database
from approvals.models import Account, RunKind
from approvals.review import access, turns
from sayso import FeedbackResult, SaysoError, ToolFeedback, decisions, exactjson
from sayso.errors import InvalidRequest

Faults = dict[str, str]
"""What is wrong at each dotted path."""

MAX_CHARACTERS = 65_536
TOO_SLOW = {"": "Checking against the schema took too long"}


class _Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sayso-schemas")
        self._process: subprocess.Popen[bytes] | None = None

    async def faults(self, schema: object, arguments: object = None) -> Faults:
        return await asyncio.wrap_future(self._thread.submit(self._ask, exactjson.dumps([schema, arguments])))

    def _ask(self, job: str) -> Faults:
        if self._process is None or self._process.poll() is not None:
            command = [sys.executable, "-P", str(Path(__file__).with_name("schema_worker.py"))]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)  # noqa: S603
        jobs: Any = self._process.stdin
        answers: Any = self._process.stdout
        jobs.write(f"{job}\n".encode())
        jobs.flush()
        if answer := answers.readline():
            return dict(exactjson.loads(answer))
        self._process.communicate()
        return TOO_SLOW


# Apart, so that an agent's slow submissions keep no reviewer's edit waiting.
_for_submissions, _for_edits = _Worker(), _Worker()
_known: LRUCache[str, Faults] = LRUCache(maxsize=256)
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def check_schemas(by: Account, calls: Sequence[ToolFeedback]) -> None:
    """Raises `InvalidRequest` for the first schema that cannot be used."""
    for number, call in enumerate(calls):
        if not call.schema:
            continue
        if len(text := exactjson.dumps(call.schema)) > MAX_CHARACTERS:
            faults: Faults | None = {"": f"It is longer than the limit of {MAX_CHARACTERS:,} characters"}
        elif (faults := _known.get(text)) is None:
            # Each account has one place in the queue, so that its slow schemas keep only its own waiting.
            async with _turns.setdefault(by.username, asyncio.Lock()):
                faults = _known[text] = await _for_submissions.faults(call.schema)
        if faults:
            raise InvalidRequest(f"toolFeedbacks.{number}.schema: {faults['']}")


async def check_edits(by: Account, interruption_id: str, answers: Sequence[decisions.Answer]) -> dict[str, Faults]:
    """The faults of each edit of an external call, by call id, for `actions.decide`."""
    if not any(answer.result is FeedbackResult.EDITED for answer in answers):
        return {}
    edits = await database.read(_edits, by, interruption_id, answers)
    return {call.id: await _for_edits.faults(call.schema, call.arguments) if call.schema else {} for call in edits}


def _edits(by: Account, interruption_id: str, answers: Sequence[decisions.Answer]) -> list[ToolFeedback]:
    # A refusal is left to the decision itself, which may be a retry that has its answer.
    with suppress(SaysoError):
        interruption = access.interruption(by, interruption_id)
        if by.can_review and interruption.run.kind != RunKind.HOSTED:
            decided = decisions.decide(turns.calls_of(interruption), answers, lambda call, arguments: arguments)
            return [call for call in decided if call.result is FeedbackResult.EDITED]
    return []
