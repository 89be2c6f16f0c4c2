"""A command for Claude Code's `PreToolUse`, `PostToolUse` and `PostToolUseFailure` hooks.

Claude Code lets a call through when its hook fails or times out. So before a tool, every way out of this command
that is not a claimed approval is a denial.
"""

import argparse
import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from sayso import callables, exactjson, model_feedback
from sayso.adapters import claude_transcript
from sayso.errors import InvalidRequest, describe
from sayso.feedback import DEFAULT_RESULTS, ExecutionStatus, Fact, FeedbackResult, ToolFeedback
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import GatedCall, NotRun, digest
from sayso.remote.records import Claim

RETRY_SECONDS = 10
TRANSCRIPT_SECONDS = 3
BLOCK = 2
"""The one exit status that stops the call."""

_JSON_TYPES = {str: "string", bool: "boolean", list: "array", dict: "object"}


class _Event(BaseModel):
    hook_event_name: str
    session_id: str
    tool_name: str
    tool_input: dict[str, Any]
    tool_use_id: str
    cwd: str = ""
    transcript_path: Any = None
    agent_id: str | None = None
    agent_type: str | None = None
    tool_response: Any = None
    error: Any = None
    is_interrupt: bool | None = None

    @property
    def key(self) -> str:
        return digest(self.session_id, self.tool_use_id)

    @property
    def claim_file(self) -> Path:
        """Takes the claim from the process before the tool to the one after it."""
        folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "sayso/claims"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder / f"{self.key}.json"


def main() -> None:
    """Read one event, and answer it."""
    gc.freeze()  # Claude Code waits for the exit, at which Python would otherwise walk all that was imported.
    parser = argparse.ArgumentParser(
        prog="sayso-claude-code", description="Put Claude Code's tool calls to a reviewer."
    )
    parser.add_argument("--agent", default="claude-code", help="its name in the inbox")
    parser.add_argument("--timeout", type=float, default=540, help="seconds to wait; keep it below the hook's timeout")
    parser.add_argument(
        "--lease", type=float, default=900, help="seconds after which a silent tool's outcome is unknown"
    )
    parser.add_argument(
        "--requested-by",
        default=os.environ.get("SAYSO_REQUESTED_BY", ""),
        help="the account name or email of the person at the keyboard; by default SAYSO_REQUESTED_BY",
    )
    parser.add_argument(
        "--metadata",
        action="append",
        default=[os.environ.get("SAYSO_METADATA", "")],
        help="KEY=VALUE or a JSON object, for rules to read; it may be repeated, and adds to SAYSO_METADATA",
    )
    parser.add_argument("--no-conversation", action="store_true", help="keep the conversation from the server")
    parser.add_argument("--allow-answers", action="store_true", help="let a reviewer answer in the tool's place")
    options = parser.parse_args()
    try:
        event = _read(sys.stdin.buffer.read())
        if event.hook_event_name == "PreToolUse":
            print(exactjson.dumps({"hookSpecificOutput": asyncio.run(_before(event, options))}), flush=True)
        else:
            asyncio.run(_after(event))
    except BaseException as error:
        print(f"Sayso: {describe(error)}", file=sys.stderr)
        sys.exit(BLOCK)


def _read(given: bytes) -> _Event:
    try:
        event = _Event.model_validate(exactjson.parse(given.decode("utf-8-sig")))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidRequest(f"This is not a tool event. {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    except ValueError as error:
        raise InvalidRequest(f"The input cannot be read as JSON: {error}.") from None
    if event.hook_event_name not in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        raise InvalidRequest(f'This command is not for the hook "{event.hook_event_name}".')
    return event


async def _before(event: _Event, options: argparse.Namespace) -> dict[str, Any]:
    gated_call = GatedCall(
        client=AsyncClient(retry_seconds=RETRY_SECONDS),
        call=_call(event, allows_answers=options.allow_answers),
        thread_id=event.session_id,
        agent=options.agent,
        metadata=_metadata(options.metadata),
        requested_by=options.requested_by.strip() or None,
        replay_key=event.key,
        lease_seconds=options.lease,
    )
    claim_file = event.claim_file
    _on_signal(asyncio.current_task().cancel)  # type: ignore[union-attr]
    try:
        async with asyncio.timeout(options.timeout):
            if not options.no_conversation:
                gated_call.messages = await _conversation(event)
            permit = await gated_call.permit()
    except BaseException as error:
        await gated_call.withdraw()
        if not isinstance(error, TimeoutError):
            raise
        return _answer("deny", model_feedback.UNANSWERED)
    if isinstance(permit, NotRun):
        earlier = "This call has already been made, so it was not run again. It gave:\n" if permit.execution else ""
        return _answer("deny", earlier + permit.text)
    claim_file.write_text(exactjson.dumps(exactjson.plain(permit.claim.model_copy(update={"arguments": {}}))))
    # The reason for an allow does not reach the model.
    edit = {"updatedInput": permit.arguments, "additionalContext": permit.edit_note} if permit.edit_note else {}
    return _answer("allow", "A reviewer approved this in Sayso.") | edit


def _metadata(entries: list[str]) -> dict[str, Any]:
    """One that cannot be read blocks the call, since a rule that depends on it would not match."""
    metadata: dict[str, Any] = {}
    for entry in filter(None, map(str.strip, entries)):
        key, equals, value = entry.partition("=")
        if entry.startswith("{"):
            try:
                metadata |= exactjson.parse(entry)
            except ValueError as error:
                raise InvalidRequest(f"The metadata {entry} cannot be read as JSON: {error}.") from None
        elif key and equals:
            metadata[key.strip()] = value.strip()
        else:
            raise InvalidRequest(f'Give metadata as KEY=VALUE or as a JSON object, not as "{entry}".')
    return metadata


async def _conversation(event: _Event) -> list[dict[str, Any]]:
    try:
        # On a thread, since a file on a network's disk may never answer.
        async with asyncio.timeout(TRANSCRIPT_SECONDS):
            return list(await callables.call(claude_transcript.conversation, event.transcript_path, event.agent_id))
    except Exception as error:
        return [claude_transcript.note(f"Claude Code's transcript could not be read: {type(error).__name__}.")]


def _on_signal(stop: Callable[[], object]) -> None:
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda number, frame: loop.call_soon_threadsafe(stop))


def _call(event: _Event, *, allows_answers: bool) -> ToolFeedback:
    """Claude Code gives no schema, so an edit is held to the types of the fields that the call came with."""
    types = {
        name: _JSON_TYPES.get(type(value), "number") for name, value in event.tool_input.items() if value is not None
    }
    facts = {"Working folder": event.cwd, "Subagent": event.agent_type or event.agent_id}
    return ToolFeedback(
        event.tool_use_id,
        event.tool_name,
        event.tool_input,
        facts=tuple(Fact(label, value) for label, value in facts.items() if value),
        schema={"type": "object", "properties": {name: {"type": kind} for name, kind in types.items()}},
        allowed_results=tuple(FeedbackResult) if allows_answers else DEFAULT_RESULTS,
    )


def _answer(decision: str, reason: str) -> dict[str, Any]:
    return {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}


async def _after(event: _Event) -> None:
    if not event.claim_file.exists():
        return  # The call was not gated.
    if event.hook_event_name == "PostToolUse":
        status, output = ExecutionStatus.SUCCEEDED, event.tool_response
    else:
        status, output = ExecutionStatus.UNKNOWN if event.is_interrupt else ExecutionStatus.FAILED, event.error
    claim = Claim.model_validate_json(event.claim_file.read_text())
    await AsyncClient(retry_seconds=RETRY_SECONDS).report(claim, status, output)
    event.claim_file.unlink()


if __name__ == "__main__":
    main()
