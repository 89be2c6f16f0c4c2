"""A notice as a subject and a plain text, for email and Slack."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from approvals.models import Notice, Topic, states
from approvals.notifications.outbox import TEST
from sayso import exactjson

MAX_CALLS = 5
MAX_VALUE_CHARACTERS = 300
MAX_TEXT_CHARACTERS = 2500

_HEADINGS: dict[str, str] = {
    Topic.REQUESTED: "Waiting for a decision",
    Topic.ESCALATED: "Escalated, and still waiting",
    Topic.DECIDED: "Decided",
    Topic.ANSWERED: "Answered",
}


def subject(notice: Notice) -> str:
    """One line."""
    if notice.topic == TEST:
        return "A test from Sayso"
    tools = ", ".join(dict.fromkeys(call.get("question") or call["name"] for call in _calls(notice)))
    return f"{_heading(notice)}: {_line(tools, 100)}"


def _calls(notice: Notice) -> list[dict[str, Any]]:
    """Without those that no longer want the person whom it asks for."""
    return [call for call in notice.data["calls"] if call.get("isWaiting", True)]


def _heading(notice: Notice) -> str:
    found = {_state(call, notice.topic) for call in _calls(notice)}
    if len(found) > 1 or found == {"WAITING"} or (found == {"QUESTION"} and notice.topic == Topic.ESCALATED):
        return _HEADINGS[notice.topic]
    _, words = states.CALL_STATES[found.pop()]
    return words


def _state(call: Mapping[str, Any], topic: str) -> str:
    if topic == Topic.UNKNOWN:
        return "UNKNOWN"
    if call["result"]:
        state = states.of_decided_call(call["result"], call["source"])
        return "DECLINED" if state == "REJECTED" and call.get("question") else state
    if call.get("isStuck"):
        return "STUCK"
    return "QUESTION" if call.get("question") else "WAITING"


def text(notice: Notice) -> str:
    """Each value from an agent is on one line after its label, so that none can pass for a line of ours."""
    if notice.topic == TEST:
        return "Notices reach this destination."
    data, calls = notice.data, _calls(notice)
    parts = [f"Agent: {_line(data['agent'])}\nOwner: {data['owner']}", *map(_call, calls[:MAX_CALLS])]
    whole = "\n\n".join(parts)
    if len(calls) > MAX_CALLS or len(whole) > MAX_TEXT_CHARACTERS:
        return f"{whole[:MAX_TEXT_CHARACTERS]}\n\nThe rest is in the inbox."
    return whole


def _call(call: Mapping[str, Any]) -> str:
    people = call["decidedBy"] if call["result"] in ("REJECTED", "ANSWERED") else ", ".join(call["approvedBy"])
    by = {"RULE": "a rule", "EXPIRY": "its deadline"}.get(call["source"], people)
    needs = f"{call['approvalsNeeded']} of {' or '.join(call['groups']) or 'the reviewers'}"
    question = call.get("question")
    about = {
        "Question": question,
        "Tool": None if question else call["name"],
        "Rule": call["rule"],
        "Needs": None if call["result"] else needs,
        "Trouble": call.get("isStuck") and "Too few people may approve it. An admin must change its group or rule.",
        "Expires": call["expiresAt"] and f"{datetime.fromisoformat(call['expiresAt']):%d %b %Y, %H:%M} UTC",
        "Result": call["result"] and f"{call['result'].lower()} by {by}",
        "Reason": call["reason"],
    }
    lines = [f"{label}: {_line(value)}" for label, value in about.items() if value]
    if call["arguments"] is None:
        return "\n".join([*lines, "Its arguments are too long to send."])
    shown = {key: value for key, value in call["arguments"].items() if not question or value not in (question, None)}
    fields = [f"  {_line(key)} = {_line(exactjson.dumps(value))}" for key, value in shown.items()]
    if question:
        return "\n".join([*lines, *fields])
    return "\n".join([*lines, "Arguments:" if fields else "It has no arguments.", *fields])


def _line(value: str, limit: int = MAX_VALUE_CHARACTERS) -> str:
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in value[:limit])
    return shown if len(value) <= limit else f"{shown}… ({len(value) - limit:,} more characters)"
