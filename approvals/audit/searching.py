"""Narrows the audit log to what an auditor asks about."""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.models import AuditEntry, Feedback, Run
from sayso import exactjson

Entries = QuerySet[AuditEntry]


def entries(*, action: str, actor: str, account: str, tool: str, about: str) -> Entries:
    """Those that pass every filter that is not empty. `actor` and `account` are names as they are stored."""
    found = AuditEntry.objects.all()
    if action:
        found = found.filter(action=action)
    if actor:
        found = found.filter(actor=actor)
    if account:
        found = about_account(found, account)
    if tool:
        found = about_tool(found, tool)
    if about:
        found = about_thread(found, about)
    return found


def about_tool(entries: Entries, tool: str) -> Entries:
    """Entries that name the tool, and those that name none and are about an interruption with a call to it."""
    with_its_calls = Feedback.objects.filter(name__iexact=tool).values("interruption__uid")
    names_none = ~Q(details__contains='"tool":')
    return entries.filter(_has_detail("tool", tool) | (names_none & Q(interruption_uid__in=with_its_calls)))


def about_account(entries: Entries, name: str) -> Entries:
    """What was done to an account and its keys."""
    return entries.filter(_has_detail("account", name))


def about_thread(entries: Entries, name_or_id: str) -> Entries:
    """By a thread's id, or by that of a run or an interruption, which also finds what has been erased."""
    about = Q(run_uid__in=Run.objects.filter(thread__name=name_or_id).values("uid"))
    with suppress(ValueError):
        about |= Q(run_uid=UUID(name_or_id)) | Q(interruption_uid=UUID(name_or_id))
    return entries.filter(about)


def _has_detail(name: str, value: str) -> Q:
    """Inside a value every quotation mark is escaped, so no value can pass for this."""
    return Q(details__icontains=exactjson.dumps({name: value})[1:-1])
