"""Finds the account behind a key or a session cookie, for requests and sockets alike."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import parse_cookie
from django.utils import timezone

from approvals.accounts import key_use
from approvals.db.prepared import prepared
from approvals.errors import AccountChanged, Forbidden, Unauthenticated
from approvals.models import Account, ApiKey

SHOWN_ACCOUNT = "x-sayso-account"
"""The header in which a page says whose it is."""


@dataclass(frozen=True, slots=True)
class Credential:
    """An account as it was when it showed one of its keys or sessions."""

    account: Account
    key: ApiKey | None = None
    session_key: str | None = None


def check(headers: Mapping[str, str], *, can_act: bool) -> Credential:
    """Who sent these headers, whose names are in lower case.

    Browsers attach cookies to other sites' requests too, so a cookie acts only from our own origin.
    """
    if authorization := headers.get("authorization", "").strip():
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() == "bearer":
            return _by_key(key.strip())
    if session_key := parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME):
        credential = _by_session(session_key)
        require_shown(credential.account, unquote(headers.get(SHOWN_ACCOUNT, "")))
        if can_act and not _is_same_origin(headers):
            raise Forbidden("A session cookie acts only from Sayso's own pages. From elsewhere, use an API key.")
        return credential
    raise Unauthenticated("Send an API key, as `Authorization: Bearer KEY`.")


def require_shown(account: Account, shown_name: str) -> None:
    """All tabs share one cookie, so a sign-in in another would have this one show one name and record another."""
    if shown_name and shown_name != account.username:
        raise AccountChanged(f"This browser is now signed in as {account.username}, and this page is {shown_name}'s.")


def _by_key(key: str) -> Credential:
    found = _keys_with(key_digest(key))
    if not found:
        raise Unauthenticated("This API key is not valid.")
    [row] = found
    if row.is_expired:
        raise Unauthenticated(f"This API key expired on {row.expires_at:%Y-%m-%d at %H:%M} UTC. Ask for a new one.")
    key_use.note(row)
    return Credential(row.account, key=row)


@prepared
def _keys_with(digest: str) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(digest=digest, account__is_active=True).select_related("account")


def _by_session(session_key: str) -> Credential:
    request: Any = SimpleNamespace(session=SessionStore(session_key))
    account = auth.get_user(request)
    if not isinstance(account, Account):
        raise Unauthenticated("Your session has ended. Sign in again.")
    return Credential(account, session_key=session_key)


def _is_same_origin(headers: Mapping[str, str]) -> bool:
    origin = headers.get("origin", "").lower()
    try:
        host = urlsplit(origin).netloc
    except ValueError:
        return False
    return bool(host) and (origin == settings.SAYSO.origin or host == headers.get("host", "").lower())


def still_reviewing(credentials: Collection[Credential]) -> dict[Credential, Account]:
    """Those that are still a reviewer's, each with its account as it is now. It takes four queries at most."""
    accounts = (
        Account.objects.filter(is_active=True)
        .prefetch_related("groups")
        .in_bulk({each.account.pk for each in credentials})
    )
    keys = ApiKey.objects.filter(digest__in={each.key.digest for each in credentials if each.key})
    sessions = Session.objects.filter(
        pk__in={each.session_key for each in credentials} - {None}, expire_date__gt=timezone.now()
    )
    live = {*keys.values_list("digest", flat=True), *sessions.values_list("pk", flat=True)}

    def holds(credential: Credential) -> bool:
        account = accounts.get(credential.account.pk)
        if account is None or not account.can_review:
            return False
        if credential.key:
            return credential.key.digest in live and not credential.key.is_expired
        return credential.session_key in live and account.password == credential.account.password

    return {each: accounts[each.account.pk] for each in credentials if holds(each)}


SESSIONS_FORGOTTEN_AT_ONCE = 500


def forget_expired_sessions() -> bool:
    """A sweep. Django refuses an expired session, but never deletes it."""
    expired = Session.objects.filter(expire_date__lt=timezone.now())
    keys = list(expired.values_list("pk", flat=True)[:SESSIONS_FORGOTTEN_AT_ONCE])
    if keys:
        expired.filter(pk__in=keys).delete()
    return len(keys) == SESSIONS_FORGOTTEN_AT_ONCE


def key_digest(key: str) -> str:
    """A key has 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(key.encode()).hexdigest()
