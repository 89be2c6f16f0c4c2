"""Writes the audit log. Call it inside the transaction of the act."""

from approvals.models import Account, AuditAction, AuditEntry, Interruption, Run


def append(
    action: AuditAction, subject: Interruption | Run | None, by: Account | None = None, **details: object
) -> None:
    """Record an act. `details` hold no payloads: arguments and outputs stay with the thread."""
    interruption, run = (subject, subject.run) if isinstance(subject, Interruption) else (None, subject)
    AuditEntry.objects.create(
        action=action,
        actor=by.username if by else "",
        run_uid=run.uid if run else None,
        interruption_uid=interruption.uid if interruption else None,
        details=details,
    )
