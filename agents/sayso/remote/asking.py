"""`Client.ask`: a question goes the way of any gated call, and ends where that would be claimed."""

from typing import Any

from sayso.config import new_id
from sayso.errors import Cancelled, Expired, InvalidArguments, SaysoError
from sayso.questions import Question
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import GatedCall, NotRun, digest


async def ask(
    client: AsyncClient, question: Question, *, thread_id: str | None, replay_key: str | None, **options: Any
) -> Any:
    """The typed answer. One that the type's own validators refuse is asked for again, with the cause."""
    thread_id = thread_id or (f"question-{digest(replay_key)[:16]}" if replay_key else new_id())
    attempt = 1
    while True:
        key = digest(replay_key, question.card.response_schema, attempt) if replay_key else None
        gated_call = GatedCall(client=client, call=question.card, thread_id=thread_id, replay_key=key, **options)
        ended = await gated_call.permit()
        if not isinstance(ended, NotRun):
            await ended.returned("This was a question, so nothing ran.")
            raise SaysoError("This server is too old to take questions. Upgrade it.", code="UNEXPECTED_ANSWER")
        if ended.call is None:
            if ended.code == Cancelled.code:
                raise Cancelled("This question was withdrawn before it was answered.")
            raise Expired("Nobody answered this question in time.")
        try:
            return question.read(ended.call)
        except InvalidArguments as fault:
            question = question.again(ended.call, fault)
            attempt += 1
