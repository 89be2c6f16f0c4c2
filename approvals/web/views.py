"""Pages. Each is a frame that its script fills, from the API and the socket."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from approvals.models import Account
from approvals.runs import registry


@require_safe
@login_required
def inbox(request: HttpRequest, interruption_id: UUID | None = None) -> HttpResponse:
    """The list of calls, with one of them open if the address names it."""
    if not (isinstance(request.user, Account) and request.user.can_review):
        return redirect("chat")
    agents = registry.hosted()
    tools = sorted({name for agent in agents.values() for name in agent.graph.form_names()})
    return render(request, "approvals/inbox.html", {"agents": sorted(agents), "tools": tools})


@require_safe
@login_required
def chat(request: HttpRequest) -> HttpResponse:
    """A conversation with a hosted agent."""
    return render(request, "approvals/chat.html", {"agents": registry.hosted().values()})
