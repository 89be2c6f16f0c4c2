"""What the models of every wire format share: an address, a key, limits, and one POST for each attempt."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from typing import Any, ClassVar

import httpx

from sayso import exactjson
from sayso.errors import InvalidDefinition, ModelError, describe
from sayso.models import attached, layouts, wire_names
from sayso.models.protocol import Limits, ModelReply, ModelRequest, ModelStream
from sayso.models.provider_errors import Refused
from sayso.models.reading import ReplyBuilder, read_refusal, read_reply

CONNECT_SECONDS = 30
MAX_AMENDMENTS = 4


class HttpModel(ABC):
    """A model behind `POST {base_url}{path}`.

    It takes the keywords of `Limits`. Any others, such as `temperature`, go in the request's body.
    """

    provider: ClassVar[str]
    """Whose wire format it speaks, as OpenTelemetry's `gen_ai.provider.name` spells it."""

    default_url: ClassVar[str]
    _path: ClassVar[str]

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        stream: bool = True,
        headers: Mapping[str, str] | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
        **options: Any,
    ) -> None:
        base = httpx.URL(self.default_url if base_url is None else base_url.strip())
        if base.scheme not in ("http", "https") or not base.host:
            raise InvalidDefinition(f'The model\'s base_url must start with http:// or https://, not "{base_url}".')
        self.model = model
        self.stream = stream
        self.limits = Limits(**{each.name: options.pop(each.name) for each in fields(Limits) if each.name in options})
        self._url = base.copy_with(path=self._full_path(base.path.rstrip("/").removesuffix(self._path)))
        self._key = (api_key or "").strip()
        self._headers = httpx.Headers({"Content-Type": "application/json", **self._own_headers()})
        self._headers.update(headers)
        self._transport = transport
        self._options = options

    async def complete(self, request: ModelRequest, stream: ModelStream) -> ModelReply:
        """See `ChatModel`. Cancelling it closes the connection."""
        sent, amendments = request, 0
        while True:
            body = {name: value for name, value in self._body(sent).items() if value is not None}
            try:
                reply = await self._post(body, stream)
            except Refused as refusal:
                amended = self._amended(sent, body, refusal) or attached.without_refused(sent, refusal)
                if amended is None or amendments == MAX_AMENDMENTS:
                    raise
                sent, amendments = amended, amendments + 1
            else:
                return wire_names.with_own_names(layouts.marked(reply, sent), request)

    @abstractmethod
    def _body(self, request: ModelRequest) -> dict[str, Any]:
        """What to send. A field that is `None` is left out."""

    @abstractmethod
    def _reply_builder(self) -> ReplyBuilder:
        """A new reader of one answer."""

    @abstractmethod
    def _amended(self, request: ModelRequest, body: Mapping[str, Any], refusal: Refused) -> ModelRequest | None:
        """What to ask at once in place of a request that was refused, if the refusal says how to mend it."""

    def _full_path(self, base_path: str) -> str:
        return base_path + self._path

    def _own_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    async def _post(self, body: Mapping[str, Any], stream: ModelStream) -> ModelReply:
        content = exactjson.dumps(body)
        # A connection for each call: a model may be used from several event loops,
        # and llama.cpp closes a kept connection after a stream without saying so.
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
        client = httpx.AsyncClient(verify=tls(), timeout=timeout, transport=self._transport)
        try:
            async with client, client.stream("POST", self._url, content=content, headers=self._headers) as response:
                if not response.is_success:
                    raise await read_refusal(response)
                return await read_reply(
                    response,
                    self._reply_builder(),
                    stream,
                    max_characters=self.limits.max_characters,
                    is_streamed=self.stream,
                )
        except httpx.HTTPError as error:
            cause = self._masked(describe(error))
            said = f"The connection to the model at {self._url.host} failed. {cause}"
            raise ModelError(said, retryable=True) from None
        except ModelError as error:
            error.args = (self._masked(str(error)),)
            raise

    def _masked(self, text: str) -> str:
        # A run's error is stored and shown to its owner, and providers quote a key that they refuse.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


@cache
def tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than all the rest of a call."""
    return httpx.create_ssl_context()
