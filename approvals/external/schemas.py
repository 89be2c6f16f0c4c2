"""Checks against JSON schemas that agents submit.

A schema is a program: a pattern or a chain of references can run for ever. So they run in a process of their own,
which dies when one takes too long, and never on the server's threads. A flaw in a schema never blocks its call.
"""

import asyncio
import logging
import signal
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from approvals.accounts import permissions
from approvals.db import database
from approvals.models import Account
from approvals.review import loaders
from sayso import FeedbackResult, SaysoError, ToolFeedback, decisions, exactjson, responses

logger = logging.getLogger(__name__)

Faults = dict[str, str]
"""What is wrong at each dotted path."""

MAX_CHARACTERS = 65_536
# Each takes a second, and a submission may have a hundred.
MAX_SLOW_SCHEMAS = 2


@dataclass(frozen=True, slots=True)
class Report:
    """What the worker found: the `note` on a schema's flaws, or an edit's `faults`.

    If it found nothing out, `failure` says why, as the end of a sentence that begins "the schema".
    """

    note: str = ""
    faults: Faults = field(default_factory=dict)
    failure: str = ""


TOO_LONG = Report(failure=f"is longer than the limit of {MAX_CHARACTERS:,} characters")
TOO_SLOW = Report(failure="took too long to apply")
# This one says nothing about the schema, so it is never remembered, and never lets an edit through.
NO_ANSWER = Report(failure="could not be read just now")


class _Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sayso-schemas")
        self._process: subprocess.Popen[bytes] | None = None

    async def report(self, schema: object, value: object = None, formats: Sequence[str] = ()) -> Report:
        job = exactjson.dumps([schema, value, *formats])
        report = await asyncio.wrap_future(self._thread.submit(self._ask, job))
        if report is NO_ANSWER:
            report = await asyncio.wrap_future(self._thread.submit(self._ask, job))
        return report

    def _ask(self, job: str) -> Report:
        try:
            process = self._running()
        except OSError:
            logger.exception("The process that applies schemas could not be started.")
            return NO_ANSWER
        jobs: Any = process.stdin
        answers: Any = process.stdout
        with suppress(BrokenPipeError):
            jobs.write(f"{job}\n".encode())
            jobs.flush()
        if (answer := answers.readline()).endswith(b"\n"):
            return Report(**exactjson.loads(answer))
        self._process = None
        with suppress(BrokenPipeError):
            process.communicate()
        if process.wait() == -signal.SIGPROF:
            return TOO_SLOW
        logger.warning("The process that applies schemas ended with status %s.", process.returncode)
        return NO_ANSWER

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            command = [sys.executable, "-m", "approvals.external.schema_worker"]
            # `-m` imports from the working folder, which must be the one that holds this package.
            home = Path(__file__).parents[2]
            self._process = subprocess.Popen(command, cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE)  # noqa: S603
        return self._process


# Apart, so that an agent's slow submissions keep no reviewer's edit waiting.
_for_submissions, _for_edits = _Worker(), _Worker()
_known: LRUCache[str, Report] = LRUCache(maxsize=256)
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def check_schemas(by: Account, calls: Sequence[ToolFeedback]) -> dict[str, str]:
    """For each call whose schema has a flaw, by its id, a sentence that tells a reviewer what is not checked."""
    notes, slow = {}, 0
    for call in calls:
        if not call.schema:
            continue
        report = _already_known(call.schema)
        if report is None and slow < MAX_SLOW_SCHEMAS:
            # Each account has one place in the queue, so that its slow schemas keep only its own waiting.
            async with _turns.setdefault(by.username, asyncio.Lock()):
                report = await _examine(call.schema, _for_submissions)
            slow += report is TOO_SLOW
        if report is None or report is NO_ANSWER:
            notes[call.id] = "Edits may not be fully checked: the tool's schema could not be read in time."
        elif report.failure:
            notes[call.id] = f"Edits are not checked: the tool's schema {report.failure}."
        elif report.note:
            notes[call.id] = report.note
    return notes


def _already_known(schema: object) -> Report | None:
    text = exactjson.dumps(schema)
    return TOO_LONG if len(text) > MAX_CHARACTERS else _known.get(text)


async def _examine(schema: object, worker: _Worker) -> Report:
    report = await worker.report(schema)
    if report is not NO_ANSWER:
        _known[exactjson.dumps(schema)] = report
    return report


async def check_answers(by: Account, interruption_id: str, answers: Sequence[decisions.Answer]) -> dict[str, Faults]:
    """The faults of each response, and of each edit of an external call, by call id, for `deciding.decide`."""
    if not any(answer.result in (FeedbackResult.EDITED, FeedbackResult.ANSWERED) for answer in answers):
        return {}
    faults = {}
    for call in await database.read(_to_check, by, interruption_id, answers):
        if call.is_answered:
            faults[call.id] = await _response_faults(call)
        else:
            faults[call.id] = await _edit_faults(call)
    return faults


async def _edit_faults(edit: ToolFeedback) -> Faults:
    if not edit.schema or await _is_unusable(edit.schema):
        return {}
    report = await _for_edits.report(edit.schema, edit.arguments)
    if report.failure:
        return {"": f"This edit could not be checked: the tool's schema {report.failure}"}
    return report.faults


async def _response_faults(answered: ToolFeedback) -> Faults:
    if not answered.response_schema or await _is_unusable(answered.response_schema):
        return {}
    report = await _for_edits.report(answered.response_schema, answered.response, responses.CHECKED_FORMATS)
    if report.failure:
        return {"": f"It could not be checked: its schema {report.failure}"}
    return report.faults


async def _is_unusable(schema: object) -> bool:
    """No value could pass such a schema, so none is checked against it."""
    alone = _already_known(schema) or await _examine(schema, _for_edits)
    return bool(alone.failure) and alone is not NO_ANSWER


def _to_check(by: Account, interruption_id: str, answers: Sequence[decisions.Answer]) -> list[ToolFeedback]:
    # A refusal is left to the decision itself, which may be a retry that has its answer.
    with suppress(SaysoError):
        interruption = permissions.interruption(by, interruption_id)
        if not by.can_review:
            return []
        calls = loaders.calls_of(interruption)
        wanted = (
            [FeedbackResult.ANSWERED]
            if interruption.run.is_hosted
            else [FeedbackResult.ANSWERED, FeedbackResult.EDITED]
        )
        unchecked = [answer for answer in answers if answer.result in wanted]
        return decisions.decide(calls, unchecked, lambda _, arguments: arguments, check_response=lambda *_: None)
    return []
