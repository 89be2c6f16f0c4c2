"""Audit entries as JSON Lines and as CSV."""

import asyncio
import csv
import io
import time
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from approvals.audit import audit_log
from approvals.db import database
from approvals.models import AuditEntry
from sayso import exactjson

PAGE = 500
LONGEST_REST_SECONDS = 0.05
COLUMNS = ["number", "at", "action", "actor", "runId", "interruptionId", "details", "hash"]


def fields(entry: AuditEntry) -> dict[str, Any]:
    """An entry as JSON, with each value as its hash covers it."""
    ids = (each and str(each) for each in (entry.run_uid, entry.interruption_uid))
    values = [entry.pk, audit_log.moment(entry.at), entry.action, entry.actor, *ids, entry.details, entry.hash]
    return dict(zip(COLUMNS, values, strict=True))


def _json_lines(entries: Iterable[AuditEntry]) -> str:
    return "".join(f"{exactjson.dumps(fields(entry))}\n" for entry in entries)


def _csv(entries: Iterable[AuditEntry]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, fields(entry).values()) for entry in entries)
    return text.getvalue()


def _cell(value: object) -> str:
    text = exactjson.dumps(value) if isinstance(value, dict) else str(value or "")
    # A spreadsheet would run a cell that starts with one of these as a formula.
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


@dataclass(frozen=True, slots=True)
class Format:
    content_type: str
    opening: str
    write: Callable[[Iterable[AuditEntry]], str]

    async def stream(self, entries: QuerySet[AuditEntry]) -> AsyncIterator[bytes]:
        """Oldest first, a page at a time."""
        yield self.opening.encode()
        last_number, started_at = 0, time.monotonic()
        while page := await database.long_read(self._page, entries, last_number):
            text, last_number = page
            # Python does one thread's work at a time, so without a rest each decision would be slow meanwhile.
            await asyncio.sleep(min(time.monotonic() - started_at, LONGEST_REST_SECONDS))
            yield text
            started_at = time.monotonic()

    def _page(self, entries: QuerySet[AuditEntry], after: int) -> tuple[bytes, int] | None:
        found = list(entries.filter(pk__gt=after).order_by("pk")[:PAGE])
        return (self.write(found).encode(), found[-1].pk) if found else None


FORMATS = {
    "jsonl": Format("application/x-ndjson", "", _json_lines),
    # Excel takes a file for UTF-8 only if it starts with this mark.
    "csv": Format("text/csv; charset=utf-8", f"\ufeff{','.join(COLUMNS)}\r\n", _csv),
}
