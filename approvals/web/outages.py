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
        if not (away := _what_is_away(error)):
            return None
        # With no request, so that drawing the page reads no session.
        response = HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "1"})
        log_response("%s cannot be used just now: %s", away, error, response=response, logger=logger, level="warning")
        return response


def _what_is_away(error: Exception) -> str | None:
    if settings.SAYSO.redis_url:
        from redis import RedisError

        if isinstance(error, RedisError):
            return "Redis, which counts wrong passwords,"
    return "The store" if isinstance(error, database.OUTAGES) else None
