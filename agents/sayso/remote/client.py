"""The REST API, as async calls."""

import asyncio
import math
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from copy import copy
from typing import Any, Self

from sayso import blocking, exactjson
from sayso.attachments import Attachment, checked
from sayso.errors import Expired
from sayso.feedback import DEFAULT_RESULTS, ExecutionStatus, ToolFeedback
from sayso.messages import Message
from sayso.questions import Question
from sayso.remote import stand_ins, transcript
from sayso.remote.connection import WAIT_SECONDS, Connection, segment
from sayso.remote.records import Claim, Event, Interruption, Run, Snapshot
from sayso.tools import as_text

MAX_OUTPUT_CHARACTERS = 500_000
MAX_REPORT_BYTES = 4_150_000

RETRY_SECONDS = 60


class AsyncClient:
    """Talks to a Sayso server, by default the one in `SAYSO_URL` and `SAYSO_API_KEY`.

    A request is retried for `retry_seconds`, and has its effect once. Waits go on however long the server is away.
    A refusal raises a `SaysoError` with the server's `code`.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, retry_seconds: float = RETRY_SECONDS) -> None:
        self.connection = Connection(url, key, retry_seconds)

    @classmethod
    def by_default(cls) -> Self:
        """For a gate or an adapter that was given none. A test can so import an agent's module with no settings."""
        client = cls.__new__(cls)
        client.connection = Connection(None, None, RETRY_SECONDS, can_wait=True)
        return client

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close its sockets."""
        await self.connection.close()

    def pinned(self) -> Self:
        """Itself or, inside `reviewing`, one that stays with that block. Work that outlives it reaches no server."""
        if self.connection.stand_in or not (stand_in := stand_ins.current()):
            return self
        client = copy(self)
        client.connection = copy(self.connection)
        client.connection.stand_in = stand_in
        return client

    async def submit(
        self,
        calls: Iterable[ToolFeedback],
        *,
        thread_id: str,
        agent: str,
        messages: Iterable[Message | Mapping[str, Any]] = (),
        state: Any = None,
        metadata: Mapping[str, Any] | None = None,
        requested_by: str | None = None,
        replay_key: str | None = None,
        node: str | None = None,
        is_branch: bool = False,
    ) -> Interruption:
        """Put calls to a reviewer. The same `replay_key` in the same thread gives the same interruption."""
        body = {
            "threadId": thread_id,
            "agent": agent,
            "toolFeedbacks": [*map(_as_submitted, calls)],
            "messages": transcript.with_files(list(messages)),
            "state": state,
            "metadata": metadata,
            "requestedBy": requested_by,
            "replayKey": replay_key,
            "node": node,
        }
        if is_branch:  # An older server knows no such field.
            body["isBranch"] = True
        return Interruption.model_validate(await self.connection.post("/interruptions", body, once=not replay_key))

    async def ask(
        self,
        question: str,
        answer_type: Any = str,
        *,
        options: Iterable[Any] | None = None,
        facts: Any = (),
        agent: str = "agent",
        thread_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        requested_by: str | None = None,
        replay_key: str | None = None,
        timeout_seconds: float | None = None,
    ) -> Any:
        """Wait for a person's answer, and give it as `answer_type`, which is a type or a JSON schema.

        Raises `Rejected` if they decline, `Expired` if nobody answers in time, and `Cancelled` if it is withdrawn.
        With a `replay_key`, a second process that asks the same finds the first one's card, or its answer.
        """
        from sayso.remote import asking  # It is built on this module.

        return await asking.ask(
            self,
            Question.of(question, answer_type, options, facts),
            agent=agent,
            thread_id=thread_id,
            metadata=metadata,
            requested_by=requested_by,
            replay_key=replay_key,
            timeout_seconds=timeout_seconds,
        )

    async def get_interruption(self, interruption_id: str) -> Interruption:
        """As it stands now."""
        return Interruption.model_validate(await self.connection.get(_interruption(interruption_id)))

    async def list_interruptions(self, *, status: str = "PENDING", thread_id: str | None = None) -> list[Interruption]:
        """All that this key may see, oldest first. `status` may list several, with commas."""
        found: list[Interruption] = []
        cursor = ""
        while cursor is not None:
            query = {"status": status, "threadId": thread_id, "order": "oldest", "limit": 500, "cursor": cursor}
            page = await self.connection.get("/interruptions", patience=None, **query)
            found += map(Interruption.model_validate, page["items"])
            cursor = page["nextCursor"]
        return found

    async def wait(self, interruption_id: str, timeout_seconds: float | None = None) -> Interruption:
        """Return once it needs no person. Raises `Expired` after `timeout_seconds`, and leaves it waiting."""
        found = await self._until_not(_interruption(interruption_id), ["PENDING"], timeout_seconds)
        return Interruption.model_validate(found)

    async def resume(self, interruption_id: str) -> Snapshot:
        """Go on from a decided pause or a breakpoint, and get what was stored there."""
        found = await self.connection.post(f"{_interruption(interruption_id)}/resume", once=False)
        return Snapshot.model_validate(found["snapshot"])

    async def cancel(self, interruption_id: str) -> Interruption:
        """Void its unclaimed approvals, and end any run that waits on it."""
        return await self._act(interruption_id, "cancel", None)

    async def claim(self, interruption_id: str, call_id: str, lease_seconds: float = 60) -> Claim:
        """Take the right to run an approved call. Run the tool only if this returns, and with its `arguments`."""
        body = {"id": call_id, "leaseSeconds": lease_seconds}
        found = await self.connection.post(f"{_interruption(interruption_id)}/claims", body)
        return Claim.model_validate({**found, "interruptionId": interruption_id, "callId": call_id})

    async def renew(self, claim: Claim) -> None:
        """Start a claim's lease again. Raises `Expired` if it has lapsed."""
        body = {"id": claim.call_id, "claimId": claim.claim_id}
        await self.connection.post(f"{_interruption(claim.interruption_id)}/claims", body, once=False)

    async def report(self, claim: Claim, status: ExecutionStatus | str, output: object = "") -> Interruption:
        """Say what the tool did. It is taken however late."""
        body = {"id": claim.call_id, "claimId": claim.claim_id, "status": status, "output": reportable(output)}
        return await self._act(claim.interruption_id, "outcomes", body)

    async def decide(self, interruption_id: str, answers: Iterable[Mapping[str, Any]]) -> Interruption:
        """With a reviewer's key: record answers such as `{"id": call.id, "result": "APPROVED"}`."""
        return await self._act(interruption_id, "decisions", {"toolFeedbacks": list(answers)})

    async def start_run(
        self,
        agent: str,
        input: str | Mapping[str, Any],
        *,
        thread_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        requested_by: str | None = None,
        resume: str = "auto",
        on_busy: str | None = None,
        attachments: Sequence[Attachment] = (),
    ) -> Run:
        """Start a hosted agent, without waiting for it. `on_busy` is "refuse" (the default), "supersede" or "queue".

        `attachments` go with the input's last message.
        """
        body: dict[str, Any] = {
            "agent": agent,
            "input": input,
            "threadId": thread_id,
            "metadata": metadata,
            "resume": resume,
        }
        if on_busy:
            body["onBusy"] = on_busy
        if attachments:
            body["attachments"] = [each.to_json() for each in checked(attachments)]
        return Run.model_validate(await self.connection.post("/runs", {**body, "requestedBy": requested_by}))

    async def read_attachment(self, attachment_id: str) -> bytes:
        """The bytes of an image or a file, by the `id` that its message gives."""
        return await self.connection.attachment(attachment_id)

    async def get_run(self, run_id: str) -> Run:
        """As it stands now."""
        return Run.model_validate(await self.connection.get(_run(run_id)))

    async def wait_for_run(self, run_id: str, timeout_seconds: float | None = None) -> Run:
        """Return once it has paused or ended. Raises `Expired` after `timeout_seconds`."""
        moving = ["PENDING", "RUNNING", "VALIDATING"]
        return Run.model_validate(await self._until_not(_run(run_id), moving, timeout_seconds))

    async def cancel_run(self, run_id: str) -> Run:
        """End it. A tool that has started finishes first."""
        return Run.model_validate(await self.connection.post(f"{_run(run_id)}/cancel"))

    async def retry_run(self, run_id: str) -> Run:
        """Go on from a failed run's last checkpoint."""
        return Run.model_validate(await self.connection.post(f"{_run(run_id)}/retry"))

    async def events(self, run_id: str, after: int = 0) -> AsyncGenerator[Event, None]:
        """Each of a run's events once, in order, through pauses and restarts. Leaving early cancels nothing."""
        source = self._events(run_id, after)
        try:
            while event := await blocking.aside(blocking.advance(source)):
                yield event
        except GeneratorExit:
            await blocking.aside(source.aclose())
            raise

    async def _events(self, run_id: str, after: int) -> AsyncGenerator[Event, None]:
        async for attempt in self.connection.retrying(math.inf):
            with attempt:
                async with aclosing(self.connection.events(f"{_run(run_id)}/events", after)) as stream:
                    async for found in stream:
                        yield (event := Event.model_validate(found))
                        if event.event_type == "COMPLETE":
                            return
                        after = event.sequence

    async def _act(self, interruption_id: str, verb: str, body: object) -> Interruption:
        return Interruption.model_validate(await self.connection.post(f"{_interruption(interruption_id)}/{verb}", body))

    async def _until_not(self, path: str, statuses: list[str], seconds: float | None) -> Any:
        try:
            async with asyncio.timeout(seconds):
                while True:
                    found = await self.connection.get(path, wait=WAIT_SECONDS, patience=math.inf)
                    if found["status"] not in statuses:
                        return found
        except TimeoutError:
            raise Expired(f"It was still waiting after {seconds:g} seconds.") from None


def _as_submitted(call: ToolFeedback) -> dict[str, Any]:
    fields = {name: getattr(call, name) for name in ("id", "name", "arguments", "description", "facts", "schema")}
    if call.allowed_results != DEFAULT_RESULTS:
        fields |= {"allowedResults": call.allowed_results, "responseSchema": call.response_schema}
    return fields


def reportable(output: object, *, beside_bytes: int = 0) -> str:
    """A tool's result as text that is sure to fit in a request, even with so many bytes of attachments."""
    text = exactjson.storable(as_text(output))
    # A character takes six bytes as a JSON escape.
    most = min(MAX_OUTPUT_CHARACTERS, (MAX_REPORT_BYTES - beside_bytes) // 6)
    return text if len(text) <= most else f"{text[:most]}\n[The rest was not kept.]"


def _interruption(interruption_id: str) -> str:
    return f"/interruptions/{segment(interruption_id)}"


def _run(run_id: str) -> str:
    return f"/runs/{segment(run_id)}"
