"""The page on which admins set where notices go, test that, and see what failed."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import Group
from django.db.models import Count, Max, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from approvals.actions import destinations
from approvals.models import Channel, Destination, Notice, Topic
from approvals.notifications import outbox
from approvals.web.views import AdminRequest, for_admins
from sayso import SaysoError

MAX_SHOWN = 30


def _group_field() -> forms.Field:
    return forms.ModelChoiceField(
        Group.objects.order_by("name"),
        required=False,
        to_field_name="name",
        empty_label="Every call",
        label="About",
        help_text="With a group, only calls whose rule names it.",
    )


class DestinationForm(forms.Form):
    channel = forms.ChoiceField(choices=[(each, each.label) for each in Channel if each != Channel.SLACK_APP])
    address = forms.CharField(
        max_length=2000, help_text="An email address, a Slack incoming webhook's URL, or your own."
    )
    group = _group_field()
    topics = forms.MultipleChoiceField(
        label="When there is", choices=Topic.choices, initial=Topic.values, widget=forms.CheckboxSelectMultiple
    )


class SlackChannelForm(forms.Form):
    prefix = "slack"

    channel = forms.CharField(
        label="Slack channel", max_length=200, help_text="Its id, its link or its name. Invite the app to it first."
    )
    group = _group_field()
    topics = forms.MultipleChoiceField(
        label="Post when there is",
        choices=[(each, each.label) for each in outbox.ASKING],
        initial=list(outbox.ASKING),
        widget=forms.CheckboxSelectMultiple,
    )
    # It has no default, since the channel's members need not be reviewers.
    shows = forms.ChoiceField(
        label="Everyone who can read the channel will see",
        choices=[
            ("details", "The request, arguments, facts and warnings, with secrets masked. Reviewers approve in Slack."),
            ("names", "Only the tool, the agent and who decided. Reviewers reject in Slack, and approve on the card."),
        ],
        widget=forms.RadioSelect,
    )


def _add_slack_channel(request: AdminRequest, form: SlackChannelForm) -> bool:
    if not form.is_valid():
        return False
    channel, group, topics, shows = form.cleaned_data.values()
    try:
        group_name = group.name if group else ""
        destinations.add_slack_channel(request.user, channel, group_name, topics, shows_details=shows == "details")
    except SaysoError as error:
        form.add_error("channel", str(error))
    return form.is_valid()


@for_admins
def page(request: AdminRequest) -> HttpResponse:
    """Every destination, the latest notices, and a form for a new destination."""
    is_for_slack = "slack-channel" in request.POST
    slack_form = SlackChannelForm(request.POST if is_for_slack else None)
    if _add_slack_channel(request, slack_form):
        messages.success(request, "The Slack channel was added. Send it a test.")
        return redirect("notices")
    form, secret = DestinationForm(None if is_for_slack else request.POST or None), ""
    if form.is_valid():
        channel, address, group, topics = form.cleaned_data.values()
        try:
            added = destinations.add(request.user, Channel(channel), address, group.name if group else "", topics)
        except SaysoError as error:
            form.add_error("address", str(error))
        else:
            messages.success(request, "The destination was added.")
            # A secret is in this one answer, and so never in a session or a cookie.
            form, secret = DestinationForm(), added.secret
    failing = Q(notices__in=outbox.failed())
    rows = Destination.objects.annotate(failing=Count("notices", filter=failing), last_sent=Max("notices__sent_at"))
    latest = Notice.objects.select_related("destination", "interruption").defer("data").order_by("-pk")
    failed = latest & outbox.failed()
    shown = sorted({*latest[:MAX_SHOWN], *failed[:MAX_SHOWN]}, key=lambda each: -each.pk)
    now = timezone.now()
    context = {
        "destinations": [
            (each, destinations.label(each), [Topic(topic).label.lower() for topic in each.topics])
            for each in rows.order_by("pk")
        ],
        "notices": [(each, destinations.label(each.destination)) for each in shown],
        "is_sending": any(each.due_at and each.due_at <= now for each in shown),
        "now": now,
        "form": form,
        "slack_form": slack_form,
        "secret": secret,
    }
    return render(request, "approvals/notices.html", context)


@require_POST
@for_admins
def act(request: AdminRequest, number: int) -> HttpResponse:
    """Test a destination, try its failed notices again, turn it on again, or remove it."""
    destination = get_object_or_404(Destination, pk=number)
    match request.POST.get("action"):
        case "test":
            outbox.add_test(destination)
            messages.success(request, "A test is on its way. Its result is under Latest notices.")
        case "retry":
            messages.success(request, f"Notices that will be tried again now: {outbox.retry(destination)}.")
        case "turn_on":
            destinations.turn_on(request.user, destination)
            messages.success(request, "The destination is on again. New notices will be sent to it.")
        case "remove":
            destinations.remove(request.user, destination)
            messages.success(request, "The destination was removed.")
    return redirect("notices")
