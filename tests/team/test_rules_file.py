import re
from decimal import Decimal

import pytest

from approvals.rules import budgets, format
from approvals.rules.judging import Call, judge
from sayso import InvalidRequest, exactjson
from tests.support.server import ROOT
from tests.support.team import LARGE, toml


def ruling(*rules, arguments=None, **fields):
    call = Call(
        **{"tool": "refund", "arguments": arguments or {}, "path": ["team", "support"], "owner": "bot"} | fields
    )
    found = judge(format.read(toml(*rules)), call, budgets.nothing_spent)
    return found.effect, found.rule


@pytest.mark.parametrize(
    ("amount", "effect"),
    [
        (Decimal("500.00"), "allow"),
        (Decimal("500.01"), "review"),
        (exactjson.loads("500.00000000000000000001"), "review"),
        (exactjson.loads("499.99999999999999999999"), "allow"),
        (600, "review"),
        (10**30, "review"),
        (10**400, "review"),
        ("9000", "deny"),
        (None, "deny"),
        (True, "deny"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_amount_is_compared_as_it_was_written_or_the_call_is_denied(amount, effect):
    assert ruling(LARGE, arguments={"amount": amount}, is_gated=False) == (effect, "" if effect == "allow" else "large")


@pytest.mark.parametrize("when", ["args.absent > 1", "args.amount", "args.amount.trim() == ''", "1 / 0 == 1"])
def test_a_condition_with_no_answer_never_lets_a_call_through(when):
    for effect, expected in {"allow": ("review", ""), "review": ("deny", "r"), "deny": ("deny", "r")}.items():
        assert ruling({"name": "r", "when": when, "effect": effect}, arguments={"amount": 1}) == expected


@pytest.mark.parametrize(
    "when", re.search(r"```text\n(.*?)```", (ROOT / "docs/administer/rules.md").read_text(), re.DOTALL)[1].splitlines()
)
def test_the_conditions_in_the_docs_hold(when):
    arguments = {"amount": 501, "currency": "EUR", "cc": ["A@Example.com", "b@example.org"], "command": "rm x"}
    arguments |= {"at": "2030-01-31T09:00:00Z", "lasts": "2h"}
    assert ruling({"name": "r", "when": when, "effect": "allow"}, arguments=arguments) == ("allow", "r")


def test_a_list_too_long_to_filter_quickly_is_denied():
    rule = {"name": "r", "when": "args.to.filter(x, x > 0).size() > 0", "effect": "review"}
    assert [ruling(rule, arguments={"to": [1] * size})[0] for size in (1000, 1001)] == ["review", "deny"]


def test_the_first_rule_that_matches_wins_by_globs_in_any_case():
    rules = [
        {"name": "other tool", "tool": "ref", "effect": "allow"},
        {"name": "other owner", "owner": "ci-*", "effect": "allow"},
        {"name": "optional", "when": "has(args.force) && args.force", "effect": "allow"},
        {"name": "outer agent", "tool": "RE*", "agent": "te?m", "when": "agent == 'support'", "effect": " Deny "},
        {"name": "rest", "effect": "allow"},
    ]
    assert ruling(*rules) == ("deny", "outer agent")


def test_an_allow_rule_trusts_an_owners_word_only_if_it_names_the_owner():
    plain, trusting = {"name": "r", "effect": "allow"}, {"name": "r", "effect": "allow", "when": "metadata.safe"}
    safe = {"metadata": {"safe": True}}
    assert ruling(plain, is_external=True) == ruling(trusting, **safe) == ("review", "")
    assert (
        ruling(plain | {"owner": "bot"}, is_external=True)
        == ruling(trusting | {"owner": "bot"}, **safe)
        == ("allow", "r")
    )
    assert ruling(trusting | {"owner": "bot"}, is_steered=True, **safe) == ("review", "")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (toml(LARGE | {"aprovals": 2}), 'Rule 1, "large": There is no key "aprovals": write approvals'),
        (toml(LARGE, LARGE | {"name": "LARGE "}), "Rule 2.*An earlier rule has this name"),
        (toml({"effect": "deny"}), "Rule 1: name: It is required"),
        (toml({"name": "r"}), "effect: It is required"),
        (toml(LARGE | {"effect": "approve"}), "effect: .*'allow', 'deny' or 'review'"),
        (toml(LARGE | {"effect": "allow"}), 'groups goes only with effect = "review"'),
        (toml(LARGE | {"when": "args.amount >"}), "when: It is not valid CEL"),
        (toml(LARGE | {"when": "arg.amount > 5"}), 'There is no "arg"'),
        (toml(LARGE | {"when": "args.a > 1 and args.b"}), "column 12.*&&"),
        (toml(LARGE | {"when": "args.to.endswith('x')"}), 'no function "endswith": write endsWith'),
        (toml(LARGE | {"when": r"args.sql.matches('\bdrop')"}), "backspace"),
        (toml(LARGE | {"when": "args.sql.matches(r'\bdrop')"}), "backspace"),
        (toml(LARGE | {"approvals": 0}), "approvals"),
        (toml(LARGE | {"approvals": True}), "approvals"),
        (toml(LARGE | {"four_eyes": "no"}), "four_eyes"),
        (toml(LARGE | {"tool": "refund, pay"}), "one pattern"),
        (toml(LARGE | {"tool": "refund\u200b"}), "invisible"),
        (toml(LARGE | {"name": "lar\u200dge"}), "invisible"),
        (toml(LARGE | {"name": "é\u202eé"}), "invisible"),
        (toml(LARGE | {"on_expiry": "cancel"}), "needs expires_seconds"),
        (toml(LARGE | {"expires_seconds": 5, "on_expiry": "escalate"}), "escalate_to"),
        (toml(LARGE).replace("[[rule]]", "[[rules]]"), r'"rules".*\[\[rule\]\]'),
        (toml(LARGE).replace("[[rule]]", "[rule]"), r"\[\[rule\]\]"),
        ("[[rule]]\nname = \u201clarge\u201d", "line 2.*plain quotes"),
        ("a = " + "[" * 5000, "TOML"),
        ("#" * 1_000_001, "limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_refuses_the_file_and_names_its_cause(text, said):
    with pytest.raises(InvalidRequest, match=said):
        format.read(text)


@pytest.mark.parametrize(
    "name",
    [
        "\N{WOMAN}\N{ZERO WIDTH JOINER}\N{PERSONAL COMPUTER} deploys",
        "\u2764\ufe0f\N{ZERO WIDTH JOINER}\N{FIRE}",
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f Scotland",
        "\U0001fa77 from Unicode 15",
        "پیش\N{ZERO WIDTH NON-JOINER}خرید",
    ],
    ids=ascii,
)
def test_a_name_may_hold_any_emoji_or_script(name):
    assert format.read(f'[[rule]]\nname = "{name}"\neffect = "deny"')[0].name == name


def test_a_file_as_editors_save_it_loads_and_a_bad_one_leaves_the_old_rules(demo):
    path, text = demo.folder / "rules.toml", "# Für Rückzahlungen\n" + toml(LARGE)
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    loaded = demo.command("loadrules", "rules.toml")
    assert (loaded.returncode, loaded.stdout) == (
        0,
        f"Version 1 is in force in {demo.folder}/sayso-data, with 1 rule.\n",
    )
    assert "cannot be decided" in loaded.stderr
    for content, said in [
        (toml(LARGE | {"name": "ok"}, {"name": "broken"}).encode(), '"broken"'),
        (text.encode("utf-16"), "UTF-8"),
    ]:
        path.write_bytes(content)
        refused = demo.command("loadrules", "rules.toml")
        assert (refused.returncode, said in refused.stderr) == (1, True)
    assert demo.command("dumprules").stdout == text
    assert "with 0 rules" in demo.command("loadrules", "-").stdout
    assert demo.command("dumprules", "1").stdout == text
