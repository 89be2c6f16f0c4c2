"""Suggested rules are narrow, would have allowed nothing that people stopped, and wait for an admin."""

import html
import re
from secrets import token_hex

import pytest

from tests.support.client import answer, ok, refused
from tests.support.team import toml


@pytest.fixture
def tool():
    return f"tool_{token_hex(4)}"


@pytest.fixture
def submit(settings, bot, thread, tool):
    def submit(*arguments):
        calls = [{"id": str(number), "name": tool, "arguments": each} for number, each in enumerate(arguments)]
        return bot.submit(thread, *calls)

    return submit


@pytest.fixture
def suggested(admin, tool):
    return lambda: [each for each in ok(admin.get("/inspector/suggested-rules"))["items"] if tool in each["name"]]


def allowed(pause):
    return [each["arguments"] for each in pause["toolFeedbacks"] if each["result"] == "APPROVED"]


def draft_with(settings, suggestions):
    page = settings.http.get("/settings/rules", params={"suggestion": [each["id"] for each in suggestions]}).text
    fields = {
        "text": html.unescape(re.search(r'<textarea id="text".*?>\n(.*?)</textarea>', page, re.DOTALL)[1]),
        "based_on": re.search(r'name="based_on" value="(\d+)"', page)[1],
    }
    return page, fields


def test_amounts_stop_short_of_a_rejected_one_and_get_a_budget(submit, suggested, settings, reviewer, tool):
    in_force = toml({"name": "all", "tool": tool, "when": "args.amount < 900", "effect": "review"})
    settings.rules()
    based_on = draft_with(settings, [])[1]["based_on"]
    settings.post("/settings/rules", action="save", text=f"# Ours\n{in_force}", based_on=based_on)
    usual = [{"order": f"A-{n}", "amount": n, "currency": 'E"UR\\'} for n in (5, 10, 20, 25, 30.5, 80)]
    ok(reviewer.approve(submit(*usual[:4])))
    assert suggested() == []
    ok(reviewer.approve(submit(*usual[4:])))
    ok(reviewer.edit(submit(usual[0] | {"amount": 60}), usual[0]))

    [found] = suggested()
    assert [found[key] for key in ("saved", "asked", "kept", "free", "before")] == [5, 7, 1, ["order"], "all"]
    assert refused(reviewer.get("/inspector/suggested-rules")) == (403, "FORBIDDEN")
    page, fields = draft_with(settings, [found])
    assert ("5 of the latest" in page, fields["text"].startswith("# Ours")) == (True, True)
    assert allowed(submit(usual[0])) == []

    assert settings.post("/settings/rules", action="save", **fields).status_code == 302
    beyond = [{"amount": 31}, {"amount": 4}, {"currency": "USD"}, {"to": "me"}, {"order": "A\u202e1"}]
    assert allowed(submit(*(usual[0] | each for each in beyond), usual[1])) == [usual[1]]
    assert len(allowed(submit(*[usual[4]] * 8))) == 5
    assert "no longer suggested" in draft_with(settings, [found])[0]


def test_commands_are_proposed_to_the_letter_unless_they_only_show(submit, suggested, settings, reviewer):
    usual = [*(f"cat src/{name}.py" for name in "abcde"), *["npm test", "rm -r build"] * 3, *["git push"] * 3]
    ok(reviewer.approve(submit(*({"command": each} for each in usual))))
    stopped = submit({"command": "git push"})
    ok(reviewer.decide(stopped, answer(stopped, "REJECTED")))
    assert settings.post("/settings/rules", action="save", **draft_with(settings, suggested())[1]).status_code == 302
    later = ["cat README.md", "npm test", "npm publish", "rm -r src", "git push", "cat a; id", "cat a > b"]
    assert allowed(submit(*({"command": each} for each in later))) == [{"command": each} for each in later[:2]]


def test_nothing_is_proposed_that_fits_a_rejected_call_or_overrides_a_team(submit, suggested, settings, reviewer, tool):
    ok(reviewer.approve(submit(*({"query": f"SELECT {number} FROM t"} for number in range(5)))))
    assert '"SELECT"' in suggested()[0]["text"]
    settings.rules({"name": "ours", "tool": tool, "effect": "review", "groups": ["finance"]})
    assert suggested() == []
    settings.rules()
    ok(reviewer.reject(submit({"query": "SELECT 9 FROM t"})))
    assert suggested() == []


def adopt(settings, suggestions):
    assert settings.post("/settings/rules", action="save", **draft_with(settings, suggestions)[1]).status_code == 302


def test_an_outlier_widens_nothing_and_an_id_stays_an_id(submit, suggested, settings, reviewer):
    paths = [*(f"src/{name}.py" for name in "abcde"), "./README.md", "setup.py", "/home/ann/a", "/home/bob/a"]
    ok(reviewer.approve(submit(*({"path": path, "user": f"u-{number}"} for number, path in enumerate(paths)))))
    adopt(settings, suggested())
    usual = {"path": "src/new.py", "user": "u-77"}
    others = [{"path": each} for each in ("/srv/a.py", "/home/eve/a", "x.py", "src/../x.py", "src/.env")]
    others += [{"user": "*"}, {"user": ["u-1", "u-2"]}]
    assert allowed(submit(usual, *(usual | each for each in others))) == [usual]


def test_open_arguments_get_a_budget_and_an_admins_own_is_not_got_round(submit, suggested, settings, reviewer, tool):
    ok(reviewer.approve(submit(*({"user_id": number} for number in range(5)))))
    based_on = draft_with(settings, [])[1]["based_on"]
    settings.post("/settings/rules", action="save", text='rule = [{name = "a", effect = "review"}]', based_on=based_on)
    adopt(settings, suggested())
    assert len(allowed(submit(*({"user_id": number} for number in range(10, 20))))) == 5
    budget = {"limit": 0, "seconds": 60}
    settings.rules({"name": "none", "tool": tool, "when": "args.user_id > 9", "effect": "allow", "budget": budget})
    assert suggested() == []


def test_a_suggestion_takes_no_call_from_a_later_deny(submit, suggested, settings, reviewer, tool):
    ours = {"name": "ours", "tool": tool, "when": 'args.order.startsWith("A-")', "effect": "review"}
    settings.rules(ours, {"name": "others", "tool": tool, "effect": "deny"})
    ok(reviewer.approve(submit(*({"order": f"A-{number}"} for number in range(5)))))
    adopt(settings, suggested())
    later = submit({"order": "B-1"}, {"order": "A-9"})
    assert [each["result"] for each in later["toolFeedbacks"]] == ["REJECTED", "APPROVED"]


SUGGEST_FROM_FIVE_CALLS = """
from approvals.inspector import stored_calls, suggestions
stored_calls.MAX_CALLS = 5
print(*(each.keys["tool"] for each in suggestions.suggestions()))
"""


@pytest.mark.parametrize(("rejected", "is_suggested"), [("SELECT 9 FROM t", False), ("SHOW TABLES", True)])
def test_a_rejection_counts_however_many_calls_came_after_it(submit, server, reviewer, tool, rejected, is_suggested):
    ok(reviewer.reject(submit({"query": rejected})))
    ok(reviewer.approve(submit(*({"query": f"SELECT {number} FROM t"} for number in range(5)))))
    done = server.command("shell", "--no-imports", "-c", SUGGEST_FROM_FIVE_CALLS)
    assert (done.returncode, tool in done.stdout) == (0, is_suggested)
