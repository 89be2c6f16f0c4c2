"""`POST /slack/interactions`."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, QueryDict

from approvals.api import responses
from approvals.errors import Unauthenticated
from sayso import exactjson
from sayso.errors import InvalidRequest, NotFound

PATH = "/slack/interactions"


async def interactions(request: HttpRequest) -> HttpResponse:
    """Nothing of a body is read until its signature has been checked."""
    secret = settings.SAYSO.slack_signing_secret
    if not secret:
        return responses.problem(NotFound("Slack's clicks are not taken here. Set SAYSO_SLACK_SIGNING_SECRET."))
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    if not _is_signed(request, secret):
        said = "Slack's signature is wrong, or over five minutes old. Check SAYSO_SLACK_SIGNING_SECRET and the clock."
        return responses.problem(Unauthenticated(said))
    try:
        payload = exactjson.parse(QueryDict(request.body).get("payload", ""))
    except ValueError as error:
        return responses.problem(InvalidRequest(f"The field `payload` cannot be read as JSON: {error}."))
    from approvals.slack.interactions import take

    reply = await take(payload)
    return responses.json(reply) if reply else HttpResponse()


def _is_signed(request: HttpRequest, secret: str) -> bool:
    from slack_sdk.signature import SignatureVerifier

    try:
        return SignatureVerifier(secret).is_valid_request(request.body, request.headers)
    except (ValueError, TypeError, OverflowError):  # The time is no number, or something is not ASCII.
        return False
