"""What a provider's errors and finish reasons mean. An answer is whole only when it ends in words that we know."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import httpx

from sayso import exactjson
from sayso.errors import ModelError, TokenLimit
from sayso.retry_after import retry_after_seconds

_WHOLE = frozenset({
    "stop", "stop_sequence", "end", "end_turn", "eos", "eos_token", "complete", "completed", "finished", "normal",
    "tool_calls", "tool_call", "tool_use", "function_call",
})  # fmt: skip
_OUT_OF_TOKENS = frozenset({
    "length", "model_length", "max_tokens", "max_output_tokens", "token_limit", "model_context_window_exceeded",
})  # fmt: skip
_FILTERED = frozenset({
    "content_filter", "content_filtered", "guardrail_intervened", "sensitive", "safety", "recitation", "blocklist",
    "prohibited_content", "spii", "refusal",
})  # fmt: skip
_BROKEN = frozenset({
    "error", "network_error", "insufficient_system_resource", "abort", "cancelled", "timeout", "incomplete",
    "malformed_function_call",
})  # fmt: skip
# What some providers put in each chunk before the last, in place of null.
_NO_REASON = frozenset({"", "null", "none", "finish_reason_unspecified"})

# Asking again cannot help with these, though an empty account is answered with 429 and a stream has no status at all.
_LASTING_CODES = frozenset({
    "insufficient_quota", "exceeded_current_quota_error", "billing_hard_limit_reached", "billing_not_active",
    "invalid_api_key", "authentication_error", "context_length_exceeded", "model_not_found",
})  # fmt: skip
# Inside a stream these stand for a status of 4xx.
_FAULT_OF_THE_REQUEST = re.compile(r"^invalid_|policy|image|^(billing|permission|not_found)_error$")
_NOT_FOUND_HINT = " (Check the model's name, and its base_url, which usually ends in /v1.)"


class Refused(ModelError):
    """The provider answered with a status that is not 2xx, or with an error inside its answer."""

    status = 0
    text = ""

    @classmethod
    def of(cls, response: httpx.Response, body: object, text: str) -> Self:
        """`body` is the response's `text`, parsed if it is JSON."""
        # OpenAI and Anthropic both say in this header whether asking again can help.
        advice = response.headers.get("x-should-retry", "").strip().lower()
        is_transient = _is_transient(response.status_code) and not _codes(body) & _LASTING_CODES
        hint = _NOT_FOUND_HINT if response.status_code == 404 else ""
        error = cls(
            f"The model's provider answered {response.status_code}: {provider_message(body)}{hint}",
            retryable={"true": True, "false": False}.get(advice, is_transient),
            retry_after_seconds=_asked_wait(response),
        )
        error.status, error.text = response.status_code, text
        return error

    def says(self, complaint: re.Pattern[str], *other_statuses: int) -> bool:
        """Whether it blames the request, in these words."""
        return self.status in (400, 404, 415, 422, *other_statuses) and bool(complaint.search(self.text))


def _asked_wait(response: httpx.Response) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(response.headers.get("retry-after-ms", "")) / 1000)
    return retry_after_seconds(response)


def finish_reason(choice: Mapping[str, Any]) -> str | None:
    """Why the answer ended, in lower case, if this choice says so."""
    reason = str(choice.get("finish_reason") or "").strip().lower()
    # A gateway may say "stop" for whatever it does not know, and put the real provider's word here.
    native = str(choice.get("native_finish_reason") or "").strip().lower()
    if native in _OUT_OF_TOKENS or native in _FILTERED or native in _BROKEN:
        return native
    return None if reason in _NO_REASON else reason


def ending_error(reason: str) -> ModelError | None:
    """Why an answer that ended for this reason cannot be used, or `None` if it is whole."""
    if reason in _WHOLE:
        return None
    if reason in _OUT_OF_TOKENS:
        return out_of_tokens()
    if reason in _FILTERED:
        return ModelError("The provider's content filter stopped the model's answer.")
    said = f'It gave the reason "{provider_message(reason)}", which does not say that the answer is whole.'
    return ModelError(f"The model's provider ended the answer. {said}", retryable=True)


def out_of_tokens() -> TokenLimit:
    """For an answer that the provider stopped at a limit."""
    return TokenLimit("The model ran out of tokens before its answer's end: at max_tokens, or its context's size.")


def cut_off() -> ModelError:
    """For an answer whose end never came."""
    return ModelError("The model's answer was cut off before its end.", retryable=True)


def declined(words: object) -> ModelError:
    """For an answer in which the model refuses, with its reason."""
    return ModelError(f"The model refused to answer. {provider_message(words or '')}".strip())


def reported_error(body: object) -> Refused:
    """For an error inside a response that began well. The Responses API refuses some requests only there."""
    codes = _codes(body)
    statuses = [int(code) for code in codes if len(code) == 3 and code.isdecimal()]
    is_lasting = bool(codes & _LASTING_CODES) or any(map(_FAULT_OF_THE_REQUEST.search, codes))
    retryable = all(map(_is_transient, statuses)) and not is_lasting
    error = Refused(f"The model's provider reported an error: {provider_message(body)}", retryable=retryable)
    if not retryable:
        error.status, error.text = 400, str(body)
    return error


def provider_message(body: object) -> str:
    """The words of a provider's error, wherever it put them."""
    if isinstance(body, list) and body:
        return provider_message(body[0])
    if isinstance(body, Mapping):
        for name in ("error", "message", "detail"):
            if body.get(name):
                return provider_message(body[name])
    return exactjson.storable(str(body).strip()[:1000])


def _is_transient(status: int) -> bool:
    return status in (408, 409, 429) or (status >= 500 and status != 501)


def _codes(body: object) -> set[str]:
    if isinstance(body, list) and body:
        return _codes(body[0])
    if not isinstance(body, Mapping):
        return set()
    return {str(body.get("code")).lower(), str(body.get("type")).lower()} | _codes(body.get("error"))
