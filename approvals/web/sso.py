"""Sign-in through an OpenID Connect provider. At each one, the account takes its role and groups from the claims."""

import logging
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.log import log_response

from approvals.accounts import lookup
from approvals.actions import accounts
from approvals.models import Account, Role
from approvals.web import claims, identities
from approvals.web.oidc import Exchange, ProviderFault
from sayso.errors import describe

logger = logging.getLogger(__name__)

SESSION_SECONDS = 12 * 3600
_FAILED = "A sign-in through the provider failed: %s"


def begin(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Send the visitor to the provider."""
    provider = get_adapter().get_provider(request, provider_id)
    try:
        # allauth's own view would also take the scopes from the address, and a visitor could leave out `email`.
        response: HttpResponse = provider.redirect(request, "login", next_url=get_next_redirect_url(request))
    except ProviderFault as fault:
        return _failed(request, fault)
    return response


def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Take the visitor back. The session is short, since only a sign-in learns what the provider has taken away."""
    before = request.session.session_key
    try:
        response: HttpResponse = OAuth2CallbackView.adapter_view(Exchange(request, provider_id))(request)
    except ProviderFault as fault:
        return _failed(request, fault)
    if not isinstance(request.user, Account) or request.session.session_key == before:
        return response
    request.session.set_expiry(SESSION_SECONDS)
    request.session["sign_in_notes"] = notes = getattr(request, "sign_in_notes", [])
    # Someone with no role is shown them on every page.
    if notes and request.user.role != Role.NONE:
        return render(request, "account/sso_notes.html", {"next": response["Location"]})
    return response


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """What allauth calls while it signs someone in."""

    def pre_social_login(self, request: Any, sociallogin: Any) -> None:
        said = sociallogin.claims
        role, groups, notes = claims.role_of(said), claims.groups_of(said), list(claims.shortfalls(said))
        with transaction.atomic():
            identity = identities.find_or_add(said, role, groups)
            account = identity.user
            was_admin = account.is_admin and account.is_active
            # Also for the last admin: a role that the provider has taken away must not live on in sessions and keys.
            accounts.follow_provider(account, role, groups, said.emails, said.trusted("email"))
            if was_admin and not lookup.has_admin():
                notes.append(f"The provider no longer makes this account an admin. {lookup.NO_ADMIN}")
        sociallogin.account, sociallogin.user = identity, account
        for note in notes:
            logger.warning('At the sign-in of "%s": %s', account.username, note)
        # Not yet in the session, which signing in may empty.
        request.sign_in_notes = notes

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return False

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, **context: Any
    ) -> None:
        if exception:
            cause = describe(exception)
        elif "error" in request.GET:
            cause = f"it answered {request.GET['error']!r}, {request.GET.get('error_description', '')!r}"
        else:
            cause = "it was begun in another browser, or too long ago"
        logger.warning(_FAILED, cause)
        raise ImmediateHttpResponse(render(request, "account/sso_failed.html", status=401))


def _failed(request: HttpRequest, fault: ProviderFault) -> HttpResponse:
    detail = f" ({describe(fault.__cause__)})" if fault.__cause__ else ""
    response = render(request, "account/sso_failed.html", {"cause": str(fault)}, status=fault.status)
    log_response(_FAILED, f"{fault}{detail}", response=response, logger=logger, level="warning")
    return response
