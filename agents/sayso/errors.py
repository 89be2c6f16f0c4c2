"""Every error that Sayso raises. The server sends each one's `code` to its clients."""

from collections.abc import Mapping, Sequence

from sayso.usage import Usage


class SaysoError(Exception):
    """An error with a stable `code`, and `retryable` if the same request may succeed later."""

    code = "ERROR"
    retryable = False

    def __init__(self, message: str, *, code: str | None = None, retryable: bool | None = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code
        if retryable is not None:
            self.retryable = retryable


class InvalidDefinition(SaysoError, ValueError):
    """A tool, agent or graph is put together wrongly."""

    code = "INVALID_DEFINITION"


class InvalidRequest(SaysoError, ValueError):
    """An input, config or decision has the wrong shape."""

    code = "INVALID_REQUEST"


class ResultNotAllowed(InvalidRequest):
    """The call, or its rule, does not allow this kind of decision."""

    code = "RESULT_NOT_ALLOWED"


class InvalidArguments(SaysoError, ValueError):
    """Arguments do not fit their tool, or a response its schema. `fields` maps each dotted path to its fault."""

    code = "INVALID_ARGUMENTS"

    def __init__(self, fields: Mapping[str, str], *, whole: str = "arguments") -> None:
        super().__init__("; ".join(f"{path or whole}: {fault}" for path, fault in fields.items()))
        self.fields = dict(fields)


class InvalidState(SaysoError, TypeError):
    """A state value or update is of a type that cannot be used where it stands."""

    code = "INVALID_STATE"


class NotFound(SaysoError, LookupError):
    """There is no such thread, checkpoint, run or interruption."""

    code = "NOT_FOUND"


class QuotaExceeded(SaysoError):
    """The account has as much waiting as the server allows. There is room again once some of that is decided."""

    code = "QUOTA_EXCEEDED"
    retryable = True


class Conflict(SaysoError):
    """The request is well formed, but what it refers to is not in a state that allows it."""

    code = "CONFLICT"


class ThreadBusy(Conflict):
    """The thread has an unfinished run."""

    code = "THREAD_BUSY"

    def __init__(self, thread_id: str) -> None:
        super().__init__(f'Thread "{thread_id}" has an unfinished run. Let it finish, or cancel it.')


class StaleCheckpoint(Conflict):
    """The thread has moved past the checkpoint."""

    code = "STALE_CHECKPOINT"


class StaleVersion(Conflict):
    """The call has changed since the reviewer saw it."""

    code = "STALE_VERSION"


class AlreadyDecided(Conflict):
    """The call has been decided, or its outcome settled."""

    code = "ALREADY_DECIDED"


class DecisionsPending(Conflict):
    """The interruption still needs a person."""

    code = "DECISIONS_PENDING"


class NotApproved(Conflict):
    """The call has no approval to run on."""

    code = "NOT_APPROVED"


class TurnChanged(NotApproved):
    """A journal's word to a node that the store's rules have decided one of its calls, or asked about it anew."""

    def __init__(self) -> None:
        super().__init__("The rules have changed what may be done with this call.")


class Rejected(Conflict):
    """A reviewer or a rule said no to a call of a gated function, or declined a question."""

    code = "REJECTED"


class AlreadyClaimed(Conflict):
    """The call's approval has been used."""

    code = "ALREADY_CLAIMED"


class Expired(Conflict):
    """A lease, or the time that was allowed for a decision, has run out."""

    code = "EXPIRED"


class StillRunning(Conflict):
    """The tool passed its timeout but has not stopped."""

    code = "STILL_RUNNING"


class Cancelled(Conflict):
    """The run was cancelled."""

    code = "CANCELLED"


class RunLost(Cancelled):
    """A journal's word to its runner that the run has been cancelled, or taken over."""

    def __init__(self) -> None:
        super().__init__("The run was cancelled.")


class Unavailable(SaysoError):
    """The server, or its store, cannot be used just now."""

    code = "UNAVAILABLE"
    retryable = True


class AgentChanged(SaysoError):
    """A stored run needs an agent, node or tool that the code no longer has."""

    code = "AGENT_CHANGED"
    retryable = True


class MergeConflict(SaysoError):
    """Two parallel branches each replaced one key of the state."""

    code = "MERGE_CONFLICT"


class NoRoute(SaysoError):
    """A router's model did not name one of its agents."""

    code = "NO_ROUTE"
    retryable = True


class StepLimit(SaysoError):
    """The run took too many steps without pausing or ending."""

    code = "STEP_LIMIT"


class ModelError(SaysoError):
    """The model gave no whole answer."""

    code = "MODEL_ERROR"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        retryable: bool | None = None,
        retry_after_seconds: float | None = None,
    ) -> None:
        super().__init__(message, code=code, retryable=retryable)
        self.retry_after_seconds = retry_after_seconds


class ModelTimeout(ModelError):
    """The model was silent for too long."""

    code = "MODEL_TIMEOUT"
    retryable = True


class TimeLimit(ModelError):
    """The model's answer, with its retries, took too long."""

    code = "TIME_LIMIT"
    retryable = True


class TokenLimit(ModelError):
    """The model's answer ran out of tokens, so it is not whole."""

    code = "TOKEN_LIMIT"


class OutputTooLarge(ModelError):
    """The model's answer has too many characters."""

    code = "OUTPUT_TOO_LARGE"

    def __init__(self, max_characters: int) -> None:
        super().__init__(f"The model's answer is longer than {max_characters:,} characters (max_characters).")


class EmptyResponse(ModelError):
    """The model ended its answer with no text and no tool call."""

    code = "EMPTY_RESPONSE"
    retryable = True


class SchemaValidationFailed(SaysoError):
    """No answer fitted the output type and its rules. `raw_texts` are the answers, and `token_usage` their cost."""

    code = "SCHEMA_VALIDATION_FAILED"
    retryable = True

    def __init__(self, message: str, raw_texts: Sequence[str] = (), token_usage: Usage | None = None) -> None:
        super().__init__(message)
        self.raw_texts = list(raw_texts)
        self.token_usage = token_usage


class OutcomeUnknown(SaysoError):
    """Raise this in a tool that cannot tell whether it took effect. A gated call then goes to a person."""

    code = "OUTCOME_UNKNOWN"

    def __init__(self, message: str = "The tool could not tell whether it took effect.") -> None:
        super().__init__(message)


def describe(error: BaseException) -> str:
    """One line on an error, for a person or a model."""
    if isinstance(error, SaysoError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def as_run_failure(error: Exception) -> SaysoError:
    """What is recorded of the error that failed a run, wherever that ran."""
    if isinstance(error, SaysoError):
        return SaysoError(describe(error), code=error.code, retryable=error.retryable)
    return SaysoError(describe(error), code="NODE_FAILED")
