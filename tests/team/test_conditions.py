"""A condition gives the CEL standard's answer, fails, or is refused when it is loaded."""

import re

import pytest

from approvals.rules import budgets, format
from approvals.rules.cel import loops
from approvals.rules.judging import Call, judge
from sayso import InvalidRequest
from tests.support.client import refund_call
from tests.support.server import ROOT
from tests.support.team import Settings, toml

FAILS = "fails"
DOCS = (ROOT / "docs/administer/rules.md").read_text()
LATE = "2030-01-01T00:30:00.25+02:00"  # In UTC, it is still Monday, the last day of 2029.


def load(when):
    return format.read(toml({"name": "r", "when": when, "effect": "review"}))


def ruling(when, **arguments):
    call = Call(tool="t", arguments=arguments, path=["a"], owner="bot", is_gated=False)
    return judge(load(when), call, budgets.nothing_spent)


def answer(when, **arguments):
    return {"review": True, "allow": False, "deny": FAILS}[ruling(when, **arguments).effect]


@pytest.mark.parametrize(
    ("when", "value", "expected"),
    [
        ("size(args.v) == 2 && args.v.size() == 2", "中文", True),
        ("size(args.v) == 3", "a\0😀", True),
        ("size(args.v) == 1", 1, FAILS),
        (r'args.v.matches(r"\brm\b")', "érm -rf", True),
        (r'args.v.matches(r"^\d+$")', "৪২", False),
        (r'args.v.matches(r"^\pL+$")', "Zoë", True),
        ('args.v.matches("^a$")', "a\n", False),
        ('matches(args.v, "(?i)^é")', "É", True),
        ('"a".matches(args.v)', "(", FAILS),
        ('args.v.matches("a")', ["a"], FAILS),
        ('args.v.lowerAscii() == "Éa"', "ÉA", True),
        ('args.v.lowerAscii() == "a"', ["A"], FAILS),
        ('args.v.trim() == "a"', "\u3000a\xa0", True),
        ('args.v.trim() == "a"', "\x1fa", False),
        ("args.v.sum() == 3 && sum(args.v) == 3 && sum(1, 2) == 3", [1, 2], True),
        ("bool(args.v)", "true", True),
        ("bool(args.v)", "yes", FAILS),
        ("int(args.v) == -1", -1.9, True),
        ("int(args.v) == 10", "1_0", FAILS),
        ("int(args.v) > 0", "9" * 19, FAILS),
        ('string(args.v) == "true"', True, True),
        ('string(args.v) == "2.5"', 2.5, True),
        ("-args.v > 500", -(2**63), True),
        ("double(args.v) > 500", 501, True),
    ],
)
def test_texts_and_numbers_are_read_as_the_standard_says(when, value, expected):
    assert answer(when, v=value) == expected


@pytest.mark.parametrize(
    ("when", "value", "expected"),
    [
        *(('duration(args.v) <= duration("1h")', text, FAILS) for text in ("1h 30m", "1h30", "1hour", "1d", "1e3s")),
        ('duration(args.v) <= duration("1h")', "1h30m", False),
        ('duration(args.v) <= duration("1h")', "1h1ns", False),
        ('duration(args.v) <= duration("1h")', "59.5m", True),
        ('duration(args.v) <= duration("1h")', "9999999h", FAILS),
        ('string(duration(args.v)) == "-5400.5s"', "-1h30m500ms", True),
        ("duration(args.v).getMinutes() == -90 && duration(args.v).getMilliseconds() == -500", "-1h30m500ms", True),
        ("timestamp(args.v).getHours() == 22 && timestamp(args.v).getFullYear() == 2029", LATE, True),
        ("timestamp(args.v).getDayOfWeek() == 1 && timestamp(args.v).getDayOfYear() == 364", LATE, True),
        ("timestamp(args.v).getDate() == 31 && timestamp(args.v).getDayOfMonth() == 30", LATE, True),
        ('timestamp(args.v).getHours("Europe/Berlin") == 23', LATE, True),
        ('timestamp(args.v).getHours("Europe/Berlin") == 14', "2030-07-01T12:00:00Z", True),
        ('timestamp(args.v).getHours("-09:30") == 13 && timestamp(args.v).getMonth("+02:00") == 0', LATE, True),
        ("timestamp(0).getHours(args.v) == 0", "Nowhere/Else", FAILS),
        ('string(timestamp(args.v)) == "2029-12-31T22:30:00.25Z"', LATE, True),
        ("int(timestamp(args.v)) == 86400", "1970-01-02T00:00:00Z", True),
        ("timestamp(args.v) > timestamp(0)", "1970-01-01T00:00:00.000000001Z", True),
        ("timestamp(args.v) > timestamp(0)", "2030-01-01T00:00:00", FAILS),
    ],
)
def test_times_are_read_as_the_standard_says(when, value, expected):
    assert answer(when, v=value) == expected


@pytest.mark.parametrize(
    ("when", "value", "expected"),
    [
        ("args.v.exists(x, x > 5)", ["a", 9], True),
        ("args.v.exists(x, x > 5)", ["a", 1], FAILS),
        ("args.v.exists(x, x)", [1], FAILS),
        ("args.v.all(x, x > 5)", ["a", 1], False),
        ("args.v.all(x, x > 5)", [9, "a", 9], FAILS),
        ("args.v.all(x, x > 5) && !args.v.exists(x, x > 5)", [], True),
        ("args.v.exists(key, args.v[key] > 5)", dict.fromkeys("abcdefghijklmnopqrstuvwxy", "a") | {"z": 9}, True),
        ("args.v.all(row, row.exists(x, x > 5))", [["a", 9], [1]], False),
        ("args.v.all(row, row.exists(x, x > 5))", [["a"], [9]], FAILS),
        ("args.v.exists_one(x, x > 5)", [9, "a"], FAILS),
        ("args.v.map(x, x > 1, size(string(x))) == [2]", [1, 10], True),
        ("args.v.filter(size, size in [1, 2]).size() == 1 // size(", [1, 3], True),
        ("args.v.exists(x, x == 'size(a, \\')' || x in (['''it's) // ''']))", ["it's) // "], True),
    ],
)
def test_a_loop_gives_the_same_answer_in_any_order(when, value, expected):
    assert answer(when, v=value) == expected
    if isinstance(value, list):
        assert answer(when, v=value[::-1]) == expected


@pytest.mark.parametrize("outer", ["all", "exists_one"])
def test_loops_that_would_hold_up_the_store_are_stopped(monkeypatch, outer):
    monkeypatch.setattr(loops, "MAX_SECONDS", 0.05)
    found = ruling(f"args.v.{outer}(x, args.v.{outer}(y, x == y))", v=[1] * 50_000)
    assert (found.effect, "took too long" in found.reason) == ("deny", True)


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ('args.v.starts_with("a")', 'no function "starts_with": write startsWith'),
        ('args.v.split(",") == []', 'no function "split"'),
        ('startsWith(args.v, "a")', "write text.startsWith(part)"),
        ('args.v.endsWith("a", "b")', "write text.endsWith(part)"),
        ("args.v.int() > 1", "write int(value)"),
        ("args.v.all(i, x, x > i)", "write list.all(each, condition)"),
        ("args.v.all(x, true) && x > 1", 'There is no "x"'),
        ('args.v.matches("(")', "not an RE2 pattern: missing )"),
        ('args.v.exists(x, matches(x, "(?=a)"))', "not an RE2 pattern"),
        ("args.v.matches(1)", "matches cannot take 1"),
        ('duration(args.v) < duration("1d")', 'duration cannot take "1d"'),
        ('timestamp(args.v) < timestamp("2030-01-01")', "not a timestamp"),
        ('timestamp(args.v).getHours("Berlin") > 8', "not a time zone"),
        ('duration("1h") + timestamp(args.v) > timestamp(0)', "write the timestamp first"),
        ("""args.v > {"EUR": 5, "USD": {"EUR": 1}, 'EUR': 9}[args.c]""", "the key 'EUR' twice"),
        ("args.v in {1u: true}", "map key 1u is not offered"),
        (".size(args.v) > 1", '".size" is not offered'),
        ("Money{units: 5} == args.v", 'There is no "Money"'),
        ("args.?v == 1", "'.?'"),
    ],
)
def test_what_could_never_work_is_refused_by_name(when, said):
    with pytest.raises(InvalidRequest, match=re.escape(said)):
        load(when)


@pytest.mark.parametrize("arguments", [{}, {"cc": None}, {"cc": []}, {"cc": ["A@Example.com"]}])
def test_the_docs_guard_lets_an_optional_field_be_absent_or_null(arguments):
    assert answer(re.search(r"^has\(args\.cc\).*", DOCS, re.MULTILINE)[0], **arguments) is False


def test_a_stored_condition_that_is_now_refused_fails_safe_and_says_why(own_server, bot, thread):
    stored = toml(
        {"name": "lax", "tool": "refund", "owner": "bot", "when": "true || args.order.matches('(')", "effect": "allow"},
        {"name": "strict", "tool": "pay", "when": "args.order.starts_with('X')", "effect": "review"},
    )
    keep = f"from approvals.models import RuleSet; RuleSet.objects.create(text={stored!r}, digest='0')"
    assert own_server.command("shell", "--no-imports", "-c", keep).returncode == 0
    own_server.restart()

    assert bot.submit(thread, refund_call())["toolFeedbacks"][0]["result"] is None
    denied = bot.submit(thread, refund_call(name="pay"))
    assert not bot.claim(denied).is_success
    assert 'There is no function "starts_with"' in denied["toolFeedbacks"][0]["reason"]
    assert "denies every call that reaches it" in own_server.log
    assert own_server.command("dumprules").stdout == stored

    settings = Settings(own_server)
    page = settings.http.get("/settings/rules")
    assert (page.status_code, "allows nothing until its condition is mended" in page.text) == (200, True)
    settings.rules({"name": "strict", "tool": "pay", "when": "args.order.startsWith('X')", "effect": "review"})
    assert bot.submit(thread, refund_call(name="pay"))["toolFeedbacks"][0]["result"] is None
    assert "mended" not in settings.http.get("/settings/rules").text
