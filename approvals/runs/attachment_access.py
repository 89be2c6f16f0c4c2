"""Who may read an attachment: whoever may read a message that has it. To know its id is not enough."""

from django.db.models import Exists, Min, OuterRef, QuerySet

from approvals.accounts import permissions
from approvals.errors import Forbidden
from approvals.models import Account, Attachment, Checkpoint, Execution, Interruption, Run
from approvals.runs import authors
from sayso import NotFound

# Each conversation that is looked at may have to be rebuilt. The first after the attachment came nearly always has it.
MAX_THREADS = 10
MAX_INTERRUPTIONS = 20


def read(account: Account, digest: str) -> bytes:
    """Its bytes. Raises `NotFound`."""
    rows = Attachment.objects.filter(digest=digest).defer("data")
    found = rows.filter(thread__in=permissions.threads(account)).first()
    if found is None and account.can_review:
        asked = permissions.interruptions(account).filter(thread=OuterRef("thread"), run__gte=OuterRef("run"))
        candidates = rows.filter(Exists(asked)).order_by("-pk")[:MAX_THREADS]
        found = next((row for row in candidates if _is_shown_to(account, row)), None)
    if found is None:
        raise NotFound(f'There is no attachment "{digest}".')
    return bytes(found.data)


def _is_shown_to(reviewer: Account, row: Attachment) -> bool:
    """Whether it is in an outcome or a conversation of their interruptions, or in events that they may read."""
    asked = permissions.interruptions(reviewer).filter(thread=row.thread_id, run__gte=row.run_id)
    outcomes = Execution.objects.filter(feedback__interruption__in=asked, attachments__contains=_reference_to(row))
    return outcomes.exists() or _is_in_a_conversation(row, asked) or _is_in_events(row, asked, reviewer)


def _is_in_a_conversation(row: Attachment, asked: QuerySet[Interruption]) -> bool:
    bringing = Checkpoint.objects.filter(thread=row.thread_id, changes__contains=_reference_to(row))
    came_at = bringing.aggregate(first=Min("sequence"))["first"]
    if came_at is None:
        return False
    for interruption in asked.filter(checkpoint__sequence__gte=came_at).order_by("pk")[:MAX_INTERRUPTIONS]:
        at = interruption.checkpoint
        messages = authors.messages_at(at)
        if at.host_id:  # A child agent's card also shows what the user asked of its caller.
            messages += authors.last_request(at)
        if any(each.id == row.digest for message in messages for each in message.attachments):
            return True
    return False


def _is_in_events(row: Attachment, asked: QuerySet[Interruption], reviewer: Account) -> bool:
    telling = Run.objects.filter(pk__in=asked.values("run"), events__payload__contains=_reference_to(row))
    uids = telling.values_list("uid", flat=True).distinct()[:MAX_INTERRUPTIONS]
    return any(_may_follow(reviewer, str(uid)) for uid in uids)


def _may_follow(reviewer: Account, run_id: str) -> bool:
    try:
        return permissions.whole_run(reviewer, run_id).is_hosted
    except (NotFound, Forbidden):
        return False


def _reference_to(row: Attachment) -> str:
    """As stored JSON has it."""
    return f'"id":"{row.digest}"'
