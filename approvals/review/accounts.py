"""Makes accounts and their keys."""

import hashlib
import secrets
from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from approvals.models import Account, ApiKey, AuditAction, Role
from approvals.review import audit
from sayso.errors import Conflict, InvalidRequest, NotFound

PREFIX_LENGTH = 12


def named(name: str) -> Account:
    """The account with this name, in any letter case."""
    account = Account.objects.filter(username__iexact=Account.normalize_username(name.strip())).first()
    if account is None:
        raise NotFound(f'There is no account "{name}".')
    return account


def add(name: str, role: Role, *, password: str | None = None, groups: Iterable[str] = ()) -> Account:
    """Make an account. Without a password it can only use keys."""
    account = Account(username=Account.normalize_username(name.strip()), role=role)
    account.set_password(password)
    try:
        account.clean_fields()
        if password is not None:
            validate_password(password, account)
    except ValidationError as error:
        raise InvalidRequest(" ".join(error.messages)) from None
    names = sorted({group.strip() for group in groups} - {""})
    with transaction.atomic():
        if Account.objects.filter(username__iexact=account.username).exists():
            raise Conflict(f'There is already an account "{account.username}".')
        account.save()
        account.groups.set(Group.objects.get_or_create(name=group)[0] for group in names)
        audit.append(AuditAction.ACCOUNT_ADDED, None, account=account.username, role=role, groups=names)
    return account


def set_password(account: Account, password: str) -> None:
    """Its sessions end, since each is tied to the password that opened it."""
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise InvalidRequest(" ".join(error.messages)) from None
    account.set_password(password)
    with transaction.atomic():
        account.save(update_fields=["password"])
        audit.append(AuditAction.ACCOUNT_CHANGED, None, account=account.username, changed="password")


@transaction.atomic
def set_active(account: Account, *, is_active: bool) -> None:
    """Every request and every push checks this, so it holds at once."""
    Account.objects.filter(pk=account.pk).update(is_active=is_active)
    audit.append(AuditAction.ACCOUNT_CHANGED, None, account=account.username, active=is_active)


@transaction.atomic
def revoke_keys(account: Account, starting: str = "") -> int:
    """Gives how many were deleted. Raises `NotFound` for none, so that a typo cannot pass for a revocation."""
    keys = account.keys.filter(prefix__startswith=starting.strip()[:PREFIX_LENGTH])
    prefixes = list(keys.values_list("prefix", flat=True))
    if not prefixes:
        held = ", ".join(account.keys.values_list("prefix", flat=True))
        raise NotFound(f'"{account.username}" has no such key. {f"Its keys start: {held}" if held else "It has none"}.')
    keys.delete()
    audit.append(AuditAction.KEYS_REVOKED, None, account=account.username, prefixes=prefixes)
    return len(prefixes)


@transaction.atomic
def add_key(account: Account) -> str:
    """A new API key. Only its digest is stored, so it cannot be shown again."""
    key = f"sayso_{secrets.token_hex(24)}"
    row = ApiKey.objects.create(account=account, digest=key_digest(key), prefix=key[:PREFIX_LENGTH])
    audit.append(AuditAction.KEY_ADDED, None, account=account.username, prefix=row.prefix)
    return key


def key_digest(key: str) -> str:
    """A key has 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(key.encode()).hexdigest()
