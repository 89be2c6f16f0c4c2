"""Runs finders on a call. One that fails or runs out of time gives a warning, and never blocks the call."""

import logging
import re
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from approvals.findings import shell, sql
from approvals.findings.call import Call, CannotCheck
from approvals.findings.examination import UNCHECKED, Examination
from approvals.findings.finding import Finding, warning
from approvals.findings.registry import Finder
from sayso import exactjson

logger = logging.getLogger(__name__)

T = TypeVar("T")

FINDER_SECONDS = 0.5
TOTAL_SECONDS = 3.0
"""Of the thread's own time, for all the calls that are examined together."""
MAX_FROM_A_FINDER = 200
MAX_OF_A_CODE = {"warning": 5, "info": 30}
MAX_MESSAGE_CHARACTERS = 500
MAX_FIELD_CHARACTERS = 1000

_CODE = re.compile(r"[A-Z][A-Z0-9_]{0,49}")


def examine(call: Call, finders: Mapping[str, Finder], cpu_deadline: float | None = None) -> Examination:
    """`cpu_deadline` is by `time.thread_time`. Warnings come first."""
    run = _Run(call, cpu_deadline or time.thread_time() + TOTAL_SECONDS)
    for name, finder in finders.items():
        run.find(name, finder)
    programs, statements = run.names("programs", shell.programs), run.names("statements", sql.statements)
    return Examination(_fewer([*run.findings, *run.failures()]), programs, statements)


class _Run:
    def __init__(self, call: Call, cpu_deadline: float) -> None:
        self.findings: list[Finding] = []
        self._call = call
        self._cpu_deadline = cpu_deadline
        self._failed: defaultdict[str, list[str]] = defaultdict(list)

    def find(self, name: str, finder: Finder) -> None:
        """What it found before it failed is kept."""

        def gather(call: Call) -> None:
            found = iter(finder(call))
            for finding in islice(found, MAX_FROM_A_FINDER):
                self.findings.append(_checked(finding))
            # The rest is read for its warnings, or a flood of harmless values would hide one.
            for finding in found:
                call.check_time()
                if finding.level == "warning" and all(each.code != finding.code for each in self.findings):
                    self.findings.append(_checked(finding))

        try:
            self._in_time(gather)
        except Exception as error:
            _log(name, error)
            cause = str(error).rstrip(".") if isinstance(error, CannotCheck) else "it failed"
            self._failed[exactjson.storable(cause[:200])].append(name)

    def names(self, name: str, read: Callable[[Call], list[str] | None]) -> list[str] | None:
        """Without them a condition fails, so a failure here needs no warning of its own."""
        try:
            return self._in_time(read)
        except Exception as error:
            _log(name, error)
            return None

    def failures(self) -> Iterator[Finding]:
        for cause, names in self._failed.items():
            which = f"the check “{names[0]}”" if len(names) == 1 else f"{len(names)} checks"
            yield warning(
                UNCHECKED, None, f"This call could not be checked in full, so read it closely ({which}: {cause})."
            )

    def _in_time(self, work: Callable[[Call], T]) -> T:
        modules_loaded = len(sys.modules)
        try:
            return work(self._with_time())
        except CannotCheck:
            if len(sys.modules) == modules_loaded:
                raise
        # Its time may have gone on importing a parser, which happens once, and is no fault of this call's.
        self._cpu_deadline = max(self._cpu_deadline, time.thread_time() + TOTAL_SECONDS / 2)
        return work(self._with_time())

    def _with_time(self) -> Call:
        now = time.thread_time()
        seconds = min(FINDER_SECONDS, self._cpu_deadline - now)
        if seconds <= 0:
            raise CannotCheck("it took too long")
        self._call.deadline, self._call.cpu_deadline = time.monotonic() + seconds, now + seconds
        return self._call


def _log(name: str, error: Exception) -> None:
    """An error's own text may hold the call's values, so only its place is logged."""
    if not isinstance(error, CannotCheck):
        place = "".join(traceback.format_tb(error.__traceback__))
        logger.warning("The finder %s raised %s\n%s", name, type(error).__name__, place)


def _checked(finding: Finding) -> Finding:
    """A user's finder may give anything."""
    if not (_CODE.fullmatch(finding.code) and finding.level in MAX_OF_A_CODE):
        raise CannotCheck("it gave a code that is not in CAPITALS, or an unknown level")
    message = exactjson.storable(finding.message[:MAX_MESSAGE_CHARACTERS])
    span = (int(finding.span[0]), int(finding.span[1])) if finding.span else None
    return replace(finding, field=exactjson.storable(finding.field[:MAX_FIELD_CHARACTERS]), message=message, span=span)


def _fewer(findings: list[Finding]) -> tuple[Finding, ...]:
    """A few of each code. Nobody reads a hundred warnings, so the last says that there are more."""
    by_code: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(dict.fromkeys(findings), key=lambda each: each.level != "warning"):
        by_code[finding.level, finding.code].append(finding)
    kept = []
    for (level, _), alike in by_code.items():
        *first, last = alike[: MAX_OF_A_CODE[level]]
        if level == "warning" and len(alike) > MAX_OF_A_CODE[level]:
            last = replace(last, message=f"{last.message} There are more like this.")
        kept += [*first, last]
    return tuple(kept)
