"""What each account may see and do. What it may not see does not exist, as far as it is told."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.accounts import lookup
from approvals.accounts.visibility import ANYONE, Viewer
from approvals.db import lookups
from approvals.errors import Forbidden
from approvals.models import Account, Interruption, LangGraphThread, Role, Run, Thread
from sayso.errors import NotFound


def interruptions(account: Account) -> QuerySet[Interruption]:
    """A reviewer sees those that are routed to them; anyone, those of their own threads."""
    rows = Interruption.objects.select_related("run__thread")
    return rows.filter(Viewer.of(account).sees if account.can_review else Q(owner_name=account.username))


def seen_by(account: Account, rows: list[Interruption]) -> list[Interruption]:
    """The same, for rows that have been read."""
    if account.can_review:
        if all(row.audience == ANYONE for row in rows):
            return rows  # Their groups need not be read.
        viewer = Viewer.of(account)
        return [row for row in rows if viewer.is_in(row.audience)]
    return [row for row in rows if row.run.thread.owner_id == account.username]


def runs(account: Account) -> QuerySet[Run]:
    """A reviewer also sees the runs that have asked them for a decision, to learn what came of it."""
    rows = Run.objects.select_related("thread")
    if account.is_admin:
        return rows
    own = Q(owner_name=account.username)
    return rows.filter(own | Exists(interruptions(account).filter(run=OuterRef("pk"))) if account.can_review else own)


def threads(account: Account) -> QuerySet[Thread]:
    """Only an admin sees the threads of others."""
    rows = Thread.objects.all()
    return rows if account.is_admin else rows.filter(owner=account)


def interruption(account: Account, uid: str) -> Interruption:
    """Raises `NotFound`."""
    if found := seen_by(account, lookups.rows_for(lookups.interruptions_with, uid)):
        return found[0]
    raise NotFound(f'There is no interruption "{uid}".')


def run(account: Account, uid: str) -> Run:
    """Raises `NotFound`."""
    for found in lookups.rows_for(lookups.runs_with, uid):
        if is_owner_or_admin(account, found.thread) or runs(account).filter(pk=found.pk).exists():
            return found
    raise NotFound(f'There is no run "{uid}".')


def whole_run(account: Account, uid: str) -> Run:
    """A run whose events the account may read. They tell of all its calls, so none may be routed elsewhere."""
    found = run(account, uid)
    if not is_owner_or_admin(account, found.thread) and found.interruptions.exclude(Viewer.of(account).sees).exists():
        raise Forbidden("Some of this run's calls are for other reviewers, so its events are not yours to read.")
    return found


def thread(account: Account, name: str, owner_name: str | None) -> Thread:
    """The account's own thread of this name or, for an admin, another owner's. Raises `NotFound`."""
    found = threads(account).filter(owner=owner(account, owner_name), name=name.strip()).first()
    if found is None:
        raise NotFound(f'There is no thread "{name}".')
    return found


def langgraph_thread(account: Account, name: str, owner_name: str | None) -> LangGraphThread | None:
    """What `SaysoCheckpointer` has stored under the name of such a thread, if anything."""
    return LangGraphThread.objects.filter(owner=owner(account, owner_name), name=name.strip()).first()


def owner(account: Account, name: str | None) -> Account:
    """The account that `?owner=` names."""
    if not name or name.strip().lower() == account.username.lower():
        return account
    if not account.is_admin:
        raise Forbidden("Only an admin may name another owner.")
    return lookup.named(name)


def require_role(account: Account) -> None:
    """Whoever the sign-in provider knows has an account, but may do nothing with it until a claim says so."""
    if account.role == Role.NONE:
        raise Forbidden("This account has no role. Ask an admin.")


def require_reviewer(account: Account) -> None:
    """An agent never decides, not even on its own calls."""
    if not account.can_review:
        raise Forbidden("Only a reviewer or an admin may decide.")


def note_steering(by: Account, thread: Thread, requester: str = "") -> None:
    """Remember, for four-eyes, who has had a hand in a thread's calls. What they put in stays for its later runs."""
    stored = Thread.objects.get(pk=thread.pk)
    thread.steered_by = sorted({*stored.steered_by, by.username} - {thread.owner_id})
    thread.carried_requesters = sorted({*stored.carried_requesters, requester} - {""})
    thread.save(update_fields=["steered_by", "carried_requesters"])


def is_owner_or_admin(account: Account, of: Thread) -> bool:
    """Whether the account may see all of a thread, and steer it."""
    return account.is_admin or of.owner_id == account.username


def require_owner(account: Account, of: Thread, act: str) -> None:
    """For acts that steer a run rather than judge a call."""
    if not is_owner_or_admin(account, of):
        raise Forbidden(f"Only the thread's owner or an admin may {act}.")


def require_admin(account: Account, act: str) -> None:
    """For acts that even a thread's owner may not do."""
    if not account.is_admin:
        raise Forbidden(f"Only an admin may {act}.")
