"""The API as a whole: its routes, how it reads bodies, and how it reports errors."""

import logging
from functools import cache
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser

from approvals.accounts import permissions
from approvals.api import (
    accounts,
    attachments,
    audit,
    auth,
    external,
    inspector,
    interruptions,
    langgraph,
    langgraph_inspector,
    responses,
    rules,
    runs,
    standing_approvals,
    threads,
)
from approvals.models import Account
from approvals.serializers import spelling, surrogates
from approvals.serializers.requests import refusal
from sayso import exactjson
from sayso.errors import InvalidRequest, SaysoError

logger = logging.getLogger(__name__)

_PUBLIC = (runs, interruptions, standing_approvals, external, langgraph, attachments, threads)
_FOR_WRITES = frozenset({"wait", "owner"})
_FOR_ADMINS = (rules, audit, accounts)
_SAFEGUARDS = (
    *("allowedResults", "arguments", "checkpointId", "claimId", "dryRun", "headId"),
    *("metadata", "replayKey", "requestedBy", "resume", "version"),
)
"""Fields of bodies without which a write does more, or is checked less."""


class ExactParser(Parser):
    """Keeps the digits of numbers."""

    def parse_body(self, request: HttpRequest) -> Any:
        text = request.body.decode("utf-8-sig")
        try:
            return exactjson.parse(text)
        except ValueError:
            if (submission := surrogates.spelt_out_in_context(text)) is None:
                raise
            return submission


def check_query(request: HttpRequest) -> None:
    """Refuses a parameter that would be ignored where its sender must think that it counts.

    `?thread_id=` would list the calls of every thread as if they were one's, and `?dryRun=true` would really edit.
    """
    is_write = request.method not in ("GET", "HEAD")
    known = _FOR_WRITES if is_write else _query_names()
    for given in request.GET.keys() - known:
        if meant := spelling.meant_by(given, known):
            raise InvalidRequest(f"{given}: There is no such parameter. Write {meant}")
        if is_write and (meant := spelling.meant_by(given, _SAFEGUARDS, slips=False)):
            raise InvalidRequest(f"{given}: There is no such parameter. Put {meant} in the body")


@cache
def _query_names() -> frozenset[str]:
    """Not from the OpenAPI document, since making that would keep the first request waiting."""
    modules = (*_PUBLIC, audit, inspector, langgraph_inspector)
    paths = (path for module in modules for path in module.router.path_operations.values())
    routes = (route for path in paths for route in path.operations)
    queries = (each for route in routes for each in route.models if each.__ninja_param_source__ == "query")
    return frozenset(name for query in queries for name in query.__ninja_flatten_map__)


class ApiKey(auth.ApiKey):
    """It checks the query too. ninja has no other step that every route takes, with parameters or without."""

    async def authenticate(self, request: HttpRequest, token: str) -> Account:
        account = await super().authenticate(request, token)
        check_query(request)
        return account


class AdminKey(auth.ApiKey):
    """For the routers that only admins may use. Its writes ignore no parameter: `?dry=true` would really write."""

    async def authenticate(self, request: HttpRequest, token: str) -> Account:
        account = await super().authenticate(request, token)
        permissions.require_admin(account, auth.ADMINISTER)
        if request.method in ("GET", "HEAD"):
            check_query(request)
            return account
        known = ["dryRun"] if request.path_info == "/api/v1/rules" else []
        if unknown := request.GET.keys() - known:
            taken = ", ".join(known) or "none"
            raise InvalidRequest(f"{min(unknown)}: There is no such parameter. This route takes {taken}")
        return account


class Api(NinjaAPI):
    """ninja would list every answer under one content type."""

    def get_openapi_schema(self, **options: Any) -> Any:
        document = super().get_openapi_schema(**options)
        for route in (route for path in document["paths"].values() for route in path.values()):
            for status, answer in route["responses"].items():
                if int(status) >= 400:
                    answer["content"] = {responses.PROBLEM: answer["content"]["application/json"]}
        return document


api = Api(
    title="Sayso",
    version="1",
    description="Start agents, and decide their risky tool calls. Get a key with `sayso addkey NAME`.",
    auth=ApiKey(),
    parser=ExactParser(),
    # Left on, the page would send the document's address to a validator on the internet.
    docs=Swagger(settings={"validatorUrl": None}),
    urls_namespace="api",
)
for module in _PUBLIC:
    api.add_router("", module.router)
for module in _FOR_ADMINS:
    api.add_router("", module.router, auth=AdminKey())
api.add_router("/inspector", inspector.router)
api.add_router("/inspector/langgraph", langgraph_inspector.router)


@api.exception_handler(SaysoError)
def _refused(request: HttpRequest, error: SaysoError) -> HttpResponse:
    return responses.problem(error)


@api.exception_handler(ValidationError)
def _wrong_shape(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return responses.problem(refusal({**fault, "loc": _as_sent(fault["loc"])} for fault in error.errors))


def _as_sent(location: tuple[object, ...]) -> tuple[object, ...]:
    """ninja starts a path with the part of the request and then, for a model, the name of the view's parameter."""
    part, *rest = location
    return tuple(rest[1:] if rest[:1] == [part] else rest)


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    cause = "it is not UTF-8" if isinstance(error.__cause__, UnicodeError) else error.__cause__ or error
    return responses.problem(InvalidRequest(f"The body cannot be read as JSON: {cause}."), error.status_code)


@api.exception_handler(SuspiciousOperation)
def _past_a_limit(request: HttpRequest, error: SuspiciousOperation) -> HttpResponse:
    return responses.problem(InvalidRequest(str(error)), 400)


@api.exception_handler(Exception)
def _fault(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("%s %r failed", request.method, request.path, exc_info=error)
    return responses.problem(SaysoError("The server failed. Its log has the cause.", code="INTERNAL_ERROR"))
