"""Serves scripts and styles without the pages' middleware, and without a thread for each request."""

from contextlib import suppress
from io import BytesIO
from typing import Any, cast

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponse
from django.middleware.security import SecurityMiddleware
from whitenoise.middleware import WhiteNoiseMiddleware

from approvals.web.headers import behind_tls, security_headers


class StaticHandler(ASGIHandler):
    """A page asks for dozens of small files. Django's own handler would take longer over each than the reading does."""

    def load_middleware(self, is_async: bool = False) -> None:
        self.files: dict[str, Any] = WhiteNoiseMiddleware().files
        read: Any = convert_exception_to_response(SecurityMiddleware(self._read))
        self._answer = security_headers(behind_tls(read))

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """For a path that is among `files`."""
        with suppress(RequestAborted), await self.read_body(receive) as body:
            request, refusal = self.create_request(scope, body)
            await self.send_response(self._answer(request) if request else cast(Any, refusal), send)

    def _read(self, request: HttpRequest) -> HttpResponse:
        found = self.files[request.path].get_response(request.method, request.META)
        with found.file or BytesIO() as file:
            response = HttpResponse(file.read(), status=found.status)
        # A 304 has no type, and a browser would take Django's default for that of the file it has kept.
        del response["Content-Type"]
        for name, value in found.headers:
            response[name] = value
        return response
