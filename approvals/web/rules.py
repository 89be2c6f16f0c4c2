"""The page on which admins write the rules, try them and put them in force."""

import hashlib
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from approvals.inspector import rule_simulation, rule_slips, suggestions
from approvals.inspector.rule_trials import Trial
from approvals.models import RuleSet
from approvals.rules import format, rulebook, spending
from approvals.web.views import AdminRequest, for_admins
from sayso import SaysoError, exactjson
from sayso.messages import read_arguments

MAX_SHOWN = 100


class ObjectField(forms.CharField):
    def clean(self, value: Any) -> dict[str, Any]:
        try:
            return read_arguments(super().clean(value) or {})
        except ValueError as error:
            raise forms.ValidationError(f"Write one JSON object: {error}.") from None


class CallForm(forms.Form):
    # The page is one form, and saving the rules must not ask for these.
    use_required_attribute = False

    tool = forms.CharField()
    arguments = ObjectField(required=False, widget=forms.Textarea({"rows": 2, "class": "code"}), help_text="As JSON")
    agent = forms.CharField(required=False)
    owner = forms.CharField(required=False)
    metadata = ObjectField(required=False, widget=forms.TextInput({"class": "code"}))
    kind = forms.ChoiceField(
        label="Made by",
        choices=[
            ("gated", "A hosted agent whose hook lists the tool"),
            ("ungated", "A hosted agent with no hook for it"),
            ("external", "An external agent"),
        ],
    )


@for_admins
def page(request: AdminRequest, version: int | None = None) -> HttpResponse:
    """The rules in force or, to start a draft from, an earlier version."""
    book, action = rulebook.current(), request.POST.get("action")
    shown = get_object_or_404(RuleSet, pk=version) if version else rulebook.latest()
    text = request.POST.get("text", shown.text if shown else "").removeprefix("\ufeff")
    based_on = request.POST.get("based_on", str(book.version))
    call = CallForm(request.POST) if action == "try" else CallForm(initial=request.POST.dict())
    found: dict[str, Any] = {}
    suggested = _suggested(request)
    if suggested:
        text, action = suggestions.added_to(text, suggested), "replay"
    try:
        draft = rulebook.Rulebook(0, format.read(text, is_stored=request.method != "POST"))
        slips = rule_slips.slips(draft.rules)
        # An admin who was warned, and has changed the text since, may have made another slip.
        is_confirmed = not slips or request.POST.get("despite") == _digest(slips)
        if action == "save" and is_confirmed:
            saved = rulebook.replace(text, by=request.user, based_on=int(based_on) if based_on.isdecimal() else -1)
            messages.success(request, f"Version {saved.version} is in force.")
            return redirect("rules")
        found = {"doubts": [*slips, *rulebook.doubts(draft.rules)]}
        if action == "save":
            found["despite"] = _digest(slips)
        if call.is_valid():
            found["ruling"], found["examination"] = Trial(**call.cleaned_data).under(draft)
        elif action == "replay":
            found["replay"] = _replayed(book, draft)
    except SaysoError as error:
        found["fault"] = str(error)
        if error.code == "STALE_VERSION":
            based_on = str(rulebook.current().version)
    versions = RuleSet.objects.defer("text").order_by("-pk")
    context = {"text": text, "based_on": based_on, "call": call, "versions": versions, "opened": version, **found}
    context["action"] = action
    context["suggested"] = [each.text for each in suggested]
    context["statements"] = list(spending.statements(book.rules))
    context["faults_in_force"] = list(book.faults())
    return render(request, "approvals/rules.html", context, status=422 if "fault" in found else 200)


def _suggested(request: AdminRequest) -> list[suggestions.Suggestion]:
    """Those that the address names. It has only their ids, so no link can put a rule of its own in an admin's draft."""
    wanted = set(request.GET.getlist("suggestion"))
    found = [each for each in suggestions.suggestions() if each.id in wanted] if wanted else []
    if len(found) < len(wanted):
        messages.warning(
            request, "A rule is no longer suggested as it was, so it is left out. Look at the Overview again."
        )
    return found


def _digest(slips: list[str]) -> str:
    return hashlib.sha256(ascii(slips).encode()).hexdigest()


def _replayed(book: rulebook.Rulebook, draft: rulebook.Rulebook) -> dict[str, Any]:
    calls = rule_simulation.replay(book, draft)
    different = [each for each in calls if each.differs]
    rows = [(each, exactjson.dumps(each.arguments)) for each in different[:MAX_SHOWN]]
    return {"count": len(calls), "different": len(different), "rows": rows}
