"""Labelled calls, and the findings on them. The cases are model-labelled."""

from datetime import timedelta
from pathlib import Path

from approvals.findings import Call, Earlier, registry
from sayso import AssistantMessage, SystemMessage, ToolMessage, UserMessage, exactjson

FOLDER = Path(__file__).parent


def read(path):
    return [exactjson.loads(line) for line in Path(path).read_text().split("\n") if line]


def message(role, text="", name="", **others):
    if role == "tool":
        return ToolMessage(text, "call", name)
    return {"user": UserMessage, "assistant": AssistantMessage, "system": SystemMessage}[role](text)


def call_of(case):
    earlier = [
        Earlier(
            each["arguments"], each["fate"], timedelta(minutes=each.get("minutesAgo", 0)), each.get("sameThread", False)
        )
        for each in case.get("earlier") or ()
    ]
    messages = [message(**each) for each in case.get("messages") or ()]
    return Call(case["tool"], case["arguments"], case.get("schema") or {}, messages, earlier)


def findings_on(call):
    return [finding for find in registry.built_in().values() for finding in find(call)]


def warnings_on(call):
    return [each for each in findings_on(call) if each.level == "warning"]
