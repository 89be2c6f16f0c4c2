"""Who may read an attachment: whoever may read a message that has it. To know its id is not enough."""

from django.db.models import Exists, OuterRef

from approvals.accounts import permissions
from approvals.errors import Forbidden
from approvals.models import Account, Attachment, Execution
from approvals.runs import checkpoints
from sayso import NotFound
from sayso.graph import codec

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
    if Execution.objects.filter(
        feedback__interruption__in=asked, attachments__contains=f'"id":"{row.digest}"'
    ).exists():
        return True
    for interruption in asked.order_by("pk")[:MAX_INTERRUPTIONS]:
        messages = checkpoints.state_at(interruption.checkpoint).stored("messages")
        if any(each.id == row.digest for each in codec.attachments_in(messages)):
            return True
    try:
        return permissions.whole_run(reviewer, str(row.run.uid)).is_hosted
    except (NotFound, Forbidden):
        return False
