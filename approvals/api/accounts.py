"""Routes for accounts and their keys. `root.AdminKey` lets only admins in."""

from django.http import HttpResponse
from ninja import Query, Router

from approvals.accounts import lookup
from approvals.actions import accounts
from approvals.api import idempotency, responses
from approvals.api.auth import AuthenticatedRequest, admin_again, answers
from approvals.api.paging import Paging
from approvals.db import database
from approvals.errors import AlreadyShown
from approvals.models import Account, Role
from approvals.serializers import administration, shapes
from approvals.serializers.administration import AccountBody, KeyBody, NewAccountBody
from sayso.errors import InvalidRequest

router = Router(tags=["Accounts"])


@router.get("/accounts", response=answers(shapes.Page[administration.Account]))
async def list_accounts(request: AuthenticatedRequest, query: Query[Paging]) -> HttpResponse:
    """Every account, active or not; admins only."""
    rows = Account.objects.prefetch_related("groups", "socialaccount_set")
    return responses.json(await database.long_read(query.of_rows, rows, lambda page: list(map(_shown, page))))


@router.post("/accounts", response=answers(administration.Account, 201), openapi_extra=idempotency.DOCUMENTED)
async def add_account(request: AuthenticatedRequest, body: NewAccountBody) -> HttpResponse:
    """Make an account; admins only. It has no password, so it can only use keys."""

    def add() -> administration.Account:
        return _shown(accounts.add(body.name, body.role, groups=body.groups, by=admin_again(request)))

    return await idempotency.once(request, add, status=201)


@router.get("/accounts/{name}", response=answers(administration.Account))
async def get_account(request: AuthenticatedRequest, name: str) -> HttpResponse:
    """One account; admins only."""
    return responses.json(await database.read(lambda: _shown(lookup.named(name))))


@router.patch("/accounts/{name}", response=answers(administration.Account), openapi_extra=idempotency.DOCUMENTED)
async def change_account(request: AuthenticatedRequest, name: str, body: AccountBody) -> HttpResponse:
    """Change an account's role or groups, or whether it is active; admins only."""

    def change() -> administration.Account:
        by, account = admin_again(request), lookup.named(name)
        if body.name and lookup.find(body.name) != account:
            raise InvalidRequest("name: An account's name never changes")
        accounts.change(
            account, role=body.role, groups=body.groups, is_active=body.is_active, by=by, based_on=body.version or ""
        )
        account.refresh_from_db()
        return _shown(account)

    return await idempotency.once(request, change)


@router.delete("/accounts/{name}", response=answers(None, 204))
async def deactivate_account(request: AuthenticatedRequest, name: str) -> HttpResponse:
    """Deactivate an account; admins only. Its threads and decisions stay, and a `PATCH` can activate it again."""
    await database.write(lambda: accounts.change(lookup.named(name), is_active=False, by=admin_again(request)))
    return HttpResponse(status=204)


@router.get("/accounts/{name}/keys", response=answers(shapes.Page[administration.Key]))
async def list_keys(request: AuthenticatedRequest, name: str, query: Query[Paging]) -> HttpResponse:
    """An account's keys, expired or not; admins only."""

    def read() -> shapes.Page[administration.Key]:
        return query.of_rows(lookup.named(name).keys.all(), lambda page: list(map(administration.key, page)))

    return responses.json(await database.long_read(read))


@router.post(
    "/accounts/{name}/keys", response=answers(administration.NewKey, 201), openapi_extra=idempotency.DOCUMENTED
)
async def add_key(request: AuthenticatedRequest, name: str, body: KeyBody | None = None) -> HttpResponse:
    """Make a key; admins only. It is shown once, so a retry with the same `Idempotency-Key` gets 409."""

    def add_once() -> administration.NewKey:
        by, account = admin_again(request), lookup.named(name)
        key = ""

        def add() -> str:
            nonlocal key
            key = accounts.add_key(account, expires_at=body.expires_at if body else None, by=by)
            # What this gives is stored for a retry, so it must never be the key.
            return key[: accounts.PREFIX_LENGTH]

        prefix = idempotency.replay_or(request, add)
        if not key:
            raise AlreadyShown(
                f"This request has already made the key {prefix}, which cannot be shown again. "
                "Revoke it, and make another with a new Idempotency-Key."
            )
        return {"key": key, **administration.key(account.keys.filter(prefix=prefix).latest("pk"))}

    return responses.json(await idempotency.write(request, add_once, None), 201)


@router.delete("/accounts/{name}/keys", response=answers(None, 204))
async def revoke_keys(request: AuthenticatedRequest, name: str) -> HttpResponse:
    """Revoke all of an account's keys; admins only."""
    if request.body:
        raise InvalidRequest("This revokes every key, and takes no body. To revoke one, add /PREFIX to the address.")
    await database.write(lambda: accounts.revoke_keys(lookup.named(name), by=admin_again(request)))
    return HttpResponse(status=204)


@router.delete("/accounts/{name}/keys/{prefix}", response=answers(None, 204))
async def revoke_key(request: AuthenticatedRequest, name: str, prefix: str) -> HttpResponse:
    """Revoke one key, by its first 12 characters; admins only."""
    await database.write(lambda: accounts.revoke_key(lookup.named(name), prefix, by=admin_again(request)))
    return HttpResponse(status=204)


def _shown(account: Account) -> administration.Account:
    return {
        "name": account.username,
        "role": Role(account.role),
        "groups": sorted(group.name for group in account.groups.all()),
        "isActive": account.is_active,
        "hasPassword": account.has_usable_password(),
        "hasSingleSignOn": account.socialaccount_set.exists(),  # type: ignore[attr-defined]
        "createdAt": account.date_joined,
        "lastSignInAt": account.last_login,
        "version": accounts.access_version(account),
    }
