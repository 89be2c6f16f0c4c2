"""Pages on which admins manage accounts, groups and API keys."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import Group
from django.db.models import Count, Q
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from approvals.accounts import lookup
from approvals.actions import accounts, groups, slack_links
from approvals.models import Account, Role
from approvals.web.views import AdminRequest, for_admins
from sayso import SaysoError

NEW_PASSWORD = forms.PasswordInput({"autocomplete": "new-password"})


class AccessForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.REVIEWER)
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("name"), required=False, to_field_name="name", widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.order_fields(["name", "role", "password"])

    @property
    def group_names(self) -> list[str]:
        return [group.name for group in self.cleaned_data["groups"]]


class NewAccountForm(AccessForm):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    password = forms.CharField(
        required=False,
        strip=False,
        # Were it emptied by a fault in another field, the next try would quietly make an account without one.
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
        help_text="Without one, the account can only use API keys.",
    )


class PasswordForm(forms.Form):
    password = forms.CharField(label="New password", strip=False, widget=NEW_PASSWORD)


class KeyForm(forms.Form):
    days = forms.TypedChoiceField(
        label="A new key expires",
        choices=[("", "Never"), (7, "In 7 days"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year")],
        coerce=lambda days: timedelta(days=int(days)),
        required=False,
    )


class GroupForm(forms.Form):
    name = forms.CharField(max_length=groups.MAX_NAME)


def _submitted(form: forms.Form, act: Callable[[], object]) -> bool:
    """Whether the form was sent, and acted on. A refusal becomes the form's error."""
    if form.is_valid():
        try:
            act()
        except SaysoError as error:
            form.add_error(None, str(error))
    return form.is_valid()


@for_admins
def account_list(request: AdminRequest) -> HttpResponse:
    """Every account, and a form for a new one."""
    form = NewAccountForm(request.POST or None)

    def add() -> None:
        name, role, password = (form.cleaned_data[field] for field in ("name", "role", "password"))
        accounts.add(name, Role(role), password=password or None, groups=form.group_names, by=request.user)

    if _submitted(form, add):
        messages.success(request, "The account was added.")
        return redirect("account", lookup.named(form.cleaned_data["name"]).pk)
    expired = Count("keys", filter=Q(keys__expires_at__lte=timezone.now()))
    rows = Account.objects.annotate(key_count=Count("keys") - expired, expired_count=expired)
    rows = rows.prefetch_related("groups").order_by(Lower("username"))
    return render(request, "approvals/accounts.html", {"accounts": rows, "form": form})


@for_admins
def account_page(request: AdminRequest, number: int) -> HttpResponse:
    """One account: its role, groups, password and keys."""
    account, by, action = get_object_or_404(Account, pk=number), request.user, request.POST.get("action")
    held = {"role": account.role, "groups": [group.name for group in account.groups.all()]}
    access = AccessForm(request.POST if action == "access" else None, initial=held)
    password = PasswordForm(request.POST if action == "password" else None)
    key_form = KeyForm(request.POST if action == "add-key" else None)
    # A new key is in this one answer, and so never in a session or a cookie.
    key = None
    if key_form.is_valid():
        lifetime = key_form.cleaned_data["days"]
        key = accounts.add_key(account, expires_at=timezone.now() + lifetime if lifetime else None, by=by)

    def save_access() -> None:
        based_on = request.POST.get("based_on", "")
        accounts.set_access(account, access.cleaned_data["role"], access.group_names, by=by, based_on=based_on)

    if _submitted(access, save_access):
        messages.success(request, "The role and groups were saved.")
    elif _submitted(password, lambda: accounts.set_password(account, password.cleaned_data["password"], by=by)):
        if account == by:
            update_session_auth_hash(request, account)
        messages.success(request, "The password was set.")
    elif action in ("activate", "deactivate", "revoke-key", "unlink-slack"):
        _report(request, lambda: _press(request, account, action))
    else:
        context = {"account": account, "access": access, "password": password, "key_form": key_form, "new_key": key}
        context["keys"] = account.keys.order_by("pk")
        context["based_on"] = accounts.access_version(account)
        context["slack_link"] = slack_links.in_force().filter(account=account).first()
        return render(request, "approvals/account.html", context)
    return redirect("account", account.pk)


def _press(request: AdminRequest, account: Account, action: str) -> str:
    if action == "unlink-slack":
        slack_links.unlink(request.user, account)
        return "The Slack user was unlinked."
    if action != "revoke-key":
        accounts.set_active(account, is_active=action == "activate", by=request.user)
        return f"The account was {action}d."
    accounts.revoke_key(account, request.POST.get("prefix", ""), by=request.user)
    return "The key was revoked."


def _report(request: AdminRequest, act: Callable[[], str]) -> None:
    try:
        messages.success(request, act())
    except SaysoError as error:
        messages.error(request, str(error))


@for_admins
def group_list(request: AdminRequest) -> HttpResponse:
    """Every group with its members, and a form for a new one."""

    def remove() -> str:
        groups.remove(request.POST["remove"], by=request.user)
        return "The group was deleted."

    form = GroupForm(request.POST if "name" in request.POST else None)
    if "remove" in request.POST:
        _report(request, remove)
    elif _submitted(form, lambda: groups.add(form.cleaned_data["name"], by=request.user)):
        messages.success(request, "The group was added. Put accounts in it on their own pages.")
    else:
        rows = Group.objects.prefetch_related("user_set").order_by(Lower("name"))
        return render(request, "approvals/groups.html", {"groups": rows, "form": form})
    return redirect("groups")
