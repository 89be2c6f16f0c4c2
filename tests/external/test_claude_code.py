"""The command as a process, on the input and output that Claude Code documents."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.client import ok

COMMAND = Path(sys.executable).with_name("sayso-claude-code")


@pytest.fixture
def hook(settings, thread, tmp_path, monkeypatch):
    """Starts the command on an event. `answer` gives what it says."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    started = []

    def hook(*arguments, name="PreToolUse", raw=None, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": "rm -rf build"}, "tool_use_id": "toolu_1"}
        event = {
            "hook_event_name": name,
            "session_id": thread,
            "cwd": "/srv/shop",
            "transcript_path": "t",
            **call,
            **fields,
        }
        (given := tmp_path / f"event-{len(started)}").write_bytes(
            json.dumps(event).encode() if raw is None else raw(event)
        )
        with given.open() as stdin:
            pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            started.append(subprocess.Popen([COMMAND, *arguments], text=True, **pipes))
        return started[-1]

    yield hook
    for process in started:
        process.kill()
        process.communicate()


def answer(process):
    printed, fault = process.communicate(timeout=60)
    assert process.returncode == 0, fault
    return printed and json.loads(printed)["hookSpecificOutput"]


def blocked(process):
    printed, fault = process.communicate(timeout=60)
    assert (process.returncode, printed) == (2, "")
    return fault


@pytest.mark.parametrize(
    ("after", "status", "output"),
    [
        ({"name": "PostToolUse", "tool_response": {"stdout": "gone"}}, "SUCCEEDED", '{"stdout":"gone"}'),
        ({"name": "PostToolUseFailure", "error": "Exit code 1"}, "FAILED", "Exit code 1"),
        ({"name": "PostToolUseFailure", "error": "Stopped", "is_interrupt": True}, "UNKNOWN", "Stopped"),
    ],
)
def test_an_approved_call_is_claimed_before_it_is_allowed_and_reported_after(
    hook, reviewer, thread, after, status, output
):
    before = hook(raw=lambda event: b"\xef\xbb\xbf" + json.dumps(event).encode() + b"\r\n")
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    said = answer(before)
    assert (said["hookEventName"], said["permissionDecision"], "updatedInput" in said) == ("PreToolUse", "allow", False)
    assert reviewer.call_of(pause)["execution"]["status"] == "CLAIMED"
    assert answer(hook(**after)) == ""
    execution = reviewer.call_of(pause)["execution"]
    assert (execution["status"], execution["output"]) == (status, output)


def test_a_rejection_is_a_denial_with_its_reason(hook, reviewer, thread):
    before = hook()
    ok(reviewer.reject(reviewer.next_pause(thread), "Keep the build"))
    said = answer(before)
    assert said["permissionDecision"] == "deny"
    assert "Keep the build" in said["permissionDecisionReason"]


def test_an_edit_is_run_and_told_and_a_replay_is_denied(hook, reviewer, thread):
    before = hook()
    pause = reviewer.next_pause(thread)
    assert reviewer.edit(pause, {"command": 1}).status_code == 422
    ok(reviewer.edit(pause, {"command": "rm -r build/tmp"}))
    said = answer(before)
    assert (said["permissionDecision"], said["updatedInput"]) == ("allow", {"command": "rm -r build/tmp"})
    assert "rm -r build/tmp" in said["additionalContext"]
    answer(hook(name="PostToolUse", tool_input=said["updatedInput"], tool_response="gone"))
    again = answer(hook())
    assert (again["permissionDecision"], again["permissionDecisionReason"][-4:]) == ("deny", "gone")


def test_it_denies_before_the_hooks_timeout_and_leaves_the_inbox(hook, reviewer, thread):
    assert answer(hook("--timeout", "2"))["permissionDecision"] == "deny"
    assert [each["status"] for each in reviewer.pauses(thread)] == ["CANCELLED"]


def test_when_it_is_told_to_stop_it_blocks_and_leaves_the_inbox(hook, reviewer, thread):
    before = hook()
    pause = reviewer.next_pause(thread)
    before.terminate()
    blocked(before)
    assert reviewer.again(pause)["status"] == "CANCELLED"


def test_with_the_server_away_it_denies(own_server, hook):
    own_server.kill()
    assert answer(hook("--timeout", "0.5"))["permissionDecision"] == "deny"


@pytest.mark.parametrize(
    ("given", "said"), [(b"", "JSON"), (b"\xff", "utf-8"), (b"[]", "not a tool event"), (b"{}", "hook_event_name")]
)
def test_input_that_is_not_an_event_blocks(hook, given, said):
    assert said in blocked(hook(raw=lambda event: given))


def test_wrong_settings_block(hook, monkeypatch):
    assert "--timeuot" in blocked(hook("--timeuot", "5"))
    monkeypatch.setenv("SAYSO_API_KEY", "wrong")
    assert "key" in blocked(hook())
    monkeypatch.delenv("SAYSO_URL")
    assert "SAYSO_URL" in blocked(hook())


def test_a_call_that_was_not_gated_is_left_alone_afterwards(hook, reviewer, thread):
    assert answer(hook(name="PostToolUse", tool_response="x")) == ""
    assert reviewer.pauses(thread) == []
