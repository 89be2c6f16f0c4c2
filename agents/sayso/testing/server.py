"""Answers the requests of external agents from memory. The client, the gates and the adapters run unchanged on it."""

import asyncio
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from sayso import exactjson
from sayso.errors import InvalidRequest, NotFound, SaysoError
from sayso.feedback import Execution, ExecutionStatus
from sayso.remote import records, wire
from sayso.signatures import faults_of
from sayso.testing.langgraph_store import LangGraphStore
from sayso.testing.reviewer import Reviewer
from sayso.testing.submissions import ENDED, Submission

CLOSING_SECONDS = 2


class StandInServer:
    """It runs on the library's loop alone, so it needs no locks."""

    def __init__(self, reviewer: Reviewer) -> None:
        self._reviewer = reviewer
        self._submissions: dict[str, Submission] = {}
        self._replays: dict[tuple[str, str], Submission] = {}
        self._thread_holders: dict[str, object] = {}
        self._langgraph = LangGraphStore()
        self._is_closed = False

    async def close(self) -> None:
        """End every wait."""
        self._is_closed = True
        await asyncio.gather(*(each.close(CLOSING_SECONDS) for each in self._submissions.values()))

    async def answer(self, method: str, path: str, given: Mapping[str, Any]) -> Any:
        """See `StandIn`."""
        if self._is_closed:
            raise SaysoError(ENDED)
        try:
            found = await self._route(method, path, given)
        except ValidationError as error:
            raise InvalidRequest("; ".join(map(": ".join, faults_of(error).items()))) from None
        # Through text, so that the caller shares nothing with what is kept here.
        return exactjson.loads(exactjson.dumps(exactjson.plain(found)))

    async def _route(self, method: str, path: str, given: Mapping[str, Any]) -> object:
        match method, path.split("/")[1:]:
            case "POST", ["interruptions"]:
                return await self._submit(given)
            case "GET", ["interruptions"]:
                return {"items": self._listed(given), "nextCursor": None}
            case "GET", ["interruptions", interruption_id]:
                return (await self._reviewed(interruption_id)).shown()
            case "POST", ["interruptions", interruption_id, "resume"]:
                return {"snapshot": (await self._reviewed(interruption_id)).resume()}
            case "POST", ["interruptions", interruption_id, "claims"]:
                if "claimId" in given:
                    return self._find(interruption_id).find_claim(given["id"], given["claimId"])
                return (await self._reviewed(interruption_id)).claim(given["id"], given["leaseSeconds"])
            case "POST", ["interruptions", interruption_id, "outcomes"]:
                submission = self._find(interruption_id)
                claim = submission.find_claim(given["id"], given["claimId"])
                submission.report(claim, Execution(ExecutionStatus(given["status"]), given["output"]))
                return submission.shown()
            case "POST", ["interruptions", interruption_id, "cancel"]:
                submission = self._find(interruption_id)
                submission.cancel()
                return submission.shown()
            case "POST", ["thread-leases"]:
                return self._hold(wire.Hold.model_validate(given))
            case "POST", ["langgraph", verb]:
                return self._langgraph.answer(verb, given)
        raise InvalidRequest(
            f"{method} {path} needs a real server, and reviewing() reaches none. It does not imitate hosted runs, "
            "RemoteSaver or a reviewer's key. Test an agent that is written with sayso on its InMemorySaver."
        )

    async def _submit(self, body: Mapping[str, Any]) -> records.Interruption:
        replay = (body["threadId"], body["replayKey"])
        if earlier := self._replays.get(replay):
            earlier.check_same_calls(body)
            await earlier.until_reviewed()
            return earlier.shown()
        submission = Submission(body, self._reviewer)
        shown = submission.shown()
        self._submissions[submission.id] = submission
        if body["replayKey"]:
            self._replays[replay] = submission
        submission.ask()
        return shown

    def _listed(self, query: Mapping[str, Any]) -> list[BaseModel]:
        statuses = query["status"].upper().replace(",", " ").split()
        return [
            each.shown()
            for each in self._submissions.values()
            if query.get("threadId") in (None, "", each.thread_id) and (not statuses or each.status in statuses)
        ]

    def _find(self, interruption_id: str) -> Submission:
        if interruption_id not in self._submissions:
            raise NotFound(f'There is no interruption "{interruption_id}" in this reviewing() block.')
        return self._submissions[interruption_id]

    async def _reviewed(self, interruption_id: str) -> Submission:
        submission = self._find(interruption_id)
        await submission.until_reviewed()
        return submission

    def _hold(self, hold: wire.Hold) -> wire.Held:
        is_own = self._thread_holders.setdefault(hold.thread_id, hold.holder) == hold.holder
        if is_own and hold.lease_seconds is None:
            del self._thread_holders[hold.thread_id]
        return wire.Held(is_held=is_own and hold.lease_seconds is not None)
