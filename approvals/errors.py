"""Errors that only the server raises. The rest are in `sayso.errors`."""

from sayso.errors import Conflict, InvalidRequest, NotFound, SaysoError


class Unauthenticated(SaysoError):
    """The request carries no key or session, or one that is not valid."""

    code = "UNAUTHENTICATED"


class AccountChanged(Conflict):
    """A page's request came with the session of another account than the one that the page shows."""

    code = "ACCOUNT_CHANGED"


class Forbidden(SaysoError):
    """The account's role does not allow the act."""

    code = "FORBIDDEN"


class UnknownAgent(NotFound):
    """The server hosts no agent of that name."""

    code = "UNKNOWN_AGENT"


class NotFailed(Conflict):
    """Only a failed run can be retried."""

    code = "NOT_FAILED"


class KeyReused(Conflict):
    """An `Idempotency-Key` came back with another request."""

    code = "IDEMPOTENCY_KEY_REUSED"


class AlreadyShown(Conflict):
    """A request that made an API key came back. The key is not stored, so its answer cannot be given again."""

    code = "ALREADY_SHOWN"


class MissingPieces(Conflict):
    """A LangGraph checkpoint relies on parts of values that its thread does not have."""

    code = "MISSING_PIECES"


class DeniedByRule(InvalidRequest):
    """An edit would give a call that a rule denies."""

    code = "DENIED_BY_RULE"


class BodyTooLarge(SaysoError):
    """A request's body is past the limit."""

    code = "BODY_TOO_LARGE"


class RateLimited(SaysoError):
    """The account asks too often, or has too much open."""

    code = "RATE_LIMITED"
    retryable = True


class CrashLoop(SaysoError):
    """The process died each time that it carried the run."""

    code = "CRASH_LOOP"
    retryable = True
