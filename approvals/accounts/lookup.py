"""Finds an account by its name."""

from django.conf import settings
from django.db.models import QuerySet, Value
from django.db.models.functions import Lower

from approvals.accounts.names import in_any_case, in_any_spelling
from approvals.models import Account, Role
from sayso.errors import NotFound

NO_ADMIN = "There is no admin who can sign in. To make one, run this on the server: sayso adduser NAME --role admin"


def find(name: str) -> Account | None:
    """The account with exactly this name or else the only one that has it in another letter case."""
    name = Account.normalize_username(name.strip())
    if exact := Account.objects.filter(username=name).first():
        return exact
    # Each database has its own idea of letter case, and SQLite's ends at ASCII.
    alike = [each for each in _names() if in_any_case(each) == in_any_case(name)]
    if len(alike) != 1:
        return None
    return Account.objects.get(username=alike[0])


def named(name: str) -> Account:
    """The same, but it raises `NotFound`."""
    account = find(name)
    if account is None:
        raise NotFound(f'There is no account "{name}".')
    return account


def stored_name(typed: str) -> str:
    """The name as other rows have it, to search them by. A name that no account has is left as it is."""
    typed = typed.strip()
    account = find(typed) if typed else None
    return account.username if account else typed


def namesake(name: str) -> str | None:
    """The name of an account that keeps a new one from having this, since people would take one for the other."""
    wanted = in_any_spelling(name)
    if alike := next((each for each in _names() if in_any_spelling(each) == wanted), None):
        return alike
    # What the table's constraint would refuse, which on PostgreSQL depends on its locale.
    return _names().alias(lowered=Lower("username")).filter(lowered=Lower(Value(name))).first()


def _names() -> QuerySet[Account, str]:
    return Account.objects.values_list("username", flat=True)


def has_admin() -> bool:
    """Whether any admin can sign in to the pages. One that has only keys cannot."""
    admins = Account.objects.filter(role=Role.ADMIN, is_active=True)
    if settings.SAYSO.oidc_url and admins.filter(socialaccount__isnull=False).exists():
        return True
    return any(each.has_usable_password() for each in admins)
