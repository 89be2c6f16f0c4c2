"""One approved call while it runs: its lease is renewed, and its outcome is reported whatever happens."""

import asyncio
import logging
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress

from opentelemetry.trace import INVALID_SPAN, Span

from sayso import blocking
from sayso.errors import OutcomeUnknown, SaysoError, Unavailable, describe
from sayso.feedback import Execution, ExecutionStatus
from sayso.remote.client import AsyncClient, reportable
from sayso.remote.records import Claim
from sayso.tracing import spans

logger = logging.getLogger(__name__)

PARTING_SECONDS = 3
"""How long a last word to the server may hold up a caller that is stopping."""


class Permit:
    """The right to run a call once, with `arguments`. `edit_note` tells the model of an edit."""

    def __init__(self, client: AsyncClient, claim: Claim, span: Span = INVALID_SPAN) -> None:
        self.claim = claim
        self.arguments = claim.arguments
        self.edit_note = claim.notice
        self._client = client
        self._span = span
        self._outcome: Execution | None = None
        self._late_outcome: Future[Execution] | None = None
        self._renewing = blocking.start(self._renew())

    def running(self) -> AbstractContextManager[object]:
        """Around the tool, so that its own spans are inside the call's. That one ends with the report."""
        return spans.made_current(self._span)

    def told(self, text: str) -> str:
        """What the model is told, given the tool's own words."""
        return f"{self.edit_note}\n\n{text}" if self.edit_note else text

    def record(self, output: object, *, has_failed: bool = False) -> None:
        """Say what the tool did, where its framework wraps the result or swallows the error."""
        status = ExecutionStatus.FAILED if has_failed else ExecutionStatus.SUCCEEDED
        self._outcome = Execution(status, reportable(output))

    def record_not_run(self, reason: str) -> None:
        """Say that the tool declined to start. The approval is void, and the call is asked anew."""
        self._outcome = Execution(ExecutionStatus.NOT_RUN, reason)

    def expect(self, outcome: Future[Execution]) -> None:
        """Before raising `OutcomeUnknown` for a tool that is still at work: this is reported too, when it comes."""
        self._late_outcome = outcome

    async def returned(self, value: object) -> None:
        """Report a tool that came back."""
        await self.report(self._outcome or Execution(ExecutionStatus.SUCCEEDED, reportable(value)))

    async def raised(self, error: BaseException) -> None:
        """Report one that did not. One that was interrupted may have got anywhere."""
        is_stopping = not isinstance(error, Exception)
        status = ExecutionStatus.UNKNOWN if is_stopping or isinstance(error, OutcomeUnknown) else ExecutionStatus.FAILED
        outcome = self._outcome or Execution(status, reportable(describe(error)))
        await self.report(outcome, PARTING_SECONDS if is_stopping else None)

    async def report(self, outcome: Execution, seconds: float | None = None) -> None:
        """The tool has run, so nothing here raises. If the server is away for long, this goes on in the background."""
        span, self._span = self._span, INVALID_SPAN
        spans.note_outcome(span, outcome.status, outcome.output)
        span.end()
        delivery = asyncio.wrap_future(blocking.start(self._deliver(outcome)))
        await asyncio.wait([delivery], timeout=seconds or self._client.connection.retry_seconds)

    def let_go(self) -> None:
        """Stop renewing the lease."""
        self._renewing.cancel()

    async def _deliver(self, outcome: Execution) -> None:
        try:
            while True:
                with suppress(Unavailable):
                    await self._client.report(self.claim, outcome.status, outcome.output)
                    return
                await asyncio.sleep(1)
        except SaysoError as error:
            logger.warning('The outcome of call "%s" was not recorded: %s', self.claim.call_id, error)
        finally:
            self.let_go()
            if late := self._late_outcome:
                self._late_outcome = None
                late.add_done_callback(lambda done: blocking.start(self._deliver(done.result())))

    async def _renew(self) -> None:
        # A lapse cannot stop a tool that has started. Its report will settle the call.
        with suppress(SaysoError):
            while True:
                await asyncio.sleep(self.claim.lease_seconds / 3)
                with suppress(Unavailable):
                    await self._client.renew(self.claim)
