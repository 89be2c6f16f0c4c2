"""Who is asking."""

from collections.abc import Awaitable
from typing import Any

from django.http import HttpRequest
from ninja import Schema
from ninja.security import HttpBearer

from approvals.accounts import credentials, limits, permissions
from approvals.api.reader import Reader
from approvals.db import database
from approvals.models import Account
from approvals.serializers import shapes

# ninja makes a model of each route's answers, which only the OpenAPI document needs. Building them all at once would
# keep the first request waiting for longer than the whole start.
Schema.model_config["defer_build"] = True

ADMINISTER = "manage rules and accounts, or read the audit log"


class AuthenticatedRequest(HttpRequest):
    """A request that has passed `ApiKey`."""

    auth: Account


class ApiKey(HttpBearer):
    """An API key or, from Sayso's own pages, a session cookie."""

    def __call__(self, request: HttpRequest) -> Awaitable[Account]:
        return self.authenticate(request, "")

    async def authenticate(self, request: HttpRequest, token: str) -> Account:
        can_act = request.method not in ("GET", "HEAD")
        # Whose key or session it is will be known only after its turn.
        database.whose_turn.set(request.headers.get("authorization") or request.headers.get("cookie", ""))
        account = (await database.call(credentials.check, request.headers, can_act=can_act)).account
        database.whose_turn.set(account.username)
        Reader.of(request).held.enter_context(limits.admitted(account))
        permissions.require_role(account)
        return account


def authenticate_again(request: HttpRequest) -> Account:
    """The account as it is now, for a request that has waited: its key or its role may have gone meanwhile."""
    account = credentials.check(request.headers, can_act=False).account
    permissions.require_role(account)
    return account


def admin_again(request: HttpRequest) -> Account:
    """For an admin's write, in its transaction. Otherwise a key could make another just after it was revoked."""
    account = authenticate_again(request)
    permissions.require_admin(account, ADMINISTER)
    return account


def answers(shape: object, status: int = 200) -> dict[Any, Any]:
    """A route's answers, for the OpenAPI document."""
    return {status: shape, frozenset({400, 401, 403, 404, 409, 413, 422, 429, 503}): shapes.Problem}
