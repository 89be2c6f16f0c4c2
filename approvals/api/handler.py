"""Serves the API without the pages' middleware, and without a thread for each request."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from typing import IO, Any, cast

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponseBase
from django.http.request import HttpHeaders

from approvals.api import first_release, responses
from approvals.web.headers import secure
from sayso.errors import SaysoError
from sayso.tracing import propagation

_TRACE_HEADERS = {name: HttpHeaders.to_wsgi_name(name) for name in propagation.NAMES}


class ApiHandler(ASGIHandler):
    """Django's own handler gives each request a thread, which a thousand waiting agents would each keep."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._view: Any = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Django's own also sends signals, on another thread, to close connections that the API never opens."""
        with suppress(RequestAborted), await self.read_body(receive) as body:
            async with asyncio.TaskGroup() as tasks:
                answering = tasks.create_task(self._answer(scope, body, send))
                leaving = tasks.create_task(receive())
                await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
                answering.cancel()
                leaving.cancel()

    async def _answer(self, scope: Any, body: IO[bytes], send: Any) -> None:
        request, refusal = self.create_request(scope, body)
        await self.send_response(await self.get_response_async(request) if request else cast(Any, refusal), send)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        given = {name: request.META[key] for name, key in _TRACE_HEADERS.items() if key in request.META}
        with propagation.within(propagation.read(given)):
            response: HttpResponseBase = await self._view(request)
        if response.status_code >= 400 and response.get("Content-Type") != responses.PROBLEM:
            response = _as_problem(request, response)
        return secure(first_release.adapted(request, response))


def _as_problem(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    """Django answers an unknown route or method by itself, with a page."""
    status = HTTPStatus(response.status_code)
    detail = f"{request.method} {request.path}: {status.phrase.lower()}. The routes are listed at /api/v1/docs."
    problem = responses.problem(SaysoError(detail, code=status.name), status)
    if "Allow" in response:
        problem["Allow"] = response["Allow"]
    return problem
