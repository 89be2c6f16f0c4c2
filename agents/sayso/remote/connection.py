"""Requests to a Sayso server, retried while it is away or asks for patience.

All of them run on the library's own event loop. One pool then serves every thread and loop of the caller's, and a
lease is renewed even while a tool blocks the caller's loop.
"""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import httpx
import tenacity
from httpx_sse import EventSource

from sayso import blocking, errors, exactjson
from sayso.config import new_id
from sayso.errors import (
    InvalidArguments,
    InvalidDefinition,
    InvalidRequest,
    NotFound,
    SaysoError,
    Unavailable,
    describe,
)
from sayso.models.http_model import tls
from sayso.remote import stand_ins
from sayso.retry_after import retry_after_seconds
from sayso.tracing import propagation

logger = logging.getLogger(__name__)

# Longer than any one `?wait=`, and than the gap between a stream's heartbeats.
SILENCE_SECONDS = 45
WAIT_SECONDS = 25
MAX_RETRY_AFTER_SECONDS = 60

_BACKOFF = tenacity.wait_random_exponential(multiplier=0.1, max=2)
_ERRORS = {
    kind.code: kind
    for kind in reversed(vars(errors).values())
    if isinstance(kind, type) and issubclass(kind, SaysoError)
}


class Busy(Unavailable):
    """The server, or a proxy before it, answered that it will not take the request now."""

    retry_after_seconds: float = 0


def segment(text: object) -> str:
    """An id as one part of a path."""
    return quote(str(text), safe="")


class Connection:
    """A server's address and a key. With a `stand_in`, or inside a test's block, it sends nothing.

    One that `can_wait` for its settings complains at its first request if there are none.
    """

    def __init__(self, url: str | None, key: str | None, retry_seconds: float, *, can_wait: bool = False) -> None:
        self.url, self._key = url or "", key or ""
        self.retry_seconds = retry_seconds
        self.stand_in: stand_ins.StandIn | None = None
        self._pools: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}
        has_settings = bool(os.environ.get("SAYSO_URL") or os.environ.get("SAYSO_API_KEY"))
        self._read_settings(may_be_missing=(can_wait and not has_settings) or stand_ins.current() is not None)

    def _read_settings(self, *, may_be_missing: bool = False) -> None:
        self.url = (self.url or os.environ.get("SAYSO_URL", "")).strip().rstrip("/").removesuffix("/api/v1")
        self._key = (self._key or os.environ.get("SAYSO_API_KEY", "")).strip("\ufeff \t\r\n")
        if (self.url or not may_be_missing) and not self.url.lower().startswith(("http://", "https://")):
            raise InvalidDefinition(
                "Set SAYSO_URL, or pass url=, to the server's address, with its http:// or https://."
            )
        if not ((self._key or may_be_missing) and self._key.isascii() and self._key.isprintable()):
            raise InvalidDefinition("Set SAYSO_API_KEY, or pass key=, to a key from `sayso addkey`.")

    @property
    def _http(self) -> httpx.AsyncClient:
        # By loop, because a forked child has a new one, and must not use its parent's sockets.
        if (loop := asyncio.get_running_loop()) not in self._pools:
            if not (self.url and self._key):
                self._read_settings()
            self._pools[loop] = httpx.AsyncClient(
                base_url=f"{self.url}/api/v1",
                # The server takes httpx's own User-Agent for the first release, which knows no ANSWERED.
                headers={
                    "Authorization": f"Bearer {self._key}",
                    "Content-Type": "application/json",
                    "User-Agent": "sayso",
                },
                verify=tls(),
                timeout=httpx.Timeout(SILENCE_SECONDS, connect=10),
                limits=httpx.Limits(max_connections=None),
            )
        return self._pools[loop]

    async def close(self) -> None:
        """Close its sockets. It can still be used."""

        async def close() -> None:
            if pool := self._pools.pop(asyncio.get_running_loop(), None):
                await pool.aclose()

        await blocking.aside(close())

    async def get(self, path: str, *, patience: float | None = None, **query: Any) -> Any:
        """The answer's JSON. `patience` is how long to go on trying, in place of `retry_seconds`."""
        params = {name: value for name, value in query.items() if value is not None}
        return await blocking.aside(self._until_answered("GET", path, patience, params=params))

    async def post(self, path: str, body: object = None, *, patience: float | None = None, once: bool = True) -> Any:
        """As `get`. Every try has the same idempotency key, unless a repeat is harmless and `once` is off."""
        try:
            content = exactjson.dumps(exactjson.plain({} if body is None else body))
        except ValueError as error:
            raise InvalidRequest(f"This cannot be sent as JSON. {describe(error)}") from None
        headers = propagation.headers()
        if once:
            headers["Idempotency-Key"] = new_id()
        return await blocking.aside(self._until_answered("POST", path, patience, content=content, headers=headers))

    async def attachment(self, attachment_id: str) -> bytes:
        """An attachment's bytes. They are checked against its id, which a proxy's own page would not fit."""

        async def attempt() -> bytes:
            with self._translated():
                response = await self._http.get(f"/attachments/{segment(attachment_id)}")
            if hashlib.sha256(response.content).hexdigest() != attachment_id.strip().lower():
                self._read(response)
                raise NotFound(f'{self.url} has no attachment "{attachment_id}".')
            return response.content

        if self.stand_in or stand_ins.current():
            raise NotFound(f'There is no attachment "{attachment_id}".')
        return await blocking.aside(self.retrying()(attempt))

    async def _until_answered(self, method: str, path: str, patience: float | None, **options: Any) -> Any:
        async def attempt() -> Any:
            if stand_in := self.stand_in or stand_ins.current():
                given = exactjson.loads(options["content"]) if method == "POST" else options["params"]
                return await stand_in.answer(method, path, given)
            with self._translated():
                response = await self._http.request(method, path, **options)
            return self._read(response)

        return await self.retrying(patience)(attempt)

    def retrying(self, patience: float | None = None) -> tenacity.AsyncRetrying:
        """Tries again while the server is away or busy. The waits are short, so that a lease outlives a restart."""
        warned_at = [float("-inf")]

        def warn(state: tenacity.RetryCallState) -> None:
            if state.attempt_number > 1 and time.monotonic() > warned_at[0] + 60 and state.outcome:
                warned_at[0] = time.monotonic()
                logger.warning("%s Trying again.", state.outcome.exception())

        return tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            # The random part keeps clients that were refused together from coming back together.
            wait=lambda state: _asked_wait(state) + _BACKOFF(state),
            stop=tenacity.stop_after_delay(self.retry_seconds if patience is None else patience),
            before_sleep=warn,
            reraise=True,
        )

    async def events(self, path: str, after: int) -> AsyncGenerator[Any, None]:
        """One connection's events. Advance it only on the library's loop."""
        if stand_in := self.stand_in or stand_ins.current():
            yield await stand_in.answer("GET", path, {"after": after})
            return
        with self._translated():
            headers = {"Accept": "text/event-stream"}
            async with self._http.stream("GET", path, params={"after": after}, headers=headers) as response:
                if response.status_code == httpx.codes.NO_CONTENT:
                    return
                if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                    await response.aread()
                    self._read(response)
                async for event in EventSource(response).aiter_sse():
                    if event.data:
                        yield exactjson.loads(event.data)
        raise Unavailable(f"The stream from {self.url} ended early.")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            raise Unavailable(f"{self.url} cannot be reached ({describe(error)}).") from error

    def _read(self, response: httpx.Response) -> Any:
        kind, status = response.headers.get("Content-Type", ""), response.status_code
        if response.is_success and kind.startswith("application/json"):
            return exactjson.loads(response.content)
        problem = _problem(response)
        said = f"{self.url} answered {status} {response.reason_phrase}"
        if status in (408, 429, 503) or (status >= 500 and not problem):
            # It is an `Unavailable`, so whatever outlasts a restart, such as a report or a renewal, outlasts this too.
            busy = Busy(problem.get("detail", f"{said}."), code=problem.get("code"))
            busy.retry_after_seconds = min(retry_after_seconds(response) or 0, MAX_RETRY_AFTER_SECONDS)
            raise busy
        if problem:
            raise _error(problem)
        raise SaysoError(f"{said}, and not as Sayso does. Check the address.", code="UNEXPECTED_ANSWER")


def _asked_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after_seconds if isinstance(error, Busy) else 0


def _problem(response: httpx.Response) -> dict[str, Any]:
    """Sayso's own account of a refusal, or nothing. A gateway may use the same media type with other fields."""
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        with suppress(ValueError):
            problem = exactjson.parse(response.text)
            if isinstance(problem, dict) and problem.keys() >= {"code", "detail", "retryable"}:
                return problem
    return {}


def _error(problem: Mapping[str, Any]) -> SaysoError:
    """The library's own error for the code, where it has one."""
    kind = _ERRORS.get(problem["code"], SaysoError)
    error = kind.__new__(kind)
    SaysoError.__init__(error, problem["detail"], code=problem["code"], retryable=problem["retryable"])
    if isinstance(error, InvalidArguments):
        error.fields = problem.get("fields", {})
    return error
