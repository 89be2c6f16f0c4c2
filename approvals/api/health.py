"""`/healthz`."""

from django.http import HttpRequest, HttpResponse

from approvals import database
from approvals.api import responses
from approvals.models import Run
from sayso.errors import Unavailable


async def healthz(request: HttpRequest) -> HttpResponse:
    """200 when the store answers."""
    try:
        await database.call(Run.objects.exists)
    except Unavailable as error:
        return responses.problem(error)
    return responses.json({"status": "ok"})
