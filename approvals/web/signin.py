"""How allauth signs people in here."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme


class SignInAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    """Accounts are made by an admin, never by visitors."""

    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That name and password do not match.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_safe_url(self, url: str) -> bool:
        # allauth trusts ALLOWED_HOSTS, which may be "*", and would send a reviewer on to any site.
        return bool(url_has_allowed_host_and_scheme(url, allowed_hosts=None))

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template == "account/messages/password_changed.txt":
            super().add_message(request, level, message_template, *args, **kwargs)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        # allauth's key includes the Host header, which a guesser could change with each try.
        return str(credentials.get("username", "")).lower()


def provider(request: HttpRequest) -> dict[str, str | None]:
    """For templates: the name of the sign-in provider, if there is one."""
    return {"provider": settings.SAYSO.oidc_name if settings.SAYSO.oidc_url else None}
