"""A client for any server that speaks OpenAI's chat protocol."""

import re
from collections.abc import Mapping
from typing import Any

from sayso.models import openai_request
from sayso.models.http_model import HttpModel
from sayso.models.openai_reply import ChatReply
from sayso.models.protocol import ModelRequest
from sayso.models.provider_errors import Refused

OPENAI_URL = "https://api.openai.com/v1"
# The name alone is not enough: vLLM has both names in its complaint that a limit is too large.
_USE_COMPLETION_TOKENS = re.compile(r"\buse\W+max_completion_tokens", re.IGNORECASE)


class OpenAIChatModel(HttpModel):
    """A model behind `POST {base_url}/chat/completions`.

    It takes the keywords of `Limits`. Any others, such as `temperature`, go in the request's body.
    """

    provider = "openai"
    default_url = OPENAI_URL
    _path = "/chat/completions"
    _has_refused_max_tokens = False

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        body = {"model": self.model, **openai_request.fields(request)}
        if self.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if "max_completion_tokens" not in self._options:
            body[self._max_tokens_name()] = self.limits.max_tokens
        body |= openai_request.with_wire_names(self._options)
        if not body.get("tools"):
            # OpenAI refuses these in a request with no tools, as when a decision is explained.
            body |= {"tool_choice": None, "parallel_tool_calls": None}
        return body

    def _max_tokens_name(self) -> str:
        # OpenAI's reasoning models refuse the older name, and many other servers ignore the newer one.
        is_openai = f".{self._url.host}".endswith(".api.openai.com")
        return "max_completion_tokens" if is_openai or self._has_refused_max_tokens else "max_tokens"

    def _reply_builder(self) -> ChatReply:
        return ChatReply()

    def _amended(self, request: ModelRequest, body: Mapping[str, Any], refusal: Refused) -> ModelRequest | None:
        # Azure and proxies for OpenAI refuse `max_tokens`, and name its successor.
        if "max_tokens" in body and refusal.says(_USE_COMPLETION_TOKENS):
            self._has_refused_max_tokens = True
            return request
        return None
