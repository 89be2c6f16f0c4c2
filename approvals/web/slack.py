"""Pages on which a person links their Slack user to their account, and unlinks it."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.accounts import credentials, permissions
from approvals.actions import slack_links
from approvals.web.views import SignedInRequest
from sayso import SaysoError


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def own_link(request: SignedInRequest) -> HttpResponse:
    """The Slack user who decides as this account."""
    if request.method == "POST":
        slack_links.unlink(request.user, request.user)
        messages.success(request, "Your Slack user was unlinked.")
        return redirect("slack")
    link = slack_links.in_force().filter(account=request.user).first()
    return render(request, "approvals/slack.html", {"link": link})


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def confirm(request: SignedInRequest, token: str) -> HttpResponse:
    """Opening the address links nothing, since someone else may have sent it in order to decide as this account."""
    try:
        permissions.require_reviewer(request.user)
        member = slack_links.invited(token)
        if request.method == "POST":
            credentials.require_shown(request.user, request.POST.get("account", ""))
            slack_links.accept(request.user, token)
            messages.success(request, "Your Slack user is linked. Go back to Slack, and click again.")
            return redirect("slack")
    except SaysoError as error:
        return render(request, "approvals/slack_link.html", {"refusal": str(error)}, status=403)
    replaced = slack_links.in_force().filter(account=request.user).first()
    return render(request, "approvals/slack_link.html", {"member": member, "replaced": replaced})
