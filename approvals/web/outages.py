"""A page that cannot use the store says so, as the API does."""

import logging

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.log import log_response

from approvals import database

logger = logging.getLogger(__name__)


class StoreOutage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not _is_outage(error):
            return None
        # With no request, so that drawing the page reads no session.
        response = HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "1"})
        log_response("The store cannot be used just now: %s", error, response=response, logger=logger, level="warning")
        return response


def _is_outage(error: Exception) -> bool:
    if settings.SAYSO.redis_url:
        from redis import RedisError

        # Redis counts wrong passwords. Without it, nobody may try one.
        return isinstance(error, (RedisError, *database.OUTAGES))
    return isinstance(error, database.OUTAGES)
