"""The route that serves an attachment's bytes, which anyone may have written."""

from typing import Any

from django.http import HttpResponse
from ninja import Router

from approvals.api.auth import AuthenticatedRequest, answers
from approvals.db import database
from approvals.runs import attachment_access
from sayso.attachments import ID, PDF, UNKNOWN_TYPE, type_by_signature
from sayso.errors import NotFound

router = Router(tags=["Threads"])

_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", UNKNOWN_TYPE)
_BINARY: dict[str, Any] = {"schema": {"type": "string", "format": "binary"}}
_HEADERS = {
    # Should a browser ever open one as a page, it has no origin, runs nothing and loads nothing.
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@router.get(
    "/attachments/{attachment_id}",
    response=answers(None),
    openapi_extra={"responses": {200: {"content": dict.fromkeys(_TYPES, _BINARY)}}},
)
async def get_attachment(request: AuthenticatedRequest, attachment_id: str) -> HttpResponse:
    """The bytes of an image or a file in a message that you may read."""
    digest = attachment_id.strip().lower()
    if not ID.fullmatch(digest):
        raise NotFound("An attachment's id is 64 hexadecimal digits.")
    data = await database.long_read(lambda: attachment_access.read(request.auth, digest))
    # By its bytes, never by what a message calls it. An SVG, a page and a PDF can hold scripts, so they are only saved.
    media_type = type_by_signature(data)
    if media_type in (None, PDF):
        return HttpResponse(data, content_type=UNKNOWN_TYPE, headers={**_HEADERS, "Content-Disposition": "attachment"})
    return HttpResponse(data, content_type=media_type, headers=_HEADERS)
