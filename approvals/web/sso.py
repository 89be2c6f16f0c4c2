"""Sign-in through an OpenID Connect provider. At each one, the account takes its role and groups from the claims."""

import itertools
import logging
import re
from collections.abc import Mapping
from typing import Any

import requests
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals.models import Account, Role
from approvals.review import accounts, groups
from sayso.errors import describe

logger = logging.getLogger(__name__)

SESSION_SECONDS = 12 * 3600


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """An identity is the provider's `sub`. It never joins an account that exists, whatever name or email it brings."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if sociallogin.state.get("process", "login") != "login":
            raise ImmediateHttpResponse(_failed(request))
        stored = sociallogin.account.extra_data
        claims = {**stored.get("id_token", {}), **stored.get("userinfo", {})}
        role, names = _access(claims)
        with transaction.atomic():
            if not sociallogin.is_existing:
                sociallogin.user = accounts.add(_free_name(claims), role, groups=names)
                sociallogin.account.user = sociallogin.user
                sociallogin.account.save()
            email = claims.get("email") if claims.get("email_verified") is not False else None
            accounts.follow_provider(sociallogin.user, role, names, email if isinstance(email, str) else "")

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return False

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, **context: Any
    ) -> None:
        logger.warning("A sign-in through the provider failed: %s", describe(exception) if exception else error)
        raise ImmediateHttpResponse(_failed(request))


def _values(claims: Mapping[str, Any], name: str) -> list[str]:
    """A claim's texts. Its name may be a path with dots, or have dots of its own, as a URL does."""
    found: Any = claims.get(name)
    if found is None:
        found = claims
        for key in name.split("."):
            found = found.get(key) if isinstance(found, Mapping) else None
    return [each.strip() for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]


def _access(claims: Mapping[str, Any]) -> tuple[Role, list[str]]:
    given = settings.SAYSO
    held = {each.casefold() for each in _values(claims, given.oidc_role_claim or given.oidc_groups_claim)}
    grants = {Role.ADMIN: given.oidc_admins, Role.REVIEWER: given.oidc_reviewers}
    earned = (
        role for role, names in grants.items() if held & {each.strip().casefold() for each in names.split(",")} - {""}
    )
    names = [each for each in _values(claims, given.oidc_groups_claim) if groups.is_name(each)]
    return next(earned, Role.NONE), names


def _free_name(claims: Mapping[str, Any]) -> str:
    offered = [*_values(claims, "preferred_username"), *_values(claims, "email"), "user"]
    stem = re.sub(r"[^\w.@+-]+", "-", Account.normalize_username(next(filter(None, offered))))[:140]
    names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
    return next(name for name in names if not Account.objects.filter(username__iexact=name).exists())


def _failed(request: HttpRequest, status: int = 401) -> HttpResponse:
    return render(request, "account/sso_failed.html", status=status)


def begin(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Send the visitor to the provider."""
    return _through(views.login, request, provider_id)


def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Take the visitor back. The session is short, since only a sign-in learns what the provider has taken away."""
    before = request.session.session_key
    response = _through(views.callback, request, provider_id)
    if request.user.is_authenticated and request.session.session_key != before:
        request.session.set_expiry(SESSION_SECONDS)
    return response


def _through(view: Any, request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        response: HttpResponse = view(request, provider_id)
    except ImmediateHttpResponse as refusal:
        response = refusal.response
    except requests.RequestException as error:
        logger.warning("The sign-in provider cannot be reached: %s", describe(error))
        response = _failed(request, 503)
    return response
