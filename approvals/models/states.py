"""How a call's and a run's state is worded, on every page and in every notice. Each has a tone and its words."""

CALL_STATES = {
    "WAITING": ("wait", "Waiting"),
    "QUESTION": ("wait", "Question"),
    "ESCALATED": ("warn", "Escalated"),
    "STUCK": ("bad", "Cannot be decided"),
    "APPROVED": ("good", "Approved"),
    "EDITED": ("info", "Edited"),
    "ANSWERED": ("info", "Answered"),
    "DECLINED": ("bad", "Declined"),
    "ALLOWED": ("good", "Allowed"),
    "REJECTED": ("bad", "Rejected"),
    "DENIED": ("bad", "Denied"),
    "EXPIRED": ("bad", "Expired"),
    "CANCELLED": ("", "Cancelled"),
    "UNCLAIMED": ("warn", "Approved, not claimed"),
    "RUNNING": ("info", "Running"),
    "FAILED": ("bad", "Failed"),
    "UNKNOWN": ("warn", "Outcome unknown"),
    "CONTINUED": ("good", "Continued"),
}

RUN_STATES = {
    "PENDING": ("info", "Pending"),
    "RUNNING": ("info", "Running"),
    "VALIDATING": ("info", "Validating"),
    "INTERRUPTED": ("warn", "Interrupted"),
    "STOPPING": ("warn", "Stopping after the tool"),
    "COMPLETED": ("good", "Completed"),
    "FAILED": ("bad", "Failed"),
    "CANCELLED": ("", "Cancelled"),
}

_BY_SOURCE = {("RULE", "APPROVED"): "ALLOWED", ("RULE", "REJECTED"): "DENIED", ("EXPIRY", "REJECTED"): "EXPIRED"}


def of_decided_call(result: str, source: str) -> str:
    """Its state, by its result and who gave that."""
    return _BY_SOURCE.get((source, result), result)
