"""The command as a process, on the input and output that Claude Code documents."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.claude_code.documented import PAGE, documented_settings
from tests.support.client import ok, refused
from tests.support.team import toml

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


def conversation(reviewer, pause):
    return [each["text"] for each in ok(reviewer.get(f"/interruptions/{pause['id']}/messages"))["items"]]


@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse", "PostToolUseFailure"])
def test_the_documented_matcher_takes_every_tool_but_the_read_only_ones(name):
    [group] = documented_settings()["hooks"][name]
    read_only = ["Read", "Glob", "Grep", "ToolSearch", "AskUserQuestion"]
    known = ["Bash", "PowerShell", "Monitor", "Edit", "Write", "NotebookEdit", "WebFetch", "Agent"]
    unknown = ["NextMonthsTool", "ReadAndDelete", "MarkRead", "mcp__shop__refund", "mcp__shop__Read"]
    assert [tool for tool in read_only + known + unknown if not re.search(group["matcher"], tool)] == read_only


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


def test_an_answer_is_a_denial_that_carries_it(hook, reviewer, thread):
    before = hook("--allow-answers")
    pause = reviewer.next_pause(thread)
    ok(reviewer.decide(pause, {"id": pause["toolFeedbacks"][0]["id"], "result": "ANSWERED", "response": "It is gone"}))
    said = answer(before)
    assert said["permissionDecision"] == "deny"
    assert said["permissionDecisionReason"].endswith("answered in the tool's place: It is gone")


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


def test_the_reviewer_sees_the_conversation_and_the_subagent(hook, reviewer, thread, tmp_path):
    (transcript := tmp_path / "session.jsonl").write_text(
        json.dumps({"uuid": "1", "type": "user", "message": {"content": "Clean the build"}})
    )
    hook(transcript_path=str(transcript), agent_id="a1", agent_type="cleaner")
    pause = reviewer.next_pause(thread)
    facts = {fact["label"]: fact["value"] for fact in pause["toolFeedbacks"][0]["facts"]}
    assert facts == {"Working folder": "/srv/shop", "Subagent": "cleaner"}
    assert conversation(reviewer, pause)[0] == "Clean the build"
    hook("--no-conversation", transcript_path=str(transcript), session_id=f"{thread}-private")
    assert conversation(reviewer, reviewer.next_pause(f"{thread}-private")) == []


def test_a_transcript_that_never_answers_does_not_block(hook, reviewer, thread, tmp_path):
    os.mkfifo(tmp_path / "stuck")
    before = hook(transcript_path=str(tmp_path / "stuck"))
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    assert answer(before)["permissionDecision"] == "allow"
    assert conversation(reviewer, pause) == ["[Claude Code's transcript could not be read: TimeoutError.]"]


def test_a_rule_reads_the_metadata_and_four_eyes_bars_the_requester(
    own_server, hook, reviewer, second_reviewer, thread, monkeypatch
):
    rule = {"name": "live", "when": 'metadata.stage == "live"', "effect": "review", "four_eyes": True}
    own_server.command("loadrules", "-", stdin=toml(rule).encode())
    monkeypatch.setenv("SAYSO_REQUESTED_BY", "second")
    monkeypatch.setenv("SAYSO_METADATA", '{"stage": "test", "ticket": 7}')
    before = hook("--requested-by", "first", "--metadata", "stage=live")
    pause = reviewer.next_pause(thread)
    assert pause["metadata"] == {"stage": "live", "ticket": 7}
    assert refused(reviewer.approve(pause)) == (403, "FORBIDDEN")
    ok(second_reviewer.approve(pause))
    assert answer(before)["permissionDecision"] == "allow"


def test_the_documented_commands_and_rule_let_a_subagent_start_and_block_without_the_command(
    own_server, settings, bot, thread, tmp_path
):
    own_server.command("loadrules", "-", stdin=re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1].encode())

    def fire(name, path):
        command = documented_settings()["hooks"][name][0]["hooks"][0]["command"]
        call = {"tool_name": "Agent", "tool_input": {}, "tool_use_id": "t", "tool_response": "Done"}
        event = json.dumps({"hook_event_name": name, "session_id": thread, **call})
        environment = os.environ | {"PATH": str(path), "XDG_STATE_HOME": str(tmp_path)}
        return subprocess.run(command, shell=True, input=event, env=environment, capture_output=True, text=True)

    assert fire("PreToolUse", tmp_path).returncode == 2
    assert json.loads(fire("PreToolUse", COMMAND.parent).stdout)["hookSpecificOutput"]["permissionDecision"] == "allow"
    assert fire("PostToolUse", COMMAND.parent).returncode == 0
    assert bot.pauses(thread)[0]["toolFeedbacks"][0]["execution"]["output"] == "Done"


@pytest.mark.parametrize(("given", "said"), [("live", "KEY=VALUE"), ('{"stage":', "cannot be read as JSON")])
def test_metadata_that_cannot_be_read_blocks(hook, reviewer, thread, given, said):
    assert said in blocked(hook("--metadata", given))
    assert reviewer.pauses(thread) == []
