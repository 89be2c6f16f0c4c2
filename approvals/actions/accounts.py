"""Add and change accounts and their keys."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from approvals.accounts import credentials, lookup
from approvals.accounts.names import in_any_case
from approvals.actions.groups import add as add_group
from approvals.actions.groups import find as find_group
from approvals.audit import audit_log
from approvals.models import Account, ApiKey, AuditAction, Role
from approvals.review import voiding
from sayso.errors import Conflict, InvalidRequest, NotFound, StaleVersion

PREFIX_LENGTH = 12
MAX_KEY_DAYS = 36_500


def add(
    name: str, role: Role, *, password: str | None = None, groups: Iterable[str] = (), by: Account | None = None
) -> Account:
    """Make an account. Without a password it can only use keys."""
    account = Account(username=Account.normalize_username(name.strip()), role=role)
    account.set_password(password)
    try:
        account.clean_fields()
        if password is not None:
            validate_password(password, account)
    except ValidationError as error:
        raise InvalidRequest(" ".join(error.messages)) from None
    with transaction.atomic():
        if taken := lookup.namesake(account.username):
            raise Conflict(f'There is already an account "{taken}".')
        account.save()
        names = _set_groups(account, groups, by)
        audit_log.append(AuditAction.ACCOUNT_ADDED, None, by, account=account.username, role=role, groups=names)
    return account


def access_version(account: Account) -> str:
    """Stands for its role, its groups and whether it is active. An older copy that is sent back would undo any."""
    held = [account.role, account.is_active, sorted(group.name for group in account.groups.all())]
    return hashlib.sha256(ascii(held).encode()).hexdigest()[:16]


@transaction.atomic
def change(
    account: Account,
    *,
    role: Role | None = None,
    groups: Sequence[str] | None = None,
    is_active: bool | None = None,
    by: Account,
    based_on: str = "",
) -> None:
    """Make all of these changes, or none. What is already so is not done again, and adds nothing to the audit log."""
    _check_version(account, based_on)
    held = [group.name for group in account.groups.all()]
    role = role or Role(account.role)
    groups = held if groups is None else groups
    wanted = {in_any_case(name.strip()) for name in groups if name.strip()}
    if role != account.role or wanted != set(map(in_any_case, held)):
        set_access(account, role, groups, by=by)
    if is_active is not None and is_active != account.is_active:
        set_active(account, is_active=is_active, by=by)


@voiding.of_lost_approvals()
def set_access(account: Account, role: Role, groups: Iterable[str], *, by: Account, based_on: str = "") -> None:
    """Give an account this role and these groups. No admin can lock themselves out, so one always remains.

    With `based_on`, that must still be its `access_version`.
    """
    _check_version(account, based_on)
    if account == by and role != Role.ADMIN:
        raise InvalidRequest("You cannot take away your own admin role. Ask another admin.")
    with _keeping_an_admin(by):
        Account.objects.filter(pk=account.pk).update(role=role)
    names = _set_groups(account, groups, by)
    audit_log.append(AuditAction.ACCOUNT_CHANGED, None, by, account=account.username, role=role, groups=names)


@voiding.of_lost_approvals()
def follow_provider(
    account: Account, role: Role, groups: Sequence[str], emails: Sequence[str], verified_emails: Sequence[str] = ()
) -> None:
    """Give an account the role and groups that its sign-in provider says it has, in place of all that it had."""
    before = (account.role, account.email, sorted(each.name for each in account.groups.all()))
    account.role = role
    account.email = emails[0][:254] if emails else ""
    # Earlier ones stay, or someone could get past four-eyes by changing theirs.
    account.known_emails = sorted({*account.known_emails, *emails})
    account.verified_email = next((each for each in verified_emails if len(each) <= 254 and each.isprintable()), "")
    account.save(update_fields=["role", "email", "known_emails", "verified_email"])
    if (role, account.email, names := _set_groups(account, groups, None)) != before:
        audit_log.append(
            AuditAction.ACCOUNT_CHANGED, None, account=account.username, role=role, groups=names, source="sso"
        )


def _check_version(account: Account, based_on: str) -> None:
    if based_on and based_on != access_version(Account.objects.get(pk=account.pk)):
        raise StaleVersion("Someone has changed this account since you opened it, so nothing was saved.")


@contextmanager
def _keeping_an_admin(by: Account | None) -> Iterator[None]:
    """Around a change that an admin makes, in its transaction. A command, which has no `by`, may remove any."""
    if by is None:
        yield
        return
    # Two admins may each be removing the other.
    if by not in Account.objects.select_for_update().filter(role=Role.ADMIN, is_active=True):
        raise Conflict("You are no longer an admin.")
    # An admin that has only keys remains, but could not let anyone back into the pages.
    had_admin = lookup.has_admin()
    yield
    if had_admin and not lookup.has_admin():
        raise Conflict("That is the last admin who can sign in. Make another first.")


def _set_groups(account: Account, names: Iterable[str], by: Account | None) -> list[str]:
    found = {find_group(name) or add_group(name, by=by) for name in names if name.strip()}
    account.groups.set(found)
    return sorted(group.name for group in found)


def set_password(account: Account, password: str, *, by: Account | None = None) -> None:
    """Its sessions end, since each is tied to the password that opened it."""
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise InvalidRequest(" ".join(error.messages)) from None
    account.set_password(password)
    with transaction.atomic():
        account.save(update_fields=["password"])
        audit_log.append(AuditAction.ACCOUNT_CHANGED, None, by, account=account.username, changed="password")


@voiding.of_lost_approvals()
def set_active(account: Account, *, is_active: bool, by: Account | None = None) -> None:
    """Every request and every push checks this, so it holds at once."""
    if account == by and not is_active:
        raise InvalidRequest("You cannot deactivate your own account. Ask another admin.")
    with _keeping_an_admin(by):
        Account.objects.filter(pk=account.pk).update(is_active=is_active)
    if not is_active:
        # Or they would work again once the account is activated.
        own = [each.pk for each in Session.objects.all() if each.get_decoded().get(SESSION_KEY) == str(account.pk)]
        Session.objects.filter(pk__in=own).delete()
    audit_log.append(AuditAction.ACCOUNT_CHANGED, None, by, account=account.username, active=is_active)


@transaction.atomic
def revoke_keys(account: Account, starting: str = "", *, by: Account | None = None) -> int:
    """Gives how many were deleted. Raises `NotFound` for none, so that a typo cannot pass for a revocation."""
    keys = account.keys.filter(prefix__startswith=starting.strip()[:PREFIX_LENGTH])
    prefixes = list(keys.values_list("prefix", flat=True))
    if not prefixes:
        held = ", ".join(account.keys.values_list("prefix", flat=True))
        raise NotFound(f'"{account.username}" has no such key. {f"Its keys start: {held}" if held else "It has none"}.')
    keys.delete()
    audit_log.append(AuditAction.KEYS_REVOKED, None, by, account=account.username, prefixes=prefixes)
    return len(prefixes)


def revoke_key(account: Account, prefix: str, *, by: Account) -> None:
    """One key, by its whole prefix. Less of it could be the start of them all."""
    if len(prefix.strip()) != PREFIX_LENGTH:
        raise InvalidRequest(f"Name the key to revoke by its first {PREFIX_LENGTH} characters.")
    revoke_keys(account, prefix, by=by)


@transaction.atomic
def add_key(account: Account, *, expires_at: datetime | None = None, by: Account | None = None) -> str:
    """A new API key. Only its digest is stored, so it cannot be shown again."""
    now = timezone.now()
    if expires_at and not now < expires_at <= now + timedelta(days=MAX_KEY_DAYS):
        raise InvalidRequest(f"A key must expire in the future, and within {MAX_KEY_DAYS:,} days.")
    key = f"sayso_{secrets.token_hex(24)}"
    prefix = key[:PREFIX_LENGTH]
    ApiKey.objects.create(account=account, digest=credentials.key_digest(key), prefix=prefix, expires_at=expires_at)
    expiry = audit_log.moment(expires_at) if expires_at else None
    audit_log.append(AuditAction.KEY_ADDED, None, by, account=account.username, prefix=prefix, expiresAt=expiry)
    return key
