"""Add and change accounts and their keys."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction

from approvals.accounts import credentials, lookup
from approvals.actions.groups import add as add_group
from approvals.actions.groups import find as find_group
from approvals.audit import audit_log
from approvals.models import Account, ApiKey, AuditAction, Role
from approvals.review import voiding
from sayso.errors import Conflict, InvalidRequest, NotFound, StaleVersion

PREFIX_LENGTH = 12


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
    """Stands for its role and groups."""
    held = [account.role, sorted(group.name for group in account.groups.all())]
    return hashlib.sha256(ascii(held).encode()).hexdigest()[:16]


@voiding.of_lost_approvals()
def set_access(account: Account, role: Role, groups: Iterable[str], *, by: Account, based_on: str = "") -> None:
    """Give an account this role and these groups. No admin can lock themselves out, so one always remains.

    With `based_on`, that must still be its `access_version`.
    """
    if based_on and based_on != access_version(Account.objects.get(pk=account.pk)):
        raise StaleVersion("Someone has changed this account since you opened it, so nothing was saved.")
    if account == by and role != Role.ADMIN:
        raise InvalidRequest("You cannot take away your own admin role. Ask another admin.")
    _check_still_admin(by)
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


def _check_still_admin(by: Account) -> None:
    """Two admins may each be removing the other."""
    if by not in Account.objects.select_for_update().filter(role=Role.ADMIN, is_active=True):
        raise Conflict("You are no longer an admin.")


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
    if by:
        _check_still_admin(by)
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


@transaction.atomic
def add_key(account: Account, *, by: Account | None = None) -> str:
    """A new API key. Only its digest is stored, so it cannot be shown again."""
    key = f"sayso_{secrets.token_hex(24)}"
    row = ApiKey.objects.create(account=account, digest=credentials.key_digest(key), prefix=key[:PREFIX_LENGTH])
    audit_log.append(AuditAction.KEY_ADDED, None, by, account=account.username, prefix=row.prefix)
    return key
