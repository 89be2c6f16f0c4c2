"""A page that cannot use the store says so, as the API does."""

import logging

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)


class StoreOutage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError):
            return None
        logger.warning("The store cannot be used just now: %s", error)
        # With no request, so that drawing the page reads no session.
        return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "1"})
