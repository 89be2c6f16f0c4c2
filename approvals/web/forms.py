"""What every form on the pages shares."""

import hashlib
import secrets
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from approvals.models import Account, KeptAnswer, states


def is_repeat(request: HttpRequest, account: Account) -> bool:
    """Whether this very form has been sent before, as by a double click. Only one that has a `form_key` can tell."""
    key = request.POST.get("form_key")
    if not key:
        return False
    digest = hashlib.sha256(ascii(["form", key]).encode()).hexdigest()
    with transaction.atomic():
        _, is_new = KeptAnswer.objects.get_or_create(account=account, key_digest=digest, defaults={"is_final": True})
    return not is_new


def page_context(request: HttpRequest) -> dict[str, Any]:
    """For templates: a key for the page's forms, the words that its scripts have for states, and what is set up."""
    return {
        "form_key": secrets.token_hex(16),
        "states": {"calls": states.CALL_STATES, "runs": states.RUN_STATES},
        "has_slack": bool(settings.SAYSO.slack_bot_token),
    }
