"""Runs the docs' Python examples. A `text` block straight after one is what it must print."""

import re
import subprocess
import sys

import pytest

from approvals.rules import format
from approvals.rules.budgets import nothing_spent
from approvals.rules.judging import Call, judge
from tests.support.server import ROOT

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def run_examples(page, capsys):
    names = {"__name__": __name__}
    examples = EXAMPLE.findall(page.read_text())
    assert examples
    for code, printed in examples:
        exec(compile(code, page.name, "exec"), names)
        assert capsys.readouterr().out.strip() == printed.strip()


@pytest.mark.parametrize(
    "page", ["agents", "attachments", "history", "models", "nesting", "questions", "structured-output"]
)
def test_library_examples_print_what_the_page_says(page, capsys):
    run_examples(ROOT / f"docs/write/{page}.md", capsys)


def test_the_example_of_a_finder_prints_what_it_says(capsys):
    [(code, printed)] = EXAMPLE.findall((ROOT / "docs/administer/findings.md").read_text())
    exec(code, {"__name__": "__main__"})
    assert capsys.readouterr().out == printed


def test_the_mcp_pages_example_prints_what_it_says():
    [_, (code, printed)] = EXAMPLE.findall((ROOT / "docs/gate/mcp.md").read_text())
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == printed


@pytest.mark.parametrize("page", ["api", "events"])
def test_server_examples_print_what_the_page_says(page, own_server, monkeypatch, capsys):
    own_server.environment["SAYSO_AGENTS"] = "sayso.examples:AGENTS"
    own_server.restart()
    monkeypatch.setenv("SERVER_URL", own_server.url)
    monkeypatch.setenv("AGENT_KEY", own_server.key("bot"))
    monkeypatch.setenv("REVIEWER_KEY", own_server.key("first"))
    run_examples(ROOT / f"docs/reference/{page}.md", capsys)


def test_the_readmes_agent_can_be_hosted(own_server, bot, reviewer):
    (own_server.folder / "support.py").write_text(EXAMPLE.search((ROOT / "README.md").read_text())[1])
    own_server.environment["SAYSO_AGENTS"] = "support:agent"
    own_server.restart()
    pause = bot.pause("Refund my order", agent="support")
    reviewer.approve(pause)
    assert bot.run_of(pause)["result"] == "Refunded 40 on A-1001."


def test_the_rules_on_their_page_do_what_their_names_say():
    rules = format.read(re.search(r"```toml\n(.*?)```", (ROOT / "docs/administer/rules.md").read_text(), re.DOTALL)[1])
    calls = [("refund", {"amount": 10}), ("refund", {"amount": 501}), ("run_sql", {"statement": "Drop TABLE t"})]
    found = [
        judge(rules, Call(tool=tool, arguments=given, path=["a"], owner="o"), nothing_spent) for tool, given in calls
    ]
    assert [(each.effect, each.rule) for each in found] == [(rule.effect, rule.name) for rule in rules]
