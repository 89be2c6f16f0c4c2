"""Pages. Each is a frame that its script fills, from the API and the socket."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from approvals.hosted import registry
from approvals.models import Account, Feedback, Interruption, Role, Run, RunStatus
from approvals.web import forms
from sayso import attachments


class SignedInRequest(HttpRequest):
    """A request that has passed `login_required`."""

    user: Account


class AdminRequest(SignedInRequest):
    """A request that has passed `for_admins`."""


def for_admins(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Anyone else who is signed in is told so."""

    @login_required
    @wraps(view)
    def guarded(request: HttpRequest, **parameters: Any) -> HttpResponseBase:
        if not (isinstance(request.user, Account) and request.user.is_admin):
            return render(request, "403.html", status=403)
        if forms.is_repeat(request, request.user):
            messages.warning(request, "That form had already been sent, so nothing more was done.")
            return redirect(request.path)
        return view(request, **parameters)

    return guarded


@require_safe
@login_required
def inbox(request: HttpRequest, interruption_id: UUID | None = None) -> HttpResponse:
    """The list of calls, with one of them open if the address names it."""
    if not (isinstance(request.user, Account) and request.user.can_review):
        return redirect("chat")
    agents = registry.hosted()
    tools = {name for agent in agents.values() for name in agent.graph.form_names()} | _lately(Feedback, "name")
    context = {"agents": sorted({*agents} | _lately(Interruption, "agent")), "tools": sorted(tools)}
    return render(request, "approvals/inbox.html", context)


def _lately(table: Any, column: str) -> set[str]:
    """External agents and their tools are known only by what they have sent."""
    return set(table.objects.order_by("-pk").values_list(column, flat=True)[:1000])


@require_safe
@login_required
def standing_approvals(request: HttpRequest) -> HttpResponse:
    """Those in force."""
    if not (isinstance(request.user, Account) and request.user.can_review):
        return redirect("chat")
    return render(request, "approvals/standing.html")


@require_safe
@login_required
def chat(request: HttpRequest) -> HttpResponse:
    """A conversation with a hosted agent."""
    if isinstance(request.user, Account) and request.user.role == Role.NONE:
        return render(request, "account/no_role.html", status=403)
    limits = {"max_bytes": attachments.MAX_BYTES, "max_count": attachments.MAX_COUNT}
    return render(request, "approvals/chat.html", {"agents": registry.hosted().values(), **limits})


@require_safe
@for_admins
def inspector(request: AdminRequest) -> HttpResponse:
    """The list of threads and runs."""
    owners = Account.objects.order_by("username").values_list("username", flat=True)
    context = {
        "agents": sorted({*registry.hosted()} | _lately(Run, "agent")),
        "owners": owners,
        "statuses": RunStatus.choices,
    }
    return render(request, "approvals/inspector.html", context)


@require_safe
@for_admins
def thread(request: AdminRequest) -> HttpResponse:
    """The thread that the address names, in the inspector."""
    return render(request, "approvals/thread.html")


@require_safe
@for_admins
def overview(request: AdminRequest) -> HttpResponse:
    """Plots of what waits, and of what was decided and spent."""
    return render(request, "approvals/overview.html")
