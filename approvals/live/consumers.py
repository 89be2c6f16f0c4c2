"""`/ws/inbox/`: one reviewer's socket."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import QueryDict
from pydantic import ValidationError

from approvals.accounts import credentials, limits, permissions
from approvals.accounts.credentials import Credential
from approvals.actions import deciding, preparing
from approvals.db import database, scopes
from approvals.live.broadcaster import Broadcaster
from approvals.runs import deadlines
from approvals.serializers.listings import Form
from approvals.serializers.requests import DecisionsBody, refusal
from sayso import exactjson
from sayso.decisions import Answer
from sayso.errors import InvalidArguments, InvalidRequest, SaysoError

logger = logging.getLogger(__name__)


class DecideMessage(DecisionsBody):
    sent_back = DecisionsBody.sent_back | {"type", "ref"}

    interruption_id: str


class InboxConsumer(AsyncWebsocketConsumer):
    """Takes decisions. What it shows comes from its `Broadcaster`."""

    credential: Credential
    form: Form

    def __init__(self, broadcaster: Broadcaster) -> None:
        super().__init__()
        self._broadcaster = broadcaster
        self._held = ExitStack()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with self._held:
            await super().__call__(scope, receive, send)

    async def dispatch(self, message: Any) -> None:
        """Channels' own first visits a thread that all sockets share, to close connections that this never opens."""
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        query = QueryDict(self.scope["query_string"])
        try:
            self.credential = await database.call(self._check)
            credentials.require_shown(self.credential.account, query.get("account", ""))
            self._held.enter_context(limits.admitted(self.credential.account))
        except SaysoError:
            await self.close()
            return
        database.whose_turn.set(self.credential.account.username)
        self.form = Form.COMPACT if query.get("compact", "").lower() == "true" else Form.WHOLE
        await self.accept()
        self._broadcaster.join(self)

    async def disconnect(self, code: int) -> None:
        self._broadcaster.leave(self)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        ref = None
        try:
            message = _parse(text_data)
            ref = message.get("ref")
            limits.count_request(self.credential.account)
            answer = {"type": await self._handle(message)}
        except SaysoError as error:
            answer = _error(error)
        except Exception:
            logger.exception("A socket message failed")
            answer = _error(SaysoError("The server failed. Its log has the cause.", code="INTERNAL_ERROR"))
        await self.send(exactjson.dumps({**answer, "ref": ref}))

    async def _handle(self, message: dict[str, Any]) -> str:
        match message.get("type"):
            case "ping":
                return "pong"
            case "decide":
                try:
                    decide = DecideMessage.model_validate(message)
                except ValidationError as error:
                    raise refusal(error.errors()) from None
                given = (decide.interruption_id, decide.parsed())
                prepared = await preparing.prepare(self.credential.account, *given)
                async with deadlines.showing_why(decide.interruption_id):
                    scope = scopes.of_interruption(decide.interruption_id)
                    await database.write(partial(self._decide, *given, prepared), scope)
                return "decided"
            case "view":
                self._broadcaster.look(self, None)
                if (uid := message.get("interruptionId")) is not None:
                    found = await database.call(lambda: permissions.interruption(self._check().account, str(uid)))
                    self._broadcaster.look(self, (found.uid, found.audience))
                return "viewing"
            case _:
                raise InvalidRequest('type: It must be "decide", "view" or "ping"')

    def _decide(self, interruption_id: str, answers: Sequence[Answer], prepared: preparing.Prepared) -> None:
        # Checked afresh: the reviewer may have signed out, or lost their role, since the socket opened.
        deciding.decide(self._check().account, interruption_id, answers, prepared)

    def _check(self) -> Credential:
        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in self.scope["headers"]}
        credential = credentials.check(headers, can_act=True)
        permissions.require_reviewer(credential.account)
        return credential


def _parse(text: str | None) -> dict[str, Any]:
    if text is None:
        raise InvalidRequest("Send JSON in a text frame, not a binary one.")
    try:
        message = exactjson.parse(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise InvalidRequest(f"The message cannot be read as JSON: {error}.") from None
    if not isinstance(message, dict):
        raise InvalidRequest("A message must be a JSON object.")
    return message


def _error(error: SaysoError) -> dict[str, Any]:
    fields = {"fields": error.fields} if isinstance(error, InvalidArguments) else {}
    return {"type": "error", "code": error.code, "detail": exactjson.storable(str(error)), **fields}
