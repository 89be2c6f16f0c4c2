"""Sets where notices go. Only admins do, since the server will call these addresses."""

import base64
import re
import secrets
from collections.abc import Sequence
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from pydantic import AnyHttpUrl

from approvals.accounts import permissions
from approvals.audit import audit_log
from approvals.models import Account, AuditAction, Channel, Destination
from sayso.errors import InvalidRequest


@transaction.atomic
def add(by: Account, channel: Channel, address: str, group: str, topics: Sequence[str]) -> Destination:
    """A webhook gets a secret of its own."""
    permissions.require_admin(by, "set where notices go")
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}" if channel == Channel.WEBHOOK else ""
    added = Destination.objects.create(
        channel=channel, address=_checked(channel, address.strip()), group=group, topics=list(topics), secret=secret
    )
    audit_log.append(AuditAction.DESTINATION_ADDED, None, by, channel=channel, to=label(added), group=group)
    return added


@transaction.atomic
def add_slack_channel(by: Account, channel: str, group: str, topics: Sequence[str], *, shows_details: bool) -> None:
    """With `shows_details`, all who can read the channel see what its calls contain, whether or not they review."""
    permissions.require_admin(by, "set where notices go")
    if not settings.SAYSO.slack_bot_token:
        raise InvalidRequest("The Slack app needs its token. Set SAYSO_SLACK_BOT_TOKEN, and start Sayso again.")
    address = _slack_channel(channel.strip())
    Destination.objects.create(
        channel=Channel.SLACK_APP, address=address, group=group, topics=list(topics), shows_details=shows_details
    )
    audit_log.append(
        AuditAction.DESTINATION_ADDED,
        None,
        by,
        channel=Channel.SLACK_APP,
        to=address,
        group=group,
        showsDetails=shows_details,
    )


def _slack_channel(given: str) -> str:
    if by_id := re.fullmatch(r"(?:https://\S+/)?#?([CG](?=[A-Z]*\d)[A-Z\d]{2,30})/?", given):
        return by_id[1]
    if by_name := re.fullmatch(r"#?([\w-]{1,80})", given):
        return f"#{by_name[1].lower()}"
    raise InvalidRequest("Give one channel: its id, such as C0123ABCD, its link, or its name, such as #approvals.")


def _checked(channel: Channel, address: str) -> str:
    if channel != Channel.EMAIL:
        try:
            return str(AnyHttpUrl(address))
        except ValueError:
            raise InvalidRequest("Give the whole URL, with its https:// or http://.") from None
    if settings.SAYSO.smtp_url is None:
        raise InvalidRequest("Email needs a mail server. Set SAYSO_SMTP_URL, and start Sayso again.")
    try:
        validate_email(address)
    except ValidationError:
        raise InvalidRequest("Give one email address, with no name. For several, add a destination for each.") from None
    return address


@transaction.atomic
def turn_on(by: Account, destination: Destination) -> None:
    """Send new notices to a destination that was stopped."""
    permissions.require_admin(by, "set where notices go")
    Destination.objects.filter(pk=destination.pk).update(stopped_at=None, held_until=None)


@transaction.atomic
def remove(by: Account, destination: Destination) -> None:
    """Notices that wait for it are dropped."""
    permissions.require_admin(by, "set where notices go")
    audit_log.append(AuditAction.DESTINATION_REMOVED, None, by, channel=destination.channel, to=label(destination))
    destination.delete()


def label(destination: Destination) -> str:
    """Its address without the parts that may be secret: anyone with a Slack URL can post to it."""
    if destination.channel in (Channel.EMAIL, Channel.SLACK_APP):
        return destination.address
    parts = urlsplit(destination.address)
    return parts.netloc.rpartition("@")[2] + (f"/…{parts.path[-4:]}" if len(parts.path) > 5 else parts.path.rstrip("/"))
