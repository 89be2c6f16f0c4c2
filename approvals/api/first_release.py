"""Keeps `ANSWERED` from the first release's Python client, which fails on a result that it does not know.

That client cannot allow answers, but it can read a call of an agent that does, as in a list. It is shown an answered
call as a rejected one whose reason has the answer: either way, the tool does not run.
"""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from sayso import FeedbackResult, exactjson

_ANSWERED = b'"result":"ANSWERED"'


def adapted(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    """The response, as its client can read it."""
    if isinstance(response, HttpResponse) and _is_its_client(request) and _ANSWERED in response.content:
        body = exactjson.loads(response.content)
        if not _is_own_submission(request, body):
            _rewrite(body)
        response.content = exactjson.dumps(body)
    return response


def _is_its_client(request: HttpRequest) -> bool:
    """It has no name of its own. It is httpx with a `Content-Type` set for every request, before any length."""
    if not request.headers.get("User-Agent", "").startswith("python-httpx/"):
        return False
    names = [name.lower() for name, _ in request.scope["headers"]]  # type: ignore[attr-defined]
    after_key = names[names.index(b"authorization") + 1 :] if b"authorization" in names else []
    return after_key[:1] == [b"content-type"] and b"ANSWERED" not in request.body.upper()


def _is_own_submission(request: HttpRequest, shown: dict[str, Any]) -> bool:
    """Its owner has asked for answers, and may be a new program that only looks like that client."""
    account = getattr(request, "auth", None)
    return account is not None and shown.get("owner") == account.username and shown.get("runId", "") is None


def _rewrite(shown: Any) -> None:
    """Only along Sayso's own keys: arguments, states and metadata are users' data."""
    if not isinstance(shown, dict):
        return
    for each in (*shown.get("items", ()), *shown.get("interruptions", ())):
        _rewrite(each)
    for call in shown.get("toolFeedbacks", ()):
        if call["result"] == FeedbackResult.ANSWERED:
            call["result"], call["reason"] = FeedbackResult.REJECTED, call.get("notice")
