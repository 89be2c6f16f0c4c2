"""The audit log's page, and its export."""

from uuid import UUID

from django import forms
from django.db import connection, transaction
from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.accounts import lookup
from approvals.audit import audit_log, searching
from approvals.audit.exporting import FORMATS
from approvals.models import AuditAction, AuditEntry, Run, Thread
from approvals.web.views import AdminRequest, for_admins
from sayso import exactjson

PAGE = 100
FINDINGS = {"findings": "findings shown", "findingsOfEdit": "findings of the edit"}
DAY = forms.DateInput({"type": "date"})


class Filters(forms.Form):
    action = forms.ChoiceField(required=False, choices=[("", "All acts"), *AuditAction.choices])
    actor = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Done by"}))
    account = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Done to the account"}))
    tool = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Tool"}))
    about = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Thread, run or interruption id"}))
    since = forms.DateField(required=False, widget=DAY)
    until = forms.DateField(required=False, widget=DAY)
    before = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    export = forms.ChoiceField(required=False, choices=[(name, name) for name in FORMATS])

    def entries(self) -> QuerySet[AuditEntry]:
        given = self.cleaned_data
        rows = searching.entries(
            action=given["action"],
            actor=lookup.stored_name(given["actor"]),
            account=lookup.stored_name(given["account"]),
            tool=given["tool"],
            about=given["about"],
        )
        if given["since"]:
            rows = rows.filter(at__date__gte=given["since"])
        if given["until"]:
            rows = rows.filter(at__date__lte=given["until"])
        return rows


@require_safe
@for_admins
def page(request: AdminRequest) -> HttpResponseBase:
    """The entries that the filters leave, newest first, or all of those as a file."""
    filters = Filters(request.GET)
    if not filters.is_valid():
        return render(request, "approvals/audit.html", {"filters": filters}, status=422)
    entries, before = filters.entries(), filters.cleaned_data["before"]
    if kind := filters.cleaned_data["export"]:
        with transaction.atomic():
            audit_log.append(AuditAction.EXPORTED, None, request.user, log=kind)
        connection.close()  # The stream reads on the store's own threads, and may last long.
        headers = {"Content-Disposition": f'attachment; filename="sayso-audit.{kind}"'}
        return StreamingHttpResponse(FORMATS[kind].stream(entries), FORMATS[kind].content_type, headers=headers)
    found = list((entries.filter(pk__lt=before) if before else entries).order_by("-pk")[: PAGE + 1])
    runs = Run.objects.filter(uid__in={each.run_uid for each in found}).select_related("thread").only("uid", "thread")
    threads: dict[UUID | None, Thread] = {run.uid: run.thread for run in runs}
    context = {
        "filters": filters,
        "entries": [(each, threads.get(each.run_uid), _details(each)) for each in found[:PAGE]],
        "earlier": found[PAGE - 1].pk if len(found) > PAGE else None,
        "head": AuditEntry.objects.order_by("-pk").first(),
    }
    return render(request, "approvals/audit.html", context)


def _details(entry: AuditEntry) -> list[tuple[str, str]]:
    """Those that a person can read. The digests are in the export."""
    shown = {
        name: value
        for name, value in entry.details.items()
        if name not in ("callDigests", "digest", "sha256", "audience", "counted")
    }
    for name, label in FINDINGS.items():
        if name in shown:
            shown[label] = ", ".join(shown.pop(name)) or "none"
    return [
        (name, value if isinstance(value, str) else exactjson.dumps(value))
        for name, value in shown.items()
        if value not in (None, "")
    ]
